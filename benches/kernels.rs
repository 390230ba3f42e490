//! What can be said of large calls without a GPU: `scripts/on-sim cargo bench --bench kernels -- [KERNEL…]`.
//!
//! Each PolyBench kernel runs at MEDIUM on the simulator, which counts its instructions and checks its result. It is then
//! called at LARGE with a driver that does nothing, which leaves the launches and the compilers' times.

mod common;
#[path = "common/flops.rs"]
mod flops;
#[path = "common/idle_driver.rs"]
mod idle_driver;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/polybench/suite/mod.rs"]
mod suite;

use suite::reference::Dataset;
use support::{Activity, Launch};

const WARP: u64 = 32;
/// Of one multiprocessor of an H100.
const WARPS: u64 = 64;
const BLOCKS: u64 = 32;
const REGISTERS: u64 = 1 << 16;
const SHARED_BYTES: u64 = 228 << 10;
/// A thread's registers come in multiples of this, and the driver takes some of each block's shared memory.
const REGISTER_GRAIN: u64 = 8;
const RESERVED_SHARED_BYTES: u64 = 1024;

fn main() {
    println!(
        "| kernel | instructions for each operation | occupancy | launches | baseline's launches | first call, ms |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let (mut costs, mut waits) = (Vec::new(), Vec::new());
    for kernel in common::kernels(common::arguments()) {
        let medium = Dataset::find(&kernel, "MEDIUM");
        let simulated = support::on_cuda(|| {
            let mut problem = medium.problem();
            problem.run();
            assert_eq!(problem.hash(medium.outputs), medium.hash, "{kernel} differs from the C original");
        });
        simulated.assert_ran_on("cuda");
        let cost = (simulated.total(|launch| launch.instructions) * WARP) as f64 / flops::of(&medium);
        let [call, baseline] = ["full", "ppcg"].map(|strategy| {
            let child = idle_driver::child("cuda").env("OFFLOAD_STRATEGY", strategy).env("OFFLOAD_STRICT", "1");
            child.run(|| Dataset::find(&kernel, "LARGE").problem().run()).call().clone()
        });
        let (occupancy, wait) = (100.0 * occupancy(&simulated), call.analysis_ms + call.compile_ms);
        println!("| {kernel} | {cost:.1} | {occupancy:.0}% | {} | {} | {wait:.0} |", call.launches, baseline.launches);
        costs.push(cost);
        waits.push(wait);
    }
    println!("\nMedians: {:.1} instructions, {:.0} ms", common::median(costs), common::median(waits));
}

/// The mean over all launches, each weighted by its instructions.
fn occupancy(run: &Activity) -> f64 {
    run.total(|launch| launch.instructions * resident_warps(launch)) as f64
        / (run.total(|launch| launch.instructions) * WARPS) as f64
}

/// As many as a multiprocessor's registers and shared memory allow.
fn resident_warps(launch: &Launch) -> u64 {
    let warps = u64::from(launch.block.iter().product::<u32>()).div_ceil(WARP);
    let by_registers = REGISTERS / (launch.registers.max(1).next_multiple_of(REGISTER_GRAIN) * WARP * warps);
    let by_shared_memory = SHARED_BYTES / (launch.shared_bytes + RESERVED_SHARED_BYTES);
    (WARPS / warps).min(BLOCKS).min(by_registers).min(by_shared_memory) * warps
}
