//! Lets threads share out an accumulation that would otherwise keep a loop sequential.
//!
//! A first schedule shows which accumulations are in the way. Their dependences on one another are dropped, the
//! region is scheduled again, and each kernel that then holds one gets a way to combine what its threads found.

mod partials;

use crate::decline::Result;
use crate::dependences::{Dependences, conflicts};
use crate::ir::{ArrayId, Op};
use crate::isl::{self, UnionMap};
use crate::mapping::{self, Block, Kernel, Mapping, Method, Movement, Part, Reduction, Step, Total, outer_loop};
use crate::schedule::Member;
use crate::scop::{Reference, Scop, StmtId, Update};
use crate::target::Processor;
use std::collections::{BTreeMap, BTreeSet};

/// Statements that touch an array only by updates with one operation, which may run in any order.
#[derive(Clone)]
pub struct Accumulation {
    pub array: ArrayId,
    pub statements: Vec<StmtId>,
    updates: Vec<Update>,
}

/// The accumulations that hold back some kernel of this mapping.
pub fn in_the_way(scop: &Scop<'_>, mapping: &Mapping) -> Vec<Accumulation> {
    let mut found = Vec::new();
    for kernel in mapping.kernels.iter().filter(|kernel| !kernel.has_set_sizes) {
        let mut by_kind = BTreeMap::<(ArrayId, Op), Accumulation>::new();
        for &statement in kernel.statements.iter().filter(|&&statement| is_held_back(scop, kernel, statement)) {
            for (array, references) in scop.references_by_array(&[statement]) {
                let updates = scop.statements[statement]
                    .updates
                    .iter()
                    .filter(|update| references.iter().any(|(access, _)| *access == update.store));
                let updates: Vec<Update> = updates.copied().collect();
                let has_one_view = scop.views.iter().filter(|view| view.array == array).count() == 1;
                let is_uniform = || updates.iter().all(|update| update.op == updates[0].op);
                if 2 * updates.len() == references.len()
                    && has_one_view
                    && is_uniform()
                    && scop.region.may_reorder(updates[0].op, scop.region.arrays[array].ty)
                {
                    let new = || Accumulation { array, statements: Vec::new(), updates: Vec::new() };
                    let accumulation = by_kind.entry((array, updates[0].op)).or_insert_with(new);
                    accumulation.statements.push(statement);
                    accumulation.updates.extend(updates);
                }
            }
        }
        found.extend(by_kind.into_values());
    }
    found
}

/// Whether the statement's loop runs in a single thread, or in a thread for each row that walks along that row.
pub fn is_held_back(scop: &Scop<'_>, kernel: &Kernel, statement: StmtId) -> bool {
    let Some(phase) = kernel.phases.iter().find(|phase| phase.statements().contains(&statement)) else { return false };
    let (Some(outer), None) = (outer_loop(phase), &scop.statements[statement].independence) else { return false };
    let tree = kernel.tree_of(phase);
    let movement = Movement::new(scop, &kernel.host, &tree);
    match &kernel.axes[..] {
        [] => true,
        [x] if kernel.block == Block::Threads => scop
            .references_in(&[statement])
            .iter()
            .any(|(_, at)| movement.step(at, &x.member) == Step::Far && movement.step(at, outer) == Step::Near),
        _ => false,
    }
}

/// `Stmt[i] -> Stmt[j]`: the pairs whose order must be kept if each accumulation may run in any order.
pub fn constraints(scop: &Scop<'_>, dependences: &Dependences, accumulations: &[Accumulation]) -> Result<UnionMap> {
    let arrays: BTreeSet<ArrayId> = accumulations.iter().map(|accumulation| accumulation.array).collect();
    let mut kept = dependences.except(scop, &arrays.iter().copied().collect::<Vec<_>>())?;
    for array in arrays {
        // Dataflow leaves out what follows from a chain of updates, so every conflict counts.
        let own = accumulations.iter().filter(|accumulation| accumulation.array == array);
        kept = kept.union(
            conflicts(scop, array)?.subtract(scop.isl.union(own.map(|accumulation| accumulation.pairs(scop)))?)?,
        )?;
    }
    Ok(kept)
}

impl Accumulation {
    /// `Stmt[i] -> Stmt[j]`: any two instances of its statements.
    fn pairs(&self, scop: &Scop<'_>) -> Result<UnionMap> {
        let instances = scop.domain(&self.statements)?.universe()?;
        Ok(UnionMap::from_domain_and_range(instances.copy()?, instances)?)
    }
}

/// Gives each kernel its reductions. Returns false, and drops them, if some accumulations have no way.
pub fn place(
    scop: &Scop<'_>,
    mapping: &mut Mapping,
    accumulations: &mut Vec<Accumulation>,
    processor: &Processor,
) -> Result<bool> {
    let count = accumulations.len();
    for accumulation in std::mem::take(accumulations) {
        let mut is_placed = true;
        let holds =
            |kernel: &Kernel| accumulation.statements.iter().any(|statement| kernel.statements.contains(statement));
        let holders = mapping.kernels.iter().filter(|kernel| holds(kernel)).count();
        for kernel in mapping.kernels.iter_mut().filter(|kernel| holds(kernel)) {
            let order_matters = accumulation.updates.iter().any(|&update| partials::depends_on_order(scop, update));
            let in_order = !order_matters || (holders == 1 && keep_order(scop, &kernel.host, &accumulation)?);
            match reductions(scop, kernel, &accumulation, order_matters)?.filter(|_| in_order) {
                Some(reductions) => mapping::add_reductions(scop, kernel, reductions, processor),
                None => is_placed = false,
            }
        }
        accumulations.extend(is_placed.then_some(accumulation));
    }
    Ok(accumulations.len() == count)
}

