//! Walks the host's loops for one call's sizes, and makes its launches.

use super::plan::extent;
use super::{Arg, Argument, Code, Expr, KernelId, Launch, Program, Stage, Values};
use offload_descriptor::IndexVec;
use std::ops::ControlFlow;

/// A launch takes about as long as one block needs for this many simple iterations.
const ITERATIONS_PER_LAUNCH: i128 = 4096;
/// One block takes over about this many launches at a time, which keeps it far from a display's time limit.
const MOST_FOLDED_LAUNCHES: u32 = 1 << 14;

/// A call of a kernel in the host's code.
struct Call<'a> {
    kernel: KernelId,
    args: &'a [i128],
    /// The value of the outermost loop round it.
    step: Option<i128>,
}

/// How a stage runs in one block.
struct Folded {
    kernel: KernelId,
    threads: u32,
    /// For each launch, the first and last value of the outermost loop.
    windows: Vec<[i128; 2]>,
}

impl Program {
    /// Calls `launch` for each launch in turn, until it breaks. The guards must hold.
    pub fn for_each_launch<Stop>(
        &self,
        values: &Values,
        mut launch: impl FnMut(Launch) -> ControlFlow<Stop>,
    ) -> ControlFlow<Stop> {
        self.plan.iter().try_for_each(|stage| self.launch_stage(stage, values, &mut launch))
    }

    /// About how many operations one thread does in the longest launch, if `threads_at_once` run side by side.
    pub fn longest_launch(&self, values: &Values, threads_at_once: u64) -> f64 {
        self.plan.iter().map(|stage| self.longest_in(stage, values, threads_at_once as f64)).fold(0.0, f64::max)
    }

    fn longest_in(&self, stage: &Stage, values: &Values, threads_at_once: f64) -> f64 {
        let mut points: IndexVec<KernelId, f64> = self.kernels.iter().map(|_| 0.0).collect();
        for_each_call(&stage.code, values, |call| {
            points[call.kernel] += self.kernels[call.kernel].points(call.args) as f64
        });
        let of_point = self.kernels.iter().zip(&points).map(|(kernel, points)| {
            values.evaluate(&kernel.operations).map_or(f64::INFINITY, |operations| operations as f64 / points)
        });
        let of_point: IndexVec<KernelId, f64> = of_point.collect();
        let threads = self.folded(stage, values).map_or(threads_at_once, |folded| folded.threads.into());
        let (mut longest, mut total) = (0.0_f64, 0.0);
        for_each_call(&stage.code, values, |call| {
            let length = of_point[call.kernel] * (self.kernels[call.kernel].points(call.args) as f64 / threads).ceil();
            (longest, total) = (longest.max(length), total + length);
        });
        // One block, or a time tile, takes several calls in each launch.
        let mut launches = 0.0_f64;
        let _ = self.launch_stage::<()>(stage, values, &mut |_| {
            launches += 1.0;
            ControlFlow::Continue(())
        });
        longest.max(total / launches.max(1.0))
    }

    fn launch_stage<Stop>(
        &self,
        stage: &Stage,
        values: &Values,
        launch: &mut impl FnMut(Launch) -> ControlFlow<Stop>,
    ) -> ControlFlow<Stop> {
        if let Some(Folded { kernel, threads, windows }) = self.folded(stage, values) {
            let of_window = |window| Launch { block: [threads, 1, 1], ..self.launch(kernel, window, values) };
            return windows.iter().try_for_each(|window| launch(of_window(window)));
        }
        run(stage.time_tiled.as_ref().unwrap_or(&stage.code), values, &mut Vec::new(), None, &mut |call| {
            std::iter::once(call.kernel)
                .chain(self.kernels[call.kernel].finish)
                .try_for_each(|each| launch(self.launch(each, call.args, values)))
        })
    }

    /// `None` unless the stage is quicker in one block than in a launch for each step.
    fn folded(&self, stage: &Stage, values: &Values) -> Option<Folded> {
        let whole = stage.in_one_block?;
        let (mut launches, mut work, mut widest) = (0, 0_i128, 1);
        let mut windows = Windows::default();
        for_each_call(&stage.code, values, |call| {
            let kernel = &self.kernels[call.kernel];
            launches += 1;
            work = work.saturating_add(kernel.work(call.args));
            widest = kernel.points(call.args).max(widest);
            windows.add(call.step);
        });
        let threads = (widest.min(self.kernels[whole].block[0].into()) as u32).next_multiple_of(self.warp);
        let pays = launches > 1 && widest <= i32::MAX.into() && work <= launches * ITERATIONS_PER_LAUNCH;
        pays.then_some(Folded { kernel: whole, threads, windows: windows.finish(launches)? })
    }

