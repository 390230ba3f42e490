//! The driver loaded at run time, so that one binary starts with or without it.
//!
//! Everything goes on the default stream. A copy from pageable memory may return before its data lands, and only a
//! kernel on the same stream is sure to see it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

use libloading::Library;

use super::abi::{PitchedCopy, with_argument_addresses};
use super::error::check;
use super::{DeviceChoice, DeviceInfo, DevicePtr, Driver, DriverError, FunctionHandle, ModuleHandle, Rows};

pub(super) const LIBRARY: &str = "libcuda.so.1";

/// A context, module, function or stream: a pointer that only the driver follows.
type Handle = usize;

const DEFAULT_STREAM: Handle = 0;

/// Declares `Api`, with one method for each entry point that turns its status into a `Result`.
macro_rules! entry_points {
    ($($method:ident = $symbol:ident($($argument:ident: $type:ty),*);)*) => {
        struct Api {
            $($method: unsafe extern "C" fn($($type),*) -> u32,)*
        }

        impl Api {
            fn resolve(library: &ManuallyDrop<Library>) -> Result<Self, DriverError> {
                Ok(Self {$(
                    // SAFETY: the signature is the one in cuda.h, and the library is never unloaded.
                    $method: *unsafe { library.get(stringify!($symbol).as_bytes()) }
                        .map_err(|_| DriverError::MissingSymbol(stringify!($symbol)))?,
                )*})
            }

            $(
                #[allow(clippy::too_many_arguments, reason = "the driver's own signatures")]
                unsafe fn $method(&self, $($argument: $type),*) -> Result<(), DriverError> {
                    // SAFETY: the caller keeps the entry point's contract.
                    check(stringify!($symbol), unsafe { (self.$method)($($argument),*) })
                }
            )*
        }
    };
}

entry_points! {
    init = cuInit(flags: c_uint);
    version = cuDriverGetVersion(version: &mut c_int);
    device_count = cuDeviceGetCount(count: &mut c_int);
    device = cuDeviceGet(device: &mut c_int, ordinal: c_int);
    device_name = cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int);
    attribute = cuDeviceGetAttribute(value: &mut c_int, attribute: Attribute, device: c_int);
    retain_context = cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int);
    push_context = cuCtxPushCurrent_v2(context: Handle);
    pop_context = cuCtxPopCurrent_v2(context: &mut Handle);
    allocate = cuMemAlloc_v2(ptr: &mut u64, bytes: usize);
    free = cuMemFree_v2(ptr: u64);
    copy_in = cuMemcpyHtoD_v2(dst: u64, src: *const u8, bytes: usize);
    copy_out = cuMemcpyDtoH_v2(dst: *mut u8, src: u64, bytes: usize);
    copy_within = cuMemcpyDtoD_v2(dst: u64, src: u64, bytes: usize);
    allocate_pinned = cuMemAllocHost_v2(ptr: &mut *mut u8, bytes: usize);
    queue_copy_in = cuMemcpyHtoDAsync_v2(dst: u64, src: *const u8, bytes: usize, stream: Handle);
    queue_copy_out = cuMemcpyDtoHAsync_v2(dst: *mut u8, src: u64, bytes: usize, stream: Handle);
    copy_rows = cuMemcpy2D_v2(copy: &PitchedCopy);
    fill = cuMemsetD8_v2(ptr: u64, value: u8, bytes: usize);
    load = cuModuleLoadData(module: &mut Handle, image: *const u8);
    function = cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    launch = cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, args: *const *mut c_void, extra: *const *mut c_void
    );
    wait = cuStreamSynchronize(stream: Handle);
}

/// `CUdevice_attribute`.
#[repr(u32)]
enum Attribute {
    MaxGridX = 5,
    MaxGridY = 6,
    MaxGridZ = 7,
    MaxSharedPerBlock = 8,
    MaxPitch = 11,
    Multiprocessors = 16,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
}

pub(super) struct LoadedDriver {
    api: Api,
    context: Handle,
    info: DeviceInfo,
}

impl LoadedDriver {
    pub(super) fn open(library: &str, choice: DeviceChoice) -> Result<Self, DriverError> {
        // SAFETY: the driver's initialisers ask nothing of the process that loads it.
        let library = unsafe { Library::new(library) }.map_err(|error| DriverError::NotInstalled(error.to_string()))?;
        let api = Api::resolve(&ManuallyDrop::new(library))?;
        let (mut count, mut device, mut context) = (0, 0, 0);
        // SAFETY: these calls write only to the references that they are given.
        let number = unsafe {
            api.init(0)?;
            api.device_count(&mut count)?;
            let number = choice.among(count.unsigned_abs())?;
            api.device(&mut device, number as c_int)?;
            api.retain_context(&mut context, device)?;
            number
        };
        Ok(Self { info: describe(&api, number, device)?, api, context })
    }
}

