//! Dataflow between statement instances, and the rewrites that remove needless dependences.

mod copies;
mod dead;
mod guesses;
mod privatise;
mod slices;
mod snapshots;

use crate::decline::Result;
use crate::ir::{AccessId, ArrayId, Independence};
use crate::isl::{UnionMap, UnionSet};
use crate::program::Guard;
use crate::schedule::Tree;
use crate::scop::{Kind, Node, Reference, Scop, StmtId, ViewId, counter_list};
use crate::target::Switches;
use isl_rs::{Schedule, UnionAccessInfo};
use std::collections::{BTreeMap, BTreeSet};

pub struct Dependences {
    pub of: BTreeMap<ArrayId, OfArray>,
    /// The reads that may see what an array held before the region.
    pub live_in: BTreeSet<AccessId>,
    /// The sizes for which there are no more dependences than these.
    pub guesses: Vec<Guard>,
}

/// Each relation is `Stmt[i] -> Stmt[j]`, from the earlier instance to the later.
pub struct OfArray {
    /// A write, and a read of its value.
    pub flow: UnionMap,
    /// A read or write, and the write that replaces that value.
    pub false_: UnionMap,
    /// Two accesses, one a write, in different views: any two of their elements may be the same.
    pub forced: UnionMap,
}

impl Dependences {
    /// The pairs whose order a schedule must keep, leaving out those of some arrays.
    pub fn except(&self, scop: &Scop<'_>, arrays: &[ArrayId]) -> Result<UnionMap> {
        let kept = self.of.iter().filter(|(array, _)| !arrays.contains(array));
        let parts = kept.flat_map(|(_, pairs)| [&pairs.flow, &pairs.false_, &pairs.forced]);
        // Most false dependences repeat a flow, and each piece costs the scheduler time.
        let mut all = scop.isl.map("")?;
        for pairs in parts {
            let maps = pairs.get_map_list()?;
            for at in 0..maps.size()? {
                let pieces = maps.get_at(at)?.get_basic_map_list()?;
                for at in 0..pieces.size()? {
                    let piece = UnionMap::from_basic_map(pieces.get_at(at)?)?;
                    if !piece.is_subset(&all)? {
                        all = all.union(piece)?;
                    }
                }
            }
        }
        Ok(all)
    }
}

/// `Stmt[i] -> Stmt[j]`: the pairs, in order, that touch one element of an array with one view, one by writing.
pub fn conflicts(scop: &Scop<'_>, array: ArrayId) -> Result<UnionMap> {
    let references = scop.references_by_array(&scop.live_statements()).remove(&array).unwrap_or_default();
    let references: Vec<&Reference> = references.into_iter().map(|(_, reference)| reference).collect();
    let writes = scop.elements(references.iter().copied().filter(|reference| reference.is_write()))?;
    let pairs = writes.apply_range(scop.elements(references.iter().copied())?.reverse()?)?;
    let order = order_of(scop, &references)?.get_map()?;
    Ok(pairs.copy()?.reverse()?.union(pairs)?.intersect(order.copy()?.lex_lt_union_map(order)?)?.coalesce()?)
}

/// The flow of values through one view that the region writes.
struct Dataflow {
    /// `Stmt[i] -> [Stmt[j] -> View[x]]`: instance `j` may read the `x` that instance `i` wrote.
    flow: UnionMap,
    /// `Stmt[j] -> View[x]`: reads that may come before any write.
    unwritten: UnionMap,
    /// `Stmt[i] -> [Stmt[j] -> View[x]]`: instance `j` may write the `x` that instance `i` wrote.
    output: UnionMap,
    /// `Stmt[i] -> View[x]`: writes that nothing surely replaces.
    last_writes: UnionMap,
}

type Dataflows = BTreeMap<ViewId, Dataflow>;

pub fn analyse(scop: &mut Scop<'_>, switches: &Switches) -> Result<Dependences> {
    dead::drop_empty_statements(scop)?;
    let mut flows = dataflows(scop)?;
    let live_in = live_in(scop, &flows)?;
    if switches.expands_collectives && snapshots::reads_ahead(scop, &flows, switches)? {
        flows = dataflows(scop)?;
    }
    if privatise::reused_arrays(scop, &flows, switches)? {
        flows = dataflows(scop)?;
    }
    if let Some(fit) = scop.tables.params.fit.clone()
        && slices::long_sums(scop, &flows, &fit)?
    {
        flows = dataflows(scop)?;
    }
    // Each round can leave the sources of what it removed without a reader.
    for _ in 0..dead::MAX_ROUNDS {
        if !dead::remove_iterations(scop, &flows)? {
            break;
        }
        flows = dataflows(scop)?;
    }

    let mut of = BTreeMap::new();
    for (array, references) in written_arrays(scop) {
        let (mut flow, mut false_) = (scop.isl.map("")?, scop.isl.map("")?);
        let (order, exempt) = (order_of(scop, &references)?, vouched_for(scop, array, &references)?);
        for (view, references) in by_view(&references) {
            let anti =
                UnionAccessInfo::from_sink(scop.elements(references.iter().copied().filter(|at| at.is_write()))?)?
                    .set_may_source(scop.effects(references.iter().copied(), Kind::Read)?)?
                    .set_kill(scop.effects(references.iter().copied(), Kind::Write)?)?;
            let anti = anti.set_schedule(order.copy()?)?.compute_flow()?.get_may_dependence()?;
            flow = flow.union(flows[&view].flow.copy()?.range_factor_domain()?.subtract(exempt.copy()?)?)?;
            false_ = false_
                .union(flows[&view].output.copy()?.range_factor_domain()?.union(anti)?.subtract(exempt.copy()?)?)?;
        }
        of.insert(array, OfArray { flow, false_, forced: between_views(scop, &references, &order)?.subtract(exempt)? });
    }
    let may_guess = switches.guesses && scop.tables.params.fit.as_ref().is_none_or(|fit| fit.guesses_from_sizes);
    let guesses = if may_guess { guesses::apart(scop, &mut of)? } else { Vec::new() };
    Ok(Dependences { of, live_in, guesses })
}

