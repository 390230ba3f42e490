//! The one boundary at which the compiler is called, and its panics are caught.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::thread;
use std::time::Instant;

use offload_jit::{Decline, Program, TargetInfo, TypedRegion};
use parking_lot::Mutex;

use crate::key::Origin;
use crate::reason::Reason;
use crate::report::Record;
use crate::report::dump::Dump;

/// The compiler's recursion follows the nesting of the region. Only the pages that it touches cost memory.
const STACK_BYTES: usize = 256 << 20;

/// The outer error is one that the next process may not have.
pub(crate) fn compile(
    region: &TypedRegion,
    target: &TargetInfo,
    dump: Option<&Dump>,
    record: &mut Record,
) -> Result<Result<Program, Decline>, Reason> {
    record.fetched_from(Origin::Miss);
    let started = Instant::now();
    let program = isolated(|| {
        let mut write = dump.map(|dump| |name: &str, text: String| dump.write(name, text.as_bytes()));
        offload_jit::compile(region, target, write.as_mut().map(|write| write as offload_jit::Dump))
    });
    record.analysis = started.elapsed();
    program
}

/// Starts `work` on another thread.
pub(crate) fn in_background(work: impl FnOnce() + Send + 'static) -> Result<(), Reason> {
    /// The application's own threads are busy meanwhile, so one core at a time is all that is taken.
    static TURN: Mutex<()> = Mutex::new(());
    let in_turn = move || {
        let _turn = TURN.lock();
        work();
    };
    let started = thread::Builder::new().name("offload-background".into()).spawn(in_turn);
    started.map(drop).map_err(|error| Reason::NoThread(error.kind()))
}

/// Runs `work` on a thread with a large stack, and waits for it.
pub(crate) fn isolated<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Reason> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("offload-compiler".into()).stack_size(STACK_BYTES);
        let worker = builder.spawn_scoped(scope, work).map_err(|error| Reason::NoThread(error.kind()))?;
        worker.join().map_err(bug)
    })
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
    use super::*;

    #[test]
    fn a_panic_becomes_a_reason() {
        let reason = isolated::<()>(|| panic!("broken invariant")).unwrap_err();
        assert_eq!(reason.to_string(), "bug in offload: the compiler panicked: broken invariant");
    }
}
