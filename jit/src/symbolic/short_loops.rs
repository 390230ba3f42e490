//! Unrolls short inner loops that mostly read, such as those over a window or over the directions of a lattice.
//!
//! Their subscripts into tables then become constants, and the ranges of their sums show which checks cannot fail.

use crate::ir::{self, Const, Element, For, Inst, LabelId, Op, Operand, Region, VarId};
use std::collections::{BTreeMap, BTreeSet};

const MOST_TRIPS: i128 = 9;
/// Of one loop with those inside it, after unrolling.
const MOST_INSTRUCTIONS: usize = 1200;
const MOST_LOADS: usize = 100;
const MOST_TOTALS: usize = 4;

/// For the counter of each inner loop with few trips, its values in order.
pub(super) type ShortLoops = BTreeMap<VarId, Vec<Const>>;

pub(super) fn counter_values(repeat: &For, start: Const, end: Const) -> Option<Vec<Const>> {
    let (first, last) = (start.as_integer(), end.as_integer() - i128::from(!repeat.inclusive));
    if last - first >= MOST_TRIPS || repeat.independence.is_some() || repeat.until.is_some() {
        return None;
    }
    let values = (first..=last).map(|value| Const::integer(start.ty, value));
    Some(if repeat.reversed { values.rev().collect() } else { values.collect() })
}

pub(super) fn unroll(region: &mut Region, short_loops: &ShortLoops) {
    let body = std::mem::take(&mut region.body);
    let mut uses = BTreeMap::new();
    count_uses(&body, &mut uses);
    let body = Unroller { region, short_loops, uses }.instructions(body);
    region.body = body;
}

fn count_uses(body: &[Inst], uses: &mut BTreeMap<VarId, usize>) {
    ir::walk(body, &mut |inst| inst.reads().chain(inst.defines()).for_each(|var| *uses.entry(var).or_default() += 1));
}

struct Unroller<'a> {
    region: &'a mut Region,
    short_loops: &'a ShortLoops,
    /// How often each variable was read or set before any unrolling.
    uses: BTreeMap<VarId, usize>,
}

impl Unroller<'_> {
    fn instructions(&mut self, body: Vec<Inst>) -> Vec<Inst> {
        let mut done = Vec::new();
        for mut inst in body {
            let values = if let Inst::For(repeat) = &inst { self.short_loops.get(&repeat.counter) } else { None };
            let used_outside = values.map(|_| self.used_outside(&inst)).unwrap_or_default();
            for inside in inst.bodies_mut() {
                *inside = self.instructions(std::mem::take(inside));
            }
            match (&inst, values) {
                (Inst::For(repeat), Some(values)) if self.pays(repeat, values.len()) => {
                    done.extend(values.iter().flat_map(|&value| self.iteration(repeat, value, &used_outside)));
                }
                _ => done.push(inst),
            }
        }
        done
    }

    /// The variables of a loop that other code uses too.
    fn used_outside(&self, repeat: &Inst) -> BTreeSet<VarId> {
        let mut inside = BTreeMap::new();
        count_uses(std::slice::from_ref(repeat), &mut inside);
        inside.into_iter().filter(|(var, count)| *count < self.uses[var]).map(|(var, _)| var).collect()
    }

    /// Each store to a capture would be one more reference for the dependences, which take far longer than reads. That
    /// is worth it only for a few totals, such as one for each channel, which can then be kept in registers.
    fn pays(&self, repeat: &For, trips: usize) -> bool {
        let is_total = |to: &Element| trips <= MOST_TOTALS && to.index == [Operand::Var(repeat.counter)];
        let (mut instructions, mut loads, mut is_simple) = (0, 0, true);
        ir::walk(&repeat.body, &mut |inst| {
            instructions += trips;
            match (inst, inst.element()) {
                (Inst::For(_) | Inst::Loop { .. } | Inst::Claim { .. }, _) => is_simple = false,
                (Inst::Load { .. }, Some(from)) if !self.region.is_local(from.array) && !from.index.is_empty() => {
                    loads += trips
                }
                (Inst::Store { .. }, Some(to)) => is_simple &= self.region.is_local(to.array) || is_total(to),
                _ => {}
            }
        });
        is_simple && instructions <= MOST_INSTRUCTIONS && (1..=MOST_LOADS).contains(&loads)
    }

    /// The body for one value of the counter, with variables and labels of its own.
    fn iteration(&mut self, repeat: &For, value: Const, used_outside: &BTreeSet<VarId>) -> Vec<Inst> {
        let args = vec![Operand::Const(value)];
        let set_counter = Inst::Set { var: repeat.counter, op: Op::Copy, args, checked: false, span: repeat.span };
        let mut body = [&[set_counter], &repeat.body[..]].concat();
        let own: BTreeSet<VarId> = ir::collect(&body, |inst| inst.defines().filter(|var| !used_outside.contains(var)));
        let vars: BTreeMap<VarId, VarId> =
            own.into_iter().map(|var| (var, self.region.vars.push(self.region.vars[var].clone()))).collect();
        let mut labels = BTreeMap::<LabelId, LabelId>::new();
        let rename = |var: &mut VarId| *var = vars.get(var).copied().unwrap_or(*var);
        ir::walk_mut(&mut body, &mut |inst| {
            for operand in inst.operands_mut() {
                if let Operand::Var(var) = operand {
                    rename(var);
                }
            }
            match inst {
                Inst::Set { var, .. } | Inst::Load { var, .. } => rename(var),
                Inst::Block { label, .. } => *label = *labels.entry(*label).or_insert(self.region.new_label()),
                Inst::Break(label) => *label = labels.get(label).copied().unwrap_or(*label),
                _ => {}
            }
        });
        body
    }
}
