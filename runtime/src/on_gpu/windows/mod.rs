//! Runs a call in pieces, each with only windows of the large arrays on the device.
//!
//! That lets data stream through a device that cannot hold it. It also lets a call that does little but copy use the bus in
//! both directions, and several of the host's threads.

mod images;
mod lanes;
mod pieces;
mod transaction;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use once_cell::sync::OnceCell;

use super::Job;
use super::executable::Executable;
use super::tailoring::Tailoring;
use crate::fits::Patience;
use crate::prepared::hull;
use crate::report::Record;
use crate::settings::{Config, Occasions};
use crate::task;
use crate::unit::Unit;

/// A call that copies less is not cut for the sake of overlap.
const LEAST_OVERLAPPED_BYTES: u64 = 64 << 20;
/// The kernels for that are made once such calls have copied this much together.
const WORTH_OVERLAPPING: u64 = 256 << 20;
/// With more operations for each byte, the kernels matter more than the copies, and fitted ones are better.
const MOST_OPERATIONS_PER_BYTE: u64 = 16;
/// Each launch takes its data over the bus anew, so under `auto` the host is better at a call with more.
const MOST_LAUNCHES_UNASKED: f64 = 4.0;
/// A smaller array stays on the device throughout.
const LEAST_WINDOWED_BYTES: u64 = 256 << 10;

/// A region's kernels for such calls.
#[derive(Debug, Default)]
pub(super) struct InWindows {
    /// `None` if they could not be made.
    made: OnceCell<Option<Box<Executable>>>,
    is_in_background: AtomicBool,
    copied_bytes: AtomicU64,
}

impl<'call> Job<'call> {
    /// For a job that has the general kernels: the same call in pieces, if overlapping those is expected to pay.
    #[inline(always)]
    pub(super) fn overlapped(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        match Config::current().overlap {
            Occasions::Never => None,
            Occasions::LargeCalls if self.call.plan.copied_bytes < LEAST_OVERLAPPED_BYTES => None,
            Occasions::LargeCalls => self.overlapped_if_it_pays(patience, record),
            Occasions::Always => self.in_windows(record),
        }
    }

    #[cold]
    fn overlapped_if_it_pays(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        let (unit, plan, general) = (self.unit, &self.call.plan, self.executable);
        // Further launches would copy the same data again.
        let is_one_pass = plan.survey.launches <= 1.0;
        let mostly_copies = plan.operations / MOST_OPERATIONS_PER_BYTE <= plan.copied_bytes;
        // A window is copied with the gaps between its rows.
        let copies = plan.allocations.iter().flat_map(|allocation| [&allocation.copy_in, &allocation.copy_out]);
        let is_dense = copies.map(|rows| hull(rows).len() as u64).sum::<u64>() <= plan.copied_bytes / 8 * 9;
        // OpenCL's lanes share one queue, so nothing would overlap.
        let has_streams = general.gpu.info().cuda().is_some();
        if !(is_one_pass && mostly_copies && is_dense && has_streams) || self.has_resident_data() {
            return None;
        }
        let InWindows { made, is_in_background, copied_bytes } = &general.in_windows;
        if made.get().is_none() {
            if copied_bytes.fetch_add(plan.copied_bytes, Ordering::Relaxed) + plan.copied_bytes < WORTH_OVERLAPPING {
                return None;
            }
            if patience == Patience::GoesOn {
                if !is_in_background.swap(true, Ordering::Relaxed) {
                    // If no thread can be started, the region keeps the kernels that it has.
                    let _ = task::in_background(move || _ = general.with_windows(unit, &mut Record::default()));
                }
                return None;
            }
        }
        self.in_windows(record).filter(|job| job.pieces_are_apart())
    }

    /// For a job that has the general kernels: the same call in pieces, after it was found not to fit the device.
    #[cold]
    pub(crate) fn streamed(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        let plan = &self.call.plan;
        let pays = patience == Patience::Waits || plan.survey.launches <= MOST_LAUNCHES_UNASKED;
        (pays && plan.copied_bytes >= LEAST_WINDOWED_BYTES).then(|| self.in_windows(record))?
    }

    #[cold]
    fn in_windows(&self, record: &mut Record) -> Option<Box<Self>> {
        if self.has_resident_data() {
            return None;
        }
        self.on(self.executable.with_windows(self.unit, record)?).ok()
    }

    fn has_resident_data(&self) -> bool {
        self.call.memories().any(|(_, host)| host.is_some_and(|host| host.mirror.is_some()))
    }

    /// Whether the pieces of each launch can be on their way at once.
    fn pieces_are_apart(&self) -> bool {
        let mut all = self.executable.program.kernels.iter().filter_map(|kernel| kernel.windows.as_ref());
        all.all(|windows| pieces::may_overlap(self, windows))
    }
}

impl Executable {
    fn with_windows(&'static self, unit: &Unit, record: &mut Record) -> Option<&'static Self> {
        self.in_windows.made.get_or_init(|| Self::variant(unit, Tailoring::Windows, record)).as_deref()
    }
}
