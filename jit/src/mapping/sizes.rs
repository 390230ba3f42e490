//! Chooses tile and block sizes from how a kernel moves through memory.

use super::{Kernel, MAX_PARTIALS, Movement, Step, outer_loop};
use crate::input::{Strategy, Target};
use crate::ir::{self, Atom, Poly, VarId};
use crate::reduction::Method;
use crate::schedule::{Member, Tree};
use crate::scop::{Scop, StmtId};
use offload_descriptor::Sizes;

const WARP: u32 = 32;
const THREADS: u32 = 256;
/// A loop in each thread usually means few threads, and small blocks spread those over more multiprocessors.
const THREADS_WITH_LOOPS: u32 = 64;
const MAX_REPEATED_INSTRUCTIONS: usize = 48;
const PPCG_SHARED_BYTES: u32 = 8192;
const MAX_BLOCK_Z: u32 = 64;
const MAX_THREADS: u32 = 1024;

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, wanted: &Sizes, target: &Target) {
    let has_loops = kernel.has_loops();
    let (mut threads, mut repeats, chunk) = match kernel.axes.len() {
        count if scop.strategy == Strategy::Ppcg => match count {
            0 | 1 => (vec![WARP], vec![1], WARP),
            2 => (vec![WARP, 16], vec![1, 2], WARP),
            _ => (vec![4, 4, WARP], vec![8, 8, 1], WARP),
        },
        0 | 1 => (vec![if has_loops { THREADS_WITH_LOOPS } else { THREADS }], vec![1], WARP),
        _ if reuses_along_both_axes(scop, kernel) => {
            let repeats = |axis: usize| if runs_in_step(scop, kernel, axis) { 4 } else { 1 };
            (vec![16, 16, 1], vec![repeats(0), repeats(1), 1], 16)
        }
        _ if transposes(scop, kernel) => (vec![WARP, 8, 1], vec![1, 4, 1], WARP),
        2 => (vec![WARP, 8], vec![1, 1], WARP),
        _ => (vec![WARP, 4, 2], vec![1, 1, 1], WARP),
    };
    // A short axis leaves its spare threads to the next.
    for (at, axis) in kernel.axes.iter().enumerate() {
        let extent = fixed_extent(scop, &axis.member).map_or(u32::MAX, |extent| extent.clamp(1, 1 << 20) as u32);
        repeats[at] = repeats[at].min(extent.div_ceil(threads[at]));
        let spare = threads[at] / extent.min(threads[at]).next_power_of_two();
        threads[at] /= spare;
        threads.iter_mut().skip(at + 1).take(1).for_each(|next| *next *= spare);
    }
    if wanted.block.is_empty() {
        threads.iter_mut().zip(&wanted.tile).for_each(|(threads, &tile)| *threads = tile.min(*threads));
    }
    let mut room = MAX_THREADS / wanted.block.iter().take(kernel.axes.len()).product::<u32>();
    for (at, axis) in kernel.axes.iter_mut().enumerate() {
        axis.threads = wanted.block.get(at).copied().unwrap_or_else(|| {
            let count = threads[at].min(room).min(if at == 2 { MAX_BLOCK_Z } else { MAX_THREADS });
            room /= count;
            count
        });
        axis.tile = wanted.tile.get(at).copied().unwrap_or(axis.threads * repeats[at]);
        axis.max_blocks = wanted.grid.get(at).map_or(target.max_grid[at], |&blocks| blocks.min(target.max_grid[at]));
    }
    kernel.chunk = chunk;
    kernel.shared_budget = wanted.shared_memory.map_or(target.shared_memory, |bytes| bytes.min(target.shared_memory));
    kernel.has_set_sizes = *wanted != Sizes::default();
    kernel.has_set_shape = Sizes { shared_memory: None, ..wanted.clone() } != Sizes::default();
    if scop.strategy == Strategy::Ppcg {
        kernel.shared_budget = kernel.shared_budget.min(PPCG_SHARED_BYTES);
        (kernel.has_set_sizes, kernel.has_set_shape) = (true, true);
    }
}

