//! Reports and their typed facts, with no NVRTC. `UPDATE_EXPECT=1` refreshes the reports.

use offload::explain::{Explanation, RefusalKind, Suggestion};
use offload::offload;
use support::Child;

/// `check` gets the explanation of the one region, and the report must match its snapshot.
pub fn explained(name: &str, rehearsal: impl FnOnce(), check: impl FnOnce(&Explanation)) {
    let run = Child::on("auto").without_nvrtc().run(|| {
        let [only] = &offload::explain(rehearsal)[..] else { panic!("there is not one region") };
        check(only);
        only.to_string()
    });
    // The bundle for GPU machines has no source tree.
    if !support::on_real_gpu() {
        expect_test::expect_file![format!("{}/tests/runtime/reports/{name}.txt", env!("CARGO_MANIFEST_DIR"))]
            .assert_eq(&run.value);
    }
}

fn kind(explanation: &Explanation) -> Option<RefusalKind> {
    explanation.refusal.as_ref().map(|refusal| refusal.kind)
}

#[test]
fn a_dependence_has_two_accesses_and_two_iterations() {
    let mut a = vec![1.0_f32; 10];
    let region = || {
        offload! {
            for i in 1..a.len() {
                a[i] = 0.5 * a[i - 1] + 1.0;
            }
        }
    };
    explained("recurrence", region, |found| {
        assert_eq!((kind(found), &found.suggestions[..]), (Some(RefusalKind::NotParallel), &[][..]));
        let [dependence] = &found.dependences[..] else { panic!("{found}") };
        assert_eq!(
            [&dependence.earlier.iteration[..], &dependence.later.iteration],
            [[("i".into(), 1)], [("i".into(), 2)]]
        );
    });
}

#[test]
fn the_iterations_of_a_stepped_loop_are_its_own() {
    let mut a = vec![1.0_f32; 40];
    let region = || {
        offload! {
            for i in (5..a.len()).step_by(5) {
                a[i] = 0.5 * a[i - 5] + 1.0;
            }
        }
    };
    explained("stepped", region, |found| {
        let (name, value) = &found.dependences[0].later.iteration[0];
        assert_eq!((&**name, *value), (&*format!("line {}", found.location.line + 1), 1), "{found}");
    });
}

#[test]
fn a_float_sum_suggests_reassociating() {
    let (x, mut sum) = (vec![1.0_f32; 10], 0.0);
    let region = || {
        offload! {
            for i in 0..x.len() {
                sum += x[i];
            }
        }
    };
    explained("sum", region, |found| assert_eq!(found.suggestions, [Suggestion::Reassociate("sum".into())]));
}

#[test]
fn a_subscript_from_data_is_an_uncertain_dependence() {
    let (to, mut out) = (vec![2_usize, 0, 1], vec![0.0_f32; 3]);
    let region = || {
        offload! {
            for i in 0..to.len() {
                out[to[i]] += i as f32;
            }
        }
    };
    explained("scatter", region, |found| assert!(!found.dependences[0].is_certain));
}

#[test]
fn a_product_shows_its_mapping_and_its_copies() {
    let (a, b, mut c, n) = (vec![1.0_f32; 64], vec![1.0_f32; 64], vec![0.0_f32; 64], 8);
    let region = || {
        offload! {
            for i in 0..n {
                for j in 0..n {
                    for k in 0..n {
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
                    }
                }
            }
        }
    };
    explained("product", region, |found| {
        assert!(found.is_offloadable() && found.cuda_source.contains("__global__"));
        assert_eq!(found.suggestions, [Suggestion::Resident]);
    });
}

#[test]
fn unsupported_code_is_underlined() {
    let mut lengths = [0; 3];
    let region = || {
        offload! {
            for i in 0..3 {
                lengths[i] = format!("{i}").len();
            }
        }
    };
    explained("unsupported", region, |found| assert_eq!(kind(found), Some(RefusalKind::Unsupported)));
}

#[test]
fn a_failed_guard_points_at_its_access() {
    let (mut a, n) = (vec![0_u32; 3], 4);
    let region = || {
        support::catch(|| {
            offload! {
                for i in 0..n {
                    a[i] = 1;
                }
            }
        })
        .unwrap_err();
    };
    explained("bounds", region, |found| assert_eq!(kind(found), Some(RefusalKind::Arguments)));
}

#[test]
fn the_file_gets_each_region_and_each_kind_of_reason_once() {
    let child = Child::on("auto").without_nvrtc();
    let file = child.path("explanations");
    child.env("OFFLOAD_EXPLAIN", &file).run(|| {
        for length in [5, 5, 6] {
            let mut a = vec![1.0_f32; length];
            offload! { for i in 0..a.len() { a[i] *= 2.0; } }
        }
    });
    let text = std::fs::read_to_string(file).unwrap();
    assert_eq!(["can run on a GPU", "too few to repay"].map(|words| text.matches(words).count()), [1, 1], "{text}");
}

#[test]
fn a_loop_that_ends_on_data_is_named() {
    let mut a = vec![1.0_f32; 10];
    let region = || {
        offload! {
            while a[0] < 100.0 {
                a[0] *= a[1] + 1.0;
            }
        }
    };
    explained("uncounted", region, |found| {
        let [Suggestion::CountedLoop(place)] = &found.suggestions[..] else { panic!("{found}") };
        assert_eq!(place.line, found.location.line + 1);
    });
}

