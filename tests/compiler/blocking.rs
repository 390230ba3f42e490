//! Eliminations and solves whose sequential loop is blocked, and loops that look alike but must not be.

use crate::{dumped_by, fitted, floats, integers, on_cpu};
use support::{Child, Run, compare, on_cuda};

/// Runs `work` with short strips: on the CPU, and then on the GPU.
#[track_caller]
fn in_short_strips(work: impl Fn()) -> Run<()> {
    Child::on("cpu").env("OFFLOAD_FIT", "always").env("RAYON_NUM_THREADS", "3").run(&work).assert_ran_on("cpu");
    fitted(work)
}

/// With a heavy diagonal, so that no pivot is small.
fn matrix(n: usize) -> Vec<f32> {
    let mut a = floats(n * n);
    a.iter_mut().step_by(n + 1).for_each(|pivot| *pivot += n as f32);
    a
}

fn factorise(n: usize) {
    let mut a = matrix(n);
    compare!([a] {
        for k in 0..n {
            for i in k + 1..n {
                a[i * n + k] /= a[k * n + k];
                for j in k + 1..n {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    })
    .unwrap();
}

#[test]
fn a_factorisation_is_blocked_at_sizes_that_strips_do_not_divide() {
    in_short_strips(|| [23, 16, 9, 41, 1].into_iter().for_each(factorise)).assert_launched("panels");
}

#[test]
fn a_large_factorisation_takes_a_few_launches_for_each_strip() {
    let run = on_cuda(|| factorise(203));
    run.assert_fitted();
    assert!(run.call().launches <= 4 * 203_u64.div_ceil(32), "{} launches", run.call().launches);
}

#[test]
fn an_elimination_with_a_factor_for_each_row_keeps_its_bits() {
    in_short_strips(|| {
        let (mut a, mut b, n) = (matrix(21), floats(21), 21);
        compare!([a, b] {
            for k in 0..n {
                for i in k + 1..n {
                    let factor = a[i * n + k] / a[k * n + k];
                    for j in k..n {
                        a[i * n + j] -= factor * a[k * n + j];
                    }
                    b[i] -= factor * b[k];
                }
            }
        })
        .unwrap();
    });
}

fn shortest_paths(mut path: Vec<i32>, n: usize) -> bool {
    let outcome = compare!([path] {
        for k in 0..n {
            for i in 0..n {
                for j in 0..n {
                    path[i * n + j] = path[i * n + j].min(path[i * n + k] + path[k * n + j]);
                }
            }
        }
    });
    outcome.is_ok()
}

/// The textbook's blocking gives other values here, since the pivot's row and column change within their own step.
#[test]
fn shortest_paths_with_negative_cycles_are_those_of_the_plain_loop() {
    let run = in_short_strips(|| {
        let lengths = integers(11 * 11, 40).into_iter().map(|length| length as i32 - 3);
        assert!(shortest_paths(lengths.collect(), 11));
    });
    run.assert_launched("panels");
}

#[test]
fn an_overflow_in_a_blocked_loop_panics_as_written() {
    let run = Child::on("cuda").env("OFFLOAD_FIT", "always").run(|| assert!(!shortest_paths(vec![-9; 30 * 30], 30)));
    run.assert_launched("panels");
}

#[test]
fn solves_by_columns_are_blocked_in_both_directions() {
    let run = in_short_strips(|| {
        let (a, mut x, n) = (matrix(27), floats(27), 27);
        compare!([x] {
            for j in (0..n).rev() {
                x[j] /= a[j * n + j];
                for i in 0..j {
                    x[i] -= a[i * n + j] * x[j];
                }
            }
        })
        .unwrap();
        compare!([x] {
            for i in 0..n {
                for j in 0..i {
                    x[i] -= a[i * n + j] * x[j];
                }
                x[i] /= a[i * n + i];
            }
        })
        .unwrap();
    });
    run.assert_launched("panels");
}

#[test]
fn a_loop_that_reads_beside_the_pivot_is_not_blocked() {
    let run = in_short_strips(|| {
        let (mut a, n) = (matrix(19), 19);
        compare!([a] {
            for k in 1..n {
                for i in k + 1..n {
                    for j in k + 1..n {
                        a[i * n + j] -= 0.01 * a[i * n + k - 1] * a[k * n + j];
                    }
                }
            }
        })
        .unwrap();
    });
    assert!(run.launches.iter().all(|launch| !launch.kernel.contains("panels")));
}

#[test]
fn a_cpu_blocks_a_factorisation_of_any_size() {
    let dumped = on_cpu(|| [203, 64, 129, 5, 0].into_iter().for_each(factorise));
    dumped.assert_has("6-kernels.c", "section0_panels");
    assert!(dumped.calls[0].launches <= 3 * 203_u64.div_ceil(64), "{} launches", dumped.calls[0].launches);
}

#[test]
fn a_cpu_undoes_a_blocked_loop_that_overflows_after_a_kernel_with_light_checks() {
    let dumped = dumped_by(Child::on("cpu"), || {
        let (n, steps) = (300, vec![-9_i32; 300 * 300]);
        let mut path = vec![0_i32; n * n];
        let outcome = compare!([path] {
            for at in 0..n * n {
                path[at] = steps[at] - 1;
            }
            for k in 0..n {
                for i in 0..n {
                    for j in 0..n {
                        path[i * n + j] = path[i * n + j].min(path[i * n + k].checked_add(path[k * n + j]).unwrap());
                    }
                }
            }
        });
        assert!(outcome.is_err());
    });
    dumped.assert_has("6-kernels.c", "_panels");
    dumped.assert_plain_because("a check failed");
}

#[test]
fn the_rows_of_a_triangular_product_run_in_step_where_they_can() {
    let dumped = on_cpu(|| {
        for (m, n) in [(61, 70), (8, 33), (3, 1)] {
            let (a, b, mut c) = (floats(m * m), floats(m * n), vec![0.0; m * n]);
            compare!([c] {
                for i in 0..m {
                    for j in 0..n {
                        for k in i / 2..i {
                            c[i * n + j] += a[i * m + k] * b[k * n + j];
                        }
                    }
                }
            })
            .unwrap();
        }
    });
    dumped.assert_has("6-kernels.c", "start_of_all");
}
