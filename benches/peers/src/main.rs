//! The CPU target beside the plain loop, rayon by hand and faer, in one run:
//! `cargo run --release --manifest-path benches/peers/Cargo.toml --target-dir target`.
//!
//! Put `RUSTFLAGS=-Ctarget-cpu=native` in front to give the Rust versions this CPU's vectors too.

use faer::{Accum, MatMut, MatRef, Par};
use offload::{Settings, Target, offload};
use rayon::prelude::*;
use std::hint::black_box;
use std::time::Instant;

const RUNS: usize = 9;

type Version<'a> = (&'a str, &'a dyn Fn(&mut [f64]));

/// Prints each version's best time, after checking its result against the first's. They take turns, so that a busy
/// spell of the machine slows them all.
fn race(title: &str, start: &[f64], versions: &[Version<'_>]) {
    let (mut expected, mut best) = (None, vec![f64::INFINITY; versions.len()]);
    for _ in 0..RUNS {
        for ((name, version), best) in versions.iter().zip(&mut best) {
            let (mut result, started) = (start.to_vec(), Instant::now());
            version(&mut result);
            *best = best.min(started.elapsed().as_secs_f64());
            let expected = expected.get_or_insert_with(|| result.clone());
            let agrees = result.iter().zip(expected).all(|(got, want)| (got - *want).abs() <= 1e-11 * want.abs());
            assert!(agrees, "{name} is wrong");
        }
    }
    versions.iter().zip(best).for_each(|((name, _), best)| println!("| {title} | {name} | {:.1} |", 1e3 * best));
}

fn numbers(count: usize, seed: usize) -> Vec<f64> {
    (0..count).map(|at| ((at * seed) % 101) as f64 / 101.0 + 0.5).collect()
}

fn product() {
    let n = black_box(1024);
    let (a, b) = (numbers(n * n, 7), numbers(n * n, 13));
    let row = |(i, c): (usize, &mut [f64])| {
        for k in 0..n {
            c.iter_mut().zip(&b[k * n..][..n]).for_each(|(c, &value)| *c += a[i * n + k] * value);
        }
    };
    let by_faer = |c: &mut [f64]| {
        let [a, b] = [&a, &b].map(|matrix| MatRef::from_row_major_slice(matrix, n, n));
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
    race(
        "f64 product, 1024³",
        &vec![0.0; n * n],
        &[
            ("plain, with its loops interchanged by hand", &|c| c.chunks_mut(n).enumerate().for_each(row)),
            ("rayon, likewise", &|c| c.par_chunks_mut(n).enumerate().for_each(row)),
            ("faer", &by_faer),
            ("offload", &offloaded),
        ],
    );
}

fn stencil() {
    let n = black_box(2000);
    let a = numbers(n * n, 7);
    let row = |(i, b): (usize, &mut [f64])| {
        for j in (1..n - 1).filter(|_| (1..n - 1).contains(&i)) {
            b[j] = 0.25 * (a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
        }
    };
    let offloaded = |b: &mut [f64]| {
        offload! {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    b[i * n + j] = 0.25 * (a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
                }
            }
        }
    };
    race(
        "five-point stencil, 2000²",
        &a,
        &[
            ("plain", &|b| b.chunks_mut(n).enumerate().for_each(row)),
            ("rayon", &|b| b.par_chunks_mut(n).enumerate().for_each(row)),
            ("offload", &offloaded),
        ],
    );
}

fn main() {
    Settings::new().target(Target::Cpu).strict(true).install().expect("no region has run");
    println!("| kernel | version | ms |\n|---|---|--:|");
    product();
    stencil();
}
