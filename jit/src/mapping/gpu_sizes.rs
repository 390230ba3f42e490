//! Chooses a GPU's tile and block sizes from how a kernel moves through memory.

use super::patterns::{fixed_extent, reuses_along_both_axes, runs_in_step, transposes};
use super::{Kernel, MAX_PARTIALS, Method, Teamwork, fitted};
use crate::scop::Scop;
use crate::target::{Gpu, Switches};
use offload_descriptor::Sizes;

/// A loop in each thread usually means few threads, and small blocks spread those over more multiprocessors.
const THREADS_WITH_LOOPS: u32 = 64;
const CHUNK: u32 = 32;
const PPCG_SHARED_BYTES: u32 = 8192;

/// The sizes that a kernel gets unless its axes are short or the user says otherwise. Lists run x, y, z.
struct Shape {
    threads: [u32; 3],
    /// The points of each thread.
    repeats: [u32; 3],
    chunk: u32,
}

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, wanted: &Sizes, gpu: &Gpu, switches: &Switches) {
    let wanted = &Sizes { block: within_limits(&wanted.block, gpu), ..wanted.clone() };
    let mut shape = if switches.choose_sizes { by_pattern(scop, kernel, gpu) } else { as_ppcg(kernel) };
    fit_short_axes(scop, kernel, &mut shape);
    if wanted.block.is_empty() {
        for (threads, &tile) in shape.threads.iter_mut().zip(&wanted.tile) {
            *threads = tile.min(*threads);
        }
    }
    let mut room = gpu.max_threads / wanted.block.iter().take(kernel.axes.len()).product::<u32>();
    for (at, axis) in kernel.axes.iter_mut().enumerate() {
        if let Some(&threads) = wanted.block.get(at) {
            axis.threads = threads;
        } else {
            axis.threads = shape.threads[at].min(room).min(gpu.max_block[at]);
            room /= axis.threads;
        }
        axis.tile = wanted.tile.get(at).copied().unwrap_or(axis.threads * shape.repeats[at]);
        axis.max_blocks = wanted.grid.get(at).map_or(gpu.max_grid[at], |&blocks| blocks.min(gpu.max_grid[at]));
    }
    kernel.chunk = shape.chunk;
    kernel.shared_budget = wanted.shared_memory.map_or(gpu.shared_bytes, |bytes| bytes.min(gpu.shared_bytes));
    kernel.has_set_sizes = *wanted != Sizes::default();
    kernel.has_set_shape = Sizes { shared_memory: None, ..wanted.clone() } != Sizes::default();
    if !switches.choose_sizes {
        kernel.shared_budget = kernel.shared_budget.min(PPCG_SHARED_BYTES);
        kernel.has_set_sizes = true;
        kernel.has_set_shape = true;
    }
    if let Some(fit) = scop.tables.params.fit.as_ref().filter(|_| !kernel.has_set_sizes && gpu.has_usual_blocks()) {
        fitted::choose(scop, kernel, fit, gpu);
    }
}

/// A block that the user has set, made smaller if this GPU has none so large. Sizes do not change results.
fn within_limits(block: &[u32], gpu: &Gpu) -> Vec<u32> {
    let mut block: Vec<u32> = block.iter().zip(gpu.max_block).map(|(&threads, most)| threads.min(most)).collect();
    while block.iter().product::<u32>() > gpu.max_threads
        && let Some(longest) = block.iter_mut().max()
    {
        *longest /= 2;
    }
    block
}

fn by_pattern(scop: &Scop<'_>, kernel: &Kernel, gpu: &Gpu) -> Shape {
    let one_point_each = |threads| Shape { threads, repeats: [1; 3], chunk: CHUNK };
    match kernel.axes.len() {
        0 | 1 if kernel.has_loops() => one_point_each([THREADS_WITH_LOOPS, 1, 1]),
        0 | 1 => one_point_each([gpu.usual_threads(), 1, 1]),
        _ if reuses_along_both_axes(scop, kernel) => {
            let repeats = |axis: usize| if runs_in_step(scop, kernel, axis) { 4 } else { 1 };
            Shape { threads: [16, 16, 1], repeats: [repeats(0), repeats(1), 1], chunk: 16 }
        }
        _ if transposes(scop, kernel) => Shape { repeats: [1, 4, 1], ..one_point_each(rows_of_warps(2, gpu)) },
        axes => one_point_each(rows_of_warps(axes, gpu)),
    }
}

/// The threads of a block with two or three axes, in which a warp runs along x.
fn rows_of_warps(axes: usize, gpu: &Gpu) -> [u32; 3] {
    let (warp, warps) = (gpu.warp, gpu.usual_threads() / gpu.warp);
    if axes == 2 { [warp, warps, 1] } else { [warp, warps / 2, 2] }
}

fn as_ppcg(kernel: &Kernel) -> Shape {
    let (threads, repeats) = match kernel.axes.len() {
        0 | 1 => ([32, 1, 1], [1, 1, 1]),
        2 => ([32, 16, 1], [1, 2, 1]),
        _ => ([4, 4, 32], [8, 8, 1]),
    };
    Shape { threads, repeats, chunk: CHUNK }
}

/// A short axis leaves its spare threads to the next.
fn fit_short_axes(scop: &Scop<'_>, kernel: &Kernel, Shape { threads, repeats, .. }: &mut Shape) {
    for (at, axis) in kernel.axes.iter().enumerate() {
        let extent = fixed_extent(scop, &axis.member).map_or(u32::MAX, |extent| extent.clamp(1, 1 << 20) as u32);
        repeats[at] = repeats[at].min(extent.div_ceil(threads[at]));
        let spare = threads[at] / extent.min(threads[at]).next_power_of_two();
        threads[at] /= spare;
        if let Some(next) = threads.get_mut(at + 1) {
            *next *= spare;
        }
    }
}

/// Whole warps, few enough blocks for a second stage, and several points for each thread to repay its shuffles.
pub fn choose_for_reductions(scop: &Scop<'_>, kernel: &mut Kernel, gpu: &Gpu) {
    let by_rows = kernel.reductions.iter().any(|reduction| matches!(reduction.method, Method::Rows(_)));
    let by_atomics = kernel.reductions.iter().any(|reduction| matches!(reduction.method, Method::Atomic));
    let only_rows = kernel.reductions.iter().all(|reduction| matches!(reduction.method, Method::Rows(_)));
    let (threads, blocks) = match kernel.axes.len() {
        1 => ([gpu.usual_threads(), 1, 1], [MAX_PARTIALS, 1, 1]),
        2 => (rows_of_warps(2, gpu), [MAX_PARTIALS / 128, 128, 1]),
        _ => (rows_of_warps(3, gpu), [MAX_PARTIALS / 256, 16, 16]),
    };
    for (at, axis) in kernel.axes.iter_mut().enumerate() {
        axis.threads = threads[at];
        axis.tile = threads[at];
        axis.run = 1;
        if !only_rows {
            axis.max_blocks = axis.max_blocks.min(blocks[at]);
        }
    }
    kernel.axes[0].tile *= if by_atomics && kernel.axes.len() == 1 { 16 } else { 4 };
    if by_rows {
        kernel.axes[0].max_blocks = 1;
    }
    kernel.shared_budget = 0;
    kernel.teamwork = Teamwork::Even;
    if let Some(fit) = &scop.tables.params.fit {
        fitted::choose_for_reductions(scop, kernel, fit);
    }
}
