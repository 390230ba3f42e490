//! Only what is needed goes in, and only what is written comes out.

use crate::floats;
use support::{Run, compare, on_cuda};

#[track_caller]
fn assert_moves(run: &Run<()>, floats_in: u64, floats_out: u64) {
    run.assert_ran_on("cuda");
    assert_eq!((run.call().bytes_to_device, run.call().bytes_to_host), (4 * floats_in, 4 * floats_out));
}

#[test]
fn a_window_of_a_large_matrix_moves_alone() {
    let run = on_cuda(|| {
        let (mut a, n) = (floats(500 * 500), 500);
        compare!([a] {
            for i in 100..140 {
                for j in 300..320 {
                    a[i * n + j] *= 2.0;
                }
            }
        })
        .unwrap();
    });
    assert_moves(&run, 800, 800);
}

#[test]
fn what_is_surely_written_is_not_copied_in() {
    let run = on_cuda(|| {
        let (x, mut between, mut y, n) = (floats(1000), floats(1000), floats(1000), 300);
        compare!([between, y] {
            for i in 0..n {
                between[i] = x[i + 500];
            }
            for i in 0..n {
                y[i] = between[n - 1 - i];
            }
        })
        .unwrap();
    });
    assert_moves(&run, 300, 600);
}

#[test]
fn the_gaps_between_writes_are_copied_in() {
    let run = on_cuda(|| {
        let (mut a, n) = (floats(1000), 100);
        compare!([a] {
            for i in 0..n {
                a[2 * i] = i as f32;
            }
        })
        .unwrap();
    });
    assert_moves(&run, 199, 199);
}

#[test]
fn a_column_moves_alone() {
    let run = on_cuda(|| {
        let (mut a, n) = (floats(200 * 200), 200);
        compare!([a] {
            for i in 0..n {
                a[i * n + 3] += 1.0;
            }
        })
        .unwrap();
    });
    assert_moves(&run, 200, 200);
}

#[test]
fn the_last_row_may_be_short() {
    let run = on_cuda(|| {
        let (mut a, rows, cols, stride) = (floats(49 * 64 + 40), 50, 40, 64);
        compare!([a] {
            for r in 0..rows {
                for c in 0..cols {
                    a[r * stride + c] += 1.0;
                }
            }
        })
        .unwrap();
    });
    assert_moves(&run, 2000, 2000);
}
