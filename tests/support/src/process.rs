//! Runs a program with its trace, report and output going to one folder.

use crate::activity::{Activity, REPORT, TRACE};
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) const CODE: &str = "OFFLOAD_SIM_CODE";

/// What a program left behind.
#[derive(Clone, Debug)]
pub struct Finished {
    /// How it ended, unless it succeeded.
    pub failure: Option<String>,
    /// Its trace and the simulator's report.
    pub activity: Activity,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Finished {
    pub(crate) fn read(folder: &Path) -> Self {
        let text = |name| fs::read(folder.join(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (stdout, stderr) =
            (text("stdout").expect("reading a program's output"), text("stderr").expect("reading a program's output"));
        let mut activity = Activity::read(&folder.join("trace"), &folder.join("report"));
        // Oclgrind prints each mistake on the line before the name of the kernel, and lets the program go on.
        let lines: Vec<&str> = stderr.lines().collect();
        activity
            .errors
            .extend(lines.windows(2).filter(|pair| pair[1].starts_with("\tKernel: ")).map(|pair| pair[0].into()));
        Self { failure: text("failure").ok(), activity, stdout, stderr }
    }
}

/// Runs `command` with its records in the empty `folder`. After `patience` it is taken to hang, and is ended.
///
/// The simulator runs the machine code, unless `OFFLOAD_SIM_CODE` is set for the command or for this process.
pub fn watch(command: &mut Command, folder: &Path, patience: Duration) -> Finished {
    let file = |name| File::create(folder.join(name)).expect("creating a file for a program's output");
    command.env(TRACE, folder.join("trace")).env(REPORT, folder.join("report"));
    let of_command = command.get_envs().find(|(name, _)| *name == CODE).and_then(|(_, code)| code.map(OsString::from));
    let code = of_command.or_else(|| env::var_os(CODE)).unwrap_or("cubin".into());
    command.env(CODE, &code).stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr"));
    let mut process = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let started = Instant::now();
    let failure = loop {
        if let Some(status) = process.try_wait().expect("waiting for a program") {
            break (!status.success()).then(|| status.to_string());
        }
        if started.elapsed() > patience {
            process.kill().and_then(|()| process.wait()).expect("ending a program");
            break Some(format!("still running after {patience:?}"));
        }
        thread::sleep(Duration::from_millis(5));
    };
    if let Some(failure) = failure {
        fs::write(folder.join("failure"), failure).expect("recording a failure");
    }
    let finished = Finished::read(folder);
    assert!(
        finished.activity.launches.iter().all(|launch| *launch.code == code),
        "the simulator did not run the {code:?}"
    );
    finished
}
