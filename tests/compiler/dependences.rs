//! Dependences that must be kept, and those that privatisation removes.

use crate::{dumped, floats};
use support::compare;

#[test]
fn a_flow_dependence_keeps_a_loop_in_order() {
    let run = dumped(|| {
        let (mut a, n) = (floats(300), 300);
        compare!([a] {
            for i in 1..n {
                a[i] += a[i - 1];
            }
        })
        .unwrap();
    });
    run.assert_has("dependences.txt", "flow in a");
    run.assert_lacks("schedule.txt", "parallel");
}

#[test]
fn a_copy_breaks_a_false_dependence() {
    let run = dumped(|| {
        let (mut a, n) = (floats(300), 299);
        compare!([a] {
            for i in 0..n {
                a[i] = a[i + 1];
            }
        })
        .unwrap();
    });
    run.assert_has("dependences.txt", "false in a");
    run.assert_parallel();
}

#[test]
fn a_reused_scalar_orders_nothing_and_keeps_its_last_value() {
    let run = dumped(|| {
        let (a, mut y, mut sum, rows, cols) = (floats(70 * 40), floats(70), 5.0_f32, 70, 40);
        compare!([y, sum] {
            y[0] = sum;
            for r in 1..rows {
                sum = 0.0;
                for c in 0..cols {
                    sum += a[r * cols + c];
                }
                y[r] = sum;
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "local sum in each thread");
    run.assert_parallel();
}

#[test]
fn a_scratch_row_is_privatised_and_handed_back() {
    let run = dumped(|| {
        let (mut a, mut row, rows, cols) = (floats(60 * 30), floats(33), 60, 30);
        compare!([a, row] {
            for r in 0..rows {
                for c in 0..cols {
                    row[c] = a[r * cols + (cols - 1 - c)];
                }
                for c in 0..cols {
                    a[r * cols + c] += row[c];
                }
            }
        })
        .unwrap();
    });
    run.assert_lacks("mapped.txt", "host loop");
    assert!(run.call().launches <= 3, "{:?}", run.call());
}

#[test]
fn a_value_that_may_come_from_an_earlier_iteration_is_not_private() {
    let run = dumped(|| {
        let (x, mut y, mut held, n) = (floats(200), floats(200), 0.0_f32, 200);
        compare!([y, held] {
            for i in 0..n {
                if x[i] > 1.0 {
                    held = x[i] - held;
                }
                y[i] = held;
            }
        })
        .unwrap();
    });
    run.assert_lacks("schedule.txt", "parallel");
}
