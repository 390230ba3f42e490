//! Finds what a piece of a launch touches, so that a call can run with only windows of its arrays on the device.

use crate::bounds::{self, Reach};
use crate::decline::Result;
use crate::ir::AccessId;
use crate::isl::Set;
use crate::mapping::{Kernel, Part};
use crate::program::{Expr, MemoryId, Symbol, Touch, Window, Windows};
use crate::promotion::{self, Home, Homes};
use crate::reduction;
use crate::scop::{Reference, Scop};
use std::collections::BTreeMap;

pub fn of_kernel(scop: &Scop<'_>, kernel: &Kernel, homes: &Homes) -> Result<Windows> {
    let is_divisible = match kernel.axes.len().checked_sub(1) {
        Some(outermost) => kernel.piece_axis.is_none() && reduction::may_be_cut(scop, kernel, outermost)?,
        None => false,
    };
    let mut shares_stores = !kernel.reductions.is_empty();
    let mut windows = BTreeMap::<MemoryId, Window>::new();
    for (access, reference) in scop.references_in(&kernel.statements) {
        shares_stores |= scop.statements[reference.statement].is_independent();
        let memory = match homes.of.get(&scop.array_of(reference)) {
            Some(Home::Captured(memory)) => *memory,
            Some(Home::Global(..)) => {
                shares_stores |= reference.is_write();
                continue;
            }
            Some(Home::Private { .. }) | None => continue,
        };
        let instances = kernel.instances(scop, &[reference.statement], Part::Piece, None)?;
        let Some(elements) = promotion::touched(scop, &[reference], &instances)? else { continue };
        let window = windows.entry(memory).or_insert(Window { memory, touches: Vec::new(), moves: is_divisible });
        window.moves &= moves_with_the_piece(scop, kernel, reference);
        let touch = touch(scop, kernel, access, &elements)?;
        if !window.touches.contains(&touch) {
            window.touches.push(touch);
        }
    }
    Ok(Windows { is_divisible, shares_stores, of_memories: windows.into_values().collect(), second_stage: None })
}

/// `elements`: what the access touches in a piece.
fn touch(scop: &Scop<'_>, kernel: &Kernel, access: AccessId, elements: &Set) -> Result<Touch> {
    let reference = &scop.references[&access];
    let mut ranges = Vec::new();
    for (dim, subscript) in reference.subscripts.iter().enumerate().skip(scop.views[reference.view].expansion.len()) {
        let range = subscript.as_ref().map(|_| scop.isl.range(elements, dim)).transpose()?;
        ranges.push(range.map(|ends| ends.map(|end| in_terms_of_the_call(kernel, &end))));
    }
    let runs = scop.isl.test(elements.copy()?.params()?, &scop.isl.set(" : ")?)?;
    let mut touch = bounds::touch(scop, access, &Reach { runs: in_terms_of_the_call(kernel, &runs), ranges })?;
    touch.is_live_in |= !reference.is_write();
    if !elements.is_box()? || elements.copy()?.compute_divs()?.involves_locals()? {
        touch.fills = None;
    }
    Ok(touch)
}

fn in_terms_of_the_call(kernel: &Kernel, expr: &Expr) -> Expr {
    expr.substituted(&|symbol| {
        let place = match symbol {
            Symbol::Origin(axis) => 2 * axis,
            Symbol::Last(axis) => 2 * axis + 1,
            Symbol::Host(depth) => 2 * kernel.axes.len() as u32 + depth,
            _ => return None,
        };
        Some(Symbol::Loop(place).into())
    })
}

/// Whether the outermost subscript depends on the axis that is cut.
fn moves_with_the_piece(scop: &Scop<'_>, kernel: &Kernel, reference: &Reference) -> bool {
    match (reference.subscripts.get(scop.views[reference.view].expansion.len()), kernel.axes.last()) {
        (Some(Some(subscript)), Some(axis)) => {
            !subscript.counters().is_disjoint(&axis.member.rows[&reference.statement].counters())
        }
        _ => false,
    }
}
