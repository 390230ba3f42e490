//! Starting up, describing devices and naming errors.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use super::{Out, entry_points, give, offer, status_of};
use crate::error::{Error, Status};

entry_points! { driver;
    fn cuInit(flags: c_uint) {
        if flags == 0 { driver.init() } else { Err(Error::BadArgument("flags")) }
    }

    fn cuDeviceGetCount(count: Out<c_int>) {
        give(count, driver.device_count()? as c_int)
    }

    fn cuDeviceGet(device: Out<c_int>, ordinal: c_int) {
        give(device, driver.device(ordinal)? as c_int)
    }

    fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int) {
        let text = driver.device_name(device)?;
        if name.is_null() || capacity < 1 {
            return Err(Error::BadArgument("name"));
        }
        let terminated = [&text.as_bytes()[..text.len().min(capacity as usize - 1)], &[0]].concat();
        // SAFETY: `name` has room for `capacity` bytes, and these are no more.
        unsafe { name.copy_from_nonoverlapping(terminated.as_ptr().cast(), terminated.len()) };
        Ok(())
    }

    fn cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: c_int) {
        give(uuid, (driver.device(device)? as u128 + 1).to_be_bytes())
    }

    fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) {
        give(bytes, driver.total_memory(device)? as usize)
    }

    fn cuDeviceGetAttribute(value: Out<c_int>, attribute: c_int, device: c_int) {
        give(value, driver.device_attribute(attribute, device)?)
    }

    fn cuDeviceCanAccessPeer(can: Out<c_int>, device: c_int, peer: c_int) {
        driver.device(device).and(driver.device(peer)).and_then(|_| give(can, 0))
    }

    fn cuDriverGetVersion(version: Out<c_int>) {
        give(version, driver.driver_version())
    }
}

// The rest are not counted as calls, and cannot be made to fail.

/// NVRTC asks for a table for its own cache. It crashes if this symbol is missing, but does without on an error.
#[unsafe(no_mangle)]
extern "C" fn cuGetExportTable(_table: *mut *const c_void, _id: *const c_void) -> Status {
    Status::NotSupported
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: c_int, name: Out<*const c_char>) -> Status {
    give_text(name, Status::describe(status).map(|(name, _)| name))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: c_int, description: Out<*const c_char>) -> Status {
    give_text(description, Status::describe(status).map(|(_, description)| description))
}

fn give_text(out: Out<*const c_char>, text: Option<&'static str>) -> Status {
    let Some(text) = text else {
        offer(out, ptr::null());
        return Status::InvalidValue;
    };
    status_of(give(out, text.as_ptr().cast()))
}