fn written_arrays<'a>(scop: &'a Scop<'_>) -> Vec<(ArrayId, Vec<&'a Reference>)> {
    let groups = scop.references_by_array(&scop.live_statements()).into_iter();
    let groups =
        groups.map(|(array, group)| (array, group.into_iter().map(|(_, reference)| reference).collect::<Vec<_>>()));
    groups.filter(|(_, references)| references.iter().any(|reference| reference.is_write())).collect()
}

fn by_view<'a>(references: &[&'a Reference]) -> BTreeMap<ViewId, Vec<&'a Reference>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    references.iter().for_each(|&reference| groups.entry(reference.view).or_default().push(reference));
    groups
}

/// The order as written, of the statements that hold these references.
pub fn order_of(scop: &Scop<'_>, references: &[&Reference]) -> Result<Schedule> {
    let statements: BTreeSet<StmtId> = references.iter().map(|reference| reference.statement).collect();
    let mut nodes = scop.order.clone();
    Node::retain(&mut nodes, &|statement| statements.contains(&statement));
    Tree::original(&nodes)
        .to_isl(scop.isl, &scop.domain(&Node::statements(&nodes))?, &|statement| scop.tuple(statement))
}

fn dataflows(scop: &Scop<'_>) -> Result<Dataflows> {
    let mut flows = Dataflows::new();
    for (_, references) in written_arrays(scop) {
        let order = order_of(scop, &references)?;
        for (view, references) in by_view(&references) {
            let writes = scop.elements(references.iter().copied().filter(|reference| reference.is_write()))?;
            let sure_writes = scop.effects(references.iter().copied(), Kind::Write)?;
            let sources_of = |sinks: UnionMap| {
                let info = UnionAccessInfo::from_sink(sinks)?.set_must_source(sure_writes.copy()?)?;
                info.set_may_source(writes.copy()?.subtract(sure_writes.copy()?)?)?
                    .set_schedule(order.copy()?)?
                    .compute_flow()
            };
            let reads = sources_of(scop.effects(references.iter().copied(), Kind::Read)?)?;
            let output = sources_of(writes.copy()?)?.get_full_may_dependence()?;
            let replaced = output.copy()?.intersect_range(sure_writes.copy()?.wrap()?)?.range_factor_range()?;
            let (flow, unwritten) = (reads.get_full_may_dependence()?, reads.get_may_no_source()?);
            flows.insert(view, Dataflow { flow, unwritten, output, last_writes: writes.subtract(replaced)? });
        }
    }
    Ok(flows)
}

fn live_in(scop: &Scop<'_>, flows: &Dataflows) -> Result<BTreeSet<AccessId>> {
    let mut live = BTreeSet::new();
    for (access, read) in scop.references_in(&scop.live_statements()).into_iter().filter(|(_, at)| !at.is_write()) {
        if flows.get(&read.view).map_or(Ok(false), |flow| flow.unwritten.is_disjoint(&read.effect))? {
            continue;
        }
        live.insert(access);
    }
    Ok(live)
}

fn between_views(scop: &Scop<'_>, references: &[&Reference], order: &Schedule) -> Result<UnionMap> {
    let views = by_view(references);
    let mut pairs = scop.isl.map("")?;
    if views.len() == 1 {
        return Ok(pairs);
    }
    for (view, own) in &views {
        let writers = scop.elements(own.iter().copied().filter(|reference| reference.is_write()))?.domain()?;
        let others = scop.elements(references.iter().copied().filter(|reference| reference.view != *view))?.domain()?;
        let both = UnionMap::from_domain_and_range(writers, others)?;
        pairs = pairs.union(both.copy()?.reverse()?)?.union(both)?;
    }
    Ok(pairs.intersect(order.get_map()?.lex_lt_union_map(order.get_map()?)?)?)
}

/// `Stmt[i, a] -> Stmt[i, b]`: the pairs that an independent loop declares free of conflicts in this array.
///
/// The user's word leaves out single values and the region's own variables, since nothing verifies those.
fn vouched_for(scop: &Scop<'_>, array: ArrayId, references: &[&Reference]) -> Result<UnionMap> {
    let is_captured_array = !scop.region.is_local(array) && !scop.region.extents_of(array).is_empty();
    let statements: BTreeSet<StmtId> = references.iter().map(|reference| reference.statement).collect();
    let is_covered = |word: &Independence| match word {
        _ if scop.shadows.contains(&array) => true,
        Independence::Verified(arrays) | Independence::Arranged(arrays) => arrays.contains(&array),
        Independence::InOrder => false,
        Independence::Trusted => is_captured_array,
    };
    let vouched =
        statements.into_iter().filter(|&at| scop.statements[at].independence.as_ref().is_some_and(is_covered));
    scop.isl.union(vouched.map(|statement| {
        let counters = &scop.statements[statement].counters;
        let outer = counter_list(&counters[..counters.len() - 1]);
        let separator = if outer.is_empty() { "" } else { ", " };
        scop.isl.map(&format!("{} -> S{}[{outer}{separator}other]", scop.tuple(statement), statement.raw()))
    }))
}

/// `Stmt[i]`: all instances of these statements, and more.
fn spaces(scop: &Scop<'_>, statements: &[StmtId]) -> Result<UnionSet> {
    Ok(scop.domain(statements)?.universe()?)
}
