//! The CUDA driver and OpenCL behind one narrow trait. Pools, caches and replay are written above it.
//!
//! Nothing here is released on drop: a driver may already be shutting down when statics and thread-locals go, and
//! the last release of the primary context would reset it under the application.

mod abi;
mod checked;
mod error;
#[cfg(feature = "cust")]
mod lent;
mod loaded;
pub(crate) mod opencl;
#[cfg(test)]
mod tests;

use std::time::Duration;

use smallvec::SmallVec;

pub(crate) use error::{DriverError, insist};
#[cfg(feature = "cust")]
pub use lent::with_stream;

/// Which of the GPUs that the driver shows a process uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeviceChoice {
    Number(u32),
    /// The ranks of one machine take its GPUs in turn.
    LocalRank(u32),
}

impl DeviceChoice {
    /// The GPUs to try, in order. Unless one was named, a busy GPU gives way to the next.
    fn among(self, count: u32) -> Result<Vec<u32>, DriverError> {
        match self {
            _ if count == 0 => Err(DriverError::NoDevice),
            Self::Number(number) if number >= count => Err(DriverError::NoSuchDevice { number, count }),
            Self::Number(number) => Ok(vec![number]),
            Self::LocalRank(rank) => Ok((0..count).map(|later| (rank % count + later) % count).collect()),
        }
    }
}

/// Opens one of CUDA's GPUs.
pub(crate) fn open(choice: DeviceChoice) -> Result<Box<dyn Driver>, DriverError> {
    Ok(Box::new(checked::Checked(loaded::LoadedDriver::open(&loaded::library(), choice)?)))
}

/// Every GPU that the CUDA driver shows, busy or not. It opens no context.
pub(crate) fn devices() -> Result<Vec<DeviceInfo>, DriverError> {
    loaded::devices()
}

/// One device. Copies, fills and launches go on one stream, and take effect in the order of their calls.
///
/// Every call but `info` and `push_context` needs the context to be pushed on the calling thread. Empty allocations,
/// copies and grids are allowed, and reach no driver.
pub(crate) trait Driver: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// The same device, with a new stream that is never destroyed.
    fn with_another_stream(&self) -> Result<Box<dyn Driver>, DriverError>;

    /// Makes the device's primary context current on this thread, above whatever the application had.
    fn push_context(&self) -> Result<(), DriverError>;

    /// Undoes a successful `push_context`.
    fn pop_context(&self) -> Result<(), DriverError>;

    fn allocate(&self, bytes: usize) -> Result<DevicePtr, DriverError>;

    fn free(&self, ptr: DevicePtr) -> Result<(), DriverError>;

    /// The source is a pointer because it may hold padding.
    ///
    /// # Safety
    /// `src` must be readable for `bytes` bytes, and stay as it is until `wait` has returned.
    unsafe fn copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError>;

    /// Waits for earlier launches, and returns once `dst` is filled.
    ///
    /// # Safety
    /// `dst` must be writable for `bytes` bytes. After an error it may hold anything.
    unsafe fn copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError>;

    fn copy_within(&self, dst: DevicePtr, src: DevicePtr, bytes: usize) -> Result<(), DriverError>;

    /// Host memory that the device can reach directly, for the rest of the process.
    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8, DriverError>;

    /// # Safety
    /// `dst` must be pinned, and be left alone until `wait` has returned.
    unsafe fn queue_copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError>;

    /// # Safety
    /// Each of the rows that start at `src` must be readable, and stay as it is until `wait` has returned.
    unsafe fn copy_in_rows(&self, dst: DevicePtr, src: *const u8, rows: Rows) -> Result<(), DriverError>;

    /// Leaves the bytes between the rows of `dst` as they are.
    fn copy_out_rows(&self, dst: &mut [u8], src: DevicePtr, rows: Rows) -> Result<(), DriverError>;

    fn zero(&self, ptr: DevicePtr, bytes: usize) -> Result<(), DriverError>;

    /// Loads PTX, a cubin or an OpenCL binary for the rest of the process. The driver trusts a cubin's own lengths: it must be whole.
    fn load(&self, image: &[u8]) -> Result<ModuleHandle, DriverError>;

    fn function(&self, module: ModuleHandle, entry: &Entry) -> Result<FunctionHandle, DriverError>;

    /// Queues a kernel. A parameter narrower than 8 bytes takes the low bytes of its slot in `args`.
    fn launch(
        &self,
        function: FunctionHandle,
        grid: [u32; 3],
        block: [u32; 3],
        args: &[u64],
    ) -> Result<(), DriverError>;

    fn graph(&self, nodes: &[Node]) -> Result<GraphHandle, DriverError>;

    fn launch_graph(&self, graph: GraphHandle) -> Result<(), DriverError>;

    /// Launches of it that are queued still run.
    fn forget_graph(&self, graph: GraphHandle) -> Result<(), DriverError>;

    /// Waits for everything queued, and reports what went wrong in it.
    fn wait(&self) -> Result<(), DriverError>;

    /// Waits for what the application has queued on the default stream.
    #[cfg(feature = "cust")]
    fn wait_for_application(&self) -> Result<(), DriverError>;

    /// Notes the time at which the device reaches this point of the queue. The event must be given to `forget`.
    fn mark(&self) -> Result<EventHandle, DriverError>;

    /// The device must have reached both.
    fn time_between(&self, first: EventHandle, second: EventHandle) -> Result<Duration, DriverError>;

    fn forget(&self, event: EventHandle) -> Result<(), DriverError>;
}

