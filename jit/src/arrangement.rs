//! Schedules and maps a region, and does so again if accumulations turn out to hold a kernel back.

use crate::decline::{Cause, Decline, Result};
use crate::isl::UnionMap;
use crate::mapping::{self, Mapping};
use crate::model::Model;
use crate::reduction::{self, Accumulation};
use crate::schedule::{self, Tree};
use crate::scop::Scop;
use crate::target::{Processor, TargetInfo};

/// Of isl's operations, for one schedule.
const SCHEDULE_LIMIT: u64 = 600_000;

/// Each attempt leaves out the accumulations that the last could not place.
const REDUCTION_ATTEMPTS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// isl may fuse, split, skew and interchange the loops.
    Reschedule,
    AsWritten,
}

pub struct Arrangement {
    /// `Stmt[i] -> Stmt[j]`: the pairs whose order the schedule keeps.
    pub constraints: UnionMap,
    pub schedule: Tree,
    pub mapping: Mapping,
}

pub fn arrange(model: &Model<'_>, order: Order, target: &TargetInfo) -> Result<Arrangement> {
    let Model { scop, dependences, .. } = model;
    let strict = keeping(scop, || dependences.except(scop, &[]), order, target)?;
    let mut accumulations = reduction::in_the_way(scop, &strict.mapping);
    for _ in 0..REDUCTION_ATTEMPTS {
        if accumulations.is_empty() {
            break;
        }
        match with_reductions(model, &mut accumulations, order, target) {
            Ok(Some(relaxed)) => return Ok(relaxed),
            Ok(None) => {}
            Err(Decline { cause: Cause::TooComplex, .. }) => break,
            Err(other) => return Err(other),
        }
    }
    Ok(strict)
}

/// `None` if some of the accumulations cannot be shared out. Those are then dropped.
fn with_reductions(
    model: &Model<'_>,
    accumulations: &mut Vec<Accumulation>,
    order: Order,
    target: &TargetInfo,
) -> Result<Option<Arrangement>> {
    let Model { scop, dependences, .. } = model;
    let mut relaxed = keeping(scop, || reduction::constraints(scop, dependences, accumulations), order, target)?;
    let place = || reduction::place(scop, &mut relaxed.mapping, accumulations, &target.processor);
    let all_are_placed = scop.isl.limited(SCHEDULE_LIMIT, place)?;
    Ok(all_are_placed.then_some(relaxed))
}

fn keeping(
    scop: &Scop<'_>,
    constraints: impl FnOnce() -> Result<UnionMap>,
    order: Order,
    target: &TargetInfo,
) -> Result<Arrangement> {
    let (constraints, schedule) = scop.isl.limited(SCHEDULE_LIMIT, || {
        let constraints = constraints()?;
        let schedule = match order {
            Order::Reschedule => schedule::compute(scop, &constraints, &target.switches)?,
            Order::AsWritten => schedule::keep_order(scop, &constraints)?,
        };
        let schedule = match target.processor {
            Processor::Cpu(_) => mapping::boxes::tile_wavefronts(scop, schedule, &constraints)?,
            Processor::Gpu(_) => schedule,
        };
        Ok((constraints, schedule))
    })?;
    // Tests verify after each step that makes or changes a schedule, so that the guilty step is the one that fails.
    if cfg!(debug_assertions) {
        schedule::verify(scop, &schedule, &constraints)?;
    }
    let mapping = mapping::map(scop, schedule.clone(), target)?;
    if cfg!(debug_assertions) {
        schedule::verify(scop, &mapping.as_schedule()?, &constraints)?;
    }
    Ok(Arrangement { constraints, schedule, mapping })
}
