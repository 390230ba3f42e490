//! What offload finds on this machine.

#[cfg_attr(not(engine), path = "plain.rs")]
mod probe;

use std::path::PathBuf;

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

/// One of [`opencl_devices`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenClInfo {
    /// Its numbers and its names, as [`Settings::opencl_device`](crate::Settings::opencl_device) takes them.
    pub name: String,
    /// Otherwise only [`Target::OpenCl`](crate::Target::OpenCl) takes it.
    pub is_gpu: bool,
    /// Whether it says that it has `f64`.
    pub has_f64: bool,
}

impl Machine {
    /// Looks for everything. This starts the driver, and takes none of its GPUs.
    pub fn inspect() -> Self {
        probe::machine()
    }
}

/// The devices of all OpenCL platforms, at least one, or why there are none. This loads each OpenCL driver.
pub fn opencl_devices() -> Result<Vec<OpenClInfo>, String> {
    probe::opencl_devices()
}

/// The folder of the disk cache, unless that is switched off. Like a region, this fixes the settings.
pub fn cache_dir() -> Option<PathBuf> {
    probe::cache_dir()
}

/// The first line of the version of the CPU target's C compiler, or why that does not run. Like a region, this fixes the
/// settings.
pub fn c_compiler() -> Result<String, String> {
    probe::c_compiler()
}
