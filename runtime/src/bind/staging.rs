//! Host memory of the runtime's own, which stands for a capture that has none in one piece.

use std::cell::Cell;

use offload_jit::{Capture, View};

use super::memory::{HostMemory, Writes};
use super::table::{Run, Table};
use crate::capture::layout::Form;
use crate::reason::Reason;
use crate::room::Room;

/// Padding rows may make a table this many times larger, unless it stays small.
const MAX_GROWTH: usize = 16;
const SMALL_BYTES: usize = 64 << 20;

pub(super) struct Staging {
    address: *mut u8,
    bytes: usize,
    is_writable: bool,
    /// `None` where the capture's own memory will do, and once a vector has taken it.
    room: Cell<Option<Room>>,
    is_a_copy: bool,
}

impl Staging {
    /// `form` is that of the value at the end of the capture's route.
    pub(super) fn new(table: Table, capture: &Capture, form: &Form, bytes: Option<u64>) -> Result<Self, Reason> {
        match (&capture.view, form) {
            (View::Table, _) => Self::packed(table, capture),
            (&View::Lengths(dimension), _) => {
                let extents: Vec<usize> = (0..dimension).map(|outer| table.extent(outer)).collect();
                let staging = Self::zeroed(product(&extents, size_of::<u64>())?)?;
                table.for_each_row(&extents, 0, &mut |row, number| {
                    // SAFETY: there is room for every row that the extents allow.
                    unsafe { staging.address.cast::<u64>().add(number).write_unaligned(row.extent(0) as u64) };
                });
                Ok(staging)
            }
            (View::Appended { .. } | View::Collected { .. }, Form::Pointer { vector: Some(vector), .. }) => {
                let room = Room::for_vector(bytes.ok_or(Reason::TOO_LARGE)?, vector.alignment)?;
                Ok(Self::in_room(if capture.is_reserved { room.reserved() } else { room }))
            }
            _ => Room::zeroed(bytes.ok_or(Reason::TOO_LARGE)?).map(Self::in_room),
        }
    }

    fn zeroed(bytes: usize) -> Result<Self, Reason> {
        Room::zeroed(bytes as u64).map(Self::in_room)
    }

    fn in_room(room: Room) -> Self {
        Self {
            address: room.address(),
            bytes: room.bytes(),
            is_writable: true,
            room: Some(room).into(),
            is_a_copy: true,
        }
    }

    /// The staging's memory may not be used afterwards.
    pub(super) fn take_room(&self) -> Option<Room> {
        self.room.take()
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
            return Ok(Self { address, bytes, is_writable, room: None.into(), is_a_copy: false });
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
    pub(super) fn for_each_run(&self, table: Table, mut visit: impl FnMut(Run, *mut u8, usize)) {
        let (extents, element_bytes) = table.shape();
        table.for_each_run(&extents, element_bytes, &mut |run| {
            let (start, bytes) = (run.first * element_bytes, run.count * element_bytes);
            if self.is_a_copy && start + bytes <= self.bytes {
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
        let memory = unsafe { HostMemory::new(self.address, self.bytes, self.is_writable) };
        if self.is_a_copy && self.is_writable { HostMemory { writes: Writes::Staged, ..memory } } else { memory }
    }
}

fn product(extents: &[usize], element_bytes: usize) -> Result<usize, Reason> {
    extents.iter().try_fold(element_bytes, |bytes, &extent| bytes.checked_mul(extent)).ok_or(Reason::TOO_LARGE)
}
