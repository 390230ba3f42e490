//! An index as a sum of multiples of its parts, in which equal parts cancel.

use super::{Index, VarId};
use crate::facts::Facts;
use crate::program::Binary;
use std::collections::BTreeMap;

/// A product of larger numbers is left as it is, so that no sum here can overflow.
const LARGEST_FACTOR: i128 = 1 << 56;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Linear {
    /// Each part is a symbol or an operation that is not linear. No coefficient is zero.
    pub terms: BTreeMap<Index, i128>,
    pub constant: i128,
}

impl Linear {
    pub fn of(index: &Index) -> Self {
        match index {
            Index::Const(constant) => Self { terms: BTreeMap::new(), constant: *constant },
            Index::Binary(Binary::Add, left, right) => Self::of(left).plus(1, &Self::of(right)),
            Index::Binary(Binary::Sub, left, right) => Self::of(left).plus(-1, &Self::of(right)),
            Index::Binary(Binary::Mul, left, right) => {
                let scaled = |factor: &Index, other: &Index| {
                    let &Index::Const(factor) = factor else { return None };
                    let other = Self::of(other);
                    let mut numbers = other.terms.values().chain([&other.constant, &factor]);
                    numbers.all(|number| number.abs() <= LARGEST_FACTOR).then(|| Self::default().plus(factor, &other))
                };
                scaled(left, right).or_else(|| scaled(right, left)).unwrap_or_else(|| Self::part(index))
            }
            _ => Self::part(index),
        }
    }

    fn part(index: &Index) -> Self {
        Self { terms: [(index.clone(), 1)].into(), constant: 0 }
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i128, other: &Self) -> Self {
        for (part, coefficient) in &other.terms {
            *self.terms.entry(part.clone()).or_default() += factor * coefficient;
        }
        self.terms.retain(|_, coefficient| *coefficient != 0);
        self.constant += factor * other.constant;
        self
    }

    pub fn negated(&self) -> Self {
        Self::default().plus(-1, self)
    }

    pub fn coefficient(&self, var: VarId) -> i128 {
        self.terms.get(&var.into()).copied().unwrap_or(0)
    }

    /// The constant comes last, where it can become the offset of an address.
    pub fn index(&self) -> Index {
        let product = |(part, coefficient): (&Index, &i128)| Index::Const(coefficient.abs()) * part.clone();
        let added = self.terms.iter().filter(|(_, coefficient)| **coefficient > 0).map(product);
        let taken = self.terms.iter().filter(|(_, coefficient)| **coefficient < 0).map(product);
        match added.reduce(|sum, term| sum + term) {
            Some(sum) => taken.fold(sum, |rest, term| rest - term) + self.constant,
            None => taken.fold(Index::Const(self.constant), |rest, term| rest - term),
        }
    }

    pub fn facts(&self, of_part: &dyn Fn(&Index) -> Facts) -> Facts {
        self.terms.iter().fold(Facts::exactly(self.constant), |sum, (part, &coefficient)| {
            Facts::binary(Binary::Add, sum, Facts::binary(Binary::Mul, Facts::exactly(coefficient), of_part(part)))
        })
    }

    /// Sums of which none is negative if the condition holds, and whether the reverse is true too.
    pub fn inequalities(condition: &Index) -> (Vec<Self>, bool) {
        let mut found = Vec::new();
        let mut is_exact = true;
        for conjunct in condition.conjuncts() {
            match conjunct {
                Index::Const(1) => {}
                Index::Binary(Binary::Le, left, right) => add_orderings(left, right, 0, &mut found),
                Index::Binary(Binary::Lt, left, right) => add_orderings(left, right, 1, &mut found),
                Index::Binary(Binary::Eq, left, right) => {
                    add_orderings(left, right, 0, &mut found);
                    add_orderings(right, left, 0, &mut found);
                }
                _ => is_exact = false,
            }
        }
        (found, is_exact)
    }

    /// The condition that the sum is not negative.
    pub fn is_not_negative(&self) -> Index {
        let (mut greater, mut less) = (Self { terms: BTreeMap::new(), constant: self.constant }, Self::default());
        for (part, &coefficient) in &self.terms {
            if coefficient > 0 { &mut greater } else { &mut less }.terms.insert(part.clone(), coefficient.abs());
        }
        less.index().at_most(greater.index())
    }
}

/// For `less + gap <= greater`, which holds for a maximum on the left or a minimum on the right if it does for both parts.
fn add_orderings(less: &Index, greater: &Index, gap: i128, found: &mut Vec<Linear>) {
    match (less, greater) {
        (Index::Binary(Binary::Max, first, second), _) => {
            [first, second].into_iter().for_each(|part| add_orderings(part, greater, gap, found));
        }
        (_, Index::Binary(Binary::Min, first, second)) => {
            [first, second].into_iter().for_each(|part| add_orderings(less, part, gap, found));
        }
        _ => found.push(Linear::of(&(greater.clone() - less.clone() - gap))),
    }
}
