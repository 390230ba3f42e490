//! The two events in a process's life that GPUs' libraries do not survive: a fork, and an exit under their feet.
//!
//! An exit runs the exiting thread's thread-local destructors, and then the exit handlers, newest first. NVRTC adds
//! thousands of handlers while it loads, and a few in its first compile. Until then only a thread-local destructor is
//! sure to come before them; from then on, a handler of our own is.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::RwLock;

/// The process has begun to exit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exiting;

/// An exit is held up for no longer than this.
const PATIENCE: Duration = Duration::from_secs(20);

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);
static HAS_COMPILED: AtomicBool = AtomicBool::new(false);
/// Held for reading by each thread that is in [`before_exit`].
static IN_FLIGHT: RwLock<()> = RwLock::new(());
/// Likewise, until the first compile is done.
static ADDING_HANDLERS: RwLock<()> = RwLock::new(());

thread_local!(static THREAD_END: ThreadEnd = const { ThreadEnd });

/// The main thread ends most processes, although it may never call a region.
// SAFETY: the function takes no arguments, and needs nothing of Rust's runtime.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static WATCH_MAIN_THREAD: extern "C" fn() = watch_this_thread;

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
        watch_this_thread();
    }
}

/// Holds an exit up while `work` runs, such as a long call of NVRTC or the driver, whose statics it would destroy.
pub(crate) fn before_exit<T>(work: impl FnOnce() -> T) -> Result<T, Exiting> {
    let _in_flight = IN_FLIGHT.read_recursive();
    let _adding = (!HAS_COMPILED.load(Ordering::SeqCst)).then(|| ADDING_HANDLERS.read_recursive());
    // SAFETY: the handler may run at any time, and any number of times.
    let go_first = || unsafe { libc::atexit(hold_exit) };
    go_first();
    if EXITING.load(Ordering::SeqCst) {
        return Err(Exiting);
    }
    let value = work();
    go_first();
    Ok(value)
}

pub(crate) fn note_compile_done() {
    HAS_COMPILED.store(true, Ordering::SeqCst);
}

extern "C" fn watch_this_thread() {
    let _ = THREAD_END.try_with(|_| ());
}

extern "C" fn hold_exit() {
    if !is_forked() && !EXITING.swap(true, Ordering::SeqCst) {
        drop(IN_FLIGHT.try_write_for(PATIENCE));
    }
}

struct ThreadEnd;

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        if super::system::is_main_thread() {
            hold_exit();
        } else if !is_forked() {
            // This thread may be ending the process, or only itself.
            drop(ADDING_HANDLERS.try_write_for(PATIENCE));
        }
    }
}
