//! Counts what would keep loops of some code from being parallel. A cut pays if the pieces have fewer obstacles than the whole.

use super::leaves::{Recipes, Tables};
use crate::collectives;
use crate::decline::Result;
use crate::interrupt::Interrupt;
use crate::ir::{self, ArrayId, For, Inst, Region, VarId};
use crate::symbolic;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

pub struct Surveyor<'a> {
    pub interrupt: &'a Interrupt,
    /// By their counters: whether loops would become collectives.
    pub would_expand: BTreeMap<VarId, bool>,
}

impl Surveyor<'_> {
    /// Of the code as one leaf.
    pub fn obstacles(&mut self, code: &[Inst], recipes: &Recipes, tables: &mut Tables) -> Result<usize> {
        let mut buried = 0;
        for inside in code.iter().flat_map(Inst::bodies) {
            ir::walk(inside, &mut |inst| buried += usize::from(self.is_collective(inst, tables)));
        }
        let body = tables.leaf(code, recipes).0.leaf;
        let mut leaf = Region { body, ..tables.region.clone() };
        let found = symbolic::analyse(&mut leaf, self.interrupt)?;
        let in_model = |inst: &Inst| unseen(slice::from_ref(inst), 0, &ir::written(slice::from_ref(inst)), &found);
        Ok(buried + leaf.body.iter().map(in_model).sum::<usize>())
    }

    fn is_collective(&mut self, inst: &Inst, Tables { region, mentions, .. }: &mut Tables) -> bool {
        let Inst::For(repeat) = inst else { return false };
        *self.would_expand.entry(repeat.counter).or_insert_with(|| {
            let shared = mentions.shared_by(slice::from_ref(inst), region);
            collectives::would_expand(region, inst, &shared)
        })
    }
}

/// The long loops whose iterations the model cannot count, and the subscripts into `written` that it cannot follow.
fn unseen(body: &[Inst], depth: usize, written: &BTreeSet<ArrayId>, tables: &symbolic::Tables) -> usize {
    let own = |inst: &Inst| match (inst, inst.element()) {
        (Inst::For(repeat), _) => usize::from(is_hidden(repeat, tables)),
        // A block that a jump can leave is a part of one statement.
        (Inst::Block { body, .. }, _) => {
            let is_lost = |inst: &Inst| matches!(inst, Inst::For(repeat) if !is_hidden(repeat, tables) && !ir::breaks_out(&repeat.body) && is_long(repeat, tables));
            usize::from(ir::any(body, &is_lost))
        }
        (_, Some(element)) if depth > 0 && written.contains(&element.array) => {
            let is_unknown = element.access.is_some_and(|at| tables.accesses[at].subscripts.contains(&None));
            // A scatter is shared out along its outermost loop only.
            usize::from(is_unknown) * if inst.written().is_some() && depth > 1 { 2 } else { 1 }
        }
        _ => 0,
    };
    let inside = |inst: &Inst| {
        let depth = depth + usize::from(matches!(inst, Inst::For(_) | Inst::Loop { .. }));
        inst.bodies().into_iter().map(|inside| unseen(inside, depth, written, tables)).sum::<usize>()
    };
    body.iter().map(|inst| own(inst) + inside(inst)).sum()
}

fn is_hidden(repeat: &For, tables: &symbolic::Tables) -> bool {
    let is_inexact = |context: ir::ContextId| !tables.contexts[context].exact;
    !ir::breaks_out(&repeat.body) && is_long(repeat, tables) && repeat.context.is_none_or(is_inexact)
}

fn is_long(repeat: &For, tables: &symbolic::Tables) -> bool {
    let span = |counter: &symbolic::Counter| tables.range(&(counter.last.clone() - &counter.first)).high;
    repeat.context.is_none() || span(&tables.counters[&repeat.counter]) >= ir::SHORT_TRIPS
}
