//! The benchmark suite: `cargo bench --bench throughput -- [DATASET] [KERNEL…]`. docs/performance.md describes it.
//!
//! On a real GPU, set `OFFLOAD_TEST_GPU=1`; otherwise run it under `scripts/on-sim`, for counters in place of times.

mod case;
#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod flops;
mod measure;
mod micro;
mod peers;
mod roofline;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/polybench/suite/mod.rs"]
mod suite;
mod table;

use case::{Case, DATASETS};
use indicatif::{ProgressBar, ProgressStyle};
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    if measure::work_if_assigned() {
        return Ok(());
    }
    let (datasets, mut names): (Vec<_>, Vec<_>) =
        common::arguments().into_iter().partition(|word| DATASETS.contains(&&**word));
    let default = if support::on_real_gpu() { "LARGE" } else { "SMALL" };
    let dataset = datasets.last().map_or(default, String::as_str);
    if names.is_empty() {
        names = suite::reference::kernel_names().chain(micro::NAMES).map(String::from).collect();
    }

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}")?;
    let progress = ProgressBar::new(names.len() as u64).with_style(style);
    let measure = |name: String| {
        progress.set_message(name.clone());
        measure::row(Case { name, dataset: dataset.into() })
    };
    let rows: Vec<_> = progress.wrap_iter(names.into_iter()).map(measure).collect();
    progress.finish_and_clear();

    let peers = if support::on_real_gpu() {
        table::times(&rows);
        peers::run(dataset)
    } else {
        table::counters(&rows);
        Vec::new()
    };
    peers::print(&peers);

    let folder = env::var_os("OFFLOAD_BENCH_DIR").map_or_else(|| PathBuf::from("target/bench"), PathBuf::from);
    fs::create_dir_all(&folder)?;
    let results = serde_json::json!({ "simulated": !support::on_real_gpu(), "rows": rows, "peers": peers });
    fs::write(folder.join("results.json"), serde_json::to_string_pretty(&results)?)?;
    fs::write(folder.join("counters.tsv"), table::recorded(&rows))?;
    roofline::draw(&rows, &folder.join("roofline.svg"))?;
    println!("\nWrote results.json, counters.tsv and roofline.svg to {}.", folder.display());
    Ok(())
}
