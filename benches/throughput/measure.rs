//! Runs a case in each way, every one in a process of its own, and checks that the results agree.

use crate::case::Case;
use crate::common::median;
use serde::{Deserialize, Serialize};
use std::env;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use support::{Activity, observe, on_real_gpu};

/// In a worker: its case, and whether it uses rayon.
const ASSIGNMENT: &str = "OFFLOAD_BENCH_WORKER";
const PATIENCE: Duration = Duration::from_secs(3600);

/// Calls are repeated until they have taken this long together, or this many have been made.
const ENOUGH_MS: f64 = 1000.0;
const ENOUGH_CALLS: usize = 9;

#[derive(Serialize)]
pub struct Row {
    pub case: Case,
    pub plain: Sample,
    pub rayon: Option<Sample>,
    pub offload: Sample,
    /// This compiler, limited to PPCG's strategy.
    pub ppcg_strategy: Sample,
    /// The first call of a process that finds the kernels on disk.
    pub cached_start_ms: Option<f64>,
    pub registers: u32,
    pub spill_bytes: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    pub hash: String,
    pub flops: f64,
    pub device: Option<String>,
    pub launches: u64,
    /// Copied in and out, which is also the least that the kernels can move.
    pub bytes: u64,
    /// Only on a GPU.
    pub times: Option<Times>,
    /// Only on the simulator.
    pub counters: Option<Counters>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Times {
    /// The process's first call, at MINI.
    pub start_ms: f64,
    pub call_ms: f64,
    pub kernel_ms: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counters {
    pub global_sectors: u64,
    pub instructions: u64,
}

pub fn row(case: Case) -> Row {
    let folder = tempfile::tempdir().expect("creating a temporary folder");
    let (cache, dump) = (folder.path().join("cache"), folder.path().join("dump"));
    let run = |case: &Case, rayon, target, more: &[(&str, &Path)]| in_worker(case, rayon, target, &cache, more);
    let plain = run(&case, false, "plain", &[]);
    let rayon = (!case.is_polybench()).then(|| run(&case, true, "plain", &[]));
    let offload = run(&case, false, "cuda", &[("OFFLOAD_DUMP", &dump)]);
    let ppcg_strategy = run(&case, false, "cuda", &[("OFFLOAD_STRATEGY", Path::new("ppcg"))]);
    let cached = on_real_gpu().then(|| run(&smallest(&case), false, "cuda", &[]));

    let expected = case.reference().unwrap_or(&plain.hash);
    for sample in [&plain, &offload, &ppcg_strategy].into_iter().chain(&rayon) {
        assert_eq!(sample.hash, expected, "{} gave a wrong result", case.name);
    }
    let kernels = support::dumped_resources(&dump);
    Row {
        registers: kernels.iter().map(|kernel| kernel.registers).max().unwrap_or(0),
        spill_bytes: kernels.iter().map(|kernel| kernel.spill_bytes).sum(),
        cached_start_ms: cached.and_then(|sample| Some(sample.times?.start_ms)),
        case,
        plain,
        rayon,
        offload,
        ppcg_strategy,
    }
}

fn smallest(case: &Case) -> Case {
    Case { dataset: "MINI".into(), ..case.clone() }
}

fn in_worker(case: &Case, rayon: bool, target: &str, cache: &Path, more: &[(&str, &Path)]) -> Sample {
    let folder = tempfile::tempdir().expect("creating a temporary folder");
    let mut command = Command::new(env::current_exe().expect("finding this binary"));
    command.env(ASSIGNMENT, serde_json::json!([case, rayon]).to_string());
    command.env("OFFLOAD_TARGET", target).env("OFFLOAD_CACHE_DIR", cache).envs(more.iter().copied());
    let finished = support::watch(&mut command, folder.path(), PATIENCE);
    assert!(finished.failure.is_none(), "{} failed on {target}:\n{}", case.name, finished.stderr);
    assert!(finished.activity.errors.is_empty(), "the simulator caught {:#?}", finished.activity.errors);
    if !rayon {
        finished.activity.assert_ran_on(target);
    }
    serde_json::from_str(&finished.stdout).expect("reading a worker's sample")
}

/// Whether this process was a worker, and has done its work.
pub fn work_if_assigned() -> bool {
    let Ok(assignment) = env::var(ASSIGNMENT) else { return false };
    let (case, rayon): (Case, bool) = serde_json::from_str(&assignment).expect("reading the assignment");
    let sample = if on_real_gpu() { timed(&case, rayon) } else { counted(&case, rayon) };
    println!("{}", serde_json::json!(sample));
    true
}

fn once(case: &Case, rayon: bool) -> (Sample, Activity, f64) {
    let mut instance = case.instance(rayon);
    let (elapsed, activity) = observe(|| {
        let start = Instant::now();
        instance.problem.run();
        start.elapsed()
    });
    let call = activity.calls.last().cloned().unwrap_or_default();
    let sample = Sample {
        hash: instance.problem.hash(instance.outputs),
        flops: instance.flops,
        device: call.device,
        launches: call.launches,
        bytes: call.bytes_to_device + call.bytes_to_host,
        ..Sample::default()
    };
    (sample, activity, 1e3 * elapsed.as_secs_f64())
}

fn counted(case: &Case, rayon: bool) -> Sample {
    let (sample, activity, _) = once(case, rayon);
    let counters = Counters {
        global_sectors: activity.total(|launch| launch.global_sectors),
        instructions: activity.total(|launch| launch.instructions),
    };
    Sample { counters: Some(counters), ..sample }
}

fn timed(case: &Case, rayon: bool) -> Sample {
    let (_, _, start_ms) = once(&smallest(case), rayon);
    let (mut calls, mut kernels, mut first_hash) = (Vec::new(), Vec::new(), None);
    loop {
        let (sample, activity, call_ms) = once(case, rayon);
        assert_eq!(&sample.hash, first_hash.get_or_insert(sample.hash.clone()), "two calls differ");
        calls.push(call_ms);
        kernels.push(activity.calls.iter().map(|call| call.kernel_ms).sum());
        if calls.len() >= ENOUGH_CALLS || calls.iter().sum::<f64>() >= ENOUGH_MS {
            return Sample {
                times: Some(Times { start_ms, call_ms: median(calls), kernel_ms: median(kernels) }),
                ..sample
            };
        }
    }
}
