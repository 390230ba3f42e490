//! Calls of closures, device functions and std's functions. All are inlined.

use super::value::{Number, Value};
use super::{Frame, Lowerer, Result};
use crate::input::{Callee, FunctionId, Kind, Type};
use crate::ir::Op;
use offload_descriptor::Pattern;

impl Lowerer<'_> {
    pub fn call(&mut self, callee: &Value, args: Vec<Value>) -> Result<Value> {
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
    pub fn holds(&mut self, predicate: &Value, arg: Value) -> Result<Number> {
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
        self.inline_method(id, None, args)
    }

    /// `receiver` has the type of `self` already, even where generic code sees only a part of it.
    pub(super) fn inline_method(&mut self, id: FunctionId, receiver: Option<Value>, args: Vec<Value>) -> Result<Value> {
        let function = &self.input.functions[id];
        if self.calls.contains(&id) {
            return self.unsupported(format!("the recursion of `{}`", function.name));
        }
        let types = function.parameters.iter().skip(receiver.iter().len());
        let coerced = args.into_iter().zip(types).map(|(arg, ty)| self.coerced(arg, ty));
        let args = receiver.map(Ok).into_iter().chain(coerced).collect::<Result<_>>()?;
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

    fn call_function(&mut self, callee: &Callee, args: Vec<Value>) -> Result<Value> {
        let called = match (callee, &args[..]) {
            (Callee::Device(function), _) => return self.inline(*function, args),
            (Callee::Constructor(nominal), _) if !self.input.nominals[*nominal].needs_drop => {
                Some(Value::numbered(Kind::Struct(*nominal), args))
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
    pub fn extreme(&mut self, op: Op, first: Value, second: Value) -> Result<Value> {
        if let (Value::Number(first), Value::Number(second)) = (&first, &second) {
            return Ok(self.apply(op, first, second).into());
        }
        let is_reversed = self.less(second.clone(), first.clone())?;
        let (least, greatest) = if op == Op::Min { (second, first) } else { (first, second) };
        self.branch(&is_reversed, |_| Ok(least), |_| Ok(greatest))
    }
}
