//! Removes the iterations whose results nothing reads.

use super::Dataflows;
use crate::decline::Result;
use crate::isl::{self, UnionSet};
use crate::scop::{Node, Scop, StmtId};

pub const MAX_ROUNDS: usize = 3;

pub fn drop_empty_statements(scop: &mut Scop<'_>) -> Result<()> {
    let empty = scop.statements.iter().map(|statement| statement.domain.is_empty()).collect::<Result<Vec<_>, _>>()?;
    Node::retain(&mut scop.order, &|statement| !empty[statement.index()]);
    Ok(())
}

/// Returns whether any went.
pub fn remove_iterations(scop: &mut Scop<'_>, flows: &Dataflows) -> Result<bool> {
    let mut needed = scop.isl.union_set("")?;
    for (&view, dataflow) in flows {
        needed = needed.union(dataflow.flow.copy()?.domain()?)?;
        if !scop.region.is_local(scop.views[view].array) {
            needed = needed.union(dataflow.last_writes.copy()?.domain()?)?;
        }
    }
    let mut changed = false;
    for statement in scop.live_statements() {
        if must_run(scop, statement) {
            continue;
        }
        let domain = &scop.statements[statement].domain;
        let live = needed.extract_set(domain.get_space()?)?;
        if domain.is_subset(&live)? {
            continue;
        }
        // A ragged domain would cost more in conditions than it saves.
        let live =
            isl::Set::from_basic_set(live.remove_divs()?.simple_hull()?)?.intersect(domain.copy()?)?.coalesce()?;
        if domain.is_subset(&live)? {
            continue;
        }
        let instances = UnionSet::from_set(live.copy()?)?;
        scop.statements[statement].domain = live;
        for access in &scop.statements[statement].accesses {
            if let Some(reference) = scop.references.get_mut(access) {
                reference.elements = reference.elements.copy()?.intersect_domain(instances.copy()?)?;
                reference.effect = reference.effect.copy()?.intersect_domain(instances.copy()?)?;
            }
        }
        changed = true;
    }
    drop_empty_statements(scop)?;
    Ok(changed)
}

/// Whether a statement may panic or hang, or may write what a claim or another view reads.
fn must_run(scop: &Scop<'_>, statement: StmtId) -> bool {
    let has_hidden_readers =
        |array| scop.shadows.contains(&array) || scop.views.iter().filter(|view| view.array == array).count() > 1;
    let references = scop.references_in(&[statement]);
    scop.may_fail(statement)
        || references.iter().any(|(_, reference)| reference.is_write() && has_hidden_readers(scop.array_of(reference)))
}
