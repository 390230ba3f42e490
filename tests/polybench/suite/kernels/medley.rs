//! A recursive filter and two dynamic programs.

use offload::offload;

/// Deriche's smoothing filter: forwards and backwards along the rows, then along the columns.
pub fn deriche(
    w: usize,
    h: usize,
    weights: [f32; 6],
    input: &[f32],
    output: &mut [f32],
    forward: &mut [f32],
    backward: &mut [f32],
) {
    let [a1, a2, a3, a4, b1, b2] = weights;
    offload! {
        for i in 0..w {
            let mut x1 = 0.0;
            let mut y1 = 0.0;
            let mut y2 = 0.0;
            for j in 0..h {
                forward[i * h + j] = a1 * input[i * h + j] + a2 * x1 + b1 * y1 + b2 * y2;
                x1 = input[i * h + j];
                y2 = y1;
                y1 = forward[i * h + j];
            }
        }
        for i in 0..w {
            let mut x1 = 0.0;
            let mut x2 = 0.0;
            let mut y1 = 0.0;
            let mut y2 = 0.0;
            for j in (0..h).rev() {
                backward[i * h + j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
                x2 = x1;
                x1 = input[i * h + j];
                y2 = y1;
                y1 = backward[i * h + j];
            }
        }
        for i in 0..w {
            for j in 0..h {
                output[i * h + j] = forward[i * h + j] + backward[i * h + j];
            }
        }
        for j in 0..h {
            let mut x1 = 0.0;
            let mut y1 = 0.0;
            let mut y2 = 0.0;
            for i in 0..w {
                forward[i * h + j] = a1 * output[i * h + j] + a2 * x1 + b1 * y1 + b2 * y2;
                x1 = output[i * h + j];
                y2 = y1;
                y1 = forward[i * h + j];
            }
        }
        for j in 0..h {
            let mut x1 = 0.0;
            let mut x2 = 0.0;
            let mut y1 = 0.0;
            let mut y2 = 0.0;
            for i in (0..w).rev() {
                backward[i * h + j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
                x2 = x1;
                x1 = output[i * h + j];
                y2 = y1;
                y1 = backward[i * h + j];
            }
        }
        for i in 0..w {
            for j in 0..h {
                output[i * h + j] = forward[i * h + j] + backward[i * h + j];
            }
        }
    }
}

/// The shortest path between every two nodes.
pub fn floyd_warshall(n: usize, path: &mut [i32]) {
    offload! {
        for k in 0..n {
            for i in 0..n {
                for j in 0..n {
                    path[i * n + j] = path[i * n + j].min(path[i * n + k] + path[k * n + j]);
                }
            }
        }
    }
}

/// The most pairs that each stretch of an RNA strand can fold into.
pub fn nussinov(n: usize, bases: &[u8], table: &mut [i32]) {
    offload! {
        for i in (0..n).rev() {
            for j in i + 1..n {
                table[i * n + j] = table[i * n + j].max(table[i * n + j - 1]);
                table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j]);
                if i < j - 1 {
                    let paired = if bases[i] + bases[j] == 3 { 1 } else { 0 };
                    table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j - 1] + paired);
                } else {
                    table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j - 1]);
                }
                for k in i + 1..j {
                    table[i * n + j] = table[i * n + j].max(table[i * n + k] + table[(k + 1) * n + j]);
                }
            }
        }
    }
}
