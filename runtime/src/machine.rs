//! What offload finds on this machine.

use std::path::PathBuf;

use crate::driver::{self, DeviceInfo};
use crate::nvrtc::{Destination, Nvrtc};
use crate::os::process;
use crate::settings::Config;
use crate::toolchain;

/// Every supported NVRTC compiles for this, so it stands in where there is no GPU.
const COMMON_CAPABILITY: (u32, u32) = (8, 0);

/// The driver's GPUs, and NVRTC. Each error says what is missing, and how to get it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// The GPUs that the driver sees; at least one.
    pub gpus: Result<Vec<GpuInfo>, String>,
    /// The NVRTC that suits the first of them.
    pub nvrtc: Result<NvrtcInfo, String>,
    /// Where NVRTC is looked for, in order.
    pub nvrtc_places: Vec<String>,
}

/// One GPU of a [`Machine`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// As the driver gives it.
    pub name: String,
    /// Major and minor.
    pub compute_capability: (u32, u32),
    /// The newest CUDA that its driver supports: major and minor.
    pub cuda_version: (u32, u32),
}

/// The NVRTC of a [`Machine`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NvrtcInfo {
    /// Major and minor.
    pub version: (u32, u32),
    /// A bare name if the system's loader found it.
    pub file: PathBuf,
}

impl Machine {
    /// Looks for everything. This starts the driver, and takes none of its GPUs.
    pub fn inspect() -> Self {
        process::watch();
        let devices = process::before_exit(driver::devices).unwrap_or_else(|exiting| Err(exiting.into()));
        let nvrtc = Nvrtc::load(match devices.as_deref() {
            Ok([first, ..]) => {
                Destination { capability: first.compute_capability, driver_version: Some(first.driver_version) }
            }
            _ => Destination { capability: COMMON_CAPABILITY, driver_version: None },
        });
        let gpu = |DeviceInfo { name, compute_capability, driver_version, .. }| GpuInfo {
            name,
            compute_capability,
            cuda_version: (driver_version / 1000, driver_version % 1000 / 10),
        };
        Self {
            gpus: devices.map(|all| all.into_iter().map(gpu).collect()).map_err(|error| error.to_string()),
            nvrtc: nvrtc
                .map(|nvrtc| NvrtcInfo { version: nvrtc.version(), file: nvrtc.file })
                .map_err(|error| error.to_string()),
            nvrtc_places: Nvrtc::places(),
        }
    }
}

/// The folder of the disk cache, unless that is switched off. Like a region, this fixes the settings.
pub fn cache_dir() -> Option<PathBuf> {
    Config::current().cache_dir.clone()
}

/// The first line of the version of the CPU target's C compiler, or why that does not run. Like a region, this fixes the
/// settings.
pub fn c_compiler() -> Result<String, String> {
    let version = toolchain::version().map_err(|error| error.to_string())?;
    Ok(version.lines().next().unwrap_or_default().into())
}
