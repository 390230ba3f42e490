//! `OFFLOAD_EXPLAIN`: a report for each region, and for each kind of reason that keeps its calls on the host.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::{Explanation, RefusalKind, refusals};
use crate::os::{limits, process};
use crate::reason::Reason;
use crate::report::log;
use crate::settings::Config;
use crate::source::Source;

/// True once for each region.
pub(super) fn wants(address: usize) -> bool {
    static SEEN: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    is_open() && SEEN.lock().insert(address)
}

/// Another thread may have held a lock at the time of a fork.
fn is_open() -> bool {
    Config::current().explain.is_some() && !process::is_forked()
}

#[cold]
pub(crate) fn ran_as_written(site: &Source, reason: &Reason) {
    if is_open() {
        append(&refusals::refused(site, reason));
    }
}

pub(super) fn append(explanation: &Explanation) {
    static SEEN: Mutex<Vec<(&str, u32, RefusalKind)>> = Mutex::new(Vec::new());
    if let Some(refusal) = &explanation.refusal {
        let (mut seen, key) = (SEEN.lock(), (explanation.location.file, explanation.location.line, refusal.kind));
        if seen.contains(&key) {
            return;
        }
        seen.push(key);
    }
    let Some(path) = &Config::current().explain else { return };
    let source = if Config::current().explain_source { &explanation.cuda_source } else { "" };
    let text = format!("{}\n\n", format!("{explanation}\n\n{source}").trim_end());
    if let Err(error) = limits::append_to(path, text.as_bytes()) {
        log::warn(format_args!("cannot write explanations to {}: {error}", path.display()));
    }
}
