//! Runs several steps of a stencil's time loop in one launch.
//!
//! A block loads its tile of each array with a halo, runs the steps in shared memory on a box that shrinks by the
//! stencil's reach at each sweep, and stores the tile. Neighbours compute the halo twice, and in return need no
//! order: every tile of the grid runs at once. Launches alternate between the array and a spare copy.

use crate::ast::{self, HostStage};
use crate::codegen::Compiled;
use crate::decline::Result;
use crate::ir::{self, AccessId, Inst, Op, Poly};
use crate::isl::{self, Set};
use crate::mapping::{Axis, Kernel, Mapping};
use crate::program::{Binary, Expr, KernelId, Memory, MemoryId, Symbol};
use crate::promotion::{Home, Homes, Promotion, Tile, TileDim};
use crate::schedule::{self, Member, Tree};
use crate::scop::{Reference, Scop, StmtId, ViewId};
use std::collections::BTreeMap;

/// A dimension with at most this many subscripts is kept whole, as the slots of swapped buffers are.
const MAX_SLOTS: i128 = 4;
const MAX_REACH: i128 = 4;
/// A longer step is not limited by memory, so computing halos twice would be a loss.
const MAX_INSTRUCTIONS: usize = 160;
const MIN_SWEEPS: i128 = 3;

pub struct TimeTiling {
    /// The kernels of one step, with the coordinates of what they write as their axes.
    pub sweeps: Vec<Sweep>,
    pub arrays: Vec<TiledArray>,
    /// For each axis.
    pub sizes: Vec<Size>,
    /// The most steps of a launch.
    pub steps: i128,
    /// The first and last value of the time loop.
    pub time: [Expr; 2],
    /// The first and last coordinate that is written, for each axis.
    pub space: Vec<[Expr; 2]>,
}

pub struct Sweep {
    pub kernel: Kernel,
    /// For each axis, how far from its point it reads what some sweep writes.
    pub reach: Vec<i128>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub tile: i128,
    pub halo: i128,
    pub threads: u32,
}

pub struct TiledArray {
    pub tile: Tile,
    /// For each dimension of the view, its axis unless it is kept whole.
    pub axes: Vec<Option<usize>>,
    /// For each dimension, the range of what the loop touches, and of what it writes.
    pub touched: Vec<[Expr; 2]>,
    pub written: Vec<[Expr; 2]>,
    pub is_touched: Expr,
    pub is_written: Expr,
    pub home: MemoryId,
    pub spare: MemoryId,
}

/// What the loop does to one array that it writes.
struct Usage {
    view: ViewId,
    accesses: Vec<AccessId>,
    touched: Set,
    written: Set,
    /// For each dimension, its constant range if it is kept whole.
    slots: Vec<Option<[i128; 2]>>,
}

impl Usage {
    /// The dimensions that are tiled, x first.
    fn spatial(&self) -> Vec<usize> {
        (0..self.slots.len()).rev().filter(|&dim| self.slots[dim].is_none()).collect()
    }
}

