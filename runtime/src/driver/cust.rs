//! The driver through the cust crate. `cust::sys` serves only for the context stack and the copies that cust lacks.
//!
//! Kernels go on a blocking stream, which is ordered with the default stream that cust's copies use.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;

use cust::context::Context;
use cust::device::{Device, DeviceAttribute};
use cust::error::{CudaError, CudaResult};
use cust::function::Function;
use cust::memory::{self, CopyDestination, DevicePointer, DeviceSlice};
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};
use cust::{CudaApiVersion, CudaFlags, sys};
use parking_lot::RwLock;

use super::abi::{PitchedCopy, with_argument_addresses};
use super::error::check;
use super::{DeviceChoice, DeviceInfo, DevicePtr, Driver, DriverError, FunctionHandle, ModuleHandle, Rows};

const FOREIGN_HANDLE: DriverError = DriverError::Misuse("a handle was given to a driver that did not make it");

thread_local! {
    /// The application's stream, inside [`with_stream`].
    static LENT: Cell<*const Stream> = const { Cell::new(ptr::null()) };
}

/// Runs `work`, with the regions that it calls on this thread launching their kernels on `stream`.
///
/// A region first waits for what the application has queued there, and returns when its own kernels are done. The
/// stream must belong to the primary context of offload's GPU, which is what `cust::context::Context::new` retains.
pub fn with_stream<T>(stream: &Stream, work: impl FnOnce() -> T) -> T {
    struct Restore(*const Stream);

    impl Drop for Restore {
        fn drop(&mut self) {
            LENT.set(self.0);
        }
    }

    let _restore = Restore(LENT.replace(stream));
    work()
}

fn on_lent_stream(work: impl FnOnce(&Stream) -> Result<(), DriverError>) -> Option<Result<(), DriverError>> {
    // SAFETY: the pointer is set only while `with_stream`, further up this thread's stack, borrows the stream.
    unsafe { LENT.get().as_ref() }.map(work)
}

fn synchronize(stream: &Stream) -> Result<(), DriverError> {
    stream.synchronize().during("cuStreamSynchronize")
}

pub(super) struct CustDriver {
    context: ManuallyDrop<Context>,
    stream: ManuallyDrop<Stream>,
    info: DeviceInfo,
    /// Indexed by `ModuleHandle`.
    modules: RwLock<Vec<&'static Module>>,
    /// Indexed by `FunctionHandle`.
    functions: RwLock<Vec<Function<'static>>>,
}

impl CustDriver {
    pub(super) fn open(choice: DeviceChoice) -> Result<Self, DriverError> {
        init()?;
        let number = choice.among(Device::num_devices().during("cuDeviceGetCount")?)?;
        let device = Device::get_device(number).during("cuDeviceGet")?;
        let info = describe(number, device).during("cuDeviceGetAttribute")?;

        // `Context::new` replaces the thread's current context, which may be the application's.
        let mut previous = ptr::null_mut();
        // SAFETY: the call writes only to `previous`.
        check("cuCtxGetCurrent", unsafe { sys::cuCtxGetCurrent(&mut previous) } as u32)?;
        let context = ManuallyDrop::new(Context::new(device).during("cuDevicePrimaryCtxRetain")?);
        // SAFETY: each context is null, retained, or was current a moment ago.
        let make_current = |context| check("cuCtxSetCurrent", unsafe { sys::cuCtxSetCurrent(context) } as u32);
        // cust does not say whether it could make the context current.
        let stream = make_current(context.as_raw())
            .and_then(|()| Stream::new(StreamFlags::DEFAULT, None).during("cuStreamCreateWithPriority"))
            .map(ManuallyDrop::new);
        make_current(previous).or_else(|_| make_current(previous))?;

        let stream = stream?;
        Ok(Self { context, stream, info, modules: RwLock::default(), functions: RwLock::default() })
    }
}

