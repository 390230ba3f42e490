//! Loops on integers: sums of narrow ones, hashes, gathers, and searches that end early.

use crate::race::{Race, drawn};
use rayon::prelude::*;
use std::hint::black_box;

pub fn run(race: &mut Race) {
    let (rows, columns) = black_box((4096_usize, 2048_usize));
    let weights = drawn(rows * columns, |random| random.i8(..));
    let inputs = drawn(columns, |random| random.i8(..));
    contest!(race, "quantised layer", out: [i32] = vec![0; rows], {
        for row in 0..rows {
            let mut sum = 0;
            for column in 0..columns {
                sum += weights[row * columns + column] as i32 * inputs[column] as i32;
            }
            out[row] = sum;
        }
    }, rayon: out.par_iter_mut().zip(weights.par_chunks(columns)).for_each(|(sum, row)| {
        *sum = row.iter().zip(&inputs).map(|(&weight, &input)| weight as i32 * input as i32).sum();
    }));

    let bytes = drawn(rows * columns, |random| random.u8(..));
    contest!(race, "sums of rows of bytes", out: [u32] = vec![0; rows], {
        for (sum, row) in out.iter_mut().zip(bytes.chunks_exact(columns)) {
            *sum = row.iter().map(|&byte| byte as u32).sum();
        }
    }, rayon: out.par_iter_mut().zip(bytes.par_chunks(columns)).for_each(|(sum, row)| {
        *sum = row.iter().map(|&byte| byte as u32).sum();
    }));

    contest!(race, "histogram", out: [u32] = vec![0; 256], {
        for &byte in &bytes {
            out[byte as usize] += 1;
        }
    }, rayon: {
        let count = |part: &[u8]| {
            let mut bins = [0; 256];
            part.iter().for_each(|&byte| bins[byte as usize] += 1);
            bins
        };
        let counts: Vec<[u32; 256]> = bytes.par_chunks(1 << 18).map(count).collect();
        counts.iter().for_each(|bins| out.iter_mut().zip(bins).for_each(|(sum, own)| *sum += own));
    });

    let keys = drawn(1 << 22, |random| random.u64(..));
    contest!(race, "hashes", out: [u64] = keys, {
        for key in out.iter_mut() {
            *key = mixed(*key);
        }
    }, rayon: out.par_iter_mut().for_each(|key| *key = mixed(*key)));

    let order = drawn(keys.len(), |random| random.u32(..1 << 16));
    contest!(race, "gather", out: [u64] = keys, {
        for at in 0..out.len() {
            out[at] = keys[order[at] as usize];
        }
    }, rayon: out.par_iter_mut().zip(&order).for_each(|(own, &from)| *own = keys[from as usize]));

    let (count, ends) = (1 << 18, Vec::from_iter((0..50_000).map(|at| 3 * at as u32)));
    contest!(race, "binary searches", out: [u32] = vec![0; count], {
        for at in 0..out.len() {
            out[at] = first_not_below(&ends, order[at]);
        }
    }, rayon: out.par_iter_mut().zip(&order).for_each(|(own, &value)| *own = first_not_below(&ends, value)));

    contest!(race, "Collatz", out: [u32] = vec![0; count], {
        for at in 0..out.len() {
            out[at] = steps_to_one(at as u64 + 1);
        }
    }, rayon: out.par_iter_mut().enumerate().for_each(|(at, own)| *own = steps_to_one(at as u64 + 1)));
}

#[offload::device]
#[inline(always)]
fn mixed(key: u64) -> u64 {
    let key = (key ^ (key >> 31)) * 0x9e37_79b9_7f4a_7c15;
    (key ^ (key >> 29)) * 0xd6e8_feb8_6659_fd93
}

#[offload::device]
#[inline(always)]
fn first_not_below(sorted: &[u32], value: u32) -> u32 {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < value { low = middle + 1 } else { high = middle }
    }
    low as u32
}

#[offload::device]
#[inline(always)]
fn steps_to_one(mut number: u64) -> u32 {
    let mut steps = 0;
    while number != 1 {
        number = if number % 2 == 0 { number / 2 } else { 3 * number + 1 };
        steps += 1;
    }
    steps
}
