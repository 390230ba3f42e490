//! Splits a loop at the iteration where two of its subscripts cross.
//!
//! In `for i in 0..n { x[i] = x[n - 1 - i] }` only the second half needs the first, and in `x[i] = x[k]` only the iterations
//! after `k` need that one. A split is right wherever it is made. That the pieces are parallel is left to the dependences.

use super::{Expansion, Subject};
use crate::ir::{For, Inst, Op, Operand, Region, Scalar, Writer};
use crate::iteration::{self, Access, Iteration, Linear};

pub(super) fn split(region: &mut Region, subject: Subject<'_>) -> Option<Expansion> {
    let repeat = subject.repeat;
    let is_plain = !repeat.reversed && !repeat.inclusive && !subject.has_inner_loops();
    if !is_plain || !iteration::carried(&repeat.body, subject.shared).is_empty() {
        return None;
    }
    let iteration = Iteration::new(region, &repeat.body, Some(repeat.counter));
    let stores = iteration.accesses.iter().filter(|access| access.writes && iteration.is_own(&access.index));
    let mut pairs = stores.flat_map(|store| iteration.accesses_to(store.array).map(move |other| (store, other)));
    let (gap, pace) = pairs.find_map(|(store, other)| crossing(&iteration, repeat, store, other))?;

    let mut writer = Writer::new(region, repeat.span);
    let ty = writer.region.vars[repeat.counter].ty;
    let is_known = |&middle: &i128| {
        gap.parts.is_empty() && matches!(repeat.start, Operand::Const(_)) && ty.holds(middle) && ty.holds(middle + 1)
    };
    let mut early_body = repeat.body.clone();
    let [middle, past_middle] = match Some(gap.constant.div_euclid(pace)).filter(is_known) {
        // With constant bounds the model needs no guess. They may lie past the loop's end.
        Some(middle) => {
            early_body = writer.apart(|writer| {
                let exists = writer.test(Op::Lt, &repeat.counter.into(), &repeat.end);
                writer.branch(&exists, repeat.body.clone(), Vec::new());
            });
            [middle, middle + 1].map(|place| Operand::integer(ty, place))
        }
        None => {
            let gap = Linear { is_exact: false, ..gap }.write(&iteration.terms, Scalar::I64, &mut writer);
            let middle = writer.exact(Op::Div, &gap, &Operand::integer(Scalar::I64, pace));
            let middle = writer.cast(&middle, ty);
            let middle = writer.exact(Op::Min, &middle, &repeat.end);
            let middle = writer.exact(Op::Max, &middle, &repeat.start);
            let has_middle = writer.test(Op::Lt, &middle, &repeat.end);
            let step = writer.cast(&has_middle, ty);
            [middle.clone(), writer.exact(Op::Add, &middle, &step)]
        }
    };
    let early = [(&repeat.start, &middle, &early_body), (&middle, &past_middle, &early_body)];
    for (start, end, body) in early.into_iter().chain([(&past_middle, &repeat.end, &repeat.body)]) {
        let piece =
            Inst::For(For { start: start.clone(), end: end.clone(), body: body.clone(), ..repeat.clone() }.into());
        let piece = writer.region.fresh_copy(&[piece], subject.shared);
        writer.code.extend(piece);
    }
    Some(Expansion { code: writer.code, is_a_guess: false })
}

/// How far `other` is ahead of `store` where the counter is zero, and by how much that shrinks in each iteration.
fn crossing(iteration: &Iteration, repeat: &For, store: &Access, other: &Access) -> Option<(Linear, i128)> {
    let (terms, &[stored], &[touched]) = (&iteration.terms, &store.index[..], &other.index[..]) else { return None };
    let (stored, touched) = (terms.linear(stored), terms.linear(touched));
    let (step, other_step) = (stored.of_counter(terms), touched.of_counter(terms));
    let is_simple = touched.varying(terms).parts.len() == usize::from(other_step != 0);
    let (gap, pace) = (touched.plus(&stored, -1).invariant(terms), step - other_step);
    if !is_simple || (other_step != 0 && other_step != -step) {
        return None;
    }
    let is_before_start = gap.parts.is_empty()
        && matches!(repeat.start, Operand::Const(start) if gap.constant.div_euclid(pace) < start.as_integer());
    (!is_before_start).then_some((gap, pace))
}
