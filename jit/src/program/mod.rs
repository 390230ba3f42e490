//! What the compiler makes of a region: plain data, from which each call works out its guards, copies and launches
//! without isl.

mod expr;
mod guards;
mod launches;
mod memory;
mod params;
mod plan;
mod summary;

pub use expr::{Binary, Expr, Formula, Symbol};
pub use guards::{Guard, Objection, Test};
pub use memory::{Allocation, Memory, Rows, Span, Touch};
pub(crate) use params::prune;
pub use params::{Captures, Param, Source, Values};
pub use plan::{Arg, Argument, Code, Kernel, Launch, MOST_FUEL, Position, Stage, Strips};
pub use summary::{Dependence, Instance, KernelSummary, Summary};

use crate::ir::ParamId;
use offload_descriptor::{IndexVec, ids};
use serde::{Deserialize, Serialize};

ids! {
    /// An allocation on the device.
    MemoryId,
    /// A kernel, numbered in the order of first launches.
    KernelId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub params: IndexVec<ParamId, Param>,
    pub guards: Vec<Guard>,
    pub memories: IndexVec<MemoryId, Memory>,
    pub kernels: IndexVec<KernelId, Kernel>,
    pub plan: Vec<Stage>,
    /// CUDA C or C, with canonical names: regions that differ only in names share it.
    pub source: String,
    /// Whether its compiler may fuse multiplications with additions.
    pub may_fuse: bool,
    /// A block whose size is chosen at a call gets a multiple of this many threads.
    pub warp: u32,
    /// Empty unless dumps were asked for: it takes time, and only people read it.
    pub summary: Summary,
}

impl Program {
    /// Whether some kernel has more than one thread.
    pub fn is_parallel(&self) -> bool {
        self.kernels.iter().any(|kernel| !kernel.tile.is_empty())
    }

    /// Whether kernels take [`Arg::Flag`].
    pub fn has_checks(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.arguments.contains(&Argument::Flag))
    }
}
