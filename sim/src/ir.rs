//! The decoded form of a kernel: typed instructions in basic blocks. PTX and machine code both become this.
//!
//! Every register is 64 bits wide in each lane. An instruction reads only as many low bits as its type has, so the
//! bits above may hold anything. A predicate is an integer of one bit.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use crate::alu::{Comparison, Operation};
use crate::memory::AccessKind;

/// The two forms in which NVRTC gives a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Portable assembly, which a driver would still have to assemble.
    Ptx,
    /// The machine code that a GPU runs.
    Cubin,
}

impl Code {
    /// Its name in `OFFLOAD_SIM_CODE` and in the report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
        }
    }
}

pub const LANES: usize = 32;

/// A value in each lane of a warp.
pub type Row = [u64; LANES];

/// A set of a warp's lanes, with a bit for each.
pub type Mask = u32;

pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConstantId(pub u32);

/// Of a warp's waiting paths, the one at the lowest block runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    Constant(ConstantId),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    pub bits: u8,
    pub signed: bool,
}

impl Int {
    pub const PREDICATE: Self = Self::unsigned(1);
    pub const U32: Self = Self::unsigned(32);
    pub const I32: Self = Self { bits: 32, signed: true };
    pub const U64: Self = Self::unsigned(64);

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false }
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The low bits of `value`, extended by sign or zeros.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        let sign = u64::from(self.signed) << (self.bits - 1);
        ((value & self.mask()) ^ sign).wrapping_sub(sign)
    }

    /// The number that the low bits of `value` stand for.
    #[inline(always)]
    pub fn number(self, value: u64) -> i128 {
        if self.signed { (self.extend(value) as i64).into() } else { self.extend(value).into() }
    }

    #[inline(always)]
    pub fn saturate(self, number: i128) -> u64 {
        let max = i128::from(self.mask() >> u8::from(self.signed));
        number.clamp(if self.signed { -max - 1 } else { 0 }, max) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Int(Int),
    Float(Format),
}

impl Type {
    /// The integer type that moves the same bits.
    pub fn as_int(self) -> Int {
        match self {
            Self::Int(int) => int,
            Self::Float(Format::F32) => Int::U32,
            Self::Float(Format::F64) => Int::U64,
        }
    }

    pub fn bytes(self) -> u32 {
        u32::from(self.as_int().bits).div_ceil(8)
    }
}

/// A state space of PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Device memory.
    Global,
    /// A module's read-only tables, which have addresses in device memory.
    Constant,
    /// A block's memory.
    Shared,
    /// A thread's memory.
    Local,
    /// A kernel's arguments.
    Parameter,
}

impl Space {
    /// Where the 32-bit addresses of this space lie among generic ones. Device addresses are generic already.
    pub(crate) fn window(self) -> Option<u64> {
        match self {
            Self::Global | Self::Constant => None,
            Self::Shared => Some(0x1000 << 32),
            Self::Local => Some(0x1100 << 32),
            Self::Parameter => Some(0x1200 << 32),
        }
    }

    pub(crate) fn of_generic(address: u64) -> Self {
        let windowed = [Self::Shared, Self::Local, Self::Parameter];
        windowed.into_iter().find(|space| space.window() == Some(address >> 32 << 32)).unwrap_or(Self::Global)
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Parameter => "parameter",
        })
    }
}

/// A shared variable lies in the middle of an address range of its own, so that an overrun meets no neighbour.
#[derive(Clone, Copy, Debug)]
pub struct SharedVariable {
    pub address: u32,
    pub bytes: u32,
    /// Whether the launch's dynamic shared memory follows those bytes.
    pub grows: bool,
}

impl SharedVariable {
    const RANGE_BITS: u32 = 22;
    pub const MAX_COUNT: usize = 1 << (32 - Self::RANGE_BITS);

    /// `offset` is where hardware would put the variable, which decides its banks. Without `bytes`, it is dynamic.
    pub fn new(index: usize, offset: u32, bytes: Option<u32>) -> Self {
        let address = ((index as u32) << Self::RANGE_BITS) + (1 << (Self::RANGE_BITS - 1)) + offset;
        Self { address, bytes: bytes.unwrap_or(0), grows: bytes.is_none() }
    }

    pub fn index_at(address: u64) -> usize {
        (address >> Self::RANGE_BITS) as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub predicate: Register,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Operand,
    pub offset: i64,
}

/// What one lane loads or stores: `count` adjacent elements, 16 bytes at most.
#[derive(Clone, Copy, Debug)]
pub struct Vector {
    pub element: Int,
    pub count: u8,
}

impl Vector {
    pub fn bytes(self) -> usize {
        usize::from(self.element.bits / 8) * usize::from(self.count)
    }
}

/// A special register. The numbers are axes.
#[derive(Clone, Copy, Debug)]
pub enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Lane,
    /// The lanes that compare in this way with the thread's own.
    LaneMask(Comparison),
    Warp,
    DynamicSharedBytes,
}

#[derive(Clone, Copy, Debug)]
pub enum AtomicOp {
    /// The new value is this operation on the old value and the operand.
    Apply(Operation),
    /// Differs from `Apply` in global memory, where it flushes subnormals.
    AddF32,
    Exchange,
    CompareAndSwap,
    Increment,
    Decrement,
}

