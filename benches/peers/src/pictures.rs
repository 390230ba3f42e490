//! Loops over pixels: narrow integers, edges, tables and casts.

use crate::race::{Race, drawn};
use rayon::prelude::*;
use std::hint::black_box;

pub fn run(race: &mut Race) {
    let (width, height) = black_box((2560_usize, 1440_usize));
    let grey = drawn(width * height, |random| random.u8(..));
    let colours = drawn(3 * width * height, |random| random.u8(..));
    let light = drawn(width * height, |random| 1.2 * random.f32() - 0.1);
    let curve = drawn(256, |random| random.u8(..));
    let by_rows = |out: &mut [u8], pixel: &(dyn Fn(usize, &mut [u8]) + Sync)| {
        out.par_chunks_mut(width).enumerate().for_each(|(y, row)| pixel(y, row));
    };

    contest!(race, "edges, clamped", out: [u8] = grey, {
        for y in 0..height {
            for x in 0..width {
                out[y * width + x] = edge(&grey, x as i32, y as i32, width as i32, height as i32);
            }
        }
    }, rayon: by_rows(out, &|y, row| {
        (0..width).for_each(|x| row[x] = edge(&grey, x as i32, y as i32, width as i32, height as i32));
    }));

    let radius = black_box(2_usize);
    contest!(race, "dilation by a radius", out: [u8] = grey, {
        for y in 0..height {
            for x in 0..width {
                out[y * width + x] = brightest(&grey, x, y, radius, width, height);
            }
        }
    }, rayon: by_rows(out, &|y, row| (0..width).for_each(|x| row[x] = brightest(&grey, x, y, radius, width, height))));

    contest!(race, "greys from colours", out: [u8] = grey, {
        for (own, pixel) in out.iter_mut().zip(colours.chunks_exact(3)) {
            *own = luma(pixel);
        }
    }, rayon: out.par_iter_mut().zip(colours.par_chunks_exact(3)).for_each(|(own, pixel)| *own = luma(pixel)));

    contest!(race, "tone curve", out: [u8] = grey, {
        for own in out.iter_mut() {
            *own = curve[*own as usize];
        }
    }, rayon: out.par_iter_mut().for_each(|own| *own = curve[*own as usize]));

    contest!(race, "floats to bytes", out: [u8] = grey, {
        for (own, value) in out.iter_mut().zip(&light) {
            *own = (value * 255.0 + 0.5) as u8;
        }
    }, rayon: out.par_iter_mut().zip(&light).for_each(|(own, value)| *own = (value * 255.0 + 0.5) as u8));

    contest!(race, "rotation", out: [u8] = grey, {
        for y in 0..height {
            for x in 0..width {
                out[y * width + x] = rotated(&grey, x, y, width, height);
            }
        }
    }, rayon: by_rows(out, &|y, row| (0..width).for_each(|x| row[x] = rotated(&grey, x, y, width, height))));

    contest!(race, "transposition", out: [f32] = light, {
        for x in 0..width {
            for y in 0..height {
                out[x * height + y] = light[y * width + x];
            }
        }
    }, rayon: out.par_chunks_mut(height).enumerate().for_each(|(x, column)| {
        (0..height).for_each(|y| column[y] = light[y * width + x]);
    }));
}

#[offload::device]
#[inline(always)]
fn clamped(picture: &[u8], x: i32, y: i32, width: i32, height: i32) -> i32 {
    picture[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize] as i32
}

#[offload::device]
#[inline(always)]
fn edge(picture: &[u8], x: i32, y: i32, width: i32, height: i32) -> u8 {
    let across = clamped(picture, x + 1, y, width, height) - clamped(picture, x - 1, y, width, height);
    let down = clamped(picture, x, y + 1, width, height) - clamped(picture, x, y - 1, width, height);
    (across.abs() + down.abs()).min(255) as u8
}

#[offload::device]
#[inline(always)]
fn brightest(picture: &[u8], x: usize, y: usize, radius: usize, width: usize, height: usize) -> u8 {
    let mut most = 0;
    for down in 0..=2 * radius {
        for across in 0..=2 * radius {
            let row = (y + down).saturating_sub(radius).min(height - 1);
            let column = (x + across).saturating_sub(radius).min(width - 1);
            most = picture[row * width + column].max(most);
        }
    }
    most
}

#[offload::device]
#[inline(always)]
fn luma(pixel: &[u8]) -> u8 {
    ((77 * pixel[0] as u32 + 150 * pixel[1] as u32 + 29 * pixel[2] as u32) >> 8) as u8
}

#[offload::device]
#[inline(always)]
fn rotated(picture: &[u8], x: usize, y: usize, width: usize, height: usize) -> u8 {
    let (column, row) = (0.96 * x as f32 - 0.28 * y as f32, 0.28 * x as f32 + 0.96 * y as f32);
    if column < 0.0 || column >= width as f32 || row >= height as f32 {
        return 0;
    }
    picture[row as usize * width + column as usize]
}
