//! Runs a loop with a `break` as a search for the first iteration that leaves.
//!
//! ```text
//! for i < n {                       for i < n until found { found |= x[i] < 0; first = min(first, i if x[i] < 0) }
//!     if x[i] < 0 { at = i; break } for i < min(first, n) { y[i] = x[i] }
//!     y[i] = x[i]                   if found { at = first; break }
//! }
//! ```
//!
//! The search stores nothing. An iteration that would panic counts as one that leaves, so none past the hit can fail the call.

use crate::ir::{self, CheckKind, For, Inst, LabelId, Mentions, Name, Op, Operand, Region, Scalar, Writer};
use crate::iteration::{self, Influence, Iteration};
use std::collections::BTreeSet;
use std::slice;

/// Expands the loops in `body` that lie in no other loop or branch. `mentions` are kept up to date.
pub fn expand_outermost(region: &mut Region, body: Vec<Inst>, mentions: &mut Mentions) -> Vec<Inst> {
    let mut expanded = Vec::new();
    for inst in body {
        if let Inst::Block { label, body } = inst {
            expanded.extend(ir::narrowed_block(label, expand_outermost(region, body, mentions)));
            continue;
        }
        let shared = mentions.shared_by(slice::from_ref(&inst), region);
        match region.attempt(|region| expand(region, &inst, &shared)) {
            Some(code) => {
                mentions.replace(slice::from_ref(&inst), &code);
                expanded.extend(code);
            }
            None => expanded.push(inst),
        }
    }
    expanded
}

pub(super) fn expand(region: &mut Region, inst: &Inst, shared: &BTreeSet<Name>) -> Option<Vec<Inst>> {
    let Inst::For(repeat) = inst else { return None };
    let exits = ir::exits(&repeat.body);
    if exits.is_empty() || !inst.is_long_loop() || repeat.until.is_some() || super::has_independence(inst) {
        return None;
    }
    let ordinary = without_exits(repeat.body.clone(), &exits);
    let mut writer = Writer::new(region, repeat.span);
    let hit = writer.region.new_label();
    let probe = probe(&mut writer, repeat, (&exits, hit), (&ordinary, shared))?;

    let trips = writer.trips(repeat);
    let (found, first) = (writer.new_variable("found", &false.into()), writer.new_variable("first", &trips));
    let search = writer.apart(|writer| {
        let name = writer.region.vars[repeat.counter].name.clone();
        let search = writer.count_to(&name, &trips, |writer, position| {
            let counter = writer.counter_at(repeat, position);
            writer.set(repeat.counter, &counter);
            let leaves = writer.new_variable("leaves", &true.into());
            let stays = writer.apart(|writer| writer.set(leaves, &false.into()));
            writer.code.push(Inst::Block { label: hit, body: [probe, stays].concat() });
            let candidate = writer.select(&leaves.into(), position, &Operand::size(u64::MAX));
            writer.update(first, Op::Min, &candidate);
            writer.update(found, Op::Or, &leaves.into());
        });
        search.until = Some(found);
    });
    let search = writer.region.fresh_copy(&search, &[Name::Var(found), Name::Var(first)].into());
    writer.code.extend(search);

    let (found, first) = (writer.get(found), writer.get(first));
    let at_position = |writer: &mut Writer<'_>, position: &Operand, body: &[Inst]| {
        let iteration = writer.apart(|writer| {
            let counter = writer.counter_at(repeat, position);
            writer.set(repeat.counter, &counter);
            writer.code.extend_from_slice(body);
        });
        let iteration = writer.region.fresh_copy(&iteration, shared);
        writer.code.extend(iteration);
    };
    let outlasts = |name: Name| shared.contains(&name);
    let has_stores = ir::written(&ordinary).into_iter().map(Name::Array).any(outlasts);
    if has_stores || !iteration::carried(&ordinary, shared).is_empty() {
        let name = writer.region.vars[repeat.counter].name.clone();
        writer.count_to(&name, &first, |writer, position| at_position(writer, position, &ordinary));
    } else if ir::assigned(&ordinary).into_iter().map(Name::Var).any(outlasts) {
        // Each iteration sets these variables afresh.
        let has_last = writer.test(Op::Lt, &Operand::size(0), &first);
        writer.when(&has_last, |writer| {
            let last = writer.exact(Op::Sub, &first, &Operand::size(1));
            at_position(writer, &last, &ordinary);
        });
    }
    writer.when(&found, |writer| {
        at_position(writer, &first, &repeat.body);
        writer.assume(&false.into());
    });
    Some(writer.code)
}

