//! Contiguous copies. Large ones go through two pinned buffers: the host fills or empties one while the bus has the
//! other. One thread cannot keep the bus busy, so the largest are cut into parts, each with a lane and a thread of its own.

use std::ptr;
use std::time::Instant;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::{Current, LANES};
use crate::driver::{DevicePtr, DriverError};
use crate::os::threads::share_out;
use crate::rates;

const CHUNK_BYTES: usize = 4 << 20;
/// Below this there is too little to overlap.
const PINNED_FROM: usize = 2 * CHUNK_BYTES;
/// From here on, a part takes far longer than starting its thread.
const IN_PARTS_FROM: usize = LANES * PINNED_FROM;

/// Room for two chunks.
pub(super) struct Pinned(*mut u8);

// SAFETY: the memory belongs to no thread, and is never freed.
unsafe impl Send for Pinned {}

impl Pinned {
    /// The half for the chunk that starts at this byte of a copy.
    fn half(&self, start: usize) -> *mut u8 {
        self.0.wrapping_add(start % (2 * CHUNK_BYTES))
    }
}

/// Is given a lane, and the start and length of a part.
type CopyPart<'a> = &'a (dyn Fn(&Current, usize, usize) -> Result<(), DriverError> + Sync);

/// The start and length of each chunk.
fn chunks(bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..bytes).step_by(CHUNK_BYTES).map(move |start| (start, CHUNK_BYTES.min(bytes - start)))
}

impl Current {
    /// # Safety
    /// `src` must be readable for `bytes` bytes, and stay as it is until the device has been waited for.
    pub(crate) unsafe fn upload(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        if self.is_for_parts(bytes) {
            let src = src.expose_provenance();
            // SAFETY: the part lies in the source.
            return self.in_parts(bytes, &|lane, start, length| unsafe {
                lane.upload(dst.offset(start), ptr::with_exposed_provenance(src + start), length)
            });
        }
        // SAFETY: the caller's promise is passed on.
        let Some(pinned) = self.pinned(bytes)? else { return unsafe { self.copy_in(dst, src, bytes) } };
        let started = Instant::now();
        for (start, length) in chunks(bytes) {
            // SAFETY: the chunk lies in the source. The last wait ended the copy that used this half before.
            unsafe {
                ptr::copy_nonoverlapping(src.add(start), pinned.half(start), length);
                self.wait()?;
                self.copy_in(dst.offset(start), pinned.half(start), length)?;
            }
        }
        self.wait().inspect(|()| self.observe(bytes, started))
    }

    /// # Safety
    /// `dst` must be writable for `bytes` bytes. After an error it may hold anything.
    pub(crate) unsafe fn download(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        if self.is_for_parts(bytes) {
            let dst = dst.expose_provenance();
            // SAFETY: the part lies in the destination, and no other thread has it.
            return self.in_parts(bytes, &|lane, start, length| unsafe {
                lane.download(ptr::with_exposed_provenance_mut(dst + start), src.offset(start), length)
            });
        }
        // SAFETY: the caller's promise is passed on.
        let Some(pinned) = self.pinned(bytes)? else { return unsafe { self.copy_out(dst, src, bytes) } };
        let started = Instant::now();
        // SAFETY: a half is emptied before it is asked for again, and is read only after a wait.
        let ask = |(start, length)| unsafe { self.queue_copy_out(pinned.half(start), src.offset(start), length) };
        let mut ahead = chunks(bytes);
        ahead.next().map_or(Ok(()), ask)?;
        for (start, length) in chunks(bytes) {
            self.wait()?;
            ahead.next().map_or(Ok(()), ask)?;
            // SAFETY: the chunk has arrived, and lies in the destination.
            unsafe { ptr::copy_nonoverlapping(pinned.half(start), dst.add(start), length) };
        }
        self.observe(bytes, started);
        Ok(())
    }

    fn is_for_parts(&self, bytes: usize) -> bool {
        bytes >= IN_PARTS_FROM && ptr::eq(self.lane, &self.gpu.main)
    }

    /// No lane is left at work, not even after an error.
    fn in_parts(&self, bytes: usize, copy: CopyPart<'_>) -> Result<(), DriverError> {
        self.wait()?;
        let (gpu, started, failure) = (self.gpu, Instant::now(), Mutex::new(None));
        let length = bytes.div_ceil(LANES).next_multiple_of(4096);
        let copy_part = |lane: usize, start: usize| {
            let lane = gpu.enter_lane(lane)?;
            let outcome = copy(&lane, start, length.min(bytes - start));
            outcome.and(gpu.insist(|| lane.wait()).inspect_err(|error| gpu.give_up(error)))
        };
        share_out(&std::array::from_fn::<_, LANES, _>(|part| part * length), LANES, &|lane, &start| {
            copy_part(lane, start).map_err(|error| _ = failure.lock().get_or_insert(error)).is_ok()
        });
        failure.into_inner().map_or(Ok(()), Err).inspect(|()| self.observe(bytes, started))
    }

    /// The other lanes share the bus, so their copies say little about it.
    fn observe(&self, bytes: usize, started: Instant) {
        if ptr::eq(self.lane, &self.gpu.main) {
            rates::BUS.observe(bytes as u64, started.elapsed());
        }
    }

    /// The idle buffers, unless the copy is small, another thread has them, or no memory can be pinned.
    fn pinned(&self, bytes: usize) -> Result<Option<MappedMutexGuard<'static, Pinned>>, DriverError> {
        let Some(mut slot) = (bytes >= PINNED_FROM).then(|| self.lane.pinned.try_lock()).flatten() else {
            return Ok(None);
        };
        if slot.is_none() {
            *slot = self.allocate_pinned(2 * CHUNK_BYTES).ok().map(Pinned);
        }
        // A copy that failed may have left a chunk on its way.
        self.wait()?;
        Ok(MutexGuard::try_map(slot, Option::as_mut).ok())
    }
}
