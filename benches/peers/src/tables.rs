//! Dynamic programming, where a user of rayon has nothing better than the plain loop.

use crate::race::{Race, drawn};
use std::hint::black_box;

pub fn run(race: &mut Race) {
    let (first, second) = (drawn(2500, |random| random.u8(..4)), drawn(2400, |random| random.u8(..4)));
    let width = second.len() + 1;
    contest!(race, "common subsequence", out: [u32] = vec![0; (first.len() + 1) * width], {
        for i in 0..first.len() {
            for j in 0..second.len() {
                out[(i + 1) * width + j + 1] = if first[i] == second[j] {
                    out[i * width + j] + 1
                } else {
                    out[i * width + j + 1].max(out[(i + 1) * width + j])
                };
            }
        }
    });

    let (heard, known) = (drawn(2000, |random| random.f64()), drawn(2048, |random| random.f64()));
    let width = known.len();
    contest!(race, "time warping", out: [f64] = vec![1.0; heard.len() * width], {
        for i in 1..heard.len() {
            for j in 1..width {
                let before = out[(i - 1) * width + j].min(out[i * width + j - 1]).min(out[(i - 1) * width + j - 1]);
                out[i * width + j] = (heard[i] - known[j]).abs() + before;
            }
        }
    });

    let items = drawn(300, |random| (random.usize(1..400), random.u32(1..1000)));
    let width = black_box(20_001_usize);
    contest!(race, "knapsack", out: [u32] = vec![0; (items.len() + 1) * width], {
        for (i, &(weight, worth)) in items.iter().enumerate() {
            for room in 0..width {
                let without = out[i * width + room];
                let with = if room >= weight { out[i * width + room - weight] + worth } else { 0 };
                out[(i + 1) * width + room] = without.max(with);
            }
        }
    });
}
