//! Turns a `while` that counts into a `for`.
//!
//! ```text
//! loop {                            for _ in 0..(n - i).div_ceil(2) {
//!     if !(i < n) { break }             work(i); i += 2
//!     work(i); i += 2               }
//! }                                 break
//! ```
//!
//! The `for` has the iterations in which the comparison comes out one way. One more follows it, in which that comes out the
//! other way, and which must then leave.

use super::closed_forms::step_of;
use crate::ir::{self, Inst, Name, Op, Operand, Region, Scalar, VarId, Writer};
use crate::iteration::{self, InVariables, Iteration, Linear, Term, TermId};
use std::collections::{BTreeMap, BTreeSet};

/// Of a side of the comparison.
const MOST_INSTRUCTIONS: usize = 64;

pub fn rewrite(region: &mut Region, inst: &Inst, shared: &BTreeSet<Name>) -> Option<Vec<Inst>> {
    let &Inst::Loop { span, .. } = inst else { return None };
    let mut counters = iteration::stored_scalars(region, inst, shared);
    counters.retain(|&array| region.arrays[array].ty.is_integer());
    let promoted = InVariables::new(region, (inst, span), &counters, shared);
    let Inst::Loop { body, .. } = &promoted.repeat else { return None };
    let (iteration, reassigned) = (Iteration::new(region, body, None), ir::reassigned(body));

    let code = body.iter().enumerate().find_map(|(at, inst)| {
        let &Inst::Set { var, op: Op::Lt | Op::Le, .. } = inst else { return None };
        let (goes_on_if, last) = [true, false].into_iter().find_map(|goes_on_if| {
            Some((goes_on_if, with_outcome(body, at, !goes_on_if))).filter(|(_, last)| ir::always_breaks(last))
        })?;
        let race = Race::new(&iteration, Some(var).filter(|var| !reassigned.contains(var))?, goes_on_if)?;
        let mut writer = Writer::new(region, span);
        // The number may be just the variable that the loop counts down.
        let trips = race.trips(&iteration, &mut writer);
        let trips = writer.new_variable("", &trips).into();
        writer.count_to("", &trips, |writer, _| writer.code.extend(with_outcome(body, at, goes_on_if)));
        let last = writer.region.fresh_copy(&last, &promoted.shared);
        Some([writer.code, last].concat())
    })?;
    Some(promoted.around(code))
}

/// Two integers of which one catches up with the other.
struct Race {
    behind: TermId,
    ahead: TermId,
    /// Whether the loop still goes on when they are equal.
    includes_a_tie: bool,
    /// By how much the gap shrinks in each iteration.
    pace: Linear,
}

impl Race {
    fn new(iteration: &Iteration, comparison: VarId, goes_on_if: bool) -> Option<Self> {
        let terms = &iteration.terms;
        let Term::Op { op, args, .. } = &terms[iteration.end_of(comparison)] else { return None };
        let (behind, ahead) = if goes_on_if { (args[0], args[1]) } else { (args[1], args[0]) };
        let is_simple = |side: TermId| {
            let is_opaque = |term: &Term| term.varies() && !matches!(term, Term::Start(_));
            terms.ty(side).is_integer() && !terms.any(side, is_opaque) && terms.is_shorter_than(side, MOST_INSTRUCTIONS)
        };
        if !is_simple(behind) || !is_simple(ahead) {
            return None;
        }
        let lead = terms.linear(behind).plus(&terms.linear(ahead), -1).varying(terms);
        let mut pace = Linear { is_exact: lead.is_exact, ..Linear::of_constant(0) };
        for (&part, &coefficient) in &lead.parts {
            let Term::Start(var) = terms[part] else { return None };
            pace = pace.plus(&step_of(iteration, var)?, coefficient);
        }
        let may_gain = pace.constant > 0 || !pace.parts.is_empty();
        (pace.is_exact && may_gain).then_some(Self {
            behind,
            ahead,
            includes_a_tie: (*op == Op::Le) == goes_on_if,
            pace,
        })
    }

    /// Fails unless the gap does shrink.
    fn trips(&self, iteration: &Iteration, writer: &mut Writer<'_>) -> Operand {
        let terms = &iteration.terms;
        let now = |term: &Term| Operand::Var(term.var().expect("only variables vary"));
        let wide = terms.ty(self.ahead).widest();
        let [behind, ahead] = [self.behind, self.ahead].map(|side| {
            let value = terms.write(side, writer, &now);
            writer.convert(&value, wide)
        });
        let end = writer.exact(Op::Add, &ahead, &Operand::integer(wide, self.includes_a_tie.into()));
        let (gap, pace) = (writer.excess(&end, &behind), self.pace.write(terms, Scalar::I64, writer));
        let pace = writer.convert(&pace, Scalar::U64);
        writer.quotient_up(&gap, &pace)
    }
}

/// The body for one outcome of the comparison at `at`, without the branches that this decides.
fn with_outcome(body: &[Inst], at: usize, outcome: bool) -> Vec<Inst> {
    let mut body = body.to_vec();
    if let Inst::Set { op, args, .. } = &mut body[at] {
        (*op, *args) = (Op::Copy, vec![outcome.into()]);
    }
    let mut decided = Vec::new();
    decide(body, &mut BTreeMap::new(), &mut decided);
    decided
}

/// `known`: the `bool`s whose values are known.
fn decide(body: Vec<Inst>, known: &mut BTreeMap<VarId, bool>, decided: &mut Vec<Inst>) {
    for inst in body {
        if ir::always_breaks(decided) {
            return;
        }
        let value = |operand: &&Operand| match **operand {
            Operand::Const(value) if value.ty == Scalar::Bool => Some(value.bits() != 0),
            _ => known.get(&operand.as_var()?).copied(),
        };
        let values: Vec<Option<bool>> = inst.operands().iter().map(value).collect();
        let result = match (&inst, &values[..]) {
            (Inst::If { then, otherwise, .. }, &[Some(holds)]) => {
                decide(if holds { then } else { otherwise }.clone(), known, decided);
                continue;
            }
            (Inst::Set { op: Op::Copy, .. }, &[value]) => value,
            (Inst::Set { op: Op::Not, .. }, &[value]) => value.map(|value| !value),
            (Inst::Set { op: Op::And, .. }, _) => values.contains(&Some(false)).then_some(false),
            (Inst::Set { op: Op::Or, .. }, _) => values.contains(&Some(true)).then_some(true),
            _ => None,
        };
        ir::assigned(std::slice::from_ref(&inst)).iter().for_each(|var| _ = known.remove(var));
        known.extend(inst.defines().zip(result));
        decided.push(inst);
    }
}
