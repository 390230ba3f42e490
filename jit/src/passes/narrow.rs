//! Has indices worked out in 32 bits, if the facts show that none of their steps can overflow that.
//!
//! ```text
//! for c: idx = 0; c <= 999 { … }        for c: i32 = 0; c <= 999 { … }
//! ```
//!
//! An index with a variable that needs more, such as a subscript from the data, is still worked out in 64 bits.

use crate::facts::Facts;
use crate::ir::Scalar;
use crate::kir::{self, Function, Index, Stmt, Type};
use crate::program::Binary;

pub fn run(function: &mut Function) {
    let mut narrowed = function.clone();
    kir::walk(&function.body, &mut |stmt| {
        // A counter starts and ends outside the range that it has in the loop's body.
        if let Stmt::For(each) = stmt {
            let inside = narrowed.vars[each.counter].facts;
            let after = Facts::binary(Binary::Add, inside, narrowed.facts(&each.step));
            narrowed.vars[each.counter].facts = inside.or(after).or(narrowed.facts(&each.first));
        }
    });
    for var in &mut narrowed.vars {
        var.is_short = !matches!(var.ty, Type::Pointer(_)) && var.facts.range.fits(Scalar::I32);
    }
    narrowed.has_short_indices = true;

    let overflows = |index: &Index| narrowed.is_short(index) && !narrowed.stays_within(index, Scalar::I32);
    let body = &function.body;
    if !kir::any(body, &|stmt| stmt.indices().into_iter().any(overflows))
        && !kir::any_expr(body, &|expr| expr.indices().into_iter().any(overflows))
    {
        *function = narrowed;
    }
}
