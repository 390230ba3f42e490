//! The least and greatest values of polynomials over contexts, as expressions for the host.

use crate::decline::{Decline, Result};
use crate::ir::{Atom, Monomial, Poly, Scalar};
use crate::program::{Binary, Expr, Source};
use crate::scop::{Scop, counter_list};
use crate::symbolic::Context;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    Least,
    Greatest,
}

/// Remembers answers by the text of the context, since isl is slow to give them.
#[derive(Default)]
pub struct Extremes {
    runs: BTreeMap<String, Expr>,
    ends: BTreeMap<(String, Poly, End), Expr>,
}

impl End {
    fn times(self, sign: i128) -> Self {
        if (self == Self::Greatest) == (sign > 0) { Self::Greatest } else { Self::Least }
    }

    fn pick(self) -> Binary {
        if self == Self::Least { Binary::Min } else { Binary::Max }
    }
}

/// A parameter for `expr`, so that each call evaluates it once.
pub fn shared(scop: &mut Scop<'_>, expr: Expr) -> Expr {
    match expr {
        Expr::Const(_) | Expr::Symbol(_) => expr,
        _ => scop.tables.params.intern(Scalar::I64, Source::Expr(expr)).into(),
    }
}

impl Extremes {
    /// Whether the context has any iteration.
    pub fn runs(&mut self, scop: &mut Scop<'_>, context: &Context) -> Result<Expr> {
        let text = scop.constraints(context);
        if let Some(known) = self.runs.get(&text) {
            return Ok(known.clone());
        }
        let runs = if scop.tables.is_rectangular(context) {
            let loops = context.counters.iter().map(|counter| &scop.tables.counters[counter]);
            loops.fold(Expr::from(&context.condition), |all, counter| {
                all.and(Expr::from(&counter.first).at_most(&counter.last))
            })
        } else {
            let params = scop.isl.set(&format!("[{}] : {text}", counter_list(&context.counters)))?.params()?;
            scop.isl.test(params, &scop.isl.set(" : ")?)?
        };
        let runs = shared(scop, runs);
        self.runs.insert(text, runs.clone());
        Ok(runs)
    }

    /// A bound on a polynomial that is linear in the counters; it is attained if the polynomial is affine or the
    /// context is a box. It means nothing unless the context runs.
    pub fn bound(&mut self, scop: &mut Scop<'_>, context: &Context, poly: &Poly, end: End) -> Result<Expr> {
        let (varying, invariant) = poly.split_invariant();
        let (mut by_atom, mut by_factor) = (BTreeMap::<Poly, Poly>::new(), BTreeMap::<Poly, Poly>::new());
        for (monomial, coefficient) in varying.terms() {
            let (atom, factor): (Monomial, Monomial) = monomial.iter().cloned().partition(Atom::varies);
            let add = |sum: &mut Poly, part: &Monomial| *sum = sum.clone() + Poly::term(part.clone(), coefficient);
            add(by_atom.entry(Poly::term(atom.clone(), 1)).or_default(), &factor);
            add(by_factor.entry(Poly::term(factor, 1)).or_default(), &atom);
        }
        // `i * (n - 1)` needs the first grouping, and `i * n + j - i` in a band needs the second.
        let groupings: Vec<Vec<(Poly, Poly)>> = match () {
            _ if is_plain_box(scop, context, &varying) => vec![by_atom.into_iter().collect()],
            _ if by_factor.len() <= 1 => vec![by_factor.into_iter().map(|(factor, affine)| (affine, factor)).collect()],
            _ => vec![
                by_atom.into_iter().collect(),
                by_factor.into_iter().map(|(factor, affine)| (affine, factor)).collect(),
            ],
        };
        let mut bounds = Vec::new();
        for groups in groupings {
            let mut sum = Expr::from(&invariant);
            for (affine, factor) in groups {
                let range = scop.tables.range(&factor);
                let mut scaled =
                    |end: End| Ok::<_, Decline>(Expr::from(&factor) * self.affine_bound(scop, context, &affine, end)?);
                sum = sum
                    + match () {
                        _ if range.low >= 0 => scaled(end)?,
                        _ if range.high <= 0 => scaled(end.times(-1))?,
                        _ => Expr::binary(end.pick(), scaled(End::Least)?, scaled(End::Greatest)?),
                    };
            }
            bounds.push(sum);
        }
        Ok(bounds
            .into_iter()
            .reduce(|first, second| Expr::binary(end.times(-1).pick(), first, second))
            .unwrap_or(0.into()))
    }

    fn affine_bound(&mut self, scop: &mut Scop<'_>, context: &Context, affine: &Poly, end: End) -> Result<Expr> {
        let scale = affine.content() * affine.terms().next().map_or(1, |(_, coefficient)| coefficient.signum());
        let (affine, end) = (affine.divided_by(scale), end.times(scale));
        if let Some(Atom::Counter(counter)) = affine.as_atom().filter(|_| scop.tables.is_rectangular(context)) {
            let counter = &scop.tables.counters[counter];
            return Ok(Expr::from(if end == End::Least { &counter.first } else { &counter.last }) * scale);
        }
        let key = (scop.constraints(context), affine, end);
        if !self.ends.contains_key(&key) {
            let (counters, (constraints, affine, _)) = (counter_list(&context.counters), &key);
            let values =
                scop.isl.set(&format!("[x] : exists ({counters} : {constraints} and x = {})", Expr::from(affine)))?;
            let bound = scop.isl.value(if end == End::Least { values.dim_min(0)? } else { values.dim_max(0)? })?;
            self.ends.insert(key.clone(), shared(scop, bound));
        }
        Ok(self.ends[&key].clone() * scale)
    }
}

fn is_plain_box(scop: &Scop<'_>, context: &Context, poly: &Poly) -> bool {
    scop.tables.is_rectangular(context) && !poly.any_atom(|atom| atom.varies() && !matches!(atom, Atom::Counter(_)))
}
