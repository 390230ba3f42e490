//! Copies what a loop reads ahead of its own writes, so that it need not wait to overwrite that.
//!
//! In `for i { for k in i + 1..n { b[i] += a[k] * b[k] } }` each `b[k]` is read before the loop changes it. That alone keeps
//! the iterations in order. With the reads going to a snapshot of `b`, they are parallel.

use super::copies::{self, iteration_of};
use super::{Dataflows, spaces};
use crate::decline::Result;
use crate::ir::{AccessId, Atom, Poly, VarId};
use crate::isl::{Set, UnionMap};
use crate::program::Expr;
use crate::scop::{Node, Reference, Scop, StmtId, ViewId};
use crate::target::Switches;
use std::collections::BTreeSet;

/// The reads of one view in one loop.
struct Plan {
    view: ViewId,
    /// From the outermost loop to that one.
    counters: Vec<VarId>,
    reads: Vec<AccessId>,
}

/// Returns whether any snapshot was made.
pub fn reads_ahead(scop: &mut Scop<'_>, flows: &Dataflows, switches: &Switches) -> Result<bool> {
    let plans = plans(scop, flows, (&scop.order, &[]), switches)?;
    for Plan { view, counters, reads } in &plans {
        let (outer, model) = (&counters[..counters.len() - 1], scop.references[&reads[0]].statement);
        let readers: Vec<StmtId> = reads.iter().map(|access| scop.references[access].statement).collect();
        let read = scop.elements(reads.iter().map(|access| &scop.references[access]))?;
        let elements = read.apply_domain(iteration_of(scop, outer, &readers)?)?.coalesce()?;
        let snapshot = copies::redirect(scop, *view, outer, reads)?;
        let copy = copies::statement(scop, [*view, snapshot], outer, model, elements)?;
        let body = copies::body_of(&mut scop.order, outer);
        let position =
            body.iter().position(|node| matches!(node, Node::Loop { counter, .. } if Some(counter) == counters.last()));
        body.splice(position.unwrap_or(0)..position.unwrap_or(0), copy);
    }
    Ok(!plans.is_empty())
}

/// For the outermost loops that snapshots would make parallel.
fn plans(
    scop: &Scop<'_>,
    flows: &Dataflows,
    (nodes, outer): (&[Node], &[VarId]),
    switches: &Switches,
) -> Result<Vec<Plan>> {
    let mut found = Vec::new();
    for node in nodes {
        let Node::Loop { counter, body, .. } = node else { continue };
        let counters = [outer, &[*counter]].concat();
        let inside = Node::statements(body);
        // A copy costs memory and a launch. A general program makes one only where no loop would be parallel without, or
        // on a CPU, where each element of it is read many times.
        let is_alone = |&statement: &StmtId| scop.statements[statement].counters == [*counter];
        let is_repeated = |read: &Reference| {
            !read.is_write()
                && scop.statements[read.statement].counters.len() > outer.len() + read.subscripts.len().max(2)
        };
        if scop.tables.params.fit.is_some() || inside.iter().all(is_alone) {
            match of_loop(scop, flows, &counters, &inside)? {
                Some(plans) => found.extend(plans),
                None => found.extend(plans(scop, flows, (body, &counters), switches)?),
            }
        } else if switches.grows_for_speed && scop.references_in(&inside).iter().any(|(_, at)| is_repeated(at)) {
            let pays = |plan: &Plan| plan.reads.iter().any(|access| is_repeated(&scop.references[access]));
            let plans = of_loop(scop, flows, &counters, &inside)?;
            found.extend(plans.filter(|plans| plans.iter().all(pays)).into_iter().flatten());
        }
    }
    Ok(found)
}

/// `None` if the loop would be sequential anyway.
fn of_loop(scop: &Scop<'_>, flows: &Dataflows, counters: &[VarId], inside: &[StmtId]) -> Result<Option<Vec<Plan>>> {
    let together = |counters| copies::together(scop, counters, inside);
    let in_one_run = together(&counters[..counters.len() - 1])?.intersect_params(natural_offsets(scop, inside)?)?;
    let carried = in_one_run.copy()?.subtract(together(counters)?)?;
    let values = flows.values().map(|of| Ok(of.flow.copy()?.union(of.output.copy()?)?.range_factor_domain()?));
    let values = scop.isl.union(values)?.intersect(in_one_run.copy()?)?;
    let mut followers = None;
    if !values.is_disjoint(&carried)? {
        followers = Followers::unless_in_a_cycle(scop, inside, &values, &carried)?;
        if followers.is_none() {
            return Ok(None);
        }
    }
    let (references, mut plans) = (scop.references_in(inside), Vec::new());
    for (&view, dataflow) in flows {
        let of_view = || references.iter().filter(|(_, at)| at.view == view);
        let written_by = scop.elements(of_view().map(|(_, at)| *at).filter(|at| at.is_write()))?.reverse()?;
        // `Stmt[j] -> View[x]`: the reads of what the same run of the loop may have written.
        let sources = dataflow.flow.copy()?.intersect_domain(spaces(scop, inside)?)?.uncurry()?;
        let fresh = sources.intersect_domain(in_one_run.copy()?.wrap()?)?.domain_factor_range()?;
        let mut reads = Vec::new();
        for &(access, read) in of_view().filter(|(_, at)| !at.is_write()) {
            let mut meetings = read.elements.copy()?.apply_range(written_by.copy()?)?;
            if let Some(followers) = &followers {
                meetings = meetings.intersect_range(spaces(scop, &followers.leading_to(read.statement))?)?;
            }
            if meetings.is_disjoint(&carried)? || (followers.is_some() && !read.elements.is_disjoint(&fresh)?) {
                continue;
            }
            if !may_be_redirected(scop, access, read) || !read.elements.is_disjoint(&fresh)? {
                return Ok(None);
            }
            reads.push(access);
        }
        plans.extend((!reads.is_empty()).then(|| Plan { view, counters: counters.to_vec(), reads }));
    }
    Ok(Some(plans))
}

