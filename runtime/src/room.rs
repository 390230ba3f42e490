//! Zeroed host memory of the runtime's own.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::os;
use crate::reason::Reason;

const CACHE_LINE: usize = 64;
/// From here on the allocator may map fresh pages, and a fault for each small one takes longer than filling it.
const HUGE_PAGES_FROM: usize = 4 << 20;

/// Bytes that are reached through a raw pointer only.
#[derive(Debug)]
pub(crate) struct Room {
    start: NonNull<u8>,
    layout: Layout,
    /// Unused bytes at the start.
    skipped: usize,
    bytes: usize,
    /// The program asked for a `Vec` of this capacity.
    is_reserved: bool,
}

// SAFETY: it owns its allocation, and hands out only a raw pointer.
unsafe impl Send for Room {}
// SAFETY: as above.
unsafe impl Sync for Room {}

impl Room {
    /// Starts at a cache line. Asking the allocator for that would make it touch every page.
    pub(crate) fn zeroed(bytes: u64) -> Result<Self, Reason> {
        let mut room = Self::for_vector(bytes.saturating_add(CACHE_LINE as u64), 1)?;
        (room.skipped, room.bytes) = (room.start.addr().get().wrapping_neg() % CACHE_LINE, bytes as usize);
        Ok(room)
    }

    /// Allocated as a `Vec` of elements with this alignment would be.
    pub(crate) fn for_vector(bytes: u64, alignment: usize) -> Result<Self, Reason> {
        let layout = usize::try_from(bytes.max(1)).ok().and_then(|size| Layout::from_size_align(size, alignment).ok());
        let layout = layout.ok_or(Reason::NoMemory(bytes))?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(Reason::NoMemory(bytes))?;
        let room = Self { start, layout, skipped: 0, bytes: bytes as usize, is_reserved: false };
        if room.bytes >= HUGE_PAGES_FROM {
            os::advise_huge_pages(room.address(), room.bytes);
        }
        Ok(room)
    }

    /// Makes an empty vector take all of it, however little is filled.
    pub(crate) fn reserved(mut self) -> Self {
        self.is_reserved = true;
        self
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn address(&self) -> *mut u8 {
        self.start.as_ptr().wrapping_add(self.skipped)
    }

    /// Adds the first elements to a vector. One that has no memory yet takes this room, if they fill most of it.
    ///
    /// # Safety
    /// The room must start with `count` valid elements.
    pub(crate) unsafe fn append_to<T>(self, vector: &mut Vec<T>, count: usize) {
        let capacity = self.bytes.checked_div(size_of::<T>()).unwrap_or(0);
        let fits = self.skipped == 0 && Layout::array::<T>(capacity) == Ok(self.layout);
        if fits && vector.capacity() == 0 && (self.is_reserved || count >= capacity / 2) {
            // SAFETY: the global allocator made it with the vector's layout, and it is not freed here.
            *vector = unsafe { Vec::from_raw_parts(ManuallyDrop::new(self).address().cast(), count, capacity) };
            return;
        }
        vector.reserve(count);
        // SAFETY: the caller's promise, and room has been reserved.
        unsafe {
            let end = vector.as_mut_ptr().add(vector.len());
            self.address().copy_to_nonoverlapping(end.cast(), count * size_of::<T>());
            vector.set_len(vector.len() + count);
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn appended(mut vector: Vec<u32>, bytes: u64, count: usize) -> (Vec<u32>, bool) {
        let room = Room::for_vector(bytes, align_of::<u32>()).unwrap();
        let address = room.address();
        // SAFETY: zero is a valid `u32`, and the callers leave room for `count`.
        unsafe { room.append_to(&mut vector, count) };
        let is_adopted = vector.as_ptr() == address.cast_const().cast();
        (vector, is_adopted)
    }

    #[test]
    fn only_an_empty_vector_adopts_and_only_a_room_that_it_fills() {
        assert_eq!(appended(Vec::new(), 16, 3), (vec![0; 3], true));
        assert_eq!(appended(Vec::new(), 400, 3), (vec![0; 3], false));
        assert_eq!(appended(vec![7], 16, 4), (vec![7, 0, 0, 0, 0], false));
        assert_eq!(appended(Vec::new(), 0, 0), (Vec::new(), false));
    }

    #[test]
    fn an_impossible_size_is_a_reason() {
        assert!(matches!(Room::zeroed(u64::MAX - 3), Err(Reason::NoMemory(_))));
    }
}
