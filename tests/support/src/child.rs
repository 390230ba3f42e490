//! Runs a closure in a process of its own, since the library reads its settings once.
//!
//! The child is this binary again, running the current test from its first line. There, the runs before the one that
//! it was started for return what they returned in the parent. So a test must take the same path each time, and must
//! put changes to files between two runs in [`outside_children`].

use crate::activity::Activity;
use crate::process::{CODE, Finished, watch};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, thread};
use tempfile::TempDir;

/// In a child, the folder of the run that it was started for.
const ASSIGNMENT: &str = "OFFLOAD_TEST_CHILD";
/// The command that starts a program for another processor, such as an emulator.
const RUNNER: &str = "OFFLOAD_TEST_RUNNER";
const PATIENCE: Duration = Duration::from_secs(600);

thread_local! {
    static ROOT: TempDir = tempfile::tempdir().expect("creating a temporary folder");
    static FOLDERS_MADE: Cell<usize> = const { Cell::new(0) };
}

fn assignment() -> Option<PathBuf> {
    env::var_os(ASSIGNMENT).map(PathBuf::from)
}

/// Parent and child get the same folders in the same order.
fn next_folder() -> PathBuf {
    let root = match assignment() {
        Some(run) => run.with_file_name(""),
        None => ROOT.with(|root| root.path().to_owned()),
    };
    let folder = root.join(FOLDERS_MADE.replace(FOLDERS_MADE.get() + 1).to_string());
    fs::create_dir_all(&folder).expect("creating a temporary folder");
    folder
}

/// Runs `work` in the test's own process only, and not again in each later child.
pub fn outside_children(work: impl FnOnce()) {
    if assignment().is_none() {
        work();
    }
}

/// Runs `work` with `OFFLOAD_TARGET=cuda` and an empty cache.
#[track_caller]
pub fn on_cuda<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> T) -> Run<T> {
    Child::on("cuda").run(work)
}

/// The settings of child processes. All its runs, and those of its clones, share one cache folder.
#[derive(Clone, Debug)]
pub struct Child {
    folder: PathBuf,
    binary: PathBuf,
    variables: Vec<(String, OsString)>,
    errors_expected: bool,
}

impl Child {
    /// With `OFFLOAD_TARGET=target` and an empty cache.
    pub fn on(target: &str) -> Self {
        let binary = env::current_exe().expect("finding this binary");
        let child = Self { folder: next_folder(), binary, variables: Vec::new(), errors_expected: false };
        let cache = child.cache_dir();
        child.env("OFFLOAD_TARGET", target).env("OFFLOAD_CACHE_DIR", cache)
    }

    /// Sets a variable of the environment.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Has the simulator run the PTX, which loads sooner than the machine code and has counters of its own.
    pub fn with_ptx(self) -> Self {
        self.env(CODE, "ptx")
    }

    /// Starts another build of this program.
    pub fn built_as(self, binary: impl Into<PathBuf>) -> Self {
        Self { binary: binary.into(), ..self }
    }

    /// Points the search for NVRTC at a folder that does not hold it.
    pub fn without_nvrtc(self) -> Self {
        let folder = self.folder.clone();
        self.env("OFFLOAD_NVRTC", folder)
    }

    /// Lets a run pass although the simulator reported a mistake.
    pub fn expecting_simulator_errors(self) -> Self {
        Self { errors_expected: true, ..self }
    }

    /// A temporary path that is the same in the test and in its children.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The disk cache.
    pub fn cache_dir(&self) -> PathBuf {
        self.path("cache")
    }

    /// Runs `work` in a new process. Fails if it panics, or if the simulator catches a mistake.
    #[track_caller]
    pub fn run<T: Serialize + DeserializeOwned>(&self, work: impl FnOnce() -> T) -> Run<T> {
        let folder = next_folder();
        let value_file = folder.join("value");
        let Finished { failure, activity, stdout, stderr } = match assignment() {
            None => self.start(&folder),
            Some(assigned) if assigned == folder => {
                // The harness must not see a panic: under `#[should_panic]` it would report success.
                let Ok(value) = panic::catch_unwind(AssertUnwindSafe(work)) else { process::exit(101) };
                let value = postcard::to_allocvec(&value).expect("encoding a child's value");
                fs::write(value_file, value).expect("writing a child's value");
                process::exit(0)
            }
            Some(_) => Finished::read(&folder),
        };
        assert!(self.errors_expected || activity.errors.is_empty(), "the simulator caught {:#?}", activity.errors);
        if let Some(failure) = failure {
            panic!("the child failed ({failure}):\n{stderr}");
        }
        let value = fs::read(value_file).expect("the child never reached its closure");
        Run { value: postcard::from_bytes(&value).expect("decoding a child's value"), activity, stdout, stderr }
    }

    fn start(&self, folder: &Path) -> Finished {
        let runner = env::var(RUNNER).unwrap_or_default();
        let mut words = runner.split_whitespace().map(OsStr::new).chain([self.binary.as_os_str()]);
        let mut command = Command::new(words.next().expect("the binary is among the words"));
        command.args(words);
        // The test harness names each thread after its test; a benchmark has no harness.
        match thread::current().name().expect("children are started from a test's own thread") {
            "main" => command.args(env::args_os().skip(1)),
            test => command.args([test, "--exact", "--include-ignored", "--nocapture"]),
        };
        let finished = watch(command.envs(self.variables.clone()).env(ASSIGNMENT, folder), folder, PATIENCE);
        if finished.failure.is_none() {
            eprint!("{}", finished.stderr);
        }
        finished
    }
}

/// A finished child. It dereferences to its [`Activity`].
#[derive(Clone, Debug)]
pub struct Run<T> {
    /// What the closure returned.
    pub value: T,
    /// Everything that the process recorded.
    pub activity: Activity,
    /// Its standard output, with the test harness's lines.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl<T> Deref for Run<T> {
    type Target = Activity;

    fn deref(&self) -> &Activity {
        &self.activity
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_children_see_earlier_values_and_their_own_settings() {
        let child = Child::on("plain");
        let first = child.run(process::id).value;
        outside_children(|| fs::write(child.path("writer"), process::id().to_string()).unwrap());
        let second = child.clone().env("OFFLOAD_TARGET", "cpu").run(|| (first, env::var("OFFLOAD_TARGET").unwrap()));
        assert_ne!(first, process::id());
        assert_eq!(second.value, (first, "cpu".into()));
        assert_eq!(fs::read_to_string(child.path("writer")).unwrap(), process::id().to_string());
    }

    #[test]
    #[should_panic(expected = "trouble inside")]
    fn a_panic_in_the_child_fails_the_test() {
        on_cuda::<()>(|| panic!("trouble inside"));
    }

    #[test]
    #[should_panic(expected = "the simulator caught")]
    fn a_simulator_error_fails_the_test() {
        on_cuda(|| fs::write(env::var(crate::activity::REPORT).unwrap(), r#"{"error": "race"}"#).unwrap());
    }
}
