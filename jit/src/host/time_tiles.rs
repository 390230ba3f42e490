//! The host's loop over the launches of a time-tiled kernel.

use crate::program::{Binary, Expr, KernelId, Step, Symbol};
use crate::time_tiling::TimeTiling;

/// An even number of launches, so that the last one writes to the arrays themselves. After the range of each axis,
/// a launch gets its first and last step, and whether it reads the spare copies.
pub fn launches(tiling: &TimeTiling, kernel: KernelId, polls: &[Step]) -> Vec<Step> {
    let [first, last] = tiling.time.clone();
    let steps = last.clone() - first.clone() + 1;
    let launches = steps.clone().div_ceil(2 * tiling.steps) * 2;
    let steps_of_each = steps.div_ceil(launches.clone());

    let launch = Expr::from(Symbol::Loop(0));
    let first_step = first + launch.clone() * steps_of_each.clone();
    let last_step = Expr::binary(Binary::Min, first_step.clone() + steps_of_each - 1, last);
    let from_spare = Expr::binary(Binary::Rem, launch, 2);
    let args = tiling.space.iter().flatten().cloned().chain([first_step, last_step, from_spare]).collect();
    let body = [&[Step::launch(kernel, args)], polls].concat();
    vec![Step::For { depth: 0, first: 0.into(), last: launches - 1, step: 1.into(), body }]
}
