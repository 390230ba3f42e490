//! What the compiler makes of a region: plain data, from which each call works out its guards, copies and launches
//! without isl.

mod ability;
mod expr;
mod guards;
mod interpreter;
mod kernel;
mod memory;
mod params;
mod step;
mod summary;
mod thread_load;

pub use ability::Ability;
pub use expr::{Binary, Expr, Formula, Symbol};
pub use guards::{Guard, Objection, Test};
pub use interpreter::{Command, Executor, Interpreter, Survey};
pub use kernel::{Argument, BYTES_PER_JOURNAL_ENTRY, Kernel, Launch, MOST_FUEL, Position, Strips, Window, Windows};
pub use memory::{Allocation, Memory, Rows, Span, Touch};
pub(crate) use params::prune;
pub use params::{Captures, Param, Reading, Source, Values};
pub use step::{Action, Call, Figure, Pieces, Step, Variant};
pub use summary::{Dependence, Instance, KernelSummary, Loop, Summary, Uncounted};
pub use thread_load::ThreadLoad;

use crate::ir::ParamId;
use offload_descriptor::{CaptureId, IndexVec, ids};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

ids! {
    /// An allocation on the device.
    MemoryId,
    /// A kernel. The mapping's come first, in the order of their first launches.
    KernelId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub params: IndexVec<ParamId, Param>,
    pub guards: Vec<Guard>,
    pub memories: IndexVec<MemoryId, Memory>,
    pub kernels: IndexVec<KernelId, Kernel>,
    pub host: Vec<Step>,
    /// In the target's dialect, with canonical names: regions that differ only in names share it.
    pub source: String,
    /// Whether its compiler may fuse multiplications with additions.
    pub may_fuse: bool,
    /// What a device must do exactly, to run it.
    pub needs: BTreeSet<Ability>,
    /// Whether the threads of some kernel wait for each other.
    pub has_barriers: bool,
    /// Whether some kernel takes [`Argument::Flag`].
    pub has_checks: bool,
    /// Whether a raised flag may only mean that a guess was wrong. A program without guesses may then succeed.
    pub checks_a_guess: bool,
    /// What a fit takes from a call.
    pub readings: Vec<Reading>,
    /// What would spare it checks or copies, if a fit found it true of a call.
    pub traits: Vec<Trait>,
    /// Whether it has checks that would be guards if the data could not skip them.
    pub has_guardable_checks: bool,
    /// False if the loops are in the order as written.
    pub is_rescheduled: bool,
    /// Empty unless dumps were asked for: it takes time, and only people read it.
    pub summary: Summary,
}

/// That a capture is at least so long. The length of some captures only says whether a table has even rows, or the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trait {
    pub capture: CaptureId,
    pub least_length: u64,
}

impl Program {
    /// Whether some kernel has more than one thread.
    pub fn is_parallel(&self) -> bool {
        self.kernels.iter().any(|kernel| !kernel.tile.is_empty())
    }
}
