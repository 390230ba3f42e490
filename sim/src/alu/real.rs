//! What `f32` and `f64` have in common.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Real:
    Copy
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const FRACTION_BITS: u32;
    /// The exponent of the smallest subnormal.
    const LEAST_EXPONENT: i32;
    const SIGN_BIT: u64;
    const INFINITY_BITS: u64;

    fn from_register(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn nearest(value: f64) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    fn is_nan(self) -> bool;

    /// The bits of an arithmetic result. In single precision, hardware has only one NaN.
    #[inline(always)]
    fn to_register(self) -> u64 {
        if size_of::<Self>() == 4 && self.is_nan() { 0x7fff_ffff } else { self.bits() }
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.bits() & Self::SIGN_BIT != 0
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.bits() & Self::INFINITY_BITS != Self::INFINITY_BITS
    }

    /// A subnormal becomes the zero of its sign.
    #[inline(always)]
    fn flushed(self) -> Self {
        if self.bits() & Self::INFINITY_BITS == 0 { Self::from_register(self.bits() & Self::SIGN_BIT) } else { self }
    }

    /// Clamped between zero and one. NaN becomes zero.
    #[inline(always)]
    fn saturated(self) -> Self {
        match self {
            _ if self > Self::ONE => Self::ONE,
            _ if self > Self::ZERO => self,
            _ => Self::ZERO,
        }
    }
}

macro_rules! real {
    ($float:ident, $bits:ident) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const LEAST_EXPONENT: i32 = $float::MIN_EXP - $float::MANTISSA_DIGITS as i32;
            const SIGN_BIT: u64 = 1 << ($bits::BITS - 1);
            const INFINITY_BITS: u64 = $float::INFINITY.to_bits() as u64;

            #[inline(always)]
            fn from_register(bits: u64) -> Self {
                $float::from_bits(bits as $bits)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                $float::mul_add(self, factor, addend)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                $float::sqrt(self)
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                $float::is_nan(self)
            }
        }
    };
}

real!(f32, u32);
real!(f64, u64);
