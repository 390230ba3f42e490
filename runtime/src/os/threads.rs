//! Threads that the program does not notice.

use std::mem::MaybeUninit;
use std::num::NonZero;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{ptr, thread};

use rustix::thread::{CpuSet, sched_setaffinity};

/// A thread brings these on itself, and the process ends at once if they are blocked.
const FAULTS: [libc::c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// The threads that `start` starts never get a signal that is meant for the program.
pub(crate) fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    let (mut blocked, mut own) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read, and only this thread's mask changes.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in FAULTS {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), own.as_mut_ptr());
    }
    let started = start();
    // SAFETY: the call above has filled the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, own.as_ptr(), ptr::null_mut()) };
    started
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

/// Hands out the items in order to up to `threads` threads, of which this is the first, until `work` returns false.
pub(crate) fn share_out<T: Sync>(items: &[T], threads: usize, work: &(dyn Fn(usize, &T) -> bool + Sync)) {
    let next = AtomicUsize::new(0);
    let take_items = |thread: usize| {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            if !work(thread, item) {
                next.store(items.len(), Ordering::Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        for number in 1..threads.min(items.len()) {
            // If a thread cannot be started, the others do its share.
            let builder = thread::Builder::new().name("offload-copier".into());
            let _ = with_signals_blocked(|| builder.spawn_scoped(scope, move || take_items(number)));
        }
        take_items(0);
    });
}
