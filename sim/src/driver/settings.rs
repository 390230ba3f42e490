//! What the environment can choose.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;

use crate::{limits, report};

/// How a [`Driver`](super::Driver) is set up. The default is one H100 that never fails, and no report.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `OFFLOAD_SIM_REPORT`: the file that gets a line for each launch and each mistake.
    pub report: Option<PathBuf>,
    /// `OFFLOAD_SIM_FAIL`: the call that fails, counted from 1.
    pub failing_call: Option<u64>,
    /// `OFFLOAD_SIM_MEMORY`: the memory of each device.
    pub memory_bytes: u64,
    /// `OFFLOAD_SIM_DEVICES`: how many devices there are.
    pub devices: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { report: None, failing_call: None, memory_bytes: limits::MEMORY_BYTES, devices: 1 }
    }
}

impl Settings {
    pub(crate) fn from_environment() -> Self {
        let default = Self::default();
        Self {
            report: env::var_os("OFFLOAD_SIM_REPORT").filter(|path| !path.is_empty()).map(PathBuf::from),
            failing_call: number("OFFLOAD_SIM_FAIL"),
            memory_bytes: number("OFFLOAD_SIM_MEMORY").unwrap_or(default.memory_bytes),
            devices: number::<u8>("OFFLOAD_SIM_DEVICES").map_or(default.devices, usize::from),
        }
    }
}

fn number<T: FromStr>(variable: &str) -> Option<T> {
    let text = env::var(variable).ok().filter(|text| !text.is_empty())?;
    text.parse().inspect_err(|_| report::warn(&format!("ignoring {variable}={text}: not a number in range"))).ok()
}
