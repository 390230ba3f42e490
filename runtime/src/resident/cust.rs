//! Turns the application's own `DeviceBuffer`s into resident arrays and back, without copying.

use std::mem;

use cust::memory::{DeviceBuffer, DeviceCopy, DevicePointer};

use super::Resident;
use crate::driver::{DevicePtr, DriverError};
use crate::gpu::Buffer;
use crate::gpu::Gpu;

/// Why the GPU could not be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct DeviceError(DriverError);

impl<T: DeviceCopy> Resident<T> {
    /// Takes over a buffer where it lies. Host memory of the same size is set aside for when host code looks.
    ///
    /// The buffer must belong to the primary context of offload's GPU, which is what `cust::context::Context::new`
    /// retains. Work that the application has queued on it must be done, or be on the stream of
    /// [`with_stream`](crate::with_stream).
    ///
    /// # Errors
    /// If offload cannot use its GPU.
    pub fn from_device_buffer(buffer: DeviceBuffer<T>) -> Result<Self, DeviceError>
    where
        T: Default,
    {
        let gpu = Gpu::get().map_err(DeviceError)?;
        // cust fills a buffer on the default stream, and may return before the data has landed.
        gpu.enter().and_then(|driver| driver.wait_for_application()).map_err(DeviceError)?;
        let mut resident = Self::from(vec![T::default(); buffer.len()]);
        let bytes = buffer.len() * size_of::<T>();
        if bytes > 0 {
            resident.mirror.attach(Buffer::adopt(gpu, DevicePtr(buffer.as_device_ptr().as_raw()), bytes));
            mem::forget(buffer);
        }
        Ok(resident)
    }

    /// Sends what the device lacks, and hands its copy to the application.
    ///
    /// # Errors
    /// If the GPU cannot be used, or has no room.
    pub fn into_device_buffer(mut self) -> Result<DeviceBuffer<T>, DeviceError> {
        let mut send = || {
            let driver = Gpu::get()?.enter()?;
            // This fails on an OpenCL device, whose memory cust cannot have.
            driver.wait_for_application()?;
            let ptr = self.mirror.send(&driver, &[Self::bytes_of(&(0..self.len()))], &mut 0)?;
            driver.wait()?;
            mem::forget(self.mirror.detach());
            Ok(ptr)
        };
        let ptr = send().map_err(DeviceError)?;
        // SAFETY: the allocation is the driver's, holds this many elements, and has no other owner now.
        Ok(unsafe { DeviceBuffer::from_raw_parts(DevicePointer::from_raw(ptr.0), self.len()) })
    }
}
