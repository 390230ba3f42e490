//! Splits a long loop that accumulates into a few totals, as over the columns of a tall table or over a few long rows.
//!
//! ```text
//! for i < n {                       for s < S { for j { part[s][j] = 0 } }
//!     for j { sum[j] += a[i][j] }   for s < S { for i = s; i < n; i += S { for j { part[s][j] += a[i][j] } } }
//! }                                 for s < S { for j { sum[j] += part[s][j] } }
//! ```
//!
//! The totals alone are too few to keep a GPU busy. Together with the slices they are enough.

use super::Dataflows;
use super::copies::{self, OverCells, iteration_of};
use crate::decline::Result;
use crate::fit::Fit;
use crate::ir::{AccessId, Inst, Op, Operand, Partial, Poly, Scalar, Takes, VarId};
use crate::isl;
use crate::program::Expr;
use crate::scop::{Kind, Node, Reference, Scop, StmtId, Update, ViewId, counter_list};
use std::collections::{BTreeMap, BTreeSet};

/// For each multiprocessor: the threads that the slices and totals should make together.
const THREADS: i128 = 2048;
/// For each multiprocessor: so many totals are enough by themselves, if a block can run along each, and otherwise.
const ENOUGH_ROWS: i128 = 2;
const ENOUGH_COLUMNS: i128 = 32;
const LEAST_SLICES: i128 = 8;
const SHORTEST_SLICE: i128 = 64;
/// Of all parts of one array.
const MOST_ELEMENTS: i128 = 1 << 23;
const MULTIPROCESSORS_IF_EAGER: i128 = 4;
const SLICES_IF_EAGER: i128 = 4;

struct Plan {
    /// The loops around the one that is split.
    outer: Vec<VarId>,
    counter: VarId,
    statements: Vec<StmtId>,
    totals: BTreeMap<ViewId, Vec<Update>>,
    slices: i128,
}

/// Returns whether any loop was split.
pub fn long_sums(scop: &mut Scop<'_>, flows: &Dataflows, fit: &Fit) -> Result<bool> {
    let plans = plans(scop, flows, fit, &scop.order, &[])?;
    plans.iter().try_for_each(|plan| split(scop, plan))?;
    Ok(!plans.is_empty())
}

fn plans(scop: &Scop<'_>, flows: &Dataflows, fit: &Fit, nodes: &[Node], outer: &[VarId]) -> Result<Vec<Plan>> {
    let mut found = Vec::new();
    for node in nodes {
        let Node::Loop { counter, body, .. } = node else { continue };
        let statements = Node::statements(body);
        if let Some(totals) = totals(scop, *counter, &statements) {
            let plan = Plan { outer: outer.to_vec(), counter: *counter, statements, totals, slices: 0 };
            if let Some(slices) = slices(scop, flows, fit, &plan)? {
                found.push(Plan { slices, ..plan });
                continue;
            }
        }
        found.extend(plans(scop, flows, fit, body, &[outer, &[*counter]].concat())?);
    }
    Ok(found)
}

/// `None` unless the loop only updates totals that it does not otherwise touch, in ways that may be reordered.
fn totals(scop: &Scop<'_>, counter: VarId, statements: &[StmtId]) -> Option<BTreeMap<ViewId, Vec<Update>>> {
    let ends = scop.tables.counters.get(&counter)?;
    let is_ordinary = |at: &StmtId| scop.statements[*at].independence.is_none() && !scop.statements[*at].is_search;
    // Only a plain multiple of the counter can be replaced: not the one in `i / 2`.
    let is_replaceable = |subscript: &Poly| {
        let rest = subscript.clone() - Poly::counter(counter) * subscript.coefficient(counter);
        subscript.is_linear_in_counters() && !rest.uses(counter)
    };
    let is_linear = |(_, at): &(AccessId, &Reference)| at.subscripts.iter().flatten().all(is_replaceable);
    let is_box = ends.first.is_invariant() && ends.last.is_invariant();
    if !(is_box && statements.iter().all(is_ordinary) && scop.references_in(statements).iter().all(is_linear)) {
        return None;
    }
    let updates: Vec<Update> = statements.iter().flat_map(|&at| scop.statements[at].updates.clone()).collect();
    let mut totals = BTreeMap::new();
    for (array, references) in scop.references_by_array(statements) {
        if references.iter().all(|(_, at)| !at.is_write()) {
            continue;
        }
        let is_own = |update: &Update| references.iter().any(|(access, _)| *access == update.store);
        let own: Vec<Update> = updates.iter().copied().filter(is_own).collect();
        let (op, ty, view) = (own.first()?.op, scop.region.arrays[array].ty, references[0].1.view);
        // A part of a sum without signs overflows only if the whole does.
        let overflows_alike = |update: &Update| !update.checked || (op == Op::Add && !ty.is_signed());
        let may_reorder = |update: &Update| scop.region.may_reorder(op, ty) && overflows_alike(update);
        let is_total = references.iter().all(|(access, at)| {
            let stays = at.affine_subscripts().is_some_and(|all| !all.iter().any(|subscript| subscript.uses(counter)));
            // The parts are combined whatever the data, so the totals must exist.
            let access = &scop.tables.accesses[*access];
            at.view == view && stays && !access.checked && scop.tables.contexts[access.context].exact
        });
        let is_uniform =
            own.iter().all(|update| (update.op, update.checked) == (op, own[0].checked) && may_reorder(update));
        if !(is_total && is_uniform && references.len() == 2 * own.len() && scop.region.arrays[array].tags.is_empty()) {
            return None;
        }
        totals.insert(view, own);
    }
    Some(totals).filter(|totals| !totals.is_empty())
}

