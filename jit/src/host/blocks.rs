//! The host's loop over the strips of a blocked loop.

use crate::blocking::Blocking;
use crate::kir::Variant;
use crate::program::{Expr, KernelId, Step, Symbol};

pub fn launches(blocking: &Blocking, function_for: &dyn Fn(Variant) -> KernelId, polls: &[Step]) -> Vec<Step> {
    let (start, length) = (Expr::from(Symbol::Loop(0)), i128::from(blocking.length));
    let launch =
        |variant, ranges: Vec<Expr>| Step::launch(function_for(variant), [ranges, vec![start.clone()]].concat());
    let diagonal = [start.clone(), start.clone(), 0.into(), 0.into()];
    let mut body = vec![launch(Variant::Panels, diagonal[..2 * blocking.axes()].to_vec())];
    if blocking.axes() == 2 {
        let [first, last] = &blocking.positions;
        body.push(launch(Variant::Panels, vec![blocking.aligned(first), last.clone(), 0.into(), length.into()]));
    }
    let in_strip = |expr: &Expr| expr.substituted(&|symbol| (symbol == Symbol::Host(0)).then(|| start.clone()));
    for (number, product) in blocking.products.iter().enumerate() {
        let launch = launch(Variant::Product(number), product.ranges.iter().map(in_strip).collect());
        body.push(Step::when(in_strip(&product.is_launched), vec![launch]));
    }
    body.extend_from_slice(polls);

    let [first, last] = blocking.steps.clone();
    let strips = Step::For { depth: 0, first: blocking.aligned(&first), last: last.clone(), step: length.into(), body };
    vec![Step::when(first.at_most(last), vec![strips])]
}
