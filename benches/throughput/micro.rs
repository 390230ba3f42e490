//! Small kernels that each meet one limit of the hardware, as regions and as rayon would have them.
//!
//! Sums that may be reordered are of small whole numbers, so every order gives the same bits.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy, reason = "regions are written with subscripts")]

use crate::case::Instance;
use crate::suite::problem::problem;
use offload::offload;
use rayon::prelude::*;

pub const NAMES: [&str; 10] =
    ["copy", "scale", "add", "triad", "transpose", "dot", "histogram", "n-body", "spmv", "sgemm"];

const ROW_ENTRIES: usize = 16;

/// Matrices have this many rows and columns, and vectors as many elements as a matrix.
pub fn side(dataset: &str) -> usize {
    match dataset {
        "MINI" => 32,
        "SMALL" => 256,
        "MEDIUM" => 1024,
        _ => 4096,
    }
}

fn below<T: From<u8>>(limit: u8, count: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u8(..limit).into()).collect()
}

pub fn instance(name: &str, side: usize, rayon: bool) -> Instance {
    let n = side * side;
    let doubles = |seed| below::<f64>(8, n, seed);
    let (problem, flops) = match name {
        "copy" => (problem! { out = doubles(0), a = doubles(1) => copy(out, a, rayon) }, 0),
        "scale" => (problem! { out = doubles(0), a = doubles(1) => scale(out, a, 3.0, rayon) }, n),
        "add" => (problem! { out = doubles(0), a = doubles(1), b = doubles(2) => add(out, a, b, rayon) }, n),
        "triad" => {
            (problem! { out = doubles(0), a = doubles(1), b = doubles(2) => triad(out, a, b, 3.0, rayon) }, 2 * n)
        }
        "transpose" => (problem! { out = doubles(0), a = doubles(1) => transpose(out, a, side, rayon) }, 0),
        "dot" => (problem! { out = vec![0.0_f64], a = doubles(1), b = doubles(2) => out[0] = dot(a, b, rayon) }, 2 * n),
        "histogram" => (problem! { out = vec![0_i32; 256], a = below::<u8>(255, n, 1) => histogram(out, a, rayon) }, 0),
        "n-body" => {
            let bodies = 4 * side;
            let at = below::<f32>(255, 3 * bodies, 1);
            (problem! { out = vec![0.0_f32; 3 * bodies], at = at => n_body(out, at, rayon) }, 18 * bodies * bodies)
        }
        "spmv" => {
            let (rows, mut random) = (n / ROW_ENTRIES, fastrand::Rng::with_seed(0));
            let problem = problem! {
                out = vec![0.0_f64; rows],
                starts = (0..=rows).map(|row| (row * ROW_ENTRIES) as i32).collect::<Vec<_>>(),
                columns = (0..n).map(|_| random.i32(0..rows as i32)).collect::<Vec<_>>(),
                values = doubles(1),
                x = below::<f64>(8, rows, 2)
                => spmv(out, starts, columns, values, x, rayon)
            };
            (problem, 2 * n)
        }
        "sgemm" => {
            let [a, b] = [1, 2].map(|seed| below::<f32>(8, n, seed));
            (problem! { out = vec![0.0_f32; n], a = a, b = b => sgemm(out, a, b, side, rayon) }, 2 * n * side)
        }
        other => panic!("no kernel is named {other}"),
    };
    Instance { problem, outputs: "out", flops: flops as f64 }
}

fn fill<T: Send>(out: &mut [T], element: impl Fn(usize) -> T + Sync) {
    out.par_iter_mut().enumerate().for_each(|(i, out)| *out = element(i));
}

fn copy(out: &mut [f64], a: &[f64], rayon: bool) {
    if rayon {
        return fill(out, |i| a[i]);
    }
    offload! { for i in 0..out.len() { out[i] = a[i]; } }
}

fn scale(out: &mut [f64], a: &[f64], factor: f64, rayon: bool) {
    if rayon {
        return fill(out, |i| factor * a[i]);
    }
    offload! { for i in 0..out.len() { out[i] = factor * a[i]; } }
}

fn add(out: &mut [f64], a: &[f64], b: &[f64], rayon: bool) {
    if rayon {
        return fill(out, |i| a[i] + b[i]);
    }
    offload! { for i in 0..out.len() { out[i] = a[i] + b[i]; } }
}

