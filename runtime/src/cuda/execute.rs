//! One call on the GPU: copies in, launches, copies out, and then the commit, which cannot fail.
//!
//! After an error, the loop as written must give what it would have given anyway.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use offload_jit::program::{Allocation, Arg, Argument, Memory, Rows};
use smallvec::SmallVec;

use super::job::{Job, needed};
use crate::bind::{HostMemory, Writes};
use crate::driver::{self, DevicePtr, DriverError};
use crate::gpu::{Buffer, Current};
use crate::mirror::Mirror;
use crate::prepared::{PerMemory, hull};
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::Config;
use crate::validity::Validity;

/// Kernels may count on this alignment for byte 0 of each memory.
const ALIGNMENT: u64 = 256;
const FLAG_BYTES: usize = size_of::<u32>();
const OUTSIDE: DriverError = DriverError::Misuse("a copy reaches outside its capture");

/// A memory on the device.
struct Placed {
    /// The address that byte 0 has or would have.
    base: DevicePtr,
    /// `None` for a resident array, which keeps its own.
    _buffer: Option<Buffer>,
}

/// The part of a resident array that kernels change where it lies.
struct InPlace<'call> {
    mirror: &'call Mirror,
    base: DevicePtr,
    written: Range<usize>,
    saved: Option<Buffer>,
    validity: Option<&'call Arc<Validity>>,
}

/// Results that wait on the host for the commit.
struct Staged<'call> {
    host: HostMemory<'call>,
    rows: Rows,
    packed: Vec<u8>,
}

impl<'call> Job<'call> {
    /// Does all of the call's work, or leaves it to the loop as written.
    pub(crate) fn run(&self, record: &mut Record) -> Result<(), Reason> {
        record.schedule_hash = Some(self.executable.schedule_hash);
        let gpu = self.executable.gpu;
        let driver = gpu.enter().inspect_err(|error| gpu.note(error))?;
        self.try_run(&driver, record).inspect_err(|reason| {
            if let Reason::Driver(error) = reason {
                gpu.note(error);
            }
            // A copy that is still queued may read what the replay is about to change.
            let _ = gpu.insist(|| driver.wait());
        })
    }

    fn try_run(&self, driver: &Current, record: &mut Record) -> Result<(), Reason> {
        let mut placed = PerMemory::new();
        for (allocation, host) in self.call.memories() {
            placed.push(place(driver, allocation, host, record)?);
        }
        let memories = &self.executable.program.memories;
        let mut in_place = SmallVec::<[InPlace; 4]>::new();
        for (((allocation, host), placed), memory) in self.call.memories().zip(&placed).zip(memories) {
            if let Some(mirror) = host.and_then(|host| host.mirror).filter(|_| !allocation.copy_out.is_empty()) {
                let undone = self.prepare_undo(driver, allocation, mirror, placed.base)?;
                in_place.push(InPlace { validity: self.validity(memory), ..undone });
            }
        }
        let staged = self.launch(driver, &placed, record).and_then(|()| self.copy_out(driver, &placed, record));
        let staged = staged.inspect_err(|_| undo(driver, &in_place))?;
        let arrive = |writes: Writes| {
            for Staged { host, rows, packed } in staged.iter().filter(|staged| staged.host.writes == writes) {
                // SAFETY: `Job` checked the rows and the borrow, and `copy_out` the values that go to the program.
                unsafe { host.write(*rows, packed) };
            }
        };
        arrive(Writes::Staged);
        self.call.bound.check_results().inspect_err(|_| undo(driver, &in_place))?;

        for InPlace { mirror, written, validity, .. } in &in_place {
            mirror.commit(written.clone(), *validity);
        }
        arrive(Writes::InPlace);
        // SAFETY: the writes and the results have been checked (invariants 5 to 9), and every result has arrived.
        unsafe { self.call.bound.commit() };
        Ok(())
    }

    /// Runs the kernels and drops their results.
    pub(super) fn time_on_copies(&self) -> Result<Duration, Reason> {
        let (driver, record) = (self.executable.gpu.enter()?, &mut Record::default());
        let mut placed = PerMemory::new();
        for (allocation, host) in self.call.memories() {
            let own = place(&driver, allocation, host, record)?;
            let is_in_place = host.is_some_and(|host| host.mirror.is_some()) && !allocation.bytes.is_empty();
            placed.push(if is_in_place { duplicate(&driver, allocation, own.base)? } else { own });
        }
        driver.wait()?;
        let started = Instant::now();
        self.launch(&driver, &placed, record).map(|()| started.elapsed())
    }

