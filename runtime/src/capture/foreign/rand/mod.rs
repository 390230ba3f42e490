//! rand's seeded generators. The mirrors here give the same streams as the crate.

mod generators;
#[cfg(feature = "rand_distr")]
mod layers;
#[cfg(feature = "rand_distr")]
mod normal;
mod ranges;
mod uniform;

use crate::capture::layout::Layout;
use crate::capture::primitives::{assemble, first_field};
use crate::capture::records::{field, record};
use crate::capture::shape::{Full, Level, Shape};
use generators::{ChaCha, Source, Xoshiro};
use offload_jit::Nominal;
use rand::rngs::{SmallRng, StdRng};
use rand::{Rng, RngCore, SeedableRng};
use std::ops::{Range, RangeInclusive};
use uniform::{double_word_below, from_one_to_two, unit, word_below};

/// Tries the mirrors against the crate, whose feature `unbiased` changes its streams.
pub(super) fn module_if_untrusted() -> Option<&'static str> {
    fn agrees(mut real: impl Rng, mut own: impl Source) -> bool {
        (0..40).all(|_| real.random_range(0..3_000_000_000_u32) == word_below(&mut own, 3_000_000_000))
    }
    /// Counts its draws, of which only that feature makes a third.
    struct Rigged(u32);
    impl RngCore for Rigged {
        fn next_u32(&mut self) -> u32 {
            self.0 += 1;
            // With a count of 3, these leave all ones below the point, and so do not settle the result.
            if self.0 <= 2 { 0x5555_5555 } else { 0 }
        }
        fn next_u64(&mut self) -> u64 {
            0
        }
        fn fill_bytes(&mut self, _: &mut [u8]) {}
    }
    let mut rigged = Rigged(0);
    rigged.random_range(0..3_u32);
    let is_tested = rigged.0 == 2 && has_known_state() && agrees(StdRng::seed_from_u64(1), ChaCha::seeded(1));
    (!is_tested).then_some(module_path!())
}

/// Whether the bytes of a `SmallRng` are those of a [`Xoshiro`].
fn has_known_state() -> bool {
    let mut real = SmallRng::seed_from_u64(1);
    if size_of::<SmallRng>() != size_of::<Xoshiro>() {
        return false;
    }
    // SAFETY: the crate's generators of this size hold only integers, and any bytes make a `Xoshiro`.
    let copy: Xoshiro = unsafe { std::mem::transmute_copy(&real) };
    let outputs = [(); 4].map(|()| real.next_u64());
    [copy, Xoshiro::seeded(1)].into_iter().all(|mut own| [(); 4].map(|()| own.double_word()) == outputs)
}

// SAFETY: the layout is claimed only where it has been observed.
unsafe impl<L: Level> Shape<L> for SmallRng {
    fn layout() -> Layout {
        if has_known_state() {
            record::<Self>(vec![field::<Full, Xoshiro>("0", 0)], true)
        } else {
            Layout::opaque::<Self>(size_of::<Self>())
        }
    }
}

// SAFETY: the field stands only for the values that a region makes, and no capture is made of it.
unsafe impl<L: Level> Shape<L> for StdRng {
    fn layout() -> Layout {
        let facts = Nominal { is_complete: true, has_plain_clone: true, is_only_local: true, ..Nominal::default() };
        Layout::named::<Self>(size_of::<Self>(), vec![field::<Full, ChaCha>("0", 0)], facts)
    }
}

/// `$below` draws an offset of the type `$drawn`.
macro_rules! integers {
    ($rng:ident $state:ident: $($int:ident $unsigned:ident $drawn:ident $next:ident $below:ident,)*) => {$(
        #[offload_macros::mirror]
        impl Rng for $rng {
            fn random(&mut self) -> $int { self.$next() as $int }
            fn random_range(&mut self, range: Range<$int>) -> $int {
                assert!(range.start < range.end);
                self.random_range(range.start..=range.end.wrapping_sub(1))
            }
            fn random_range(&mut self, range: RangeInclusive<$int>) -> $int {
                let (low, high) = (*range.start(), *range.end());
                assert!(low <= high);
                let count = high.wrapping_sub(low).wrapping_add(1) as $unsigned as $drawn;
                // A count of zero is the whole type, and then the draw is not moved.
                (if count == 0 { 0 } else { low }).wrapping_add($below(first_field::<$state, _>(self), count) as $int)
            }
        }
    )*};
}

/// `$fraction` is in `0.0..1.0`.
macro_rules! reals {
    ($rng:ident: $($real:ident |$own:ident| $fraction:expr,)*) => {$(
        #[offload_macros::mirror]
        impl Rng for $rng {
            fn random_range(&mut self, range: Range<$real>) -> $real {
                assert!(range.start < range.end);
                self.random_range(range.start..=range.end)
            }
            fn random_range(&mut self, range: RangeInclusive<$real>) -> $real {
                let (low, width, $own) = (*range.start(), *range.end() - *range.start(), self);
                assert!(width >= 0.0 && width.is_finite());
                $fraction * width + low
            }
        }
    )*};
}

macro_rules! generators {
    ($($rng:ident: $state:ident,)*) => {$(
        #[offload_macros::mirror]
        impl SeedableRng for $rng {
            fn seed_from_u64(seed: u64) -> Self { assemble(($state::seeded(seed),)) }
        }

        #[offload_macros::mirror]
        impl RngCore for $rng {
            fn next_u32(&mut self) -> u32 { Source::word(first_field::<$state, _>(self)) }
            fn next_u64(&mut self) -> u64 { Source::double_word(first_field::<$state, _>(self)) }
        }

        #[offload_macros::mirror]
        impl Rng for $rng {
            fn random(&mut self) -> bool { self.next_u32() >> 31 == 1 }
            fn random(&mut self) -> f32 { (self.next_u32() >> 8) as f32 * (f32::EPSILON / 2.0) }
            fn random(&mut self) -> f64 { unit(first_field::<$state, _>(self)) }
            fn random_bool(&mut self, chance: f64) -> bool {
                assert!(chance >= 0.0 && chance <= 1.0);
                chance == 1.0 || self.next_u64() < (chance * u64::MAX as f64) as u64
            }
            fn random_range(&mut self, range: Range<usize>) -> usize {
                let (low, high) = (range.start, range.end);
                if high > u32::MAX as usize { self.random_range(low as u64..high as u64) as usize } else {
                    assert!(low < high);
                    self.random_range(low as u32..high as u32) as usize
                }
            }
            fn random_range(&mut self, range: RangeInclusive<usize>) -> usize {
                let (low, high) = (*range.start(), *range.end());
                if high > u32::MAX as usize { self.random_range(low as u64..=high as u64) as usize } else {
                    assert!(low <= high);
                    self.random_range(low as u32..=high as u32) as usize
                }
            }
        }

        integers! { $rng $state:
            u8 u8 u32 next_u32 word_below,
            u16 u16 u32 next_u32 word_below,
            u32 u32 u32 next_u32 word_below,
            i32 u32 u32 next_u32 word_below,
            u64 u64 u64 next_u64 double_word_below,
            i64 u64 u64 next_u64 double_word_below,
        }
        reals! { $rng:
            f32 |rng| f32::from_bits((rng.next_u32() >> 9) | 1.0_f32.to_bits()) - 1.0,
            f64 |rng| from_one_to_two(rng.next_u64()) - 1.0,
        }
    )*};
}

generators!(SmallRng: Xoshiro, StdRng: ChaCha,);
