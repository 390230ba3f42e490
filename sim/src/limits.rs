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
pub const PTX_VERSION: (u32, u32) = (9, 0);
pub const DRIVER_VERSION: i32 = 13_000;
