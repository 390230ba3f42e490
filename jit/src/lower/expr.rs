//! Expressions that compute a value or name a place.

use super::Lowerer;
use super::value::{Number, Place, Range, Value};
use crate::decline::{Decline, Result};
use crate::input::Type;
use crate::ir::{Const, Op, Scalar};
use offload_descriptor::{BinaryOp, Expr, ExprKind, Literal, SlotId, UnaryOp};

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        self.value_under(expr, None)
    }

    pub(super) fn number_of(&mut self, expr: &Expr) -> Result<Number> {
        let value = self.value(expr)?;
        self.number(value)
    }

    /// `cast`: the target of an enclosing `as`, which rustc passes down to an unmarked literal.
    pub(super) fn value_under(&mut self, expr: &Expr, cast: Option<Scalar>) -> Result<Value> {
        self.within_limits()?;
        let outer = std::mem::replace(&mut self.span, expr.span);
        let value = match &expr.kind {
            ExprKind::Literal(literal) => Value::Number(self.literal(literal, cast)?),
            ExprKind::Typed(slot, constant) => self.constant(constant, &self.input.slots[*slot])?,
            ExprKind::Local(_)
            | ExprKind::Capture(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Field(..) => {
                let place = self.place(expr)?;
                self.read(&place)?
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.value_under(operand, cast)?;
                let operand = self.number(operand)?;
                let op = if *op == UnaryOp::Neg { Op::Neg } else { Op::Not };
                Value::Number(self.compute(op, &[&operand], operand.ty))
            }
            ExprKind::Borrow(target) => Value::Reference(self.place(target)?.into()),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.short_circuit(*op, left, right)?
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(*op, left, right)?
            }
            ExprKind::Cast(operand, slot) => self.cast(operand, *slot)?,
            ExprKind::Assign { target, op, value } => {
                let value = self.value(value)?;
                self.assignment(target, *op, value)?;
                Value::UNIT
            }
            ExprKind::Method { receiver, name, args } => self.method(receiver, name, args)?,
            ExprKind::Tuple(parts) => Value::tuple(self.values(parts)?),
            ExprKind::Array(parts) => Value::Array(self.values(parts)?),
            ExprKind::Repeat(element, slot) => match self.input.slots[*slot] {
                Type::Length(length) => Value::Repeat(self.value(element)?.into(), length),
                _ => return Err(Decline::bug("an array's slot holds no length")),
            },
            ExprKind::Range { start, end, inclusive } => Value::Range(Range {
                start: start.as_ref().map(|start| self.number_of(start)).transpose()?,
                end: end.as_ref().map(|end| self.number_of(end)).transpose()?,
                inclusive: *inclusive,
                adaptors: Vec::new(),
            }),
            ExprKind::Block(statements, tail) => self.block(statements, tail.as_deref(), cast)?,
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.number_of(condition)?;
                let otherwise = |this: &mut Self| otherwise.as_ref().map_or(Ok(Value::UNIT), |expr| this.value(expr));
                self.branch(&condition, |this| this.value(then), otherwise)?
            }
            ExprKind::For { pattern, iterable, body, independence } => {
                self.for_loop(pattern, iterable, body, *independence)?;
                Value::UNIT
            }
        };
        self.span = outer;
        Ok(value)
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn place(&mut self, expr: &Expr) -> Result<Place> {
        let outer = std::mem::replace(&mut self.span, expr.span);
        let place = match &expr.kind {
            ExprKind::Local(local) => match &self.locals[*local] {
                Some(place) => place.clone(),
                None => return self.unsupported("a variable that is never assigned"),
            },
            ExprKind::Capture(capture) => self.capture(*capture)?,
            ExprKind::Deref(pointer) => match self.place(pointer)? {
                Place::Fixed(Value::Reference(target)) => *target,
                _ => return self.unsupported("`*` on anything but a reference or one of std's pointers"),
            },
            ExprKind::Index(base, index) => match (self.place(base)?, self.value(index)?) {
                (base, Value::Number(index)) => self.index(base, &index)?,
                _ => return self.unsupported("indexing by anything but a `usize`"),
            },
            ExprKind::Field(base, name) => {
                let base = self.place(base)?;
                self.field(base, name)?
            }
            _ => Place::Fixed(self.value(expr)?),
        };
        self.span = outer;
        Ok(place)
    }

    fn literal(&self, literal: &Literal, expected: Option<Scalar>) -> Result<Number> {
        let ty = |suffix: &str, default: Scalar| match suffix {
            "" => Ok(expected.filter(|ty| ty.is_float() == default.is_float()).unwrap_or(default)),
            _ => Scalar::named(suffix).map_or_else(|| self.unsupported(format!("the type `{suffix}`")), Ok),
        };
        let value: Const = match literal {
            Literal::Bool(value) => (*value).into(),
            Literal::Int { negative, magnitude, suffix } => {
                let magnitude = *magnitude as i128;
                Const::integer(ty(suffix, Scalar::I32)?, if *negative { magnitude.wrapping_neg() } else { magnitude })
            }
            Literal::Float { single, suffix, .. } if ty(suffix, Scalar::F64)? == Scalar::F32 => (*single).into(),
            Literal::Float { double, .. } => (*double).into(),
        };
        Ok(value.into())
    }

    /// An expression made of literals, whose type rustc has given.
    fn constant(&self, expr: &Expr, ty: &Type) -> Result<Value> {
        match (&expr.kind, ty) {
            (ExprKind::Literal(literal), Type::Scalar(ty)) => self.literal(literal, Some(*ty)).map(Value::Number),
            (ExprKind::Array(parts), Type::Array(element, _)) => {
                parts.iter().map(|part| self.constant(part, element)).collect::<Result<_>>().map(Value::Array)
            }
            (ExprKind::Tuple(parts), Type::Record(record)) => {
                let parts = parts.iter().zip(&record.fields).map(|(part, field)| self.constant(part, &field.ty));
                parts.collect::<Result<Vec<_>>>().map(Value::tuple)
            }
            _ => self.unsupported("128-bit integers"),
        }
    }

    fn cast(&mut self, operand: &Expr, slot: SlotId) -> Result<Value> {
        let Type::Scalar(to) = self.input.slots[slot] else {
            return self.unsupported("casts to anything but numbers of up to 64 bits");
        };
        match self.value_under(operand, Some(to))? {
            Value::Number(number) if number.ty == to => Ok(Value::Number(number)),
            Value::Number(number) => Ok(Value::Number(self.compute(Op::Cast, &[&number], to))),
            _ => self.unsupported("casts of anything but numbers"),
        }
    }

    fn short_circuit(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<Value> {
        let left = self.number_of(left)?;
        let decided = |_: &mut Self| Ok(Value::Number(Const::from(op == BinaryOp::Or).into()));
        let undecided = |this: &mut Self| this.value(right);
        if op == BinaryOp::And {
            self.branch(&left, undecided, decided)
        } else {
            self.branch(&left, decided, undecided)
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Result<Value> {
        let (left, right) = (self.number(left)?, self.number(right)?);
        let (op, swapped) = match op {
            BinaryOp::Add => (Op::Add, false),
            BinaryOp::Sub => (Op::Sub, false),
            BinaryOp::Mul => (Op::Mul, false),
            BinaryOp::Div => (Op::Div, false),
            BinaryOp::Rem => (Op::Rem, false),
            BinaryOp::BitAnd | BinaryOp::And => (Op::And, false),
            BinaryOp::BitOr | BinaryOp::Or => (Op::Or, false),
            BinaryOp::BitXor => (Op::Xor, false),
            BinaryOp::Shl => (Op::Shl, false),
            BinaryOp::Shr => (Op::Shr, false),
            BinaryOp::Eq => (Op::Eq, false),
            BinaryOp::Ne => (Op::Ne, false),
            BinaryOp::Lt => (Op::Lt, false),
            BinaryOp::Le => (Op::Le, false),
            BinaryOp::Gt => (Op::Lt, true),
            BinaryOp::Ge => (Op::Le, true),
        };
        // Only a generic bound can supply an operator between two different primitives.
        if left.ty != right.ty && !matches!(op, Op::Shl | Op::Shr) {
            return self.unsupported(format!("an operator between `{}` and `{}`", left.ty, right.ty));
        }
        let ty = if matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le) { Scalar::Bool } else { left.ty };
        Ok(Value::Number(self.compute(op, &if swapped { [&right, &left] } else { [&left, &right] }, ty)))
    }

    fn assignment(&mut self, target: &Expr, op: Option<BinaryOp>, value: Value) -> Result<()> {
        match (&target.kind, op, value) {
            (ExprKind::Tuple(targets), None, Value::Record(parts)) => {
                targets.iter().zip(parts).try_for_each(|(target, (_, part))| self.assignment(target, None, part))
            }
            (_, None, value) => {
                if let ExprKind::Local(local) = target.kind
                    && self.locals[local].is_none()
                {
                    self.locals[local] = Some(self.place_like(&value, &self.input.region.locals[local])?);
                }
                let place = self.place(target)?;
                self.assign(&place, value)
            }
            (_, Some(op), value) => {
                let place = self.place(target)?;
                let before = self.read(&place)?;
                let after = self.binary(op, before, value)?;
                self.assign(&place, after)
            }
        }
    }
}
