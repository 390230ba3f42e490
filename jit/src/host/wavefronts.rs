//! The host's loop over the fronts of a tiled wavefront.

use crate::program::{Expr, KernelId, Step, Symbol};
use crate::wavefronts::Wavefronts;

pub fn launches(fronts: &Wavefronts, function: KernelId, polls: &[Step]) -> Vec<Step> {
    let front = Expr::from(Symbol::Loop(0));
    let in_front = |expr: &Expr| expr.substituted(&|symbol| (symbol == Symbol::Host(0)).then(|| front.clone()));
    let launch = Step::launch(function, fronts.ranges().iter().map(in_front).chain([front.clone()]).collect());
    let [first, last] = fronts.fronts();
    let over_fronts = Step::For { depth: 0, first, last, step: 1.into(), body: [&[launch], polls].concat() };
    vec![Step::when(fronts.runs.clone(), vec![over_fronts])]
}
