//! The process's one GPU, and its memory.

mod pool;
mod transfer;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::driver::opencl::{self, Wanted};
use crate::driver::{self, DeviceInfo, DevicePtr, Driver, DriverError};
use crate::os::{self, process, threads};
use crate::settings::{Config, Target};
use pool::{Block, Pool, size_class};
use transfer::Pinned;

/// How many pieces of a call may be on their way at once.
pub(crate) const LANES: usize = 4;
const USUAL_POOL_LIMIT: usize = 1 << 30;

static GPU: OnceCell<Result<Gpu, DriverError>> = OnceCell::new();

pub(crate) struct Gpu {
    /// All work goes here in order, but for the pieces of a call that runs in windows.
    main: Lane,
    for_pieces: [OnceCell<Lane>; LANES],
    /// For reports.
    pub(crate) label: String,
    /// The error after which no call can succeed.
    lost: OnceCell<DriverError>,
    pool: Mutex<Pool>,
    /// The most bytes that the buffers of one call have had.
    largest_call: AtomicUsize,
}

/// A stream, and the buffers through which its copies go.
struct Lane {
    driver: Box<dyn Driver>,
    pinned: Mutex<Option<Pinned>>,
}

impl Lane {
    fn new(driver: Box<dyn Driver>) -> Self {
        Self { driver, pinned: Mutex::default() }
    }
}

impl Gpu {
    /// Starts the driver, once. A failure is final.
    pub(crate) fn get() -> Result<&'static Self, DriverError> {
        process::watch();
        if process::is_forked() {
            return Err(DriverError::Forked);
        }
        let gpu = GPU.get_or_init(Self::open).as_ref().map_err(DriverError::clone)?;
        gpu.check_alive().map(|()| gpu)
    }

    /// The target as which calls on the GPU are reported.
    pub(crate) fn target() -> Target {
        match GPU.get() {
            Some(Ok(gpu)) if gpu.info().cuda().is_some() => Target::Cuda,
            Some(Ok(_)) => Target::OpenCl,
            _ => Config::current().target,
        }
    }

    fn open() -> Result<Self, DriverError> {
        let driver = process::before_exit(open_driver)??;
        let label = match driver.info() {
            DeviceInfo { api: driver::Api::OpenCl(device), .. } => format!("OpenCL {}", device.facts.label()),
            DeviceInfo { number, name, .. } => format!("GPU {number}, {name}"),
        };
        let (for_pieces, lost, pool, largest_call) = Default::default();
        Ok(Self { main: Lane::new(driver), for_pieces, label, lost, pool, largest_call })
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        self.main.driver.info()
    }

    pub(crate) fn check_alive(&self) -> Result<(), DriverError> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes the GPU's context current until the result is dropped.
    pub(crate) fn enter(&'static self) -> Result<Current, DriverError> {
        self.enter_on(&self.main)
    }

    /// The same for one of the [`LANES`], whose work keeps no order with that of the others.
    pub(crate) fn enter_lane(&'static self, number: usize) -> Result<Current, DriverError> {
        self.enter_on(
            self.for_pieces[number].get_or_try_init(|| self.main.driver.with_another_stream().map(Lane::new))?,
        )
    }

    fn enter_on(&'static self, lane: &'static Lane) -> Result<Current, DriverError> {
        self.check_alive()?;
        lane.driver.push_context()?;
        Ok(Current { gpu: self, lane, on_this_thread: PhantomData })
    }

    /// Unless the user has set a limit, the pool keeps what one call needs, however much that is.
    pub(crate) fn make_room_in_pool<'a>(&self, buffers: impl Iterator<Item = &'a Buffer>) {
        let bytes = buffers.map(|buffer| buffer.block.bytes).sum();
        if bytes > USUAL_POOL_LIMIT {
            self.largest_call.fetch_max(bytes, Ordering::Relaxed);
        }
    }

    fn pool_limit(&self) -> usize {
        match Config::current().pool_limit {
            Some(limit) => usize::try_from(limit).unwrap_or(usize::MAX),
            None => USUAL_POOL_LIMIT.max(self.largest_call.load(Ordering::Relaxed)),
        }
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

/// `auto` takes a GPU through OpenCL only if CUDA has none.
fn open_driver() -> Result<Box<dyn Driver>, DriverError> {
    let config = Config::current();
    let named = config.opencl_device.as_deref();
    // OpenCL starts threads of its own.
    let through_opencl =
        |only_gpus| threads::with_signals_blocked(|| opencl::open(Wanted { only_gpus, named }, config.device));
    if config.target == Target::OpenCl {
        return through_opencl(false);
    }
    driver::open(config.device).or_else(|no_cuda| {
        // To ask OpenCL loads all its drivers. Those for CPUs bring a whole compiler, and handlers for signals.
        if config.target != Target::Auto || !no_cuda.is_lack_of_cuda() || (named.is_none() && !os::may_have_a_gpu()) {
            return Err(no_cuda);
        }
        through_opencl(true).map_err(|no_opencl| if named.is_some() { no_opencl } else { no_cuda })
    })
}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.label)
    }
}

/// The driver, with its context current.
pub(crate) struct Current {
    pub(crate) gpu: &'static Gpu,
    lane: &'static Lane,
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
        &*self.lane.driver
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
            let limit = self.gpu.pool_limit();
            let surplus = self.gpu.pool.lock().give(self.block, limit);
            self.gpu.free(surplus);
        }
    }
}
