//! What a thread keeps in the place of an accumulator, so that overflow is noticed whatever the order.

use super::{Const, Op, Scalar};

/// One partial result. Combining with `op` is associative, and overflows only if the whole would.
#[derive(Clone, Copy, Debug)]
pub struct Partial {
    pub op: Op,
    pub checked: bool,
    pub takes: Takes,
}

/// What a partial result makes of each value.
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

impl Partial {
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
