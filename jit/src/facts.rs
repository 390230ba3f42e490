//! What is sure of an integer: the range that it lies in, and a power of two that divides it.

use crate::interval::Interval;
use crate::program::{Binary, Formula};

/// No vector or tile is aligned to more than two to this power.
const MOST_ZEROS: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub range: Interval,
    /// At least so many of its lowest bits are zero.
    pub zeros: u32,
}

impl Facts {
    /// Of any index.
    pub const UNKNOWN: Self = Self::between(i64::MIN as i128, i64::MAX as i128);
    const TRUTH: Self = Self::between(0, 1);

    pub const fn between(low: i128, high: i128) -> Self {
        Self::within(Interval { low, high })
    }

    pub const fn within(range: Interval) -> Self {
        Self { range, zeros: 0 }
    }

    pub fn exactly(value: i128) -> Self {
        Self { range: Interval::exactly(value), zeros: value.trailing_zeros().min(MOST_ZEROS) }
    }

    pub fn value(self) -> Option<i128> {
        (self.range.low == self.range.high && self.range.low.abs() < 1 << 100).then_some(self.range.low)
    }

    /// `unit` is a power of two.
    pub fn is_multiple_of(self, unit: i128) -> bool {
        self.zeros >= unit.trailing_zeros()
    }

    /// With a range that starts and ends at values that have the zeros, if it has any.
    pub fn tightened(self) -> Self {
        let unit = 1 << self.zeros;
        let (low, high) = (-(-self.range.low).div_euclid(unit) * unit, self.range.high.div_euclid(unit) * unit);
        if low <= high { Self { range: Interval { low, high }, ..self } } else { self }
    }

    /// Of a value that is one or the other.
    pub fn or(self, other: Self) -> Self {
        Self { range: self.range.hull(other.range), zeros: self.zeros.min(other.zeros) }
    }

    pub fn of<S: Copy>(formula: &Formula<S>, of_symbol: &dyn Fn(S) -> Self) -> Self {
        match formula {
            Formula::Const(value) => Self::exactly(*value),
            Formula::Symbol(symbol) => of_symbol(*symbol),
            Formula::Binary(op, left, right) => {
                Self::binary(*op, Self::of(left, of_symbol), Self::of(right, of_symbol))
            }
            Formula::Select(condition, then, otherwise) => {
                Self::select(Self::of(condition, of_symbol), Self::of(then, of_symbol), Self::of(otherwise, of_symbol))
            }
        }
    }

    pub fn select(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition.value() {
            Some(0) => otherwise,
            Some(_) => then,
            None => then.or(otherwise),
        }
    }

    pub fn binary(op: Binary, left: Self, right: Self) -> Self {
        if let Some(value) = left.value().zip(right.value()).and_then(|(x, y)| op.apply(x, y)) {
            return Self::exactly(value);
        }
        let (x, y, common) = (left.range, right.range, left.zeros.min(right.zeros));
        let truth = |is_true: bool, is_false: bool| {
            if is_true || is_false { Self::exactly(is_true.into()) } else { Self::TRUTH }
        };
        let is_true = |x: Interval| x.low > 0 || x.high < 0;
        let is_false = |x: Interval| x == Interval::exactly(0);
        match op {
            Binary::Add => Self { range: x.combine(y, i128::saturating_add), zeros: common },
            Binary::Sub => Self { range: x.combine(y, i128::saturating_sub), zeros: common },
            Binary::Mul => {
                Self { range: x.combine(y, i128::saturating_mul), zeros: (left.zeros + right.zeros).min(MOST_ZEROS) }
            }
            Binary::Min => Self { range: Interval { low: x.low.min(y.low), high: x.high.min(y.high) }, zeros: common },
            Binary::Max => Self { range: Interval { low: x.low.max(y.low), high: x.high.max(y.high) }, zeros: common },
            Binary::Floor if y.low > 0 && y.high > 0 => Self::within(x.combine(y, i128::div_euclid)),
            Binary::Div if y.low > 0 && y.high > 0 => Self::within(x.combine(y, i128::saturating_div)),
            Binary::Floor | Binary::Div => Self::within(x.hull(Interval { low: -x.high, high: -x.low })),
            Binary::Rem => {
                let most = y.high.max(-y.low).max(1) - 1;
                Self::between(x.low.clamp(-most, 0), x.high.clamp(0, most))
            }
            Binary::Eq => truth(false, x.high < y.low || y.high < x.low),
            Binary::Le => truth(x.high <= y.low, y.high < x.low),
            Binary::Lt => truth(x.high < y.low, y.high <= x.low),
            Binary::And => truth(is_true(x) && is_true(y), is_false(x) || is_false(y)),
            Binary::Or => truth(is_true(x) || is_true(y), is_false(x) && is_false(y)),
        }
    }
}
