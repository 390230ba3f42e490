//! Runs a compiler on a thread of its own, with a deadline. This is where its panics are caught.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use offload_jit::Interrupt;
use parking_lot::{Condvar, Mutex};

use crate::driver::DriverError;
use crate::os::float_mode::FloatMode;
use crate::os::{limits, process, threads};
use crate::reason::Reason;

/// How often a task's use of time and memory is looked at.
const POLL: Duration = Duration::from_millis(5);
/// After this share of its time, a task is asked to settle for less.
const SHARE_BEFORE_HURRY: f32 = 0.75;
/// A task that does not heed its interrupt within this much more time is left to itself.
const GRACE: Duration = Duration::from_millis(400);
/// With less address space than this, no task is started.
const LEAST_ADDRESS_SPACE: u64 = 96 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    /// Only the pages that are touched cost memory.
    pub(crate) stack_bytes: usize,
    /// The thread's own, so that a busy machine does not use it up.
    pub(crate) cpu_time: Duration,
}

/// A value that one thread makes, and others may wait for.
#[derive(Debug)]
pub(crate) struct Awaited<T> {
    value: Mutex<Option<T>>,
    has_come: Condvar,
}

impl<T> Default for Awaited<T> {
    fn default() -> Self {
        Self { value: Mutex::new(None), has_come: Condvar::new() }
    }
}

impl<T> Awaited<T> {
    pub(crate) fn set(&self, value: T) {
        *self.value.lock() = Some(value);
        self.has_come.notify_all();
    }

    pub(crate) fn comes_by(&self, deadline: Instant) -> bool {
        let mut value = self.value.lock();
        self.has_come.wait_while_until(&mut value, |value| value.is_none(), deadline);
        value.is_some()
    }

    /// Does nothing unless the value has come.
    pub(crate) fn with(&self, visit: impl FnOnce(&T)) {
        if let Some(value) = &*self.value.lock() {
            visit(value);
        }
    }

    fn take(&self) -> Option<T> {
        self.value.lock().take()
    }
}

/// Runs `work` on another thread, and waits for it. It is interrupted when its time is up, or when it has taken half of
/// what a limit on the address space had left: the program needs the rest.
pub(crate) fn run<T: Send + 'static>(
    allowance: Allowance,
    work: impl FnOnce(&Interrupt) -> T + Send + 'static,
) -> Result<T, Reason> {
    let left = limits::address_space_left();
    if left.is_some_and(|left| left < LEAST_ADDRESS_SPACE) {
        return Err(Reason::NoAddressSpace);
    }
    let stack_bytes = left.map_or(allowance.stack_bytes, |left| allowance.stack_bytes.min(left as usize / 4));
    let (outcome, interrupt) = (Arc::new(Awaited::default()), Interrupt::default());
    let thread = {
        let (outcome, interrupt) = (Arc::clone(&outcome), interrupt.clone());
        let builder = thread::Builder::new().name("offload-compiler".into()).stack_size(stack_bytes);
        spawn(builder, move || outcome.set(in_place(|| work(&interrupt))))?
    };
    let mut failure = None;
    while !outcome.comes_by(Instant::now() + POLL) {
        let spent = threads::cpu_time(&thread).unwrap_or_default();
        if spent > allowance.cpu_time.mul_f32(SHARE_BEFORE_HURRY) {
            interrupt.hurry();
        }
        if failure.is_none() {
            let is_crowded = left.is_some_and(|left| limits::address_space_left().is_some_and(|now| now < left / 2));
            let overrun = (spent > allowance.cpu_time).then_some(Reason::Overran(allowance.cpu_time));
            failure = is_crowded.then_some(Reason::NoAddressSpace).or(overrun).map(|reason| (reason, spent));
        }
        if let Some((reason, since)) = &failure {
            interrupt.raise();
            if spent > *since + GRACE {
                return Err(reason.clone());
            }
        }
    }
    let _ = thread.join();
    match failure {
        Some((reason, _)) => Err(reason),
        None => outcome.take().unwrap_or_else(|| Err(Reason::bug("a task has no result"))),
    }
}

/// Runs a GPU's compiler, which lies in a library of its maker's. That cannot be interrupted, so past its allowance it is
/// only no longer waited for.
pub(crate) fn run_foreign_compiler<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Reason> {
    let allowance = Allowance { stack_bytes: 64 << 20, cpu_time: Duration::from_secs(20) };
    let outcome = run(allowance, move |_| process::before_exit(work));
    process::note_compile_done();
    Ok(outcome?.map_err(DriverError::from)?)
}

/// Starts `work` on another thread, which may be left behind.
pub(crate) fn in_background(work: impl FnOnce() + Send + 'static) -> Result<(), Reason> {
    spawn(thread::Builder::new().name("offload-background".into()), work).map(drop)
}

fn spawn(builder: thread::Builder, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Reason> {
    let in_usual_mode = || {
        // Constants are folded here, and what is compiled serves threads in any mode.
        FloatMode::USUAL.adopt();
        work();
    };
    threads::with_signals_blocked(|| builder.spawn(in_usual_mode)).map_err(|error| Reason::NoThread(error.kind()))
}

/// For the compiler's functions that a call evaluates, which are too brief for a thread. They change nothing.
pub(crate) fn in_place<T>(work: impl FnOnce() -> T) -> Result<T, Reason> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(bug)
}

fn bug(panic: Box<dyn Any + Send>) -> Reason {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Reason::bug(format!("the compiler panicked: {}", text.unwrap_or("no message")))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    const BRIEF: Allowance = Allowance { stack_bytes: 1 << 20, cpu_time: Duration::from_millis(20) };

    #[test]
    fn a_panic_becomes_a_reason() {
        let reason =
            run::<()>(Allowance { cpu_time: Duration::from_secs(60), ..BRIEF }, |_| panic!("broken invariant"))
                .unwrap_err();
        assert_eq!(reason.to_string(), "bug in offload: the compiler panicked: broken invariant");
    }

    #[test]
    fn waiting_uses_up_no_time() {
        assert!(run(BRIEF, |_| thread::sleep(5 * BRIEF.cpu_time)).is_ok());
    }

    #[test]
    fn work_that_heeds_no_interrupt_is_left_behind() {
        static MAY_END: AtomicBool = AtomicBool::new(false);
        let outcome = run(BRIEF, |_| {
            while !MAY_END.load(Ordering::Relaxed) {
                std::hint::spin_loop();
            }
        });
        MAY_END.store(true, Ordering::Relaxed);
        assert!(matches!(outcome, Err(Reason::Overran(_))));
    }
}
