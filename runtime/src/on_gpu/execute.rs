//! One call on the GPU, which works on copies. Only resident arrays are changed where they lie.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use offload_jit::Scalar;
use offload_jit::program::{Action, Allocation, Command, Launch, Memory, MemoryId, Rows};
use offload_jit::target::VECTOR_BYTES;
use smallvec::{SmallVec, smallvec};

use super::graphs;
use super::job::{Job, needed};
use crate::bind::{HostMemory, Writes};
use crate::driver::{self, DevicePtr, DriverError, EventHandle, Node};
use crate::execute::{self, Args, Supplied, Transaction};
use crate::gpu::{Buffer, Current};
use crate::mirror::Mirror;
use crate::plan::Device;
use crate::prepared::{PerMemory, hull};
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::Config;
use crate::validity::Validity;

/// Kernels may count on this alignment for byte 0 of each memory.
pub(super) const ALIGNMENT: u64 = 256;
pub(super) const FLAG_BYTES: usize = size_of::<u32>();
/// The work of a launch that takes no longer than an empty one.
const LEAST_WORK: u64 = 1 << 20;
/// A poll leaves the GPU idle for a while. So the first comes after this much work, and each next after twice as much.
const FIRST_POLL: u64 = 64 * LEAST_WORK;
const HALF_DONE: DriverError = DriverError::Misuse("a call without checks stopped half way");
const OUTSIDE: DriverError = DriverError::Misuse("a copy reaches outside its capture");

pub(super) struct OnGpu<'a, 'call> {
    job: &'a Job<'call>,
    driver: &'a Current,
    pub(super) record: &'a mut Record,
    /// For each memory, the address that byte 0 has or would have.
    pub(super) bases: PerMemory<u64>,
    /// Of the memories that are not resident arrays.
    buffers: PerMemory<Buffer>,
    /// The addresses that are left of a buffer of zeros.
    small_zeros: Range<u64>,
    in_place: SmallVec<[InPlace<'call>; 4]>,
    staged: Vec<Staged<'call>>,
    /// Made before the first launch, if the kernels have checks.
    flag: Option<Buffer>,
    /// Of all launches so far, and of those before the flag was last read.
    work: u64,
    checked_work: u64,
    /// Launches that are held back, since they may make a graph.
    run: Vec<Node>,
    has_launched: bool,
    /// Whether a launch may still be running.
    is_busy: bool,
    /// Where the launches that are still running began, if the trace wants their time.
    started: Option<EventHandle>,
}

/// The part of a resident array that kernels change where it lies.
struct InPlace<'call> {
    mirror: &'call Mirror,
    base: DevicePtr,
    written: Range<usize>,
    saved: Option<Buffer>,
    /// Whether a replay would need what has not been saved.
    is_exposed: bool,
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
        record.is_fitted = self.executable.is_fitted;
        let gpu = self.executable.gpu;
        let driver = gpu.enter().inspect_err(|error| gpu.note(error))?;
        if self.executable.has_windows {
            return self.run_in_windows(&driver, record);
        }
        execute::run(&self.executable.program, &self.call, &mut OnGpu::new(self, &driver, record))
    }

    /// Runs the kernels and drops their results.
    pub(super) fn time_on_copies(&self) -> Result<Duration, Reason> {
        let (driver, record) = (self.executable.gpu.enter()?, &mut Record::default());
        let mut timed = Timed { on_gpu: OnGpu::new(self, &driver, record), started: None };
        self.call.plan.run(&self.executable.program, &mut timed).inspect_err(|reason| timed.on_gpu.undo(reason))?;
        Ok(timed.started.map(|started| started.elapsed()).unwrap_or_default())
    }

    pub(super) fn validity(&self, memory: MemoryId) -> Option<&'call Arc<Validity>> {
        match self.executable.program.memories[memory] {
            Memory::Capture { capture, .. } => self.call.data.validity(capture),
            Memory::Scratch { .. } => None,
        }
    }

    /// For a vector whose length depends on data: the memory that gets the length, and the bytes of an element.
    #[inline(always)]
    fn count_of(&self, memory: MemoryId) -> Option<(MemoryId, usize)> {
        let memories = &self.executable.program.memories;
        let Memory::Capture { capture, .. } = memories[memory] else { return None };
        let (count, element_bytes) = self.call.data.whole()?.count_of(capture)?;
        let count =
            memories.position(|memory| matches!(*memory, Memory::Capture { capture, .. } if capture == count))?;
        (!self.call.memory(count).0.copy_out.is_empty() && !self.executable.has_windows)
            .then_some((count, element_bytes))
    }

    /// For such a vector: whether kernels only store to it, and its elements have no padding that would come back undefined.
    fn is_only_filled(&self, memory: MemoryId) -> bool {
        let Memory::Capture { capture, touches, .. } = &self.executable.program.memories[memory] else { return false };
        touches.iter().all(|touch| touch.writes)
            && self.call.data.whole().is_some_and(|bound| bound.is_vector_of_numbers(*capture))
    }

    /// Whether nothing can fail after the first launch but the device itself.
    fn only_the_device_can_fail(&self) -> bool {
        let stays = |(allocation, host): (&Allocation, Option<&HostMemory>)| {
            allocation.copy_out.is_empty() || host.is_some_and(|host| host.mirror.is_some())
        };
        !self.executable.program.has_checks && self.call.memories().all(stays)
    }
}

