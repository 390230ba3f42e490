//! The limits of an H100.

pub const GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub const BLOCK: [u32; 3] = [1024, 1024, 64];
pub const BLOCK_THREADS: u32 = 1024;
/// Shared memory that a kernel may use without asking, and the most that it may declare statically.
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
pub const OPT_IN_SHARED_BYTES: u32 = 227 << 10;
pub const LOCAL_BYTES: u32 = 512 << 10;
pub const PARAMETER_BYTES: u32 = 4096;
pub const MEMORY_BYTES: u64 = 80 << 30;
pub const COPY_PITCH: usize = i32::MAX as usize;
pub const ARCHITECTURE: u32 = 90;
pub const CUDA: (u32, u32) = (13, 0);
pub const MULTIPROCESSORS: u32 = 132;
pub const MULTIPROCESSOR_THREADS: u32 = 2048;
/// Each quarter of a multiprocessor issues one warp's instruction in a cycle, and has its own registers.
pub const QUARTERS: u32 = 4;
pub const MULTIPROCESSOR_REGISTERS: u32 = 64 << 10;
/// A thread is given registers in multiples of this.
pub const REGISTER_GRAIN: u32 = 8;
pub const CLOCK_KILOHERTZ: u32 = 1_980_000;
/// The cycles from one instruction of a thread to the next that needs its result.
pub const DEPENDENT_CYCLES: u64 = 4;
/// The local memory that a context has for each thread from the start.
pub const DEFAULT_STACK_BYTES: u32 = 1024;
