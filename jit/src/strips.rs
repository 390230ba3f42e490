//! Finds a direction in which the launches of a host loop can be cut into strips, for time tiles on a CPU.
//!
//! Each instance gets a position. If no dependence leads back by more than a fixed reach, a strip of positions can go
//! through many launches while it is in the cache, moving back by that reach at each. The runtime picks the sizes.

use crate::ast::Section;
use crate::decline::{Cause, Decline, Result};
use crate::ir::Poly;
use crate::isl::{self, UnionMap};
use crate::mapping::boxes::is_over_boxes;
use crate::mapping::{Kernel, Mapping};
use crate::program::{Expr, KernelId, Position, Strips, Symbol};
use crate::promotion::{Home, Homes};
use crate::schedule::{self, Freedom, Member};
use crate::scop::{Scop, StmtId};

/// Of isl's operations, for one host loop. Past it, the loop runs a launch at a time.
const SEARCH_LIMIT: u64 = 300_000;
/// A strip that moves back further than this at each launch soon leaves the cache.
const MAX_REACH: i128 = 16;
/// Along x, a narrower strip would be mostly the ends of vector loops.
const LEAST_WIDTH_ALONG_X: u32 = 64;

/// One way to give positions to the instances of a kernel.
struct Candidate {
    position: Position,
    /// `Stmt[i] -> [position]`.
    values: UnionMap,
}

/// `dependences`: `Stmt[i] -> Stmt[j]`. Returns an entry for each kernel of the section, or none.
pub fn find(
    scop: &Scop<'_>,
    mapping: &Mapping,
    section: &Section,
    homes: &Homes,
    dependences: &UnionMap,
) -> Result<Vec<(KernelId, Strips)>> {
    let mut kernels: Vec<(KernelId, &Kernel)> = section.kernels.iter().map(|&id| (id, &mapping.kernels[id])).collect();
    let is_plain = |kernel: &Kernel| {
        kernel.reductions.is_empty()
            && !is_over_boxes(kernel)
            && !kernel.statements.iter().any(|&at| scop.statements[at].is_independent())
    };
    if !section.is_loop || !kernels.iter().all(|(_, kernel)| is_plain(kernel)) {
        return Ok(Vec::new());
    }
    // The kernel with the most work sets the direction.
    let depth = |kernel: &Kernel| kernel.statements.iter().map(|&at| scop.statements[at].counters.len()).max();
    kernels.sort_by_key(|(_, kernel)| std::cmp::Reverse((depth(kernel), kernel.axes.len())));
    let search = || {
        let statements: Vec<StmtId> = kernels.iter().flat_map(|(_, kernel)| kernel.statements.clone()).collect();
        let Some(reuses) = reuses_of_storage(scop, &statements, homes)? else { return Ok(Vec::new()) };
        let conflicts = schedule::among(scop, dependences, &statements)?.union(reuses)?;
        for axis in (0..kernels[0].1.axes.len()).rev() {
            for is_reversed in [false, true] {
                if let Some((positions, reach)) = place(scop, &kernels, axis, is_reversed, &conflicts)? {
                    let strips = |(&(id, kernel), position): (&(KernelId, &Kernel), Position)| {
                        let least_width = least_width(kernel, &position);
                        (id, Strips { position, is_reversed, reach, least_width })
                    };
                    return Ok(kernels.iter().zip(positions).map(strips).collect());
                }
            }
        }
        Ok(Vec::new())
    };
    match scop.isl.limited(SEARCH_LIMIT, search) {
        Err(Decline { cause: Cause::TooComplex, .. }) => Ok(Vec::new()),
        outcome => outcome,
    }
}

fn least_width(kernel: &Kernel, position: &Position) -> u32 {
    match (position, kernel.block.register_tile()) {
        (Position::Along(0), Some([columns, _])) => 2 * columns,
        (Position::Along(0), None) => LEAST_WIDTH_ALONG_X.min(kernel.axes[0].tile),
        (Position::Along(1), Some([_, rows])) => 4 * rows,
        _ => 1,
    }
}

