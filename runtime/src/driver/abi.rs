//! Argument layouts of the driver's C interface.

use std::ffi::c_void;
use std::ptr;

use super::{DevicePtr, DriverError, Node, Rows};

/// Every GPU takes 4 KiB of kernel parameters.
const MAX_ARGUMENTS: usize = 4096 / size_of::<u64>();
const USUAL_ARGUMENTS: usize = 48;

/// Calls `launch` with the address of each argument, without allocating.
pub(super) fn with_argument_addresses(
    args: &[u64],
    launch: impl FnOnce(&[*mut c_void]) -> Result<(), DriverError>,
) -> Result<(), DriverError> {
    match args.len() {
        ..=USUAL_ARGUMENTS => launch(&addresses::<USUAL_ARGUMENTS>(args)),
        count if count <= MAX_ARGUMENTS => launch(&addresses::<MAX_ARGUMENTS>(args)),
        _ => Err(DriverError::Misuse("a kernel has more than 4 KiB of parameters")),
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub(super) struct KernelNode {
    function: usize,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    args: *const *mut c_void,
    extra: *const *mut c_void,
}

impl KernelNode {
    pub(super) fn new(&Node { function, grid, block, .. }: &Node, args: &[*mut c_void]) -> Self {
        Self { function: function.0, grid, block, shared_bytes: 0, args: args.as_ptr(), extra: ptr::null() }
    }
}

fn addresses<const ROOM: usize>(args: &[u64]) -> [*mut c_void; ROOM] {
    // The driver reads as many addresses as the kernel has parameters, so the spare ones are kept readable.
    static SPARE: u64 = 0;
    let address = |slot: &u64| ptr::from_ref(slot).cast_mut().cast::<c_void>();
    let mut addresses = [address(&SPARE); ROOM];
    for (entry, slot) in addresses.iter_mut().zip(args) {
        *entry = address(slot);
    }
    addresses
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub(super) struct PitchedCopy {
    source: Side,
    destination: Side,
    width_bytes: usize,
    height: usize,
}

impl PitchedCopy {
    pub(super) fn to_device(dst: DevicePtr, src: *const u8, rows: Rows) -> Self {
        Self::new(Side::host(src, rows), Side::device(dst, rows), rows)
    }

    pub(super) fn to_host(dst: *mut u8, src: DevicePtr, rows: Rows) -> Self {
        Self::new(Side::device(src, rows), Side::host(dst, rows), rows)
    }

    fn new(source: Side, destination: Side, rows: Rows) -> Self {
        Self { source, destination, width_bytes: rows.width_bytes, height: rows.count }
    }
}

#[repr(C)]
struct Side {
    x_bytes: usize,
    y: usize,
    memory: Memory,
    host: *const u8,
    device: u64,
    array: *const c_void,
    pitch: usize,
}

impl Side {
    fn host(host: *const u8, rows: Rows) -> Self {
        Self { x_bytes: 0, y: 0, memory: Memory::Host, host, device: 0, array: ptr::null(), pitch: rows.host_pitch }
    }

    fn device(device: DevicePtr, rows: Rows) -> Self {
        Self { memory: Memory::Device, device: device.0, pitch: rows.device_pitch, ..Self::host(ptr::null(), rows) }
    }
}

#[repr(u32)]
enum Memory {
    Host = 1,
    Device = 2,
}
