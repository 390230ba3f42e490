//! Prints CUDA C that needs no headers, or C for the CPU.

mod address;
mod atomics;
mod cpu;
mod kernel;
mod operations;
mod point;
mod printer;
mod reduction;
mod statement;
mod tiles;
mod time_tiles;
mod writer;

use crate::ast::{HostStage, KernelAst};
use crate::decline::{Decline, Result};
use crate::ir::ParamId;
use crate::program::{Argument, Expr, Kernel, KernelId, MemoryId, Stage};
use crate::promotion::{Home, Homes, Promotion};
use crate::scop::Scop;
use crate::time_tiling::TimeTiling;
use crate::{Target, isl, mapping};
use offload_descriptor::IndexVec;
use printer::{Printer, Unit};
use std::collections::BTreeSet;

/// Older GPUs take 4 KB of arguments.
const MAX_ARGUMENTS: usize = 500;
const LARGE_BLOCK: u32 = 512;
const ONE_BLOCK_THREADS: u32 = 1024;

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
            let description = Kernel::single_block(format!("stage{number}_in_one_block"), ONE_BLOCK_THREADS);
            in_one_block = Some(kernels.push(printer.finish(description, &[], &mut functions)?));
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
            has_loops: self.mapped.phases.iter().any(|phase| mapping::outer_loop(phase).is_some()),
            ..Kernel::single_block(format!("kernel{}", self.id.raw()), 1)
        }
    }
}

impl Unit<'_> {
    /// The name of a pointer argument, and the type that it points to.
    fn memory(&self, memory: MemoryId) -> (String, String) {
        let found = self
            .homes
            .of
            .iter()
            .find(|(_, home)| matches!(home, Home::Captured(at) | Home::Global(at, _) if *at == memory));
        let Some((&id, home)) = found else { return (self.name("scratch", 'm', memory.index()), "char".into()) };
        let array = &self.scop.region.arrays[id];
        let is_typed = matches!(home, Home::Global(..)) || address::is_scalar_buffer(self.scop, array.buffer);
        let name = self.name(&self.scop.region.buffers[array.buffer].name, 'm', memory.index());
        (name, if is_typed { array.ty.to_string() } else { "char".into() })
    }
}

impl Printer<'_, '_> {
    /// Appends the function to `source`, and completes its description.
    fn finish(self, mut kernel: Kernel, call_names: &[String], source: &mut String) -> Result<Kernel> {
        if self.arguments.len() > MAX_ARGUMENTS {
            return Err(Decline::limit("arrays and values in one loop nest", MAX_ARGUMENTS));
        }
        let (threads, parameters) = (kernel.block.iter().product::<u32>(), isl::list(self.parameters(call_names)));
        // Unless told that one will do, the assembler spills so that more large blocks fit on a multiprocessor.
        let blocks = if threads >= LARGE_BLOCK { ", 1" } else { "" };
        *source += &format!(
            "\nextern \"C\" __global__ void __launch_bounds__({threads}{blocks}) {}({parameters}) {{\n",
            kernel.name
        );
        *source += &(self.body() + "}\n");
        kernel.arguments = self.arguments.into_iter().collect();
        Ok(kernel)
    }

    fn body(&self) -> String {
        let is_checked = self.arguments.contains(&Argument::Flag);
        let start = if is_checked || self.out.text.contains("failed") { "    verdict failed = false;\n" } else { "" };
        [start, &self.out.text, if is_checked { "    if (failed) atomicOr(flag, 1u);\n" } else { "" }].concat()
    }

    fn parameters(&self, call_names: &[String]) -> Vec<String> {
        let is_written = |memory: MemoryId| {
            self.unit.homes.partials.values().chain(self.unit.homes.spares.values()).any(|&at| at == memory) || self.written.iter().any(|array| matches!(self.unit.homes.of.get(array), Some(Home::Captured(at) | Home::Global(at, _)) if *at == memory))
        };
        let parameters = self.arguments.iter().map(|&argument| match argument {
            Argument::OfCall(at) => format!("idx {}", call_names[at]),
            Argument::Param(param) => format!("{} {}", self.scop.tables.params.list[param].ty, self.unit.param(param)),
            Argument::Memory(memory) => {
                let (name, ty) = self.unit.memory(memory);
                // A restricted pointer would let the compiler keep a value across a barrier.
                if is_written(memory) && self.out.text.contains("__syncthreads") {
                    format!("{ty}* {name}")
                } else {
                    format!("{}{ty}* __restrict__ {name}", if is_written(memory) { "" } else { "const " })
                }
            }
            Argument::Flag => "u32* flag".into(),
        });
        parameters.collect()
    }
}
