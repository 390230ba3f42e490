//! Loads and stores: their subscripts, and whether guards keep them in range.

use super::{Access, Evaluator, Value};
use crate::ir::{CheckKind, Element, Inst, Op, Scalar, Storage, VarId};
use crate::program::{Binary, Expr, Source, Symbol};

/// Past this many parameters, invariant elements stay in their arrays: a kernel's arguments are limited.
const MAX_PARAMS_FOR_ELEMENTS: usize = 256;
/// A byte outside every capture, whose load gives zero.
const NOWHERE: Expr = Expr::Const(-1);

impl Evaluator<'_> {
    pub(super) fn load(&mut self, var: VarId, from: Element) {
        let ty = self.region.vars[var].ty;
        let Some(source) = self.invariant_source(&from) else {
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
        let mut access = Access { subscripts: Vec::new(), context: self.state.context, checked: false, span };
        let mut operands = Vec::new();
        for (at, extent) in index.iter().zip(self.region.extents_of(array)) {
            let (at, extent) = (self.value(at), self.value(&extent));
            let subscript = at.form.filter(|form| form.exact && form.subscript.poly.is_linear_in_counters());
            let subscript = subscript.map(|form| form.subscript);
            let bounds = subscript
                .as_ref()
                .zip(extent.exact_poly())
                .map(|(at, extent)| [at.poly.clone(), extent.clone() - &at.poly - 1]);
            access.checked |= match bounds {
                Some(bounds) => !self.require(&bounds, CheckKind::Bounds, span),
                None => at.range.high >= extent.range.low,
            };
            access.subscripts.push(subscript);
            operands.push(at.operand);
        }
        Element { array, index: operands, span, access: Some(self.tables.accesses.push(access)) }
    }
}
