//! Sizes for a kernel whose points have no loops: each thread takes 16 bytes of each array, and has several loads in flight.

use super::{bytes_of, extent, instructions};
use crate::bounds;
use crate::fit::Fit;
use crate::ir::{Inst, Op};
use crate::mapping::patterns::transposes;
use crate::mapping::{Kernel, Method, Movement, Step, Teamwork};
use crate::program::Expr;
use crate::schedule::Tree;
use crate::scop::{Reference, Scop};
use crate::target::{Gpu, VECTOR_BYTES};

/// For all points of a thread. Longer code takes long to compile, and is not limited by memory anyway.
const MOST_INSTRUCTIONS: u32 = 1000;
/// What a call of a mathematical function counts for.
const FUNCTION_LENGTH: u32 = 40;
/// The most of one array that a thread takes in a run.
const MOST_RUN_BYTES: u32 = 32;
/// A thread gets more points only while each multiprocessor is left with this many threads.
const ENOUGH_THREADS: u64 = 1024;
/// What a thread should load of the largest array.
const BYTES_IN_FLIGHT: u32 = 32;
/// Rows of a stencil that a thread takes, so that it loads each once.
const STENCIL_ROWS: u32 = 4;

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit) {
    let mut room = most_points(scop, kernel, fit);
    if kernel.axes.len() > 1 && transposes(scop, kernel) {
        return for_a_transpose(scop, kernel, fit);
    }
    let run = run_of_points(scop, kernel).min(room);
    room /= run;
    if fit.is_eager {
        kernel.axes[0].threads = kernel.axes[0].threads.min(8);
    }
    narrow_to_the_rows(scop, kernel, run);
    set_points(kernel, 0, run, 1);
    let outermost = kernel.axes.len() - 1;
    if outermost > 0 && has_neighbours_along(scop, kernel, outermost) {
        let rows = STENCIL_ROWS.min(room);
        set_points(kernel, outermost, rows, 1);
    } else {
        let groups = (BYTES_IN_FLIGHT / (run * widest(scop, kernel))).clamp(1, room);
        let along = if outermost == 0 { run } else { 1 };
        set_points(kernel, outermost, along, groups);
    }
}

/// Keeps the threads and blocks that the reductions have got.
pub fn choose_for_reductions(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit) {
    if kernel.has_loops() {
        return;
    }
    let by_rows = kernel.reductions.iter().any(|reduction| matches!(reduction.method, Method::Rows(_)));
    let only_rows = kernel.reductions.iter().all(|reduction| matches!(reduction.method, Method::Rows(_)));
    let length = extent(scop, &kernel.axes[0].member);
    let rows: u64 = kernel.axes[1..].iter().map(|axis| extent(scop, &axis.member)).fold(1, u64::saturating_mul);
    let (warp, threads) = (kernel.axes[0].threads, kernel.threads());
    let has_few_rows = rows.saturating_mul(warp.into()) < ENOUGH_THREADS * u64::from(fit.multiprocessors);
    if by_rows
        && only_rows
        && if fit.is_eager { rows < length } else { has_few_rows && length >= 4 * u64::from(threads) }
    {
        // A whole block runs along each row.
        kernel.axes.iter_mut().for_each(|axis| (axis.threads, axis.tile) = (1, 1));
        kernel.axes[0].threads = threads;
    }
    let per_thread = (length / u64::from(kernel.axes[0].threads)).clamp(1, 64) as u32;
    let room = most_by_length(scop, kernel).min(if fit.is_eager { 8 } else { 1 << per_thread.ilog2() });
    let run = run_of_points(scop, kernel).min(room);
    set_points(kernel, 0, run, (2 * BYTES_IN_FLIGHT / (run * widest(scop, kernel))).clamp(1, (room / run).min(4)));
}

/// Gives kernels that one block is to run in turn the same sizes. `rows` and `length`: the extents along y and x.
pub fn choose_for_fused_rows(
    scop: &Scop<'_>,
    kernels: &mut [&mut Kernel],
    [length, rows]: [u64; 2],
    fit: &Fit,
    gpu: &Gpu,
) {
    const THREADS: u32 = Gpu::USUAL_THREADS;
    let by_blocks = if fit.is_eager { rows < length } else { length >= 4 * u64::from(THREADS) };
    let threads = if by_blocks { THREADS } else { gpu.warp };
    let per_thread = 1 << (length / u64::from(threads)).clamp(if fit.is_eager { 8 } else { 1 }, 16).ilog2();
    let planes = || kernels.iter().filter(|kernel| kernel.axes.len() == 2);
    let points = planes().map(|kernel| most_by_length(scop, kernel)).fold(per_thread, u32::min);
    let run = planes().map(|kernel| run_of_points(scop, kernel)).fold(points, u32::min);
    for kernel in kernels {
        (kernel.shared_budget, kernel.teamwork) = (0, Teamwork::Even);
        if let [x, _] = &mut kernel.axes[..] {
            (x.threads, x.run, x.tile, x.max_blocks) = (threads, run, threads * points, 1);
        }
        if let Some(y) = kernel.axes.last_mut() {
            (y.threads, y.run, y.tile, y.max_blocks) = (THREADS / threads, 1, THREADS / threads, gpu.max_grid[1]);
        }
    }
}

fn set_points(kernel: &mut Kernel, axis: usize, run: u32, groups: u32) {
    let axis = &mut kernel.axes[axis];
    (axis.run, axis.tile) = (run, axis.threads * run * groups);
}

/// Threads that a short row would leave idle go to the next axis.
fn narrow_to_the_rows(scop: &Scop<'_>, kernel: &mut Kernel, run: u32) {
    let [x, y, ..] = &mut kernel.axes[..] else { return };
    while x.threads > 1 && u64::from(x.threads * run) >= 2 * extent(scop, &x.member) {
        x.threads /= 2;
        y.threads *= 2;
        y.tile = y.threads;
    }
}

