//! Looks for drivers and compilers.

use std::path::PathBuf;

use super::{GpuInfo, Machine, NvrtcInfo, OpenClInfo};
use crate::driver::{self, CudaVersions, DeviceInfo, DriverError, opencl};
use crate::nvrtc::{Destination, Nvrtc};
use crate::os::{process, threads};
use crate::settings::Config;
use crate::toolchain;

/// Every supported NVRTC compiles for this, so it stands in where there is no GPU.
const COMMON_CAPABILITY: (u32, u32) = (8, 0);

pub(super) fn machine() -> Machine {
    process::watch();
    let devices = process::before_exit(driver::devices).unwrap_or_else(|exiting| Err(exiting.into()));
    let nvrtc = Nvrtc::load(match devices.iter().flatten().find_map(DeviceInfo::cuda) {
        Some(first) => Destination { capability: first.compute_capability, driver_version: Some(first.driver_version) },
        None => Destination { capability: COMMON_CAPABILITY, driver_version: None },
    });
    let gpu = |device: DeviceInfo| {
        let CudaVersions { compute_capability, driver_version } = device.cuda()?;
        let cuda_version = (driver_version / 1000, driver_version % 1000 / 10);
        Some(GpuInfo { name: device.name, compute_capability, cuda_version })
    };
    Machine {
        gpus: devices.map(|all| all.into_iter().filter_map(gpu).collect()).map_err(|error| error.to_string()),
        nvrtc: nvrtc
            .map(|nvrtc| NvrtcInfo { version: nvrtc.version(), file: nvrtc.file })
            .map_err(|error| error.to_string()),
        nvrtc_places: Nvrtc::places(),
    }
}

pub(super) fn opencl_devices() -> Result<Vec<OpenClInfo>, String> {
    process::watch();
    let list = || Ok::<_, DriverError>(process::before_exit(|| threads::with_signals_blocked(opencl::devices))??);
    let describe =
        |facts: &opencl::Facts| OpenClInfo { name: facts.label(), is_gpu: facts.is_gpu, has_f64: facts.has_doubles };
    Ok(list().map_err(|error| error.to_string())?.iter().map(describe).collect())
}

pub(super) fn cache_dir() -> Option<PathBuf> {
    Config::current().cache_dir.clone()
}

pub(super) fn c_compiler() -> Result<String, String> {
    let version = toolchain::version().map_err(|error| error.to_string())?;
    Ok(version.lines().next().unwrap_or_default().into())
}
