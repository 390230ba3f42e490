//! Host memory of the runtime's own, which stands for a capture that has none in one piece.

use std::cell::Cell;

use offload_jit::{Capture, View};

use super::memory::{HostMemory, Writes};
use super::table::{Run, Table};
use crate::capture::layout::{Form, Layout};
use crate::capture::packing::Packing;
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
    /// For elements that a device sees in another layout.
    conversion: Option<Conversion>,
}

struct Conversion {
    packing: Packing,
    /// The bytes of an element on the host, and packed.
    sizes: [usize; 2],
}

impl Conversion {
    fn of(element: &Layout) -> Option<Self> {
        element
            .needs_packing()
            .then(|| Self { packing: Packing::of(element), sizes: [element.size, element.packed().size] })
    }

    /// The addresses of each of these elements, on the host and packed.
    fn pairs(&self, own: *mut u8, packed: *mut u8, count: usize) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        (0..count).map(move |at| (own.wrapping_add(at * self.sizes[0]), packed.wrapping_add(at * self.sizes[1])))
    }
}

impl Staging {
    /// `layout` is that of the value at the end of the capture's route. With `is_room` there is no value yet.
    pub(super) fn new(
        table: Table,
        capture: &Capture,
        layout: &Layout,
        is_room: bool,
        bytes: Option<u64>,
    ) -> Result<Self, Reason> {
        match (&capture.view, &layout.form) {
            (View::Table, _) => Self::packed(table, capture, is_room),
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
                let staging = Self::in_room(if capture.is_reserved { room.reserved() } else { room });
                Ok(Self { conversion: layout.vector_element().and_then(Conversion::of), ..staging })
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
            conversion: None,
        }
    }

    /// The staging's memory may not be used afterwards.
    pub(super) fn take_room(&self) -> Option<Room> {
        self.room.take()
    }

    /// Gives `add` each of the first elements in the host's layout. False if they have that here already.
    ///
    /// # Safety
    /// They must be valid.
    pub(super) unsafe fn unpack_each(&self, count: usize, mut add: impl FnMut(*const u8)) -> bool {
        let Some(Conversion { packing, sizes }) = &self.conversion else { return false };
        let mut room = vec![Aligned([std::mem::MaybeUninit::uninit(); 64]); sizes[0].div_ceil(size_of::<Aligned>())];
        for at in 0..count {
            // SAFETY: the caller's promise, and the room is large enough.
            unsafe { packing.unpack(self.address.add(at * sizes[1]), room.as_mut_ptr().cast()) };
            add(room.as_ptr().cast());
        }
        true
    }

    fn packed(table: Table, capture: &Capture, is_room: bool) -> Result<Self, Reason> {
        let ((extents, own_bytes), conversion) = (table.shape(), Conversion::of(table.element()));
        let element_bytes = conversion.as_ref().map_or(own_bytes, |conversion| conversion.sizes[1]);
        let (bytes, mut used, mut is_writable) = (product(&extents, element_bytes)?, 0, true);
        let mut whole = None;
        table.for_each_run(&extents, own_bytes, &mut |run| {
            used += run.count * element_bytes;
            is_writable &= run.is_writable;
            whole = Some(run.address).filter(|_| run.count * element_bytes == bytes);
        });
        if let (Some(address), None) = (whole, &conversion) {
            return Ok(Self { address, bytes, is_writable, room: None.into(), is_a_copy: false, conversion });
        }
        if bytes > SMALL_BYTES && bytes / MAX_GROWTH > used {
            return Err(Reason::TooRagged(capture.name.clone()));
        }
        let staging = Self { is_writable, conversion, ..Self::zeroed(bytes)? };
        // SAFETY: each run lies in the table, and its place in the staging.
        staging.for_each_run(table, |run, packed, bytes| unsafe {
            match &staging.conversion {
                _ if is_room => {}
                None => packed.copy_from_nonoverlapping(run.address, bytes),
                Some(how) => {
                    how.pairs(run.address, packed, run.count).for_each(|(own, packed)| how.packing.pack(own, packed))
                }
            }
        });
        Ok(staging)
    }

    /// Visits each run with its place here and its bytes here. A table that no longer fits is cut short.
    pub(super) fn for_each_run(&self, table: Table, mut visit: impl FnMut(Run, *mut u8, usize)) {
        let (extents, own_bytes) = table.shape();
        let element_bytes = self.conversion.as_ref().map_or(own_bytes, |conversion| conversion.sizes[1]);
        table.for_each_run(&extents, own_bytes, &mut |run| {
            let (start, bytes) = (run.first * element_bytes, run.count * element_bytes);
            if self.is_a_copy && start + bytes <= self.bytes {
                visit(run, self.address.wrapping_add(start), bytes);
            }
        });
    }

    /// Copies a packed table back.
    pub(super) fn unpack(&self, table: Table) {
        // SAFETY: the run may be written, and the staging holds its old elements or a kernel's checked results.
        self.for_each_run(table, |run, packed, bytes| unsafe {
            match &self.conversion {
                _ if !run.is_writable => {}
                None => run.address.copy_from_nonoverlapping(packed, bytes),
                Some(how) => {
                    how.pairs(run.address, packed, run.count).for_each(|(own, packed)| how.packing.unpack(packed, own))
                }
            }
        });
    }

    pub(super) fn memory(&self) -> HostMemory<'_> {
        // SAFETY: the bytes are this staging's own, or belong to a capture that outlives it.
        let memory = unsafe { HostMemory::new(self.address, self.bytes, self.is_writable) };
        if self.is_a_copy && self.is_writable { HostMemory { writes: Writes::Staged, ..memory } } else { memory }
    }
}

/// Room that is aligned enough for any element that is packed.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(#[expect(dead_code, reason = "it is reached by a pointer")] [std::mem::MaybeUninit<u8>; 64]);

fn product(extents: &[usize], element_bytes: usize) -> Result<usize, Reason> {
    extents.iter().try_fold(element_bytes, |bytes, &extent| bytes.checked_mul(extent)).ok_or(Reason::TOO_LARGE)
}
