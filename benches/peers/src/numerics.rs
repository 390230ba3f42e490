//! Loops on floats: iterations that converge, short inner loops, stencils, and many small steps.

use crate::race::{Race, drawn};
use rayon::prelude::*;
use std::hint::black_box;

pub fn run(race: &mut Race) {
    let values = drawn(1 << 20, |random| 1.0 + 1e3 * random.f64());
    contest!(race, "cube roots by Newton", out: [f64] = values, {
        for own in out.iter_mut() {
            *own = cube_root(*own);
        }
    }, rayon: out.par_iter_mut().for_each(|own| *own = cube_root(*own)));

    contest!(race, "logistic function", out: [f64] = values, {
        for own in out.iter_mut() {
            *own = 1.0 / (1.0 + (-0.01 * *own).exp());
        }
    }, rayon: out.par_iter_mut().for_each(|own| *own = 1.0 / (1.0 + (-0.01 * *own).exp())));

    let dimensions = black_box(4_usize);
    let (points, centres) =
        (drawn(dimensions << 18, |random| random.f32()), drawn(dimensions * 24, |random| random.f32()));
    contest!(race, "nearest centres", out: [u32] = vec![0; points.len() / dimensions], {
        for at in 0..out.len() {
            out[at] = nearest(&points[at * dimensions..][..dimensions], &centres);
        }
    }, rayon: out.par_iter_mut().zip(points.par_chunks(dimensions)).for_each(|(own, point)| *own = nearest(point, &centres)));

    let taps = drawn(black_box(31), |random| random.f32());
    contest!(race, "filter", out: [f32] = vec![0.0; points.len() + 1 - taps.len()], {
        for (own, window) in out.iter_mut().zip(points.windows(taps.len())) {
            *own = window.iter().zip(&taps).map(|(value, tap)| value * tap).sum();
        }
    }, rayon: out.par_iter_mut().zip(points.par_windows(taps.len())).for_each(|(own, window)| {
        *own = window.iter().zip(&taps).map(|(value, tap)| value * tap).sum();
    }));

    let side = black_box(1024_usize);
    contest!(race, "periodic stencil", out: [f64] = values, {
        for at in 0..side * side {
            out[at] = neighbours_on_a_torus(&values, at % side, at / side, side);
        }
    }, rayon: out.par_chunks_mut(side).enumerate().for_each(|(y, row)| {
        (0..side).for_each(|x| row[x] = neighbours_on_a_torus(&values, x, y, side));
    }));

    let rows: Vec<Vec<f64>> = values.chunks(side).take(300).map(|row| row[..300].into()).collect();
    contest!(race, "product of rows of rows", out: [Vec<f64>] = rows, {
        for i in 0..rows.len() {
            for j in 0..rows[0].len() {
                out[i][j] = (0..rows.len()).map(|k| rows[i][k] * rows[k][j]).sum();
            }
        }
    }, rayon: out.par_iter_mut().zip(&rows).for_each(|(sums, row)| {
        (0..row.len()).for_each(|j| sums[j] = (0..rows.len()).map(|k| row[k] * rows[k][j]).sum());
    }));

    let (cells, steps) = black_box((200_usize, 50_000_usize));
    contest!(race, "short rod, many steps", out: [f64] = values[..2 * cells], {
        let (now, next) = out.split_at_mut(cells);
        for _ in 0..steps {
            for at in 1..cells - 1 {
                next[at] = now[at] + 0.2 * (now[at - 1] - 2.0 * now[at] + now[at + 1]);
            }
            for at in 1..cells - 1 {
                now[at] = next[at];
            }
        }
    });
}

#[offload::device]
#[inline(always)]
fn cube_root(value: f64) -> f64 {
    let mut root = value / 3.0;
    for _ in 0..100 {
        let step = (root * root * root - value) / (3.0 * root * root);
        root -= step;
        if step.abs() < 1e-12 {
            break;
        }
    }
    root
}

#[offload::device]
#[inline(always)]
fn nearest(point: &[f32], centres: &[f32]) -> u32 {
    let (mut best, mut least) = (0, f32::INFINITY);
    for (number, centre) in centres.chunks_exact(point.len()).enumerate() {
        let distance: f32 = point.iter().zip(centre).map(|(own, other)| (own - other) * (own - other)).sum();
        if distance < least {
            (best, least) = (number as u32, distance);
        }
    }
    best
}

#[offload::device]
#[inline(always)]
fn neighbours_on_a_torus(grid: &[f64], x: usize, y: usize, side: usize) -> f64 {
    let (left, right, up, down) = ((x + side - 1) % side, (x + 1) % side, (y + side - 1) % side, (y + 1) % side);
    grid[y * side + left] + grid[y * side + right] + grid[up * side + x] + grid[down * side + x]
}
