//! Prints CUDA C that needs no headers, or C for the CPU.

mod address;
mod atomics;
mod cpu;
mod function;
mod guards;
mod index;
mod kernel;
mod one_block;
mod operations;
mod phases;
mod point;
mod printer;
mod reduction;
mod statement;
mod tiles;
mod time_tiles;
mod writer;

use crate::ast::{HostStage, KernelAst};
use crate::decline::Result;
use crate::ir::ParamId;
use crate::program::{Expr, Kernel, KernelId, Stage};
use crate::promotion::{Homes, Promotion};
use crate::scop::Scop;
use crate::time_tiling::TimeTiling;
use crate::{Target, estimate, mapping};
use offload_descriptor::IndexVec;
use printer::{Printer, Unit};
use std::collections::BTreeSet;

/// All that the earlier stages found out about one kernel.
pub struct Compiled<'a> {
    pub id: KernelId,
    pub mapped: &'a mapping::Kernel,
    pub promotion: Promotion,
    pub ast: KernelAst,
}

pub struct CompiledStage<'a> {
    pub host: &'a HostStage,
    /// With the code of each sweep, and the steps in which it runs.
    pub time_tiled: Option<(&'a TimeTiling, Vec<(Compiled<'a>, Expr)>)>,
}

pub struct Printed {
    pub source: String,
    pub kernels: IndexVec<KernelId, Kernel>,
    pub plan: Vec<Stage>,
    pub index_params: BTreeSet<ParamId>,
}

/// `readable`: with the user's names.
pub fn print<'a>(
    scop: &'a Scop<'a>,
    homes: &'a Homes,
    compiled: &'a [Compiled<'a>],
    stages: &'a [CompiledStage<'a>],
    target: &Target,
    readable: bool,
) -> Result<Printed> {
    let mut unit = Unit { scop, homes, readable, helpers: Default::default(), index_params: BTreeSet::new() };
    if scop.strategy.is_cpu() {
        return Ok(cpu::print(unit, compiled, stages.iter().map(|stage| stage.host)));
    }
    unit.helpers.marks_hazards = true;
    let (mut functions, mut kernels, mut plan) = (String::new(), IndexVec::new(), Vec::new());
    for kernel in compiled {
        let mut printer = Printer::new(&mut unit);
        printer.kernel(kernel);
        kernels.push(printer.finish(kernel.description(scop), &kernel::call_names(kernel), &mut functions)?);
    }
    for kernel in compiled.iter().filter(|kernel| homes.partials.keys().any(|(id, _)| *id == kernel.id)) {
        let mut printer = Printer::new(&mut unit);
        printer.finishing_kernel(kernel);
        let description = Kernel::single_block(format!("kernel{}_finish", kernel.id.raw()), reduction::FINISH_THREADS);
        kernels[kernel.id].finish =
            Some(kernels.push(printer.finish(description, &kernel::call_names(kernel), &mut functions)?));
    }
    for (number, CompiledStage { host: stage, time_tiled }) in stages.iter().enumerate() {
        let needs_own_launch = |id: &KernelId| {
            compiled[id.index()].mapped.has_set_sizes || !compiled[id.index()].mapped.reductions.is_empty()
        };
        let mut in_one_block = None;
        if stage.is_loop && !stage.kernels.iter().any(needs_own_launch) {
            let mut printer = Printer::new(&mut unit);
            printer.in_one_block(&stage.code, compiled);
            let description = Kernel::single_block(format!("stage{number}_in_one_block"), one_block::THREADS);
            in_one_block = Some(kernels.push(printer.finish(description, &one_block::call_names(), &mut functions)?));
        }
        let mut tiled_code = None;
        if let Some((tiling, sweeps)) = time_tiled {
            let mut printer = Printer::new(&mut unit);
            printer.time_tiled(tiling, sweeps);
            let description = Kernel {
                tile: tiling.sizes.iter().map(|size| size.tile as u32).collect(),
                block: [0, 1, 2].map(|axis| tiling.sizes.get(axis).map_or(1, |size| size.threads)),
                max_grid: target.max_grid,
                shared_bytes: tiling.arrays.iter().map(|array| array.tile.bytes(scop) as u32).sum(),
                ..Kernel::single_block(format!("stage{number}_time_tiled"), 1)
            };
            let id = kernels.push(printer.finish(description, &time_tiles::call_names(tiling), &mut functions)?);
            tiled_code = Some(time_tiles::launches(tiling, id));
        }
        plan.push(Stage { code: stage.code.clone(), in_one_block, time_tiled: tiled_code });
    }
    let source = format!(
        "{}typedef i64 idx;\ntypedef bool verdict;\n#define HELPER static __device__ __forceinline__\n{}{functions}",
        operations::TYPES,
        unit.helpers.text
    );
    Ok(Printed { source, kernels, plan, index_params: unit.index_params })
}

impl Compiled<'_> {
    /// With no arguments yet.
    fn description(&self, scop: &Scop<'_>) -> Kernel {
        let axes = &self.mapped.axes;
        Kernel {
            tile: axes.iter().map(|axis| axis.tile).collect(),
            block: [0, 1, 2].map(|at| axes.get(at).map_or(1, |axis| axis.threads)),
            max_grid: [0, 1, 2].map(|at| axes.get(at).map_or(1, |axis| axis.max_blocks)),
            shared_bytes: self.promotion.tiles.iter().flatten().map(|tile| tile.bytes(scop) as u32).sum(),
            has_loops: self.mapped.has_loops(),
            operations: estimate::of_statements(scop, &self.mapped.statements),
            ..Kernel::single_block(format!("kernel{}", self.id.raw()), 1)
        }
    }
}
