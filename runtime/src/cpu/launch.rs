//! Runs a call's launches: each by itself with its blocks shared out, or those of a host loop in strips.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering};

use offload_jit::program::{self, KernelId, MOST_FUEL};
use smallvec::smallvec;

use super::Executable;
use super::machine::Machine;
use super::strips::{self, Sizes, Step};
use super::team::Team;
use crate::execute::{Args, JournalArgs, Supplied};
use crate::prepared::{PerMemory, Prepared};

/// A launch with fewer points than this is over before another thread could join in.
const SHARED_WORK: u64 = 16_384;
/// Nor is one with loops shared out unless the call has this many operations for each launch.
const SHARED_OPERATIONS: f64 = 100_000.0;
/// A call with fewer operations is not cut into strips.
const OPERATIONS_FOR_STRIPS: u64 = 1_000_000;
/// The launches that are held at a time, to be cut into strips.
const MAX_STEPS: usize = 8192;
/// Blocks differ in their work, as in a triangle, so each thread's share is handed out in so many lots.
const LOTS_PER_THREAD: u64 = 16;
/// A share along x is a multiple of this, which fills the lanes of its vectors.
const POINTS_IN_VECTORS: u64 = 32;

/// A launch with the values of its arguments.
pub(super) struct Launch {
    pub(super) kernel: KernelId,
    pub(super) args: Args,
    pub(super) work: u64,
    pub(super) grid: [u32; 3],
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only kernels read it")] [u8; 64]);

thread_local! {
    static WORKSPACE: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// It must not move once it has launched, since kernels get the address of its flag.
pub(super) struct Launcher<'a, 'call> {
    pub(super) executable: &'a Executable,
    pub(super) call: &'a Prepared<'call>,
    /// The address of each memory.
    pub(super) bases: PerMemory<u64>,
    pub(super) journals: Vec<JournalArgs>,
    pub(super) flag: AtomicU32,
    pub(super) team: Team,
    /// The estimate for the call.
    operations: u64,
    /// The launches that wait to be cut into strips, while that is allowed.
    held: Option<Vec<Step<'a>>>,
}

impl<'a, 'call> Launcher<'a, 'call> {
    pub(super) fn new(executable: &'a Executable, call: &'a Prepared<'call>, operations: u64) -> Self {
        let bases = smallvec![0; executable.program.memories.len()];
        Self {
            executable,
            call,
            bases,
            journals: Vec::new(),
            flag: AtomicU32::new(0),
            team: Team::default(),
            operations,
            held: None,
        }
    }

    pub(super) fn start_strips(&mut self) {
        self.held = (self.operations >= OPERATIONS_FOR_STRIPS).then(Vec::new);
    }

    pub(super) fn end_strips(&mut self) {
        self.run_held();
        self.held = None;
    }

    /// All memories must have their addresses.
    pub(super) fn launch(&mut self, launch: &program::Launch) {
        let program = &self.executable.program;
        let supplied = Supplied {
            bases: &self.bases,
            flag: self.flag.as_ptr().expose_provenance() as u64,
            fuel: MOST_FUEL,
            journals: &self.journals,
        };
        let (kernel, planned) = (&program.kernels[launch.kernel], launch);
        let mut launch = Launch { kernel: planned.kernel, args: Args::new(), work: planned.work, grid: planned.grid };
        supplied.fill(&mut launch.args, program, &self.call.values, planned);
        if let Some(held) = &mut self.held
            && let Some(positions) = strips::positions(kernel, &launch, &self.call.values)
        {
            held.push(Step { kernel, launch, positions });
            if held.len() == MAX_STEPS {
                self.run_held();
            }
        } else {
            self.run_held();
            self.run_whole(&launch);
        }
    }

    fn run_held(&mut self) {
        let Some(steps) = self.held.as_deref().filter(|steps| !steps.is_empty()) else { return };
        let bytes = self.call.plan.allocations.iter().map(|each| each.bytes.end - each.bytes.start).sum();
        let blocks = self.blocks();
        match Sizes::choose(steps, bytes, Machine::get().cache_bytes.into(), self.team.size()) {
            Some(sizes) => {
                strips::sweep(steps, sizes, &self.team, &|kernel, args| _ = blocks.run(kernel, args, [0; 3], [1; 3]))
            }
            None => steps.iter().for_each(|step| self.run_whole(&step.launch)),
        }
        self.held.iter_mut().for_each(Vec::clear);
    }

    fn run_whole(&self, launch: &Launch) {
        let [width, height, depth] = launch.grid.map(u64::from);
        let (count, blocks) = (width * height * depth, self.blocks());
        let run_block = |number: u64| {
            let block = [number % width, number / width % height, number / width / height].map(|at| at as u32);
            blocks.run(launch.kernel, &launch.args, block, launch.grid)
        };
        let is_long = self.executable.program.kernels[launch.kernel].has_loops
            && self.operations as f64 >= SHARED_OPERATIONS * self.call.plan.survey.launches;
        let is_shared = launch.work >= SHARED_WORK || is_long;
        if is_shared && let Some(length) = self.share_of_last_axis(launch, count) {
            self.run_in_shares(launch, length);
        } else if is_shared && count > 1 {
            self.team.share(count, (count / (LOTS_PER_THREAD * self.team.size() as u64)).max(1), &run_block);
        } else {
            let _ = (0..count).try_for_each(run_block);
        }
    }

    /// For a launch whose `count` blocks would leave threads idle: how many values of its last axis to take at a time.
    fn share_of_last_axis(&self, launch: &Launch, count: u64) -> Option<u64> {
        let kernel = &self.executable.program.kernels[launch.kernel];
        let axis = kernel.tile.len().checked_sub(1).filter(|_| kernel.is_divisible)?;
        let wanted = self.team.size() as u64 * if kernel.has_loops { LOTS_PER_THREAD / 2 } else { 2 };
        let extent = launch.args[2 * axis + 1].wrapping_sub(launch.args[2 * axis]) + 1;
        let length = extent.div_ceil(wanted.div_ceil(count / u64::from(launch.grid[axis])));
        let length =
            if axis == 0 && length > POINTS_IN_VECTORS { length.next_multiple_of(POINTS_IN_VECTORS) } else { length };
        (self.team.size() > 1 && length < extent.min(kernel.tile[axis].into())).then_some(length)
    }

    fn run_in_shares(&self, launch: &Launch, length: u64) {
        let (axis, blocks) = (self.executable.program.kernels[launch.kernel].tile.len() - 1, self.blocks());
        let (first, last) = (launch.args[2 * axis] as i64, launch.args[2 * axis + 1] as i64);
        let mut grid = launch.grid;
        grid[axis] = 1;
        let (width, in_share) = (u64::from(grid[0]), u64::from(grid[0]) * u64::from(grid[1]));
        self.team.share(in_share * (last.abs_diff(first) / length + 1), 1, &|number| {
            let (mut args, start) = (Args::from_slice(&launch.args), first + (number / in_share * length) as i64);
            args[2 * axis..][..2].copy_from_slice(&[start as u64, last.min(start + length as i64 - 1) as u64]);
            blocks.run(launch.kernel, &args, [number % width, number % in_share / width, 0].map(|at| at as u32), grid)
        });
    }

    fn blocks(&self) -> Blocks<'_> {
        Blocks { executable: self.executable, flag: &self.flag }
    }
}

/// What each thread needs to run blocks.
struct Blocks<'a> {
    executable: &'a Executable,
    flag: &'a AtomicU32,
}

impl Blocks<'_> {
    /// Breaks after a failed check, since the results are then void.
    fn run(&self, kernel: KernelId, args: &Args, block: [u32; 3], grid: [u32; 3]) -> ControlFlow<()> {
        if self.flag.load(Ordering::Relaxed) != 0 {
            return ControlFlow::Break(());
        }
        let lines = (self.executable.program.kernels[kernel].shared_bytes as usize).div_ceil(size_of::<Line>());
        // During a thread's teardown there is none to reuse.
        let mut workspace = WORKSPACE.try_with(Cell::take).unwrap_or_default();
        workspace.resize(lines.max(workspace.len()), Line([0; 64]));
        // SAFETY: the guards hold, so the kernel stays inside its memories, and what runs meanwhile does not conflict.
        unsafe { self.executable.functions[kernel](args.as_ptr(), &block, &grid, workspace.as_mut_ptr().cast()) };
        let _ = WORKSPACE.try_with(|kept| kept.set(workspace));
        ControlFlow::Continue(())
    }
}
