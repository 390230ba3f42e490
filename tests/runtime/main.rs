//! The runtime as an application meets it. Run with `scripts/on-sim`.
#![allow(clippy::needless_range_loop, reason = "regions are written with subscripts")]

mod application;
mod auto;
mod baked;
mod blockers;
mod cache;
mod calls;
mod cpu;
#[cfg(feature = "cust")]
mod cust;
mod deadlines;
mod devices;
mod explain;
mod faults;
mod graphs;
mod guest;
mod layers;
mod llvm;
mod memory;
mod opencl;
mod regions;
mod remedies;
mod resident;
mod safety;
mod settings;
mod threads;
mod tuning;
mod verify;
mod windows;
