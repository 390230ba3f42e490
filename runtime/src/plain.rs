//! All that a region does in a build without the engine: it says why it runs as written, if anyone asks.

use crate::explain::{self, RefusalKind};
use crate::location::Location;
use crate::settings::{Settings, Target};
use crate::{stderr, warm_up, watch};

/// An expansion calls this before the user's code.
#[inline]
pub fn ran_as_written(file: &'static str, line: u32) {
    let settings = Settings::current();
    if settings.log || settings.strict || settings.trace.is_some() || settings.explain.is_some() || watch::is_active() {
        report(settings, Location { file, line, column: None });
    }
}

#[cold]
fn report(settings: &Settings, site: Location) {
    let (kind, reason) = match settings.target {
        Target::Plain => (RefusalKind::Choice, "the target is set to `plain`"),
        _ => (RefusalKind::Machine, env!("OFFLOAD_WHY_PLAIN")),
    };
    let placed = format!("{site}: {reason}");
    explain::refused(site, kind, reason);
    warm_up::refused(&placed);
    #[cfg(feature = "engine")]
    if let Some(path) = &settings.trace {
        let _ = trace(path, site, &placed);
    }
    if settings.log {
        stderr::line(format_args!("{placed} (ran as written)"));
    }
    // A second panic would end the process.
    if settings.strict && kind != RefusalKind::Choice && !std::thread::panicking() {
        panic!("offload is strict, and a region cannot leave the host: {placed}");
    }
}

/// Only a program that has asked for offloading pays for a writer of JSON.
#[cfg(feature = "engine")]
fn trace(path: &std::path::Path, site: Location, reason: &str) -> std::io::Result<()> {
    use std::io::Write;

    // First, since a system without files may have no clock either.
    let mut file = std::fs::File::options().append(true).create(true).open(path)?;
    let line = serde_json::json!({
        "site": site.to_string(), "target": "plain", "reason": reason, "launches": 0, "bytes_to_device": 0,
        "bytes_to_host": 0, "analysis_ms": 0.0, "compile_ms": 0.0, "run_ms": 0.0, "kernel_ms": 0.0,
        "end_us": std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64,
        "process": if cfg!(target_family = "wasm") { 0 } else { std::process::id() }, "thread": 0,
    });
    file.write_all(format!("{line}\n").as_bytes())
}

/// Runs `work`. In this build no region launches anything, so the stream goes unused.
#[cfg(feature = "cust")]
pub fn with_stream<T>(_stream: &cust::stream::Stream, work: impl FnOnce() -> T) -> T {
    work()
}
