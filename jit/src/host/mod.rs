//! Makes the host IR: the copies in, the launches of each section with their variants, and the copies out.

mod blocks;
mod early_ends;
mod kernels;
mod loops;
mod one_block;
pub mod skipped_stores;
mod time_tiles;
mod undo;
mod wavefronts;

use crate::decline::Result;
use crate::kir::{self, Module, Purpose};
use crate::mapped::{Mapped, MappedSection, Rewrite};
use crate::program::{Action, Expr, Figure, Kernel, KernelId, Memory, MemoryId, Pieces, Step, Symbol, Variant};
use crate::scop::Scop;
use crate::scratch::Group;
use crate::target::{Processor, TargetInfo};
use kernels::Kernels;
use offload_descriptor::IndexVec;

/// A general program's time tiles are made to save launches. With more points than this, their halos cost more.
const MOST_POINTS_IN_GENERAL_TIME_TILES: i128 = 1 << 18;

pub struct Host {
    pub kernels: IndexVec<KernelId, Kernel>,
    pub steps: Vec<Step>,
}

pub fn code(scop: &Scop<'_>, mapped: &Mapped, module: &Module, target: &TargetInfo) -> Result<Host> {
    let mut kernels = Kernels::new(scop, mapped, module, target);
    if target.has_windows {
        kernels.add_windows(scop, mapped)?;
    }
    let polls = Vec::from_iter(kernels.have_checks().then_some(Step::Do(Action::PollFlag)));
    let writer = Writer { scop, mapped, target, kernels, polls };
    // A call that does not fit the device finds that out before it copies anything.
    let mut steps: Vec<Step> = mapped.homes.memories.indices().map(|id| Step::Do(Action::Allocate(id))).collect();
    let mut written = Vec::new();
    for (id, memory) in mapped.homes.memories.iter_enumerated() {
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
    scop: &'a Scop<'a>,
    mapped: &'a Mapped,
    target: &'a TargetInfo,
    kernels: Kernels,
    /// What ends each iteration of a loop.
    polls: Vec<Step>,
}

/// Which functions stand for a kernel of the mapping.
#[derive(Clone, Copy)]
enum Run {
    Real,
    /// If one kernel has a dry run, all with checks do.
    Dry,
}

impl Writer<'_> {
    /// The launches, and what lets a replay find the `written` memories as they were.
    fn work(&self, written: &[MemoryId]) -> Result<Vec<Step>> {
        let mut launches = Vec::new();
        for (number, section) in self.mapped.sections.iter().enumerate() {
            launches.extend(self.section(number, section)?);
        }
        launches.push(Step::Do(Action::ReadFlag));
        let saves = written.iter().map(|&id| undo::save(self.scop, self.mapped, &self.kernels, id));
        let general = saves.chain(launches.clone()).collect();
        if !self.kernels.list.iter().any(|kernel| kernel.is_dry_run) {
            return Ok(general);
        }
        let mut checks_first = Vec::new();
        for section in &self.mapped.sections {
            checks_first.extend(self.general_code(section, Run::Dry)?);
        }
        checks_first.push(Step::Do(Action::ReadFlag));
        Ok(vec![Step::rather(undo::dry_runs_pay(&self.kernels), [checks_first, launches].concat(), general)])
    }

    fn section(&self, number: usize, section: &MappedSection) -> Result<Vec<Step>> {
        let rewritten = section.rewrite.as_ref().map(|rewrite| self.rewritten(number, rewrite));
        if section.is_replaced {
            return Ok(rewritten.unwrap_or_default());
        }
        let (mut general, mut variants) = (self.general_code(section, Run::Real)?, Vec::new());
        if let Some(kernel) = self.kernels.find(Purpose::Section(number, kir::Variant::OneBlock)) {
            variants.push(match (&section.one_block, &self.target.processor) {
                (Some(one_block), Processor::Gpu(gpu)) => {
                    let least_threads = if one_block.helped.is_empty() { gpu.warp } else { one_block.threads };
                    one_block::variant(&general, kernel, &self.kernels, least_threads)
                }
                _ => one_block::on_one_thread(&general, kernel, &self.kernels, &section.host.kernels),
            });
        }
        if section.host.kernels.iter().any(|kernel| self.mapped.strips.contains_key(kernel)) {
            general = vec![Step::InStrips(general)];
        }
        let is_small = Expr::from(Figure::MostPoints).at_most(MOST_POINTS_IN_GENERAL_TIME_TILES);
        variants.extend(rewritten.map(|body| Variant { condition: is_small, body }));
        Ok(if variants.is_empty() { general } else { vec![Step::Choose { variants, general }] })
    }

    fn rewritten(&self, section: usize, rewrite: &Rewrite) -> Vec<Step> {
        match rewrite {
            Rewrite::TimeTiles(tiling) => {
                time_tiles::launches(tiling, self.function_for(section, kir::Variant::TimeTiled), &self.polls)
            }
            Rewrite::Blocks(blocking) => {
                blocks::launches(blocking, &|variant| self.function_for(section, variant), &self.polls)
            }
            Rewrite::Wavefronts(fronts) => {
                wavefronts::launches(fronts, self.function_for(section, kir::Variant::Wavefronts), &self.polls)
            }
            Rewrite::FusedRows(fused) => {
                let args = [[0.into(), 0.into()], fused.rows.clone()].concat();
                vec![Step::launch(self.function_for(section, kir::Variant::FusedRows), args)]
            }
        }
    }

    fn function_for(&self, section: usize, variant: kir::Variant) -> KernelId {
        self.kernels.find(Purpose::Section(section, variant)).expect("each way to run a section has its functions")
    }

    fn general_code(&self, section: &MappedSection, run: Run) -> Result<Vec<Step>> {
        let call = |kernel: KernelId, args: &[Expr]| match self.mapped.groups.get(&kernel) {
            Some(group) => {
                Ok(vec![self.in_pieces(group, &args[2 * self.kernels.of_mapping(kernel).tile.len()..], run)])
            }
            None => {
                let launches = |args: &[Expr]| self.launches(kernel, args, run);
                early_ends::steps(self.scop, self.mapped, &self.kernels, (kernel, args), &launches)
            }
        };
        loops::steps(&section.host.code, &call, &self.polls)
    }

    /// `loops`: the values of the host's loops around the group.
    fn in_pieces(&self, group: &Group, loops: &[Expr], run: Run) -> Step {
        let in_loops = |expr: &Expr| {
            expr.substituted(&|symbol| {
                if let Symbol::Host(depth) = symbol { Some(loops[depth as usize].clone()) } else { None }
            })
        };
        let (depth, mut body) = (loops.len() as u32, Vec::new());
        for member in &group.members {
            let mut args: Vec<Expr> = member.ranges.iter().map(in_loops).chain(loops.iter().cloned()).collect();
            args[2 * member.axis..][..2].clone_from_slice(&Pieces::ends(depth));
            body.push(Step::when(in_loops(&member.is_launched), self.launches(member.kernel, &args, run)));
        }
        body.extend(self.polls.clone());
        let ([first, last], length) = (group.range.clone(), group.length.clone());
        Step::Pieces(Pieces { depth, first, last, most_length: length.clone(), length, body }.into())
    }

    /// The second stage of a kernel's reductions follows it, and takes the same call.
    fn launches(&self, kernel: KernelId, args: &[Expr], run: Run) -> Vec<Step> {
        let purposes = match run {
            Run::Real if self.target.has_windows => vec![Purpose::Kernel(kernel)],
            Run::Real => vec![Purpose::Kernel(kernel), Purpose::SecondStage(kernel)],
            Run::Dry => vec![Purpose::DryRun(kernel)],
        };
        let functions = purposes.into_iter().filter_map(|purpose| self.kernels.find(purpose));
        functions.map(|function| Step::launch(function, args.to_vec())).collect()
    }
}