fn init() -> Result<(), DriverError> {
    let started = cust::init(CudaFlags::empty());
    if started == Err(CudaError::UnknownError) {
        // cust has no names for a stub or a mismatched driver, and the remedies differ: ask again for the number.
        // SAFETY: the call takes no pointer and may be repeated.
        return check("cuInit", unsafe { sys::cuInit(0) } as u32);
    }
    started.during("cuInit")
}

fn describe(number: u32, device: Device) -> CudaResult<DeviceInfo> {
    use DeviceAttribute::*;
    let attribute = |attribute| device.get_attribute(attribute).map(i32::unsigned_abs);
    let version = CudaApiVersion::get()?;
    Ok(DeviceInfo {
        number,
        name: device.name()?,
        compute_capability: (attribute(ComputeCapabilityMajor)?, attribute(ComputeCapabilityMinor)?),
        driver_version: (1000 * version.major() + 10 * version.minor()).unsigned_abs(),
        multiprocessors: attribute(MultiprocessorCount)?,
        max_shared_per_block: attribute(MaxSharedMemoryPerBlock)?,
        max_grid: [attribute(MaxGridDimX)?, attribute(MaxGridDimY)?, attribute(MaxGridDimZ)?],
        max_pitch: attribute(MaxPitch)?,
    })
}

impl Driver for CustDriver {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn push_context(&self) -> Result<(), DriverError> {
        // SAFETY: the context was retained and is never released.
        check("cuCtxPushCurrent_v2", unsafe { sys::cuCtxPushCurrent_v2(self.context.as_raw()) } as u32)?;
        // What the application has queued may make the data that is about to be used.
        on_lent_stream(synchronize).unwrap_or(Ok(())).or_else(|error| self.pop_context().and(Err(error)))
    }

