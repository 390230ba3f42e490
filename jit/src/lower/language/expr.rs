//! Expressions that compute a value or name a place.

use super::emit::{integer, truth};
use super::objects::object_behind;
use super::value::{Number, Place, Value};
use super::{Lowerer, Result, Stop};
use crate::decline::Decline;
use crate::input::{Kind, Record, Slot, Type};
use crate::ir::{CheckKind, Const, Op, Scalar};
use offload_descriptor::{BinaryOp, Expr, ExprKind, Literal, OuterId, Role, SlotId};

impl Lowerer<'_> {
    pub fn value(&mut self, expr: &Expr) -> Result<Value> {
        self.value_under(expr, None)
    }

    pub(super) fn number_of(&mut self, expr: &Expr) -> Result<Number> {
        let value = self.value(expr)?;
        self.number(value)
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// Lowers `expr` with its span as the one to blame. A function's spans belong to another file.
    pub(super) fn at<T>(&mut self, expr: &Expr, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.within_limits()?;
        let outer = self.span;
        if self.frame.function.is_none() {
            self.span = expr.span;
        }
        let lowered = if self.survey.is_some() { self.surveying(expr, lower) } else { lower(self) }?;
        self.span = outer;
        Ok(lowered)
    }

    /// `cast`: the target of an enclosing `as`, which rustc passes down to an unmarked literal.
    pub(super) fn value_under(&mut self, expr: &Expr, cast: Option<Scalar>) -> Result<Value> {
        self.at(expr, |this| this.evaluate(expr, cast))
    }

    fn evaluate(&mut self, expr: &Expr, cast: Option<Scalar>) -> Result<Value> {
        Ok(match &expr.kind {
            ExprKind::Literal(Literal::Text(text)) => Value::numbered(Kind::Text, [bytes(text.as_bytes())]).borrowed(),
            ExprKind::Literal(Literal::Bytes(all)) => bytes(all).borrowed(),
            ExprKind::Literal(literal) => self.literal(literal, cast)?.into(),
            ExprKind::Typed(slot, constant) => self.constant(constant, self.slot_type(*slot)?)?,
            ExprKind::Local(_)
            | ExprKind::Outer(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Field(..) => {
                let place = self.place(expr)?;
                self.read(&place).and_then(|value| self.with_own_state(value))?
            }
            ExprKind::Coerced(slot, body) => self.value(body).and_then(|value| self.coerced_to(value, *slot))?,
            ExprKind::Function(slot, variable) => self.function(*slot, *variable)?,
            ExprKind::None(slot) => match self.slot_type(*slot)? {
                ty @ Type::Record(Record { kind: Kind::Option, .. }) => self.zero(ty).unwrap_or_else(Value::none),
                _ => return self.unsupported("a `None` that is not `Option`'s"),
            },
            ExprKind::Unary(op, operand) => {
                self.value_under(operand, cast).and_then(|operand| self.unary(*op, operand))?
            }
            ExprKind::Borrow { target, mutable } => match self.place_for(target, *mutable)? {
                // A temporary can be written through the reference.
                Place::Fixed(value) if *mutable && !is_place(target) => {
                    Value::reference(self.variable(value, "")?, true)
                }
                place => Value::reference(place, *mutable),
            },
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let (left, decided) = (self.number_of(left)?, |_: &mut Self| Ok(truth(*op == BinaryOp::Or).into()));
                let undecided = |this: &mut Self| this.value(right);
                if *op == BinaryOp::And {
                    self.branch(&left, undecided, decided)?
                } else {
                    self.branch(&left, decided, undecided)?
                }
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            ExprKind::Cast(operand, slot) => self.cast_expr(operand, *slot)?,
            ExprKind::Assign { target, op: Some(op), value, are_primitive } => {
                self.update_in_order(target, *op, value, *are_primitive).map(|()| Value::UNIT)?
            }
            ExprKind::Assign { target, value, .. } => {
                let value = self.value(value)?;
                self.assignment(target, value).map(|()| Value::UNIT)?
            }
            ExprKind::Discard => return self.unsupported("`_` here"),
            ExprKind::Method(method) => self.method(method)?,
            ExprKind::Call { callee, args, result } => self.call_expr(callee, args, *result)?,
            ExprKind::Closure(closure) => self.closure(closure)?,
            ExprKind::Tuple(parts) => Value::tuple(self.values(parts)?),
            ExprKind::Struct { ty, name, fields, rest } => self.struct_literal(*ty, name, fields, rest.as_deref())?,
            ExprKind::Macro(name, parts) => self.values(parts).and_then(|parts| self.macro_call(*name, parts))?,
            ExprKind::Array(parts) => {
                let elements = self.values(parts)?;
                self.require_alike(&elements)?;
                Value::Array(elements)
            }
            ExprKind::Repeat(element, slot) => match *self.slot(*slot) {
                Slot::Length(length) => Value::Repeat(self.value(element)?.into(), length),
                _ => return Err(Decline::bug("an array's slot holds no length").into()),
            },
            ExprKind::VecOf(element, length) => {
                let (element, length) = (self.value(element)?, self.number_of(length)?);
                self.filled_vector(&element, &length)?
            }
            ExprKind::Range { start, end, inclusive } => {
                let bounds = [("start", start), ("end", end)]
                    .into_iter()
                    .filter_map(|(name, bound)| Some((name, bound.as_ref()?)));
                let bounds = bounds.map(|(name, bound)| Ok((name.into(), self.value(bound)?)));
                Value::Record(Kind::Range { inclusive: *inclusive }, bounds.collect::<Result<_>>()?)
            }
            ExprKind::Block(statements, tail) => self.block(statements, tail.as_deref(), cast)?,
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.number_of(condition)?;
                let otherwise = |this: &mut Self| otherwise.as_ref().map_or(Ok(Value::UNIT), |expr| this.value(expr));
                self.branch(&condition, |this| this.value(then), otherwise)?
            }
            ExprKind::Match(subject, arms) => self.choose(subject, arms)?,
            ExprKind::Try(option, exit) => {
                self.or_else(option, |this| this.leave(this.exit_named(*exit)?, Value::none()))?
            }
            ExprKind::OrElse(option, otherwise) => self.or_else(option, |this| this.value(otherwise))?,
            ExprKind::For { pattern, iterable, body, independence } => {
                self.for_loop(pattern, iterable, body, *independence).map(|()| Value::UNIT)?
            }
            ExprKind::Loop(body) => self.endless_loop(|this| this.value(body))?,
            ExprKind::Exit(id, body) => self.exit(Some(*id), |this, _| this.value_under(body, cast))?,
            ExprKind::Leave(id, value) => {
                let value = value.as_ref().map_or(Ok(Value::UNIT), |value| self.value(value))?;
                self.leave(self.exit_named(*id)?, value)?
            }
            ExprKind::Assert(condition) => self.assertion(condition).map(|()| Value::UNIT)?,
            ExprKind::Panic => self.panic()?,
            ExprKind::Unsupported(what) => return self.unsupported(what),
        })
    }

    pub fn place(&mut self, expr: &Expr) -> Result<Place> {
        self.place_for(expr, false)
    }

    /// `mutable` chooses between a type's own `Index` and `IndexMut`.
    pub(super) fn place_for(&mut self, expr: &Expr, mutable: bool) -> Result<Place> {
        self.at(expr, |this| match &expr.kind {
            ExprKind::Local(local) => match &this.frame.locals[*local] {
                Some(place) => Ok(place.clone()),
                None if this.survey.is_some() => Err(Stop::Blocked),
                None => this.unsupported("a variable that is never assigned"),
            },
            ExprKind::Outer(outer) => this.outer(*outer),
            ExprKind::Deref(pointer) => {
                match this.place_for(pointer, mutable).and_then(|pointer| this.pointee(pointer))? {
                    Some((_, target)) => Ok(target),
                    None => this.unsupported("`*` on anything but a reference or one of std's pointers"),
                }
            }
            ExprKind::Index(base, index) => {
                let base = this.place_for(base, mutable)?;
                let index = this.operand_after_place(index)?;
                this.index(base, index, mutable)
            }
            ExprKind::Field(base, name) => {
                this.place_for(base, mutable).and_then(|base| this.visible_field(base, name))
            }
            _ => this.value(expr).map(Place::Fixed),
        })
    }

    /// An operand that runs while a place waits to be used. Whether the place sees it change a reference varies.
    fn operand_after_place(&mut self, operand: &Expr) -> Result<Value> {
        let repointings = self.repointings;
        let value = self.value(operand)?;
        if self.repointings != repointings {
            return self.unsupported("an index or an operand that changes what a reference points to");
        }
        Ok(value)
    }

    pub(super) fn literal(&self, literal: &Literal, expected: Option<Scalar>) -> Result<Number> {
        let ty = |suffix: &str, default: Scalar| match suffix {
            "" => Ok(expected.filter(|ty| ty.is_float() == default.is_float()).unwrap_or(default)),
            _ => Scalar::named(suffix).map_or_else(|| self.unsupported(format!("the type `{suffix}`")), Ok),
        };
        let value: Const = match literal {
            Literal::Bool(value) => (*value).into(),
            Literal::Char(letter) => return Ok(integer(Scalar::U32, u32::from(*letter).into()).typed(&Type::CHAR)),
            Literal::Text(_) | Literal::Bytes(_) => return self.unsupported("text in a pattern"),
            Literal::Int { negative, magnitude, suffix } => {
                let magnitude = *magnitude as i128;
                Const::integer(ty(suffix, Scalar::I32)?, if *negative { magnitude.wrapping_neg() } else { magnitude })
            }
            Literal::Float { single, suffix, .. } if ty(suffix, Scalar::F64)? == Scalar::F32 => (*single).into(),
            Literal::Float { double, .. } => (*double).into(),
        };
        let is_wide = matches!(literal, Literal::Int { suffix, .. } if suffix.ends_with("64"));
        Ok(Number::from(value).wide_if(is_wide))
    }

    /// An expression made of literals, whose type rustc has given.
    fn constant(&self, expr: &Expr, ty: &Type) -> Result<Value> {
        match (&expr.kind, ty) {
            (ExprKind::Literal(literal), Type::Scalar(scalar) | Type::Wide(scalar)) => {
                Ok(self.literal(literal, Some(*scalar))?.typed(ty).into())
            }
            (ExprKind::Literal(Literal::Int { magnitude, .. }), Type::Record(record)) if self.is_long(record.kind) => {
                let half = |bits: u128| integer(Scalar::U64, (bits as u64).into());
                Ok(long(record.kind, half(magnitude >> 64), half(*magnitude)))
            }
            (ExprKind::Array(parts), Type::Array(element, _)) => {
                parts.iter().map(|part| self.constant(part, element)).collect::<Result<_>>().map(Value::Array)
            }
            (ExprKind::Tuple(parts), Type::Record(record)) => {
                let parts = parts.iter().zip(&record.fields).map(|(part, field)| self.constant(part, &field.ty));
                parts.collect::<Result<Vec<_>>>().map(Value::tuple)
            }
            _ => self.unsupported("the type `i128`"),
        }
    }

    fn cast_expr(&mut self, operand: &Expr, slot: SlotId) -> Result<Value> {
        let ty = self.slot_type(slot)?;
        match (ty.scalar(), &operand.kind) {
            // A literal under `as char` is a `u8`.
            (Some(_), ExprKind::Literal(Literal::Int { .. })) if *ty == Type::CHAR => {
                self.cast_to(operand, Scalar::U8).map(|byte| self.cast(&byte, Scalar::U32).typed(ty).into())
            }
            (Some(to), _) => Ok(self.cast_to(operand, to)?.typed(ty).into()),
            (None, ExprKind::Literal(Literal::Int { negative: false, .. })) => self.constant(operand, ty),
            // rustc passes the type down to a literal inside these.
            (None, ExprKind::Unary(..) | ExprKind::Block(..) | ExprKind::Exit(..)) => self.unsupported("this cast"),
            (None, _) if object_behind(ty).is_some() => self.value(operand).and_then(|value| self.coerced(value, ty)),
            (None, _) => self.value(operand).and_then(|value| self.widened(value, ty)),
        }
    }

    fn cast_to(&mut self, operand: &Expr, to: Scalar) -> Result<Number> {
        match self.value_under(operand, Some(to))? {
            Value::Number(number) => Ok(self.cast(&number, to)),
            Value::Record(kind, halves) if self.is_long(kind) => {
                let (high, low) = (self.number(halves[0].1.clone())?, self.number(halves[1].1.clone())?);
                if to.is_float() {
                    self.check_that(&high, Op::Le, &integer(high.ty, 0), CheckKind::Assumption);
                }
                Ok(self.cast(&low, to))
            }
            value @ Value::Record(Kind::Ordering, _) => self.tag(&Place::Fixed(value)).map(|tag| self.cast(&tag, to)),
            value @ Value::Record(Kind::Enum(nominal), _) => {
                let (tag, variants) = (self.tag(&Place::Fixed(value))?, &self.input.nominals[nominal].variants);
                let unlike_their_tags =
                    variants.iter().filter(|variant| i128::from(variant.tag) != variant.discriminant);
                Ok(unlike_their_tags.fold(self.cast(&tag, to), |others, variant| {
                    let is_it = self.test(Op::Eq, &tag, &integer(tag.ty, variant.tag.into()));
                    self.select(&is_it, &integer(to, variant.discriminant), &others)
                }))
            }
            _ => self.unsupported("casts of anything but numbers and enums"),
        }
    }

    /// Whether this is `u128`.
    fn is_long(&self, kind: Kind) -> bool {
        kind.nominal()
            .map(|nominal| self.nominal(nominal))
            .is_some_and(|facts| facts.is_complete && facts.name == "u128")
    }

    /// `value as u128`.
    pub fn widened(&mut self, value: Value, ty: &Type) -> Result<Value> {
        match (value, ty) {
            (Value::Number(number), Type::Record(record)) if self.is_long(record.kind) && !number.ty.is_float() => {
                let low = self.cast(&number, Scalar::U64);
                let is_negative = if number.ty.is_signed() {
                    self.test(Op::Lt, &number, &integer(number.ty, 0))
                } else {
                    truth(false)
                };
                let high = self.select(&is_negative, &integer(Scalar::U64, u64::MAX.into()), &integer(Scalar::U64, 0));
                Ok(long(record.kind, high, low))
            }
            (Value::Record(kind, halves), Type::Record(record)) if kind == record.kind => {
                Ok(Value::Record(kind, halves))
            }
            _ => self.unsupported("this conversion"),
        }
    }

    /// `target op= value`. On primitives Rust evaluates the value first, and on other types the target.
    fn update_in_order(
        &mut self,
        target: &Expr,
        op: BinaryOp,
        value: &Expr,
        are_primitive: Option<[SlotId; 2]>,
    ) -> Result<()> {
        let is_primitive = |slot: SlotId| matches!(self.slot(slot), Slot::IsPrimitive(true));
        if are_primitive.is_none_or(|sides| sides.into_iter().all(is_primitive)) {
            let value = self.value(value)?;
            let place = self.place_for(target, true)?;
            return self.compound_assignment(place, op, value);
        }
        let place = self.place_for(target, true)?;
        let value = self.operand_after_place(value)?;
        self.compound_assignment(place, op, value)
    }

    fn or_else(&mut self, option: &Expr, otherwise: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let option = Place::Fixed(self.value(option)?);
        let Some(kind) = self.kind(&option)?.filter(|kind| kind.is_optional()) else {
            return self.unsupported("`?` on anything but an `Option` or a `Result`");
        };
        // An error goes through a `From` that cannot be seen, so the loop as written deals with it.
        let otherwise = |this: &mut Self| if kind == Kind::Option { otherwise(this) } else { this.give_up() };
        self.by_option(&option, |_, payload| Ok(payload), otherwise)
    }

    /// Sets the flag that says that an output has a value, if it has one.
    pub(super) fn note_assignment(&mut self, outer: OuterId) -> Result<()> {
        let Role::Output { written: Some(flag) } = self.source().0.outers[outer].role else { return Ok(()) };
        self.outer(flag).and_then(|flag| self.assign(&flag, truth(true).into()))
    }

    fn assignment(&mut self, target: &Expr, value: Value) -> Result<()> {
        match &target.kind {
            ExprKind::Discard => return Ok(()),
            ExprKind::Tuple(targets) | ExprKind::Array(targets) => {
                let parts = match value {
                    Value::Record(_, parts) => parts.into_iter().map(|(_, part)| part).collect(),
                    array => self.settled(Place::Fixed(array)).and_then(|array| self.elements(&array))?,
                };
                return targets.iter().zip(parts).try_for_each(|(target, part)| self.assignment(target, part));
            }
            &ExprKind::Local(local) if self.frame.locals[local].is_none() => {
                self.refuse_hidden_coercion(&value)?;
                self.frame.locals[local] = Some(self.place_like(&value, &self.source().0.locals[local])?);
            }
            &ExprKind::Outer(outer) => self.note_assignment(outer)?,
            _ => {}
        }
        let place = self.place_for(target, true)?;
        if value.holds_pointer() {
            self.repointings += 1;
        }
        self.assign(&place, value)
    }
}

fn bytes(all: &[u8]) -> Value {
    Value::Array(all.iter().map(|&byte| integer(Scalar::U8, byte.into()).into()).collect())
}

fn long(kind: Kind, high: Number, low: Number) -> Value {
    Value::Record(kind, vec![("high".into(), high.wide_if(true).into()), ("low".into(), low.wide_if(true).into())])
}

pub fn is_place(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Local(_) | ExprKind::Outer(_) | ExprKind::Deref(_) | ExprKind::Index(..) | ExprKind::Field(..)
    )
}
