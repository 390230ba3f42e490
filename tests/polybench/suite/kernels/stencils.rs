//! Grids stepped through time.

use offload::offload;

pub fn jacobi_1d(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    offload! {
        for _ in 0..steps {
            for i in 1..n - 1 {
                b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
            }
            for i in 1..n - 1 {
                a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
            }
        }
    }
}

pub fn jacobi_2d(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    offload! {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let at = i * n + j;
                    b[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at + n] + a[at - n]);
                }
            }
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let at = i * n + j;
                    a[at] = 0.2 * (b[at] + b[at - 1] + b[at + 1] + b[at + n] + b[at - n]);
                }
            }
        }
    }
}

pub fn seidel_2d(steps: usize, n: usize, a: &mut [f64]) {
    offload! {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    a[i * n + j] = (a[(i - 1) * n + j - 1] + a[(i - 1) * n + j] + a[(i - 1) * n + j + 1]
                        + a[i * n + j - 1] + a[i * n + j] + a[i * n + j + 1]
                        + a[(i + 1) * n + j - 1] + a[(i + 1) * n + j] + a[(i + 1) * n + j + 1])
                        / 9.0;
                }
            }
        }
    }
}

pub fn heat_3d(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    offload! {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    for k in 1..n - 1 {
                        let centre = a[(i * n + j) * n + k];
                        let along_i = a[((i + 1) * n + j) * n + k] - 2.0 * centre + a[((i - 1) * n + j) * n + k];
                        let along_j = a[(i * n + j + 1) * n + k] - 2.0 * centre + a[(i * n + j - 1) * n + k];
                        let along_k = a[(i * n + j) * n + k + 1] - 2.0 * centre + a[(i * n + j) * n + k - 1];
                        b[(i * n + j) * n + k] = 0.125 * along_i + 0.125 * along_j + 0.125 * along_k + centre;
                    }
                }
            }
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    for k in 1..n - 1 {
                        let centre = b[(i * n + j) * n + k];
                        let along_i = b[((i + 1) * n + j) * n + k] - 2.0 * centre + b[((i - 1) * n + j) * n + k];
                        let along_j = b[(i * n + j + 1) * n + k] - 2.0 * centre + b[(i * n + j - 1) * n + k];
                        let along_k = b[(i * n + j) * n + k + 1] - 2.0 * centre + b[(i * n + j) * n + k - 1];
                        a[(i * n + j) * n + k] = 0.125 * along_i + 0.125 * along_j + 0.125 * along_k + centre;
                    }
                }
            }
        }
    }
}

/// Maxwell's equations on a staggered grid, driven along its first row.
pub fn fdtd_2d(steps: usize, nx: usize, ny: usize, ex: &mut [f64], ey: &mut [f64], hz: &mut [f64], source: &[f64]) {
    offload! {
        for t in 0..steps {
            for j in 0..ny {
                ey[j] = source[t];
            }
            for i in 1..nx {
                for j in 0..ny {
                    ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
                }
            }
            for i in 0..nx {
                for j in 1..ny {
                    ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]);
                }
            }
            for i in 0..nx - 1 {
                for j in 0..ny - 1 {
                    let at = i * ny + j;
                    hz[at] -= 0.7 * (ex[at + 1] - ex[at] + ey[at + ny] - ey[at]);
                }
            }
        }
    }
}

/// Diffusion by alternating directions: a tridiagonal solve down each column, then along each row.
pub fn adi(steps: usize, n: usize, u: &mut [f64], v: &mut [f64], p: &mut [f64], q: &mut [f64]) {
    let (spacing, tick) = (1.0 / n as f64, 1.0 / steps as f64);
    let (column_rate, row_rate) = (2.0 * tick / (spacing * spacing), tick / (spacing * spacing));
    let (a, b) = (-column_rate / 2.0, 1.0 + column_rate);
    let (d, e) = (-row_rate / 2.0, 1.0 + row_rate);
    offload! {
        for _ in 0..steps {
            for i in 1..n - 1 {
                v[i] = 1.0;
                p[i * n] = 0.0;
                q[i * n] = v[i];
                for j in 1..n - 1 {
                    p[i * n + j] = -a / (a * p[i * n + j - 1] + b);
                    let known = -d * u[j * n + i - 1] + (1.0 + 2.0 * d) * u[j * n + i] - d * u[j * n + i + 1];
                    q[i * n + j] = (known - a * q[i * n + j - 1]) / (a * p[i * n + j - 1] + b);
                }
                v[(n - 1) * n + i] = 1.0;
                for j in (1..n - 1).rev() {
                    v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
                }
            }
            for i in 1..n - 1 {
                u[i * n] = 1.0;
                p[i * n] = 0.0;
                q[i * n] = u[i * n];
                for j in 1..n - 1 {
                    p[i * n + j] = -d / (d * p[i * n + j - 1] + e);
                    let known = -a * v[(i - 1) * n + j] + (1.0 + 2.0 * a) * v[i * n + j] - a * v[(i + 1) * n + j];
                    q[i * n + j] = (known - d * q[i * n + j - 1]) / (d * p[i * n + j - 1] + e);
                }
                u[i * n + n - 1] = 1.0;
                for j in (1..n - 1).rev() {
                    u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
                }
            }
        }
    }
}
