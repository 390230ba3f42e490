//! What `auto` decides. Which target wins a close race depends on the machine, and is not tested here.

use offload::{Resident, offload, warm_up};
use support::{Child, observe};

use crate::application::has_loaded;
use crate::regions::{double, ramp, scale, scale_slice};

/// Millions of operations on a few bytes: a call that the model expects the GPU to win.
fn churn(values: &mut [f32], keys: &[usize]) {
    offload! {
        for i in 0..values.len() {
            let mut value = values[i] + keys[keys[i]] as f32;
            for _ in 0..400 {
                value = value * 0.5 + 1.0;
            }
            values[i] = value;
        }
    }
}

#[test]
fn small_loop_never_starts_cuda_or_the_compiler() {
    let child = Child::on("auto");
    child
        .run(|| {
            (0..2000).for_each(|length| scale(length % 300));
            assert!(!has_loaded("libnvrtc") && (cfg!(feature = "cust") || !has_loaded("libcuda")));
        })
        .assert_plain_because("too few");
    assert!(!child.cache_dir().exists());
}

#[test]
fn frequent_loop_is_compiled_in_the_background() {
    let run = Child::on("auto").run(|| {
        let mut values = vec![0.0; 100_000];
        while observe(|| scale_slice(&mut values)).1.call().schedule_hash.is_none() {}
    });
    let mut reasons: Vec<_> = run.calls[..run.calls.len() - 1].iter().map(|call| call.reason()).collect();
    reasons.dedup();
    assert!(matches!(reasons[..], [first, second] if first.contains("more often") && second.contains("background")));
    assert_eq!(run.misses(), 0, "a call waited for the compiler");
}

#[test]
fn warm_up_compiles_ahead_and_lists_refusals() {
    let run = Child::on("auto").run(|| {
        scale(1);
        let warm = warm_up(|| {
            [scale, double, scale].iter().for_each(|region| region(1));
            offload! { println!(); }
            churn(&mut [], &[]);
        });
        assert!(
            warm.ready == 3 && matches!(&warm.refusals[..], [only] if only.contains("does not support")),
            "{warm:?}"
        );
        churn(&mut [0.0; 4096], &[0; 4096]);
    });
    let last = run.calls.last().unwrap();
    assert_eq!([&last.target, last.cache()], ["cuda", "memory"], "{}", last.reason());
}

#[test]
fn sequential_loop_stays_plain() {
    Child::on("auto").run(|| {
        let mut values = ramp(10);
        let warm = warm_up(|| offload! { for i in 1..10 { values[i] = values[i - 1] * values[i] + 1.0; } });
        assert!(warm.refusals[0].contains("no loop of the region is parallel"), "{warm:?}");
    });
}

#[test]
fn long_launch_of_one_thread_is_not_hidden_by_a_wide_one() {
    /// The sum of floats keeps its order, and so has one thread.
    fn churn_and_add(values: &mut [f32], passes: usize) -> f32 {
        let mut total = 0.0_f32;
        offload! {
            for i in 0..values.len() {
                for _ in 0..400 {
                    values[i] = values[i] * 0.5 + 1.0;
                }
            }
            for _ in 0..passes {
                for i in 0..values.len() {
                    total += values[i];
                }
            }
        }
        total
    }
    let target_with = |passes| {
        let run = Child::on("auto").run(move || {
            assert_eq!(warm_up(|| _ = churn_and_add(&mut [], 0)).ready, 1);
            churn_and_add(&mut [2.0; 4096], passes)
        });
        assert_eq!(run.value, (passes * 2 * 4096) as f32);
        run.calls.last().unwrap().target.clone()
    };
    assert_eq!(target_with(0), "cuda");
    assert_ne!(target_with(200), "cuda");
}

#[test]
fn site_that_keeps_replaying_tries_less_and_less() {
    let run = Child::on("auto").run(|| {
        warm_up(|| churn(&mut [], &[]));
        let mut keys = [0; 1024];
        keys[0] = 1024;
        (0..30).for_each(|_| _ = support::catch(|| churn(&mut [0.0; 1024], &keys)).unwrap_err());
    });
    assert_eq!(run.calls[1..].iter().filter(|call| call.launches > 0).count(), 5);
    assert!(run.calls.last().unwrap().reason().contains("tried less often"));
}

#[test]
fn small_loop_goes_to_the_data_that_is_on_the_device() {
    fn fill(level: &mut Resident<f64>, rounds: usize) {
        offload! {
            for i in 0..level.len() {
                for _ in 0..rounds {
                    level[i] = level[i] * 0.5 + 1.0;
                }
            }
        }
    }
    fn clear_edge(level: &mut Resident<f64>) {
        offload! { for i in 0..level.len().min(8) { level[i] = 0.0; } }
    }
    let work = || {
        warm_up(|| {
            [clear_edge, |level: &mut _| fill(level, 1)].iter().for_each(|region| region(&mut Resident::default()))
        });
        let mut level = Resident::from(vec![2.0; 200_000]);
        observe(|| {
            fill(&mut level, 8);
            clear_edge(&mut level);
            assert_eq!(level.range(7..9), [0.0, 2.0]);
        })
        .1
    };
    // Verification leaves an array on the host, so an earlier process gets the verdict.
    let child = Child::on("auto");
    let first = child.run(work).value;
    assert_eq!((&*first.calls[0].target, first.calls[0].verified.as_deref()), ("cuda", Some("same")));
    child.run(work).value.assert_ran_on("cuda");
}
