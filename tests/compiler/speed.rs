//! The transformations that go past PPCG's, held to the simulator's counters.

use crate::{dumped, floats, with_counters};
use support::{Child, compare};

#[test]
fn a_large_register_tile_is_almost_all_arithmetic() {
    let run = Child::on("cuda").with_ptx().run(|| {
        let (a, b, mut c, n) = (floats(512 * 512), floats(512 * 512), vec![0.0_f32; 512 * 512], 512);
        offload::offload! {
            #![reassociate]
            #![tile(128, 128)]
            for i in 0..n {
                for j in 0..n {
                    for k in 0..n {
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
                    }
                }
            }
        }
        for (i, j) in [(0, 0), (127, 128), (300, 17), (511, 511)] {
            let exact: f64 = (0..n).map(|k| f64::from(a[i * n + k]) * f64::from(b[k * n + j])).sum();
            assert!(
                (f64::from(c[i * n + j]) / exact - 1.0).abs() < 1e-5,
                "c[{i}][{j}] is {}, not {exact}",
                c[i * n + j]
            );
        }
    });
    run.assert_ran_on("cuda");
    with_counters(|| {
        let figures = (run.total(|launch| launch.global_sectors), run.total(|launch| launch.instructions));
        assert!(figures.0 <= 400_000 && figures.1 <= 5_600_000, "sectors and instructions: {figures:?}");
    });
}

#[test]
fn a_pivot_splits_a_statement_into_parallel_pieces() {
    let run = dumped(|| {
        let (mut paths, n) = (floats(40 * 40).iter().map(|x| x - 0.3).collect::<Vec<_>>(), 40);
        compare!([paths] #![shared_memory(49152)] {
            for k in 0..n {
                for i in 0..n {
                    for j in 0..n {
                        paths[i * n + j] = 0.75 * paths[i * n + j] + 0.1 * (paths[i * n + k] - paths[k * n + j]);
                    }
                }
            }
        })
        .unwrap();
    });
    assert!(run.call().launches <= 5 * 40, "{:?}", run.call());
}

#[test]
fn time_tiles_take_two_sweeps_with_any_number_of_steps() {
    let run = dumped(|| {
        let (mut a, mut b, weights, rows, cols) = (floats(70 * 150), floats(70 * 150), floats(70 * 150), 70, 150);
        for steps in [0, 1, 2, 7, 8, 9, 17] {
            compare!([a, b] {
                for t in 0..steps {
                    for i in 1..rows - 1 {
                        for j in 2..cols {
                            b[i * cols + j] = 0.3 * (a[(i - 1) * cols + j] + a[(i + 1) * cols + j - 1]) * weights[i * cols + j];
                        }
                    }
                    for j in 0..cols {
                        b[j] = t as f32;
                    }
                    for i in 1..rows {
                        for j in 0..cols - 1 {
                            if b[i * cols + j + 1] < 0.6 {
                                a[i * cols + j] += 0.1 * b[(i - 1) * cols + j];
                            }
                        }
                    }
                }
            })
            .unwrap();
        }
    });
    run.assert_has("mapped.txt", "time tiles");
    assert!(run.calls[6].launches <= 6, "{:?}", run.calls[6]);
}

#[test]
fn time_tiles_take_one_dimension_and_a_slot_for_each_parity() {
    let run = dumped(|| {
        let (mut a, n, steps) = (floats(2 * 9000), 9000, 70);
        compare!([a] {
            for t in 0..steps {
                for i in 1..n - 1 {
                    a[(t + 1) % 2 * n + i] = 0.5 * (a[t % 2 * n + i - 1] + a[t % 2 * n + i + 1]);
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "time tiles");
    assert!(run.call().launches <= 4, "{:?}", run.call());
}

#[test]
fn a_mirrored_store_reaches_the_register_on_the_diagonal() {
    let run = dumped(|| {
        let (a, mut c, n) = (floats(70 * 70), floats(70 * 70), 70);
        compare!([c] {
            for i in 0..n {
                for j in i..n {
                    for k in 0..n {
                        c[i * n + j] += a[k * n + i] * a[k * n + j];
                    }
                    c[j * n + i] = -0.5 * c[i * n + j];
                }
            }
        })
        .unwrap();
        compare!([c] {
            for i in 0..n {
                for j in i..n {
                    for k in 0..n {
                        c[i * n + j] += a[k * n + i];
                        c[j * n + i] = a[k * n + j];
                    }
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "register c");
}

#[test]
fn time_tiles_take_swapped_buffers() {
    let run = dumped(|| {
        let (mut now, mut next, n) = (floats(100 * 100), floats(100 * 100), 100);
        for steps in [5, 16] {
            compare!([now, next] {
                for _ in 0..steps {
                    for i in 1..n - 1 {
                        for j in 1..n - 1 {
                            let at = i * n + j;
                            next[at] = 0.25 * (now[at - 1] + now[at + 1] + now[at - n] + now[at + n]);
                        }
                    }
                    std::mem::swap(&mut now, &mut next);
                }
            })
            .unwrap();
        }
    });
    run.assert_has("mapped.txt", "time tiles");
    assert!(run.calls[1].launches <= 4, "{:?}", run.calls[1]);
}
