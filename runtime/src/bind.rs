//! Binds captures to host memory.
//!
//! A capture is followed to its data only when the compiler's output names it. The lowering has then seen its type,
//! and has declined an assignment to a pointer, so the zeroed room of an output is never taken for one.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use offload_descriptor::{CaptureId, IndexVec};
use offload_jit::program::{Captures, Rows};
use offload_jit::{Const, Scalar, Type, TypedRegion};

use crate::capture::Unbound;
use crate::driver::DriverError;
use crate::resident::Mirror;

/// For each capture that leads to plain data: the bytes of one element of its slice, or else of the whole.
#[derive(Debug)]
pub(crate) struct Layouts(IndexVec<CaptureId, Option<usize>>);

impl Layouts {
    pub(crate) fn new(region: &TypedRegion) -> Self {
        fn unit_bytes(ty: &Type) -> Option<u64> {
            match ty {
                Type::Pointer(target) => unit_bytes(target),
                Type::Slice(element) => element.plain_size(),
                other => other.plain_size(),
            }
        }
        Self(region.captures.iter().map(|ty| unit_bytes(ty)?.try_into().ok()).collect())
    }
}

/// The captures of one call.
pub(crate) struct Bound<'call> {
    captures: &'call [Unbound],
    layouts: &'call Layouts,
    /// Why a value could not be fetched from a resident array.
    unreadable: Cell<Option<Box<DriverError>>>,
}

impl<'call> Bound<'call> {
    /// # Safety
    /// The captures must have the types that `layouts` was made from, and be borrowed for `'call`.
    #[inline]
    pub(crate) unsafe fn new(captures: &'call [Unbound], layouts: &'call Layouts) -> Self {
        Self { captures, layouts, unreadable: Cell::new(None) }
    }

    /// Fails if a value that was asked for is not what the loop would read.
    pub(crate) fn check_reads(&self) -> Result<(), DriverError> {
        self.unreadable.take().map_or(Ok(()), |error| Err(*error))
    }

    /// `None` if the capture does not lead to plain data.
    #[inline]
    pub(crate) fn memory(&self, capture: CaptureId) -> Option<HostMemory<'call>> {
        let (unbound, unit_bytes) = (self.captures.get(capture.index())?, (*self.layouts.0.get(capture)?)?);
        // SAFETY: `new` was promised that the capture is live, and the module's note covers outputs.
        let binding = unsafe { unbound.bind() };
        // SAFETY: the mirror is part of the capture.
        let mirror = binding.mirror.map(|mirror| unsafe { mirror.as_ref() });
        Some(HostMemory {
            mirror,
            unbound,
            address: binding.address,
            length: binding.length,
            bytes: binding.length * unit_bytes,
        })
    }
}

impl Captures for Bound<'_> {
    #[inline]
    fn length(&self, capture: CaptureId) -> u64 {
        self.memory(capture).map_or(0, |memory| memory.length as u64)
    }

    #[inline]
    fn read(&self, capture: CaptureId, byte: u64, ty: Scalar) -> Option<Const> {
        let memory = self.memory(capture)?;
        if let Some(mirror) = memory.mirror {
            let bytes = byte as usize..(byte as usize).saturating_add(ty.bytes() as usize);
            mirror.try_fetch(bytes).map_err(|error| self.unreadable.set(Some(error.into()))).ok()?;
        }
        memory.read(byte, ty)
    }
}

/// The data of one capture. Its methods check every range against it.
#[derive(Clone, Copy)]
pub(crate) struct HostMemory<'call> {
    unbound: &'call Unbound,
    /// Of a resident array. The host's bytes may then be out of date, and only the mirror may change them.
    pub(crate) mirror: Option<&'call Mirror>,
    address: *mut u8,
    length: usize,
    bytes: usize,
}

impl HostMemory<'_> {
    pub(crate) fn is_exclusive(&self) -> bool {
        self.unbound.is_exclusive()
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (first, second) = (self.addresses(), other.addresses());
        first.start.max(second.start) < first.end.min(second.end)
    }

    fn addresses(&self) -> Range<usize> {
        self.address.addr()..self.address.addr() + self.bytes
    }

    #[inline]
    fn read(&self, byte: u64, ty: Scalar) -> Option<Const> {
        let at = self.start_of(Rows { offset: byte, width: ty.bytes(), count: 1, pitch: 0 })?;
        // SAFETY: the bytes lie inside the capture, and the compiler found a scalar of this type there.
        let bits = unsafe {
            match ty.bytes() {
                1 => at.read().into(),
                2 => at.cast::<u16>().read_unaligned().into(),
                4 => at.cast::<u32>().read_unaligned().into(),
                _ => at.cast::<u64>().read_unaligned(),
            }
        };
        Some(Const::from_bits(ty, bits))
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
    /// The capture must be exclusive, the rows must lie inside it, and `packed` must hold valid values for them.
    pub(crate) unsafe fn write(&self, rows: Rows, packed: &[u8]) {
        for (row, bytes) in packed.chunks_exact(rows.width.max(1) as usize).take(rows.count as usize).enumerate() {
            let offset = rows.offset as usize + row * rows.pitch as usize;
            // SAFETY: the caller's promise; `packed` is the runtime's own memory.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.address.add(offset), bytes.len()) };
        }
    }
}
