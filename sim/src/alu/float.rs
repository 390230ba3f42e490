//! Floating-point instructions. The `.approx` ones are rounded correctly, which is within their documented error.

use std::f64::consts::TAU;

use super::real::Real;
use super::rounding::{self, Rounding};
use super::{Comparison, Lanes};
use crate::ir::Format;

#[derive(Clone, Copy, Debug)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    /// The product of two `f32` and this power of two, rounded once.
    ScaledProduct(f32),
    MultiplyAdd,
    Divide,
    Reciprocal,
    SquareRoot,
    ReciprocalSquareRoot,
    /// `rcp.approx.ftz.f64`, which reads and writes only the upper word.
    CoarseReciprocal,
    /// `rsqrt.approx.ftz.f64`, likewise.
    CoarseReciprocalSquareRoot,
    Exp2,
    Log2,
    Sine,
    Cosine,
    /// The machine's sine and cosine take whole turns, not radians.
    SineOfTurns,
    CosineOfTurns,
    Tanh,
    Negate,
    Absolute,
    /// `b` with the sign of `a`.
    CopySign,
    Min {
        keep_nan: bool,
    },
    Max {
        keep_nan: bool,
    },
    Compare(Comparison),
    Test(FloatClass),
    /// Whether `a / b` lies outside the range in which the machine's short sequence of divisions is exact.
    NeedsSlowDivision,
    /// Whether the minimum, or the maximum, is `a`.
    IsLeast,
    IsGreatest,
}

