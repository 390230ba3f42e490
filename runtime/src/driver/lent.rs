//! The application's own cust stream, lent to the regions of one thread.

use std::cell::Cell;

use cust::stream::Stream;

thread_local! {
    static LENT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs `work`, with the regions that it calls on this thread launching their kernels on `stream`.
///
/// A region first waits for what the application has queued there, and returns when its own kernels are done. The
/// stream must belong to the primary context of offload's GPU, which is what `cust::context::Context::new` retains.
pub fn with_stream<T>(stream: &Stream, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<usize>);

    impl Drop for Restore {
        fn drop(&mut self) {
            LENT.set(self.0);
        }
    }

    let _restore = Restore(LENT.replace(Some(stream.as_inner().expose_provenance())));
    work()
}

/// The handle of the stream that `with_stream`, further up this thread's stack, borrows.
pub(super) fn stream() -> Option<usize> {
    LENT.get()
}
