//! Ranges of integers that hold whatever the data, even after a failed check.

use crate::ir::{Op, Scalar};

/// Both ends belong to it. Arithmetic saturates, far outside any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// A guard keeps each parameter in a loop bound, subscript or affine condition within this distance of zero.
pub const PARAM_LIMIT: i128 = 1 << 40;

/// Stands for infinity, and leaves room to add.
const FAR: i128 = 1 << 120;

impl Interval {
    pub const ANY: Self = Self { low: -FAR, high: FAR };

    pub fn exactly(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn of(ty: Scalar) -> Self {
        if ty.is_float() { Self::ANY } else { Self { low: ty.least(), high: ty.greatest() } }
    }

    pub fn fits(self, ty: Scalar) -> bool {
        ty.holds(self.low) && ty.holds(self.high)
    }

    fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn meet(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// For a function that is monotonic in each operand. An end that has saturated stays unknown.
    pub fn combine(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let corners = [self.low, self.high].map(|x| [other.low, other.high].map(|y| function(x, y).clamp(-FAR, FAR)));
        let corners = corners.as_flattened().iter().map(|&value| Self::exactly(value));
        let result = corners.reduce(Self::hull).unwrap_or(Self::ANY);
        let is_far = |interval: Self| interval.low <= -FAR || interval.high >= FAR;
        if is_far(self) || is_far(other) { Self::ANY } else { result }
    }

    /// The range of the exact result on integers of type `ty`, which may not fit the type.
    pub fn of_result(op: Op, args: &[Self], ty: Scalar) -> Self {
        let (x, y) = (args[0], args.get(1).copied().unwrap_or(Self::ANY));
        let natural = x.low >= 0 && y.low >= 0;
        let shifts_in_range = y.low >= 0 && y.high < ty.bits().into();
        match op {
            Op::Copy | Op::Cast => x,
            Op::Add => x.combine(y, i128::saturating_add),
            Op::Sub => x.combine(y, i128::saturating_sub),
            Op::Mul => x.combine(y, i128::saturating_mul),
            Op::Neg => Self { low: -x.high, high: -x.low },
            Op::Min => x.combine(y, i128::min),
            Op::Max => x.combine(y, i128::max),
            Op::Select => y.hull(args[2]),
            Op::Div if y.low > 0 => x.combine(y, i128::saturating_div),
            // A failed division gives zero.
            Op::Div if natural => Self { low: 0, high: x.high },
            Op::Rem if y.low >= 0 => Self { low: x.low.max(1 - y.high).min(0), high: x.high.min(y.high - 1).max(0) },
            Op::Shr if shifts_in_range => x.combine(y, |x, y| x >> y),
            Op::Shl if shifts_in_range => x.combine(y, |x, y| x.saturating_mul(1 << y)),
            Op::And if natural => Self { low: 0, high: x.high.min(y.high) },
            Op::And if y.low >= 0 => Self { low: 0, high: y.high },
            Op::Or | Op::Xor if natural => Self { low: 0, high: (2 << x.high.max(y.high).max(1).ilog2()) - 1 },
            Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros => Self { low: 0, high: 64 },
            _ => Self::of(ty),
        }
    }

    /// Whether the checked operation may fail on such operands.
    pub fn may_fail(op: Op, args: &[Self], ty: Scalar) -> bool {
        match (op, args) {
            (Op::Div | Op::Rem, [x, y]) => y.contains(0) || (y.contains(-1) && x.contains(ty.least())),
            (Op::Shl | Op::Shr, [_, y]) => y.low < 0 || y.high >= ty.bits().into(),
            _ => !Self::of_result(op, args, ty).fits(ty),
        }
    }
}
