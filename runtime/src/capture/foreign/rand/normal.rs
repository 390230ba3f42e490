//! rand_distr's normal distribution, by Marsaglia and Tsang's ziggurat.

use super::generators::{ChaCha, Source, Xoshiro};
use super::layers::{HEIGHTS, WIDTHS};
use super::uniform::{from_one_to_two, unit};
use crate::capture::layout::Layout;
use crate::capture::primitives::{assemble, first_field, take_apart};
use crate::capture::records::{field, record};
use crate::capture::shape::{Full, Level, Shape};
use rand::Rng;
use rand::rngs::{SmallRng, StdRng};
use rand_distr::{Distribution, Normal, NormalError, StandardNormal};

/// A draw from beyond the bottom layer, on the positive side.
#[offload_macros::device(<Xoshiro>, <ChaCha>)]
fn tail<S: Source>(source: &mut S) -> f64 {
    loop {
        let mut logarithms = [0.0; 2];
        for logarithm in &mut logarithms {
            *logarithm = (from_one_to_two(source.double_word()) - (1.0 - f64::EPSILON / 2.0)).ln();
        }
        let beyond = logarithms[0] / WIDTHS[1];
        if -2.0 * logarithms[1] >= beyond * beyond {
            return WIDTHS[1] - beyond;
        }
    }
}

#[offload_macros::device(<Xoshiro>, <ChaCha>)]
fn standard<S: Source>(source: &mut S) -> f64 {
    loop {
        let bits = source.double_word();
        let (layer, across) = (bits as u8 as usize, 2.0 * from_one_to_two(bits) - 3.0);
        let x = across * WIDTHS[layer];
        if x.abs() < WIDTHS[layer + 1] {
            return x;
        }
        if layer == 0 {
            return tail(source).copysign(across);
        }
        let height = HEIGHTS[layer + 1] + (HEIGHTS[layer] - HEIGHTS[layer + 1]) * unit(source);
        if height < (-x * x / 2.0).exp() {
            return x;
        }
    }
}

// SAFETY: it has no fields.
unsafe impl<L: Level> Shape<L> for StandardNormal {
    fn layout() -> Layout {
        record::<Self>(Vec::new(), true)
    }
}

macro_rules! normals {
    ($($real:ident)*) => {$(
        // SAFETY: the layout is claimed only where it has been observed.
        unsafe impl<L: Level> Shape<L> for Normal<$real> {
            fn layout() -> Layout {
                let sample = Self::new(1.0, 2.0).ok().filter(|_| size_of::<Self>() == size_of::<[$real; 2]>());
                // SAFETY: it has the size of two numbers, and holds two.
                if sample.map(|own| unsafe { std::mem::transmute_copy::<Self, [$real; 2]>(&own) }) != Some([1.0, 2.0]) {
                    return Layout::opaque::<Self>(size_of::<Self>());
                }
                record::<Self>(vec![field::<Full, $real>("mean", 0), field::<Full, $real>("spread", size_of::<$real>())], true)
            }
        }

        #[offload_macros::mirror]
        impl Normal<$real> {
            fn new(mean: $real, spread: $real) -> Result<Self, NormalError> {
                assert!(spread.is_finite());
                Ok(assemble((mean, spread)))
            }
        }

        normals!($real: SmallRng Xoshiro);
        normals!($real: StdRng ChaCha);
    )*};
    ($real:ident: $rng:ident $state:ident) => {
        #[offload_macros::mirror]
        impl Distribution<$real> for StandardNormal {
            fn sample(&self, rng: &mut $rng) -> $real { standard(first_field::<$state, _>(rng)) as $real }
        }

        #[offload_macros::mirror]
        impl Distribution<$real> for Normal<$real> {
            fn sample(&self, rng: &mut $rng) -> $real {
                let (mean, spread): ($real, $real) = take_apart(*self);
                mean + spread * standard(first_field::<$state, _>(rng)) as $real
            }
        }

        #[offload_macros::mirror]
        impl Rng for $rng {
            fn sample(&mut self, _: StandardNormal) -> $real { standard(first_field::<$state, _>(self)) as $real }
            fn sample(&mut self, normal: Normal<$real>) -> $real { Distribution::sample(&normal, self) }
            fn sample(&mut self, normal: &Normal<$real>) -> $real { Distribution::sample(normal, self) }
        }
    };
}

normals!(f32 f64);
