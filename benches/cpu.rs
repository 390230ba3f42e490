//! PolyBench on the CPU target against the plain loop: `cargo bench --bench cpu -- [DATASET] [alone] [KERNEL…]`.
//!
//! The dataset is MINI, SMALL, MEDIUM or LARGE (the default). `alone` leaves out the plain loop, which takes minutes.
//! Every result is checked against the C original's. `scripts/bench-cpu` adds the plain loop of a build for this CPU.

mod common;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/polybench/suite/mod.rs"]
mod suite;

use std::env;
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
    let is_alone = words.iter().any(|word| word == "alone");
    let native = env::var_os("OFFLOAD_BENCH_NATIVE");
    println!(
        "| kernel | plain ms | native ms | cpu ms | speed-up | analysis and compile ms |\n|---|--:|--:|--:|--:|--:|"
    );
    let (mut speedups, mut starts) = (Vec::new(), Vec::new());
    for kernel in common::kernels(named) {
        let measure = |child: Child, target: &str| {
            let run = child.run(|| median_milliseconds(&kernel, dataset));
            run.assert_ran_on(target);
            (run.value, run.calls[0].analysis_ms + run.calls[0].compile_ms)
        };
        let (cpu, start) = measure(Child::on("cpu"), "cpu");
        let plain = if is_alone { f64::NAN } else { measure(Child::on("plain"), "plain").0 };
        let native = native.as_ref().map_or(f64::NAN, |binary| measure(Child::on("plain").built_as(binary), "plain").0);
        println!("| {kernel} | {plain:.1} | {native:.1} | {cpu:.1} | {:.1} | {start:.0} |", plain / cpu);
        speedups.push([plain / cpu, native / cpu]);
        starts.push(start);
    }
    let [plain, native] = [0, 1]
        .map(|column| (speedups.iter().map(|speedup| speedup[column].ln()).sum::<f64>() / speedups.len() as f64).exp());
    println!(
        "\nAt {dataset}, the geometric mean of the speed-ups is {plain:.2}, and {native:.2} over the native build."
    );
    println!("Analysis and compile take {:.0} ms for the median kernel.", common::median(starts));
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