/// `dependences`: `Stmt[i] -> Stmt[j]`. Adds the spare copies to `homes` if it succeeds.
pub fn tile(
    scop: &Scop<'_>,
    mapping: &Mapping,
    stage: &HostStage,
    homes: &mut Homes,
    dependences: &isl::UnionMap,
) -> Result<Option<TimeTiling>> {
    let kernels: Vec<&Kernel> = stage.kernels.iter().map(|&id| &mapping.kernels[id]).collect();
    let statements: Vec<StmtId> = kernels.iter().flat_map(|kernel| kernel.statements.clone()).collect();
    let is_simple = |kernel: &&Kernel| kernel.host.len() == 1 && kernel.reductions.is_empty() && !kernel.has_set_shape;
    if scop.strategy.is_cpu() || !kernels.iter().all(is_simple) || !is_light(scop, &statements) {
        return Ok(None);
    }
    let Some(usages) = usages(scop, &statements, homes)? else { return Ok(None) };
    let count = usages[0].spatial().len();
    if !(1..=2).contains(&count) || usages.iter().any(|usage| usage.spatial().len() != count) {
        return Ok(None);
    }
    // A kernel is one sweep if no point of it reads what another writes; otherwise each statement may be.
    let whole = kernels.iter().map(|kernel| sweep(scop, kernel, Tree::sequence(kernel.phases.clone()), &usages));
    let apart =
        kernels.iter().flat_map(|kernel| kernel.phases.iter().map(|phase| sweep(scop, kernel, phase.clone(), &usages)));
    let mut valid = None;
    for sweeps in [whole.collect::<Option<Vec<_>>>(), apart.collect()].into_iter().flatten() {
        let trees = sweeps.iter().map(|sweep| sweep.kernel.tree_of(&sweep.kernel.phases[0]));
        if valid.is_none()
            && schedule::is_valid(scop, &Tree::band(kernels[0].host.clone(), Tree::sequence(trees)), dependences)?
        {
            valid = Some(sweeps);
        }
    }
    let Some(sweeps) = valid else { return Ok(None) };
    let Some((sizes, steps)) = sizes(scop, &sweeps, &usages, kernels[0].shared_budget) else { return Ok(None) };

    let times = scop.domain(&statements)?.apply(Member::values(&[&kernels[0].host[0]], &statements, scop)?)?;
    let Some(times) = isl::parts(&times)?.pop() else { return Ok(None) };
    let [first, last] = scop.isl.range(&times, 0)?;
    let time = [first.clone(), Expr::select(scop.isl.test(times.params()?, &scop.isl.set(" : ")?)?, last, first - 1)];
    let arrays = usages.iter().map(|usage| tiled_array(scop, usage, &sizes, homes)).collect::<Result<Vec<_>>>()?;
    let space = (0..count).map(|axis| {
        let end = |side: usize, pick: Binary, neutral: i128| {
            let ends = arrays.iter().zip(&usages).map(|(array, usage)| {
                Expr::select(
                    array.is_written.clone(),
                    array.written[usage.spatial()[axis]][side].clone(),
                    neutral.into(),
                )
            });
            ends.reduce(|all, end| Expr::binary(pick, all, end)).unwrap_or(0.into())
        };
        [end(0, Binary::Min, 1 << 60), end(1, Binary::Max, -(1 << 60))]
    });
    Ok(Some(TimeTiling { space: space.collect(), sweeps, arrays, sizes, steps, time }))
}

fn is_light(scop: &Scop<'_>, statements: &[StmtId]) -> bool {
    let cost = |inst: &Inst| match inst {
        Inst::Loop { .. } | Inst::Claim { .. } => MAX_INSTRUCTIONS + 1,
        Inst::Set { op: Op::Math(_), .. } | Inst::For(_) => 20,
        _ => 1,
    };
    let bodies = statements.iter().map(|&statement| &scop.statements[statement]);
    let costs = bodies.map(|statement| {
        if statement.independent {
            usize::MAX
        } else {
            ir::collect::<_, Vec<_>, _>(&statement.body, |inst| Some(cost(inst))).iter().sum()
        }
    });
    costs.fold(0, usize::saturating_add) <= MAX_INSTRUCTIONS
}

/// `None` unless every written array is a capture, which is touched in one view at affine subscripts.
fn usages(scop: &Scop<'_>, statements: &[StmtId], homes: &Homes) -> Result<Option<Vec<Usage>>> {
    let mut usages = Vec::new();
    for (array, references) in scop.references_by_array(statements) {
        let (view, writes) = (references[0].1.view, references.iter().map(|(_, at)| *at).filter(|at| at.is_write()));
        let Some(written) = isl::parts(&scop.elements(writes)?.range()?)?.pop() else { continue };
        let is_plain = |(_, at): &(AccessId, &Reference)| at.view == view && at.affine_subscripts().is_some();
        if !matches!(homes.of[&array], Home::Captured(_)) || !references.iter().all(is_plain) {
            return Ok(None);
        }
        let touched = scop
            .elements(references.iter().map(|(_, at)| *at))?
            .range()?
            .extract_set(written.get_space()?)?
            .coalesce()?;
        let mut slots = Vec::new();
        for dim in 0..scop.views[view].dims.len() as i32 {
            let [first, last] = [touched.copy()?.dim_min_val(dim)?, touched.copy()?.dim_max_val(dim)?];
            let range = if first.is_int()? && last.is_int()? {
                Some([isl::integer(first)?, isl::integer(last)?])
            } else {
                None
            };
            slots.push(range.filter(|[first, last]| last - first < MAX_SLOTS));
        }
        let accesses = references.iter().map(|(access, _)| *access).collect();
        usages.push(Usage { view, accesses, touched, written: written.coalesce()?, slots });
    }
    Ok(Some(usages).filter(|usages| !usages.is_empty()))
}

