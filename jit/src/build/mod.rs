//! Makes the kernel IR of a mapped region. It writes down what each kernel does, and leaves how to the passes.

mod address;
mod builder;
mod calls;
mod code;
mod dry_run;
mod kernel;
mod one_block;
mod reductions;
mod statement;
mod time_tiles;
mod variables;

use crate::ir::Scalar;
use crate::kir::{self, Module, Purpose, Variant};
use crate::mapped::Mapped;
use crate::program::MemoryId;
use crate::promotion::Home;
use crate::scop::Scop;
use crate::target::{Processor, TargetInfo};
use builder::Builder;
use calls::Calls;
use std::collections::BTreeSet;

pub fn module(scop: &Scop<'_>, mapped: &Mapped, target: &TargetInfo) -> Module {
    let verdict = match target.processor {
        Processor::Gpu(_) => Scalar::Bool,
        // Vectorisers do not combine `bool`s.
        Processor::Cpu(_) => Scalar::U32,
    };
    let builder = |purpose, threads| Builder::new(scop, &mapped.homes, kir::Function::new(purpose, threads, verdict));
    let calls = Calls::new(scop, mapped);
    let mut functions = Vec::new();
    for (id, kernel) in mapped.kernels.iter_enumerated() {
        let builder = builder(Purpose::Kernel(id), kernel.kernel.threads());
        functions.push(match target.processor {
            Processor::Gpu(_) => builder.gpu_kernel(id, kernel, calls.of(id)),
            Processor::Cpu(_) => builder.cpu_kernel(id, kernel),
        });
    }
    let checks_can_come_first = dry_run::is_possible(scop, mapped, &functions);
    for (number, section) in mapped.sections.iter().enumerate() {
        if let Some(threads) = section.threads_in_one_block {
            functions.push(builder(Purpose::Section(number, Variant::OneBlock), threads).one_block(
                &section.host.code,
                mapped,
                &calls,
            ));
        }
        if let Some(tiling) = &section.time_tiling {
            functions.push(builder(Purpose::Section(number, Variant::TimeTiled), tiling.threads()).time_tiled(tiling));
        }
    }
    let may_fuse = scop.region.options.reassociate;
    Module { functions, verdict, may_fuse, checks_can_come_first, scattered: scattered(scop, mapped) }
}

fn scattered(scop: &Scop<'_>, mapped: &Mapped) -> BTreeSet<MemoryId> {
    let mut memories = BTreeSet::new();
    for (_, reference) in scop.references_in(&scop.live_statements()) {
        if let Some(&Home::Captured(memory)) = mapped.homes.of.get(&scop.array_of(reference))
            && reference.is_write()
            && reference.affine_subscripts().is_none()
        {
            memories.insert(memory);
        }
    }
    memories
}
