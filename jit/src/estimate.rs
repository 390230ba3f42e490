//! How much work a call is, found without isl: small loops must never wait for the compiler.

use crate::ir::{self, Atom, Inst, ParamId, Poly, Region, Storage, VarId};
use crate::program::{Binary, Captures, Expr, Param, Values};
use crate::scop::{Scop, StmtId};
use crate::symbolic::Tables;
use offload_descriptor::{CaptureId, IndexVec};

/// What a loop whose length depends on data is taken for.
pub const UNKNOWN_TRIPS: i128 = 16;

#[derive(Clone, Debug)]
pub struct Estimate {
    params: IndexVec<ParamId, Param>,
    operations: Expr,
    captures: Vec<CaptureId>,
}

impl Estimate {
    pub(crate) fn new(region: &Region, tables: Tables) -> Self {
        let mut operations = operations(&region.body, &tables);
        let mut params = tables.params.list;
        crate::program::prune(&mut params, &mut [&mut operations]);
        let captures = region.buffers.iter().filter_map(|buffer| match buffer.storage {
            Storage::Capture(capture) => Some(capture),
            Storage::Local => None,
        });
        Self { params, operations, captures: captures.collect() }
    }

    /// All that the count depends on.
    pub fn params(&self) -> impl Iterator<Item = &Param> {
        self.params.iter()
    }

    /// The captures that the region uses.
    pub fn captures(&self) -> &[CaptureId] {
        &self.captures
    }

    /// Scalar operations, loads and stores, with every loop taken at its longest and every branch as taken.
    pub fn operations(&self, captures: &impl Captures) -> u64 {
        let count = Values::new(&self.params, captures).and_then(|values| values.evaluate(&self.operations));
        count.and_then(|count| u64::try_from(count).ok()).unwrap_or(u64::MAX)
    }
}

/// The operations of all instances of these statements, counted as [`Estimate::operations`] counts them.
pub(crate) fn of_statements(scop: &Scop<'_>, statements: &[StmtId]) -> Expr {
    let of_statement = |&id: &StmtId| {
        let statement = &scop.statements[id];
        // A statement that hands a private array back has counters of its own, which are left out.
        let counters = statement.counters.iter().filter(|counter| scop.tables.counters.contains_key(counter));
        let trips = counters.map(|&counter| most_trips(counter, &scop.tables));
        trips.fold(operations(&statement.body, &scop.tables), |product, trips| product * trips)
    };
    statements.iter().map(of_statement).fold(Expr::Const(0), |sum, operations| sum + operations)
}

fn most_trips(counter: VarId, tables: &Tables) -> Expr {
    let counter = &tables.counters[&counter];
    Expr::binary(Binary::Max, extreme(&(counter.last.clone() - &counter.first + 1), true, tables), 0)
}

fn operations(body: &[Inst], tables: &Tables) -> Expr {
    let nested = body.iter().flat_map(|inst| inst.bodies().into_iter().map(move |inside| (inst, inside)));
    nested.fold(Expr::Const(body.len() as i128), |sum, (inst, inside)| {
        let trips = match inst {
            Inst::For(repeat) if repeat.context.is_some() => most_trips(repeat.counter, tables),
            Inst::For(_) | Inst::Loop { .. } => UNKNOWN_TRIPS.into(),
            _ => 1.into(),
        };
        sum + trips * operations(inside, tables)
    })
}

/// A bound on an affine polynomial over all iterations.
fn extreme(poly: &Poly, greatest: bool, tables: &Tables) -> Expr {
    let (varying, invariant) = poly.split_invariant();
    varying.terms().fold(Expr::from(&invariant), |sum, (monomial, coefficient): (&ir::Monomial, i128)| {
        let greatest = greatest == (coefficient > 0);
        let of = |part: &Poly| extreme(part, greatest, tables);
        let bound = match &monomial[0] {
            Atom::Counter(counter) if greatest => of(&tables.counters[counter].last),
            Atom::Counter(counter) => of(&tables.counters[counter].first),
            Atom::Floor(dividend, divisor) => Expr::binary(Binary::Floor, of(dividend), *divisor),
            Atom::Min(x, y) => Expr::binary(Binary::Min, of(x), of(y)),
            Atom::Max(x, y) => Expr::binary(Binary::Max, of(x), of(y)),
            other => other.into(),
        };
        sum + bound * coefficient
    })
}
