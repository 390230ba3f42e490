//! Gives a loop over lanes or steps a version for the usual case, in which its tests all go the same way.
//!
//! ```text
//! for lane < 4 #vector {                if 4 * thread.x + 3 < n {
//!     if 4 * thread.x + lane < n { … }      for lane < 4 #vector { if 4 * thread.x + lane < n { … } }
//! }                                     } else {
//!                                           for lane < 4 #unroll(1) { if 4 * thread.x + lane < n { … } }
//!                                       }
//! ```
//!
//! Both versions do the same, so the choice of the condition is only a matter of speed. `fold` then removes the tests
//! that the condition decides.

use crate::facts::Facts;
use crate::kir::{self, Expr, For, Function, Hint, Index, Linear, LoopKind, Space, Stmt, Term, VarId};
use crate::program::Binary;
use std::collections::{BTreeMap, BTreeSet};

/// A test is left alone if what varies in it within the loop has a wider range.
const WIDEST_SPREAD: i128 = 1 << 14;
/// The lanes of a body up to this size are unrolled at an edge too.
const SHORT_BODY: usize = 24;

pub fn run(function: &mut Function) {
    function.change_body(|function, mut body| {
        version(function, &mut body);
        body
    });
}

fn version(function: &Function, body: &mut [Stmt]) {
    for stmt in body {
        match stmt {
            Stmt::For(each) if is_regular(each) => {
                let is_usual = usual_case(function, stmt);
                if is_usual != Index::TRUE {
                    let otherwise = vec![at_an_edge(function, stmt.clone())];
                    *stmt = Stmt::If { condition: Expr::Test(is_usual), then: vec![stmt.clone()], otherwise };
                }
            }
            _ => stmt.bodies_mut().into_iter().for_each(|inside| version(function, inside)),
        }
    }
}

fn is_regular(each: &For) -> bool {
    each.hint == Hint::Vector || each.kind == LoopKind::Steps
}

/// The same loop with less code. A loop over steps keeps the lanes inside it, which share their loads.
fn at_an_edge(function: &Function, mut stmt: Stmt) -> Stmt {
    if let Stmt::For(steps) = &mut stmt
        && steps.kind == LoopKind::Steps
    {
        let has_lanes = kir::any(&steps.body, &|inner| matches!(inner, Stmt::For(each) if is_regular(each)));
        steps.hint = Hint::Unroll(if has_lanes { 1 } else { 4 });
        return stmt;
    }
    let body = std::slice::from_mut(&mut stmt);
    let has_registers = kir::accesses(body).iter().any(|(buffer, _)| {
        function.buffers[*buffer].space == Space::Private
            && !kir::any(body, &|inner| matches!(inner, Stmt::Declare { buffer: own, .. } if own == buffer))
    });
    let hint = if has_registers || kir::size(body) <= SHORT_BODY { Hint::UnrollAll } else { Hint::Unroll(1) };
    kir::walk_mut(body, &mut |inner| {
        if let Stmt::For(each) = inner
            && each.hint == Hint::Vector
        {
            each.hint = hint;
        }
    });
    stmt
}

fn usual_case(function: &Function, stmt: &Stmt) -> Index {
    let body = std::slice::from_ref(stmt);
    let mut case = Case { function, inner: BTreeSet::new(), sums: BTreeMap::new() };
    kir::walk(body, &mut |inner| case.inner.extend(inner.declares()));
    kir::walk(body, &mut |inner| {
        match inner {
            Stmt::If { condition: Expr::Test(condition), then, otherwise } => {
                case.settle(condition, otherwise.is_empty() && !matches!(then[..], [Stmt::Break(_)]));
            }
            Stmt::Check(Expr::Test(condition)) => case.settle(condition, true),
            _ => {}
        }
        inner.indices().into_iter().for_each(|index| case.settle_extremes(index));
    });
    kir::walk_exprs(body, &mut |expr| {
        match expr {
            Expr::Test(condition) => case.settle(condition, false),
            Expr::Choice(parts) => {
                if let Expr::Test(condition) = &parts[0] {
                    case.settle(condition, true);
                }
            }
            _ => {}
        }
        expr.indices().into_iter().for_each(|index| case.settle_extremes(index));
    });
    let sums = case.sums.into_iter().map(|(terms, constant)| Linear { terms, constant }.is_not_negative());
    sums.fold(Index::TRUE, Index::and)
}

struct Case<'a> {
    function: &'a Function,
    /// The variables that the loop declares.
    inner: BTreeSet<VarId>,
    /// None of these is negative in the usual case. Their terms come from outside the loop.
    sums: BTreeMap<BTreeMap<Index, i128>, i128>,
}

