//! The kernels with their inputs and reference results, shared with the benchmarks.

pub mod inputs;
mod kernels;
pub mod problem;
pub mod reference;
