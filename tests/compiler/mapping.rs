//! Host loops, grids, blocks and their sizes.

use crate::{dumped, floats, with_counters};
use support::{Child, compare, on_cuda};

fn smooth_and_rescale(n: usize) {
    let (mut a, mut b, steps) = (floats(n), floats(n), 4);
    compare!([a, b] {
        for _ in 0..steps {
            for i in 1..n - 1 {
                b[i] = a[i - 1] + a[i + 1];
            }
            let scale = 1.0 / (b[1] + b[n - 2]);
            for i in 1..n - 1 {
                a[i] = scale * b[i];
            }
        }
    })
    .unwrap();
}

#[test]
fn data_stays_on_the_device_through_host_loops_and_sequential_statements() {
    let run = on_cuda(|| smooth_and_rescale(20_000));
    run.assert_parallel();
    assert!(run.call().launches >= 8, "{:?}", run.call());
    assert!(run.call().bytes_to_device <= 160_000 && run.call().bytes_to_host <= 160_000, "{:?}", run.call());
}

#[test]
fn a_host_loop_of_small_launches_runs_in_one_block() {
    let run = on_cuda(|| smooth_and_rescale(500));
    run.assert_parallel();
    assert_eq!(run.call().launches, 1);
}

#[test]
fn the_contiguous_loop_goes_to_x_whatever_its_place() {
    let run = dumped(|| {
        let (mut a, n) = (floats(40 * 40 * 40), 40);
        compare!([a] {
            for k in 0..n {
                for i in 0..n {
                    for j in 0..n {
                        a[(i * n + j) * n + k] += 1.0;
                    }
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "threads) S0: k\n  y (");
    with_counters(|| assert!(run.launches[0].block.iter().chain(&run.launches[0].grid).all(|&size| size > 1)));
}

#[test]
fn a_grid_may_be_larger_than_the_device_allows() {
    let run = on_cuda(|| {
        let (mut a, rows, cols) = (floats(70_000 * 2), 70_000, 2);
        compare!([a] #![block(2, 1)] {
            for r in 0..rows {
                for c in 0..cols {
                    a[r * cols + c] += r as f32;
                }
            }
        })
        .unwrap();
    });
    run.assert_ran_on("cuda");
    with_counters(|| assert_eq!(run.launches[0].grid, [1, 65_535, 1]));
}

#[test]
fn a_kernel_with_nothing_to_do_is_not_launched() {
    let run = on_cuda(|| {
        let (mut a, mut b, n) = (floats(100), floats(100 * 100), 100);
        for (rows, also) in [(100, true), (0, true), (100, false)] {
            compare!([a, b] {
                if also {
                    for i in 0..n {
                        a[i] += 1.0;
                    }
                }
                for i in 0..rows {
                    for j in 0..n {
                        b[i * n + j] += 1.0;
                    }
                }
            })
            .unwrap();
        }
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.calls.iter().map(|call| call.launches).collect::<Vec<_>>(), [2, 1, 1]);
}

#[test]
fn sizes_can_be_set_for_a_region_and_for_one_kernel_and_are_reported() {
    let run = Child::on("cuda").env("OFFLOAD_LOG", "1").run(|| {
        let (mut a, mut b, n) = (floats(100 * 100), floats(100 * 100), 100);
        compare!([a, b] #![tile(20, 7)] #![block(8, 3)] #![kernel(1, block(5, 2), grid(2, 3))] {
            for i in 0..n {
                for j in 0..n {
                    a[i * n + j] += 1.0;
                }
            }
            for i in 0..n {
                for j in 0..n {
                    b[i * n + j] += a[j * n + i] + a[i * n + j];
                }
            }
        })
        .unwrap();
    });
    run.assert_ran_on("cuda");
    let shapes: Vec<_> = run.launches.iter().map(|launch| (launch.grid, launch.block)).collect();
    with_counters(|| assert_eq!(shapes, [([5, 15, 1], [8, 3, 1]), ([2, 3, 1], [5, 2, 1])]));
    let digits = run.stderr.split(|letter: char| !letter.is_ascii_digit()).filter(|word| !word.is_empty());
    assert!(digits.collect::<Vec<_>>().join(" ").contains("20 7 5 2"), "{}", run.stderr);
}

#[test]
fn sizes_for_a_kernel_that_does_not_exist_are_a_reason() {
    let run = on_cuda(|| {
        let mut a = floats(100);
        compare!([a] #![kernel(3, block(64))] {
            for i in 0..100 {
                a[i] += 1.0;
            }
        })
        .unwrap();
    });
    run.assert_plain_because("the region has 1 kernels");
}
