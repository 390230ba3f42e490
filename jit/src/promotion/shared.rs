//! Stages data in shared memory where a block reuses it, or where its threads would stride through global memory.

use super::groups::Group;
use super::{Footprints, Tile, TileDim, touched};
use crate::decline::Result;
use crate::input::Strategy;
use crate::ir::{AccessId, Poly, gcd};
use crate::isl::{self, Set};
use crate::mapping::{Kernel, Movement, Part, Step, outer_loop};
use crate::program::{Expr, Symbol};
use crate::schedule::Tree;
use crate::scop::{Reference, Scop};
use isl_rs::PwAff;

/// A thread keeps a register for each of its points across barriers, so it cannot have many.
const MAX_POINTS_PER_THREAD: u64 = 64;
/// A footprint in more pieces than this makes copying it slower than reading it in place.
const MAX_PIECES: i32 = 6;
/// A smaller tile does not repay its barrier.
const MIN_VOLUME: i128 = 8;
/// References further apart than this do not share a tile.
const MAX_OFFSET: i128 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Benefit {
    Coalescing,
    Reuse,
}

/// The tiles of each phase. Those that help most get the budget first.
pub fn tiles(scop: &Scop<'_>, kernel: &Kernel, groups: &[Group]) -> Result<Vec<Vec<Tile>>> {
    let mut budget = i128::from(kernel.shared_budget);
    let mut all = Vec::new();
    for (number, phase) in kernel.phases.iter().enumerate() {
        let tree = kernel.tree_of(phase);
        let movement = Movement::new(scop, &kernel.host, &tree);
        let mut wanted: Vec<(Benefit, Group)> = Vec::new();
        let has_team = kernel.threads() > 1 && kernel.points_per_thread() <= MAX_POINTS_PER_THREAD;
        if budget > 0 && (has_team || (scop.strategy.is_cpu() && kernel.axes.len() > 1)) {
            for group in in_phase(scop, phase, groups) {
                let is_read_only = group.references(scop).iter().all(|at| !at.is_write());
                let benefit = if scop.strategy.is_cpu() { benefit_on_cpu } else { benefit };
                let benefits =
                    group.references(scop).into_iter().filter_map(|at| benefit(kernel, phase, &movement, at));
                wanted.extend(
                    benefits.min().filter(|_| is_read_only || !scop.strategy.is_cpu()).map(|benefit| (benefit, group)),
                );
            }
        }
        wanted.sort_by_key(|(benefit, _)| *benefit);
        let mut tiles = Vec::new();
        for (benefit, group) in wanted {
            if let Some(mut tile) = tile(scop, kernel, phase, &group, benefit, budget)? {
                tile.follows_writes = group.is_written && number > 0;
                budget -= tile.bytes(scop);
                tiles.push(tile);
            }
        }
        all.push(tiles);
    }
    Ok(all)
}

/// The groups as far as they lie in the phase, with reads of neighbouring elements joined.
fn in_phase(scop: &Scop<'_>, phase: &Tree, groups: &[Group]) -> Vec<Group> {
    let statements = phase.statements();
    let mut found: Vec<Group> = Vec::new();
    for group in groups {
        let accesses: Vec<AccessId> =
            group.accesses.iter().copied().filter(|at| statements.contains(&scop.references[at].statement)).collect();
        let Some(first) = accesses.first().map(|access| &scop.references[access]) else { continue };
        let joins = |other: &&mut Group| {
            !other.is_written && !group.is_written && are_neighbours(first, &scop.references[&other.accesses[0]])
        };
        match found.iter_mut().find(joins) {
            Some(other) => other.accesses.extend(accesses),
            None => found.push(Group { accesses, is_written: group.is_written }),
        }
    }
    found
}

fn are_neighbours(first: &Reference, second: &Reference) -> bool {
    let is_near = |(x, y): (&Option<Poly>, &Option<Poly>)| {
        x.clone()
            .zip(y.as_ref())
            .and_then(|(x, y)| (x - y).as_constant())
            .is_some_and(|offset| offset.abs() <= MAX_OFFSET)
    };
    first.view == second.view && first.subscripts.iter().zip(&second.subscripts).all(is_near)
}

fn benefit(kernel: &Kernel, phase: &Tree, movement: &Movement<'_>, reference: &Reference) -> Option<Benefit> {
    let along_axes: Vec<Step> = kernel.axes.iter().map(|axis| movement.step(reference, &axis.member)).collect();
    let along_loop = outer_loop(phase).map(|outer| movement.step(reference, outer));
    let is_wide = |axis: usize| kernel.axes[axis].tile > 1;
    let is_contiguous_otherwise = along_loop == Some(Step::Near)
        || (1..along_axes.len()).any(|axis| is_wide(axis) && along_axes[axis] == Step::Near);
    if along_axes[0] == Step::Far && is_contiguous_otherwise {
        return Some(Benefit::Coalescing);
    }
    let is_shared = (0..along_axes.len()).any(|axis| is_wide(axis) && along_axes[axis] == Step::Stays);
    // Neighbouring points that slide along one row, as in a convolution, read each element many times.
    let slides = along_loop == Some(Step::Near) && along_axes[0] == Step::Near;
    (!reference.is_write() && along_loop.is_some_and(|step| step != Step::Stays) && (is_shared || slides))
        .then_some(Benefit::Reuse)
}

