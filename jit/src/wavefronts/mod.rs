//! Tiles a wavefront, as of a sweep in place or of a table of dynamic programming.
//!
//! The axes are skewed until no dependence leads backwards along any. Then boxes of steps and points can run whole, one
//! after another. A block runs one box in shared memory, and a launch runs all boxes whose numbers along the steps and the
//! axes have the same sum, since none of those depends on another.

mod loads;
mod skew;

use crate::ast::{self, Copies, Section, Sweep};
use crate::decline::Result;
use crate::isl::UnionMap;
use crate::mapping::{self, Kernel, Mapping, Part};
use crate::program::{Binary, Expr, Symbol};
use crate::promotion::{self, Homes, Tile};
use crate::schedule::{Freedom, Member, Tree};
use crate::scop::{Scop, StmtId};
use crate::target::Gpu;
use crate::time_tiling;

/// A box's steps, and its points along each axis. The first whose data fits is taken.
const BOXES_OF_ONE_AXIS: [(u32, &[u32]); 3] = [(64, &[64]), (64, &[32]), (32, &[32])];
const BOXES_OF_TWO_AXES: [(u32, &[u32]); 4] = [(64, &[16, 16]), (32, &[16, 16]), (32, &[16, 8]), (16, &[8, 8])];
const BOXES_IF_EAGER: [(u32, &[u32]); 2] = [(8, &[4]), (8, &[4, 2])];
/// Threads beyond the points of a box only copy.
pub const THREADS: u32 = Gpu::USUAL_THREADS;
/// A shorter loop is quicker in one block.
const LEAST_STEPS: u64 = 512;

pub struct Wavefronts {
    /// The kernels of one step, with the skewed axes.
    pub sweeps: Vec<Sweep>,
    pub tiles: Vec<(Tile, Copies)>,
    /// Of a box.
    pub steps: u32,
    pub points: Vec<u32>,
    /// Whether the box at `Symbol::Origin` and `Symbol::Chunk` may have any instance.
    pub has_work: Expr,
    /// Whether the loop has any.
    pub runs: Expr,
    /// The first and last number of a box along each axis, and then along the steps.
    numbers: Vec<[Expr; 2]>,
}

/// `constraints`: `Stmt[i] -> Stmt[j]`.
pub fn tile(
    scop: &Scop<'_>,
    (mapping, section): (&Mapping, &Section),
    homes: &mut Homes,
    constraints: &UnionMap,
    gpu: &Gpu,
) -> Result<Option<Wavefronts>> {
    let Some(fit) = scop.tables.params.fit.as_ref().filter(|_| gpu.has_usual_blocks()) else { return Ok(None) };
    let kernels: Vec<&Kernel> = section.kernels.iter().map(|&id| &mapping.kernels[id]).collect();
    let statements: Vec<StmtId> = kernels.iter().flat_map(|kernel| kernel.statements.clone()).collect();
    let axes = kernels[0].axes.len();
    let is_simple = |kernel: &&Kernel| {
        kernel.host.len() == 1 && kernel.axes.len() == axes && kernel.reductions.is_empty() && !kernel.has_loops()
    };
    if !(1..=2).contains(&axes) || !kernels.iter().all(is_simple) || !time_tiling::is_light(scop, &statements) {
        return Ok(None);
    }
    let steps = kernels[0].host[0].only(&statements, Freedom::Permutable);
    let is_skewed = steps.rows.values().any(|row| row.counters().len() > 1);
    if !is_skewed || (!fit.is_eager && mapping::extent(scop, &steps) < LEAST_STEPS) {
        return Ok(None);
    }
    let Some(skewed) = skew::axes(scop, &kernels, &steps, constraints)? else { return Ok(None) };

    let all_boxes = match (fit.is_eager, axes) {
        (true, _) => &BOXES_IF_EAGER[axes - 1..axes],
        (false, 1) => &BOXES_OF_ONE_AXIS[..],
        (false, _) => &BOXES_OF_TWO_AXES[..],
    };
    let body = Tree::band(vec![steps.clone()], Tree::sequence(statements.iter().copied().map(Tree::Leaf)));
    let mut whole = Kernel { shared_budget: gpu.shared_bytes, ..Kernel::new(&[], skewed.clone(), body) };
    for &(length, points) in all_boxes {
        whole.chunk = length;
        whole.axes.iter_mut().zip(points).for_each(|(axis, &count)| (axis.tile, axis.threads) = (count, count));
        let Some(mut tiles) = promotion::tiles_of_a_box(scop, &whole, homes)? else { continue };
        for tile in &mut tiles {
            if !loads::simplify(scop, (&whole, &steps), tile, homes)? {
                return Ok(None);
            }
        }
        let sweep = |kernel: &&Kernel| {
            let axes = skewed.iter().map(|axis| axis.only(&kernel.statements, Freedom::Parallel)).collect();
            Sweep::new(scop, Kernel::new(&kernel.host, axes, Tree::sequence(kernel.phases.clone())))
        };
        let sweeps = kernels.iter().map(sweep).collect::<Result<_>>()?;
        return Wavefronts::new(scop, &whole, &steps, sweeps, tiles).map(Some);
    }
    Ok(None)
}

impl Wavefronts {
    /// `whole` is the loop as one kernel, whose tile and chunk are a box.
    fn new(scop: &Scop<'_>, whole: &Kernel, steps: &Member, sweeps: Vec<Sweep>, tiles: Vec<Tile>) -> Result<Self> {
        let with_work = ast::hull(whole.instances(scop, &whole.statements, Part::Block, Some(steps))?.params()?)?;
        let with_copies = |tile: Tile| ast::copies(scop, &tile, &with_work).map(|copies| (tile, copies));
        let mut numbers = Vec::new();
        for (member, size) in whole.axes.iter().map(|axis| (&axis.member, axis.tile)).chain([(steps, whole.chunk)]) {
            let ends = ast::range_of_loop(scop, member, &whole.statements)?;
            numbers.push(ends.map(|end| Expr::binary(Binary::Floor, end, i128::from(size))));
        }
        Ok(Self {
            sweeps,
            tiles: tiles.into_iter().map(with_copies).collect::<Result<_>>()?,
            steps: whole.chunk,
            points: whole.axes.iter().map(|axis| axis.tile).collect(),
            has_work: scop.isl.test(with_work.copy()?, &scop.isl.set(" : ")?)?,
            runs: ast::is_launched(scop, whole)?,
            numbers,
        })
    }

    /// The first and last sum of a box's numbers.
    pub fn fronts(&self) -> [Expr; 2] {
        [0, 1].map(|side| self.numbers.iter().fold(Expr::Const(0), |sum, ends| sum + ends[side].clone()))
    }

    /// Of the launch for the front at `Symbol::Host(0)`: the ends of each axis, and of the one for the helpers.
    pub fn ranges(&self) -> Vec<Expr> {
        let [first_front, last_front] = self.fronts();
        let ends = |([first, last], &size): (&[Expr; 2], &u32)| {
            // The other numbers make up the rest of the sum.
            let least = Expr::from(Symbol::Host(0)) - last_front.clone() + last.clone();
            let most = Expr::from(Symbol::Host(0)) - first_front.clone() + first.clone();
            [Expr::binary(Binary::Max, first.clone(), least), Expr::binary(Binary::Min, last.clone(), most)]
                .map(|number| number * i128::from(size))
        };
        self.numbers.iter().zip(&self.points).flat_map(ends).chain([0.into(), 0.into()]).collect()
    }
}
