//! The benchmark suite: `cargo bench --bench throughput -- --help`. docs/internals/benchmarks.md describes it.
//!
//! On a real GPU, set `OFFLOAD_TEST_GPU=1`; otherwise run it under `scripts/on-sim`, for counters in place of times.

mod case;
#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../common/mod.rs"]
mod common;
#[path = "../common/flops.rs"]
mod flops;
mod measure;
mod micro;
mod peers;
mod results;
mod roofline;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/polybench/suite/mod.rs"]
mod suite;
mod table;
mod worker;

use case::{Case, DATASETS};
use clap::{Parser, ValueEnum};
use measure::{Bench, Way};
use rayon::iter::{ParallelBridge, ParallelIterator};
use results::Results;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

/// Measures kernels on the GPU, and then the baselines. Each figure is printed and saved as soon as it is known.
#[derive(Parser)]
struct Options {
    /// MINI, SMALL, MEDIUM or LARGE, and the kernels to run [default: all, at LARGE on a GPU and else at SMALL]
    #[arg(value_name = "DATASET|KERNEL")]
    words: Vec<String>,
    /// The slow baselines to leave out, with commas
    #[arg(long, value_delimiter = ',')]
    without: Vec<Baseline>,
    /// Also time cuBLAS, CuPy and Numba
    #[arg(long)]
    peers: bool,
    /// Leave out whatever has not finished after this many seconds
    #[arg(long, default_value_t = 86_400)]
    seconds: u32,
    /// The folder for the results [default: OFFLOAD_BENCH_DIR, or else target/bench]
    #[arg(long)]
    out: Option<PathBuf>,
    /// Cargo adds this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Baseline {
    /// The loop as it is written, on one core
    Plain,
    /// This compiler, limited to PPCG's strategy
    Ppcg,
}

fn main() -> ExitCode {
    if worker::work_if_assigned() {
        return ExitCode::SUCCESS;
    }
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("throughput: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let cases = options.cases()?;
    let folder = options.out.clone().or(env::var_os("OFFLOAD_BENCH_DIR").map(PathBuf::from));
    let mut results = Results::create(folder.unwrap_or("target/bench".into()), &cases)?;
    let bench = Bench { deadline: Instant::now() + Duration::from_secs(options.seconds.into()) };

    // The figures that matter most come first, in case time runs out.
    for case in &cases {
        if !case.is_polybench() {
            results.add(case, Way::Rayon, bench.measure(case, Way::Rayon))?;
        }
        results.add(case, Way::Offload, bench.measure(case, Way::Offload))?;
    }
    if options.peers {
        results.add_peers(peers::run(&cases[0].dataset, bench.time_left()))?;
    }
    if !options.without.contains(&Baseline::Plain) {
        plain_loops_side_by_side(&bench, &cases, &mut results)?;
    }
    if !options.without.contains(&Baseline::Ppcg) {
        for case in &cases {
            results.add(case, Way::PpcgStrategy, bench.measure(case, Way::PpcgStrategy))?;
        }
    }
    results.conclude()
}

/// On half of the processors, so that no two loops share a core.
fn plain_loops_side_by_side(bench: &Bench, cases: &[Case], results: &mut Results) -> Result<(), Box<dyn Error>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread::available_parallelism()?.get().div_ceil(2));
    let results = Mutex::new(results);
    let measure = |case: &Case| {
        let measured = bench.measure(case, Way::Plain);
        results.lock().expect("saving does not panic").add(case, Way::Plain, measured)
    };
    Ok(pool.build()?.install(|| cases.iter().par_bridge().try_for_each(measure))?)
}

impl Options {
    /// Never empty.
    fn cases(&self) -> Result<Vec<Case>, String> {
        let (datasets, mut names): (Vec<&str>, Vec<&str>) =
            self.words.iter().map(String::as_str).partition(|word| DATASETS.contains(word));
        let default = if support::on_real_gpu() { "LARGE" } else { "SMALL" };
        let dataset = *datasets.last().unwrap_or(&default);
        let known: Vec<&str> = suite::reference::kernel_names().chain(micro::NAMES).collect();
        if let Some(unknown) = names.iter().find(|name| !known.contains(name)) {
            return Err(format!("{unknown} is none of {}, {}", DATASETS.join(", "), known.join(", ")));
        }
        if names.is_empty() {
            names = known;
        }
        Ok(names.into_iter().map(|name| Case { name: name.into(), dataset: dataset.into() }).collect())
    }
}
