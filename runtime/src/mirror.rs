//! Tracks which bytes of a resident array are up to date on the host, on the device, or on both.

use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use offload_jit::target::VECTOR_BYTES;
use parking_lot::Mutex;
use rangemap::RangeSet;

use crate::driver::{DevicePtr, DriverError};
use crate::gpu::Buffer;
use crate::gpu::Current;
use crate::os::process;
use crate::report::log;
use crate::validity::Validity;

static ANY_ON_DEVICE: AtomicBool = AtomicBool::new(false);

/// Whether any resident array has been on the device in this process.
#[inline]
pub(crate) fn any_on_device() -> bool {
    ANY_ON_DEVICE.load(Ordering::Relaxed)
}

/// Host bytes go out of date only under an exclusive borrow of the array, and no reference to them is made until they
/// are fetched. So a fetch may write to them through a shared borrow.
#[derive(Debug)]
pub(crate) struct Mirror {
    host: *mut u8,
    bytes: usize,
    /// Whether `only_on_device` has anything. Host code asks at each element, so it takes no lock.
    host_is_behind: AtomicBool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    buffer: Option<Buffer>,
    on_device: RangeSet<usize>,
    /// A part of `on_device`.
    only_on_device: RangeSet<usize>,
    /// What the elements that kernels have written must satisfy before the host may see them.
    validity: Option<Arc<Validity>>,
}

// SAFETY: the pointer is into the vector beside the mirror, whose type decides for the whole array.
unsafe impl Send for Mirror {}
// SAFETY: the host's bytes are written only under the lock, and only while nothing refers to them.
unsafe impl Sync for Mirror {}
impl UnwindSafe for Mirror {}
impl RefUnwindSafe for Mirror {}

impl Mirror {
    /// # Safety
    /// The bytes must stay valid for as long as the mirror is used, and be reached only as its methods allow.
    pub(crate) unsafe fn new(host: *mut u8, bytes: usize) -> Self {
        Self { host, bytes, host_is_behind: AtomicBool::new(false), state: Mutex::default() }
    }

    #[inline]
    pub(crate) fn host(&self) -> *mut u8 {
        self.host
    }

    /// Brings these bytes up to date on the host, or panics with the cause of their loss.
    #[inline]
    #[track_caller]
    pub(crate) fn fetch(&self, bytes: Range<usize>) {
        #[cold]
        #[track_caller]
        fn lost(cause: &DriverError) -> ! {
            panic!("the contents of an `offload::Resident` are lost, because only the GPU had them: {cause}")
        }

        if let Err(cause) = self.try_fetch(bytes) {
            lost(&cause);
        }
    }

    #[inline]
    pub(crate) fn try_fetch(&self, bytes: Range<usize>) -> Result<(), DriverError> {
        self.fetch_quietly(bytes).map(|fetched| {
            if fetched > 0 {
                log::fetched(fetched)
            }
        })
    }

    /// The same as a part of a call, which reports its own copies. Returns how many bytes came.
    #[inline]
    pub(crate) fn fetch_quietly(&self, bytes: Range<usize>) -> Result<usize, DriverError> {
        if self.host_is_behind.load(Ordering::Acquire) { self.download(bytes) } else { Ok(0) }
    }

    pub(crate) fn try_fetch_all(&self) -> Result<(), DriverError> {
        self.try_fetch(0..self.bytes)
    }

    #[cold]
    fn download(&self, bytes: Range<usize>) -> Result<usize, DriverError> {
        // In a forked child, a thread that held the lock is gone.
        let mut state =
            if process::is_forked() { self.state.try_lock().ok_or(DriverError::Forked)? } else { self.state.lock() };
        let State { buffer: Some(buffer), only_on_device, validity, .. } = &mut *state else { return Ok(0) };
        // Only whole elements can be checked.
        let element = validity.as_ref().map_or(1, |validity| validity.size);
        let bytes = bytes.start / element * element..bytes.end.min(self.bytes).next_multiple_of(element);
        let mut fetched = 0;
        for part in parts_in(only_on_device, &bytes) {
            let (host, device) = (self.host.wrapping_add(part.start), buffer.ptr().offset(part.start));
            // SAFETY: the part lies in the array, and nothing refers to bytes that are out of date.
            buffer.gpu.insist(|| unsafe {
                buffer.gpu.enter()?.download(host, device, part.len())?;
                let is_valid = validity.as_ref().is_none_or(|validity| validity.admits(host, part.len()));
                if is_valid { Ok(()) } else { Err(DriverError::InvalidValues) }
            })?;
            fetched += part.len();
            only_on_device.remove(part);
        }
        self.host_is_behind.store(!only_on_device.is_empty(), Ordering::Release);
        Ok(fetched)
    }

