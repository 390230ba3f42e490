//! The two events in a process's life that NVIDIA's libraries do not survive: a fork, and an exit under their feet.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::RwLock;

use super::DriverError;

/// An exit is held up for no longer than this.
const PATIENCE: Duration = Duration::from_secs(20);

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);
/// Held for reading by each thread that is in [`before_exit`].
static IN_FLIGHT: RwLock<()> = RwLock::new(());

/// Whether this is a child that was forked after [`watch`]. It must not wait for any lock: the holder may be gone.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Must come before the first lock is taken or thread is started on the way to the GPU.
pub(crate) fn watch() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }

    static WATCHING: Once = Once::new();
    if !is_forked() {
        // SAFETY: the handler only stores to an atomic, which a forked child may do.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// Runs a long call of NVRTC or the driver, and keeps an exit from destroying their statics meanwhile.
pub(crate) fn before_exit<T>(work: impl FnOnce() -> T) -> Result<T, DriverError> {
    let _in_flight = IN_FLIGHT.read_recursive();
    if EXITING.load(Ordering::SeqCst) {
        return Err(DriverError::Exiting);
    }
    // Exit handlers run newest first, and the libraries add theirs as they go.
    // SAFETY: the handler may run at any time, and any number of times.
    let go_first = || _ = unsafe { libc::atexit(hold_exit) };
    go_first();
    let value = work();
    go_first();
    Ok(value)
}

/// The main thread's thread-locals are dropped before any exit handler runs, however new it is.
pub(crate) fn notice_main_thread() {
    struct HoldExit;

    impl Drop for HoldExit {
        fn drop(&mut self) {
            hold_exit();
        }
    }

    thread_local!(static AT_EXIT: HoldExit = const { HoldExit });
    if rustix::thread::gettid() == rustix::process::getpid() {
        let _ = AT_EXIT.try_with(|_| ());
    }
}

extern "C" fn hold_exit() {
    if !is_forked() && !EXITING.swap(true, Ordering::SeqCst) {
        drop(IN_FLIGHT.try_write_for(PATIENCE));
    }
}
