//! Copies.

use std::ffi::{c_uint, c_void};
use std::slice;

use super::entry_points;
use crate::driver::{Driver, Handle, HostRow, InFlight, Rows};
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

/// One row of a copy.
#[derive(Clone, Copy)]
struct Row {
    to: Place,
    from: Place,
    bytes: usize,
}

entry_points! { driver;
    fn cuMemcpyHtoD_v2(to: u64, from: *mut u8, bytes: usize) {
        // SAFETY: the caller's source has `bytes` bytes.
        unsafe { copy_now(driver, &[Row { to: Device(to), from: Host(from), bytes }]) }
    }

    fn cuMemcpyHtoDAsync_v2(to: u64, from: *mut u8, bytes: usize, stream: Handle) {
        // SAFETY: the caller's source has `bytes` bytes.
        unsafe { queue(driver, &[Row { to: Device(to), from: Host(from), bytes }], stream) }
    }

    fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) {
        // SAFETY: the caller's destination has `bytes` bytes.
        unsafe { copy_now(driver, &[Row { to: Host(to), from: Device(from), bytes }]) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil(Host(to), bytes) }
    }

    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: Handle) {
        // SAFETY: the caller's destination has `bytes` bytes.
        unsafe { queue(driver, &[Row { to: Host(to), from: Device(from), bytes }], stream) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil(Host(to), bytes) }
    }

    fn cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize) {
        driver.on_stream(Handle::NULL, |driver| driver.copy_on_device(to, from, bytes))
    }

    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) {
        driver.on_stream(stream, |driver| driver.copy_on_device(to, from, bytes))
    }

    fn cuMemcpyPeer(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize) {
        driver.device_of(to_context).and(driver.device_of(from_context))?;
        driver.on_stream(Handle::NULL, |driver| driver.copy_on_device(to, from, bytes))
    }

    fn cuMemcpyPeerAsync(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle) {
        driver.device_of(to_context).and(driver.device_of(from_context))?;
        driver.on_stream(stream, |driver| driver.copy_on_device(to, from, bytes))
    }

    fn cuMemcpy2D_v2(copy: Option<&PitchedCopy>) {
        // SAFETY: the caller's rows are as it describes them.
        unsafe { copy_now(driver, &rows_of(copy)?) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil_first_row(copy) }
    }

    fn cuMemcpy2DUnaligned_v2(copy: Option<&PitchedCopy>) {
        // SAFETY: the caller's rows are as it describes them.
        unsafe { copy_now(driver, &rows_of(copy)?) }
    } else {
        // SAFETY: likewise.
        unsafe { spoil_first_row(copy) }
    }

    fn cuMemcpy2DAsync_v2(copy: Option<&PitchedCopy>, stream: Handle) {
        // SAFETY: the caller's rows are as it describes them.
        unsafe { queue(driver, &rows_of(copy)?, stream) }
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

fn rows_of(description: Option<&PitchedCopy>) -> Result<Vec<Row>, Error> {
    let &PitchedCopy { ref source, ref destination, width_bytes, height } =
        description.ok_or(Error::BadArgument("the description of the copy is null"))?;
    let offsets = |side: &Side| Rows { width_bytes, count: height, pitch: side.pitch }.offsets();
    let row = |(to, from)| Ok(Row { to: destination.row(to)?, from: source.row(from)?, bytes: width_bytes });
    offsets(destination)?.zip(offsets(source)?).map(row).collect()
}

/// A copy without a stream goes on the default one. It returns once the host's side is done with, and an upload from
/// pageable memory may not have landed by then.
///
/// # Safety
/// As for [`queue`].
unsafe fn copy_now(driver: &mut Driver, rows: &[Row]) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { queue(driver, rows, Handle::NULL) }?;
    let is_pinned_upload = |row: &Row| matches!(row.from, Host(from) if driver.is_pinned(from.addr(), row.bytes));
    let must_wait = rows.iter().any(|row| matches!(row.to, Host(_)) || is_pinned_upload(row));
    if must_wait { driver.wait_for_stream(Handle::NULL) } else { Ok(()) }
}

/// # Safety
/// A place on the host is null or has the row's bytes, which are writable if it is the destination.
unsafe fn queue(driver: &mut Driver, rows: &[Row], stream: Handle) -> Result<(), Error> {
    let mut on_host = Vec::new();
    let ticket = driver.submit(stream, |driver| {
        for &row in rows.iter().filter(|row| row.bytes > 0) {
            // SAFETY: the caller's promise.
            on_host.extend(unsafe { start(driver, row) }?);
        }
        Ok(())
    })?;
    if !on_host.is_empty() {
        driver.start_copy(InFlight { ticket, rows: on_host });
    }
    Ok(())
}

/// Does the device's side of a row, and gives what is left for the host's.
///
/// # Safety
/// As for [`queue`].
unsafe fn start(driver: &mut Driver, Row { to, from, bytes }: Row) -> Result<Option<HostRow>, Error> {
    match (to, from) {
        (Device(to), Device(from)) => driver.copy_on_device(to, from, bytes).map(|()| None),
        (Device(to), Host(from)) if !from.is_null() => {
            // SAFETY: the caller's promise. Padding among the bytes is only ever copied.
            let source = unsafe { slice::from_raw_parts(from, bytes) };
            driver.copy_to_device(to, source)?;
            let row = || HostRow { is_destination: false, address: from.expose_provenance(), bytes: source.to_vec() };
            Ok(driver.is_pinned(from.addr(), bytes).then(row))
        }
        (Host(to), Device(from)) if !to.is_null() => {
            let mut bytes = driver.copy_to_host(from, bytes)?.to_vec();
            driver.garble(&mut bytes);
            // A real driver, too, fills pageable memory before it returns.
            if !driver.is_pinned(to.addr(), bytes.len()) {
                // SAFETY: the caller's promise.
                unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
                return Ok(None);
            }
            // SAFETY: the caller's promise.
            unsafe { spoil(Host(to), bytes.len()) };
            Ok(Some(HostRow { is_destination: true, address: to.expose_provenance(), bytes }))
        }
        _ => Err(Error::BadArgument("a host pointer is null, or neither side is on a device")),
    }
}

/// Leaves a destination on the host as a copy might that is half way, or fails there.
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
