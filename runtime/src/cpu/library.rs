//! Compiled kernels, loaded for the rest of the process.

use crate::os;
use crate::toolchain::ToolchainError;

/// Runs one block of a grid. It takes the launch's arguments, the block, the grid, and a workspace.
pub(super) type Function = unsafe extern "C" fn(*const u64, *const [u32; 3], *const [u32; 3], *mut u8);

#[derive(Clone, Copy, Debug)]
pub(super) struct Library(&'static libloading::Library);

fn failed(error: impl ToString) -> ToolchainError {
    ToolchainError::Load(error.to_string())
}

impl Library {
    pub(super) fn load(image: &[u8]) -> Result<Self, ToolchainError> {
        let file = os::Loadable::new(image).map_err(failed)?;
        // SAFETY: the image is what the C compiler made of generated code, which has no initialisers.
        let library = unsafe { libloading::Library::new(&file.path) }.map_err(failed)?;
        Ok(Self(Box::leak(library.into())))
    }

    pub(super) fn function(self, name: &str) -> Result<Function, ToolchainError> {
        // SAFETY: every kernel is printed with this signature, and the library is never unloaded.
        unsafe { self.0.get::<Function>(name.as_bytes()) }.map(|symbol| *symbol).map_err(failed)
    }
}
