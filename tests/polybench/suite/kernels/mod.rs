//! The 30 kernels of PolyBench as a user would write them: flat row-major slices, and sizes known at run time.

#![allow(clippy::needless_range_loop, clippy::too_many_arguments, clippy::manual_memcpy)]

mod medley;
mod mining;
mod products;
mod solvers;
mod stencils;

pub use medley::*;
pub use mining::*;
pub use products::*;
pub use solvers::*;
pub use stencils::*;
