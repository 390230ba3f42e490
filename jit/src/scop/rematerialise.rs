//! Recomputes cheap values inside the loops that use them.
//!
//! `let scaled = alpha * u[i];` above a loop over `j` would otherwise be a statement of its own, with a launch and
//! an array to carry its value to the threads of `j`.

use super::statements::is_scheduled;
use crate::ir::{self, ArrayId, ContextId, Inst, Operand, Region, VarId};
use crate::symbolic::{self, Access, Tables};
use std::collections::{BTreeMap, BTreeSet};

/// The most instructions that are repeated for one value.
const MAX_COST: usize = 24;

pub fn sink_into_loops(region: &mut Region, tables: &mut Tables) {
    let mut body = std::mem::take(&mut region.body);
    let mutable = ir::reassigned(&body);
    Sinker { region, tables, mutable }.sink(&mut body, ContextId::new(0), &Recipes::new());
    region.body = body;
    symbolic::remove_dead_code(region);
}

/// For each value that can be recomputed, its instruction and the cost of all that it needs.
type Recipes = BTreeMap<VarId, (Inst, usize)>;

struct Sinker<'a> {
    region: &'a mut Region,
    tables: &'a mut Tables,
    mutable: BTreeSet<VarId>,
}

impl Sinker<'_> {
    fn sink(&mut self, body: &mut Vec<Inst>, context: ContextId, outer: &Recipes) {
        let written: BTreeSet<ArrayId> = ir::collect(body, |inst| inst.written().map(|element| element.array));
        let mut recipes = outer.clone();
        // The values that are at hand since the last loop, under their names here.
        let mut at_hand = BTreeMap::new();
        for mut inst in std::mem::take(body) {
            if is_scheduled(&inst, self.tables) {
                let inner = if let Inst::For(repeat) = &inst { repeat.context } else { None };
                inst.bodies_mut().into_iter().for_each(|inside| self.sink(inside, inner.unwrap_or(context), &recipes));
                at_hand.clear();
                body.push(inst);
                continue;
            }
            let recipe = self.recipe(&inst, &recipes, &written);
            ir::walk_mut(std::slice::from_mut(&mut inst), &mut |part| {
                self.localise(part, context, &recipes, &mut at_hand, body)
            });
            if let Some((var, recipe)) = inst.defines().zip(recipe) {
                recipes.insert(var, recipe);
                at_hand.insert(var, var);
            }
            body.push(inst);
        }
    }

    fn recipe(&self, inst: &Inst, recipes: &Recipes, written: &BTreeSet<ArrayId>) -> Option<(Inst, usize)> {
        let repeatable = match inst {
            Inst::Set { var, .. } => !self.mutable.contains(var),
            Inst::Load { var, from } => !self.mutable.contains(var) && !written.contains(&from.array),
            _ => false,
        };
        let cost = 1 + inst.reads().map(|var| Some(recipes.get(&var)?.1)).sum::<Option<usize>>()?;
        (repeatable && cost <= MAX_COST).then(|| (inst.clone(), cost))
    }

    /// Makes `inst` read copies of what is not at hand, and appends their instructions to `code`.
    fn localise(
        &mut self,
        inst: &mut Inst,
        context: ContextId,
        recipes: &Recipes,
        at_hand: &mut BTreeMap<VarId, VarId>,
        code: &mut Vec<Inst>,
    ) {
        for operand in inst.operands_mut() {
            let Operand::Var(var) = operand else { continue };
            if let Some((recipe, _)) = recipes.get(var).filter(|_| !at_hand.contains_key(var)) {
                let mut copy = recipe.clone();
                self.localise(&mut copy, context, recipes, at_hand, code);
                let fresh = self.region.vars.push(self.region.vars[*var].clone());
                if let Inst::Set { var, .. } | Inst::Load { var, .. } = &mut copy {
                    *var = fresh;
                }
                if let Some(access) = copy.element_mut().and_then(|element| element.access.as_mut()) {
                    *access = self.tables.accesses.push(Access { context, ..self.tables.accesses[*access].clone() });
                }
                code.push(copy);
                at_hand.insert(*var, fresh);
            }
            *var = at_hand.get(var).copied().unwrap_or(*var);
        }
    }
}
