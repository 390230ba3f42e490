//! Calls of closures, device functions and std's functions. All are inlined.

use super::emit::size;
use super::value::{Number, Place, Value};
use super::{Frame, Lowerer, Result};
use crate::input::{Callee, Function, FunctionId, Kind, Pointer, Type};
use crate::ir::{Op, Scalar};
use offload_descriptor::{Closure, Pattern, Role};

/// As much of a type as it takes to tell the impls of an operator apart.
#[derive(PartialEq, Eq)]
enum Signature {
    Number(Scalar),
    Tuple(Vec<Signature>),
    Named(Kind),
    Sequence(Box<Signature>),
    Pointer(Pointer, Box<Signature>),
    Other,
}

impl Signature {
    fn of(ty: &Type) -> Self {
        match ty {
            Type::Scalar(ty) | Type::Generic(ty) => Self::Number(*ty),
            Type::Record(record) if record.kind == Kind::Tuple => {
                Self::Tuple(record.fields.iter().map(|field| Self::of(&field.ty)).collect())
            }
            Type::Record(record) => Self::Named(record.kind),
            Type::Array(element, _) | Type::Slice(element) => Self::Sequence(Self::of(element).into()),
            Type::Pointer(kind, target) => Self::Pointer(*kind, Self::of(target).into()),
            Type::Grid(..) => Self::Other,
        }
    }
}

