//! What a thread keeps in the place of an accumulator, so that overflow is noticed whatever the order.

use crate::ir::{Const, Op, Scalar};
use crate::scop::{Scop, Update};

/// One partial result. Combining with `op` is associative, and overflows only if the whole would.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub op: Op,
    pub checked: bool,
    pub takes: Takes,
}

/// What a lane makes of each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    All,
    /// `MAX + 1 - 1` overflows on the way, so a signed sum keeps the two signs apart.
    Positive,
    Negative,
    /// A zero would hide the overflow of the factors before it, so it counts as one here.
    NonZero,
    /// One, or zero for a zero.
    Zero,
}

pub fn type_of(scop: &Scop<'_>, update: Update) -> Scalar {
    scop.region.arrays[scop.array_of(&scop.references[&update.store])].ty
}

/// Whether it takes the original order to tell if the update overflows.
pub fn depends_on_order(scop: &Scop<'_>, update: Update) -> bool {
    update.checked && (update.op == Op::Mul || type_of(scop, update).is_signed())
}

pub fn has_atomic(scop: &Scop<'_>, update: Update) -> bool {
    type_of(scop, update).is_integer() && type_of(scop, update).bits() >= 32 && update.op != Op::Mul
}

/// For updates of one element with one operation. A difference sums what it takes away.
pub fn of(scop: &Scop<'_>, updates: &[Update]) -> Vec<Lane> {
    let update = Update { checked: updates.iter().any(|update| update.checked), ..updates[0] };
    let lane =
        |takes| Lane { op: if update.op == Op::Sub { Op::Add } else { update.op }, checked: update.checked, takes };
    match update.op {
        _ if !depends_on_order(scop, update) => vec![lane(Takes::All)],
        Op::Mul => vec![lane(Takes::NonZero), lane(Takes::Zero)],
        _ => vec![lane(Takes::Positive), lane(Takes::Negative)],
    }
}

impl Lane {
    /// What leaves any value as it is.
    pub fn identity(self, ty: Scalar) -> Const {
        let float = |value: f64| if ty == Scalar::F32 { (value as f32).into() } else { value.into() };
        match self.op {
            Op::Add if ty.is_float() => float(-0.0),
            Op::Mul if ty.is_float() => float(1.0),
            _ if ty.is_float() => float(f64::NAN),
            Op::Mul => Const::integer(ty, 1),
            Op::Min => Const::integer(ty, ty.greatest()),
            Op::Max => Const::integer(ty, ty.least()),
            Op::And => Const::integer(ty, if ty.is_signed() { -1 } else { ty.greatest() }),
            _ => Const::zero(ty),
        }
    }
}
