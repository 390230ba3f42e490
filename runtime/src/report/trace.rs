//! `OFFLOAD_TRACE`: one JSON line for each call.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use serde::Serialize;

use super::{Record, Verdict, log, milliseconds};
use crate::key::Origin;
use crate::os;
use crate::reason::Reason;
use crate::settings::Target;
use crate::source::Source;

#[derive(Serialize)]
struct Line<'a> {
    site: String,
    target: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verified: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    largest_error: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fitted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_variant: Option<String>,
    launches: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    threads: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_share: Option<f64>,
    operations: f64,
    bytes_to_device: u64,
    bytes_to_host: u64,
    analysis_ms: f64,
    compile_ms: f64,
    run_ms: f64,
    kernel_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_written_ms: Option<f64>,
    end_us: u128,
    process: u32,
    thread: i32,
}

pub(crate) fn append(path: &Path, site: &Source, record: &Record, outcome: Result<Target, &Reason>) {
    let (difference, largest_error) = match &record.verdict {
        Some(Verdict::Different(difference)) => (Some(&**difference), None),
        Some(Verdict::Close { largest_error, place }) => (Some(&**place), Some(*largest_error)),
        Some(Verdict::Same) | None => (None, None),
    };
    let line = Line {
        site: site.to_string(),
        target: outcome.unwrap_or(Target::Plain).name(),
        device: record.device,
        reason: outcome.err().map(|reason| site.explain(reason)),
        cache: record.cache.map(Origin::name),
        schedule_hash: record.schedule_hash.map(|hash| hash.to_string()),
        verified: record.verdict.as_ref().map(Verdict::name),
        difference,
        largest_error,
        fitted: record.is_fitted,
        no_variant: record.no_variant.as_ref().map(|reason| site.explain(reason)),
        launches: record.launches,
        threads: Some(record.threads).filter(|&threads| threads > 0),
        parallel_share: Some(record.shared_operations / record.operations).filter(|share| share.is_finite()),
        operations: record.operations,
        bytes_to_device: record.bytes_to_device,
        bytes_to_host: record.bytes_to_host,
        analysis_ms: milliseconds(record.analysis),
        compile_ms: milliseconds(record.compile),
        run_ms: milliseconds(record.run),
        kernel_ms: milliseconds(record.kernels),
        as_written_ms: record.as_written.map(milliseconds),
        end_us: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros(),
        process: std::process::id(),
        thread: os::thread_id(),
    };
    if let Ok(mut text) = serde_json::to_vec(&line) {
        text.push(b'\n');
        // One write, so that the lines of threads and processes do not mix. A full disk loses only the line.
        if let Err(error) = os::limits::append_to(path, &text) {
            warn_once(path, &error);
        }
    }
}

fn warn_once(path: &Path, error: &io::Error) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !HAS_WARNED.swap(true, Ordering::Relaxed) {
        log::warn(format_args!("cannot write the trace to {}: {error}", path.display()));
    }
}
