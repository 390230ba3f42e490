//! `OFFLOAD_LOG`: decisions on stderr.

use std::fmt::Arguments;
use std::io::{self, Write};

use offload_jit::Program;

use super::{Record, milliseconds};
use crate::reason::Reason;
use crate::settings::{Settings, Target};
use crate::site::Site;

pub(super) fn call(site: &Site, record: &Record, outcome: Result<Target, &Reason>) {
    if !(record.analysis + record.compile).is_zero() {
        let (analysis, compile) = (milliseconds(record.analysis), milliseconds(record.compile));
        line(format_args!("{site}: analysed in {analysis:.1} ms, compiled in {compile:.1} ms"));
    }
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
}

pub(crate) fn kernels(site: &Site, program: &Program) {
    for (id, kernel) in program.kernels.iter_enumerated().filter(|_| Settings::current().log) {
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

/// Something is amiss that costs only speed or a report.
pub(crate) fn warn(message: Arguments) {
    if Settings::current().log {
        line(format_args!("warning: {message}"));
    }
}

/// Unlike `eprintln!`, this does not panic when stderr is closed.
fn line(message: Arguments) {
    let _ = io::stderr().write_all(format!("offload: {message}\n").as_bytes());
}
