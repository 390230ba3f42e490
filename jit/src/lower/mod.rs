//! Lowers a typed descriptor to the IR: types flow upwards from captures and literals, and aggregates fall apart.

mod control;
mod expr;
mod independent;
mod memory;
mod methods;
mod value;

use crate::decline::{Decline, Result};
use crate::input::{Type, TypedRegion};
use crate::ir::{ArrayId, BufferId, CheckKind, Const, Inst, Op, Operand, Region, Scalar};
use offload_descriptor::{CaptureId, IndexVec, LocalId, SpanId};
use std::collections::BTreeMap;
use value::{Number, Place};

/// Far above what a region that compiles in reasonable time has.
const MAX_VARIABLES: usize = 200_000;

pub fn lower(input: &TypedRegion) -> Result<Region> {
    let syntax = &input.region;
    let mut lowerer = Lowerer {
        input,
        region: Region { options: syntax.options.clone(), ..Region::default() },
        code: Vec::new(),
        locals: syntax.locals.iter().map(|_| None).collect(),
        captures: BTreeMap::new(),
        arrays: BTreeMap::new(),
        span: syntax.body.span,
    };
    let value = lowerer.value(&syntax.body)?;
    if let Some(result) = syntax.result {
        let place = lowerer.capture(result)?;
        lowerer.assign(&place, value)?;
    }
    Ok(Region { body: lowerer.code, ..lowerer.region })
}

struct Lowerer<'a> {
    input: &'a TypedRegion,
    region: Region,
    /// The list of instructions being written.
    code: Vec<Inst>,
    /// `None` until the first assignment shows the shape of a `let` without a value.
    locals: IndexVec<LocalId, Option<Place>>,
    captures: BTreeMap<CaptureId, Place>,
    /// By buffer and byte offset.
    arrays: BTreeMap<(BufferId, u64), ArrayId>,
    /// Of the expression being lowered.
    span: SpanId,
}

impl Lowerer<'_> {
    fn unsupported<T>(&self, what: impl Into<String>) -> Result<T> {
        Err(Decline::unsupported(what, self.span))
    }

    fn within_limits(&self) -> Result<()> {
        if self.region.vars.len() > MAX_VARIABLES { Err(Decline::limit("operations", MAX_VARIABLES)) } else { Ok(()) }
    }

    /// The instructions that `write` emits, apart from the current ones.
    fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Vec<Inst>, T)> {
        let outer = std::mem::take(&mut self.code);
        let result = write(self);
        let inner = std::mem::replace(&mut self.code, outer);
        Ok((inner, result?))
    }

    /// Computes `op` as Rust's operator does, failing where that may panic.
    fn compute(&mut self, op: Op, args: &[&Number], ty: Scalar) -> Number {
        self.emit(op, args, ty, op.may_panic(ty))
    }

    fn emit(&mut self, op: Op, args: &[&Number], ty: Scalar, checked: bool) -> Number {
        let var = self.region.new_var("", ty);
        let args = args.iter().map(|arg| arg.operand.clone()).collect();
        self.code.push(Inst::Set { var, op, args, checked, span: self.span });
        Number { operand: Operand::Var(var), ty }
    }

    fn check(&mut self, holds: &Number, kind: CheckKind) {
        self.code.push(Inst::Check { holds: holds.operand.clone(), kind, span: self.span });
    }

    fn check_that(&mut self, left: &Number, comparison: Op, right: &Number, kind: CheckKind) {
        let holds = self.compute(comparison, &[left, right], Scalar::Bool);
        self.check(&holds, kind);
    }

    /// Whether a type parameter stands for `ty` in some capture.
    fn is_generic(&self, ty: Scalar) -> bool {
        fn mentions(whole: &Type, ty: Scalar) -> bool {
            match whole {
                Type::Generic(scalar) => *scalar == ty,
                Type::Array(inner, _) | Type::Slice(inner) | Type::Pointer(inner) => mentions(inner, ty),
                Type::Record(record) => record.fields.iter().any(|field| mentions(&field.ty, ty)),
                Type::Scalar(_) | Type::Opaque(_) | Type::Length(_) => false,
            }
        }
        self.input.captures.iter().any(|capture| mentions(capture, ty))
    }
}

fn integer(ty: Scalar, value: i128) -> Number {
    Const::integer(ty, value).into()
}
