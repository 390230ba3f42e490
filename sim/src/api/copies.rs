//! Copies.

use std::ffi::{c_uint, c_void};
use std::slice;

use super::entry_points;
use crate::driver::{Driver, Handle, Rows};
use crate::error::Error;

// The numbers of `CUmemorytype`.
const HOST: c_uint = 1;
const DEVICE: c_uint = 2;

/// `CUDA_MEMCPY2D`.
#[repr(C)]
struct PitchedCopy {
    source: Side,
    destination: Side,
    width_bytes: usize,
    height: usize,
}

#[repr(C)]
struct Side {
    x_bytes: usize,
    y: usize,
    memory_type: c_uint,
    host: *mut u8,
    device: u64,
    array: *const c_void,
    pitch: usize,
}

#[derive(Clone, Copy)]
enum Place {
    Host(*mut u8),
    Device(u64),
}
use Place::{Device, Host};

entry_points! { driver;
    fn cuMemcpyHtoD_v2(to: u64, from: *mut u8, bytes: usize) {
        // SAFETY: the caller's source has `bytes` bytes.
        unsafe { copy(driver, Device(to), Host(from), bytes) }
    }

    fn cuMemcpyHtoDAsync_v2(to: u64, from: *mut u8, bytes: usize, stream: Handle) {
        driver.check_stream(stream)?;
        // SAFETY: the caller's source has `bytes` bytes.
        unsafe { copy(driver, Device(to), Host(from), bytes) }
    }

    fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) {
        // SAFETY: the caller's destination has `bytes` bytes.
        unsafe { copy(driver, Host(to), Device(from), bytes) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil(Host(to), bytes) }
    }

    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: Handle) {
        driver.check_stream(stream)?;
        // SAFETY: the caller's destination has `bytes` bytes.
        unsafe { copy(driver, Host(to), Device(from), bytes) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil(Host(to), bytes) }
    }

    fn cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize) {
        driver.copy_on_device(to, from, bytes)
    }

    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) {
        driver.check_stream(stream)?;
        driver.copy_on_device(to, from, bytes)
    }

    fn cuMemcpyPeer(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize) {
        driver.device_of(to_context).and(driver.device_of(from_context))?;
        driver.copy_on_device(to, from, bytes)
    }

    fn cuMemcpyPeerAsync(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle) {
        driver.check_stream(stream)?;
        driver.device_of(to_context).and(driver.device_of(from_context))?;
        driver.copy_on_device(to, from, bytes)
    }

    fn cuMemcpy2D_v2(copy: Option<&PitchedCopy>) {
        // SAFETY: the caller's rows are as it describes them.
        unsafe { copy_rows(driver, copy) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil_first_row(copy) }
    }

    fn cuMemcpy2DUnaligned_v2(copy: Option<&PitchedCopy>) {
        // SAFETY: the caller's rows are as it describes them.
        unsafe { copy_rows(driver, copy) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil_first_row(copy) }
    }

    fn cuMemcpy2DAsync_v2(copy: Option<&PitchedCopy>, stream: Handle) {
        driver.check_stream(stream)?;
        // SAFETY: the caller's rows are as it describes them.
        unsafe { copy_rows(driver, copy) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil_first_row(copy) }
    }
}

impl Side {
    /// Where the row starts that lies `offset` bytes after the first.
    fn row(&self, offset: usize) -> Result<Place, Error> {
        let offset = self.y.wrapping_mul(self.pitch).wrapping_add(self.x_bytes).wrapping_add(offset);
        match self.memory_type {
            HOST if !self.host.is_null() => Ok(Host(self.host.wrapping_add(offset))),
            DEVICE => Ok(Device(self.device.wrapping_add(offset as u64))),
            _ => Err(Error::BadArgument("the memory type, or a null host pointer")),
        }
    }
}

/// # Safety
/// A place on the host is null or has `bytes` bytes, which are writable if it is the destination.
unsafe fn copy(driver: &mut Driver, to: Place, from: Place, bytes: usize) -> Result<(), Error> {
    match (to, from) {
        _ if bytes == 0 => driver.current_device().map(drop),
        (Device(to), Device(from)) => driver.copy_on_device(to, from, bytes),
        (Device(to), Host(from)) if !from.is_null() => {
            // SAFETY: the caller's promise. Padding among the bytes is only ever copied.
            driver.copy_to_device(to, unsafe { slice::from_raw_parts(from, bytes) })
        }
        (Host(to), Device(from)) if !to.is_null() => {
            let source = driver.copy_to_host(from, bytes)?;
            // SAFETY: the caller's promise, and it has no pointer into the simulator's buffers.
            unsafe { to.copy_from_nonoverlapping(source.as_ptr(), bytes) };
            Ok(())
        }
        _ => Err(Error::BadArgument("a host pointer is null, or neither side is on a device")),
    }
}

/// # Safety
/// The rows on the host are valid for the direction of the copy.
unsafe fn copy_rows(driver: &mut Driver, description: Option<&PitchedCopy>) -> Result<(), Error> {
    driver.current_device()?;
    let &PitchedCopy { ref source, ref destination, width_bytes, height } =
        description.ok_or(Error::BadArgument("the description of the copy is null"))?;
    let offsets = |side: &Side| Rows { width_bytes, count: height, pitch: side.pitch }.offsets();
    offsets(destination)?.zip(offsets(source)?).try_for_each(|(to, from)| {
        // SAFETY: these are two of the caller's rows.
        unsafe { copy(driver, destination.row(to)?, source.row(from)?, width_bytes) }
    })
}

/// Leaves a destination on the host as a copy might that fails half way.
///
/// # Safety
/// A place on the host is null or has `bytes` writable bytes.
unsafe fn spoil(destination: Place, bytes: usize) {
    if let Host(start) = destination
        && !start.is_null()
    {
        // SAFETY: the caller's promise.
        unsafe { start.write_bytes(0xa5, bytes.div_ceil(2)) }
    }
}

/// # Safety
/// Destination rows on the host are writable.
unsafe fn spoil_first_row(copy: Option<&PitchedCopy>) {
    if let Some(copy) = copy.filter(|copy| copy.height > 0)
        && let Ok(row) = copy.destination.row(0)
    {
        // SAFETY: this is one of the caller's rows.
        unsafe { spoil(row, copy.width_bytes) }
    }
}
