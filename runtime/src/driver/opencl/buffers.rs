//! Gives OpenCL's buffers addresses, on which the runtime can do arithmetic.
//!
//! The high bits of an address are the number of a buffer. The others are an offset, which may be negative: a kernel gets
//! the address that byte 0 of an array would have, even if only a later part of the array is on the device.

use std::ptr;

use cl3::memory::CL_MEM_READ_WRITE;

use super::error::failed;
use super::{Device, Handle, OpenClError};
use crate::driver::DevicePtr;

/// Half of them are for offsets before the start, so a buffer has at most 8 TiB.
const OFFSET_BITS: u32 = 44;

#[derive(Debug, Default)]
pub(super) struct Buffers {
    /// With their sizes. The first has the number 1.
    slots: Vec<Option<(Handle, u64)>>,
    bytes: u64,
}

impl Buffers {
    pub(super) fn allocate(&mut self, device: &Device, bytes: usize) -> Result<DevicePtr, OpenClError> {
        // OpenCL would find that out only when a kernel starts.
        if self.bytes.saturating_add(bytes as u64) > device.facts.memory_bytes.min(1 << (OFFSET_BITS - 1)) {
            return Err(OpenClError::OutOfMemory);
        }
        // SAFETY: the context is live, and no host memory is involved.
        let buffer = unsafe { cl3::memory::create_buffer(device.context.0, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) };
        let buffer = Handle(buffer.map_err(failed("clCreateBuffer"))?);
        let slot = self.slots.iter().position(Option::is_none).unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some((buffer, bytes as u64));
        self.bytes += bytes as u64;
        Ok(DevicePtr((slot as u64 + 1) << OFFSET_BITS))
    }

    /// Commands that are queued keep the buffer until they have run.
    pub(super) fn free(&mut self, address: DevicePtr) -> Result<(), OpenClError> {
        let slot = split(address).0.and_then(|slot| self.slots.get_mut(slot)).and_then(Option::take);
        let Some((buffer, bytes)) = slot else { return Ok(()) };
        self.bytes -= bytes;
        // SAFETY: the buffer has left the table, so nothing uses it again.
        unsafe { cl3::memory::release_mem_object(buffer.0) }.map_err(failed("clReleaseMemObject"))
    }

    /// The buffer is null for an address that lies in none, as that of an empty array does.
    pub(super) fn find(&self, address: DevicePtr) -> (Handle, i64) {
        let (slot, offset) = split(address);
        let buffer = slot.and_then(|slot| *self.slots.get(slot)?);
        (buffer.map_or(Handle(ptr::null_mut()), |(buffer, _)| buffer), offset)
    }
}

/// The slot, if there is one, and the offset.
fn split(DevicePtr(address): DevicePtr) -> (Option<usize>, i64) {
    let number = address.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS;
    ((number as usize).checked_sub(1), address.wrapping_sub(number << OFFSET_BITS) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_before_a_buffer_still_belongs_to_it() {
        let third: u64 = 3 << OFFSET_BITS;
        let addresses = [third, third + 77, third - (1 << 40), 0, 0_u64.wrapping_sub(256)].map(DevicePtr);
        assert_eq!(addresses.map(split), [(Some(2), 0), (Some(2), 77), (Some(2), -(1 << 40)), (None, 0), (None, -256)]);
    }
}
