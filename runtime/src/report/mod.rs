//! What the library says when it is asked to: the trace, the log and the dumps.

pub(crate) mod dump;
pub(crate) mod log;
mod trace;

use std::time::Duration;

use crate::cache::{Key, Origin};
use crate::explain;
use crate::reason::Reason;
use crate::settings::{Config, Target};
use crate::site::Site;
use crate::verify::Verdict;

/// What one call did on its way, whatever came of it.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(crate) device: Option<&'static str>,
    pub(crate) cache: Option<Origin>,
    pub(crate) schedule_hash: Option<Key>,
    pub(crate) launches: u64,
    pub(crate) bytes_to_device: u64,
    pub(crate) bytes_to_host: u64,
    pub(crate) analysis: Duration,
    pub(crate) compile: Duration,
    pub(crate) run: Duration,
    /// The part of `run` from the first launch to the end of the last, by the GPU's own clock. Measured only for the trace.
    pub(crate) kernels: Duration,
    pub(crate) verdict: Option<Verdict>,
}

impl Record {
    /// A call that needs several things counts as the farthest that it went for one.
    pub(crate) fn fetched_from(&mut self, origin: Origin) {
        self.cache = self.cache.max(Some(origin));
    }
}

/// Tells those who asked how a call ended. In strict mode, this is where staying plain panics.
#[cold]
pub(crate) fn call(site: &Site, record: &Record, outcome: Result<Target, &Reason>) {
    let config = Config::current();
    if let Some(file) = &config.trace {
        trace::append(file, site, record, outcome);
    }
    if config.log {
        log::call(site, record, outcome);
    }
    if let Err(reason) = outcome {
        explain::ran_as_written(site, reason);
    }
    // A second panic would end the process.
    if let Err(reason) = outcome
        && config.strict
        && !reason.is_a_choice()
        && !std::thread::panicking()
    {
        panic!("offload is strict, and a region cannot leave the host: {}", site.explain(reason));
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}