fn describe(api: &Api, number: u32, device: c_int) -> Result<DeviceInfo, DriverError> {
    let attribute = |attribute| {
        let mut value = 0;
        // SAFETY: the call writes only to `value`.
        unsafe { api.attribute(&mut value, attribute, device) }.map(|()| value.unsigned_abs())
    };
    let (mut version, mut name) = (0, [0u8; 256]);
    // SAFETY: the calls write only to `version`, and to `name` within the capacity given.
    unsafe {
        api.version(&mut version)?;
        api.device_name(name.as_mut_ptr().cast(), name.len() as c_int, device)?;
    }
    Ok(DeviceInfo {
        number,
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        compute_capability: (attribute(Attribute::CapabilityMajor)?, attribute(Attribute::CapabilityMinor)?),
        driver_version: version.unsigned_abs(),
        multiprocessors: attribute(Attribute::Multiprocessors)?,
        max_shared_per_block: attribute(Attribute::MaxSharedPerBlock)?,
        max_grid: [attribute(Attribute::MaxGridX)?, attribute(Attribute::MaxGridY)?, attribute(Attribute::MaxGridZ)?],
        max_pitch: attribute(Attribute::MaxPitch)?,
    })
}

impl Driver for LoadedDriver {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn push_context(&self) -> Result<(), DriverError> {
        // SAFETY: the context was retained and is never released.
        unsafe { self.api.push_context(self.context) }
    }

    fn pop_context(&self) -> Result<(), DriverError> {
        // SAFETY: the call writes only to the reference.
        unsafe { self.api.pop_context(&mut 0) }
    }

    fn allocate(&self, bytes: usize) -> Result<DevicePtr, DriverError> {
        let mut ptr = 0;
        // SAFETY: the call writes only to `ptr`.
        unsafe { self.api.allocate(&mut ptr, bytes) }.map(|()| DevicePtr(ptr))
    }

    fn free(&self, ptr: DevicePtr) -> Result<(), DriverError> {
        // SAFETY: the driver validates device addresses, and no host memory is involved.
        unsafe { self.api.free(ptr.0) }
    }

    unsafe fn copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller says that the source is readable.
        unsafe { self.api.copy_in(dst.0, src, bytes) }
    }

    unsafe fn copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller says that the destination is writable, and the call fills it before it returns.
        unsafe { self.api.copy_out(dst, src.0, bytes) }
    }

    fn copy_within(&self, dst: DevicePtr, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the driver validates device addresses, and no host memory is involved.
        unsafe { self.api.copy_within(dst.0, src.0, bytes) }
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8, DriverError> {
        let mut ptr = ptr::null_mut();
        // SAFETY: the call writes only to `ptr`.
        unsafe { self.api.allocate_pinned(&mut ptr, bytes) }.map(|()| ptr)
    }

    unsafe fn queue_copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller keeps the source until the stream is waited for.
        unsafe { self.api.queue_copy_in(dst.0, src, bytes, DEFAULT_STREAM) }
    }

    unsafe fn queue_copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller keeps the destination until the stream is waited for.
        unsafe { self.api.queue_copy_out(dst, src.0, bytes, DEFAULT_STREAM) }
    }

    unsafe fn copy_in_rows(&self, dst: DevicePtr, src: *const u8, rows: Rows) -> Result<(), DriverError> {
        // SAFETY: the caller says that the rows are readable.
        unsafe { self.api.copy_rows(&PitchedCopy::to_device(dst, src, rows)) }
    }

    fn copy_out_rows(&self, dst: &mut [u8], src: DevicePtr, rows: Rows) -> Result<(), DriverError> {
        // SAFETY: `Checked`, the only caller, has found the rows to lie within `dst`.
        unsafe { self.api.copy_rows(&PitchedCopy::to_host(dst.as_mut_ptr(), src, rows)) }
    }

    fn zero(&self, ptr: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the driver validates device addresses, and no host memory is involved.
        unsafe { self.api.fill(ptr.0, 0, bytes) }
    }

    fn load(&self, image: &[u8]) -> Result<ModuleHandle, DriverError> {
        let terminated = [image, &[0]].concat();
        let mut module = 0;
        // SAFETY: the driver reads text up to the NUL, and a whole cubin up to its own length.
        unsafe { self.api.load(&mut module, terminated.as_ptr()) }.map(|()| ModuleHandle(module))
    }

    fn function(&self, module: ModuleHandle, name: &str) -> Result<FunctionHandle, DriverError> {
        let terminated = format!("{name}\0");
        let mut function = 0;
        // SAFETY: modules are never unloaded, and the name ends with a NUL.
        unsafe { self.api.function(&mut function, module.0, terminated.as_ptr().cast()) }?;
        Ok(FunctionHandle(function))
    }

    fn launch(
        &self,
        function: FunctionHandle,
        [grid_x, grid_y, grid_z]: [u32; 3],
        [x, y, z]: [u32; 3],
        args: &[u64],
    ) -> Result<(), DriverError> {
        with_argument_addresses(args, |args| {
            let (args, extra) = (args.as_ptr(), ptr::null());
            // SAFETY: the function's module is never unloaded, and the arguments are copied before the call returns.
            unsafe { self.api.launch(function.0, grid_x, grid_y, grid_z, x, y, z, 0, DEFAULT_STREAM, args, extra) }
        })
    }

    fn wait(&self) -> Result<(), DriverError> {
        // SAFETY: the default stream always exists.
        unsafe { self.api.wait(DEFAULT_STREAM) }
    }
}