/// A call that only works on copies, and is timed from its first launch.
struct Timed<'a, 'call> {
    on_gpu: OnGpu<'a, 'call>,
    started: Option<Instant>,
}

impl Device for Timed<'_, '_> {
    fn obey(&mut self, command: &Command) -> Result<(), Reason> {
        let on_gpu = &mut self.on_gpu;
        match *command {
            Command::Do(Action::CopyIn(memory)) => {
                Ok(on_gpu.copy_in(memory).and_then(|()| on_gpu.duplicate(memory))?)
            }
            Command::Do(Action::Save(_) | Action::Journal(_) | Action::CopyOut(_)) => Ok(()),
            Command::Launch(_) if self.started.is_none() => {
                on_gpu.driver.wait()?;
                self.started = Some(Instant::now());
                on_gpu.obey(command)
            }
            _ => on_gpu.obey(command),
        }
    }

    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Reason> {
        self.on_gpu.read_back(memory, ty)
    }
}

impl Device for OnGpu<'_, '_> {
    #[inline(always)]
    fn obey(&mut self, command: &Command) -> Result<(), Reason> {
        match *command {
            Command::Do(Action::Allocate(memory)) => Ok(self.allocate(memory)?),
            Command::Do(Action::CopyIn(memory)) => Ok(self.copy_in(memory)?),
            Command::Do(Action::Save(memory) | Action::Journal(memory)) => Ok(self.save(memory)?),
            Command::Launch(ref launch) => Ok(self.launch(launch)?),
            Command::Do(Action::PollFlag) if self.work < self.checked_work.saturating_mul(2).max(FIRST_POLL) => Ok(()),
            Command::Do(Action::PollFlag | Action::ReadFlag) => self.read_flag(),
            Command::Do(Action::CopyOut(memory)) => self.copy_out(memory),
            Command::StartStrips | Command::EndStrips => Ok(()),
        }
    }

    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Reason> {
        let mut bytes = [0; size_of::<u64>()];
        // SAFETY: no scalar is longer than the array.
        unsafe { self.driver.copy_out(bytes.as_mut_ptr(), self.base(memory), ty.bytes() as usize) }?;
        Ok(u64::from_le_bytes(bytes))
    }
}

impl Transaction for OnGpu<'_, '_> {
    unsafe fn keep(&mut self) {
        let saved = self.in_place.iter().flat_map(|resident| &resident.saved);
        self.driver.gpu.make_room_in_pool(self.buffers.iter().chain(saved).chain(&self.flag));
        for InPlace { mirror, written, validity, .. } in &self.in_place {
            mirror.commit(written.clone(), *validity);
        }
        for Staged { host, rows, packed } in &self.staged {
            // SAFETY: `Prepared` checked the rows and the borrow, and `copy_out` the values.
            unsafe { host.write(*rows, packed) };
        }
    }

    #[cold]
    fn undo(&mut self, reason: &Reason) {
        let driver = self.driver;
        if let Reason::Driver(error) = reason {
            driver.gpu.note(error);
        }
        if self.is_busy {
            let _ = self.wait_for_kernels();
        }
        if self.is_past_return() {
            driver.gpu.give_up(if let Reason::Driver(error) = reason { error } else { &HALF_DONE });
        }
        if self.work > 0 {
            self.in_place.iter().for_each(|resident| resident.restore(driver));
        }
        // A copy that is still queued may read what the replay is about to change.
        let _ = driver.gpu.insist(|| driver.wait());
    }
}

impl<'a, 'call> OnGpu<'a, 'call> {
    #[inline(always)]
    pub(super) fn new(job: &'a Job<'call>, driver: &'a Current, record: &'a mut Record) -> Self {
        Self {
            job,
            driver,
            record,
            bases: smallvec![DevicePtr::NULL.0; job.executable.program.memories.len()],
            buffers: PerMemory::new(),
            small_zeros: 0..0,
            in_place: SmallVec::new(),
            staged: Vec::new(),
            flag: None,
            work: 0,
            checked_work: 0,
            run: Vec::new(),
            has_launched: false,
            is_busy: false,
            started: None,
        }
    }

