//! The methods that end a chain. Each is a loop that updates a variable, in the form of a reduction where it can be.

use super::{Iter, Length};
use crate::input::{Kind, Pointer, Record, Type};
use crate::ir::{CheckKind, Const, Inst, Op, Scalar};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::value::{Number, PAYLOAD, Place, Value};
use crate::lower::language::{Lowerer, Nest, Result};

/// Gives what is kept of the item so far and the next one.
type Combine<'b, 'a> = &'b mut dyn FnMut(&mut Lowerer<'a>, Value, Value) -> Result<Value>;

impl<'a> Lowerer<'a> {
    pub(super) fn consume(
        &mut self,
        iter: &Iter,
        name: &str,
        args: &[Value],
        result: Option<&Type>,
    ) -> Result<Option<Value>> {
        let is_parallel = iter.any(|part| matches!(part, Iter::Parallel(_)));
        Ok(Some(match (name, args, result) {
            ("for_each", [function], _) => {
                self.drive(iter, &mut |this, item| this.call(function, vec![item]).map(drop)).map(|()| Value::UNIT)?
            }
            ("collect", [], Some(ty)) if self.is_vector(ty) => self.collect(iter)?,
            ("collect_vec", [], _) => self.collect(iter)?,
            ("partition", [predicate], Some(ty)) => {
                let Some([holds_references, _]) = self.two_vectors(ty) else { return Ok(None) };
                self.collect_two(iter, &mut |this, item, put| {
                    let is_first = this.holds(predicate, item.clone().borrowed())?;
                    let item = this.as_element(item, holds_references)?;
                    let (mut then, mut otherwise) = (Vec::new(), Vec::new());
                    for (which, code) in [&mut then, &mut otherwise].into_iter().enumerate() {
                        *code = this.nested(Nest::Conditional, |this| put(this, which, item.clone()))?.0;
                    }
                    this.append(vec![Inst::If { condition: is_first.operand, then, otherwise }]);
                    Ok(())
                })?
            }
            ("unzip", [], Some(ty)) => {
                let Some(hold_references) = self.two_vectors(ty) else { return Ok(None) };
                self.collect_two(iter, &mut |this, pair, put| {
                    (0..2).try_for_each(|which| {
                        let part = this.field(Place::Fixed(pair.clone()), &which.to_string())?;
                        let part = this.read(&part).and_then(|part| this.as_element(part, hold_references[which]))?;
                        put(this, which, part)
                    })
                })?
            }
            ("len", [], _) => match self.iter_length(iter)? {
                Length::Exact(length) => length.into(),
                _ => return Ok(None),
            },
            ("count", [], _) => self.accumulate(iter, Op::Add, &size(0), &mut |_, _| Ok(size(1)))?.into(),
            ("sum" | "product", [], Some(total @ (&Type::Scalar(ty) | &Type::Wide(ty)))) => {
                let (op, start) = match (name, ty) {
                    ("sum", Scalar::F32) => (Op::Add, Const::from([0_f32; 0].iter().sum::<f32>()).into()),
                    ("sum", Scalar::F64) => (Op::Add, Const::from([0_f64; 0].iter().sum::<f64>()).into()),
                    ("sum", _) => (Op::Add, integer(ty, 0)),
                    _ => (Op::Mul, self.cast(&integer(Scalar::U8, 1), ty)),
                };
                self.accumulate(iter, op, &start, &mut Self::number)?.typed(total).into()
            }
            ("sum", [], Some(ty)) => return self.sum_of_mirrored(iter, ty),
            ("fold", [start, function], _) if !is_parallel => self.fold(iter, start.clone(), function)?,
            ("reduce", [identity, function], _) => {
                self.call(identity, Vec::new()).and_then(|start| self.fold(iter, start, function))?
            }
            ("reduce" | "reduce_with", [function], _) => {
                self.reduce(iter, &mut |this, kept, item| this.call(function, vec![kept, item]))?
            }
            ("last", [], _) => self.reduce(iter, &mut |_, _, item| Ok(item))?,
            ("any", [predicate], _) => self.any(iter, &mut |this, item| this.holds(predicate, item))?.into(),
            ("all", [predicate], _) => {
                let some_fails =
                    self.any(iter, &mut |this, item| this.holds(predicate, item).map(|holds| this.not(&holds)))?;
                self.not(&some_fails).into()
            }
            ("position_first" | "position_any", [predicate], _) => self.position(iter, predicate)?,
            ("position", [predicate], _) if !is_parallel => self.position(iter, predicate)?,
            ("rposition", [predicate], _) => return self.last_position(iter, predicate),
            ("next", [], _) => self.first(iter)?,
            ("find" | "find_first" | "find_any", [predicate], _) => {
                self.first(&Iter::Filter(iter.clone().into(), predicate.clone()))?
            }
            ("find_map" | "find_map_first", [function], _) => {
                self.first(&Iter::Flatten(Iter::Map(iter.clone().into(), function.clone()).into()))?
            }
            ("min" | "max", [], _) => self.extreme_item(iter, if name == "min" { Op::Min } else { Op::Max })?,
            ("min_by" | "max_by", [compare], _) => self.reduce(iter, &mut |this, kept, item| {
                let ordering = this.call(compare, vec![kept.clone().borrowed(), item.clone().borrowed()])?;
                let is_greater =
                    this.tag(&Place::Fixed(ordering)).map(|tag| this.test(Op::Lt, &integer(tag.ty, 0), &tag))?;
                this.keep(name == "min_by", &is_greater, kept, item)
            })?,
            ("min_by_key" | "max_by_key", [key], _) => self.by_key(iter, key, name == "min_by_key")?,
            _ => return Ok(None),
        }))
    }

