//! What can go wrong with OpenCL, in the user's terms.

use cl3::error_codes::{CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, error_text};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum OpenClError {
    #[error(
        "no OpenCL library was found; install an ICD loader, such as ocl-icd-libopencl1, and your GPU's OpenCL driver"
    )]
    NotInstalled,
    #[error("OpenCL sees no device of version 1.2 or newer; install your GPU's OpenCL driver")]
    NoDevice,
    #[error("OpenCL sees no GPU; OFFLOAD_TARGET=opencl takes its other devices too")]
    NoGpu,
    #[error(
        "no OpenCL device matches `{wanted}`; set OFFLOAD_OPENCL_DEVICE to the numbers or the name of one of {all}"
    )]
    NoSuchDevice { wanted: String, all: String },
    #[error("OpenCL device {number} was asked for, but {count} suit, numbered from 0; change OFFLOAD_DEVICE")]
    NoSuchNumber { number: u32, count: usize },
    #[error("the OpenCL device is out of memory, or has no buffer so large")]
    OutOfMemory,
    #[error("the OpenCL compiler rejected the kernel:\n{0}")]
    Rejected(String),
    #[error(
        "a kernel needs {needed} {what}, and the OpenCL device allows it {allowed}; make the region's local arrays smaller, \
         or set smaller sizes"
    )]
    KernelTooLarge { what: &'static str, needed: u64, allowed: u64 },
    #[error("OpenCL refused a call ({}, {status}, in {call})", error_text(*status))]
    Call { call: &'static str, status: i32 },
    #[error("work on the OpenCL device failed ({}, {_0}), and the device is lost to this process", error_text(*_0))]
    Lost(i32),
    #[error("OpenCL has no {0}")]
    Unsupported(&'static str),
}

impl OpenClError {
    /// Whether every later call in this process will fail too.
    pub(crate) fn is_sticky(&self) -> bool {
        matches!(self, Self::Lost(_))
    }
}

/// Turns the status of a call into an error.
pub(super) fn failed(call: &'static str) -> impl Fn(i32) -> OpenClError {
    move |status| match status {
        // A buffer may get its memory only when it is first used.
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_INVALID_BUFFER_SIZE => OpenClError::OutOfMemory,
        _ => OpenClError::Call { call, status },
    }
}