/// A square tile, whose rows are long for the loads and for the stores.
fn for_a_transpose(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit) {
    const SIDE: u32 = 64;
    let is_large = kernel.axes[..2].iter().all(|axis| extent(scop, &axis.member) >= 16 * u64::from(SIDE));
    if (is_large || fit.is_eager) && widest(scop, kernel) <= 4 && most_by_length(scop, kernel) >= 16 {
        kernel.axes[..2].iter_mut().for_each(|axis| axis.tile = SIDE.max(axis.threads));
    }
}

/// The most points that a thread should take. It is a power of two.
fn most_points(scop: &Scop<'_>, kernel: &Kernel, fit: &Fit) -> u32 {
    let points = kernel.axes.iter().map(|axis| extent(scop, &axis.member)).fold(1, u64::saturating_mul);
    let spare = if fit.is_eager { u64::MAX } else { points / (ENOUGH_THREADS * u64::from(fit.multiprocessors)) };
    most_by_length(scop, kernel).min(1 << spare.clamp(1, 64).ilog2())
}

fn most_by_length(scop: &Scop<'_>, kernel: &Kernel) -> u32 {
    let count = |counts: fn(&Inst) -> bool| instructions(scop, &kernel.statements, counts);
    // Such points take different times, and a private array would be needed once for each.
    let has_arrays = scop.references_in(&kernel.statements).len() as u32 != count(|inst| inst.element().is_some());
    if has_arrays || count(|inst| inst.is_uncounted_loop() || matches!(inst, Inst::Claim { .. })) > 0 {
        return 1;
    }
    let functions = count(|inst| matches!(inst, Inst::Set { op: Op::Math(_) | Op::Powi, .. } | Inst::For(_)));
    1 << (MOST_INSTRUCTIONS / (count(|_| true) + FUNCTION_LENGTH * functions).max(1)).max(1).ilog2()
}

fn widest(scop: &Scop<'_>, kernel: &Kernel) -> u32 {
    let references = scop.references_in(&kernel.statements);
    let captured = references.iter().filter(|(_, reference)| !scop.region.is_local(scop.array_of(reference)));
    let element_bytes = |reference: &Reference| {
        scop.region.buffers[scop.region.arrays[scop.array_of(reference)].buffer].element_bytes.min(64) as u32
    };
    captured.map(|(_, reference)| element_bytes(reference)).max().unwrap_or(4).max(1)
}

/// How many neighbours along x a thread should take. More than one pays only if they are loaded or stored as vectors.
fn run_of_points(scop: &Scop<'_>, kernel: &Kernel) -> u32 {
    let tree = kernel.tree_of(&Tree::sequence(kernel.phases.clone()));
    let (movement, x) = (Movement::new(scop, &kernel.host, &tree), &kernel.axes[0].member);
    let references = scop.references_in(&kernel.statements).into_iter().map(|(_, reference)| reference);
    let moving: Vec<&Reference> =
        references.filter(|at| at.affine_subscripts().is_some() && movement.step(at, x) == Step::Near).collect();
    let Some(narrowest) = moving.iter().map(|at| bytes_of(scop, at)).min() else { return 1 };
    let is_vector = |reference: &Reference, run: u32| {
        let count = run.min(VECTOR_BYTES / bytes_of(scop, reference));
        movement.distance(reference, x) == Some(1.0)
            && scop.facts(&start_of_row(scop, reference, kernel)).is_multiple_of(count.into())
    };
    // A stencil reads beside its vectors too.
    let suits =
        |run: &u32| moving.iter().all(|at| moving.iter().any(|other| other.is_near(at) && is_vector(other, *run)));
    let longest = (VECTOR_BYTES / narrowest).min(MOST_RUN_BYTES / widest(scop, kernel).min(MOST_RUN_BYTES));
    (1..=longest.ilog2()).rev().map(|bits| 1 << bits).find(suits).unwrap_or(1)
}

/// The offset of the element that a reference would touch at x = 0.
fn start_of_row(scop: &Scop<'_>, reference: &Reference, kernel: &Kernel) -> Expr {
    let view = &scop.views[reference.view];
    let sources = view.dims.last().map_or(0, |dim| dim.source + 1);
    let mut start = Expr::Const(0);
    for (number, (dim, subscript)) in view.dims.iter().zip(&reference.subscripts[view.expansion.len()..]).enumerate() {
        let mut subscript = subscript.clone().unwrap_or_default();
        if number + 1 == view.dims.len() {
            subscript = subscript - &kernel.axes[0].member.rows[&reference.statement];
        }
        start = start + Expr::from(&subscript) * &dim.stride * bounds::step_of(scop, view.array, dim.source, sources);
    }
    start
}

/// Whether one point reads what its neighbour along the axis reads too.
fn has_neighbours_along(scop: &Scop<'_>, kernel: &Kernel, axis: usize) -> bool {
    let references = scop.references_in(&kernel.statements);
    references.iter().any(|(_, first)| {
        let row = &kernel.axes[axis].member.rows[&first.statement];
        let counters = &scop.statements[first.statement].counters;
        let follows_axis = |at: &crate::ir::Poly| counters.iter().any(|&counter| row.uses(counter) && at.uses(counter));
        references.iter().any(|(_, second)| {
            let mut pairs = first.subscripts.iter().zip(&second.subscripts);
            first.view == second.view
                && pairs.any(|(x, y)| {
                    x != y && x.as_ref().is_some_and(follows_axis) && y.as_ref().is_some_and(follows_axis)
                })
        })
    })
}
