//! Each kernel with PolyBench's own input. Sizes come in the order of `data/results.tsv`.

use super::kernels;
use super::problem::{Problem, problem};

const ALPHA: f64 = 1.5;
const BETA: f64 = 1.2;

/// Deriche's weights for α = 0.25, as bits because maths libraries round `exp` differently.
const DERICHE_WEIGHTS: [u32; 6] = [0xbe4135c4, 0x3de1b54c, 0xbe3c1714, 0x3dea6028, 0x3f5744fd, 0xbf1b4598];

fn vector<T>(length: usize, element: impl Fn(usize) -> T) -> Vec<T> {
    (0..length).map(element).collect()
}

fn matrix<T>(rows: usize, columns: usize, element: impl Fn(usize, usize) -> T) -> Vec<T> {
    vector(rows * columns, |at| element(at / columns, at % columns))
}

fn zeros(length: usize) -> Vec<f64> {
    vec![0.0; length]
}

fn ratio(numerator: usize, denominator: usize) -> f64 {
    numerator as f64 / denominator as f64
}

fn fraction(number: usize, modulus: usize) -> f64 {
    ratio(number % modulus, modulus)
}

/// `LLᵀ` for a unit lower triangular `L`. Each column of `L` is constant below the diagonal, so the sums share
/// their first terms.
fn positive_definite(n: usize) -> Vec<f64> {
    let below = |column| 1.0 - ratio(column, n);
    let mut sums = vec![0.0];
    (0..n).for_each(|k| sums.push(sums[k] + below(k) * below(k)));
    matrix(n, n, |i, j| sums[i.min(j)] + if i == j { 1.0 } else { below(i.min(j)) })
}

/// Keeps the pivots of a random matrix positive and large.
fn dominant_diagonal(n: usize) -> impl Fn(&mut [f64]) {
    move |matrix| matrix.iter_mut().step_by(n + 1).for_each(|element| *element += n as f64 + 1.0)
}

pub fn problem(kernel: &str, sizes: &[usize]) -> Problem {
    let problem = mining(kernel, sizes)
        .or_else(|| products(kernel, sizes))
        .or_else(|| solvers(kernel, sizes))
        .or_else(|| medley(kernel, sizes))
        .or_else(|| stencils(kernel, sizes));
    problem.unwrap_or_else(|| panic!("no kernel {kernel} takes {} sizes", sizes.len()))
}

fn mining(kernel: &str, sizes: &[usize]) -> Option<Problem> {
    Some(match (kernel, sizes) {
        ("correlation", &[m, n]) => problem! {
            data = matrix(n, m, |i, j| ratio(i * j, m) + i as f64),
            corr = zeros(m * m),
            mean = zeros(m),
            deviation = zeros(m)
            => kernels::correlation(m, n, data, corr, mean, deviation)
        }
        .conditioned(move |data: &mut [f64]| {
            // Every third column is nearly constant, which the kernel treats apart.
            data.iter_mut().enumerate().filter(|(at, _)| at % m % 3 == 0).for_each(|(_, sample)| *sample /= 100.0)
        }),
        ("covariance", &[m, n]) => problem! {
            data = matrix(n, m, |i, j| ratio(i * j, m)),
            cov = zeros(m * m),
            mean = zeros(m)
            => kernels::covariance(m, n, data, cov, mean)
        },
        _ => return None,
    })
}

