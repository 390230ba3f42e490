//! Sizes for a kernel with few points, each of which runs a long loop in order, as in an exact product of a matrix and a
//! vector.
//!
//! One thread for each point could not keep enough loads in flight. So a block takes only a few points, and all its
//! threads load the next chunk for those.

use super::{Operand, extent, instructions, length_of, operands};
use crate::fit::Fit;
use crate::mapping::{Kernel, Step, Teamwork};
use crate::schedule::Tree;
use crate::scop::Scop;
use crate::target::Gpu;

const THREADS: u32 = Gpu::USUAL_THREADS;
/// With more points than this for each multiprocessor, their own threads are enough.
const MOST_POINTS: u64 = 256;
/// With this many threads for each multiprocessor, each may take a run of points.
const POINTS_FOR_RUNS: u64 = 1024;
const RUN: u32 = 4;
const MOST_INSTRUCTIONS_IN_RUNS: u32 = 60;
/// A shorter loop does not repay the barriers.
const SHORTEST_LOOP: u64 = 64;
/// What the tiles of one chunk should take.
const CHUNK_BYTES: u32 = 36 << 10;
const LONGEST_CHUNK: u32 = 512;
const SHORTEST_CHUNK: u32 = 16;
/// Points that lie side by side in memory should fill this many bytes.
const LEAST_ROW_BYTES: u32 = 64;
/// The threads, points and chunk of an eager fit.
const EAGER: [u32; 3] = [32, 4, 8];

/// Whether a nest with no parallel loop is two loops, of which the inner is long. If the outer is the host's, then helpers
/// can load for the inner.
pub fn has_long_inner_chain(scop: &Scop<'_>, tree: &Tree) -> bool {
    let (Some(fit), Tree::Band(members, child)) = (&scop.tables.params.fit, tree) else { return false };
    let inside = Tree::band(members[1..].to_vec(), (**child).clone());
    let is_long = |part: &Tree| matches!(part, Tree::Band(inner, _) if fit.is_eager || extent(scop, &inner[0]) >= 8 * SHORTEST_LOOP);
    let is_flat = inside.statements().into_iter().all(|statement| inside.rows_of(statement).len() <= 1);
    is_flat && !members[0].is_parallel() && inside.into_parts().iter().any(is_long)
}

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit) {
    let points = kernel.axes.first().map_or(1, |axis| extent(scop, &axis.member));
    let length = kernel.phases.iter().map(|phase| length_of(scop, kernel, phase)).max().unwrap_or(0);
    let multiprocessors = u64::from(fit.multiprocessors);
    if !fit.is_eager && points >= u64::from(RUN) * POINTS_FOR_RUNS * multiprocessors {
        return with_runs(scop, kernel, length);
    }
    if !fit.is_eager && (points > MOST_POINTS * multiprocessors || length < SHORTEST_LOOP) {
        return;
    }
    let mut operands: Vec<_> = kernel.phases.iter().flat_map(|phase| operands(scop, kernel, phase)).collect();
    operands.retain(|operand| operand.reads > 0 || operand.steps.first() != Some(&Step::Near));

    let side_by_side = operands.iter().filter(|operand| operand.steps.first() == Some(&Step::Near));
    let least = side_by_side.map(|operand| LEAST_ROW_BYTES / operand.bytes).max().unwrap_or(1);
    let streams = operands.iter().any(|operand| operand.steps.first().is_some_and(|&step| step != Step::Stays));
    // Of two blocks on a multiprocessor, one can load while the other waits at a barrier.
    let blocks = if streams { 2 * multiprocessors } else { multiprocessors };
    let tile = (points.div_ceil(blocks).next_power_of_two() as u32).clamp(least, THREADS);
    let width = |step: Option<&Step>| if step.is_some_and(|&step| step != Step::Stays) { tile } else { 1 };
    let bytes: u32 = operands.iter().map(|operand| operand.bytes * operand.depth * width(operand.steps.first())).sum();
    // A long loop should have a few chunks, so that most of their loads are hidden.
    let longest = (length / 4).clamp(128, LONGEST_CHUNK.into()).min(length.next_power_of_two()) as u32;
    let chunk = 1 << (CHUNK_BYTES / bytes.max(1)).min(longest).max(SHORTEST_CHUNK).ilog2();

    let [threads, tile, chunk] = if fit.is_eager { EAGER } else { [THREADS, tile, chunk] };
    (kernel.teamwork, kernel.chunk) = (Teamwork::Helpers(threads), chunk);
    // Left to itself, the assembler would save registers by loading each operand just before it is needed.
    kernel.resident_blocks = Some(if points.div_ceil(tile.into()) > multiprocessors { 2 } else { 1 });
    if let Some(axis) = kernel.axes.first_mut() {
        (axis.tile, axis.threads) = (tile, threads);
    }
}

/// With points to spare, a thread takes several neighbours if those share what they read, as in a filter.
fn with_runs(scop: &Scop<'_>, kernel: &mut Kernel, length: u64) {
    let operands: Vec<_> = kernel.phases.iter().flat_map(|phase| operands(scop, kernel, phase)).collect();
    let is_close = |operand: &Operand| !operand.is_written && operand.steps[0] != Step::Far;
    let is_flat = |phase: &Tree| phase.statements().into_iter().all(|statement| phase.rows_of(statement).len() <= 1);
    let is_short = instructions(scop, &kernel.statements, |_| true) <= MOST_INSTRUCTIONS_IN_RUNS
        && instructions(scop, &kernel.statements, |inst| inst.is_uncounted_loop()) == 0;
    let is_shared = operands.iter().any(|operand| operand.steps[0] == Step::Stays);
    if is_shared && operands.iter().all(is_close) && is_short && kernel.phases.iter().all(is_flat) {
        let axis = &mut kernel.axes[0];
        (axis.threads, axis.run, axis.tile) = (THREADS / 2, RUN, THREADS / 2 * RUN);
        (kernel.teamwork, kernel.chunk) = (Teamwork::Vectors, length.next_power_of_two().min(32) as u32);
    }
}
