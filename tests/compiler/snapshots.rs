//! The dumps of a few small regions. `UPDATE_EXPECT=1` refreshes them.

use crate::{Dumped, dumped, floats};
use support::compare;

const STAGES: [&str; 6] =
    ["scop.txt", "dependences.txt", "constraints.txt", "schedule.txt", "mapped.txt", "kernels.cu"];

fn check(run: &Dumped, name: &str) {
    let text: String = STAGES.iter().map(|stage| format!("==== {stage}\n{}\n", run.file(stage))).collect();
    run.assert_has(".ptx", ".entry kernel0");
    // The bundle for GPU machines has no source tree.
    if !support::on_real_gpu() {
        expect_test::expect_file![format!("{}/tests/compiler/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"))]
            .assert_eq(&text);
    }
}

#[test]
fn saxpy() {
    let run = dumped(|| {
        let (x, mut y, scale, n) = (floats(100), floats(100), 2.0, 100);
        compare!([y] {
            for i in 0..n {
                y[i] += scale * x[i];
            }
        })
        .unwrap();
    });
    check(&run, "saxpy");
}

#[test]
fn matrix_times_vector() {
    let run = dumped(|| {
        let (a, x, mut y, rows, cols) = (floats(50 * 40), floats(40), floats(50), 50, 40);
        compare!([y] {
            for i in 0..rows {
                let mut sum = 0.0;
                for j in 0..cols {
                    sum += a[i * cols + j] * x[j];
                }
                y[i] = sum;
            }
        })
        .unwrap();
    });
    check(&run, "matrix_times_vector");
}

#[test]
fn time_loop() {
    let run = dumped(|| {
        let (mut a, mut b, steps, n) = (floats(100), floats(100), 3, 100);
        compare!([a, b] {
            for t in 0..steps {
                for i in 1..n - 1 {
                    b[i] = a[i - 1] + a[i + 1];
                }
                for i in 1..n - 1 {
                    a[i] = b[i] / (t + 2) as f32;
                }
            }
        })
        .unwrap();
    });
    check(&run, "time_loop");
}