    /// Whether kernels have changed what a replay would need. If the call fails now, the device counts as lost.
    fn is_past_return(&self) -> bool {
        self.has_launched && self.in_place.iter().any(|resident| resident.is_exposed)
    }

    fn base(&self, memory: MemoryId) -> DevicePtr {
        DevicePtr(self.bases[memory.index()])
    }

    /// A resident array keeps its own memory, which [`Self::copy_in`] finds.
    #[inline(always)]
    fn allocate(&mut self, memory: MemoryId) -> Result<(), DriverError> {
        let (Allocation { bytes, zeroed, .. }, host) = self.job.call.memory(memory);
        if bytes.is_empty() || host.is_some_and(|host| host.mirror.is_some()) {
            return Ok(());
        }
        let start = bytes.start / ALIGNMENT * ALIGNMENT;
        // NVRTC may load three neighbouring numbers as a vector of four, if it knows that to be aligned.
        let end =
            if self.job.executable.is_fitted { bytes.end.next_multiple_of(VECTOR_BYTES.into()) } else { bytes.end };
        let length = (end - start) as usize;
        if *zeroed && length as u64 <= ALIGNMENT {
            return self.take_small_zeros().map(|address| self.bases[memory.index()] = address);
        }
        let buffer = self.driver.buffer(length)?;
        if *zeroed {
            self.driver.zero(buffer.ptr(), length)?;
        }
        self.bases[memory.index()] = buffer.ptr().0.wrapping_sub(start);
        self.buffers.push(buffer);
        Ok(())
    }

    /// To zero a buffer takes about as long as a launch, however small it is. So small ones are cut from one.
    fn take_small_zeros(&mut self) -> Result<u64, DriverError> {
        const BYTES: u64 = 16 * ALIGNMENT;
        if self.small_zeros.is_empty() {
            let buffer = self.driver.buffer(BYTES as usize)?;
            self.driver.zero(buffer.ptr(), BYTES as usize)?;
            self.small_zeros = buffer.ptr().0..buffer.ptr().0 + BYTES;
            self.buffers.push(buffer);
        }
        self.small_zeros.start += ALIGNMENT;
        Ok(self.small_zeros.start - ALIGNMENT)
    }

    #[inline(always)]
    fn copy_in(&mut self, memory: MemoryId) -> Result<(), DriverError> {
        let (allocation, host) = self.job.call.memory(memory);
        if allocation.bytes.is_empty() {
            return Ok(());
        }
        if let Some(mirror) = host.and_then(|host| host.mirror) {
            self.bases[memory.index()] =
                mirror.send(self.driver, &needed(allocation), &mut self.record.bytes_to_device)?.0;
            return Ok(());
        }
        if self.job.count_of(memory).is_some() {
            if self.job.is_only_filled(memory) {
                return Ok(());
            }
            // The room of a vector that the region fills starts as zeros.
            let Range { start, end } = hull(&allocation.copy_in);
            return self.driver.zero(self.base(memory).offset(start), end - start);
        }
        for &rows in &allocation.copy_in {
            let source = host.and_then(|host| host.start_of(rows)).ok_or(OUTSIDE)?;
            let destination = self.base(memory).offset(rows.offset as usize);
            // SAFETY: `start_of` found the rows inside a capture, which is borrowed for the call.
            unsafe {
                match rows.count {
                    1 => self.driver.upload(destination, source, rows.width as usize)?,
                    _ => self.driver.copy_in_rows(destination, source, pitched(rows, rows.pitch))?,
                }
            }
            self.record.bytes_to_device += rows.width * rows.count;
        }
        Ok(())
    }

    /// Has the kernels work on a copy of what they need of a resident array.
    fn duplicate(&mut self, memory: MemoryId) -> Result<(), DriverError> {
        let (allocation, host) = self.job.call.memory(memory);
        if allocation.bytes.is_empty() || host.is_none_or(|host| host.mirror.is_none()) {
            return Ok(());
        }
        let ranges = needed(allocation).into_iter().filter(|range| !range.is_empty());
        let length = ranges.clone().map(|range| range.end).fold(allocation.bytes.end as usize, usize::max);
        let buffer = self.driver.buffer(length)?;
        for range in ranges {
            self.driver.copy_within(
                buffer.ptr().offset(range.start),
                self.base(memory).offset(range.start),
                range.len(),
            )?;
        }
        self.bases[memory.index()] = buffer.ptr().0;
        self.buffers.push(buffer);
        Ok(())
    }

