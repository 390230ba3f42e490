//! Whether a rehearsal or an explanation wants to see every call.

use std::sync::atomic::{AtomicUsize, Ordering};

/// How many [`Watch`]es there are. Every call asks.
static WATCHES: AtomicUsize = AtomicUsize::new(0);

/// While one lives, even the smallest call is shown to rehearsals and explanations.
#[derive(Debug)]
pub(crate) struct Watch(());

impl Watch {
    pub(crate) fn new() -> Self {
        WATCHES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHES.fetch_sub(1, Ordering::Relaxed);
    }
}

#[inline]
pub(crate) fn is_active() -> bool {
    WATCHES.load(Ordering::Relaxed) > 0
}
