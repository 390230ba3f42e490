//! Guesses that the sizes keep a loop's iterations apart, where they do for some long loops and not for others.
//!
//! In `for i in 0..n { x[to + i] = x[from + i] }` that is so unless the two ranges overlap. A guard tests it at each call.

use super::{OfArray, copies};
use crate::decline::Result;
use crate::ir::{ArrayId, Poly, VarId};
use crate::isl::{self, Set};
use crate::program::{Binary, Expr, Guard, Objection, Test};
use crate::scop::{Node, Reference, Scop, StmtId};
use std::collections::BTreeMap;

/// A guess must hold for some sizes at which the loop has more iterations than this.
const LONG: i128 = 64;
/// And at which the long loops inside it have more than this.
const LONG_INSIDE: i128 = 8;
/// Of the set of sizes that a guard tests.
const MOST_PIECES: i32 = 24;

/// Drops the dependences that the guesses rule out, and returns their guards.
pub fn apart(scop: &Scop<'_>, dependences: &mut BTreeMap<ArrayId, OfArray>) -> Result<Vec<Guard>> {
    let mut guards = Vec::new();
    for node in &scop.order {
        let Node::Loop { counter, body, .. } = node else { continue };
        let statements = Node::statements(body);
        if !has_offsets_by_sizes(scop, &statements) {
            continue;
        }
        let carried =
            copies::together(scop, &[], &statements)?.subtract(copies::together(scop, &[*counter], &statements)?)?;
        // A single value is left to the reductions.
        let mut of_arrays: Vec<_> =
            dependences.iter_mut().filter(|(array, _)| !scop.region.extents_of(**array).is_empty()).collect();
        let pairs = of_arrays.iter().flat_map(|(_, of)| [&of.flow, &of.false_, &of.forced]);
        let pairs = scop.isl.union(pairs.map(|pairs| Ok(pairs.copy()?.intersect(carried.copy()?)?)))?;
        let conflicting = pairs.params()?.coalesce()?;
        if conflicting.is_empty()? || conflicting.n_basic_set()? > MOST_PIECES {
            continue;
        }
        if sizes_of_long_loops(scop, *counter, &statements)?.is_subset(&conflicting)? {
            continue;
        }
        let conflicts = scop.isl.test(conflicting, &scop.isl.set(" : ")?)?;
        let span = scop.statements[statements[0]].accesses.first().map(|&access| scop.tables.accesses[access].span);
        guards.push(Guard {
            test: Test::Holds(Expr::binary(Binary::Eq, conflicts, 0)),
            objection: Objection::Guess,
            span,
        });
        for pairs in of_arrays.iter_mut().flat_map(|(_, of)| [&mut of.flow, &mut of.false_, &mut of.forced]) {
            *pairs = pairs.copy()?.subtract(carried.copy()?)?;
        }
    }
    Ok(guards)
}

/// Whether a store and another access of its array lie a distance apart that depends on the sizes.
pub fn has_offsets_by_sizes(scop: &Scop<'_>, statements: &[StmtId]) -> bool {
    let is_offset = |(x, y): (&Option<Poly>, &Option<Poly>)| {
        x.clone().zip(y.as_ref()).is_some_and(|(x, y)| (x - y).split_invariant().1.as_constant().is_none())
    };
    let are_offset = |store: &Reference, other: &Reference| {
        store.is_write() && store.view == other.view && store.subscripts.iter().zip(&other.subscripts).any(is_offset)
    };
    let by_array = scop.references_by_array(statements);
    by_array.values().any(|all| all.iter().any(|(_, store)| all.iter().any(|(_, other)| are_offset(store, other))))
}

/// The parameters for which the statements that have most loops run far along each.
fn sizes_of_long_loops(scop: &Scop<'_>, outermost: VarId, statements: &[StmtId]) -> Result<Set> {
    let mut sizes = scop.isl.set(" : ")?;
    for &statement in statements {
        let counters = &scop.statements[statement].counters;
        let may_be_long = |counter: VarId| {
            let range = scop.tables.counters.contains_key(&counter).then(|| scop.tables.range(&Poly::counter(counter)));
            range.is_some_and(|range| range.high.saturating_sub(range.low) >= LONG)
        };
        let far: String = (counters.iter().enumerate().filter(|(_, counter)| may_be_long(**counter)))
            .map(|(at, &counter)| {
                format!(" and to{at} >= from{at} + {}", if counter == outermost { LONG } else { LONG_INSIDE })
            })
            .collect();
        let [from, to] = ["from", "to"].map(|name| isl::list((0..counters.len()).map(|at| format!("{name}{at}"))));
        let pairs = scop.isl.map(&format!("S{0}[{from}] -> S{0}[{to}] : true{far}", statement.raw()))?;
        let domain = scop.domain(&[statement])?;
        let own = pairs.intersect_domain(domain.copy()?)?.intersect_range(domain)?.params()?;
        // A statement that runs only at one end, or only where another does not, has no say.
        let both = sizes.copy()?.intersect(own)?;
        if !both.is_empty()? {
            sizes = both;
        }
    }
    Ok(sizes)
}
