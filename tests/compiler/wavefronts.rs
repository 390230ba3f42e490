//! Sweeps in place and tables of dynamic programming, whose wavefronts run box by box.

use crate::{fitted, floats, integers};
use support::{Child, compare, on_cuda};

fn edit_distance(rows: usize, columns: usize, cost: u32) -> bool {
    let (first, second, width) = (integers(rows, 4), integers(columns, 4), columns + 1);
    let mut table: Vec<u32> = (0..(rows + 1) * width).map(|at| (at / width + at % width) as u32).collect();
    let outcome = compare!([table] {
        for i in 1..=rows {
            for j in 1..=columns {
                let replaced = table[(i - 1) * width + j - 1] + u32::from(first[i - 1] != second[j - 1]);
                table[i * width + j] = replaced.min(table[(i - 1) * width + j].min(table[i * width + j - 1]) + cost);
            }
        }
    });
    outcome.is_ok()
}

fn relax(steps: usize, n: usize) {
    let mut a = floats(n * n);
    compare!([a] {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let corners = a[(i - 1) * n + j + 1] + a[(i + 1) * n + j - 1] + a[(i + 1) * n + j + 1];
                    let sides = a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1];
                    a[i * n + j] = (a[(i - 1) * n + j - 1] + corners + sides + a[i * n + j]) / 9.0;
                }
            }
        }
    })
    .unwrap();
}

#[test]
fn a_table_of_any_shape_is_filled_box_by_box() {
    let shapes = [(21, 34), (40, 7), (5, 60), (1, 1)];
    fitted(|| assert!(shapes.iter().all(|&(rows, columns)| edit_distance(rows, columns, 1))))
        .assert_launched("wavefronts");
}

#[test]
fn a_large_table_takes_a_launch_for_many_diagonals() {
    let run = on_cuda(|| assert!(edit_distance(900, 1000, 1)));
    run.assert_fitted();
    run.assert_launched("wavefronts");
    assert!(run.call().launches < 1900 / 16, "{} launches", run.call().launches);
}

#[test]
fn an_overflow_in_a_box_panics_as_written() {
    let run = Child::on("cuda").env("OFFLOAD_FIT", "always").run(|| assert!(!edit_distance(30, 30, u32::MAX - 9)));
    run.assert_launched("wavefronts");
}

#[test]
fn sweeps_in_place_are_skewed_along_time_and_rows() {
    fitted(|| [(7, 19), (12, 9), (1, 30)].into_iter().for_each(|(steps, n)| relax(steps, n)))
        .assert_launched("wavefronts");
}

#[test]
fn many_sweeps_of_a_large_grid_run_in_boxes_of_full_size() {
    let run = on_cuda(|| relax(37, 170));
    run.assert_fitted();
    run.assert_launched("wavefronts");
}
