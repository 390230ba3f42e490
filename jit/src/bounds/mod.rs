//! What the host needs to know of the accesses: the guards, and a box around each.
//!
//! This looks at the region as written, so it comes before the rewrites that dependences allow.

mod extremes;

pub use extremes::{End, Extremes, shared};

use crate::decline::Result;
use crate::ir::{AccessId, ArrayId, Atom, BufferId, CheckKind, Operand, Poly, Storage};
use crate::program::{Binary, Expr, Guard, Memory, Objection, Span, Test, Touch};
use crate::scop::{Scop, ViewId};
use std::collections::{BTreeMap, BTreeSet};

pub struct Bounds {
    pub guards: Vec<Guard>,
    touches: BTreeMap<BufferId, Vec<(AccessId, Touch)>>,
}

/// The subscripts of one reference, without those of an expansion.
pub struct Reach {
    pub runs: Expr,
    /// `None` for one that is not affine.
    pub ranges: Vec<Option<[Expr; 2]>>,
}

impl Bounds {
    pub fn new(scop: &mut Scop<'_>, extremes: &mut Extremes) -> Result<Self> {
        let mut bounds = Self { guards: Vec::new(), touches: BTreeMap::new() };
        for requirement in scop.tables.requirements.clone() {
            let context = scop.tables.contexts[requirement.context].clone();
            let holds = Expr::Const(0).at_most(extremes.bound(scop, &context, &requirement.poly, End::Least)?);
            let test = Test::Holds(extremes.runs(scop, &context)?.implies(holds));
            let objection = match requirement.kind {
                CheckKind::Bounds => Objection::Bounds,
                CheckKind::Arithmetic => Objection::Arithmetic,
                CheckKind::Assertion => Objection::Assertion,
                CheckKind::Assumption => Objection::Assumption,
            };
            if test != Test::Holds(Expr::TRUE) && bounds.guards.iter().all(|guard| guard.test != test) {
                bounds.guards.push(Guard { test, objection, span: Some(requirement.span) });
            }
        }
        let mut by_view = BTreeMap::<ViewId, Vec<(AccessId, Reach)>>::new();
        for access in scop.references.keys().copied().collect::<Vec<_>>() {
            let (view, reach) = (scop.references[&access].view, reach(scop, extremes, access)?);
            if !scop.region.is_local(scop.views[view].array) {
                let buffer = scop.region.arrays[scop.views[view].array].buffer;
                bounds.touches.entry(buffer).or_default().push((access, touch(scop, access, &reach)?));
            }
            by_view.entry(view).or_default().push((access, reach));
        }
        for (view, reaches) in by_view {
            if reaches.iter().any(|(access, _)| scop.references[access].is_write()) {
                bounds.guards.extend(distinct_rows(scop, view, &reaches));
            }
        }
        Ok(bounds)
    }

    /// The memory of each captured buffer that a kernel may touch.
    pub fn captured(self, scop: &Scop<'_>, live_in: &BTreeSet<AccessId>) -> (Vec<Guard>, BTreeMap<BufferId, Memory>) {
        let memories = self.touches.into_iter().filter_map(|(id, found)| {
            let buffer = &scop.region.buffers[id];
            let Storage::Capture(capture) = buffer.storage else { return None };
            let checked = found.iter().any(|(access, _)| scop.tables.accesses[*access].checked);
            let mut touches: Vec<Touch> = Vec::new();
            for (access, mut touch) in found {
                touch.is_live_in |= live_in.contains(&access);
                if !touches.contains(&touch) {
                    touches.push(touch);
                }
            }
            let elements = product(&buffer.extents);
            let (element_bytes, is_in_rows) = (buffer.element_bytes, scop.tables.in_rows.contains_key(&id));
            Some((id, Memory::Capture { capture, element_bytes, elements, touches, checked, is_in_rows }))
        });
        (self.guards, memories.collect())
    }
}

/// An extent, which the symbolic pass has left as a constant or a parameter.
pub fn extent(operand: &Operand) -> Expr {
    match operand {
        Operand::Const(value) => value.as_integer().into(),
        Operand::Param(param) => (*param).into(),
        // Nothing that runs uses such a buffer.
        _ => 0.into(),
    }
}

pub fn product(extents: &[Operand]) -> Expr {
    extents.iter().fold(1.into(), |product: Expr, each| product * extent(each))
}

/// The elements from one subscript of dimension `source` to the next, counting `dims` of the array's dimensions.
pub fn step_of(scop: &Scop<'_>, array: ArrayId, source: usize, dims: usize) -> Expr {
    product(&scop.region.extents_of(array)[source + 1..dims])
}

