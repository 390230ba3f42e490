//! Sizes for a kernel whose points share what their loops read, as in a product of matrices or a convolution.
//!
//! A thread with more points loads less for each operation, but needs more registers and leaves fewer blocks to share
//! out. A small model of a multiprocessor weighs that for each shape.

use super::{Operand, extent, instructions, length_of, operands};
use crate::fit::Fit;
use crate::ir::{Inst, Op};
use crate::mapping::{Kernel, Step, Teamwork, WARP_TILE, outer_loop};
use crate::schedule::Tree;
use crate::scop::{Scop, StmtId};
use crate::target::{Gpu, L2_BYTES_PER_CYCLE, VECTOR_BYTES};

/// Along x and y. None has more than the usual number of threads.
const BLOCKS: [[u32; 2]; 12] =
    [[16, 16], [16, 8], [8, 16], [8, 8], [32, 8], [8, 32], [32, 4], [32, 2], [4, 32], [2, 64], [64, 2], [128, 1]];
const REPEATS: [u32; 5] = [1, 2, 4, 6, 8];
const CHUNKS: [u32; 5] = [32, 16, 8, 4, 2];
const MOST_POINTS: u32 = 64;
/// For one iteration of the loop, and all points of a thread.
const MOST_INSTRUCTIONS: u32 = 1600;

/// Of one multiprocessor.
const SCHEDULERS: f64 = 4.0;
const REGISTERS: u32 = 1 << 16;
const SHARED_BYTES: u32 = 160 << 10;
/// Of one thread: the most that it can have, and what it needs for its addresses and counters.
const MOST_REGISTERS: u32 = 224;
const OTHER_REGISTERS: u32 = 24;
/// Instructions of each warp in each chunk, beside those that copy.
const CHUNK_OVERHEAD: f64 = 40.0;
/// Iterations that the start and the end of a block are as long as.
const BLOCK_OVERHEAD: f64 = 24.0;

/// A single launch this short takes less than the call around it. Of such shapes, the one that loads least is taken.
const UNNOTICED_CYCLES: f64 = 18_000.0;

#[derive(Clone, Copy)]
struct Shape {
    threads: [u32; 3],
    repeats: [u32; 3],
    chunk: u32,
}

struct Problem {
    extents: [u64; 3],
    steps: u64,
    operands: Vec<Operand>,
    /// Of the widest operand.
    bytes: u32,
    /// Arithmetic instructions of one point in one iteration, and the cycles that each keeps its unit busy.
    operations: u32,
    cycles_of_each: f64,
    length: u32,
    /// Whether blocks differ in their work, as over a triangle.
    is_uneven: bool,
    multiprocessors: u32,
    shared_budget: u32,
    warp: u32,
}

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit, gpu: &Gpu) {
    let Some(problem) = Problem::new(scop, kernel, fit, gpu) else { return };
    let costs = problem.shapes().filter_map(|shape| Some((problem.cycles(shape)?, shape)));
    let best = if fit.is_eager {
        // A large call's kind of shape, on a tile that small calls fill.
        costs
            .map(|(_, shape)| shape)
            .find(|shape| shape.threads[..2] == [8, 8] && shape.repeats[..2] == [problem.run(4), 2] && shape.chunk == 4)
    } else {
        let unnoticed = if kernel.host.is_empty() && kernel.strip.is_none() { UNNOTICED_CYCLES } else { 0.0 };
        let rank = |&(cycles, shape): &(f64, Shape)| [cycles.max(unnoticed), problem.traffic(shape), cycles];
        costs.min_by_key(|cost| rank(cost).map(|figure| figure as u64)).map(|(_, shape)| shape)
    };
    let Some(shape) = best else { return };
    for (number, axis) in kernel.axes.iter_mut().enumerate() {
        (axis.threads, axis.tile) = (shape.threads[number], shape.tile(number));
        axis.run = problem.run(shape.repeats[number]);
    }
    kernel.chunk = shape.chunk;
    kernel.teamwork = if problem.has_warp_tiles(shape) { Teamwork::WarpTiles } else { Teamwork::Vectors };
}

impl Shape {
    fn tile(self, axis: usize) -> u32 {
        self.threads[axis] * self.repeats[axis]
    }

