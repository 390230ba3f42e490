//! Finds what a method call means, from the kind of its receiver.

use super::expr::is_place;
use super::holders::HolderId;
use super::iter::Iter;
use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::input::{FunctionId, Kind, Pointer, Record, Slot, Type};
use crate::ir::{CheckKind, Op, Scalar};
use offload_descriptor::Method;

/// By-value methods of std's traits, which win over an inherent one that takes `&self`.
const BY_VALUE: [(&str, usize); 5] = [("min", 2), ("max", 2), ("clamp", 3), ("into", 1), ("try_into", 1)];

impl Lowerer<'_> {
    pub(super) fn method(&mut self, method: &Method) -> Result<Value> {
        let name = &*self.serial_name(method)?;
        let receiver = self.place_for(
            &method.receiver,
            name.ends_with("_mut") || ["fill", "copy_from_slice", "swap"].contains(&name),
        )?;
        if let ("push", [value]) = (name, &method.args[..])
            && let Some(holder) = self.vector_holder(&receiver)
        {
            return self.value(value).and_then(|value| self.push(holder, value)).map(|()| Value::UNIT);
        }
        let subject = self.dereferenced(receiver.clone())?;
        let is_pointer = self.pointee(receiver.clone())?.is_some();
        let found = if let Some(ty) = self.scalar(&subject) {
            self.method_of_number(method, &receiver, ty, is_pointer)?
        } else if let Some(function) = self.device_method(&subject, name)? {
            Some(self.call_method(function, method, receiver, is_pointer)?)
        } else if name == "clone" && method.args.is_empty() {
            let target = match self.pointee(receiver.clone())? {
                Some((Pointer::Shared | Pointer::Mutable, target)) => target,
                _ => receiver,
            };
            Some(self.cloned(target)?)
        } else {
            self.method_of_container(method, name, receiver, subject)?
        };
        let unknown = || format!("the method `{}` here; one of your own needs `#[offload::device]`", method.name);
        found.map_or_else(|| self.unsupported(unknown()), Ok)
    }

    /// The name of the method, or of the serial twin of one of rayon's.
    fn serial_name(&self, method: &Method) -> Result<String> {
        let (Some(slot), true) = (method.result, method.name.contains("par_")) else { return Ok(method.name.clone()) };
        let is_rayon = self.is_struct_from(self.slot_type(slot)?, "rayon::");
        Ok(if is_rayon { method.name.replace("par_", "") } else { method.name.clone() })
    }

    /// Whether `ty` is a struct whose full name starts with `path`.
    pub(super) fn is_struct_from(&self, ty: &Type, path: &str) -> bool {
        let Type::Record(Record { kind: Kind::Struct(nominal), .. }) = ty else { return false };
        self.input.nominals[*nominal].name.starts_with(path)
    }

    /// The variable behind any references, if it holds a `Vec`.
    fn vector_holder(&self, place: &Place) -> Option<HolderId> {
        let content = if let Place::Holder(holder) = place { &self.holders[*holder].held.content } else { place };
        match (place, content) {
            (Place::Holder(holder), Place::Fixed(Value::Pointer(Pointer::Vec, _))) => Some(*holder),
            (_, Place::Fixed(Value::Pointer(_, target))) => self.vector_holder(target),
            _ => None,
        }
    }

    fn call_method(
        &mut self,
        function: FunctionId,
        method: &Method,
        receiver: Place,
        is_pointer: bool,
    ) -> Result<Value> {
        let (parameters, mut subject) = (&self.input.functions[function].parameters, receiver);
        while let Some((_, target)) = self.pointee(subject.clone())? {
            subject = target;
        }
        let receiver = match parameters[0] {
            Type::Pointer(..) if !is_pointer && BY_VALUE.contains(&(&method.name, parameters.len())) => {
                return self.unsupported(format!("a method `{}` on `&self`, which std's might hide", method.name));
            }
            Type::Pointer(Pointer::Mutable, _) => match subject {
                Place::Fixed(value) if !is_place(&method.receiver) => Value::reference(self.variable(value, "")?, true),
                subject => Value::reference(subject, true),
            },
            Type::Pointer(..) => Value::reference(subject, false),
            _ => self.read(&subject)?,
        };
        let args = std::iter::once(receiver).chain(self.values(&method.args)?).collect();
        self.inline(function, args)
    }

    fn method_of_number(
        &mut self,
        method: &Method,
        receiver: &Place,
        ty: Scalar,
        is_pointer: bool,
    ) -> Result<Option<Value>> {
        let name = &*method.name;
        let is_shared = matches!(self.pointee(receiver.clone())?, Some((Pointer::Shared, _)));
        let is_probed = method.is_std.is_some_and(|slot| matches!(self.slot(slot), Slot::IsStd(true)));
        // These take `&self`, or are `Ord`'s on the reference itself, so another trait's could only be ambiguous.
        let by_reference = ["clone", "cmp", "partial_cmp"].contains(&name);
        let orders_references = is_shared && ty.is_integer() && ["min", "max"].contains(&name);
        // An inherent method that takes `&self` is found first on a single `&`.
        let takes_this_reference = (name == "total_cmp" || name.contains("_ascii"))
            && matches!(self.pointee(receiver.clone())?, Some((Pointer::Shared, target)) if self.scalar(&target).is_some());
        let is_std = !is_pointer || is_probed || by_reference || orders_references || takes_this_reference;
        if let Some(function) = self.device_method(receiver, name)? {
            return self.call_method(function, method, receiver.clone(), is_pointer).map(Some);
        }
        // On a reference or a type parameter, a trait's method of the same name would win.
        if !is_std || (self.is_generic(ty) && !by_reference) {
            return Ok(None);
        }
        let number = self.read(receiver).and_then(|value| self.number(value))?;
        let args = self.values(&method.args)?;
        Ok(match (name, &args[..], method.result.map(|slot| self.slot_type(slot)).transpose()?) {
            ("clone", [], _) => Some(number.into()),
            ("into", [], Some(Type::Scalar(to))) => Some(self.cast(&number, *to).into()),
            ("then", [value], _) if ty == Scalar::Bool => Some(self.branch(
                &number,
                |this| this.call(value, Vec::new()).map(Value::some),
                |_| Ok(Value::none()),
            )?),
            ("then_some", [value], _) if ty == Scalar::Bool => Some(Value::option(number, value.clone())),
            _ => self
                .number_method(&number, name, &args)?
                .map(|value| if orders_references { value.borrowed() } else { value }),
        })
    }

    fn method_of_container(
        &mut self,
        method: &Method,
        name: &str,
        receiver: Place,
        subject: Place,
    ) -> Result<Option<Value>> {
        let kind = self.kind(&subject)?;
        if name == "into_iter" {
            if matches!(self.pointee(receiver.clone())?, Some((Pointer::Box | Pointer::Resident | Pointer::Other, _))) {
                return Ok(None);
            }
            let iter = self.read(&receiver).and_then(|iterable| self.iterate(iterable))?;
            return Ok(Some(Value::Iter(if name == method.name { iter } else { Iter::Parallel(iter).into() })));
        }
        let args = self.values(&method.args)?;
        if self.is_sequence(&subject) {
            if let ("clone_from" | "clone_from_slice", [source]) = (name, &args[..]) {
                let mut copy_one = |this: &mut Self, target: Place, source: Place| {
                    this.cloned(source).and_then(|value| this.assign(&target, value))
                };
                self.for_each_pair(subject, Place::Fixed(source.clone()), CheckKind::Assumption, &mut copy_one)?;
                return Ok(Some(Value::UNIT));
            }
            if let ("map", [function]) = (name, &args[..]) {
                let items = self.elements(&subject)?.into_iter().map(|item| self.call(function, vec![item]));
                return items.collect::<Result<_>>().map(|items| Some(Value::Array(items)));
            }
            return Ok(match self.sequence_method(subject, name, args)? {
                Some(Value::Iter(iter)) if name != method.name => Some(Iter::Parallel(iter).into()),
                other => other,
            });
        }
        if let Some(grid) = self.as_grid(&subject) {
            return self.grid_method(subject, grid, name, args);
        }
        match (kind, &subject) {
            (Some(Kind::Option), _) => self.option_method(subject, name, args),
            (Some(Kind::Ordering), _) => self.ordering_method(&subject, name, args),
            (Some(Kind::Tuple), _) if matches!((name, args.len()), ("min" | "max", 1)) => {
                let (own, op) = (self.read(&receiver)?, if name == "min" { Op::Min } else { Op::Max });
                self.extreme(op, own, args[0].clone()).map(Some)
            }
            (Some(Kind::Range { .. }), _) if name == "contains" && args.len() == 1 => {
                self.range_contains(subject, &args[0]).map(Some)
            }
            (Some(Kind::Range { .. }), _) | (_, Place::Fixed(Value::Iter(_))) => {
                // An iterator here is a description, which nothing can advance.
                let advances = ["all", "any", "find", "find_map", "next", "nth", "position"].contains(&name);
                if self.pointee(receiver)?.is_some() || (advances && is_place(&method.receiver)) {
                    return self.unsupported("advancing an iterator that is kept in a variable");
                }
                let iter = self.read(&subject).and_then(|iterable| self.iterate(iterable))?;
                let result = method.result.map(|slot| self.slot_type(slot)).transpose()?;
                self.iterator_method(iter, name, args, result)
            }
            _ => Ok(None),
        }
    }

    /// `place.clone()`.
    pub(super) fn cloned(&mut self, place: Place) -> Result<Value> {
        let place = self.settled(place)?;
        match self.pointee(place.clone())? {
            Some((Pointer::Vec, elements)) => {
                return self.dereferenced(elements).and_then(|elements| self.duplicate(elements));
            }
            Some((Pointer::Shared, _)) => return self.read(&place),
            Some(_) => return self.unsupported("cloning a pointer other than a `Vec`"),
            None if self.as_grid(&place).is_some_and(|grid| grid.owns_elements) => return self.duplicate(place),
            None => {}
        }
        let value = self.read(&place)?;
        self.require_plain_clone(&self.local_type(&value)?)?;
        Ok(value)
    }

    /// Fails unless cloning a value of this type is copying it.
    pub(super) fn require_plain_clone(&self, ty: &Type) -> Result<()> {
        match ty {
            Type::Array(element, _) => self.require_plain_clone(element),
            Type::Record(record) => match record.kind {
                Kind::Struct(nominal) | Kind::Enum(nominal) if !self.input.nominals[nominal].is_copy => {
                    self.unsupported(format!("cloning a `{}`, which is not `Copy`", self.input.nominals[nominal].name))
                }
                _ => record.fields.iter().try_for_each(|field| self.require_plain_clone(&field.ty)),
            },
            _ => Ok(()),
        }
    }

    /// Whether a type parameter may stand for `ty` in the code being lowered.
    fn is_generic(&self, ty: Scalar) -> bool {
        fn mentions(whole: &Type, ty: Scalar) -> bool {
            match whole {
                Type::Generic(scalar) => *scalar == ty,
                Type::Array(inner, _) | Type::Slice(inner) | Type::Pointer(_, inner) | Type::Grid(_, inner) => {
                    mentions(inner, ty)
                }
                Type::Record(record) => record.fields.iter().any(|field| mentions(&field.ty, ty)),
                Type::Scalar(_) => false,
            }
        }
        match self.frame.function {
            Some(function) => self.input.functions[function].parameters.iter().any(|parameter| mentions(parameter, ty)),
            None => self.input.outers.iter().take(self.input.region.code.outers.len()).any(|outer| mentions(outer, ty)),
        }
    }
}
