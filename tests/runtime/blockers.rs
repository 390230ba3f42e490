//! Reports of code that no kernel can have: all of it at once, each piece with a remedy that is possible.

use std::collections::HashMap;
use std::time::Duration;

use offload::explain::Explanation;
use offload::offload;

use crate::explain::explained;

fn messages(found: &Explanation) -> Vec<&str> {
    found.refusal.iter().chain(&found.other_refusals).map(|refusal| &*refusal.message).collect()
}

fn assert_names(found: &Explanation, words: &[&str]) {
    let messages = messages(found);
    assert_eq!(messages.len(), words.len(), "{found}");
    assert!(words.iter().all(|word| messages.iter().any(|message| message.contains(word))), "{found}");
}

fn unmarked(x: f32) -> f32 {
    x + 1.0
}

#[derive(Clone, Copy)]
struct Underived(f32);

#[test]
fn five_blockers_are_reported_in_one_run() {
    let (mut a, table, points) = (vec![1.0_f32; 4], HashMap::from([(0, 2.0_f32)]), vec![Underived(1.0); 4]);
    let outside = |x: f32| x * 2.0;
    let region = || {
        offload! {
            for i in 0..a.len() {
                let weight = table.get(&i).copied().unwrap_or(1.0);
                a[i] = unmarked(weight) + outside(a[i]);
                if a[i] < 0.0 {
                    println!("{i} is negative");
                }
                a[i] += points[i].0;
            }
        }
    };
    explained("five_blockers", region, |found| {
        assert_names(found, &["HashMap", "unmarked", "a closure from outside", "`println!`", "Underived"]);
    });
}

#[test]
fn each_piece_of_unknown_syntax_is_reported() {
    let mut a = [1_usize; 4];
    let region = || {
        offload! {
            for i in 0..a.len() {
                a[i] = line!() as usize + const { 2 };
                a[i] += (&a[i] as *const usize).addr() % 2;
            }
        }
    };
    explained("syntax", region, |found| assert_names(found, &["`line!`", "`const` blocks", "raw pointers"]));
}

#[test]
fn what_only_follows_from_a_blocker_is_not_reported() {
    let mut a = vec![1.0_f32; 4];
    let region = || {
        offload! {
            for i in 0..a.len() {
                let mut parts = Vec::new();
                let (mut done, first) = (false, unmarked(a[i]));
                while !done {
                    parts.push(unmarked(first));
                    done = unmarked(parts[0]) > 0.0;
                }
                a[i] = parts.iter().map(|part| unmarked(*part)).sum::<f32>() + [first, 1.0][i % 2];
            }
        }
    };
    explained("one_cause", region, |found| assert_names(found, &["unmarked"]));
}

#[test]
fn no_one_is_told_to_mark_what_belongs_to_std() {
    let (mut a, pause) = (vec![1_u64; 4], Duration::from_secs(1));
    let region = || {
        offload! {
            for i in 0..a.len() {
                a[i] = std::hint::black_box(a[i]);
                a[i] += pause.as_secs();
            }
        }
    };
    explained("standard", region, |found| {
        assert_names(found, &["black_box", "Duration"]);
        assert!(!found.to_string().contains("offload::"), "{found}");
    });
}

#[derive(Clone, offload::Element)]
struct Track {
    samples: Vec<f32>,
    gain: f32,
    /// No region knows this type, which does not stop one from using the other fields.
    length: Duration,
}

#[offload::device]
impl Track {
    fn at(&self, time: usize) -> f32 {
        self.samples[time] * self.gain
    }

    fn seconds(&self) -> f32 {
        self.length.as_secs_f32()
    }
}

fn track() -> Track {
    Track { samples: vec![1.0; 4], gain: 2.0, length: Duration::from_secs(1) }
}

#[test]
fn a_foreign_field_under_the_derive_costs_only_the_regions_that_use_it() {
    let (mut a, track) = (vec![0.0_f32; 4], track());
    let run = support::Child::on("cuda").run(|| {
        let mut a = vec![0.0_f32; 4];
        support::compare!([a] { for i in 0..a.len() { a[i] = track.at(i); } }).unwrap();
    });
    run.assert_ran_on("cuda");
    let region = || offload! { for i in 0..a.len() { a[i] = track.seconds(); } };
    explained("foreign_field", region, |found| {
        assert_names(found, &["Duration"]);
        assert!(!found.to_string().contains("offload::"), "a device method is told to become one: {found}");
    });
}

#[test]
fn a_type_that_derives_element_is_not_told_to() {
    #[derive(offload::Element)]
    struct Spectrum {
        bins: Vec<f32>,
    }

    let region = || {
        let spectrum = offload! { Spectrum { bins: (0..4).map(|at| at as f32).collect() } };
        assert_eq!(spectrum.bins.len(), 4);
    };
    explained("derived", region, |found| assert!(!found.to_string().contains("derive("), "{found}"));
}

#[test]
fn a_closure_that_a_blocked_chain_never_runs_is_looked_into() {
    let points = [Underived(1.0); 20].to_vec();
    let region = || _ = offload! { points.iter().map(|&point| unmarked(point.0)).sum::<f32>() };
    explained("chain", region, |found| assert_names(found, &["Underived", "unmarked"]));
}