/// Whether a launch may be cut along this axis into launches that run one after another.
pub fn may_be_cut(scop: &Scop<'_>, kernel: &Kernel, axis: usize) -> Result<bool> {
    let loops = [&kernel.host[..], std::slice::from_ref(&kernel.axes[axis].member)].concat();
    for reduction in &kernel.reductions {
        let (array, updates) = (scop.views[reduction.view(scop)].array, reduction.updates.clone());
        let order_matters = updates.iter().any(|&update| partials::depends_on_order(scop, update));
        if order_matters
            && !keep_order(scop, &loops, &Accumulation { array, statements: kernel.statements.clone(), updates })?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether these sequential loops never run an update before one that comes first as written.
fn keep_order(scop: &Scop<'_>, loops: &[Member], accumulation: &Accumulation) -> Result<bool> {
    let mut open = conflicts(scop, accumulation.array)?.intersect(accumulation.pairs(scop)?)?;
    for member in loops {
        if !open.copy()?.lex_gt_at_multi_union_pw_aff(member.function(scop)?)?.is_empty()? {
            return Ok(false);
        }
        open = open.eq_at_multi_union_pw_aff(member.function(scop)?)?;
    }
    Ok(true)
}

fn reductions(
    scop: &Scop<'_>,
    kernel: &Kernel,
    accumulation: &Accumulation,
    order_matters: bool,
) -> Result<Option<Vec<Reduction>>> {
    let target = |update: &Update| &scop.references[&update.store];
    let updates: Vec<Update> = accumulation
        .updates
        .iter()
        .copied()
        .filter(|update| kernel.statements.contains(&target(update).statement))
        .collect();
    let references = scop.references_by_array(&kernel.statements).remove(&accumulation.array).unwrap_or_default();
    if kernel.axes.is_empty() || kernel.has_set_sizes || references.len() != 2 * updates.len() {
        return Ok(None);
    }
    let mut classes = BTreeMap::<_, Vec<Update>>::new();
    updates.iter().for_each(|update| classes.entry(&target(update).subscripts).or_default().push(*update));
    let is_constant = |at: &crate::ir::Poly| at.as_constant().is_some();
    let are_apart = classes.len() == 1
        || classes.keys().all(|one| {
            classes.keys().all(|other| {
                one == other
                    || one
                        .iter()
                        .zip(*other)
                        .any(|(x, y)| x.clone().zip(y.clone()).is_some_and(|(x, y)| x != y && is_constant(&(x - y))))
            })
        });
    let mut totals = Vec::new();
    for class in classes.into_values().filter(|_| are_apart || !order_matters) {
        totals.push(total(scop, kernel, &class, are_apart)?.map(|method| Reduction { updates: class, method }));
    }
    let by_totals = totals.into_iter().collect::<Option<Vec<_>>>().filter(|totals| !totals.is_empty());
    let by_atomics = || {
        updates
            .iter()
            .all(|&update| partials::has_atomic(scop, update))
            .then(|| vec![Reduction { updates: updates.clone(), method: Method::Atomic }])
    };
    // A CPU has no warps, and its atomics only repay where a block can count by itself first.
    let suits = |reductions: &Vec<Reduction>| {
        kernel.block == Block::Threads
            || reductions.iter().all(|each| matches!(each.method, Method::Whole(_)) || each.is_histogram(scop))
    };
    Ok(by_totals.or_else(by_atomics).filter(suits))
}

/// For updates with the same subscripts.
fn total(scop: &Scop<'_>, kernel: &Kernel, updates: &[Update], allows_rows: bool) -> Result<Option<Method>> {
    let references: Vec<&Reference> = updates.iter().map(|update| &scop.references[&update.store]).collect();
    let is_checked = updates
        .iter()
        .flat_map(|update| [update.load, update.store])
        .any(|access| scop.tables.accesses[access].checked);
    if is_checked || references[0].affine_subscripts().is_none() {
        return Ok(None);
    }
    let launch = scop.elements(references.iter().copied())?.intersect_domain(kernel.instances(
        scop,
        &kernel.statements,
        Part::Launch,
        None,
    )?)?;
    let in_part = |part: Part| -> Result<Option<Total>> {
        let elements =
            launch.copy()?.intersect_domain(kernel.instances(scop, &kernel.statements, part, None)?)?.range()?;
        let Some(elements) = isl::parts(&elements.coalesce()?)?.pop() else { return Ok(None) };
        if !elements.is_singleton()? {
            return Ok(None);
        }
        let subscripts =
            (0..references[0].subscripts.len()).map(|dim| scop.isl.value(elements.copy()?.dim_min(dim as i32)?));
        Ok(Some(Total {
            partials: partials::of(scop, updates),
            subscripts: subscripts.collect::<Result<_>>()?,
            exists: elements.params()?,
        }))
    };
    if let Some(total) = in_part(Part::Launch)? {
        return Ok(Some(Method::Whole(total)));
    }
    let rows: Vec<&Member> = kernel.axes[1..].iter().map(|axis| &axis.member).collect();
    let is_owned = allows_rows
        && launch
            .copy()?
            .reverse()?
            .apply_range(Member::values(&rows, &kernel.statements, scop)?)?
            .is_single_valued()?;
    Ok(if is_owned { in_part(Part::Row)?.map(Method::Rows) } else { None })
}
