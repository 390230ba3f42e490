//! One call on the GPU, before anything has touched the GPU's contents.

use std::ops::Range;

use offload_jit::program::{Allocation, Memory, Rows, ThreadLoad};

use super::executable::Executable;
use super::{tune, watchdog};
use crate::bind::Data;
use crate::choice::{Demand, model};
use crate::fits::Patience;
use crate::key::Key;
use crate::os::float_mode::FloatMode;
use crate::prepared::{Prepared, hull};
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::Config;
use crate::unit::Unit;

pub(crate) struct Job<'call> {
    pub(super) unit: &'static Unit,
    pub(crate) executable: &'static Executable,
    pub(crate) call: Prepared<'call>,
    pub(super) has_residents: bool,
    pub(super) fuel: u32,
}

impl<'call> Job<'call> {
    #[inline(always)]
    pub(crate) fn new(unit: &'static Unit, executable: &'static Executable, data: Data<'call>) -> Result<Self, Reason> {
        executable.gpu.check_alive()?;
        if FloatMode::current() != FloatMode::USUAL {
            return Err(Reason::FloatMode);
        }
        let call = Prepared::new(&executable.program, &executable.plans, data)?;
        let fuel = watchdog::fuel(executable.gpu.info(), &executable.program, &call.plan)?;
        Ok(Self { unit, executable, call, fuel, has_residents: unit.has_residents.get() != Some(false) })
    }

    /// For a job that has the general kernels: the same call on others, if any should be quicker.
    #[inline(always)]
    pub(crate) fn quicker(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        record.add_load(|| self.call.plan.thread_load(&self.executable.program, self.executable.threads_at_once()));
        if let Some(overlapped) = self.overlapped(patience, record) {
            return Some(overlapped);
        }
        let fitted = self.fitted(patience, record);
        if !Config::current().tune {
            return fitted;
        }
        tune::winner(self, fitted.as_deref().unwrap_or(self)).and_then(|winner| self.on(winner).ok()).or(fitted)
    }

    /// The same call on other kernels of the region. Fails if their guards do not hold.
    pub(super) fn on(&self, executable: &'static Executable) -> Result<Box<Self>, Reason> {
        Self::new(self.unit, executable, self.call.data).map(Box::new)
    }

    pub(crate) fn has_windows(&self) -> bool {
        self.executable.has_windows
    }

    pub(crate) fn schedule_hash(&self) -> Key {
        self.executable.schedule_hash
    }
}

impl Executable {
    /// What a call would ask of the GPU. Fails if the GPU is lost or a guard does not hold. Nothing is packed or copied.
    pub(crate) fn demand(&self, data: Data) -> Result<Demand, Reason> {
        self.gpu.check_alive()?;
        let (_, plan) = self.plans.get(&self.program, data)?;
        let mut demand = Demand {
            launches: plan.survey.launches as u64,
            busy_threads: plan.thread_load(&self.program, self.threads_at_once()).busy_threads(),
            ..Demand::default()
        };
        for (memory, allocation) in self.program.memories.iter().zip(&plan.allocations) {
            let Memory::Capture { capture, .. } = *memory else { continue };
            if let Some(mirror) = data.mirror(capture) {
                demand.resident_bytes += mirror.bytes_missing_on_device(&needed(allocation)) as u64;
                continue;
            }
            for rows in allocation.copy_in.iter().chain(&allocation.copy_out) {
                demand.copies += 1;
                demand.bytes += rows.width * rows.count;
            }
        }
        Ok(demand)
    }

    pub(crate) fn thread_load(&self, data: Data) -> Result<ThreadLoad, Reason> {
        Ok(self.plans.get(&self.program, data)?.1.thread_load(&self.program, self.threads_at_once()))
    }

    pub(crate) fn is_narrow(&self, data: Data) -> Result<bool, Reason> {
        Ok(self.plans.get(&self.program, data)?.1.is_narrow(&self.program, self.threads_at_once()))
    }

    fn threads_at_once(&self) -> u64 {
        model::threads_at_once(self.gpu.info().multiprocessors)
    }
}

/// The bytes of a resident array that the device must have. Its written part counts as one range, gaps and all.
pub(super) fn needed(allocation: &Allocation) -> [Range<usize>; 2] {
    let has_gaps = !matches!(*allocation.copy_out, [Rows { count: 1, .. }]);
    [hull(&allocation.copy_in), if has_gaps { hull(&allocation.copy_out) } else { 0..0 }]
}
