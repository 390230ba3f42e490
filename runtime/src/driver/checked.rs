//! Keeps from a backend the calls that drivers do not take: empty ones, overlong pitches, and any in a forked child.

use std::time::Duration;

use super::error::status;
use super::{
    DeviceInfo, DevicePtr, Driver, DriverError, Entry, EventHandle, FunctionHandle, GraphHandle, ModuleHandle, Node,
    Rows,
};
use crate::os::process;

pub(super) struct Checked<D>(pub(super) D);

impl<D: Driver> Checked<D> {
    fn backend(&self) -> Result<&D, DriverError> {
        if process::is_forked() { Err(DriverError::Forked) } else { Ok(&self.0) }
    }

    fn fits_one_pitched_copy(&self, rows: Rows) -> bool {
        let allowed = rows.width_bytes..=self.info().max_pitch as usize;
        rows.count > 1 && allowed.contains(&rows.host_pitch) && allowed.contains(&rows.device_pitch)
    }
}

impl<D: Driver> Driver for Checked<D> {
    fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn with_another_stream(&self) -> Result<Box<dyn Driver>, DriverError> {
        self.backend()?.with_another_stream()
    }

    fn push_context(&self) -> Result<(), DriverError> {
        self.backend()?.push_context()
    }

    fn pop_context(&self) -> Result<(), DriverError> {
        done_if_shutting_down(self.backend()?.pop_context())
    }

    fn allocate(&self, bytes: usize) -> Result<DevicePtr, DriverError> {
        if bytes == 0 { Ok(DevicePtr::NULL) } else { self.backend()?.allocate(bytes) }
    }

    fn free(&self, ptr: DevicePtr) -> Result<(), DriverError> {
        if ptr == DevicePtr::NULL { Ok(()) } else { done_if_shutting_down(self.backend()?.free(ptr)) }
    }

    unsafe fn copy_in(&self, dst: DevicePtr, src: *const u8, bytes: usize) -> Result<(), DriverError> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.backend()?.copy_in(dst, src, bytes) }
    }

    unsafe fn copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.backend()?.copy_out(dst, src, bytes) }
    }

    fn copy_within(&self, dst: DevicePtr, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        if bytes == 0 { Ok(()) } else { self.backend()?.copy_within(dst, src, bytes) }
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8, DriverError> {
        self.backend()?.allocate_pinned(bytes.max(1))
    }

    unsafe fn queue_copy_out(&self, dst: *mut u8, src: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.backend()?.queue_copy_out(dst, src, bytes) }
    }

    unsafe fn copy_in_rows(&self, dst: DevicePtr, src: *const u8, rows: Rows) -> Result<(), DriverError> {
        if rows.width_bytes == 0 {
            return Ok(());
        }
        if self.fits_one_pitched_copy(rows) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.backend()?.copy_in_rows(dst, src, rows) };
        }
        (0..rows.count).try_for_each(|row| {
            let (dst, src) = (dst.offset(row * rows.device_pitch), src.wrapping_add(row * rows.host_pitch));
            // SAFETY: this is one of the rows that the caller says are readable.
            unsafe { self.copy_in(dst, src, rows.width_bytes) }
        })
    }

    fn copy_out_rows(&self, dst: &mut [u8], src: DevicePtr, rows: Rows) -> Result<(), DriverError> {
        if rows.width_bytes == 0 || rows.count == 0 {
            return Ok(());
        }
        let end = (rows.count - 1).checked_mul(rows.host_pitch).and_then(|last| last.checked_add(rows.width_bytes));
        if end.is_none_or(|end| end > dst.len()) {
            return Err(DriverError::Misuse("rows were to be copied past the end of a host buffer"));
        }
        if self.fits_one_pitched_copy(rows) {
            return self.backend()?.copy_out_rows(dst, src, rows);
        }
        (0..rows.count).try_for_each(|row| {
            let dst = &mut dst[row * rows.host_pitch..][..rows.width_bytes];
            // SAFETY: the pointer and the length are one slice's.
            unsafe { self.copy_out(dst.as_mut_ptr(), src.offset(row * rows.device_pitch), dst.len()) }
        })
    }

    fn zero(&self, ptr: DevicePtr, bytes: usize) -> Result<(), DriverError> {
        if bytes == 0 { Ok(()) } else { self.backend()?.zero(ptr, bytes) }
    }

    fn load(&self, image: &[u8]) -> Result<ModuleHandle, DriverError> {
        let backend = self.backend()?;
        process::before_exit(|| backend.load(image))?
    }

    fn function(&self, module: ModuleHandle, entry: &Entry) -> Result<FunctionHandle, DriverError> {
        if entry.name.contains('\0') {
            return Err(DriverError::Misuse("a kernel's name holds a NUL"));
        }
        self.backend()?.function(module, entry)
    }

    fn launch(
        &self,
        function: FunctionHandle,
        grid: [u32; 3],
        block: [u32; 3],
        args: &[u64],
    ) -> Result<(), DriverError> {
        if grid.contains(&0) { Ok(()) } else { self.backend()?.launch(function, grid, block, args) }
    }

    fn graph(&self, nodes: &[Node]) -> Result<GraphHandle, DriverError> {
        self.backend()?.graph(nodes)
    }

    fn launch_graph(&self, graph: GraphHandle) -> Result<(), DriverError> {
        self.backend()?.launch_graph(graph)
    }

    fn forget_graph(&self, graph: GraphHandle) -> Result<(), DriverError> {
        self.backend()?.forget_graph(graph)
    }

    fn wait(&self) -> Result<(), DriverError> {
        self.backend()?.wait()
    }

    #[cfg(feature = "cust")]
    fn wait_for_application(&self) -> Result<(), DriverError> {
        self.backend()?.wait_for_application()
    }

    fn mark(&self) -> Result<EventHandle, DriverError> {
        self.backend()?.mark()
    }

    fn time_between(&self, first: EventHandle, second: EventHandle) -> Result<Duration, DriverError> {
        self.backend()?.time_between(first, second)
    }

    fn forget(&self, event: EventHandle) -> Result<(), DriverError> {
        self.backend()?.forget(event)
    }
}

/// A driver that is shutting down has already released everything.
fn done_if_shutting_down(released: Result<(), DriverError>) -> Result<(), DriverError> {
    match released {
        Err(DriverError::Call { status: status::SHUTTING_DOWN, .. }) => Ok(()),
        other => other,
    }
}
