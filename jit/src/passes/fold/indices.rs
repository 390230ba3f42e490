//! Brings indices to their normal form, and decides the comparisons in them.

use super::Folder;
use crate::facts::Facts;
use crate::interval::{Interval, PARAM_LIMIT};
use crate::kir::{Index, Linear, Term};
use crate::program::Binary;

/// How many of the conditions around an index may go into one bound on it.
const MOST_ASSUMPTIONS: usize = 3;

impl Folder<'_> {
    pub(super) fn simplified(&self, index: &Index) -> Index {
        match index {
            Index::Const(_) => index.clone(),
            Index::Symbol(term) => match self.known_term(*term) {
                Index::Symbol(Term::Var(var)) => self.definitions.get(&var).cloned().unwrap_or(var.into()),
                other => other,
            },
            Index::Binary(op, left, right) => self.operation(*op, self.simplified(left), self.simplified(right)),
            Index::Select(condition, then, otherwise) => {
                Index::select(self.simplified(condition), self.simplified(then), self.simplified(otherwise))
            }
        }
    }

    /// For an index that is worked out without a sign. A definition may have negative parts, so it takes none.
    pub(super) fn count(&self, index: &Index) -> Index {
        let count = index.map(&mut |term| self.known_term(term));
        self.function.facts(&count).value().map_or(count, Index::Const)
    }

    fn known_term(&self, term: Term) -> Index {
        let term = if let Term::Var(var) = term { Term::Var(self.name(var)) } else { term };
        match self.function.facts_of_term(term).value() {
            // A larger parameter must stay, so that it gets its guard.
            Some(value) if value.abs() <= PARAM_LIMIT => value.into(),
            _ => Index::Symbol(term),
        }
    }

    /// The operands are simplified already.
    pub(super) fn operation(&self, op: Binary, left: Index, right: Index) -> Index {
        let is_ordered =
            |less: &Index, greater: &Index| self.decided(&less.clone().at_most(greater.clone())) == Some(true);
        let result = match op {
            Binary::Add | Binary::Sub | Binary::Mul => return Linear::of(&Index::binary(op, left, right)).index(),
            Binary::Min | Binary::Max if is_ordered(&left, &right) => {
                return if op == Binary::Min { left } else { right };
            }
            Binary::Min | Binary::Max if is_ordered(&right, &left) => {
                return if op == Binary::Min { right } else { left };
            }
            Binary::Floor | Binary::Div | Binary::Rem => self.division(op, left, right),
            _ => Index::binary(op, left, right),
        };
        match op {
            Binary::Eq | Binary::Le | Binary::Lt => {
                self.decided(&result).map_or(result, |holds| Index::Const(holds.into()))
            }
            _ => self.facts(&result).value().map_or(result, Index::Const),
        }
    }

    /// Whole multiples of a constant divisor come out of the dividend.
    fn division(&self, op: Binary, dividend: Index, divisor: Index) -> Index {
        let is_natural = |index: &Index| self.facts(index).range.low >= 0;
        let Index::Const(unit @ 1..) = divisor else { return Index::binary(op, dividend, divisor) };
        let (mut whole, mut rest) = (Linear::default(), Linear::of(&dividend));
        rest.terms.retain(|part, coefficient| {
            let is_whole = *coefficient % unit == 0;
            if is_whole {
                whole.terms.insert(part.clone(), *coefficient / unit);
            }
            !is_whole
        });
        (whole.constant, rest.constant) = (rest.constant.div_euclid(unit), rest.constant.rem_euclid(unit));
        let rest = rest.index();
        let is_exact = rest == Index::Const(0);
        if !is_exact && !(is_natural(&rest) && (op == Binary::Floor || is_natural(&dividend))) {
            return Index::binary(
                if op == Binary::Floor && is_natural(&dividend) { Binary::Div } else { op },
                dividend,
                unit,
            );
        }
        let is_below_unit = self.facts(&rest).range.high < unit;
        match op {
            Binary::Rem if is_below_unit => rest,
            Binary::Rem => Index::binary(op, rest, unit),
            _ if is_below_unit => whole.index(),
            _ => whole.plus(1, &Linear::of(&Index::binary(Binary::Div, rest, unit))).index(),
        }
    }

    fn decided(&self, condition: &Index) -> Option<bool> {
        if let Index::Const(value) = condition {
            return Some(*value != 0);
        }
        let (sums, is_exact) = Linear::inequalities(condition);
        if is_exact && sums.iter().all(|sum| self.least(sum, MOST_ASSUMPTIONS) >= 0) {
            return Some(true);
        }
        sums.iter().any(|sum| self.least(&sum.negated(), MOST_ASSUMPTIONS) > 0).then_some(false)
    }

    /// Of a simplified index, here.
    pub(super) fn facts(&self, index: &Index) -> Facts {
        let sum = Linear::of(index);
        let (low, high) = (self.least(&sum, MOST_ASSUMPTIONS), -self.least(&sum.negated(), MOST_ASSUMPTIONS));
        Facts { range: Interval { low, high: high.max(low) }, ..self.function.facts(index) }
    }

    fn facts_of_part(&self, part: &Index) -> Facts {
        if let Index::Symbol(term) = part {
            return self.function.facts_of_term(*term);
        }
        let known = self.known_parts.borrow().get(part).copied();
        known.unwrap_or_else(|| {
            let facts = self.function.facts_of_part(part, &|operand| self.facts(operand));
            self.known_parts.borrow_mut().insert(part.clone(), facts);
            facts
        })
    }

    /// A bound on a sum from below. A part of it that is a multiple of what is assumed counts as zero.
    fn least(&self, sum: &Linear, most_assumptions: usize) -> i128 {
        let mut least = sum.facts(&|part| self.facts_of_part(part)).range.low;
        for assumed in self.assumed.iter().filter(|_| most_assumptions > 0) {
            let Some((part, coefficient)) = assumed.terms.first_key_value() else { continue };
            let factor = sum.terms.get(part).map_or(0, |own| own / coefficient);
            let cancels =
                |(part, coefficient): (&Index, &i128)| sum.terms.get(part).copied() == coefficient.checked_mul(factor);
            if factor > 0
                && assumed.constant.checked_mul(factor).is_some_and(|it| it.abs() < 1 << 110)
                && assumed.terms.iter().all(cancels)
            {
                least = least.max(self.least(&sum.clone().plus(-factor, assumed), most_assumptions - 1));
            }
        }
        least
    }
}
