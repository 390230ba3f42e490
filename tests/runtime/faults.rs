//! A driver that fails, a device that is lost or full, and libraries that are missing.

use offload::{Resident, offload};
use support::{Child, catch, on_cuda, on_real_gpu};

use crate::application::{current_context, device_bytes_in_use, lose_device, next_call_fails, warnings_of};
use crate::regions::{bump, bumped, double, gather, ramp, scale};

/// Runs `work` once for each of its driver calls, with that call failing. It must check its own results.
fn fail_each_call(work: impl Fn()) {
    fail_each_call_of(Child::on("cuda"), work);
}

fn fail_each_call_of(child: Child, work: impl Fn()) {
    if on_real_gpu() {
        return;
    }
    // Without a pool, every leak shows.
    let child = child.with_ptx().env("OFFLOAD_POOL_LIMIT", "0");
    assert!(child.run(&work).calls.iter().any(|call| call.target == "cuda"));
    let mut replays = 0;
    for failing in 1.. {
        let run = child.clone().env("OFFLOAD_SIM_FAIL", failing.to_string()).run(|| {
            let warnings = warnings_of(&work);
            assert!(warnings.len() <= 1, "{warnings:?}");
            let was_spared = next_call_fails();
            assert_eq!((current_context(), device_bytes_in_use()), (0, 0), "after call {failing} failed");
            (was_spared, warnings.len())
        });
        let (was_spared, warnings) = run.value;
        let replayed = run.calls.iter().any(|call| call.reason().contains("CUDA error"));
        let lacks_a_variant = run.calls.iter().any(|call| call.no_variant.is_some());
        assert_eq!(warnings, usize::from(replayed || lacks_a_variant), "call {failing}: {:#?}", run.calls);
        replays += usize::from(replayed);
        if was_spared {
            break;
        }
    }
    assert!(replays >= 15, "only {replays} failures led to a replay");
}

#[test]
fn any_call_may_fail_for_slices() {
    fail_each_call(|| {
        scale(40);
        double(40);
        gather(None);
        gather(Some(7));
    });
}

#[test]
fn any_call_may_fail_in_pieces() {
    fail_each_call_of(Child::on("cuda").env("OFFLOAD_OVERLAP", "always"), || {
        scale(40);
        double(40);
    });
}

#[test]
fn any_call_may_fail_for_resident_arrays_that_have_no_undo_copy() {
    fail_each_call(|| {
        let (mut level, mut other) = (Resident::from(ramp(40)), Resident::from(ramp(40)));
        bump(&mut level);
        offload! {
            for i in 0..40 { level[i] += 1.0; }
            for i in 0..40 { other[i] = level[39 - i]; }
        }
        let expected: Vec<f64> = bumped(&ramp(40)).iter().map(|value| value + 1.0).collect();
        assert!(other.into_vec().iter().eq(expected.iter().rev()));
        assert_eq!(level.into_vec(), expected);
    });
}

#[test]
fn any_call_may_fail_for_resident_arrays_in_one_launch() {
    fail_each_call(|| {
        let (mut level, mut other) = (Resident::from(ramp(40)), Resident::from(ramp(40)));
        for _ in 0..2 {
            bump(&mut level);
            offload! { for i in 1..39 { other[i] = level[i - 1] + level[3]; } }
        }
        let (expected, mut sums) = (bumped(&bumped(&ramp(40))), ramp(40));
        (1..39).for_each(|i| sums[i] = expected[i - 1] + expected[3]);
        assert_eq!((level.into_vec(), other.into_vec()), (expected, sums));
    });
}

#[test]
fn any_call_may_fail_for_resident_arrays_that_need_undoing() {
    fail_each_call(|| {
        let (mut level, mut expected) = (Resident::from(ramp(40)), bumped(&ramp(40)));
        let (mut copy, mut keys) = (vec![0.0; 40], (0..40).collect::<Vec<usize>>());
        bump(&mut level);
        offload! {
            for i in 0..40 { level[i] += 1.0; }
            for i in 0..40 { copy[i] = level[39 - i]; }
        }
        expected.iter_mut().for_each(|value| *value += 1.0);
        assert!(copy.iter().eq(expected.iter().rev()));

        bump(&mut level);
        expected = bumped(&expected);
        keys[30] = 40;
        catch(|| offload! { for i in 0..40 { level[i] += copy[keys[i]]; } }).unwrap_err();
        (0..30).for_each(|i| expected[i] += copy[i]);
        assert_eq!(*level, expected);
    });
}

#[test]
fn any_call_may_fail_in_a_pinned_copy() {
    const LENGTH: usize = 1_100_000;
    fail_each_call(|| {
        let (mut values, keys) = (vec![0_u64; LENGTH], [0, LENGTH - 1]);
        let mut expected = values.clone();
        offload! { for i in 0..2 { values[keys[i]] += 7; } }
        keys.iter().for_each(|&key| expected[key] += 7);
        assert!(values == expected);
    });
}

#[test]
fn lost_device_costs_only_the_data_that_it_alone_held() {
    let run = Child::on("cuda").with_ptx().expecting_simulator_errors().run(|| {
        warnings_of(|| {
            let [mut alone, mut shared] = [(); 2].map(|()| Resident::from(ramp(40)));
            bump(&mut alone);
            bump(&mut shared);
            assert_eq!(*shared, bumped(&ramp(40)));
            lose_device();

            bump(&mut shared);
            assert_eq!(*shared, bumped(&bumped(&ramp(40))));
            scale(40);
            for panic in [catch(|| _ = alone[0]), catch(|| bump(&mut alone))].map(Result::unwrap_err) {
                assert!(panic.message.contains("only the GPU had them: a kernel of this process faulted"), "{panic:?}");
            }
        })
    });
    assert_eq!(run.value.len(), 1, "{:?}", run.value);
    assert!(run.calls[2..].iter().all(|call| call.reason().contains("the GPU is lost")));
}

#[test]
fn full_device_gets_the_pool_back_and_then_few_attempts() {
    if on_real_gpu() {
        return;
    }
    let run = Child::on("cuda").env("OFFLOAD_SIM_MEMORY", "100000").run(|| {
        warnings_of(|| {
            [8000, 9000].into_iter().for_each(scale);
            (0..30).for_each(|_| scale(20_000));
        })
    });
    assert!(run.calls[..2].iter().all(|call| call.target == "cuda"));
    assert_eq!(run.calls.iter().filter(|call| call.reason().contains("out of memory")).count(), 5);
    assert!(matches!(&run.value[..], [only] if only.contains("out of memory")), "{:?}", run.value);
}

#[test]
fn what_is_missing_is_named_once() {
    let child = Child::on("cuda");
    let mut cases = vec![(child.clone().without_nvrtc(), "pip install")];
    if !on_real_gpu() {
        cases.push((child.clone().env("OFFLOAD_SIM_DEVICES", "0"), "sees no GPU"));
    }
    if !on_real_gpu() && !cfg!(feature = "cust") {
        cases.push((child.env("LD_LIBRARY_PATH", ""), "install the driver"));
    }
    for (child, advice) in cases {
        let run = child.run(|| warnings_of(|| [scale, double, scale].iter().for_each(|region| region(40))));
        run.assert_plain_because(advice);
        assert!(matches!(&run.value[..], [only] if only.contains(advice)), "{:?}", run.value);
    }
}

#[test]
fn loops_own_panic_is_no_fault() {
    assert_eq!(on_cuda(|| warnings_of(|| gather(Some(3)))).value, [""; 0]);
}
