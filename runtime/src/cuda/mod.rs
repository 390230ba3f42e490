//! The CUDA target.

mod build;
mod execute;
mod gpu;
mod load;

use std::time::Instant;

use crate::bind::Bound;
use crate::cache::Origin;
use crate::reason::Reason;
use crate::report::Record;
use crate::site::Region;
use gpu::Gpu;
pub(crate) use load::Executable;

/// Does all of the call's work, or changes nothing.
pub(crate) fn run(region: &'static Region, bound: &Bound, record: &mut Record) -> Result<(), Reason> {
    let gpu = Gpu::get()?;
    record.device = Some(&gpu.info().name);
    record.fetched_from(Origin::Memory);
    let executable = region.on_cuda.get_or_init(|| Executable::new(region, gpu, record));
    let executable = executable.as_ref().map_err(Reason::clone)?;
    record.schedule_hash = Some(executable.schedule_hash);
    let started = Instant::now();
    let outcome = execute::call(gpu, region, executable, bound, record);
    record.run = started.elapsed();
    outcome
}
