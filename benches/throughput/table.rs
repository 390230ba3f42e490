//! The results as Markdown.

use crate::measure::{Row, Sample};

pub fn times(rows: &[Row]) {
    let of = |sample: &Sample| sample.times.unwrap_or_default();
    println!(
        "| kernel | plain ms | rayon ms | call ms | kernel ms | GB/s | GFLOP/s | kernel ms, PPCG's strategy | \
         cold start ms | cached start ms |\n|---|{}",
        "--:|".repeat(9)
    );
    for row in rows {
        let (own, rayon) = (of(&row.offload), row.rayon.as_ref().map(|sample| format!("{:.2}", of(sample).call_ms)));
        let [gigabytes, gigaflops] = [row.offload.bytes as f64, row.offload.flops].map(|all| all / own.kernel_ms / 1e6);
        println!(
            "| {} | {:.2} | {} | {:.2} | {:.3} | {gigabytes:.1} | {gigaflops:.1} | {:.3} | {:.0} | {:.1} |",
            row.case.name,
            of(&row.plain).call_ms,
            rayon.unwrap_or_default(),
            own.call_ms,
            own.kernel_ms,
            of(&row.ppcg_strategy).kernel_ms,
            own.start_ms,
            row.cached_start_ms.unwrap_or_default(),
        );
    }
    println!("\nOn {}.", rows.iter().find_map(|row| row.offload.device.as_deref()).unwrap_or_default());
    print_mean(rows, "speed-up over the plain loop, with copies", |row| {
        of(&row.plain).call_ms / of(&row.offload).call_ms
    });
    print_mean(rows, "kernels' speed-up over PPCG's strategy", |row| {
        of(&row.ppcg_strategy).kernel_ms / of(&row.offload).kernel_ms
    });
}

pub fn counters(rows: &[Row]) {
    println!(
        "| kernel | launches | with PPCG's strategy | global sectors | with PPCG's strategy | instructions | \
         registers | spilled bytes |\n|---|{}",
        "--:|".repeat(7)
    );
    for row @ Row { offload, ppcg_strategy, registers, spill_bytes, .. } in rows {
        println!(
            "| {} | {} | {} | {} | {} | {} | {registers} | {spill_bytes} |",
            row.case.name,
            offload.launches,
            ppcg_strategy.launches,
            sectors(offload),
            sectors(ppcg_strategy),
            offload.counters.unwrap_or_default().instructions,
        );
    }
    println!("\nThese are the simulator's counters, not measurements of a GPU.");
    print_mean(rows, "launches over those of PPCG's strategy", |row| {
        row.offload.launches as f64 / row.ppcg_strategy.launches as f64
    });
    print_mean(rows, "sectors over those of PPCG's strategy", |row| {
        sectors(&row.offload) as f64 / sectors(&row.ppcg_strategy) as f64
    });
}

/// In the form of `tests/polybench/data/counters.tsv`.
pub fn recorded(rows: &[Row]) -> String {
    let line = |Row { case, offload, ppcg_strategy: baseline, .. }: &Row| {
        let figures = [offload.launches, baseline.launches, sectors(offload), sectors(baseline)];
        format!("{}\t{}\n", case.name, figures.map(|figure| figure.to_string()).join("\t"))
    };
    let counted = rows.iter().filter(|row| row.case.is_polybench() && row.offload.counters.is_some());
    format!("kernel\tlaunches\tbaseline_launches\tsectors\tbaseline_sectors\n{}", counted.map(line).collect::<String>())
}

fn sectors(sample: &Sample) -> u64 {
    sample.counters.unwrap_or_default().global_sectors
}

fn print_mean(rows: &[Row], what: &str, ratio: impl Fn(&Row) -> f64) {
    let logs: Vec<f64> = rows.iter().filter(|row| row.case.is_polybench()).map(|row| ratio(row).ln()).collect();
    if !logs.is_empty() {
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        println!("Geometric mean of the {what}, for {} of PolyBench's kernels: {mean:.3}", logs.len());
    }
}
