//! A region takes about as much memory as the loop as written.

use std::fs;

use offload::offload;
use support::{Child, compare};

use crate::{floats, integers};

/// Runs `work` where a piece is as short as it can be. Returns the fewest launches of a call.
fn in_short_pieces(mut work: impl FnMut()) -> u64 {
    let launches = ["cpu", "cuda"].map(|target| {
        let run = Child::on(target).env("OFFLOAD_SCRATCH_LIMIT", "1K").run(&mut work);
        run.assert_ran_on(target);
        run.calls.iter().map(|call| call.launches).min().unwrap()
    });
    launches[0].min(launches[1])
}

/// The most megabytes that the process has had in memory.
fn peak_megabytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

#[test]
fn iterations_take_turns_with_a_local_vector() {
    let launches = in_short_pieces(|| {
        let (x, mut out) = (floats(13), floats(1100));
        compare!([out] {
            for i in 3..out.len() {
                let mut row = vec![0.0; x.len()];
                for j in 0..x.len() { row[j] = (x[j] - out[i]).abs(); }
                for j in 0..x.len() { out[i] += row[j] * row[x.len() - 1 - j]; }
            }
        })
        .unwrap();
    });
    assert!(launches >= 5, "{launches}");
}

#[test]
fn they_do_so_in_each_step_of_a_time_loop() {
    let launches = in_short_pieces(|| {
        let (x, mut level, mut next) = (floats(5), floats(700), floats(700));
        compare!([level, next] {
            for _ in 0..3 {
                for i in 1..level.len() {
                    let mut row = vec![0.0; x.len()];
                    for j in 0..x.len() { row[j] = x[j] * level[i]; }
                    for j in 0..x.len() { next[i] -= row[j] * row[x.len() - 1 - j] * 0.1; }
                }
                for i in 1..level.len() - 1 { level[i] = next[i - 1] + next[i + 1]; }
            }
        })
        .unwrap();
    });
    assert!(launches >= 12, "{launches}");
}

#[test]
fn kernels_are_not_cut_where_one_piece_would_spoil_the_next() {
    in_short_pieces(|| {
        let (x, mut level, mut next) = (floats(5), floats(700), floats(700));
        compare!([level, next] {
            for i in 1..level.len() {
                let mut row = vec![0.0; x.len()];
                for j in 0..x.len() { row[j] = x[j] * level[i - 1]; }
                for j in 0..x.len() { next[i] -= row[j] * row[x.len() - 1 - j] * 0.1; }
            }
            for i in 0..level.len() { level[i] = next[i]; }
        })
        .unwrap();
    });
}

#[test]
fn a_vector_for_each_iteration_is_not_kept_for_all() {
    let run = Child::on("cpu").run(|| {
        let (x, mut out) = (floats(20_000), floats(10_000));
        offload! {
            for i in 0..out.len() {
                let mut row = vec![0.0; x.len()];
                for j in 0..x.len() { row[j] = x[j] + out[i]; }
                for j in 0..x.len() { out[i] = out[i].max(row[j] - row[x.len() - 1 - j]); }
            }
        }
        peak_megabytes()
    });
    run.assert_ran_on("cpu");
    assert!(run.value < 200, "all rows would take 800 MB, and the process took {}", run.value);
}

#[test]
fn copies_that_cannot_take_turns_have_a_limit() {
    let run = Child::on("cpu").run(|| {
        let (x, n) = (floats(8000), 8000);
        offload! {
            let mut state = 0.0_f32;
            for i in 0..n {
                let mut row = vec![0.0; x.len()];
                for j in 0..x.len() { row[j] = x[j] * i as f32; }
                for j in 0..x.len() { state = state * 0.5 + row[x.len() - 1 - j]; }
            }
            state
        };
        peak_megabytes()
    });
    run.assert_plain_because("would take too much memory");
    assert!(run.value < 200, "{}", run.value);
}

#[test]
fn a_sparse_scatter_is_undone_without_saving_its_array() {
    let run = Child::on("cpu").run(|| {
        let (mut large, mut counts) = (vec![0_u16; 200 << 20], vec![0_u32; 100 << 20]);
        let mut places: Vec<usize> = integers(3000, 1000).into_iter().map(|place| place as usize).collect();
        let (mut expected, mut expected_counts) = ([0; 1000], [0; 1000]);
        for is_cut_short in [false, true] {
            places[2000] = if is_cut_short { usize::MAX } else { 5 };
            for &place in places.iter().take_while(|&&place| place < 1000) {
                expected[place] = (expected[place] + 1) ^ 4;
                expected_counts[place] += 2;
            }
            let outcomes = [
                support::catch(|| offload! { for &place in &places { large[place] = (large[place] + 1) ^ 4; } }),
                support::catch(|| offload! { for &place in &places { counts[place] += 2; } }),
            ];
            assert_eq!(outcomes.map(|outcome| outcome.is_err()), [is_cut_short; 2]);
            assert_eq!((&large[..1000], &counts[..1000]), (&expected[..], &expected_counts[..]));
        }
        peak_megabytes()
    });
    assert_eq!(run.calls.iter().map(|call| &call.target).collect::<Vec<_>>(), ["cpu", "cpu", "plain", "plain"]);
    assert!(run.calls.iter().all(|call| call.launches > 0));
    assert!(run.value < 200, "each array has 400 MB, and the process took {}", run.value);
}
