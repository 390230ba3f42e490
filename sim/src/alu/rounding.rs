//! Arithmetic in any rounding mode. The host rounds only to nearest, so results are formed in wide integers first.

use super::real::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Down,
    Up,
}

pub fn multiply<F: Real>(a: F, b: F, rounding: Rounding) -> F {
    match (Wide::of(a), Wide::of(b)) {
        (Some(a), Some(b)) => a.times(b).round(rounding),
        _ => a * b,
    }
}

pub fn multiply_add<F: Real>(a: F, b: F, c: F, rounding: Rounding) -> F {
    match (Wide::of(a), Wide::of(b), Wide::of(c)) {
        (Some(a), Some(b), Some(c)) => a.times(b).plus(c, rounding).round(rounding),
        _ => a.mul_add(b, c),
    }
}

pub fn divide<F: Real>(a: F, b: F, rounding: Rounding) -> F {
    match (Wide::of(a), Wide::of(b)) {
        (Some(a), Some(b)) if b.digits != 0 => {
            let a = a.normalised();
            let digits = (a.digits / b.digits) | u128::from(a.digits % b.digits != 0);
            Wide { negative: a.negative != b.negative, digits, exponent: a.exponent - b.exponent }.round(rounding)
        }
        _ => a / b,
    }
}

pub fn square_root<F: Real>(a: F, rounding: Rounding) -> F {
    match Wide::of(a).map(Wide::normalised) {
        Some(Wide { negative: false, digits, exponent }) => {
            let square = digits << (exponent & 1);
            let root = square.isqrt();
            let digits = root | u128::from(root * root != square);
            Wide { negative: false, digits, exponent: exponent >> 1 }.round(rounding)
        }
        _ => a.sqrt(),
    }
}

pub fn from_integer<F: Real>(number: i128, rounding: Rounding) -> F {
    Wide { negative: number < 0, digits: number.unsigned_abs(), exponent: 0 }.round(rounding)
}

pub fn from_f64<F: Real>(value: f64, rounding: Rounding) -> F {
    match Wide::of(value) {
        Some(wide) if rounding != Rounding::Nearest => wide.round(rounding),
        _ => F::nearest(value),
    }
}

#[inline(always)]
pub fn to_integral(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::TowardZero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

/// `±digits × 2^exponent`. An inexact value has its lowest digit set, far below any digit that rounding keeps.
#[derive(Clone, Copy)]
struct Wide {
    negative: bool,
    digits: u128,
    exponent: i32,
}

impl Wide {
    /// `None` for infinities and NaN, with which the rounding mode makes no difference.
    fn of<F: Real>(value: F) -> Option<Self> {
        let biased = (value.bits() & F::INFINITY_BITS) >> F::FRACTION_BITS;
        let fraction = value.bits() & ((1 << F::FRACTION_BITS) - 1);
        value.is_finite().then(|| Self {
            negative: value.is_negative(),
            digits: (fraction | (u64::from(biased != 0) << F::FRACTION_BITS)).into(),
            exponent: F::LEAST_EXPONENT + biased.saturating_sub(1) as i32,
        })
    }

    /// With the highest digit at bit 125, which leaves room for a carry.
    fn normalised(self) -> Self {
        let shift = self.digits.leading_zeros() - 2;
        Self { digits: self.digits << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn times(self, other: Self) -> Self {
        let negative = self.negative != other.negative;
        Self { negative, digits: self.digits * other.digits, exponent: self.exponent + other.exponent }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let (a, b) = (self.normalised(), other.normalised());
        let magnitude = |x: Self| (x.digits != 0, x.exponent, x.digits);
        let (large, small) = if magnitude(a) >= magnitude(b) { (a, b) } else { (b, a) };
        let distance = large.exponent.abs_diff(small.exponent);
        let kept = small.digits.unbounded_shr(distance);
        let aligned = kept | u128::from(kept.unbounded_shl(distance) != small.digits);
        if large.negative == small.negative {
            return Self { digits: large.digits + aligned, ..large };
        }
        let digits = large.digits - aligned;
        Self { negative: if digits == 0 { rounding == Rounding::Down } else { large.negative }, digits, ..large }
    }

    fn round<F: Real>(self, rounding: Rounding) -> F {
        let sign = if self.negative { F::SIGN_BIT } else { 0 };
        let Some(highest) = self.digits.checked_ilog2() else { return F::from_register(sign) };
        let last_place = (self.exponent + highest as i32 - F::FRACTION_BITS as i32).max(F::LEAST_EXPONENT);
        let away = rounding == if self.negative { Rounding::Down } else { Rounding::Up };
        let significand = match last_place - self.exponent {
            missing @ ..=0 => self.digits << -missing,
            excess => {
                let excess = excess.min(128) as u32;
                let kept = self.digits.unbounded_shr(excess);
                let (dropped, half) = (self.digits - kept.unbounded_shl(excess), 1 << (excess - 1));
                let up = match rounding {
                    Rounding::Nearest => dropped > half || (dropped == half && kept & 1 == 1),
                    _ => away && dropped != 0,
                };
                kept + u128::from(up)
            }
        };
        // The significand's leading one, or the carry out of it, adds to the exponent field.
        let bits = (((last_place - F::LEAST_EXPONENT) as u128) << F::FRACTION_BITS) + significand;
        let largest = F::INFINITY_BITS - u64::from(!away && rounding != Rounding::Nearest);
        F::from_register(sign | bits.min(largest.into()) as u64)
    }
}
