//! Methods of std's numbers, slices and ranges.

use super::value::{Adaptor, Number, Place, Value};
use super::{Lowerer, integer};
use crate::decline::Result;
use crate::ir::{CheckKind, Math, Op, Scalar};
use offload_descriptor::Expr;

impl Lowerer<'_> {
    pub(super) fn method(&mut self, receiver: &Expr, name: &str, args: &[Expr]) -> Result<Value> {
        let receiver = self.place(receiver)?;
        let found = match self.length(&receiver.clone().dereferenced()) {
            Some(length) => (name == "len" && args.is_empty()).then_some(Value::Number(length)),
            None => self.method_of_value(&receiver, name, args)?,
        };
        found.map_or_else(|| self.unsupported(format!("the method `{name}` here")), Ok)
    }

    fn method_of_value(&mut self, receiver: &Place, name: &str, args: &[Expr]) -> Result<Option<Value>> {
        let receiver = self.read(receiver)?;
        let args = args.iter().map(|arg| self.number_of(arg)).collect::<Result<Vec<_>>>()?;
        Ok(match receiver {
            Value::Range(mut range) => {
                range.adaptors.push(match (name, &args[..]) {
                    ("rev", []) => Adaptor::Rev,
                    ("step_by", [step]) => {
                        self.check_that(&integer(step.ty, 0), Op::Lt, step, CheckKind::Assertion);
                        Adaptor::StepBy(step.clone())
                    }
                    _ => return Ok(None),
                });
                Some(Value::Range(range))
            }
            // On a reference or a type parameter, a trait's method of the same name would win.
            Value::Number(number) if !self.is_generic(number.ty) => {
                self.numeric(&number, name, &args).map(Value::Number)
            }
            _ => None,
        })
    }

    fn numeric(&mut self, x: &Number, name: &str, args: &[Number]) -> Option<Number> {
        let ty = x.ty;
        let all: Vec<&Number> = std::iter::once(x).chain(args).collect();
        Some(match (name, args) {
            ("min", [y]) if y.ty == ty => self.compute(Op::Min, &all, ty),
            ("max", [y]) if y.ty == ty => self.compute(Op::Max, &all, ty),
            ("abs", []) if ty.is_signed() => {
                let negated = self.compute(Op::Neg, &all, ty);
                self.compute(Op::Max, &[x, &negated], ty)
            }
            ("mul_add", [_, _]) if ty.is_float() => self.compute(Op::MulAdd, &all, ty),
            ("powi", [exponent]) if ty.is_float() && exponent.ty == Scalar::I32 => self.compute(Op::Powi, &all, ty),
            _ => {
                let (function, _) = Math::of_method(name).filter(|&(_, count)| ty.is_float() && count == all.len())?;
                self.compute(Op::Math(function), &all, ty)
            }
        })
    }
}
