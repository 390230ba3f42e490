//! Makes the host IR: the copies in, the launches of each section with their variants, and the copies out.

mod kernels;
mod loops;
mod one_block;
mod time_tiles;

use crate::decline::Result;
use crate::kir::{self, Module, Purpose};
use crate::mapped::{Mapped, MappedSection};
use crate::program::{Action, Expr, Figure, Kernel, KernelId, Memory, MemoryId, Step, Variant};
use crate::scop::Scop;
use crate::target::{Processor, TargetInfo};
use kernels::Kernels;
use offload_descriptor::IndexVec;

/// To save a byte takes as long as this many operations of a dry run.
const OPERATIONS_PER_SAVED_BYTE: i128 = 16;
/// This much is saved within the cache.
const SAVED_QUICKLY: i128 = 256 << 10;

pub struct Host {
    pub kernels: IndexVec<KernelId, Kernel>,
    pub steps: Vec<Step>,
}

pub fn code(scop: &Scop<'_>, mapped: &Mapped, module: &Module, target: &TargetInfo) -> Result<Host> {
    let writer = Writer { mapped, target, kernels: Kernels::new(scop, mapped, module, target) };
    let mut steps = Vec::new();
    let mut written = Vec::new();
    for (id, memory) in mapped.homes.memories.iter_enumerated() {
        steps.push(Step::Do(Action::Allocate(id)));
        if let Memory::Capture { touches, .. } = memory {
            steps.push(Step::Do(Action::CopyIn(id)));
            if touches.iter().any(|touch| touch.writes) {
                written.push(id);
            }
        }
    }
    steps.extend(writer.work(&written)?);
    steps.extend(written.into_iter().map(|id| Step::Do(Action::CopyOut(id))));
    Ok(Host { kernels: writer.kernels.list, steps })
}

struct Writer<'a> {
    mapped: &'a Mapped,
    target: &'a TargetInfo,
    kernels: Kernels,
}

impl Writer<'_> {
    /// The launches, and what lets a replay find the `written` memories as they were.
    fn work(&self, written: &[MemoryId]) -> Result<Vec<Step>> {
        let mut launches = Vec::new();
        for (number, section) in self.mapped.sections.iter().enumerate() {
            launches.extend(self.section(number, section)?);
        }
        launches.push(Step::Do(Action::ReadFlag));
        let saves = written.iter().map(|&id| Step::Do(Action::Save(id)));
        let general = saves.chain(launches.clone()).collect();
        if !self.kernels.list.iter().any(|kernel| kernel.is_dry_run) {
            return Ok(general);
        }
        let body = [self.dry_runs()?, vec![Step::Do(Action::ReadFlag)], launches].concat();
        Ok(vec![Step::Choose { variants: vec![Variant { condition: self.dry_runs_pay(), body }], general }])
    }

    fn section(&self, number: usize, section: &MappedSection) -> Result<Vec<Step>> {
        let general = loops::steps(&section.host.code, &|kernel, args| self.call(kernel, args))?;
        if section.host.kernels.iter().any(|kernel| self.mapped.strips.contains_key(kernel)) {
            return Ok(vec![Step::InStrips(general)]);
        }
        let mut variants = Vec::new();
        let kernel_for = |variant| self.kernels.find(Purpose::Section(number, variant));
        if let (Some(kernel), Processor::Gpu(gpu)) = (kernel_for(kir::Variant::OneBlock), &self.target.processor) {
            variants.push(one_block::variant(&general, kernel, &self.kernels, gpu.warp));
        }
        if let (Some(kernel), Some(tiling)) = (kernel_for(kir::Variant::TimeTiled), &section.time_tiling) {
            variants.push(Variant { condition: Expr::TRUE, body: time_tiles::launches(tiling, kernel) });
        }
        Ok(if variants.is_empty() { general } else { vec![Step::Choose { variants, general }] })
    }

    /// The second stage of a kernel's reductions follows it, and takes the same call.
    fn call(&self, kernel: KernelId, args: &[Expr]) -> Vec<Step> {
        let stages = [Some(kernel), self.kernels.find(Purpose::SecondStage(kernel))];
        stages.into_iter().flatten().map(|stage| Step::launch(stage, args.to_vec())).collect()
    }

    /// If one kernel has a dry run, all with checks do.
    fn dry_runs(&self) -> Result<Vec<Step>> {
        let call = |kernel, args: &[Expr]| {
            Vec::from_iter(self.kernels.find(Purpose::DryRun(kernel)).map(|twin| Step::launch(twin, args.to_vec())))
        };
        let sections = self.mapped.sections.iter().map(|section| loops::steps(&section.host.code, &call));
        Ok(sections.collect::<Result<Vec<_>>>()?.concat())
    }

    fn dry_runs_pay(&self) -> Expr {
        let operations = self.kernels.list.iter().fold(Expr::Const(0), |sum, kernel| sum + kernel.operations.clone());
        let saved = Expr::from(Figure::SavedBytes);
        Expr::Const(SAVED_QUICKLY + 1).at_most(saved.clone()).and(operations.at_most(saved * OPERATIONS_PER_SAVED_BYTE))
    }
}
