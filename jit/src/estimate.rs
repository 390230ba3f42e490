//! How much work a call is, found without isl: small loops must never wait for the compiler.

use crate::ir::{self, ArrayId, Atom, For, Inst, Operand, ParamId, Poly, Region, Storage, VarId};
use crate::program::{Binary, Captures, Expr, Param, Values};
use crate::scop::{Scop, StmtId};
use crate::symbolic::Tables;
use offload_descriptor::{CaptureId, IndexVec};
use std::collections::BTreeSet;

/// What a loop whose length depends on data is taken for.
pub const UNKNOWN_TRIPS: i128 = 16;
/// The most that a loop is taken for if it may be left early. An outermost one is then still long enough to be timed.
const LIKELY_OUTER_TRIPS: i128 = 1 << 16;
const LIKELY_INNER_TRIPS: i128 = 256;
/// To fill an array takes about so many for each element.
const OPERATIONS_PER_ELEMENT: i128 = 4;

#[derive(Clone, Debug)]
pub struct Estimate {
    params: IndexVec<ParamId, Param>,
    likely: Expr,
    /// `None` if it is the same.
    sure: Option<Expr>,
    captures: Vec<CaptureId>,
}

/// Scalar operations, loads and stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operations {
    /// With every branch as taken, and a guess for each loop whose end depends on data.
    pub likely: u64,
    /// With no branch as taken, and each such loop as running once.
    pub sure: u64,
}

/// What is assumed where the data decides.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guess {
    /// No counted loop is left early.
    Longest,
    Likely,
    Shortest,
}

impl Estimate {
    pub(crate) fn new(region: &Region, tables: Tables) -> Self {
        let [mut likely, mut sure] = [Guess::Likely, Guess::Shortest]
            .map(|guess| Count { tables: &tables, guess, counts: &|_| true }.of(&region.body));
        if let filling @ Expr::Binary(..) = filled_by_data(region, &tables) {
            likely = Expr::binary(Binary::Max, likely, filling);
        }
        let mut params = tables.params.list;
        crate::program::prune(&mut params, &mut [&mut likely, &mut sure]);
        let captures = region.buffers.iter().filter_map(|buffer| match buffer.storage {
            Storage::Capture(capture) => Some(capture),
            Storage::Local => None,
        });
        Self { params, sure: (sure != likely).then_some(sure), likely, captures: captures.collect() }
    }

    /// All that the count depends on.
    pub fn params(&self) -> impl Iterator<Item = &Param> {
        self.params.iter()
    }

    /// The captures that the region uses.
    pub fn captures(&self) -> &[CaptureId] {
        &self.captures
    }

    pub fn operations(&self, captures: &impl Captures) -> Operations {
        let values = Values::new(&self.params, captures);
        let count = |expr: &Expr| {
            let count = values.as_ref().and_then(|values| values.evaluate(expr));
            count.and_then(|count| u64::try_from(count).ok()).unwrap_or(u64::MAX)
        };
        let likely = count(&self.likely);
        Operations { likely, sure: self.sure.as_ref().map_or(likely, count) }
    }
}

/// What it takes to fill the captured arrays that are stored in loops whose bounds come from data. A guess at those loops'
/// trips says nothing of how large the call is.
fn filled_by_data(region: &Region, tables: &Tables) -> Expr {
    let is_by_data =
        |inst: &Inst| matches!(inst, Inst::For(repeat) if repeat.context.is_none() && !ir::breaks_out(&repeat.body));
    let stored = |inst: &Inst| if is_by_data(inst) { ir::written(std::slice::from_ref(inst)) } else { BTreeSet::new() };
    let arrays: BTreeSet<ArrayId> = ir::collect(&region.body, stored);
    let extent = |extent: &Operand| match *extent {
        Operand::Param(param) if tables.params.list[param].ty.is_integer() => Expr::from(param),
        _ => 1.into(),
    };
    let length = |array| region.extents_of(array).iter().map(extent).fold(Expr::Const(1), |all, each| all * each);
    let lengths = arrays.into_iter().filter(|&array| !region.is_local(array)).map(length);
    lengths.fold(Expr::Const(0), |sum, length| sum + length * OPERATIONS_PER_ELEMENT)
}

/// How often all instances of these statements run an instruction that `counts`, if no counted loop is left early.
pub(crate) fn of_statements(scop: &Scop<'_>, statements: &[StmtId], counts: &dyn Fn(&Inst) -> bool) -> Expr {
    let count = Count { tables: &scop.tables, guess: Guess::Longest, counts };
    let of_statement = |&id: &StmtId| {
        let statement = &scop.statements[id];
        // A statement that hands a private array back has counters of its own, which are left out.
        let counters = statement.counters.iter().filter(|counter| scop.tables.counters.contains_key(counter));
        let trips = counters.map(|&counter| most_trips(counter, &scop.tables));
        trips.fold(count.of(&statement.body), |product, trips| product * trips)
    };
    statements.iter().map(of_statement).fold(Expr::Const(0), |sum, operations| sum + operations)
}

struct Count<'a> {
    tables: &'a Tables,
    guess: Guess,
    counts: &'a dyn Fn(&Inst) -> bool,
}

impl Count<'_> {
    fn of(&self, body: &[Inst]) -> Expr {
        let own = body.iter().filter(|inst| (self.counts)(inst)).count();
        let nested = body.iter().flat_map(|inst| inst.bodies().into_iter().map(move |inside| (inst, inside)));
        nested.fold(Expr::Const(own as i128), |sum, (inst, inside)| sum + self.times(inst) * self.of(inside))
    }

    /// How often a list of instructions directly inside `inst` runs.
    fn times(&self, inst: &Inst) -> Expr {
        match (inst, self.guess) {
            (Inst::For(repeat), _) if repeat.context.is_some() => self.trips(repeat),
            (Inst::If { .. }, Guess::Shortest) => 0.into(),
            (Inst::For(_) | Inst::Loop { .. }, Guess::Longest | Guess::Likely) => UNKNOWN_TRIPS.into(),
            _ => 1.into(),
        }
    }

    fn trips(&self, repeat: &For) -> Expr {
        let all = most_trips(repeat.counter, self.tables);
        if repeat.until.is_none() && !ir::breaks_out(&repeat.body) {
            return all;
        }
        let is_outermost = repeat.context.is_some_and(|context| self.tables.contexts[context].counters.len() == 1);
        match self.guess {
            Guess::Longest => all,
            Guess::Likely => {
                Expr::binary(Binary::Min, all, if is_outermost { LIKELY_OUTER_TRIPS } else { LIKELY_INNER_TRIPS })
            }
            Guess::Shortest => Expr::binary(Binary::Min, all, 1),
        }
    }
}

fn most_trips(counter: VarId, tables: &Tables) -> Expr {
    let counter = &tables.counters[&counter];
    Expr::binary(Binary::Max, extreme(&(counter.last.clone() - &counter.first + 1), true, tables), 0)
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
