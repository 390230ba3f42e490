//! Integers that move evenly with a loop's counter, and the code that finds the span in which they do.

use super::typical::Typical;
use crate::interval::PARAM_LIMIT;
use crate::ir::{Const, Op, Scalar};
use crate::kir::{Expr, Function, Index, Linear, Name, Stmt, Type, VarId};
use crate::program::Binary;
use std::collections::{BTreeMap, BTreeSet};

/// The most that a steady number may be as a part of a line.
const LARGEST_PART: i128 = 16 * PARAM_LIMIT;
/// The most that a line may be, with room for the sums that compare it.
const LARGEST_LINE: i128 = 1 << 58;

/// A value that is the same throughout the span. The prelude has worked it out.
#[derive(Clone, Debug)]
pub(super) struct Steady {
    /// A constant, or a variable of the prelude's.
    pub value: Expr,
    pub typical: Typical,
}

/// `slope * counter + offset`. The offset is made of the prelude's variables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sum {
    pub slope: i128,
    pub offset: Linear,
}

/// An integer that equals a sum wherever none of the sums in `needs` is negative.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub sum: Sum,
    pub needs: Vec<Sum>,
    pub typical: Typical,
    /// A bound on the sum, and on each step in working it out.
    magnitude: i128,
}

impl Sum {
    pub fn constant(constant: i128) -> Self {
        Self { slope: 0, offset: Linear { constant, ..Linear::default() } }
    }

    pub fn of(var: VarId) -> Self {
        Self { slope: 0, offset: Linear::of(&var.into()) }
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i128, other: &Self) -> Self {
        Self { slope: self.slope + factor * other.slope, offset: self.offset.clone().plus(factor, &other.offset) }
    }

    /// A sum that is not negative exactly where this one is.
    pub fn opposite(&self) -> Self {
        Self::constant(-1).plus(-1, self)
    }

    pub fn at(&self, counter: VarId) -> Index {
        self.offset.clone().plus(self.slope, &Linear::of(&counter.into())).index()
    }
}

impl Line {
    /// The span keeps it within [`PARAM_LIMIT`].
    pub fn counter() -> Self {
        let sum = Sum { slope: 1, offset: Linear::default() };
        Self { sum, needs: Vec::new(), typical: Typical::MIDDLE, magnitude: PARAM_LIMIT }
    }

    pub fn constant(value: i128) -> Self {
        Self { sum: Sum::constant(value), needs: Vec::new(), typical: Typical::exactly(value), magnitude: value.abs() }
    }

    /// `self + factor * other`, unless that may be too large.
    pub fn plus(&self, factor: i128, other: &Self) -> Option<Self> {
        let magnitude = factor.checked_abs()?.checked_mul(other.magnitude.max(1))?.checked_add(self.magnitude)?;
        (magnitude <= LARGEST_LINE).then(|| {
            let term = Typical::of(Op::Mul, &[Typical::exactly(factor), other.typical]);
            let sum = Self {
                sum: self.sum.plus(factor, &other.sum),
                typical: Typical::of(Op::Add, &[self.typical, term]),
                magnitude,
                needs: self.needs.clone(),
            };
            sum.needing(other.needs.iter().cloned())
        })
    }

    pub fn needing(mut self, more: impl IntoIterator<Item = Sum>) -> Self {
        for need in more {
            if !self.needs.contains(&need) {
                self.needs.push(need);
            }
        }
        self
    }

    /// As a number of this type, which it then needs to fit.
    pub fn fitting(self, ty: Type) -> Self {
        let Type::Scalar(ty) = ty else { return self };
        let above = (ty.least() > -self.magnitude).then(|| self.sum.plus(-1, &Sum::constant(ty.least())));
        let below = (ty.greatest() < self.magnitude).then(|| Sum::constant(ty.greatest()).plus(-1, &self.sum));
        self.needing(above.into_iter().chain(below))
    }
}

/// The code before a span, which narrows it and works out its steady values. It runs whatever the data, so nothing in it
/// may fail.
pub(super) struct Prelude<'a> {
    pub function: &'a mut Function,
    pub counter: VarId,
    low: VarId,
    high: VarId,
    /// The point whose quotients the span is to have.
    probe: VarId,
    stmts: Vec<Stmt>,
    /// For the slope and the terms of each sum that the span keeps from being negative: its constant.
    assumed: BTreeMap<(i128, BTreeMap<Index, i128>), i128>,
}

impl<'a> Prelude<'a> {
    pub fn new(function: &'a mut Function, counter: VarId, [low, high, probe]: [VarId; 3]) -> Self {
        Self { function, counter, low, high, probe, stmts: Vec::new(), assumed: BTreeMap::new() }
    }

    /// A variable for a pure value that reads no memory.
    pub fn named(&mut self, value: Expr) -> VarId {
        let same = |stmt: &Stmt| match stmt {
            Stmt::Let { var, value: own } if *own == value => Some(*var),
            _ => None,
        };
        self.stmts.iter().find_map(same).unwrap_or_else(|| {
            let var = self.function.new_var(Name::Temporary, value.ty(self.function));
            self.stmts.push(Stmt::Let { var, value });
            var
        })
    }

