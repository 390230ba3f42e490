//! Jumps out of a region. Each function runs as plain code and on both targets, where it is also verified.

use crate::{on_both, reals};
use offload::offload;
use std::fmt::Debug;
use support::{Child, Run};

#[track_caller]
fn agreeing<T: Debug>(work: impl Fn() -> T) -> Run<String> {
    let printed = || format!("{:?}", work());
    let (plain, offloaded) = (Child::on("plain").run(printed), on_both(printed));
    assert_eq!(offloaded.value, plain.value);
    let verified = Child::on("cpu").env("OFFLOAD_VERIFY", "1").run(printed);
    assert_eq!(verified.value, plain.value);
    for call in verified.calls.iter().filter(|call| call.target == "cpu") {
        assert_eq!(call.verified.as_deref(), Some("same"), "{call:?}");
    }
    offloaded
}

#[test]
fn a_return_takes_values_from_the_region() {
    fn first_above(values: &[f64], limit: f64) -> Option<(usize, f64, f64)> {
        offload! {
            for (at, value) in values.iter().enumerate() {
                if *value > limit {
                    return Some((at, *value * 2.0, values[at]));
                }
            }
        }
        None
    }
    agreeing(|| [0.99, 2.0].map(|limit| first_above(&reals(3000, 1), limit))).assert_parallel();
}

#[test]
fn the_value_of_a_jump_may_be_of_any_type() {
    fn halve(values: &mut [f64], limit: f64) -> Result<usize, Box<dyn std::error::Error>> {
        Ok(offload! {
            for at in 0..values.len() {
                let size = values[at].abs();
                if size > limit {
                    return Err(format!("{size:.3} at {} is too large", at).into());
                }
                values[at] /= 2.0;
            }
            values.len()
        })
    }
    let run = agreeing(|| {
        let mut values = reals(3000, 2);
        ([0.999, 2.0].map(|limit| halve(&mut values, limit)), values)
    });
    run.assert_parallel();
}

#[test]
fn a_question_mark_leaves_with_none() {
    fn doubled(values: &mut [u32]) -> Option<u32> {
        offload! {
            for value in values.iter_mut() {
                *value = value.checked_mul(2)?;
            }
        }
        Some(values[1])
    }
    let run = agreeing(|| {
        let mut values: Vec<u32> = (0..2000).map(|at| at << 20).collect();
        ([doubled(&mut values), doubled(&mut values)], values)
    });
    run.assert_parallel();
}

#[test]
fn an_error_under_a_question_mark_is_left_to_the_loop_as_written() {
    fn narrowed(values: &[u32], out: &mut [u8]) -> Result<(), std::num::TryFromIntError> {
        offload! {
            for at in 0..out.len() {
                out[at] = u8::try_from(values[at])?;
            }
        }
        Ok(())
    }
    let run = agreeing(|| [narrowed(&[1, 2], &mut [0; 2]), narrowed(&[1, 256], &mut [0; 2])]);
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "plain"]);
}

#[test]
fn break_and_continue_reach_the_loops_around_the_region() {
    let run = agreeing(|| {
        let (mut values, mut log) = (reals(2000, 3), Vec::new());
        let last = 'rounds: loop {
            for step in 0..3 {
                offload! {
                    let mut largest = 0.0_f64;
                    for value in &mut values {
                        *value *= 0.7;
                        largest = largest.max(*value);
                    }
                    if largest < 0.01 {
                        break 'rounds largest;
                    } else if largest < 0.05 {
                        continue 'rounds;
                    } else if largest < 0.3 && step == 1 {
                        break;
                    } else if step == 0 {
                        continue;
                    }
                }
                log.push(step);
            }
            log.push(9);
        };
        (last, log, values)
    });
    run.assert_parallel();
}

#[test]
fn a_variable_is_assigned_at_exactly_the_ends_where_rustc_sees_that() {
    let run = agreeing(|| {
        let (mut values, mut latest) = (reals(2000, 4), 0);
        let place;
        loop {
            offload! {
                for at in 0..values.len() {
                    values[at] *= 1.5;
                }
                if values[7].abs() > 2.0 {
                    latest = 7;
                }
                if let Some(at) = values.iter().position(|&value| value > 30.0) {
                    place = at;
                    break;
                }
            }
        }
        (place, latest, values)
    });
    run.assert_parallel();
}

#[test]
fn a_region_may_end_only_by_a_jump() {
    fn rounds_to_fade(values: &mut [f64]) -> u32 {
        offload! {
            let mut rounds = 0;
            loop {
                let mut is_faint = true;
                for value in values.iter_mut() {
                    *value *= 0.5;
                    is_faint &= value.abs() < 0.01;
                }
                rounds += 1;
                if is_faint {
                    return rounds;
                }
            }
        }
    }
    agreeing(|| rounds_to_fade(&mut reals(2000, 5))).assert_parallel();
}

#[test]
fn a_reference_that_leaves_is_made_on_the_host() {
    fn first_negative<'a>(values: &'a mut [f64], other: &'a mut f64) -> &'a mut f64 {
        offload! {
            for at in 0..values.len() {
                if values[at] < -0.99 {
                    return &mut values[at];
                }
            }
        }
        other
    }
    let run = agreeing(|| {
        let mut values = reals(2000, 6);
        *first_negative(&mut values, &mut 0.0) = 5.0;
        values
    });
    run.assert_parallel();
}