    fn pop_context(&self) -> Result<(), DriverError> {
        // SAFETY: the call writes only to the reference.
        check("cuCtxPopCurrent_v2", unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) } as u32)
    }

    fn allocate(&self, bytes: usize) -> Result<DevicePtr, DriverError> {
        // SAFETY: the host never dereferences the address.
        unsafe { memory::cuda_malloc::<u8>(bytes) }.map(|ptr| DevicePtr(ptr.as_raw())).during("cuMemAlloc_v2")
    }

    fn free(&self, ptr: DevicePtr) -> Result<(), DriverError> {
        // SAFETY: the driver validates device addresses, and no host memory is involved.
        unsafe { memory::cuda_free(DevicePointer::<u8>::from_raw(ptr.0)) }.during("cuMemFree_v2")
    }

    unsafe fn copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller says that the source is readable.
        unsafe { memory::memcpy_htod(dst.0, src.cast(), bytes) }.during("cuMemcpyHtoD_v2")
    }

    unsafe fn copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller says that the destination is writable.
        check("cuMemcpyDtoH_v2", unsafe { sys::cuMemcpyDtoH_v2(dst.cast(), src.0, bytes) } as u32)
    }

    fn copy_within(&self, dst: DevicePtr, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        device_bytes(dst, bytes).copy_from(&device_bytes(src, bytes)).during("cuMemcpyDtoD_v2")
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8, DriverError> {
        // SAFETY: the memory is written before it is read, and never freed.
        unsafe { memory::cuda_malloc_locked::<u8>(bytes) }.during("cuMemAllocHost_v2")
    }

    unsafe fn queue_copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller keeps the source until the stream is waited for.
        let status = unsafe { sys::cuMemcpyHtoDAsync_v2(dst.0, src.cast(), bytes, self.stream.as_inner()) };
        check("cuMemcpyHtoDAsync_v2", status as u32)
    }

    unsafe fn queue_copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller keeps the destination until the stream is waited for.
        let status = unsafe { sys::cuMemcpyDtoHAsync_v2(dst.cast(), src.0, bytes, self.stream.as_inner()) };
        check("cuMemcpyDtoHAsync_v2", status as u32)
    }

    unsafe fn copy_in_rows(&self, dst: DevicePtr, src: *const u8, rows: Rows) -> Result<(), DriverError> {
        // SAFETY: the caller says that the rows are readable.
        unsafe { copy_rows(&PitchedCopy::to_device(dst, src, rows)) }
    }

    fn copy_out_rows(&self, dst: &mut [u8], src: DevicePtr, rows: Rows) -> Result<(), DriverError> {
        // SAFETY: `Checked`, the only caller, has found the rows to lie within `dst`.
        unsafe { copy_rows(&PitchedCopy::to_host(dst.as_mut_ptr(), src, rows)) }
    }

    fn zero(&self, ptr: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        device_bytes(ptr, bytes).set_8(0).during("cuMemsetD8_v2")
    }

    fn load(&self, image: &[u8]) -> Result<ModuleHandle, DriverError> {
        // `from_cubin` ends the bytes with a NUL and lets the driver tell what they are, so it takes PTX too.
        let module = Module::from_cubin(image, &[]).during("cuModuleLoadDataEx")?;
        let mut modules = self.modules.write();
        modules.push(Box::leak(Box::new(module)));
        Ok(ModuleHandle(modules.len() - 1))
    }

    fn function(&self, module: ModuleHandle, name: &str) -> Result<FunctionHandle, DriverError> {
        let module = *self.modules.read().get(module.0).ok_or(FOREIGN_HANDLE)?;
        let function = module.get_function(name).during("cuModuleGetFunction")?;
        let mut functions = self.functions.write();
        functions.push(function);
        Ok(FunctionHandle(functions.len() - 1))
    }

    fn launch(
        &self,
        function: FunctionHandle,
        [grid_x, grid_y, grid_z]: [u32; 3],
        [x, y, z]: [u32; 3],
        args: &[u64],
    ) -> Result<(), DriverError> {
        let functions = self.functions.read();
        let function = functions.get(function.0).ok_or(FOREIGN_HANDLE)?;
        let launch_on = |stream: &Stream| {
            with_argument_addresses(args, |args| {
                // This is what `cust::launch!` expands to; the macro needs the number of arguments at compile time.
                // SAFETY: the arguments are copied before the call returns.
                unsafe { stream.launch(function, (grid_x, grid_y, grid_z), (x, y, z), 0, args) }
                    .during("cuLaunchKernel")
            })
        };
        let lent = on_lent_stream(|stream| {
            // The application's stream may not be ordered with the default one, on which the copies went.
            // SAFETY: the default stream always exists.
            check("cuStreamSynchronize", unsafe { sys::cuStreamSynchronize(ptr::null_mut()) } as u32)?;
            launch_on(stream)
        });
        lent.unwrap_or_else(|| launch_on(&self.stream))
    }

    fn wait(&self) -> Result<(), DriverError> {
        on_lent_stream(synchronize).unwrap_or(Ok(())).and_then(|()| synchronize(&self.stream))
    }
}

fn device_bytes(ptr: DevicePtr, bytes: usize) -> DeviceSlice<u8> {
    // SAFETY: the slice only goes to the driver, which validates device addresses.
    unsafe { DeviceSlice::from_raw_parts(DevicePointer::from_raw(ptr.0), bytes) }
}

/// # Safety
/// The host's rows must be valid for the direction of the copy.
unsafe fn copy_rows(copy: &PitchedCopy) -> Result<(), DriverError> {
    const { assert!(size_of::<PitchedCopy>() == size_of::<sys::CUDA_MEMCPY2D>()) };
    // SAFETY: `PitchedCopy` has the layout of `CUDA_MEMCPY2D`; the rows are the caller's promise.
    check("cuMemcpy2D_v2", unsafe { sys::cuMemcpy2D_v2(ptr::from_ref(copy).cast()) } as u32)
}

trait During<T> {
    /// Names the call that failed. cust's errors are numbered as the driver's are.
    fn during(self, call: &'static str) -> Result<T, DriverError>;
}

impl<T> During<T> for CudaResult<T> {
    fn during(self, call: &'static str) -> Result<T, DriverError> {
        self.map_err(|error| DriverError::from_status(call, error as u32))
    }
}
