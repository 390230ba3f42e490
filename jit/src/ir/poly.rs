//! Polynomials over loop counters and parameters, in exact integers.

use super::{ParamId, VarId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Neg, Sub};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Atom {
    Counter(VarId),
    Param(ParamId),
    /// Division by a positive constant, rounded down.
    Floor(Poly, i128),
    Min(Poly, Poly),
    Max(Poly, Poly),
    /// Rust's `/`. It is never evaluated: it is here to cancel in `i / w * w + i % w`.
    Quotient(Poly, Poly),
}

/// A sorted product of atoms.
pub type Monomial = Vec<Atom>;

/// Coefficients saturate. Whoever builds polynomials from a user's numbers drops those that are not [`Poly::is_small`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Poly(BTreeMap<Monomial, i128>);

impl Atom {
    fn parts(&self) -> impl Iterator<Item = &Poly> {
        match self {
            Self::Counter(_) | Self::Param(_) => [None, None],
            Self::Floor(only, _) => [Some(only), None],
            Self::Min(first, second) | Self::Max(first, second) | Self::Quotient(first, second) => {
                [Some(first), Some(second)]
            }
        }
        .into_iter()
        .flatten()
    }

    /// Whether the value changes with some loop.
    pub fn varies(&self) -> bool {
        matches!(self, Self::Counter(_)) || self.parts().any(|part| !part.is_invariant())
    }
}

impl Poly {
    pub fn term(mut monomial: Monomial, coefficient: i128) -> Self {
        monomial.sort();
        Self((coefficient != 0).then_some((monomial, coefficient)).into_iter().collect())
    }

    pub fn counter(counter: VarId) -> Self {
        Atom::Counter(counter).into()
    }

    pub fn param(param: ParamId) -> Self {
        Atom::Param(param).into()
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant_term(&self) -> i128 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (self.degree() == 0).then(|| self.constant_term())
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match self.0.first_key_value()? {
            (monomial, 1) if self.0.len() == 1 && monomial.len() == 1 => monomial.first(),
            _ => None,
        }
    }

    /// The coefficient of the counter alone.
    pub fn coefficient(&self, counter: VarId) -> i128 {
        self.0.get(&vec![Atom::Counter(counter)]).copied().unwrap_or(0)
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// Calls `visit` on each atom, nested ones too.
    pub fn for_each_atom(&self, visit: &mut dyn FnMut(&Atom)) {
        for atom in self.0.keys().flatten() {
            visit(atom);
            atom.parts().for_each(|part| part.for_each_atom(visit));
        }
    }

    pub fn counters(&self) -> BTreeSet<VarId> {
        let mut counters = BTreeSet::new();
        self.for_each_atom(&mut |atom| {
            if let Atom::Counter(counter) = atom {
                counters.insert(*counter);
            }
        });
        counters
    }

    pub fn any_atom(&self, test: impl Fn(&Atom) -> bool) -> bool {
        let mut found = false;
        self.for_each_atom(&mut |atom| found |= test(atom));
        found
    }

    pub fn uses(&self, counter: VarId) -> bool {
        self.any_atom(|atom| *atom == Atom::Counter(counter))
    }

    pub fn is_invariant(&self) -> bool {
        !self.any_atom(|atom| matches!(atom, Atom::Counter(_)))
    }

    /// Whether it is a sum of affine expressions, each times a product of parameters.
    pub fn is_linear_in_counters(&self) -> bool {
        self.0.keys().all(|monomial| monomial.iter().filter(|atom| atom.varies()).count() <= 1)
            && !self.any_atom(|atom| matches!(atom, Atom::Quotient(..)))
    }

    /// Whether no coefficient has saturated, and working with it is cheap.
    pub fn is_small(&self) -> bool {
        let mut atoms = 0;
        self.for_each_atom(&mut |_| atoms += 1);
        atoms <= 96 && self.degree() <= 6 && self.0.values().all(|coefficient| coefficient.unsigned_abs() <= 1 << 64)
    }

    /// The terms that pass `test`, and the others.
    pub fn partition(&self, test: impl Fn(&Monomial, i128) -> bool) -> (Self, Self) {
        let (yes, no) = self.0.clone().into_iter().partition(|(monomial, coefficient)| test(monomial, *coefficient));
        (Self(yes), Self(no))
    }

    /// The terms that change with some loop, and the others.
    pub fn split_invariant(&self) -> (Self, Self) {
        self.partition(|monomial, _| monomial.iter().any(Atom::varies))
    }

    /// The greatest common divisor of the coefficients; zero for zero.
    pub fn content(&self) -> i128 {
        self.0.values().fold(0, |divisor, &coefficient| gcd(divisor, coefficient))
    }

    /// Divides each coefficient by one of their common divisors.
    pub fn divided_by(&self, divisor: i128) -> Self {
        Self(self.0.iter().map(|(monomial, coefficient)| (monomial.clone(), coefficient / divisor)).collect())
    }

    /// `floor(self / divisor)` for a positive divisor.
    pub fn floor(&self, divisor: i128) -> Self {
        let (whole, rest) = self.partition(|_, coefficient| coefficient % divisor == 0);
        let fraction: Self =
            rest.as_constant().map_or_else(|| Atom::Floor(rest, divisor).into(), |n| n.div_euclid(divisor).into());
        whole.divided_by(divisor) + fraction
    }

    /// Quotient and remainder, where the remainder has no multiple of the divisor's leading term.
    pub fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        let Some((lead, scale)) = divisor.terms().max_by_key(|(monomial, _)| monomial.len()) else {
            return (quotient, rest);
        };
        let ratio = |(monomial, coefficient): (&Monomial, i128)| {
            let mut left = monomial.clone();
            for atom in lead {
                left.remove(left.iter().position(|other| other == atom)?);
            }
            (coefficient % scale == 0).then(|| Self::term(left, coefficient / scale))
        };
        // Each step trades a term for smaller ones in the graded order, so this ends.
        while let Some(step) = { rest.terms().rev().find_map(ratio) } {
            rest = rest - step.clone() * divisor.clone();
            quotient = quotient + step;
        }
        (quotient, rest)
    }
}