/// `None` if it does not pay. One total is left to the reductions.
fn slices(scop: &Scop<'_>, flows: &Dataflows, fit: &Fit, plan: &Plan) -> Result<Option<i128>> {
    let trips = |counter: VarId| {
        let range = scop.tables.typical_range(&Poly::counter(counter));
        range.high.saturating_sub(range.low).saturating_add(1)
    };
    let stores = plan.totals.values().flatten().map(|update| &scop.references[&update.store]);
    let mut across: BTreeSet<VarId> =
        stores.flat_map(|at| at.subscripts.iter().flatten()).flat_map(Poly::counters).collect();
    let mut in_turn = 1;
    for depth in 1..=plan.outer.len() {
        let counter = plan.outer[depth - 1];
        if across.contains(&counter) && carries_a_flow(scop, flows, &plan.outer[..depth])? {
            across.remove(&counter);
        }
        in_turn = trips(counter).saturating_mul(in_turn);
    }
    let (totals, length) = (across.into_iter().map(trips).fold(1, i128::saturating_mul), trips(plan.counter));
    let runs_along_rows = scop
        .references_in(&plan.statements)
        .iter()
        .all(|(_, at)| at.subscripts.iter().rev().skip(1).flatten().all(|subscript| !subscript.uses(plan.counter)));
    let multiprocessors = if fit.is_eager { MULTIPROCESSORS_IF_EAGER } else { fit.multiprocessors.into() };
    let enough = multiprocessors * if runs_along_rows { ENOUGH_ROWS } else { ENOUGH_COLUMNS };
    if !(2..enough).contains(&totals) || length >= 1 << 40 {
        return Ok(None);
    }
    if fit.is_eager {
        return Ok((length >= SLICES_IF_EAGER * totals).then_some(SLICES_IF_EAGER));
    }
    let elements = plan.totals.keys().map(|&view| elements_of(scop, view)).fold(1, i128::max).saturating_mul(in_turn);
    let most = (THREADS * multiprocessors / totals).min(length / SHORTEST_SLICE).min(MOST_ELEMENTS / elements);
    Ok((most >= LEAST_SLICES).then(|| 1 << most.ilog2()))
}

fn elements_of(scop: &Scop<'_>, view: ViewId) -> i128 {
    let extent = |extent: &Operand| match extent {
        Operand::Const(value) => value.as_integer(),
        Operand::Param(param) => scop.tables.typical_range(&Poly::param(*param)).high,
        _ => i128::MAX,
    };
    scop.region.extents_of(scop.views[view].array).iter().map(extent).fold(1, i128::saturating_mul)
}

