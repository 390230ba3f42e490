//! GPUs and drivers other than a free H100 with the newest driver, as the simulator plays them.

use std::path::PathBuf;
use std::process::Command;

use offload::machine::Machine;
use offload::{Resident, offload};
use support::{Child, compare, on_real_gpu};

use crate::application::{default_stream_is_unordered_with_regions, warnings_of};
use crate::regions::{bump, bumped, double, ramp, scale};

/// Declares tests that need the simulator, and pass without doing anything on a real GPU.
macro_rules! simulated {
    ($(fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() {
            if !on_real_gpu() $body
        }
    )*};
}

fn nvrtc(version: &str) -> PathBuf {
    let output = Command::new("scripts/install-nvrtc").arg(version).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

/// Worth a GPU by the cost model, at little cost to the simulator.
fn iterate(values: &mut [f32]) {
    offload! {
        for i in 0..values.len() {
            for _ in 0..2000 {
                values[i] = values[i] * 0.5 + 1.0;
            }
        }
    }
}

/// One thread that loops for as long as the data says.
fn count_down(from: u32) {
    let (starts, mut steps) = (vec![from; 1 << 16], vec![0_u32; 1 << 16]);
    let run = compare!([steps] {
        for i in 0..steps.len() {
            let mut left = if i == 0 { starts[i] } else { 0 };
            while left > 0 {
                left -= 1 + (steps[i] & 1);
                steps[i] += 2;
            }
        }
    });
    run.unwrap();
}

simulated! {
    fn an_older_driver_takes_nvrtc_12_and_says_why_not_13() {
        let child = Child::on("cuda").env("OFFLOAD_SIM_CUDA", "12.4");
        let refused = child.run(|| scale(40));
        refused.assert_plain_because("NVRTC 13.0 needs a driver for CUDA 13, and this one is for 12.4");
        refused.assert_plain_because("nvidia-cuda-nvrtc-cu12");
        child.env("OFFLOAD_SIM_CODE", "cubin").env("OFFLOAD_NVRTC", nvrtc("12.9")).run(|| scale(40)).assert_ran_on("cuda");
    }

    fn a_cache_for_another_machine_suits_the_oldest_driver_or_is_refused_by_name() {
        let fill = || assert_eq!(offload::warm_up_for("sm_90", || scale(0)).unwrap().ready, 1);
        let node = |child: Child| child.env("OFFLOAD_SIM_CODE", "cubin").env("OFFLOAD_SIM_CUDA", "12.0").without_nvrtc();
        let builder = |child: &Child| child.clone().env("OFFLOAD_TARGET", "auto").env("OFFLOAD_SIM_DEVICES", "0");

        let (child, paths) = (Child::on("cuda"), std::env::var("LD_LIBRARY_PATH").unwrap());
        builder(&child).env("LD_LIBRARY_PATH", format!("{paths}:{}", nvrtc("12.9").display())).run(fill);
        node(child).run(|| scale(40)).assert_ran_on("cuda");

        let child = Child::on("cuda");
        builder(&child).env("OFFLOAD_NVRTC", nvrtc("13.0")).run(fill);
        node(child.clone()).run(|| scale(40)).assert_plain_because("the driver refuses this region's kernels in the cache");
        node(child).env("OFFLOAD_NVRTC", nvrtc("12.9")).run(|| scale(40)).assert_ran_on("cuda");
    }

    fn a_gpu_newer_than_nvrtc_runs_the_ptx_and_gets_one_piece_of_advice() {
        let run = Child::on("cuda").with_ptx().env("OFFLOAD_SIM_ARCH", "sm_130").run(|| {
            warnings_of(|| [scale, double].iter().for_each(|region| region(40)))
        });
        run.assert_ran_on("cuda");
        assert!(matches!(&run.value[..], [only] if only.contains("does not know sm_130") && only.contains("--upgrade")));
    }

    fn a_busy_gpu_gives_way_to_the_next_unless_it_was_named() {
        let child = Child::on("cuda").env("OFFLOAD_SIM_DEVICES", "4").env("OFFLOAD_SIM_BUSY", "0,1,3");
        for child in [child.clone(), child.clone().env("PALS_LOCAL_RANKID", "3")] {
            let run = child.run(|| (scale(40), Machine::inspect().gpus.unwrap().len()));
            assert!(run.value.1 == 4 && run.call().device.as_ref().unwrap().starts_with("GPU 2"), "{:?}", run.call());
        }
        child.clone().env("OFFLOAD_DEVICE", "1").run(|| scale(40)).assert_plain_because("the GPU is busy");
        child.env("OFFLOAD_SIM_BUSY", "0,1,2,3").run(|| scale(40)).assert_plain_because("the GPU is busy");
    }

    fn the_cpu_takes_the_calls_that_a_full_gpu_cannot() {
        let run = Child::on("auto").env("OFFLOAD_SIM_MEMORY", "1000").env("OFFLOAD_LOG", "1").run(|| {
            offload::warm_up(|| iterate(&mut []));
            for _ in 0..5 {
                let mut values = vec![1.0; 500_000];
                iterate(&mut values);
                assert!(values.iter().all(|&value| value == 2.0));
            }
        });
        assert!(run.calls[1..].iter().all(|call| call.target == "cpu"), "{:#?}", run.calls);
        assert!(run.stderr.contains("out of memory"), "the GPU was never tried");
    }

    fn each_sticky_error_ends_all_attempts() {
        for status in ["226", "702", "721", "810", "911"] {
            let child = Child::on("cuda").with_ptx().env("OFFLOAD_SIM_FAIL", "60").env("OFFLOAD_SIM_FAIL_WITH", status);
            let run = child.run(|| (0..12).for_each(|_| scale(40)));
            let reasons: Vec<_> = run.calls.iter().map(|call| call.reason()).filter(|it| !it.is_empty()).collect();
            // New attempts would fail in other calls, and soon be made less often.
            assert!(reasons.len() > 6 && reasons.iter().all(|reason| *reason == reasons[0]), "{reasons:#?}");
            assert!(reasons[1].contains(&format!("CUDA error {status}")), "{reasons:#?}");
        }
    }

    fn a_long_loop_of_small_steps_is_cut_into_launches_that_the_watchdog_allows() {
        let run = Child::on("cuda").env("OFFLOAD_SIM_WATCHDOG_MS", "15").env("OFFLOAD_FIT", "off").run(|| {
            let (mut from, mut to) = (ramp(20), ramp(20));
            let outcome = compare!([from, to] {
                for step in 3..50_000 {
                    for i in 1..19 { to[i] = 0.5 * (from[i - 1] + from[i + 1]) + step as f64; }
                    for i in 1..19 { from[i] = 0.25 * to[i + 1]; }
                }
            });
            outcome.unwrap();
        });
        run.assert_ran_on("cuda");
        assert_eq!(run.call().launches, 7);
    }

    fn a_long_launch_stays_off_a_gpu_with_a_watchdog_and_resident_data_survives() {
        let run = Child::on("cuda").env("OFFLOAD_SIM_WATCHDOG_MS", "2000").run(|| {
            let (mut level, mut expected) = (Resident::from(ramp(40)), bumped(&ramp(40)));
            bump(&mut level);
            offload! { for _ in 0..30_000_000 { level[0] = level[0] * 0.5 + 1.0; } }
            expected[0] = 2.0;
            bump(&mut level);
            assert_eq!(*level, bumped(&expected));
        });
        assert!(run.calls[1].reason().contains("drives a display"), "{:?}", run.calls[1]);
        assert_eq!([&run.calls[0].target, &run.calls[2].target], ["cuda"; 2]);
    }

    fn loops_that_end_on_data_get_less_fuel_under_a_watchdog() {
        let [free, watched] = [Child::on("cuda"), Child::on("cuda").env("OFFLOAD_SIM_WATCHDOG_MS", "2000")];
        free.run(|| count_down(4_000_000)).assert_ran_on("cuda");
        watched.run(|| count_down(1000)).assert_ran_on("cuda");
        watched.run(|| count_down(4_000_000)).assert_plain_because("a check failed");
    }

    fn regions_do_not_use_the_default_stream() {
        let run = Child::on("cuda").expecting_simulator_errors().run(|| {
            let mut level = Resident::from(ramp(40));
            default_stream_is_unordered_with_regions(|| bump(&mut level))
        });
        run.assert_ran_on("cuda");
        assert!(run.value);
    }
}