/// Whether these instructions end in leaving the loop, and in nothing else.
fn is_way_out(arm: &[Inst], exits: &BTreeSet<LabelId>) -> bool {
    ir::always_breaks(arm) && ir::exits(arm).is_subset(exits)
}

/// The body of an iteration that is known not to leave.
fn without_exits(body: Vec<Inst>, exits: &BTreeSet<LabelId>) -> Vec<Inst> {
    let mut kept = Vec::new();
    for mut inst in body {
        match inst {
            Inst::Break(label) if exits.contains(&label) => {}
            Inst::If { then, otherwise, .. } if is_way_out(&then, exits) || is_way_out(&otherwise, exits) => {
                kept.extend(without_exits(if is_way_out(&then, exits) { otherwise } else { then }, exits));
            }
            _ => {
                inst.bodies_mut().into_iter().for_each(|inside| *inside = without_exits(std::mem::take(inside), exits));
                kept.push(inst);
            }
        }
    }
    kept
}

/// Code that goes to `hit` if the iteration would leave or panic. `None` if that depends on earlier iterations.
fn probe(
    writer: &mut Writer<'_>,
    repeat: &For,
    (exits, hit): (&BTreeSet<LabelId>, LabelId),
    (ordinary, shared): (&[Inst], &BTreeSet<Name>),
) -> Option<Vec<Inst>> {
    let mut body = repeat.body.clone();
    ir::walk_mut(&mut body, &mut |inst| match inst {
        Inst::Break(label) if exits.contains(label) => *label = hit,
        Inst::If { then, otherwise, .. } => {
            [then, otherwise]
                .into_iter()
                .filter(|arm| is_way_out(arm, exits))
                .for_each(|arm| *arm = vec![Inst::Break(hit)]);
        }
        _ => {}
    });
    let iteration = Iteration::new(writer.region, &body, Some(repeat.counter));
    let mut written = ir::written(&body);
    written.retain(|&array| shared.contains(&Name::Array(array)));
    let unseen = written.iter().copied().filter(|&array| iteration.reads_old_values(array)).collect();
    let influence = Influence::new(&body, unseen);
    let carried = &iteration::carried(&body, shared) | &iteration::carried(ordinary, shared);
    let tainted = influence.downstream(carried.into_iter().map(Name::Var).chain(written.into_iter().map(Name::Array)));
    if tainted.contains(&Name::Label(hit)) {
        return None;
    }

    let body = influence.without(&body, &tainted);
    let loaded: Vec<Name> = ir::collect(&body, |inst| match inst {
        Inst::Load { var, from } if !from.index.is_empty() => Some(Name::Var(*var)),
        _ => None,
    });
    let from_data = influence.downstream(loaded);
    Some(ir::rewrite(body, &mut |inst| {
        writer.apart(|writer| {
            let fails = match &inst {
                Inst::Check { holds, kind, .. } if *kind != CheckKind::Assumption => Some(writer.not(holds)),
                // What the sizes alone decide is left to the guards.
                Inst::Set { var, op, args, checked: true, .. }
                    if args.iter().filter_map(Operand::as_var).any(|arg| from_data.contains(&Name::Var(arg))) =>
                {
                    would_fail(writer, *op, args, writer.region.vars[*var].ty)
                }
                _ => None,
            };
            fails.iter().for_each(|fails| writer.branch(fails, vec![Inst::Break(hit)], Vec::new()));
            writer.code.extend((fails.is_none() || !matches!(inst, Inst::Check { .. })).then_some(inst));
        })
    }))
}

/// Whether a checked operation fails. `None` for the few whose failure past a hit costs a replay.
fn would_fail(writer: &mut Writer<'_>, op: Op, args: &[Operand], ty: Scalar) -> Option<Operand> {
    let zero = Operand::integer(ty, 0);
    Some(match op {
        Op::Add => writer.test(Op::AddOverflows, &args[0], &args[1]),
        Op::Sub => writer.test(Op::SubOverflows, &args[0], &args[1]),
        Op::Mul => writer.test(Op::MulOverflows, &args[0], &args[1]),
        Op::Neg => writer.test(Op::SubOverflows, &zero, &args[0]),
        Op::Div | Op::Rem => writer.test(Op::Eq, &args[1], &zero),
        Op::Shl | Op::Shr => {
            let amount = writer.cast(&args[1], Scalar::U64);
            writer.test(Op::Le, &Operand::size(ty.bits().into()), &amount)
        }
        _ => return None,
    })
}
