//! The host's loops, and what describes a kernel and a launch.

use super::{Expr, KernelId, MemoryId, Symbol};
use crate::ir::ParamId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How many simple iterations one with loops of its own is taken for.
const LOOP_WEIGHT: i128 = 32;

/// The iterations of data-dependent loops that one instance of a statement may run, unless the runtime allows fewer.
pub const MOST_FUEL: u32 = 1 << 24;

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
    /// A kernel that runs all of `code` in one block, for when launches would cost more than their work. Its call
    /// passes the first and last value of the outermost loop that it is to run.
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
    /// About how many scalar operations all its launches do together. Zero if it only serves other kernels.
    pub operations: Expr,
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
    Fuel,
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
    /// An `i32` of at most [`MOST_FUEL`]. A statement whose data-dependent loops run longer raises the flag.
    Fuel,
}

impl Code {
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
    pub(super) fn points(&self, call: &[i128]) -> i128 {
        (0..self.tile.len()).map(|axis| extent(call, axis)).fold(1, i128::saturating_mul)
    }

    pub(super) fn work(&self, call: &[i128]) -> i128 {
        self.points(call).saturating_mul(if self.has_loops { LOOP_WEIGHT } else { 1 })
    }
}

pub(super) fn extent(call: &[i128], axis: usize) -> i128 {
    (call[2 * axis + 1] - call[2 * axis] + 1).max(1)
}