fn reach(scop: &mut Scop<'_>, extremes: &mut Extremes, access: AccessId) -> Result<Reach> {
    let context = scop.tables.contexts[scop.tables.accesses[access].context].clone();
    let reference = &scop.references[&access];
    let subscripts = reference.subscripts[scop.views[reference.view].expansion.len()..].to_vec();
    let mut range = |poly: &Poly| {
        Ok([extremes.bound(scop, &context, poly, End::Least)?, extremes.bound(scop, &context, poly, End::Greatest)?])
    };
    let ranges =
        subscripts.iter().map(|subscript| subscript.as_ref().map(&mut range).transpose()).collect::<Result<_>>()?;
    Ok(Reach {
        runs: if subscripts.is_empty() && context.counters.is_empty() {
            (&context.condition).into()
        } else {
            extremes.runs(scop, &context)?
        },
        ranges,
    })
}

pub fn touch(scop: &Scop<'_>, access: AccessId, reach: &Reach) -> Result<Touch> {
    let reference = &scop.references[&access];
    let view = &scop.views[reference.view];
    let array = &scop.region.arrays[view.array];
    let extents = &scop.region.buffers[array.buffer].extents;
    let spans =
        view.dims.iter().zip(&reach.ranges).filter(|(dim, _)| dim.source < extents.len()).filter_map(|(dim, range)| {
            let step = step_of(scop, view.array, dim.source, extents.len());
            match range.clone() {
                Some([first, last]) => Some(Span { first, last, stride: step * &dim.stride }),
                None if dim.stride == Poly::from(1) => {
                    Some(Span { first: 0.into(), last: extent(&extents[dim.source]) - 1, stride: step })
                }
                None => None,
            }
        });
    let context = &scop.tables.contexts[scop.tables.accesses[access].context];
    let is_sure = reference.is_write() && reference.elements.is_subset(&reference.effect)?;
    let fills = is_sure
        && array.inner.is_empty()
        && scop.tables.is_rectangular(context)
        && reference.affine_subscripts().is_some_and(|all| spans_a_box(&all));
    Ok(Touch {
        runs: reach.runs.clone(),
        spans: spans.collect(),
        // A register or tile that may not be written is loaded first.
        is_live_in: reference.is_write() && !is_sure,
        writes: reference.is_write(),
        fills: fills.then(|| array.offset..array.offset + array.ty.bytes()),
    })
}

/// Whether each subscript is invariant, or moves in steps of one with a counter of its own.
fn spans_a_box(subscripts: &[&Poly]) -> bool {
    let mut counters = BTreeSet::new();
    subscripts.iter().all(|subscript| {
        let (varying, _) = subscript.split_invariant();
        let mut is_own_counter =
            |poly: Poly| matches!(poly.as_atom(), Some(Atom::Counter(counter)) if counters.insert(*counter));
        varying.is_zero() || is_own_counter(-varying.clone()) || is_own_counter(varying)
    })
}

/// A guard for each of the array's own dimensions that the view splits.
fn distinct_rows(scop: &Scop<'_>, view: ViewId, reaches: &[(AccessId, Reach)]) -> Vec<Guard> {
    const FAR: i128 = 1 << 100;
    let view = &scop.views[view];
    let span_of = |dim: usize| {
        let end = |side: usize, pick: Binary, neutral: i128| {
            let ends = reaches
                .iter()
                .filter_map(|(_, reach)| Some((reach.runs.clone(), reach.ranges[dim].as_ref()?[side].clone())));
            let ends =
                ends.collect::<BTreeSet<_>>().into_iter().map(|(runs, end)| Expr::select(runs, end, neutral.into()));
            ends.reduce(|all, end| Expr::binary(pick, all, end)).unwrap_or(0.into())
        };
        end(1, Binary::Max, -FAR) - end(0, Binary::Min, FAR)
    };
    let dims: Vec<usize> = (0..view.dims.len()).collect();
    let split = dims
        .chunk_by(|&first, &second| view.dims[first].source == view.dims[second].source)
        .filter(|dims| dims.len() > 1);
    let guard = |dims: &[usize]| Guard {
        test: Test::Distinct(dims.iter().map(|&dim| [span_of(dim), (&view.dims[dim].stride).into()]).collect()),
        objection: Objection::RowsOverlap(scop.region.arrays[view.array].name.clone()),
        span: Some(scop.tables.accesses[reaches[0].0].span),
    };
    split.map(guard).collect()
}
