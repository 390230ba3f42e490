//! A region stops about where the loop as written does. Each of these would take hours otherwise.

use std::hint::black_box;

use support::{Child, compare};

use crate::on_each_target;

const ENDLESS: u64 = 1 << 39;

#[test]
fn a_search_ends_with_the_first_piece_that_has_a_hit() {
    for (run, target) in on_each_target(|| {
        let (n, is_wanted) = (black_box(ENDLESS), black_box(true));
        assert!(compare!([] { (0..n).any(|i| i ^ (i >> 3) == 1000) }).unwrap());
        assert!(!compare!([] { is_wanted && (2..n).all(|i| i & 0xff != 7) }).unwrap());
        assert_eq!(compare!([] { (5..n).position(|i| i >> 4 > 20_000) }).unwrap(), Some(320_011));
    })
    .iter()
    .zip(["cpu", "cuda"])
    {
        run.assert_ran_on(target);
        assert!(run.calls.iter().all(|call| call.launches <= 12), "{:#?}", run.calls);
    }
}

#[test]
fn a_search_is_not_fused_with_loops_that_would_keep_it_going() {
    let run = Child::on("cpu").run(|| {
        let (n, mut squares) = (black_box(ENDLESS), [0_u64; 100]);
        compare!([squares] {
            for i in 0..100 { squares[i] = (i * i) as u64; }
            let has_seven = (0..100).any(|i| squares[i] == 7);
            (has_seven, (0..n).any(|i| i ^ (i >> 3) == 1000))
        })
        .unwrap();
    });
    run.assert_ran_on("cpu");
}

#[test]
fn slices_are_compared_up_to_their_first_difference() {
    let run = Child::on("cpu").run(|| {
        let (text, mut matches) = ((0..1_000_000_u32).collect::<Vec<_>>(), vec![false; 500_000]);
        compare!([matches] { for i in 0..matches.len() { matches[i] = text[i..i + 500_000] == text[..500_000]; } })
            .unwrap();
    });
    run.assert_ran_on("cpu");
}

#[test]
fn a_failed_check_ends_a_sequential_nest() {
    for run in on_each_target(|| {
        let values = vec![3_u32; 10_000];
        compare!([] {
            let mut state = 1_u32;
            for &a in &values { for &b in &values { for &c in &values { state = state * a + b / (c - 3); } } }
            state
        })
        .unwrap_err();
    }) {
        run.assert_plain_because("a check failed");
    }
}

#[test]
fn a_search_without_a_hit_sees_each_item() {
    let run = Child::on("cpu").run(|| {
        let mut values = vec![0_u8; 1_000_003];
        for hit in [None, Some(1_000_002), Some(163_840), Some(163_839), Some(0)] {
            hit.inspect(|&at| values[at] = 1);
            assert_eq!(compare!([] { values.iter().position(|&value| value == 1) }).unwrap(), hit);
            assert_eq!(compare!([] { values.contains(&1) }).unwrap(), hit.is_some());
            compare!([] { values.iter().rev().position(|&value| value == 1) }).unwrap();
            compare!([] { (0..1000).flat_map(|i| 1000 * i..1000 * i + 1000).any(|at| values[at] == 1) }).unwrap();
        }
    });
    run.assert_ran_on("cpu");
    assert!(run.calls[0].launches > run.calls[16].launches);
}

#[test]
fn a_search_that_threads_do_not_share_leaves_its_loop() {
    let work = || {
        let (n, keys) = (black_box(ENDLESS), vec![3_u64, 9, 4]);
        let mut found = [false; 3];
        compare!([found] { for i in 0..3 { found[i] = (0..n).any(|at| at * at == keys[i] * keys[i]); } }).unwrap();
        compare!([found] {
            found[0] = false;
            if keys[usize::from(found[0])] == 3 { found[1] = (0..n).all(|at| at ^ 5 != 60); }
        })
        .unwrap();
        compare!([] { (0..n).filter(|at| at & 1 == 0).position(|at| at == 50) }).unwrap();
    };
    on_each_target(work).iter().zip(["cpu", "cuda"]).for_each(|(run, target)| run.assert_ran_on(target));
    let fixed_sizes = Child::on("cuda").env("OFFLOAD_STRATEGY", "ppcg");
    fixed_sizes.run(|| compare!([] { (0..ENDLESS).any(|at| at ^ 5 == 60) }).unwrap()).assert_ran_on("cuda");
}

#[test]
fn a_failed_check_ends_a_time_loop() {
    for run in on_each_target(|| {
        let (steps, mut level) = (black_box(ENDLESS), vec![1.0_f32; 40]);
        let mut next = level.clone();
        compare!([level, next] {
            for _ in 0..steps {
                for i in 1..39 { next[i] = level[i - 1] + level[i] + level[i + 1]; }
                for i in 1..39 { assert!(next[i] < 1e9); level[i] = next[i]; }
            }
        })
        .unwrap_err();
    }) {
        run.assert_plain_because("a check failed");
        assert!(run.call().launches < 10_000, "{}", run.call().launches);
    }
}

#[test]
fn a_failed_check_ends_the_long_loops_of_other_iterations() {
    for run in on_each_target(|| {
        let (steps, mut states) = (black_box(ENDLESS), vec![0_u32; 20]);
        states[0] = 1;
        compare!([states] {
            for i in 0..states.len() {
                for _ in (0..steps).rev() { assert!(states[i] < 1000); states[i] = states[i].wrapping_mul(3); }
            }
        })
        .unwrap_err();
    }) {
        run.assert_plain_because("a check failed");
    }
}

#[test]
fn a_long_loop_that_polls_runs_each_iteration_once() {
    for (run, target) in on_each_target(|| {
        for steps in [0, 1, 4095, 4096, 4097, 8193_u32] {
            let mut states = vec![1_u32; 3];
            compare!([states] {
                for i in 0..states.len() {
                    for step in 0..steps { states[i] = (states[i] * 3 + step) % 1009; }
                    for step in (0..steps).rev() { states[i] = (states[i] * 5 + step) % 1013; }
                }
            })
            .unwrap();
        }
    })
    .iter()
    .zip(["cpu", "cuda"])
    {
        run.assert_ran_on(target);
    }
}

#[test]
fn what_a_loop_skips_after_a_failed_check_is_defined_for_the_next_kernel() {
    for run in on_each_target(|| {
        let (rows, steps) = black_box((64, 40_usize));
        let (mut captured, mut out) = (vec![0_u32; rows * steps], vec![0_u32; rows]);
        compare!([captured, out] {
            let mut local = vec![0_u32; rows * steps];
            for i in 0..rows {
                let mut state = i as u32;
                for step in 0..steps {
                    for half in 0..rows / 32 { state = state.wrapping_add(100 / (half ^ i) as u32); }
                    local[i * steps + step] = state;
                    captured[i * steps + step] = state;
                }
            }
            for i in 1..rows - 1 {
                out[i] = local[(i - 1) * steps + steps - 1] ^ local[(i + 1) * steps + steps - 1]
                    ^ captured[(i - 1) * steps + steps - 1] ^ captured[(i + 1) * steps + steps - 1];
            }
        })
        .unwrap_err();
    }) {
        run.assert_plain_because("a check failed");
    }
}

#[test]
fn a_failed_check_ends_a_very_wide_launch() {
    for run in on_each_target(|| {
        let n = black_box(ENDLESS);
        compare!([] { (0..n).map(|i| 100 / (i ^ 20)).fold(0, |all, part| all | part) }).unwrap_err();
    }) {
        run.assert_plain_because("a check failed");
        assert!(run.call().launches <= 4, "{}", run.call().launches);
    }
}
