//! Each example runs in parallel on the device, and gives what it gives as plain code.
#![allow(dead_code, reason = "each example has a `main` of its own")]

use crate::on_both;
use std::fmt::Debug;
use support::Child;

#[path = "../../examples/conjugate_gradients.rs"]
mod conjugate_gradients;
#[path = "../../examples/fft.rs"]
mod fft;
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
#[cfg(all(feature = "glam", feature = "rand"))]
#[path = "../../examples/path_tracer.rs"]
mod path_tracer;
#[path = "../../examples/sparse.rs"]
mod sparse;

#[track_caller]
pub fn check<T: Debug>(example: impl Fn() -> T) {
    let printed = || format!("{:?}", example());
    let (plain, offloaded) = (Child::on("plain").run(printed), on_both(printed));
    offloaded.assert_parallel();
    assert_eq!(offloaded.value, plain.value);
}

#[test]
fn conjugate_gradients_move_only_scalars_in_each_iteration() {
    let solve = |tolerance: f64| {
        let run = on_both(|| conjugate_gradients::sag(40, tolerance));
        run.assert_parallel();
        (run.value.0 as u64, run.value.1, run.call().bytes_to_device + run.call().bytes_to_host)
    };
    let ((few, _, bytes_of_few), (many, middle, bytes_of_many)) = (solve(1e-1), solve(1e-9));
    let (_, plain_middle) = Child::on("plain").run(|| conjugate_gradients::sag(40, 1e-9)).value;
    assert!((middle / plain_middle - 1.0).abs() < 1e-9, "{middle} against {plain_middle}");
    assert!(many > few + 10 && bytes_of_many - bytes_of_few <= 64 * (many - few), "{bytes_of_few}, {bytes_of_many}");
}

#[test]
fn fft() {
    check(|| fft::spectrum(10));
    assert_eq!(Child::on("cpu").run(|| fft::loudest(&fft::spectrum(10))).value, 50);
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

#[cfg(all(feature = "glam", feature = "rand"))]
#[test]
fn path_tracer() {
    check(|| path_tracer::render(24, 16, 2));
}

#[test]
fn sparse() {
    check(|| sparse::curvature(500));
}
