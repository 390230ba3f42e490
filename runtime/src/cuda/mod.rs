//! The CUDA target.

mod architecture;
mod execute;
mod fitted;
mod graphs;
mod job;
mod load;
mod tune;
mod watchdog;
mod windows;

pub(crate) use architecture::{Architecture, common_limits};
pub(crate) use job::Job;
pub(crate) use load::Executable;
