//! Tiles a wavefront, as of a sweep in place or of a table of dynamic programming.
//!
//! The axes are skewed until no dependence leads backwards along any. Then boxes of steps and points can run whole, one
//! after another. A block runs one box in shared memory, and a launch runs all boxes whose numbers along the steps and the
//! axes have the same sum, since none of those depends on another.

use crate::ast::{self, Copies, Section, Sweep};
use crate::decline::Result;
use crate::ir::Poly;
use crate::isl::{self, Set, UnionMap};
use crate::mapping::{self, Kernel, Mapping, Part};
use crate::program::{Binary, Expr, Symbol};
use crate::promotion::{self, Homes, Tile};
use crate::schedule::{self, Freedom, Member, Tree};
use crate::scop::{Scop, StmtId};
use crate::target::Gpu;
use crate::time_tiling;

/// A box's steps, and its points along each axis. The first whose data fits is taken.
const BOXES_OF_ONE_AXIS: [(u32, &[u32]); 3] = [(64, &[64]), (64, &[32]), (32, &[32])];
const BOXES_OF_TWO_AXES: [(u32, &[u32]); 4] = [(64, &[16, 16]), (32, &[16, 16]), (32, &[16, 8]), (16, &[8, 8])];
const BOXES_IF_EAGER: [(u32, &[u32]); 2] = [(8, &[4]), (8, &[4, 2])];
/// Threads beyond the points of a box only copy.
pub const THREADS: u32 = 256;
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
    /// The first and last sum of a box's numbers.
    pub fronts: [Expr; 2],
    /// These two are about the front at `Symbol::Host(0)`. The ranges are of the numbers of its boxes along each axis.
    pub is_launched: Expr,
    boxes: Vec<[Expr; 2]>,
}

/// `constraints`: `Stmt[i] -> Stmt[j]`.
pub fn tile(
    scop: &Scop<'_>,
    (mapping, section): (&Mapping, &Section),
    homes: &Homes,
    constraints: &UnionMap,
    gpu: &Gpu,
) -> Result<Option<Wavefronts>> {
    let Some(fit) = &scop.tables.params.fit else { return Ok(None) };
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
    let Some(skewed) = skewed_axes(scop, &kernels, &steps, constraints)? else { return Ok(None) };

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
        let Some(tiles) = promotion::tiles_of_a_box(scop, &whole, homes)? else { continue };
        let sweep = |kernel: &&Kernel| {
            let axes = skewed.iter().map(|axis| axis.only(&kernel.statements, Freedom::Parallel)).collect();
            Sweep::new(scop, Kernel::new(&kernel.host, axes, Tree::sequence(kernel.phases.clone())))
        };
        let sweeps = kernels.iter().map(sweep).collect::<Result<_>>()?;
        return Wavefronts::new(scop, &whole, &steps, sweeps, tiles).map(Some);
    }
    Ok(None)
}

/// Axes with the same points in each step as the kernels' own, along which no dependence leads backwards.
fn skewed_axes(
    scop: &Scop<'_>,
    kernels: &[&Kernel],
    steps: &Member,
    constraints: &UnionMap,
) -> Result<Option<Vec<Member>>> {
    let statements: Vec<StmtId> = steps.rows.keys().copied().collect();
    let axes = kernels[0].axes.len();
    let along = |axis: usize| {
        let own = |kernel: &&Kernel| kernel.axes[axis].member.only(&kernel.statements, Freedom::Parallel).rows;
        Member { rows: kernels.iter().flat_map(own).collect(), freedom: Freedom::Parallel }
    };
    // With one axis, the last member repeats it and gets no weight.
    let members = [steps.clone(), along(0), along(axes - 1)];
    let places = Member::values(&members.each_ref(), &statements, scop)?;
    let distances = schedule::among(scop, constraints, &statements)?.apply_domain(places.copy()?)?.apply_range(places)?;
    let Some(distances) = isl::parts(&distances.deltas()?.coalesce()?)?.pop() else { return Ok(None) };

    let of_y = if axes == 2 { -2..=2 } else { 0..=0 };
    let of_axes = of_y.flat_map(|y| (-2..=2).map(move |x| [x, y])).filter(|weights| *weights != [0, 0]);
    let mut candidates: Vec<[i128; 3]> = of_axes.flat_map(|[x, y]| [[0, x, y], [1, x, y]]).collect();
    let combined = |weights: &[i128; 3]| {
        let term = |at: &StmtId, (member, &weight): (&Member, &i128)| member.rows[at].clone() * weight;
        let row = |at: &StmtId| members.iter().zip(weights).fold(Poly::from(0), |sum, each| sum + &term(at, each));
        Member { rows: statements.iter().map(|at| (*at, row(at))).collect(), freedom: Freedom::Parallel }
    };
    // The shortest axes are the least skewed.
    candidates.sort_by_cached_key(|weights| mapping::extent(scop, &combined(weights)));
    let mut forwards: Vec<[i128; 3]> = Vec::new();
    for weights @ [of_step, x, y] in candidates {
        if !distances.is_disjoint(&scop.isl.set(&format!("[h, x, y] : {of_step} * h + {x} * x + {y} * y < 0"))?)? {
            continue;
        }
        if axes == 1 && x.abs() == 1 {
            return Ok(Some(vec![combined(&weights)]));
        }
        if let Some(other) = forwards.iter().find(|other| (other[1] * y - other[2] * x).abs() == 1) {
            return Ok(Some(vec![combined(&weights), combined(other)]));
        }
        forwards.push(weights);
    }
    Ok(None)
}

