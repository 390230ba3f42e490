//! Equality and order: the operators, `Ordering`, and whether a range holds a number.

use super::iter::{Iter, Yield};
use crate::input::{Kind, Nominal, Pointer};
use crate::ir::{Op, Scalar};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::value::{MAX_SPREAD, Number, PAYLOAD, Place, Value, find};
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

    /// `<` or `<=` on numbers, and on what std or a derive compares part by part.
    fn ordered(&mut self, op: Op, left: Place, right: Place) -> Result<Number> {
        let (left, right) = (self.dereferenced(left)?, self.dereferenced(right)?);
        match (self.read(&left)?, self.read(&right)?) {
            (Value::Number(left), Value::Number(right)) if left.ty == right.ty => Ok(self.test(op, &left, &right)),
            (Value::Record(kind, left), Value::Record(other, right))
                if kind == other && self.is_ordered_by_parts(kind, &left) =>
            {
                left.into_iter().zip(right).rev().try_fold(truth(op == Op::Le), |later, ((_, left), (_, right))| {
                    let (left, right) = (Place::Fixed(left), Place::Fixed(right));
                    let (is_at_most, is_less) =
                        (self.ordered(Op::Le, left.clone(), right.clone())?, self.ordered(Op::Lt, left, right)?);
                    let is_tie = self.test(Op::Ne, &is_at_most, &is_less);
                    Ok(self.select(&is_tie, &later, &is_less))
                })
            }
            _ => self.unsupported("ordering anything but numbers, tuples, and types that derive `PartialOrd`"),
        }
    }

    fn is_ordered_by_parts(&self, kind: Kind, fields: &[(String, Value)]) -> bool {
        let Some(facts) = kind.nominal().map(|nominal| self.nominal(nominal)) else {
            return matches!(kind, Kind::Tuple | Kind::Wrapping);
        };
        let tags_count_up = facts.variants.iter().all(|variant| i128::from(variant.tag) == variant.discriminant);
        facts.has_plain_order && (facts.variants.is_empty() || (fields.len() == 1 && tags_count_up))
    }

    /// Whether `Ord` is known to agree with `<` for all parts of a value.
    fn has_plain_total_order(&self, value: &Value) -> bool {
        let Value::Record(kind, fields) = value else { return true };
        kind.nominal().is_none_or(|nominal| self.nominal(nominal).has_plain_total_order)
            && fields.iter().all(|(_, field)| self.has_plain_total_order(field))
    }

    /// `cmp` on anything but numbers.
    pub(super) fn compare(&mut self, left: Value, right: Value) -> Result<Value> {
        let (is_less, is_greater) = (self.less(left.clone(), right.clone())?, self.less(right, left)?);
        let unless_less = self.cast(&is_greater, Scalar::I8);
        Ok(Value::tagged(Kind::Ordering, self.select(&is_less, &integer(Scalar::I8, -1), &unless_less)))
    }

    /// `<` as `Ord` has it.
    pub fn less(&mut self, left: Value, right: Value) -> Result<Number> {
        let own = self.dereferenced(Place::Fixed(left.clone()))?;
        if self.apart(|this| this.read(&own))?.1.is_some_and(|own| !self.has_plain_total_order(&own)) {
            return self.unsupported("comparing by an `Ord` that is not derived");
        }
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
            Some(Kind::Struct(nominal) | Kind::Enum(nominal)) => {
                is_mixed || kinds[0] != kinds[1] || !self.nominal(nominal).has_plain_equality
            }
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
        match self.kind(&left)? {
            Some(Kind::Enum(nominal)) => return self.equal_variants(self.nominal(nominal), &left, &right),
            Some(Kind::Result) => return self.unsupported("`==` on a `Result`"),
            Some(Kind::Text) => {
                let (left, right) = (self.field(left, "0")?, self.field(right, "0")?);
                return self.equal(left, right);
            }
            _ => {}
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

    fn equal_variants(&mut self, facts: &Nominal, left: &Place, right: &Place) -> Result<Number> {
        let (tag, other) = (self.tag(left)?, self.tag(right)?);
        let mut are_equal = self.test(Op::Eq, &tag, &other);
        let (Value::Record(_, own), Value::Record(_, theirs)) = (self.read(left)?, self.read(right)?) else {
            return Ok(are_equal);
        };
        for (name, own) in own {
            let variant =
                name.split_once('.').and_then(|(word, _)| facts.variants.iter().find(|variant| variant.name == word));
            let (Some(variant), Some(theirs)) = (variant, find(&theirs, &name)) else { continue };
            let is_it = self.test(Op::Eq, &tag, &integer(tag.ty, variant.tag.into()));
            let counts = self.apply(Op::And, &is_it, &are_equal);
            let compare =
                |this: &mut Self| this.equal(Place::Fixed(own), Place::Fixed(theirs.clone())).map(Value::Number);
            let so_far = self.branch(&counts, compare, |_| Ok(are_equal.clone().into()))?;
            are_equal = self.number(so_far)?;
        }
        Ok(are_equal)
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
            ("then_with", [other]) => {
                let is_tie = self.test(Op::Eq, &tag, &zero);
                self.branch(
                    &is_tie,
                    |this| this.call(other, Vec::new()),
                    |_| Ok(Value::tagged(Kind::Ordering, tag.clone())),
                )?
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
