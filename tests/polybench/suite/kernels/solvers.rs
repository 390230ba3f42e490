//! Factorisations and linear systems.

use offload::offload;

pub fn cholesky(n: usize, a: &mut [f64]) {
    offload! {
        for i in 0..n {
            for j in 0..i {
                for k in 0..j {
                    a[i * n + j] -= a[i * n + k] * a[j * n + k];
                }
                a[i * n + j] /= a[j * n + j];
            }
            for k in 0..i {
                a[i * n + i] -= a[i * n + k] * a[i * n + k];
            }
            a[i * n + i] = a[i * n + i].sqrt();
        }
    }
}

pub fn lu(n: usize, a: &mut [f64]) {
    offload! {
        for i in 0..n {
            for j in 0..i {
                for k in 0..j {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
                a[i * n + j] /= a[j * n + j];
            }
            for j in i..n {
                for k in 0..i {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }
}

/// Solves `Ax = b` by factorising `A` in place and substituting twice.
pub fn ludcmp(n: usize, a: &mut [f64], b: &[f64], x: &mut [f64], y: &mut [f64]) {
    offload! {
        for i in 0..n {
            for j in 0..i {
                let mut rest = a[i * n + j];
                for k in 0..j {
                    rest -= a[i * n + k] * a[k * n + j];
                }
                a[i * n + j] = rest / a[j * n + j];
            }
            for j in i..n {
                let mut rest = a[i * n + j];
                for k in 0..i {
                    rest -= a[i * n + k] * a[k * n + j];
                }
                a[i * n + j] = rest;
            }
        }
        for i in 0..n {
            let mut rest = b[i];
            for j in 0..i {
                rest -= a[i * n + j] * y[j];
            }
            y[i] = rest;
        }
        for i in (0..n).rev() {
            let mut rest = y[i];
            for j in i + 1..n {
                rest -= a[i * n + j] * x[j];
            }
            x[i] = rest / a[i * n + i];
        }
    }
}

/// Solves `Lx = b` for a lower triangular `L`.
pub fn trisolv(n: usize, l: &[f64], b: &[f64], x: &mut [f64]) {
    offload! {
        for i in 0..n {
            x[i] = b[i];
            for j in 0..i {
                x[i] -= l[i * n + j] * x[j];
            }
            x[i] /= l[i * n + i];
        }
    }
}

/// Solves the Yule-Walker equations of `r`.
pub fn durbin(n: usize, r: &[f64], y: &mut [f64], next: &mut [f64]) {
    offload! {
        y[0] = -r[0];
        let mut error = 1.0;
        let mut reflection = -r[0];
        for k in 1..n {
            error *= 1.0 - reflection * reflection;
            let mut sum = 0.0;
            for i in 0..k {
                sum += r[k - i - 1] * y[i];
            }
            reflection = -(r[k] + sum) / error;
            for i in 0..k {
                next[i] = y[i] + reflection * y[k - i - 1];
            }
            for i in 0..k {
                y[i] = next[i];
            }
            y[k] = reflection;
        }
    }
}

/// `A = QR` by the modified Gram-Schmidt process.
pub fn gramschmidt(m: usize, n: usize, a: &mut [f64], r: &mut [f64], q: &mut [f64]) {
    offload! {
        for k in 0..n {
            let mut squares: f64 = 0.0;
            for i in 0..m {
                squares += a[i * n + k] * a[i * n + k];
            }
            r[k * n + k] = squares.sqrt();
            for i in 0..m {
                q[i * n + k] = a[i * n + k] / r[k * n + k];
            }
            for j in k + 1..n {
                r[k * n + j] = 0.0;
                for i in 0..m {
                    r[k * n + j] += q[i * n + k] * a[i * n + j];
                }
                for i in 0..m {
                    a[i * n + j] -= q[i * n + k] * r[k * n + j];
                }
            }
        }
    }
}
