//! Variables to which a loop only applies one associative operation, or which it sets afresh.
//!
//! After any run of iterations, such a *total* is its old value combined with something, or has a value of the run's own.

use crate::ir::{self, Inst, Name, Op, Operand, Region, VarId, updates};
use crate::iteration::Influence;
use std::collections::{BTreeMap, BTreeSet};

pub struct Total {
    pub var: VarId,
    /// What combines the changes of two runs. `None` if the variable is only ever set afresh.
    pub op: Option<Op>,
    pub is_reset: bool,
    /// The variable, and all that its next value passes through.
    pub cycle: BTreeSet<Name>,
    /// The operations on the way, with whether each is checked.
    pub steps: BTreeSet<(Op, bool)>,
}

impl Total {
    /// `carried`: all variables that pass values between iterations.
    pub fn new(
        region: &Region,
        (body, influence): (&[Inst], &Influence),
        var: VarId,
        carried: &BTreeSet<VarId>,
    ) -> Option<Self> {
        let cycle = influence.cycle(var);
        let is_own = |name: &Name| matches!(*name, Name::Var(other) if other == var || !carried.contains(&other));
        if !cycle.iter().all(is_own) || influence.control_one_another(&cycle) {
            return None;
        }
        let is_on_cycle = |operand: &&Operand| operand.as_var().is_some_and(|var| cycle.contains(&Name::Var(var)));
        let (mut steps, mut is_reset, mut is_associative) = (BTreeSet::new(), false, true);
        ir::walk(body, &mut |inst| {
            if !inst.defines().is_some_and(|var| cycle.contains(&Name::Var(var))) {
                return;
            }
            let on_cycle: Vec<bool> = inst.operands().iter().map(is_on_cycle).collect();
            let (op, checked) =
                if let &Inst::Set { op, checked, .. } = inst { (Some(op), checked) } else { (None, false) };
            match (op, &on_cycle[..]) {
                _ if !on_cycle.contains(&true) => is_reset = true,
                (Some(Op::Copy), _) | (Some(Op::Select), [false, true, true]) => {}
                (Some(Op::Select), [false, ..]) => is_reset = true,
                (Some(Op::MulAdd), [false, false, true]) => _ = steps.insert((Op::Add, false)),
                (Some(op @ Op::Sub), [true, false])
                | (
                    Some(op @ (Op::Add | Op::Mul | Op::Min | Op::Max | Op::And | Op::Or | Op::Xor)),
                    [true, false] | [false, true],
                ) => _ = steps.insert((op, checked)),
                _ => is_associative = false,
            }
        });
        let ops: BTreeSet<Op> = steps.iter().map(|&(op, _)| if op == Op::Sub { Op::Add } else { op }).collect();
        let may_reorder = ops.iter().all(|&op| region.may_reorder(op, region.vars[var].ty));
        (is_associative && may_reorder && ops.len() <= 1).then(|| Self {
            var,
            op: ops.first().copied(),
            is_reset,
            cycle,
            steps,
        })
    }

    /// Whether some part of the total overflows exactly if the whole does, in any grouping.
    pub fn overflows_in_any_grouping(&self, region: &Region) -> bool {
        self.steps == [(Op::Add, true)].into() && !self.is_reset && !region.vars[self.var].ty.is_signed()
    }

    pub fn is_checked(&self) -> bool {
        self.steps.iter().any(|&(_, checked)| checked)
    }
}

/// Whether the body only updates these variables in the one form that kernels share out by themselves.
pub fn are_reductions(region: &Region, body: &[Inst], vars: &BTreeSet<VarId>) -> bool {
    if vars.is_empty() {
        return true;
    }
    let reads = updates::reads(body);
    let mut ops = BTreeMap::<VarId, Vec<Op>>::new();
    updates::gather(&mut body.to_vec(), &reads, &mut |three| {
        if let [_, Inst::Set { op, .. }, Inst::Set { var, .. }] = three {
            ops.entry(*var).or_default().push(*op);
        }
    });
    vars.iter().all(|var| {
        let Some(ops) = ops.get(var) else { return false };
        let sets: Vec<()> = ir::collect(body, |inst| (inst.defines() == Some(*var)).then_some(()));
        [sets.len(), reads[var]] == [ops.len(); 2]
            && ops.iter().all(|&op| op == ops[0] && region.may_reorder(op, region.vars[*var].ty))
    })
}
