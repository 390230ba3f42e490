//! Chooses a time tile's box and steps by a model of a multiprocessor, or finds that plain launches are quicker.

use super::Size;
use super::arrays::Usage;
use super::sweeps::Draft;
use crate::ir;
use crate::mapping;
use crate::scop::Scop;
use crate::target::{Gpu, L2_BYTES_PER_CYCLE};

/// In cycles: between two launches, from the start of one to its first data, and of a sweep with little to do.
const LAUNCH: f64 = 4500.0;
const FIRST_LOAD: f64 = 1200.0;
const SHORTEST_SWEEP: f64 = 130.0;
/// Time tiles must be expected to take at most this share of the time of plain launches.
const MARGIN: f64 = 0.9;
const MOST_STEPS: i128 = 64;
/// For all points of a thread in one step.
const MOST_INSTRUCTIONS: i128 = 800;

/// What a general program is made for: a call too small for a fit. Its extents for one and two axes. With three, the code
/// would take longer to compile than it could save.
const USUAL_EXTENTS: [u64; 2] = [4096, 128];
const USUAL_STEPS: u64 = 64;
const USUAL_MULTIPROCESSORS: u32 = 64;

/// The threads and their points along each axis, x first.
type Shape = Vec<(u32, i128)>;

struct Problem {
    extents: Vec<u64>,
    steps: u64,
    /// For each axis: of all sweeps together, and of the one that reaches furthest.
    reach: Vec<i128>,
    rim: Vec<i128>,
    sweeps: f64,
    /// Of all tiled arrays, for one point.
    bytes: i128,
    /// Of one point in one step.
    words: f64,
    instructions: i128,
    multiprocessors: f64,
}

/// The sizes along each axis, and the most steps of a launch.
pub fn choose(
    scop: &Scop<'_>,
    sweeps: &[Draft],
    usages: &[Usage],
    budget: u32,
    gpu: &Gpu,
) -> Option<(Vec<Size>, i128)> {
    if scop.tables.params.fit.is_none() && sweeps[0].reach.len() > USUAL_EXTENTS.len() {
        return None;
    }
    let problem = Problem::new(scop, sweeps, usages);
    let most_steps = MOST_STEPS.min(problem.steps.div_ceil(2).into());
    let mut candidates = Vec::new();
    let fits_a_block = |shape: &Shape| shape.iter().map(|(threads, _)| threads).product::<u32>() <= gpu.max_threads;
    for shape in shapes(problem.extents.len()).into_iter().filter(fits_a_block) {
        for steps in 1..=most_steps {
            let Some(sizes) = problem.sizes(&shape, steps, budget) else { break };
            candidates.push((problem.tiled_step(&sizes, steps), sizes, steps));
        }
    }
    let (cycles, sizes, steps) = candidates.into_iter().min_by(|first, second| first.0.total_cmp(&second.0))?;
    let is_eager = scop.tables.params.fit.as_ref().is_some_and(|fit| fit.is_eager);
    (is_eager || cycles <= MARGIN * problem.plain_step()).then_some((sizes, steps))
}

fn shapes(axes: usize) -> Vec<Shape> {
    match axes {
        1 => [(128, 1), (256, 1), (256, 2), (256, 4), (256, 8)].map(|along| vec![along]).into(),
        2 => (1..=12).flat_map(|rows| [(32, 8), (64, 4), (64, 8)].map(|(x, y)| vec![(x, 1), (y, rows)])).collect(),
        _ => (4..=16)
            .flat_map(|planes| [(16, 16), (32, 8), (32, 16)].map(|(x, y)| vec![(x, 1), (y, 1), (1, planes)]))
            .collect(),
    }
}

