//! Adaptors and consumers.

use crate::on_both;
use crate::{integers, reals};
use rayon::prelude::*;
use support::compare;

#[test]
fn adaptors_compose() {
    let run = on_both(|| {
        let (x, mut out) = (reals(1000, 1), vec![0.0; 400]);
        compare!([out] {
            for (slot, (i, chunk)) in out.iter_mut().rev().zip(x.chunks(3).enumerate().skip(2).step_by(2).rev()) {
                *slot = chunk.iter().rev().fold(i as f64, |sum, v| 0.5 * sum + v);
            }
        })
        .unwrap();
        compare!([out] {
            out.chunks_mut(37).for_each(|row| row.iter_mut().zip(1..).for_each(|(v, k)| *v += f64::from(k)))
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn consumers_break_ties_as_std_does() {
    let run = on_both(|| {
        let (x, mut out) = (integers(1500, 4, 2), vec![[0; 6]; 300]);
        compare!([out] {
            for (slot, row) in out.iter_mut().zip(x.chunks_exact(5)) {
                *slot = [
                    row.iter().enumerate().min_by_key(|(_, v)| **v).unwrap().0,
                    row.iter().enumerate().max_by(|a, b| a.1.cmp(b.1)).unwrap().0,
                    row.iter().position(|&v| v == 3).unwrap_or(9),
                    row.iter().filter(|&&v| v > 0).skip(1).take(2).count(),
                    *row.iter().find(|&&v| v > 1).unwrap_or(&7) as usize,
                    *row.iter().max().unwrap() as usize,
                ];
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_filter_may_come_before_a_collect() {
    let x = integers(300, 9, 3);
    on_both(|| compare!([] { x.iter().copied().filter(|v| v % 2 == 0).collect::<Vec<_>>() }).unwrap())
        .assert_ran_on("cuda");
}

#[test]
fn a_dropped_item_still_panics() {
    let run = on_both(|| {
        let x = [vec![0], vec![1; 300]].concat();
        compare!([] { x.iter().map(|v| 6 / v).skip(1).fold(0, |all, v| all ^ v) }).unwrap_err();
    });
    run.assert_ran_on("plain");
}

#[test]
fn rayons_forms_are_read_as_their_serial_twins() {
    let run = on_both(|| {
        let (x, mut out) = (integers(3000, 9, 4), vec![0; 3000]);
        compare!([out] { out.par_iter_mut().zip(x.par_iter()).for_each(|(slot, v)| *slot = v * 3) }).unwrap();
        compare!([] { (0..3000).into_par_iter().map(|i| x[i] + 1).collect::<Vec<_>>() }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_fold_fills_the_vectors_that_it_hands_back() {
    let run = on_both(|| {
        let x = integers(300, 100, 9);
        compare!([] {
            x.iter().fold((Vec::new(), Vec::new()), |mut both, &item| {
                both.0.push(item + 1);
                both.1.push(item as f32);
                both
            })
        })
        .unwrap();
        compare!([] {
            x.iter().fold((Vec::new(), 0), |(mut odd, mut total), &item| {
                if item % 2 == 1 {
                    odd.push(item);
                }
                total += item;
                (odd, total)
            })
        })
        .unwrap();
        compare!([] { x.iter().fold(Vec::new(), |mut all, item| { all.push(2 * item); all }) }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_fold_that_exchanges_its_vectors_is_no_plain_loop() {
    let run = on_both(|| {
        compare!([] { (0..5).fold((Vec::new(), Vec::new()), |(mut next, other), item| { next.push(item); (other, next) }) })
            .unwrap()
    });
    assert_eq!(run.value, (vec![1, 3], vec![0, 2, 4]));
}
