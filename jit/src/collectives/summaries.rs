//! What a run of iterations does to the variables that it carries, as a few numbers. Those of two runs can be combined.

use super::best::Best;
use super::totals::Total;
use crate::ir::{self, Const, Inst, Name, Op, Operand, Partial, Region, Scalar, Takes, VarId, Writer};
use crate::iteration::Influence;
use std::collections::BTreeSet;

/// Variables that a loop changes together. A *summary* has a value for each, and then the fields below.
pub enum Carry {
    /// If it is reset: whether the value is the run's own, and not a change.
    Total(Total),
    /// Whether the run has taken an item, and that item's keys.
    Best(Box<Best>),
}

impl Carry {
    pub fn vars(&self) -> &[VarId] {
        match self {
            Self::Total(total) => std::slice::from_ref(&total.var),
            Self::Best(best) => &best.vars,
        }
    }

    /// The summary of no iterations.
    pub fn identity(&self, region: &Region) -> Vec<Operand> {
        let value = |&var: &VarId| match self {
            &Self::Total(Total { op: Some(op), .. }) => {
                Partial { op, checked: false, takes: Takes::All }.identity(region.vars[var].ty)
            }
            _ => Const::zero(region.vars[var].ty),
        };
        self.with_values(self.vars().iter().map(value).map(Operand::Const).collect())
    }

    /// The summary that stands for all before the loop.
    pub fn with_values(&self, mut values: Vec<Operand>) -> Vec<Operand> {
        match self {
            Self::Total(total) => values.extend(total.is_reset.then_some(false.into())),
            Self::Best(best) => values
                .extend([Scalar::Bool].into_iter().chain(best.key_types()).map(|ty| Operand::Const(Const::zero(ty)))),
        }
        values
    }

    /// `checked`: a sum is to fail if it overflows.
    pub fn combine(&self, [earlier, later]: [&[Operand]; 2], checked: bool, writer: &mut Writer<'_>) -> Vec<Operand> {
        match self {
            Self::Total(total) => {
                let (ty, checked) = (writer.region.vars[total.var].ty, checked && total.is_checked());
                let both =
                    total.op.map_or(earlier[0].clone(), |op| writer.op(op, &[&earlier[0], &later[0]], ty, checked));
                if !total.is_reset {
                    return vec![both];
                }
                vec![writer.select(&later[1], &later[0], &both), writer.wrapping(Op::Or, &earlier[1], &later[1])]
            }
            Self::Best(best) => {
                let (has_item, keys) = (best.vars.len(), best.vars.len() + 1);
                let (is_first, is_better) =
                    (writer.not(&earlier[has_item]), best.write_rule(&earlier[keys..], &later[keys..], writer));
                let would_win = writer.wrapping(Op::Or, &is_first, &is_better);
                let wins = writer.wrapping(Op::And, &later[has_item], &would_win);
                later.iter().zip(earlier).map(|(later, earlier)| writer.select(&wins, later, earlier)).collect()
            }
        }
    }

    /// Starts a run, given the variables' values before the loop. Adapts the body, and returns what [`Self::end_run`] needs.
    pub fn start_run(
        &self,
        (before_loop, checked): (&[Operand], bool),
        (body, influence): (&mut Vec<Inst>, &Influence),
        writer: &mut Writer<'_>,
    ) -> Option<VarId> {
        let start = match self {
            Self::Total(_) => self.identity(writer.region),
            // An item that does not beat these would not be taken later either.
            Self::Best(_) => before_loop.to_vec(),
        };
        self.vars().iter().zip(&start).for_each(|(&var, value)| writer.set(var, value));
        match self {
            Self::Total(total) => {
                ir::walk_mut(body, &mut |inst| match inst {
                    Inst::Set { var, checked: own, .. } if total.cycle.contains(&Name::Var(*var)) => *own &= checked,
                    _ => {}
                });
                total.is_reset.then(|| track_old_value(body, (total.var, &total.cycle), true, writer))
            }
            Self::Best(best) => {
                if best.takes_unordered {
                    assume_numbers(body, best, writer);
                }
                Some(track_old_value(body, (best.vars[0], &influence.cycle(best.vars[0])), false, writer))
            }
        }
    }

