//! Arithmetic operators and indexing: Rust's own on numbers, and those that device functions implement.

use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::input::{Kind, Record};
use crate::ir::Op;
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

fn arithmetic(op: BinaryOp) -> Option<(Op, &'static str)> {
    ARITHMETIC.iter().find(|&&(own, ..)| own == op).map(|&(_, op, name)| (op, name))
}

impl Lowerer<'_> {
    fn is_number(&mut self, value: &Value) -> Result<bool> {
        let place = self.dereferenced(Place::Fixed(value.clone()))?;
        Ok(self.scalar(&place).is_some())
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Value) -> Result<Value> {
        let (op, name) = if op == UnaryOp::Neg { (Op::Neg, "neg") } else { (Op::Not, "not") };
        if !self.is_number(&operand)? {
            return self.overloaded(name, vec![operand]);
        }
        let operand = self.number(operand)?;
        Ok(self.compute(op, &[&operand], operand.ty).into())
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<Value> {
        if let Some((op, name)) = arithmetic(op) {
            let (left, right) = (self.value(left)?, self.value(right)?);
            return self.arithmetic(op, name, left, right);
        }
        self.comparison(op, left, right)
    }

    pub(super) fn arithmetic(&mut self, op: Op, name: &str, left: Value, right: Value) -> Result<Value> {
        if !(self.is_number(&left)? && self.is_number(&right)?) {
            return self.overloaded(name, vec![left, right]);
        }
        let (left, right) = (self.number(left)?, self.number(right)?);
        // Only a generic bound can supply an operator between two different primitives.
        if left.ty != right.ty && !matches!(op, Op::Shl | Op::Shr) {
            return self.unsupported(format!("an operator between `{}` and `{}`", left.ty, right.ty));
        }
        Ok(self.apply(op, &left, &right).into())
    }

    pub(super) fn compound_assignment(&mut self, place: Place, op: BinaryOp, value: Value) -> Result<()> {
        let Some((op, name)) = arithmetic(op) else { return self.unsupported("this operator") };
        if self.scalar(&place).is_none() || !self.is_number(&value)? {
            return self.overloaded(&format!("{name}_assign"), vec![Value::reference(place, true), value]).map(drop);
        }
        let before = self.read(&place)?;
        let after = self.arithmetic(op, name, before, value)?;
        self.assign(&place, after)
    }

    pub fn overloaded(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        match self.operator(name, &args)? {
            Some(function) => self.inline(function, args),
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
        let inside = match self.input.nominals[nominal].indexes_first_field {
            true => self.optional_field(base.clone(), "0")?,
            false => self.optional_field(base.clone(), Record::GRID)?,
        };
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
