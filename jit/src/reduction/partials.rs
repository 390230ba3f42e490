//! Which partial results an accumulation needs, and whether atomics can do without them.

use crate::ir::{Op, Partial, Scalar, Takes};
use crate::scop::{Scop, Update};

fn type_of(scop: &Scop<'_>, update: Update) -> Scalar {
    scop.region.arrays[scop.array_of(&scop.references[&update.store])].ty
}

/// Whether it takes the original order to tell if the update overflows.
pub fn depends_on_order(scop: &Scop<'_>, update: Update) -> bool {
    update.checked && (update.op == Op::Mul || type_of(scop, update).is_signed())
}

pub fn has_atomic(scop: &Scop<'_>, update: Update) -> bool {
    scop.region.has_atomic(update.op, type_of(scop, update))
}

/// For updates of one element with one operation. A difference sums what it takes away.
pub fn of(scop: &Scop<'_>, updates: &[Update]) -> Vec<Partial> {
    let update = Update { checked: updates.iter().any(|update| update.checked), ..updates[0] };
    let op = if update.op == Op::Sub { Op::Add } else { update.op };
    let partial = |takes| Partial { op, checked: update.checked, takes };
    match update.op {
        _ if !depends_on_order(scop, update) => vec![partial(Takes::All)],
        Op::Mul => vec![partial(Takes::NonZero), partial(Takes::Zero)],
        _ => vec![partial(Takes::Positive), partial(Takes::Negative)],
    }
}
