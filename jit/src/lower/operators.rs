//! Operators: Rust's own on numbers, tuples and enums, and those that device functions implement.

use super::emit::{size, truth};
use super::value::{MAX_SPREAD, Number, PAYLOAD, Place, Value};
use super::{Lowerer, Result};
use crate::input::{Kind, Record, Type};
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

/// Whether an operator that regions know stands for a method of this name.
pub fn is_operator_method(name: &str) -> bool {
    let plain = name.trim_end_matches("_assign");
    ["neg", "not", "eq", "ne", "index", "index_mut"].contains(&name)
        || ARITHMETIC.iter().any(|&(_, _, own)| own == plain)
}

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
        // A number is copied before the right side runs; anything else is borrowed.
        let mut left = self.place(left)?;
        if self.scalar(&left).is_some() {
            left = Place::Fixed(self.read(&left)?);
        }
        let right = self.place(right)?;
        Ok(Value::Number(match op {
            BinaryOp::Eq => self.equal(left, right)?,
            BinaryOp::Ne => {
                match self.operator("ne", &[&left, &right].map(|side| Value::reference(side.clone(), false)))? {
                    Some(_) => {
                        return self.overloaded("ne", [left, right].map(|side| Value::reference(side, false)).into());
                    }
                    None => self.equal(left, right).map(|equal| self.not(&equal))?,
                }
            }
            BinaryOp::Lt => self.ordered(Op::Lt, left, right)?,
            BinaryOp::Le => self.ordered(Op::Le, left, right)?,
            BinaryOp::Gt => self.ordered(Op::Lt, right, left)?,
            _ => self.ordered(Op::Le, right, left)?,
        }))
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

    fn overloaded(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        match self.operator(name, &args)? {
            Some(function) => self.inline(function, args),
            None => self.unsupported(format!(
                "the operator `{name}` on this type, unless its `impl` is marked `#[offload::device]`"
            )),
        }
    }

    /// `<` or `<=` on numbers, or on tuples of them.
    fn ordered(&mut self, op: Op, left: Place, right: Place) -> Result<Number> {
        let (left, right) = (self.dereferenced(left)?, self.dereferenced(right)?);
        match (self.read(&left)?, self.read(&right)?) {
            (Value::Number(left), Value::Number(right)) if left.ty == right.ty => Ok(self.test(op, &left, &right)),
            (Value::Record(Kind::Tuple, left), Value::Record(Kind::Tuple, right)) => {
                left.into_iter().zip(right).rev().try_fold(truth(op == Op::Le), |later, ((_, left), (_, right))| {
                    let (left, right) = (Place::Fixed(left), Place::Fixed(right));
                    let (is_tie, is_less) =
                        (self.equal(left.clone(), right.clone())?, self.ordered(Op::Lt, left, right)?);
                    Ok(self.select(&is_tie, &later, &is_less))
                })
            }
            _ => self.unsupported("ordering anything but numbers and tuples of them"),
        }
    }

    pub(super) fn less(&mut self, left: Value, right: Value) -> Result<Number> {
        self.ordered(Op::Lt, Place::Fixed(left), Place::Fixed(right))
    }

    /// `==`.
    pub(super) fn equal(&mut self, left: Place, right: Place) -> Result<Number> {
        let (left, right) = (self.dereferenced(left)?, self.dereferenced(right)?);
        match self.kind(&left)? {
            Some(Kind::Struct(nominal) | Kind::Enum(nominal)) if !self.input.nominals[nominal].has_plain_equality => {
                let equal = self.overloaded("eq", [left, right].map(|side| Value::reference(side, false)).into())?;
                self.number(equal)
            }
            kind if kind != self.kind(&right)? => self.unsupported("`==` between different types"),
            _ => self.equal_parts(left, right),
        }
    }

    /// Whether two values of one type have equal parts.
    pub(super) fn equal_parts(&mut self, left: Place, right: Place) -> Result<Number> {
        if self.kind(&left)? == Some(Kind::Option) {
            let (first, second) = (self.tag(&left)?, self.tag(&right)?);
            let (are_some, same_tag) = (self.apply(Op::And, &first, &second), self.test(Op::Eq, &first, &second));
            let payloads =
                |this: &mut Self| match (this.optional_field(left, PAYLOAD)?, this.optional_field(right, PAYLOAD)?) {
                    (Some(left), Some(right)) => this.equal(left, right).map(Value::Number),
                    _ => Ok(truth(false).into()),
                };
            let equal = self.branch(&are_some, payloads, |_| Ok(same_tag.into()))?;
            return self.number(equal);
        }
        if self.is_sequence(&left) && self.is_sequence(&right) {
            let (length, other) = (self.length(&left)?, self.length(&right)?);
            let Some(count) = length.as_constant().filter(|&count| length == other && count <= MAX_SPREAD.into())
            else {
                return self.unsupported("`==` on slices or long arrays");
            };
            return (0..count as u64).try_fold(truth(true), |all, at| {
                let (left, right) = (self.element(left.clone(), &size(at))?, self.element(right.clone(), &size(at))?);
                self.equal(left, right).map(|equal| self.apply(Op::And, &all, &equal))
            });
        }
        match (self.read(&left)?, self.read(&right)?) {
            (Value::Number(left), Value::Number(right)) if left.ty == right.ty => Ok(self.test(Op::Eq, &left, &right)),
            (Value::Record(_, left), Value::Record(_, right)) if left.len() == right.len() => {
                left.into_iter().zip(right).try_fold(truth(true), |all, ((_, left), (_, right))| {
                    self.equal(Place::Fixed(left), Place::Fixed(right)).map(|equal| self.apply(Op::And, &all, &equal))
                })
            }
            _ => self.unsupported("`==` on this kind of value"),
        }
    }

    /// `base[index]`.
    pub(super) fn index(&mut self, base: Place, index: Value, mutable: bool) -> Result<Place> {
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
        let element =
            self.overloaded(if mutable { "index_mut" } else { "index" }, vec![Value::reference(base, mutable), index])?;
        self.pointee(Place::Fixed(element))?
            .map_or_else(|| self.unsupported("this `Index`"), |(_, element)| Ok(element))
    }

    /// The type of the number in a place, if it holds one.
    pub(super) fn scalar(&self, place: &Place) -> Option<Scalar> {
        match place {
            Place::Var(var) => Some(self.region.vars[*var].ty),
            Place::Fixed(Value::Number(number)) => Some(number.ty),
            Place::Memory(memory) => match memory.ty {
                Type::Scalar(ty) | Type::Generic(ty) => Some(ty),
                _ => None,
            },
            Place::Either(_, both) => self.scalar(&both[0]),
            _ => None,
        }
    }
}
