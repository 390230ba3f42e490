//! Puts a `Program` together: a description of each function, the host's plan, and the guards that the indices need.

use crate::ast::MappedKernel;
use crate::decline::{Decline, Result};
use crate::estimate;
use crate::ir::ParamId;
use crate::kir::{self, Function, Module, Purpose, Variant};
use crate::mapped::Mapped;
use crate::model::Model;
use crate::program::{Argument, Binary, Expr, Guard, Kernel, KernelId, Objection, Program, Stage, Summary, Test};
use crate::scop::Scop;
use crate::symbolic::PARAM_LIMIT;
use crate::target::{Processor, TargetInfo};
use crate::time_tiling::TimeTiling;
use offload_descriptor::IndexVec;
use std::collections::BTreeSet;

pub fn program(
    model: &Model<'_>,
    mapped: &Mapped,
    module: &Module,
    source: String,
    target: &TargetInfo,
) -> Result<Program> {
    let (kernels, plan) = kernels_and_plan(&model.scop, mapped, module, target);
    let mut warp = 1;
    if let Processor::Gpu(gpu) = &target.processor {
        if kernels.iter().any(|kernel| kernel.arguments.len() > gpu.max_arguments) {
            return Err(Decline::limit("arrays and values in one loop nest", gpu.max_arguments));
        }
        warp = gpu.warp;
    }
    let small_indices = params_in_indices(module, &plan).into_iter().map(is_small);
    Ok(Program {
        params: model.scop.tables.params.list.clone(),
        guards: model.guards.iter().cloned().chain(small_indices).collect(),
        memories: mapped.homes.memories.clone(),
        kernels,
        plan,
        source,
        may_fuse: module.may_fuse,
        warp,
        summary: Summary::default(),
    })
}

/// The mapping's kernels come first in a module, so they keep their numbers.
fn kernels_and_plan(
    scop: &Scop<'_>,
    mapped: &Mapped,
    module: &Module,
    target: &TargetInfo,
) -> (IndexVec<KernelId, Kernel>, Vec<Stage>) {
    let stages = mapped.stages.iter();
    let mut plan: Vec<Stage> =
        stages.map(|stage| Stage { code: stage.host.code.clone(), in_one_block: None, time_tiled: None }).collect();
    let mut kernels = IndexVec::<KernelId, Kernel>::new();
    for function in &module.functions {
        match function.purpose {
            Purpose::Kernel(id) => {
                let strips = mapped.strips.get(&id).cloned();
                kernels.push(Kernel { strips, ..of_mapping(scop, function, &mapped.kernels[id], target) });
            }
            Purpose::DryRun(id) => kernels[id].dry_run = Some(function.name()),
            Purpose::SecondStage(id) => kernels[id].finish = Some(kernels.push(single_block(function))),
            Purpose::Stage(stage, Variant::OneBlock) => {
                plan[stage].in_one_block = Some(kernels.push(single_block(function)))
            }
            Purpose::Stage(stage, Variant::TimeTiled) => {
                let tiling = mapped.stages[stage].time_tiling.as_ref();
                plan[stage].time_tiled =
                    tiling.map(|tiling| tiling.launches(kernels.push(time_tiled(scop, function, tiling))));
            }
        }
    }
    (kernels, plan)
}

fn single_block(function: &Function) -> Kernel {
    Kernel {
        name: function.name(),
        arguments: function.signature.parameters.iter().map(|parameter| parameter.argument).collect(),
        tile: Vec::new(),
        block: [function.threads, 1, 1],
        max_grid: [1; 3],
        shared_bytes: 0,
        finish: None,
        has_loops: true,
        operations: Expr::Const(0),
        strips: None,
        dry_run: None,
    }
}

fn with_grid(function: &Function) -> Kernel {
    let along_each = |size: fn(&kir::Axis) -> u32| [0, 1, 2].map(|axis| function.axes.get(axis).map_or(1, size));
    Kernel {
        tile: function.axes.iter().map(|axis| axis.tile).collect(),
        block: along_each(|axis| axis.threads),
        max_grid: along_each(|axis| axis.max_blocks),
        ..single_block(function)
    }
}

fn of_mapping(scop: &Scop<'_>, function: &Function, mapped: &MappedKernel, target: &TargetInfo) -> Kernel {
    let shared_bytes = match target.processor {
        Processor::Gpu(_) => mapped.promotion.tiles.iter().flatten().map(|tile| tile.bytes(scop) as u32).sum(),
        Processor::Cpu(_) => function.workspace_bytes,
    };
    let operations = estimate::of_statements(scop, &mapped.kernel.statements);
    Kernel { shared_bytes, has_loops: mapped.kernel.has_loops(), operations, ..with_grid(function) }
}

fn time_tiled(scop: &Scop<'_>, function: &Function, tiling: &TimeTiling) -> Kernel {
    let shared_bytes = tiling.arrays.iter().map(|array| array.tile.bytes(scop) as u32).sum();
    Kernel { shared_bytes, max_grid: tiling.max_grid, ..with_grid(function) }
}

/// Indices are worked out in 64 bits, which is safe only while the parameters in them are small.
fn params_in_indices(module: &Module, plan: &[Stage]) -> BTreeSet<ParamId> {
    let mut params = BTreeSet::new();
    for function in &module.functions {
        for var in kir::vars_in_indices(&function.body) {
            if let Some(Argument::Param(param)) = function.vars[var].argument {
                params.insert(param);
            }
        }
    }
    for stage in plan {
        for code in stage.code.iter().chain(stage.time_tiled.iter().flatten()) {
            code.collect_params(&mut params);
        }
    }
    params
}

fn is_small(param: ParamId) -> Guard {
    let magnitude = Expr::binary(Binary::Max, param, Expr::Const(0) - param);
    Guard { test: Test::Holds(magnitude.at_most(PARAM_LIMIT)), objection: Objection::TooLarge, span: None }
}
