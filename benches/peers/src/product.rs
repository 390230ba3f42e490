//! The naive matrix product in a region, beside faer's.

use crate::race::{Race, best_milliseconds, drawn};
use faer::{Accum, MatMut, MatRef, Par};
use offload::offload;
use std::hint::black_box;

const NAME: &str = "f64 product beside faer";

pub fn run(race: &Race) {
    if !race.wants(NAME) {
        return;
    }
    let n = black_box(1024_usize);
    let numbers = drawn(2 * n * n, |random| 0.5 + random.f64());
    let (a, b) = numbers.split_at(n * n);
    let by_faer = |c: &mut [f64]| {
        let [a, b] = [a, b].map(|matrix| MatRef::from_row_major_slice(matrix, n, n));
        faer::linalg::matmul::matmul(MatMut::from_row_major_slice_mut(c, n, n), Accum::Add, a, b, 1.0, Par::rayon(0));
    };
    let offloaded = |c: &mut [f64]| {
        offload! {
            #![reassociate]
            for i in 0..n {
                for j in 0..n {
                    for k in 0..n {
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
                    }
                }
            }
        }
    };
    let are_close = |got: &f64, want: &f64| (got - want).abs() <= 1e-11 * want;
    let times = best_milliseconds(NAME, &vec![0.0; n * n], &[&by_faer, &offloaded], are_close);
    let (faer, offloaded) = (times[0], times[1]);
    let share = 100.0 * faer / offloaded;
    println!("An f64 product at {n}³ takes {offloaded:.1} ms, and {faer:.1} ms with faer: {share:.0}% of its speed.");
}
