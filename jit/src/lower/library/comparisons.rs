//! Equality and order: the operators, `Ordering`, and whether a range holds a number.

use super::iter::{Iter, Yield};
use crate::input::{Kind, Pointer};
use crate::ir::{Op, Scalar};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::value::{MAX_SPREAD, Number, PAYLOAD, Place, Value};
use crate::lower::language::{Lowerer, Result};
use offload_descriptor::{BinaryOp, Expr};

impl Lowerer<'_> {
    pub fn comparison(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<Value> {
        // A number is copied before the right side runs; anything else is borrowed.
        let mut left = self.place(left)?;
        if self.scalar(&left).is_some() {
            left = Place::Fixed(self.read(&left)?);
        }
        let right = self.place(right)?;
        Ok(Value::Number(match op {
            BinaryOp::Eq | BinaryOp::Ne => self.equality(op, left, right)?,
            BinaryOp::Lt => self.ordered(Op::Lt, left, right)?,
            BinaryOp::Le => self.ordered(Op::Le, left, right)?,
            BinaryOp::Gt => self.ordered(Op::Lt, right, left)?,
            _ => self.ordered(Op::Le, right, left)?,
        }))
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

    pub fn less(&mut self, left: Value, right: Value) -> Result<Number> {
        self.ordered(Op::Lt, Place::Fixed(left), Place::Fixed(right))
    }

    /// `==` or `!=`.
    fn equality(&mut self, op: BinaryOp, left: Place, right: Place) -> Result<Number> {
        let (left, right) = self.compared(left, right)?;
        let operands = [&left, &right].map(|side| Value::reference(side.clone(), false));
        if op == BinaryOp::Ne && self.operator("ne", &operands)?.is_some() {
            return self.overloaded("ne", operands.into()).and_then(|differs| self.number(differs));
        }
        let equal = self.equal_operands(left, right)?;
        Ok(if op == BinaryOp::Ne { self.not(&equal) } else { equal })
    }

    /// Whether two elements or fields are equal. std asks them by `eq` in some places and by `ne` in others.
    pub(super) fn equal(&mut self, left: Place, right: Place) -> Result<Number> {
        let (left, right) = self.compared(left, right)?;
        if self.operator("ne", &[&left, &right].map(|side| Value::reference(side.clone(), false)))?.is_some() {
            return self.unsupported("comparing containers of a type that has its own `ne`");
        }
        self.equal_operands(left, right)
    }

    /// Follows the pointers for which std's `impl` compares what they point to.
    fn compared(&mut self, left: Place, right: Place) -> Result<(Place, Place)> {
        let is_reference = |kind| matches!(kind, Pointer::Shared | Pointer::Mutable);
        match (self.pointee(left.clone())?, self.pointee(right.clone())?) {
            (Some((own, left)), Some((other, right))) if own == other || (is_reference(own) && is_reference(other)) => {
                self.compared(left, right)
            }
            _ => Ok((left, right)),
        }
    }

    fn equal_operands(&mut self, left: Place, right: Place) -> Result<Number> {
        let is_mixed = self.peek(&left).is_some() || self.peek(&right).is_some();
        let kinds = [self.kind(&left)?, self.kind(&right)?];
        let has_own_impl = |kind: Option<Kind>| match kind {
            Some(Kind::Struct(nominal) | Kind::Enum(nominal)) => is_mixed || !self.nominal(nominal).has_plain_equality,
            _ => false,
        };
        if kinds.into_iter().any(has_own_impl) {
            let equal = self.overloaded("eq", [left, right].map(|side| Value::reference(side, false)).into())?;
            return self.number(equal);
        }
        let (left, right) = (self.dereferenced(left)?, self.dereferenced(right)?);
        if kinds[0] != kinds[1] {
            return self.unsupported("`==` between different types");
        }
        self.equal_parts(left, right)
    }

    /// Whether two values of one type have equal parts.
    pub fn equal_parts(&mut self, left: Place, right: Place) -> Result<Number> {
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
                let are_as_long = self.test(Op::Eq, &length, &other);
                return self.and_then(&are_as_long, |this| this.starts_with(&left, &right));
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

    /// `whole` must be at least as long as `start`.
    pub(super) fn starts_with(&mut self, whole: &Place, start: &Place) -> Result<Number> {
        let positions = Iter::Enumerate(Iter::Elements(start.clone(), Yield::Shared).into());
        let differs = self.any(&positions, &mut |this, item| {
            let (at, _) = this.position_and_item(item)?;
            let (left, right) = (this.element(whole.clone(), &at)?, this.element(start.clone(), &at)?);
            let (code, Some(equal), false) = this.with_effects(|this| this.equal(left, right))? else {
                return this.unsupported("comparing slices by an `==` that has side effects");
            };
            this.append(code);
            Ok(this.not(&equal))
        })?;
        Ok(self.not(&differs))
    }

    pub(super) fn ordering_method(&mut self, ordering: &Place, name: &str, args: Vec<Value>) -> Result<Option<Value>> {
        let (tag, zero) = (self.tag(ordering)?, integer(Scalar::I8, 0));
        Ok(Some(match (name, &args[..]) {
            ("is_lt", []) => self.test(Op::Lt, &tag, &zero).into(),
            ("is_le", []) => self.test(Op::Le, &tag, &zero).into(),
            ("is_gt", []) => self.test(Op::Lt, &zero, &tag).into(),
            ("is_ge", []) => self.test(Op::Le, &zero, &tag).into(),
            ("is_eq", []) => self.test(Op::Eq, &tag, &zero).into(),
            ("is_ne", []) => self.test(Op::Ne, &tag, &zero).into(),
            ("reverse", []) => Value::tagged(Kind::Ordering, self.wrapping(Op::Sub, &zero, &tag)),
            ("then", [other @ Value::Record(..)]) => {
                let (is_tie, other) = (self.test(Op::Eq, &tag, &zero), self.tag(&Place::Fixed(other.clone()))?);
                Value::tagged(Kind::Ordering, self.select(&is_tie, &other, &tag))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn range_contains(&mut self, range: Place, item: &Value) -> Result<Value> {
        let (item, mut is_inside) = (self.number(item.clone())?, truth(true));
        let below = if self.kind(&range)? == Some(Kind::Range { inclusive: true }) { Op::Le } else { Op::Lt };
        for name in ["start", "end"] {
            if let Some(bound) = self.optional_field(range.clone(), name)? {
                let bound = self.read(&bound).and_then(|bound| self.number(bound))?;
                let holds =
                    if name == "start" { self.test(Op::Le, &bound, &item) } else { self.test(below, &item, &bound) };
                is_inside = self.apply(Op::And, &is_inside, &holds);
            }
        }
        Ok(is_inside.into())
    }
}
