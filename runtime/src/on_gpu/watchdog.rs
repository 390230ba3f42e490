//! Keeps long launches off a GPU that drives a display.
//!
//! Such a GPU ends a launch after about two seconds, and is then lost to the process, with any data that it alone held.

use std::time::Duration;

use offload_jit::UNKNOWN_TRIPS;
use offload_jit::program::{MOST_FUEL, Program};

use crate::choice::model;
use crate::driver::DeviceInfo;
use crate::plan::Plan;
use crate::reason::Reason;

/// By the cost model, which may be out by a few times on a small GPU.
const LONGEST_LAUNCH: Duration = Duration::from_millis(250);

/// How many iterations a statement's data-dependent loops may run before the call is replayed on the host.
#[inline]
pub(super) fn fuel(device: &DeviceInfo, program: &Program, plan: &Plan) -> Result<u32, Reason> {
    if !device.has_watchdog {
        return Ok(MOST_FUEL);
    }
    let operations = plan.thread_load(program, model::threads_at_once(device.multiprocessors)).longest_launch;
    let expected = Duration::try_from_secs_f64(operations * model::OPERATION * 1e-9).unwrap_or(Duration::MAX);
    if expected > LONGEST_LAUNCH {
        return Err(Reason::Watchdog(expected));
    }
    // The estimate took each such loop for a few trips, so a launch grows by no more than the fuel over that.
    Ok(((UNKNOWN_TRIPS as f64 * LONGEST_LAUNCH.div_duration_f64(expected)) as u32).min(MOST_FUEL))
}