/// Cuts the first kernel along `axis`, and each other in the first way that fits. Also returns the reach.
fn place(
    scop: &Scop<'_>,
    kernels: &[(KernelId, &Kernel)],
    axis: usize,
    is_reversed: bool,
    conflicts: &UnionMap,
) -> Result<Option<(Vec<Position>, u32)>> {
    let (mut positions, mut placed, mut reach) = (Vec::new(), scop.isl.map("")?, 0);
    for (_, kernel) in kernels {
        let mut best = None;
        for Candidate { position, values } in candidates(scop, kernel)? {
            let is_allowed = !positions.is_empty() || position == Position::Along(axis);
            if best.is_none() && is_allowed {
                let all = placed.copy()?.union(values.copy()?)?;
                let between = |from: &UnionMap, to: &UnionMap| {
                    conflicts.copy()?.apply_domain(from.copy()?)?.apply_range(to.copy()?)
                };
                let moves = between(&values, &all)?.union(between(&placed, &values)?)?;
                best = reach_of(moves, is_reversed)?.map(|own| (position, all, own));
            }
        }
        let Some((position, all, own)) = best else { return Ok(None) };
        (placed, reach) = (all, own.max(reach));
        positions.push(position);
    }
    Ok(Some((positions, reach)))
}

/// `moves`: `[position] -> [position]`. The furthest that any leads back, if that is bounded for all sizes.
fn reach_of(moves: UnionMap, is_reversed: bool) -> Result<Option<u32>> {
    let Some(distances) = isl::parts(&moves.deltas()?)?.pop() else { return Ok(Some(0)) };
    let distances = isl::without_params(distances, |_| true)?;
    if distances.is_empty()? {
        return Ok(Some(0));
    }
    let back = if is_reversed { distances.dim_max_val(0)? } else { distances.dim_min_val(0)?.neg()? };
    if !back.is_int()? {
        return Ok(None);
    }
    Ok(Some(isl::integer(back)?.max(0)).filter(|&reach| reach <= MAX_REACH).map(|reach| reach as u32))
}

/// Its axes, outermost first. Then one position for a whole launch: a host loop's value, or a row that it writes.
fn candidates(scop: &Scop<'_>, kernel: &Kernel) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    let mut add = |position: Position, member: &Member| {
        found.push(Candidate { position, values: Member::values(&[member], &kernel.statements, scop)? });
        Ok::<_, Decline>(())
    };
    for (at, axis) in kernel.axes.iter().enumerate().rev() {
        add(Position::Along(at), &axis.member)?;
    }
    for (depth, member) in (0..).zip(&kernel.host) {
        add(Position::At(Symbol::Loop(depth).into()), member)?;
    }
    let writes = scop.references_in(&kernel.statements).into_iter().filter(|(_, at)| at.is_write());
    let rows = writes.flat_map(|(_, at)| at.subscripts.iter().flatten()).filter(|row| row.is_invariant());
    for row in rows.collect::<std::collections::BTreeSet<&Poly>>() {
        let rows = kernel.statements.iter().map(|&statement| (statement, row.clone())).collect();
        add(Position::At(Expr::from(row)), &Member { rows, freedom: Freedom::Ordered })?;
    }
    Ok(found)
}

/// `Stmt[i] -> Stmt[j]`, in both orders: the conflicts that arose when a local array was shrunk to what is alive at
/// one time. `None` if they cannot be told.
fn reuses_of_storage(scop: &Scop<'_>, statements: &[StmtId], homes: &Homes) -> Result<Option<UnionMap>> {
    let mut pairs = scop.isl.map("")?;
    for (array, references) in scop.references_by_array(statements) {
        let Home::Global(_, layout) = &homes.of[&array] else { continue };
        if layout.whole && layout.copies.iter().all(Option::is_some) {
            continue;
        }
        let references: Vec<_> = references.into_iter().map(|(_, reference)| reference).collect();
        let (view, count) = (references[0].view, references[0].subscripts.len());
        if references.iter().any(|reference| reference.view != view) {
            return Ok(None);
        }
        let is_kept = |dim: &usize| layout.copies.get(*dim).map_or(layout.whole, Option::is_some);
        let name = |dim: usize| format!("x{dim}");
        let (all, kept) = (isl::list((0..count).map(name)), isl::list((0..count).filter(is_kept).map(name)));
        let storage = scop.isl.map(&format!("V{}[{all}] -> [{kept}]", view.raw()))?;
        let touched = scop.elements(references.iter().copied())?.apply_range(storage.copy()?)?;
        let written = scop.elements(references.iter().copied().filter(|at| at.is_write()))?.apply_range(storage)?;
        let meetings = written.apply_range(touched.reverse()?)?;
        pairs = pairs.union(meetings.copy()?.reverse()?)?.union(meetings)?;
    }
    Ok(Some(pairs))
}
