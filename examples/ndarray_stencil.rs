//! Jacobi's method for Poisson's equation, on ndarray's arrays. It needs the feature `ndarray`.

use ndarray::Array2;
use offload::offload;

/// The potential around a charge in the middle of a grounded square.
pub fn solve(side: usize, sweeps: usize) -> Vec<f64> {
    let mut charge = Array2::<f64>::zeros((side, side));
    charge[[side / 2, side / 2]] = 1.0;
    let (mut field, mut next) = (Array2::<f64>::zeros(charge.dim()), Array2::zeros(charge.dim()));
    offload! {
        for _ in 0..sweeps {
            for i in 1..field.nrows() - 1 {
                for j in 1..field.ncols() - 1 {
                    let around = field[[i - 1, j]] + field[[i + 1, j]] + field[[i, j - 1]] + field[[i, j + 1]];
                    next[[i, j]] = 0.25 * (around + charge[[i, j]]);
                }
            }
            std::mem::swap(&mut field, &mut next);
        }
    }
    field.into_iter().collect()
}

fn main() {
    println!("the potential at the charge is {}", solve(1024, 1000)[512 * 1024 + 512]);
}
