//! Splits flat subscripts into dimensions: `a[i * m + j]` becomes `a[i][j]` with a stride of `m`.
//!
//! Any split names the right element. Dependences also need different subscripts to name different elements, which
//! a guard tests at each call.

use super::{Dim, Scop, View, ViewId};
use crate::decline::{Decline, Result};
use crate::ir::{self, AccessId, ArrayId, Atom, ParamId, Poly, VarId, gcd};
use crate::program::Expr;
use crate::symbolic::{Subscript, Tables};
use std::collections::{BTreeMap, BTreeSet};

/// isl copes well with a smaller constant stride as a plain coefficient.
const MIN_CONSTANT_STRIDE: i128 = 16;

pub type Placements = BTreeMap<AccessId, (ViewId, Vec<Option<Poly>>)>;

/// For each access, its subscripts in one list of strides; the list ends with 1.
#[derive(Default)]
struct Shape {
    strides: Vec<Poly>,
    members: BTreeMap<AccessId, Vec<Poly>>,
}

pub fn choose(scop: &mut Scop<'_>, expansions: &BTreeMap<ArrayId, Vec<VarId>>) -> Result<Placements> {
    // The chunks of a scan are rows, whatever the other loops make of the array. Those never fuse with a chunk anyway.
    let mut by_array = BTreeMap::<(ArrayId, bool), Vec<AccessId>>::new();
    for statement in &scop.statements {
        for (array, access) in ir::collect::<_, Vec<_>, _>(&statement.body, |inst| {
            inst.element().and_then(|at| Some((at.array, at.access?)))
        }) {
            let is_in_a_chunk = statement.stays_in_order()
                && (!scop.region.is_local(array) || scop.region.filled.contains(&array))
                && !scop.region.extents_of(array).is_empty();
            by_array.entry((array, is_in_a_chunk)).or_default().push(access);
        }
    }
    by_array.retain(|(array, _), _| !scop.region.is_local(*array) || expansions.contains_key(array));
    let mut placements = Placements::new();
    for ((array, _), accesses) in by_array {
        require_aligned(scop, array, accesses[0])?;
        let expansion = expansions.get(&array).cloned().unwrap_or_default();
        let sources = 0..scop.region.extents_of(array).len();
        let shapes = sources.map(|source| shapes_of(scop, &accesses, source)).collect::<Result<Vec<_>>>()?;
        for access in accesses {
            let mut subscripts: Vec<_> = expansion.iter().map(|&counter| Some(Poly::counter(counter))).collect();
            let mut dims = Vec::new();
            for (source, shapes) in shapes.iter().enumerate() {
                // An unknown subscript fits any shape.
                let shape = shapes.iter().find(|shape| shape.members.contains_key(&access)).unwrap_or(&shapes[0]);
                for (at, stride) in shape.strides.iter().enumerate() {
                    dims.push(Dim { source, stride: stride.clone() });
                    subscripts.push(shape.members.get(&access).map(|parts| parts[at].clone()));
                }
            }
            let known = scop.views.position(|view| view.array == array && view.dims == dims);
            let view = known.unwrap_or_else(|| scop.views.push(View { array, expansion: expansion.clone(), dims }));
            placements.insert(access, (view, subscripts));
        }
    }
    Ok(placements)
}

fn require_aligned(scop: &Scop<'_>, array: ArrayId, access: AccessId) -> Result<()> {
    let ir::Array { buffer, ty, offset, inner, .. } = &scop.region.arrays[array];
    let mut steps =
        inner.iter().map(|dim| dim.stride_bytes).chain([*offset, scop.region.buffers[*buffer].element_bytes]);
    if scop.region.is_local(array) || steps.all(|bytes| bytes % ty.bytes() == 0) {
        return Ok(());
    }
    Err(Decline::unsupported("packed structs", scop.tables.accesses[access].span))
}

