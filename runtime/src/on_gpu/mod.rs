//! The GPU targets, CUDA and OpenCL. They differ in their compilers, and run a call in the same way.

mod cuda;
mod executable;
mod execute;
mod fitted;
mod graphs;
mod job;
mod opencl;
mod self_test;
mod tailoring;
mod tune;
mod watchdog;
mod windows;

pub(crate) use cuda::{Architecture, common_limits};
pub(crate) use executable::Executable;
pub(crate) use job::Job;