    /// Saves what the kernels will overwrite, if a replay would need it and the host does not have it.
    fn prepare_undo(
        &self,
        driver: &Current,
        allocation: &Allocation,
        mirror: &'call Mirror,
        base: DevicePtr,
    ) -> Result<InPlace<'call>, DriverError> {
        let written = hull(&allocation.copy_out);
        let replay_mends = replay_overwrites(allocation) && !self.executable.program.has_checks();
        let mut saved = None;
        if !replay_mends && !self.is_all_or_nothing() && mirror.has_sole_copy_in(&written) {
            let room = saved.insert(driver.buffer(written.len())?);
            driver.copy_within(room.ptr(), base.offset(written.start), written.len())?;
        }
        Ok(InPlace { mirror, base, written, saved, validity: None })
    }

    fn validity(&self, memory: &Memory) -> Option<&'call Arc<Validity>> {
        if let Memory::Capture { capture, .. } = *memory { self.call.bound.validity(capture) } else { None }
    }

    /// Whether the call is one launch after which nothing can fail but the device itself.
    fn is_all_or_nothing(&self) -> bool {
        let stays = |(allocation, host): (&Allocation, Option<&HostMemory>)| {
            allocation.copy_out.is_empty() || host.is_some_and(|host| host.mirror.is_some())
        };
        self.call.plan.launch_count == 1 && !self.executable.program.has_checks() && self.call.memories().all(stays)
    }

    fn launch(&self, driver: &Current, placed: &[Placed], record: &mut Record) -> Result<(), Reason> {
        let program = &self.executable.program;
        let flag = program.has_checks().then(|| driver.buffer(FLAG_BYTES)).transpose()?;
        if let Some(flag) = &flag {
            driver.zero(flag.ptr(), FLAG_BYTES)?;
        }
        let mut args = SmallVec::<[u64; 32]>::new();
        // Only the trace asks for the kernels' time, and a call can do without.
        let mark = || Config::current().trace.as_ref().and_then(|_| driver.mark().ok());
        let started = mark();
        let queued = self.call.plan.try_for_each_launch(program, |launch| {
            args.clear();
            let declared = &program.kernels[launch.kernel].arguments;
            args.extend(launch.args.iter().zip(declared).map(|pair| match pair {
                (_, &Argument::Param(param)) => self.call.values.get(param) as u64,
                (&Arg::Bits(bits), _) => bits,
                (&Arg::Memory(memory), _) => placed[memory.index()].base.0,
                (Arg::Fuel, _) => self.fuel.into(),
                (Arg::Flag, _) => flag.as_ref().map_or(0, |flag| flag.ptr().0),
            }));
            record.launches += 1;
            driver.launch(self.executable.functions[launch.kernel], launch.grid, launch.block, &args)
        });
        let queued = queued.inspect_err(|error| driver.gpu.note(error));
        let ended = mark();
        // A kernel's own failure is sticky. So if a second wait succeeds the kernels have run, and if none does,
        // nothing that is on the device can be trusted.
        let finished = driver.gpu.insist(|| driver.wait()).inspect_err(|error| driver.gpu.give_up(error));
        if let (Some(started), Some(ended)) = (started, ended) {
            record.kernels = driver.time_between(started, ended).unwrap_or_default();
        }
        [started, ended].into_iter().flatten().for_each(|event| _ = driver.forget(event));
        queued.and(finished)?;

        let mut raised = [0; FLAG_BYTES];
        if let Some(flag) = &flag {
            // SAFETY: the pointer and the length are one array's.
            unsafe { driver.copy_out(raised.as_mut_ptr(), flag.ptr(), FLAG_BYTES) }?;
        }
        if raised == [0; FLAG_BYTES] { Ok(()) } else { Err(Reason::CheckFailed) }
    }

    fn copy_out(&self, driver: &Current, placed: &[Placed], record: &mut Record) -> Result<Vec<Staged<'call>>, Reason> {
        let (mut staged, memories) = (Vec::new(), &self.executable.program.memories);
        for (((allocation, host), placed), memory) in self.call.memories().zip(placed).zip(memories) {
            let Some(&host) = host.filter(|host| host.mirror.is_none()) else { continue };
            let Memory::Capture { capture, .. } = *memory else { continue };
            // What is staged is checked later, when it is known how much of it counts.
            let validity = self.validity(memory).filter(|_| host.writes == Writes::InPlace);
            for &rows in &allocation.copy_out {
                let (source, bytes) = (placed.base.offset(rows.offset as usize), (rows.width * rows.count) as usize);
                // No check has failed, so only a resident array that is lost could stop a replay half way.
                if rows.count == 1 && replay_overwrites(allocation) && !self.has_residents && validity.is_none() {
                    // SAFETY: `Job` checked the row and the borrow. What an error leaves is overwritten unread.
                    unsafe { driver.download(host.start_of(rows).ok_or(OUTSIDE)?, source, bytes) }?;
                } else {
                    let mut packed = vec![0; bytes];
                    match rows.count {
                        // SAFETY: the pointer and the length are one vector's.
                        1 => unsafe { driver.download(packed.as_mut_ptr(), source, bytes) }?,
                        _ => driver.copy_out_rows(&mut packed, source, pitched(rows, rows.width))?,
                    }
                    // SAFETY: the pointer and the length are one vector's.
                    if validity.is_some_and(|validity| !unsafe { validity.admits(packed.as_ptr(), bytes) }) {
                        return Err(Reason::InvalidResult(self.call.bound.name(capture)));
                    }
                    staged.push(Staged { host, rows, packed });
                }
                record.bytes_to_host += bytes as u64;
            }
        }
        Ok(staged)
    }
}

