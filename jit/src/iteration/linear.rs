//! An integer term as a sum of multiples of other terms.

use super::{Term, TermId, Terms};
use crate::ir::{Op, Operand, Scalar, Writer};
use std::collections::BTreeMap;

/// Sums that nest more deeply, and larger factors, are not taken apart.
const MOST_DEPTH: usize = 12;
const LARGEST_FACTOR: i128 = 1 << 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    pub constant: i128,
    /// With their coefficients, none of which is zero.
    pub parts: BTreeMap<TermId, i128>,
    /// Otherwise the sum equals the term only after wrapping to the term's type.
    pub is_exact: bool,
}

impl Terms {
    pub fn linear(&self, id: TermId) -> Linear {
        self.linear_within(id, MOST_DEPTH)
    }

    fn linear_within(&self, id: TermId, depth: usize) -> Linear {
        let taken_apart = match &self[id] {
            _ if depth == 0 || !self.ty(id).is_integer() => None,
            Term::Fixed(Operand::Const(value)) => Some(Linear::of_constant(value.as_integer())),
            Term::Op { op, args, checked } => self.linear_result(*op, args, *checked, self.ty(id), depth - 1),
            _ => None,
        };
        taken_apart.unwrap_or(Linear { constant: 0, parts: [(id, 1)].into(), is_exact: true })
    }

    fn linear_result(&self, op: Op, args: &[TermId], checked: bool, ty: Scalar, depth: usize) -> Option<Linear> {
        let (from, arg) = (self.ty(args[0]), |at: usize| self.linear_within(args[at], depth));
        let sum = match op {
            Op::Add => arg(0).plus(&arg(1), 1),
            Op::Sub => arg(0).plus(&arg(1), -1),
            Op::Mul => {
                let (x, y) = (arg(0), arg(1));
                let (factor, other) = if x.parts.is_empty() { (x, y) } else { (y, x) };
                let is_small = |number: &i128| number.abs() <= LARGEST_FACTOR;
                let numbers = [&factor.constant, &other.constant];
                if !factor.parts.is_empty() || !other.parts.values().chain(numbers).all(is_small) {
                    return None;
                }
                Linear { constant: 0, ..factor.clone() }.plus(&other, factor.constant)
            }
            Op::Cast if from.is_integer() && (checked || (ty.holds(from.least()) && ty.holds(from.greatest()))) => {
                return Some(arg(0)).filter(|sum| sum.is_exact);
            }
            _ => return None,
        };
        Some(Linear { is_exact: sum.is_exact && checked, ..sum })
    }
}

impl Linear {
    pub fn of_constant(constant: i128) -> Self {
        Self { constant, parts: BTreeMap::new(), is_exact: true }
    }

    /// `self + times * other`.
    pub fn plus(mut self, other: &Self, times: i128) -> Self {
        for (&part, coefficient) in &other.parts {
            *self.parts.entry(part).or_default() += times * coefficient;
        }
        self.parts.retain(|_, coefficient| *coefficient != 0);
        Self { constant: self.constant + times * other.constant, is_exact: self.is_exact && other.is_exact, ..self }
    }

    /// Only the parts that differ between iterations.
    pub fn varying(&self, terms: &Terms) -> Self {
        let parts = self.parts.iter().filter(|(part, _)| !terms.is_invariant(**part));
        Self { constant: 0, parts: parts.map(|(part, coefficient)| (*part, *coefficient)).collect(), ..*self }
    }

    /// All but those.
    pub fn invariant(&self, terms: &Terms) -> Self {
        self.clone().plus(&self.varying(terms), -1)
    }

    /// The coefficient of the loop's counter.
    pub fn of_counter(&self, terms: &Terms) -> i128 {
        self.parts.iter().find(|(part, _)| terms[**part] == Term::Counter).map_or(0, |(_, coefficient)| *coefficient)
    }

    /// Writes a sum whose parts are invariant. If it is exact, it fails unless each step fits the type.
    pub fn write(&self, terms: &Terms, ty: Scalar, writer: &mut Writer<'_>) -> Operand {
        if self.is_exact && !self.parts.values().chain([&self.constant]).all(|&number| ty.holds(number)) {
            writer.assume(&false.into());
        }
        let mut sum = Operand::integer(ty, self.constant);
        for (&part, &coefficient) in &self.parts {
            let value = terms.write(part, writer, &|_| unreachable!("the parts are invariant"));
            let value = if self.is_exact { writer.convert(&value, ty) } else { writer.cast(&value, ty) };
            let product = writer.op(Op::Mul, &[&value, &Operand::integer(ty, coefficient)], ty, self.is_exact);
            sum = writer.op(Op::Add, &[&sum, &product], ty, self.is_exact);
        }
        sum
    }
}
