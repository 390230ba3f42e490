//! One call on the CPU. Kernels work where the data lies, so what they may write is saved first if a check can fail.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering};

use offload_jit::program::{Arg, Argument, Launch, Rows};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Executable, threads};
use crate::bind::HostMemory;
use crate::prepared::{PerMemory, Prepared, hull};
use crate::reason::Reason;
use crate::report::Record;

/// A launch with fewer points than this is over before another thread could join in.
const SHARED_WORK: u64 = 16_384;
/// Nor is one with loops shared out unless the call has this many operations for each launch.
const SHARED_OPERATIONS: u64 = 100_000;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only kernels read it")] [u8; 64]);

thread_local! {
    static WORKSPACE: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

fn zeroed(bytes: u64) -> Result<Vec<Line>, Reason> {
    let (mut lines, count) = (Vec::new(), bytes.div_ceil(size_of::<Line>() as u64) as usize);
    lines.try_reserve_exact(count).map_err(|_| Reason::NoMemory(bytes))?;
    lines.resize(count, Line([0; 64]));
    Ok(lines)
}

/// Rows of a capture as they were before the kernels ran.
struct Saved<'call> {
    host: HostMemory<'call>,
    rows: Rows,
    packed: Vec<Line>,
}

impl Executable {
    /// Does all of the call's work, or leaves everything as it was. `operations` is the estimate for the call.
    pub(crate) fn run(&self, call: &Prepared<'_>, operations: u64, record: &mut Record) -> Result<(), Reason> {
        let (mut bases, mut scratch, mut saved) = (PerMemory::<u64>::new(), Vec::new(), Vec::new());
        for (allocation, host) in call.memories() {
            let Some(&host) = host else {
                scratch.push(zeroed(allocation.bytes.end)?);
                bases.extend(scratch.last_mut().map(|lines| lines.as_mut_ptr().expose_provenance() as u64));
                continue;
            };
            let whole = Rows { offset: 0, width: allocation.bytes.end, count: 1, pitch: 0 };
            let base = host.start_of(whole).ok_or_else(|| Reason::bug("a kernel reaches outside its capture"))?;
            bases.push(base.expose_provenance() as u64);
            if let Some(mirror) = host.mirror {
                mirror.try_fetch(allocation.bytes.start as usize..allocation.bytes.end as usize)?;
                mirror.distrust_device(&hull(&allocation.copy_out));
            }
            for &rows in allocation.copy_out.iter().filter(|_| self.program.has_checks()) {
                let mut packed = zeroed(rows.width * rows.count)?;
                // SAFETY: `Prepared` checked the rows, and `packed` has room for them.
                unsafe { host.copy_rows(rows, packed.as_mut_ptr().cast(), true) };
                saved.push(Saved { host, rows, packed });
            }
        }

        let flag = AtomicU32::new(0);
        let (plan, values) = (&call.plan, &call.values);
        let is_large = operations / plan.launch_count.max(1) >= SHARED_OPERATIONS;
        let launch_all = |may_share: bool| {
            let mut args = SmallVec::<[u64; 32]>::new();
            let Ok(()) = plan.try_for_each_launch::<Infallible>(&self.program, |launch| {
                let kernel = &self.program.kernels[launch.kernel];
                args.clear();
                args.extend(launch.args.iter().zip(&kernel.arguments).map(|pair| match pair {
                    (_, &Argument::Param(param)) => values.get(param) as u64,
                    (&Arg::Bits(bits), _) => bits,
                    (&Arg::Memory(memory), _) => bases[memory.index()],
                    (Arg::Flag, _) => flag.as_ptr().expose_provenance() as u64,
                }));
                // After a failed check the results are void.
                if flag.load(Ordering::Relaxed) == 0 {
                    self.launch(
                        launch,
                        &args,
                        may_share && (launch.work >= SHARED_WORK || (kernel.has_loops && is_large)),
                    );
                }
                Ok(())
            });
        };
        if !((is_large || plan.widest_launch >= SHARED_WORK) && threads::enter(|| launch_all(true))) {
            launch_all(false);
        }
        record.launches = plan.launch_count;

        if flag.into_inner() != 0 {
            for Saved { host, rows, mut packed } in saved {
                // SAFETY: `Prepared` checked the rows and the borrow, and these are the bytes that were there.
                unsafe { host.copy_rows(rows, packed.as_mut_ptr().cast(), false) };
            }
            return Err(Reason::CheckFailed);
        }
        // SAFETY: `Prepared` checked the writes, and every kernel has run.
        unsafe { call.bound.commit() };
        Ok(())
    }

    fn launch(&self, launch: &Launch, args: &[u64], is_shared: bool) {
        let (function, [width, height, depth]) = (self.functions[launch.kernel], launch.grid.map(u64::from));
        let lines = (self.program.kernels[launch.kernel].shared_bytes as usize).div_ceil(size_of::<Line>());
        let run_block = |number: u64| {
            let block = [number % width, number / width % height, number / width / height].map(|at| at as u32);
            // During a thread's teardown there is none to reuse.
            let mut workspace = WORKSPACE.try_with(Cell::take).unwrap_or_default();
            workspace.resize(lines.max(workspace.len()), Line([0; 64]));
            // SAFETY: the guards hold, so the kernel stays inside its memories, and its blocks do not conflict.
            unsafe { function(args.as_ptr(), &block, &launch.grid, workspace.as_mut_ptr().cast()) };
            let _ = WORKSPACE.try_with(|kept| kept.set(workspace));
        };
        let count = width * height * depth;
        if is_shared && count > 1 {
            // Blocks differ in their work, as in a triangle, so they are handed out in small lots.
            let lot = (count as usize / (16 * rayon::current_num_threads())).max(1);
            (0..count as usize).into_par_iter().with_max_len(lot).for_each(|number| run_block(number as u64));
        } else {
            (0..count).for_each(run_block);
        }
    }
}
