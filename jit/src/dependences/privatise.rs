//! Gives each iteration of a loop its own copy of a scalar or scratch array that it writes before it reads.
//!
//! Reusing the storage then orders nothing. A new statement hands back the values that are needed after the loop.

use super::copies::{self, iteration_of};
use super::{Dataflow, Dataflows, spaces};
use crate::decline::Result;
use crate::ir::{AccessId, VarId};
use crate::isl::UnionMap;
use crate::scop::{Kind, Node, Reference, Scop, StmtId, ViewId};
use crate::target::Switches;
use std::collections::BTreeSet;

/// A loop, and those statements in it that use the array.
struct Nest {
    /// From the outermost loop to this one.
    counters: Vec<VarId>,
    users: Vec<StmtId>,
}

/// Returns whether anything was privatised.
pub fn reused_arrays(scop: &mut Scop<'_>, flows: &Dataflows, switches: &Switches) -> Result<bool> {
    let mut plans = Vec::new();
    for (&view, dataflow) in flows {
        if scop.views.iter().filter(|other| other.array == scop.views[view].array).count() == 1 {
            let nests = Finder { scop, flows, view, switches }.nests(&scop.order, &[])?;
            for nest in nests {
                plans.push((view, handed_back(scop, view, dataflow, &nest)?, nest));
            }
        }
    }
    let changed = !plans.is_empty();
    for (view, handed_back, nest) in plans {
        let accesses: Vec<AccessId> = scop
            .references_in(&nest.users)
            .into_iter()
            .filter(|(_, at)| at.view == view)
            .map(|(access, _)| access)
            .collect();
        let private = copies::redirect(scop, view, &nest.counters, &accesses)?;
        add_copy_back(scop, private, view, &nest, handed_back)?;
    }
    Ok(changed)
}

struct Finder<'a> {
    scop: &'a Scop<'a>,
    flows: &'a Dataflows,
    view: ViewId,
    switches: &'a Switches,
}

impl Finder<'_> {
    /// The deepest loops that will do; an outer loop is taken if inner ones leave some of its uses out.
    fn nests(&self, nodes: &[Node], outer: &[VarId]) -> Result<Vec<Nest>> {
        let mut found = Vec::new();
        for node in nodes {
            let Node::Loop { counter, body, .. } = node else { continue };
            let (counters, inside) = ([outer, &[*counter]].concat(), Node::statements(body));
            let users: BTreeSet<StmtId> =
                references(self.scop, self.view, &inside).iter().map(|at| at.statement).collect();
            if users.is_empty() {
                continue;
            }
            let deeper = self.nests(body, &counters)?;
            let nest = Nest { counters, users: users.into_iter().collect() };
            let all_deeper = deeper.iter().map(|nest| nest.users.len()).sum::<usize>() == nest.users.len();
            if !all_deeper && self.is_private(&nest, &inside)? { found.push(nest) } else { found.extend(deeper) }
        }
        Ok(found)
    }

    fn is_private(&self, nest: &Nest, inside: &[StmtId]) -> Result<bool> {
        let (scop, dataflow) = (self.scop, &self.flows[&self.view]);
        let references = references(scop, self.view, &nest.users);
        let counter = nest.counters[nest.counters.len() - 1];
        let is_reused =
            |write: &&Reference| write.affine_subscripts().is_some_and(|all| !all.iter().any(|at| at.uses(counter)));
        let writes: Vec<&Reference> = references.iter().copied().filter(|reference| reference.is_write()).collect();
        let users = spaces(scop, &nest.users)?;
        if writes.is_empty()
            || !writes.iter().all(is_reused)
            || !dataflow.unwritten.copy()?.intersect_domain(users.copy()?)?.is_empty()?
        {
            return Ok(false);
        }
        let iteration = iteration_of(scop, &nest.counters, &nest.users)?;
        let together = copies::together(scop, &nest.counters, &nest.users)?;
        if !dataflow.flow.copy()?.range_factor_domain()?.intersect_range(users)?.is_subset(&together)? {
            return Ok(false);
        }
        // What is handed back must have been written, whatever the data.
        let per_iteration = |elements: UnionMap| elements.apply_domain(iteration.copy()?);
        let sure = per_iteration(scop.effects(writes.iter().copied(), Kind::Write)?)?;
        if !per_iteration(scop.elements(writes)?)?.is_subset(&sure)? {
            return Ok(false);
        }
        let is_scalar = scop.views[self.view].dims.is_empty();
        Ok(is_scalar || (self.switches.privatise_arrays && !self.is_sequential_anyway(nest, inside)?))
    }

    /// Copies of a whole array cost memory, which buys nothing in a loop that passes values between its iterations.
    fn is_sequential_anyway(&self, nest: &Nest, inside: &[StmtId]) -> Result<bool> {
        let (scop, depth) = (self.scop, nest.counters.len());
        let together = |counters| copies::together(scop, counters, inside);
        let flows =
            scop.isl.union(self.flows.values().map(|dataflow| Ok(dataflow.flow.copy()?.range_factor_domain()?)))?;
        let carried = flows.intersect(together(&nest.counters[..depth - 1])?)?.subtract(together(&nest.counters)?)?;
        // A total that depends only on itself can be split off.
        let bystanders = inside.iter().filter(|statement| !nest.users.contains(statement));
        let own_totals = scop.isl.union(
            bystanders.map(|&at| Ok(UnionMap::from_domain_and_range(spaces(scop, &[at])?, spaces(scop, &[at])?)?)),
        )?;
        Ok(!carried.is_subset(&own_totals)?)
    }
}

fn references<'a>(scop: &'a Scop<'_>, view: ViewId, statements: &[StmtId]) -> Vec<&'a Reference> {
    scop.references_in(statements).into_iter().map(|(_, reference)| reference).filter(|at| at.view == view).collect()
}

/// `[counters] -> View[x]`: what an iteration writes that is read after the loop.
fn handed_back(scop: &Scop<'_>, view: ViewId, dataflow: &Dataflow, nest: &Nest) -> Result<UnionMap> {
    let users = spaces(scop, &nest.users)?;
    let outside_reads =
        scop.elements(references(scop, view, &scop.live_statements()))?.subtract_domain(users.copy()?)?;
    let mut needed = dataflow.flow.copy()?.intersect_range(outside_reads.wrap()?)?.range_factor_range()?;
    if !scop.region.is_local(scop.views[view].array) {
        needed = needed.union(dataflow.last_writes.copy()?)?;
    }
    Ok(needed.intersect_domain(users)?.apply_domain(iteration_of(scop, &nest.counters, &nest.users)?)?.coalesce()?)
}

/// Adds `shared[x] = private[counters][x]` at the end of the loop's body, for the pairs in `handed_back`.
fn add_copy_back(
    scop: &mut Scop<'_>,
    private: ViewId,
    shared: ViewId,
    nest: &Nest,
    handed_back: UnionMap,
) -> Result<()> {
    let Some(node) = copies::statement(scop, [private, shared], &nest.counters, nest.users[0], handed_back)? else {
        return Ok(());
    };
    copies::body_of(&mut scop.order, &nest.counters).push(node);
    Ok(())
}
