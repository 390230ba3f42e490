//! Keeps the arrays that each iteration of a parallel loop has to itself for the running iterations only.
//!
//! ```text
//! allocate row: n × m               allocate row: piece × m
//! launch fill(0, n - 1)             for start ..= end in 0 ..= n - 1 in pieces {
//! launch sum(0, n - 1)                  launch fill(start, end)
//!                                       launch sum(start, end)
//!                                   }
//! ```
//!
//! A piece is as long as a budget of memory allows. What cannot be cut up like this gets a guard on its size.

use crate::ast;
use crate::bounds::{self, End, Extremes};
use crate::decline::Result;
use crate::ir::{ArrayId, Atom, Condition, Poly, VarId, gcd};
use crate::isl::UnionMap;
use crate::mapping::{Block, Kernel, Mapping};
use crate::program::{Binary, Expr, Guard, KernelId, Memory, Objection, Symbol, Test};
use crate::promotion::{Home, Homes};
use crate::reduction;
use crate::schedule::{self, Freedom, Member, Tree};
use crate::scop::{Scop, StmtId};
use crate::symbolic::Context;
use crate::target::ScratchLimits;
use std::collections::{BTreeMap, BTreeSet};

/// Copies of a smaller array take about as much as the data that their loop works on.
const LEAST_BYTES: i128 = 256;
/// A CPU's tile along the loop that is cut. A piece is made of whole tiles, and should have many.
const CPU_TILE: u32 = 16;

/// Kernels in a row that run piece by piece. The host's code has a call of the first in the place of all.
pub struct Group {
    pub members: Vec<GroupMember>,
    /// The first and last iteration of the loop that is cut, and the length of a piece.
    pub range: [Expr; 2],
    pub length: Expr,
}

/// Its expressions have the values of the host's loops as `Symbol::Host`.
pub struct GroupMember {
    pub kernel: KernelId,
    /// The one that is cut.
    pub axis: usize,
    pub is_launched: Expr,
    /// The first and last iteration of each axis.
    pub ranges: Vec<Expr>,
}

/// Arrays with a copy for each iteration of one loop, and the first and last kernel that uses any.
struct Draft {
    /// From the outermost loop to that one.
    nest: Vec<VarId>,
    arrays: Vec<ArrayId>,
    kernels: [KernelId; 2],
}

/// Finds the groups, by their first kernels, and shrinks their arrays. `constraints`: `Stmt[i] -> Stmt[j]`.
pub fn share(
    scop: &mut Scop<'_>,
    extremes: &mut Extremes,
    mapping: &mut Mapping,
    homes: &mut Homes,
    constraints: &UnionMap,
    limits: ScratchLimits,
) -> Result<BTreeMap<KernelId, Group>> {
    let mut groups = BTreeMap::new();
    for draft in drafts(scop, mapping, homes) {
        let Some(Cut { axes, along }) = cut(scop, mapping, &draft, constraints)? else { continue };
        let (mut members, mut unit) = (Vec::new(), 1);
        for (id, axis) in axes {
            let kernel = &mut mapping.kernels[id];
            kernel.piece_axis = Some(axis);
            if kernel.block.register_tile().is_none_or(|[_, rows]| rows == 1) && kernel.block != Block::Threads {
                kernel.axes[axis].tile = kernel.axes[axis].tile.min(CPU_TILE);
            }
            let tile = i128::from(kernel.axes[axis].tile);
            unit = unit / gcd(unit, tile) * tile;
            let (is_launched, ranges) = (ast::is_launched(scop, kernel)?, ast::axis_ranges(scop, kernel)?);
            members.push(GroupMember { kernel: id, axis, is_launched, ranges });
        }
        let [first, count] = positions(scop, extremes, &along)?;
        let bytes_of_one = resize(scop, homes, &draft, &1.into());
        let units =
            Expr::binary(Binary::Div, limits.piece_bytes as i128, Expr::binary(Binary::Max, bytes_of_one * unit, 1));
        let length = Expr::binary(Binary::Min, Expr::binary(Binary::Max, units, 1) * unit, count.clone());
        let length = bounds::shared(scop, length);
        resize(scop, homes, &draft, &length);
        groups.insert(draft.kernels[0], Group { members, range: [first.clone(), first + count - 1], length });
    }
    Ok(groups)
}

