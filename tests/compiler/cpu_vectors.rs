//! What lets the CPU's loops be vectorised: spans without edges, and lanes under masks.

use crate::{floats, integers, on_cpu, tried_on_cpu};
use support::compare;

/// What only the lanes under masks have.
const MASKS: &str = "any_runs";

/// The CPUs with narrower vectors get no masks.
fn has_vectors_of(bytes: usize) -> bool {
    let features = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    features.split_whitespace().any(|feature| feature == if bytes == 64 { "avx512f" } else { "avx" })
}

#[test]
fn the_edges_of_a_periodic_stencil_are_peeled() {
    let dumped = on_cpu(|| {
        for (width, height) in [(1, 1), (2, 5), (40, 3), (333, 17)] {
            let (cells, mut next) = (floats(width * height), vec![0.0; width * height]);
            compare!([next] {
                for at in 0..width * height {
                    let (x, y) = (at % width, at / width);
                    next[at] = cells[y * width + (x + width - 1) % width] - cells[(y + 1) % height * width + x];
                }
            })
            .unwrap();
        }
    });
    dumped.assert_has("6-kernels.c", "stretch");
}

#[test]
fn the_edges_of_a_clamped_stencil_are_peeled() {
    let dumped = on_cpu(|| {
        for (length, reach) in [(1, 1), (30, 100), (1000, 3), (1000, -7)] {
            let (values, mut rises) = (floats(length as usize), vec![0.0; length as usize]);
            compare!([rises] {
                for at in 0..length {
                    let [before, after] = [at - reach, at + reach].map(|at: i32| at.clamp(0, length - 1) as usize);
                    rises[at as usize] = values[after] - values[before];
                }
            })
            .unwrap();
        }
    });
    dumped.assert_has("6-kernels.c", "stretch");
}

#[test]
fn a_span_ends_where_a_subscript_leaves_its_array() {
    let dumped = tried_on_cpu(|| {
        let (values, mut copies, period) = (floats(700), vec![0.0; 1000], 900);
        let outcome = compare!([copies] {
            for at in 0..copies.len() {
                copies[at] = values[(at + 5) % period];
            }
        });
        assert!(outcome.is_err());
    });
    dumped.assert_has("6-kernels.c", "stretch");
    dumped.assert_plain_because("check");
}

#[test]
fn lanes_leave_their_loops_at_different_times() {
    let dumped = on_cpu(|| {
        for count in [1, 31, 32, 1000] {
            let (mut values, mut steps) = (floats(count), vec![0_u8; count]);
            compare!([values, steps] {
                for at in 0..count {
                    let (mut value, mut is_odd) = (values[at], false);
                    'tries: for _ in 0..20 {
                        while value < 3.0 {
                            value *= 1.3;
                            is_odd = !is_odd;
                            if is_odd && value > 3.5 {
                                break 'tries;
                            }
                        }
                        value -= 2.5;
                    }
                    (values[at], steps[at]) = (value, is_odd as u8);
                }
            })
            .unwrap();
        }
    });
    assert_eq!(dumped.file("6-kernels.c").contains(MASKS), has_vectors_of(32));
}

#[test]
fn only_a_lane_that_still_runs_can_overflow() {
    let dumped = tried_on_cpu(|| {
        for limit in [1_u32 << 30, u32::MAX - 5] {
            let mut values: Vec<u32> = (0..100).map(|at| 1 << (at % 30)).collect();
            let outcome = compare!([values] {
                for value in values.iter_mut() {
                    let mut own = *value;
                    while own < limit {
                        own = own * 2 + 1;
                    }
                    *value = own + 6;
                }
            });
            assert_eq!(outcome.is_ok(), limit == 1 << 30);
        }
    });
    assert_eq!(dumped.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cpu", "plain"]);
    assert_eq!(dumped.file("6-kernels.c").contains(MASKS), has_vectors_of(32));
}

#[test]
fn a_gather_among_much_arithmetic_keeps_its_check() {
    let dumped = tried_on_cpu(|| {
        let bytes: Vec<u8> = integers(500, 256).into_iter().map(|value| value as u8).collect();
        for scale in [100.0, 1e9] {
            let (places, mut found) = (floats(333), vec![0; 333]);
            let outcome = compare!([found] {
                for at in 0..places.len() {
                    let place = (places[at] * places[at] + 0.5) * scale - 60.0;
                    found[at] = if place < 0.0 { 7 } else { bytes[place as usize] };
                }
            });
            assert_eq!(outcome.is_ok(), scale == 100.0);
        }
    });
    assert_eq!(dumped.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cpu", "plain"]);
    assert_eq!(dumped.file("6-kernels.c").contains(MASKS), has_vectors_of(64));
}

#[test]
fn the_last_point_leaves_its_value_in_a_variable_that_all_points_set() {
    let dumped = on_cpu(|| {
        let (values, mut halves, mut lasts, at) = (integers(70, 1000), vec![0; 70], vec![0; 4], 2);
        compare!([halves, lasts] {
            for i in 0..values.len() {
                let mut value = values[i];
                while value > 9 {
                    value /= 2;
                }
                lasts[at] = value + 1;
                halves[i] = value;
            }
        })
        .unwrap();
    });
    dumped.assert_has("5-mapped.txt", "local lasts in each thread");
}
