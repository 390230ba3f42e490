//! `OFFLOAD_LOG`: decisions on stderr. Warnings also go to `tracing`.

use std::collections::BTreeSet;
use std::fmt::Arguments;
use std::time::Duration;

use offload_descriptor::Sizes;
use offload_jit::Program;
use parking_lot::Mutex;

use super::{Record, milliseconds};
use crate::nvrtc::Resources;
use crate::reason::Reason;
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::stderr::line;

pub(crate) fn compiled(site: &Source, record: &Record) {
    if Config::current().log && !(record.analysis + record.compile).is_zero() {
        let (analysis, compile) = (milliseconds(record.analysis), milliseconds(record.compile));
        line(format_args!("{site}: analysed in {analysis:.1} ms, compiled in {compile:.1} ms"));
    }
}

pub(crate) fn call(site: &Source, record: &Record, outcome: Result<Target, &Reason>) {
    match outcome {
        Err(reason) => line(format_args!("{} (ran as written)", site.explain(reason))),
        Ok(target) => line(format_args!(
            "{site}: ran on {} ({}) in {:.3} ms: {} launches, {} bytes in, {} bytes out",
            target.name(),
            record.device.unwrap_or("this machine"),
            milliseconds(record.run),
            record.launches,
            record.bytes_to_device,
            record.bytes_to_host,
        )),
    }
    if let Some(verdict) = &record.verdict {
        line(format_args!("{site}: verified: {}", verdict.name()));
    }
}

pub(crate) fn kernels(site: &Source, program: &Program) {
    for (id, kernel) in program.kernels.iter_enumerated().filter(|_| Config::current().log) {
        line(format_args!(
            "{site}: kernel {}: tile {:?}, block {:?}, grid at most {:?}, {} bytes of shared memory",
            id.index(),
            kernel.tile,
            kernel.block,
            kernel.max_grid,
            kernel.shared_bytes,
        ));
    }
}

pub(crate) fn resources(site: &Source, kernels: &[Resources]) {
    for Resources { kernel, registers, spill_bytes, .. } in kernels.iter().filter(|_| Config::current().log) {
        line(format_args!("{site}: {kernel}: {registers} registers, {spill_bytes} bytes spilled"));
    }
}

/// Without `sizes`, the compiler's own.
pub(crate) fn tuned(site: &Source, sizes: Option<&Sizes>, time: Duration) {
    if Config::current().log {
        let sizes = sizes.map_or("untuned".into(), |sizes| format!("tile {:?}, block {:?}", sizes.tile, sizes.block));
        line(format_args!("{site}: tuning: {sizes}: {:.3} ms", milliseconds(time)));
    }
}

/// The region's large calls keep its general kernels.
pub(crate) fn no_variant(site: &Source, variant: &str, reason: &Reason) {
    if Config::current().log {
        line(format_args!("{site}: has no {variant}: {reason}"));
    }
    if reason.is_a_fault() {
        fault(site, reason);
    }
}

/// Host code has looked at a resident array.
pub(crate) fn fetched(bytes: usize) {
    if Config::current().log {
        line(format_args!("{bytes} bytes of a resident array came back to the host"));
    }
}

/// Warns of each fault once, however many sites meet it.
pub(crate) fn fault(site: &Source, reason: &Reason) {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_new = SEEN.lock().insert(reason.to_string());
    if is_new {
        warn(format_args!("{}", site.explain(reason)));
    }
}

/// Something is amiss that costs only speed or a report.
pub(crate) fn warn(message: Arguments) {
    tracing::warn!(target: "offload", "{message}");
    if Config::current().log {
        line(format_args!("warning: {message}"));
    }
}

/// Kernels have given a wrong result, or something that the user has set up does nothing. This is printed whether or not the log is on.
pub(crate) fn alarm(message: Arguments) {
    tracing::warn!(target: "offload", "{message}");
    line(format_args!("warning: {message}"));
}