fn triad(out: &mut [f64], a: &[f64], b: &[f64], factor: f64, rayon: bool) {
    if rayon {
        return fill(out, |i| a[i] + factor * b[i]);
    }
    offload! { for i in 0..out.len() { out[i] = a[i] + factor * b[i]; } }
}

fn transpose(out: &mut [f64], a: &[f64], n: usize, rayon: bool) {
    if rayon {
        return out.par_chunks_mut(n).enumerate().for_each(|(i, row)| (0..n).for_each(|j| row[j] = a[j * n + i]));
    }
    offload! {
        for i in 0..n {
            for j in 0..n {
                out[i * n + j] = a[j * n + i];
            }
        }
    }
}

fn dot(a: &[f64], b: &[f64], rayon: bool) -> f64 {
    if rayon {
        return a.par_iter().zip(b).map(|(a, b)| a * b).sum();
    }
    let mut sum = 0.0;
    offload! {
        #![reassociate]
        for i in 0..a.len() {
            sum += a[i] * b[i];
        }
    }
    sum
}

fn histogram(bins: &mut [i32], samples: &[u8], rayon: bool) {
    if rayon {
        let count = |part: &[u8]| {
            let mut own = [0; 256];
            part.iter().for_each(|&sample| own[sample as usize] += 1);
            own
        };
        let parts: Vec<[i32; 256]> = samples.par_chunks(1 << 16).map(count).collect();
        return fill(bins, |bin| parts.iter().map(|part| part[bin]).sum());
    }
    offload! { for i in 0..samples.len() { bins[samples[i] as usize] += 1; } }
}

/// The accelerations of some bodies, from `first` on. A macro, so that the region and rayon have the same arithmetic.
macro_rules! n_body {
    ($wrap:ident, $bodies:expr, $at:ident, $out:ident, $first:ident) => {
        $wrap! {
            for i in 0..$bodies {
                let (mut x, mut y, mut z) = (0.0_f32, 0.0_f32, 0.0_f32);
                for j in 0..$at.len() / 3 {
                    let dx = $at[3 * j] - $at[3 * ($first + i)];
                    let dy = $at[3 * j + 1] - $at[3 * ($first + i) + 1];
                    let dz = $at[3 * j + 2] - $at[3 * ($first + i) + 2];
                    let squared = dx * dx + dy * dy + dz * dz + 0.01;
                    let weight = 1.0 / (squared * squared.sqrt());
                    x += dx * weight;
                    y += dy * weight;
                    z += dz * weight;
                }
                $out[3 * i] = x;
                $out[3 * i + 1] = y;
                $out[3 * i + 2] = z;
            }
        }
    };
}

macro_rules! as_written {
    ($($code:tt)*) => { $($code)* };
}

fn n_body(out: &mut [f32], at: &[f32], rayon: bool) {
    if rayon {
        return out.par_chunks_mut(3).enumerate().for_each(|(body, out)| {
            n_body!(as_written, 1, at, out, body);
        });
    }
    let (bodies, first) = (out.len() / 3, 0);
    n_body!(offload, bodies, at, out, first);
}

fn spmv(out: &mut [f64], starts: &[i32], columns: &[i32], values: &[f64], x: &[f64], rayon: bool) {
    if rayon {
        let term = |at: i32| values[at as usize] * x[columns[at as usize] as usize];
        return fill(out, |row| (starts[row]..starts[row + 1]).map(term).sum());
    }
    offload! {
        for row in 0..out.len() {
            let mut sum = 0.0;
            for at in starts[row] as usize..starts[row + 1] as usize {
                sum += values[at] * x[columns[at] as usize];
            }
            out[row] = sum;
        }
    }
}

fn sgemm(c: &mut [f32], a: &[f32], b: &[f32], n: usize, rayon: bool) {
    if rayon {
        return c.par_chunks_mut(n).zip(a.par_chunks(n)).for_each(|(c, a)| {
            a.iter().zip(b.chunks(n)).for_each(|(a, b)| c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b));
        });
    }
    offload! {
        #![reassociate]
        #![tile(128, 128)]
        for i in 0..n {
            for k in 0..n {
                for j in 0..n {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }
}
