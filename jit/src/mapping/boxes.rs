//! Lets a CPU sweep a table, as that of an edit distance, in diagonals of boxes rather than of single cells.
//!
//! The cells of a diagonal lie in as many lines of the cache, and their branches follow no pattern. Within a box, the
//! loops run as written.

use super::{Kernel, Movement, Step};
use crate::decline::Result;
use crate::ir::{ArrayId, Atom, Poly};
use crate::isl::UnionMap;
use crate::schedule::{self, Freedom, Member, Tree};
use crate::scop::{Scop, StmtId};

const ROWS: i128 = 64;
const COLUMNS: i128 = 512;
/// A chain of operations on floats takes long, so this many rows of them are interleaved.
const INTERLEAVED: i128 = 8;
/// How far to the right a cell may look in the row above. The boxes lean over by so much.
const MOST_SKEW: i128 = 2;

/// `constraints`: `Stmt[i] -> Stmt[j]`, the pairs whose order must be kept.
pub fn tile_wavefronts(scop: &Scop<'_>, schedule: Tree, constraints: &UnionMap) -> Result<Tree> {
    let mut parts = schedule.into_parts();
    for part in parts.iter_mut().filter(|part| is_wavefront(scop, part)) {
        let mut statements = part.statements();
        statements.sort();
        for boxes in (0..=MOST_SKEW).filter_map(|skew| in_boxes(scop, &statements, skew)) {
            if schedule::is_valid(scop, &boxes, constraints)? {
                *part = boxes;
                break;
            }
        }
    }
    Ok(Tree::sequence(parts))
}

/// Whether each point of a kernel is a box.
pub fn is_over_boxes(kernel: &Kernel) -> bool {
    let counts_boxes = |member: &Member| member.rows.values().all(|row| matches!(row.as_atom(), Some(Atom::Floor(..))));
    kernel.has_loops() && kernel.host.len() == 1 && matches!(&kernel.axes[..], [only] if counts_boxes(&only.member))
}

/// Whether it is a sequential loop around a parallel one, which stores all over memory.
fn is_wavefront(scop: &Scop<'_>, tree: &Tree) -> bool {
    let Tree::Band(outer, inside) = tree else { return false };
    let Tree::Band(inner, _) = &**inside else { return false };
    let ([front], [along]) = (&outer[..], &inner[..]) else { return false };
    let (movement, statements) = (Movement::new(scop, outer, inside), tree.statements());
    let is_skewed = |&statement: &StmtId| {
        scop.statements[statement].counters.iter().all(|&counter| front.rows[&statement].uses(counter))
    };
    let mut writes = scop.references_in(&statements).into_iter().filter(|(_, at)| at.is_write());
    !front.is_parallel()
        && along.is_parallel()
        && statements.iter().all(is_skewed)
        && writes.any(|(_, at)| movement.step(at, along) == Step::Far)
}

/// `None` unless the statements, as written, lie in the same two loops.
fn in_boxes(scop: &Scop<'_>, statements: &[StmtId], skew: i128) -> Option<Tree> {
    let as_written = Tree::original(&scop.order);
    let loops = as_written.rows_of(statements[0]);
    let [row, column] = &loops[..] else { return None };
    if statements.iter().any(|&statement| as_written.rows_of(statement) != loops) {
        return None;
    }
    let column = column.clone() + row.clone() * skew;
    let is_float = |array: ArrayId| scop.region.arrays[array].ty.is_float();
    let within = if scop.references_in(statements).iter().any(|(_, at)| at.is_write() && is_float(scop.array_of(at))) {
        vec![row.floor(INTERLEAVED), row.clone() + &column, row.clone()]
    } else {
        vec![row.clone(), column.clone()]
    };
    let around = |inside: Tree, (value, freedom): (Poly, Freedom)| {
        let rows = statements.iter().map(|&statement| (statement, value.clone())).collect();
        Tree::band(vec![Member { rows, freedom }], inside)
    };
    let over_boxes =
        [(row.floor(ROWS) + column.floor(COLUMNS), Freedom::Ordered), (row.floor(ROWS), Freedom::Parallel)];
    let loops = over_boxes.into_iter().chain(within.into_iter().map(|value| (value, Freedom::Ordered)));
    Some(loops.rfold(Tree::sequence(statements.iter().copied().map(Tree::Leaf)), around))
}
