//! One call's plan, checked against the memory that it was given. Nothing here touches the GPU's contents.

use std::ops::Range;
use std::sync::Arc;

use offload_descriptor::CaptureId;
use offload_jit::program::{Allocation, Memory, Rows, Values};
use smallvec::SmallVec;

use super::load::Executable;
use super::plan::Plan;
use crate::bind::{Bound, HostMemory};
use crate::choice::Demand;
use crate::reason::Reason;
use crate::site::Region;

/// Something for each memory of a program, in order.
pub(super) type PerMemory<T> = SmallVec<[T; 8]>;

/// The rows of each allocation lie inside its host memory, which is exclusive and apart if any are copied out.
pub(crate) struct Job<'call> {
    pub(super) executable: &'static Executable,
    pub(super) bound: &'call Bound<'call>,
    pub(super) plan: Arc<Plan>,
    pub(super) values: Values,
    pub(super) has_residents: bool,
    /// `None` for scratch memory.
    hosts: PerMemory<Option<HostMemory<'call>>>,
}

impl<'call> Job<'call> {
    pub(crate) fn new(region: &Region, executable: &'static Executable, bound: &'call Bound) -> Result<Self, Reason> {
        executable.gpu.check_alive()?;
        let program = &executable.program;
        let values = Values::new(&program.params, bound).ok_or(Reason::TOO_LARGE)?;
        bound.check_reads()?;
        bound.check_writes()?;
        let has_residents = region.has_residents.get() != Some(false);
        let mut job = Self {
            executable,
            bound,
            has_residents,
            plan: executable.plans.get(program, &values)?,
            values,
            hosts: PerMemory::new(),
        };
        for (memory, allocation) in program.memories.iter().zip(&job.plan.allocations) {
            job.hosts.push(match *memory {
                Memory::Capture { capture, element_bytes, ref elements, .. } => {
                    let bytes = || u64::try_from(job.values.evaluate(elements)?).ok()?.checked_mul(element_bytes);
                    Some(checked(capture, bound.memory(capture, bytes)?, allocation, bound)?)
                }
                Memory::Scratch { .. } => None,
            });
        }
        Ok(job)
    }

    pub(super) fn memories(&self) -> impl Iterator<Item = (&Allocation, Option<&HostMemory<'call>>)> {
        self.plan.allocations.iter().zip(self.hosts.iter().map(Option::as_ref))
    }

    pub(crate) fn demand(&self) -> Demand {
        let mut demand = Demand {
            launches: self.plan.launch_count,
            threads: self.plan.threads / self.plan.launch_count.max(1),
            multiprocessors: self.executable.gpu.info().multiprocessors,
            ..Demand::default()
        };
        for (allocation, host) in self.memories() {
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

fn checked<'call>(
    capture: CaptureId,
    host: HostMemory<'call>,
    allocation: &Allocation,
    bound: &Bound,
) -> Result<HostMemory<'call>, Reason> {
    if allocation.copy_in.iter().chain(&allocation.copy_out).any(|&rows| host.start_of(rows).is_none()) {
        return Err(Reason::bug("a copy reaches outside its capture"));
    }
    if !allocation.copy_out.is_empty() && !host.is_writable() {
        return Err(Reason::NotExclusive(bound.name(capture)));
    }
    Ok(host)
}

/// The bytes from the first of these rows to the last.
pub(super) fn hull(rows: &[Rows]) -> Range<usize> {
    let ends = |rows: &Rows| (rows.offset, rows.offset + rows.count.saturating_sub(1) * rows.pitch + rows.width);
    let (start, end) = rows.iter().map(ends).reduce(|x, y| (x.0.min(y.0), x.1.max(y.1))).unwrap_or_default();
    start as usize..end as usize
}

/// The bytes of a resident array that the device must have. Its written part counts as one range, gaps and all.
pub(super) fn needed(allocation: &Allocation) -> [Range<usize>; 2] {
    let has_gaps = !matches!(*allocation.copy_out, [Rows { count: 1, .. }]);
    [hull(&allocation.copy_in), if has_gaps { hull(&allocation.copy_out) } else { 0..0 }]
}