/// Packing costs a pass over the elements, so the rows of the tile must reuse them.
fn benefit_on_cpu(kernel: &Kernel, phase: &Tree, movement: &Movement<'_>, reference: &Reference) -> Option<Benefit> {
    let [x, y] = [0, 1].map(|axis| movement.step(reference, &kernel.axes[axis].member));
    let is_operand = kernel.in_registers.is_some()
        && outer_loop(phase).is_some_and(|outer| movement.step(reference, outer) != Step::Stays);
    match (x, y) {
        (Step::Far, Step::Stays) => Some(Benefit::Coalescing),
        (Step::Stays, _) | (_, Step::Stays) if is_operand => Some(Benefit::Reuse),
        _ => None,
    }
}

fn tile(
    scop: &Scop<'_>,
    kernel: &Kernel,
    phase: &Tree,
    group: &Group,
    benefit: Benefit,
    budget: i128,
) -> Result<Option<Tile>> {
    let references = group.references(scop);
    let instances = kernel.instances(scop, &phase.statements(), Part::Block, outer_loop(phase))?;
    let Some(elements) = touched(scop, &references, &instances)? else { return Ok(None) };
    let hull = elements.copy()?.remove_divs()?.get_simple_fixed_box_hull()?;
    if elements.n_basic_set()? > MAX_PIECES || !hull.is_valid()? {
        return Ok(None);
    }
    let mut dims = Vec::new();
    for dim in 0..references[0].subscripts.len() {
        let first =
            scop.isl.value(PwAff::from_aff(hull.get_offset()?.get_at(dim as i32)?)?.project_domain_on_params()?)?;
        dims.push(strided(&references, dim, first, isl::integer(hull.get_size()?.get_at(dim as i32)?)?));
    }
    let points: i128 = kernel.axes.iter().map(|axis| i128::from(axis.tile)).product();
    let touches = points * references.len() as i128 * outer_loop(phase).map_or(1, |_| kernel.chunk.into());
    let volume = dims.iter().map(|dim| dim.size).fold(1, i128::saturating_mul);
    // A sparse box, as around a diagonal, is mostly waste.
    if !(MIN_VOLUME..=budget).contains(&volume) || volume > 4 * touches {
        return Ok(None);
    }
    let has_rows = dims.iter().rev().skip(1).any(|dim| dim.size > 1);
    let (bytes, is_jammed) = (
        scop.region.arrays[scop.views[references[0].view].array].ty.bytes(),
        kernel.points_per_thread() > 1 && outer_loop(phase).is_some(),
    );
    // A CPU loads vectors, so its rows run along x.
    let follows_x = |dim: &TileDim| scop.strategy.is_cpu() && dim.first.mentions(|symbol| symbol == Symbol::Origin(0));
    let contiguous = dims.iter().rposition(follows_x).unwrap_or(dims.len() - 1);
    let padding = match dims[contiguous].size {
        // Rows that are a multiple of two cache lines apart would use only some of the cache's sets.
        width if scop.strategy.is_cpu() => i128::from(width * i128::from(bytes) % 128 == 0) * i128::from(64 / bytes),
        _ if !has_rows || scop.strategy == Strategy::Ppcg => 0,
        // Rows stay aligned, so that an unrolled chunk reads them 16 bytes at a time.
        width if is_jammed && width == kernel.chunk.into() => (16 / bytes).into(),
        width => i128::from(width % 2 == 0 && benefit == Benefit::Coalescing),
    };
    let Footprints { loaded, stored, .. } = Footprints::new(scop, &references, &instances, elements)?;
    let view = references[0].view;
    let cell = scop.isl.set(&format!(
        "V{}[{}]",
        view.raw(),
        isl::list((0..dims.len() as u32).map(|dim| format!("({})", Symbol::Cell(dim))))
    ))?;
    let at_cell = |elements: Set| elements.intersect(cell.copy()?)?.params();
    let tile = Tile {
        view,
        accesses: group.accesses.clone(),
        dims,
        contiguous,
        padding,
        loaded: at_cell(loaded)?,
        stored: at_cell(stored)?,
        follows_writes: false,
    };
    Ok((tile.bytes(scop) <= budget).then_some(tile))
}

/// Leaves out the subscripts that the references step over, as `a[2 * i]` does the odd ones.
fn strided(references: &[&Reference], dim: usize, first: Expr, size: i128) -> TileDim {
    let subscripts: Vec<&Poly> = references.iter().filter_map(|reference| reference.subscripts[dim].as_ref()).collect();
    let (varying, residue) = subscripts[0].split_invariant();
    let step = subscripts
        .iter()
        .fold(varying.content(), |step, &subscript| gcd(step, (subscript.clone() - &residue).content()));
    if step <= 1 {
        return TileDim { first, step: 1, size };
    }
    // The first subscript in the box with the right residue.
    let steps = Expr::binary(crate::program::Binary::Floor, first - &residue + (step - 1), step);
    TileDim { first: steps * step + &residue, step, size: (size + step - 1) / step }
}