impl Wavefronts {
    /// Of the launch for the front at `Symbol::Host(0)`: the ends of each axis, and of the one for the helpers.
    pub fn ranges(&self) -> Vec<Expr> {
        let ends = |(boxes, &size): (&[Expr; 2], &u32)| boxes.clone().map(|number| number * i128::from(size));
        self.boxes.iter().zip(&self.points).flat_map(ends).chain([0.into(), 0.into()]).collect()
    }

    /// `whole` is the loop as one kernel, whose tile and chunk are a box.
    fn new(scop: &Scop<'_>, whole: &Kernel, steps: &Member, sweeps: Vec<Sweep>, tiles: Vec<Tile>) -> Result<Self> {
        let with_work = ast::hull(whole.instances(scop, &whole.statements, Part::Block, Some(steps))?.params()?)?;
        let anywhere = scop.isl.set(" : ")?;
        let with_copies = |tile: Tile| ast::copies(scop, &tile, &with_work).map(|copies| (tile, copies));
        let of_front = boxes_of_a_front(scop, whole, &with_work)?;
        let mut fronts = [Expr::Const(0), Expr::Const(0)];
        for (member, size) in whole.axes.iter().map(|axis| (&axis.member, axis.tile)).chain([(steps, whole.chunk)]) {
            for (sum, end) in fronts.iter_mut().zip(ast::range_of_loop(scop, member, &whole.statements)?) {
                *sum = sum.clone() + Expr::binary(Binary::Floor, end, i128::from(size));
            }
        }
        Ok(Self {
            sweeps,
            tiles: tiles.into_iter().map(with_copies).collect::<Result<_>>()?,
            steps: whole.chunk,
            points: whole.axes.iter().map(|axis| axis.tile).collect(),
            has_work: scop.isl.test(with_work.copy()?, &anywhere)?,
            fronts,
            is_launched: scop.isl.test(of_front.copy()?.params()?, &anywhere)?,
            boxes: (0..whole.axes.len()).map(|axis| scop.isl.range(&of_front, axis)).collect::<Result<_>>()?,
        })
    }
}

/// `[numbers]`: a convex set around the boxes that have work in the front at `Symbol::Host(0)`.
fn boxes_of_a_front(scop: &Scop<'_>, whole: &Kernel, with_work: &Set) -> Result<Set> {
    let numbers: Vec<String> = (0..whole.axes.len()).map(|axis| format!("n{axis}")).collect();
    let origin = |(number, axis): (u32, &mapping::Axis)| format!(" and {} = {} * n{number}", Symbol::Origin(number), axis.tile);
    let origins: String = (0..).zip(&whole.axes).map(origin).collect();
    let chunk = format!("{} = {} * ({} - {})", Symbol::Chunk, whole.chunk, Symbol::Host(0), numbers.join(" - "));
    let boxes = scop.isl.set(&format!("[{}] : {chunk}{origins}", isl::list(&numbers)))?.intersect_params(with_work.copy()?)?;
    ast::hull(isl::without_params(boxes, |symbol| matches!(symbol, Symbol::Origin(_) | Symbol::Chunk))?)
}
