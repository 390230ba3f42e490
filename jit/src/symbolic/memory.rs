//! Loads and stores: their subscripts, and whether guards keep them in range.

use super::{Access, Evaluator, Value};
use crate::ir::{CheckKind, Element, Inst, Op, Operand, Storage, VarId};
use crate::program::{Expr, Source};

/// Past this many parameters, invariant elements stay in their arrays: a kernel's arguments are limited.
const MAX_PARAMS_FOR_ELEMENTS: usize = 256;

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
        self.code.push(Inst::Set {
            var,
            op: Op::Copy,
            args: vec![Operand::Param(param)],
            checked: false,
            span: from.span,
        });
        self.define(var, self.invariant(param));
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
        let start = flat * i128::from(buffer.element_bytes) + i128::from(array.offset);
        let byte = inner
            .iter()
            .zip(&array.inner)
            .fold(start, |byte, (at, dim)| byte + at.clone() * i128::from(dim.stride_bytes));
        Some(Source::Load { capture, byte })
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