/// Whether a replay that runs to its end writes all that is copied out before it reads any. Strict mode has none.
fn replay_overwrites(allocation: &Allocation) -> bool {
    allocation.copy_in.is_empty() && !Config::current().strict
}

#[inline(always)]
fn place(
    driver: &Current,
    allocation: &Allocation,
    host: Option<&HostMemory>,
    record: &mut Record,
) -> Result<Placed, DriverError> {
    let Allocation { bytes, zeroed, copy_in, .. } = allocation;
    if bytes.is_empty() {
        return Ok(Placed { base: DevicePtr::NULL, _buffer: None });
    }
    if let Some(mirror) = host.and_then(|host| host.mirror) {
        return Ok(Placed {
            base: mirror.send(driver, &needed(allocation), &mut record.bytes_to_device)?,
            _buffer: None,
        });
    }
    let start = bytes.start / ALIGNMENT * ALIGNMENT;
    let length = (bytes.end - start) as usize;
    let buffer = driver.buffer(length)?;
    let base = DevicePtr(buffer.ptr().0.wrapping_sub(start));
    if *zeroed {
        driver.zero(buffer.ptr(), length)?;
    }
    for &rows in copy_in {
        let source = host.and_then(|host| host.start_of(rows)).ok_or(OUTSIDE)?;
        let destination = base.offset(rows.offset as usize);
        // SAFETY: `start_of` found the rows inside a capture, which is borrowed for the call.
        unsafe {
            match rows.count {
                1 => driver.upload(destination, source, rows.width as usize)?,
                _ => driver.copy_in_rows(destination, source, pitched(rows, rows.pitch))?,
            }
        }
        record.bytes_to_device += rows.width * rows.count;
    }
    Ok(Placed { base, _buffer: Some(buffer) })
}

/// A copy of what the kernels need of the resident array at `original`.
fn duplicate(driver: &Current, allocation: &Allocation, original: DevicePtr) -> Result<Placed, DriverError> {
    let ranges = needed(allocation).into_iter().filter(|range| !range.is_empty());
    let buffer =
        driver.buffer(ranges.clone().map(|range| range.end).fold(allocation.bytes.end as usize, usize::max))?;
    for range in ranges {
        driver.copy_within(buffer.ptr().offset(range.start), original.offset(range.start), range.len())?;
    }
    Ok(Placed { base: buffer.ptr(), _buffer: Some(buffer) })
}

fn undo(driver: &Current, in_place: &[InPlace]) {
    for InPlace { mirror, base, written, saved, .. } in in_place {
        mirror.distrust_device(written);
        let Some(saved) = saved else { continue };
        let restore = || driver.copy_within(base.offset(written.start), saved.ptr(), written.len());
        if let Err(error) = driver.gpu.insist(restore) {
            driver.gpu.give_up(&error);
        }
    }
}

fn pitched(rows: Rows, host_pitch: u64) -> driver::Rows {
    let [width_bytes, count, device_pitch, host_pitch] =
        [rows.width, rows.count, rows.pitch, host_pitch].map(|n| n as usize);
    driver::Rows { width_bytes, count, device_pitch, host_pitch }
}
