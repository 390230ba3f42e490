//! Kernels that are fitted to a call's sizes: when they are made, and what they can do that general ones cannot.

use crate::{fitted, floats, integers, with_counters};
use offload::offload;
use support::{Child, compare, on_cuda};

fn scale_rows(rows: usize, columns: usize) {
    let (x, mut y) = (floats(rows * columns), floats(rows * columns));
    compare!([y] {
        for i in 0..rows {
            for j in 0..columns {
                y[i * columns + j] += 2.0 * x[i * columns + j];
            }
        }
    })
    .unwrap();
}

fn which_were_fitted(calls: &[support::Call]) -> Vec<bool> {
    calls.iter().map(|call| call.fitted).collect()
}

#[test]
fn only_calls_that_repay_it_are_fitted() {
    let calls = || [(30, 50), (1100, 2048), (30, 50)].into_iter().for_each(|(rows, columns)| scale_rows(rows, columns));
    let run = on_cuda(calls);
    run.assert_ran_on("cuda");
    assert_eq!(which_were_fitted(&run.calls), [false, true, false]);
    assert_eq!(which_were_fitted(&Child::on("cuda").env("OFFLOAD_FIT", "off").run(calls).calls), [false; 3]);
}

#[test]
fn sizes_that_keep_changing_end_at_one_fit() {
    let run = fitted(|| (0..12).for_each(|call| scale_rows(5 + call, 3 + (1 << call))));
    assert!(run.misses() <= 5, "{} compiles", run.misses());
}

#[test]
fn without_a_compiler_the_general_kernels_serve_a_large_call() {
    let child = Child::on("cuda");
    child.run(|| scale_rows(3, 5));
    let run = child.env("OFFLOAD_FIT", "always").without_nvrtc().run(|| scale_rows(40, 64));
    run.assert_ran_on("cuda");
    assert!(!run.call().fitted && run.call().no_variant.is_some(), "{:?}", run.call());
}

#[test]
fn a_table_that_changes_is_not_taken_from_the_fit() {
    fitted(|| {
        for steps in [[1_usize, 2, 3], [1, 2, 3], [4, 0, 2]] {
            let (x, mut y) = (floats(104), floats(100));
            compare!([y] {
                for i in 0..100 {
                    for step in 0..3 {
                        y[i] += x[i + steps[step]];
                    }
                }
            })
            .unwrap();
        }
    });
}

#[test]
fn a_map_of_bytes_moves_sixteen_in_each_request() {
    let run = on_cuda(|| {
        let x: Vec<u8> = integers(1 << 22, 256).into_iter().map(|value| value as u8).collect();
        let mut y = vec![0_u8; x.len()];
        compare!([y] { for i in 0..x.len() { y[i] = x[i].saturating_add(40); } }).unwrap();
    });
    run.assert_fitted();
    with_counters(|| assert_eq!(run.total(|launch| launch.global_requests), 2 * (1 << 22) / (32 * 16)));
}

#[test]
fn maps_and_sums_are_right_at_each_alignment() {
    fitted(|| {
        for (first, length) in [(0, 4096), (1, 4099), (3, 1021), (2, 7), (5, 5)] {
            let (x, mut y, mut total) = (integers(4200, 1000), integers(4200, 9), 0_u64);
            compare!([y, total] {
                for i in first..length {
                    y[i] += x[i + 1];
                    total += u64::from(x[i]);
                }
            })
            .unwrap();
        }
    });
}

