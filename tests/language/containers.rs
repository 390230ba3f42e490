//! Rows, sub-slices, swapped buffers, results and the `Matrix` trait.

use crate::on_both;
use crate::reals;
use std::mem::swap;
use std::ops::{Index, IndexMut};
use support::compare;

#[test]
fn ragged_rows_keep_their_lengths() {
    let run = on_both(|| {
        let mut rows: Vec<Vec<f64>> = (0..200).map(|row| reals(row % 7, row as u64)).collect();
        compare!([rows] {
            for row in &mut rows {
                let length = row.len() as f64;
                row.iter_mut().for_each(|cell| *cell += length);
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn swapped_buffers_end_with_the_right_owners() {
    let run = on_both(|| {
        let (mut a, mut b, mut c) = (reals(300, 1), reals(301, 2), reals(302, 3));
        for steps in 0..4 {
            compare!([a, b, c] {
                for _ in 0..steps {
                    for i in 1..299 {
                        c[i] = b[i - 1] + b[i + 1] - a[i];
                    }
                    swap(&mut a, &mut b);
                    swap(&mut b, &mut c);
                }
                b.iter_mut().for_each(|v| *v *= 0.5);
            })
            .unwrap();
        }
    });
    run.assert_parallel();
}

#[test]
fn swaps_may_stand_in_inner_loops() {
    let run = on_both(|| {
        let (mut a, mut b) = (reals(300, 1), reals(300, 2));
        for sweeps in [2, 3] {
            compare!([a, b] {
                for _ in 0..2 {
                    for _ in 0..sweeps {
                        for i in 1..300 {
                            b[i] = 0.5 * (a[i - 1] + a[i]);
                        }
                        swap(&mut a, &mut b);
                    }
                    let old = a.clone();
                    (0..300).for_each(|i| a[i] += old[299 - i]);
                }
            })
            .unwrap();
        }
    });
    run.assert_parallel();
}

#[test]
fn a_region_may_make_or_lengthen_a_vector() {
    let run = on_both(|| {
        let (x, mut pushed) = (reals(300, 1), vec![9.0]);
        compare!([pushed] { for row in x.chunks_exact(10) { for v in row { pushed.push(v * 2.0); } } }).unwrap();
        compare!([] { x.iter().map(|&v| (v as f32, v > 0.0)).collect::<Vec<_>>() }).unwrap();
        compare!([] {
            let mut squares = Vec::with_capacity(x.len());
            for v in &x {
                squares.push(v * v);
            }
            (squares, x.len())
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[derive(Clone, Debug)]
struct ByColumns {
    rows: usize,
    cells: Vec<f64>,
}

impl offload::Matrix for ByColumns {
    type Element = f64;

    fn shape(&self) -> [usize; 2] {
        [self.rows, self.cells.len() / self.rows]
    }

    fn strides(&self) -> [usize; 2] {
        [1, self.rows]
    }

    fn as_slice(&self) -> &[f64] {
        &self.cells
    }

    fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.cells
    }
}

impl Index<(usize, usize)> for ByColumns {
    type Output = f64;
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.cells[column * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for ByColumns {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.cells[column * self.rows + row]
    }
}

#[test]
fn a_matrix_of_the_users_is_indexed_by_its_strides() {
    let run = on_both(|| {
        let mut m = ByColumns { rows: 20, cells: reals(600, 1) };
        compare!([m] { for r in 0..m.rows { for c in 0..30 { m[(r, c)] += (r * 100 + c) as f64; } } }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn slices_are_compared_whatever_their_lengths() {
    let run = on_both(|| {
        let (text, word, mut found) = (crate::integers(300, 2, 5), vec![1, 0, 1], vec![[0_u8; 3]; 300]);
        compare!([found] {
            for i in 0..text.len() {
                let part = &text[i..text.len().min(i + 2 + i % 3)];
                found[i] = [part == &word[..], part != &text[..2], text[i..].starts_with(&word)].map(u8::from);
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn replace_gives_the_old_value_and_total_cmp_takes_a_reference() {
    let run = on_both(|| {
        let (values, mut rows, mut peaks) = (crate::reals(3000, 2), vec![[1.0; 100]; 30], vec![(0, 0.0); 30]);
        compare!([rows, peaks] {
            for (at, chunk) in values.chunks(100).enumerate() {
                let (peak, &value) = chunk.iter().enumerate().max_by(|x, y| x.1.total_cmp(y.1)).unwrap();
                let old = std::mem::replace(&mut rows[at], [value; 100]);
                peaks[at] = (peak, old[peak] + std::mem::replace(&mut rows[at][0], 2.0));
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}
