//! Finds accumulations such as `x += y`, and makes each three neighbouring instructions: load, operation, store.

use crate::ir::{self, Element, Inst, Op, Operand, VarId};
use std::collections::BTreeMap;

/// How often each variable is read in the whole region.
pub type Reads = BTreeMap<VarId, usize>;

pub fn reads(body: &[Inst]) -> Reads {
    let mut reads = Reads::new();
    ir::walk(body, &mut |inst| inst.reads().for_each(|var| *reads.entry(var).or_default() += 1));
    reads
}

/// The variable that an instruction fills from a place, or the operand that it puts there.
enum Transfer<'a> {
    From(Place<'a>, VarId),
    To(Place<'a>, &'a Operand),
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Var(VarId),
    Element(&'a Element),
}

impl Place<'_> {
    fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Var(one), Self::Var(other)) => one == other,
            (Self::Element(one), Self::Element(other)) => one.array == other.array && one.index == other.index,
            _ => false,
        }
    }

    fn may_be_changed_by(self, inst: &Inst) -> bool {
        match self {
            Self::Var(var) => inst.defines() == Some(var),
            Self::Element(element) => inst.written().is_some_and(|other| other.array == element.array),
        }
    }
}

fn transfers(inst: &Inst) -> Vec<Transfer<'_>> {
    match inst {
        Inst::Load { var, from } => vec![Transfer::From(Place::Element(from), *var)],
        Inst::Store { to, value } => vec![Transfer::To(Place::Element(to), value)],
        Inst::Set { var, op: Op::Copy, args, .. } => {
            let from =
                if let Operand::Var(source) = args[0] { Some(Transfer::From(Place::Var(source), *var)) } else { None };
            from.into_iter().chain([Transfer::To(Place::Var(*var), &args[0])]).collect()
        }
        _ => Vec::new(),
    }
}

/// The positions of the read and of the operation, if the instruction at `at` completes an update.
fn update_ending_at(body: &[Inst], at: usize, reads: &Reads) -> Option<(usize, usize)> {
    let Some(Transfer::To(place, &Operand::Var(new))) = transfers(&body[at]).pop() else { return None };
    let operation = body[..at].iter().rposition(|inst| inst.defines() == Some(new))?;
    let Inst::Set {
        op: op @ (Op::Add | Op::Sub | Op::Mul | Op::Min | Op::Max | Op::And | Op::Or | Op::Xor), args, ..
    } = &body[operation]
    else {
        return None;
    };
    let is_old = |var: VarId| {
        reads.get(&var) == Some(&1) && args[..if *op == Op::Sub { 1 } else { 2 }].contains(&Operand::Var(var))
    };
    let reads_place = |inst: &Inst| {
        transfers(inst)
            .into_iter()
            .any(|transfer| matches!(transfer, Transfer::From(from, old) if from.is(place) && is_old(old)))
    };
    let read = body[..operation].iter().rposition(reads_place)?;
    // The read and the operation move down to the write, past nothing that changes what they read.
    let needs: Vec<VarId> = body[read].reads().chain(body[operation].reads()).collect();
    let is_in_the_way =
        ir::any(&body[read + 1..at], &|inst| place.may_be_changed_by(inst) || matches!(inst, Inst::Break(_)))
            || ir::any(&body[operation + 1..at], &|inst| inst.defines().is_some_and(|var| needs.contains(&var)))
            || ir::any(&body[read + 1..at], &|inst| {
                inst.defines().is_some_and(|var| body[read].reads().any(|read| read == var))
            });
    (reads.get(&new) == Some(&1) && !is_in_the_way).then_some((read, operation))
}

/// Brings the three instructions of each update together, the old value as first operand, and calls `found` on them.
pub fn gather(body: &mut [Inst], reads: &Reads, found: &mut dyn FnMut(&mut [Inst])) {
    for at in 0..body.len() {
        body[at].bodies_mut().into_iter().for_each(|inside| gather(inside, reads, found));
        let Some((read, operation)) = update_ending_at(body, at, reads) else { continue };
        body[operation..at].rotate_left(1);
        body[read..at - 1].rotate_left(1);
        if let (Some(old), Inst::Set { args, .. }) = (body[at - 2].defines(), &mut body[at - 1])
            && args[0] != Operand::Var(old)
        {
            args.swap(0, 1);
        }
        found(&mut body[at - 2..=at]);
    }
}
