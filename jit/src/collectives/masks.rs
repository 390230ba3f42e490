//! Counts that change by at most one in an iteration, as those of a filter do. A bit for each iteration says whether.
//!
//! ```text
//! for i < n {                       for chunk { masks[chunk] = a bit for each i in chunk, if keeps(x[i]) }
//!     if keeps(x[i]) {              starts = the scan of the masks' numbers of ones
//!         y[count] = x[i]           for i < n {
//!         count += 1                    count = starts[i / 32] + the ones of masks[i / 32] below bit i % 32
//!     }                                 if keeps(x[i]) { y[count] = x[i]; count += 1 }
//! }                                 }
//! ```
//!
//! Each iteration then has a thread of its own, so neighbouring threads store side by side.

use super::chunks::{Chunks, Table};
use super::summaries::Carry;
use super::totals::Total;
use crate::ir::{self, Inst, Name, Op, Operand, Scalar, VarId, Writer};
use crate::iteration::{Iteration, Term, TermId};
use std::collections::BTreeSet;

const WORD: Scalar = Scalar::U32;
pub const BITS: u32 = u32::BITS;

pub struct Masks {
    /// Each with what a set bit does to it: `Add` or `Sub`.
    counts: Vec<(VarId, Op)>,
    table: Table,
}

/// `None` unless all the carries are such counts.
pub fn counts(carries: &[Carry], iteration: &Iteration) -> Option<Vec<(VarId, Op)>> {
    let count = |carry: &Carry| {
        let Carry::Total(Total { var, op: Some(Op::Add), is_reset: false, .. }) = *carry else { return None };
        let mut changes = BTreeSet::new();
        add_changes(iteration, var, iteration.end_of(var), &mut changes, &mut BTreeSet::new())?;
        match Vec::from_iter(changes)[..] {
            [0, 1] => Some((var, Op::Add)),
            [-1, 0] => Some((var, Op::Sub)),
            _ => None,
        }
    };
    carries.iter().map(count).collect()
}

/// Fails unless each way to `end` adds a constant to the variable.
fn add_changes(
    iteration: &Iteration,
    var: VarId,
    end: TermId,
    changes: &mut BTreeSet<i128>,
    seen: &mut BTreeSet<TermId>,
) -> Option<()> {
    let terms = &iteration.terms;
    if let Term::Choice([_, then, otherwise]) = terms[end] {
        let mut arms = [then, otherwise].into_iter();
        return arms.try_for_each(|arm| {
            if seen.insert(arm) { add_changes(iteration, var, arm, changes, seen) } else { Some(()) }
        });
    }
    let sum = terms.linear(end);
    let is_itself = matches!(Vec::from_iter(sum.parts)[..], [(part, 1)] if terms[part] == Term::Start(var));
    (is_itself && terms.ty(end).is_integer()).then(|| _ = changes.insert(sum.constant))
}

impl Masks {
    pub fn new(counts: Vec<(VarId, Op)>, chunks: &Chunks, writer: &mut Writer<'_>) -> Self {
        let table = Table::filled("masks", &vec![word(0); counts.len()], &chunks.count, writer);
        Self { counts, table }
    }

    /// Fills the masks of one chunk. `iteration` writes the code that updates the counts, which are among `cycles`.
    pub fn fill(
        &self,
        (chunks, chunk): (&Chunks, &Operand),
        cycles: &BTreeSet<Name>,
        writer: &mut Writer<'_>,
        iteration: impl FnOnce(&mut Writer<'_>, &Operand),
    ) {
        let masks: Vec<VarId> = self.counts.iter().map(|_| writer.new_variable("mask", &word(0))).collect();
        chunks.for_each_position((chunk, ""), writer, |writer, position, in_chunk| {
            let zero = |writer: &Writer<'_>, var: VarId| Operand::integer(writer.region.vars[var].ty, 0);
            self.counts.iter().for_each(|&(var, _)| writer.set(var, &zero(writer, var)));
            let mut code = writer.apart(|writer| iteration(writer, position));
            ir::walk_mut(&mut code, &mut |inst| match inst {
                Inst::Set { var, checked, .. } if cycles.contains(&Name::Var(*var)) => *checked = false,
                _ => {}
            });
            writer.code.extend(code);
            for (&(var, _), &mask) in self.counts.iter().zip(&masks) {
                let has_changed = writer.test(Op::Ne, &var.into(), &zero(writer, var));
                let (bit, place) = (writer.cast(&has_changed, WORD), writer.cast(in_chunk, Scalar::U32));
                let bit = writer.wrapping(Op::Shl, &bit, &place);
                writer.update(mask, Op::Or, &bit);
            }
        });
        let masks: Vec<Operand> = masks.into_iter().map(|mask| writer.get(mask)).collect();
        self.table.store(chunk, &masks, writer);
    }

    /// What a chunk does to each count.
    pub fn summary(&self, chunk: &Operand, writer: &mut Writer<'_>) -> Vec<Operand> {
        let masks = self.table.load(chunk, writer);
        self.changes(&masks, writer)
    }

    /// What the iterations before this one in its chunk do to each count, and what it does itself.
    pub fn around(&self, chunk: &Operand, in_chunk: &Operand, writer: &mut Writer<'_>) -> [Vec<Operand>; 2] {
        let (masks, place) = (self.table.load(chunk, writer), writer.cast(in_chunk, Scalar::U32));
        let own = writer.wrapping(Op::Shl, &word(1), &place);
        [writer.wrapping(Op::Sub, &own, &word(1)), own].map(|bits| {
            let parts: Vec<Operand> = masks.iter().map(|mask| writer.wrapping(Op::And, mask, &bits)).collect();
            self.changes(&parts, writer)
        })
    }

    fn changes(&self, masks: &[Operand], writer: &mut Writer<'_>) -> Vec<Operand> {
        let change = |(&(var, op), mask): (&(VarId, Op), &Operand)| {
            let (ones, ty) = (writer.op(Op::CountOnes, &[mask], Scalar::U32, false), writer.region.vars[var].ty);
            let ones = writer.cast(&ones, ty);
            if op == Op::Add { ones } else { writer.wrapping(op, &Operand::integer(ty, 0), &ones) }
        };
        self.counts.iter().zip(masks).map(change).collect()
    }
}

fn word(value: i128) -> Operand {
    Operand::integer(WORD, value)
}
