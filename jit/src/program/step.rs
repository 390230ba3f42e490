//! The host IR: all that a call does once its guards hold, from the first allocation to the last copy.
//!
//! The loop at `depth` sets `Symbol::Loop(depth)`.

use super::{Expr, KernelId, MemoryId, Symbol};
use crate::ir::Scalar;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Do(Action),
    Launch(Call),
    /// Counts from `first` to `last`, inclusive. The step is positive.
    For {
        depth: u32,
        first: Expr,
        last: Expr,
        step: Expr,
        body: Vec<Step>,
    },
    Pieces(Box<Pieces>),
    /// Leaves the innermost loop.
    Break,
    /// Sets `Symbol::ReadBack` to the unsigned scalar at the start of a scratch memory. It must follow
    /// [`Action::ReadFlag`]. A survey takes it for zero.
    ReadBack(MemoryId, Scalar),
    If {
        condition: Expr,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// Runs the first variant whose condition holds, or else the general code. All give the same result. In a variant,
    /// each [`Figure`] is one of the general code.
    Choose {
        variants: Vec<Variant>,
        general: Vec<Step>,
    },
    /// The launches in it may be cut and interleaved, as their kernels' [`super::Strips`] allow.
    InStrips(Vec<Step>),
}

/// A loop over runs of the values from `first` to `last`. It sets two counters: the first value of a run at `depth`, and
/// its last value at the next depth.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pieces {
    pub depth: u32,
    pub first: Expr,
    pub last: Expr,
    /// Of the first run. Each later one is [`Self::GROWTH`] times as long, up to `most_length`.
    pub length: Expr,
    pub most_length: Expr,
    pub body: Vec<Step>,
}

impl Pieces {
    pub const GROWTH: i128 = 4;

    /// The first and last value of the current run.
    pub(crate) fn ends(depth: u32) -> [Expr; 2] {
        [depth, depth + 1].map(|depth| Symbol::Loop(depth).into())
    }
}

/// A step that needs no value worked out. A device that works in the host's memory has no copies to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Gives the memory its place on the device.
    Allocate(MemoryId),
    CopyIn(MemoryId),
    /// Keeps what kernels may overwrite where it lies, if a replay could need that.
    Save(MemoryId),
    /// The same, but kernels note each element as they overwrite it: see [`super::Argument::Journal`].
    Journal(MemoryId),
    /// Like [`Self::ReadFlag`], but a device may skip it to stay busy, while it has not done much since the last.
    PollFlag,
    /// Waits for all launches so far, and reads their flag back. If it is raised, the call ends and replays.
    ReadFlag,
    /// Brings the results to the host, where they wait for the commit.
    CopyOut(MemoryId),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub kernel: KernelId,
    /// See [`super::Launch::call`].
    pub args: Vec<Expr>,
    /// The size of a block along x, in the place of the kernel's own.
    pub threads: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// It does not hold if it has no value.
    pub condition: Expr,
    pub body: Vec<Step>,
}

/// What a [`super::Survey`] finds. The figures of a long loop are estimates, so they may decide only what is quicker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Figure {
    Launches,
    /// Of all launches together.
    Work,
    /// Of the largest launch.
    MostPoints,
    SavedBytes,
}

impl Step {
    pub(crate) fn launch(kernel: KernelId, args: Vec<Expr>) -> Self {
        Self::Launch(Call { kernel, args, threads: None })
    }

    pub(crate) fn when(condition: Expr, then: Vec<Self>) -> Self {
        Self::If { condition, then, otherwise: Vec::new() }
    }

    /// A choice with one variant.
    pub(crate) fn rather(condition: Expr, body: Vec<Self>, general: Vec<Self>) -> Self {
        Self::Choose { variants: vec![Variant { condition, body }], general }
    }

    /// The lists of steps directly inside this one.
    pub(crate) fn bodies(&self) -> Vec<&[Self]> {
        match self {
            Self::Do(_) | Self::Launch(_) | Self::Break | Self::ReadBack(..) => Vec::new(),
            Self::Pieces(pieces) => vec![&pieces.body],
            Self::For { body, .. } | Self::InStrips(body) => vec![body],
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Choose { variants, general } => {
                variants.iter().map(|variant| &variant.body[..]).chain([&general[..]]).collect()
            }
        }
    }

    /// The expressions of this step itself that must have a value.
    pub(crate) fn indices(&self) -> Vec<&Expr> {
        match self {
            Self::Launch(call) => call.args.iter().chain(&call.threads).collect(),
            Self::For { first, last, step, .. } => vec![first, last, step],
            Self::If { condition, .. } => vec![condition],
            Self::Pieces(pieces) => vec![&pieces.first, &pieces.last, &pieces.length, &pieces.most_length],
            Self::Do(_) | Self::Break | Self::ReadBack(..) | Self::Choose { .. } | Self::InStrips(_) => Vec::new(),
        }
    }

    /// Visits each step, then those inside it.
    pub(crate) fn walk<'a>(steps: &'a [Self], visit: &mut dyn FnMut(&'a Self)) {
        for step in steps {
            visit(step);
            for inside in step.bodies() {
                Self::walk(inside, visit);
            }
        }
    }
}