    /// Whether the slot of a `collect` names a `Vec`, whose element it may not know.
    fn is_vector(&self, ty: &Type) -> bool {
        match ty {
            Type::Pointer(kind, _) => *kind == Pointer::Vec,
            other => self.is_struct_from(other, "alloc::vec::Vec<"),
        }
    }

    /// If the slot names a pair of `Vec`s: whether the elements of each are references.
    fn two_vectors(&self, ty: &Type) -> Option<[bool; 2]> {
        const VECTOR: &str = "alloc::vec::Vec<";
        let Type::Record(Record { kind: Kind::Struct(nominal), .. }) = ty else { return None };
        let first = self.nominal(*nominal).name.strip_prefix('(')?.strip_prefix(VECTOR)?;
        let mut depth = 1;
        let end = first.find(|mark| {
            depth += i32::from(mark == '<') - i32::from(mark == '>');
            depth == 0
        })?;
        let second = first[end..].strip_prefix(">, ")?.strip_prefix(VECTOR)?;
        Some([first, second].map(|element| element.starts_with('&')))
    }

    /// A `Vec` of values can be extended by references to them.
    fn as_element(&mut self, item: Value, holds_references: bool) -> Result<Value> {
        if matches!(item, Value::Pointer(Pointer::Shared, _)) && !holds_references {
            self.copied(item)
        } else {
            Ok(item)
        }
    }

    fn accumulate(
        &mut self,
        iter: &Iter,
        op: Op,
        start: &Number,
        term: &mut dyn FnMut(&mut Self, Value) -> Result<Number>,
    ) -> Result<Number> {
        let total = self.new_variable("iter_total", start);
        self.drive(iter, &mut |this, item| {
            let term = term(this, item)?;
            if term.ty != start.ty {
                return this.unsupported("a sum or product of items of another type");
            }
            let before = this.get(total);
            let after = this.user_operation(op, &[&before, &term], false);
            this.set(total, &after);
            Ok(())
        })?;
        Ok(self.get(total))
    }

    pub(super) fn fold(&mut self, iter: &Iter, start: Value, function: &Value) -> Result<Value> {
        if let Some(state) = self.fold_as_loop(iter, &start, function)? {
            return Ok(state);
        }
        if matches!(start, Value::Pointer(Pointer::Vec, _)) {
            return self.fold_in_place(iter, start, function);
        }
        let state = self.place_like(&start, "iter_state")?;
        self.assign(&state, start)?;
        self.drive(iter, &mut |this, item| {
            let before = this.read(&state)?;
            this.call(function, vec![before, item]).and_then(|after| this.assign(&state, after))
        })?;
        self.read(&state)
    }

    /// For a `Vec` whose elements the function changes, and which it then gives back.
    fn fold_in_place(&mut self, iter: &Iter, vector: Value, function: &Value) -> Result<Value> {
        let whole = |value: &Value| match value {
            Value::Pointer(_, elements) => {
                if let Place::Memory(memory) = &**elements {
                    Some(memory.buffer)
                } else {
                    None
                }
            }
            _ => None,
        };
        self.drive(iter, &mut |this, item| match this.call(function, vec![vector.clone(), item])? {
            after if whole(&after).is_some() && whole(&after) == whole(&vector) => Ok(()),
            after => this.copy_all(Place::Fixed(vector.clone()), Place::Fixed(after), CheckKind::Assumption),
        })?;
        Ok(vector)
    }

    /// The features' crates add up their vectors and numbers from zero, in order.
    fn sum_of_mirrored(&mut self, iter: &Iter, ty: &Type) -> Result<Option<Value>> {
        let Some(zero) = self.zero(ty) else { return Ok(None) };
        let Some((add, _)) = self.mirrored_operator("add", &[zero.clone(), zero.clone()])? else { return Ok(None) };
        let total = self.variable(zero, "iter_total")?;
        self.drive(iter, &mut |this, item| {
            let item = this.dereferenced(Place::Fixed(item))?;
            if this.kind(&item)? != this.kind(&total)? {
                return this.unsupported("a sum of items of another type");
            }
            let args = vec![this.read(&total)?, this.read(&item)?];
            this.inline(add, args).and_then(|sum| this.assign(&total, sum))
        })?;
        self.read(&total).map(Some)
    }

