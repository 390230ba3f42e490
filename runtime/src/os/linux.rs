//! What is particular to Linux.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::thread::JoinHandleExt;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use elf::ElfBytes;
use elf::endian::AnyEndian;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_setaffinity};

use super::threads::with_signals_blocked;
use super::{Processor, limits};

/// The files by which programs reach GPUs: through the kernel's own layer, and those of AMD, NVIDIA, WSL, Arm and Qualcomm.
const GPU_FILES: [&str; 6] = ["/dev/dri", "/dev/kfd", "/dev/nvidiactl", "/dev/dxg", "/dev/mali0", "/dev/kgsl-3d0"];

/// The file of a shared library, as the loader is asked for it.
pub(crate) fn library_file(name: &str, version: impl std::fmt::Display) -> String {
    format!("lib{name}.so.{version}")
}

/// False only if it is sure that no program here can reach one.
pub(crate) fn may_have_a_gpu() -> bool {
    GPU_FILES.iter().any(|file| Path::new(file).exists())
}

pub(super) fn is_main_thread() -> bool {
    rustix::thread::gettid() == rustix::process::getpid()
}

/// The number by which profilers know this thread.
pub(crate) fn thread_id() -> i32 {
    rustix::thread::gettid().as_raw_nonzero().get()
}

/// Asks for large pages behind the whole ones that lie in these bytes.
pub(crate) fn advise_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: this advice changes no contents, and may be refused.
    unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
}

pub(crate) fn processor() -> Processor {
    // The first processor's lines are enough, and each further one takes the kernel a while.
    let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
    let lines: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let field = |names: &[&str]| {
        let fields = lines.iter().filter_map(|line| line.split_once(':'));
        let values = fields.filter(|(name, _)| names.contains(&name.trim())).map(|(_, value)| value.trim());
        values.collect::<Vec<_>>().join(" ")
    };
    let cache = fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index2/size").unwrap_or_default();
    Processor {
        name: field(&["model name"]),
        features: field(&["flags", "Features", "isa", "cpu"]),
        second_level_cache_kib: cache.trim().strip_suffix('K').and_then(|number| number.parse().ok()),
    }
}

/// How long a thread has run. `None` once it has ended.
pub(crate) fn cpu_time<T>(thread: &JoinHandle<T>) -> Option<Duration> {
    let (mut clock, mut time) = (0, MaybeUninit::uninit());
    // SAFETY: the handle keeps the thread's id good, and the time is read only after it was filled in.
    let time = unsafe {
        let is_known = libc::pthread_getcpuclockid(thread.as_pthread_t() as _, &mut clock) == 0
            && libc::clock_gettime(clock, time.as_mut_ptr()) == 0;
        is_known.then(|| time.assume_init())?
    };
    Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The cores that the job's control group allows, whatever this process is bound to. A spare thread asks for all of
/// them, and sees which it gets.
pub(crate) fn permitted_cores() -> Option<usize> {
    let count = || {
        let mut all = CpuSet::new();
        (0..CpuSet::MAX_CPU).for_each(|core| all.set(core));
        sched_setaffinity(None, &all).ok()?;
        thread::available_parallelism().ok()
    };
    with_signals_blocked(|| thread::Builder::new().spawn(count)).ok()?.join().ok()?.map(NonZero::get)
}

/// The CPU time of a group's processes, and of those that they have waited for. `None` if none of them is left.
pub(super) fn time_of_group(group: Pid) -> Option<Duration> {
    let group = group.as_raw_nonzero().to_string();
    let ticks_of = |entry: fs::DirEntry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        // From the state on; the times are the process's own, and those of the children that it has waited for.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let times = fields.get(11..15).filter(|_| fields[0] != "Z" && fields[2] == group)?;
        Some(times.iter().filter_map(|ticks| ticks.parse::<u64>().ok()).sum::<u64>())
    };
    let ticks = fs::read_dir("/proc").ok()?.flatten().filter_map(ticks_of).reduce(u64::saturating_add)?;
    Some(Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second() as f64))
}

/// A shared library for the system's loader, straight from memory. No folder holds it, since one may forbid execution.
/// A library that has been loaded needs this no longer.
pub(crate) struct Loadable {
    pub(crate) path: PathBuf,
    _file: File,
}

impl Loadable {
    pub(crate) fn new(image: &[u8]) -> io::Result<Self> {
        if !is_whole_library(image) {
            return Err(io::Error::other("the library is cut short"));
        }
        let file = File::from(memfd_create("offload-kernels", MemfdFlags::CLOEXEC)?);
        limits::append(&file, image)?;
        // The loader takes a path that it has seen for the same library, and descriptors are used again. So the path
        // spells out the bits of the inode's number, in steps that lead nowhere.
        let inode = file.metadata()?.ino();
        let spelling: String = (0..u64::BITS).map(|bit| if inode >> bit & 1 == 1 { "./" } else { "/" }).collect();
        Ok(Self { path: format!("/proc/self/fd/{spelling}{}", file.as_raw_fd()).into(), _file: file })
    }
}

/// The loader maps what the headers promise, and the process dies when it touches a part that is missing.
pub(crate) fn is_whole_library(image: &[u8]) -> bool {
    let Ok(library) = ElfBytes::<AnyEndian>::minimal_parse(image) else { return false };
    library.segments().is_some_and(|segments| segments.iter().all(|segment| library.segment_data(&segment).is_ok()))
}
