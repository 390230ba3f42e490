//! What is particular to macOS.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::os::unix::thread::JoinHandleExt;
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, ptr};

use rustix::process::Pid;
use tempfile::TempDir;

use super::{Processor, limits};

/// More than any compiler starts at once.
const MOST_IN_A_GROUP: usize = 256;

/// The file of a shared library, as the loader is asked for it.
pub(crate) fn library_file(name: &str, version: impl std::fmt::Display) -> String {
    format!("lib{name}.{version}.dylib")
}

pub(crate) fn may_have_a_gpu() -> bool {
    true
}

pub(super) fn is_main_thread() -> bool {
    // SAFETY: the call takes nothing, and changes nothing.
    unsafe { libc::pthread_main_np() == 1 }
}

/// The number by which profilers know this thread.
pub(crate) fn thread_id() -> i32 {
    let mut id = 0;
    // SAFETY: a thread of zero is this one, and the call writes only to `id`.
    unsafe { libc::pthread_threadid_np(0, &mut id) };
    id as i32
}

/// The system has one size of page.
pub(crate) fn advise_huge_pages(_: *mut u8, _: usize) {}

pub(crate) fn processor() -> Processor {
    let text = |name| String::from_utf8_lossy(&setting(name)).trim_end_matches('\0').to_lowercase();
    let number = |name| setting(name).iter().rev().fold(0_u64, |high, &byte| high << 8 | u64::from(byte));
    let name = String::from_utf8_lossy(&setting(c"machdep.cpu.brand_string")).trim_end_matches('\0').to_owned();
    // Apple's own processors list no features, and the name tells those apart. Intel's call AVX `avx1.0`.
    let features = format!("{name} {} {}", text(c"machdep.cpu.features"), text(c"machdep.cpu.leaf7_features"));
    let cache_kib = number(c"hw.l2cachesize") / number(c"hw.perflevel0.cpusperl2").max(1) / 1024;
    let second_level_cache_kib = u32::try_from(cache_kib).ok().filter(|&kib| kib > 0);
    Processor { name, features: features.replace("avx1.0", "avx"), second_level_cache_kib }
}

/// Empty if the system has no such setting.
fn setting(name: &CStr) -> Vec<u8> {
    let mut value = vec![0_u8; 1024];
    let mut length = value.len();
    // SAFETY: the call writes at most `length` bytes to the vector, and sets nothing.
    let status =
        unsafe { libc::sysctlbyname(name.as_ptr(), value.as_mut_ptr().cast(), &mut length, ptr::null_mut(), 0) };
    value.truncate(if status == 0 { length } else { 0 });
    value
}

/// How long a thread has run. `None` once it has ended.
pub(crate) fn cpu_time<T>(thread: &JoinHandle<T>) -> Option<Duration> {
    let (mut info, mut count) = (MaybeUninit::<libc::thread_basic_info>::uninit(), libc::THREAD_BASIC_INFO_COUNT);
    // SAFETY: the handle keeps the thread's id good, and the times are read only after they were filled in.
    let info = unsafe {
        let port = libc::pthread_mach_thread_np(thread.as_pthread_t() as _);
        let status = libc::thread_info(port, libc::THREAD_BASIC_INFO as _, info.as_mut_ptr().cast(), &mut count);
        (status == libc::KERN_SUCCESS).then(|| info.assume_init())?
    };
    let times = [info.user_time, info.system_time];
    Some(times.iter().map(|time| Duration::new(time.seconds as u64, 1000 * time.microseconds as u32)).sum())
}

/// No job can be bound to some of them.
pub(crate) fn permitted_cores() -> Option<usize> {
    thread::available_parallelism().ok().map(NonZero::get)
}

/// The CPU time of a group's processes, and of those that they have waited for. `None` if none of them is left.
pub(super) fn time_of_group(group: Pid) -> Option<Duration> {
    let mut members = [0; MOST_IN_A_GROUP];
    // SAFETY: the call writes only to the array, whose size it is given.
    unsafe {
        libc::proc_listpgrppids(group.as_raw_nonzero().get(), members.as_mut_ptr().cast(), size_of_val(&members) as _)
    };
    let ticks_of = |&member: &libc::pid_t| {
        let mut usage = MaybeUninit::<libc::rusage_info_v2>::uninit();
        // SAFETY: the version names the struct's type, which is read only after it was filled in.
        let usage = unsafe {
            (libc::proc_pid_rusage(member, libc::RUSAGE_INFO_V2, usage.as_mut_ptr().cast()) == 0)
                .then(|| usage.assume_init())?
        };
        let ticks = usage.ri_user_time + usage.ri_system_time + usage.ri_child_user_time + usage.ri_child_system_time;
        (usage.ri_proc_exit_abstime == 0).then_some(ticks)
    };
    let ticks = members.iter().filter(|&&member| member != 0).filter_map(ticks_of).reduce(u64::saturating_add)?;
    let ticks_per_second = setting(c"hw.tbfrequency").try_into().map_or(1_000_000_000, u64::from_le_bytes);
    Some(Duration::from_secs_f64(ticks as f64 / ticks_per_second.max(1) as f64))
}

/// A shared library for the system's loader, which takes only files. A library that has been loaded needs this no longer.
pub(crate) struct Loadable {
    pub(crate) path: PathBuf,
    _folder: TempDir,
}

impl Loadable {
    pub(crate) fn new(image: &[u8]) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("kernels.dylib");
        limits::write(&path, image).map(|()| Self { path, _folder: folder })
    }
}

/// The loader itself refuses a library that is cut short.
pub(crate) fn is_whole_library(image: &[u8]) -> bool {
    !image.is_empty()
}
