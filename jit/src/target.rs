//! What the compiler knows of the device that it compiles for, and which transformations it may use.

use crate::fit::Fit;
use serde::Serialize;

/// A GPU's widest load or store.
pub const VECTOR_BYTES: u32 = 16;
/// What one multiprocessor gets from the L2 cache while all of them ask.
pub const L2_BYTES_PER_CYCLE: f64 = 20.0;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TargetInfo {
    pub processor: Processor,
    pub scratch: ScratchLimits,
    /// In statements and expressions. Its compiler takes some seconds over so many, and four times that over twice as many.
    pub max_function_size: usize,
    pub dialect: Dialect,
    pub switches: Switches,
    /// `None` for the general program, which serves any call.
    pub fit: Option<Fit>,
    /// Whether each kernel is to say what a piece of its launch touches: see [`crate::program::Windows`].
    pub has_windows: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Processor {
    /// A block is many threads, which share memory and meet at barriers.
    Gpu(Gpu),
    /// A block is one thread's task, and its points are loops that the C compiler vectorises.
    Cpu(Cpu),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gpu {
    /// How many threads exchange values by shuffles. A power of two, and at most half of a usual block.
    pub warp: u32,
    /// Of a block in all, which is a power of two, and along each axis.
    pub max_threads: u32,
    pub max_block: [u32; 3],
    pub max_grid: [u32; 3],
    /// Static shared memory for a block.
    pub shared_bytes: u32,
    /// Of one kernel.
    pub max_arguments: usize,
    /// How many of those one address takes.
    pub arguments_per_address: usize,
    pub quirks: Quirks,
}

impl Gpu {
    /// The threads of a block, unless its kernel asks for another number.
    pub const USUAL_THREADS: u32 = 256;

    pub(crate) fn usual_threads(&self) -> u32 {
        self.max_threads.min(Self::USUAL_THREADS)
    }

    /// The sizes of fitted kernels and of their rewrites count on that.
    pub(crate) fn has_usual_blocks(&self) -> bool {
        self.max_threads >= Self::USUAL_THREADS
    }
}

/// Faults of a GPU's compiler that passes work round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Quirks {
    /// It unrolls a fixed loop however long that is, and can take minutes over the result.
    pub unrolls_without_limit: bool,
    /// It can lose the sign of a byte that it has loaded as part of a vector.
    pub loses_signs_of_bytes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Cpu {
    pub vector_bytes: u32,
    /// For each core.
    pub cache_bytes: u32,
    /// Treat each call as a large one, so that tests reach every transformation with little data.
    pub is_eager: bool,
}

impl Cpu {
    pub fn new(vector_bytes: u32, cache_bytes: u32) -> Self {
        Self { vector_bytes, cache_bytes, is_eager: false }
    }
}

/// For the copies that iterations have of local arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ScratchLimits {
    /// What the iterations of one piece should take together.
    pub piece_bytes: u64,
    /// What all copies may take, on top of the size of the region's data.
    pub surplus_bytes: u64,
}

/// The language of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Dialect {
    Cuda,
    GnuC,
    OpenCl,
}

/// The stages before the mapping see only these, and nothing else of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Switches {
    /// The most bytes that a statement keeps in arrays of its own. The rest goes to memory.
    pub frame_bytes: i128,
    /// Cut a statement into pieces where one iteration changes what the others read.
    pub cut_at_pivots: bool,
    /// Give each iteration a copy of a scratch array, and not only of a scalar.
    pub privatise_arrays: bool,
    /// Fuse light nests that isl's scheduler left apart.
    pub fuse_neighbours: bool,
    /// Choose a GPU's tiles and blocks from how a kernel moves through memory. Otherwise they are fixed, and then each
    /// kernel is launched as it is: with no reduction shared out, no time tiles, and never in one block.
    pub choose_sizes: bool,
    /// Keep an element in a register although other stores may hit it.
    pub echo_stores: bool,
    /// Pad the rows of a GPU's shared tiles.
    pub pad_tiles: bool,
    /// Run the points of a GPU's thread in step.
    pub runs_in_step: bool,
    /// Rewrite scans and scatters as parallel loops, and copy what a loop reads ahead of its stores.
    pub expands_collectives: bool,
    /// Take loops for parallel on a guess that guards or checks verify.
    pub guesses: bool,
    /// How many iterations a thread of a scan takes, and then how many summaries at each further level. Zeros fill the list.
    pub chunk_lengths: [u32; 3],
    /// Give each iteration of a filter a thread, which finds its count from a mask of bits.
    pub counts_in_masks: bool,
    /// Into how many parts a scatter's array is cut, with a thread for each. Zero where there are far too many threads for that.
    pub scatter_parts: u32,
    /// On a CPU: unroll the short loops of a general program too, peel edges, run loops under masks and block eliminations.
    pub grows_for_speed: bool,
}

