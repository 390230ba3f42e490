//! Makes plain loops of a CPU's copies and scopes over points. The loops' bounds take what they can of the condition, so
//! that the innermost loop is vectorised.
//!
//! ```text
//! copy tile from a[e] where e < n       for e = first; e <= least(first + 63, n - 1) { tile[e - first] = a[e] }
//! ```

use crate::kir::{For, Function, Index, Role, Stmt, Term, TileCopy, VarId, Which};
use crate::program::Binary;

pub fn run(function: &mut Function) {
    function.rewrite(|function, stmt| match stmt {
        Stmt::Copy(copy) => over_cells(&copy),
        Stmt::Scope { role: Role::Points(Which::InLaunch(condition)), body } => over_points(function, &condition, body),
        _ => vec![stmt],
    });
}

/// One loop of a box.
struct Side {
    counter: VarId,
    first: Index,
    last: Index,
    step: i128,
}

fn over_cells(copy: &TileCopy) -> Vec<Stmt> {
    let dims = copy.tile.dims.iter();
    let sides: Vec<Side> = dims
        .map(|dim| Side { counter: dim.cell, first: dim.first.clone(), last: dim.last(), step: dim.step })
        .collect();
    let transfer = Stmt::transfer(copy.direction, copy.tile.element(&copy.tile.cells()), copy.home.clone());
    over_box(&sides, copy.wanted.conjuncts().into_iter().cloned().collect(), vec![transfer])
}

fn over_points(function: &Function, condition: &Index, body: Vec<Stmt>) -> Vec<Stmt> {
    let sides = function.axes.iter().rev().map(|axis| {
        let last = Index::binary(Binary::Min, Index::from(axis.origin) + i128::from(axis.tile - 1), axis.last);
        Side { counter: axis.point, first: axis.origin.into(), last, step: 1 }
    });
    over_box(&sides.collect::<Vec<_>>(), condition.conjuncts().into_iter().cloned().collect(), body)
}

/// Runs `body` wherever all `conditions` hold in the box. The sides are outermost first.
fn over_box(sides: &[Side], conditions: Vec<Index>, body: Vec<Stmt>) -> Vec<Stmt> {
    let depends_on = |condition: &Index, sides: &[Side]| sides.iter().any(|side| condition.uses(side.counter));
    let (open, known): (Vec<Index>, Vec<Index>) = conditions.into_iter().partition(|each| depends_on(each, sides));
    let known = known.into_iter().fold(Index::TRUE, Index::and);
    let [side, inner_sides @ ..] = sides else { return Stmt::when(known, body) };

    let (mut first, mut last, mut inner_conditions) = (side.first.clone(), side.last.clone(), Vec::new());
    for condition in open {
        let bound = if depends_on(&condition, inner_sides) { None } else { bound_on(side.counter, &condition) };
        match bound {
            Some(Bound::AtLeast(least)) if side.step == 1 => first = Index::binary(Binary::Max, first, least),
            Some(Bound::AtMost(greatest)) => last = Index::binary(Binary::Min, last, greatest),
            _ => inner_conditions.push(condition),
        }
    }
    let each = For::new(side.counter, first, Index::from(side.counter).at_most(last), side.step);
    Stmt::when(known, vec![each.around(over_box(inner_sides, inner_conditions, body))])
}

enum Bound {
    AtLeast(Index),
    AtMost(Index),
}

/// What the condition says of the counter, if that is a plain bound.
fn bound_on(counter: VarId, condition: &Index) -> Option<Bound> {
    let Index::Binary(op @ (Binary::Le | Binary::Lt), left, right) = condition else { return None };
    let slack = (**right).clone() - (**left).clone() - i128::from(*op == Binary::Lt);
    let at_zero = slack.at(counter, &0.into());
    match slack.slope(Term::Var(counter))? {
        1 => Some(Bound::AtLeast(Index::Const(0) - at_zero)),
        -1 => Some(Bound::AtMost(at_zero)),
        _ => None,
    }
}
