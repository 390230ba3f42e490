//! A run of bytes that knows which of them were ever written.

use std::ops::Range;

use super::AccessKind;
use super::shadow::Shadow;

/// What an unwritten byte reads as, where that is no mistake. A result that depends on it is far from any likely one.
pub const POISON: u8 = 0xa5;

#[derive(Debug, Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    /// A bit for each byte.
    written: Vec<u64>,
    pub shadow: Shadow,
    /// The hull of the bytes that were lately read, and that of those that were changed.
    touched: [Option<Range<usize>>; 2],
}

impl Buffer {
    /// `None` if the host lacks the memory. Its pages are committed only as they are touched.
    pub fn new(length: usize) -> Option<Self> {
        // `vec!` aborts on failure, and no fallible way to get zeroed pages is both safe and stable.
        Vec::<u8>::new().try_reserve_exact(length).ok()?;
        Some(Self { bytes: vec![0; length], written: vec![0; length.div_ceil(64)], ..Self::default() })
    }

    /// Makes it a buffer of `length` unwritten bytes. The shadow stays, since its entries age by themselves.
    pub fn reset(&mut self, length: usize) {
        self.bytes.resize(length, 0);
        self.written.clear();
        self.written.resize(length.div_ceil(64), 0);
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The value at an offset aligned to `WIDTH`, or `None` if a byte of it was never written.
    #[inline(always)]
    pub fn load<const WIDTH: usize>(&self, offset: usize) -> Option<u128> {
        let wanted = (1 << WIDTH) - 1;
        let mut value = [0; 16];
        value[..WIDTH].copy_from_slice(&self.bytes[offset..offset + WIDTH]);
        ((self.written[offset / 64] >> (offset % 64)) & wanted == wanted).then_some(u128::from_le_bytes(value))
    }

    /// As [`Self::load`], but one written byte is enough. The others read as [`POISON`].
    #[cold]
    pub fn load_partly_written<const WIDTH: usize>(&self, offset: usize) -> Option<u128> {
        let mut value = [0; 16];
        value[..WIDTH].copy_from_slice(&self.bytes[offset..offset + WIDTH]);
        let unwritten: Vec<usize> = self.unwritten(offset..offset + WIDTH).collect();
        unwritten.iter().for_each(|at| value[at - offset] = POISON);
        (unwritten.len() < WIDTH).then_some(u128::from_le_bytes(value))
    }

    /// The offset is aligned to `WIDTH`.
    #[inline(always)]
    pub fn store<const WIDTH: usize>(&mut self, offset: usize, value: u128) {
        self.bytes[offset..offset + WIDTH].copy_from_slice(&value.to_le_bytes()[..WIDTH]);
        self.written[offset / 64] |= ((1 << WIDTH) - 1) << (offset % 64);
    }

    #[inline(always)]
    pub fn note_touch(&mut self, kind: AccessKind, range: Range<usize>) {
        let hull = self.touched[usize::from(!kind.is_load())].get_or_insert(range.clone());
        *hull = hull.start.min(range.start)..hull.end.max(range.end);
    }

    /// Each hull since the last call, with whether it is of changes.
    pub fn take_touched(&mut self) -> impl Iterator<Item = (bool, Range<usize>)> + use<> {
        [false, true]
            .into_iter()
            .zip(std::mem::take(&mut self.touched))
            .filter_map(|(changes, hull)| Some((changes, hull?)))
    }

    /// The bytes, written or not.
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.bytes[range]
    }

    /// Bytes that the caller is about to fill.
    pub fn overwrite(&mut self, range: Range<usize>) -> &mut [u8] {
        words(range.clone()).for_each(|(word, bits)| self.written[word] |= bits);
        &mut self.bytes[range]
    }

    pub fn mark_unwritten(&mut self, range: Range<usize>) {
        words(range).for_each(|(word, bits)| self.written[word] &= !bits);
    }

    /// The offsets in `range` that were never written.
    pub fn unwritten(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let missing = words(range).map(|(word, bits)| (word, bits & !self.written[word]));
        missing
            .filter(|&(_, bits)| bits != 0)
            .flat_map(|(word, bits)| (0..64).filter(move |bit| (bits >> bit) & 1 == 1).map(move |bit| word * 64 + bit))
    }
}

/// The words of a bitmap that `range` covers, each with the covered bits.
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / 64..range.end.div_ceil(64)).map(move |word| {
        let from_bit = |bit: usize| u64::MAX.unbounded_shl(bit.saturating_sub(word * 64).min(64) as u32);
        (word, from_bit(range.start) & !from_bit(range.end))
    })
}
