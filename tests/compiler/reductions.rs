//! Accumulations that threads share out.

use crate::{dumped, floats, integers};
use offload::offload;
use support::{compare, on_cuda};

#[test]
fn exact_reductions_always_run_in_parallel() {
    let run = dumped(|| {
        let (x, reals, n) = (integers(5000, 1000), floats(5000), 5000);
        let (mut sum, mut left, mut least, mut most, mut bits, mut all) =
            (7_u64, 0_i32, 9.0_f32, 0_u8, [0_u32, !0, 5], true);
        compare!([sum, left, least, most, bits, all] {
            for i in 0..n {
                sum += x[i] as u64;
                left -= x[i] as i32 - 500;
                least = least.min(reals[i]);
                most = (x[i] as u8).max(most);
                bits[2] ^= x[i];
                all &= x[i] != 3000;
            }
        })
        .unwrap();
    });
    run.assert_parallel();
    assert_eq!(run.file("mapped.txt").matches("in two stages").count(), 6);
    run.assert_has(".cu", "__shfl_xor_sync");
}

#[test]
fn a_conditional_count_over_a_grid_is_a_reduction() {
    let run = on_cuda(|| {
        let (a, rows, cols) = (floats(90 * 300), 90, 300);
        let count = compare!([] {
            let mut count = 0_usize;
            for r in 0..rows {
                for c in 0..cols {
                    if a[r * cols + c] > 1.0 {
                        count += 1;
                    }
                }
            }
            count
        });
        assert!(count.unwrap() > 0);
    });
    assert!(support::on_real_gpu() || run.parallelism() > 100.0, "{}", run.parallelism());
}

#[test]
fn overflow_on_the_way_is_noticed() {
    let run = on_cuda(|| {
        for (first, second, third) in [(i32::MAX, 1, -1), (i32::MIN, -1, 1), (5, 6, -7)] {
            let (mut x, mut sum) = (vec![0; 3000], 0_i32);
            (x[0], x[1500], x[2999]) = (first, second, third);
            let _ = compare!([sum] {
                for i in 0..x.len() {
                    sum += x[i];
                }
            });
        }
        for (first, second, third) in [(1 << 20, 1 << 20, 0), (1 << 16, 1 << 15, -1), (3, 0, -7), (3, 5, -7)] {
            let (mut x, mut product) = (vec![1; 3000], 1_i32);
            (x[0], x[1500], x[2999]) = (first, second, third);
            let _ = compare!([product] {
                for i in 0..x.len() {
                    product *= x[i];
                }
            });
        }
    });
    let targets: Vec<&str> = run.calls.iter().map(|call| &*call.target).collect();
    assert_eq!(targets, ["plain", "plain", "cuda", "plain", "plain", "cuda", "cuda"]);
}

#[test]
fn a_float_sum_keeps_its_order_by_default() {
    let run = dumped(|| {
        let (x, mut sum) = (floats(3000), 0.0_f32);
        compare!([sum] {
            for i in 0..x.len() {
                sum += x[i];
            }
        })
        .unwrap();
    });
    run.assert_lacks("mapped.txt", "reduces");
}

#[test]
fn a_reassociated_sum_is_parallel_and_the_same_on_every_run() {
    let run = on_cuda(|| {
        let x = floats(30_000);
        let sums = [(); 2].map(|()| {
            let mut sum = 0.0_f32;
            offload! {
                #![reassociate]
                for i in 0..x.len() {
                    sum += x[i];
                }
            }
            sum
        });
        let exact: f64 = x.iter().map(|&value| f64::from(value)).sum();
        assert!(sums[0] == sums[1] && (f64::from(sums[0]) / exact - 1.0).abs() < 1e-6, "{sums:?}, not {exact}");
    });
    run.assert_parallel();
}

#[test]
fn a_warp_sums_each_row() {
    let run = dumped(|| {
        let (a, mut sums, rows, cols) = (integers(5 * 900, 1000), integers(5, 10), 5, 900);
        compare!([sums] {
            for r in 0..rows {
                for c in 0..cols {
                    sums[r] += a[r * cols + c];
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "by a warp or block for each row");
    run.assert_parallel();
}

#[test]
fn each_step_of_a_time_loop_has_its_own_total() {
    let run = dumped(|| {
        let (mut x, n) = (floats(2000), 2000);
        compare!([x] {
            for _ in 0..3 {
                let mut peak = 0.0_f32;
                for i in 0..n {
                    peak = peak.max(x[i]);
                }
                for i in 0..n {
                    x[i] = x[i] / peak + 0.1;
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "reduces peak in two stages");
}

#[test]
fn a_histogram_uses_atomics_whether_or_not_it_fits_shared_memory() {
    let run = on_cuda(|| {
        for (count, range) in [(100, 100), (9000, 9000), (100, 101)] {
            let (keys, mut bins) = (integers(20_000, range), vec![1_i32; count]);
            let outcome = compare!([bins] {
                for i in 0..keys.len() {
                    bins[keys[i] as usize] += 1;
                }
            });
            assert_eq!(outcome.is_err(), range as usize > count);
        }
    });
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "cuda", "plain"]);
    assert!(support::on_real_gpu() || run.parallelism() > 100.0, "{}", run.parallelism());
}
