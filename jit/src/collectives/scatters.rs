//! Loops that store where the data says, as in `out[place[i]] = x[i]`.
//!
//! | way | for | how the order is kept |
//! |---|---|---|
//! | Winners | Many threads, if the loop only stores | Each element first finds the last iteration that stores to it. |
//! | Parts | A few threads, if an iteration touches one element | Each thread runs, in order, the iterations that hit its part. |
//! | Claims | The rest | The guess is that no two iterations meet. |
//!
//! Updates that may be reordered are left to the reductions.

use super::{Expansion, Subject};
use crate::decline::Result;
use crate::interrupt::Interrupt;
use crate::ir::{self, ArrayId, For, Independence, Inst, Name, Op, Operand, Region, Scalar, Writer, updates};
use crate::iteration::{self, Influence, Iteration};
use crate::symbolic;
use crate::target::Switches;
use offload_descriptor::SpanId;
use std::collections::BTreeSet;
use std::slice;

/// For each instruction of the region's body: the arrays of which the model would not know what any of its stores writes.
pub fn unknown_stores(region: &Region, interrupt: &Interrupt) -> Result<Vec<BTreeSet<ArrayId>>> {
    // The spans of this copy say where each store came from.
    let mut copy = region.clone();
    for (number, inst) in copy.body.iter_mut().enumerate() {
        ir::walk_mut(slice::from_mut(inst), &mut |inst| {
            inst.element_mut().into_iter().for_each(|element| element.span = SpanId::new(number));
        });
    }
    let tables = symbolic::analyse(&mut copy, interrupt)?;
    // A store in one arm of an `if` says little about what the loop writes in the other.
    let mut in_branches = BTreeSet::new();
    ir::walk(&copy.body, &mut |inst| {
        if let Inst::If { then, otherwise, .. } = inst {
            let arms = [then, otherwise].map(|arm| ir::written(arm));
            let shared = &arms[0] & &arms[1];
            let stores = |inst: &Inst| inst.written().filter(|to| shared.contains(&to.array)).and_then(|to| to.access);
            in_branches.extend(ir::collect::<_, Vec<_>, _>(slice::from_ref(inst), stores));
        }
    });
    let [mut unknown, mut known] = [(); 2].map(|()| vec![BTreeSet::new(); region.body.len()]);
    ir::walk(&copy.body, &mut |inst| {
        if let Inst::Store { to: ir::Element { array, span, access: Some(access), .. }, .. } = inst {
            let is_known = tables.accesses[*access].subscripts.first().is_none_or(Option::is_some);
            if is_known && in_branches.contains(access) {
                return;
            }
            let of_instructions = if is_known { &mut known } else { &mut unknown };
            of_instructions[span.index()].insert(*array);
        }
    });
    Ok(unknown.iter().zip(&known).map(|(unknown, known)| unknown - known).collect())
}

pub(super) fn expand(
    region: &mut Region,
    subject: Subject<'_>,
    unknown_stores: &BTreeSet<ArrayId>,
    switches: &Switches,
) -> Option<Expansion> {
    let body = &subject.repeat.body;
    let mut scattered = &subject.written() & unknown_stores;
    scattered.retain(|&array| !is_left_to_reductions(region, body, array, switches));
    let is_carried = !iteration::carried(body, subject.shared).is_empty()
        || !iteration::stored_scalars(region, subject.inst, subject.shared).is_empty();
    if scattered.is_empty() || is_carried {
        return None;
    }
    let iteration = Iteration::new(region, body, Some(subject.repeat.counter));
    let scatter = Scatter { subject, iteration: &iteration, scattered: &scattered };
    let in_order = region.attempt(|region| match switches.scatter_parts {
        0 => scatter.by_winners(region),
        parts => scatter.by_parts(region, parts),
    });
    if let Some(code) = in_order {
        return Some(Expansion { code, is_a_guess: false });
    }
    // Iterations that each add to one element are meant to meet.
    let are_meant_to_meet =
        !subject.has_inner_loops() && scattered.iter().any(|&array| update_of(body, array).is_some());
    if !switches.guesses || are_meant_to_meet {
        return None;
    }
    let mut writer = Writer::new(region, subject.repeat.span);
    writer.verified_loop(subject.repeat.clone(), scattered);
    Some(Expansion { code: writer.code, is_a_guess: true })
}

/// The one operation by which the body touches an array, if it only updates that.
fn update_of(body: &[Inst], array: ArrayId) -> Option<Op> {
    let mut ops = Vec::new();
    updates::gather(&mut body.to_vec(), &updates::reads(body), &mut |three| match three {
        [_, Inst::Set { op, .. }, Inst::Store { to, .. }] if to.array == array => ops.push(*op),
        _ => {}
    });
    let accesses: Vec<()> = ir::collect(body, |inst| inst.element().filter(|at| at.array == array).map(drop));
    ops.first().copied().filter(|&first| accesses.len() == 2 * ops.len() && ops.iter().all(|&op| op == first))
}

fn is_left_to_reductions(region: &Region, body: &[Inst], array: ArrayId, switches: &Switches) -> bool {
    let has_way =
        |op: Op| region.has_atomic(op, region.arrays[array].ty) && (switches.scatter_parts == 0 || op == Op::Add);
    update_of(body, array).is_some_and(has_way)
}

struct Scatter<'a> {
    subject: Subject<'a>,
    iteration: &'a Iteration,
    scattered: &'a BTreeSet<ArrayId>,
}

