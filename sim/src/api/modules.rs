//! Modules, kernels and launches.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::slice;

use super::{Out, entry_points, give, offer, until_nul};
use crate::cubin;
use crate::driver::Handle;
use crate::error::Error;
use crate::exec::Shape;

entry_points! { driver;
    fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) {
        // SAFETY: the caller's image is whole.
        give(module, driver.load_module(unsafe { whole_image(image) }?)?)
    }

    // The options steer ptxas, which the simulator does without.
    fn cuModuleLoadDataEx(
        module: Out<Handle>, image: *const c_char, _count: c_uint, _options: *mut c_int, _values: *mut *mut c_void
    ) {
        // SAFETY: the caller's image is whole.
        give(module, driver.load_module(unsafe { whole_image(image) }?)?)
    }

    fn cuModuleUnload(module: Handle) {
        driver.unload_module(module)
    }

    fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) {
        // SAFETY: the name ends with a NUL.
        let name = String::from_utf8_lossy(unsafe { until_nul(name) }?);
        give(function, driver.function(module, &name)?)
    }

    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: Handle, name: *const c_char) {
        // SAFETY: the name ends with a NUL.
        let name = String::from_utf8_lossy(unsafe { until_nul(name) }?);
        let (start, size) = driver.global(module, &name)?;
        offer(address, start);
        offer(bytes, size);
        Ok(())
    }

    fn cuFuncGetAttribute(value: Out<c_int>, attribute: c_int, function: Handle) {
        give(value, driver.function_attribute(function, attribute)?)
    }

    fn cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int) {
        driver.set_function_attribute(function, attribute, value)
    }

    fn cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, arguments: *const *const u8, extra: *const *const c_void
    ) {
        if !extra.is_null() {
            return Err(Error::BadArgument("the simulator takes arguments only through kernelParams"));
        }
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        // SAFETY: the caller's promise is passed on.
        let argument = |index: usize, parameter: &mut [u8]| unsafe { read_argument(arguments, index, parameter) };
        driver.on_stream(stream, |driver| driver.launch(function, shape, argument).map(drop))
    }
}

/// # Safety
/// `arguments` is null, or has a pointer at `index`. That is null, or points at a value of the parameter's size.
pub(super) unsafe fn read_argument(
    arguments: *const *const u8,
    index: usize,
    parameter: &mut [u8],
) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    let value = (!arguments.is_null()).then(|| unsafe { arguments.add(index).read() });
    let value = value.filter(|value| !value.is_null()).ok_or(Error::BadArgument("a kernel argument is null"))?;
    // SAFETY: as above.
    unsafe { value.copy_to_nonoverlapping(parameter.as_mut_ptr(), parameter.len()) };
    Ok(())
}

/// # Safety
/// `start` is null, or the first byte of a whole cubin, or its bytes are readable up to a NUL.
unsafe fn whole_image<'a>(start: *const c_char) -> Result<&'a [u8], Error> {
    // SAFETY: PTX ends with a NUL, and a cubin has one in its header.
    let text = unsafe { until_nul(start) }?;
    if !text.starts_with(cubin::MAGIC) {
        return Ok(text);
    }
    // SAFETY: a whole cubin has its header, and is as long as that says.
    unsafe {
        let header = slice::from_raw_parts(start.cast(), cubin::HEADER_BYTES);
        Ok(slice::from_raw_parts(start.cast(), cubin::length(header)?))
    }
}
