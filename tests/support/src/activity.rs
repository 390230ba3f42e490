//! The lines of `OFFLOAD_TRACE` and `OFFLOAD_SIM_REPORT`, typed.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// From here on, a region counts as having run in parallel.
pub const MIN_PARALLELISM: f64 = 8.0;

pub(crate) const TRACE: &str = "OFFLOAD_TRACE";
pub(crate) const REPORT: &str = "OFFLOAD_SIM_REPORT";

/// Whether `OFFLOAD_TEST_GPU` says that the driver is a real one, which counts nothing and fails on no demand.
///
/// It is never guessed, so that a simulator which reports nothing fails the tests.
pub fn on_real_gpu() -> bool {
    env::var_os("OFFLOAD_TEST_GPU").is_some()
}

/// One call of a region.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are those of the trace")]
pub struct Call {
    pub site: String,
    pub target: String,
    pub device: Option<String>,
    pub reason: Option<String>,
    pub cache: Option<String>,
    pub schedule_hash: Option<String>,
    pub verified: Option<String>,
    pub difference: Option<String>,
    pub largest_error: Option<f64>,
    pub fitted: bool,
    pub no_variant: Option<String>,
    pub launches: u64,
    pub threads: u64,
    pub parallel_share: f64,
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
    pub analysis_ms: f64,
    pub compile_ms: f64,
    pub run_ms: f64,
    pub kernel_ms: f64,
}

impl Call {
    /// Why the call stayed plain; empty if it did not.
    pub fn reason(&self) -> &str {
        self.reason.as_deref().unwrap_or_default()
    }

    /// `memory`, `disk` or `miss`; empty if the call never asked the cache.
    pub fn cache(&self) -> &str {
        self.cache.as_deref().unwrap_or_default()
    }
}

/// One launch on the simulator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are those of the report")]
pub struct Launch {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub code: String,
    pub in_graph: bool,
    pub registers: u64,
    pub instructions: u64,
    pub float_instructions: u64,
    pub thread_instructions: u64,
    pub longest_thread: u64,
    pub global_requests: u64,
    pub global_load_requests: u64,
    pub global_store_requests: u64,
    pub global_sectors: u64,
    pub global_ideal_sectors: u64,
    pub shared_requests: u64,
    pub shared_load_requests: u64,
    pub shared_store_requests: u64,
    pub shared_conflicts: u64,
    pub shared_bytes: u64,
}

#[derive(Deserialize)]
struct Mistake {
    error: String,
}

/// What the library and the simulator recorded over some stretch of a process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    /// Region calls, in order.
    pub calls: Vec<Call>,
    /// Launches, in order; none on a real GPU.
    pub launches: Vec<Launch>,
    /// The mistakes that the simulator caught.
    pub errors: Vec<String>,
}

impl Activity {
    pub(crate) fn read(trace: &Path, report: &Path) -> Self {
        Self::parse(&text_after(trace, 0), &text_after(report, 0))
    }

    fn parse(trace: &str, report: &str) -> Self {
        let (errors, launches): (Vec<_>, Vec<_>) = report.lines().partition(|line| line.starts_with("{\"error\""));
        Self {
            calls: trace.lines().map(parse_line).collect(),
            launches: launches.into_iter().map(parse_line).collect(),
            errors: errors.into_iter().map(|line| parse_line::<Mistake>(line).error).collect(),
        }
    }

    /// The only call.
    #[track_caller]
    pub fn call(&self) -> &Call {
        assert_eq!(self.calls.len(), 1, "expected one region call: {:#?}", self.calls);
        &self.calls[0]
    }

    /// A counter summed over the launches.
    pub fn total(&self, counter: impl Fn(&Launch) -> u64) -> u64 {
        self.launches.iter().map(counter).sum()
    }

    /// All threads' instructions over those of each launch's longest thread.
    pub fn parallelism(&self) -> f64 {
        let span = self.total(|launch| launch.longest_thread).max(1);
        self.total(|launch| launch.thread_instructions) as f64 / span as f64
    }

