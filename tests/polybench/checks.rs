//! What must hold for a kernel: results first, then the cache, then the quality of the mapping.

use crate::speed;
use crate::suite::reference::{self, Dataset};
use crate::trials::Trial;
use support::{Activity, Child, Outcome, observe};

/// Their dependences leave too little to do at once.
const MOSTLY_SEQUENTIAL: [&str; 3] = ["durbin", "trisolv", "ludcmp"];

const COALESCED: [&str; 10] = ["gemm", "2mm", "3mm", "atax", "bicg", "mvt", "syrk", "jacobi-2d", "heat-3d", "fdtd-2d"];

const WARP: u64 = 32;

/// One cache serves all the checks, so that the kernel is compiled once.
pub fn check(kernel: &str) {
    let (trials, plain) = trials_as_written(kernel);
    check_target(kernel, "cpu", &trials, &plain);
    assert_well_mapped(kernel, &check_target(kernel, "cuda", &trials, &plain));
    check_fitted(kernel);
    Child::on("cpu").env("OFFLOAD_FIT", "always").run(|| run_dataset(kernel, "MINI")).assert_ran_on("cpu");
}

pub fn check_on_opencl(kernel: &str) {
    let (trials, plain) = trials_as_written(kernel);
    check_target(kernel, "opencl", &trials, &plain);
    let fitted = Child::on("opencl").env("OFFLOAD_FIT", "always").run(|| run_dataset(kernel, "MINI"));
    fitted.assert_ran_on("opencl");
    assert!(fitted.call().fitted, "{:?}", fitted.call().no_variant);
}

fn trials_as_written(kernel: &str) -> (Vec<Trial>, Vec<Outcome>) {
    let trials = Trial::all(kernel);
    let plain = Child::on("plain").run(|| {
        run_dataset(kernel, "MINI");
        trials.iter().map(|trial| trial.outcome(kernel)).collect::<Vec<_>>()
    });
    plain.assert_ran_on("plain");
    trials.iter().zip(&plain.value).for_each(|(trial, outcome)| assert_trial_is_telling(*trial, outcome));
    (trials, plain.value)
}

/// The first fit is to exact sizes, and the second to sizes like those.
fn check_fitted(kernel: &str) {
    let run = Child::on("cuda").env("OFFLOAD_FIT", "always").run(|| {
        run_dataset(kernel, "MINI");
        run_dataset(kernel, "SMALL");
    });
    run.assert_fitted();
}

/// Returns what the call at SMALL did.
fn check_target(kernel: &str, target: &str, trials: &[Trial], plain: &[Outcome]) -> Activity {
    let device = Child::on(target).env("OFFLOAD_FIT", "off");
    let dump = device.path("dump");
    let cold = device.clone().env("OFFLOAD_DUMP", &dump).run(|| {
        let datasets = ["MINI", "SMALL"].map(|name| observe(|| run_dataset(kernel, name)).1);
        (datasets, trials.iter().map(|trial| observe(|| trial.outcome(kernel))).collect::<Vec<_>>())
    });
    let ([mini, small], outcomes) = &cold.value;
    mini.assert_ran_on(target);
    small.assert_ran_on(target);
    for ((trial, (outcome, activity)), plain) in trials.iter().zip(outcomes).zip(plain) {
        if let Some(difference) = outcome.difference_from(plain) {
            panic!("{trial:?} on {target}: {difference}");
        }
        if trial.must_use_the_device() {
            assert_eq!(activity.call().target, target, "{trial:?}: {}", activity.call().reason());
        }
    }

    assert_eq!(cold.misses(), 1, "one compile serves every size");
    assert!(mini.call().analysis_ms > 0.0 && mini.call().compile_ms > 0.0, "{:?}", mini.call());
    assert_eq!(small.call().cache(), "memory");
    let warm = device.without_nvrtc().env("OFFLOAD_CC", "no-such-compiler").run(|| run_dataset(kernel, "MINI"));
    warm.assert_ran_on(target);
    assert_eq!((warm.call().cache(), warm.call().analysis_ms, warm.call().compile_ms), ("disk", 0.0, 0.0));
    if target == "cuda" {
        speed::assert_registers_are_well_used(kernel, &dump);
    }
    small.clone()
}

pub fn run_dataset(kernel: &str, name: &str) {
    let dataset = Dataset::find(kernel, name);
    let mut problem = dataset.problem();
    problem.run();
    assert_eq!(problem.hash(dataset.outputs), dataset.hash, "{name} differs from the C original");
}

/// Agreeing with the plain loop proves little if that computed NaNs, or did not do what the trial is for.
fn assert_trial_is_telling(trial: Trial, plain: &Outcome) {
    if trial.must_use_the_device() {
        assert!(plain.panic.is_none() && !plain.has_non_finite(), "{trial:?} is a weak input: {:?}", plain.panic);
    }
    if let Trial::Halved(_) = trial {
        assert!(plain.panic.is_some(), "{trial:?} does not panic");
    }
}

fn assert_well_mapped(kernel: &str, small: &Activity) {
    let (launches, ppcg) = (small.call().launches, reference::ppcg(kernel, "launches_small"));
    assert!(launches <= ppcg, "{launches} launches at SMALL, where PPCG needs {ppcg}");
    if support::on_real_gpu() {
        return;
    }
    assert_eq!(launches, small.launches.len() as u64, "the trace and the simulator count different launches");
    speed::assert_counters_hold(kernel, small);
    if !MOSTLY_SEQUENTIAL.contains(&kernel) {
        small.assert_parallel();
    }
    if COALESCED.contains(&kernel) {
        let sectors = small.total(|launch| launch.global_sectors);
        let excess = sectors as f64 / small.total(|launch| launch.global_ideal_sectors) as f64;
        assert!(excess <= 1.5, "requests touch {excess:.2} times the sectors of an aligned, contiguous warp");
    }
    if kernel == "gemm" {
        assert_gemm_is_promoted(small);
    }
}

fn assert_gemm_is_promoted(small: &Activity) {
    let sizes: Vec<u64> = Dataset::find("gemm", "SMALL").sizes.iter().map(|&(_, size)| size as u64).collect();
    let [ni, nj, nk] = sizes[..] else { unreachable!("gemm has three sizes") };
    // Whatever is read or written in the innermost loop takes this many requests, or a quarter if four sums share it.
    let inner_loop = ni * nj * nk / WARP / 4;

    let loads = small.total(|launch| launch.global_load_requests);
    assert!(loads < inner_loop, "{loads} global loads: an operand is read in the innermost loop");
    let staged = small.total(|launch| launch.shared_store_requests);
    assert!(staged * WARP >= ni * nk + nk * nj, "{staged} shared stores cannot hold both operands");
    assert!(small.total(|launch| launch.shared_load_requests) > staged, "the tiles are not reused");

    assert!(staged < inner_loop, "{staged} shared stores: the sum lives in shared memory");
    let stores = small.total(|launch| launch.global_store_requests);
    assert!(stores <= 2 * ni * nj.div_ceil(WARP), "{stores} global stores: the sum is written before it is complete");
}
