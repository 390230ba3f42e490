//! Sizes for a kernel with few points, each of which runs a long loop in order, as in an exact product of a matrix and a
//! vector.
//!
//! One thread for each point could not keep enough loads in flight. So a block takes only a few points, and all its
//! threads load the next chunk for those.

use super::{extent, operands};
use crate::fit::Fit;
use crate::mapping::{Kernel, Step, Teamwork, outer_loop};
use crate::scop::Scop;

const THREADS: u32 = 256;
/// With more points than this for each multiprocessor, their own threads are enough.
const MOST_POINTS: u64 = 256;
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

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit) {
    let points = kernel.axes.first().map_or(1, |axis| extent(scop, &axis.member));
    let length = kernel.phases.iter().filter_map(outer_loop).map(|outer| extent(scop, outer)).max().unwrap_or(0);
    let multiprocessors = u64::from(fit.multiprocessors);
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
    let longest = LONGEST_CHUNK.min((length / 4).max(1).next_power_of_two().min(u32::MAX.into()) as u32);
    let chunk = 1 << (CHUNK_BYTES / bytes.max(1)).min(longest).max(SHORTEST_CHUNK).ilog2();

    let [threads, tile, chunk] = if fit.is_eager { EAGER } else { [THREADS, tile, chunk] };
    (kernel.teamwork, kernel.chunk) = (Teamwork::Helpers(threads), chunk);
    if let Some(axis) = kernel.axes.first_mut() {
        (axis.tile, axis.threads) = (tile, threads);
    }
}
