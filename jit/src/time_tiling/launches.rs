//! The host's loop over the launches of a time-tiled kernel.

use super::TimeTiling;
use crate::program::{Binary, Code, Expr, KernelId, Symbol};

impl TimeTiling {
    /// An even number of launches, so that the last one writes to the arrays themselves. After the range of each axis,
    /// a launch gets its first and last step, and whether it reads the spare copies.
    pub fn launches(&self, kernel: KernelId) -> Vec<Code> {
        let rounded_up =
            |dividend: Expr, divisor: Expr| Expr::binary(Binary::Floor, dividend + divisor.clone() - 1, divisor);
        let [first, last] = self.time.clone();
        let steps = last.clone() - first.clone() + 1;
        let launches = rounded_up(steps.clone(), (2 * self.steps).into()) * 2;
        let steps_of_each = rounded_up(steps, launches.clone());

        let launch = Expr::from(Symbol::Loop(0));
        let first_step = first + launch.clone() * steps_of_each.clone();
        let last_step = Expr::binary(Binary::Min, first_step.clone() + steps_of_each - 1, last);
        let from_spare = Expr::binary(Binary::Rem, launch.clone(), 2);
        let args = self.space.iter().flatten().cloned().chain([first_step, last_step, from_spare]).collect();
        let body = vec![Code::Call { callee: kernel.index(), args }];
        vec![Code::For {
            depth: 0,
            first: 0.into(),
            condition: Expr::binary(Binary::Lt, launch, launches),
            step: 1,
            body,
        }]
    }
}