    /// The summary of the run.
    pub fn end_run(&self, has_old_value: Option<VarId>, writer: &mut Writer<'_>) -> Vec<Operand> {
        let mut summary: Vec<Operand> = self.vars().iter().map(|&var| writer.get(var)).collect();
        summary.extend(has_old_value.map(|has_old_value| writer.not(&has_old_value.into())));
        if let Self::Best(best) = self {
            let keys: Vec<VarId> =
                best.key_types().map(|ty| writer.new_variable("key", &Operand::Const(Const::zero(ty)))).collect();
            writer.when(&summary[best.vars.len()], |writer| {
                for (&key, value) in keys.iter().zip(best.write_keys(writer)) {
                    writer.set(key, &value);
                    if best.takes_unseen && writer.region.type_of(&value).is_float() {
                        assume_number(&value, writer);
                    }
                }
            });
            summary.extend(keys.into_iter().map(|key| writer.get(key)));
        }
        summary
    }
}

/// Makes the body follow whether `var` still has its value from the start of the run, and returns the `bool` for that.
/// `cycle` is all that the value passes through. With `survives_operations`, a value that has been added to counts too.
fn track_old_value(
    body: &mut Vec<Inst>,
    (var, cycle): (VarId, &BTreeSet<Name>),
    survives_operations: bool,
    writer: &mut Writer<'_>,
) -> VarId {
    let vars = cycle.iter().filter_map(|name| if let Name::Var(var) = *name { Some(var) } else { None });
    let shadows: std::collections::BTreeMap<VarId, VarId> =
        vars.map(|var| (var, writer.region.new_var("is_old", Scalar::Bool))).collect();
    let shadow_of = |operand: &Operand| operand.as_var().and_then(|var| shadows.get(&var)).map(|&shadow| shadow.into());
    writer.set(shadows[&var], &true.into());
    *body = ir::rewrite(std::mem::take(body), &mut |inst| {
        let Some(&shadow) = inst.defines().and_then(|var| shadows.get(&var)) else { return vec![inst] };
        writer.apart(|writer| {
            let is_old = match &inst {
                Inst::Set { op: Op::Select, args, .. } => {
                    let [then, otherwise] = [&args[1], &args[2]].map(|arm| shadow_of(arm).unwrap_or(false.into()));
                    Some(writer.select(&args[0], &then, &otherwise))
                }
                Inst::Set { op, args, .. } if *op == Op::Copy || survives_operations => args.iter().find_map(shadow_of),
                _ => None,
            };
            writer.set(shadow, &is_old.unwrap_or(false.into()));
            writer.code.push(inst);
        })
    });
    shadows[&var]
}

/// Has the body check that no float which it compares with the kept item is a NaN.
fn assume_numbers(body: &mut Vec<Inst>, best: &Best, writer: &mut Writer<'_>) {
    let is_influenced =
        |operand: &Operand| operand.as_var().is_some_and(|var| best.influenced.contains(&Name::Var(var)));
    *body = ir::rewrite(std::mem::take(body), &mut |inst| {
        writer.apart(|writer| {
            if let Inst::Set { op: Op::Lt | Op::Le | Op::Eq | Op::Ne, args, .. } = &inst
                && writer.region.type_of(&args[0]).is_float()
                && args.iter().any(is_influenced)
            {
                args.iter().for_each(|arg| assume_number(arg, writer));
            }
            writer.code.push(inst);
        })
    });
}

fn assume_number(value: &Operand, writer: &mut Writer<'_>) {
    let is_number = writer.test(Op::Eq, value, value);
    writer.assume(&is_number);
}
