//! Sets a variable at the start of each iteration to what the last one would have left in it.
//!
//! ```text
//! for i in 0..n {                   for i in 0..n {
//!                                       at = first_at + 2 * i
//!                                       before = if i == 0 { first_before } else { x[i - 1] }
//!     y[at] = x[i] - before             y[at] = x[i] - before
//!     at += 2; before = x[i]            at += 2; before = x[i]
//! }                                 }
//! ```
//!
//! The updates stay, so they overflow where they did.

use crate::ir::{self, For, Inst, Name, Op, Operand, Region, Scalar, VarId, Writer};
use crate::iteration::{self, InVariables, Influence, Iteration, Linear, Term};
use std::collections::BTreeSet;

/// The most instructions that are repeated to get the last iteration's value, or a step.
const MOST_REPEATED: usize = 96;

/// Rewrites the loop for one variable, if any has a closed form.
pub fn rewrite(region: &mut Region, inst: &Inst, shared: &BTreeSet<Name>) -> Option<Vec<Inst>> {
    let Inst::For(repeat) = inst else { return None };
    if repeat.until.is_some() || !inst.is_long_loop() {
        return None;
    }
    of_variables(region, repeat, iteration::carried(&repeat.body, shared)).or_else(|| {
        iteration::stored_scalars(region, inst, shared).into_iter().find_map(|array| {
            region.attempt(|region| {
                let promoted = InVariables::new(region, (inst, repeat.span), &[array].into(), shared);
                let Inst::For(repeat) = &promoted.repeat else { return None };
                let mut carried = iteration::carried(&repeat.body, &promoted.shared);
                carried.retain(|var| promoted.vars.contains(var));
                of_variables(region, repeat, carried).map(|code| promoted.around(code))
            })
        })
    })
}

fn of_variables(region: &mut Region, repeat: &For, carried: BTreeSet<VarId>) -> Option<Vec<Inst>> {
    if carried.is_empty() {
        return None;
    }
    let iteration = Iteration::new(region, &repeat.body, Some(repeat.counter));
    let influence = Influence::new(&repeat.body, BTreeSet::new());
    let is_exact_recurrence = |&var: &VarId| {
        let is_exact = region.vars[var].ty.is_float() && !region.options.reassociate;
        is_exact && influence.cycle(var).len() > 1
    };
    // To work a value out again pays only if the iterations then need not wait for one another.
    let may_repeat = !carried.iter().any(is_exact_recurrence);
    let mut writer = Writer::new(region, repeat.span);
    // Such a flag says whether a best item has been kept so far, and is a part of that.
    let guards_another = |var: VarId| {
        let influenced = influence.downstream([Name::Var(var)]);
        iteration.terms.ty(iteration.end_of(var)) == Scalar::Bool
            && carried.iter().any(|&other| other != var && influenced.contains(&Name::Var(other)))
    };
    for var in carried.iter().copied().filter(|&var| iteration.terms[iteration.end_of(var)] != Term::Start(var)) {
        let end = iteration.end_of(var);
        let is_of_the_counter = !iteration.terms.any(end, |term| term.varies() && *term != Term::Counter);
        if let Some(step) = step_of(&iteration, var) {
            stepping(&mut writer, repeat, var, (&iteration, &step));
        } else if may_repeat
            && is_of_the_counter
            && !guards_another(var)
            && iteration.terms.is_shorter_than(end, MOST_REPEATED)
        {
            lagging(&mut writer, repeat, var, &iteration);
        } else {
            continue;
        }
        return Some(writer.code);
    }
    None
}

/// What each iteration adds to an integer, if that is always the same.
pub fn step_of(iteration: &Iteration, var: VarId) -> Option<Linear> {
    let terms = &iteration.terms;
    let end = terms.linear(iteration.end_of(var));
    let varying = Vec::from_iter(end.varying(terms).parts);
    let is_itself =
        matches!(varying[..], [(part, 1)] if terms[part] == Term::Start(var) && terms.ty(part).is_integer());
    let step = end.invariant(terms);
    (is_itself && step.parts.keys().all(|&part| terms.is_shorter_than(part, MOST_REPEATED))).then_some(step)
}

fn stepping(writer: &mut Writer<'_>, repeat: &For, var: VarId, (iteration, step): (&Iteration, &Linear)) {
    let (ty, is_exact) = (writer.region.vars[var].ty, step.is_exact);
    let is_natural = |(&part, &coefficient): (_, &i128)| coefficient > 0 && !iteration.terms.ty(part).is_signed();
    let only_grows = !ty.is_signed() && step.constant >= 0 && step.parts.iter().all(is_natural);
    let wide = match (is_exact, only_grows) {
        (false, _) => ty,
        (true, true) => Scalar::U64,
        (true, false) => Scalar::I64,
    };
    let convert = |writer: &mut Writer<'_>, value: &Operand, ty: Scalar| {
        if is_exact { writer.convert(value, ty) } else { writer.cast(value, ty) }
    };
    let first = writer.get(var);
    let (first, step) = (convert(writer, &first, wide), step.write(&iteration.terms, wide, writer));
    let set_after = |writer: &mut Writer<'_>, trips: &Operand| {
        let trips = convert(writer, trips, wide);
        let added = writer.op(Op::Mul, &[&trips, &step], wide, is_exact);
        let sum = writer.op(Op::Add, &[&first, &added], wide, is_exact);
        let value = convert(writer, &sum, ty);
        writer.set(var, &value);
    };

    let body = writer.apart(|writer| {
        let position = writer.position(repeat, &repeat.counter.into());
        set_after(writer, &position);
        writer.code.extend(repeat.body.clone());
    });
    let mut rewritten = vec![Inst::For(For { body, ..repeat.clone() }.into())];
    if ir::breaks_out(&rewritten) {
        return writer.code.append(&mut rewritten);
    }
    // The loop gets a variable of its own, so that it need not hand one back.
    let others = ir::assigned(&rewritten).into_iter().filter(|&other| other != var).map(Name::Var);
    let kept = others.chain(ir::written(&rewritten).into_iter().map(Name::Array)).collect();
    let rewritten = writer.region.fresh_copy(&rewritten, &kept);
    writer.code.extend(rewritten);
    let trips = writer.trips(repeat);
    set_after(writer, &trips);
}

fn lagging(writer: &mut Writer<'_>, repeat: &For, var: VarId, iteration: &Iteration) {
    let first = writer.get(var);
    let body = writer.apart(|writer| {
        let position = writer.position(repeat, &repeat.counter.into());
        let (is_later, start) = (writer.test(Op::Lt, &Operand::size(0), &position), writer.region.vars[var].clone());
        let start = writer.region.vars.push(start);
        let later = writer.apart(|writer| {
            let position = writer.exact(Op::Sub, &position, &Operand::size(1));
            let counter = writer.counter_at(repeat, &position);
            let value = iteration.terms.write(iteration.end_of(var), writer, &|_| counter.clone());
            writer.set(start, &value);
        });
        let at_first = writer.apart(|writer| writer.set(start, &first));
        writer.branch(&is_later, later, at_first);
        writer.set(var, &start.into());
        writer.code.extend(repeat.body.clone());
    });
    writer.code.push(Inst::For(For { body, ..repeat.clone() }.into()));
}
