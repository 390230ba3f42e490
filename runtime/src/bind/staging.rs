//! Host memory of the runtime's own, which stands for a capture that has none in one piece.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use offload_jit::{Capture, View};

use super::HostMemory;
use super::table::{Run, Table};
use crate::reason::Reason;

/// Padding rows may make a table this many times larger, unless it stays small.
const MAX_GROWTH: usize = 16;
const SMALL_BYTES: usize = 64 << 20;

pub(super) struct Staging {
    address: *mut u8,
    bytes: usize,
    is_writable: bool,
    /// Empty where the capture's own memory will do.
    room: Vec<UnsafeCell<MaybeUninit<u8>>>,
}

impl Staging {
    pub(super) fn new(table: Table, capture: &Capture, bytes: Option<u64>) -> Result<Self, Reason> {
        match capture.view {
            View::Table => Self::packed(table, capture),
            View::Lengths(dimension) => {
                let extents: Vec<usize> = (0..dimension).map(|outer| table.extent(outer)).collect();
                let staging = Self::zeroed(product(&extents, size_of::<u64>())?)?;
                table.for_each_row(&extents, 0, &mut |row, number| {
                    // SAFETY: there is room for every row that the extents allow.
                    unsafe { staging.address.cast::<u64>().add(number).write_unaligned(row.extent(0) as u64) };
                });
                Ok(staging)
            }
            _ => Self::zeroed(bytes.and_then(|bytes| usize::try_from(bytes).ok()).ok_or(Reason::TOO_LARGE)?),
        }
    }

    fn zeroed(bytes: usize) -> Result<Self, Reason> {
        let mut room = Vec::new();
        room.try_reserve_exact(bytes).map_err(|_| Reason::TOO_LARGE)?;
        room.resize_with(bytes, || UnsafeCell::new(MaybeUninit::new(0)));
        Ok(Self { address: UnsafeCell::raw_get(room.as_ptr()).cast(), bytes, is_writable: true, room })
    }

    fn packed(table: Table, capture: &Capture) -> Result<Self, Reason> {
        let (extents, element_bytes) = table.shape();
        let (bytes, mut used, mut is_writable) = (product(&extents, element_bytes)?, 0, true);
        let mut whole = None;
        table.for_each_run(&extents, element_bytes, &mut |run| {
            used += run.count * element_bytes;
            is_writable &= run.is_writable;
            whole = Some(run.address).filter(|_| run.count * element_bytes == bytes);
        });
        if let Some(address) = whole {
            return Ok(Self { address, bytes, is_writable, room: Vec::new() });
        }
        if bytes > SMALL_BYTES && bytes / MAX_GROWTH > used {
            return Err(Reason::TooRagged(capture.name.clone()));
        }
        let staging = Self { is_writable, ..Self::zeroed(bytes)? };
        // SAFETY: each run lies in the table, and its place in the staging.
        staging
            .for_each_run(table, |run, packed, bytes| unsafe { packed.copy_from_nonoverlapping(run.address, bytes) });
        Ok(staging)
    }

    /// Visits each run with its place here and its bytes. A table that no longer fits is cut short.
    fn for_each_run(&self, table: Table, mut visit: impl FnMut(Run, *mut u8, usize)) {
        let (extents, element_bytes) = table.shape();
        table.for_each_run(&extents, element_bytes, &mut |run| {
            let (start, bytes) = (run.first * element_bytes, run.count * element_bytes);
            if start + bytes <= self.room.len() {
                visit(run, self.address.wrapping_add(start), bytes);
            }
        });
    }

    /// Copies a packed table back.
    pub(super) fn unpack(&self, table: Table) {
        self.for_each_run(table, |run, packed, bytes| {
            if run.is_writable {
                // SAFETY: the run may be written, and the staging holds its old elements or a kernel's results.
                unsafe { run.address.copy_from_nonoverlapping(packed, bytes) };
            }
        });
    }

    pub(super) fn memory(&self) -> HostMemory<'_> {
        // SAFETY: the bytes are this staging's own, or belong to a capture that outlives it.
        unsafe { HostMemory::new(self.address, self.bytes, self.is_writable) }
    }
}

fn product(extents: &[usize], element_bytes: usize) -> Result<usize, Reason> {
    extents.iter().try_fold(element_bytes, |bytes, &extent| bytes.checked_mul(extent)).ok_or(Reason::TOO_LARGE)
}