    fn first(&mut self, iter: &Iter) -> Result<Value> {
        if let Iter::Cursor(inner, position) = iter {
            return self.step_cursor(inner, *position);
        }
        self.exit(None, |this, end| {
            this.drive(iter, &mut |this, item| this.leave(end, Value::some(item))).map(|()| Value::none())
        })
    }

    /// Combines the items in order; `None` if there are none.
    fn reduce(&mut self, iter: &Iter, combine: Combine<'_, 'a>) -> Result<Value> {
        let (found, mut state) = (self.new_variable("iter_found", &truth(false)), None);
        let (code, _) = self.apart(|this| {
            this.drive(iter, &mut |this, item| {
                let kept = match &state {
                    Some((kept, _)) => Place::clone(kept),
                    None => state.insert((this.place_like(&item, "iter_kept")?, this.blank(&item)?)).0.clone(),
                };
                let (is_later, own) = (this.get(found), item.clone());
                let later = |this: &mut Self| {
                    let after = this.read(&kept).and_then(|before| combine(this, before, item))?;
                    this.assign(&kept, after).map(|()| Value::UNIT)
                };
                this.branch(&is_later, later, |this| this.assign(&kept, own).map(|()| Value::UNIT))?;
                this.set(found, &truth(true));
                Ok(())
            })
        })?;
        let Some((kept, blank)) = state else { return self.panic() };
        self.assign(&kept, blank)?;
        self.append(code);
        Ok(Value::option(self.get(found), self.read(&kept)?))
    }

    /// A constant with the shape of `value`.
    fn blank(&mut self, value: &Value) -> Result<Value> {
        match value {
            Value::Pointer(_, target) => match self.apart(|this| this.read(target))?.1 {
                Some(value) => self.blank(&value).map(Value::borrowed),
                None => self.unusable(target),
            },
            Value::Record(kind, fields) => {
                let fields = fields.iter().map(|(name, field)| Ok((name.clone(), self.blank(field)?)));
                Ok(Value::Record(*kind, fields.collect::<Result<_>>()?))
            }
            _ => self.zero(&self.local_type(value)?).map_or_else(|| self.unsupported("keeping this kind of item"), Ok),
        }
    }

    /// A minimum keeps the first of equal items, and a maximum the last.
    fn keep(&mut self, is_minimum: bool, kept_is_greater: &Number, kept: Value, item: Value) -> Result<Value> {
        let (then, otherwise) = if is_minimum { (item, kept) } else { (kept, item) };
        self.branch(kept_is_greater, |_| Ok(then), |_| Ok(otherwise))
    }

    fn by_key(&mut self, iter: &Iter, key: &Value, is_minimum: bool) -> Result<Value> {
        let part = |this: &mut Self, pair: &Value, name: &str| {
            this.field(Place::Fixed(pair.clone()), name).and_then(|part| this.read(&part))
        };
        let best = self.reduce(&Iter::Keyed(iter.clone().into(), key.clone()), &mut |this, kept, item| {
            let (own, other) = (part(this, &kept, "0")?, part(this, &item, "0")?);
            this.less(other, own).and_then(|is_greater| this.keep(is_minimum, &is_greater, kept, item))
        })?;
        let (is_some, pair) = (self.tag(&Place::Fixed(best.clone()))?, part(self, &best, PAYLOAD)?);
        Ok(Value::option(is_some, part(self, &pair, "1")?))
    }

    fn extreme_item(&mut self, iter: &Iter, op: Op) -> Result<Value> {
        let mut shape = None;
        self.nested(Nest::Repeated, |this| {
            this.drive(iter, &mut |this, item| {
                let place = this.dereferenced(Place::Fixed(item.clone()))?;
                shape = this.scalar(&place).map(|ty| (ty, item));
                Ok(())
            })
        })?;
        let Some((ty, item @ (Value::Number(_) | Value::Pointer(Pointer::Shared, _)))) = shape else {
            return self.reduce(iter, &mut |this, kept, item| this.extreme(op, kept, item));
        };
        let (found, start) = (
            self.new_variable("iter_found", &truth(false)),
            integer(ty, if op == Op::Min { ty.greatest() } else { ty.least() }),
        );
        let length = self.iter_length(iter)?;
        let extreme = self.accumulate(iter, op, &start, &mut |this, item| {
            if !matches!(length, Length::Exact(_)) {
                this.update(found, Op::Or, &truth(true));
            }
            this.number(item)
        })?;
        let found =
            if let Length::Exact(length) = length { self.test(Op::Lt, &size(0), &length) } else { self.get(found) };
        Ok(Value::option(
            found,
            if matches!(item, Value::Number(_)) { extreme.into() } else { Value::from(extreme).borrowed() },
        ))
    }
}
