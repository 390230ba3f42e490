//! What the symbolic pass finds out about a region, beside rewriting it.

use crate::facts::Facts;
use crate::fit::{Fit, Typical};
use crate::interval::{Interval, PARAM_LIMIT};
use crate::ir::{AccessId, Atom, BufferId, CheckKind, Condition, Const, ContextId, ParamId, Poly, Scalar, VarId};
use crate::program::{Param, Source, Trait};
use offload_descriptor::{IndexVec, SpanId};
use std::collections::{BTreeMap, BTreeSet};

/// With parameters within [`PARAM_LIMIT`], an affine expression stays within this distance, and kernels can compute it in 64 bits.
const AFFINE_LIMIT: i128 = 1 << 58;

#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub params: Params,
    pub contexts: IndexVec<ContextId, Context>,
    pub accesses: IndexVec<AccessId, Access>,
    pub requirements: Vec<Requirement>,
    pub counters: BTreeMap<VarId, Counter>,
    /// Short loops that are scheduled all the same, since one thread should not store so much side by side.
    pub wide_loops: BTreeSet<VarId>,
    /// Loops that lie inside so many others stay in their statements, where isl need not order them.
    pub most_scheduled_loops: Option<usize>,
    /// Whether short loops have been unrolled, or would have been.
    pub is_unrolled: bool,
    /// See [`crate::Program::traits`] and [`crate::Program::has_guardable_checks`].
    pub traits: BTreeSet<Trait>,
    pub has_guardable_checks: bool,
    /// The buffers that kernels reach through the addresses of their rows.
    pub in_rows: BTreeMap<BufferId, InRows>,
}

#[derive(Clone, Debug)]
pub struct InRows {
    /// How many dimensions pick a row.
    pub picking: usize,
    /// In elements, from one of a row to the next.
    pub step: Poly,
}

#[derive(Clone, Debug, Default)]
pub struct Params {
    pub list: IndexVec<ParamId, Param>,
    /// The user's name for a parameter, or nothing.
    pub names: IndexVec<ParamId, String>,
    /// In the call that the program is fitted to.
    pub typical: IndexVec<ParamId, Option<Typical>>,
    pub fit: Option<Fit>,
    ids: BTreeMap<Param, ParamId>,
    pub(super) ranges: IndexVec<ParamId, Interval>,
}

/// A loop with affine bounds, both of which belong to it.
#[derive(Clone, Debug)]
pub struct Counter {
    pub first: Poly,
    pub last: Poly,
    pub(super) range: Interval,
    pub(super) magnitude: i128,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    /// Outermost first.
    pub counters: Vec<VarId>,
    pub condition: Condition,
    /// Whether the code runs for all such counters, rather than for some that the data picks.
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// One for each of the array's extents; `None` where it depends on data.
    pub subscripts: Vec<Option<Subscript>>,
    pub context: ContextId,
    /// No guard shows it to be in range, so the kernel must test that.
    pub checked: bool,
    pub span: SpanId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscript {
    pub poly: Poly,
    /// What the source multiplied counters by on the way, which expanding the polynomial hides.
    pub strides: BTreeSet<Poly>,
}

/// The region may leave the host only if `poly` is not negative anywhere in `context`.
#[derive(Clone, Debug)]
pub struct Requirement {
    pub context: ContextId,
    pub poly: Poly,
    pub kind: CheckKind,
    pub span: SpanId,
}

impl Params {
    /// Equal parameters are one.
    pub fn intern(&mut self, ty: Scalar, source: Source) -> ParamId {
        let range = match source {
            Source::Const(value) if !ty.is_float() => Interval::exactly(value.as_integer()),
            Source::Expr(_) => Interval::ANY,
            _ => Interval::of(ty),
        };
        *self.ids.entry(Param { ty, source }).or_insert_with_key(|param| {
            let typical = self.fit.as_ref().and_then(|fit| fit.typical(param, &self.list, &self.typical));
            self.names.push(String::new());
            self.ranges.push(typical.and_then(Typical::facts).map_or(range, |facts| facts.range.meet(range)));
            self.typical.push(typical);
            self.list.push(param.clone())
        })
    }

    /// What holds in every call that passes the guards.
    pub fn facts(&self, param: ParamId) -> Facts {
        self.typical[param].and_then(Typical::facts).unwrap_or(Facts::within(self.ranges[param]))
    }

    /// The value of a parameter that a fit makes a constant.
    pub(super) fn folded(&self, param: ParamId) -> Option<Const> {
        let typical = self.typical[param].filter(|&typical| self.fit.as_ref().is_some_and(|fit| fit.folds(typical)))?;
        Some(Const::integer(self.list[param].ty, typical.value))
    }

