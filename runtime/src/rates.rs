//! This machine's speeds: a typical figure at first, and then what is measured.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// For an estimated operation of a loop as written.
pub(crate) static HOST: Rate = Rate::new(0.3);
/// For a byte between host and device.
pub(crate) static BUS: Rate = Rate::new(0.1);

/// Nanoseconds for each unit of work.
#[derive(Debug)]
pub(crate) struct Rate(AtomicU64);

impl Rate {
    const fn new(nanoseconds: f64) -> Self {
        Self(AtomicU64::new(nanoseconds.to_bits()))
    }

    pub(crate) fn nanoseconds(&self, units: u64) -> f64 {
        units as f64 * f64::from_bits(self.0.load(Ordering::Relaxed))
    }

    /// No one sample moves the rate far. Threads that race lose a sample, which does no harm.
    pub(crate) fn observe(&self, units: u64, time: Duration) {
        let known = self.nanoseconds(1);
        let sample = (time.as_nanos() as f64 / units.max(1) as f64).clamp(known / 8.0, known * 8.0);
        self.0.store((0.75 * known + 0.25 * sample).max(1e-3).to_bits(), Ordering::Relaxed);
    }
}
