//! Scans, searches, scatters and loops under the host's control, as people write them.
//!
//! Each form must agree with the plain loop on both targets, run in parallel on the GPU, and use several threads of the CPU.

use crate::{floats, integers, on_each_target, with_counters};
use offload::offload;
use support::{Child, compare, observe, on_cuda};

const SMALL: usize = 6000;
const LARGE: usize = 300_000;
/// On a busy machine, a helper may come too late for some calls.
const MOST_CALLS: usize = 200;

#[derive(Clone, Copy, Debug, offload::Element)]
struct Span {
    low: f32,
    high: f32,
    count: u32,
}

#[derive(Clone)]
struct Data {
    x: Vec<f32>,
    y: Vec<f32>,
    /// Each is a subscript of the other arrays, and some are equal.
    keys: Vec<u32>,
    numbers: Vec<u32>,
    starts: Vec<usize>,
    halves: Vec<usize>,
    best: f32,
    count: usize,
}

impl Data {
    fn new(n: usize) -> Self {
        let (x, y, keys, numbers) =
            (floats(n), (0..n).map(|at| (at % 7) as f32).collect(), integers(n, n as u32), integers(n, 9));
        let starts = (0..n / 20).map(|part| 20 * part + part % 7).collect();
        Self { x, y, keys, numbers, starts, halves: vec![n / 2, n / 3], best: 0.0, count: 0 }
    }
}

fn check(form: fn(Data)) {
    on_cuda(|| form(Data::new(SMALL))).assert_parallel();
    let run = Child::on("cpu").env("RAYON_NUM_THREADS", "3").run(|| {
        let data = Data::new(LARGE);
        (0..MOST_CALLS).any(|_| observe(|| form(data.clone())).1.call().threads > 1)
    });
    run.assert_ran_on("cpu");
    assert!(run.value && run.calls.iter().all(|call| call.parallel_share > 0.9), "{:?}", run.calls[0]);
}

