//! Tells the C compiler which loops it may vectorise. A loop that adds to a total gets an accumulator for each lane, so
//! that it need not wait for each sum.
//!
//! ```text
//! for points c <= last {            while next + 31 <= last {
//!     total = add(total, a[c])          for lane < 32 #vector { of_lanes[lane] = add(of_lanes[lane], a[next + lane]) }
//! }                                     next = next + 32
//!                                   }
//!                                   for c = next; c <= last { total = add(total, a[c]) }
//! ```
//!
//! The lanes are added to the total once, after the block's last tile.

use crate::ir::{Partial, Scalar};
use crate::kir::{
    self, Buffer, BufferId, Element, Expr, For, Function, Hint, Index, LoopKind, Role, Space, Stmt, Type, VarId,
};
use std::collections::BTreeMap;

/// A vector of bytes, or four of `f32`s. It is fixed, so that a sum has the same bits on every CPU that fuses alike.
const LANES: i128 = 32;

/// An accumulator with a copy for each lane.
#[derive(Clone, Copy)]
struct Spread {
    of_lanes: BufferId,
    ty: Scalar,
    partial: Partial,
}

pub fn run(function: &mut Function) {
    let mut spread = BTreeMap::new();
    function.rewrite(|function, stmt| match stmt {
        Stmt::For(each) if each.kind == LoopKind::Points => vec![vectorised(function, *each, &mut spread)],
        _ => vec![stmt],
    });

    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (var, Spread { of_lanes, ty, partial }) in spread {
        let lane = function.new_var("lane", Type::Index);
        let own = Element::at(of_lanes, lane);
        let start = Stmt::Store { to: own.clone(), value: Expr::Const(partial.identity(ty)) };
        let value = Expr::operation(partial.op, vec![var.into(), Expr::Load(own)], ty, partial.checked);
        before.extend([Stmt::declare(of_lanes), For::below(lane, LANES).around(vec![start])]);
        after.push(For::below(lane, LANES).around(vec![Stmt::Assign { var, value }]));
    }
    function.surround_tiles(before, after);
}

fn vectorised(function: &mut Function, each: For, spread: &mut BTreeMap<VarId, Spread>) -> Stmt {
    let mut accumulators = function.accumulators.clone();
    accumulators
        .retain(|(total, _)| kir::any(&each.body, &|stmt| matches!(stmt, Stmt::Assign { var, .. } if var == total)));
    let may_exit = kir::any(&each.body, &|stmt| matches!(stmt, Stmt::Require(_)));
    if accumulators.is_empty() || may_exit || each.step != Index::Const(1) {
        return Stmt::For(each.hinted(Hint::Independent).into());
    }
    let mut lanes = Vec::new();
    for (var, partial) in accumulators {
        let own = spread.entry(var).or_insert_with(|| {
            let ty = function.vars[var].ty.scalar();
            Spread {
                of_lanes: function.buffers.push(Buffer::new("of_lanes".into(), ty, Space::Private, vec![LANES])),
                ty,
                partial,
            }
        });
        lanes.push((var, own.of_lanes));
    }
    in_lanes(function, each, &lanes)
}

/// Runs the loop in whole sets of lanes, and then its rest.
fn in_lanes(function: &mut Function, each: For, accumulators: &[(VarId, BufferId)]) -> Stmt {
    let (next, lane) = (function.new_var("next", Type::Index), function.new_var("lane", Type::Index));
    let mut in_lane = vec![Stmt::let_index(each.counter, Index::from(next) + lane)];
    // With a variable for the lane's accumulator, an update under a condition needs no masked store.
    for &(var, of_lanes) in accumulators {
        in_lane.push(Stmt::Mutable { var, value: Expr::Load(Element::at(of_lanes, lane)) });
    }
    in_lane.extend(each.body.clone());
    for &(var, of_lanes) in accumulators {
        in_lane.push(Stmt::Store { to: Element::at(of_lanes, lane), value: var.into() });
    }

    let has_whole_set = each.condition.at(each.counter, &(Index::from(next) + (LANES - 1)));
    let body = vec![
        For::below(lane, LANES).hinted(Hint::Vector).around(in_lane),
        Stmt::Assign { var: next, value: Expr::Index(Index::from(next) + LANES) },
    ];
    Role::Plain.around(vec![
        Stmt::Mutable { var: next, value: Expr::Index(each.first.clone()) },
        Role::Lanes(LANES as u32).around(vec![Stmt::While { condition: Expr::Test(has_whole_set), fuel: None, body }]),
        Stmt::For(For { first: next.into(), kind: LoopKind::Serial, ..each }.into()),
    ])
}
