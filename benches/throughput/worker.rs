//! The process that runs one case in one way, and prints its sample.

use crate::case::{Case, Instance};
use crate::common::median;
use crate::measure::Way;
use serde::{Deserialize, Serialize};
use std::env;
use std::time::Instant;
use support::{Activity, observe, on_real_gpu};

/// In a worker: its case and its way, as JSON.
pub const ASSIGNMENT: &str = "OFFLOAD_BENCH_WORKER";

/// Calls are repeated until they have taken this long together, or this many have been made.
const ENOUGH_MS: f64 = 1000.0;
const ENOUGH_CALLS: usize = 9;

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
    /// The first call of a process that finds the kernels on disk.
    pub cached_start_ms: Option<f64>,
    pub registers: u32,
    pub spill_bytes: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Times {
    /// The process's first call, at MINI.
    pub start_ms: f64,
    pub call_ms: f64,
    /// Between two events on the GPU.
    pub kernel_ms: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Counters {
    pub global_sectors: u64,
    pub instructions: u64,
}

/// Whether this process was a worker, and has done its work.
pub fn work_if_assigned() -> bool {
    let Ok(assignment) = env::var(ASSIGNMENT) else { return false };
    let (case, way): (Case, Way) = serde_json::from_str(&assignment).expect("reading the assignment");
    let sample = if on_real_gpu() { timed(&case, way) } else { counted(&case, way) };
    println!("{}", serde_json::json!(sample));
    true
}

/// Also gives the call's milliseconds.
fn call(instance: &mut Instance) -> (f64, Activity) {
    observe(|| {
        let start = Instant::now();
        instance.problem.run();
        1e3 * start.elapsed().as_secs_f64()
    })
}

fn sample_of(instance: &Instance, activity: &Activity) -> Sample {
    let call = activity.calls.last().cloned().unwrap_or_default();
    Sample {
        hash: instance.problem.hash(instance.outputs),
        flops: instance.flops,
        device: call.device,
        launches: call.launches,
        bytes: call.bytes_to_device + call.bytes_to_host,
        ..Sample::default()
    }
}

fn counted(case: &Case, way: Way) -> Sample {
    let mut instance = case.instance(way == Way::Rayon);
    let (_, activity) = call(&mut instance);
    let counters = Counters {
        global_sectors: activity.total(|launch| launch.global_sectors),
        instructions: activity.total(|launch| launch.instructions),
    };
    Sample { counters: Some(counters), ..sample_of(&instance, &activity) }
}

fn timed(case: &Case, way: Way) -> Sample {
    let (start_ms, _) = call(&mut case.smallest().instance(way == Way::Rayon));
    let mut instance = case.instance(way == Way::Rayon);
    let inputs = instance.problem.saved_arrays();
    let (mut calls, mut kernels, mut first_hash) = (Vec::new(), Vec::new(), None);
    loop {
        let (call_ms, activity) = call(&mut instance);
        let sample = sample_of(&instance, &activity);
        assert_eq!(&sample.hash, first_hash.get_or_insert(sample.hash.clone()), "two calls differ");
        calls.push(call_ms);
        kernels.push(activity.calls.iter().map(|call| call.kernel_ms).sum());
        if calls.len() >= ENOUGH_CALLS || calls.iter().sum::<f64>() >= ENOUGH_MS {
            let times = Times { start_ms, call_ms: median(calls), kernel_ms: median(kernels) };
            return Sample { times: Some(times), ..sample };
        }
        instance.problem.restore(&inputs);
    }
}