impl Case<'_> {
    /// Assumes what the condition is in the middle of a launch. If that is open, a guard is taken to hold.
    fn settle(&mut self, condition: &Index, is_guard: bool) {
        let outcome = self.in_the_middle(condition).value().map(|value| value != 0).or(is_guard.then_some(true));
        match (condition, outcome) {
            (Index::Binary(Binary::And, left, right), Some(true)) => {
                [left, right].iter().for_each(|part| self.settle(part, true))
            }
            (Index::Binary(op @ (Binary::And | Binary::Or), left, right), _) => {
                // One side that settles it is enough.
                let settles = |part: &&Index| self.in_the_middle(part).value() == Some((*op == Binary::Or).into());
                match [&**left, &**right].into_iter().find(settles) {
                    Some(part) => self.settle(part, false),
                    None => [left, right].iter().for_each(|part| self.settle(part, false)),
                }
            }
            (Index::Binary(Binary::Le | Binary::Lt, ..), Some(true)) => {
                Linear::inequalities(condition).0.into_iter().for_each(|sum| self.assume(sum));
            }
            (Index::Binary(Binary::Le | Binary::Lt | Binary::Eq, ..), Some(false)) => {
                let fails = |sum: &Linear| self.in_the_middle(&sum.index()).range.high < 0;
                if let Some(sum) = Linear::inequalities(condition).0.into_iter().find(fails) {
                    self.assume(Linear { constant: -sum.constant - 1, ..sum.negated() });
                }
            }
            _ => {}
        }
    }

    /// A clamp mostly leaves its value alone.
    fn settle_extremes(&mut self, index: &Index) {
        match index {
            Index::Const(_) | Index::Symbol(_) => {}
            Index::Binary(op, left, right) => {
                if matches!(op, Binary::Min | Binary::Max) {
                    let (left, right) = (self.as_in_the_middle(left), self.as_in_the_middle(right));
                    let mut orders = [left.clone().at_most(right.clone()), right.at_most(left)].into_iter();
                    if let Some(order) = orders.find(|order| self.in_the_middle(order).value() == Some(1)) {
                        self.settle(&order, false);
                    }
                }
                [left, right].iter().for_each(|part| self.settle_extremes(part));
            }
            Index::Select(condition, ..) => self.settle(condition, false),
        }
    }

    /// Without the minima and maxima at its top that always go one way in the middle.
    fn as_in_the_middle(&self, index: &Index) -> Index {
        let Index::Binary(op @ (Binary::Min | Binary::Max), left, right) = index else { return index.clone() };
        let (left, right) = (self.as_in_the_middle(left), self.as_in_the_middle(right));
        match self.in_the_middle(&left.clone().at_most(right.clone())).value() {
            Some(holds) if (holds != 0) == (*op == Binary::Min) => left,
            Some(_) => right,
            None => index.clone(),
        }
    }

    /// Adds the condition that the sum is not negative in any iteration, unless it is the same in all or hardly ever holds.
    fn assume(&mut self, sum: Linear) {
        let is_inner = |part: &Index| part.mentions(|term| matches!(term, Term::Var(var) if self.inner.contains(&var)));
        let (varying, terms): (BTreeMap<_, _>, _) = sum.terms.into_iter().partition(|(part, _)| is_inner(part));
        if varying.is_empty() {
            return;
        }
        let spread = self.function.facts(&Linear { terms: varying, constant: 0 }.index()).range;
        let at_worst = Linear { terms, constant: sum.constant.saturating_add(spread.low) };
        if spread.high - spread.low <= WIDEST_SPREAD && self.in_the_middle(&at_worst.index()).range.high >= 0 {
            let constant = self.sums.entry(at_worst.terms).or_insert(at_worst.constant);
            *constant = at_worst.constant.min(*constant);
        }
    }

    /// Where each term is in the middle half of its range.
    fn in_the_middle(&self, index: &Index) -> Facts {
        let of_term = |term: Term| {
            let range = self.function.facts_of_term(term).range;
            let quarter = (range.high - range.low) / 4;
            Facts::between(range.low + quarter, range.high - quarter)
        };
        match index {
            Index::Binary(op @ (Binary::Le | Binary::Lt | Binary::Eq), left, right) => {
                let difference = Linear::of(&((**left).clone() - (**right).clone()));
                Facts::binary(*op, Facts::of(&difference.index(), &of_term), Facts::exactly(0))
            }
            Index::Binary(op @ (Binary::And | Binary::Or), left, right) => {
                Facts::binary(*op, self.in_the_middle(left), self.in_the_middle(right))
            }
            _ => Facts::of(index, &of_term),
        }
    }
}
