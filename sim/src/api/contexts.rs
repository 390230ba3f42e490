//! Contexts.

use std::ffi::{c_int, c_uint};

use super::{Out, entry_points, give, offer};
use crate::driver::Handle;

entry_points! { driver;
    fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) {
        give(context, driver.retain_context(device)?)
    }

    fn cuDevicePrimaryCtxRelease_v2(device: c_int) {
        driver.release_context(device)
    }

    fn cuDevicePrimaryCtxReset_v2(device: c_int) {
        driver.reset_context(device)
    }

    // The flags choose how to wait, which the simulator never does.
    fn cuDevicePrimaryCtxSetFlags_v2(device: c_int, _flags: c_uint) {
        driver.device(device).map(drop)
    }

    fn cuCtxPushCurrent_v2(context: Handle) {
        driver.push_context(context)
    }

    fn cuCtxPopCurrent_v2(context: Out<Handle>) {
        driver.pop_context().map(|popped| offer(context, popped))
    }

    fn cuCtxSetCurrent(context: Handle) {
        driver.set_context(context)
    }

    fn cuCtxGetCurrent(context: Out<Handle>) {
        give(context, driver.current_context()?)
    }

    fn cuCtxGetDevice(device: Out<c_int>) {
        give(device, driver.current_device()? as c_int)
    }

    fn cuCtxSynchronize() {
        driver.wait_for_device()
    }
}
