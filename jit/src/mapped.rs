//! Completes a mapping with all that its code needs from isl: where data lives, the host's loops, and each point's.

use crate::ast::{self, MappedKernel, Section};
use crate::blocking::{self, Blocking};
use crate::decline::Result;
use crate::estimate;
use crate::fused_rows::{self, FusedRows};
use crate::isl::UnionMap;
use crate::mapping::{Kernel, Mapping, Teamwork};
use crate::model::Model;
use crate::program::{KernelId, Strips};
use crate::promotion::{self, Homes};
use crate::scop::Scop;
use crate::scratch::{self, Group};
use crate::strips;
use crate::target::{Gpu, Processor, TargetInfo};
use crate::time_tiling::{self, TimeTiling};
use crate::wavefronts::{self, Wavefronts};
use offload_descriptor::IndexVec;
use std::collections::BTreeMap;

/// Of isl's operations, for the sections and again for the kernels.
pub const LIMIT: u64 = 1_500_000;
/// A kernel that is no search is cut only if it has this many operations. Less is over in about a millisecond on a GPU.
pub const LONG: i128 = 1 << 33;

pub struct Mapped {
    pub homes: Homes,
    pub kernels: IndexVec<KernelId, MappedKernel>,
    pub sections: Vec<MappedSection>,
    /// By their first kernels.
    pub groups: BTreeMap<KernelId, Group>,
    /// How a CPU may cut the launches of each kernel in a host loop.
    pub strips: BTreeMap<KernelId, Strips>,
}

/// A section of the host's code, with the other ways to run it.
pub struct MappedSection {
    pub host: Section,
    pub one_block: Option<OneBlock>,
    pub rewrite: Option<Rewrite>,
    /// Whether only the rewrite ever runs, so that the section's own kernels get no functions.
    pub is_replaced: bool,
}

/// All launches of a section can run in one block.
pub struct OneBlock {
    /// The most, unless some kernels are `helped`. Those have one point, and need all threads to copy their tiles.
    pub threads: u32,
    pub helped: Vec<KernelId>,
}

pub enum Rewrite {
    TimeTiles(TimeTiling),
    Blocks(Blocking),
    Wavefronts(Wavefronts),
    /// For this section and the next few, which have no rewrites of their own.
    FusedRows(FusedRows),
}

/// `constraints`: `Stmt[i] -> Stmt[j]`, the pairs whose order the mapping keeps. The model gains parameters for the
/// sizes of local arrays.
pub fn complete(
    model: &mut Model<'_>,
    mut mapping: Mapping,
    constraints: &UnionMap,
    target: &TargetInfo,
) -> Result<Mapped> {
    let isl = model.scop.isl;
    let (homes, groups, mut sections) = isl.limited(LIMIT, || {
        let Model { scop, extremes, captured, dependences, .. } = &mut *model;
        let mut homes = promotion::homes(scop, extremes, &mapping, captured.clone(), &dependences.live_in)?;
        let groups = scratch::share(scop, extremes, &mut mapping, &mut homes, constraints, target.scratch)?;
        let sections = sections(model, &mut mapping, &groups, &mut homes, constraints, target)?;
        Ok((homes, groups, sections))
    })?;
    let scop = &model.scop;
    let mut all_strips = BTreeMap::new();
    if let Processor::Cpu(_) = target.processor {
        for section in
            sections.iter().filter(|section| !section.is_replaced && !runs_in_pieces(&mapping, &section.host))
        {
            all_strips.extend(strips::find(scop, &mapping, &section.host, &homes, constraints)?);
        }
    }
    let kernels = isl.limited(LIMIT, || kernels(scop, mapping, &sections, &homes, target))?;
    if let Processor::Gpu(gpu) = &target.processor {
        for section in sections.iter_mut().filter(|section| !section.is_replaced && !target.has_windows) {
            section.one_block = one_block(scop, &kernels, &section.host, gpu);
        }
    }
    Ok(Mapped { homes, kernels, sections, groups, strips: all_strips })
}

