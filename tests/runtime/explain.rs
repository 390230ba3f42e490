//! Reports and their typed facts, with no NVRTC. `UPDATE_EXPECT=1` refreshes the reports.

use offload::explain::{Explanation, RefusalKind, Suggestion};
use offload::offload;
use support::Child;

/// `check` gets the explanation of the one region, and the report must match its snapshot.
fn explained(name: &str, rehearsal: impl FnOnce(), check: impl FnOnce(&Explanation)) {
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
        assert!([("i", 10), ("position", 1)].contains(&(name, *value)), "{found}");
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
