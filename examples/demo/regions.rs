//! The three loops. Without `offload!` around them, they would be the same program.

use offload::offload;

pub fn matrix_product(a: &[f32], b: &[f32], n: usize) -> Vec<f32> {
    let mut c = vec![0.0; n * n];
    offload! {
        for i in 0..n {
            for j in 0..n {
                for k in 0..n {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }
    c
}

/// Lets heat spread over a square plate whose edge keeps its temperature.
pub fn diffuse(plate: &mut [f64], n: usize, steps: usize) {
    let mut next = plate.to_vec();
    offload! {
        for _ in 0..steps {
            for y in 1..n - 1 {
                for x in 1..n - 1 {
                    let at = y * n + x;
                    let around = plate[at - 1] + plate[at + 1] + plate[at - n] + plate[at + n];
                    next[at] = plate[at] + 0.2 * (around - 4.0 * plate[at]);
                }
            }
            for y in 1..n - 1 {
                for x in 1..n - 1 {
                    plate[y * n + x] = next[y * n + x];
                }
            }
        }
    }
}

/// Lights the picture from its top left corner, as if it were a relief. Alpha and the border stay as they are.
pub fn emboss(source: &[[u8; 4]], width: usize, height: usize) -> Vec<[u8; 4]> {
    let mut relief = source.to_vec();
    offload! {
        for y in 1..height - 1 {
            for x in 1..width - 1 {
                let at = y * width + x;
                for c in 0..3 {
                    let straight = source[at + 1][c] as i32 + source[at + width][c] as i32
                        - source[at - 1][c] as i32
                        - source[at - width][c] as i32;
                    let diagonal = source[at + width + 1][c] as i32 - source[at - width - 1][c] as i32;
                    // The cast from a float saturates.
                    relief[at][c] = (source[at][c] as i32 + straight + 2 * diagonal) as f32 as u8;
                }
            }
        }
    }
    relief
}
