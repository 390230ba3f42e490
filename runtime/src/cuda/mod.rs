//! The CUDA target.

mod build;
mod execute;
mod gpu;
mod job;
mod load;
mod pool;
mod transfer;
mod tune;
mod watchdog;

use crate::cache::Origin;
use crate::reason::Reason;
use crate::report::{Record, log};
use crate::site::Region;
pub(crate) use build::{Architecture, Build, common_limits};
#[cfg(feature = "cust")]
pub(crate) use gpu::Gpu;
pub(crate) use gpu::{Buffer, Current};
pub(crate) use job::Job;
pub(crate) use load::Executable;

/// The region's kernels, which the first caller makes while others at this site wait. A failure is final.
pub(crate) fn executable(region: &'static Region, record: &mut Record) -> Result<&'static Executable, Reason> {
    let made = region.on_cuda.get_or_init(|| {
        let made = Executable::new(region, None, record);
        log::compiled(region.site, record);
        made
    });
    if matches!(made, Ok(_) | Err(Reason::Declined(_) | Reason::NotParallel)) {
        record.fetched_from(Origin::Memory);
    }
    let executable = made.as_ref().map_err(Reason::clone)?;
    record.device = Some(&executable.gpu.label);
    record.schedule_hash = Some(executable.schedule_hash);
    Ok(executable)
}
