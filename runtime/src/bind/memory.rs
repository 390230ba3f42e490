//! One contiguous piece of host memory.

use std::ops::Range;
use std::ptr;

use offload_jit::program::Rows;
use offload_jit::{Const, Scalar};

use crate::mirror::Mirror;
use crate::validity;

/// The data of one capture. Its methods check every range against it.
#[derive(Clone, Copy)]
pub(crate) struct HostMemory<'call> {
    pub(super) address: *mut u8,
    pub(super) bytes: usize,
    pub(crate) writes: Writes,
    /// Of a resident array. The host's bytes may then be out of date, and only the mirror may change them.
    pub(crate) mirror: Option<&'call Mirror>,
}

/// Where stores to a memory go. A whole word, as `Access` is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Writes {
    Forbidden,
    InPlace,
    /// To the runtime's own bytes, which reach the program only if the call is committed.
    Staged,
}

impl HostMemory<'_> {
    /// # Safety
    /// The bytes must stay live for the lifetime, and if `is_writable` nothing else may use them meanwhile.
    #[inline]
    pub(super) unsafe fn new(address: *mut u8, bytes: usize, is_writable: bool) -> Self {
        Self { address, bytes, writes: if is_writable { Writes::InPlace } else { Writes::Forbidden }, mirror: None }
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.writes != Writes::Forbidden
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        self.address.addr()..self.address.addr() + self.bytes
    }

    #[inline]
    pub(super) fn read(&self, byte: u64, ty: Scalar) -> Option<Const> {
        let at = self.start_of(Rows { offset: byte, width: ty.bytes(), count: 1, pitch: 0 })?;
        // SAFETY: the bytes lie inside the capture, and the compiler found a scalar of this type there.
        Some(Const::from_bits(ty, unsafe { validity::read(at, ty.bytes() as usize) }))
    }

    /// The address of the first row, if all of them lie inside the capture.
    #[inline]
    pub(crate) fn start_of(&self, rows: Rows) -> Option<*mut u8> {
        let last = rows.count.saturating_sub(1).checked_mul(rows.pitch)?.checked_add(rows.offset)?;
        (last.checked_add(rows.width)? <= self.bytes as u64).then(|| self.address.wrapping_add(rows.offset as usize))
    }

    /// Overwrites the rows with `packed`, which holds them without gaps.
    ///
    /// # Safety
    /// The capture must be writable, the rows must lie inside it, and `packed` must hold valid values for them.
    pub(crate) unsafe fn write(&self, rows: Rows, packed: &[u8]) {
        for (row, bytes) in packed.chunks_exact(rows.width.max(1) as usize).take(rows.count as usize).enumerate() {
            let offset = rows.offset as usize + row * rows.pitch as usize;
            // SAFETY: the caller's promise; `packed` is the runtime's own memory.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.address.add(offset), bytes.len()) };
        }
    }
}