#[derive(Clone, Copy, Debug)]
pub enum FloatClass {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

#[derive(Clone, Copy, Debug)]
pub struct FloatMode {
    pub format: Format,
    pub rounding: Rounding,
    pub flush: bool,
    pub saturate: bool,
}

impl FloatMode {
    pub fn plain(format: Format) -> Self {
        Self { format, rounding: Rounding::Nearest, flush: false, saturate: false }
    }
}

#[inline(always)]
pub(super) fn evaluate<F: Real, const N: usize>(op: FloatOp, mode: FloatMode, lanes: Lanes<N>) {
    let plain = mode.rounding == Rounding::Nearest && !mode.flush && !mode.saturate;
    let real = F::from_register;
    match (plain, op) {
        (true, FloatOp::Add) => lanes.map(|[a, b, ..]| (real(a) + real(b)).to_register()),
        (true, FloatOp::Subtract) => lanes.map(|[a, b, ..]| (real(a) - real(b)).to_register()),
        (true, FloatOp::Multiply) => lanes.map(|[a, b, ..]| (real(a) * real(b)).to_register()),
        (true, FloatOp::MultiplyAdd) => lanes.map(|[a, b, c, _]| real(a).mul_add(real(b), real(c)).to_register()),
        (true, FloatOp::Divide) => lanes.map(|[a, b, ..]| (real(a) / real(b)).to_register()),
        (true, FloatOp::Reciprocal) => lanes.map(|[a, ..]| (F::ONE / real(a)).to_register()),
        (true, FloatOp::SquareRoot) => lanes.map(|[a, ..]| real(a).sqrt().to_register()),
        (true, FloatOp::Compare(comparison)) => lanes.map(|[a, b, ..]| comparison.holds(real(a), real(b))),
        _ => lanes.map(|sources| one_lane::<F>(op, mode, sources)),
    }
}

/// Any operation in any mode.
#[inline(never)]
fn one_lane<F: Real>(op: FloatOp, mode: FloatMode, [a, b, c, _]: [u64; 4]) -> u64 {
    const UPPER_WORD: u64 = 0xffff_ffff << 32;
    let flush = |value: F| if mode.flush { value.flushed() } else { value };
    let [a, b, c] = [a, b, c].map(|bits| flush(F::from_register(bits)));
    let through_f64 = |function: fn(f64) -> f64| F::nearest(function(a.into()));
    let coarse = |function: fn(f64) -> f64| {
        F::from_register(function(f64::from_bits(a.bits() & UPPER_WORD)).to_bits() & UPPER_WORD)
    };
    let result = match op {
        FloatOp::Add => rounding::multiply_add(a, F::ONE, b, mode.rounding),
        FloatOp::Subtract => rounding::multiply_add(a, F::ONE, -b, mode.rounding),
        FloatOp::Multiply => rounding::multiply(a, b, mode.rounding),
        FloatOp::ScaledProduct(scale) => rounding::from_f64(a.into() * b.into() * f64::from(scale), mode.rounding),
        FloatOp::MultiplyAdd => rounding::multiply_add(a, b, c, mode.rounding),
        FloatOp::Divide if mode.rounding == Rounding::Nearest => a / b,
        FloatOp::Divide => rounding::divide(a, b, mode.rounding),
        FloatOp::Reciprocal if mode.rounding == Rounding::Nearest => F::ONE / a,
        FloatOp::Reciprocal => rounding::divide(F::ONE, a, mode.rounding),
        FloatOp::SquareRoot => rounding::square_root(a, mode.rounding),
        FloatOp::ReciprocalSquareRoot => through_f64(|x| x.sqrt().recip()),
        FloatOp::CoarseReciprocal => coarse(f64::recip),
        FloatOp::CoarseReciprocalSquareRoot => coarse(|x| x.sqrt().recip()),
        FloatOp::Exp2 => through_f64(f64::exp2),
        FloatOp::Log2 => through_f64(f64::log2),
        FloatOp::Sine => through_f64(f64::sin),
        FloatOp::Cosine => through_f64(f64::cos),
        FloatOp::SineOfTurns => through_f64(|turns| (turns.fract() * TAU).sin()),
        FloatOp::CosineOfTurns => through_f64(|turns| (turns.fract() * TAU).cos()),
        FloatOp::Tanh => through_f64(f64::tanh),
        FloatOp::Negate => -a,
        FloatOp::Absolute => F::from_register(a.bits() & !F::SIGN_BIT),
        FloatOp::Min { keep_nan } => least(a, b, keep_nan),
        FloatOp::Max { keep_nan } => -least(-a, -b, keep_nan),
        FloatOp::CopySign => return (a.bits() & F::SIGN_BIT) | (b.bits() & !F::SIGN_BIT),
        FloatOp::Compare(comparison) => return comparison.holds(a, b),
        FloatOp::NeedsSlowDivision => return needs_slow_division(a.bits(), b.bits()).into(),
        FloatOp::IsLeast => return takes_first(a, b, false).into(),
        FloatOp::IsGreatest => return takes_first(-a, -b, false).into(),
        FloatOp::Test(class) => return is_in(class, a).into(),
    };
    flush(if mode.saturate { result.saturated() } else { result }).to_register()
}

fn least<F: Real>(a: F, b: F, keep_nan: bool) -> F {
    if takes_first(a, b, keep_nan) { a } else { b }
}

/// Whether the minimum is `a`, where -0 is less than +0.
fn takes_first<F: Real>(a: F, b: F, keep_nan: bool) -> bool {
    match (a.is_nan(), b.is_nan()) {
        (true, _) => keep_nan,
        (_, true) => !keep_nan,
        _ => a < b || (a == b && a.is_negative()),
    }
}

/// NVIDIA does not document the test. These are the widest ranges in which the reciprocal, the quotient and the
/// remainder are all normal numbers, so the slow path runs wherever it must.
fn needs_slow_division(dividend: u64, divisor: u64) -> bool {
    let [dividend, divisor] = [dividend, divisor].map(|bits| (bits >> 23 & 0xff) as i32 - 127);
    !((-102..=127).contains(&dividend)
        && (-125..=124).contains(&divisor)
        && (-124..=126).contains(&(dividend - divisor)))
}

fn is_in<F: Real>(class: FloatClass, value: F) -> bool {
    let subnormal = value.flushed().bits() != value.bits();
    match class {
        FloatClass::Finite => value.is_finite(),
        FloatClass::Infinite => !value.is_finite() && !value.is_nan(),
        FloatClass::Number => !value.is_nan(),
        FloatClass::NotANumber => value.is_nan(),
        // PTX counts the zeros as normal.
        FloatClass::Normal => value.is_finite() && !subnormal,
        FloatClass::Subnormal => subnormal,
    }
}
