//! Whole programs that need one kind of annotation beyond `offload!` and `#[offload::device]`.
#![allow(clippy::ptr_arg, reason = "programs are written so")]

mod borrowed_taps;
mod bounce_tracer;
mod kernel_argument;
mod rank_by_collect;

use crate::examples::check;

fn noise(at: usize) -> f64 {
    fastrand::Rng::with_seed(at as u64).f64()
}

#[test]
fn borrowed_taps() {
    check(borrowed_taps::output);
}

#[test]
fn bounce_tracer() {
    check(bounce_tracer::output);
}

#[test]
fn kernel_argument() {
    check(kernel_argument::output);
}

#[test]
fn rank_by_collect() {
    check(rank_by_collect::output);
}
