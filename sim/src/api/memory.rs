//! Allocating and filling memory.

use std::ffi::c_uint;

use super::{Out, entry_points, give, offer};
use crate::driver::Handle;

entry_points! { driver;
    fn cuMemAlloc_v2(address: Out<u64>, bytes: usize) {
        give(address, driver.allocate(bytes)?)
    }

    fn cuMemFree_v2(address: u64) {
        driver.free(address)
    }

    fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) {
        let (free_bytes, total_bytes) = driver.memory_info()?;
        offer(free, free_bytes as usize);
        offer(total, total_bytes as usize);
        Ok(())
    }

    fn cuMemAllocHost_v2(pointer: Out<*mut u8>, bytes: usize) {
        give(pointer, driver.allocate_pinned(bytes)?)
    }

    fn cuMemHostAlloc(pointer: Out<*mut u8>, bytes: usize, _flags: c_uint) {
        give(pointer, driver.allocate_pinned(bytes)?)
    }

    fn cuMemFreeHost(pointer: *mut u8) {
        driver.free_pinned(pointer.addr())
    }

    fn cuMemsetD8_v2(address: u64, value: u8, count: usize) {
        driver.on_stream(Handle::NULL, |driver| driver.fill(address, [value], count))
    }

    fn cuMemsetD16_v2(address: u64, value: u16, count: usize) {
        driver.on_stream(Handle::NULL, |driver| driver.fill(address, value.to_le_bytes(), count))
    }

    fn cuMemsetD32_v2(address: u64, value: u32, count: usize) {
        driver.on_stream(Handle::NULL, |driver| driver.fill(address, value.to_le_bytes(), count))
    }

    fn cuMemsetD8Async(address: u64, value: u8, count: usize, stream: Handle) {
        driver.on_stream(stream, |driver| driver.fill(address, [value], count))
    }

    fn cuMemsetD16Async(address: u64, value: u16, count: usize, stream: Handle) {
        driver.on_stream(stream, |driver| driver.fill(address, value.to_le_bytes(), count))
    }

    fn cuMemsetD32Async(address: u64, value: u32, count: usize, stream: Handle) {
        driver.on_stream(stream, |driver| driver.fill(address, value.to_le_bytes(), count))
    }
}