pub fn gcd(first: i128, second: i128) -> i128 {
    if second == 0 { first.abs() } else { gcd(second, first % second) }
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Self {
        Self::term(Vec::new(), constant)
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self::term(vec![atom], 1)
    }
}

impl<Other: Into<Poly>> Add<Other> for Poly {
    type Output = Self;

    fn add(mut self, other: Other) -> Self {
        for (monomial, coefficient) in other.into().0 {
            let sum = self.0.entry(monomial).or_insert(0);
            *sum = sum.saturating_add(coefficient);
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }
}

impl<Other: Into<Poly>> Sub<Other> for Poly {
    type Output = Self;

    fn sub(self, other: Other) -> Self {
        self.add(other.into().neg())
    }
}

impl<Other: Into<Poly>> Mul<Other> for Poly {
    type Output = Self;

    fn mul(self, other: Other) -> Self {
        let other = other.into();
        let product = |(left, scale): (&Monomial, i128), (right, factor): (&Monomial, i128)| {
            Self::term([&left[..], right].concat(), scale.saturating_mul(factor))
        };
        self.terms().flat_map(|left| other.terms().map(move |right| product(left, right))).sum()
    }
}

impl Neg for Poly {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.0.values_mut().for_each(|coefficient| *coefficient = coefficient.saturating_neg());
        self
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

impl std::iter::Sum for Poly {
    fn sum<Polys: Iterator<Item = Self>>(polys: Polys) -> Self {
        polys.fold(Self::default(), Add::add)
    }
}

/// A condition on affine polynomials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    NonNegative(Poly),
    /// True if empty.
    All(Vec<Condition>),
    /// False if empty.
    Any(Vec<Condition>),
}

impl Condition {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    pub fn constant(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (only, other) | (other, only) if other == Self::TRUE || other == only => only,
            (first, second) if first == Self::FALSE || second == Self::FALSE => Self::FALSE,
            (first, second) => Self::All(vec![first, second]),
        }
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::NonNegative(poly) => Self::NonNegative(-poly.clone() - 1),
            Self::All(parts) => Self::Any(parts.iter().map(Self::negated).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::negated).collect()),
        }
    }

    pub fn polys(&self) -> Vec<&Poly> {
        match self {
            Self::NonNegative(poly) => vec![poly],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::polys).collect(),
        }
    }
}