/// A kernel of a module.
#[derive(Clone, Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) name: &'a str,
    /// The places of those arguments that are a [`DevicePtr`].
    pub(crate) addresses: Vec<usize>,
    /// The most that a launch has in one block.
    pub(crate) threads: u32,
}

/// Through what a device is reached.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Api {
    Cuda(CudaVersions),
    OpenCl(&'static opencl::Device),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CudaVersions {
    pub(crate) compute_capability: (u32, u32),
    /// The newest CUDA that the driver supports, as `1000 * major + 10 * minor`.
    pub(crate) driver_version: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct DeviceInfo {
    pub(crate) number: u32,
    pub(crate) name: String,
    pub(crate) api: Api,
    pub(crate) multiprocessors: u32,
    /// Bytes of static shared memory.
    pub(crate) max_shared_per_block: u32,
    pub(crate) max_grid: [u32; 3],
    /// Whether it may drive a display, and so ends a launch, and all further work, after about two seconds.
    pub(crate) has_watchdog: bool,
    /// The longest step between rows, in bytes, that one pitched copy takes.
    max_pitch: u32,
}

impl DeviceInfo {
    /// `None` for an OpenCL device.
    pub(crate) fn cuda(&self) -> Option<CudaVersions> {
        if let Api::Cuda(versions) = self.api { Some(versions) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DevicePtr(pub(crate) u64);

impl DevicePtr {
    /// What an empty allocation yields.
    pub(crate) const NULL: Self = Self(0);

    pub(crate) fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }
}

/// Meaningful only to the driver that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ModuleHandle(usize);

/// Meaningful only to the driver that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FunctionHandle(usize);

/// Meaningful only to the driver that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EventHandle(usize);

/// Launches that are ready to run in order. Meaningful only to the driver that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GraphHandle(usize);

/// One launch of a graph. Its grid is not empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) function: FunctionHandle,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) args: Args,
}

pub(crate) type Args = SmallVec<[u64; 24]>;

/// Rows of equal width. A pitch is the number of bytes from the start of one row to the start of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rows {
    pub(crate) width_bytes: usize,
    pub(crate) count: usize,
    pub(crate) device_pitch: usize,
    pub(crate) host_pitch: usize,
}
