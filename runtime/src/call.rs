//! One call of a region: choose a target, try it, and report.

use crate::bind::Bound;
use crate::capture::Unbound;
use crate::cuda;
use crate::reason::Reason;
use crate::report::{self, Record};
use crate::settings::{Settings, Target};
use crate::site::Region;

/// With fewer estimated operations, `auto` stays plain.
const LEAST_OPERATIONS: u64 = 50_000_000;

/// A call whose captures may now be evaluated.
#[derive(Debug)]
pub struct Call {
    region: &'static Region,
    settings: &'static Settings,
}

/// Whether the region's work is done.
#[derive(Debug)]
pub enum Ran {
    /// Nothing was changed: the loop must run as written.
    No,
    Yes,
    /// Never returned. Its arm holds code that only the type checker needs.
    Never,
}

/// Stands in the arm of [`Ran::Never`].
pub fn never() -> ! {
    unreachable!("bug in offload: a call returned `Ran::Never`")
}

impl Call {
    #[inline]
    pub(crate) fn new(region: &'static Region, settings: &'static Settings) -> Self {
        Self { region, settings }
    }

    /// # Safety
    /// `captures` must be those of the descriptor and the types that this call was entered with, in order.
    pub unsafe fn run(self, captures: &[Unbound]) -> Ran {
        // SAFETY: the caller's promise.
        let bound = unsafe { Bound::new(captures, &self.region.layouts) };
        let mut record = Record::default();
        let outcome = self.try_elsewhere(&bound, &mut record);
        if self.settings.reports() {
            report::call(self.region.site, &record, outcome.as_ref().copied());
        }
        if outcome.is_ok() { Ran::Yes } else { Ran::No }
    }

    fn try_elsewhere(&self, bound: &Bound, record: &mut Record) -> Result<Target, Reason> {
        if self.settings.target == Target::Auto {
            let operations = self.region.estimate.operations(bound);
            if operations < LEAST_OPERATIONS {
                return Err(Reason::TooSmall { operations });
            }
        }
        cuda::run(self.region, bound, record).map(|()| Target::Cuda)
    }
}
