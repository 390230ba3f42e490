//! Each example runs in parallel on the device, and gives what it gives as plain code.
#![allow(dead_code, reason = "each example has a `main` of its own")]

use crate::on_both;
use std::fmt::Debug;
use support::Child;

#[path = "../../examples/fluid.rs"]
mod fluid;
#[path = "../../examples/grid.rs"]
mod grid;
#[path = "../../examples/kmeans.rs"]
mod kmeans;
#[path = "../../examples/mandelbrot.rs"]
mod mandelbrot;
#[path = "../../examples/nbody.rs"]
mod nbody;
#[cfg(feature = "ndarray")]
#[path = "../../examples/ndarray_stencil.rs"]
mod ndarray_stencil;
#[path = "../../examples/sparse.rs"]
mod sparse;

#[track_caller]
fn check<T: Debug>(example: impl Fn() -> T) {
    let printed = || format!("{:?}", example());
    let (plain, offloaded) = (Child::on("plain").run(printed), on_both(printed));
    offloaded.assert_parallel();
    assert_eq!(offloaded.value, plain.value);
}

#[test]
fn fluid() {
    check(|| fluid::ripple(40, 3));
}

#[test]
fn grid() {
    check(|| grid::spread(40, 3));
}

#[test]
fn kmeans() {
    check(|| kmeans::cluster(400, 4, 2));
}

#[test]
fn mandelbrot() {
    check(|| mandelbrot::render(48));
}

#[test]
fn nbody() {
    check(|| nbody::simulate(200, 2));
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_stencil() {
    check(|| ndarray_stencil::solve(40, 3));
}

#[test]
fn sparse() {
    check(|| sparse::curvature(500));
}
