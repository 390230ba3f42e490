//! What the host knows of a kernel, and of one launch of it.

use super::{Expr, KernelId, MemoryId, Touch};
use crate::ir::ParamId;
use serde::{Deserialize, Serialize};

/// How many simple iterations one with loops of its own is taken for.
const LOOP_WEIGHT: u64 = 32;

/// The iterations of data-dependent loops that one instance of a statement may run, unless the runtime allows fewer.
pub const MOST_FUEL: u32 = 1 << 24;

/// To note one store in a journal costs about as much as to save this many bytes.
pub const BYTES_PER_JOURNAL_ENTRY: u64 = 128;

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
    /// Whether each iteration runs loops of its own.
    pub has_loops: bool,
    /// Whether a CPU may cut a launch anywhere along its last axis, and run the parts at the same time.
    pub is_divisible: bool,
    /// Whether it only makes the checks of another kernel, and stores nothing.
    pub is_dry_run: bool,
    /// About how many scalar operations all its launches do together. Zero if it only serves other kernels.
    pub operations: Expr,
    pub strips: Option<Strips>,
    /// Only in a program that was compiled for them.
    pub windows: Option<Windows>,
}

/// What a launch touches of the captures, for any range of its last axis. In its expressions, `Symbol::Loop(n)` is value
/// `n` of [`Launch::call`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Windows {
    /// Whether pieces of the range may be launched one after another.
    pub is_divisible: bool,
    /// Whether several pieces may write the same element, or the same scratch memory. Then they must not overlap in time.
    pub shares_stores: bool,
    pub of_memories: Vec<Window>,
    /// It follows each piece, with the same call. The host's code does not launch it.
    pub second_stage: Option<KernelId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub memory: MemoryId,
    pub touches: Vec<Touch>,
    /// Whether a shorter piece has a smaller window.
    pub moves: bool,
}

/// How a CPU may cut the launches inside a [`super::Step::InStrips`]: no dependence among them leads back by more than
/// `reach` positions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Strips {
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

/// What the host passes for one parameter of a kernel. A narrower parameter takes the low bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Argument {
    /// By its place in [`Launch::call`].
    OfCall(usize),
    Param(ParamId),
    /// The device address that byte 0 of this memory has or would have.
    Memory(MemoryId),
    /// The address of a `u32` that starts as zero. If it does not end as zero, the results are void.
    Flag,
    /// An `i32` of at most [`MOST_FUEL`]. A statement whose data-dependent loops run longer raises the flag.
    Fuel,
    /// The address of `u64`s in which kernels note what they overwrite of this memory. The first counts the entries, of
    /// two words each: the byte offset times 16 plus the size, and then the old bytes.
    Journal(MemoryId),
    /// A `u64`: the entries that the journal has room for. With more the flag is raised. Zero if none is kept.
    JournalRoom(MemoryId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: KernelId,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The first and last iteration of each axis, then the values of the loops around the launch.
    pub call: Vec<i64>,
    pub points: u64,
    /// Its points, each weighted by whether it has loops of its own.
    pub work: u64,
}

impl Argument {
    pub fn is_address(self) -> bool {
        matches!(self, Self::Memory(_) | Self::Flag | Self::Journal(_))
    }
}

impl Kernel {
    pub fn launch(&self, id: KernelId, call: Vec<i64>) -> Launch {
        let (mut grid, mut points) = ([1; 3], 1_u64);
        for (axis, &tile) in self.tile.iter().enumerate() {
            let (first, last) = (call[2 * axis], call[2 * axis + 1]);
            let extent = if first < last { last.abs_diff(first).saturating_add(1) } else { 1 };
            grid[axis] = extent.div_ceil(tile.into()).min(self.max_grid[axis].into()) as u32;
            points = points.saturating_mul(extent);
        }
        let work = points.saturating_mul(if self.has_loops { LOOP_WEIGHT } else { 1 });
        Launch { kernel: id, grid, block: self.block, call, points, work }
    }
}

impl Launch {
    pub fn threads(&self) -> u64 {
        self.grid.into_iter().chain(self.block).map(u64::from).fold(1, u64::saturating_mul)
    }
}
