//! The arrays that hold the pivot's row or column for each step of a strip.

use super::positions::Positions;
use crate::decline::Result;
use crate::ir::{AccessId, Scalar};
use crate::isl::{self, Set};
use crate::mapping::{Kernel, Part};
use crate::program::{Binary, Expr, Memory, Symbol};
use crate::promotion::{self, Home, Homes, Layout};
use crate::scop::{Reference, Scop, StmtId, View, ViewId};
use crate::target::Processor;
use std::collections::BTreeMap;

/// A row of a history starts at a multiple of this position, and is a multiple of it long, so that vectors are aligned.
const ALIGNMENT: u32 = 16;

/// Its expressions are about the thread at `Symbol::Point` in the step at `Symbol::Host(0)`.
pub struct History {
    pub is_needed: Expr,
    /// The view of the thread's own element.
    pub source: ViewId,
    /// Its subscripts are the step, and the position along `axis`.
    pub view: ViewId,
    pub axis: usize,
}

/// The reads that share a history.
#[derive(Default)]
struct Readers {
    accesses: Vec<AccessId>,
    /// `View[x]`: what they read in one step.
    elements: Vec<Set>,
}

/// Statements whose histories can be written together, with the readers of each view and axis.
#[derive(Default)]
struct Draft {
    statements: Vec<StmtId>,
    readers: BTreeMap<(ViewId, usize), Readers>,
    /// `View[x]`: what the statements write in one step.
    written: Vec<(ViewId, Set)>,
}

/// The first value and the count of a history's steps, and of its positions unless each step has only one.
pub type Extents = [Option<[Expr; 2]>; 2];

/// `steps` and `positions` are the first and the last of each. A strip has `length` steps.
pub fn extents(
    processor: &Processor,
    axes: usize,
    (steps, length): (&[Expr; 2], u32),
    positions: &[Expr; 2],
) -> Extents {
    let from_a_multiple = |[first, last]: &[Expr; 2], of: u32| {
        let first = Expr::binary(Binary::Floor, first.clone(), i128::from(of)) * i128::from(of);
        [first.clone(), Expr::binary(Binary::Max, last.clone() - first + 1, 0)]
    };
    let [first, count] = from_a_multiple(positions, ALIGNMENT);
    let across = [first, count.next_multiple_of(ALIGNMENT)];
    match processor {
        Processor::Gpu(_) => [Some([Symbol::PieceStart.into(), i128::from(length).into()]), Some(across)],
        // The host's memory must not grow far beyond the data's, however narrow the matrix is.
        Processor::Cpu(_) => {
            let [_, all_steps] = from_a_multiple(steps, length);
            let in_a_strip = Expr::binary(Binary::Min, all_steps, i128::from(length));
            [Some([Symbol::PieceStart.into(), in_a_strip]), (axes == 2).then_some(across)]
        }
    }
}

/// Cuts a step into rounds, and has the reads of pivots go to histories.
pub fn redirect(
    scop: &mut Scop<'_>,
    homes: &mut Homes,
    positions: &Positions,
    statements: &[StmtId],
    sweep_of: &dyn Fn(StmtId) -> Kernel,
    extents: &Extents,
) -> Result<Vec<(Vec<History>, Vec<StmtId>)>> {
    let mut rounds = Vec::new();
    for draft in drafts(scop, positions, statements, sweep_of)? {
        let mut histories = Vec::new();
        for ((source, axis), readers) in draft.readers {
            let view = new_history(scop, homes, source, extents);
            for access in &readers.accesses {
                let statement = scop.references[access].statement;
                let step = sweep_of(statement).host[0].rows[&statement].clone();
                let location = (view, vec![Some(step), Some(positions.pivot_reads[access].across.clone())]);
                let elements = scop.relation(statement, &location, &[], "true")?;
                let kind = scop.references[access].kind;
                let reference =
                    Reference { statement, view, subscripts: location.1, kind, effect: elements.copy()?, elements };
                scop.references.insert(*access, reference);
            }
            histories.push(history(scop, positions, [source, view], axis, readers.elements)?);
        }
        rounds.push((histories, draft.statements));
    }
    Ok(rounds)
}

/// A new round starts where a statement reads a pivot that the round so far has written.
fn drafts(
    scop: &Scop<'_>,
    positions: &Positions,
    statements: &[StmtId],
    sweep_of: &dyn Fn(StmtId) -> Kernel,
) -> Result<Vec<Draft>> {
    let (mut done, mut draft) = (Vec::new(), Draft::default());
    for &statement in statements {
        let instances = sweep_of(statement).instances(scop, &[statement], Part::Launch, None)?;
        let mut touched = Vec::new();
        for (access, reference) in scop.references_in(&[statement]) {
            let elements = promotion::touched(scop, &[reference], &instances)?;
            touched.push((access, reference, elements));
        }
        let mut is_stale = false;
        for (_, read, elements) in touched.iter().filter(|(access, ..)| positions.pivot_reads.contains_key(access)) {
            for (_, written) in draft.written.iter().filter(|(view, _)| *view == read.view) {
                is_stale |= !elements.as_ref().map_or(Ok(true), |elements| written.is_disjoint(elements))?;
            }
        }
        if is_stale {
            done.push(std::mem::take(&mut draft));
        }
        draft.statements.push(statement);
        for (access, reference, elements) in touched {
            if let Some(read) = positions.pivot_reads.get(&access) {
                let readers = draft.readers.entry((reference.view, read.axis)).or_default();
                readers.accesses.push(access);
                readers.elements.extend(elements);
            } else if reference.is_write() {
                draft.written.extend(elements.map(|elements| (reference.view, elements)));
            }
        }
    }
    done.push(draft);
    Ok(done)
}

/// A scalar with a copy for each step of a strip and each position.
fn new_history(scop: &mut Scop<'_>, homes: &mut Homes, source: ViewId, extents: &Extents) -> ViewId {
    let source = scop.region.arrays[scop.views[source].array].clone();
    let array = scop.region.new_local_array(&source.name, source.ty, Vec::new());
    let layout = Layout { copies: extents.to_vec(), whole: true, is_transient: false };
    // A tile of it may be copied whole, with elements that no step has needed.
    let memory = Memory::Scratch { bytes: layout.length(scop, array) * i128::from(source.ty.bytes()), zeroed: true };
    homes.of.insert(array, Home::Global(homes.memories.push(memory), layout));
    let expansion = ["step", "position"].map(|name| scop.region.new_var(name, Scalar::I64)).into();
    scop.views.push(View { array, expansion, dims: Vec::new() })
}

fn history(
    scop: &Scop<'_>,
    positions: &Positions,
    [source, view]: [ViewId; 2],
    axis: usize,
    read: Vec<Set>,
) -> Result<History> {
    let (placement, subscripts) = (&positions.placements[&source], positions.subscripts_at_point(source));
    let cells = isl::list((0..subscripts.len()).map(|dim| format!("x{dim}")));
    let is_at_point = |(axis, dim)| format!(" and x{dim} = {}", positions.subscript_along(axis));
    let at_point: String = placement.iter().enumerate().map(is_at_point).collect();
    let own = scop.isl.set(&format!("V{}[{cells}] : true{at_point}", source.raw()))?;
    let mut needed = scop.isl.set(": false")?;
    for elements in read {
        needed = needed.union(elements.intersect(own.copy()?)?.params()?)?;
    }
    let is_needed = scop.isl.test(needed, &scop.isl.set(" : ")?)?;
    Ok(History { is_needed, source, view, axis: placement.len() - 1 - axis })
}
