//! The current contents of an array that is never on the device as a whole.

use std::ops::Range;
use std::ptr;

use offload_jit::program::Rows;
use parking_lot::Mutex;
use rangemap::RangeSet;

use crate::bind::HostMemory;
use crate::driver::{DevicePtr, DriverError};
use crate::gpu::Current;
use crate::mirror::parts_in;
use crate::reason::Reason;
use crate::room::Room;
use crate::validity::Validity;

const OUTSIDE: DriverError = DriverError::Misuse("a window reaches outside its capture");
/// One thread commits this much at a time.
const COMMIT_BYTES: usize = 16 << 20;

pub(super) struct Image<'call> {
    host: HostMemory<'call>,
    /// The bytes that results may go to.
    writable: Range<usize>,
    /// `None` if results go straight to the host's memory.
    pending: Option<Pending>,
}

/// Results that wait for the commit.
struct Pending {
    /// Stands for the writable bytes.
    room: Room,
    written: Mutex<RangeSet<usize>>,
}

// SAFETY: the capture is borrowed for the call, and callers keep the ranges that threads write apart from all others.
unsafe impl Sync for Image<'_> {}

impl<'call> Image<'call> {
    /// The capture must be exclusive unless `writable` is empty.
    pub(super) fn new(host: HostMemory<'call>, writable: Range<usize>, is_direct: bool) -> Result<Self, Reason> {
        let room = (!is_direct && !writable.is_empty()).then(|| Room::zeroed(writable.len() as u64)).transpose()?;
        Ok(Self { host, writable, pending: room.map(|room| Pending { room, written: Mutex::default() }) })
    }

    /// `base`: the address that byte 0 would have on the device.
    ///
    /// # Safety
    /// No thread may write these bytes until the device has been waited for.
    pub(super) unsafe fn upload(
        &self,
        lane: &Current,
        base: DevicePtr,
        bytes: Range<usize>,
    ) -> Result<(), DriverError> {
        let mut parts = Vec::new();
        if let Some(Pending { room, written }) = &self.pending {
            let written = written.lock();
            for part in parts_in(&written, &bytes) {
                parts.push((self.in_room(room, &part), part));
            }
            for gap in written.gaps(&bytes) {
                parts.push((self.on_host(&gap)?, gap));
            }
        } else {
            parts.push((self.on_host(&bytes)?, bytes));
        }
        // SAFETY: each part lies in the capture or the room, and the caller's promise is passed on.
        parts
            .into_iter()
            .try_for_each(|(source, part)| unsafe { lane.upload(base.offset(part.start), source, part.len()) })
    }

    /// # Safety
    /// No other thread may use these bytes meanwhile.
    pub(super) unsafe fn download(
        &self,
        lane: &Current,
        base: DevicePtr,
        bytes: Range<usize>,
    ) -> Result<(), DriverError> {
        if bytes.start < self.writable.start || bytes.end > self.writable.end {
            return Err(OUTSIDE);
        }
        let on_host = self.on_host(&bytes)?;
        let destination = self.pending.as_ref().map_or(on_host, |pending| self.in_room(&pending.room, &bytes));
        // SAFETY: the bytes are writable, and the caller has them to itself.
        unsafe { lane.download(destination, base.offset(bytes.start), bytes.len()) }?;
        self.pending.iter().for_each(|pending| pending.written.lock().insert(bytes.clone()));
        Ok(())
    }

    pub(super) fn is_valid(&self, validity: &Validity) -> bool {
        let Some(Pending { room, written }) = &self.pending else { return true };
        // SAFETY: the part lies in the room, whose bytes are all initialised.
        written.lock().iter().all(|part| unsafe { validity.admits(self.in_room(room, part), part.len()) })
    }

    /// The results that wait, in parts that threads can commit side by side.
    pub(super) fn parts_to_commit(&self) -> Vec<Range<usize>> {
        let Some(pending) = &self.pending else { return Vec::new() };
        let cut = |Range::<usize> { start, end }| {
            (start..end).step_by(COMMIT_BYTES).map(move |at| at..end.min(at + COMMIT_BYTES))
        };
        pending.written.lock().iter().cloned().flat_map(cut).collect()
    }

    /// # Safety
    /// The part must be one of [`Self::parts_to_commit`], with valid values, and no other thread may have it.
    pub(super) unsafe fn commit(&self, part: &Range<usize>) {
        if let (Some(pending), Ok(destination)) = (&self.pending, self.on_host(part)) {
            // SAFETY: the caller's promise; `download` has found the part in the room and in the capture.
            unsafe { ptr::copy_nonoverlapping(self.in_room(&pending.room, part), destination, part.len()) };
        }
    }

    fn on_host(&self, bytes: &Range<usize>) -> Result<*mut u8, DriverError> {
        self.host
            .start_of(Rows { offset: bytes.start as u64, width: bytes.len() as u64, count: 1, pitch: 0 })
            .ok_or(OUTSIDE)
    }

    fn in_room(&self, room: &Room, bytes: &Range<usize>) -> *mut u8 {
        room.address().wrapping_add(bytes.start - self.writable.start)
    }
}
