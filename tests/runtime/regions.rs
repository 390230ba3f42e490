//! Small regions that many tests share. Each checks its result against the same loop without the macro.

use offload::{Resident, offload};

pub fn ramp(length: usize) -> Vec<f64> {
    (0..length).map(|i| (i * i % 97) as f64 / 7.0).collect()
}

/// Reads and writes one array, in one launch.
pub fn scale(length: usize) {
    let mut values = ramp(length);
    scale_slice(&mut values);
    assert_eq!(values, ramp(length).iter().map(|value| value * 1.5 + 1.0).collect::<Vec<_>>());
}

pub fn scale_slice(values: &mut [f64]) {
    offload! {
        for i in 0..values.len() {
            values[i] = values[i] * 1.5 + 1.0;
        }
    }
}

/// Overwrites an array without reading it.
pub fn double(length: usize) {
    let (input, mut output) = (ramp(length), vec![-1.0; length]);
    offload! {
        for i in 0..length {
            output[i] = 2.0 * input[i];
        }
    }
    assert_eq!(output, input.iter().map(|value| 2.0 * value).collect::<Vec<_>>());
}

/// Has a check, two outputs and strided copies. The key at `bad` is out of range.
pub fn gather(bad: Option<usize>) {
    let (table, mut sums, mut grid) = (ramp(50), ramp(40), ramp(40 * 9));
    let keys: Vec<usize> = (0..40).map(|i| if bad == Some(i) { 50 } else { i * 13 % 50 }).collect();
    let result = support::compare!([sums, grid] {
        for i in 0..40 {
            sums[i] += table[keys[i]];
            for j in 2..5 {
                grid[i * 9 + j] += 1.0;
            }
        }
    });
    assert_eq!(result.is_err(), bad.is_some());
}

pub fn bump(level: &mut Resident<f64>) {
    offload! {
        for i in 0..level.len() {
            level[i] = level[i] * 1.5 + 1.0;
        }
    }
}

pub fn bumped(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value * 1.5 + 1.0).collect()
}

/// NVIDIA's assembler gets this wrong unless it is worked round.
pub fn larger_magnitude() {
    let (a, b, mut out) = (vec![-9_i32; 40], vec![2_i32; 40], vec![0; 40]);
    offload! { for i in 0..out.len() { out[i] = a[i].abs().max(b[i]); } }
    assert_eq!(out, [9; 40]);
}