/// For `part` of what the kernel's points run.
fn sweep(scop: &Scop<'_>, kernel: &Kernel, part: Tree, usages: &[Usage]) -> Option<Sweep> {
    let count = usages[0].spatial().len();
    let (mut rows, mut reach) = (vec![BTreeMap::new(); count], vec![0; count]);
    let statements = part.statements();
    for &statement in &statements {
        let coordinates = |access: &AccessId| -> Option<(bool, Vec<Poly>)> {
            let (reference, usage) =
                (&scop.references[access], usages.iter().find(|usage| usage.accesses.contains(access))?);
            Some((
                reference.is_write(),
                usage.spatial().into_iter().filter_map(|dim| reference.subscripts[dim].clone()).collect(),
            ))
        };
        let own = &scop.statements[statement];
        let all: Vec<(bool, Vec<Poly>)> = own.accesses.iter().filter_map(coordinates).collect();
        let (_, point) = all.iter().find(|(writes, _)| *writes)?;
        let has_inner_counter = |row: &Poly| {
            row.any_atom(|atom| matches!(atom, ir::Atom::Counter(counter) if !own.counters.contains(counter)))
        };
        let moves_with_time = |row: &Poly| {
            own.counters.iter().any(|&counter| row.uses(counter) && kernel.host[0].rows[&statement].uses(counter))
        };
        if point.iter().any(|row| has_inner_counter(row) || moves_with_time(row))
            || all.iter().any(|(writes, other)| *writes && other != point)
        {
            return None;
        }
        for (axis, row) in point.iter().enumerate() {
            let offsets = all.iter().map(|(_, other)| other[axis].clone() - row);
            let is_known = |offset: &Poly| {
                !offset.any_atom(
                    |atom| matches!(atom, ir::Atom::Counter(counter) if !scop.tables.counters.contains_key(counter)),
                )
            };
            for range in offsets.map(|offset| is_known(&offset).then(|| scop.tables.range(&offset))) {
                reach[axis] = reach[axis].max(-range?.low).max(range?.high);
            }
            rows[axis].insert(statement, row.clone());
        }
    }
    let axis = |rows| Axis { member: Member { rows, parallel: true }, tile: 1, threads: 1, max_blocks: 1 };
    let own_rows = |axis: &Axis| {
        axis.member.rows.clone().into_iter().filter(|(statement, _)| statements.contains(statement)).collect()
    };
    let body =
        Tree::band(kernel.axes.iter().map(|axis| Member { rows: own_rows(axis), parallel: false }).collect(), part);
    let (host, axes) = (kernel.host.clone(), rows.into_iter().map(axis).collect());
    let kernel = Kernel { statements, host, axes, phases: vec![body], reductions: Vec::new(), ..*kernel };
    reach.iter().all(|&reach| reach <= MAX_REACH).then_some(Sweep { kernel, reach })
}

/// The largest box that fits, and the most steps that leave half of it to be stored.
fn sizes(scop: &Scop<'_>, sweeps: &[Sweep], usages: &[Usage], budget: u32) -> Option<(Vec<Size>, i128)> {
    let bytes = |usage: &Usage| {
        let slots: i128 = usage.slots.iter().flatten().map(|[first, last]| last - first + 1).product();
        slots * i128::from(scop.region.arrays[scop.views[usage.view].array].ty.bytes())
    };
    let cells = (i128::from(budget) / usages.iter().map(bytes).sum::<i128>()).min(4096) / 16 * 16;
    let width = [64, 32].into_iter().find(|width| 2 * cells >= width * width).unwrap_or(16);
    let (sides, threads, most_steps) = match sweeps[0].reach.len() {
        1 => (vec![cells.min(1024)], vec![256], 32),
        _ => (vec![width, cells / width], vec![32, 16], 8),
    };
    let sized = |steps: i128| {
        let size = |(axis, (&side, &threads)): (usize, (&i128, &u32))| {
            let halo = steps * sweeps.iter().map(|sweep| sweep.reach[axis]).sum::<i128>();
            Size { tile: (side - 2 * halo).max(0), halo, threads }
        };
        let sizes: Vec<Size> = sides.iter().zip(&threads).enumerate().map(size).collect();
        let stored: i128 = sizes.iter().map(|size| size.tile).product();
        (stored > 0 && 2 * stored >= sides.iter().product()).then_some((sizes, steps))
    };
    (2..=most_steps).rev().find_map(sized).filter(|(_, steps)| steps * sweeps.len() as i128 >= MIN_SWEEPS)
}

