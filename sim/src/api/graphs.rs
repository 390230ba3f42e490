//! Graphs of launches.

use std::ffi::{c_uint, c_void};
use std::slice;

use super::modules::read_argument;
use super::{Out, entry_points, give};
use crate::driver::Handle;
use crate::error::Error;
use crate::exec::Shape;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
struct KernelNode {
    function: Handle,
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    arguments: *const *const u8,
    extra: *const *const c_void,
}

entry_points! { driver;
    fn cuGraphCreate(graph: Out<Handle>, _flags: c_uint) {
        give(graph, driver.create_graph()?)
    }

    fn cuGraphAddKernelNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, launch: Option<&KernelNode>
    ) {
        let launch = launch.filter(|launch| launch.extra.is_null());
        let launch = launch.ok_or(Error::BadArgument("the simulator takes arguments only through kernelParams"))?;
        // SAFETY: the array has so many handles.
        let after = if count == 0 || after.is_null() { &[] } else { unsafe { slice::from_raw_parts(after, count) } };
        let shape = Shape { grid: launch.grid, block: launch.block, shared_bytes: launch.shared_bytes };
        // SAFETY: the array has a pointer for each of the kernel's parameters.
        let argument = |index: usize, parameter: &mut [u8]| unsafe { read_argument(launch.arguments, index, parameter) };
        give(node, driver.add_node(graph, after, (launch.function, shape), argument)?)
    }

    fn cuGraphInstantiateWithFlags(ready: Out<Handle>, graph: Handle, _flags: u64) {
        give(ready, driver.instantiate(graph)?)
    }

    fn cuGraphLaunch(ready: Handle, stream: Handle) {
        driver.launch_graph(ready, stream)
    }

    fn cuGraphDestroy(graph: Handle) {
        driver.destroy_graph(graph)
    }

    fn cuGraphExecDestroy(ready: Handle) {
        driver.destroy_ready_graph(ready)
    }
}
