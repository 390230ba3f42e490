//! Runs several steps of a stencil's time loop in one launch.
//!
//! A block loads its tile of each array with a halo, runs the steps in shared memory, and stores the tile. The box in
//! which the values are right shrinks by the stencil's reach at each sweep. Neighbours compute the halo twice, and in return need no
//! order: every tile of the grid runs at once. Launches alternate between the array and a spare copy.

mod arrays;
mod sizes;
mod sweeps;

use crate::ast::{self, Section, Sweep};
use crate::decline::Result;
use crate::ir::{self, Inst, Op};
use crate::isl;
use crate::mapping::{Kernel, Mapping};
use crate::program::{Binary, Expr, MemoryId};
use crate::promotion::{Homes, Tile};
use crate::schedule::{self, Tree};
use crate::scop::{Scop, StmtId};
use crate::target::Gpu;
use arrays::{Usage, tiled_array, usages};
use sweeps::{Draft, sweep};

/// A longer step is not limited by memory, so computing halos twice would be a loss.
const MAX_INSTRUCTIONS: usize = 160;

pub struct TimeTiling {
    /// The kernels of one step, with the coordinates of what they write as their axes.
    pub sweeps: Vec<Sweep>,
    /// For each sweep and axis, how far from its point it reads what some sweep writes.
    pub reaches: Vec<Vec<i128>>,
    pub arrays: Vec<TiledArray>,
    /// For each axis.
    pub sizes: Vec<Size>,
    /// The most steps of a launch.
    pub steps: i128,
    /// The first and last value of the time loop.
    pub time: [Expr; 2],
    /// The first and last coordinate that is touched, for each axis.
    pub space: Vec<[Expr; 2]>,
    pub max_grid: [u32; 3],
}

#[derive(Clone, Copy)]
pub struct Size {
    pub tile: i128,
    pub halo: i128,
    pub threads: u32,
    /// How many points each thread works out. Together they cover the tile and its halo, but for `rim` cells at each end.
    pub points: i128,
    pub rim: i128,
}

pub struct TiledArray {
    pub tile: Tile,
    /// For each dimension of the view, its axis unless it is kept whole.
    pub axes: Vec<Option<usize>>,
    /// For each dimension, the range of what the loop touches.
    pub touched: Vec<[Expr; 2]>,
    pub is_touched: Expr,
    pub spare: MemoryId,
}

/// `dependences`: `Stmt[i] -> Stmt[j]`. Adds the spare copies to `homes` if it succeeds.
pub fn tile(
    scop: &Scop<'_>,
    mapping: &Mapping,
    section: &Section,
    homes: &mut Homes,
    dependences: &isl::UnionMap,
    gpu: &Gpu,
) -> Result<Option<TimeTiling>> {
    let kernels: Vec<&Kernel> = section.kernels.iter().map(|&id| &mapping.kernels[id]).collect();
    let statements: Vec<StmtId> = kernels.iter().flat_map(|kernel| kernel.statements.clone()).collect();
    let is_simple = |kernel: &&Kernel| kernel.host.len() == 1 && kernel.reductions.is_empty() && !kernel.has_set_shape;
    if !kernels.iter().all(is_simple) || !is_light(scop, &statements) {
        return Ok(None);
    }
    let Some(usages) = usages(scop, &statements, homes)? else { return Ok(None) };
    let count = usages[0].spatial().len();
    if !(1..=3).contains(&count) || usages.iter().any(|usage| usage.spatial().len() != count) {
        return Ok(None);
    }
    let Some(drafts) = valid_sweeps(scop, &kernels, &usages, dependences)? else { return Ok(None) };
    let Some((sizes, steps)) = sizes::choose(scop, &drafts, &usages, kernels[0].shared_budget, gpu) else {
        return Ok(None);
    };
    let time = ast::range_of_loop(scop, &kernels[0].host[0], &statements)?;
    let arrays = usages.iter().map(|usage| tiled_array(scop, usage, &sizes, homes)).collect::<Result<Vec<_>>>()?;
    let space = (0..count).map(|axis| touched_along(axis, &arrays, &usages)).collect();
    let reaches = drafts.iter().map(|draft| draft.reach.clone()).collect();
    let sweeps = drafts.into_iter().map(|draft| Sweep::new(scop, draft.kernel)).collect::<Result<_>>()?;
    Ok(Some(TimeTiling { sweeps, reaches, arrays, sizes, steps, time, space, max_grid: gpu.max_grid }))
}

/// A kernel is one sweep if no point of it reads what another writes; otherwise each of its phases may be.
fn valid_sweeps(
    scop: &Scop<'_>,
    kernels: &[&Kernel],
    usages: &[Usage],
    dependences: &isl::UnionMap,
) -> Result<Option<Vec<Draft>>> {
    let whole = kernels.iter().map(|kernel| sweep(scop, kernel, Tree::sequence(kernel.phases.clone()), usages));
    let apart =
        kernels.iter().flat_map(|kernel| kernel.phases.iter().map(|phase| sweep(scop, kernel, phase.clone(), usages)));
    for drafts in [whole.collect::<Option<Vec<_>>>(), apart.collect()].into_iter().flatten() {
        let step = Tree::sequence(drafts.iter().map(|draft| draft.kernel.tree_of(&draft.kernel.phases[0])));
        if schedule::is_valid(scop, &Tree::band(kernels[0].host.clone(), step), dependences)? {
            return Ok(Some(drafts));
        }
    }
    Ok(None)
}

/// The first and last coordinate that is touched in any array.
fn touched_along(axis: usize, arrays: &[TiledArray], usages: &[Usage]) -> [Expr; 2] {
    const FAR: i128 = 1 << 60;
    let end = |side: usize, pick: Binary, neutral: i128| {
        let ends = arrays.iter().zip(usages).map(|(array, usage)| {
            Expr::select(array.is_touched.clone(), array.touched[usage.spatial()[axis]][side].clone(), neutral.into())
        });
        ends.reduce(|all, end| Expr::binary(pick, all, end)).unwrap_or(0.into())
    };
    [end(0, Binary::Min, FAR), end(1, Binary::Max, -FAR)]
}

pub fn is_light(scop: &Scop<'_>, statements: &[StmtId]) -> bool {
    let cost = |inst: &Inst| match inst {
        Inst::Loop { .. } | Inst::Claim { .. } => MAX_INSTRUCTIONS + 1,
        Inst::Set { op: Op::Math(_), .. } | Inst::For(_) => 20,
        _ => 1,
    };
    let bodies = statements.iter().map(|&statement| &scop.statements[statement]);
    let costs = bodies.map(|statement| {
        if statement.is_independent() {
            usize::MAX
        } else {
            ir::collect::<_, Vec<_>, _>(&statement.body, |inst| Some(cost(inst))).iter().sum()
        }
    });
    costs.fold(0, usize::saturating_add) <= MAX_INSTRUCTIONS
}

impl TimeTiling {
    /// Of a block.
    pub fn threads(&self) -> u32 {
        self.sizes.iter().map(|size| size.threads).product()
    }
}
