//! Keeps a region whose calls end in replays from paying for both the attempt and the loop each time.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Failures in a row before the first pause.
const TOLERATED: u32 = 3;
const LONGEST_PAUSE: u32 = 1 << 16;

/// After each further failure, four times as many calls are skipped. One success ends it.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: AtomicU32,
    to_skip: AtomicU32,
}

impl Backoff {
    pub(crate) fn skips_this_call(&self) -> bool {
        self.to_skip.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    pub(crate) fn succeeded(&self) {
        if self.failures.load(Relaxed) != 0 {
            self.failures.store(0, Relaxed);
        }
    }

    pub(crate) fn failed(&self) {
        if let Some(excess) = self.failures.fetch_add(1, Relaxed).checked_sub(TOLERATED - 1) {
            self.to_skip.store(4_u32.saturating_pow(excess + 1).min(LONGEST_PAUSE), Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_thin_out_until_one_succeeds() {
        let backoff = Backoff::default();
        let attempt = |_: &u32| {
            !backoff.skips_this_call() && {
                backoff.failed();
                true
            }
        };
        assert_eq!((0..100).filter(attempt).collect::<Vec<_>>(), [0, 1, 2, 7, 24, 89]);
        while backoff.skips_this_call() {}
        backoff.succeeded();
        backoff.failed();
        assert!(!backoff.skips_this_call());
    }
}
