//! Loops over a box, with what they can take of a condition in their bounds, so that the innermost is vectorised.

use crate::codegen::printer::Printer;
use crate::program::{Binary, Expr, Symbol};

/// One loop of a box.
pub struct Side {
    pub counter: Symbol,
    pub first: Expr,
    pub last: Expr,
    pub step: i128,
}

impl Printer<'_, '_> {
    /// Runs `body` wherever `condition` holds in the box. The sides are outermost first.
    pub(super) fn in_box(&mut self, sides: &[Side], condition: &Expr, body: impl FnOnce(&mut Self)) {
        let mut open = Vec::new();
        conjuncts(condition, &mut open);
        self.in_sides(sides, open, body);
    }

    fn in_sides(&mut self, sides: &[Side], conditions: Vec<Expr>, body: impl FnOnce(&mut Self)) {
        let varies = |condition: &Expr, sides: &[Side]| {
            condition.mentions(|symbol| sides.iter().any(|side| side.counter == symbol))
        };
        let (mut waiting, known): (Vec<Expr>, Vec<Expr>) = conditions.into_iter().partition(|each| varies(each, sides));
        self.when(&known.into_iter().fold(Expr::TRUE, Expr::and), |this| {
            let [Side { counter, first, last, step }, inner @ ..] = sides else { return body(this) };
            let (mut first, mut last) = (first.clone(), last.clone());
            waiting.retain(|condition| {
                match bound_on(*counter, condition).filter(|_| !varies(condition, inner)) {
                    Some((1, least)) if *step == 1 => first = Expr::binary(Binary::Max, first.clone(), least),
                    Some((-1, greatest)) => last = Expr::binary(Binary::Min, last.clone(), greatest),
                    _ => return true,
                }
                false
            });
            let [first, last] = [first, last].map(|end| this.index(&end));
            this.out.open(format!("for (idx {counter} = {first}; {counter} <= {last}; {counter} += {step})"));
            this.in_sides(inner, waiting, body);
            this.out.close();
        });
    }
}

fn conjuncts(condition: &Expr, found: &mut Vec<Expr>) {
    match condition {
        Expr::Binary(Binary::And, left, right) => [left, right].into_iter().for_each(|part| conjuncts(part, found)),
        _ => found.push(condition.clone()),
    }
}

/// `(1, least)` if the condition says that the counter is at least that, and `(-1, greatest)` if at most.
fn bound_on(counter: Symbol, condition: &Expr) -> Option<(i128, Expr)> {
    let Expr::Binary(op @ (Binary::Le | Binary::Lt), left, right) = condition else { return None };
    let slack = (**right).clone() - (**left).clone() - i128::from(*op == Binary::Lt);
    let at_zero = slack.substituted(&|symbol| (symbol == counter).then_some(0.into()));
    match slack.slope(counter)? {
        1 => Some((1, Expr::Const(0) - at_zero)),
        -1 => Some((-1, at_zero)),
        _ => None,
    }
}
