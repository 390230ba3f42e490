//! Arithmetic that wraps, loses bits or overflows out of sight, where the compiler would like it to be exact.

use crate::{integers, on_both};
use std::hint::black_box;
use support::{Activity, compare};

/// Which calls left the host.
pub fn offloaded(run: &Activity) -> Vec<bool> {
    run.calls.iter().map(|call| call.target != "plain").collect()
}

#[test]
fn an_invariant_shift_loses_its_high_bits() {
    let run = on_both(|| {
        let (seed, level, signed) = black_box((0x1234_5678_u32, 20_u8, 0x41_i8));
        let (mut ids, mut bar) = (vec![(0, 0); 100], vec![0; 400]);
        compare!([ids, bar] {
            for i in 0..ids.len() {
                ids[i] = ((seed << 16) as u64 + i as u64, (signed << 1) as i64 + i as i64);
            }
            for i in 0..(level << 4) as usize {
                bar[i] = 1;
            }
        })
        .unwrap();
        assert_eq!((ids[1], bar.iter().sum::<i32>()), ((0x5678_0001, -125), 64));
    });
    run.assert_parallel();
}

#[test]
fn a_count_that_wraps_is_not_bounded_by_its_parts() {
    let run = on_both(|| {
        let (limits, data, mut sums) = (integers(100, 9, 1), integers(20, 100, 2), vec![0; 100]);
        compare!([sums] {
            for i in 0..100 {
                let count = (limits[i] as usize).min(8).wrapping_sub(3);
                sums[i] = data.iter().take(count).sum::<u32>();
            }
        })
        .unwrap();
        assert!(sums.contains(&data.iter().sum()));
    });
    run.assert_parallel();
}

#[test]
fn a_length_that_only_looks_invariant_is_checked() {
    let run = on_both(|| {
        for rows in [5_u8, 9] {
            let mut lengths = vec![0; 9];
            compare!([lengths] {
                for i in 0..rows {
                    let made = vec![1; (i.wrapping_add(250) as usize).wrapping_sub(i as usize) % 256];
                    let other = vec![1; (i.wrapping_add(250) as usize + 300) - i as usize];
                    lengths[i as usize] = made.len() + other.len();
                }
            })
            .unwrap();
        }
    });
    assert_eq!(offloaded(&run), [true, false]);
}

#[test]
fn pushes_are_counted_where_a_loop_may_turn_out_empty() {
    let run = on_both(|| {
        let (rows, mut all) = (black_box(2_usize), Vec::new());
        compare!([all] {
            for i in 0..rows {
                let (start, end) = (i * i, i * i + (i + 255) as u8 as usize + 1 - i);
                for j in (start..end).take(300) {
                    all.push(j);
                }
            }
        })
        .unwrap();
        all.len()
    });
    assert_eq!(run.value, 256);
    run.assert_ran_on("cuda");
}

#[test]
fn a_divisor_that_has_overflowed_does_not_trap() {
    let run = on_both(|| {
        let (most, data, mut out) = (black_box(u32::MAX), integers(100, 9, 1), vec![0; 100]);
        let result = compare!([out] {
            for i in 0..100 {
                if data[i] > 4 {
                    out[i] = data[i] / (most + 1);
                }
            }
        });
        assert!(result.is_err());
    });
    assert_eq!(offloaded(&run), [false]);
}

#[test]
fn an_open_range_overflows_at_items_that_are_dropped() {
    let run = on_both(|| {
        for (start, length) in [(0_u8, 2), (0, 3), (255, 0)] {
            let mut out = vec![0; length];
            _ = compare!([out] {
                for (level, slot) in (start..).step_by(100).zip(out.iter_mut()) {
                    *slot = level;
                }
            });
        }
        for count in [255, 256] {
            _ = compare!([] { (0_u8..).take(count).skip(300).collect::<Vec<u8>>() });
            _ = compare!([] { (0_u8..).take(count).step_by(200).map(u32::from).sum::<u32>() });
        }
    });
    assert_eq!(offloaded(&run), [true, false, false, true, true, false, false]);
}
