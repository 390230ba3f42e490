//! Streams and events.

use std::ffi::{c_int, c_uint};

use super::{Out, entry_points, give};
use crate::driver::Handle;

entry_points! { driver;
    fn cuStreamCreate(stream: Out<Handle>, flags: c_uint) {
        give(stream, driver.create_stream(flags)?)
    }

    fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: c_uint, _priority: c_int) {
        give(stream, driver.create_stream(flags)?)
    }

    fn cuStreamDestroy_v2(stream: Handle) {
        driver.destroy_stream(stream)
    }

    fn cuStreamSynchronize(stream: Handle) {
        driver.wait_for_stream(stream)
    }

    fn cuStreamQuery(stream: Handle) {
        driver.wait_for_stream(stream)
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: c_uint) {
        driver.make_stream_wait(stream, event)
    }

    fn cuEventCreate(event: Out<Handle>, _flags: c_uint) {
        give(event, driver.create_event()?)
    }

    fn cuEventDestroy_v2(event: Handle) {
        driver.destroy_event(event)
    }

    fn cuEventRecord(event: Handle, stream: Handle) {
        driver.record_event(event, stream)
    }

    fn cuEventSynchronize(event: Handle) {
        driver.wait_for_event(event)
    }

    fn cuEventQuery(event: Handle) {
        driver.wait_for_event(event)
    }

    fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) {
        give(milliseconds, driver.elapsed_time(start, end)?)
    }

    fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) {
        give(milliseconds, driver.elapsed_time(start, end)?)
    }
}