    pub fn steady(&mut self, value: Expr, typical: Typical) -> Steady {
        let value = match value {
            Expr::Const(_) | Expr::Index(Index::Const(_)) => value,
            _ => self.named(value).into(),
        };
        Steady { value, typical }
    }

    /// For a load that each point of the span makes, as far as that is known by now.
    pub fn loaded(&mut self, load: Expr, ty: Scalar) -> Steady {
        let has_points = Expr::Test(Index::from(self.low).at_most(self.high));
        self.steady(Expr::choice(has_points, load, Expr::Const(Const::zero(ty))), Typical::UNKNOWN)
    }

    /// A steady integer as a line. With `may_wrap`, the two need only be equal in their lowest 64 bits.
    pub fn line(&mut self, steady: &Steady, may_wrap: bool) -> Line {
        let (ty, typical) = (steady.value.ty(self.function).scalar(), steady.typical);
        if let Some(value) = steady.as_constant() {
            return Line::constant(if may_wrap { (value as i64).into() } else { value });
        }
        let whole = self.named(steady.value.clone().converted(Type::Index));
        if ty.bits() < 64 {
            return Line { sum: Sum::of(whole), needs: Vec::new(), typical, magnitude: 1 << ty.bits() };
        }
        let least = if ty.is_signed() || may_wrap { -LARGEST_PART } else { 0 };
        let clamped = Index::binary(Binary::Max, Index::binary(Binary::Min, whole, LARGEST_PART), least);
        let clamped = self.named(Expr::Index(clamped));
        let is_same = self.truth(Expr::Test(Index::binary(Binary::Eq, clamped, whole)), true);
        Line { sum: Sum::of(clamped), needs: vec![is_same], typical, magnitude: LARGEST_PART }
    }

    /// A sum that is not negative exactly if a steady condition has this outcome.
    pub fn truth(&mut self, condition: Expr, outcome: bool) -> Sum {
        let holds = Sum::of(self.named(condition)).plus(-1, &Sum::constant(1));
        if outcome { holds } else { holds.opposite() }
    }

    /// The quotient that the dividend has at the probe, and the remainder for as long as the quotient stays the same.
    pub fn divided(&mut self, dividend: &Line, divisor: &Line) -> Option<(VarId, Line)> {
        let unit = Index::binary(Binary::Max, divisor.sum.offset.index(), 1);
        let quotient = self.named(Expr::Index(Index::binary(Binary::Floor, dividend.sum.at(self.probe), unit.clone())));
        let whole = Sum::of(self.named(Expr::Index(Index::from(quotient) * unit)));
        let magnitude = dividend.magnitude.checked_add(divisor.magnitude)?;
        let rest = dividend.plus(-1, &Line { sum: whole, magnitude, ..divisor.clone() })?;
        let needs = [dividend.sum.clone(), rest.sum.clone(), rest.sum.plus(-1, &divisor.sum).opposite()];
        Some((quotient, Line { typical: Typical::MIDDLE, ..rest.needing(needs) }))
    }

    /// Narrows the span to where none of the sums is negative.
    pub fn assume(&mut self, sums: &[Sum]) {
        for Sum { slope, offset } in sums {
            let known = self.assumed.entry((*slope, offset.terms.clone())).or_insert(i128::MAX);
            if *known <= offset.constant || (*slope == 0 && offset.terms.is_empty() && offset.constant >= 0) {
                continue;
            }
            *known = offset.constant;
            let steps = Index::binary(Binary::Floor, offset.index(), slope.abs());
            let (var, value) = match slope {
                0 => (self.high, Index::select(offset.is_not_negative(), self.high.into(), (-PARAM_LIMIT - 1).into())),
                1.. => (self.low, Index::binary(Binary::Max, self.low, Index::Const(0) - steps)),
                _ => (self.high, Index::binary(Binary::Min, self.high, steps)),
            };
            self.stmts.push(Stmt::Assign { var, value: Expr::Index(value) });
        }
    }

    /// Its statements, without the variables that neither it nor the span's body reads.
    pub fn finish(mut self, body: &[Stmt]) -> Vec<Stmt> {
        let mut read = BTreeSet::new();
        crate::kir::walk(body, &mut |stmt| read.extend(stmt.vars()));
        self.stmts.reverse();
        self.stmts.retain(|stmt| {
            let is_needed = stmt.declares().iter().all(|var| read.contains(var));
            if is_needed {
                read.extend(stmt.vars());
            }
            is_needed
        });
        self.stmts.reverse();
        self.stmts
    }
}

impl Steady {
    pub fn as_constant(&self) -> Option<i128> {
        match self.value {
            Expr::Const(value) if !value.ty.is_float() => Some(value.as_integer()),
            Expr::Index(Index::Const(value)) => Some(value),
            _ => None,
        }
    }

    /// Of an integer or a `bool`, as a part of an index.
    pub fn as_index(&self) -> Index {
        if let Expr::Var(var) = self.value { var.into() } else { self.as_constant().unwrap_or(0).into() }
    }
}
