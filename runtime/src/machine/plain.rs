//! Without the engine, nothing on the machine is of use, and each answer says why.

use std::path::PathBuf;

use super::{Machine, OpenClInfo};

const WHY: &str = env!("OFFLOAD_WHY_PLAIN");

pub(super) fn machine() -> Machine {
    Machine { gpus: Err(WHY.into()), nvrtc: Err(WHY.into()), nvrtc_places: Vec::new() }
}

pub(super) fn opencl_devices() -> Result<Vec<OpenClInfo>, String> {
    Err(WHY.into())
}

pub(super) fn cache_dir() -> Option<PathBuf> {
    None
}

pub(super) fn c_compiler() -> Result<String, String> {
    Err(WHY.into())
}
