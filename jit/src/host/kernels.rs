//! Describes each function of a module to the host.

use crate::ast::MappedKernel;
use crate::decline::Result;
use crate::kir::{self, Function, Module, Purpose, Variant};
use crate::mapped::{Mapped, MappedSection, Rewrite};
use crate::program::{Argument, Expr, Kernel, KernelId, Windows};
use crate::scop::{Scop, Statement};
use crate::target::{Processor, TargetInfo};
use crate::{estimate, windows};
use offload_descriptor::IndexVec;
use std::collections::BTreeMap;

pub struct Kernels {
    pub list: IndexVec<KernelId, Kernel>,
    by_purpose: BTreeMap<Purpose, KernelId>,
}

impl Kernels {
    /// The mapping's kernels come first in a module, so they keep their numbers unless some are replaced.
    pub fn new(scop: &Scop<'_>, mapped: &Mapped, module: &Module, target: &TargetInfo) -> Self {
        let mut kernels = Self { list: IndexVec::new(), by_purpose: BTreeMap::new() };
        for function in &module.functions {
            let kernel = match function.purpose {
                Purpose::Kernel(id) => Kernel {
                    strips: mapped.strips.get(&id).cloned(),
                    ..of_mapping(scop, function, &mapped.kernels[id], target)
                },
                Purpose::DryRun(id) => {
                    let Kernel { name, arguments, operations, shared_bytes, .. } = single_block(function);
                    Kernel { name, arguments, operations, shared_bytes, is_dry_run: true, ..kernels.list[id].clone() }
                }
                Purpose::SecondStage(_) | Purpose::Section(_, Variant::OneBlock) => single_block(function),
                Purpose::Section(number, variant) => {
                    of_rewrite(scop, function, (mapped, &mapped.sections[number]), variant, target)
                }
            };
            kernels.by_purpose.insert(function.purpose, kernels.list.push(kernel));
        }
        kernels
    }

    pub fn add_windows(&mut self, scop: &Scop<'_>, mapped: &Mapped) -> Result<()> {
        for (id, kernel) in mapped.kernels.iter_enumerated() {
            let second_stage = self.find(Purpose::SecondStage(id));
            let windows = Windows { second_stage, ..windows::of_kernel(scop, &kernel.kernel, &mapped.homes)? };
            self.list[self.by_purpose[&Purpose::Kernel(id)]].windows = Some(windows);
        }
        Ok(())
    }

    pub fn any_takes(&self, argument: Argument) -> bool {
        self.list.iter().any(|kernel| kernel.arguments.contains(&argument))
    }

    pub fn have_checks(&self) -> bool {
        self.any_takes(Argument::Flag)
    }

    /// Of a kernel of the mapping that is not replaced.
    pub fn of_mapping(&self, id: KernelId) -> &Kernel {
        &self.list[self.by_purpose[&Purpose::Kernel(id)]]
    }

    pub fn find(&self, purpose: Purpose) -> Option<KernelId> {
        self.by_purpose.get(&purpose).copied()
    }
}

fn single_block(function: &Function) -> Kernel {
    Kernel {
        name: function.name(),
        arguments: function.signature.parameters.iter().map(|parameter| parameter.argument).collect(),
        tile: Vec::new(),
        block: [function.threads, 1, 1],
        max_grid: [1; 3],
        shared_bytes: function.workspace_bytes,
        has_loops: true,
        is_divisible: false,
        is_dry_run: false,
        operations: Expr::Const(0),
        strips: None,
        windows: None,
    }
}

fn with_grid(function: &Function) -> Kernel {
    let along_each = |size: fn(&kir::Axis) -> u32| [0, 1, 2].map(|axis| function.axes.get(axis).map_or(1, size));
    Kernel {
        tile: function.axes.iter().map(|axis| axis.tile).collect(),
        block: if function.axes.is_empty() { [function.threads, 1, 1] } else { along_each(|axis| axis.threads) },
        max_grid: along_each(|axis| axis.max_blocks),
        ..single_block(function)
    }
}

fn of_mapping(scop: &Scop<'_>, function: &Function, mapped: &MappedKernel, target: &TargetInfo) -> Kernel {
    let shared_bytes = match target.processor {
        Processor::Gpu(_) => mapped.promotion.tiles.iter().flatten().map(|tile| tile.bytes(scop) as u32).sum(),
        Processor::Cpu(_) => function.workspace_bytes,
    };
    let operations = estimate::of_statements(scop, &mapped.kernel.statements, &|_| true);
    let repeats = |statement: &Statement| match target.processor {
        Processor::Gpu(_) => statement.is_coarse(),
        Processor::Cpu(_) => statement.has_loops(),
    };
    let has_loops =
        mapped.kernel.has_loops() || mapped.kernel.statements.iter().any(|&at| repeats(&scop.statements[at]));
    Kernel { shared_bytes, has_loops, operations, is_divisible: mapped.kernel.is_divisible(), ..with_grid(function) }
}

fn of_rewrite(
    scop: &Scop<'_>,
    function: &Function,
    (mapped, section): (&Mapped, &MappedSection),
    variant: Variant,
    target: &TargetInfo,
) -> Kernel {
    let operations = |kernels: &[KernelId]| {
        let statements: Vec<_> = kernels.iter().flat_map(|&id| mapped.kernels[id].kernel.statements.clone()).collect();
        estimate::of_statements(scop, &statements, &|_| section.is_replaced)
    };
    match (&section.rewrite, variant) {
        (Some(Rewrite::TimeTiles(tiling)), _) => {
            let shared_bytes = tiling.arrays.iter().map(|array| array.tile.bytes(scop) as u32).sum();
            Kernel { shared_bytes, operations: operations(&section.host.kernels), ..with_grid(function) }
        }
        (Some(Rewrite::Wavefronts(fronts)), _) => {
            let shared_bytes = fronts.tiles.iter().map(|(tile, _)| tile.bytes(scop) as u32).sum();
            Kernel { shared_bytes, operations: operations(&section.host.kernels), ..with_grid(function) }
        }
        (Some(Rewrite::FusedRows(fused)), _) => {
            let passes: Vec<KernelId> = fused.passes.iter().map(|(id, _)| *id).collect();
            Kernel { operations: operations(&passes), ..with_grid(function) }
        }
        (Some(Rewrite::Blocks(blocking)), Variant::Product(number)) => {
            of_mapping(scop, function, &blocking.products[number].kernel, target)
        }
        _ => with_grid(function),
    }
}
