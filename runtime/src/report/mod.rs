//! What the library says when it is asked to: the trace, the log and the dumps.

pub(crate) mod dump;
pub(crate) mod log;
pub(crate) mod trace;
mod verdict;

use std::time::Duration;

use crate::key::{Key, Origin};
use crate::reason::Reason;
use crate::settings::Config;
use offload_jit::program::ThreadLoad;
pub(crate) use verdict::Verdict;

/// What one call did on its way, whatever came of it.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(crate) device: Option<&'static str>,
    pub(crate) cache: Option<Origin>,
    pub(crate) schedule_hash: Option<Key>,
    /// Why kernels other than the general ones, for which the call has waited, could not be made.
    pub(crate) no_variant: Option<Box<Reason>>,
    pub(crate) is_fitted: bool,
    pub(crate) launches: u64,
    /// Of the CPU: the most that have worked on one launch.
    pub(crate) threads: usize,
    /// Estimates, which are made only for the trace: of all launches, and of those that have several points.
    pub(crate) operations: f64,
    pub(crate) shared_operations: f64,
    pub(crate) bytes_to_device: u64,
    pub(crate) bytes_to_host: u64,
    pub(crate) analysis: Duration,
    pub(crate) compile: Duration,
    pub(crate) run: Duration,
    /// The part of `run` from the first launch to the end of the last, by the GPU's own clock. Measured only for the trace.
    pub(crate) kernels: Duration,
    /// Of the block, if it has run too, for verification.
    pub(crate) as_written: Option<Duration>,
    pub(crate) verdict: Option<Verdict>,
}

impl Record {
    /// Counts a compile that the call has waited for as its own.
    pub(crate) fn add_making(&mut self, making: &Self) {
        self.cache = self.cache.max(making.cache);
        self.analysis += making.analysis;
        self.compile += making.compile;
    }

    #[inline(always)]
    pub(crate) fn add_load(&mut self, load: impl FnOnce() -> ThreadLoad) {
        if Config::current().reports_each_call() {
            let load = load();
            self.operations += load.shared() + load.alone;
            self.shared_operations += load.shared();
        }
    }

    pub(crate) fn add_traffic(&mut self, other: &Self) {
        self.launches += other.launches;
        self.bytes_to_device += other.bytes_to_device;
        self.bytes_to_host += other.bytes_to_host;
    }

    /// A call that needs several things counts as the farthest that it went for one.
    pub(crate) fn fetched_from(&mut self, origin: Origin) {
        self.cache = self.cache.max(Some(origin));
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}
