//! What the library says when it is asked to: the trace, the log and the dumps.

pub(crate) mod dump;
pub(crate) mod log;
mod trace;

use std::time::Duration;

use crate::cache::{Key, Origin};
use crate::reason::Reason;
use crate::settings::{Settings, Target};
use crate::site::Site;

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
}

impl Record {
    /// A call that needs several things counts as the farthest that it went for one.
    pub(crate) fn fetched_from(&mut self, origin: Origin) {
        self.cache = self.cache.max(Some(origin));
    }
}

#[cold]
pub(crate) fn call(site: &Site, record: &Record, outcome: Result<Target, &Reason>) {
    let settings = Settings::current();
    if let Some(file) = &settings.trace {
        trace::append(file, site, record, outcome);
    }
    if settings.log {
        log::call(site, record, outcome);
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}
