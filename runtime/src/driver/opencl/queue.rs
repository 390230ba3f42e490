//! The one queue of a device. OpenCL 1.2 does not let two queues write to one buffer, so all lanes share it.

use std::ffi::{CString, c_void};
use std::ptr;
use std::time::Duration;

use cl3::command_queue::{self as commands, CL_QUEUE_PROFILING_ENABLE};
use cl3::event::{self, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END};
use cl3::kernel::{self, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use cl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use parking_lot::Mutex;

use super::buffers::Buffers;
use super::error::failed;
use super::{Device, Handle, OpenClError};
use crate::driver::checked::Checked;
use crate::driver::{
    Api, DeviceInfo, DevicePtr, Driver, DriverError, Entry, EventHandle, FunctionHandle, GraphHandle, ModuleHandle,
    Node, Rows,
};

/// With more commands than this on their way, the next waits for them.
const MOST_PENDING: usize = 1024;
/// Some devices count the threads of a launch along an axis in 32 bits.
const MAX_GRID: [u32; 3] = [1 << 22, 65535, 65535];
const NO_GRAPHS: DriverError = DriverError::OpenCl(OpenClError::Unsupported("graphs"));

#[derive(Clone)]
pub(super) struct Queue {
    device: &'static Device,
    queue: Handle,
    info: DeviceInfo,
    state: &'static Mutex<State>,
}

#[derive(Default)]
struct State {
    buffers: Buffers,
    programs: Vec<Handle>,
    /// With the places of their addresses. A kernel holds its arguments, so the lock lasts from those to the launch.
    kernels: Vec<(Handle, Vec<usize>)>,
    /// An event for each command that is not known to have succeeded. To finish the queue does not tell.
    pending: Vec<Handle>,
    /// The status of the first command that has failed.
    failure: Option<i32>,
}

impl Queue {
    pub(super) fn open(device: &'static Device, number: u32) -> Result<Self, OpenClError> {
        let facts = &device.facts;
        // SAFETY: the context was made for this device.
        let queue = unsafe { commands::create_command_queue(device.context.0, facts.id.0, CL_QUEUE_PROFILING_ENABLE) };
        let info = DeviceInfo {
            number,
            name: facts.name.clone(),
            api: Api::OpenCl(device),
            multiprocessors: facts.compute_units,
            max_shared_per_block: facts.local_bytes,
            max_grid: MAX_GRID,
            // OpenCL does not say, and the drivers of most GPUs end a launch that seems to hang.
            has_watchdog: facts.is_gpu,
            // Rows are copied one by one beyond this.
            max_pitch: i32::MAX as u32,
        };
        let queue = Handle(queue.map_err(failed("clCreateCommandQueue"))?);
        Ok(Self { device, queue, info, state: Box::leak(Box::default()) })
    }

    /// `command` queues something, and gives its event.
    fn enqueue(
        &self,
        call: &'static str,
        command: impl FnOnce(&State) -> Result<*mut c_void, i32>,
    ) -> Result<(), DriverError> {
        let mut state = self.state.lock();
        if state.pending.len() >= MOST_PENDING {
            self.finish(&mut state)?;
        }
        let event = command(&state).map_err(failed(call))?;
        state.pending.push(Handle(event));
        Ok(())
    }

    fn finish(&self, state: &mut State) -> Result<(), OpenClError> {
        let mut failure = state.failure.or(commands::finish(self.queue.0).err());
        for Handle(done) in state.pending.drain(..) {
            let status =
                event::get_event_info(done, CL_EVENT_COMMAND_EXECUTION_STATUS).map_or_else(|own| own, i32::from);
            failure = failure.or((status < 0).then_some(status));
            // SAFETY: the event has left the list, so nothing uses it again.
            let _ = unsafe { event::release_event(done) };
        }
        state.failure = failure;
        failure.map_or(Ok(()), |status| Err(OpenClError::Lost(status)))
    }

    fn check_limits(&self, kernel: Handle, threads: u32) -> Result<(), OpenClError> {
        let ask = |query| {
            kernel::get_kernel_work_group_info(kernel.0, self.device.facts.id.0, query)
                .map_err(failed("clGetKernelWorkGroupInfo"))
        };
        let limits = [
            ("threads in a group", threads.into(), usize::from(ask(CL_KERNEL_WORK_GROUP_SIZE)?) as u64),
            ("bytes of local memory", ask(CL_KERNEL_LOCAL_MEM_SIZE)?.into(), self.device.facts.local_bytes.into()),
        ];
        let passed = limits.into_iter().find(|(_, needed, allowed): &(_, u64, u64)| needed > allowed);
        passed.map_or(Ok(()), |(what, needed, allowed)| Err(OpenClError::KernelTooLarge { what, needed, allowed }))
    }
}

/// The corner of the rows in their buffer, and their extent.
fn rectangle(offset: i64, rows: Rows) -> [[usize; 3]; 2] {
    let offset = offset as usize;
    [[offset % rows.device_pitch, offset / rows.device_pitch, 0], [rows.width_bytes, rows.count, 1]]
}

// In each call below, OpenCL checks the offsets and lengths against the buffer. A negative offset becomes a huge one.
impl Driver for Queue {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn with_another_stream(&self) -> Result<Box<dyn Driver>, DriverError> {
        Ok(Box::new(Checked(self.clone())))
    }

    fn push_context(&self) -> Result<(), DriverError> {
        Ok(())
    }

    fn pop_context(&self) -> Result<(), DriverError> {
        Ok(())
    }

    fn allocate(&self, bytes: usize) -> Result<DevicePtr, DriverError> {
        Ok(self.state.lock().buffers.allocate(self.device, bytes)?)
    }

    fn free(&self, ptr: DevicePtr) -> Result<(), DriverError> {
        Ok(self.state.lock().buffers.free(ptr)?)
    }

    unsafe fn copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        self.enqueue("clEnqueueWriteBuffer", |state| {
            let ((Handle(to), at), queue) = (state.buffers.find(dst), self.queue.0);
            // SAFETY: the caller keeps the source until the queue is waited for.
            unsafe {
                commands::enqueue_write_buffer(
                    queue,
                    to,
                    CL_NON_BLOCKING,
                    at as usize,
                    bytes,
                    src.cast(),
                    0,
                    ptr::null(),
                )
            }
        })
    }

    unsafe fn copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: the caller says that the destination is writable, and the copy is waited for.
        unsafe { self.queue_copy_out(dst, src, bytes) }.and_then(|()| self.wait())
    }

    fn copy_within(&self, dst: DevicePtr, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        self.enqueue("clEnqueueCopyBuffer", |state| {
            let [(from, start), (to, at)] = [src, dst].map(|address| state.buffers.find(address));
            // SAFETY: no host memory is involved.
            unsafe {
                commands::enqueue_copy_buffer(
                    self.queue.0,
                    from.0,
                    to.0,
                    start as usize,
                    at as usize,
                    bytes,
                    0,
                    ptr::null(),
                )
            }
        })
    }

    /// OpenCL's way to such memory is a buffer on the host that stays mapped.
    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8, DriverError> {
        // SAFETY: the context is live, and OpenCL allocates the host memory itself.
        let buffer =
            unsafe { cl3::memory::create_buffer(self.device.context.0, CL_MEM_ALLOC_HOST_PTR, bytes, ptr::null_mut()) };
        let (buffer, mut start, uses) =
            (buffer.map_err(failed("clCreateBuffer"))?, ptr::null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the buffer is never released, and the call writes only to `start`.
        self.enqueue("clEnqueueMapBuffer", |_| unsafe {
            commands::enqueue_map_buffer(self.queue.0, buffer, CL_BLOCKING, uses, 0, bytes, &mut start, 0, ptr::null())
        })?;
        Ok(start.cast())
    }

    unsafe fn queue_copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        self.enqueue("clEnqueueReadBuffer", |state| {
            let ((Handle(from), at), queue) = (state.buffers.find(src), self.queue.0);
            // SAFETY: the caller keeps the destination until the queue is waited for.
            unsafe {
                commands::enqueue_read_buffer(
                    queue,
                    from,
                    CL_NON_BLOCKING,
                    at as usize,
                    bytes,
                    dst.cast(),
                    0,
                    ptr::null(),
                )
            }
        })
    }

    unsafe fn copy_in_rows(&self, dst: DevicePtr, src: *const u8, rows: Rows) -> Result<(), DriverError> {
        self.enqueue("clEnqueueWriteBufferRect", |state| {
            let (to, at) = state.buffers.find(dst);
            let [corner, extent] = rectangle(at, rows);
            // SAFETY: the caller keeps the rows until the queue is waited for. The arrays are read during the call.
            unsafe {
                commands::enqueue_write_buffer_rect(
                    self.queue.0,
                    to.0,
                    CL_NON_BLOCKING,
                    corner.as_ptr(),
                    [0; 3].as_ptr(),
                    extent.as_ptr(),
                    rows.device_pitch,
                    0,
                    rows.host_pitch,
                    0,
                    src.cast(),
                    0,
                    ptr::null(),
                )
            }
        })
    }

    fn copy_out_rows(&self, dst: &mut [u8], src: DevicePtr, rows: Rows) -> Result<(), DriverError> {
        self.enqueue("clEnqueueReadBufferRect", |state| {
            let (from, at) = state.buffers.find(src);
            let [corner, extent] = rectangle(at, rows);
            // SAFETY: `Checked`, the only caller, has found the rows to lie within `dst`, and the copy is waited for.
            unsafe {
                commands::enqueue_read_buffer_rect(
                    self.queue.0,
                    from.0,
                    CL_NON_BLOCKING,
                    corner.as_ptr(),
                    [0; 3].as_ptr(),
                    extent.as_ptr(),
                    rows.device_pitch,
                    0,
                    rows.host_pitch,
                    0,
                    dst.as_mut_ptr().cast(),
                    0,
                    ptr::null(),
                )
            }
        })?;
        self.wait()
    }

    fn zero(&self, address: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        self.enqueue("clEnqueueFillBuffer", |state| {
            let ((Handle(buffer), at), zeros) = (state.buffers.find(address), [0_u8; 16]);
            // A longer pattern is quicker, and must divide the offset and the length.
            let pattern = 1 << (at as usize | bytes | zeros.len()).trailing_zeros();
            // SAFETY: the pattern is read during the call, and is no longer than the array.
            unsafe {
                commands::enqueue_fill_buffer(
                    self.queue.0,
                    buffer,
                    zeros.as_ptr().cast(),
                    pattern,
                    at as usize,
                    bytes,
                    0,
                    ptr::null(),
                )
            }
        })
    }

    fn load(&self, image: &[u8]) -> Result<ModuleHandle, DriverError> {
        let (program, mut state) = (self.device.load(image)?, self.state.lock());
        state.programs.push(program);
        Ok(ModuleHandle(state.programs.len() - 1))
    }

    fn function(&self, module: ModuleHandle, entry: &Entry) -> Result<FunctionHandle, DriverError> {
        let (name, mut state) = (CString::new(entry.name).unwrap_or_default(), self.state.lock());
        let kernel =
            Handle(kernel::create_kernel(state.programs[module.0].0, &name).map_err(failed("clCreateKernel"))?);
        self.check_limits(kernel, entry.threads)?;
        state.kernels.push((kernel, entry.addresses.clone()));
        Ok(FunctionHandle(state.kernels.len() - 1))
    }

    /// See the compiler's `emit/opencl.rs` for how a kernel takes its arguments.
    fn launch(
        &self,
        function: FunctionHandle,
        grid: [u32; 3],
        block: [u32; 3],
        args: &[u64],
    ) -> Result<(), DriverError> {
        let local = block.map(|threads| threads as usize);
        let global = [0, 1, 2].map(|axis| grid[axis] as usize * local[axis]);
        self.enqueue("clEnqueueNDRangeKernel", |state| {
            let ((kernel, addresses), mut next_buffer) = (&state.kernels[function.0], args.len());
            for (place, &arg) in args.iter().enumerate() {
                let mut value = arg;
                if addresses.contains(&place) {
                    let (buffer, offset) = state.buffers.find(DevicePtr(arg));
                    set_argument(*kernel, next_buffer, &buffer.0)?;
                    (value, next_buffer) = (offset as u64, next_buffer + 1);
                }
                set_argument(*kernel, place, &value)?;
            }
            // SAFETY: the kernel is never released, and the arrays are read during the call.
            unsafe {
                commands::enqueue_nd_range_kernel(
                    self.queue.0,
                    kernel.0,
                    3,
                    ptr::null(),
                    global.as_ptr(),
                    local.as_ptr(),
                    0,
                    ptr::null(),
                )
            }
        })
    }

    fn graph(&self, _: &[Node]) -> Result<GraphHandle, DriverError> {
        Err(NO_GRAPHS)
    }

    fn launch_graph(&self, _: GraphHandle) -> Result<(), DriverError> {
        Err(NO_GRAPHS)
    }

    fn forget_graph(&self, _: GraphHandle) -> Result<(), DriverError> {
        Err(NO_GRAPHS)
    }

    fn wait(&self) -> Result<(), DriverError> {
        Ok(self.finish(&mut self.state.lock())?)
    }

    #[cfg(feature = "cust")]
    fn wait_for_application(&self) -> Result<(), DriverError> {
        Err(OpenClError::Unsupported("stream in common with cust").into())
    }

    fn mark(&self) -> Result<EventHandle, DriverError> {
        // SAFETY: the list of events is empty.
        let event = unsafe { commands::enqueue_marker_with_wait_list(self.queue.0, 0, ptr::null()) };
        Ok(EventHandle(event.map_err(failed("clEnqueueMarkerWithWaitList"))?.expose_provenance()))
    }

    fn time_between(&self, first: EventHandle, second: EventHandle) -> Result<Duration, DriverError> {
        let end = |EventHandle(mark)| {
            event::get_event_profiling_info(ptr::with_exposed_provenance_mut(mark), CL_PROFILING_COMMAND_END)
                .map(u64::from)
                .map_err(failed("clGetEventProfilingInfo"))
        };
        Ok(Duration::from_nanos(end(second)?.saturating_sub(end(first)?)))
    }

    fn forget(&self, EventHandle(mark): EventHandle) -> Result<(), DriverError> {
        // SAFETY: a handle is not used once it is forgotten.
        Ok(unsafe { event::release_event(ptr::with_exposed_provenance_mut(mark)) }.map_err(failed("clReleaseEvent"))?)
    }
}

fn set_argument<T>(kernel: Handle, place: usize, value: &T) -> Result<(), i32> {
    // SAFETY: the value is copied during the call, and OpenCL checks its size against the parameter's.
    unsafe { kernel::set_kernel_arg(kernel.0, place as u32, size_of::<T>(), ptr::from_ref(value).cast()) }
}
