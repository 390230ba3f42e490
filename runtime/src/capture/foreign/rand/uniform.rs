//! How rand turns a generator's words into uniform numbers.

use super::generators::{ChaCha, Source, Xoshiro};
use crate::capture::long::wide_product;

/// In `0.0..1.0`.
#[offload_macros::device(<Xoshiro>, <ChaCha>)]
pub(super) fn unit<S: Source>(source: &mut S) -> f64 {
    (source.double_word() >> 11) as f64 * (f64::EPSILON / 2.0)
}

/// In `1.0..2.0`.
#[offload_macros::device]
pub(super) fn from_one_to_two(bits: u64) -> f64 {
    f64::from_bits((bits >> 12) | 1.0_f64.to_bits())
}

/// Canon's method, with two draws at most. A count of zero stands for all numbers.
#[offload_macros::device(<Xoshiro>, <ChaCha>)]
pub(super) fn word_below<S: Source>(source: &mut S, count: u32) -> u32 {
    let drawn = source.word();
    let scaled = u64::from(drawn).wrapping_mul(u64::from(count));
    let may_carry = scaled as u32 > count.wrapping_neg() && count != 0;
    let finer = if may_carry { u64::from(source.word()).wrapping_mul(u64::from(count)) >> 32 } else { 0 };
    if count == 0 { drawn } else { (scaled.wrapping_add(finer) >> 32) as u32 }
}

/// As [`word_below`].
#[offload_macros::device(<Xoshiro>, <ChaCha>)]
pub(super) fn double_word_below<S: Source>(source: &mut S, count: u64) -> u64 {
    let drawn = source.double_word();
    let (whole, fraction) = wide_product(drawn, count);
    let may_carry = fraction > count.wrapping_neg() && count != 0;
    let finer = if may_carry { wide_product(source.double_word(), count).0 } else { 0 };
    if count == 0 { drawn } else { whole.wrapping_add(u64::from(fraction.wrapping_add(finer) < fraction)) }
}
