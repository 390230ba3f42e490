//! The patterns in a kernel that its sizes are chosen by, on any processor.

use super::{Kernel, Movement, Step, outer_loop};
use crate::ir::{self, Atom, Poly, VarId};
use crate::schedule::{Member, Tree};
use crate::scop::{Scop, StmtId};

const MAX_REPEATED_INSTRUCTIONS: usize = 48;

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
pub fn transposes(scop: &Scop<'_>, kernel: &Kernel) -> bool {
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
