//! Stores at a count that the loop carries, as in `if keeps(x) { out[kept] = x; kept += 1 }`.
//!
//! The guess is that a chunk stores only between the count's values at its start and at its end. Each access checks that.

use super::Subject;
use super::summaries::Carry;
use super::totals::Total;
use crate::ir::{self, ArrayId, Inst, Name, Op, Operand, Scalar, VarId, Writer};
use crate::iteration::{Access, Iteration, Linear, Term, TermId};

const LARGEST_FACTOR: i128 = 1 << 20;

/// An array whose first subscript is `factor * var + offset`.
pub struct Cursor {
    pub array: ArrayId,
    pub var: VarId,
    factor: i128,
    offset: Linear,
    counts_down: bool,
    /// The loop also reads the array at its own counter, as when it packs that in place.
    is_read_ahead: bool,
}

/// Whether each iteration reads the array only at its counter, and before it stores to it.
pub fn is_read_ahead(subject: Subject<'_>, iteration: &Iteration, array: ArrayId) -> bool {
    let accesses = iteration.accesses_to(array);
    let is_at_counter = |load: &Access| iteration.terms[load.index[0]] == Term::Counter && !load.is_in_inner_loop;
    !subject.repeat.reversed
        && accesses.clone().next().is_some_and(|first| !first.writes && !first.index.is_empty())
        && accesses.clone().is_sorted_by_key(|access| access.writes)
        && accesses.filter(|access| !access.writes).all(is_at_counter)
}

/// Whether the iterations seem to keep to their own elements of an array, by subscripts that isl can follow.
pub fn has_own_elements(iteration: &Iteration, array: ArrayId) -> bool {
    let terms = &iteration.terms;
    let is_data = |term: &Term| match term {
        Term::Load { index, .. } => !index.iter().all(|&subscript| terms.is_invariant(subscript)),
        _ => matches!(term, Term::Start(_) | Term::Unknown { .. }),
    };
    let moves = |access: &Access| {
        access.index.iter().any(|&subscript| terms.any(subscript, |term| *term == Term::Counter))
            && !access.index.iter().any(|&subscript| terms.any(subscript, is_data))
    };
    let stores = iteration.accesses_to(array).filter(|access| access.writes);
    let is_stored = |access: &Access| stores.clone().any(|store| store.index == access.index);
    iteration.accesses_to(array).all(|access| moves(access) && is_stored(access))
}

impl Cursor {
    pub fn new(subject: Subject<'_>, iteration: &Iteration, array: ArrayId, carries: &[Carry]) -> Option<Self> {
        let terms = &iteration.terms;
        let first_store = iteration.accesses_to(array).find(|access| access.writes)?;
        let subscript = terms.linear(*first_store.index.first()?);
        carries.iter().find_map(|carry| {
            let Carry::Total(total @ Total { op: Some(Op::Add), is_reset: false, .. }) = carry else { return None };
            let is_count = |term: &Term| term.var().is_some_and(|var| total.cycle.contains(&Name::Var(var)));
            let is_integer = terms.ty(iteration.end_of(total.var)).is_integer();
            let follows = |part: TermId| is_integer && is_count_or_choice(iteration, part, &is_count);
            let (_, &factor) = subscript.parts.iter().find(|(part, _)| follows(**part))?;
            (1..=LARGEST_FACTOR).contains(&factor).then(|| Self {
                array,
                var: total.var,
                factor,
                offset: Linear { is_exact: false, ..subscript.invariant(terms) },
                counts_down: total.steps.iter().all(|&(op, _)| op == Op::Sub),
                is_read_ahead: is_read_ahead(subject, iteration, array),
            })
        })
    }

    /// Copies an array that is packed in place, and has the body's loads go there. No store may overtake them.
    pub fn read_from_a_copy(&self, body: &mut Vec<Inst>, subject: Subject<'_>, writer: &mut Writer<'_>) {
        if !self.is_read_ahead {
            return;
        }
        let ir::Array { name, ty, .. } = writer.region.arrays[self.array].clone();
        let copy = writer.region.new_local_array(&format!("{name}_copy"), ty, writer.region.extents_of(self.array));
        writer.for_each_index(copy, &|writer, index| {
            let value = writer.load(self.array, index);
            writer.store(copy, index, &value);
        });
        *body = ir::rewrite(std::mem::take(body), &mut |mut inst| {
            writer.apart(|writer| {
                match &mut inst {
                    Inst::Load { from, .. } if from.array == self.array => from.array = copy,
                    Inst::Store { to, .. } if to.array == self.array => {
                        let is_behind = writer.test(Op::Le, &to.index[0], &subject.repeat.counter.into());
                        writer.assume(&is_behind);
                    }
                    _ => {}
                }
                writer.code.push(inst);
            })
        });
    }

    /// At the start of a chunk, over which the count changes by so much: has the body's accesses check the guess.
    pub fn keep_to_the_chunk(
        &self,
        body: &mut Vec<Inst>,
        change: &Operand,
        iteration: &Iteration,
        writer: &mut Writer<'_>,
    ) {
        let (start, zero) = (writer.get(self.var), Operand::integer(writer.region.vars[self.var].ty, 0));
        let distance = if self.counts_down { writer.wrapping(Op::Sub, &zero, change) } else { change.clone() };
        let end = writer.exact(if self.counts_down { Op::Sub } else { Op::Add }, &start, &distance);
        // The chunks' ranges are apart if none is negative and nothing wraps.
        let [start, end] = [start, end].map(|count| {
            let count = writer.convert(&count, Scalar::I64);
            writer.exact(Op::Mul, &count, &Operand::integer(Scalar::I64, self.factor))
        });
        let room =
            if self.counts_down { writer.exact(Op::Sub, &start, &end) } else { writer.exact(Op::Sub, &end, &start) };
        let (room, start) = (writer.convert(&room, Scalar::U64), writer.cast(&start, Scalar::U64));
        let offset = self.offset.write(&iteration.terms, Scalar::U64, writer);
        let first = writer.wrapping(Op::Add, &start, &offset);

        *body = ir::rewrite(std::mem::take(body), &mut |inst| {
            let Some(at) = inst.element().filter(|element| element.array == self.array) else { return vec![inst] };
            let (from, to) = if self.counts_down {
                (at.index[0].clone(), first.clone())
            } else {
                (first.clone(), at.index[0].clone())
            };
            writer.apart(|writer| {
                let way = writer.wrapping(Op::Sub, &to, &from);
                let is_inside = writer.test(Op::Lt, &way, &room);
                writer.assume(&is_inside);
                writer.branch(&is_inside, vec![inst], Vec::new());
            })
        });
    }
}

/// Whether a term is the count, or one of several values of it, but for a cast.
fn is_count_or_choice(iteration: &Iteration, id: TermId, is_count: &dyn Fn(&Term) -> bool) -> bool {
    match &iteration.terms[id] {
        Term::Op { op: Op::Cast, .. } | Term::Choice(_) => iteration.terms.any(id, is_count),
        other => is_count(other),
    }
}
