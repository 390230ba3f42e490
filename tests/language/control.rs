//! Loops, jumps, patterns and `Option`.

use crate::on_both;
use crate::{integers, reals};
use support::compare;

#[derive(Clone, Copy, Debug, PartialEq, offload::Element)]
enum Phase {
    Solid = -3,
    Liquid = 4,
    Gas,
}

#[test]
fn jumps_stay_inside_an_iteration() {
    let run = on_both(|| {
        let (seeds, mut out) = (integers(300, 90, 1), vec![0; 300]);
        compare!([out] {
            'seeds: for (slot, &seed) in out.iter_mut().zip(&seeds) {
                let mut rest = seed;
                while rest > 9 {
                    rest -= 7;
                }
                let square = 'search: {
                    for root in 0..9 {
                        if root * root == seed {
                            break 'search root;
                        } else if root == rest + 5 {
                            continue 'seeds;
                        }
                    }
                    loop {
                        rest += 3;
                        if rest % 4 == 0 {
                            break rest;
                        }
                    }
                };
                *slot = square;
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn patterns_match_as_in_rust() {
    const LIMIT: u32 = 17;
    let run = on_both(|| {
        let (keys, mut out) = (integers(300, 30, 2), vec![(Phase::Gas, 0); 300]);
        compare!([out] {
            for (i, window) in keys.windows(3).enumerate() {
                let [first, .., last] = window else { unreachable!() };
                let phase = match (first, last % 2 == 0) {
                    (0..5 | &LIMIT, _) => Phase::Solid,
                    (big @ 20.., true) if big % 3 > 0 => Phase::Liquid,
                    _ => Phase::Gas,
                };
                out[i] = (phase, phase as i32 + i32::from(matches!(phase, Phase::Gas) || phase == Phase::Solid));
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn options_are_values() {
    let run = on_both(|| {
        let (x, mut out) = (reals(300, 3), vec![None; 300]);
        compare!([out] {
            for i in 0..300 {
                let mut best = None;
                for j in i..i + 5 {
                    if let Some(&value) = x.get(j).filter(|value| **value > 0.0)
                        && best.is_none_or(|(_, most)| value > most)
                    {
                        best = Some((j, value));
                    }
                }
                out[i] = best.map(|(at, _)| at as u32);
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_failed_assertion_keeps_its_message_and_place() {
    let run = on_both(|| {
        let mut x = integers(300, 100, 4);
        compare!([x] { for v in &mut x { assert!(*v+1 < 95); *v += 1; } }).unwrap_err();
        compare!([x] { for v in &mut x { assert_ne!(*v, 50, "at {v}"); *v += 1; } }).unwrap_err();
        compare!([x] { for v in &mut x { *v = v.checked_sub(9).unwrap(); } }).unwrap_err();
    });
    run.assert_plain_because("check failed");
}

#[test]
fn a_variable_may_get_its_first_value_in_a_region() {
    let run = on_both(|| {
        let (mut x, pair) = (reals(300, 5), 0);
        let chosen;
        offload::offload! {
            x.iter_mut().for_each(|v| *v *= 2.0);
            match pair {
                0 => chosen = (x[3], 1),
                _ => chosen = (x[4], 2),
            }
            x[0] = chosen.0;
        }
        assert_eq!((chosen, x[0]), ((x[3], 1), x[3]));
    });
    run.assert_parallel();
}

#[test]
fn a_store_after_a_jump_under_two_conditions_may_be_skipped() {
    let run = on_both(|| {
        let (x, mut y) = (crate::reals(500, 1), vec![7.0; 500]);
        compare!([y] {
            for i in 0..x.len() {
                if x[i] > 0.0 {
                    if x[i] > 0.5 {
                        continue;
                    }
                    assert!(x[i] < 2.0);
                }
                y[i] = x[i];
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}
