//! Arithmetic operators and indexing: Rust's own on numbers, and those that device functions implement.

use super::emit::integer;
use super::value::{Number, Place, Value};
use super::{Lowerer, Result};
use crate::input::{Kind, Record};
use crate::ir::{Op, Scalar};
use offload_descriptor::{BinaryOp, Expr, UnaryOp};

/// Each arithmetic operator, its operation, and the method of its trait.
const ARITHMETIC: [(BinaryOp, Op, &str); 10] = [
    (BinaryOp::Add, Op::Add, "add"),
    (BinaryOp::Sub, Op::Sub, "sub"),
    (BinaryOp::Mul, Op::Mul, "mul"),
    (BinaryOp::Div, Op::Div, "div"),
    (BinaryOp::Rem, Op::Rem, "rem"),
    (BinaryOp::BitAnd, Op::And, "bitand"),
    (BinaryOp::BitOr, Op::Or, "bitor"),
    (BinaryOp::BitXor, Op::Xor, "bitxor"),
    (BinaryOp::Shl, Op::Shl, "shl"),
    (BinaryOp::Shr, Op::Shr, "shr"),
];

pub fn arithmetic(op: BinaryOp) -> Option<(Op, &'static str)> {
    ARITHMETIC.iter().find(|&&(own, ..)| own == op).map(|&(_, op, name)| (op, name))
}