fn tiled_array(scop: &Scop<'_>, usage: &Usage, sizes: &[Size], homes: &mut Homes) -> Result<TiledArray> {
    let spatial = usage.spatial();
    let axes: Vec<Option<usize>> =
        (0..usage.slots.len()).map(|dim| spatial.iter().position(|&each| each == dim)).collect();
    let dim = |(axis, slots): (&Option<usize>, &Option<[i128; 2]>)| match (*axis, slots.unwrap_or_default()) {
        (Some(axis), _) => {
            let Size { tile, halo, .. } = sizes[axis];
            TileDim { first: Expr::from(Symbol::Origin(axis as u32)) - halo, step: 1, size: tile + 2 * halo }
        }
        (None, [first, last]) => TileDim { first: first.into(), step: 1, size: last - first + 1 },
    };
    let (dims, nothing) = (axes.iter().zip(&usage.slots).map(dim).collect(), scop.isl.set(": false")?);
    let tile = Tile {
        view: usage.view,
        accesses: usage.accesses.clone(),
        dims,
        padding: 0,
        contiguous: axes.len() - 1,
        loaded: nothing.copy()?,
        stored: nothing,
        follows_writes: false,
    };
    let Home::Captured(home) = homes.of[&scop.views[usage.view].array] else {
        return Err(crate::Decline::bug("a tiled array is not captured"));
    };
    let ranges = |set: &Set| (0..axes.len()).map(|dim| scop.isl.range(set, dim)).collect::<Result<Vec<_>>>();
    let has_any = |set: &Set| scop.isl.test(set.copy()?.params()?, &scop.isl.set(" : ")?);
    let (is_touched, is_written) = (has_any(&usage.touched)?, has_any(&usage.written)?);
    let (touched, written) = (ranges(&usage.touched)?, ranges(&usage.written)?);
    Ok(TiledArray { tile, touched, written, is_touched, is_written, home, spare: spare_of(home, homes), axes })
}

/// Whole boxes are loaded, so all that the region touches of the array must be on the device.
fn spare_of(home: MemoryId, homes: &mut Homes) -> MemoryId {
    let mut bytes = Expr::Const(0);
    if let Memory::Capture { touches, elements, element_bytes, .. } = &mut homes.memories[home] {
        touches.iter_mut().for_each(|touch| touch.is_live_in = true);
        bytes = elements.clone() * i128::from(*element_bytes);
    }
    *homes.spares.entry(home).or_insert_with(|| homes.memories.push(Memory::Scratch { bytes, zeroed: false }))
}

impl TimeTiling {
    /// Each sweep's code, and whether it runs at `Symbol::Host(0)`.
    pub fn compiled(&self, scop: &Scop<'_>) -> Result<Vec<(Compiled<'_>, Expr)>> {
        let compile = |sweep: &Sweep| {
            let promotion = Promotion { registers: Vec::new(), tiles: vec![Vec::new()] };
            Ok((ast::kernel(scop, &sweep.kernel, &promotion)?, promotion, ast::is_launched(scop, &sweep.kernel)?))
        };
        let sweeps = self.sweeps.iter().map(|sweep| {
            compile(sweep).map(|(ast, promotion, runs)| {
                (Compiled { id: KernelId::new(0), mapped: &sweep.kernel, promotion, ast }, runs)
            })
        });
        sweeps.collect()
    }
}
