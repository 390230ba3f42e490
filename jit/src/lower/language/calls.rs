//! Calls of closures, device functions and std's functions. All are inlined.

use super::value::{Number, Place, Value};
use super::{Frame, Lowerer, Result};
use crate::capture::{Path, View};
use crate::decline::Decline;
use crate::input::{Callee, FunctionId, Kind, Record, Slot, Type};
use crate::ir::{Op, Scalar};
use offload_descriptor::{Expr, OuterId, Pattern, SlotId};

/// How deep a function without a stated depth may call itself, where constants end the recursion.
const MAX_UNSTATED_DEPTH: usize = 16;

impl<'a> Lowerer<'a> {
    /// A path that is called, or passed to be called.
    pub(super) fn function(&mut self, slot: SlotId, variable: Option<OuterId>) -> Result<Value> {
        let Slot::Callee(callee) = self.slot(slot) else { return Err(Decline::bug("a slot holds no function").into()) };
        if let (Callee::Unknown(_), Some(variable)) = (callee, variable)
            && let Type::Record(record) = self.input.outers[variable].referent()
            && self.callee_of(record.kind).is_some()
        {
            return self.outer(variable).map(|place| Value::reference(place, false));
        }
        Ok(Value::Function(callee.clone()))
    }

    pub(super) fn callee_of(&self, kind: Kind) -> Option<&'a Callee> {
        self.nominal(kind.nominal()?).callee.as_ref()
    }

    pub(super) fn call_expr(&mut self, callee: &Expr, args: &[Expr], result: Option<SlotId>) -> Result<Value> {
        // A call is no copy: a closure keeps its state in place.
        let callee = self.place(callee).and_then(|callee| self.dereferenced(callee))?;
        let (args, result) = (self.values(args)?, result.map(|slot| self.slot_type(slot)).transpose()?);
        if let Place::Fixed(Value::Function(callee)) = &callee {
            return self.call_function(callee, args, result);
        }
        // A closure's first call fixes the types of its parameters, and later arguments are coerced to them.
        args.iter().try_for_each(|arg| self.refuse_hidden_deref(arg))?;
        self.call(&Value::reference(callee, false), args)
    }

    pub fn call(&mut self, callee: &Value, args: Vec<Value>) -> Result<Value> {
        let place = self.dereferenced(Place::Fixed(callee.clone()))?;
        match (self.kind(&place)?.filter(|_| !matches!(place, Place::Either(..))), &place) {
            (_, Place::Fixed(Value::Closure(closure))) => {
                let (closure, frame) = &**closure;
                self.in_frame(frame.clone(), &closure.parameters, args, &closure.body)
            }
            (_, Place::Fixed(Value::Function(callee))) => self.call_function(callee, args, None),
            (_, Place::Fixed(Value::Adapted(adapted))) => self.call_adapted(adapted, args),
            (Some(kind), _) => match self.callee_of(kind) {
                Some(&Callee::Closure(function)) => {
                    self.inline_method(function, Some(Value::reference(place, false)), args)
                }
                Some(Callee::Pointer(pointees)) => {
                    let address = self.field(place, Record::ADDRESS).and_then(|address| self.read(&address))?;
                    self.number(address).and_then(|address| self.call_pointee(&address, pointees, &args))
                }
                _ => self.unknown_callee(kind.nominal().map_or("", |nominal| &self.nominal(nominal).name)),
            },
            _ => self.unsupported("calling this kind of value"),
        }
    }

    /// Calls the one of these functions that has the address. For any other, the region runs as written.
    fn call_pointee(&mut self, address: &Number, pointees: &[(OuterId, FunctionId)], args: &[Value]) -> Result<Value> {
        let Some((&(root, function), others)) = pointees.split_first() else { return self.give_up() };
        let own = self.captured(
            "a function",
            &Path { root, steps: Vec::new() },
            View::Direct,
            &Type::Scalar(Scalar::U64),
            &[],
        );
        let own = self.load(&own).and_then(|own| self.number(own))?;
        let is_it = self.test(Op::Eq, address, &own);
        let is_known = self.input.functions[function].body.is_ok();
        let call = |this: &mut Self| if is_known { this.inline(function, args.to_vec()) } else { this.give_up() };
        self.branch(&is_it, call, |this| this.call_pointee(address, others, args))
    }

    pub(super) fn unknown_callee<T>(&self, path: &str) -> Result<T> {
        if path.ends_with("{{closure}}") {
            return self.unsupported(
                "calling a closure from outside the region; put `offload::closure!` around it where it is made",
            );
        }
        if is_standard(path) {
            return self.unsupported(format!("calling `{path}`; write out what it does, or call it before the region"));
        }
        self.unsupported(format!(
            "calling `{path}`, which is not marked `#[offload::device]`; mark it if it is yours, and otherwise write \
             a device function that does the same"
        ))
    }

    /// Calls a function that gives a `bool`.
    pub fn holds(&mut self, predicate: &Value, arg: Value) -> Result<Number> {
        self.call(predicate, vec![arg]).and_then(|holds| self.number(holds))
    }

    pub(super) fn in_frame(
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

    pub fn inline(&mut self, id: FunctionId, args: Vec<Value>) -> Result<Value> {
        self.inline_method(id, None, args)
    }

    /// `receiver` has the type of `self` already, even where generic code sees only a part of it.
    pub(super) fn inline_method(&mut self, id: FunctionId, receiver: Option<Value>, args: Vec<Value>) -> Result<Value> {
        let function = &self.input.functions[id];
        let depth = self.calls.iter().filter(|&&open| open == id).count();
        match function.body.as_ref().ok().and_then(|body| body.syntax.depth) {
            Some(stated) if depth > stated => return self.give_up(),
            None if depth > MAX_UNSTATED_DEPTH => {
                let name = &function.name;
                return self.unsupported(format!(
                    "the recursion of `{name}` without a depth, as in `#[offload::device(depth = 8)]`"
                ));
            }
            _ => {}
        }
        let types = function.parameters.iter().skip(receiver.iter().len());
        let coerced = args.into_iter().zip(types).map(|(arg, ty)| self.coerced(arg, ty));
        let args = receiver.map(Ok).into_iter().chain(coerced).collect::<Result<_>>()?;
        self.calls.push(id);
        let result = match &function.body {
            Ok(body) => {
                let offload_descriptor::Function { parameters, code, .. } = &body.syntax;
                self.in_frame(Frame::new(Some(id), code), parameters, args, &code.body)
            }
            Err(what) => self.unsupported(what),
        };
        self.calls.pop();
        result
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

/// Whether a function or a type, by its full path, is one of std's, to which no user can add an attribute.
pub(super) fn is_standard(path: &str) -> bool {
    let path =
        path.trim_start_matches(['<', '&', '*', '[', '(']).trim_start_matches("mut ").trim_start_matches("const ");
    path.split_once("::")
        .is_none_or(|(root, _)| ["std", "core", "alloc"].contains(&root) || crate::ir::Scalar::named(root).is_some())
}
