//! The functions and macros of std's and of the features' crates.

use super::emit::{integer, size, truth};
use super::operators::arithmetic;
use super::value::{MAX_SPREAD, Number, Place, Value};
use super::{Lowerer, Result};
use crate::input::{Builtin, Callee, Kind, Pointer, Record, Type};
use crate::ir::Op;
use crate::lower::library::iter::{Iter, Yield};
use offload_descriptor::Macro;

impl Lowerer<'_> {
    /// `result` is the type that the call gives, if the function's name may leave that open.
    pub(super) fn call_function(&mut self, callee: &Callee, args: Vec<Value>, result: Option<&Type>) -> Result<Value> {
        let called = match (callee, &args[..]) {
            (Callee::Device(function), _) => return self.inline(*function, args),
            (Callee::Constructor(ty, variant), _) => {
                let fields = args.into_iter().enumerate().map(|(at, arg)| (at.to_string(), arg));
                return self.constructed(ty, *variant, fields.collect());
            }
            (Callee::Method(ty @ (Type::Scalar(to) | Type::Wide(to)), name), [bytes]) if name.starts_with("from_") => {
                self.assembled(*to, name, bytes)?.map(|number| number.wide_if(matches!(ty, Type::Wide(_))))
            }
            (Callee::Method(_, name), [first, rest @ ..]) => {
                let first = self.number(first.clone())?;
                self.number_method(&first, name, rest)?
            }
            (Callee::Constant(ty, value), []) => Some(Number::from(*value).typed(ty).into()),
            (Callee::From(ty), [Value::Number(number)]) => ty.scalar().map(|to| self.cast(number, to).typed(ty).into()),
            (Callee::TryFrom(ty), [Value::Number(number)]) => self.tried(number, ty),
            (Callee::NumCast(ty), [Value::Number(number)]) => {
                Some(Value::some(self.cast(number, *ty).wide_if(false).into()))
            }
            (Callee::FromBits(ty), [Value::Number(bits)]) => Some(self.emit(Op::Bitcast, &[bits], *ty, false).into()),
            (Callee::Builtin(builtin), _) => self.builtin(*builtin, &args, result)?,
            (Callee::Unknown(path), _) => return self.unknown_callee(path),
            _ => None,
        };
        called.map_or_else(|| self.unsupported("calling this function with these arguments"), Ok)
    }

    /// `try_from` between numbers.
    pub fn tried(&mut self, number: &Number, ty: &Type) -> Option<Value> {
        // A float has it only where it has `from`.
        if let Some(to) = ty.scalar().filter(|to| to.is_float()) {
            return Some(Value::result(truth(true), self.cast(number, to).typed(ty).into(), Value::UNIT));
        }
        let to = ty.scalar().filter(|to| to.is_integer() && number.ty.is_integer() && *ty != Type::CHAR)?;
        let (least, greatest) = (to.least().max(number.ty.least()), to.greatest().min(number.ty.greatest()));
        let is_above = self.test(Op::Le, &integer(number.ty, least), number);
        let is_below = self.test(Op::Le, number, &integer(number.ty, greatest));
        let fits = self.apply(Op::And, &is_above, &is_below);
        // The error holds nothing.
        Some(Value::result(fits, self.cast(number, to).typed(ty).into(), Value::UNIT))
    }

    fn builtin(&mut self, builtin: Builtin, args: &[Value], result: Option<&Type>) -> Result<Option<Value>> {
        Ok(Some(match (builtin, args, result) {
            (Builtin::Min, [first, second], _) => self.extreme(Op::Min, first.clone(), second.clone())?,
            (Builtin::Max, [first, second], _) => self.extreme(Op::Max, first.clone(), second.clone())?,
            (Builtin::Some, [payload], _) => Value::some(payload.clone()),
            (Builtin::Ok, [payload], _) => {
                self.padded(Value::optional(Kind::Result, truth(true), payload.clone()), result)
            }
            (Builtin::Err, [error], _) => self.padded(Value::error(error.clone()), result),
            (Builtin::Wrapping, [_], _) => Value::numbered(Kind::Wrapping, args.to_vec()),
            (Builtin::Swap, [Value::Pointer(_, first), Value::Pointer(_, second)], _) => {
                self.swap((**first).clone(), (**second).clone()).map(|()| Value::UNIT)?
            }
            (Builtin::Replace, [Value::Pointer(_, place), value], _) if !value.holds_pointer() => {
                self.replace(place, value.clone())?
            }
            (Builtin::Take, [Value::Pointer(_, place)], Some(ty)) if ty.plain_size().is_some() => {
                self.default_of(ty).and_then(|value| self.replace(place, value))?
            }
            (Builtin::Default, [], Some(ty)) => self.default_of(ty)?,
            (Builtin::Share, [pointer], _) => match self.behind_owner(Place::Fixed(pointer.clone()))? {
                Some((Pointer::Counted, target)) => Value::Pointer(Pointer::Counted, target.into()),
                _ => return Ok(None),
            },
            (Builtin::Operator(op), [left, right], _) => {
                let Some((op, name)) = arithmetic(op) else { return Ok(None) };
                self.arithmetic(op, name, left.clone(), right.clone())?
            }
            (Builtin::Successors, [first, function], _) => Iter::Successors(first.clone(), function.clone()).into(),
            (Builtin::NewVec, ..) => self.new_vector(args.first())?,
            (Builtin::ArrayFromFn, [function], Some(ty)) => return self.array_from(function, ty),
            (Builtin::Zip, [first, _], _) => {
                return self
                    .iterate(first.clone())
                    .and_then(|first| self.iterator_method(first, "zip", args[1..].into(), None));
            }
            (Builtin::Repeat, [item], _) => {
                self.require_plain_clone(&self.local_type(item)?)?;
                Iter::Repeat(item.clone()).into()
            }
            (Builtin::Once, [_], _) => Iter::Elements(Place::Fixed(Value::Array(args.into())), Yield::Value).into(),
            (Builtin::Widen, [number], Some(ty)) => self.widened(number.clone(), ty)?,
            (Builtin::Assemble, [Value::Record(_, parts)], Some(Type::Record(Record { kind, fields, .. })))
                if fields.len() == parts.len() =>
            {
                Value::Record(
                    *kind,
                    fields.iter().zip(parts).map(|(field, (_, part))| (field.name.clone(), part.clone())).collect(),
                )
            }
            (Builtin::TakeApart, [Value::Record(_, fields)], _) => {
                Value::tuple(fields.iter().map(|(_, field)| field.clone()))
            }
            (Builtin::FirstField, [Value::Pointer(kind, whole)], _) => {
                Value::Pointer(*kind, self.field((**whole).clone(), "0")?.into())
            }
            (Builtin::Lockstep { is_indexed }, [_], _) => lockstep(is_indexed, args),
            (Builtin::ImageFromFn, [width, height, function], _) => self.new_image([height, width], function)?,
            (Builtin::GridOf(_) | Builtin::GridFromElement | Builtin::GridFromFn, ..) => {
                return self.new_array(builtin, args, result);
            }
            _ => return Ok(None),
        }))
    }

    /// Gives the old value.
    pub fn replace(&mut self, place: &Place, value: Value) -> Result<Value> {
        // A long array is read by reference, which the assignment would change.
        let old = self.read(place).and_then(|old| self.variable(old, ""))?;
        self.assign(place, value)?;
        self.read(&old)
    }

    /// `array::from_fn`.
    fn array_from(&mut self, function: &Value, ty: &Type) -> Result<Option<Value>> {
        let length = match ty {
            Type::Array(_, length) => Some(*length),
            _ => Type::length_in_name(self.name_of(ty)),
        };
        let Some(length) = length else { return Ok(None) };
        if length <= MAX_SPREAD {
            let elements = (0..length).map(|at| self.call(function, vec![size(at).into()]));
            return elements.collect::<Result<_>>().map(|elements| Some(Value::Array(elements)));
        }
        let mut array = None;
        self.count_to(&size(length), &mut |this, at| {
            let element = this.call(function, vec![at.clone().into()])?;
            let memory = match &array {
                Some(memory) => memory,
                None => array.insert(this.local_like(&Value::Repeat(element.clone().into(), length), "array")?),
            };
            this.store(&this.element_in(memory.clone(), at), element)
        })?;
        Ok(array.map(|memory| Value::Stored(Place::Memory(memory).into())))
    }

    pub(super) fn macro_call(&mut self, name: Macro, mut parts: Vec<Value>) -> Result<Value> {
        match name {
            Macro::Vec => self.listed_vector(parts),
            Macro::Zip | Macro::Product => {
                self.combined(parts, if name == Macro::Zip { "zip" } else { "cartesian_product" })
            }
            Macro::Lockstep { is_indexed } => {
                let body = Vec::from_iter(parts.pop());
                let done = self.lockstep_method(lockstep(is_indexed, &parts), "for_each", body)?;
                done.map_or_else(|| self.unsupported("this `azip!`"), Ok)
            }
            Macro::Slicing(slot) if self.is_struct_from(self.slot_type(slot)?, "ndarray::slice::SliceInfo<") => {
                Ok(Value::tuple(parts))
            }
            Macro::Slicing(_) => self.unsupported("the macro `s!`"),
        }
    }
}

/// The indices are a producer that is `()`.
fn lockstep(is_indexed: bool, producers: &[Value]) -> Value {
    Value::numbered(Kind::Lockstep, is_indexed.then_some(Value::UNIT).into_iter().chain(producers.iter().cloned()))
}
