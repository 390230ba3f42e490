//! num-complex's numbers. Each function here restates the crate's own, operation for operation.

use crate::capture::layout::Layout;
use crate::capture::records::field;
use crate::capture::resolution::classified;
use crate::capture::shape::{Level, Shape};
use num_complex::Complex;
use offload_jit::{Class, Nominal};
use std::mem::offset_of;

// SAFETY: the offsets are the compiler's own.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Complex<T> {
    fn layout() -> Layout {
        let parts = [("re", offset_of!(Self, re)), ("im", offset_of!(Self, im))];
        let facts = Nominal {
            is_complete: true,
            has_plain_clone: true,
            has_plain_equality: true,
            default_variant: Some(0),
            ..Nominal::default()
        };
        Layout::named::<Self>(size_of::<Self>(), parts.map(|(name, at)| field::<L::Inner, T>(name, at)).into(), facts)
    }
}

classified!([T] Complex<T> => Class::Mirrored,);

macro_rules! mirrors {
    ($($real:ident)*) => {$(
        #[offload_macros::mirror]
        impl Complex<$real> {
            fn new(re: $real, im: $real) -> Self { Self { re, im } }
            fn from_polar(r: $real, theta: $real) -> Self { Self::new(r * theta.cos(), r * theta.sin()) }
            fn cis(phase: $real) -> Self { Self::new(phase.cos(), phase.sin()) }
            fn norm_sqr(&self) -> $real { self.re * self.re + self.im * self.im }
            fn norm(self) -> $real { self.re.hypot(self.im) }
            fn arg(self) -> $real { self.im.atan2(self.re) }
            fn conj(&self) -> Self { Self::new(self.re, -self.im) }
            fn scale(&self, t: $real) -> Self { Self::new(self.re * t, self.im * t) }
            fn unscale(&self, t: $real) -> Self { Self::new(self.re / t, self.im / t) }
            fn l1_norm(&self) -> $real { self.re.abs() + self.im.abs() }
            fn to_polar(self) -> ($real, $real) { (self.norm(), self.arg()) }
            fn inv(&self) -> Self { Self::new(self.re / self.norm_sqr(), -self.im / self.norm_sqr()) }
            fn i() -> Self { Self::new(0.0, 1.0) }
            fn exp(self) -> Self {
                // The crate has special cases for these.
                assert!(self.re.is_finite());
                Self::from_polar(self.re.exp(), self.im)
            }
            fn powu(&self, mut exponent: u32) -> Self {
                if exponent == 0 {
                    return Self::new(1.0, 0.0);
                }
                let mut base = *self;
                while exponent & 1 == 0 {
                    (base, exponent) = (base * base, exponent >> 1);
                }
                let mut power = base;
                while exponent > 1 {
                    (base, exponent) = (base * base, exponent >> 1);
                    if exponent & 1 == 1 {
                        power = power * base;
                    }
                }
                power
            }
            fn powi(&self, exponent: i32) -> Self {
                (if exponent < 0 { self.inv() } else { *self }).powu(exponent.unsigned_abs())
            }
            fn neg(self) -> Self { Self::new(-self.re, -self.im) }
            fn add(self, z: Self) -> Self { Self::new(self.re + z.re, self.im + z.im) }
            fn sub(self, z: Self) -> Self { Self::new(self.re - z.re, self.im - z.im) }
            fn mul(self, z: Self) -> Self {
                Self::new(self.re * z.re - self.im * z.im, self.re * z.im + self.im * z.re)
            }
            fn div(self, z: Self) -> Self {
                let square = z.norm_sqr();
                Self::new((self.re * z.re + self.im * z.im) / square, (self.im * z.re - self.re * z.im) / square)
            }
            fn add(self, t: $real) -> Self { Self::new(self.re + t, self.im) }
            fn sub(self, t: $real) -> Self { Self::new(self.re - t, self.im) }
            fn mul(self, t: $real) -> Self { self.scale(t) }
            fn div(self, t: $real) -> Self { self.unscale(t) }
            fn add(t: $real, z: Self) -> Self { Self::new(t + z.re, z.im) }
            fn sub(t: $real, z: Self) -> Self { Self::new(t - z.re, 0.0 - z.im) }
            fn mul(t: $real, z: Self) -> Self { Self::new(t * z.re, t * z.im) }
        }
    )*};
}

mirrors!(f32 f64);