#[derive(Clone, Copy, Debug)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// An instruction in which the lanes of a mask take part together.
#[derive(Clone, Copy, Debug)]
pub enum Collective {
    Sync,
    Shuffle { mode: Shuffle, lane: Operand, bounds: Operand, in_range: Register },
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny(Int),
    Reduce(Operation),
}

#[derive(Clone, Debug)]
pub enum Op {
    Compute {
        operation: Operation,
        result: Register,
        sources: [Operand; 4],
    },
    Special {
        result: Register,
        special: Special,
    },
    ActiveMask {
        result: Register,
    },
    /// The lanes that have not exited.
    LiveMask {
        result: Register,
    },
    /// Runs `body` in the lanes that pass the guard.
    Where {
        guard: Guard,
        body: Vec<Op>,
    },
    /// Runs `body` in one lane, and gives its `results` to the whole warp, active or not. A uniform register is one
    /// that only this writes.
    Once {
        body: Vec<Op>,
        results: Vec<Register>,
    },
    Load {
        address: Address,
        vector: Vector,
        kind: AccessKind,
        results: [Register; 4],
    },
    Store {
        address: Address,
        vector: Vector,
        values: [Operand; 4],
    },
    Atomic {
        address: Address,
        width: Int,
        op: AtomicOp,
        result: Register,
        operands: [Operand; 2],
    },
    AsyncCopy {
        to: Address,
        from: Address,
        bytes: u8,
        source_bytes: Operand,
    },
    AsyncCommit,
    AsyncWait {
        groups_left: u32,
    },
    Collective {
        collective: Collective,
        result: Register,
        value: Operand,
        members: Operand,
    },
    Trap,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The line of the PTX, or the offset in the machine code.
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Tally {
    Count,
    All,
    Any,
}

/// What `bar.red` computes over a predicate of every thread.
#[derive(Clone, Copy, Debug)]
pub struct BarrierReduction {
    pub tally: Tally,
    pub predicate: Operand,
    pub result: Register,
}

#[derive(Clone, Debug)]
pub struct Barrier {
    pub threads: Option<Operand>,
    pub reduction: Option<BarrierReduction>,
    pub next: BlockId,
    pub line: u32,
}

/// Why lanes of machine code wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeetingKind {
    /// `BSYNC`, on the convergence barrier of this number.
    Convergence(u8),
    /// `WARPSYNC`, which also orders the lanes' accesses.
    WarpSync,
    /// `WARPSYNC.EXCLUSIVE`: lanes that name different masks go on apart.
    ExclusiveWarpSync,
}

#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    pub kind: MeetingKind,
    /// The mask of the lanes to wait for.
    pub members: Operand,
    pub next: BlockId,
    pub line: u32,
}

/// How a basic block ends.
#[derive(Clone, Debug, Default)]
pub enum Exit {
    #[default]
    Return,
    Jump(BlockId),
    Branch {
        guard: Guard,
        taken: BlockId,
        otherwise: BlockId,
    },
    Table {
        index: Operand,
        targets: Vec<BlockId>,
        line: u32,
    },
    Barrier(Barrier),
    Meet(Meeting),
    /// To the block that [`Kernel::block_at`] has for this offset.
    Indirect {
        offset: Operand,
        line: u32,
    },
}

impl Exit {
    pub fn targets(&self) -> Vec<BlockId> {
        self.clone().targets_mut().into_iter().map(|target| *target).collect()
    }

    pub fn targets_mut(&mut self) -> Vec<&mut BlockId> {
        match self {
            Self::Return | Self::Indirect { .. } => Vec::new(),
            Self::Jump(next) | Self::Barrier(Barrier { next, .. }) | Self::Meet(Meeting { next, .. }) => vec![next],
            Self::Branch { taken, otherwise, .. } => vec![taken, otherwise],
            Self::Table { targets, .. } => targets.iter_mut().collect(),
        }
    }
}

/// In PTX, a collective is always the first instruction of its block, so that a path can wait there for other lanes.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
    /// How many instructions of the PTX or the machine code the block stands for. Decoding splits some and drops others.
    pub source_instructions: u32,
    pub float_instructions: u32,
}

#[derive(Debug)]
pub struct Kernel {
    pub name: String,
    pub code: Code,
    pub blocks: Vec<Block>,
    /// For machine code, the blocks by their offsets.
    pub block_at: HashMap<u32, BlockId>,
    /// What each thread takes of a multiprocessor's registers. Only machine code knows.
    pub hardware_registers: Option<u32>,
    pub constants: Vec<Row>,
    /// How many rows a warp needs.
    pub registers: u32,
    /// Where each parameter lies in the parameter space.
    pub parameters: Vec<Range<u32>>,
    pub shared: Vec<SharedVariable>,
    pub static_shared_bytes: u32,
    pub local_bytes: u32,
    pub max_threads: Option<u32>,
    pub required_block: Option<[u32; 3]>,
}

impl Kernel {
    pub fn parameter_bytes(&self) -> u32 {
        self.parameter_space_bytes() - self.parameters.first().map_or(0, |first| first.start)
    }

    /// In machine code, the driver's own values come before the parameters.
    pub fn parameter_space_bytes(&self) -> u32 {
        self.parameters.last().map_or(0, |last| last.end)
    }
}
