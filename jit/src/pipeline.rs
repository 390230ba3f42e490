//! The stages, in order.

use crate::bounds::{Bounds, Extremes};
use crate::codegen::{self, Compiled, CompiledStage};
use crate::decline::{Cause, Decline, Result};
use crate::dependences::Dependences;
use crate::ir::Region;
use crate::isl::{Isl, UnionMap};
use crate::mapping::Mapping;
use crate::program::{Binary, Expr, Guard, Objection, Program, Test};
use crate::schedule::{self, Tree};
use crate::scop::Scop;
use crate::symbolic::{self, PARAM_LIMIT};
use crate::{Dump, Target, ast, dependences, dump, explain, mapping, promotion, reduction, strips, time_tiling};

/// Limits on isl's operations for each step; a million take up to a second.
const MODEL_LIMIT: u64 = 1_500_000;
const SCHEDULE_LIMIT: u64 = 600_000;
const KERNELS_LIMIT: u64 = 1_500_000;

/// Each attempt leaves out the accumulations that the last could not place.
const REDUCTION_ATTEMPTS: usize = 2;

struct Dumps<'a>(Option<Dump<'a>>);

impl Dumps<'_> {
    fn add(&mut self, name: &str, text: impl FnOnce() -> Result<String>) -> Result<()> {
        if let Some(dump) = &mut self.0 {
            dump(name, text()?);
        }
        Ok(())
    }
}

pub fn compile(mut region: Region, target: &Target, dump: Option<Dump<'_>>) -> Result<Program> {
    let mut dumps = Dumps(dump);
    dumps.add("0-region.txt", || Ok(region.to_string()))?;
    if cfg!(debug_assertions) {
        region.verify().map_err(|fault| Decline::bug(format!("after the lowering, {fault}")))?;
    }
    let keeps_order = region.options.original_order;
    let tables = symbolic::analyse(&mut region);
    let (isl, mut extremes) = (Isl::new()?, Extremes::default());
    let mut scop = isl.limited(MODEL_LIMIT, || Scop::new(&isl, region, tables, target.strategy))?;
    dumps.add("1-scop.txt", || dump::scop(&scop))?;
    let (bounds, dependences) =
        isl.limited(MODEL_LIMIT, || Ok((Bounds::new(&mut scop, &mut extremes)?, dependences::analyse(&mut scop)?)))?;
    dumps.add("2-dependences.txt", || dump::dependences(&scop, &dependences))?;
    let (guards, captured) = bounds.captured(&scop, &dependences.live_in);

    let mut attempt = |reorder: bool| -> Result<Program> {
        let Plan { constraints, tree, mapping } = plan(&scop, &dependences, target, reorder)?;
        dumps.add("3-constraints.txt", || dump::constraints(&scop, &constraints))?;
        dumps.add("4-schedule.txt", || Ok(dump::tree(&scop, &tree, 0)))?;
        let (homes, stages, tilings) = isl.limited(KERNELS_LIMIT, || {
            let mut homes =
                promotion::homes(&mut scop, &mut extremes, &mapping, captured.clone(), &dependences.live_in)?;
            let stages = ast::stages(&scop, &mapping)?;
            let tilings =
                stages.iter().map(|stage| time_tiling::tile(&scop, &mapping, stage, &mut homes, &constraints));
            let tilings = tilings.collect::<Result<Vec<_>>>()?;
            Ok((homes, stages, tilings))
        })?;
        let strips = stages.iter().enumerate().map(|stage| strips::find(&scop, &mapping, stage, &homes, &constraints));
        let strips = strips.collect::<Result<Vec<_>>>()?.concat();
        let (kernels, stages) = isl.limited(KERNELS_LIMIT, || {
            let kernels = mapping.kernels.iter_enumerated().map(|(id, mapped)| {
                let promotion = promotion::promote(&scop, mapped, &homes)?;
                Ok(Compiled { id, ast: ast::kernel(&scop, mapped, &promotion)?, mapped, promotion })
            });
            let stages = stages.iter().zip(&tilings).map(|(host, tiling)| {
                let time_tiled = tiling.as_ref().map(|tiling| tiling.compiled(&scop).map(|sweeps| (tiling, sweeps)));
                Ok(CompiledStage { host, time_tiled: time_tiled.transpose()? })
            });
            Ok((kernels.collect::<Result<Vec<_>>>()?, stages.collect::<Result<Vec<_>>>()?))
        })?;
        dumps.add("5-mapped.txt", || {
            Ok(dump::mapped(&scop, &homes, &kernels) + &dump::time_tiles(&stages) + &dump::strips(&strips))
        })?;
        let summarise = |_| explain::summarise(&scop, &dependences, &constraints, &mapping, &homes, &kernels);
        let summary = dumps.0.as_ref().map(summarise).unwrap_or_default();
        let print = |readable: bool| codegen::print(&scop, &homes, &kernels, &stages, target, readable);
        dumps.add(if target.strategy.is_cpu() { "6-kernels.c" } else { "6-kernels.cu" }, || Ok(print(true)?.source))?;
        let codegen::Printed { source, mut kernels, plan, mut index_params } = print(false)?;
        strips.into_iter().for_each(|(kernel, strips)| kernels[kernel].strips = Some(strips));
        let host_code = plan.iter().flat_map(|stage| stage.code.iter().chain(stage.time_tiled.iter().flatten()));
        host_code.for_each(|code| code.collect_params(&mut index_params));
        let guards =
            guards.iter().cloned().chain(index_params.into_iter().map(|param| is_small(param.into()))).collect();
        let (params, may_fuse) = (scop.tables.params.list.clone(), scop.region.options.reassociate);
        Ok(Program { params, guards, memories: homes.memories.clone(), kernels, plan, source, may_fuse, summary })
    };
    if keeps_order {
        return attempt(false);
    }
    match attempt(true) {
        Err(Decline { cause: Cause::TooComplex, .. }) => attempt(false),
        outcome => outcome,
    }
}

