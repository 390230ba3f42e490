//! Stages data in shared memory where a block reuses it, or where its threads would stride through global memory.

use super::groups::Group;
use super::{Footprints, Tile, TileDim, touched};
use crate::decline::Result;
use crate::ir::{AccessId, Poly, gcd};
use crate::isl;
use crate::mapping::{Block, Kernel, Movement, Part, Step, Teamwork, outer_loop};
use crate::program::{Expr, Symbol};
use crate::schedule::Tree;
use crate::scop::{Reference, Scop};
use crate::target::Switches;
use isl_rs::PwAff;

/// A thread keeps a register for each of its points across barriers, so it cannot have many.
const MAX_POINTS_PER_THREAD: u64 = 64;
/// A footprint in more pieces than this makes copying it slower than reading it in place.
const MAX_PIECES: i32 = 6;
/// A smaller tile does not repay its barrier.
const MIN_VOLUME: i128 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Benefit {
    Coalescing,
    Reuse,
    /// The threads hand values to one another from step to step.
    Exchange,
}

/// The tiles of each phase. Those that help most get the budget first.
pub fn tiles(scop: &Scop<'_>, kernel: &Kernel, groups: &[Group], switches: &Switches) -> Result<Vec<Vec<Tile>>> {
    let mut budget = i128::from(kernel.shared_budget);
    let mut all = Vec::new();
    for phase in &kernel.phases {
        let wanted = if budget > 0 { wanted(scop, kernel, phase, groups) } else { Vec::new() };
        let mut tiles = Vec::new();
        for (benefit, group) in wanted {
            if let Some(tile) = tile(scop, kernel, phase, &group, benefit, budget, switches)? {
                budget -= tile.bytes(scop);
                tiles.push(tile);
            }
        }
        all.push(tiles);
    }
    Ok(all)
}

/// For a kernel whose block runs a chunk step by step, with a barrier after each. `None` unless all that is written fits.
pub fn of_a_box(scop: &Scop<'_>, kernel: &Kernel, groups: &[Group]) -> Result<Option<Vec<Tile>>> {
    let (phase, mut budget, mut tiles) = (&kernel.phases[0], i128::from(kernel.shared_budget), Vec::new());
    let mut groups = in_phase(scop, &kernel.tree_of(phase), groups);
    groups.sort_by_key(|group| !group.is_written);
    for group in groups {
        match tile(scop, kernel, phase, &group, Benefit::Exchange, budget, &Switches::GPU)? {
            Some(tile) => {
                budget -= tile.bytes(scop);
                tiles.push(tile);
            }
            None if group.is_written => return Ok(None),
            None => {}
        }
    }
    Ok(Some(tiles))
}

/// The groups that a tile would help in this phase, best first.
fn wanted(scop: &Scop<'_>, kernel: &Kernel, phase: &Tree, groups: &[Group]) -> Vec<(Benefit, Group)> {
    let tree = kernel.tree_of(phase);
    let movement = Movement::new(scop, &kernel.host, &tree);
    let has_team = kernel.threads() > 1 && kernel.points_per_thread() <= MAX_POINTS_PER_THREAD;
    let mut wanted = Vec::new();
    for group in in_phase(scop, &tree, groups) {
        let references = group.references(scop);
        let is_read_only = references.iter().all(|reference| !reference.is_write());
        let is_read_once = is_read_only
            && outer_loop(phase).is_some()
            && !references.iter().any(|at| kernel.repeats(scop, phase, at.statement));
        // The summaries of a scan are few unless the call is large, and their tiles would take long to compile.
        let is_small = scop.tables.params.fit.is_none() && scop.region.filled.contains(&scop.array_of(references[0]));
        let benefit = match kernel.block {
            Block::Threads if is_read_once || is_small => continue,
            Block::Threads if has_team => benefit_for_threads,
            Block::Loops | Block::RegisterTiles(_) if is_read_only && kernel.axes.len() > 1 => benefit_of_packing,
            _ => continue,
        };
        if let Some(best) =
            references.into_iter().filter_map(|reference| benefit(kernel, phase, &movement, reference)).min()
        {
            wanted.push((best, group));
        }
    }
    wanted.sort_by_key(|(benefit, _)| *benefit);
    wanted
}

