//! `#[independent]`: the user's word, verified unless they say `unsafe`.

use crate::{dumped, floats};
use offload::offload;
use support::on_cuda;

const COUNT: usize = 700;

fn shuffled() -> Vec<usize> {
    let mut order: Vec<usize> = (0..COUNT).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    order
}

fn assert_scatters(to: &[usize], from: &[usize], scatter: impl Fn(&mut [f32])) {
    let (mut got, mut want) = (floats(2 * COUNT), floats(2 * COUNT));
    scatter(&mut got);
    (0..COUNT).for_each(|i| want[to[i]] = want[from[i]] + i as f32);
    assert_eq!(got, want);
}

fn verified(to: &[usize], from: &[usize]) {
    assert_scatters(to, from, |a| {
        offload! {
            #[independent]
            for i in 0..COUNT {
                a[to[i]] = a[from[i]] + i as f32;
            }
        }
    });
}

#[test]
fn a_scatter_is_guessed_to_be_independent_without_the_attribute() {
    let run = dumped(|| {
        let to = shuffled();
        assert_scatters(&to, &to, |a| {
            offload! {
                for i in 0..COUNT {
                    a[to[i]] = a[to[i]] * 1.0 + i as f32;
                }
            }
        });
    });
    run.assert_parallel();
}

#[test]
fn a_true_claim_runs_in_parallel() {
    let run = on_cuda(|| {
        verified(&shuffled(), &shuffled());
        // Many iterations may read one element.
        verified(&shuffled(), &[COUNT; COUNT]);
    });
    run.assert_ran_on("cuda");
    run.assert_parallel();
}

#[test]
fn a_false_claim_replays() {
    let run = on_cuda(|| {
        let (mut repeated, mut crossed) = (shuffled(), vec![COUNT; COUNT]);
        repeated[600] = repeated[5];
        verified(&repeated, &crossed);
        crossed[3] = shuffled()[500];
        verified(&shuffled(), &crossed);
    });
    assert!(run.calls.iter().all(|call| call.target == "plain" && call.launches > 0), "{:?}", run.calls);
}

#[test]
fn the_claim_holds_within_each_outer_iteration() {
    let run = on_cuda(|| {
        let (to, mut a) = (shuffled(), vec![0.0_f32; COUNT]);
        offload! {
            for round in 0..3 {
                #[independent]
                for i in 0..COUNT {
                    a[to[(i + round) % COUNT]] += 1.0;
                }
            }
        }
        assert_eq!(a, [3.0; COUNT]);
    });
    run.assert_parallel();
}

#[test]
fn an_unsafe_claim_is_not_verified() {
    let run = dumped(|| {
        let to = shuffled();
        assert_scatters(&to, &to, |a| {
            offload! {
                #[unsafe(independent)]
                for i in 0..COUNT {
                    a[to[i]] += i as f32;
                }
            }
        });
    });
    run.assert_parallel();
    run.assert_lacks(".cu", "atomicCAS");
}
