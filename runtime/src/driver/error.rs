//! What can go wrong with a driver, in the user's terms.

use super::opencl::OpenClError;

/// The values of `CUresult` that are treated specially.
pub(super) mod status {
    pub(crate) const SUCCESS: u32 = 0;
    pub(crate) const OUT_OF_MEMORY: u32 = 2;
    pub(crate) const SHUTTING_DOWN: u32 = 4;
    pub(crate) const STUB_LIBRARY: u32 = 34;
    pub(crate) const BUSY: u32 = 46;
    pub(crate) const NO_DEVICE: u32 = 100;
    pub(crate) const DRIVER_MISMATCH: u32 = 803;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DriverError {
    #[error("no NVIDIA driver was found ({0}); to use a GPU, install the driver, version 525 or newer")]
    NotInstalled(String),
    #[error("the NVIDIA driver has no function {0}; install version 525 or newer")]
    MissingSymbol(&'static str),
    #[error(
        "libcuda.so.1 is the CUDA toolkit's stub, not a driver; \
         install the NVIDIA driver and take the toolkit's stubs folder off LD_LIBRARY_PATH"
    )]
    Stub,
    #[error(
        "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, \
         and that a container was given the GPU"
    )]
    NoDevice,
    #[error("GPU {number} was asked for, but the NVIDIA driver sees {count}, numbered from 0; change OFFLOAD_DEVICE")]
    NoSuchDevice { number: u32, count: u32 },
    #[error(
        "the NVIDIA driver's library and its kernel module are of different versions; \
         reboot if the driver was just updated, or else reinstall it"
    )]
    Mismatch,
    #[error("this process was forked after it had opened the GPU, and no GPU's driver works in such a child")]
    Forked,
    #[error("the process is exiting")]
    Exiting,
    #[error("{} (CUDA error {status} in {call})", explain(*status))]
    Call { call: &'static str, status: u32 },
    #[error(transparent)]
    OpenCl(#[from] OpenClError),
    #[error("the GPU gave back bytes that are no values of their type")]
    InvalidValues,
    #[error("bug in offload: {0}")]
    Misuse(&'static str),
}

impl From<crate::os::process::Exiting> for DriverError {
    fn from(_: crate::os::process::Exiting) -> Self {
        Self::Exiting
    }
}

impl DriverError {
    /// Whether every later call in this process will fail too.
    pub(crate) fn is_sticky(&self) -> bool {
        match self {
            Self::Call { status, .. } => {
                matches!(
                    *status,
                    status::SHUTTING_DOWN | 214 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911
                )
            }
            Self::OpenCl(error) => error.is_sticky(),
            Self::InvalidValues | Self::Misuse(_) => false,
            _ => true,
        }
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Call { status: status::OUT_OF_MEMORY, .. } | Self::OpenCl(OpenClError::OutOfMemory))
    }

    /// Whether this machine has no GPU that CUDA could use.
    pub(crate) fn is_lack_of_cuda(&self) -> bool {
        matches!(self, Self::NotInstalled(_) | Self::MissingSymbol(_) | Self::Stub | Self::NoDevice | Self::Mismatch)
    }

    pub(super) fn is_busy(&self) -> bool {
        matches!(self, Self::Call { status: status::BUSY, .. })
    }

    pub(super) fn from_status(call: &'static str, status: u32) -> Self {
        match status {
            status::STUB_LIBRARY => Self::Stub,
            status::NO_DEVICE => Self::NoDevice,
            status::DRIVER_MISMATCH => Self::Mismatch,
            _ => Self::Call { call, status },
        }
    }
}

pub(super) fn check(call: &'static str, status: u32) -> Result<(), DriverError> {
    if status == status::SUCCESS { Ok(()) } else { Err(DriverError::from_status(call, status)) }
}

fn explain(status: u32) -> &'static str {
    match status {
        status::OUT_OF_MEMORY => "the GPU is out of memory",
        3 => "the NVIDIA driver could not start, as happens in a process forked from one that uses CUDA",
        status::SHUTTING_DOWN => "the NVIDIA driver is shutting down with the process",
        status::BUSY => "the GPU is busy, or reserved by another process",
        101 => "the NVIDIA driver has no such GPU",
        200 | 209 | 218 => "the NVIDIA driver does not accept the compiled kernel",
        214 => "the GPU's memory has an uncorrectable error",
        221 => "the NVIDIA driver cannot compile PTX; install its libnvidia-ptxjitcompiler",
        222 => "NVRTC is newer than the NVIDIA driver; update the driver, or install the NVRTC of its CUDA version",
        701 => "the kernel needs more registers or shared memory than the GPU has",
        702 => "a kernel ran past the time limit of a GPU that drives a display, and the GPU is lost to this process",
        709 => "the GPU's context was destroyed elsewhere in this process",
        810 => "the MPS server has ended this process's use of the GPU",
        226 | 911 => "the GPU or a device beside it failed, and the GPU is lost to this process",
        700 | 710 | 714..=719 | 721 => "a kernel of this process faulted, and the GPU is lost to it",
        804 => "this GPU does not support CUDA's forward-compatibility package; update the NVIDIA driver",
        _ => "the NVIDIA driver refused a call",
    }
}

/// Repeats a call that fails, unless the device is lost. It is for calls whose failure no replay would mend.
pub(crate) fn insist<T>(mut call: impl FnMut() -> Result<T, DriverError>) -> Result<T, DriverError> {
    const ATTEMPTS: usize = 3;
    let mut outcome = call();
    for _ in 1..ATTEMPTS {
        if outcome.as_ref().is_err_and(|error| !error.is_sticky()) {
            outcome = call();
        }
    }
    outcome
}
