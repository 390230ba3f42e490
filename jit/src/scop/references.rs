//! The relation of each access, and what a statement does to its own reads and writes.

use super::views::Placements;
use super::{Kind, Reference, Scop, StmtId, ViewId, counter_list};
use crate::decline::Result;
use crate::ir::{self, AccessId, Inst, Poly, VarId};
use crate::isl::{self, UnionMap};
use crate::program::Expr;
use std::collections::{BTreeMap, BTreeSet};

type Location = (ViewId, Vec<Option<Poly>>);

impl Scop<'_> {
    pub(super) fn add_references(&mut self, statement: StmtId, placements: &Placements) -> Result<()> {
        let body = &self.statements[statement].body;
        let accesses: Vec<(AccessId, Kind)> = ir::collect(body, |inst| {
            let access = inst.element()?.access.filter(|access| placements.contains_key(access))?;
            Some((access, if inst.written().is_some() { Kind::Write } else { Kind::Read }))
        });
        let (mut covered, mut surely_written) = (BTreeSet::new(), BTreeSet::new());
        follow_writes(body, placements, &mut surely_written, &mut covered);

        let own = self.statements[statement].counters.clone();
        // Writes in inner loops, by the outermost such loop: they cover what is read after that loop.
        let mut loop_writes = BTreeMap::<(ViewId, VarId), Vec<AccessId>>::new();
        for &(access, kind) in &accesses {
            let location @ (view, subscripts) = &placements[&access];
            let context = &self.tables.contexts[self.tables.accesses[access].context];
            let inner: Vec<VarId> = context.counters.iter().copied().filter(|counter| !own.contains(counter)).collect();
            let is_exact = !self.shadows.contains(&self.views[*view].array)
                && context.exact
                && subscripts.iter().all(Option::is_some);
            let elements = self.relation(statement, location, &inner, &self.constraints(context))?;
            let effect = match kind {
                Kind::Write if is_exact => {
                    inner
                        .first()
                        .inspect(|&&outermost| loop_writes.entry((*view, outermost)).or_default().push(access));
                    elements.copy()?
                }
                Kind::Write if surely_written.contains(location) => self.relation(statement, location, &[], "true")?,
                Kind::Write => self.isl.map("")?,
                Kind::Read if covered.contains(&access) => self.isl.map("")?,
                Kind::Read => {
                    let finished =
                        loop_writes.iter().filter(|((other, counter), _)| other == view && !inner.contains(counter));
                    let writes = finished.flat_map(|(_, writes)| writes).map(|write| &self.references[write]);
                    elements.copy()?.subtract(self.effects(writes, Kind::Write)?)?
                }
            };
            let reference =
                Reference { statement, view: *view, subscripts: subscripts.clone(), kind, elements, effect };
            self.references.insert(access, reference);
        }
        self.statements[statement].accesses = accesses.into_iter().map(|(access, _)| access).collect();
        Ok(())
    }

    /// `Stmt[i] -> View[x]`, for some values of the `inner` counters that meet the constraints.
    pub fn relation(
        &self,
        statement: StmtId,
        (view, subscripts): &Location,
        inner: &[VarId],
        constraints: &str,
    ) -> Result<UnionMap> {
        let cells = isl::list((0..subscripts.len()).map(|dim| format!("x{dim}")));
        let known = subscripts
            .iter()
            .enumerate()
            .filter_map(|(dim, at)| Some(format!(" and x{dim} = {}", Expr::from(at.as_ref()?))));
        let mut body = constraints.to_owned() + &known.collect::<String>();
        if !inner.is_empty() {
            body = format!("exists ({} : {body})", counter_list(inner));
        }
        let relation = self.isl.map(&format!("{} -> V{}[{cells}] : {body}", self.tuple(statement), view.raw()))?;
        Ok(relation.intersect_domain(self.domain(&[statement])?)?)
    }
}

/// Tracks the locations that are written on every path, and notes the reads of those.
fn follow_writes(
    body: &[Inst],
    placements: &Placements,
    written: &mut BTreeSet<Location>,
    covered: &mut BTreeSet<AccessId>,
) {
    for inst in body {
        let placed = inst.element().and_then(|element| placements.get_key_value(&element.access?));
        match (inst, placed) {
            (Inst::Store { .. }, Some((_, location))) if location.1.iter().all(Option::is_some) => {
                _ = written.insert(location.clone())
            }
            (Inst::Load { .. }, Some((&access, location))) if written.contains(location) => _ = covered.insert(access),
            (Inst::If { then, otherwise, .. }, _) => {
                let mut in_otherwise = written.clone();
                follow_writes(then, placements, written, covered);
                follow_writes(otherwise, placements, &mut in_otherwise, covered);
                written.retain(|location| in_otherwise.contains(location));
            }
            _ => inst
                .bodies()
                .into_iter()
                .for_each(|inside| follow_writes(inside, placements, &mut written.clone(), covered)),
        }
    }
}
