//! Products of matrices and vectors.

use offload::offload;

/// `C = αAB + βC`.
pub fn gemm(ni: usize, nj: usize, nk: usize, alpha: f64, beta: f64, c: &mut [f64], a: &[f64], b: &[f64]) {
    offload! {
        for i in 0..ni {
            for j in 0..nj {
                c[i * nj + j] *= beta;
            }
            for k in 0..nk {
                for j in 0..nj {
                    c[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
                }
            }
        }
    }
}

/// `D = αABC + βD`.
pub fn two_mm(
    ni: usize,
    nj: usize,
    nk: usize,
    nl: usize,
    alpha: f64,
    beta: f64,
    ab: &mut [f64],
    a: &[f64],
    b: &[f64],
    c: &[f64],
    d: &mut [f64],
) {
    offload! {
        for i in 0..ni {
            for j in 0..nj {
                ab[i * nj + j] = 0.0;
                for k in 0..nk {
                    ab[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
                }
            }
        }
        for i in 0..ni {
            for j in 0..nl {
                d[i * nl + j] *= beta;
                for k in 0..nj {
                    d[i * nl + j] += ab[i * nj + k] * c[k * nl + j];
                }
            }
        }
    }
}

/// `G = (AB)(CD)`.
pub fn three_mm(
    ni: usize,
    nj: usize,
    nk: usize,
    nl: usize,
    nm: usize,
    a: &[f64],
    b: &[f64],
    c: &[f64],
    d: &[f64],
    ab: &mut [f64],
    cd: &mut [f64],
    g: &mut [f64],
) {
    offload! {
        for i in 0..ni {
            for j in 0..nj {
                ab[i * nj + j] = 0.0;
                for k in 0..nk {
                    ab[i * nj + j] += a[i * nk + k] * b[k * nj + j];
                }
            }
        }
        for i in 0..nj {
            for j in 0..nl {
                cd[i * nl + j] = 0.0;
                for k in 0..nm {
                    cd[i * nl + j] += c[i * nm + k] * d[k * nl + j];
                }
            }
        }
        for i in 0..ni {
            for j in 0..nl {
                g[i * nl + j] = 0.0;
                for k in 0..nj {
                    g[i * nl + j] += ab[i * nj + k] * cd[k * nl + j];
                }
            }
        }
    }
}

/// `y = Aᵀ(Ax)`.
pub fn atax(m: usize, n: usize, a: &[f64], x: &[f64], y: &mut [f64], ax: &mut [f64]) {
    offload! {
        for i in 0..n {
            y[i] = 0.0;
        }
        for i in 0..m {
            ax[i] = 0.0;
            for j in 0..n {
                ax[i] += a[i * n + j] * x[j];
            }
            for j in 0..n {
                y[j] += a[i * n + j] * ax[i];
            }
        }
    }
}

/// `s = Aᵀr` and `q = Ap`.
pub fn bicg(m: usize, n: usize, a: &[f64], p: &[f64], r: &[f64], s: &mut [f64], q: &mut [f64]) {
    offload! {
        for i in 0..m {
            s[i] = 0.0;
        }
        for i in 0..n {
            q[i] = 0.0;
            for j in 0..m {
                s[j] += r[i] * a[i * m + j];
                q[i] += a[i * m + j] * p[j];
            }
        }
    }
}

/// Multiplies each row of `A` by `C` in place, through one scratch row.
pub fn doitgen(nq: usize, nr: usize, np: usize, a: &mut [f64], c: &[f64], row: &mut [f64]) {
    offload! {
        for r in 0..nr {
            for q in 0..nq {
                for p in 0..np {
                    row[p] = 0.0;
                    for s in 0..np {
                        row[p] += a[(r * nq + q) * np + s] * c[s * np + p];
                    }
                }
                for p in 0..np {
                    a[(r * nq + q) * np + p] = row[p];
                }
            }
        }
    }
}

/// `x1 += A y1` and `x2 += Aᵀ y2`.
pub fn mvt(n: usize, a: &[f64], x1: &mut [f64], x2: &mut [f64], y1: &[f64], y2: &[f64]) {
    offload! {
        for i in 0..n {
            for j in 0..n {
                x1[i] += a[i * n + j] * y1[j];
            }
        }
        for i in 0..n {
            for j in 0..n {
                x2[i] += a[j * n + i] * y2[j];
            }
        }
    }
}

/// A rank-two update of `A`, then `x += βAᵀy + z` and `w += αAx`.
pub fn gemver(
    n: usize,
    alpha: f64,
    beta: f64,
    a: &mut [f64],
    u1: &[f64],
    v1: &[f64],
    u2: &[f64],
    v2: &[f64],
    w: &mut [f64],
    x: &mut [f64],
    y: &[f64],
    z: &[f64],
) {
    offload! {
        for i in 0..n {
            for j in 0..n {
                a[i * n + j] = a[i * n + j] + u1[i] * v1[j] + u2[i] * v2[j];
            }
        }
        for i in 0..n {
            for j in 0..n {
                x[i] += beta * a[j * n + i] * y[j];
            }
        }
        for i in 0..n {
            x[i] += z[i];
        }
        for i in 0..n {
            for j in 0..n {
                w[i] += alpha * a[i * n + j] * x[j];
            }
        }
    }
}

/// `y = αAx + βBx`.
pub fn gesummv(n: usize, alpha: f64, beta: f64, a: &[f64], b: &[f64], x: &[f64], y: &mut [f64], ax: &mut [f64]) {
    offload! {
        for i in 0..n {
            ax[i] = 0.0;
            y[i] = 0.0;
            for j in 0..n {
                ax[i] += a[i * n + j] * x[j];
                y[i] += b[i * n + j] * x[j];
            }
            y[i] = alpha * ax[i] + beta * y[i];
        }
    }
}

/// `C = αAB + βC`, given the lower triangle of a symmetric `A`.
pub fn symm(m: usize, n: usize, alpha: f64, beta: f64, c: &mut [f64], a: &[f64], b: &[f64]) {
    offload! {
        for i in 0..m {
            for j in 0..n {
                let mut sum = 0.0;
                for k in 0..i {
                    c[k * n + j] += alpha * b[i * n + j] * a[i * m + k];
                    sum += b[k * n + j] * a[i * m + k];
                }
                c[i * n + j] = beta * c[i * n + j] + alpha * b[i * n + j] * a[i * m + i] + alpha * sum;
            }
        }
    }
}

/// The lower triangle of `C = αAAᵀ + βC`.
pub fn syrk(m: usize, n: usize, alpha: f64, beta: f64, c: &mut [f64], a: &[f64]) {
    offload! {
        for i in 0..n {
            for j in 0..=i {
                c[i * n + j] *= beta;
            }
            for k in 0..m {
                for j in 0..=i {
                    c[i * n + j] += alpha * a[i * m + k] * a[j * m + k];
                }
            }
        }
    }
}

/// The lower triangle of `C = αABᵀ + αBAᵀ + βC`.
pub fn syr2k(m: usize, n: usize, alpha: f64, beta: f64, c: &mut [f64], a: &[f64], b: &[f64]) {
    offload! {
        for i in 0..n {
            for j in 0..=i {
                c[i * n + j] *= beta;
            }
            for k in 0..m {
                for j in 0..=i {
                    c[i * n + j] += a[j * m + k] * alpha * b[i * m + k] + b[j * m + k] * alpha * a[i * m + k];
                }
            }
        }
    }
}

/// `B = αAᵀB` for a unit lower triangular `A`.
pub fn trmm(m: usize, n: usize, alpha: f64, a: &[f64], b: &mut [f64]) {
    offload! {
        for i in 0..m {
            for j in 0..n {
                for k in i + 1..m {
                    b[i * n + j] += a[k * m + i] * b[k * n + j];
                }
                b[i * n + j] *= alpha;
            }
        }
    }
}
