//! A stand-in for the CUDA driver. Built as `libcuda.so.1`, it presents an H100, executes PTX or machine code a warp at a time,
//! rejects what hardware would let pass, and counts what decides a kernel's speed. `docs/internals/simulator.md` is the manual.
//!
//! PTX goes through `ptx` (syntax) and `decode` to the typed `ir`, and a cubin through `cubin` and `sass`. `exec` runs
//! that with the arithmetic of `alu` over the checked buffers of `memory`. [`Driver`] holds all state, and `api` puts
//! one `Driver` behind the C entry points.

#![deny(unsafe_code)]

mod alu;
#[allow(unsafe_code)]
mod api;
mod builder;
mod cubin;
mod decode;
mod driver;
mod error;
mod exec;
mod ir;
mod limits;
mod memory;
mod opcode;
mod ptx;
mod report;
mod sass;

pub use driver::{Driver, Handle, Settings};
pub use error::{CubinError, Error, Fault, FaultKind, HandleKind, LaunchProblem, PtxError, PtxProblem, Rival, Status};
pub use exec::{Counters, Shape};
pub use ir::{Code, Space};
pub use memory::AccessKind;