#[test]
fn the_passes_over_a_row_share_one_launch() {
    let run = fitted(|| {
        for (rows, width) in [(9, 700), (70, 37)] {
            let (x, mut y) = (integers(rows * width, 1000), vec![0; rows * width]);
            compare!([y] {
                for i in 0..rows {
                    let mut least = u32::MAX;
                    for j in 0..width {
                        least = least.min(x[i * width + j]);
                    }
                    let mut total = 1_u32;
                    for j in 0..width {
                        y[i * width + j] = x[i * width + j] - least;
                        total = total.wrapping_add(y[i * width + j]);
                    }
                    for j in 0..width {
                        y[i * width + j] = y[i * width + j] * 100_000 / total;
                    }
                }
            })
            .unwrap();
        }
    });
    run.assert_launched("fused_rows");
    assert!(run.calls.iter().all(|call| call.launches == 1), "{:?}", run.calls);
}

#[test]
fn a_softmax_is_close_to_the_plain_one() {
    let run = fitted(|| {
        let (mut logits, classes) = (floats(6 * 1500), 1500);
        let plain = logits.chunks(classes).flat_map(|row| {
            let total: f64 = row.iter().map(|&logit| f64::from(logit).exp()).sum();
            row.iter().map(move |&logit| f64::from(logit).exp() / total)
        });
        let plain: Vec<f64> = plain.collect();
        offload! {
            #![reassociate]
            for row in logits.chunks_exact_mut(classes) {
                let peak = row.iter().fold(f32::NEG_INFINITY, |peak, &logit| peak.max(logit));
                let mut total = 0.0;
                for logit in row.iter_mut() {
                    *logit = (*logit - peak).exp();
                    total += *logit;
                }
                row.iter_mut().for_each(|logit| *logit /= total);
            }
        }
        assert!(logits.iter().zip(plain).all(|(&share, plain)| (f64::from(share) / plain - 1.0).abs() < 1e-5));
    });
    run.assert_launched("fused_rows");
}

#[test]
fn a_product_in_place_reads_a_snapshot_and_needs_no_host_loop() {
    let run = fitted(|| {
        let (a, mut b, m, n) = (floats(37 * 37), floats(37 * 45), 37, 45);
        compare!([b] {
            for i in 0..m {
                for j in 0..n {
                    for k in i + 1..m {
                        b[i * n + j] += a[k * m + i] * b[k * n + j];
                    }
                    b[i * n + j] *= 0.5;
                }
            }
        })
        .unwrap();
    });
    assert!(run.launches.iter().all(|launch| launch.block.iter().product::<u32>() > 1));
    assert_eq!(run.call().launches, 2);
}

#[test]
fn time_is_tiled_in_three_dimensions() {
    let run = fitted(|| {
        for (n, steps) in [(14, 5), (19, 8)] {
            let (mut a, mut b) = (floats(n * n * n), floats(n * n * n));
            compare!([a, b] {
                for _ in 0..steps {
                    for i in 1..n - 1 {
                        for j in 1..n - 1 {
                            for k in 1..n - 1 {
                                let at = (i * n + j) * n + k;
                                b[at] = 0.3 * (a[at - n * n] + a[at + n] + a[at + 1]);
                            }
                        }
                    }
                    for i in 1..n - 1 {
                        for j in 1..n - 1 {
                            for k in 1..n - 1 {
                                let at = (i * n + j) * n + k;
                                a[at] = 0.5 * (b[at] + b[at - 1]);
                            }
                        }
                    }
                }
            })
            .unwrap();
        }
    });
    run.assert_launched("time_tiled");
}

/// The outer points of a halo get values that are never used, and could be anything.
#[test]
fn a_halo_fails_no_check_that_the_plain_loop_passes() {
    let run = fitted(|| {
        let (mut a, mut b, n) = (vec![7_i32; 900], vec![7_i32; 900], 900);
        compare!([a, b] {
            for _ in 0..12 {
                for i in 1..n - 1 {
                    b[i] = 49 / a[i - 1] + a[i + 1] - a[i];
                }
                for i in 1..n - 1 {
                    a[i] = 49 / b[i + 1] + b[i - 1] - b[i];
                }
            }
        })
        .unwrap();
    });
    run.assert_launched("time_tiled");
}

