//! Runs of launches that come back are replayed as graphs.

use support::{Child, Run, compare, on_real_gpu};

use crate::regions::ramp;

/// Too wide for one block, and with subscripts that time tiles cannot follow.
fn mirror_steps(steps: usize, factor: f64) {
    let (mut from, mut to, n) = (ramp(5000), ramp(5000), 5000);
    compare!([from, to] {
        for _ in 0..steps {
            for i in 0..n { to[i] = factor * from[n - 1 - i] + 1.0; }
            for i in 0..n { from[i] = to[n - 1 - i] - to[i]; }
        }
    })
    .unwrap();
}

fn in_graphs(work: impl FnOnce()) -> Option<usize> {
    let run: Run<()> = Child::on("cuda").with_ptx().env("OFFLOAD_FIT", "off").run(work);
    run.assert_ran_on("cuda");
    (!on_real_gpu()).then(|| run.launches.iter().filter(|launch| launch.in_graph).count())
}

#[test]
fn a_long_time_loop_replays_all_but_its_first_and_last_runs() {
    assert!(in_graphs(|| mirror_steps(155, 0.5)).is_none_or(|launches| launches == 180));
}

#[test]
fn a_call_that_repeats_is_replayed() {
    assert!(in_graphs(|| (0..8).for_each(|_| mirror_steps(10, 0.5))).is_none_or(|launches| launches >= 80));
}

#[test]
fn a_call_with_other_values_is_not() {
    let calls = || (0..8).for_each(|call| mirror_steps(10, 0.1 * f64::from(call)));
    assert!(in_graphs(calls).is_none_or(|launches| launches == 0));
}
