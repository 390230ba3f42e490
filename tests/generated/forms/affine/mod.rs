//! Counted loops over arrays: what a polyhedral compiler is for.

pub mod loops;
pub mod statements;
mod subscripts;
pub mod values;

use super::{EMPTY, Family};

pub const FAMILY: Family = Family {
    parts: &[(70, loops::nest), (14, loops::time_loop), (8, loops::scratch_row), (8, loops::nest_then_scalar)],
    statements: &[
        (30, statements::assignment),
        (16, statements::update),
        (9, statements::temporary),
        (9, statements::reduction),
        (10, statements::branch),
        (4, statements::late_initialisation),
        (4, statements::local_array),
        (3, statements::record_copy),
        (8, loops::inner_loop),
    ],
    operations: &[
        (50, values::arithmetic),
        (8, values::by_constant),
        (3, values::by_data),
        (10, values::bitwise),
        (8, values::extremum),
        (7, values::unary),
        (8, values::cast),
        (6, values::choice),
    ],
    operands: &[
        (55, values::element),
        (22, values::local),
        (8, values::literal),
        (7, values::capture),
        (8, values::counter),
    ],
    conditions: &[(50, values::comparison), (35, values::counter_test), (15, values::connective)],
    subscripts: &[
        (40, subscripts::shifted),
        (12, subscripts::reversed),
        (30, subscripts::scaled),
        (10, subscripts::divided),
        (5, subscripts::edge),
        (6, subscripts::gathered),
    ],
    layouts: &[(10, subscripts::flat), (3, subscripts::strided), (30, subscripts::array_rows)],
    ..EMPTY
};