#[test]
fn long_sums_into_a_few_totals_are_split() {
    let run = fitted(|| {
        let (table, rows, columns) = (integers(300 * 5, 1000), 300, 5);
        let (mut sums, mut least) = (integers(columns, 50), vec![u32::MAX; columns]);
        compare!([sums, least] {
            for i in 2..rows {
                for j in 1..columns {
                    sums[j] += table[i * columns + j];
                    least[j] = least[j].min(table[i * columns + j] + i as u32);
                }
            }
        })
        .unwrap();
        compare!([sums] {
            for i in 0..columns {
                let mut left = 7_u32;
                for j in 0..rows {
                    left = left.wrapping_sub(table[i * rows + j]);
                }
                sums[i] = left;
            }
        })
        .unwrap();
    });
    // Without slices, the longest thread would have a whole column.
    with_counters(|| assert!(run.launches[0].longest_thread * 15 < run.launches[0].thread_instructions));
}

#[test]
fn a_split_sum_that_overflows_only_as_a_whole_panics() {
    Child::on("cuda").env("OFFLOAD_FIT", "always").run(|| {
        let (table, mut sums, columns) = (vec![u32::MAX / 150; 200 * 5], vec![0_u32; 5], 5);
        compare!([sums] { for i in 0..200 { for j in 0..columns { sums[j] += table[i * columns + j]; } } })
            .unwrap_err();
    });
}

#[test]
fn a_sum_of_columns_may_take_each_row_twice() {
    let run = fitted(|| {
        let (table, weights, mut sums, columns) = (integers(150 * 5, 1000), integers(100, 9), integers(5, 50), 5);
        compare!([sums] {
            for i in 0..300 {
                for j in 0..columns {
                    sums[j] += table[i / 2 * columns + j] * weights[i / 3];
                }
            }
        })
        .unwrap();
    });
    run.assert_fitted();
}

#[test]
fn an_exact_sum_of_columns_keeps_its_order() {
    fitted(|| {
        let (table, mut sums, columns) = (floats(300 * 5), floats(5), 5);
        compare!([sums] { for i in 0..300 { for j in 0..columns { sums[j] += table[i * columns + j]; } } }).unwrap();
    });
}

#[test]
fn a_total_for_each_channel_needs_no_atomics() {
    let run = fitted(|| {
        let (pixels, mut totals) = (integers(3 * 5000, 256), [5_u64; 3]);
        compare!([totals] { for pixel in pixels.chunks_exact(3) { for c in 0..3 { totals[c] += u64::from(pixel[c]); } } })
            .unwrap();
    });
    assert_eq!(run.call().launches, 2, "there is no second stage");
}

#[test]
fn a_long_filter_and_many_small_products_keep_their_bits() {
    let run = on_cuda(|| {
        let (x, taps, mut y) = (floats(541_000 + 19), floats(19), vec![0.0_f32; 541_000]);
        compare!([y] { for i in 0..y.len() { for k in 0..taps.len() { y[i] += x[i + k] * taps[k]; } } }).unwrap();
        let (a, mut c, n) = (floats(9000 * 49), floats(9000 * 49), 7);
        compare!([c] {
            for m in 0..9000 {
                for i in 0..n {
                    for j in 0..n {
                        let mut sum = 0.0;
                        for k in 0..n {
                            sum += a[(m * n + i) * n + k] * a[(m * n + k) * n + j];
                        }
                        c[(m * n + i) * n + j] = sum;
                    }
                }
            }
        })
        .unwrap();
    });
    run.assert_fitted();
}

#[test]
fn a_load_that_nvrtc_widens_stays_inside_the_allocation() {
    fitted(|| {
        let (values, mut least, n) = (crate::integers(544, 1000), vec![0; 536], 536);
        compare!([least] {
            for i in 0..n {
                least[i] = (0..4).map(|j| values[i + j]).fold(u32::MAX, u32::min);
            }
        })
        .unwrap();
    });
}
