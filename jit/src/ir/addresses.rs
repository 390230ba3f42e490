//! Where the elements of captured arrays lie, for code that the host interprets.

use super::{Const, Element, Operand, Region, Scalar, Storage};
use offload_descriptor::CaptureId;

/// Some bytes of a capture.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub capture: CaptureId,
    pub byte: u64,
    /// Of the whole capture, for one that has no memory yet.
    pub capture_bytes: u64,
}

/// What a load needs from memory.
pub struct Fetch {
    ty: Scalar,
    /// Of the `Option`s around the scalar, outermost first, and for each whether it is the scalar itself.
    tags: Vec<(Location, bool)>,
    /// `None` outside the array.
    scalar: Option<Location>,
}

impl Fetch {
    /// Some loads run although the loop as written would not. Those give zero outside an array, and inside a `None`.
    pub fn run<E>(self, mut read: impl FnMut(Location, Scalar) -> Result<Const, E>) -> Result<Const, E> {
        let Some(scalar) = self.scalar else { return Ok(Const::zero(self.ty)) };
        for (tag, is_the_scalar) in self.tags {
            // Only the low byte of a tag is sure to mean anything.
            let low_byte = read(tag, Scalar::U8)?.bits();
            if is_the_scalar || low_byte == 0 {
                return Ok(Const::from_bits(self.ty, low_byte));
            }
        }
        read(scalar, self.ty)
    }
}

impl Region {
    pub fn fetch(&self, from: &Element, value: &dyn Fn(&Operand) -> Const) -> Fetch {
        let array = &self.arrays[from.array];
        let tags = array.tags.iter().filter_map(|tag| {
            Some((self.locate_part(from, (tag.offset, tag.dims), value)?, tag.offset == array.offset))
        });
        Fetch { ty: array.ty, tags: tags.collect(), scalar: self.locate(from, value) }
    }

    /// `None` if a subscript is out of range, or the array is local.
    pub fn locate(&self, element: &Element, value: &dyn Fn(&Operand) -> Const) -> Option<Location> {
        let array = &self.arrays[element.array];
        self.locate_part(element, (array.offset, array.inner.len()), value)
    }

    /// The place so many bytes into an element, after `dims` of the inner dimensions.
    fn locate_part(
        &self,
        element: &Element,
        (offset, dims): (u64, usize),
        value: &dyn Fn(&Operand) -> Const,
    ) -> Option<Location> {
        let array = &self.arrays[element.array];
        let buffer = &self.buffers[array.buffer];
        let Storage::Capture(capture) = buffer.storage else { return None };
        let (outer, inner) = element.index.split_at(buffer.extents.len());
        let below = |at: &Operand, extent: u64| Some(value(at).bits()).filter(|&at| at < extent);
        let (mut number, mut capture_bytes) = (0_u64, buffer.element_bytes);
        for (at, extent) in outer.iter().zip(&buffer.extents) {
            let extent = value(extent).bits();
            number = number.checked_mul(extent)?.checked_add(below(at, extent)?)?;
            capture_bytes = capture_bytes.checked_mul(extent)?;
        }
        let mut byte = number * buffer.element_bytes + offset;
        for (at, dim) in inner.iter().zip(&array.inner).take(dims) {
            byte += below(at, dim.length)? * dim.stride_bytes;
        }
        Some(Location { capture, byte, capture_bytes })
    }
}
