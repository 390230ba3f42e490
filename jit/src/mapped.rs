//! Completes a mapping with all that its code needs from isl: where data lives, the host's loops, and each point's.

use crate::ast::{self, HostStage, MappedKernel};
use crate::decline::Result;
use crate::isl::UnionMap;
use crate::mapping::Mapping;
use crate::model::Model;
use crate::program::{KernelId, Strips};
use crate::promotion::{self, Homes};
use crate::strips;
use crate::target::{Gpu, Processor, TargetInfo};
use crate::time_tiling::{self, TimeTiling};
use offload_descriptor::IndexVec;
use std::collections::BTreeMap;

/// Of isl's operations, for the stages and again for the kernels.
const LIMIT: u64 = 1_500_000;

pub struct Mapped {
    pub homes: Homes,
    pub kernels: IndexVec<KernelId, MappedKernel>,
    pub stages: Vec<MappedStage>,
    /// How a CPU may cut the launches of each kernel in a host loop.
    pub strips: BTreeMap<KernelId, Strips>,
}

/// One step of the host's plan, with the other ways in which a GPU may run it.
pub struct MappedStage {
    pub host: HostStage,
    /// The most threads, if all its launches can run in one block.
    pub threads_in_one_block: Option<u32>,
    pub time_tiling: Option<TimeTiling>,
}

/// `constraints`: `Stmt[i] -> Stmt[j]`, the pairs whose order the mapping keeps. The model gains parameters for the
/// sizes of local arrays.
pub fn complete(
    model: &mut Model<'_>,
    mapping: Mapping,
    constraints: &UnionMap,
    target: &TargetInfo,
) -> Result<Mapped> {
    let isl = model.scop.isl;
    let (homes, stages) = isl.limited(LIMIT, || homes_and_stages(model, &mapping, constraints, target))?;
    let scop = &model.scop;
    let mut all_strips = BTreeMap::new();
    if let Processor::Cpu(_) = target.processor {
        for (number, stage) in stages.iter().enumerate() {
            all_strips.extend(strips::find(scop, &mapping, number, &stage.host, &homes, constraints)?);
        }
    }
    let kernels = isl.limited(LIMIT, || {
        let mut kernels = IndexVec::new();
        for kernel in mapping.kernels {
            let promotion = promotion::promote(scop, &kernel, &homes, &target.switches)?;
            kernels.push(MappedKernel::new(scop, kernel, promotion)?);
        }
        Ok(kernels)
    })?;
    Ok(Mapped { homes, kernels, stages, strips: all_strips })
}

/// These go together, since a time tile adds spare copies to the homes.
fn homes_and_stages(
    model: &mut Model<'_>,
    mapping: &Mapping,
    constraints: &UnionMap,
    target: &TargetInfo,
) -> Result<(Homes, Vec<MappedStage>)> {
    let Model { scop, extremes, captured, dependences, .. } = model;
    let mut homes = promotion::homes(scop, extremes, mapping, captured.clone(), &dependences.live_in)?;
    let mut stages = Vec::new();
    for host in ast::stages(scop, mapping)? {
        let mut stage = MappedStage { host, threads_in_one_block: None, time_tiling: None };
        if let Processor::Gpu(gpu) = &target.processor {
            stage.threads_in_one_block = threads_in_one_block(mapping, &stage.host, gpu);
            stage.time_tiling = time_tiling::tile(scop, mapping, &stage.host, &mut homes, constraints, gpu)?;
        }
        stages.push(stage);
    }
    Ok((homes, stages))
}

fn threads_in_one_block(mapping: &Mapping, stage: &HostStage, gpu: &Gpu) -> Option<u32> {
    let needs_own_launch =
        |&id: &KernelId| mapping.kernels[id].has_set_sizes || !mapping.kernels[id].reductions.is_empty();
    (stage.is_loop && !stage.kernels.iter().any(needs_own_launch)).then_some(gpu.max_threads)
}
