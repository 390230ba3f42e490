//! The forms of `cvt`.

use super::Lanes;
use super::real::Real;
use super::rounding::{self, Rounding};
use crate::ir::{Format, Int, Type};

#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub from: Type,
    pub to: Type,
    pub rounding: Rounding,
    /// Whether a float is rounded to a whole number.
    pub integral: bool,
    pub flush: bool,
    pub saturate: bool,
}

#[inline(always)]
pub(super) fn evaluate<const N: usize>(conversion: Conversion, lanes: Lanes<N>) {
    match (conversion.from, conversion.to) {
        (Type::Int(from), Type::Int(to)) if conversion.saturate => lanes.map(|[a, ..]| to.saturate(from.number(a))),
        (Type::Int(from), Type::Int(to)) => lanes.map(|[a, ..]| to.extend(from.extend(a))),
        (Type::Float(from), Type::Int(to)) => lanes.map(|[a, ..]| conversion.float_to_int(from, to, a)),
        (_, Type::Float(Format::F32)) => lanes.map(|[a, ..]| conversion.to_float::<f32>(a)),
        (_, Type::Float(Format::F64)) => lanes.map(|[a, ..]| conversion.to_float::<f64>(a)),
    }
}

impl Conversion {
    #[inline(always)]
    fn read_float(self, from: Format, bits: u64) -> f64 {
        let value = match from {
            Format::F32 if self.flush => f32::from_register(bits).flushed().into(),
            Format::F32 => f32::from_register(bits).into(),
            Format::F64 => f64::from_register(bits),
        };
        if self.integral { rounding::to_integral(value, self.rounding) } else { value }
    }

    /// Saturates. Unlike in Rust, NaN gives the top bit if either side has 64 bits.
    #[inline(always)]
    fn float_to_int(self, from: Format, to: Int, bits: u64) -> u64 {
        match self.read_float(from, bits) {
            nan if nan.is_nan() => to.extend(u64::from(from == Format::F64 || to.bits == 64) << (to.bits - 1)),
            value if to.signed => to.saturate((value as i64).into()),
            value => to.saturate((value as u64).into()),
        }
    }

    #[inline(always)]
    fn to_float<F: Real>(self, bits: u64) -> u64 {
        let value: F = match self.from {
            // Narrow integers are exact as `f64`.
            Type::Int(from) if from.bits <= 32 => rounding::from_f64(from.extend(bits) as i64 as f64, self.rounding),
            Type::Int(from) => rounding::from_integer(from.number(bits), self.rounding),
            Type::Float(from) => rounding::from_f64(self.read_float(from, bits), self.rounding),
        };
        let value = if self.saturate { value.saturated() } else { value };
        if self.flush && self.to == Type::Float(Format::F32) { value.flushed() } else { value }.to_register()
    }
}
