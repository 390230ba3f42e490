//! Gives each iteration of a loop its own copy of a scalar or scratch array that it writes before it reads.
//!
//! Reusing the storage then orders nothing. A new statement hands back the values that are needed after the loop.

use super::{Dataflow, Dataflows, spaces};
use crate::decline::Result;
use crate::ir::{self, AccessId, Element, Inst, Poly, Scalar, VarId};
use crate::isl::{self, UnionMap};
use crate::schedule::{Freedom, Member};
use crate::scop::{Kind, Node, Reference, Scop, Statement, StmtId, View, ViewId, counter_list};
use crate::symbolic::Access;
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
        let private = redirect(scop, view, &nest)?;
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
        let together = iteration.copy()?.apply_range(iteration.copy()?.reverse()?)?;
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
        let together = |counters: &[VarId]| -> Result<UnionMap> {
            let iteration = iteration_of(scop, counters, inside)?;
            Ok(iteration.copy()?.apply_range(iteration.reverse()?)?)
        };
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

/// `Stmt[i] -> [counters]`.
fn iteration_of(scop: &Scop<'_>, counters: &[VarId], statements: &[StmtId]) -> Result<UnionMap> {
    let member = |&counter| Member {
        rows: statements.iter().map(|&at| (at, Poly::counter(counter))).collect(),
        freedom: Freedom::Ordered,
    };
    let members: Vec<Member> = counters.iter().map(member).collect();
    Member::values(&members.iter().collect::<Vec<_>>(), statements, scop)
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

/// Makes the loop's statements use a new local array.
fn redirect(scop: &mut Scop<'_>, view: ViewId, nest: &Nest) -> Result<ViewId> {
    let View { array: shared, expansion, dims } = scop.views[view].clone();
    let ir::Array { name, ty, .. } = scop.region.arrays[shared].clone();
    let array = scop.region.new_local_array(&name, ty, scop.region.extents_of(shared));
    let cells = isl::list((0..dims.len()).map(|dim| format!("x{dim}")));
    let private = scop.views.push(View { array, expansion: nest.counters.clone(), dims });
    let subscripts =
        |counters: &[VarId]| [counter_list(counters), cells.clone()].join(", ").trim_matches([',', ' ']).to_owned();
    for &statement in &nest.users {
        let (tuple, from, to) = (scop.tuple(statement), subscripts(&expansion), subscripts(&nest.counters));
        let moved =
            scop.isl.map(&format!("[{tuple} -> V{}[{from}]] -> [{tuple} -> V{}[{to}]]", view.raw(), private.raw()))?;
        let Statement { body, accesses, .. } = &mut scop.statements[statement];
        ir::walk_mut(body, &mut |inst| {
            inst.element_mut().into_iter().filter(|at| at.array == shared).for_each(|at| at.array = array)
        });
        for (_, reference) in
            scop.references.iter_mut().filter(|(access, at)| at.view == view && accesses.contains(access))
        {
            reference.view = private;
            reference
                .subscripts
                .splice(..expansion.len(), nest.counters.iter().map(|&counter| Some(Poly::counter(counter))));
            reference.elements = reference.elements.copy()?.wrap()?.apply(moved.copy()?)?.unwrap()?;
            reference.effect = reference.effect.copy()?.wrap()?.apply(moved.copy()?)?.unwrap()?;
        }
    }
    Ok(private)
}

/// Adds `shared[x] = private[counters][x]` at the end of the loop's body, for the pairs in `handed_back`.
fn add_copy_back(
    scop: &mut Scop<'_>,
    private: ViewId,
    shared: ViewId,
    nest: &Nest,
    handed_back: UnionMap,
) -> Result<()> {
    let cells: Vec<VarId> = scop.views[shared].dims.iter().map(|_| scop.region.new_var("cell", Scalar::I64)).collect();
    let (statement, counters) = (scop.statements.next_idx(), [&nest.counters[..], &cells].concat());
    let element = counter_list(&[&scop.views[shared].expansion[..], &cells].concat());
    let (iteration, instance) = (counter_list(&nest.counters), counter_list(&counters));
    let as_instance = scop.isl.map(&format!(
        "[[{iteration}] -> V{}[{element}]] -> S{}[{instance}]",
        shared.raw(),
        statement.raw()
    ))?;
    let Some(domain) = isl::parts(&handed_back.wrap()?.apply(as_instance)?)?.pop() else { return Ok(()) };
    scop.statements.push(Statement {
        counters,
        domain: domain.coalesce()?,
        body: Vec::new(),
        accesses: Vec::new(),
        updates: Vec::new(),
        independence: None,
        is_search: false,
    });

    let model: AccessId = scop.statements[nest.users[0]].accesses[0];
    let mut element = |view: ViewId, kind: Kind| -> Result<Element> {
        let View { array, expansion, .. } = scop.views[view].clone();
        let access = scop.tables.accesses.push(Access { checked: false, ..scop.tables.accesses[model].clone() });
        let subscripts = expansion.iter().chain(&cells).map(|&counter| Some(Poly::counter(counter))).collect();
        let location = (view, subscripts);
        let elements = scop.relation(statement, &location, &[], "true")?;
        scop.references.insert(
            access,
            Reference { statement, view, subscripts: location.1, kind, effect: elements.copy()?, elements },
        );
        scop.statements[statement].accesses.push(access);
        Ok(Element { array, index: Vec::new(), span: scop.tables.accesses[model].span, access: Some(access) })
    };
    let (from, to) = (element(private, Kind::Read)?, element(shared, Kind::Write)?);
    let var = scop.region.new_var("", scop.region.arrays[to.array].ty);
    scop.statements[statement].body = vec![Inst::Load { var, from }, Inst::Store { to, value: ir::Operand::Var(var) }];
    let node = cells.iter().rfold(Node::Statement(statement), |inner, &counter| Node::Loop {
        counter,
        reversed: false,
        body: vec![inner],
    });
    append(&mut scop.order, &nest.counters, node);
    Ok(())
}

fn append(nodes: &mut Vec<Node>, path: &[VarId], new: Node) {
    let inner = nodes.iter_mut().find_map(|node| match node {
        Node::Loop { counter, body, .. } if Some(&*counter) == path.first() => Some(body),
        _ => None,
    });
    match inner {
        Some(body) => append(body, &path[1..], new),
        None => nodes.push(new),
    }
}