    /// Saves what the kernels will overwrite of a resident array, if a replay would need it and the host lacks it.
    #[inline(always)]
    fn save(&mut self, memory: MemoryId) -> Result<(), DriverError> {
        let (job, base) = (self.job, self.base(memory));
        let (allocation, host) = job.call.memory(memory);
        let Some(mirror) = host.and_then(|host| host.mirror).filter(|_| !allocation.copy_out.is_empty()) else {
            return Ok(());
        };
        let written = hull(&allocation.copy_out);
        let replay_mends = replay_overwrites(allocation) && !job.executable.program.has_checks;
        let is_needed = !replay_mends && job.call.data.whole().is_some() && mirror.has_sole_copy_in(&written);
        let (is_exposed, mut saved) = (is_needed && job.only_the_device_can_fail(), None);
        if is_needed && !is_exposed {
            let room = saved.insert(self.driver.buffer(written.len())?);
            self.driver.copy_within(room.ptr(), base.offset(written.start), written.len())?;
        }
        self.in_place.push(InPlace { mirror, base, written, saved, is_exposed, validity: job.validity(memory) });
        Ok(())
    }

    #[inline(always)]
    fn launch(&mut self, launch: &Launch) -> Result<(), DriverError> {
        let Job { executable, call, fuel, .. } = self.job;
        if self.work == 0 && executable.program.has_checks {
            let flag = self.flag.insert(self.driver.buffer(FLAG_BYTES)?);
            self.driver.zero(flag.ptr(), FLAG_BYTES)?;
        }
        if !self.is_busy {
            self.started = self.mark();
        }
        self.is_busy = true;
        self.work = self.work.saturating_add(launch.work.max(LEAST_WORK));
        let flag = self.flag.as_ref().map_or(0, |flag| flag.ptr().0);
        let mut args = Args::new();
        Supplied { bases: &self.bases, flag, fuel: *fuel, journals: &[] }.fill(
            &mut args,
            &executable.program,
            &call.values,
            launch,
        );
        self.record.launches += 1;
        let function = executable.functions[launch.kernel];
        if call.plan.survey.launches < graphs::LEAST_LAUNCHES as f64 {
            return self.start(|driver| driver.launch(function, launch.grid, launch.block, &args));
        }
        self.run.push(Node { function, grid: launch.grid, block: launch.block, args });
        if self.run.len() < graphs::MOST_LAUNCHES { Ok(()) } else { self.launch_the_run() }
    }

    #[inline(always)]
    fn start(&mut self, launch: impl Fn(&Current) -> Result<(), DriverError>) -> Result<(), DriverError> {
        if self.is_past_return() { self.driver.gpu.insist(|| launch(self.driver)) } else { launch(self.driver) }?;
        self.has_launched = true;
        Ok(())
    }

    fn launch_the_run(&mut self) -> Result<(), DriverError> {
        let mut run = std::mem::take(&mut self.run);
        match self.job.executable.graphs.try_launch(self.driver, &run) {
            Some(Ok(())) => self.has_launched = true,
            Some(Err(error)) if error.is_sticky() => return Err(error),
            // A graph that was refused has not begun.
            Some(Err(_)) | None => {
                for Node { function, grid, block, args } in &run {
                    self.start(|driver| driver.launch(*function, *grid, *block, args))?;
                }
            }
        }
        run.clear();
        self.run = run;
        Ok(())
    }

    /// Only the trace asks for the kernels' time, and a call can do without.
    fn mark(&self) -> Option<EventHandle> {
        Config::current().trace.as_ref().and_then(|_| self.driver.mark().ok())
    }

    #[inline(always)]
    fn wait_for_kernels(&mut self) -> Result<(), DriverError> {
        let driver = self.driver;
        let started = self.started.take();
        let ended = started.and_then(|_| self.mark());
        // A kernel's own failure is sticky. So if a second wait succeeds the kernels have run, and if none does,
        // nothing that is on the device can be trusted.
        let finished = driver.gpu.insist(|| driver.wait()).inspect_err(|error| driver.gpu.give_up(error));
        self.is_busy = false;
        if let (Some(started), Some(ended)) = (started, ended) {
            self.record.kernels += driver.time_between(started, ended).unwrap_or_default();
        }
        [started, ended].into_iter().flatten().for_each(|event| _ = driver.forget(event));
        finished
    }