    fn launch(&self, id: KernelId, call: &[i128], values: &Values) -> Launch {
        let kernel = &self.kernels[id];
        let mut grid = [1; 3];
        for (axis, &tile) in kernel.tile.iter().enumerate() {
            let tiles = (extent(call, axis) + i128::from(tile) - 1) / i128::from(tile);
            grid[axis] = tiles.min(kernel.max_grid[axis].into()) as u32;
        }
        let args = kernel.arguments.iter().map(|argument| match *argument {
            Argument::OfCall(at) => Arg::Bits(call[at] as u64),
            Argument::Param(param) => Arg::Bits(values.get(param) as u64),
            Argument::Memory(memory) => Arg::Memory(memory),
            Argument::Flag => Arg::Flag,
            Argument::Fuel => Arg::Fuel,
        });
        Launch {
            work: u64::try_from(kernel.work(call)).unwrap_or(u64::MAX),
            kernel: id,
            grid,
            block: kernel.block,
            args: args.collect(),
        }
    }
}

/// Cuts the values of a stage's outermost loop into runs of about [`MOST_FOLDED_LAUNCHES`] calls.
#[derive(Default)]
struct Windows {
    all: Vec<[i128; 2]>,
    calls_in_last: u32,
    /// Some call lies outside the loop, or out of its order, and so might fall into several windows.
    cannot_be_cut: bool,
}

impl Windows {
    fn add(&mut self, step: Option<i128>) {
        let Some(step) = step.filter(|step| self.all.last().is_none_or(|[_, last]| last <= step)) else {
            self.cannot_be_cut = true;
            return;
        };
        match self.all.last_mut() {
            Some([_, last]) if *last == step || self.calls_in_last < MOST_FOLDED_LAUNCHES => *last = step,
            _ => {
                self.all.push([step, step]);
                self.calls_in_last = 0;
            }
        }
        self.calls_in_last = self.calls_in_last.saturating_add(1);
    }

    /// `None` if so many calls need several launches, and cannot be cut.
    fn finish(self, calls: i128) -> Option<Vec<[i128; 2]>> {
        if calls <= MOST_FOLDED_LAUNCHES.into() {
            return Some(vec![[i64::MIN.into(), i64::MAX.into()]]);
        }
        (!self.cannot_be_cut).then_some(self.all)
    }
}

fn for_each_call(code: &[Code], values: &Values, mut visit: impl FnMut(Call<'_>)) {
    let _ = run::<()>(code, values, &mut Vec::new(), None, &mut |call| {
        visit(call);
        ControlFlow::Continue(())
    });
}

fn run<Stop>(
    code: &[Code],
    values: &Values,
    loops: &mut Vec<i128>,
    outermost: Option<i128>,
    call: &mut dyn FnMut(Call<'_>) -> ControlFlow<Stop>,
) -> ControlFlow<Stop> {
    let value =
        |expr: &Expr, loops: &[i128]| values.evaluate_in(expr, loops).expect("guards bound every affine expression");
    for step in code {
        match step {
            Code::For { depth, first, condition, step, body } => {
                let depth = *depth as usize;
                loops.resize(depth + 1, 0);
                loops[depth] = value(first, loops);
                while value(condition, loops) != 0 {
                    run(body, values, loops, if depth == 0 { Some(loops[0]) } else { outermost }, call)?;
                    loops[depth] += step;
                }
            }
            Code::If { condition, then, otherwise } => {
                run(if value(condition, loops) != 0 { then } else { otherwise }, values, loops, outermost, call)?;
            }
            Code::Call { callee, args } => {
                let args: Vec<i128> = args.iter().map(|arg| value(arg, loops)).collect();
                call(Call { kernel: KernelId::new(*callee), args: &args, step: outermost })?;
            }
        }
    }
    ControlFlow::Continue(())
}