/// The groups as far as they lie in the phase, with reads of neighbouring elements joined. `phase` has the axes around it.
fn in_phase(scop: &Scop<'_>, phase: &Tree, groups: &[Group]) -> Vec<Group> {
    let statements = phase.statements();
    let mut found: Vec<Group> = Vec::new();
    for group in groups {
        let accesses: Vec<AccessId> =
            group.accesses.iter().copied().filter(|at| statements.contains(&scop.references[at].statement)).collect();
        let Some(first) = accesses.first().map(|access| &scop.references[access]) else { continue };
        let joins = |other: &&mut Group| {
            let second = &scop.references[&other.accesses[0]];
            let moves_alike = phase.rows_of(first.statement) == phase.rows_of(second.statement);
            !other.is_written && !group.is_written && first.is_near(second) && moves_alike
        };
        match found.iter_mut().find(joins) {
            Some(other) => other.accesses.extend(accesses),
            None => found.push(Group { accesses, is_written: group.is_written }),
        }
    }
    found
}

fn benefit_for_threads(
    kernel: &Kernel,
    phase: &Tree,
    movement: &Movement<'_>,
    reference: &Reference,
) -> Option<Benefit> {
    let along_axes: Vec<Step> = kernel.axes.iter().map(|axis| movement.step(reference, &axis.member)).collect();
    let along_loop = outer_loop(phase).map(|outer| movement.step(reference, outer));
    let is_wide = |axis: usize| kernel.axes[axis].tile > 1;
    if matches!(kernel.teamwork, Teamwork::Helpers(_)) && along_loop.is_some() {
        let is_direct = reference.is_write() && along_axes.first() == Some(&Step::Near);
        return (along_loop != Some(Step::Stays) && !is_direct).then_some(Benefit::Coalescing);
    }
    let x = along_axes.first().copied()?;
    let is_contiguous_otherwise = along_loop == Some(Step::Near)
        || (1..along_axes.len()).any(|axis| is_wide(axis) && along_axes[axis] == Step::Near);
    if x == Step::Far && is_contiguous_otherwise {
        return Some(Benefit::Coalescing);
    }
    let is_shared = (0..along_axes.len()).any(|axis| is_wide(axis) && along_axes[axis] == Step::Stays);
    // Neighbouring points that slide along one row, as in a convolution, read each element many times.
    let slides = along_loop == Some(Step::Near) && x == Step::Near;
    (!reference.is_write() && along_loop.is_some_and(|step| step != Step::Stays) && (is_shared || slides))
        .then_some(Benefit::Reuse)
}

