//! The CPU's fitted kernels, and what becomes of a later call that they do not fit.

use crate::{floats, integers};
use support::{Child, Run, compare};

/// With every call treated as a large one.
fn run(work: impl FnOnce()) -> Run<()> {
    Child::on("cpu").env("OFFLOAD_FIT", "always").run(work)
}

/// For each call: `f` if it ran on fitted kernels, `g` on the general ones, and `p` as written.
fn kernels_used(run: &Run<()>) -> String {
    let letter = |call: &support::Call| match (&*call.target, call.fitted) {
        ("cpu", true) => 'f',
        ("cpu", false) => 'g',
        _ => 'p',
    };
    run.calls.iter().map(letter).collect()
}

#[test]
fn a_small_size_is_compiled_in_until_it_changes() {
    let run = run(|| {
        for width in [3, 3, 5, 3] {
            let (values, mut sums) = (floats(100 * width), vec![0.0; 100]);
            compare!([sums] {
                for (sum, row) in sums.iter_mut().zip(values.chunks_exact(width)) {
                    *sum = row.iter().sum();
                }
            })
            .unwrap();
        }
    });
    assert_eq!(kernels_used(&run), "ffgf");
}

#[test]
fn a_table_for_all_bytes_needs_no_check_and_a_shorter_one_keeps_it() {
    let run = run(|| {
        for (length, most) in [(256, 256), (300, 256), (255, 255), (255, 256)] {
            let table = integers(length, 1000);
            let bytes: Vec<u8> = (0..1000).map(|at| (at % most) as u8).collect();
            let mut found = vec![0; bytes.len()];
            let outcome = compare!([found] {
                for at in 0..bytes.len() {
                    found[at] = table[bytes[at] as usize];
                }
            });
            assert_eq!(outcome.is_ok(), most <= length);
        }
    });
    assert_eq!(kernels_used(&run), "ffgp");
}

#[test]
fn rows_are_used_where_they_lie_and_put_back_after_a_failure() {
    let run = run(|| {
        for (last_length, last_value) in [(40, 1), (40, u32::MAX), (39, 1)] {
            let mut rows: Vec<Vec<u32>> = (0..30).map(|_| integers(40, 100)).collect();
            rows[29] = vec![last_value; last_length];
            let outcome = compare!([rows] {
                for i in 0..rows.len() {
                    for j in 1..rows[i].len() {
                        rows[i][j] += rows[i][j - 1] / 2;
                    }
                }
            });
            assert_eq!(outcome.is_ok(), last_value == 1);
        }
    });
    assert!(kernels_used(&run).starts_with("fp"), "{}", kernels_used(&run));
    assert_eq!(run.calls[2].target, "cpu");
}

#[cfg(feature = "ndarray")]
#[test]
fn a_view_with_gaps_is_used_where_it_lies() {
    use ndarray::{Array2, s};

    let run = run(|| {
        for (step, is_transposed, most) in
            [(2, false, 100), (3, true, 100), (2, false, u32::MAX), (1, false, 100), (-1, false, 100)]
        {
            let mut grid = Array2::from_shape_vec((60, 90), integers(60 * 90, most)).unwrap();
            let mut expected = grid.clone();
            let outcomes = [(&mut grid, true), (&mut expected, false)].map(|(whole, is_offloaded)| {
                let view = whole.slice_mut(s![1.., 2..;step]);
                let mut view = if is_transposed { view.reversed_axes() } else { view };
                let (rows, columns) = view.dim();
                support::catch(|| match is_offloaded {
                    true => offload::offload! {
                        for i in 0..rows {
                            for j in 1..columns {
                                view[[i, j]] += view[[i, j - 1]] / 2;
                            }
                        }
                    },
                    false => (0..rows).for_each(|i| (1..columns).for_each(|j| view[[i, j]] += view[[i, j - 1]] / 2)),
                })
                .is_ok()
            });
            assert_eq!((outcomes, &grid), ([most == 100; 2], &expected));
        }
    });
    assert_eq!(kernels_used(&run), "ffpfg");
}

#[test]
fn a_guard_on_all_paths_gives_way_where_the_data_skips_an_access() {
    let run = run(|| {
        for (length, wanted) in [(1000, 1000), (500, 500), (500, 501)] {
            let (values, marks) = (floats(length), Vec::from_iter((0..1000).map(|at| at < wanted)));
            let mut copies = vec![0.0; 1000];
            let outcome = compare!([copies] {
                for at in 0..marks.len() {
                    if marks[at] {
                        copies[at] = values[at];
                    }
                }
            });
            assert_eq!(outcome.is_ok(), wanted <= length);
        }
    });
    assert_eq!(kernels_used(&run), "fgp");
}

#[test]
fn a_total_of_narrow_terms_needs_no_check_until_it_has_too_many() {
    // 131,072 such products are the first to overflow.
    let run = run(|| {
        for (width, weight) in [(131_071, i8::MIN), (131_072, 1), (131_072, i8::MIN)] {
            let (weights, mut sums) = (vec![weight; width], vec![0; 20]);
            let outcome = compare!([sums] {
                for sum in sums.iter_mut() {
                    *sum = weights.iter().map(|&weight| weight as i32 * weight as i32).sum::<i32>();
                }
            });
            assert_eq!(outcome.is_ok(), width < 131_072 || weight == 1);
        }
    });
    assert_eq!(kernels_used(&run), "fgp");
}

#[test]
fn the_terms_of_a_total_are_counted_over_all_its_loops_and_from_its_start() {
    const START: u32 = 255 * 40 * 40;
    let run = run(|| {
        for (rows, columns) in [(40, 40), (20, 80), (40, 41)] {
            let (bytes, mut rests) = (vec![u8::MAX; rows * columns], vec![0; 20]);
            let outcome = compare!([rests] {
                for rest in rests.iter_mut() {
                    let mut left = START;
                    for row in 0..rows {
                        for column in 0..columns {
                            left -= bytes[row * columns + column] as u32;
                        }
                    }
                    *rest = left;
                }
            });
            assert_eq!(outcome.is_ok(), rows * columns <= 40 * 40);
        }
    });
    assert_eq!(kernels_used(&run), "ffp");
}
