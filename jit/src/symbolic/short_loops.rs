//! Unrolls short inner loops that mostly read, such as those over a window or over the directions of a lattice.
//!
//! Their subscripts into tables then become constants, and the ranges of their sums show which checks cannot fail.

use crate::ir::{self, Const, Element, For, Inst, Mentions, Name, Op, Operand, Region, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// Of one loop with those inside it, after unrolling.
const MOST_INSTRUCTIONS: usize = 1200;
const MOST_LOADS: usize = 100;
const MOST_TOTALS: usize = 4;

/// For the counter of each inner loop with few trips, its values in order.
pub(super) type ShortLoops = BTreeMap<VarId, Vec<Const>>;

pub(super) fn counter_values(repeat: &For, start: Const, end: Const) -> Option<Vec<Const>> {
    let (first, last) = (start.as_integer(), end.as_integer() - i128::from(!repeat.inclusive));
    if last - first >= ir::SHORT_TRIPS || repeat.independence.is_some() || repeat.until.is_some() {
        return None;
    }
    let values = (first..=last).map(|value| Const::integer(start.ty, value));
    Some(if repeat.reversed { values.rev().collect() } else { values.collect() })
}

/// Returns whether it has unrolled any.
pub(super) fn unroll(region: &mut Region, short_loops: &ShortLoops) -> bool {
    let body = std::mem::take(&mut region.body);
    let mentions = Mentions::of(&body);
    let mut unroller = Unroller { region, short_loops, mentions, has_unrolled: false };
    unroller.region.body = unroller.instructions(body);
    unroller.has_unrolled
}

struct Unroller<'a> {
    region: &'a mut Region,
    short_loops: &'a ShortLoops,
    /// From before any unrolling.
    mentions: Mentions,
    has_unrolled: bool,
}

impl Unroller<'_> {
    fn instructions(&mut self, body: Vec<Inst>) -> Vec<Inst> {
        let mut done = Vec::new();
        for mut inst in body {
            let values = if let Inst::For(repeat) = &inst { self.short_loops.get(&repeat.counter) } else { None };
            let shared = values.map(|_| self.kept_names(&inst)).unwrap_or_default();
            for inside in inst.bodies_mut() {
                *inside = self.instructions(std::mem::take(inside));
            }
            match (&inst, values) {
                (Inst::For(repeat), Some(values)) if self.pays(repeat, values.len()) => {
                    self.has_unrolled = true;
                    done.extend(values.iter().flat_map(|&value| self.iteration(repeat, value, &shared)));
                }
                _ => done.push(inst),
            }
        }
        done
    }

    /// The variables of a loop that other code uses too, and all its arrays.
    fn kept_names(&self, repeat: &Inst) -> BTreeSet<Name> {
        let repeat = std::slice::from_ref(repeat);
        let arrays = ir::written(repeat).into_iter().map(Name::Array);
        self.mentions.shared_by(repeat, self.region).into_iter().chain(arrays).collect()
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
    fn iteration(&mut self, repeat: &For, value: Const, shared: &BTreeSet<Name>) -> Vec<Inst> {
        let args = vec![Operand::Const(value)];
        let set_counter = Inst::Set { var: repeat.counter, op: Op::Copy, args, checked: false, span: repeat.span };
        self.region.fresh_copy(&[&[set_counter], &repeat.body[..]].concat(), shared)
    }
}
