//! Chooses tiles for a CPU. A block is one thread's task, and its innermost loop runs along x.

use super::boxes::is_over_boxes;
use super::patterns::{reuses_along_both_axes, runs_in_step};
use super::{Block, Kernel, MAX_PARTIALS, Method, Movement, Step};
use crate::schedule::Tree;
use crate::scop::{Scop, StmtId};
use crate::target::Cpu;

/// Enough independent recurrences to hide the latency of one.
const INTERLEAVED: u32 = 8;

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, &Cpu { vector_bytes, cache_bytes, .. }: &Cpu) {
    let has_loops = kernel.has_loops();
    kernel.block = Block::Loops;
    if !has_loops {
        // Each phase is a pass over the tile, and statements without loops need only one.
        kernel.phases = vec![Tree::sequence(std::mem::take(&mut kernel.phases))];
    }
    let types = scop.references_by_array(&kernel.statements).into_keys().map(|array| scop.region.arrays[array].ty);
    let bytes = types.map(|ty| ty.bytes() as u32).max().unwrap_or(8).max(4);
    // Three operands of this side fill the cache.
    let side = ((cache_bytes / 3 / bytes).isqrt() / 48 * 48).clamp(48, 288);
    let tiles = match kernel.axes.len() {
        0 => Vec::new(),
        1 if kernel.statements.iter().any(|&at| scop.statements[at].is_coarse()) => vec![1],
        1 if is_over_boxes(kernel) => {
            kernel.block = Block::Points;
            vec![1]
        }
        count
            if has_loops
                && strides_along_x(scop, kernel)
                && (count == 1 || !reuses_along_both_axes(scop, kernel))
                && only_sums_integers(scop, kernel) =>
        {
            kernel.block = Block::Points;
            vec![2 * INTERLEAVED, INTERLEAVED, 1]
        }
        1 if has_loops && strides_along_x(scop, kernel) => {
            if has_small_state(scop, kernel) {
                kernel.block = Block::RegisterTiles([INTERLEAVED, 1]);
            }
            vec![2 * INTERLEAVED]
        }
        1 => vec![if has_loops { 2048 / bytes } else { 8192 }],
        _ if reuses_along_both_axes(scop, kernel)
            && (kernel.strip.is_some() || runs_in_step(scop, kernel, 0))
            && has_small_state(scop, kernel) =>
        {
            kernel.block = Block::RegisterTiles([2 * vector_bytes / bytes, if vector_bytes > 32 { 8 } else { 6 }]);
            vec![side / 32 * 32 + 32, side, 1]
        }
        _ if has_loops && strides_along_x(scop, kernel) => vec![INTERLEAVED, 16, 1],
        _ if has_loops => vec![1024 / bytes, 24, 1],
        _ if strides_along_x(scop, kernel) => vec![64, 64, 1],
        2 => vec![4096, 32],
        _ => vec![4096, 64, 2],
    };
    for (axis, tile) in kernel.axes.iter_mut().zip(tiles) {
        axis.tile = tile;
        axis.max_blocks = 1 << 20;
    }
    kernel.chunk = side;
    kernel.shared_budget = if kernel.block == Block::Points { 0 } else { 4 * cache_bytes };
}

/// A block leaves one partial result or histogram, so there may not be many.
pub fn choose_for_reductions(scop: &Scop<'_>, kernel: &mut Kernel) {
    let has_bins = kernel.reductions.iter().any(|reduction| matches!(reduction.method, Method::Atomic));
    let blocks: &[u32] = match (kernel.axes.len(), has_bins) {
        (1, false) => &[MAX_PARTIALS],
        (_, false) => &[4, 16, 16],
        (1, true) => &[64],
        (_, true) => &[1, 32, 4],
    };
    kernel.axes.iter_mut().zip(blocks).for_each(|(axis, &blocks)| axis.max_blocks = blocks);
    // Its launches cannot be cut, so a few thousand points that take long must make several tiles.
    if let Some(last) = kernel.axes.last_mut()
        && kernel
            .statements
            .iter()
            .any(|&at| crate::ir::any(&scop.statements[at].body, &crate::ir::Inst::is_uncounted_loop))
    {
        last.tile = last.tile.min(64);
    }
    kernel.block = Block::Loops;
    kernel.shared_budget = 0;
}

/// Whether all that a point's loops do is to accumulate integers, so that the C compiler can vectorise those loops.
fn only_sums_integers(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    let only_sums = |statement: StmtId| {
        let is_sum = |access| scop.statements[statement].updates.iter().any(|update| update.store == access);
        let mut writes = scop.references_in(&[statement]).into_iter().filter(|(_, at)| at.is_write());
        !scop.may_fail(statement)
            && writes.all(|(access, at)| is_sum(access) && !scop.region.arrays[scop.array_of(at)].ty.is_float())
    };
    kernel
        .phases
        .iter()
        .all(|phase| phase.statements().into_iter().all(|at| !kernel.repeats(scop, phase, at) || only_sums(at)))
}

/// The vector loop of a register tile runs its points at once, so they may share no array of a statement's own.
fn has_small_state(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    let is_plain = |inst: &crate::ir::Inst| {
        inst.element().is_none_or(|element| element.access.is_some_and(|access| scop.references.contains_key(&access)))
    };
    kernel.statements.iter().all(|&at| {
        !scop.statements[at].is_independent() && !crate::ir::any(&scop.statements[at].body, &|inst| !is_plain(inst))
    })
}

/// Whether some reference jumps from one point to the next along x, and passes `test` given its step along y.
fn jumps_along_x(scop: &Scop<'_>, kernel: &Kernel, test: impl Fn(Option<Step>) -> bool) -> bool {
    kernel.phases.iter().any(|phase| {
        let tree = kernel.tree_of(phase);
        let movement = Movement::new(scop, &kernel.host, &tree);
        scop.references_in(&phase.statements()).iter().any(|(_, at)| {
            let step = |axis: usize| kernel.axes.get(axis).map(|axis| movement.step(at, &axis.member));
            !scop.region.is_local(scop.array_of(at)) && step(0) == Some(Step::Far) && test(step(1))
        })
    })
}

/// Leaves out what is the same for all rows of the tile, since that is packed.
fn strides_along_x(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    jumps_along_x(scop, kernel, |along_y| along_y != Some(Step::Stays))
}
