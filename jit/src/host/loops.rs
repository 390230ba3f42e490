//! Turns the loops that isl has generated around launches into steps.

use crate::decline::{Decline, Result};
use crate::isl::Code;
use crate::program::{Binary, Expr, KernelId, Step, Symbol};

/// Gives the steps for a call of one of the mapping's kernels.
pub type Callee<'a> = &'a dyn Fn(KernelId, &[Expr]) -> Result<Vec<Step>>;

/// Each iteration of a loop ends with `polls`.
pub fn steps(code: &[Code], call: Callee<'_>, polls: &[Step]) -> Result<Vec<Step>> {
    let mut all = Vec::new();
    for node in code {
        match node {
            Code::For { depth, first, condition, step, body } => all.push(Step::For {
                depth: *depth,
                first: first.clone(),
                last: last_value(condition, *depth)?,
                step: (*step).into(),
                body: [steps(body, call, polls)?, polls.to_vec()].concat(),
            }),
            Code::If { condition, then, otherwise } => all.push(Step::If {
                condition: condition.clone(),
                then: steps(then, call, polls)?,
                otherwise: steps(otherwise, call, polls)?,
            }),
            Code::Call { callee, args } => all.extend(call(KernelId::new(*callee), args)?),
        }
    }
    Ok(all)
}

/// isl compares a loop's counter with one bound.
fn last_value(condition: &Expr, depth: u32) -> Result<Expr> {
    let counter = Expr::from(Symbol::Loop(depth));
    match condition {
        Expr::Binary(Binary::Le, left, bound) if **left == counter => Ok((**bound).clone()),
        Expr::Binary(Binary::Lt, left, bound) if **left == counter => Ok((**bound).clone() - 1),
        _ => Err(Decline::bug("isl gave a loop of the host's an unknown kind of end")),
    }
}