impl Switches {
    /// For small calls that are to be treated as large ones.
    pub const CHUNK_LENGTHS_IF_EAGER: [u32; 3] = [4, 3, 2];
    /// A large call has threads enough with long chunks, whose summaries take less memory.
    pub(crate) const CHUNK_LENGTHS_IF_FITTED: [u32; 3] = [128, 128, 64];

    pub const GPU: Self = Self {
        // A GPU's driver sets the frame aside for every thread that could run at once.
        frame_bytes: 8192,
        cut_at_pivots: true,
        privatise_arrays: true,
        fuse_neighbours: true,
        choose_sizes: true,
        echo_stores: true,
        pad_tiles: true,
        runs_in_step: true,
        expands_collectives: true,
        guesses: true,
        chunk_lengths: [32, 128, 0],
        counts_in_masks: true,
        scatter_parts: 0,
        grows_for_speed: false,
    };

    /// A thread of a CPU has a large stack.
    pub const CPU: Self = Self {
        frame_bytes: i128::MAX,
        chunk_lengths: [8192, 0, 0],
        counts_in_masks: false,
        scatter_parts: 4,
        grows_for_speed: true,
        ..Self::GPU
    };

    /// Only what PPCG does by default, as a baseline for benchmarks.
    pub const PPCG: Self = Self {
        cut_at_pivots: false,
        privatise_arrays: false,
        fuse_neighbours: false,
        choose_sizes: false,
        echo_stores: false,
        pad_tiles: false,
        runs_in_step: false,
        expands_collectives: false,
        guesses: false,
        ..Self::GPU
    };
}

impl TargetInfo {
    /// An NVIDIA GPU with these limits.
    pub fn cuda(shared_bytes: u32, max_grid: [u32; 3], switches: Switches) -> Self {
        let gpu = Gpu {
            warp: 32,
            max_threads: 1024,
            max_block: [1024, 1024, 64],
            max_grid,
            shared_bytes,
            // Older GPUs take 4 KB of arguments.
            max_arguments: 500,
            arguments_per_address: 1,
            quirks: Quirks { unrolls_without_limit: true, loses_signs_of_bytes: true },
        };
        Self::gpu(gpu, Dialect::Cuda, switches)
    }

    pub fn gpu(gpu: Gpu, dialect: Dialect, switches: Switches) -> Self {
        Self {
            processor: Processor::Gpu(gpu),
            scratch: ScratchLimits { piece_bytes: 1 << 30, surplus_bytes: 4 << 30 },
            max_function_size: 32_000,
            dialect,
            switches,
            fit: None,
            has_windows: false,
        }
    }

    /// Its kernels get no shared tiles, since a tile may reach beyond what its block needs.
    pub fn with_windows(mut self) -> Self {
        if let Processor::Gpu(gpu) = &mut self.processor {
            (gpu.shared_bytes, self.has_windows) = (0, true);
        }
        self
    }

    pub fn cpu(cpu: Cpu, switches: Switches) -> Self {
        let scratch = ScratchLimits { piece_bytes: 32 << 20, surplus_bytes: 128 << 20 };
        Self {
            processor: Processor::Cpu(cpu),
            scratch,
            max_function_size: 16_000,
            dialect: Dialect::GnuC,
            switches,
            fit: None,
            has_windows: false,
        }
    }
}
