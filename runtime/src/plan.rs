//! What a program does for one call's sizes. The latest few plans are kept, since calls tend to repeat.

use std::ops::ControlFlow;
use std::sync::Arc;

use offload_descriptor::IndexVec;
use offload_jit::Program;
use offload_jit::program::{Allocation, Launch, MemoryId, Values};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::bind::Bound;
use crate::compiler;
use crate::reason::Reason;

const MAX_PLANS: usize = 4;
/// Longer lists of launches are worked out again as they are made.
const MAX_KEPT_LAUNCHES: usize = 64;

/// Made only where the guards hold. It knows no floats, so a launch's parameters must be taken from the call.
#[derive(Debug)]
pub(crate) struct Plan {
    values: Values,
    /// With their floats.
    first_values: Values,
    pub(crate) allocations: IndexVec<MemoryId, Allocation>,
    pub(crate) launch_count: u64,
    /// Summed over the launches.
    pub(crate) threads: u64,
    /// The most work of any launch.
    pub(crate) widest_launch: u64,
    launches: Option<Vec<Launch>>,
    longest_launch: OnceCell<f64>,
}

impl Plan {
    fn new(program: &Program, first_values: Values) -> Result<Self, Reason> {
        let values = first_values.without_floats(&program.params);
        if let Some(guard) = program.failed_guard(&values) {
            return Err(Reason::Guard(guard.objection.clone(), guard.span));
        }
        let allocations = program.memories.iter().map(|memory| memory.allocation(&values));
        let allocations = allocations.collect::<Option<_>>().ok_or(Reason::TOO_LARGE)?;
        let (mut launch_count, mut threads, mut launches) = (0, 0_u64, Some(Vec::new()));
        let mut widest_launch = 0;
        let _ = program.for_each_launch::<()>(&values, |launch| {
            let sizes = launch.grid.into_iter().chain(launch.block).map(u64::from);
            threads = threads.saturating_add(sizes.fold(1, u64::saturating_mul));
            launch_count += 1;
            widest_launch = launch.work.max(widest_launch);
            match &mut launches {
                Some(kept) if kept.len() < MAX_KEPT_LAUNCHES => kept.push(launch),
                _ => launches = None,
            }
            ControlFlow::Continue(())
        });
        Ok(Self {
            values,
            first_values,
            allocations,
            launch_count,
            threads,
            widest_launch,
            launches,
            longest_launch: OnceCell::new(),
        })
    }

    /// See [`Program::longest_launch`]. A plan belongs to one device, so the answer is kept.
    pub(crate) fn longest_launch(&self, program: &Program, threads_at_once: u64) -> f64 {
        *self.longest_launch.get_or_init(|| program.longest_launch(&self.values, threads_at_once))
    }

    pub(crate) fn try_for_each_launch<E>(
        &self,
        program: &Program,
        mut launch: impl FnMut(&Launch) -> Result<(), E>,
    ) -> Result<(), E> {
        if let Some(kept) = &self.launches {
            return kept.iter().try_for_each(launch);
        }
        let step = |next| launch(&next).map_or_else(ControlFlow::Break, ControlFlow::Continue);
        program.for_each_launch(&self.values, step).break_value().map_or(Ok(()), Err)
    }
}

/// Newest first.
#[derive(Debug, Default)]
pub(crate) struct Plans(Mutex<Vec<Arc<Plan>>>);

impl Plans {
    /// The parameters of a call, and its plan.
    pub(crate) fn get(&self, program: &Program, bound: &Bound) -> Result<(Values, Arc<Plan>), Reason> {
        let newest = self.0.lock().first().cloned();
        let earlier = newest.as_ref().map(|plan| &plan.first_values);
        let values = Values::after(&program.params, bound, earlier).ok_or(Reason::TOO_LARGE)?;
        bound.check_reads()?;
        let fits = |plan: &Arc<Plan>| plan.values.agree_with(&values);
        if let Some(plan) = newest.filter(fits).or_else(|| self.0.lock().iter().find(|plan| fits(plan)).cloned()) {
            return Ok((values, plan));
        }
        let plan = Arc::new(compiler::in_place(|| Plan::new(program, values.clone()))??);
        let mut plans = self.0.lock();
        plans.truncate(MAX_PLANS - 1);
        plans.insert(0, Arc::clone(&plan));
        Ok((values, plan))
    }
}