/// Whether some value passes between iterations of the last of these loops.
fn carries_a_flow(scop: &Scop<'_>, flows: &Dataflows, counters: &[VarId]) -> Result<bool> {
    let mut inside = scop.live_statements();
    inside.retain(|&statement| scop.statements[statement].counters.starts_with(counters));
    let carried = copies::together(scop, &counters[..counters.len() - 1], &inside)?
        .subtract(copies::together(scop, counters, &inside)?)?;
    for dataflow in flows.values() {
        if !dataflow.flow.copy()?.range_factor_domain()?.is_disjoint(&carried)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn split(scop: &mut Scop<'_>, plan: &Plan) -> Result<()> {
    let (ends, name) = (scop.tables.counters[&plan.counter].clone(), scop.region.vars[plan.counter].name.clone());
    let [slice, step] = ["slice", &name].map(|name| scop.region.new_var(name, Scalar::I64));
    scop.tables.add_counter(slice, 0.into(), (plan.slices - 1).into());
    scop.tables.add_counter(step, 0.into(), (ends.last - &ends.first).floor(plan.slices));
    let value = Poly::counter(step) * plan.slices + Poly::counter(slice) + &ends.first;
    for &statement in &plan.statements {
        replace_counter(scop, statement, plan, [slice, step], &value)?;
    }

    let (counters, mut starts, mut ends) = ([&plan.outer[..], &[slice]].concat(), Vec::new(), Vec::new());
    for (&view, updates) in &plan.totals {
        let stores = scop.elements(updates.iter().map(|update| &scop.references[&update.store]))?;
        let elements = stores.apply_domain(iteration_of(scop, &counters, &plan.statements)?)?.coalesce()?;
        let accesses: Vec<AccessId> = updates.iter().flat_map(|update| [update.load, update.store]).collect();
        let parts = copies::redirect(scop, view, &counters, &accesses)?;
        // A part of a difference is what that takes away, with its sign.
        let update = Update { op: if updates[0].op == Op::Sub { Op::Add } else { updates[0].op }, ..updates[0] };
        if let Some(cells) = OverCells::new(scop, view, &counters, plan.statements[0], elements.copy()?)? {
            starts.push(start(scop, cells, parts, update)?);
        }
        if let Some(cells) = OverCells::new(scop, view, &counters, plan.statements[0], elements)? {
            ends.push(combine(scop, cells, [parts, view], update)?);
        }
    }
    let over_slices = |body| Node::Loop { counter: slice, reversed: false, body };
    let nodes = copies::body_of(&mut scop.order, &plan.outer);
    for node in std::mem::take(nodes) {
        match node {
            Node::Loop { counter, body, .. } if counter == plan.counter => {
                let steps = Node::Loop { counter: step, reversed: false, body };
                let work = [std::mem::take(&mut starts), vec![steps], std::mem::take(&mut ends)].concat();
                nodes.push(over_slices(work));
            }
            other => nodes.push(other),
        }
    }
    Ok(())
}

fn replace_counter(scop: &mut Scop<'_>, statement: StmtId, plan: &Plan, new: [VarId; 2], value: &Poly) -> Result<()> {
    let before = scop.tuple(statement);
    let own = &mut scop.statements[statement];
    own.counters.splice(plan.outer.len()..=plan.outer.len(), new);
    own.derived.push((plan.counter, value.clone()));
    let (old, slice) = (counter_list(&[plan.counter]), counter_list(&new[..1]));
    let (after, slices) = (scop.tuple(statement), plan.slices);
    let moved =
        scop.isl.map(&format!("{before} -> {after} : {old} = {} and 0 <= {slice} < {slices}", Expr::from(value)))?;
    let instances = scop.domain(&[statement])?.apply(moved.copy()?)?;
    if let Some(domain) = isl::parts(&instances)?.pop() {
        scop.statements[statement].domain = domain;
    }
    for reference in scop.references.values_mut().filter(|reference| reference.statement == statement) {
        reference.elements = reference.elements.copy()?.apply_domain(moved.copy()?)?;
        reference.effect = reference.effect.copy()?.apply_domain(moved.copy()?)?;
        for subscript in reference.subscripts.iter_mut().flatten() {
            *subscript =
                subscript.clone() + (value.clone() - Poly::counter(plan.counter)) * subscript.coefficient(plan.counter);
        }
    }
    Ok(())
}

fn start(scop: &mut Scop<'_>, cells: OverCells, parts: ViewId, Update { op, checked, .. }: Update) -> Result<Node> {
    let to = cells.element(scop, parts, Kind::Write)?;
    let value = Operand::Const(Partial { op, checked, takes: Takes::All }.identity(scop.region.arrays[to.array].ty));
    Ok(cells.with_body(scop, vec![Inst::Store { to, value }]))
}

fn combine(scop: &mut Scop<'_>, cells: OverCells, [parts, totals]: [ViewId; 2], update: Update) -> Result<Node> {
    let part = cells.element(scop, parts, Kind::Read)?;
    let (from, to) = (cells.element(scop, totals, Kind::Read)?, cells.element(scop, totals, Kind::Write)?);
    let (ty, span, Update { op, checked, .. }) = (scop.region.arrays[to.array].ty, to.span, update);
    let [value, old, new] = [""; 3].map(|name| scop.region.new_var(name, ty));
    let accesses = from.access.zip(to.access);
    scop.statements[cells.statement].updates.extend(accesses.map(|(load, store)| Update { load, store, op, checked }));
    let body = vec![
        Inst::Load { var: value, from: part },
        Inst::Load { var: old, from },
        Inst::Set { var: new, op, args: vec![Operand::Var(old), Operand::Var(value)], checked, span },
        Inst::Store { to, value: Operand::Var(new) },
    ];
    Ok(cells.with_body(scop, body))
}
