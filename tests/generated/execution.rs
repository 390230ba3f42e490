//! Runs the programs of a binary on each target, and judges what they did.

use crate::program::{Kind, Program};
use crate::settings;
use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use support::{Activity, Finished};

const PATIENCE: Duration = Duration::from_secs(180);

/// What `prelude.rs` prints on both streams when a program has agreed in all its cases.
const AGREED: &str = "the program agrees\n";

/// How a program that agreed with the plain loop ran its first case.
pub struct Agreement {
    /// Why it stayed plain, if it did on any target.
    pub reason: Option<String>,
    /// On the first target.
    pub parallelism: f64,
    /// Whether any of its cases ran on fitted kernels.
    pub is_fitted: bool,
    /// Why some case did not get the kernels of a large call.
    pub no_variant: Option<String>,
    /// Whether any of its cases panicked.
    pub panicked: bool,
    /// The longest that a call waited for the analysis, and for that and the compiler together.
    pub analysis_ms: f64,
    pub waiting_ms: f64,
}

pub struct Failure {
    /// One line.
    pub cause: String,
    pub details: String,
}

pub type Verdict<'a> = (&'a Program, Result<Agreement, Failure>);

/// A batch's binary, and the cache of the whole run.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub binary: &'a Path,
    pub common_cache: &'a Path,
}

pub fn run<'a>(programs: &[&'a Program], files: Files<'_>) -> Vec<Verdict<'a>> {
    // A process for each program blames a crash on the right one, but takes longer to start than a small program runs.
    let company = if programs[0].is_about_semantics() { programs.len() } else { 1 };
    let on_target = |target: &String| -> Vec<_> {
        let judge_all = |group| run_together(group, files, target).into_iter().zip(group);
        let name_target = |failure: Failure| Failure { cause: format!("on {target}: {}", failure.cause), ..failure };
        let finished = programs.chunks(company).flat_map(judge_all);
        finished.map(|(finished, program)| judge(program, finished).map_err(name_target)).collect()
    };
    let on_both = |first: Result<Agreement, Failure>, second: Result<Agreement, Failure>| {
        let (first, second) = (first?, second?);
        Ok(Agreement {
            analysis_ms: first.analysis_ms.max(second.analysis_ms),
            waiting_ms: first.waiting_ms.max(second.waiting_ms),
            reason: first.reason.or(second.reason),
            ..first
        })
    };
    let combine = |first: Vec<_>, second: Vec<_>| first.into_iter().zip(second).map(|(a, b)| on_both(a, b)).collect();
    let verdicts = settings::targets().iter().map(on_target).reduce(combine).expect("a target");
    programs.iter().copied().zip(verdicts).collect()
}

/// What each program left behind. The first that fails ends its process, and the rest go on in another.
fn run_together(programs: &[&Program], files: Files<'_>, target: &str) -> Vec<Finished> {
    if programs.is_empty() {
        return Vec::new();
    }
    let whole = start(programs, files, target);
    if programs.len() == 1 {
        return vec![whole];
    }
    // The simulator does not say whose mistake it caught, and a sticky one spoils all later programs.
    let ended_late = whole.failure.is_some() && whole.stdout.matches(AGREED).count() == programs.len();
    if !whole.activity.errors.is_empty() || ended_late {
        return programs
            .chunks(programs.len().div_ceil(2))
            .flat_map(|half| run_together(half, files, target))
            .collect();
    }
    let outputs = whole.stdout.split(AGREED).zip(whole.stderr.split(AGREED));
    let agreed = whole.stdout.matches(AGREED).count();
    let share = |(number, (program, (stdout, stderr))): (usize, (&&Program, (&str, &str)))| {
        let place = format!("{}:", program.file_name());
        let calls = whole.activity.calls.iter().filter(|call| call.site.contains(&place)).cloned().collect();
        Finished {
            failure: whole.failure.clone().filter(|_| number == agreed),
            activity: Activity { calls, ..Activity::default() },
            stdout: stdout.into(),
            stderr: stderr.into(),
        }
    };
    let mut shares: Vec<_> = programs.iter().zip(outputs).enumerate().map(share).collect();
    shares.extend(run_together(&programs[shares.len()..], files, target));
    shares
}

fn start(programs: &[&Program], files: Files<'_>, target: &str) -> Finished {
    let folder = tempfile::tempdir().expect("creating a temporary folder");
    let mut command = Command::new(files.binary);
    command.args(programs.iter().map(|program| program.seed.to_string())).env("RUST_BACKTRACE", "0");
    // Programs about algorithms have many leaves in common.
    let cache =
        if programs[0].kind == Kind::Algorithms { files.common_cache.into() } else { folder.path().join("cache") };
    command.env("OFFLOAD_TARGET", target).env("OFFLOAD_CACHE_DIR", cache);
    // These programs are not about the assembler, and disassembling would take longer than all else that they need.
    if programs[0].is_about_semantics() && env::var_os("OFFLOAD_SIM_CODE").is_none() {
        command.env("OFFLOAD_SIM_CODE", "ptx");
    }
    // The usual chunks of a scan are as long as these programs' arrays on the CPU.
    if programs[0].kind == Kind::Algorithms && target == "cpu" && !programs[0].seed.is_multiple_of(3) {
        command.env("OFFLOAD_FIT", "always");
    }
    support::watch(&mut command, folder.path(), PATIENCE)
}

fn judge(program: &Program, Finished { failure, activity, stdout, stderr }: Finished) -> Result<Agreement, Failure> {
    let fail = |cause: &str| Failure { cause: cause.into(), details: stderr.clone() };
    if let Some(error) = activity.errors.first() {
        return Err(fail(&format!("the simulator caught {error}")));
    }
    if let Some(failure) = failure {
        let message = stderr.lines().skip_while(|line| !line.contains("panicked at")).nth(1);
        return Err(fail(message.unwrap_or(&failure)));
    }
    let is_our_fault =
        |reason: &&str| ["bug in offload", "rejected the kernel"].iter().any(|words| reason.contains(words));
    let reasons =
        activity.calls.iter().flat_map(|call| [call.reason(), call.no_variant.as_deref().unwrap_or_default()]);
    if let Some(reason) = reasons.into_iter().find(is_our_fault) {
        return Err(Failure { cause: reason.lines().next().unwrap_or_default().into(), details: reason.into() });
    }
    // Programs about semantics work at the ends of their types whatever their inputs.
    if stdout.starts_with("panicked") && !program.is_about_semantics() {
        return Err(fail("the generator is at fault: the plain loop panics on ordinary inputs"));
    }
    let Activity { calls, mut launches, .. } = activity;
    let first = calls.first().ok_or_else(|| fail("the trace is empty"))?;
    launches.truncate(first.launches as usize);
    let on_device = first.target != "plain";
    Ok(Agreement {
        analysis_ms: calls.iter().map(|call| call.analysis_ms).fold(0.0, f64::max),
        waiting_ms: calls.iter().map(|call| call.analysis_ms + call.compile_ms).fold(0.0, f64::max),
        reason: (!on_device).then(|| first.reason().into()),
        parallelism: if on_device { Activity { launches, ..Activity::default() }.parallelism() } else { 0.0 },
        is_fitted: calls.iter().any(|call| call.fitted),
        no_variant: calls.iter().find_map(|call| call.no_variant.clone()),
        panicked: stdout.contains("panicked"),
    })
}