/// The rewrites add the memories that they need to the homes.
fn sections(
    Model { scop, extremes, .. }: &mut Model<'_>,
    mapping: &mut Mapping,
    groups: &BTreeMap<KernelId, Group>,
    homes: &mut Homes,
    constraints: &UnionMap,
    target: &TargetInfo,
) -> Result<Vec<MappedSection>> {
    let mut fused = match (&target.processor, &target.fit) {
        (Processor::Gpu(gpu), Some(fit)) if gpu.has_usual_blocks() => {
            fused_rows::find(scop, mapping, constraints, fit, gpu)?
        }
        _ => Vec::new(),
    };
    let passes: Vec<KernelId> = fused.iter().flat_map(|rows| &rows.passes).map(|(id, _)| *id).collect();
    let groups: Vec<Vec<KernelId>> =
        groups.values().map(|group| group.members.iter().map(|member| member.kernel).collect()).collect();
    let mut sections = Vec::new();
    for host in ast::sections(scop, mapping, &groups)? {
        let starts_here = fused.iter().position(|rows| host.kernels == [rows.passes[0].0]);
        let mut rewrite = starts_here.map(|position| Rewrite::FusedRows(fused.remove(position)));
        if host.is_loop && !runs_in_pieces(mapping, &host) {
            if let Processor::Gpu(gpu) = &target.processor {
                rewrite = match time_tiling::tile(scop, mapping, &host, homes, constraints, gpu)? {
                    Some(tiling) => Some(Rewrite::TimeTiles(tiling)),
                    None => wavefronts::tile(scop, (mapping, &host), homes, constraints, gpu)?.map(Rewrite::Wavefronts),
                };
            }
            if rewrite.is_none() {
                rewrite = blocking::block(scop, extremes, (mapping, &host), homes, target)?.map(Rewrite::Blocks);
            }
        }
        // A general program chooses at each call, unless the loop is blocked.
        let is_replaced = matches!(rewrite, Some(Rewrite::Blocks(_)))
            || (target.fit.is_some() && (rewrite.is_some() || host.kernels.iter().any(|id| passes.contains(id))));
        sections.push(MappedSection { host, one_block: None, rewrite, is_replaced });
    }
    Ok(sections)
}

fn kernels(
    scop: &Scop<'_>,
    mapping: Mapping,
    sections: &[MappedSection],
    homes: &Homes,
    target: &TargetInfo,
) -> Result<IndexVec<KernelId, MappedKernel>> {
    let mut kernels = IndexVec::new();
    for (id, mut kernel) in mapping.kernels.into_iter_enumerated() {
        // Fused rows are made of their kernels.
        let is_unused =
            |section: &MappedSection| section.is_replaced && section.host.is_loop && section.host.kernels.contains(&id);
        kernel.may_end_early = may_end_early(scop, &kernel);
        kernels.push(if sections.iter().any(is_unused) {
            MappedKernel::replaced(kernel)
        } else {
            MappedKernel::promoted(scop, kernel, homes, &target.switches)?
        });
    }
    Ok(kernels)
}

/// Whether the kernel's launches may be cut at all. A fitted kernel that is not cut knows its whole range.
fn may_end_early(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    let is_search = kernel.statements.iter().any(|&statement| scop.statements[statement].is_search);
    let operations = estimate::of_statements(scop, &kernel.statements, &|_| true);
    let is_long = scop.facts(&operations).range.high >= LONG;
    let may_fail = scop.live_statements().into_iter().any(|statement| scop.may_fail(statement));
    // The host polls between the launches of a loop.
    kernel.host.is_empty() && (scop.tables.params.fit.is_none() || is_search || (is_long && may_fail))
}

/// Such a section has no other way to run.
fn runs_in_pieces(mapping: &Mapping, section: &Section) -> bool {
    section.kernels.iter().any(|&id| mapping.kernels[id].piece_axis.is_some())
}

fn one_block(
    scop: &Scop<'_>,
    kernels: &IndexVec<KernelId, MappedKernel>,
    section: &Section,
    gpu: &Gpu,
) -> Option<OneBlock> {
    let needs_own_launch =
        |kernel: &Kernel| kernel.has_set_sizes || !kernel.reductions.is_empty() || kernel.piece_axis.is_some();
    if !section.is_loop || section.kernels.iter().any(|&id| needs_own_launch(&kernels[id].kernel)) {
        return None;
    }
    let (mut one_block, mut room) =
        (OneBlock { threads: gpu.max_threads, helped: Vec::new() }, i128::from(gpu.shared_bytes));
    for &id in &section.kernels {
        let MappedKernel { kernel, promotion, .. } = &kernels[id];
        let bytes: i128 = promotion.tiles.iter().flatten().map(|tile| tile.bytes(scop)).sum();
        if let (Teamwork::Helpers(threads), true) = (kernel.teamwork, kernel.axes.is_empty() && bytes <= room) {
            (one_block.threads, room) = (threads, room - bytes);
            one_block.helped.push(id);
        }
    }
    Some(one_block)
}