    fn threads(self) -> u32 {
        self.threads.iter().product()
    }

    fn points(self) -> u32 {
        self.repeats.iter().product()
    }
}

impl Operand {
    fn moving_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|&axis| self.steps[axis] != Step::Stays)
    }

    /// What a block needs for one iteration. Several reads of neighbours need a margin.
    fn footprint(&self, shape: Shape) -> u32 {
        let margin = if self.reads > self.depth { 2 } else { 0 };
        self.moving_axes().map(|axis| shape.tile(axis) + margin).product::<u32>() * self.depth * self.bytes
    }
}

impl Problem {
    /// `None` unless some operand is the same for several points.
    fn new(scop: &Scop<'_>, kernel: &Kernel, fit: &Fit, gpu: &Gpu) -> Option<Self> {
        let operands: Vec<Operand> = kernel.phases.iter().flat_map(|phase| operands(scop, kernel, phase)).collect();
        let looping: Vec<&Tree> = kernel.phases.iter().filter(|phase| outer_loop(phase).is_some()).collect();
        let is_deep = |phase: &&Tree| phase.statements().into_iter().any(|at| phase.rows_of(at).len() > 1);
        let is_shared = |operand: &Operand| !operand.is_written && operand.steps.contains(&Step::Stays);
        let is_irregular = instructions(scop, &kernel.statements, |inst| inst.is_uncounted_loop()) > 0;
        if !operands.iter().any(is_shared) || looping.iter().any(is_deep) || is_irregular {
            return None;
        }
        let repeating = |phase: &Tree| {
            phase.statements().into_iter().filter(|&at| kernel.repeats(scop, phase, at)).collect::<Vec<_>>()
        };
        let hot: Vec<StmtId> = kernel.phases.iter().flat_map(repeating).collect();
        let count =
            |test: fn(Op) -> bool| instructions(scop, &hot, |inst| matches!(inst, Inst::Set { op, .. } if test(*op)));
        let fused =
            if scop.region.options.reassociate { count(|op| op == Op::Mul).min(count(|op| op == Op::Add)) } else { 0 };
        let counters =
            hot.iter().flat_map(|&at| &scop.statements[at].counters).filter_map(|at| scop.tables.counters.get(at));
        let bytes = operands.iter().map(|operand| operand.bytes).max()?;
        let is_single = hot
            .iter()
            .flat_map(|&at| scop.references_in(&[at]))
            .all(|(_, at)| scop.region.arrays[scop.array_of(at)].ty == crate::ir::Scalar::F32);
        Some(Self {
            extents: [0, 1, 2].map(|axis| kernel.axes.get(axis).map_or(1, |axis| extent(scop, &axis.member))),
            steps: looping.iter().map(|phase| length_of(scop, kernel, phase)).sum::<u64>().max(1),
            operations: (count(|op| op != Op::Copy) - fused).max(1),
            cycles_of_each: if is_single { 1.0 } else { 2.0 },
            length: instructions(scop, &kernel.statements, |_| true).max(1),
            is_uneven: counters.into_iter().any(|ends| !ends.first.is_invariant() || !ends.last.is_invariant()),
            operands,
            bytes,
            multiprocessors: fit.multiprocessors,
            shared_budget: kernel.shared_budget,
            warp: gpu.warp,
        })
    }

    fn shapes(&self) -> impl Iterator<Item = Shape> {
        let depths = REPEATS.into_iter().filter(|&depth| u64::from(depth) <= self.extents[2]);
        let planes = REPEATS.into_iter().flat_map(|x| REPEATS.map(|y| [x, y]));
        let repeats = depths.flat_map(move |z| planes.clone().map(move |[x, y]| [x, y, z]));
        repeats.flat_map(|repeats| {
            BLOCKS.into_iter().flat_map(move |[x, y]| CHUNKS.map(|chunk| Shape { threads: [x, y, 1], repeats, chunk }))
        })
    }

    /// The longest vector that divides a thread's points along an axis.
    fn run(&self, repeats: u32) -> u32 {
        (VECTOR_BYTES / self.bytes.max(4)).min(1 << repeats.trailing_zeros())
    }