/// Packing costs a pass over the elements, so the rows of the tile must reuse them.
fn benefit_of_packing(
    kernel: &Kernel,
    phase: &Tree,
    movement: &Movement<'_>,
    reference: &Reference,
) -> Option<Benefit> {
    let [x, y] = [0, 1].map(|axis| movement.step(reference, &kernel.axes[axis].member));
    let is_operand = matches!(kernel.block, Block::RegisterTiles(_))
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
    switches: &Switches,
) -> Result<Option<Tile>> {
    let references = group.references(scop);
    let instances = kernel.instances(scop, &phase.statements(), Part::Block, outer_loop(phase))?;
    let Some(elements) = touched(scop, &references, &instances)? else { return Ok(None) };
    let hull = elements.copy()?.remove_divs()?.get_simple_fixed_box_hull()?;
    if (elements.n_basic_set()? > MAX_PIECES && benefit != Benefit::Exchange) || !hull.is_valid()? {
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
    let bytes = i128::from(scop.region.arrays[scop.array_of(references[0])].ty.bytes());
    let (contiguous, padding) = match kernel.block {
        Block::Threads if benefit == Benefit::Exchange => (dims.len() - 1, padding_for_a_diagonal(&dims)),
        Block::Threads if matches!(kernel.teamwork, Teamwork::Vectors | Teamwork::WarpTiles) => {
            rows_for_runs(kernel, &dims, bytes)
        }
        Block::Threads if switches.pad_tiles => {
            (dims.len() - 1, padding_for_banks(kernel, phase, &dims, bytes, benefit))
        }
        Block::Threads => (dims.len() - 1, 0),
        Block::Loops | Block::Points | Block::RegisterTiles(_) => rows_for_vectors(&dims, bytes),
    };
    let Footprints { loaded, stored, .. } = Footprints::new(scop, &references, &instances, elements)?;
    let view = references[0].view;
    let at_cell = |elements| super::at_cell(scop, view, elements);
    let tile = Tile {
        view,
        accesses: group.accesses.clone(),
        dims,
        contiguous,
        padding,
        loaded: at_cell(loaded)?,
        stored: at_cell(stored)?,
        is_written: group.is_written,
    };
    Ok((tile.bytes(scop) <= budget).then_some(tile))
}

fn padding_for_banks(kernel: &Kernel, phase: &Tree, dims: &[TileDim], bytes: i128, benefit: Benefit) -> i128 {
    let [outer @ .., row] = dims else { return 0 };
    if outer.iter().all(|dim| dim.size == 1) {
        return 0;
    }
    let is_unrolled = kernel.points_per_thread() > 1 || matches!(kernel.teamwork, Teamwork::Helpers(_));
    let follows_chunks = outer_loop(phase).is_some() && row.first.mentions(|symbol| symbol == Symbol::Chunk);
    if is_unrolled && follows_chunks && row.size == kernel.chunk.into() {
        // Rows stay aligned, so that an unrolled chunk reads them 16 bytes at a time.
        return 16 / bytes;
    }
    let follows_x = row.first.mentions(|symbol| symbol == Symbol::Origin(0));
    if row.size % 2 == 0 && !follows_x && benefit == Benefit::Coalescing { 1 } else { 0 }
}

/// Makes the distance between the elements of neighbouring threads odd, so that a warp's lie in different banks.
fn padding_for_a_diagonal(dims: &[TileDim]) -> i128 {
    let [.., rows, columns] = dims else { return 0 };
    let shift = |dim: &TileDim| {
        let at =
            |origin: i128| dim.first.evaluate(&|symbol| Some(if symbol == Symbol::Origin(0) { origin } else { 0 }));
        at(1).zip(at(0)).map_or(0, |(next, own)| next - own)
    };
    (shift(rows) % 2 != 0 && (columns.size + shift(columns)) % 2 == 0).into()
}

/// The dimension along which a thread's runs of points lie, and its padding. If the tile is the transpose of the array's
/// part, the padding spreads the stores of a copy over the banks.
fn rows_for_runs(kernel: &Kernel, dims: &[TileDim], bytes: i128) -> (usize, i128) {
    let along =
        |axis: usize| dims.iter().rposition(|dim| dim.first.mentions(|symbol| symbol == Symbol::Origin(axis as u32)));
    let last = dims.len() - 1;
    let contiguous = (0..kernel.axes.len()).filter(|&axis| kernel.axes[axis].tile > 1).find_map(along).unwrap_or(last);
    let vector = 16 / bytes;
    let to_align = (-dims[contiguous].size).rem_euclid(vector);
    (contiguous, if contiguous == last { to_align } else { to_align + vector })
}

/// The dimension along which a CPU's tile has its rows, and their padding. Vectors are loaded along x.
fn rows_for_vectors(dims: &[TileDim], bytes: i128) -> (usize, i128) {
    const CACHE_LINE: i128 = 64;
    let follows_x = |dim: &TileDim| dim.first.mentions(|symbol| symbol == Symbol::Origin(0));
    let contiguous = dims.iter().rposition(follows_x).unwrap_or(dims.len() - 1);
    // Rows that are a multiple of two cache lines apart would use only some of the cache's sets.
    let needs_padding = dims[contiguous].size * bytes % (2 * CACHE_LINE) == 0;
    (contiguous, if needs_padding { CACHE_LINE / bytes } else { 0 })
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
