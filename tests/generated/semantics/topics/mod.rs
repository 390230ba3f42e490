//! The topics. Each declares what it needs, and gives an expression of type `u32` whose operands may be other topics.

mod closures;
mod coercions;
mod fields;
mod functions;
mod independence;
mod indexing;
mod limits;
mod macros;
mod names;
mod operators;
mod order;
mod ownership;

use super::methods;
use super::writer::Writer;

/// How often a topic comes up, and the function that writes it.
type Weighted = (usize, fn(&mut Writer) -> String);

const ANYWHERE: &[Weighted] = &[
    (22, methods::call),
    (4, closures::moving),
    (2, closures::borrowing),
    (3, coercions::slices),
    (2, coercions::inferred_types),
    (4, fields::behind_deref),
    (4, functions::with_any_body),
    (3, functions::namesakes),
    (1, functions::generic),
    (1, indexing::by_own_key),
    (1, macros::defined_function),
    (1, macros::inside_region),
    (4, names::shadowing),
    (2, names::constant_or_binding),
    (4, operators::binary),
    (1, operators::unary),
    (2, operators::comparison),
    (2, operators::namesake_of_std),
    (4, order::compound_assignment),
    (5, order::operands),
    (3, order::guards),
    (3, ownership::copies),
];

/// These add to what stands around the main loop.
const IN_REGION: &[Weighted] = &[
    (1, closures::across_iterations),
    (1, fields::opaque_comparison),
    (4, independence::claim),
    (6, indexing::overloaded),
    (1, indexing::changing_matrix),
    (7, limits::invariant),
    (4, limits::range),
    (4, macros::fragment),
    (2, names::outer_variable),
    (2, order::generic_assignment),
    (3, ownership::holder),
    (2, ownership::vectors),
];

pub fn any(writer: &mut Writer) -> String {
    let topics = ANYWHERE.iter().chain(if writer.scope.sees_outside { IN_REGION } else { &[] });
    let lots: Vec<_> = topics.flat_map(|&(weight, topic)| std::iter::repeat_n(topic, weight)).collect();
    writer.pick(&lots)(writer)
}
