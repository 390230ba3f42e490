//! Watches a block that runs as written, to time it for the cost model or to verify kernels against it.

use std::time::Instant;
use std::{ptr, thread};

use offload_descriptor::OuterId;

use crate::bind::Left;
use crate::capture::Slot;
use crate::choice::Work;
use crate::os::process;
use crate::region::Region;
use crate::report::Record;
use crate::verify::Comparison;

/// Lives while the block runs. It is dropped without [`finish`] or [`depart`] only if the block panics.
#[derive(Debug)]
pub struct Observer(Option<Box<Duties>>);

#[derive(Debug)]
struct Duties {
    region: &'static Region,
    /// There if the cost model wants the time.
    work: Option<Work>,
    started: Instant,
    /// With the record of the call, which is reported once there is a verdict.
    comparison: Option<Box<(Comparison, Record)>>,
}

impl Observer {
    pub(crate) const IDLE: Self = Self(None);

    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.0.is_some()
    }

    /// Whether it needs to know where the block's outputs are.
    #[inline(always)]
    pub fn is_comparing(&self) -> bool {
        self.0.as_ref().is_some_and(|duties| duties.comparison.is_some())
    }

    pub(crate) fn new(region: &'static Region, work: Option<Work>, comparison: Option<(Comparison, Record)>) -> Self {
        let comparison = comparison.map(Box::new);
        Self(Some(Box::new(Duties { region, work, comparison, started: Instant::now() })))
    }
}

impl Drop for Observer {
    #[inline]
    fn drop(&mut self) {
        if let Some(duties) = self.0.take() {
            duties.after_panic();
        }
    }
}

/// Where a variable is that may have had no value before the block, and so could not be borrowed then.
#[derive(Clone, Copy, Debug)]
pub struct Assigned {
    output: u32,
    /// Null until the block assigns it.
    address: *const u8,
}

impl Assigned {
    #[inline(always)]
    pub fn not_yet(output: u32) -> Self {
        Self { output, address: ptr::null() }
    }

    #[inline(always)]
    pub fn new<T>(output: u32, value: *const T) -> Self {
        Self { output, address: value.cast() }
    }

    #[inline(always)]
    pub fn flag(output: u32, is_set: bool) -> Self {
        Self::new(output, if is_set { &true } else { &false })
    }

    #[inline(always)]
    pub fn at<T>(&mut self, variable: &T) {
        self.address = ptr::from_ref(variable).cast();
    }
}

/// Passes the block's value on. The slot ties its type to the one that the call was entered with.
#[inline(always)]
pub fn finish<T, const N: usize>(value: T, _: &Slot<T>, mut observer: Observer, outputs: [Assigned; N]) -> T {
    if let Some(duties) = observer.0.take() {
        // SAFETY: only `Call::run` gives out duties, and its caller has promised this end (invariant 1).
        unsafe { duties.after_block(ptr::from_ref(&value).cast(), &{ outputs }) };
    }
    value
}

/// The block is about to be left by a jump. What `own` says of an output counts before what `outputs` does.
#[cold]
pub fn depart(observer: &mut Observer, own: &[Assigned], outputs: &[Assigned]) {
    if let Some(duties) = observer.0.take() {
        // SAFETY: as in `finish`.
        unsafe { duties.after_block(ptr::null(), &[own, outputs].concat()) };
    }
}

impl Duties {
    /// # Safety
    /// As for [`Comparison::after_block`].
    #[cold]
    #[expect(clippy::boxed_local, reason = "the box is opened here, and not in the user's function")]
    unsafe fn after_block(self: Box<Self>, value: *const u8, outputs: &[Assigned]) {
        let elapsed = self.started.elapsed();
        if let Some(work) = self.work.filter(|_| !process::is_forked()) {
            self.region.chooser.observe_plain(work, elapsed);
        }
        if let Some((comparison, record)) = self.comparison.map(|both| *both) {
            let record = Record { as_written: Some(elapsed), ..record };
            let left =
                |assigned: &Assigned| Left { output: OuterId::from_raw(assigned.output), address: assigned.address };
            // SAFETY: the caller's promise.
            unsafe { comparison.after_block(value, outputs.iter().map(left), record) };
        }
    }

    #[cold]
    #[expect(clippy::boxed_local, reason = "the box is opened here, and not in the user's function")]
    fn after_panic(self: Box<Self>) {
        if let Some((comparison, record)) = self.comparison.filter(|_| thread::panicking()).map(|both| *both) {
            comparison.after_panic(record);
        }
    }
}
