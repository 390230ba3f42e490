//! One call on the GPU: guards, copies in, launches, copies out, and then the commit, which cannot fail.

use std::ops::ControlFlow;

use offload_descriptor::IndexVec;
use offload_jit::program::{Allocation, Arg, Memory, MemoryId, Rows, Values};

use super::gpu::{Buffer, Current, Gpu};
use super::load::Executable;
use crate::bind::{Bound, HostMemory};
use crate::driver::{self, DevicePtr, DriverError};
use crate::reason::Reason;
use crate::report::Record;
use crate::site::Region;

/// Kernels may count on this alignment for byte 0 of each memory.
const ALIGNMENT: u64 = 256;
const FLAG_BYTES: usize = size_of::<u32>();

/// One memory of a call. Its rows lie inside `host`, which is exclusive if any are copied out.
struct Planned<'call> {
    allocation: Allocation,
    host: Option<HostMemory<'call>>,
}

/// Results that wait on the host for the commit.
struct Staged<'call> {
    host: HostMemory<'call>,
    rows: Rows,
    packed: Vec<u8>,
}

pub(super) fn call(
    gpu: &'static Gpu,
    region: &Region,
    executable: &Executable,
    bound: &Bound,
    record: &mut Record,
) -> Result<(), Reason> {
    let program = &executable.program;
    let values = Values::new(&program.params, bound).ok_or(Reason::TOO_LARGE)?;
    if let Some(guard) = program.failed_guard(&values) {
        return Err(Reason::Guard(guard.objection.clone(), guard.span));
    }
    let planned = program.memories.iter().map(|memory| plan(memory, &values, region, executable, bound));
    let planned = planned.collect::<Result<IndexVec<MemoryId, _>, _>>()?;
    let staged = on_device(gpu, executable, &values, &planned, record).inspect_err(|reason| {
        if let Reason::Driver(error) = reason {
            gpu.note(error);
        }
    })?;
    for Staged { host, rows, packed } in staged {
        // SAFETY: `plan` checked the rows and the borrow, and each byte is the host's own or a kernel's result.
        unsafe { host.write(rows, &packed) };
    }
    Ok(())
}

fn plan<'call>(
    memory: &Memory,
    values: &Values,
    region: &Region,
    executable: &Executable,
    bound: &Bound<'call>,
) -> Result<Planned<'call>, Reason> {
    let allocation = memory.allocation(values).ok_or(Reason::TOO_LARGE)?;
    let &Memory::Capture { capture, .. } = memory else { return Ok(Planned { allocation, host: None }) };
    let host = bound.memory(capture).ok_or_else(|| Reason::bug("a kernel uses a capture that is not plain data"))?;
    if allocation.copy_in.iter().chain(&allocation.copy_out).any(|&rows| host.start_of(rows).is_none()) {
        return Err(Reason::bug("a copy reaches outside its capture"));
    }
    if !allocation.copy_out.is_empty() {
        let name = |capture| String::clone(&region.typed.region.captures[capture]);
        if !host.is_exclusive() {
            return Err(Reason::NotExclusive(name(capture)));
        }
        let overlaps =
            |&&other: &&_| other != capture && bound.memory(other).is_some_and(|other| other.overlaps(&host));
        if let Some(&other) = executable.touched.iter().find(overlaps) {
            return Err(Reason::Overlap(name(capture), name(other)));
        }
    }
    Ok(Planned { allocation, host: Some(host) })
}

fn on_device<'call>(
    gpu: &'static Gpu,
    executable: &Executable,
    values: &Values,
    planned: &IndexVec<MemoryId, Planned<'call>>,
    record: &mut Record,
) -> Result<Vec<Staged<'call>>, Reason> {
    let driver = gpu.enter()?;
    let placed = planned.iter().map(|memory| place(&driver, memory, record));
    let placed = placed.collect::<Result<IndexVec<MemoryId, _>, _>>()?;
    let flag = driver.buffer(if executable.program.has_checks() { FLAG_BYTES } else { 0 })?;
    if executable.program.has_checks() {
        driver.zero(flag.ptr, FLAG_BYTES)?;
    }

    let mut args = Vec::new();
    let launched = executable.program.for_each_launch(values, |launch| {
        args.clear();
        args.extend(launch.args.iter().map(|arg| match *arg {
            Arg::Bits(bits) => bits,
            Arg::Memory(memory) => placed[memory].base.0,
            Arg::Flag => flag.ptr.0,
        }));
        record.launches += 1;
        let queued = driver.launch(executable.functions[launch.kernel], launch.grid, launch.block, &args);
        queued.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    launched.break_value().map_or_else(|| driver.wait(), Err)?;

    if executable.program.has_checks() {
        let mut raised = [0; FLAG_BYTES];
        driver.copy_out(&mut raised, flag.ptr)?;
        if raised != [0; FLAG_BYTES] {
            return Err(Reason::CheckFailed);
        }
    }
    let mut staged = Vec::new();
    for (memory, placed) in planned.iter().zip(&placed) {
        for (&rows, host) in memory.allocation.copy_out.iter().zip(memory.host.iter().copied().cycle()) {
            let mut packed = vec![0; (rows.width * rows.count) as usize];
            driver.copy_out_rows(&mut packed, placed.base.offset(rows.offset as usize), pitched(rows, rows.width))?;
            record.bytes_to_host += packed.len() as u64;
            staged.push(Staged { host, rows, packed });
        }
    }
    Ok(staged)
}

/// A memory on the device.
struct Placed<'a> {
    /// The address that byte 0 has or would have.
    base: DevicePtr,
    _buffer: Buffer<'a>,
}

fn place<'a>(driver: &'a Current, memory: &Planned, record: &mut Record) -> Result<Placed<'a>, DriverError> {
    let Allocation { bytes, zeroed, copy_in, .. } = &memory.allocation;
    let start = bytes.start / ALIGNMENT * ALIGNMENT;
    let length = if bytes.is_empty() { 0 } else { (bytes.end - start) as usize };
    let buffer = driver.buffer(length)?;
    let base = DevicePtr(buffer.ptr.0.wrapping_sub(start));
    if *zeroed {
        driver.zero(buffer.ptr, length)?;
    }
    for &rows in copy_in {
        let source = memory.host.and_then(|host| host.start_of(rows));
        let source = source.ok_or(DriverError::Misuse("a copy reaches outside its capture"))?;
        // SAFETY: `start_of` found the rows inside a capture, which is borrowed for the call.
        unsafe { driver.copy_in_rows(base.offset(rows.offset as usize), source, pitched(rows, rows.pitch)) }?;
        record.bytes_to_device += rows.width * rows.count;
    }
    Ok(Placed { base, _buffer: buffer })
}

fn pitched(rows: Rows, host_pitch: u64) -> driver::Rows {
    let [width_bytes, count, device_pitch, host_pitch] =
        [rows.width, rows.count, rows.pitch, host_pitch].map(|n| n as usize);
    driver::Rows { width_bytes, count, device_pitch, host_pitch }
}
