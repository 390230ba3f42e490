//! The simulator's counters, against this compiler limited to PPCG's strategy.
//!
//! Each kernel's own test holds it to its row of `data/counters.tsv`, so the means of that table need no run.

use crate::checks::run_dataset;
use crate::suite::reference::{kernel_names, recorded};
use std::path::Path;
use support::{Activity, Child};

const PRODUCTS: [&str; 6] = ["gemm", "2mm", "3mm", "syrk", "syr2k", "covariance"];

/// Another NVRTC may order loads differently.
const SLACK: f64 = 1.05;

pub fn assert_counters_hold(kernel: &str, small: &Activity) {
    assert!(small.call().launches <= recorded(kernel, "launches"), "{} launches", small.call().launches);
    let (sectors, limit) = (sectors(small), recorded(kernel, "sectors"));
    assert!(sectors as f64 <= SLACK * limit as f64, "{sectors} global sectors, where {limit} are recorded");
}

pub fn assert_registers_are_well_used(kernel: &str, dump: &Path) {
    let kernels = support::dumped_resources(dump);
    assert_eq!(kernels.len(), support::dumped_file(dump, "kernels.ptx").matches(".entry ").count());
    assert!(kernels.iter().all(|each| each.registers > 0 && each.spill_bytes == 0), "{kernels:?}");
    if PRODUCTS.contains(&kernel) {
        let mapped = support::dumped_file(dump, "mapped.txt");
        assert!(mapped.split("kernel ").any(has_a_register_tile), "no register tile in\n{mapped}");
    }
}

/// Whether each thread takes several points along both x and y, and keeps their sums in registers.
fn has_a_register_tile(mapped: &str) -> bool {
    let repeats = |axis: &str| {
        let (tile, rest) = mapped.split_once(&format!("{axis} (tile "))?.1.split_once(", ")?;
        Some(tile.parse::<u32>().ok()? / rest.split_once(' ')?.0.parse::<u32>().ok()?)
    };
    repeats("x") > Some(1) && repeats("y") > Some(1) && mapped.contains("  register ")
}

fn sectors(activity: &Activity) -> u64 {
    activity.total(|launch| launch.global_sectors)
}

#[test]
fn sectors_and_launches_are_two_thirds_of_the_baseline_at_most() {
    for counter in ["sectors", "launches"] {
        let ratio = |kernel| recorded(kernel, counter) as f64 / recorded(kernel, &format!("baseline_{counter}")) as f64;
        let mean = (kernel_names().map(|kernel| ratio(kernel).ln()).sum::<f64>() / kernel_names().count() as f64).exp();
        assert!(mean <= 2.0 / 3.0, "the geometric mean of the {counter} is {mean:.3} of the baseline's");
    }
    assert!(recorded("floyd-warshall", "launches") < 1000);
}

#[test]
fn time_tiles_halve_the_sectors_and_quarter_the_launches() {
    let [full, baseline] = ["full", "ppcg"].map(|strategy| {
        let run = Child::on("cuda").env("OFFLOAD_STRATEGY", strategy).run(|| run_dataset("jacobi-2d", "MEDIUM"));
        run.assert_ran_on("cuda");
        (run.call().launches, sectors(&run))
    });
    assert!(
        4 * full.0 <= baseline.0 && 2 * full.1 <= baseline.1,
        "launches and sectors: {full:?} against {baseline:?}"
    );
}
