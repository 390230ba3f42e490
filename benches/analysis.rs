//! What the first call costs, and what it buys, beside PPCG: `scripts/on-sim cargo bench --bench analysis -- [KERNEL…]`.
//!
//! Each PolyBench kernel runs once at SMALL in a new process with an empty cache. PPCG's times, from
//! `tests/polybench/data/ppcg.tsv`, were not taken in the same run. The argument `large` times regions of
//! hundreds of statements or a dozen nested loops instead.

mod common;
#[path = "../tests/compiler/large.rs"]
mod large;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/polybench/suite/mod.rs"]
mod suite;

use suite::reference::{self, Dataset};

const TIMES: [&str; 3] = ["analysis", "PPCG's analysis (imath-32)", "NVRTC"];

fn main() {
    if common::arguments() == ["large"] { large_regions() } else { polybench() }
}

fn large_regions() {
    println!("| region | target | analysis ms | NVRTC ms | peak MiB |\n|---|---|--:|--:|--:|");
    for (name, region) in large::REGIONS {
        let run = support::on_cuda(|| {
            region();
            let status = std::fs::read_to_string("/proc/self/status").expect("reading this process's status");
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
        });
        let (call, mebibytes) = (run.call(), run.value.expect("the status has a peak") / 1024);
        println!("| {name} | {} | {:.0} | {:.0} | {mebibytes} |", call.target, call.analysis_ms, call.compile_ms);
    }
}

fn polybench() {
    let header = ["launches", "PPCG's launches", "parallelism", "PPCG's most threads"];
    println!("| kernel | {} ms | {} |", TIMES.join(" ms | "), header.join(" | "));
    println!("|---|{}", "--:|".repeat(TIMES.len() + header.len()));
    let mut rows = Vec::new();
    for kernel in common::kernels(common::arguments()) {
        let run = support::on_cuda(|| Dataset::find(&kernel, "SMALL").problem().run());
        run.assert_ran_on("cuda");
        let (call, ppcg) = (run.call(), |column| reference::ppcg(&kernel, column));
        let times = [call.analysis_ms, ppcg("analysis_ms_isl027_imath32") as f64, call.compile_ms];
        let parallelism = if support::on_real_gpu() { "-".into() } else { format!("{:.0}", run.parallelism()) };
        println!(
            "| {kernel} | {} | {} | {} | {parallelism} | {} |",
            times.map(|time| format!("{time:.0}")).join(" | "),
            call.launches,
            ppcg("launches_small"),
            ppcg("max_working_threads_small")
        );
        rows.push((kernel, times));
    }
    println!();
    for (column, name) in TIMES.iter().enumerate() {
        let median = common::median(rows.iter().map(|(_, times)| times[column]).collect());
        let (kernel, worst) = rows.iter().max_by(|a, b| a.1[column].total_cmp(&b.1[column])).expect("a kernel ran");
        println!("{name}: median {median:.0} ms, worst {:.0} ms ({kernel})", worst[column]);
    }
}
