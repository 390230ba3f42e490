//! PolyBench on the device against the plain loop: `cargo bench --bench throughput -- [DATASET] [KERNEL…]`.
//!
//! The dataset is MINI, SMALL, MEDIUM or LARGE (the default). A time is that of a whole call with its transfers, once
//! the kernel is compiled. Every result is checked against the C original's.
//! On a real GPU, set `OFFLOAD_TEST_GPU=1`; otherwise run it under `scripts/on-sim`.

mod common;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/polybench/suite/mod.rs"]
mod suite;

use std::time::Instant;
use suite::reference::Dataset;
use support::Child;

const DATASETS: [&str; 4] = ["MINI", "SMALL", "MEDIUM", "LARGE"];

/// Calls are repeated until they have taken this long together, or this many have been made.
const ENOUGH_SECONDS: f64 = 1.0;
const ENOUGH_CALLS: usize = 9;

fn main() {
    let (datasets, named): (Vec<_>, _) = common::arguments().into_iter().partition(|word| DATASETS.contains(&&**word));
    let dataset = datasets.last().map_or("LARGE", String::as_str);
    println!("| kernel ({dataset}) | plain ms | device ms | speed-up | launches | MB in | MB out |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let (mut speedups, mut device) = (Vec::new(), None);
    for kernel in common::kernels(named) {
        let [plain, offloaded] = ["plain", "cuda"].map(|target| {
            let run = Child::on(target).run(|| median_milliseconds(&kernel, dataset));
            run.assert_ran_on(target);
            run
        });
        let (call, speedup) = (offloaded.calls.last().expect("a call was made"), plain.value / offloaded.value);
        let [to_device, to_host] = [call.bytes_to_device, call.bytes_to_host].map(|bytes| bytes as f64 / 1e6);
        println!(
            "| {kernel} | {:.2} | {:.2} | {speedup:.2} | {} | {to_device:.1} | {to_host:.1} |",
            plain.value, offloaded.value, call.launches
        );
        speedups.push(speedup);
        device.clone_from(&call.device);
    }
    let mean = (speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64).exp();
    println!("\nGeometric mean of the speed-ups: {mean:.2}, on {}.", device.unwrap_or_default());
    if !support::on_real_gpu() {
        println!("The simulator's times say nothing about a GPU's.");
    }
}

fn median_milliseconds(kernel: &str, dataset: &str) -> f64 {
    Dataset::find(kernel, "MINI").problem().run();
    let dataset = Dataset::find(kernel, dataset);
    let mut seconds = Vec::new();
    while seconds.len() < ENOUGH_CALLS && seconds.iter().sum::<f64>() < ENOUGH_SECONDS {
        let mut problem = dataset.problem();
        let start = Instant::now();
        problem.run();
        seconds.push(start.elapsed().as_secs_f64());
        assert_eq!(problem.hash(dataset.outputs), dataset.hash, "{kernel} differs from the C original");
    }
    1e3 * common::median(seconds)
}
