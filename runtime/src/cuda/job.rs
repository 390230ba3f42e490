//! One call on the GPU, before anything has touched the GPU's contents.

use std::ops::Range;

use offload_jit::program::{Allocation, Rows};

use super::load::Executable;
use super::{tune, watchdog};
use crate::bind::Bound;
use crate::choice::Demand;
use crate::key::Key;
use crate::prepared::{Prepared, hull};
use crate::reason::Reason;
use crate::region::Region;
use crate::settings::Config;

pub(crate) struct Job<'call> {
    pub(super) executable: &'static Executable,
    pub(super) call: Prepared<'call>,
    pub(super) has_residents: bool,
    pub(super) fuel: u32,
}

impl<'call> Job<'call> {
    #[inline(always)]
    pub(crate) fn new(region: &Region, executable: &'static Executable, bound: &'call Bound) -> Result<Self, Reason> {
        let job = Self::with(region, executable, bound)?;
        if Config::current().tune { job.tuned(region, bound) } else { Ok(job) }
    }

    #[cold]
    fn tuned(&self, region: &Region, bound: &'call Bound) -> Result<Self, Reason> {
        Self::with(region, tune::winner(region, self, bound), bound)
    }

    /// With just these kernels.
    #[inline(always)]
    pub(super) fn with(region: &Region, executable: &'static Executable, bound: &'call Bound) -> Result<Self, Reason> {
        executable.gpu.check_alive()?;
        let call = Prepared::new(&executable.program, &executable.plans, bound)?;
        let fuel = watchdog::fuel(executable.gpu.info(), &executable.program, &call.plan)?;
        Ok(Self { executable, call, fuel, has_residents: region.has_residents.get() != Some(false) })
    }

    pub(crate) fn schedule_hash(&self) -> Key {
        self.executable.schedule_hash
    }

    pub(crate) fn demand(&self) -> Demand {
        let survey = &self.call.plan.survey;
        let mut demand = Demand {
            launches: survey.launches as u64,
            threads: (survey.threads / survey.launches.max(1.0)) as u64,
            multiprocessors: self.executable.gpu.info().multiprocessors,
            ..Demand::default()
        };
        for (allocation, host) in self.call.memories() {
            if let Some(mirror) = host.and_then(|host| host.mirror) {
                demand.resident_bytes += mirror.bytes_missing_on_device(&needed(allocation)) as u64;
                continue;
            }
            for rows in allocation.copy_in.iter().chain(&allocation.copy_out) {
                demand.copies += 1;
                demand.bytes += rows.width * rows.count;
            }
        }
        demand
    }
}

/// The bytes of a resident array that the device must have. Its written part counts as one range, gaps and all.
pub(super) fn needed(allocation: &Allocation) -> [Range<usize>; 2] {
    let has_gaps = !matches!(*allocation.copy_out, [Rows { count: 1, .. }]);
    [hull(&allocation.copy_in), if has_gaps { hull(&allocation.copy_out) } else { 0..0 }]
}
