//! The process's one GPU, and its memory.

mod pool;
mod transfer;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::driver::{self, DeviceInfo, DevicePtr, Driver, DriverError};
use crate::os::process;
use crate::settings::Config;
use pool::{Block, Pool, size_class};
use transfer::Pinned;

pub(crate) struct Gpu {
    driver: Box<dyn Driver>,
    /// For reports.
    pub(crate) label: String,
    /// The error after which no call can succeed.
    lost: OnceCell<DriverError>,
    pool: Mutex<Pool>,
    pinned: Mutex<Option<Pinned>>,
}

impl Gpu {
    /// Starts CUDA, once. A failure is final.
    pub(crate) fn get() -> Result<&'static Self, DriverError> {
        static GPU: OnceCell<Result<Gpu, DriverError>> = OnceCell::new();
        process::watch();
        if process::is_forked() {
            return Err(DriverError::Forked);
        }
        let gpu = GPU.get_or_init(Self::open).as_ref().map_err(DriverError::clone)?;
        gpu.check_alive().map(|()| gpu)
    }

    fn open() -> Result<Self, DriverError> {
        let driver = process::before_exit(|| driver::open(Config::current().device))??;
        let label = format!("GPU {}, {}", driver.info().number, driver.info().name);
        Ok(Self { driver, label, lost: OnceCell::new(), pool: Mutex::default(), pinned: Mutex::default() })
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        self.driver.info()
    }

    pub(crate) fn check_alive(&self) -> Result<(), DriverError> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes the GPU's context current until the result is dropped.
    pub(crate) fn enter(&'static self) -> Result<Current, DriverError> {
        self.check_alive()?;
        self.driver.push_context()?;
        Ok(Current { gpu: self, on_this_thread: PhantomData })
    }

    /// Keeps later calls from a device that this error shows to be lost.
    pub(crate) fn note(&self, error: &DriverError) {
        if error.is_sticky() {
            self.give_up(error);
        }
    }

    pub(crate) fn give_up(&self, cause: &DriverError) {
        let _ = self.lost.set(cause.clone());
    }

    /// Repeats a call that fails, unless the device is lost.
    pub(crate) fn insist<T>(&self, call: impl FnMut() -> Result<T, DriverError>) -> Result<T, DriverError> {
        driver::insist(call).inspect_err(|error| self.note(error))
    }

    fn free(&'static self, blocks: Vec<Block>) {
        for block in blocks {
            // If even this fails, nothing more can be done for the block.
            let _ = self.insist(|| self.enter()?.free(block.ptr));
        }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.label)
    }
}

/// The driver, with its context current.
pub(crate) struct Current {
    pub(crate) gpu: &'static Gpu,
    on_this_thread: PhantomData<*const ()>,
}

impl Current {
    /// At least `bytes` bytes that may hold anything.
    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer, DriverError> {
        let gpu = self.gpu;
        let allocate = |bytes| self.allocate(bytes).map(|ptr| Block { ptr, bytes });
        let idle = gpu.pool.lock().take(bytes);
        let block = match idle.map_or_else(|| allocate(size_class(bytes)), Ok) {
            Err(error) if error.is_out_of_memory() => {
                let idle = gpu.pool.lock().shrink_to(0);
                gpu.free(idle);
                allocate(bytes)
            }
            other => other,
        };
        Ok(Buffer { gpu, block: block? })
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
        // The application's own context must come back.
        let _ = self.gpu.insist(|| self.pop_context());
    }
}

/// Device memory, which goes back to the pool when it is dropped. Work is queued in order, so it need not be done.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub(crate) gpu: &'static Gpu,
    block: Block,
}

impl Buffer {
    pub(crate) fn ptr(&self) -> DevicePtr {
        self.block.ptr
    }

    /// Takes over memory that the application allocated.
    #[cfg(feature = "cust")]
    pub(crate) fn adopt(gpu: &'static Gpu, ptr: DevicePtr, bytes: usize) -> Self {
        Self { gpu, block: Block { ptr, bytes } }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.block.bytes > 0 && !process::is_forked() {
            let limit = usize::try_from(Config::current().pool_limit).unwrap_or(usize::MAX);
            let surplus = self.gpu.pool.lock().give(self.block, limit);
            self.gpu.free(surplus);
        }
    }
}