#[test]
fn a_closure_is_blamed_on_the_method_that_takes_it() {
    let (bounds, mut places) = ([1.0_f32, 2.0], vec![0; 10]);
    let region = || {
        offload! {
            for i in 0..places.len() {
                places[i] = bounds.split(|&bound| bound < i as f32).count();
            }
        }
    };
    explained("closure", region, |found| assert_eq!(kind(found), Some(RefusalKind::Unsupported)));
}

#[test]
fn a_loop_with_computed_bounds_is_not_told_to_become_a_for() {
    let mut a = vec![1.0_f32; 10];
    let region = || {
        offload! {
            let mut done = 0;
            for i in 0..a.len() {
                for j in 0..done {
                    a[i] += 0.5 * a[j];
                }
                done += usize::from(a[i] > 0.0);
            }
        }
    };
    explained("computed_bounds", region, |found| {
        assert!(!found.suggestions.iter().any(|each| matches!(each, Suggestion::CountedLoop(_))), "{found}");
    });
}

#[test]
fn reassociating_is_not_suggested_where_something_else_holds_the_loop_back() {
    let (mut a, mut sum) = (vec![1.0_f32; 10], 0.0);
    let region = || {
        offload! {
            for i in 1..a.len() {
                sum += a[i - 1];
                a[i] = sum.sin();
            }
        }
    };
    explained("no_reassociating", region, |found| assert_eq!(found.suggestions, []));
}

#[test]
fn a_variable_is_not_named_after_its_first_value() {
    let a = vec![1.0_f64; 10];
    let region = || {
        let (_, _) = offload! {
            let mut least = f64::INFINITY;
            for x in &a {
                least = (0.5 * least).min(*x);
            }
            (least, a.iter().fold(f64::INFINITY, |least, x| (0.25 * least).min(*x)))
        };
    };
    explained("first_values", region, |found| {
        let titles = found.to_string();
        assert!(!titles.lines().any(|line| line.starts_with("note") && line.contains("INFINITY")), "{found}");
        assert_eq!(Vec::from_iter(found.dependences.iter().map(|each| &*each.array)), ["least", ""]);
    });
}

#[test]
fn two_loops_over_iterators_have_two_names() {
    let mut a = vec![1.0_f32; 64];
    let region = || {
        offload! {
            for row in a.chunks_exact_mut(32) {
                let mut last = 0.0;
                for x in row {
                    last = 0.5 * last + *x;
                    *x = last;
                }
            }
        }
    };
    explained("iterators", region, |found| {
        let [(outer, _), (inner, _)] = &found.dependences[0].later.iteration[..] else { panic!("{found}") };
        assert_ne!(outer, inner);
    });
}

#[test]
fn the_one_line_that_holds_a_nest_back_is_named() {
    let (mut a, mut state, n) = (vec![1.0_f32; 64], 1.0_f32, 8);
    let region = || {
        offload! {
            for i in 0..n {
                for j in 0..n {
                    a[i * n + j] = 2.0;
                    state = (state.sqrt() * 1.5 + a[i * n + j]).sqrt() / (state + 3.0) + state * state * 0.25;
                }
            }
        }
    };
    explained("one_line", region, |found| {
        assert!(found.parallel_percent.is_some_and(|percent| percent < 50), "{found}");
        let lines = found.dependences.iter().map(|each| (each.later.location.line, each.spares_the_rest));
        assert_eq!(lines.collect::<Vec<_>>(), [(found.location.line + 4, true); 2]);
    });
}

#[test]
fn the_cpu_target_has_a_report_of_its_own() {
    let run = Child::on("cpu").without_nvrtc().run(|| {
        let mut a = vec![1.0_f32; 64];
        offload::explain(|| offload! { for i in 0..a.len() { a[i] *= 2.0; } })[0].to_string()
    });
    assert!(run.value.contains("can run on all cores") && run.value.contains("in parallel: `i`"), "{}", run.value);
    assert!(!run.value.contains("GPU"), "{}", run.value);
}

#[test]
fn a_failed_check_says_which_it_is_and_where() {
    for target in ["cuda", "cpu"] {
        let run = Child::on(target).run(|| {
            let (to, mut out, mut bytes) = (vec![2_usize, 0, 2, 9], vec![0.0_f32; 3], vec![3_u8, 0, 200]);
            let first_line = line!() + 3;
            offload! {
                #[independent]
                for i in 0..3 { out[to[i]] = out[to[i]] * 0.5 + 1.0; }
            }
            support::catch(|| offload! { for i in 0..4 { out[i % 3] = out[to[i]]; } }).unwrap_err();
            support::catch(|| offload! { for i in 0..3 { bytes[i] = 200 / bytes[i]; } }).unwrap_err();
            let _ = support::catch(|| offload! { for i in 0..3 { bytes[i] += 100; } });
            support::catch(|| offload! { for i in 0..3 { assert!(to[i] > 0); out[i] = 1.0; } }).unwrap_err();
            first_line
        });
        let expected = [
            (0, "an earlier iteration of the `#[independent]` loop has touched this element of `out` at i = 2"),
            (2, "an index is out of bounds at i = 3"),
            (3, "a divisor is zero, or the quotient overflows at i = 1"),
            (4, "an integer overflows at i = 2"),
            (5, "an assertion, an `unwrap` or the like panics at i = 1"),
        ];
        assert_eq!(run.calls.len(), expected.len());
        for (call, (lines_on, words)) in run.calls.iter().zip(expected) {
            let place = format!("explain.rs:{}:", run.value + lines_on);
            assert!(call.reason().contains(&place) && call.reason().ends_with(words), "{target}: {}", call.reason());
        }
    }
}