fn products(kernel: &str, sizes: &[usize]) -> Option<Problem> {
    Some(match (kernel, sizes) {
        ("gemm", &[ni, nj, nk]) => problem! {
            c = matrix(ni, nj, |i, j| fraction(i * j + 1, ni)),
            a = matrix(ni, nk, |i, j| fraction(i * (j + 1), nk)),
            b = matrix(nk, nj, |i, j| fraction(i * (j + 2), nj))
            => kernels::gemm(ni, nj, nk, ALPHA, BETA, c, a, b)
        },
        ("2mm", &[ni, nj, nk, nl]) => problem! {
            ab = zeros(ni * nj),
            a = matrix(ni, nk, |i, j| fraction(i * j + 1, ni)),
            b = matrix(nk, nj, |i, j| fraction(i * (j + 1), nj)),
            c = matrix(nj, nl, |i, j| fraction(i * (j + 3) + 1, nl)),
            d = matrix(ni, nl, |i, j| fraction(i * (j + 2), nk))
            => kernels::two_mm(ni, nj, nk, nl, ALPHA, BETA, ab, a, b, c, d)
        },
        ("3mm", &[ni, nj, nk, nl, nm]) => problem! {
            a = matrix(ni, nk, |i, j| ratio((i * j + 1) % ni, 5 * ni)),
            b = matrix(nk, nj, |i, j| ratio((i * (j + 1) + 2) % nj, 5 * nj)),
            c = matrix(nj, nm, |i, j| ratio(i * (j + 3) % nl, 5 * nl)),
            d = matrix(nm, nl, |i, j| ratio((i * (j + 2) + 2) % nk, 5 * nk)),
            ab = zeros(ni * nj),
            cd = zeros(nj * nl),
            g = zeros(ni * nl)
            => kernels::three_mm(ni, nj, nk, nl, nm, a, b, c, d, ab, cd, g)
        },
        ("atax", &[m, n]) => problem! {
            a = matrix(m, n, |i, j| ratio((i + j) % n, 5 * m)),
            x = vector(n, |i| 1.0 + ratio(i, n)),
            y = zeros(n),
            ax = zeros(m)
            => kernels::atax(m, n, a, x, y, ax)
        },
        ("bicg", &[m, n]) => problem! {
            a = matrix(n, m, |i, j| fraction(i * (j + 1), n)),
            p = vector(m, |i| fraction(i, m)),
            r = vector(n, |i| fraction(i, n)),
            s = zeros(m),
            q = zeros(n)
            => kernels::bicg(m, n, a, p, r, s, q)
        },
        ("doitgen", &[nq, nr, np]) => problem! {
            a = matrix(nr * nq, np, |row, k| fraction((row / nq) * (row % nq) + k, np)),
            c = matrix(np, np, |i, j| fraction(i * j, np)),
            row = zeros(np)
            => kernels::doitgen(nq, nr, np, a, c, row)
        },
        ("mvt", &[n]) => problem! {
            a = matrix(n, n, |i, j| fraction(i * j, n)),
            x1 = vector(n, |i| fraction(i, n)),
            x2 = vector(n, |i| fraction(i + 1, n)),
            y1 = vector(n, |i| fraction(i + 3, n)),
            y2 = vector(n, |i| fraction(i + 4, n))
            => kernels::mvt(n, a, x1, x2, y1, y2)
        },
        ("gemver", &[n]) => problem! {
            a = matrix(n, n, |i, j| fraction(i * j, n)),
            u1 = vector(n, |i| i as f64),
            v1 = vector(n, |i| ratio(i + 1, n) / 4.0),
            u2 = vector(n, |i| ratio(i + 1, n) / 2.0),
            v2 = vector(n, |i| ratio(i + 1, n) / 6.0),
            w = zeros(n),
            x = zeros(n),
            y = vector(n, |i| ratio(i + 1, n) / 8.0),
            z = vector(n, |i| ratio(i + 1, n) / 9.0)
            => kernels::gemver(n, ALPHA, BETA, a, u1, v1, u2, v2, w, x, y, z)
        },
        ("gesummv", &[n]) => problem! {
            a = matrix(n, n, |i, j| fraction(i * j + 1, n)),
            b = matrix(n, n, |i, j| fraction(i * j + 2, n)),
            x = vector(n, |i| fraction(i, n)),
            y = zeros(n),
            ax = zeros(n)
            => kernels::gesummv(n, ALPHA, BETA, a, b, x, y, ax)
        },
        ("symm", &[m, n]) => problem! {
            c = matrix(m, n, |i, j| ratio((i + j) % 100, m)),
            a = matrix(m, m, |i, j| if j <= i { ratio((i + j) % 100, m) } else { -999.0 }),
            b = matrix(m, n, |i, j| ratio((n + i - j) % 100, m))
            => kernels::symm(m, n, ALPHA, BETA, c, a, b)
        },
        ("syrk", &[m, n]) => problem! {
            c = matrix(n, n, |i, j| fraction(i * j + 2, m)),
            a = matrix(n, m, |i, j| fraction(i * j + 1, n))
            => kernels::syrk(m, n, ALPHA, BETA, c, a)
        },
        ("syr2k", &[m, n]) => problem! {
            c = matrix(n, n, |i, j| ratio((i * j + 3) % n, m)),
            a = matrix(n, m, |i, j| fraction(i * j + 1, n)),
            b = matrix(n, m, |i, j| fraction(i * j + 2, m))
            => kernels::syr2k(m, n, ALPHA, BETA, c, a, b)
        },
        ("trmm", &[m, n]) => problem! {
            a = matrix(m, m, |i, j| if j < i { fraction(i + j, m) } else { f64::NAN }),
            b = matrix(m, n, |i, j| fraction(n + i - j, n))
            => kernels::trmm(m, n, ALPHA, a, b)
        },
        _ => return None,
    })
}