impl Lowerer<'_> {
    fn signature(&mut self, place: &Place) -> Result<Signature> {
        if let Some((kind, target)) = self.pointee(place.clone())? {
            return Ok(Signature::Pointer(kind, self.signature(&target)?.into()));
        }
        let place = self.settled(place.clone())?;
        Ok(match (self.scalar(&place), self.kind(&place)?) {
            (Some(ty), _) => Signature::Number(ty),
            (_, Some(Kind::Tuple)) => {
                let mut parts = Vec::new();
                while let Some(part) = self.optional_field(place.clone(), &parts.len().to_string())? {
                    parts.push(self.signature(&part)?);
                }
                Signature::Tuple(parts)
            }
            (_, Some(kind)) => Signature::Named(kind),
            _ if self.is_sequence(&place) => {
                match self.apart(|this| this.element(place, &size(0)).and_then(|first| this.signature(&first)))?.1 {
                    Some(element) => Signature::Sequence(element.into()),
                    None => Signature::Other,
                }
            }
            _ => Signature::Other,
        })
    }

    /// The one device function that passes `test`.
    fn only_function(&self, test: impl Fn(&Function) -> bool) -> Option<FunctionId> {
        let mut found = self.input.functions.iter_enumerated().filter(|(_, function)| test(function));
        found.next().filter(|_| found.next().is_none()).map(|(id, _)| id)
    }

    /// The device function that implements an operator for these operands.
    pub(super) fn operator(&mut self, name: &str, args: &[Value]) -> Result<Option<FunctionId>> {
        if self.input.functions.iter().all(|function| function.name != name) {
            return Ok(None);
        }
        let given: Vec<Signature> =
            args.iter().map(|arg| self.signature(&Place::Fixed(arg.clone()))).collect::<Result<_>>()?;
        Ok(self.only_function(|function| {
            function.is_operator
                && function.name == name
                && function.parameters.iter().map(Signature::of).collect::<Vec<_>>() == given
        }))
    }

    /// The device method of this name on what `receiver` holds or refers to.
    pub(super) fn device_method(&mut self, receiver: &Place, name: &str) -> Result<Option<FunctionId>> {
        if self.input.functions.iter().all(|function| function.name != name) {
            return Ok(None);
        }
        let subject = self.dereferenced(receiver.clone()).and_then(|subject| self.signature(&subject))?;
        Ok(self.only_function(|function| {
            let own = match function.parameters.first() {
                Some(Type::Pointer(Pointer::Shared | Pointer::Mutable, target)) => Some(&**target),
                other => other,
            };
            let is_named = function.is_method && function.name == name;
            is_named
                && matches!(subject, Signature::Number(_) | Signature::Named(Kind::Struct(_) | Kind::Enum(_)))
                && own.is_some_and(|own| Signature::of(own) == subject)
        }))
    }

    pub(super) fn closure(&mut self, closure: &Closure) -> Result<Value> {
        let mut frame = self.frame.clone();
        for &local in &closure.moved_locals {
            if let Some(place) = self.frame.locals[local].clone().filter(|place| !matches!(place, Place::Fixed(_))) {
                let value = self.read(&place)?;
                frame.locals[local] = Some(self.variable(value, &self.source().0.locals[local])?);
            }
        }
        for &outer in &closure.moved_outers {
            let (place, outer) = (self.outer(outer)?, &self.source().0.outers[outer]);
            if outer.role != Role::Shared && self.pointee(place)?.is_none() {
                return self
                    .unsupported(format!("a `move` closure that takes `{}`, which the region changes", outer.name));
            }
        }
        Ok(Value::Closure((closure.clone(), frame).into()))
    }

    pub(super) fn call(&mut self, callee: &Value, args: Vec<Value>) -> Result<Value> {
        match callee {
            Value::Closure(closure) => {
                let (closure, frame) = &**closure;
                self.in_frame(frame.clone(), &closure.parameters, args, &closure.body)
            }
            Value::Function(callee) => self.call_function(callee, args),
            Value::Pointer(_, target) => self.read(target).and_then(|callee| self.call(&callee, args)),
            _ => self.unsupported("calling this kind of value"),
        }
    }

    /// Calls a function that gives a `bool`.
    pub(super) fn holds(&mut self, predicate: &Value, arg: Value) -> Result<Number> {
        self.call(predicate, vec![arg]).and_then(|holds| self.number(holds))
    }

    fn in_frame(
        &mut self,
        frame: Frame,
        parameters: &[Pattern],
        args: Vec<Value>,
        body: &offload_descriptor::Expr,
    ) -> Result<Value> {
        let caller = std::mem::replace(&mut self.frame, frame);
        let bound = parameters.iter().zip(args).try_for_each(|(parameter, arg)| self.bind_value(parameter, arg));
        let result = bound.and_then(|()| self.value(body));
        self.frame = caller;
        result
    }

    pub(super) fn inline(&mut self, id: FunctionId, args: Vec<Value>) -> Result<Value> {
        let function = &self.input.functions[id];
        if self.calls.contains(&id) {
            return self.unsupported(format!("the recursion of `{}`", function.name));
        }
        let args =
            args.into_iter().zip(&function.parameters).map(|(arg, ty)| self.coerced(arg, ty)).collect::<Result<_>>()?;
        self.calls.push(id);
        let result = match &function.body {
            Ok(body) => {
                let offload_descriptor::Function { parameters, code } = &body.syntax;
                self.in_frame(Frame::new(Some(id), code), parameters, args, &code.body)
            }
            Err(what) => self.unsupported(what),
        };
        self.calls.pop();
        result
    }

    /// Follows the pointers that rustc's deref coercion would, as from `&Vec<T>` to `&[T]`.
    fn coerced(&mut self, arg: Value, ty: &Type) -> Result<Value> {
        match (arg, ty) {
            (Value::Pointer(_, mut target), Type::Pointer(kind @ (Pointer::Shared | Pointer::Mutable), expected)) => {
                while !matches!(**expected, Type::Pointer(..))
                    && let Some((_, inner)) = self.pointee((*target).clone())?
                {
                    *target = inner;
                }
                // A `Deref` of the user's would lead somewhere else.
                match (self.kind(&target)?, &**expected) {
                    (Some(own), Type::Record(record)) if own == record.kind => {}
                    (None, _) | (_, Type::Pointer(..)) => {}
                    _ => return self.unsupported("passing a struct where its `Deref` would be used"),
                }
                Ok(Value::Pointer(*kind, target))
            }
            (arg, _) => Ok(arg),
        }
    }

    fn call_function(&mut self, callee: &Callee, args: Vec<Value>) -> Result<Value> {
        let called = match (callee, &args[..]) {
            (Callee::Device(function), _) => return self.inline(*function, args),
            (Callee::Constructor(nominal), _) if !self.input.nominals[*nominal].needs_drop => {
                Some(Value::numbered(Kind::Struct(*nominal), args))
            }
            (Callee::Method(ty, name), [bytes]) if name.starts_with("from_") => self.assembled(*ty, name, bytes)?,
            (Callee::Method(_, name), [first, rest @ ..]) => {
                let first = self.number(first.clone())?;
                self.number_method(&first, name, rest)?
            }
            (Callee::Constant(value), []) => Some(Number::from(*value).into()),
            (Callee::From(ty), [Value::Number(number)]) => Some(self.cast(number, *ty).into()),
            (Callee::NumCast(ty), [Value::Number(number)]) => Some(Value::some(self.cast(number, *ty).into())),
            (Callee::FromBits(ty), [Value::Number(bits)]) => Some(self.emit(Op::Bitcast, &[bits], *ty, false).into()),
            (Callee::Min, [first, second]) => Some(self.extreme(Op::Min, first.clone(), second.clone())?),
            (Callee::Max, [first, second]) => Some(self.extreme(Op::Max, first.clone(), second.clone())?),
            (Callee::Some, [payload]) => Some(Value::some(payload.clone())),
            (Callee::Swap, [Value::Pointer(_, first), Value::Pointer(_, second)]) => {
                Some(self.swap((**first).clone(), (**second).clone()).map(|()| Value::UNIT)?)
            }
            (Callee::Replace, [Value::Pointer(_, place), value]) if !value.holds_pointer() => {
                // A long array is read by reference, which the assignment would change.
                let old = self.read(place).and_then(|old| self.variable(old, ""))?;
                self.assign(place, value.clone())?;
                Some(self.read(&old)?)
            }
            (Callee::NewVec, _) => Some(self.new_vector(args.first())?),
            (Callee::Unknown(path), _) => {
                return self.unsupported(format!("calling `{path}`, which is not marked `#[offload::device]`"));
            }
            _ => None,
        };
        called.map_or_else(|| self.unsupported("calling this function with these arguments"), Ok)
    }

    /// `Ord::min` or `Ord::max`.
    pub(super) fn extreme(&mut self, op: Op, first: Value, second: Value) -> Result<Value> {
        if let (Value::Number(first), Value::Number(second)) = (&first, &second) {
            return Ok(self.apply(op, first, second).into());
        }
        let is_reversed = self.less(second.clone(), first.clone())?;
        let (least, greatest) = if op == Op::Min { (second, first) } else { (first, second) };
        self.branch(&is_reversed, |_| Ok(least), |_| Ok(greatest))
    }
}
