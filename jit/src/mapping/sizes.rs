//! Chooses tile and block sizes from how a kernel moves through memory.

use super::{Kernel, Movement, Step, outer_loop};
use crate::input::Target;
use crate::schedule::Member;
use crate::scop::Scop;
use offload_descriptor::Sizes;

const WARP: u32 = 32;
const THREADS: u32 = 256;
/// A loop in each thread usually means few threads, and small blocks spread those over more multiprocessors.
const THREADS_WITH_LOOPS: u32 = 64;
const MAX_BLOCK_Z: u32 = 64;
const MAX_THREADS: u32 = 1024;

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, wanted: &Sizes, target: &Target) {
    let has_loops = kernel.phases.iter().any(|phase| outer_loop(phase).is_some());
    let (mut threads, mut repeats, chunk) = match kernel.axes.len() {
        0 | 1 => (vec![if has_loops { THREADS_WITH_LOOPS } else { THREADS }], vec![1], WARP),
        _ if reuses_along_both_axes(scop, kernel) => (vec![16, 16, 1], vec![4, 4, 1], 16),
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
}

/// The most values that a loop takes, if that is small and known.
pub fn fixed_extent(scop: &Scop<'_>, member: &Member) -> Option<i128> {
    let known = |row: &&crate::ir::Poly| {
        !row.any_atom(
            |atom| matches!(atom, crate::ir::Atom::Counter(counter) if !scop.tables.counters.contains_key(counter)),
        )
    };
    let range =
        member.rows.values().filter(known).map(|row| scop.tables.range(row)).reduce(|all, range| all.hull(range))?;
    Some(range.high - range.low + 1).filter(|&extent| extent < 1 << 24)
}

/// Whether some loop reads one element for a whole row of points and another for a whole column, as a matrix
/// product does. A thread that takes several points of each then loads less for each operation.
fn reuses_along_both_axes(scop: &Scop<'_>, kernel: &Kernel) -> bool {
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
