//! rand's `Uniform`, which draws from a range in another way than `random_range` does.

use super::uniform::from_one_to_two;
use crate::capture::layout::Layout;
use crate::capture::long::wide_product;
use crate::capture::primitives::{assemble, take_apart};
use crate::capture::records::{field, record};
use crate::capture::shape::{Full, Level, Shape};
use rand::distr::uniform::Error;
use rand::distr::{Distribution, Uniform};
use rand::rngs::{SmallRng, StdRng};
use rand::{Rng, RngCore};

/// `$numbers` are what the crate should keep for `$low..$high`.
macro_rules! shape {
    ($ty:ident: $low:literal..$high:literal => [$($name:ident: $number:expr),*]) => {
        // SAFETY: the layout is claimed only where it has been observed.
        unsafe impl<L: Level> Shape<L> for Uniform<$ty> {
            fn layout() -> Layout {
                let numbers: &[$ty] = &[$($number),*];
                let sample = Self::new($low, $high).ok().filter(|_| size_of::<Self>() == size_of_val(numbers));
                // SAFETY: it has the size of so many numbers, and holds only numbers.
                let agrees = |own: Self| unsafe { std::slice::from_raw_parts((&raw const own).cast::<$ty>(), numbers.len()) == numbers };
                if !sample.is_some_and(agrees) {
                    return Layout::opaque::<Self>(size_of::<Self>());
                }
                let names = [$(stringify!($name)),*].into_iter().enumerate();
                record::<Self>(names.map(|(at, name)| field::<Full, $ty>(name, at * size_of::<$ty>())).collect(), true)
            }
        }
    };
}

/// `$sample` draws with `$rng` from the distribution `$own`.
macro_rules! sampling {
    ($ty:ident, |$own:ident, $rng:ident| $sample:expr) => {
        sampling!(SmallRng, $ty, |$own, $rng| $sample);
        sampling!(StdRng, $ty, |$own, $rng| $sample);
    };
    ($generator:ident, $ty:ident, |$own:ident, $rng:ident| $sample:expr) => {
        #[offload_macros::mirror]
        impl Distribution<$ty> for Uniform<$ty> {
            fn sample(&self, $rng: &mut $generator) -> $ty {
                let $own = *self;
                $sample
            }
        }

        #[offload_macros::mirror]
        impl Rng for $generator {
            fn sample(&mut self, range: Uniform<$ty>) -> $ty {
                Distribution::sample(&range, self)
            }
            fn sample(&mut self, range: &Uniform<$ty>) -> $ty {
                Distribution::sample(range, self)
            }
        }
    };
}

/// `$fraction` is in `0.0..1.0`.
macro_rules! reals {
    ($($real:ident |$rng:ident| $fraction:expr,)*) => {$(
        shape!($real: 1.0..3.0 => [low: 1.0, scale: 2.0]);

        #[offload_macros::mirror]
        impl Uniform<$real> {
            fn new(low: $real, high: $real) -> Result<Self, Error> {
                let scale = high - low;
                // The crate shrinks a scale that could take a draw past the end.
                assert!(low < high && scale.is_finite() && scale * (1.0 - $real::EPSILON) + low <= high);
                Ok(assemble((low, scale)))
            }
            fn new_inclusive(low: $real, high: $real) -> Result<Self, Error> {
                let mut scale = (high - low) / (1.0 - $real::EPSILON);
                assert!(low <= high && scale.is_finite());
                while scale * (1.0 - $real::EPSILON) + low > high {
                    scale = $real::from_bits(scale.to_bits() - 1);
                }
                Ok(assemble((low, scale)))
            }
        }

        sampling!($real, |own, $rng| {
            let (low, scale): ($real, $real) = take_apart(own);
            $fraction * scale + low
        });
    )*};
}

/// Lemire's method. `$product` gives the high and the low half.
macro_rules! integers {
    ($($int:ident $unsigned:ident $next:ident $product:ident,)*) => {$(
        shape!($int: 9..16 => [low: 9, count: 7, least: ((7 as $unsigned).wrapping_neg() % 7) as $int]);

        #[offload_macros::mirror]
        impl Uniform<$int> {
            fn new(low: $int, high: $int) -> Result<Self, Error> {
                assert!(low < high);
                Self::new_inclusive(low, high - 1)
            }
            fn new_inclusive(low: $int, high: $int) -> Result<Self, Error> {
                assert!(low <= high);
                let count = high.wrapping_sub(low).wrapping_add(1) as $unsigned;
                let least = if count == 0 { 0 } else { count.wrapping_neg() % count };
                Ok(assemble((low, count as $int, least as $int)))
            }
        }

        sampling!($int, |own, rng| {
            let (low, count, least): ($int, $int, $int) = take_apart(own);
            loop {
                let drawn = rng.$next();
                let (whole, fraction) = $product(drawn, count as $unsigned);
                if fraction >= least as $unsigned {
                    // A count of zero is the whole type.
                    break if count == 0 { drawn as $int } else { low.wrapping_add(whole as $int) };
                }
            }
        });
    )*};
}

#[offload_macros::device]
fn word_product(x: u32, y: u32) -> (u32, u32) {
    let product = u64::from(x).wrapping_mul(u64::from(y));
    ((product >> 32) as u32, product as u32)
}

reals! {
    f32 |rng| f32::from_bits((rng.next_u32() >> 9) | 1.0_f32.to_bits()) - 1.0,
    f64 |rng| from_one_to_two(rng.next_u64()) - 1.0,
}

integers! {
    u32 u32 next_u32 word_product,
    i32 u32 next_u32 word_product,
    u64 u64 next_u64 wide_product,
    i64 u64 next_u64 wide_product,
}