impl Draft {
    fn counter(&self) -> VarId {
        self.nest[self.nest.len() - 1]
    }
}

/// No two share a kernel.
fn drafts(scop: &Scop<'_>, mapping: &Mapping, homes: &Homes) -> Vec<Draft> {
    let mut found: Vec<Draft> = Vec::new();
    for (array, references) in scop.references_by_array(&scop.live_statements()) {
        let Home::Global(_, layout) = &homes.of[&array] else { continue };
        let bytes = layout.own_length(scop, array) * i128::from(scop.region.arrays[array].ty.bytes());
        // A shadow must start as zeros.
        if !layout.is_transient || scop.shadows.contains(&array) || matches!(bytes, Expr::Const(..LEAST_BYTES)) {
            continue;
        }
        let Some(depth) = layout.copies.iter().position(Option::is_some) else { continue };
        let uses = |kernel: &Kernel| references.iter().any(|(_, at)| kernel.statements.contains(&at.statement));
        let (Some(first), Some(last)) = (mapping.kernels.position(uses), mapping.kernels.rposition(uses)) else {
            continue;
        };
        let nest = scop.views[references[0].1.view].expansion[..=depth].to_vec();
        found.push(Draft { nest, arrays: vec![array], kernels: [first, last] });
    }
    found.sort_by_key(|draft| draft.kernels);
    let mut apart: Vec<Draft> = Vec::new();
    for draft in found {
        match apart.last_mut().filter(|earlier| draft.kernels[0] <= earlier.kernels[1]) {
            Some(earlier) if earlier.nest == draft.nest => {
                earlier.arrays.extend(draft.arrays);
                earlier.kernels[1] = earlier.kernels[1].max(draft.kernels[1]);
            }
            Some(_) => {}
            None => apart.push(draft),
        }
    }
    apart
}

/// How the kernels of a draft are cut into pieces.
struct Cut {
    /// For each kernel, the axis that runs along the loop.
    axes: Vec<(KernelId, usize)>,
    /// Each statement's position on that axis. One of another loop may have been fused in.
    along: Member,
}

/// `None` unless each kernel has such an axis, and no position needs another.
fn cut(scop: &Scop<'_>, mapping: &Mapping, draft: &Draft, constraints: &UnionMap) -> Result<Option<Cut>> {
    let kernels: Vec<KernelId> = (draft.kernels[0].index()..=draft.kernels[1].index()).map(KernelId::new).collect();
    if !are_in_a_row(&mapping.host, &kernels) {
        return Ok(None);
    }
    let mut cut = Cut { axes: Vec::new(), along: Member { rows: BTreeMap::new(), freedom: Freedom::Parallel } };
    for &id in &kernels {
        let kernel = &mapping.kernels[id];
        let is_along = |member: &Member| {
            let mut in_loop =
                kernel.statements.iter().filter(|&&at| scop.statements[at].counters.contains(&draft.counter()));
            in_loop.all(|statement| member.rows[statement] == Poly::counter(draft.counter()))
        };
        match kernel.axes.iter().position(|axis| is_along(&axis.member)) {
            Some(axis) if reduction::may_be_cut(scop, kernel, axis)? => {
                cut.axes.push((id, axis));
                cut.along.rows.extend(kernel.axes[axis].member.only(&kernel.statements, Freedom::Parallel).rows);
            }
            _ => return Ok(None),
        }
    }
    // A statement that hands a private array back has counters whose bounds only isl knows.
    let has_bounds =
        |atom: &Atom| !matches!(atom, Atom::Counter(counter) if !scop.tables.counters.contains_key(counter));
    if cut.along.rows.values().any(|row| row.any_atom(|atom| !has_bounds(atom))) {
        return Ok(None);
    }
    let statements: Vec<StmtId> = cut.along.rows.keys().copied().collect();
    let mut open = schedule::among(scop, constraints, &statements)?;
    for member in &mapping.kernels[kernels[0]].host {
        open = open.eq_at_multi_union_pw_aff(member.function(scop)?)?;
    }
    let within_positions = open.copy()?.eq_at_multi_union_pw_aff(cut.along.function(scop)?)?;
    Ok(open.is_subset(&within_positions)?.then_some(cut))
}