    /// How many calls compiled.
    pub fn misses(&self) -> usize {
        self.calls.iter().filter(|call| call.cache() == "miss").count()
    }

    /// There was a call, and each kept the result of `target`.
    #[track_caller]
    pub fn assert_ran_on(&self, target: &str) {
        assert!(!self.calls.is_empty(), "no region was called");
        for call in &self.calls {
            assert!(call.target == target, "{} ran as {}, not {target}: {}", call.site, call.target, call.reason());
        }
        if target == "cuda" {
            assert!(self.calls.iter().any(|call| call.launches > 0), "nothing was launched");
            assert!(on_real_gpu() || !self.launches.is_empty(), "the simulator saw no launch: use scripts/on-sim");
        }
    }

    /// Every call ran on the device and, where that can be measured, in parallel.
    #[track_caller]
    pub fn assert_parallel(&self) {
        self.assert_ran_on("cuda");
        let parallelism = self.parallelism();
        assert!(on_real_gpu() || parallelism >= MIN_PARALLELISM, "the parallelism is only {parallelism:.1}");
    }

    /// Every call ran on kernels that were fitted to its sizes.
    #[track_caller]
    pub fn assert_fitted(&self) {
        self.assert_ran_on("cuda");
        for call in &self.calls {
            assert!(call.fitted, "{} ran on its general kernels: {:?}", call.site, call.no_variant);
        }
    }

    /// Some launch was of a kernel with `words` in its name, where that can be seen.
    #[track_caller]
    pub fn assert_launched(&self, words: &str) {
        let names: BTreeSet<&str> = self.launches.iter().map(|launch| launch.kernel.as_str()).collect();
        assert!(on_real_gpu() || names.iter().any(|name| name.contains(words)), "no {words:?} among {names:?}");
    }

    /// Every call stayed plain, for a reason that contains `words`.
    #[track_caller]
    pub fn assert_plain_because(&self, words: &str) {
        self.assert_ran_on("plain");
        for call in &self.calls {
            assert!(call.reason().contains(words), "no {words:?} in the reason of {}: {}", call.site, call.reason());
        }
    }
}

/// Inside a child: runs `work`, and gives what was recorded meanwhile.
pub fn observe<T>(work: impl FnOnce() -> T) -> (T, Activity) {
    let file = |variable| PathBuf::from(env::var_os(variable).expect("`observe` belongs inside a child's closure"));
    let files = [TRACE, REPORT].map(file).map(|file| (fs::metadata(&file).map_or(0, |data| data.len()), file));
    let value = work();
    let [trace, report] = files.map(|(start, file)| text_after(&file, start));
    (value, Activity::parse(&trace, &report))
}

/// A file that nothing was recorded in does not exist.
fn text_after(path: &Path, start: u64) -> String {
    let Ok(mut file) = File::open(path) else { return String::new() };
    file.seek(SeekFrom::Start(start)).and_then(|_| io::read_to_string(file)).expect("reading a trace")
}

fn parse_line<T: DeserializeOwned>(line: &str) -> T {
    serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallelism_weighs_launches_by_their_length() {
        let launch = |thread_instructions, longest_thread| {
            serde_json::to_string(&Launch { thread_instructions, longest_thread, ..Launch::default() }).unwrap()
        };
        let activity =
            Activity::parse("", &format!("{}\n{{\"error\": \"race\"}}\n{}\n", launch(910, 10), launch(90, 90)));
        assert_eq!(activity.parallelism(), 10.0);
        assert_eq!(activity.errors, ["race"]);
    }

    #[test]
    #[should_panic(expected = "ran as plain, not cuda: no driver")]
    fn a_plain_call_is_not_a_device_call() {
        Activity::parse(r#"{"site": "a.rs:1", "target": "plain", "reason": "no driver"}"#, "").assert_ran_on("cuda");
    }
}