/// Whole warps, few enough blocks for a second stage, and several points for each thread to repay its shuffles.
pub fn choose_for_reductions(kernel: &mut Kernel) {
    let by_rows = kernel.reductions.iter().any(|reduction| matches!(reduction.method, Method::Rows(_)));
    let by_atomics = kernel.reductions.iter().any(|reduction| matches!(reduction.method, Method::Atomic));
    let only_rows = kernel.reductions.iter().all(|reduction| matches!(reduction.method, Method::Rows(_)));
    let (threads, blocks): (&[u32], &[u32]) = match kernel.axes.len() {
        1 => (&[THREADS], &[MAX_PARTIALS]),
        2 => (&[WARP, 8], &[MAX_PARTIALS / 128, 128]),
        _ => (&[WARP, 4, 2], &[MAX_PARTIALS / 256, 16, 16]),
    };
    for (at, axis) in kernel.axes.iter_mut().enumerate() {
        axis.threads = threads[at];
        axis.tile = threads[at];
        if !only_rows {
            axis.max_blocks = axis.max_blocks.min(blocks[at]);
        }
    }
    kernel.axes[0].tile *= if by_atomics && kernel.axes.len() == 1 { 16 } else { 4 };
    if by_rows {
        kernel.axes[0].max_blocks = 1;
    }
    kernel.shared_budget = 0;
}

/// Whether points that differ along an axis run the same loops, and are short enough to repeat in the code.
pub fn runs_in_step(scop: &Scop<'_>, kernel: &Kernel, axis: usize) -> bool {
    let length: usize = kernel
        .statements
        .iter()
        .map(|&at| ir::collect::<_, Vec<()>, _>(&scop.statements[at].body, |_| Some(())).len())
        .sum();
    let is_regular = |phase: &Tree, statement: StmtId| {
        let used_by = |rows: &[Poly]| -> Vec<VarId> {
            scop.statements[statement]
                .counters
                .iter()
                .copied()
                .filter(|&counter| rows.iter().any(|row| row.uses(counter)))
                .collect()
        };
        let (along, loops) = (
            used_by(std::slice::from_ref(&kernel.axes[axis].member.rows[&statement])),
            used_by(&phase.rows_of(statement)),
        );
        let bounds = |counter: VarId, by: VarId| {
            scop.tables.counters.get(&counter).is_some_and(|ends| ends.first.uses(by) || ends.last.uses(by))
        };
        along.iter().all(|&one| loops.iter().all(|&other| one != other && !bounds(one, other) && !bounds(other, one)))
    };
    length <= MAX_REPEATED_INSTRUCTIONS
        && kernel.phases.iter().all(|phase| phase.statements().into_iter().all(|at| is_regular(phase, at)))
}

/// The most values that a loop takes, if that is small and known.
pub fn fixed_extent(scop: &Scop<'_>, member: &Member) -> Option<i128> {
    let known = |row: &&Poly| {
        !row.any_atom(|atom| matches!(atom, Atom::Counter(counter) if !scop.tables.counters.contains_key(counter)))
    };
    let range =
        member.rows.values().filter(known).map(|row| scop.tables.range(row)).reduce(|all, range| all.hull(range))?;
    Some(range.high - range.low + 1).filter(|&extent| extent < 1 << 24)
}

/// Whether some loop reads one element for a whole row of points and another for a whole column, as a matrix
/// product does. A thread that takes several points of each then loads less for each operation.
pub fn reuses_along_both_axes(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    kernel.phases.iter().any(|phase| {
        let Some(outer) = outer_loop(phase) else { return false };
        let tree = kernel.tree_of(phase);
        let movement = Movement::new(scop, &kernel.host, &tree);
        let is_shared_along = |axis: usize| {
            scop.references_in(&phase.statements()).iter().any(|(access, read)| {
                let stays = |member: &Member| movement.step(read, member) == Step::Stays;
                !scop.tables.accesses[*access].checked
                    && stays(&kernel.axes[axis].member)
                    && !stays(&kernel.axes[1 - axis].member)
                    && !stays(outer)
            })
        };
        is_shared_along(0) && is_shared_along(1)
    })
}

/// Whether some reference is contiguous along y but not along x.
fn transposes(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    kernel.phases.iter().filter(|phase| outer_loop(phase).is_none()).any(|phase| {
        let tree = kernel.tree_of(phase);
        let movement = Movement::new(scop, &kernel.host, &tree);
        let steps = |reference| [0, 1].map(|axis| movement.step(reference, &kernel.axes[axis].member));
        let references = scop.references_in(&phase.statements());
        references.iter().any(|(_, reference)| {
            !scop.region.is_local(scop.array_of(reference)) && steps(reference) == [Step::Far, Step::Near]
        })
    })
}