/// The first position that any statement may have, and how many there are from that to the last.
fn positions(scop: &mut Scop<'_>, extremes: &mut Extremes, along: &Member) -> Result<[Expr; 2]> {
    const FAR: i128 = 1 << 62;
    let mut ranges = BTreeSet::new();
    for (&statement, row) in &along.rows {
        let counters = &scop.statements[statement].counters;
        let depth = counters.iter().rposition(|&counter| row.uses(counter)).map_or(0, |last| last + 1);
        let context = Context { counters: counters[..depth].to_vec(), condition: Condition::TRUE, exact: true };
        let runs = extremes.runs(scop, &context)?;
        let first = Expr::select(runs.clone(), extremes.bound(scop, &context, row, End::Least)?, FAR.into());
        ranges.insert([first, Expr::select(runs, extremes.bound(scop, &context, row, End::Greatest)?, (-FAR).into())]);
    }
    let widen = |[first, last]: [Expr; 2], [from, to]: [Expr; 2]| {
        [Expr::binary(Binary::Min, first, from), Expr::binary(Binary::Max, last, to)]
    };
    let [first, last] = ranges.into_iter().reduce(widen).unwrap_or([FAR.into(), (-FAR).into()]);
    let count = bounds::shared(scop, Expr::binary(Binary::Max, last - first.clone() + 1, 0));
    Ok([bounds::shared(scop, Expr::select(count.clone(), first, 0.into())), count])
}

/// Whether the kernels follow one another in the same loops of the host's.
fn are_in_a_row(host: &Tree<KernelId>, kernels: &[KernelId]) -> bool {
    let is = |(tree, kernel): (&Tree<KernelId>, &KernelId)| matches!(tree, Tree::Leaf(id) if id == kernel);
    match host {
        Tree::Leaf(id) => kernels == [*id],
        Tree::Band(_, child) => are_in_a_row(child, kernels),
        Tree::Sequence(children) => {
            children.windows(kernels.len()).any(|run| run.iter().zip(kernels).all(is))
                || children.iter().any(|child| are_in_a_row(child, kernels))
        }
    }
}

/// Gives the draft's arrays room for a piece of this length. Returns the bytes that they then take.
fn resize(scop: &Scop<'_>, homes: &mut Homes, draft: &Draft, length: &Expr) -> Expr {
    let mut total = Expr::Const(0);
    for &array in &draft.arrays {
        if let Some(Home::Global(memory, layout)) = homes.of.get_mut(&array)
            && let Memory::Scratch { bytes, .. } = &mut homes.memories[*memory]
        {
            layout.copies[draft.nest.len() - 1] = Some([Symbol::PieceStart.into(), length.clone()]);
            *bytes = layout.length(scop, array) * i128::from(scop.region.arrays[array].ty.bytes());
            total = total + bytes.clone();
        }
    }
    total
}

/// Limits what local arrays take beyond the one copy that the loop as written has of each.
pub fn guards(scop: &Scop<'_>, homes: &Homes, limits: ScratchLimits) -> Vec<Guard> {
    let mut allowed = Expr::Const(limits.surplus_bytes.into());
    for memory in &homes.memories {
        if let Memory::Capture { element_bytes, elements, .. } = memory {
            allowed = allowed + elements.clone() * i128::from(*element_bytes);
        }
    }
    let mut surpluses = Vec::new();
    for (&array, home) in &homes.of {
        let Home::Global(_, layout) = home else { continue };
        let bytes = i128::from(scop.region.arrays[array].ty.bytes());
        allowed = allowed + layout.own_length(scop, array) * bytes;
        surpluses.push((array, layout.length(scop, array) * bytes, layout.copies.iter().any(Option::is_some)));
    }
    // The array that is named is the one with which the sum passes the limit.
    surpluses.sort_by_key(|&(.., has_copies)| has_copies);
    let (mut taken, mut guards) = (Expr::Const(0), Vec::new());
    for (array, bytes, has_copies) in surpluses {
        taken = taken + bytes;
        if has_copies {
            let objection = Objection::Scratch(scop.region.arrays[array].name.clone());
            guards.push(Guard { test: Test::Holds(taken.clone().at_most(allowed.clone())), objection, span: None });
        }
    }
    guards
}
