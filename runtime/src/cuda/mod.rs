//! The CUDA target.

mod architecture;
mod execute;
mod job;
mod load;
mod tune;
mod watchdog;

pub(crate) use architecture::{Architecture, common_limits};
pub(crate) use job::Job;
pub(crate) use load::Executable;
