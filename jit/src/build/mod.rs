//! Makes the kernel IR of a mapped region. It writes down what each kernel does, and leaves how to the passes.

mod address;
mod builder;
mod calls;
mod code;
mod dry_run;
mod fused_rows;
mod kernel;
mod one_block;
mod one_thread;
mod panels;
mod reductions;
mod statement;
mod time_tiles;
mod variables;
mod wavefronts;

use crate::ir::Scalar;
use crate::kir::{Function, Module, Purpose, Variant};
use crate::mapped::{Mapped, Rewrite};
use crate::program::{Memory, MemoryId};
use crate::promotion::Home;
use crate::scop::Scop;
use crate::target::{Gpu, Processor, TargetInfo};
use builder::Builder;
use calls::Calls;
use std::collections::BTreeSet;

pub fn module(scop: &Scop<'_>, mapped: &Mapped, target: &TargetInfo) -> Module {
    let verdict = match target.processor {
        Processor::Gpu(_) => Scalar::Bool,
        // Vectorisers do not combine `bool`s.
        Processor::Cpu(_) => Scalar::U32,
    };
    let builder = |purpose, threads| Builder::new(scop, &mapped.homes, Function::new(purpose, threads, verdict));
    let calls = Calls::new(scop, mapped, target.has_windows);
    let mut functions = Vec::new();
    let is_replaced =
        |id| mapped.sections.iter().any(|section| section.is_replaced && section.host.kernels.contains(&id));
    for (id, kernel) in mapped.kernels.iter_enumerated().filter(|(id, _)| !is_replaced(*id)) {
        let builder = builder(Purpose::Kernel(id), kernel.kernel.threads());
        functions.push(match target.processor {
            Processor::Gpu(_) => builder.gpu_kernel(kernel, calls.of(id)),
            Processor::Cpu(_) => builder.cpu_kernel(kernel),
        });
    }
    let checks_can_come_first =
        matches!(target.processor, Processor::Cpu(_)) && dry_run::is_possible(scop, mapped, &functions);
    for (number, section) in mapped.sections.iter().enumerate() {
        let builder = |variant, threads| builder(Purpose::Section(number, variant), threads);
        match (&target.processor, &section.rewrite) {
            (Processor::Cpu(_), Some(Rewrite::Blocks(blocking))) => {
                functions.push(builder(Variant::Panels, 1).panels_on_a_cpu(blocking));
                for (number, product) in blocking.products.iter().enumerate() {
                    functions.push(builder(Variant::Product(number), 1).cpu_kernel(&product.kernel));
                }
            }
            (Processor::Cpu(_), _) => {
                functions.extend(builder(Variant::OneBlock, 1).one_thread(&section.host, mapped, &calls));
            }
            (Processor::Gpu(gpu), rewrite) => {
                if let Some(one_block) = &section.one_block {
                    let builder = builder(Variant::OneBlock, one_block.threads);
                    functions.push(builder.one_block(&section.host.code, one_block, mapped, &calls));
                }
                functions.extend(rewrite.iter().flat_map(|rewrite| rewritten(rewrite, &builder, mapped, gpu)));
            }
        }
    }
    let may_fuse = scop.region.options.reassociate;
    Module { functions, verdict, may_fuse, checks_can_come_first, scattered: scattered(scop, mapped) }
}

/// `builder` takes what a function is for, and the threads of its blocks.
fn rewritten<'a>(
    rewrite: &Rewrite,
    builder: &dyn Fn(Variant, u32) -> Builder<'a>,
    mapped: &Mapped,
    gpu: &Gpu,
) -> Vec<Function> {
    match rewrite {
        Rewrite::TimeTiles(tiling) => vec![builder(Variant::TimeTiled, tiling.threads()).time_tiled(tiling)],
        Rewrite::Wavefronts(fronts) => {
            vec![builder(Variant::Wavefronts, crate::wavefronts::THREADS).wavefronts(fronts, gpu.max_grid)]
        }
        Rewrite::FusedRows(fused) => {
            vec![builder(Variant::FusedRows, fused.model(mapped).kernel.threads()).fused_rows(fused, mapped)]
        }
        Rewrite::Blocks(blocking) => {
            let mut functions =
                vec![builder(Variant::Panels, blocking.threads()).panels_on_a_gpu(blocking, gpu.max_grid)];
            for (number, product) in blocking.products.iter().enumerate() {
                let builder = builder(Variant::Product(number), product.kernel.kernel.threads());
                let start = [calls::strips(builder.scop, blocking)];
                let call: Vec<_> =
                    product.ranges.iter().map(|end| calls::facts(builder.scop, end, &start)).chain(start).collect();
                functions.push(builder.gpu_kernel(&product.kernel, &call));
            }
            functions
        }
    }
}

fn scattered(scop: &Scop<'_>, mapped: &Mapped) -> BTreeSet<MemoryId> {
    let mut memories = BTreeSet::new();
    for (_, reference) in scop.references_in(&scop.live_statements()) {
        if let Some(&Home::Captured(memory)) = mapped.homes.of.get(&scop.array_of(reference))
            && reference.is_write()
            && reference.affine_subscripts().is_none()
            // A journal notes offsets from one start.
            && !matches!(mapped.homes.memories[memory], Memory::Capture { is_in_rows: true, .. })
        {
            memories.insert(memory);
        }
    }
    memories
}
