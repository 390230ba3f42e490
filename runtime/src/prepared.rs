//! One call's plan, checked against the memory that it was given.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use offload_descriptor::CaptureId;
use offload_jit::Program;
use offload_jit::program::{Allocation, Memory, MemoryId, Rows, Values};
use smallvec::SmallVec;

use crate::bind::{Bound, Data, HostMemory};
use crate::plan::{Plan, Plans};
use crate::reason::Reason;

/// Something for each memory of a program, in order.
pub(crate) type PerMemory<T> = SmallVec<[T; 8]>;

/// The rows of each allocation lie inside its host memory, which is exclusive and apart if any are copied out.
pub(crate) struct Prepared<'call> {
    pub(crate) data: Data<'call>,
    pub(crate) plan: Cow<'call, Arc<Plan>>,
    pub(crate) values: Cow<'call, Values>,
    /// `None` for scratch memory, and for a table that is used where its rows lie.
    hosts: PerMemory<Option<HostMemory<'call>>>,
}

impl<'call> Prepared<'call> {
    #[inline(always)]
    pub(crate) fn new(program: &Program, plans: &'call Plans, data: Data<'call>) -> Result<Self, Reason> {
        let ((values, plan), mut hosts) = (plans.get(program, data)?, PerMemory::new());
        data.whole().map_or(Ok(()), Bound::check_writes)?;
        for (memory, allocation) in program.memories.iter().zip(&plan.allocations) {
            hosts.push(match *memory {
                Memory::Capture { is_in_rows: true, .. } | Memory::Scratch { .. } => None,
                Memory::Capture { capture, element_bytes, ref elements, .. } => {
                    let bytes = || u64::try_from(values.evaluate(elements)?).ok()?.checked_mul(element_bytes);
                    Some(checked(capture, data.memory(capture, bytes)?, allocation, data)?)
                }
            });
        }
        Ok(Self { data, plan, values, hosts })
    }

    pub(crate) fn memory(&self, id: MemoryId) -> (&Allocation, Option<&HostMemory<'call>>) {
        (&self.plan.allocations[id], self.hosts[id.index()].as_ref())
    }

    pub(crate) fn memories(&self) -> impl Iterator<Item = (&Allocation, Option<&HostMemory<'call>>)> {
        self.plan.allocations.iter().zip(self.hosts.iter().map(Option::as_ref))
    }
}

#[inline(always)]
fn checked<'call>(
    capture: CaptureId,
    host: HostMemory<'call>,
    allocation: &Allocation,
    data: Data,
) -> Result<HostMemory<'call>, Reason> {
    if allocation.copy_in.iter().chain(&allocation.copy_out).any(|&rows| host.start_of(rows).is_none()) {
        return Err(Reason::bug("a copy reaches outside its capture"));
    }
    if !allocation.copy_out.is_empty() && !host.is_writable() {
        return Err(Reason::NotExclusive(data.name(capture)));
    }
    Ok(host)
}

/// The bytes from the first of these rows to the last.
pub(crate) fn hull(rows: &[Rows]) -> Range<usize> {
    let ends = |rows: &Rows| (rows.offset, rows.offset + rows.count.saturating_sub(1) * rows.pitch + rows.width);
    let (start, end) = rows.iter().map(ends).reduce(|x, y| (x.0.min(y.0), x.1.max(y.1))).unwrap_or_default();
    start as usize..end as usize
}