impl Scatter<'_> {
    fn by_winners(&self, region: &mut Region) -> Option<Vec<Inst>> {
        let repeat = self.subject.repeat;
        if self.iteration.accesses.iter().any(|access| self.scattered.contains(&access.array) && !access.writes) {
            return None;
        }
        let mut writer = Writer::new(region, repeat.span);
        let winners: std::collections::BTreeMap<ArrayId, ArrayId> =
            self.scattered.iter().map(|&array| (array, writer.zeroed_like(array, "winners", Scalar::U32))).collect();
        // `at_store` is given the winners, the subscripts and the iteration's number from one on.
        type AtStore<'s> = &'s dyn Fn(&mut Writer<'_>, Inst, ArrayId, &[Operand], &Operand);
        let body_with = |writer: &mut Writer<'_>, at_store: AtStore<'_>| {
            writer.apart(|writer| {
                let position = writer.position(repeat, &repeat.counter.into());
                let number = writer.exact(Op::Add, &position, &Operand::size(1));
                let number = writer.convert(&number, Scalar::U32);
                let body = ir::rewrite(repeat.body.clone(), &mut |inst| {
                    let Some(to) = inst.written().filter(|to| winners.contains_key(&to.array)).cloned() else {
                        return vec![inst];
                    };
                    writer.apart(|writer| at_store(writer, inst, winners[&to.array], &to.index, &number))
                });
                writer.code.extend(body);
            })
        };

        let bids = body_with(&mut writer, &|writer, _, winners, index, number| {
            let so_far = writer.load(winners, index);
            let latest = writer.wrapping(Op::Max, &so_far, number);
            writer.store(winners, index, &latest);
        });
        let kept: BTreeSet<Name> = winners.values().copied().map(Name::Array).collect();
        let bids = vec![Inst::For(For { body: self.slice(&bids, kept.clone())?, ..repeat.clone() }.into())];
        let bids = writer.region.fresh_copy(&bids, &kept);
        writer.code.extend(bids);
        let body = body_with(&mut writer, &|writer, store, winners, index, number| {
            let winner = writer.load(winners, index);
            let has_won = writer.test(Op::Eq, &winner, number);
            writer.branch(&has_won, vec![store], Vec::new());
        });
        let independence = Some(Independence::Arranged(self.scattered.clone()));
        writer.code.push(Inst::For(For { body, independence, ..repeat.clone() }.into()));
        Some(writer.code)
    }

    fn by_parts(&self, region: &mut Region, parts: u32) -> Option<Vec<Inst>> {
        let (repeat, written) = (self.subject.repeat, self.subject.written());
        let accesses = self.iteration.accesses.iter().filter(|access| written.contains(&access.array));
        let first = accesses.clone().next()?;
        let is_alike =
            |access: &iteration::Access| !access.is_in_inner_loop && access.index.first() == first.index.first();
        let sets_others = ir::assigned(&repeat.body).iter().any(|&var| self.subject.shared.contains(&Name::Var(var)));
        if sets_others || first.index.is_empty() || !accesses.clone().all(is_alike) {
            return None;
        }

        let mut writer = Writer::new(region, repeat.span);
        let place = writer.region.new_var("place", Scalar::U64);
        // After an access that surely runs, the place is known.
        let mut telling = accesses.clone().position(|access| access.is_sure).map_or(usize::MAX, |sure| sure + 1);
        let noting = ir::rewrite(repeat.body.clone(), &mut |inst| {
            writer.apart(|writer| {
                if let Some(element) = inst.element().filter(|element| telling > 0 && written.contains(&element.array))
                {
                    writer.set(place, &element.index[0]);
                    telling -= 1;
                }
                writer.code.push(inst);
            })
        });
        let kept = BTreeSet::from([Name::Var(place)]);
        let finds_place = writer.region.fresh_copy(&self.slice(&noting, kept.clone())?, &kept);

        let parts = Operand::size(parts.into());
        let width = writer.quotient_up(&writer.region.extents_of(first.array)[0], &parts);
        let over_parts = writer.count_to("part", &parts, |writer, part| {
            let (start, beyond) = (writer.wrapping(Op::Mul, part, &width), writer.wrapping(Op::Mul, &parts, &width));
            let body = writer.apart(|writer| {
                writer.set(place, &Operand::size(0));
                writer.code.extend(finds_place);
                // The first part also takes what is out of bounds.
                let is_inside = writer.test(Op::Lt, &place.into(), &beyond);
                let way = writer.wrapping(Op::Sub, &place.into(), &start);
                let (is_own, is_first) =
                    (writer.test(Op::Lt, &way, &width), writer.test(Op::Eq, part, &Operand::size(0)));
                let is_own = writer.select(&is_inside, &is_own, &is_first);
                writer.branch(&is_own, repeat.body.clone(), Vec::new());
            });
            writer.code.push(Inst::For(For { body, ..repeat.clone() }.into()));
        });
        over_parts.independence = Some(Independence::Arranged(written));
        Some(writer.code)
    }

    /// The part of a body that works out `wanted`, if that can run ahead of the loop.
    fn slice(&self, body: &[Inst], wanted: BTreeSet<Name>) -> Option<Vec<Inst>> {
        let (written, mut unseen) = (self.subject.written(), self.subject.written());
        unseen.retain(|&array| self.iteration.reads_old_values(array));
        let needed = Influence::new(body, unseen).upstream(wanted);
        written.iter().all(|&array| !needed.contains(&Name::Array(array))).then(|| Influence::slice(body, &needed))
    }
}