impl Problem {
    fn new(scop: &Scop<'_>, sweeps: &[Draft], usages: &[Usage]) -> Self {
        let (axes, fit) = (0..sweeps[0].reach.len(), scop.tables.params.fit.as_ref());
        let extent = |axis: usize| match fit {
            Some(_) => {
                sweeps.iter().map(|sweep| mapping::extent(scop, &sweep.kernel.axes[axis].member)).fold(1, u64::max)
            }
            None => USUAL_EXTENTS[axes.len() - 1],
        };
        let bytes_of = |usage: &Usage| i128::from(scop.region.arrays[scop.views[usage.view].array].ty.bytes());
        let slots =
            |usage: &Usage| usage.slots.iter().flatten().map(|[first, last]| last - first + 1).product::<i128>();
        let statements = sweeps.iter().flat_map(|sweep| &sweep.kernel.statements);
        Self {
            extents: axes.clone().map(extent).collect(),
            steps: fit.map_or(USUAL_STEPS, |_| mapping::extent(scop, &sweeps[0].kernel.host[0])),
            reach: axes.clone().map(|axis| sweeps.iter().map(|sweep| sweep.reach[axis]).sum()).collect(),
            rim: axes.map(|axis| sweeps.iter().map(|sweep| sweep.reach[axis]).fold(0, i128::max)).collect(),
            sweeps: sweeps.len() as f64,
            bytes: usages.iter().map(|usage| slots(usage) * bytes_of(usage)).sum(),
            words: usages.iter().map(|usage| (usage.accesses.len() as i128 * bytes_of(usage).max(4) / 4) as f64).sum(),
            instructions: statements
                .map(|&at| ir::collect::<_, Vec<()>, _>(&scop.statements[at].body, |_| Some(())).len() as i128)
                .sum(),
            multiprocessors: fit.map_or(USUAL_MULTIPROCESSORS, |fit| fit.multiprocessors).into(),
        }
    }

    /// `None` if the box is too large, or its halo leaves nothing of it.
    fn sizes(&self, shape: &Shape, steps: i128, budget: u32) -> Option<Vec<Size>> {
        let size = |(axis, &(threads, points)): (usize, &(u32, i128))| {
            // A row that is as long as the block is wide is quick to copy, which is worth a few idle threads.
            let rim = if axis + 1 < shape.len() { 0 } else { self.rim[axis] };
            let halo = steps * self.reach[axis];
            Size { tile: i128::from(threads) * points + 2 * rim - 2 * halo, halo, threads, points, rim }
        };
        let sizes: Vec<Size> = shape.iter().enumerate().map(size).collect();
        // Each array may be padded to its alignment.
        let fits = cells(&sizes) * self.bytes + 256 <= budget.into();
        let is_short =
            shape.iter().map(|(_, points)| points).product::<i128>() * self.instructions <= MOST_INSTRUCTIONS;
        (fits && is_short && sizes.iter().all(|size| size.tile > 0)).then_some(sizes)
    }

    /// The cycles that a multiprocessor needs for one step of so many points, if their operands are at hand.
    fn work(&self, points: f64) -> f64 {
        // Neighbours in a thread share some of their loads.
        points / 32.0 * (0.7 * self.words).max(0.35 * self.instructions as f64)
    }

    fn plain_step(&self) -> f64 {
        let points = self.extents.iter().map(|&extent| extent as f64).product::<f64>() / self.multiprocessors;
        let memory = self.sweeps * points * self.bytes as f64 / L2_BYTES_PER_CYCLE;
        self.sweeps * (LAUNCH + FIRST_LOAD) + memory.max(self.work(points))
    }

    fn tiled_step(&self, sizes: &[Size], steps: i128) -> f64 {
        let along = |(size, &extent): (&Size, &u64)| extent.div_ceil(size.tile as u64) as f64;
        let blocks = (sizes.iter().zip(&self.extents).map(along).product::<f64>() / self.multiprocessors).ceil();
        let stored: i128 = sizes.iter().map(|size| size.tile).product();
        let memory = blocks * ((cells(sizes) + stored) * self.bytes) as f64 / L2_BYTES_PER_CYCLE;
        let points: i128 = sizes.iter().map(|size| i128::from(size.threads) * size.points).product();
        let of_step = (blocks * self.work(points as f64)) + self.sweeps * SHORTEST_SWEEP;
        (LAUNCH + FIRST_LOAD + memory) / steps as f64 + of_step
    }
}

fn cells(sizes: &[Size]) -> i128 {
    sizes.iter().map(|size| size.tile + 2 * size.halo).product()
}
