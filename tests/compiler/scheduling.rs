//! The transformations that scheduling makes.

use crate::{dumped, floats};
use support::{compare, on_cuda};

#[test]
fn a_producer_is_fused_with_its_consumer() {
    let run = on_cuda(|| {
        let (x, mut y, mut z, n) = (floats(300), floats(300), floats(300), 300);
        compare!([y, z] {
            for i in 0..n {
                y[i] = 2.0 * x[i];
            }
            for i in 0..n {
                z[i] += y[i];
            }
        })
        .unwrap();
    });
    run.assert_parallel();
    assert_eq!(run.call().launches, 1);
}

#[test]
fn a_recurrence_is_split_from_the_rest_of_its_loop() {
    let run = dumped(|| {
        let (x, mut y, mut total, n) = (floats(300), floats(300), 0.0_f32, 300);
        compare!([y, total] {
            for i in 0..n {
                let square = x[i] * x[i];
                y[i] = square;
                total += square;
            }
        })
        .unwrap();
    });
    run.assert_has("schedule.txt", "parallel");
    assert_eq!(run.call().launches, 2);
}

#[test]
fn a_wavefront_is_skewed() {
    let run = dumped(|| {
        let (mut a, n) = (floats(90 * 90), 90);
        compare!([a] {
            for i in 1..n {
                for j in 1..n {
                    a[i * n + j] = 0.5 * (a[(i - 1) * n + j] + a[i * n + j - 1]);
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "host loop S0: (i + j)");
    run.assert_parallel();
}

#[test]
fn a_parallel_loop_moves_outermost_unless_the_order_is_kept() {
    let run = on_cuda(|| {
        let (mut a, rows, cols) = (floats(12 * 5000), 12, 5000);
        compare!([a] {
            for r in 1..rows {
                for c in 0..cols {
                    a[r * cols + c] += a[(r - 1) * cols + c];
                }
            }
        })
        .unwrap();
        compare!([a] #![original_order] {
            for r in 1..rows {
                for c in 0..cols {
                    a[r * cols + c] += a[(r - 1) * cols + c];
                }
            }
        })
        .unwrap();
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.calls.iter().map(|call| call.launches).collect::<Vec<_>>(), [1, 11]);
}

#[test]
fn statements_of_one_recurrence_are_scheduled_as_one() {
    let run = dumped(|| {
        let (mut a, mut b, n) = (floats(100), floats(101), 100);
        compare!([a, b] {
            for i in 1..n {
                a[i] = 0.5 * b[i - 1];
                b[i] = a[i - 1] + 1.0;
            }
        })
        .unwrap();
    });
    assert_eq!(run.file("schedule.txt"), "for S0: i, S1: i\n  S0\n  S1\n");
}

#[test]
fn a_cheap_value_is_recomputed_in_the_inner_loop() {
    let run = dumped(|| {
        let (u, mut a, n) = (floats(70), floats(70 * 70), 70);
        compare!([a] {
            for i in 0..n {
                let scaled = 3.0 * u[i];
                for j in 0..n {
                    a[i * n + j] += scaled;
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "y (tile");
    assert_eq!(run.call().launches, 1);
}