struct Plan {
    /// `Stmt[i] -> Stmt[j]`: the pairs whose order the schedule keeps.
    constraints: UnionMap,
    tree: Tree,
    mapping: Mapping,
}

/// Schedules and maps the region, and does so again if accumulations turn out to hold back a kernel.
fn plan(scop: &Scop<'_>, dependences: &Dependences, target: &Target, reorder: bool) -> Result<Plan> {
    let keeping = |constraints: &dyn Fn() -> Result<UnionMap>| {
        let (constraints, tree) = scop.isl.limited(SCHEDULE_LIMIT, || {
            let constraints = constraints()?;
            let tree =
                if reorder { schedule::compute(scop, &constraints) } else { schedule::keep_order(scop, &constraints) };
            Ok((constraints, tree?))
        })?;
        verify(scop, &tree, &constraints)?;
        let mapping = mapping::map(scop, tree.clone(), target)?;
        verify(scop, &mapping.as_schedule(), &constraints)?;
        Ok::<_, Decline>(Plan { constraints, tree, mapping })
    };
    let strict = keeping(&|| dependences.except(scop, &[]))?;
    let mut accumulations = reduction::in_the_way(scop, &strict.mapping);
    for _ in 0..REDUCTION_ATTEMPTS {
        if accumulations.is_empty() {
            break;
        }
        let outcome = keeping(&|| reduction::constraints(scop, dependences, &accumulations)).and_then(|mut relaxed| {
            let placed = scop
                .isl
                .limited(SCHEDULE_LIMIT, || reduction::place(scop, &mut relaxed.mapping, &mut accumulations))?;
            Ok(placed.then_some(relaxed))
        });
        match outcome {
            Ok(Some(relaxed)) => return Ok(relaxed),
            Ok(None) => {}
            Err(Decline { cause: Cause::TooComplex, .. }) => break,
            Err(other) => return Err(other),
        }
    }
    Ok(strict)
}

/// Tests run it after each step that makes or changes a schedule, so that the guilty step is the one that fails.
fn verify(scop: &Scop<'_>, tree: &Tree, dependences: &UnionMap) -> Result<()> {
    if cfg!(debug_assertions) { schedule::verify(scop, tree, dependences) } else { Ok(()) }
}

fn is_small(value: Expr) -> Guard {
    let magnitude = Expr::binary(Binary::Max, value.clone(), Expr::Const(0) - value);
    Guard { test: Test::Holds(magnitude.at_most(PARAM_LIMIT)), objection: Objection::TooLarge, span: None }
}