/// Groups the accesses by how their subscript number `source` splits. Never empty.
fn shapes_of(scop: &mut Scop<'_>, accesses: &[AccessId], source: usize) -> Result<Vec<Shape>> {
    let subscript = |&access: &AccessId| Some((access, scop.tables.accesses[access].subscripts[source].clone()?));
    let mut subscripts: Vec<(AccessId, Subscript)> = accesses.iter().filter_map(subscript).collect();
    subscripts.sort_by_cached_key(|(_, subscript)| std::cmp::Reverse(own_strides(subscript).len()));
    let mut shapes: Vec<Shape> = Vec::new();
    for (access, subscript) in &subscripts {
        let own = own_strides(subscript);
        let mut placed = false;
        for shape in shapes.iter_mut().filter(|shape| own.iter().all(|stride| shape.strides.contains(stride))) {
            let parts = split(scop, *access, &subscript.poly, &shape.strides)?;
            if let Some(parts) = parts.filter(|parts| own == shape.strides || shape.looks_like(parts, &scop.tables)) {
                shape.members.insert(*access, parts);
                placed = true;
                break;
            }
        }
        if !placed && let Some(parts) = split(scop, *access, &subscript.poly, &own)? {
            shapes.push(Shape { strides: own, members: [(*access, parts)].into() });
        }
    }
    for shape in &mut shapes {
        shape.split_by_constants(&subscripts, &scop.tables);
        shape.tidy();
    }
    // An unknown subscript needs a dimension in which to be unknown.
    if shapes.is_empty() {
        shapes.push(Shape { strides: vec![1.into()], ..Shape::default() });
    }
    Ok(shapes)
}

/// The run-time strides that a subscript uses, without constant factors, largest first; then 1.
fn own_strides(subscript: &Subscript) -> Vec<Poly> {
    let primitive = |stride: &Poly| {
        let sign = stride.terms().max_by_key(|(monomial, _)| monomial.len()).map_or(1, |(_, lead)| lead.signum());
        stride.divided_by(sign * stride.content())
    };
    let distinct: BTreeSet<Poly> =
        subscript.strides.iter().filter(|stride| stride.degree() > 0).map(primitive).collect();
    let mut strides: Vec<Poly> = distinct.into_iter().collect();
    strides.sort_by_key(|stride| std::cmp::Reverse(stride.degree()));
    strides.push(1.into());
    strides
}

/// One affine subscript for each stride, if there are such.
fn split(scop: &mut Scop<'_>, access: AccessId, poly: &Poly, strides: &[Poly]) -> Result<Option<Vec<Poly>>> {
    let (mut parts, mut rest) = (Vec::new(), poly.clone());
    for stride in strides {
        let (quotient, remainder) = if stride.degree() == 0 { (rest, Poly::default()) } else { rest.divide(stride) };
        parts.push(quotient);
        rest = remainder;
    }
    // Division makes `[i + 1][-1 - j]` of `i * n + (n - 1 - j)`, so borrow a row back.
    for inner in (1..parts.len()).rev() {
        let (row, remainder) = strides[inner - 1].divide(&strides[inner]);
        if remainder.is_zero() && is_negative(scop, access, &parts[inner])? {
            parts[inner] = parts[inner].clone() + row;
            parts[inner - 1] = parts[inner - 1].clone() - 1;
        }
    }
    Ok(parts.iter().map(|part| scop.tables.affine(part)).collect())
}

/// Whether `poly` is negative wherever the access runs.
fn is_negative(scop: &mut Scop<'_>, access: AccessId, poly: &Poly) -> Result<bool> {
    let range = scop.tables.range(poly);
    let Some(poly) = scop.tables.affine(poly).filter(|_| range.low < 0 && range.high >= 0) else {
        return Ok(range.high < 0);
    };
    let context = &scop.tables.contexts[scop.tables.accesses[access].context];
    let (counters, constraints) = (super::counter_list(&context.counters), scop.constraints(context));
    let natural: String =
        params_in(&poly, &scop.tables).into_iter().map(|param| format!(" and {} >= 0", Expr::from(param))).collect();
    Ok(scop.isl.set(&format!("[{counters}] : {constraints} and {} >= 0{natural}", Expr::from(&poly)))?.is_empty()?)
}

