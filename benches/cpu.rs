//! PolyBench on the CPU target against the plain loop: `cargo bench --bench cpu -- [DATASET] [alone] [KERNEL…]`.
//!
//! The dataset is MINI, SMALL, MEDIUM or LARGE (the default). `alone` leaves out the plain loop, which takes minutes.
//! Every result is checked against the C original's.

mod common;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/polybench/suite/mod.rs"]
mod suite;

use std::time::Instant;
use suite::reference::Dataset;
use support::Child;

const DATASETS: [&str; 4] = ["MINI", "SMALL", "MEDIUM", "LARGE"];
/// Calls are repeated until they and their inputs have taken this long, or this many have been made.
const ENOUGH_SECONDS: f64 = 1.0;
const ENOUGH_CALLS: usize = 9;

fn main() {
    let (words, named): (Vec<_>, _) =
        common::arguments().into_iter().partition(|word| word == "alone" || DATASETS.contains(&&**word));
    let dataset = words.iter().find(|word| *word != "alone").map_or("LARGE", String::as_str);
    println!("| kernel ({dataset}) | plain ms | cpu ms | speed-up | analysis and compile ms |\n|---|--:|--:|--:|--:|");
    let (mut speedups, mut starts) = (Vec::new(), Vec::new());
    for kernel in common::kernels(named) {
        let measure = |target: &str| {
            let run = Child::on(target).run(|| median_milliseconds(&kernel, dataset));
            run.assert_ran_on(target);
            (run.value, run.calls[0].analysis_ms + run.calls[0].compile_ms)
        };
        let (cpu, start) = measure("cpu");
        let plain = if words.iter().any(|word| word == "alone") { f64::NAN } else { measure("plain").0 };
        println!("| {kernel} | {plain:.1} | {cpu:.1} | {:.2} | {start:.0} |", plain / cpu);
        speedups.push(plain / cpu);
        starts.push(start);
    }
    let mean = (speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64).exp();
    println!(
        "\nGeometric mean of the speed-ups: {mean:.2}. Median analysis and compile: {:.0} ms.",
        common::median(starts)
    );
}

fn median_milliseconds(kernel: &str, dataset: &str) -> f64 {
    Dataset::find(kernel, "MINI").problem().run();
    let (dataset, begun, mut seconds) = (Dataset::find(kernel, dataset), Instant::now(), Vec::new());
    while seconds.len() < ENOUGH_CALLS && begun.elapsed().as_secs_f64() < ENOUGH_SECONDS {
        let mut problem = dataset.problem();
        let start = Instant::now();
        problem.run();
        seconds.push(start.elapsed().as_secs_f64());
        assert_eq!(problem.hash(dataset.outputs), dataset.hash, "{kernel} differs from the C original");
    }
    1e3 * common::median(seconds)
}
