//! Completes a mapping with all that its code needs from isl: where data lives, the host's loops, and each point's.

use crate::ast::{self, MappedKernel, Section};
use crate::decline::Result;
use crate::host::early_ends;
use crate::isl::UnionMap;
use crate::mapping::Mapping;
use crate::model::Model;
use crate::program::{KernelId, Strips};
use crate::promotion::{self, Homes};
use crate::scop::Scop;
use crate::scratch::{self, Group};
use crate::strips;
use crate::target::{Gpu, Processor, TargetInfo};
use crate::time_tiling::{self, TimeTiling};
use offload_descriptor::IndexVec;
use std::collections::BTreeMap;

/// Of isl's operations, for the sections and again for the kernels.
const LIMIT: u64 = 1_500_000;

pub struct Mapped {
    pub homes: Homes,
    pub kernels: IndexVec<KernelId, MappedKernel>,
    pub sections: Vec<MappedSection>,
    /// By their first kernels.
    pub groups: BTreeMap<KernelId, Group>,
    /// How a CPU may cut the launches of each kernel in a host loop.
    pub strips: BTreeMap<KernelId, Strips>,
}

/// A section of the host's code, with the other ways in which a GPU may run it.
pub struct MappedSection {
    pub host: Section,
    /// The most threads, if all its launches can run in one block.
    pub threads_in_one_block: Option<u32>,
    pub time_tiling: Option<TimeTiling>,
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
    let (homes, groups, sections) = isl.limited(LIMIT, || {
        let Model { scop, extremes, captured, dependences, .. } = &mut *model;
        let mut homes = promotion::homes(scop, extremes, &mapping, captured.clone(), &dependences.live_in)?;
        let groups = scratch::share(scop, extremes, &mut mapping, &mut homes, constraints, target.scratch)?;
        let sections = sections(scop, &mapping, &groups, &mut homes, constraints, target)?;
        Ok((homes, groups, sections))
    })?;
    let scop = &model.scop;
    let mut all_strips = BTreeMap::new();
    if let Processor::Cpu(_) = target.processor {
        for section in sections.iter().filter(|section| !runs_in_pieces(&mapping, &section.host)) {
            all_strips.extend(strips::find(scop, &mapping, &section.host, &homes, constraints)?);
        }
    }
    let kernels = isl.limited(LIMIT, || {
        let mut kernels = IndexVec::new();
        for mut kernel in mapping.kernels {
            let promotion = promotion::promote(scop, &kernel, &homes, &target.switches)?;
            if promotion.tiles.iter().all(Vec::is_empty) {
                kernel.dismiss_helpers();
            }
            kernel.may_end_early = early_ends::are_possible(scop, &kernel);
            kernels.push(MappedKernel::new(scop, kernel, promotion)?);
        }
        Ok(kernels)
    })?;
    Ok(Mapped { homes, kernels, sections, groups, strips: all_strips })
}

/// A time tile adds spare copies to the homes.
fn sections(
    scop: &Scop<'_>,
    mapping: &Mapping,
    groups: &BTreeMap<KernelId, Group>,
    homes: &mut Homes,
    constraints: &UnionMap,
    target: &TargetInfo,
) -> Result<Vec<MappedSection>> {
    let groups: Vec<Vec<KernelId>> =
        groups.values().map(|group| group.members.iter().map(|member| member.kernel).collect()).collect();
    let mut sections = Vec::new();
    for host in ast::sections(scop, mapping, &groups)? {
        let mut section = MappedSection { host, threads_in_one_block: None, time_tiling: None };
        if let Processor::Gpu(gpu) = &target.processor
            && !runs_in_pieces(mapping, &section.host)
        {
            section.threads_in_one_block = threads_in_one_block(mapping, &section.host, gpu);
            section.time_tiling = time_tiling::tile(scop, mapping, &section.host, homes, constraints, gpu)?;
        }
        sections.push(section);
    }
    Ok(sections)
}

/// Such a section has no other way to run.
fn runs_in_pieces(mapping: &Mapping, section: &Section) -> bool {
    section.kernels.iter().any(|&id| mapping.kernels[id].piece_axis.is_some())
}

fn threads_in_one_block(mapping: &Mapping, section: &Section, gpu: &Gpu) -> Option<u32> {
    let needs_own_launch =
        |&id: &KernelId| mapping.kernels[id].has_set_sizes || !mapping.kernels[id].reductions.is_empty();
    (section.is_loop && !section.kernels.iter().any(needs_own_launch)).then_some(gpu.max_threads)
}
