//! Runs each program in a process of its own, so that a crash or a poisoned device is blamed on the right one.

use crate::program::{self, Batch, Program};
use crate::settings;
use crate::toolchain::Toolchain;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;
use support::{Activity, Finished};

const PATIENCE: Duration = Duration::from_secs(180);

/// How a program that agreed with the plain loop ran its first case.
pub struct Agreement {
    /// Why it stayed plain, if it did.
    pub reason: Option<String>,
    pub parallelism: f64,
    /// Whether any of its cases panicked.
    pub panicked: bool,
}

pub type Verdict<'a> = (&'a Program, Result<Agreement, String>);

/// Builds the programs, unless `prebuilt` holds their binaries.
pub fn run_all<'a>(programs: &'a [Program], prebuilt: Option<&Path>) -> Vec<Verdict<'a>> {
    let toolchain = prebuilt.is_none().then(Toolchain::find);
    let queue = Mutex::new(program::batches(programs).into_iter());
    let next = || queue.lock().unwrap().next();
    let run = |batch: Batch<'a>| match (&toolchain, prebuilt) {
        (Some(toolchain), _) => build_and_run(toolchain, &batch.programs),
        (None, folder) => run_each(&batch.programs, &folder.expect("binaries are built or given").join(batch.name())),
    };
    let work = || std::iter::from_fn(next).flat_map(run).collect::<Vec<_>>();
    let mut verdicts: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    verdicts.sort_by_key(|(program, _)| program.seed);
    verdicts
}

/// A batch that does not compile is halved until the guilty programs stand alone.
fn build_and_run<'a>(toolchain: &Toolchain, programs: &[&'a Program]) -> Vec<Verdict<'a>> {
    let folder = tempfile::tempdir().expect("creating a temporary folder");
    match (toolchain.build(&Batch { programs: programs.to_vec() }, folder.path()), programs) {
        (Ok(binary), _) => run_each(programs, &binary),
        (Err(errors), [program]) => vec![(program, Err(format!("it does not compile:\n{errors}")))],
        (Err(_), _) => {
            programs.chunks(programs.len().div_ceil(2)).flat_map(|half| build_and_run(toolchain, half)).collect()
        }
    }
}

fn run_each<'a>(programs: &[&'a Program], binary: &Path) -> Vec<Verdict<'a>> {
    let run = |&program: &&'a Program| {
        let on_target = |target: &str| {
            let folder = tempfile::tempdir().expect("creating a temporary folder");
            let mut command = Command::new(binary);
            command.arg(program.seed.to_string()).env("RUST_BACKTRACE", "0");
            command.env("OFFLOAD_TARGET", target).env("OFFLOAD_CACHE_DIR", folder.path().join("cache"));
            judge(support::watch(&mut command, folder.path(), PATIENCE))
                .map_err(|failure| format!("on {target}: {failure}"))
        };
        // The figures are those of the first target.
        let verdict = settings::targets()
            .iter()
            .map(|target| on_target(target))
            .collect::<Result<Vec<_>, _>>()
            .map(|mut all| all.remove(0));
        // A long run should not keep its failures to itself until the end.
        if verdict.is_err() {
            eprintln!("program {} failed", program.seed);
        }
        (program, verdict)
    };
    programs.iter().map(run).collect()
}

fn judge(Finished { failure, activity, stdout, stderr }: Finished) -> Result<Agreement, String> {
    if let Some(error) = activity.errors.first() {
        return Err(format!("the simulator caught {error}\n{stderr}"));
    }
    if let Some(failure) = failure {
        return Err(format!("{failure}\n{stderr}"));
    }
    if let Some(call) = activity
        .calls
        .iter()
        .find(|call| ["bug in offload", "rejected the kernel"].iter().any(|words| call.reason().contains(words)))
    {
        return Err(call.reason().into());
    }
    if stdout.starts_with("panicked") {
        return Err("the generator is at fault: the plain loop panics on ordinary inputs".into());
    }
    let Activity { calls, mut launches, .. } = activity;
    let first = calls.first().ok_or("the trace is empty")?;
    launches.truncate(first.launches as usize);
    let on_device = first.target != "plain";
    Ok(Agreement {
        reason: (!on_device).then(|| first.reason().into()),
        parallelism: if on_device { Activity { launches, ..Activity::default() }.parallelism() } else { 0.0 },
        panicked: stdout.contains("panicked"),
    })
}
