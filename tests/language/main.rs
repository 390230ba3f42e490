//! Rust as people write it: each test compares a region with the same code as a plain block.
#![allow(clippy::needless_range_loop, reason = "indexing is among the forms under test")]

mod annotated;
mod arithmetic;
mod assembler;
mod calls;
mod compiles;
mod containers;
mod control;
mod departures;
mod effects;
mod exactness;
mod examples;
mod foreign;
mod generic_traits;
mod iterators;
mod manual;
mod names;
mod objects;
mod resolution;
mod storage;
mod values;

use serde::{Serialize, de::DeserializeOwned};
use support::{Child, Run};

/// Runs `work` on each target, where the same calls must stay plain. Returns the run on the GPU.
fn on_both<T: Serialize + DeserializeOwned>(mut work: impl FnMut() -> T) -> Run<T> {
    let [cpu, cuda] = ["cpu", "cuda"].map(|target| Child::on(target).run(&mut work));
    let reasons = |run: &Run<T>| run.calls.iter().map(|call| call.reason().to_owned()).collect::<Vec<_>>();
    assert_eq!(reasons(&cpu), reasons(&cuda));
    cuda
}

/// Values in `-1.0..1.0`, the same on each call.
fn reals(count: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f64() - 1.0).collect()
}

/// Values in `0..limit`, the same on each call.
fn integers(count: usize, limit: u32, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..limit)).collect()
}
