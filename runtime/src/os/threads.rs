//! Threads that the program does not notice.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, thread};

pub(crate) use super::system::cpu_time;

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