    #[inline(always)]
    fn read_flag(&mut self) -> Result<(), Reason> {
        if !self.run.is_empty() {
            self.launch_the_run()?;
        }
        self.wait_for_kernels()?;
        self.checked_work = self.work;
        self.flag.as_ref().map_or(Ok(()), |flag| check_flag(self.driver, flag))
    }

    /// Of a vector whose length depends on data, only the elements that it gets.
    #[inline(always)]
    fn wanted_bytes(&mut self, memory: MemoryId) -> Result<u64, Reason> {
        let Some((count, element_bytes)) = self.job.count_of(memory) else { return Ok(u64::MAX) };
        Ok(self.read_back(count, Scalar::U64)?.saturating_mul(element_bytes as u64))
    }

    #[inline(always)]
    fn copy_out(&mut self, memory: MemoryId) -> Result<(), Reason> {
        let (job, driver) = (self.job, self.driver);
        let (allocation, host) = job.call.memory(memory);
        let Some(&host) = host.filter(|host| host.mirror.is_none()) else { return Ok(()) };
        let Memory::Capture { capture, .. } = job.executable.program.memories[memory] else { return Ok(()) };
        // What goes to the runtime's own bytes is checked later, when it is known how much of it counts.
        let validity = job.validity(memory).filter(|_| host.writes == Writes::InPlace);
        let wanted_bytes = self.wanted_bytes(memory)?;
        for mut rows in allocation.copy_out.iter().copied() {
            if rows.count == 1 {
                rows.width = rows.width.min(wanted_bytes.saturating_sub(rows.offset));
            }
            let (source, bytes) = (self.base(memory).offset(rows.offset as usize), (rows.width * rows.count) as usize);
            // No check has failed, so only a resident array that is lost could stop a replay half way.
            if rows.count == 1 && replay_overwrites(allocation) && !job.has_residents && validity.is_none() {
                // SAFETY: `Prepared` checked the row and the borrow. What an error leaves is overwritten unread.
                unsafe { driver.download(host.start_of(rows).ok_or(OUTSIDE)?, source, bytes) }?;
            } else {
                let packed = download(driver, source, rows)?;
                // SAFETY: the pointer and the length are one vector's.
                if validity.is_some_and(|validity| !unsafe { validity.admits(packed.as_ptr(), bytes) }) {
                    return Err(Reason::InvalidResult(job.call.data.name(capture)));
                }
                match host.writes {
                    // SAFETY: `Prepared` checked the rows, and the program sees these bytes only after the commit.
                    Writes::Staged => unsafe { host.write(rows, &packed) },
                    _ => self.staged.push(Staged { host, rows, packed }),
                }
            }
            self.record.bytes_to_host += bytes as u64;
        }
        Ok(())
    }
}

impl InPlace<'_> {
    fn restore(&self, driver: &Current) {
        let Self { mirror, base, written, saved, .. } = self;
        mirror.distrust_device(written);
        let Some(saved) = saved else { return };
        let restore = || driver.copy_within(base.offset(written.start), saved.ptr(), written.len());
        if let Err(error) = driver.gpu.insist(restore) {
            driver.gpu.give_up(&error);
        }
    }
}

#[inline(always)]
pub(super) fn check_flag(driver: &Current, flag: &Buffer) -> Result<(), Reason> {
    let mut raised = [0; FLAG_BYTES];
    // SAFETY: the pointer and the length are one array's.
    unsafe { driver.copy_out(raised.as_mut_ptr(), flag.ptr(), FLAG_BYTES) }?;
    if raised == [0; FLAG_BYTES] { Ok(()) } else { Err(Reason::CheckFailed) }
}

/// Whether a replay that runs to its end writes all that is copied out before it reads any. Strict mode has none.
pub(super) fn replay_overwrites(allocation: &Allocation) -> bool {
    allocation.copy_in.is_empty() && !Config::current().strict
}

/// The rows that start at `source`, without their gaps.
fn download(driver: &Current, source: DevicePtr, rows: Rows) -> Result<Vec<u8>, DriverError> {
    let mut packed = vec![0; (rows.width * rows.count) as usize];
    match rows.count {
        // SAFETY: the pointer and the length are one vector's.
        1 => unsafe { driver.download(packed.as_mut_ptr(), source, packed.len()) }?,
        _ => driver.copy_out_rows(&mut packed, source, pitched(rows, rows.width))?,
    }
    Ok(packed)
}

fn pitched(rows: Rows, host_pitch: u64) -> driver::Rows {
    let [width_bytes, count, device_pitch, host_pitch] =
        [rows.width, rows.count, rows.pitch, host_pitch].map(|n| n as usize);
    driver::Rows { width_bytes, count, device_pitch, host_pitch }
}
