//! The CUDA driver, loaded at run time, so that one binary starts with or without it.
//!
//! Everything goes on streams of offload's own, which neither wait for the application's streams nor hold them
//! up. Statuses are kept as numbers, since each new driver adds some.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::time::Duration;

use libloading::Library;

use super::abi::{KernelNode, PitchedCopy, with_argument_addresses};
use super::checked::Checked;
use super::error::{check, insist};
use super::{
    CudaVersions, DeviceChoice, DeviceInfo, DevicePtr, Driver, DriverError, Entry, EventHandle, FunctionHandle,
    GraphHandle, ModuleHandle, Node, Rows,
};

pub(super) fn library() -> String {
    crate::os::library_file("cuda", 1)
}

/// A context, module, function, stream or event: a pointer that only the driver follows.
type Handle = usize;

/// `CU_STREAM_NON_BLOCKING`
const NON_BLOCKING: c_uint = 1;

/// Declares a struct with one method for each entry point that turns its status into a `Result`.
macro_rules! entry_points {
    ($api:ident; $($method:ident = $symbol:ident($($argument:ident: $type:ty),*);)*) => {
        #[derive(Clone, Copy)]
        struct $api {
            $($method: unsafe extern "C" fn($($type),*) -> u32,)*
        }

        impl $api {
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

entry_points! { Api;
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
    copy_within = cuMemcpyDtoDAsync_v2(dst: u64, src: u64, bytes: usize, stream: Handle);
    allocate_pinned = cuMemAllocHost_v2(ptr: &mut *mut u8, bytes: usize);
    queue_copy_in = cuMemcpyHtoDAsync_v2(dst: u64, src: *const u8, bytes: usize, stream: Handle);
    queue_copy_out = cuMemcpyDtoHAsync_v2(dst: *mut u8, src: u64, bytes: usize, stream: Handle);
    copy_rows = cuMemcpy2DAsync_v2(copy: &PitchedCopy, stream: Handle);
    fill = cuMemsetD8Async(ptr: u64, value: u8, bytes: usize, stream: Handle);
    load = cuModuleLoadData(module: &mut Handle, image: *const u8);
    function = cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    launch = cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, args: *const *mut c_void, extra: *const *mut c_void
    );
    create_stream = cuStreamCreate(stream: &mut Handle, flags: c_uint);
    wait = cuStreamSynchronize(stream: Handle);
    create_event = cuEventCreate(event: &mut Handle, flags: c_uint);
    record_event = cuEventRecord(event: Handle, stream: Handle);
    elapsed = cuEventElapsedTime(milliseconds: &mut f32, first: Handle, second: Handle);
    destroy_event = cuEventDestroy_v2(event: Handle);
}

// A driver may lack these, since offload can do without.
entry_points! { GraphApi;
    create_graph = cuGraphCreate(graph: &mut Handle, flags: c_uint);
    add_node = cuGraphAddKernelNode(node: &mut Handle, graph: Handle, after: *const Handle, count: usize, launch: &KernelNode);
    instantiate = cuGraphInstantiateWithFlags(ready: &mut Handle, graph: Handle, flags: u64);
    destroy_graph = cuGraphDestroy(graph: Handle);
    launch_graph = cuGraphLaunch(ready: Handle, stream: Handle);
    destroy_ready_graph = cuGraphExecDestroy(ready: Handle);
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
    HasWatchdog = 17,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
}

pub(super) struct LoadedDriver {
    api: Api,
    graph_api: Option<GraphApi>,
    context: Handle,
    own_stream: Handle,
    info: DeviceInfo,
}

/// Starts the driver, and counts its GPUs.
fn start(library: &str) -> Result<(Api, Option<GraphApi>, u32), DriverError> {
    // SAFETY: the driver's initialisers ask nothing of the process that loads it.
    let library = unsafe { Library::new(library) }.map_err(|error| DriverError::NotInstalled(error.to_string()))?;
    let library = ManuallyDrop::new(library);
    let (api, mut count) = (Api::resolve(&library)?, 0);
    // SAFETY: these calls write only to `count`.
    unsafe { api.init(0).and_then(|()| api.device_count(&mut count)) }?;
    Ok((api, GraphApi::resolve(&library).ok(), count.unsigned_abs()))
}

pub(super) fn devices() -> Result<Vec<DeviceInfo>, DriverError> {
    let (api, _, count) = start(&library())?;
    let numbers = DeviceChoice::LocalRank(0).among(count)?;
    numbers.into_iter().map(|number| describe(&api, number, device(&api, number)?)).collect()
}

impl LoadedDriver {
    pub(super) fn open(library: &str, choice: DeviceChoice) -> Result<Self, DriverError> {
        let (api, graph_api, count) = start(library)?;
        let mut refusal = DriverError::NoDevice;
        for number in choice.among(count)? {
            let (device, mut context) = (device(&api, number)?, 0);
            // SAFETY: the call writes only to `context`.
            match unsafe { api.retain_context(&mut context, device) } {
                Ok(()) => {
                    let (info, own_stream) = (describe(&api, number, device)?, new_stream(&api, context)?);
                    return Ok(Self { api, graph_api, context, own_stream, info });
                }
                Err(error) if error.is_busy() => refusal = error,
                Err(error) => return Err(error),
            }
        }
        Err(refusal)
    }

    fn graphs(&self) -> Result<&GraphApi, DriverError> {
        self.graph_api.as_ref().ok_or(DriverError::MissingSymbol("cuGraphCreate"))
    }

    fn stream(&self) -> Handle {
        lent_stream().unwrap_or(self.own_stream)
    }

    /// The host's memory of a queued copy is the driver's until a wait succeeds, or the device is lost.
    fn finish_copy(&self) -> Result<(), DriverError> {
        insist(|| self.wait())
    }
}

#[cfg(feature = "cust")]
use super::lent::stream as lent_stream;

#[cfg(not(feature = "cust"))]
fn lent_stream() -> Option<Handle> {
    None
}

fn device(api: &Api, number: u32) -> Result<c_int, DriverError> {
    let mut device = 0;
    // SAFETY: the call writes only to `device`.
    unsafe { api.device(&mut device, number as c_int) }.map(|()| device)
}

fn new_stream(api: &Api, context: Handle) -> Result<Handle, DriverError> {
    let mut stream = 0;
    // SAFETY: the context was retained, and the calls write only to the references.
    unsafe {
        api.push_context(context)?;
        let created = api.create_stream(&mut stream, NON_BLOCKING);
        insist(|| api.pop_context(&mut 0)).and(created).map(|()| stream)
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
        api: super::Api::Cuda(CudaVersions {
            compute_capability: (attribute(Attribute::CapabilityMajor)?, attribute(Attribute::CapabilityMinor)?),
            driver_version: version.unsigned_abs(),
        }),
        multiprocessors: attribute(Attribute::Multiprocessors)?,
        max_shared_per_block: attribute(Attribute::MaxSharedPerBlock)?,
        max_grid: [attribute(Attribute::MaxGridX)?, attribute(Attribute::MaxGridY)?, attribute(Attribute::MaxGridZ)?],
        has_watchdog: attribute(Attribute::HasWatchdog)? != 0,
        max_pitch: attribute(Attribute::MaxPitch)?,
    })
}

impl Driver for LoadedDriver {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn with_another_stream(&self) -> Result<Box<dyn Driver>, DriverError> {
        let own_stream = new_stream(&self.api, self.context)?;
        Ok(Box::new(Checked(Self { own_stream, info: self.info.clone(), ..*self })))
    }

    fn push_context(&self) -> Result<(), DriverError> {
        // SAFETY: the context was retained and is never released.
        unsafe { self.api.push_context(self.context) }?;
        // What the application has queued on a lent stream may make the data that is about to be used.
        lent_stream().map_or(Ok(()), |_| self.wait().or_else(|error| self.pop_context().and(Err(error))))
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
        // SAFETY: the caller keeps the source until the stream is waited for.
        unsafe { self.api.queue_copy_in(dst.0, src, bytes, self.stream()) }
    }

    unsafe fn copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller says that the destination is writable, and the copy is waited for.
        unsafe { self.queue_copy_out(dst, src, bytes) }.and_then(|()| self.finish_copy())
    }

    fn copy_within(&self, dst: DevicePtr, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the driver validates device addresses, and no host memory is involved.
        unsafe { self.api.copy_within(dst.0, src.0, bytes, self.stream()) }
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8, DriverError> {
        let mut ptr = ptr::null_mut();
        // SAFETY: the call writes only to `ptr`.
        unsafe { self.api.allocate_pinned(&mut ptr, bytes) }.map(|()| ptr)
    }

    unsafe fn queue_copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller keeps the destination until the stream is waited for.
        unsafe { self.api.queue_copy_out(dst, src.0, bytes, self.stream()) }
    }

    unsafe fn copy_in_rows(&self, dst: DevicePtr, src: *const u8, rows: Rows) -> Result<(), DriverError> {
        // SAFETY: the caller says that the rows are readable.
        unsafe { self.api.copy_rows(&PitchedCopy::to_device(dst, src, rows), self.stream()) }
    }

    fn copy_out_rows(&self, dst: &mut [u8], src: DevicePtr, rows: Rows) -> Result<(), DriverError> {
        // SAFETY: `Checked`, the only caller, has found the rows to lie within `dst`, and the copy is waited for.
        unsafe { self.api.copy_rows(&PitchedCopy::to_host(dst.as_mut_ptr(), src, rows), self.stream()) }?;
        self.finish_copy()
    }

    fn zero(&self, ptr: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the driver validates device addresses, and no host memory is involved.
        unsafe { self.api.fill(ptr.0, 0, bytes, self.stream()) }
    }

    fn load(&self, image: &[u8]) -> Result<ModuleHandle, DriverError> {
        let terminated = [image, &[0]].concat();
        let mut module = 0;
        // SAFETY: the driver reads text up to the NUL, and a whole cubin up to its own length.
        unsafe { self.api.load(&mut module, terminated.as_ptr()) }.map(|()| ModuleHandle(module))
    }

    fn function(&self, module: ModuleHandle, entry: &Entry) -> Result<FunctionHandle, DriverError> {
        let terminated = format!("{}\0", entry.name);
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
            unsafe { self.api.launch(function.0, grid_x, grid_y, grid_z, x, y, z, 0, self.stream(), args, extra) }
        })
    }

    fn graph(&self, nodes: &[Node]) -> Result<GraphHandle, DriverError> {
        let (api, mut graph, mut ready, mut latest) = (self.graphs()?, 0, 0, 0);
        // SAFETY: the call writes only to `graph`.
        unsafe { api.create_graph(&mut graph, 0) }?;
        let added = nodes.iter().enumerate().try_for_each(|(number, node)| {
            with_argument_addresses(&node.args, |args| {
                let (launch, earlier) = (KernelNode::new(node, args), [latest]);
                // SAFETY: the function's module is never unloaded, and the arguments are copied before the call returns.
                unsafe { api.add_node(&mut latest, graph, earlier.as_ptr(), number.min(1), &launch) }
            })
        });
        // SAFETY: the graph is live, and what is made of it does not depend on it.
        unsafe {
            let made = added.and_then(|()| api.instantiate(&mut ready, graph, 0));
            let _ = insist(|| api.destroy_graph(graph));
            made.map(|()| GraphHandle(ready))
        }
    }

    fn launch_graph(&self, graph: GraphHandle) -> Result<(), DriverError> {
        // SAFETY: a handle is not used once it is forgotten.
        unsafe { self.graphs()?.launch_graph(graph.0, self.stream()) }
    }

    fn forget_graph(&self, graph: GraphHandle) -> Result<(), DriverError> {
        // SAFETY: as above.
        unsafe { self.graphs()?.destroy_ready_graph(graph.0) }
    }

    fn wait(&self) -> Result<(), DriverError> {
        // SAFETY: offload's own stream is never destroyed, and a lent one is borrowed.
        unsafe { self.api.wait(self.stream()) }
    }

    #[cfg(feature = "cust")]
    fn wait_for_application(&self) -> Result<(), DriverError> {
        // SAFETY: the default stream always exists.
        unsafe { self.api.wait(0) }
    }

    fn mark(&self) -> Result<EventHandle, DriverError> {
        let mut event = 0;
        // SAFETY: the call writes only to `event`.
        unsafe { self.api.create_event(&mut event, 0) }?;
        // SAFETY: the event and the stream are live.
        let recorded = unsafe { self.api.record_event(event, self.stream()) };
        recorded.map(|()| EventHandle(event)).or_else(|error| self.forget(EventHandle(event)).and(Err(error)))
    }

    fn time_between(&self, first: EventHandle, second: EventHandle) -> Result<Duration, DriverError> {
        let mut milliseconds = 0.0;
        // SAFETY: the driver validates handles, and the call writes only to `milliseconds`.
        unsafe { self.api.elapsed(&mut milliseconds, first.0, second.0) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    fn forget(&self, event: EventHandle) -> Result<(), DriverError> {
        // SAFETY: the driver validates handles.
        unsafe { self.api.destroy_event(event.0) }
    }
}