    pub(super) fn constant(&mut self, value: Const) -> ParamId {
        self.intern(value.ty, Source::Const(value))
    }
}

impl Tables {
    /// `poly` as isl can take it, with a new parameter for each product of parameters.
    pub fn affine(&mut self, poly: &Poly) -> Option<Poly> {
        let (varying, _) = poly.split_invariant();
        if varying.degree() > 1 || !poly.is_linear_in_counters() {
            return None;
        }
        let (products, mut sum) = poly.partition(|monomial, _| monomial.len() > 1);
        for (monomial, coefficient) in products.terms() {
            let product = Source::Expr((&Poly::term(monomial.clone(), 1)).into());
            sum = sum + Poly::param(self.params.intern(Scalar::I64, product)) * coefficient;
        }
        (self.magnitude(&sum) <= AFFINE_LIMIT).then_some(sum)
    }

    /// A bound on every partial sum of an affine polynomial.
    pub(super) fn magnitude(&self, poly: &Poly) -> i128 {
        let of_atom = |atom: &Atom| match atom {
            Atom::Counter(counter) => self.counters[counter].magnitude,
            Atom::Param(_) => PARAM_LIMIT,
            Atom::Floor(dividend, divisor) => self.magnitude(dividend) / divisor + 1,
            Atom::Min(x, y) | Atom::Max(x, y) | Atom::Quotient(x, y) => self.magnitude(x).max(self.magnitude(y)),
        };
        let of_term = |(monomial, coefficient): (&Vec<Atom>, i128)| {
            monomial.iter().map(of_atom).fold(coefficient.saturating_abs(), i128::saturating_mul)
        };
        poly.terms().map(of_term).fold(0, i128::saturating_add)
    }

    pub fn range(&self, poly: &Poly) -> Interval {
        Self::range_by(poly, &|counter| self.counters[&counter].range, &|param| self.params.ranges[param])
    }

    /// The range in the call that the program is fitted to. It only steers choices.
    pub fn typical_range(&self, poly: &Poly) -> Interval {
        let of_counter = |counter| match self.counters.get(&counter) {
            Some(ends) => {
                Interval { low: self.typical_range(&ends.first).low, high: self.typical_range(&ends.last).high }
            }
            None => Interval::ANY,
        };
        let of_param = |param: ParamId| {
            self.params.typical[param].map_or(self.params.ranges[param], |typical| Interval::exactly(typical.value))
        };
        Self::range_by(poly, &of_counter, &of_param)
    }

    fn range_by(
        poly: &Poly,
        of_counter: &dyn Fn(VarId) -> Interval,
        of_param: &dyn Fn(ParamId) -> Interval,
    ) -> Interval {
        let range = |part: &Poly| Self::range_by(part, of_counter, of_param);
        let of_atom = |atom: &Atom| match atom {
            Atom::Counter(counter) => of_counter(*counter),
            Atom::Param(param) => of_param(*param),
            Atom::Floor(dividend, divisor) => range(dividend).combine(Interval::exactly(*divisor), i128::div_euclid),
            Atom::Min(x, y) => range(x).combine(range(y), i128::min),
            Atom::Max(x, y) => range(x).combine(range(y), i128::max),
            Atom::Quotient(..) => Interval::ANY,
        };
        let of_term = |(monomial, coefficient): (&Vec<Atom>, i128)| {
            monomial.iter().map(of_atom).fold(Interval::exactly(coefficient), |x, y| x.combine(y, i128::saturating_mul))
        };
        poly.terms().map(of_term).fold(Interval::exactly(0), |x, y| x.combine(y, i128::saturating_add))
    }

    /// For a loop that a transformation makes.
    pub fn add_counter(&mut self, counter: VarId, first: Poly, last: Poly) {
        let range = Interval { low: self.range(&first).low, high: self.range(&last).high };
        let magnitude = self.magnitude(&first).max(self.magnitude(&last));
        self.counters.insert(counter, Counter { first, last, range, magnitude });
    }

    /// All that is known of the counters in a context.
    pub fn constraints(&self, context: &Context) -> Condition {
        let bounds = context.counters.iter().flat_map(|&counter| {
            let Counter { first, last, .. } = &self.counters[&counter];
            [Poly::counter(counter) - first, last.clone() - Poly::counter(counter)].map(Condition::NonNegative)
        });
        Condition::All(bounds.collect()).and(context.condition.clone())
    }

    /// Whether the counters of a context run over a box, if they run at all.
    pub fn is_rectangular(&self, context: &Context) -> bool {
        let bounds =
            context.counters.iter().flat_map(|counter| [&self.counters[counter].first, &self.counters[counter].last]);
        bounds.chain(context.condition.polys()).all(Poly::is_invariant)
    }
}
