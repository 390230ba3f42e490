//! Runs a CPU's points in the lanes of vectors although each has loops of its own, which may end at different times.
//!
//! ```text
//! for points x {                    for group += 32 {
//!     let mut z = …                     for lane { z[lane] = … }
//!     while small(z) {                  while any lane runs {
//!         z = next(z)                       for lane { if runs { if small(z[lane]) { z[lane] = next(z[lane]) } else { wait } } }
//!     }                                 }
//!     out[x] = z                        for lane { go on; out[group + lane] = z[lane] }
//! }                                 }
//! ```
//!
//! The loops over lanes have no loops in them, and masks in the place of branches. A gather gets a
//! loop to itself, so that the arithmetic before and after it is vectorised too.

mod blends;
mod plan;
mod segments;

use crate::ir::{Math, Op};
use crate::kir::{self, BufferId, Expr, For, Function, Index, LoopKind, Role, Stmt, Type};
use crate::target::Cpu;
use std::collections::BTreeMap;

/// Four vectors of `f64` on the widest CPUs, which hides the latency of a chain. More would wait too long for the last.
const LANES: i128 = 32;
/// In statements and expressions. A longer loop has so many branches that most lanes would idle.
const LONGEST_LOOP: usize = 600;
/// Of all that a point runs. With more, it keeps so many variables that passing them on costs what the lanes gain.
const LONGEST_BODY: usize = 1500;
/// With narrower vectors, the masks cost what the lanes gain.
const LEAST_VECTOR_BYTES: u32 = 32;
/// Vectors this wide can mask the loads and stores of bytes, and convert integers of 64 bits.
const WITH_ALL_MASKS: u32 = 64;
/// A gather's own loop over the lanes costs as much as so many operations on floats do without vectors.
const OPERATIONS_FOR_A_GATHER: usize = 4;

pub fn run(function: &mut Function, cpu: &Cpu) {
    if cpu.vector_bytes < LEAST_VECTOR_BYTES {
        return;
    }
    let all_uses = uses(&function.body);
    function.rewrite(|function, stmt| match &stmt {
        Stmt::For(each) if each.kind == LoopKind::Points && pays(function, &each.body, cpu) => {
            vec![in_lanes(function, each, &all_uses, cpu).unwrap_or(stmt)]
        }
        _ => vec![stmt],
    });
}

/// How often each buffer is named.
fn uses(body: &[Stmt]) -> BTreeMap<BufferId, usize> {
    let mut counts = BTreeMap::new();
    kir::walk_elements_mut(&mut body.to_vec(), &mut |element| *counts.entry(element.buffer).or_default() += 1);
    counts
}

fn in_lanes(function: &mut Function, each: &For, all_uses: &BTreeMap<BufferId, usize>, cpu: &Cpu) -> Option<Stmt> {
    let (last, plan) = (each.last()?, plan::Plan::new(function, each)?);
    // A part of the first or the last point may lie outside the loop, and would not find that lane's copy.
    let own_uses = uses(&each.body);
    if plan.outer_arrays.iter().any(|array| own_uses.get(array) != all_uses.get(array)) {
        return None;
    }
    let group = function.new_var("group", Type::Index);
    let body = segments::write(function, plan, (each.counter, group), &last, cpu);
    let groups = For::new(group, each.first.clone(), Index::from(group).at_most(last), LANES);
    Some(groups.of_kind(LoopKind::Chunks { size: LANES as u32 }).around(vec![Role::Lanes(LANES as u32).around(body)]))
}

/// Whether there are long loops, or gathers among much arithmetic, and those do only what vectors can.
fn pays(function: &Function, body: &[Stmt], cpu: &Cpu) -> bool {
    let is_unfit = |code: &[Stmt]| {
        kir::size(code) > LONGEST_LOOP || kir::any_expr(code, &|expr| !has_vector_form(function, expr, cpu))
    };
    if kir::any(body, &Stmt::is_long_loop) {
        return kir::size(body) <= LONGEST_BODY
            && !kir::any(body, &|stmt| stmt.is_long_loop() && is_unfit(std::slice::from_ref(stmt)));
    }
    let (mut gathers, mut on_floats) = (0, 0);
    kir::walk(body, &mut |stmt| gathers += usize::from(plan::is_gather(stmt)));
    kir::walk_exprs(body, &mut |expr| {
        if let Expr::Op { args, ty, .. } = expr {
            on_floats += usize::from(ty.is_float() || args[0].ty(function).scalar().is_float());
        }
    });
    cpu.vector_bytes >= WITH_ALL_MASKS
        && (1..=on_floats / OPERATIONS_FOR_A_GATHER).contains(&gathers)
        && !is_unfit(body)
}

fn has_vector_form(function: &Function, expr: &Expr, cpu: &Cpu) -> bool {
    let (Expr::Op { op, args, ty } | Expr::Checked { op, args, ty }) = expr else {
        return !matches!(expr, Expr::Atomic { .. } | Expr::Claim { .. });
    };
    let from = args[0].ty(function).scalar();
    let is_wide = from.bits() == 64;
    let constant = || if let Some(Expr::Const(value)) = args.get(1) { Some(value.as_integer()) } else { None };
    match op {
        Op::Math(function) => {
            use Math::{Abs, Ceil, Copysign, Floor, RoundTiesEven, Sqrt, Trunc};
            matches!(function, Abs | Sqrt | Floor | Ceil | Trunc | RoundTiesEven | Copysign)
        }
        Op::Cast if ty.is_float() != from.is_float() => {
            cpu.vector_bytes >= WITH_ALL_MASKS || if ty.is_float() { !is_wide } else { ty.bits() < 64 }
        }
        Op::Div if ty.is_float() => true,
        Op::Rem if ty.is_float() => false,
        Op::Div | Op::Rem => constant().is_some_and(|divisor| !is_wide || (divisor as u64).is_power_of_two()),
        Op::Powi => constant().is_some(),
        Op::MulOverflows => !is_wide,
        Op::Mul => !(is_wide && matches!(expr, Expr::Checked { .. })),
        Op::ReverseBits | Op::LeadingZeros => false,
        _ => true,
    }
}