/// The parameters that the range of `poly` depends on.
fn params_in(poly: &Poly, tables: &Tables) -> BTreeSet<ParamId> {
    let mut params = BTreeSet::new();
    poly.for_each_atom(&mut |atom| match atom {
        Atom::Param(param) => _ = params.insert(*param),
        Atom::Counter(counter) => {
            let counter = &tables.counters[counter];
            params.extend([&counter.first, &counter.last].into_iter().flat_map(|bound| params_in(bound, tables)));
        }
        _ => {}
    });
    params
}

impl Shape {
    /// Whether subscripts with fewer strides than this shape will probably stay within its rows, as `a[j]` does for
    /// `j < m` beside `a[i * m + j]`, and does not for `j < a.len()`.
    fn looks_like(&self, parts: &[Poly], tables: &Tables) -> bool {
        (1..parts.len()).all(|dim| {
            let known = self.members.values().map(|member| &member[dim]).chain(&self.strides);
            let known: BTreeSet<ParamId> = known.flat_map(|poly| params_in(poly, tables)).collect();
            params_in(&parts[dim], tables).is_subset(&known)
        })
    }

    /// Splits the last dimension by the large constants that all its varying subscripts were multiplied by.
    fn split_by_constants(&mut self, subscripts: &[(AccessId, Subscript)], tables: &Tables) {
        let varies = |access: &AccessId| {
            self.members.get(access).and_then(|parts| parts.last()).is_some_and(|last| !last.is_invariant())
        };
        let constants = subscripts.iter().filter(|(access, _)| varies(access)).map(|(_, subscript)| {
            subscript
                .strides
                .iter()
                .filter_map(Poly::as_constant)
                .filter(|&stride| stride >= MIN_CONSTANT_STRIDE)
                .collect::<BTreeSet<_>>()
        });
        for stride in constants.reduce(|common, own| &common & &own).unwrap_or_default().into_iter().rev() {
            // Rows may start anywhere if they all do so alike, as `a[16 * i + j + 1]` does for `j < 16`.
            let ranges = self.members.values().filter_map(|parts| parts.last()).map(|last| {
                let range = tables.range(
                    &last.partition(|monomial, coefficient| !monomial.is_empty() && coefficient % stride == 0).1,
                );
                (range.low, range.high)
            });
            let are_alike = ranges.collect::<BTreeSet<_>>().len() == 1;
            let split = |parts: &Vec<Poly>| {
                let (outer, last) = parts.split_at(parts.len() - 1);
                let (rows, rest) =
                    last[0].partition(|monomial, coefficient| !monomial.is_empty() && coefficient % stride == 0);
                let range = tables.range(&rest);
                let is_bounded = range.high - range.low < 1 << 24;
                let carry = if range.low.abs() < 1 << 24 { range.low } else { rest.constant_term() }.div_euclid(stride);
                let is_rounded = rest.any_atom(|atom| atom.varies() && !matches!(atom, Atom::Counter(_)));
                let is_one_row = are_alike && range.high - range.low < stride;
                let fits = !is_rounded && (!is_bounded || is_one_row || range.high - carry * stride < stride);
                fits.then(|| [outer, &[rows.divided_by(stride) + carry, rest - carry * stride]].concat())
            };
            if let Some(members) = self.members.iter().map(|(&access, parts)| Some((access, split(parts)?))).collect() {
                self.members = members;
                self.strides.insert(self.strides.len() - 1, stride.into());
            }
        }
    }

    /// Drops outer dimensions that are always zero, and moves common factors of their subscripts into their strides.
    fn tidy(&mut self) {
        for dim in (0..self.strides.len() - 1).rev() {
            let factor = self.members.values().fold(0, |factor, parts| gcd(factor, parts[dim].content()));
            if factor == 0 {
                self.strides.remove(dim);
                self.members.values_mut().for_each(|parts| drop(parts.remove(dim)));
            } else {
                self.strides[dim] = self.strides[dim].clone() * factor;
                self.members.values_mut().for_each(|parts| parts[dim] = parts[dim].divided_by(factor));
            }
        }
    }
}