fn solvers(kernel: &str, sizes: &[usize]) -> Option<Problem> {
    Some(match (kernel, sizes) {
        ("cholesky", &[n]) => {
            problem!(a = positive_definite(n) => kernels::cholesky(n, a)).conditioned(dominant_diagonal(n))
        }
        ("lu", &[n]) => problem!(a = positive_definite(n) => kernels::lu(n, a)).conditioned(dominant_diagonal(n)),
        ("ludcmp", &[n]) => problem! {
            a = positive_definite(n),
            b = vector(n, |i| ratio(i + 1, n) / 2.0 + 4.0),
            x = zeros(n),
            y = zeros(n)
            => kernels::ludcmp(n, a, b, x, y)
        }
        .conditioned(dominant_diagonal(n)),
        ("trisolv", &[n]) => problem! {
            l = matrix(n, n, |i, j| if j <= i { ratio(2 * (i + n - j + 1), n) } else { f64::NAN }),
            b = vector(n, |i| i as f64),
            x = vec![-999.0_f64; n]
            => kernels::trisolv(n, l, b, x)
        }
        .conditioned(dominant_diagonal(n)),
        ("durbin", &[n]) => problem! {
            r = vector(n, |i| (n + 1 - i) as f64),
            y = zeros(n),
            next = zeros(n)
            => kernels::durbin(n, r, y, next)
        },
        ("gramschmidt", &[m, n]) => problem! {
            a = matrix(m, n, |i, j| fraction(i * j, m) * 100.0 + 10.0),
            r = zeros(n * n),
            q = zeros(m * n)
            => kernels::gramschmidt(m, n, a, r, q)
        },
        _ => return None,
    })
}

fn medley(kernel: &str, sizes: &[usize]) -> Option<Problem> {
    let edge = |i: usize, j: usize| match [7, 11, 13].iter().any(|&prime| (i + j).is_multiple_of(prime)) {
        true => 999,
        false => (i * j % 7 + 1) as i32,
    };
    Some(match (kernel, sizes) {
        ("deriche", &[w, h]) => problem! {
            img_in = matrix(w, h, |i, j| ((313 * i + 991 * j) % 65536) as f32 / 65535.0),
            img_out = vec![0.0_f32; w * h],
            forward = vec![0.0_f32; w * h],
            backward = vec![0.0_f32; w * h]
            => kernels::deriche(w, h, DERICHE_WEIGHTS.map(f32::from_bits), img_in, img_out, forward, backward)
        },
        ("floyd-warshall", &[n]) => problem!(path = matrix(n, n, edge) => kernels::floyd_warshall(n, path)),
        ("nussinov", &[n]) => problem! {
            table = vec![0_i32; n * n],
            bases = vector(n, |i| ((i + 1) % 4) as u8)
            => kernels::nussinov(n, bases, table)
        }
        // Beside large scores, one pair more would never decide a maximum.
        .conditioned(|table: &mut [i32]| table.iter_mut().for_each(|score| *score = (*score % 8 == 0).into())),
        _ => return None,
    })
}

fn stencils(kernel: &str, sizes: &[usize]) -> Option<Problem> {
    let slope = |n| matrix(n * n, n, |row, k| ratio(10 * (row / n + row % n + n - k), n));
    Some(match (kernel, sizes) {
        ("jacobi-1d", &[steps, n]) => problem! {
            a = vector(n, |i| ratio(i + 2, n)),
            b = vector(n, |i| ratio(i + 3, n))
            => kernels::jacobi_1d(steps, n, a, b)
        },
        ("jacobi-2d", &[steps, n]) => problem! {
            a = matrix(n, n, |i, j| ratio(i * (j + 2) + 2, n)),
            b = matrix(n, n, |i, j| ratio(i * (j + 3) + 3, n))
            => kernels::jacobi_2d(steps, n, a, b)
        },
        ("seidel-2d", &[steps, n]) => problem! {
            a = matrix(n, n, |i, j| ratio(i * (j + 2) + 2, n))
            => kernels::seidel_2d(steps, n, a)
        },
        ("heat-3d", &[steps, n]) => problem!(a = slope(n), b = slope(n) => kernels::heat_3d(steps, n, a, b)),
        ("fdtd-2d", &[steps, nx, ny]) => problem! {
            ex = matrix(nx, ny, |i, j| ratio(i * (j + 1), nx)),
            ey = matrix(nx, ny, |i, j| ratio(i * (j + 2), ny)),
            hz = matrix(nx, ny, |i, j| ratio(i * (j + 3), nx)),
            source = vector(steps, |t| t as f64)
            => kernels::fdtd_2d(steps, nx, ny, ex, ey, hz, source)
        },
        ("adi", &[steps, n]) => problem! {
            u = matrix(n, n, |i, j| ratio(i + n - j, n)),
            v = zeros(n * n),
            p = zeros(n * n),
            q = zeros(n * n)
            => kernels::adi(steps, n, u, v, p, q)
        },
        _ => return None,
    })
}
