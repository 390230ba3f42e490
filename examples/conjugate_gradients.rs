//! The sag of a loaded membrane, by conjugate gradients.
//!
//! The whole iteration is one region. The vectors stay on the device, and the host reads only the numbers that decide
//! whether to go on.

use offload::offload;

#[offload::device]
fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(x, y)| x * y).sum()
}

/// The force on each inner point of a square grid, whose rim is held at zero.
#[offload::device]
fn stiffness(side: usize, shape: &[f64], force: &mut [f64]) {
    for row in 1..side - 1 {
        for column in 1..side - 1 {
            let at = row * side + column;
            force[at] = 4.0 * shape[at] - shape[at - 1] - shape[at + 1] - shape[at - side] - shape[at + side];
        }
    }
}

/// Gives the number of iterations, or `None` if the residual does not shrink by `tolerance`.
fn solve(side: usize, load: &[f64], shape: &mut [f64], tolerance: f64) -> Option<usize> {
    offload! {
        #![reassociate]
        let (mut residual, mut direction, mut force) = (load.to_vec(), load.to_vec(), vec![0.0; load.len()]);
        let mut error = dot(&residual, &residual);
        let goal = error * tolerance * tolerance;
        for iteration in 1..=load.len() {
            stiffness(side, &direction, &mut force);
            let step = error / dot(&direction, &force);
            for at in 0..load.len() {
                shape[at] += step * direction[at];
                residual[at] -= step * force[at];
            }
            let new_error = dot(&residual, &residual);
            if new_error <= goal {
                return Some(iteration);
            }
            for at in 0..load.len() {
                direction[at] = residual[at] + new_error / error * direction[at];
            }
            error = new_error;
        }
    }
    None
}

/// The number of iterations, and the sag in the middle.
pub fn sag(side: usize, tolerance: f64) -> (usize, f64) {
    let is_inner = |at: usize| [at / side, at % side].iter().all(|place| (1..side - 1).contains(place));
    let load: Vec<f64> =
        (0..side * side).map(|at| if is_inner(at) { 1.0 / (side * side) as f64 } else { 0.0 }).collect();
    let mut shape = vec![0.0; load.len()];
    let iterations = solve(side, &load, &mut shape, tolerance).expect("the matrix is positive definite");
    (iterations, shape[side / 2 * (side + 1)])
}

fn main() {
    let (iterations, middle) = sag(1024, 1e-8);
    println!("the middle sags by {middle:.5} after {iterations} iterations");
}
