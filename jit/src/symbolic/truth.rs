//! What a `bool` says about counters and parameters.

use super::{Evaluator, Value, in_type};
use crate::ir::{Atom, Condition, Op, Operand, Poly};
use std::collections::BTreeSet;

/// A larger condition is treated as data, since each comparison can double isl's work.
const MAX_COMPARISONS: usize = 12;
/// So is a branch's condition that, with those around it, would cut a domain into more convex parts than this. The
/// inside of a cube, as six `!=` describe it, has so many.
const MAX_PARTS: u64 = 64;
/// Or one that would bring more quotients and remainders of counters, each of which is a dimension to isl.
const MAX_QUOTIENTS: usize = 3;

/// What follows from a `bool`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Truth {
    pub when_true: Condition,
    pub when_false: Condition,
    /// The value is true exactly when `when_true` holds.
    pub exact: bool,
    /// Polynomials, affine or not, that make it true if none is negative.
    pub sufficient: Option<Vec<Poly>>,
}

impl Truth {
    pub const UNKNOWN: Self =
        Self { when_true: Condition::TRUE, when_false: Condition::TRUE, exact: false, sufficient: None };

    pub fn exactly(condition: Condition) -> Self {
        Self { when_false: condition.negated(), when_true: condition, exact: true, sufficient: None }
    }

    /// Whether a branch on it, where `context` holds, is better taken as data than as a cut of the domain.
    pub fn is_too_intricate_under(&self, context: &Condition) -> bool {
        [&self.when_true, &self.when_false].into_iter().any(|holds| {
            let atoms = [context, holds]
                .into_iter()
                .flat_map(Condition::polys)
                .flat_map(Poly::terms)
                .flat_map(|(atoms, _)| atoms);
            let quotients: BTreeSet<&Atom> =
                atoms.filter(|atom| matches!(atom, Atom::Floor(..)) && atom.varies()).collect();
            quotients.len() > MAX_QUOTIENTS || parts(context).saturating_mul(parts(holds)) > MAX_PARTS
        })
    }

    /// `if condition { then } else { otherwise }`.
    pub fn chosen(condition: &Self, then: &Self, otherwise: &Self) -> Self {
        let either = |first: &Condition, second: &Condition| {
            let whole = |branch: &Condition| condition.exact && *branch == Condition::TRUE;
            match () {
                _ if first == second => first.clone(),
                _ if whole(first) => condition.when_true.clone().or(second.clone()),
                _ if whole(second) => condition.when_false.clone().or(first.clone()),
                _ => {
                    condition.when_true.clone().and(first.clone()).or(condition.when_false.clone().and(second.clone()))
                }
            }
        };
        let when_true = either(&then.when_true, &otherwise.when_true);
        let when_false = either(&then.when_false, &otherwise.when_false);
        if when_true.polys().len().max(when_false.polys().len()) > MAX_COMPARISONS {
            return Self::UNKNOWN;
        }
        Self { when_true, when_false, exact: condition.exact && then.exact && otherwise.exact, sufficient: None }
    }
}

/// How many convex sets the condition is a union of, before any are found empty.
fn parts(condition: &Condition) -> u64 {
    match condition {
        Condition::NonNegative(_) => 1,
        Condition::All(all) => all.iter().map(parts).fold(1, u64::saturating_mul),
        Condition::Any(any) => any.iter().map(parts).fold(0, u64::saturating_add),
    }
}

impl Evaluator<'_> {
    pub(super) fn truth(&mut self, op: Op, args: &[Value]) -> Truth {
        let constant = |value: bool| Truth::exactly(Condition::constant(value));
        match (op, args) {
            (Op::Not, [Value { truth, .. }]) => Truth {
                when_true: truth.when_false.clone(),
                when_false: truth.when_true.clone(),
                exact: truth.exact,
                sufficient: None,
            },
            (Op::And, [x, y]) => Truth::chosen(&x.truth, &y.truth, &constant(false)),
            (Op::Or, [x, y]) => Truth::chosen(&x.truth, &constant(true), &y.truth),
            (Op::Select, [condition, x, y]) => Truth::chosen(&condition.truth, &x.truth, &y.truth),
            _ => self.comparison(op, args),
        }
    }

    pub(super) fn comparison(&mut self, op: Op, args: &[Value]) -> Truth {
        let ([x, y], Op::Lt | Op::Le | Op::Eq | Op::Ne) = (args, op) else { return Truth::UNKNOWN };
        let gap = i128::from(op == Op::Lt);
        let is_order = matches!(op, Op::Lt | Op::Le);
        if is_order && x.ty.is_integer() && (x.range.high + gap <= y.range.low || self.covers(y, x)) {
            return Truth { sufficient: Some(Vec::new()), ..Truth::exactly(Condition::TRUE) };
        }
        let (Some(left), Some(right)) = (&x.form, y.exact_poly()) else { return Truth::UNKNOWN };
        let difference = right.clone() - &left.subscript.poly - gap;
        let mut truth = Truth::UNKNOWN;
        if left.exact
            && (x.host.is_none() || y.host.is_none())
            && let Some(difference) = self.tables.affine(&difference)
        {
            let [at_most, at_least] = [difference.clone(), -difference].map(|poly| match poly.as_constant() {
                Some(constant) => Condition::constant(constant >= 0),
                None => Condition::NonNegative(poly),
            });
            truth = Truth::exactly(match op {
                Op::Eq => at_most.and(at_least),
                Op::Ne => at_most.and(at_least).negated(),
                _ => at_most,
            });
        }
        if is_order {
            let wrapped = (!left.exact).then(|| in_type(&left.subscript.poly, x.ty));
            truth.sufficient = Some(wrapped.into_iter().flatten().chain([difference]).collect());
        }
        truth
    }

    /// Lets a kernel test an affine condition wherever it needs it.
    pub(super) fn with_test(&mut self, value: Value) -> Value {
        match &value.truth.when_true {
            _ if !value.truth.exact => value,
            condition if *condition == Condition::TRUE => self.constant(true.into()),
            condition if *condition == Condition::FALSE => self.constant(false.into()),
            condition => Value { operand: Operand::Test(condition.clone()), ..value },
        }
    }
}
