//! Lets a loop that may be very long end once any thread's check has failed. The loop as written would have stopped.
//!
//! ```text
//! for c = 0; c <= last { … }        block 'failed {
//!                                       for c = 0; c <= last {
//!                                           …
//!                                           if c & 4095 == 4095 { report; if flag[0] != 0 { break 'failed } }
//!                                       }
//!                                   }
//! ```
//!
//! That test would slow a short body down, so such a loop is cut into strips with the polls between them. An innermost
//! loop that steps through an array is no longer than that, and stays as it is.

use crate::ir::{Op, Scalar};
use crate::kir::{self, Buffer, Contents, Element, Expr, For, Function, Index, LoopKind, Name, Space, Stmt, Type};
use crate::program::Binary;
use std::collections::BTreeSet;

/// The iterations between two polls: of an innermost loop, and of one around others.
const INNER_STRIP: i128 = 4096;
const OUTER_STRIP: i128 = 16;
/// In statements and expressions.
const SHORT_BODY: usize = 80;

pub fn run(function: &mut Function) {
    if !kir::may_fail(&function.body) {
        return;
    }
    let body_as_built = function.body.clone();
    function.rewrite(|function, stmt| match &stmt {
        Stmt::For(each)
            if may_be_long(each) && !kir::synchronises(&each.body) && !must_finish(function, &body_as_built, each) =>
        {
            vec![polling(function, each).unwrap_or(stmt)]
        }
        _ => vec![stmt],
    });
}

/// Whether the loop fills a buffer whose stray bytes must not be read: `bool`s, whose range is relied on, or a shared
/// tile that is never copied in, and that other threads copy out.
fn must_finish(function: &Function, whole_body: &[Stmt], each: &For) -> bool {
    let count_stores = |body: &[Stmt], id: kir::BufferId| {
        let mut count = 0;
        kir::walk(body, &mut |stmt| count += usize::from(stmt.element().is_some_and(|element| element.buffer == id)));
        count
    };
    kir::any(whole_body, &|stmt| {
        let Stmt::Declare { buffer: id, contents: Contents::Undefined } = *stmt else { return false };
        let (buffer, stores) = (&function.buffers[id], count_stores(&each.body, id));
        let is_filled_here_alone =
            || matches!(buffer.space, Space::Shared { .. }) && stores == count_stores(whole_body, id);
        stores > 0 && (buffer.ty == Scalar::Bool || is_filled_here_alone())
    })
}

fn may_be_long(each: &For) -> bool {
    let repeats = |stmt: &Stmt| matches!(stmt, Stmt::For(inner) if may_have_many_trips(inner));
    may_have_many_trips(each) && (!steps_through_an_array(each) || kir::any(&each.body, &repeats))
}

fn may_have_many_trips(each: &For) -> bool {
    let far = each.first.clone() + each.step.clone() * INNER_STRIP;
    match each.kind {
        LoopKind::Serial => each.condition.at(each.counter, &far) != Index::Const(0),
        LoopKind::Fixed { trips } => trips > INNER_STRIP,
        LoopKind::Tiles { .. } | LoopKind::Chunks { .. } | LoopKind::Steps | LoopKind::Points => false,
    }
}

fn steps_through_an_array(each: &For) -> bool {
    let mut moving = BTreeSet::from([each.counter]);
    let moves = |index: &Index, moving: &BTreeSet<kir::VarId>| {
        let mut may_stand_still = false;
        index.for_each_operation(&mut |op| may_stand_still |= !matches!(op, Binary::Add | Binary::Sub | Binary::Mul));
        !may_stand_still && moving.iter().any(|&var| index.uses(var))
    };
    let mut elements: Vec<&Element> = Vec::new();
    kir::walk(&each.body, &mut |stmt| {
        elements.extend(stmt.element());
        if let Stmt::Let { var, value: Expr::Index(index) } = stmt
            && moves(index, &moving)
        {
            moving.insert(*var);
        }
    });
    kir::walk_exprs(&each.body, &mut |expr| elements.extend(expr.element()));
    elements.into_iter().flat_map(|element| &element.subscripts).any(|subscript| moves(subscript, &moving))
}

/// `None` unless the loop counts an index in steps of one size.
fn polling(function: &mut Function, each: &For) -> Option<Stmt> {
    let (Index::Const(step), Type::Index) = (&each.step, function.vars[each.counter].ty) else { return None };
    let label = function.new_label();
    let word = Buffer::new(Name::Temporary, Scalar::U32, Space::Behind(function.flag), Vec::new());
    let flag = Expr::Load(Element::at(function.buffers.push(Buffer { is_volatile: true, ..word }), 0));
    let is_raised = Expr::compare(Op::Ne, flag, Expr::integer(Scalar::U32, 0));
    let poll = vec![Stmt::Report, Stmt::only_if(is_raised, vec![Stmt::Break(label)])];

    let has_loops = kir::any(&each.body, &|stmt| matches!(stmt, Stmt::For(_) | Stmt::While { .. }));
    let polled = if has_loops {
        with_test(each, *step, OUTER_STRIP, poll)
    } else if kir::size(&each.body) > SHORT_BODY {
        with_test(each, *step, INNER_STRIP, poll)
    } else {
        in_strips(function, each, *step, poll)?
    };
    Some(Stmt::Block { label, body: vec![polled] })
}

/// Polls about once in `strip` iterations, by the counter's low bits.
fn with_test(each: &For, step: i128, strip: i128, poll: Vec<Stmt>) -> Stmt {
    let mask = ((strip * step.abs()) as u64).next_power_of_two() as i128 - 1;
    let ty = if mask <= u32::MAX.into() { Scalar::U32 } else { Scalar::U64 };
    let low_bits = Expr::op(Op::And, [Expr::Var(each.counter).converted(ty), Expr::integer(ty, mask)], ty);
    let is_due = Expr::compare(Op::Lt, Expr::integer(ty, mask - step.abs()), low_bits);
    each.clone().around([each.body.clone(), vec![Stmt::only_if(is_due, poll)]].concat())
}

/// `None` unless the loop counts towards one bound.
fn in_strips(function: &mut Function, each: &For, step: i128, poll: Vec<Stmt>) -> Option<Stmt> {
    let Index::Binary(comparison @ (Binary::Le | Binary::Lt), left, right) = &each.condition else { return None };
    let (counter, gap) = (Index::from(each.counter), i128::from(*comparison == Binary::Lt));
    let (own, bound) = if step > 0 { (left, right) } else { (right, left) };
    if **own != counter {
        return None;
    }

    let strip = function.new_var("strip", Type::Index);
    function.vars[strip].facts = function.vars[each.counter].facts;
    let (bound, end) = ((**bound).clone(), Index::from(strip) + (INNER_STRIP - 1) * step);
    let (condition, is_later) = if step > 0 {
        (
            counter.at_most(Index::binary(Binary::Min, bound - gap, end)),
            Index::binary(Binary::Lt, each.first.clone(), strip),
        )
    } else {
        (
            Index::binary(Binary::Max, bound + gap, end).at_most(counter),
            Index::binary(Binary::Lt, strip, each.first.clone()),
        )
    };
    let inner = For { first: strip.into(), condition, kind: LoopKind::Serial, ..each.clone() };
    let strips =
        For::new(strip, each.first.clone(), each.condition.at(each.counter, &strip.into()), INNER_STRIP * step);
    Some(strips.around(vec![Stmt::only_if(Expr::Test(is_later), poll), Stmt::For(inner.into())]))
}
