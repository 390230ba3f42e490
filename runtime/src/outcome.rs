//! The end of a call, for the trace, the log, the explanations and strict mode.

use crate::explain;
use crate::reason::Reason;
use crate::report::{Record, log, trace};
use crate::settings::{Config, Target};
use crate::source::Source;

/// Tells those who asked how a call ended. In strict mode, this is where staying plain panics.
#[cold]
pub(crate) fn report(site: &Source, record: &Record, outcome: Result<Target, &Reason>) {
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
