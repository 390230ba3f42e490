//! The host's loops and launches.

use super::{Expr, KernelId, MemoryId, Program, Symbol, Values};
use crate::ir::ParamId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::ControlFlow;

/// A launch takes about as long as one block needs for this many simple iterations.
const ITERATIONS_PER_LAUNCH: i128 = 4096;
/// How many simple iterations one with loops of its own is taken for.
const LOOP_WEIGHT: i128 = 32;
const WARP: i128 = 32;

/// Loops and conditions around calls: of kernels on the host, of statements in a thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// Its counter is `Symbol::Loop(depth)`.
    For {
        depth: u32,
        first: Expr,
        condition: Expr,
        step: i128,
        body: Vec<Code>,
    },
    If {
        condition: Expr,
        then: Vec<Code>,
        otherwise: Vec<Code>,
    },
    Call {
        callee: usize,
        args: Vec<Expr>,
    },
}

/// A call of a kernel passes the first and last iteration of each axis, then the values of the loops around it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub code: Vec<Code>,
    /// A kernel that runs all of `code` in one block, for when launches would cost more than their work.
    pub in_one_block: Option<KernelId>,
    /// What to run in the place of `code` otherwise: launches that each take several steps of its loop.
    pub time_tiled: Option<Vec<Code>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub arguments: Vec<Argument>,
    /// For each axis, the iterations that a block covers at a time. Empty if nothing is parallel.
    pub tile: Vec<u32>,
    pub block: [u32; 3],
    /// Blocks step through the tiles that a grid of this size leaves.
    pub max_grid: [u32; 3],
    pub shared_bytes: u32,
    /// The second stage of its reductions, which follows each launch and takes the same call.
    pub finish: Option<KernelId>,
    /// Whether each iteration runs loops of its own.
    pub has_loops: bool,
    pub strips: Option<Strips>,
    /// On a CPU: a function with the same arguments that only makes its checks. If one kernel has it, all with checks do.
    pub dry_run: Option<String>,
}

