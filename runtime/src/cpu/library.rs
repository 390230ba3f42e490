//! Compiled kernels, loaded for the rest of the process.

use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use super::ToolchainError;

/// Runs one block of a grid. It takes the launch's arguments, the block, the grid, and a workspace.
pub(super) type Function = unsafe extern "C" fn(*const u64, *const [u32; 3], *const [u32; 3], *mut u8);

#[derive(Clone, Copy, Debug)]
pub(super) struct Library(&'static libloading::Library);

fn failed(error: impl ToString) -> ToolchainError {
    ToolchainError::Load(error.to_string())
}

impl Library {
    /// From memory, since the temporary folder may forbid execution.
    pub(super) fn load(image: &[u8]) -> Result<Self, ToolchainError> {
        let mut file = File::from(memfd_create("offload-kernels", MemfdFlags::CLOEXEC).map_err(failed)?);
        file.write_all(image).map_err(failed)?;
        // The loader knows a library by its path, so the number must never be used again.
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        // SAFETY: the image is what the C compiler made of generated code, which has no initialisers.
        let library = unsafe { libloading::Library::new(path) }.map_err(failed)?;
        Ok(Self(Box::leak(library.into())))
    }

    pub(super) fn function(self, name: &str) -> Result<Function, ToolchainError> {
        // SAFETY: every kernel is printed with this signature, and the library is never unloaded.
        unsafe { self.0.get::<Function>(name.as_bytes()) }.map(|symbol| *symbol).map_err(failed)
    }
}