impl Lowerer<'_> {
    fn is_number(&mut self, value: &Value) -> Result<bool> {
        let place = self.dereferenced(Place::Fixed(value.clone()))?;
        Ok(self.scalar(&place).is_some())
    }

    pub(super) fn unary(&mut self, unary: UnaryOp, operand: Value) -> Result<Value> {
        let (op, name) = if unary == UnaryOp::Neg { (Op::Neg, "neg") } else { (Op::Not, "not") };
        if self.is_array(&operand)? {
            return self.elementwise(&[operand], &mut |this, mut items| this.unary(unary, items.remove(0)));
        }
        if let Some(inner) = self.unwrapped(&operand)? {
            let result =
                if op == Op::Neg { self.wrapping(Op::Sub, &integer(inner.ty, 0), &inner) } else { self.not(&inner) };
            return Ok(Value::numbered(Kind::Wrapping, [result.into()]));
        }
        if !self.is_number(&operand)? {
            return self.overloaded(name, vec![operand]);
        }
        let (is_built_in, operand) = (matches!(operand, Value::Number(_)), self.number(operand)?);
        Ok(self.user_operation(op, &[&operand], is_built_in).into())
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<Value> {
        if let Some((op, name)) = arithmetic(op) {
            let (left, right) = (self.value(left)?, self.value(right)?);
            return self.operator_on(op, name, [left, right], true);
        }
        self.comparison(op, left, right)
    }

    /// The integer in a `Wrapping`, or in one that is referred to.
    fn unwrapped(&mut self, value: &Value) -> Result<Option<Number>> {
        let place = Place::Fixed(value.clone());
        if self.kind(&place)? != Some(Kind::Wrapping) {
            return Ok(None);
        }
        self.field(place, "0").and_then(|inner| self.read(&inner)).and_then(|inner| self.number(inner)).map(Some)
    }

    /// `None` unless both operands are std's.
    fn wrapping_arithmetic(&mut self, op: Op, name: &str, left: &Value, right: &Value) -> Result<Option<Value>> {
        let Some(left) = self.unwrapped(left)? else { return Ok(None) };
        let right = match self.unwrapped(right)? {
            Some(right) => right,
            None if self.is_number(right)? => self.number(right.clone())?,
            None => return Ok(None),
        };
        let right = if matches!(op, Op::Shl | Op::Shr) { self.cast(&right, Scalar::U32) } else { right };
        let result = match op {
            Op::And | Op::Or | Op::Xor => Some(self.apply(op, &left, &right).into()),
            _ => self.number_method(&left, &format!("wrapping_{name}"), &[right.into()])?,
        };
        Ok(result.map(|result| Value::numbered(Kind::Wrapping, [result])))
    }

    /// For an operator that another crate's code applies.
    pub fn arithmetic(&mut self, op: Op, name: &str, left: Value, right: Value) -> Result<Value> {
        self.operator_on(op, name, [left, right], false)
    }

    /// `is_written`: the operator stands in the user's code.
    fn operator_on(&mut self, op: Op, name: &str, [left, right]: [Value; 2], is_written: bool) -> Result<Value> {
        if self.is_array(&left)? || self.is_array(&right)? {
            return self.elementwise(&[left, right], &mut |this, items| {
                this.arithmetic(op, name, items[0].clone(), items[1].clone())
            });
        }
        if let Some(result) = self.wrapping_arithmetic(op, name, &left, &right)? {
            return Ok(result);
        }
        if !(self.is_number(&left)? && self.is_number(&right)?) {
            return self.overloaded(name, vec![left, right]);
        }
        let is_built_in = is_written && matches!((&left, &right), (Value::Number(_), Value::Number(_)));
        let (left, right) = (self.number(left)?, self.number(right)?);
        // Only a generic bound can supply an operator between two different primitives.
        if left.ty != right.ty && !matches!(op, Op::Shl | Op::Shr) {
            return self.unsupported(format!("an operator between `{}` and `{}`", left.ty, right.ty));
        }
        Ok(self.user_operation(op, &[&left, &right], is_built_in).into())
    }

    pub fn compound_assignment(&mut self, place: Place, written: BinaryOp, value: Value) -> Result<()> {
        let Some((op, name)) = arithmetic(written) else { return self.unsupported("this operator") };
        let target = Value::reference(place.clone(), true);
        if self.is_array(&target)? {
            return self
                .update_each(place, value, &mut |this, cell, item| this.compound_assignment(cell, written, item));
        }
        let args = vec![target, value.clone()];
        let kind = self.kind(&place)?.filter(|_| self.peek(&place).is_none());
        let is_builtin = (self.scalar(&place).is_some() && self.is_number(&value)?) || kind == Some(Kind::Wrapping);
        let assigning = format!("{name}_assign");
        let after = if is_builtin && self.operator(&assigning, &args)?.is_none() {
            self.read(&place).and_then(|before| self.operator_on(op, name, [before, value], true))?
        } else if let (None, Some(_)) = (self.operator(&assigning, &args)?, kind)
            && let Some((function, args)) =
                self.mirrored_operator(name, &[Value::reference(place.clone(), false), value])?
        {
            self.inline(function, args)?
        } else {
            return self.overloaded(&assigning, args).map(drop);
        };
        self.assign(&place, after)
    }

    pub fn overloaded(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        let found = match self.operator(name, &args)? {
            Some(function) => Some((function, args)),
            None => self.mirrored_operator(name, &args)?,
        };
        match found {
            Some((function, args)) => self.inline(function, args),
            None => self.unsupported(format!(
                "the operator `{name}` on this type, unless its `impl` is marked `#[offload::device]`"
            )),
        }
    }

    /// `base[index]`.
    pub(super) fn index(&mut self, base: Place, index: Value, mutable: bool) -> Result<Place> {
        let is_pointer = self.peek(&base).is_some();
        let base = self.dereferenced(base)?;
        if let Some(grid) = self.as_grid(&base) {
            return self.index_grid(base, grid, index);
        }
        let Some(Kind::Struct(nominal)) = self.kind(&base)? else { return self.index_sequence(base, index) };
        let inside =
            self.optional_field(base.clone(), self.nominal(nominal).inner_field.as_deref().unwrap_or(Record::GRID))?;
        if let Some(inside) = inside {
            return self.index(inside, index, mutable);
        }
        let (name, args) = (if mutable { "index_mut" } else { "index" }, vec![Value::reference(base, mutable), index]);
        if is_pointer && self.operator(name, &args)?.is_some_and(|function| self.input.functions[function].has_rival) {
            return self.unsupported("indexing through a pointer that has an `Index` of its own");
        }
        let element = self.overloaded(name, args)?;
        self.pointee(Place::Fixed(element))?
            .map_or_else(|| self.unsupported("this `Index`"), |(_, element)| Ok(element))
    }
}
