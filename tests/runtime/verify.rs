//! Verification: right kernels pass it, wrong ones are caught, and the program gets the result as written.

use std::ops::{Index, IndexMut};

use offload::{Element, Matrix, Resident, Settings, offload, warm_up};
use support::{Activity, Child, compare, observe, on_real_gpu};

use crate::application::warnings_of;
use crate::cpu::with_wrapper;
use crate::regions::{bump, bumped, gather, ramp};

const N: usize = 64;
/// Enough for `auto` to try the CPU's kernels.
const LARGE: usize = 1 << 18;

fn verifying(child: Child) -> Child {
    child.with_ptx().env("OFFLOAD_VERIFY", "1")
}

/// A child whose kernels for the CPU say 12346 wherever the region says 12345.
fn with_wrong_kernels() -> Child {
    with_wrapper(r#"for file; do case "$file" in *.c) sed -i s/12345/12346/g "$file";; esac; done; exec cc "$@""#)
}

fn verdicts(activity: &Activity) -> Vec<&str> {
    activity.calls.iter().map(|call| call.verified.as_deref().unwrap_or("none")).collect()
}

fn differences(activity: &Activity) -> Vec<&str> {
    activity.calls.iter().map(|call| call.difference.as_deref().unwrap_or("none")).collect()
}

fn assert_same_on_each_target(work: impl Fn()) {
    for target in ["cpu", "cuda"] {
        let run = verifying(Child::on(target)).run(&work);
        run.assert_ran_on(target);
        assert_eq!(run.stderr, "");
        assert_eq!(verdicts(&run), vec!["same"; run.calls.len()]);
    }
}

/// Wrong kernels add too much to the odd elements from 7 on.
fn add_to_some(length: usize) {
    let mut sums: Vec<u32> = (0..length as u32).collect();
    compare!([sums] {
        for i in 0..sums.len() {
            sums[i] = sums[i].wrapping_add(if sums[i] > 6 && sums[i] & 1 == 1 { 12345 } else { 1 });
        }
    })
    .unwrap();
}

const WRONG_SUM: &str = "`sums[7]` is 12353 on cpu, but 12352 as written";

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Padded {
    flag: bool,
    weight: Option<f64>,
    counts: [u32; 2],
}

#[test]
fn what_is_written_in_place_is_put_back_before_the_plain_run() {
    assert_same_on_each_target(|| {
        add_to_some(N);
        gather(None);
        let (mut rows, mut total) = ((0..N).map(|i| ramp(i % 5)).collect::<Vec<_>>(), 3_usize);
        compare!([rows, total] {
            for i in 0..N {
                for j in 0..rows[i].len() { rows[i][j] += 1.0; }
                total += i;
            }
        })
        .unwrap();
        let mut padded = vec![Padded { flag: false, weight: None, counts: [1, 2] }; N];
        compare!([padded] {
            for i in 0..N {
                padded[i].flag = !padded[i].flag;
                padded[i].weight = if i % 2 == 0 { Some(i as f64) } else { None };
            }
        })
        .unwrap();
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn strided_view_is_put_back() {
    assert_same_on_each_target(|| {
        let mut whole = ndarray::Array2::from_shape_fn((8, 10), |(i, j)| (i * 10 + j) as f32);
        let mut view = whole.slice_mut(ndarray::s![..;-1, ..;2]);
        offload! { for i in 0..8 { for j in 0..5 { view[(i, j)] += 100.0; } } }
        assert!(whole.indexed_iter().all(|((i, j), &value)| value == (i * 10 + j + 100 * (1 - j % 2)) as f32));
    });
}

#[test]
fn swaps_pushes_and_moves_happen_once() {
    assert_same_on_each_target(|| {
        let (mut from, mut to, mut kept) = (ramp(N), vec![0.0; N], vec![-1.0]);
        compare!([from, to] {
            for _ in 0..3 {
                for i in 0..N { to[i] = from[i] + 1.0; }
                std::mem::swap(&mut from, &mut to);
            }
        })
        .unwrap();
        compare!([kept] { for i in 0..N { if from[i] > 5.0 { kept.push(from[i]); } } }).unwrap();
        compare!([] { (from.iter().map(|value| value * 2.0).collect::<Vec<f64>>(), to[3]) }).unwrap();

        // The block frees `from`, and hands `to` on.
        let moved = offload! {
            for (i, value) in from.into_iter().enumerate() { to[i] = value; }
            to
        };
        assert_eq!(moved, ramp(N).iter().map(|value| value + 1.0 + 1.0 + 1.0).collect::<Vec<_>>());
    });
}

#[test]
fn resident_array_is_changed_once() {
    assert_same_on_each_target(|| {
        let mut level = Resident::from(ramp(N));
        bump(&mut level);
        bump(&mut level);
        assert_eq!(*level, *bumped(&bumped(&ramp(N))));
    });
}

#[test]
fn constant_that_is_only_a_temporary_is_not_read_after_the_call() {
    const NOTHING: Vec<f64> = Vec::new();
    assert_same_on_each_target(|| {
        let mut values = ramp(N);
        compare!([values] { for i in NOTHING.len()..N { values[i] += 1.0; } }).unwrap();
    });
}

#[test]
fn nans_and_the_zeros_of_min_and_max_may_differ() {
    assert_same_on_each_target(|| {
        let (zeros, mut out) = ([0.0_f32, -0.0].repeat(N), vec![[1.0_f32; 3]; N]);
        offload! {
            for i in 0..N {
                out[i] = [zeros[i] / zeros[i + 1], zeros[i].min(zeros[i + 1]), zeros[i].max(zeros[i + 1])];
            }
        }
        assert!(out.iter().all(|&[nan, least, most]| nan.is_nan() && least == 0.0 && most == 0.0));
    });
}

#[test]
fn call_that_is_replayed_has_no_verdict() {
    let run = verifying(Child::on("cpu")).run(|| gather(Some(3)));
    run.assert_plain_because("a check failed");
    assert_eq!(verdicts(&run), ["none"]);
}

#[test]
fn approximate_region_reports_its_largest_error() {
    let run = verifying(Child::on("cuda")).run(|| {
        let values: Vec<f32> = (1..5000).map(|i| 1.0 / i as f32).collect();
        (0..2).for_each(|_| _ = compare!([] #![reassociate] { values.iter().sum::<f32>() }).unwrap());
    });
    run.assert_ran_on("cuda");
    assert_eq!(verdicts(&run), ["close"; 2]);
    assert!((1e-8..1e-4).contains(&run.calls[0].largest_error.unwrap()));
    assert!(run.stderr.lines().count() == 1 && run.stderr.contains("largest relative error"), "{}", run.stderr);

    let run = verifying(with_wrong_kernels()).run(|| {
        let mut waves = vec![0.0_f64; N];
        compare!([waves] { for i in 0..N { waves[i] = waves[i].cos() * (12345 ^ (i as u32 & 4096)) as f64; } })
            .unwrap();
    });
    assert_eq!(differences(&run), ["`waves[0]` is 12346.0 on cpu, but 12345.0 as written"]);
    assert!((run.call().largest_error.unwrap() * 12346.0 - 1.0).abs() < 1e-9);
}

#[test]
fn switch_catches_a_wrong_kernel_and_the_region_stays_plain() {
    let child = with_wrong_kernels();
    let run = verifying(child.clone()).run(|| warnings_of(|| (0..3).for_each(|_| add_to_some(N))));
    assert_eq!(verdicts(&run), ["different", "none", "none"]);
    assert_eq!(differences(&run)[0], format!("{WRONG_SUM} (the first of 29 differences)"));
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cpu", "plain", "plain"]);
    assert!(
        run.value.len() == 1 && run.stderr.lines().count() == 1 && run.stderr.contains(WRONG_SUM),
        "{}",
        run.stderr
    );

    let later = child.run(|| add_to_some(N));
    later.assert_plain_because(WRONG_SUM);
    assert_eq!(later.stderr, "");
    assert_eq!(verdicts(&verifying(child).run(|| add_to_some(N))), ["different"]);
}

#[test]
fn builder_and_any_spelling_of_the_switch_turn_it_on() {
    let child = Child::on("cpu");
    let built = || {
        Settings::new().verify(true).install().unwrap();
        add_to_some(N);
    };
    assert_eq!(verdicts(&child.run(built)), ["same"]);
    assert_eq!(verdicts(&child.clone().env("OFFLOAD_VERIFY", "Off").run(built)), ["none"]);
    assert_eq!(verdicts(&child.clone().env("OFFLOAD_VERIFY", " TRUE\r").run(|| add_to_some(N))), ["same"]);
    assert_eq!(verdicts(&child.run(|| add_to_some(N))), ["none"]);
}

/// Under `auto` with no GPU, makes large calls of a region that has its kernels.
fn under_auto(child: &Child, region: fn(usize)) -> (Activity, String) {
    let run = child.clone().env("OFFLOAD_TARGET", "auto").without_nvrtc().run(|| {
        warm_up(|| region(0));
        observe(|| (0..3).for_each(|_| region(LARGE))).1
    });
    (run.value, run.stderr)
}

#[test]
fn auto_catches_a_wrong_kernel_unasked() {
    let child = with_wrong_kernels();
    let (first, printed) = under_auto(&child, add_to_some);
    assert_eq!((verdicts(&first), &*first.calls[0].target), (vec!["different", "none", "none"], "cpu"));
    assert!(first.calls[1..].iter().all(|call| call.target == "plain" && call.reason().contains(WRONG_SUM)));
    assert!(printed.lines().count() == 1 && printed.contains(WRONG_SUM), "{printed}");

    let (later, printed) = under_auto(&child, add_to_some);
    later.assert_plain_because(WRONG_SUM);
    assert_eq!(printed, "");
}

#[test]
fn auto_verifies_an_exact_region_once_for_each_cache() {
    let child = Child::on("auto");
    for expected in [["same", "none", "none"], ["none"; 3]] {
        let (run, printed) = under_auto(&child, add_to_some);
        assert_eq!((verdicts(&run), &*run.calls[0].target, &*printed), (expected.to_vec(), "cpu", ""));
    }
}

#[test]
fn auto_spares_approximate_long_and_vast_calls() {
    fn approximate(length: usize) {
        let mut values = vec![0.0_f32; length];
        offload! { for i in 0..values.len() { values[i] = values[i].exp(); } }
        assert!(values.iter().all(|&value| value == 1.0));
    }
    /// The estimate takes every branch.
    fn long(length: usize) {
        let mut values = vec![0_u32; length];
        offload! {
            for i in 0..values.len() {
                if values[i] != 0 {
                    for step in 0..10_000 { values[i] ^= values[i] >> 3 ^ step; }
                }
            }
        }
        assert!(values.iter().all(|&value| value == 0));
    }
    fn vast(length: usize) {
        let mut values = vec![0_u64; length * 64];
        offload! { for i in 0..length { values[i] ^= 1; } }
        assert_eq!(values[..length].iter().sum::<u64>(), length as u64);
    }
    for region in [approximate, long, vast] {
        let (run, _) = under_auto(&Child::on("auto"), region);
        assert_eq!((&*run.calls[0].target, verdicts(&run)[0]), ("cpu", "none"), "{}", run.calls[0].reason());
    }
}

#[test]
fn difference_is_found_wherever_a_region_leaves_results() {
    let run = verifying(with_wrong_kernels()).run(|| {
        let keys: Vec<u32> = (0..N as u32).map(|i| 12340 + i).collect();
        compare!([] { keys.iter().map(|key| key ^ 12345).max().unwrap_or(0) ^ keys[5] ^ 12345 }).unwrap();
        compare!([] { keys.iter().map(|key| key ^ 12345).collect::<Vec<u32>>() }).unwrap();

        let mut kept = vec![1];
        compare!([kept] { for i in 0..N { if keys[i] < 12345 { kept.push(keys[i]); } } }).unwrap();

        let (mut rows, mut padded) =
            (vec![vec![0; 3]; 2], vec![Padded { flag: true, weight: None, counts: [0; 2] }; N]);
        compare!([rows] { for i in 1..2 { rows[i][2] = keys[i] ^ 12345; } }).unwrap();
        compare!([padded] { for i in 4..5 { padded[i].counts[1] = keys[i] ^ 12345; } }).unwrap();

        let count: usize;
        offload! { count = keys.iter().filter(|&&key| key < 12345).count(); }
        let mut found = 99;
        offload! { for i in 6..N { if keys[i] == 12345 { found = i; } } }
        assert_eq!((count, found), (5, 99));

        let mut state = (vec![0], 0);
        offload! { state.0 = keys.iter().map(|key| key ^ 12345).collect(); }

        // Named through a `&mut` that is only passed on.
        let slice = &mut [0; 4][..];
        offload! { for slot in slice { *slot ^= 12345; } }
    });
    let expected = [
        "the region's value is",
        "`[0]` of the region's value is 14 on cpu, but 13 as written",
        "`kept` has 7 elements on cpu, but 6 as written",
        "`rows[1][2]` is 15 on cpu, but 12 as written",
        "`padded[4].counts[1]` is 2 on cpu, but 1 as written",
        "`count` is 6 on cpu, but 5 as written",
        "`found` is assigned on cpu, but not as written",
        "`state.0[0]` is 14 on cpu, but 13 as written",
        "`slice[0]` is 12346 on cpu, but 12345 as written",
    ];
    assert_eq!(run.calls.len(), expected.len());
    for (call, expected) in run.calls.iter().zip(expected) {
        assert!(call.difference.as_ref().is_some_and(|words| words.starts_with(expected)), "{expected}: {call:?}");
    }
}

#[test]
fn panic_that_the_kernel_missed_is_a_difference_and_reaches_the_caller() {
    let run = verifying(with_wrong_kernels()).run(|| {
        let (keys, mut seen) = ((0..N as u32).map(|i| 12345 - i % 9).rev().collect::<Vec<_>>(), vec![0; N]);
        compare!([seen] { for i in 0..N { seen[i] += 1; assert!(keys[i] < 12345, "too large"); } }).unwrap_err();
    });
    assert_eq!(differences(&run), ["the region ends normally on cpu, but panics as written"]);
}

/// Breaks the contract of `Matrix`: its `IndexMut` does more than find an element.
#[derive(Clone, Debug)]
struct Audited {
    cells: Vec<f32>,
    visits: Vec<u8>,
}

impl Matrix for Audited {
    type Element = f32;

    fn shape(&self) -> [usize; 2] {
        [self.cells.len(), 1]
    }

    fn as_slice(&self) -> &[f32] {
        &self.cells
    }

    fn as_mut_slice(&mut self) -> &mut [f32] {
        &mut self.cells
    }
}

impl Index<(usize, usize)> for Audited {
    type Output = f32;

    fn index(&self, (row, _): (usize, usize)) -> &f32 {
        &self.cells[row]
    }
}

impl IndexMut<(usize, usize)> for Audited {
    fn index_mut(&mut self, (row, _): (usize, usize)) -> &mut f32 {
        self.visits[row] += 1;
        &mut self.cells[row]
    }
}

#[test]
fn write_that_the_compiler_knows_nothing_of_is_a_difference() {
    let run = verifying(Child::on("cpu")).run(|| {
        let mut m = Audited { cells: vec![0.0; N], visits: vec![0; N] };
        compare!([m] { for i in 2..m.visits.len() { m[(i, 0)] += 1.0; } }).unwrap();
    });
    assert_eq!(differences(&run), ["`m.visits[2]` is 0 on cpu, but 1 as written (the first of 62 differences)"]);
}

#[test]
fn faulty_device_is_caught_and_spoils_no_resident_array() {
    if on_real_gpu() {
        return;
    }
    let run = verifying(Child::on("cuda")).env("OFFLOAD_SIM_GARBLE", "0").run(|| {
        let mut level = Resident::from(vec![2.0; N]);
        bump(&mut level);
        assert_eq!(*level, [4.0; N]);
        let (mut from, mut to) = (vec![1.0_f32; N], vec![0.0; N]);
        compare!([from, to] { for i in 0..N { to[i] = from[i] + 1.0; } std::mem::swap(&mut from, &mut to); }).unwrap();
    });
    assert_eq!(verdicts(&run), ["different"; 2]);
    assert!(differences(&run)[0].starts_with("`level[0]` is 0.0 on cuda, but 4.0 as written"));
}
