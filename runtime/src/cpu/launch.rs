//! Runs a call's launches: each by itself with its blocks shared out, or those of a host loop in strips.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering};

use offload_jit::program::{self, Arg, Argument, KernelId, Values};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::Executable;
use super::machine::Machine;
use super::strips::{self, Sizes, Step};
use crate::plan::Plan;

/// A launch with fewer points than this is over before another thread could join in.
const SHARED_WORK: u64 = 16_384;
/// Nor is one with loops shared out unless the call has this many operations for each launch.
const SHARED_OPERATIONS: u64 = 100_000;
/// A call with fewer operations is not cut into strips.
const OPERATIONS_FOR_STRIPS: u64 = 1_000_000;
/// The launches that are held at a time, to be cut into strips.
const MAX_STEPS: usize = 8192;

pub(super) type Args = SmallVec<[u64; 24]>;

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

/// The guards of the plan must hold for these memories.
pub(super) struct Launcher<'a> {
    pub(super) executable: &'a Executable,
    pub(super) plan: &'a Plan,
    pub(super) values: &'a Values,
    /// The address of each memory.
    pub(super) bases: &'a [u64],
    pub(super) flag: &'a AtomicU32,
    /// The estimate for the call.
    pub(super) operations: u64,
    /// Only checks are made.
    pub(super) is_dry_run: bool,
}

impl Launcher<'_> {
    pub(super) fn repays_threads(&self) -> bool {
        let has_strips = || self.executable.program.kernels.iter().any(|kernel| kernel.strips.is_some());
        self.has_long_launches()
            || self.plan.widest_launch >= SHARED_WORK
            || (self.operations >= OPERATIONS_FOR_STRIPS && has_strips())
    }

    fn has_long_launches(&self) -> bool {
        self.operations / self.plan.launch_count.max(1) >= SHARED_OPERATIONS
    }

    /// `may_share`: this is a thread of rayon's.
    pub(super) fn launch_all(&self, may_share: bool) {
        let program = &self.executable.program;
        let stage = |kernel: &program::Kernel| kernel.strips.as_ref().map(|strips| strips.stage);
        let mut steps: Vec<Step<'_>> = Vec::new();
        let Ok(()) = self.plan.try_for_each_launch::<Infallible>(program, |launch| {
            if self.is_dry_run && self.executable.dry_runs[launch.kernel].is_none() {
                return Ok(());
            }
            let (kernel, launch) = (&program.kernels[launch.kernel], self.resolved(launch));
            if steps.len() == MAX_STEPS || steps.last().is_some_and(|last| stage(last.kernel) != stage(kernel)) {
                self.in_strips(&mut steps, may_share);
            }
            let positions = strips::positions(kernel, &launch, self.values);
            match positions.filter(|_| self.operations >= OPERATIONS_FOR_STRIPS) {
                Some(positions) => steps.push(Step { kernel, launch, positions }),
                None => {
                    self.in_strips(&mut steps, may_share);
                    self.launch(&launch, may_share);
                }
            }
            Ok(())
        });
        self.in_strips(&mut steps, may_share);
    }

    fn resolved(&self, launch: &program::Launch) -> Launch {
        let arguments = &self.executable.program.kernels[launch.kernel].arguments;
        let args = launch.args.iter().zip(arguments).map(|pair| match pair {
            (_, &Argument::Param(param)) => self.values.get(param) as u64,
            (&Arg::Bits(bits), _) => bits,
            (&Arg::Memory(memory), _) => self.bases[memory.index()],
            (Arg::Fuel, _) => program::MOST_FUEL.into(),
            (Arg::Flag, _) => self.flag.as_ptr().expose_provenance() as u64,
        });
        Launch { kernel: launch.kernel, args: args.collect(), work: launch.work, grid: launch.grid }
    }

    /// Empties `steps`.
    fn in_strips(&self, steps: &mut Vec<Step<'_>>, may_share: bool) {
        if steps.is_empty() {
            return;
        }
        let threads = if may_share { rayon::current_num_threads() } else { 1 };
        let bytes = self.plan.allocations.iter().map(|each| each.bytes.end - each.bytes.start).sum();
        match Sizes::choose(steps, bytes, Machine::get().cache_bytes.into(), threads) {
            Some(sizes) => {
                strips::sweep(steps, sizes, threads, &|kernel, args| self.run_block(kernel, args, [0; 3], [1; 3]));
            }
            None => steps.iter().for_each(|step| self.launch(&step.launch, may_share)),
        }
        steps.clear();
    }

    fn launch(&self, launch: &Launch, may_share: bool) {
        let [width, height, depth] = launch.grid.map(u64::from);
        let run_block = |number: u64| {
            let block = [number % width, number / width % height, number / width / height].map(|at| at as u32);
            self.run_block(launch.kernel, &launch.args, block, launch.grid);
        };
        let has_loops = self.executable.program.kernels[launch.kernel].has_loops;
        let count = width * height * depth;
        if may_share && count > 1 && (launch.work >= SHARED_WORK || (has_loops && self.has_long_launches())) {
            // Blocks differ in their work, as in a triangle, so they are handed out in small lots.
            let lot = (count as usize / (16 * rayon::current_num_threads())).max(1);
            (0..count as usize).into_par_iter().with_max_len(lot).for_each(|number| run_block(number as u64));
        } else {
            (0..count).for_each(run_block);
        }
    }

    fn run_block(&self, kernel: KernelId, args: &Args, block: [u32; 3], grid: [u32; 3]) {
        // After a failed check the results are void.
        if self.flag.load(Ordering::Relaxed) != 0 {
            return;
        }
        let lines = (self.executable.program.kernels[kernel].shared_bytes as usize).div_ceil(size_of::<Line>());
        // During a thread's teardown there is none to reuse.
        let mut workspace = WORKSPACE.try_with(Cell::take).unwrap_or_default();
        workspace.resize(lines.max(workspace.len()), Line([0; 64]));
        let function = self.executable.dry_runs[kernel].filter(|_| self.is_dry_run);
        let function = function.unwrap_or(self.executable.functions[kernel]);
        // SAFETY: the guards hold, so the kernel stays inside its memories, and what runs meanwhile does not conflict.
        unsafe { function(args.as_ptr(), &block, &grid, workspace.as_mut_ptr().cast()) };
        let _ = WORKSPACE.try_with(|kept| kept.set(workspace));
    }
}