macro_rules! forms {
    ($n:ident, $fields:tt $($name:ident [$($changed:ident),*] $(#![$option:ident])? { $($body:tt)* })*) => {$(
        #[test]
        #[allow(unused_variables, unused_mut, unused_assignments, clippy::explicit_counter_loop)]
        fn $name() {
            check(|data| {
                let $n = data.x.len();
                let Data $fields = data;
                compare!([$($changed),*] $(#![$option])? { $($body)* }).unwrap();
            });
        }
    )*};
}

forms! {
    n, { mut x, mut y, keys, mut numbers, starts, halves, mut best, mut count }

    a_cursor_with_a_step [y, count] {
        for i in 0..n / 2 {
            y[count] = x[i];
            count += 2;
        }
    }
    a_cursor_over_a_triangle [y] {
        let (mut at, side) = (0, n.isqrt());
        for i in 0..side {
            for j in 0..=i {
                y[at] = x[i] * x[j];
                at += 1;
            }
        }
    }
    a_cursor_in_both_arms [y] {
        let mut at = 0;
        for i in 0..n {
            if x[i] > 0.7 {
                y[at] = 1.0;
                at += 1;
            } else {
                y[at] = x[i];
                at += 1;
            }
        }
    }
    a_counted_while [y] {
        let mut i = 1;
        while i < n {
            y[i] = x[i] - x[i - 1];
            i += 3;
        }
    }
    a_while_that_counts_down [y] {
        let mut i = n;
        while i > 0 {
            i -= 1;
            y[i] = x[i];
        }
    }
    the_last_value_and_index [y] {
        let (mut before, mut at) = (0.0, n - 1);
        for i in 0..n {
            y[i] = x[i] - before + x[at];
            (before, at) = (x[i], i);
        }
    }
    compare_and_assign [best] {
        for i in 0..n {
            if x[i] > best {
                best = x[i];
            }
        }
    }
    the_place_of_the_first_minimum [count] {
        let mut least = u32::MAX;
        for i in 0..n {
            if keys[i] < least {
                least = keys[i];
                count = i;
            }
        }
    }
    the_place_of_the_last_maximum [count, best] {
        for (i, &value) in x.iter().enumerate() {
            if best <= value {
                (best, count) = (value, i);
            }
        }
    }
    min_by_key [] {
        (0..n).min_by_key(|&i| keys[i] % 1000)
    }
    max_by_key_of_pairs [] {
        keys.iter().enumerate().max_by_key(|(_, key)| **key % 1000).map(|(at, _)| at)
    }
    min_by_a_key_that_is_a_pair [] {
        (0..n).min_by_key(|&i| (keys[i] % 7, numbers[i]))
    }
    a_second_key_that_breaks_ties [count, best] {
        for i in 0..n {
            let rank = keys[i] as usize % 7;
            if rank > count || (rank == count && x[i] < best) {
                (count, best) = (rank, x[i]);
            }
        }
    }
    max_by_total_cmp [] {
        x.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
    }
    the_last_conditional_write [count] {
        for i in 0..n {
            if x[i] < 0.3 {
                count = i;
            }
        }
    }
    two_terms_at_a_time [count] {
        for i in 0..n {
            count = count + keys[i] as usize + i;
        }
    }
    a_tuple_of_accumulators [] {
        keys.iter().fold((0_u64, u32::MAX, 0), |(sum, least, odd), &key| (sum + u64::from(key), least.min(key), odd + key % 2))
    }
    a_struct_of_accumulators [] {
        let mut span = Span { low: 9.0, high: 0.0, count: 0 };
        for &value in &x {
            span = Span { low: span.low.min(value), high: span.high.max(value), count: span.count + 1 };
        }
        span
    }
    a_prefix_sum [numbers] {
        let mut total = 0;
        for i in 0..n {
            total += keys[i] % 8;
            numbers[i] = total;
        }
    }
    a_prefix_sum_in_place [numbers] {
        for i in 1..n {
            numbers[i] += numbers[i - 1];
        }
    }
    a_float_prefix_sum [y] #![reassociate] {
        let mut total = 0.0;
        for i in 0..n {
            y[i] = total;
            total += (keys[i] % 4) as f32;
        }
    }
    a_segmented_sum [numbers] {
        let mut total = 0;
        for i in 0..n {
            if x[i] < 0.3 {
                total = 0;
            }
            total += keys[i] % 8;
            numbers[i] = total;
        }
    }
    scan [] {
        keys.iter().scan(0_u64, |total, &key| { *total += u64::from(key); Some(*total) }).collect::<Vec<_>>()
    }
    filter_and_collect [] {
        x.iter().copied().filter(|&value| value > 1.0).collect::<Vec<_>>()
    }
    a_conditional_push [numbers] {
        for &key in &keys {
            if key % 3 == 0 {
                numbers.push(key);
            }
        }
    }
    packing_by_hand [y, count] {
        for &value in &x {
            if value > 1.0 {
                y[count] = value;
                count += 1;
            }
        }
    }
    partition [] {
        let (odd, even): (Vec<u32>, Vec<u32>) = keys.iter().partition(|&&key| key % 2 == 1);
        (odd, even)
    }
    retain [numbers] {
        numbers.retain(|&number| number % 3 != 1);
    }
    unzip [] {
        keys.iter().zip(&x).filter(|(key, _)| **key % 2 == 0).map(|(&key, &value)| (key, value)).unzip::<_, _, Vec<_>, Vec<_>>()
    }
    find [] {
        x.iter().copied().find(|&value| value > 1.3)
    }
    position [] {
        keys.iter().position(|&key| key as usize == n)
    }
    rposition [] {
        keys.iter().rposition(|&key| key == keys[5])
    }
    a_search_that_stores_on_the_way [y, count] {
        for i in 0..n {
            if x[i] > 1.0 && i > n - 99 {
                count = i;
                break;
            }
            y[i] = x[i];
        }
    }
    a_scatter_keeps_the_last_write [y] {
        for i in 0..n {
            y[keys[i] as usize] = x[i];
        }
    }
    a_float_scatter_add [y] #![reassociate] {
        for i in 0..n {
            y[keys[i] as usize] += (i % 4) as f32;
        }
    }
    offsets_from_a_table [y] {
        for part in 0..starts.len() - 1 {
            for at in starts[part]..starts[part + 1] {
                y[at] += x[at] * part as f32;
            }
        }
    }
    a_few_long_rows [y] {
        for part in 0..2 {
            for at in 0..halves[part] {
                y[part * (n / 2) + at] = x[at].sqrt();
            }
        }
    }
    a_shift_in_place [y] {
        for i in 0..n - 1 {
            y[i] = y[i + 1] + x[i];
        }
    }
    a_shift_whose_results_are_read [x, y] {
        for i in 1..n - 1 {
            y[i] = x[i - 1] + 1.0;
            x[i] = x[i + 1] * 0.5;
        }
    }
    a_loop_that_overwrites_its_first_element [y] {
        for i in 0..n {
            y[i] = y[0] + x[i];
        }
    }
    a_mirror_in_place [y] {
        for i in 0..n {
            y[i] = y[n - 1 - i] + x[i];
        }
    }
    iteration_to_convergence [y, best] {
        loop {
            best = 0.0;
            for i in 0..n {
                y[i] *= 0.25;
                best = best.max(y[i]);
            }
            if best < 0.1 {
                break;
            }
        }
    }
    levels_that_halve [y] {
        let mut width = n / 2;
        while width > n / 20 {
            for i in 0..width {
                y[i] += y[width + i];
            }
            width /= 2;
        }
    }
    a_swap_under_a_while [x, y, count] {
        while x[3] < 4.0 {
            for i in 1..n {
                y[i] = x[i - 1] + x[i];
            }
            std::mem::swap(&mut x, &mut y);
            count += 1;
        }
    }
}

#[test]
fn ties_and_nans_are_those_of_the_plain_loop() {
    let runs = on_each_target(|| {
        for nan_at in [0, 1, 5000, 19_999] {
            let mut x: Vec<f32> = integers(20_000, 50).into_iter().map(|key| -(key as f32)).collect();
            (x[nan_at], x[7000]) = (f32::NAN, 0.0);
            let (mut best, mut place) = (x[0], 0);
            compare!([best, place] {
                for i in 1..x.len() {
                    if x[i] > best {
                        (best, place) = (x[i], i);
                    }
                }
            })
            .unwrap();
        }
    });
    runs[0].assert_ran_on("cpu");
    runs[1].assert_parallel();
}

#[test]
fn doubles_are_added_into_a_few_bins() {
    let run = on_cuda(|| {
        let (keys, mut bins) = (integers(SMALL, 20), vec![0.0_f64; 20]);
        compare!([bins] #![reassociate] {
            for &key in &keys {
                bins[key as usize] += 0.5;
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn only_what_is_kept_comes_back() {
    let run = on_cuda(|| {
        let keys = integers(SMALL, 100);
        compare!([] { keys.iter().copied().filter(|&key| key == 7).collect::<Vec<_>>() }).unwrap().len()
    });
    run.assert_parallel();
    assert!(run.call().bytes_to_host <= 4 * run.value as u64 + 16, "{:?}", run.call());
}

#[test]
fn an_iteration_past_the_hit_neither_writes_nor_panics() {
    let runs = on_each_target(|| {
        let (mut divisors, mut out) = (vec![3_u32; SMALL], vec![0; SMALL - 100]);
        (divisors[4000], divisors[4500]) = (1, 0);
        compare!([out] {
            for i in 0..divisors.len() {
                out[i] = 90 / divisors[i];
                if out[i] == 90 {
                    break;
                }
            }
        })
        .unwrap();
    });
    runs[0].assert_ran_on("cpu");
    runs[1].assert_ran_on("cuda");
}

#[test]
fn a_wrong_guess_is_remembered() {
    let run = on_cuda(|| {
        let (starts, mut y) = (vec![0_usize, 40, 20, 60, 90, 30, 70, 10, 50, 80, 5, 25], floats(200));
        for _ in 0..3 {
            compare!([y] {
                for part in 0..starts.len() {
                    for at in 0..100 {
                        y[starts[part] + at] = 0.5 * y[starts[part] + at] + part as f32;
                    }
                }
            })
            .unwrap();
        }
    });
    run.assert_ran_on("cuda");
    assert!(run.calls[0].launches > run.calls[1].launches && run.calls[1].cache() == "memory", "{:#?}", run.calls);
}

#[test]
fn buffers_swap_without_a_copy() {
    let launches = |rounds: u32| {
        let run = on_cuda(|| {
            let (mut a, mut b, mut c, n) = (floats(500), vec![1.0; 500], vec![2.0; 500], 500);
            compare!([a, b, c] {
                let mut left = 1_u32 << rounds;
                while left > 1 {
                    for i in 1..n {
                        c[i] = 0.5 * (a[i - 1] + b[i]);
                    }
                    std::mem::swap(&mut a, &mut b);
                    std::mem::swap(&mut b, &mut c);
                    left /= 2;
                }
            })
            .unwrap();
        });
        run.assert_parallel();
        run.call().launches
    };
    assert_eq!([launches(6), launches(7), launches(8)], [6, 7 + 2, 8 + 2]);
}

#[test]
fn a_panic_in_a_late_round_leaves_what_the_plain_loop_leaves() {
    on_each_target(|| {
        let (mut a, mut b, n) = (integers(500, 9), vec![0; 500], 500);
        compare!([a, b] {
            while a[0] != 77 {
                for i in 1..n {
                    b[i] = a[i] * 3 + a[i - 1];
                }
                std::mem::swap(&mut a, &mut b);
            }
        })
        .unwrap_err();
    });
}

#[test]
fn under_auto_a_sequential_sum_stays_off_the_gpu() {
    let run = Child::on("auto").with_ptx().run(|| {
        let mut x = offload::Resident::from(floats(60_000));
        let work = |x: &mut offload::Resident<f32>| {
            offload! {
                for value in x.iter_mut() {
                    *value = value.sqrt();
                }
                x.iter().sum::<f32>()
            }
        };
        // This call is too small to be timed, so the next choice is the model's alone.
        offload::warm_up(|| _ = work(&mut offload::Resident::from(floats(4))));
        work(&mut x);
    });
    assert!(run.calls.iter().all(|call| !call.reason().contains("bug")), "{:#?}", run.calls);
    with_counters(|| assert!(run.launches.iter().all(|launch| launch.longest_thread < 60_000), "{:?}", run.launches));
}

#[offload::device]
fn times(first: &[[f32; 4]; 4], second: &[f32], side: usize) -> [[f32; 4]; 4] {
    let mut product = [[0.0; 4]; 4];
    for i in 0..side {
        for j in 0..side {
            for k in 0..side {
                product[i][j] += first[i][k] * second[k * 4 + j];
            }
        }
    }
    product
}

#[test]
fn a_nest_that_is_too_much_for_isl_keeps_its_outer_loops_parallel() {
    let run = crate::dumped_by(Child::on("cuda").env("OFFLOAD_FIT", "never"), || {
        let (n, m, few) = (40, 3, std::hint::black_box(2));
        let (weights, mut sums) = (floats(n * m * 16), vec![[[0.0_f32; 4]; 4]; n * m]);
        compare!([sums] {
            for a in 0..n {
                for b in 0..m {
                    for c in 0..few.min(b + 1) {
                        for d in 0..few {
                            for e in 0..few {
                                for f in 0..few {
                                    let start = ((a * m + b - c) * few + d) * few + e;
                                    let first = times(&[[1.0; 4]; 4], &weights[start..], few);
                                    for g in 0..few {
                                        let second = times(&first, &weights[f * few + g..], few);
                                        for h in 0..few {
                                            let third = times(&second, &weights[g * few + h..], few);
                                            for i in 0..few {
                                                for j in 0..few {
                                                    sums[a * m + b][i][j] += third[i][j];
                                                }
                                            }
                                        }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        })
        .unwrap();
    });
    run.assert_parallel();
    run.assert_lacks("scop.txt", "[a, b, c, d");
}

#[test]
fn a_loop_over_a_named_constant_stays_inside_its_statement() {
    const LANES: usize = 8;
    let run = crate::dumped(|| {
        let (x, mut y) = (floats(800), vec![0.0; 100]);
        compare!([y] {
            for i in 0..y.len() {
                for lane in 0..LANES {
                    y[i] += x[i * LANES + lane];
                }
            }
        })
        .unwrap();
    });
    run.assert_lacks("scop.txt", "[i, lane]");
    run.assert_lacks("scop.txt", "LANES");
}

#[test]
#[allow(non_snake_case, reason = "the spelling is under test")]
fn a_variable_in_capitals_is_no_constant() {
    let run = on_cuda(|| {
        for STEP in 1..3 {
            let mut y = vec![0; 100];
            compare!([y] {
                for i in 0..y.len() {
                    y[i] = i * STEP;
                }
            })
            .unwrap();
        }
    });
    run.assert_parallel();
}
