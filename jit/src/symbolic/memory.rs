//! Loads and stores: their subscripts, and whether guards keep them in range.

use super::tables::InRows;
use super::{Access, Evaluator, Requirement, Value};
use crate::ir::{CheckKind, ContextId, Element, Inst, Op, Poly, Scalar, Storage, Table, VarId};
use crate::program::{Binary, Expr, Source, Symbol, Trait};
use offload_descriptor::{CaptureId, SpanId};

/// Past this many parameters, invariant elements stay in their arrays: a kernel's arguments are limited.
const MAX_PARAMS_FOR_ELEMENTS: usize = 256;
/// A subscript with more values than this mostly uses few of them.
const LONGEST_FULL_TABLE: i128 = 1 << 16;
/// A byte outside every capture, whose load gives zero.
const NOWHERE: Expr = Expr::Const(-1);

impl Evaluator<'_> {
    pub(super) fn load(&mut self, var: VarId, from: Element) {
        let ty = self.region.vars[var].ty;
        let Some(source) = self.even_length(&from).or_else(|| self.invariant_source(&from)) else {
            let from = self.element(from);
            self.code.push(Inst::Load { var, from });
            return self.define(var, Value::unknown(var, ty));
        };
        let param = self.tables.params.intern(ty, source);
        if from.index.is_empty() {
            self.tables.params.names[param].clone_from(&self.region.arrays[from.array].name);
        }
        let value = self.reading(param);
        self.code.push(Inst::Set {
            var,
            op: Op::Copy,
            args: vec![value.operand.clone()],
            checked: false,
            span: from.span,
        });
        self.define(var, value);
    }

    /// For the length of a row: that of the longest, if a fit has found all to be of one length.
    fn even_length(&mut self, element: &Element) -> Option<Source> {
        let lengths = *self.region.row_lengths.get(&self.region.arrays[element.array].buffer)?;
        self.has_length(lengths.are_even, 1).then_some(Source::Length(lengths.longest))
    }

    /// From one element of a row to the next, if a fit has found that kernels can use the rows where they lie.
    fn step_in_rows(&mut self, capture: CaptureId) -> Option<Poly> {
        let [is_apart, has_gaps] = [1, 2].map(|least| self.has_length(capture, least));
        let step = is_apart.then(|| Poly::param(self.tables.params.intern(Scalar::U64, Source::Length(capture))))?;
        if has_gaps {
            return Some(step);
        }
        self.guard(-step + 1);
        Some(1.into())
    }

    /// Has a guard make sure that `poly` is not negative.
    fn guard(&mut self, poly: Poly) {
        let (context, span) = (ContextId::new(0), SpanId::new(0));
        self.tables.requirements.push(Requirement { context, poly, kind: CheckKind::Assumption, span });
    }

    /// Whether `length` is that of a table with an entry for each value of a byte or some such `subscript`.
    pub(super) fn covers(&mut self, length: &Value, subscript: &Value) -> bool {
        let source = length.host.map(|param| &self.tables.params.list[param].source);
        let is_narrow = subscript.form.is_none() && subscript.range.high < LONGEST_FULL_TABLE;
        match source {
            Some(&Source::Length(capture)) if is_narrow => self.has_length(capture, subscript.range.high as u64 + 1),
            _ => false,
        }
    }

    /// Whether a fit has found that a capture's length is `least` or more. A guard then makes sure of it.
    fn has_length(&mut self, capture: CaptureId, least: u64) -> bool {
        let wanted = Trait { capture, least_length: least };
        let is_new = self.tables.traits.insert(wanted);
        let has_it = self.tables.params.fit.as_ref().is_some_and(|fit| fit.traits.contains(&wanted));
        if has_it && is_new {
            let length = self.tables.params.intern(Scalar::U64, Source::Length(capture));
            self.guard(Poly::param(length) - i128::from(least));
        }
        has_it
    }

    /// How the host can read the element, if it is the same throughout the region.
    fn invariant_source(&mut self, element: &Element) -> Option<Source> {
        let array = self.region.arrays[element.array].clone();
        let buffer = self.region.buffers[array.buffer].clone();
        let Storage::Capture(capture) = buffer.storage else { return None };
        let has_room = element.index.is_empty() || self.tables.params.list.len() < MAX_PARAMS_FOR_ELEMENTS;
        if self.written.contains(&array.buffer) || !has_room {
            return None;
        }
        let index: Vec<Expr> =
            element.index.iter().map(|at| self.value(at).host.map(Expr::from)).collect::<Option<_>>()?;
        let (outer, inner) = index.split_at(buffer.extents.len());
        let mut flat = Expr::Const(0);
        for (at, extent) in outer.iter().zip(&buffer.extents) {
            flat = flat * self.value(extent).host? + at.clone();
        }
        let start = flat * i128::from(buffer.element_bytes);
        let byte_at = |offset: u64, dims: usize| {
            let steps = inner.iter().zip(&array.inner).take(dims);
            steps.fold(start.clone() + i128::from(offset), |byte, (at, dim)| {
                byte + at.clone() * i128::from(dim.stride_bytes)
            })
        };
        // The host reads whether or not the loop would, so it must keep off padding and the payload of a `None`.
        let mut is_there =
            inner.iter().zip(&array.inner).fold(Expr::TRUE, |all, (at, dim)| all.and(self.below(at, dim.length)));
        let load = |is_there: Expr, byte: Expr| Source::Load { capture, byte: Expr::select(is_there, byte, NOWHERE) };
        for tag in &array.tags {
            let low_byte = self.tables.params.intern(Scalar::U8, load(is_there, byte_at(tag.offset, tag.dims)));
            if tag.offset == array.offset {
                return Some(Source::Op(Op::Cast, vec![low_byte]));
            }
            is_there = Expr::Const(1).at_most(low_byte);
        }
        Some(load(is_there, byte_at(array.offset, inner.len())))
    }

    /// Whether a subscript is below `length`.
    fn below(&self, at: &Expr, length: u64) -> Expr {
        match *at {
            Expr::Symbol(Symbol::Param(at)) if self.tables.params.ranges[at].high < length.into() => Expr::TRUE,
            _ => Expr::binary(Binary::Lt, at.clone(), i128::from(length)),
        }
    }

    pub(super) fn element(&mut self, element: Element) -> Element {
        let Element { array, index, span, .. } = element;
        let buffer = self.region.arrays[array].buffer;
        if let Some(&Table { rank, has_rows_apart }) = self.region.tables.get(&buffer)
            && !self.tables.in_rows.contains_key(&buffer)
            && let Some(step) = self.step_in_rows(has_rows_apart)
        {
            self.tables.in_rows.insert(buffer, InRows { picking: rank - 1, step });
        }
        let mut access = Access { subscripts: Vec::new(), context: self.state.context, checked: false, span };
        let mut operands = Vec::new();
        for (at, extent) in index.iter().zip(self.region.extents_of(array)) {
            let (at, extent) = (self.value(at), self.value(&extent));
            let subscript = at.form.clone().filter(|form| form.exact && form.subscript.poly.is_linear_in_counters());
            let subscript = subscript.map(|form| form.subscript);
            let bounds = subscript
                .as_ref()
                .zip(extent.exact_poly())
                .map(|(at, extent)| [at.poly.clone(), extent.clone() - &at.poly - 1]);
            access.checked |= match bounds {
                Some(bounds) => !self.require(&bounds, CheckKind::Bounds, span),
                None => at.range.high >= extent.range.low && !self.covers(&extent, &at),
            };
            access.subscripts.push(subscript);
            operands.push(at.operand);
        }
        Element { array, index: operands, span, access: Some(self.tables.accesses.push(access)) }
    }
}