    /// Lets host code change these bytes.
    #[inline]
    #[track_caller]
    pub(crate) fn hand_to_host(&mut self, bytes: Range<usize>) {
        if !self.state.get_mut().on_device.is_empty() && !bytes.is_empty() {
            self.fetch(bytes.clone());
            self.state.get_mut().on_device.remove(bytes);
        }
    }

    /// Brings these ranges up to date on the device, adds what that copies to `moved`, and returns the array's address.
    pub(crate) fn send(
        &self,
        driver: &Current,
        ranges: &[Range<usize>],
        moved: &mut u64,
    ) -> Result<DevicePtr, DriverError> {
        if ranges.iter().any(|range| range.end > self.bytes) {
            return Err(DriverError::Misuse("a copy reaches outside a resident array"));
        }
        let mut state = self.state.lock();
        let base = match &state.buffer {
            Some(buffer) => buffer.ptr(),
            None => {
                ANY_ON_DEVICE.store(true, Ordering::Relaxed);
                state.buffer.insert(driver.buffer(self.bytes.next_multiple_of(VECTOR_BYTES as usize))?).ptr()
            }
        };
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            while let Some(gap) = state.on_device.gaps(range).next() {
                // SAFETY: the gap lies in the array, and what the device lacks is up to date on the host.
                unsafe { driver.upload(base.offset(gap.start), self.host.wrapping_add(gap.start), gap.len()) }?;
                *moved += gap.len() as u64;
                state.on_device.insert(gap);
            }
        }
        Ok(base)
    }

    /// Kernels have written these bytes, under an exclusive borrow of the array.
    pub(crate) fn commit(&self, written: Range<usize>, validity: Option<&Arc<Validity>>) {
        let mut state = self.state.lock();
        if state.validity.is_none() {
            state.validity = validity.cloned();
        }
        let is_known = state.only_on_device.get(&written.start).is_some_and(|known| known.end >= written.end);
        if !is_known && !written.is_empty() {
            state.on_device.insert(written.clone());
            state.only_on_device.insert(written);
            self.host_is_behind.store(true, Ordering::Release);
        }
    }

    /// Kernels may have spoilt these bytes. Where the host has them, its copy alone counts from now on.
    pub(crate) fn distrust_device(&self, written: &Range<usize>) {
        let State { on_device, only_on_device, .. } = &mut *self.state.lock();
        only_on_device.gaps(written).for_each(|gap| on_device.remove(gap));
    }

    /// The whole array has been put right on the host, under an exclusive borrow.
    pub(crate) fn forget_device(&self) {
        self.forget_on_device(0..usize::MAX);
    }

    /// The same for some bytes of it.
    pub(crate) fn forget_on_device(&self, bytes: Range<usize>) {
        let State { on_device, only_on_device, .. } = &mut *self.state.lock();
        on_device.remove(bytes.clone());
        only_on_device.remove(bytes);
        self.host_is_behind.store(!only_on_device.is_empty(), Ordering::Release);
    }

    pub(crate) fn has_sole_copy_in(&self, bytes: &Range<usize>) -> bool {
        self.state.lock().only_on_device.overlaps(bytes)
    }

    /// What the loop as written would have to fetch.
    pub(crate) fn bytes_missing_on_host(&self) -> usize {
        self.state.lock().only_on_device.iter().map(Range::len).sum()
    }

    /// An upper bound on what [`Self::send`] would copy.
    pub(crate) fn bytes_missing_on_device(&self, ranges: &[Range<usize>]) -> usize {
        let state = self.state.lock();
        let missing: usize = ranges.iter().flat_map(|range| state.on_device.gaps(range)).map(|gap| gap.len()).sum();
        missing.min(self.bytes)
    }

    /// Makes `buffer` the only copy of the whole array.
    #[cfg(feature = "cust")]
    pub(crate) fn attach(&mut self, buffer: Buffer) {
        ANY_ON_DEVICE.store(true, Ordering::Relaxed);
        self.state.get_mut().buffer = Some(buffer);
        self.commit(0..self.bytes, None);
    }

    /// Gives up the device's copy. The host's must not be read afterwards.
    #[cfg(feature = "cust")]
    pub(crate) fn detach(&mut self) -> Option<Buffer> {
        self.state.get_mut().buffer.take()
    }
}

/// The parts of `bytes` that are in the set.
pub(crate) fn parts_in(set: &RangeSet<usize>, bytes: &Range<usize>) -> Vec<Range<usize>> {
    let clipped = set.overlapping(bytes).map(|part| part.start.max(bytes.start)..part.end.min(bytes.end));
    clipped.filter(|part| !part.is_empty()).collect()
}