/// How the launches of a host loop may be cut, on a CPU: no dependence leads back by more than `reach` positions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Strips {
    /// The loop's place in the plan. This holds among the launches of one stage only.
    pub stage: usize,
    pub position: Position,
    /// Whether back is towards greater positions.
    pub is_reversed: bool,
    pub reach: u32,
    /// The kernel is at its best on a multiple of this many positions.
    pub least_width: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Position {
    /// A point's value on this axis.
    Along(usize),
    /// One for the whole launch. Its `Symbol::Loop`s are the values of the loops around it.
    At(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Argument {
    /// By its place among the call's.
    OfCall(usize),
    Param(ParamId),
    Memory(MemoryId),
    Flag,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: KernelId,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub args: Vec<Arg>,
    /// Its points, each weighted by whether it has loops of its own.
    pub work: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// A narrower argument is the low bytes.
    Bits(u64),
    /// The device address that byte 0 of this memory has or would have.
    Memory(MemoryId),
    /// The address of a `u32` that starts as zero. If it does not end as zero, the results are void.
    Flag,
}

impl Code {
    /// Whether a bound or condition of this step passes `test`. A call always does.
    pub(crate) fn control_is(&self, test: impl Fn(&Expr) -> bool) -> bool {
        match self {
            Self::For { first, condition, .. } => test(first) || test(condition),
            Self::If { condition, .. } => test(condition),
            Self::Call { .. } => true,
        }
    }

    /// The callees, unless there is a loop.
    pub(crate) fn only_calls(code: &[Self]) -> Option<Vec<usize>> {
        let inside = code.iter().map(|step| match step {
            Self::For { .. } => None,
            Self::If { then, otherwise, .. } => Some([Self::only_calls(then)?, Self::only_calls(otherwise)?].concat()),
            Self::Call { callee, .. } => Some(vec![*callee]),
        });
        inside.collect::<Option<Vec<_>>>().map(|all| all.concat())
    }

    pub(crate) fn collect_params(&self, params: &mut BTreeSet<ParamId>) {
        let (exprs, inside): (Vec<&Expr>, Vec<&Self>) = match self {
            Self::For { first, condition, body, .. } => (vec![first, condition], body.iter().collect()),
            Self::If { condition, then, otherwise } => (vec![condition], then.iter().chain(otherwise).collect()),
            Self::Call { args, .. } => (args.iter().collect(), Vec::new()),
        };
        for expr in exprs {
            expr.for_each_symbol(&mut |symbol| {
                params.extend(if let Symbol::Param(param) = symbol { Some(param) } else { None })
            });
        }
        inside.into_iter().for_each(|code| code.collect_params(params));
    }
}

impl Kernel {
    fn points(&self, call: &[i128]) -> i128 {
        (0..self.tile.len()).map(|axis| extent(call, axis)).fold(1, i128::saturating_mul)
    }

    fn work(&self, call: &[i128]) -> i128 {
        self.points(call).saturating_mul(if self.has_loops { LOOP_WEIGHT } else { 1 })
    }

    /// With no arguments yet.
    pub(crate) fn single_block(name: String, threads: u32) -> Self {
        Self {
            name,
            arguments: Vec::new(),
            tile: Vec::new(),
            block: [threads, 1, 1],
            max_grid: [1; 3],
            shared_bytes: 0,
            finish: None,
            has_loops: true,
            strips: None,
            dry_run: None,
        }
    }
}

impl Program {
    /// Calls `launch` for each launch in turn, until it breaks. The guards must hold.
    pub fn for_each_launch<Stop>(
        &self,
        values: &Values,
        mut launch: impl FnMut(Launch) -> ControlFlow<Stop>,
    ) -> ControlFlow<Stop> {
        for stage in &self.plan {
            if let Some((kernel, threads)) = stage.in_one_block.and_then(|kernel| self.one_block(kernel, stage, values))
            {
                launch(Launch { block: [threads, 1, 1], ..self.launch(kernel, &[], values) })?;
                continue;
            }
            run(stage.time_tiled.as_ref().unwrap_or(&stage.code), values, &mut Vec::new(), &mut |kernel, args| {
                std::iter::once(kernel)
                    .chain(self.kernels[kernel].finish)
                    .try_for_each(|each| launch(self.launch(each, args, values)))
            })?;
        }
        ControlFlow::Continue(())
    }

    /// The threads to use, if the stage is quicker in one block than in a launch for each step.
    fn one_block(&self, whole: KernelId, stage: &Stage, values: &Values) -> Option<(KernelId, u32)> {
        let (mut launches, mut work, mut widest) = (0, 0_i128, 1);
        let _ = run::<()>(&stage.code, values, &mut Vec::new(), &mut |kernel, args| {
            let kernel = &self.kernels[kernel];
            (launches, work, widest) =
                (launches + 1, work.saturating_add(kernel.work(args)), kernel.points(args).max(widest));
            ControlFlow::Continue(())
        });
        let threads = ((widest.min(self.kernels[whole].block[0].into()) + WARP - 1) / WARP * WARP) as u32;
        (launches > 1 && widest <= i32::MAX.into() && work <= launches * ITERATIONS_PER_LAUNCH)
            .then_some((whole, threads))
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

fn extent(call: &[i128], axis: usize) -> i128 {
    (call[2 * axis + 1] - call[2 * axis] + 1).max(1)
}

fn run<Stop>(
    code: &[Code],
    values: &Values,
    loops: &mut Vec<i128>,
    call: &mut dyn FnMut(KernelId, &[i128]) -> ControlFlow<Stop>,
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
                    run(body, values, loops, call)?;
                    loops[depth] += step;
                }
            }
            Code::If { condition, then, otherwise } => {
                run(if value(condition, loops) != 0 { then } else { otherwise }, values, loops, call)?;
            }
            Code::Call { callee, args } => {
                call(KernelId::new(*callee), &args.iter().map(|arg| value(arg, loops)).collect::<Vec<_>>())?;
            }
        }
    }
    ControlFlow::Continue(())
}
