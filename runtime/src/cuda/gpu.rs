//! The process's one GPU.

use std::marker::PhantomData;
use std::ops::Deref;

use once_cell::sync::OnceCell;

use crate::driver::{self, DeviceInfo, DevicePtr, Driver, DriverError};

pub(crate) struct Gpu {
    driver: Box<dyn Driver>,
    /// The error after which no call can succeed.
    lost: OnceCell<DriverError>,
}

impl Gpu {
    /// Starts CUDA, once. A failure is final.
    pub(crate) fn get() -> Result<&'static Self, DriverError> {
        static GPU: OnceCell<Result<Gpu, DriverError>> = OnceCell::new();
        let gpu = GPU.get_or_init(|| Ok(Self { driver: driver::open()?, lost: OnceCell::new() }));
        let gpu = gpu.as_ref().map_err(DriverError::clone)?;
        gpu.lost.get().cloned().map_or(Ok(gpu), Err)
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        self.driver.info()
    }

    /// Makes the GPU's context current until the result is dropped.
    pub(crate) fn enter(&'static self) -> Result<Current, DriverError> {
        self.driver.push_context()?;
        Ok(Current { gpu: self, on_this_thread: PhantomData })
    }

    /// Keeps later calls from a device that is lost.
    pub(crate) fn note(&self, error: &DriverError) {
        if error.is_sticky() {
            let _ = self.lost.set(error.clone());
        }
    }
}

/// The driver, with its context current.
pub(crate) struct Current {
    gpu: &'static Gpu,
    on_this_thread: PhantomData<*const ()>,
}

impl Current {
    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer<'_>, DriverError> {
        Ok(Buffer { current: self, ptr: self.allocate(bytes)? })
    }
}

impl Deref for Current {
    type Target = dyn Driver;

    fn deref(&self) -> &Self::Target {
        &*self.gpu.driver
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // The application's own context must come back, so a failure is worth a second try.
        if let Err(error) = self.pop_context().or_else(|_| self.pop_context()) {
            self.gpu.note(&error);
        }
    }
}

/// Device memory for one call.
pub(crate) struct Buffer<'a> {
    current: &'a Current,
    pub(crate) ptr: DevicePtr,
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.current.free(self.ptr) {
            self.current.gpu.note(&error);
        }
    }
}
