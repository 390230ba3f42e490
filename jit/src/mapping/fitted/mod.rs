//! Chooses a GPU's sizes for the call that a program is fitted to, in the place of those that serve any call.

mod chains;
mod products;
mod streams;

pub use chains::has_long_inner_chain;
pub use streams::{choose_for_fused_rows, choose_for_reductions};

use super::{Kernel, Movement, Step, outer_loop};
use crate::fit::Fit;
use crate::ir::{self, Inst};
use crate::schedule::{Member, Tree};
use crate::scop::{Reference, Scop, StmtId};
use crate::target::Gpu;

/// What a loop of unknown length is taken for.
const LONG: u64 = 1 << 20;

pub fn choose(scop: &Scop<'_>, kernel: &mut Kernel, fit: &Fit, gpu: &Gpu) {
    match (kernel.has_loops(), kernel.axes.len()) {
        (false, 0) => {}
        (false, _) => streams::choose(scop, kernel, fit),
        (true, 0 | 1) => chains::choose(scop, kernel, fit),
        (true, _) => products::choose(scop, kernel, fit, gpu),
    }
}

/// How many values a loop takes over all launches.
pub fn extent(scop: &Scop<'_>, member: &Member) -> u64 {
    let ranges = member.rows.values().map(|row| scop.tables.typical_range(row));
    let known = ranges.map(|range| range.high - range.low + 1).filter(|&extent| extent < 1 << 40);
    known.max().map_or(LONG, |extent| extent.max(1) as u64)
}

/// How many iterations a phase's loop has in one launch.
fn length_of(scop: &Scop<'_>, kernel: &Kernel, phase: &Tree) -> u64 {
    let whole = outer_loop(phase).map_or(0, |outer| extent(scop, outer));
    kernel.strip.as_ref().map_or(whole, |strip| whole.min(strip.length.into()))
}

/// The instructions of these statements that pass `counts`.
fn instructions(scop: &Scop<'_>, statements: &[StmtId], counts: impl Fn(&Inst) -> bool) -> u32 {
    let mut count = 0;
    for &statement in statements {
        ir::walk(&scop.statements[statement].body, &mut |inst| count += u32::from(counts(inst)));
    }
    count
}

fn bytes_of(scop: &Scop<'_>, reference: &Reference) -> u32 {
    scop.region.arrays[scop.array_of(reference)].ty.bytes() as u32
}

/// Neighbouring references to one array that move with a phase's loop, and so could share a tile.
struct Operand {
    bytes: u32,
    /// Along each axis.
    steps: Vec<Step>,
    /// How many elements it takes in an iteration of the loop, for one point.
    depth: u32,
    reads: u32,
    is_written: bool,
}

fn operands(scop: &Scop<'_>, kernel: &Kernel, phase: &Tree) -> Vec<Operand> {
    let Some(outer) = outer_loop(phase) else { return Vec::new() };
    let tree = kernel.tree_of(phase);
    let movement = Movement::new(scop, &kernel.host, &tree);
    let mut found: Vec<(&Reference, Operand)> = Vec::new();
    let mut statements = phase.statements();
    statements.retain(|&statement| kernel.repeats(scop, phase, statement));
    let is_alike = |first: &Reference, second: &Reference| {
        first.is_near(second) && tree.rows_of(first.statement) == tree.rows_of(second.statement)
    };
    for (access, reference) in scop.references_in(&statements) {
        let is_plain = reference.affine_subscripts().is_some() && !scop.tables.accesses[access].checked;
        if !is_plain || movement.step(reference, outer) == Step::Stays {
            continue;
        }
        let position = found.iter().position(|(first, _)| is_alike(first, reference)).unwrap_or_else(|| {
            let steps = kernel.axes.iter().map(|axis| movement.step(reference, &axis.member)).collect();
            let depth = movement.distance(reference, outer).map(f64::abs).filter(|&distance| distance <= 32.0);
            let depth = depth.map_or(1, |distance| distance.ceil() as u32);
            found.push((
                reference,
                Operand { bytes: bytes_of(scop, reference), steps, depth, reads: 0, is_written: false },
            ));
            found.len() - 1
        });
        let operand = &mut found[position].1;
        operand.reads += u32::from(!reference.is_write());
        operand.is_written |= reference.is_write();
    }
    found.into_iter().map(|(_, operand)| operand).collect()
}
