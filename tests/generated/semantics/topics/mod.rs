//! The topics. Each declares what it needs, and gives an expression of type `u32` whose operands may be other topics.

mod closures;
mod coercions;
mod data;
mod fields;
mod functions;
mod generics;
mod independence;
mod indexing;
mod items;
mod iterators;
mod limits;
mod macros;
mod names;
mod objects;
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
    (5, data::enums),
    (3, data::results),
    (5, data::numbers_and_text),
    (3, data::derived),
    (6, generics::instances),
    (5, generics::functions_as_values),
    (2, generics::recursion),
    (5, items::inside),
    (5, iterators::advanced),
    (3, iterators::own),
    (5, iterators::scratch),
    (4, fields::behind_deref),
    (4, functions::with_any_body),
    (3, functions::namesakes),
    (1, functions::generic),
    (1, macros::defined_function),
    (1, macros::inside_region),
    (4, names::shadowing),
    (2, names::constant_or_binding),
    (4, objects::made_here),
    (4, operators::binary),
    (1, operators::unary),
    (2, operators::comparison),
    (4, order::compound_assignment),
    (5, order::operands),
    (3, order::guards),
    (3, ownership::copies),
];

/// These add to what stands around the main loop.
const IN_REGION: &[Weighted] = &[
    (1, closures::across_iterations),
    (7, data::of_the_caller),
    (4, generics::from_outside),
    (4, independence::claim),
    (6, indexing::overloaded),
    (7, limits::invariant),
    (4, limits::range),
    (4, macros::fragment),
    (2, names::outer_variable),
    (5, objects::of_the_caller),
    (2, order::generic_assignment),
    (3, ownership::holder),
    (2, ownership::rows),
    (2, ownership::vectors),
];

/// A region declines most of these.
const DOUBTFUL: &[Weighted] = &[(1, indexing::by_own_key), (4, operators::namesake_of_std)];

const DOUBTFUL_IN_REGION: &[Weighted] = &[(2, fields::opaque_comparison), (2, indexing::changing_matrix)];

/// A block that binds `@a` and `@b` to two values, so that the steps may borrow them, and then stirs `@sum`.
fn with_two_values(writer: &mut Writer, steps: &[&str]) -> String {
    writer.local("let (@a, @b): (u32, u32) = ($value, $leaf);");
    writer.steps(steps, "@sum")
}

pub fn any(writer: &mut Writer) -> String {
    let (is_doubtful, is_in_region) = (writer.is_doubtful, writer.scope.sees_outside);
    let groups = [
        (ANYWHERE, true),
        (IN_REGION, is_in_region),
        (DOUBTFUL, is_doubtful),
        (DOUBTFUL_IN_REGION, is_doubtful && is_in_region),
    ];
    let topics = groups.into_iter().filter(|(_, is_allowed)| *is_allowed).flat_map(|(group, _)| group);
    let lots: Vec<_> = topics.flat_map(|&(weight, topic)| std::iter::repeat_n(topic, weight)).collect();
    writer.pick(&lots)(writer)
}