    /// They pay if one operand is shared along x and another along y.
    fn has_warp_tiles(&self, shape: Shape) -> bool {
        let is_shared = |axis: usize| {
            self.operands.iter().any(|it| it.steps[axis] == Step::Stays && it.steps[1 - axis] != Step::Stays)
        };
        self.warp == WARP_TILE[0] * WARP_TILE[1]
            && (0..2).all(|axis| shape.threads[axis].is_multiple_of(WARP_TILE[axis]) && is_shared(axis))
    }

    fn tiles(&self, shape: Shape) -> f64 {
        (0..3).map(|axis| self.extents[axis].div_ceil(shape.tile(axis).into()) as f64).product()
    }

    /// The bytes that all blocks load for one iteration.
    fn traffic(&self, shape: Shape) -> f64 {
        self.tiles(shape) * f64::from(self.operands.iter().map(|operand| operand.footprint(shape)).sum::<u32>())
    }

    /// Of the whole launch, or `None` if the shape needs more than a block can have.
    fn cycles(&self, shape: Shape) -> Option<f64> {
        let (threads, words) = (shape.threads(), self.bytes.div_ceil(4));
        let bytes_of_step: u32 = self.operands.iter().map(|operand| operand.footprint(shape)).sum();
        let shared = bytes_of_step * shape.chunk;
        let held: u32 =
            self.operands.iter().map(|it| it.moving_axes().map(|axis| shape.repeats[axis]).product::<u32>()).sum();
        let registers = (shape.points() + 2 * held) * words + shared.div_ceil(4 * threads) + OTHER_REGISTERS;
        let fits = shape.points() <= MOST_POINTS && shape.points() * self.length <= MOST_INSTRUCTIONS;
        if !fits || registers > MOST_REGISTERS || shared * 9 / 8 > self.shared_budget || shared > 128 * threads {
            return None;
        }
        let sides = if 2 * shared * 9 / 8 <= self.shared_budget { 2 } else { 1 };
        let resident = (REGISTERS / (registers * threads)).min(SHARED_BYTES / (sides * shared).max(1)).max(1);

        let even_share = self.tiles(shape) / f64::from(self.multiprocessors);
        let share = if self.is_uneven { (even_share / 2.0 + 0.6).max(1.0) } else { even_share.ceil() };
        let warps = f64::from(threads.div_ceil(self.warp));
        // Each scheduler needs a few warps to hide their waits.
        let warps_of_scheduler = share.min(resident.into()) * warps / SCHEDULERS;
        let efficiency = warps_of_scheduler / (warps_of_scheduler + 0.3) / if sides == 1 { 1.03 } else { 1.0 };
        let of_step = (warps / SCHEDULERS * self.cycles_of_warp(shape, bytes_of_step))
            .max(f64::from(bytes_of_step) / L2_BYTES_PER_CYCLE);
        let steps = self.steps.next_multiple_of(shape.chunk.into()) as f64 + BLOCK_OVERHEAD;
        Some(share * steps * of_step / efficiency)
    }

    /// For one iteration, on one scheduler.
    fn cycles_of_warp(&self, shape: Shape, bytes_of_step: u32) -> f64 {
        let (mut loads, mut passes) = (0.0, 0.0);
        for operand in &self.operands {
            let elements =
                f64::from(operand.reads * operand.moving_axes().map(|axis| shape.repeats[axis]).product::<u32>());
            let width = operand.moving_axes().next().map_or(1, |axis| self.run(shape.repeats[axis]));
            let words = f64::from((width * operand.bytes).div_ceil(4));
            let is_paired = self.has_warp_tiles(shape) || operand.steps[0] == Step::Stays;
            loads += elements / f64::from(width);
            passes += elements / f64::from(width) * if is_paired { (words / 2.0).max(1.0) } else { words };
        }
        let copied_words = f64::from(bytes_of_step) / f64::from(4 * shape.threads());
        let others = loads + 2.0 * copied_words + CHUNK_OVERHEAD / f64::from(shape.chunk);
        let operations = f64::from(shape.points() * self.operations);
        let arithmetic = operations * self.cycles_of_each + others / self.cycles_of_each;
        // The schedulers take turns at shared memory.
        let memory = SCHEDULERS * (passes + 2.0 * copied_words);
        arithmetic.max(memory) + 0.1 * arithmetic.min(memory)
    }
}