/// The pairs of statements of a single loop of which the second needs values of the first, by any number of steps.
///
/// Such a loop can be split into one for each statement. Only a read that would close a cycle then needs a snapshot.
struct Followers(BTreeSet<(StmtId, StmtId)>);

impl Followers {
    const MOST_STATEMENTS: usize = 8;

    /// `None` if some value comes back to its statement in a later iteration.
    fn unless_in_a_cycle(
        scop: &Scop<'_>,
        inside: &[StmtId],
        values: &UnionMap,
        carried: &UnionMap,
    ) -> Result<Option<Self>> {
        if inside.len() > Self::MOST_STATEMENTS || inside.iter().any(|&at| scop.statements[at].counters.len() > 1) {
            return Ok(None);
        }
        let (mut pairs, mut across) = (BTreeSet::from_iter(inside.iter().map(|&at| (at, at))), Vec::new());
        for (&from, &to) in inside.iter().flat_map(|from| inside.iter().map(move |to| (from, to))) {
            let own = values.copy()?.intersect_domain(spaces(scop, &[from])?)?.intersect_range(spaces(scop, &[to])?)?;
            pairs.extend((!own.is_empty()?).then_some((from, to)));
            across.extend((!own.is_disjoint(carried)?).then_some((from, to)));
        }
        for &middle in inside {
            let ends = |end: fn((StmtId, StmtId)) -> (StmtId, StmtId)| {
                pairs
                    .iter()
                    .copied()
                    .map(end)
                    .filter(|(_, other)| *other == middle)
                    .map(|(own, _)| own)
                    .collect::<Vec<_>>()
            };
            let (before, after) = (ends(|pair| pair), ends(|(from, to)| (to, from)));
            pairs.extend(before.iter().flat_map(|&from| after.iter().map(move |&to| (from, to))));
        }
        Ok(across.iter().all(|&(from, to)| !pairs.contains(&(to, from))).then_some(Self(pairs)))
    }

    /// With the statement itself.
    fn leading_to(&self, statement: StmtId) -> Vec<StmtId> {
        self.0.iter().filter(|(_, to)| *to == statement).map(|(from, _)| *from).collect()
    }
}

/// The parameters for which none that has no sign, and that is in a subscript of these statements, is negative.
fn natural_offsets(scop: &Scop<'_>, statements: &[StmtId]) -> Result<Set> {
    let mut constraints = String::from(" : true");
    for subscript in scop.references_in(statements).iter().flat_map(|(_, at)| &at.subscripts).flatten() {
        subscript.for_each_atom(&mut |atom| match *atom {
            Atom::Param(param) if scop.tables.range(&Poly::param(param)).low >= 0 => {
                constraints += &format!(" and {} >= 0", Expr::from(param));
            }
            _ => {}
        });
    }
    scop.isl.set(&constraints)
}

fn may_be_redirected(scop: &Scop<'_>, access: AccessId, read: &Reference) -> bool {
    let (array, statement) = (scop.array_of(read), &scop.statements[read.statement]);
    let context = &scop.tables.contexts[scop.tables.accesses[access].context];
    let has_one_view = scop.views.iter().filter(|view| view.array == array).count() == 1;
    // The snapshot copies all that the read may touch, so that must exist whatever the data.
    let is_sure = context.exact && read.affine_subscripts().is_some() && !scop.tables.accesses[access].checked;
    let is_plain =
        !scop.region.is_local(array) && scop.region.arrays[array].tags.is_empty() && !statement.is_independent();
    // The instance's own stores come after it, or miss it.
    let is_first = scop
        .references_in(&[read.statement])
        .iter()
        .take_while(|(other, _)| *other != access)
        .all(|(_, at)| !at.is_write() || at.view != read.view);
    has_one_view && is_sure && is_plain && is_first && context.counters.len() == statement.counters.len()
}
