//! Sends a call of one of std's methods, or of a feature's crate, to the module for its kind of receiver.

use super::iter::Iter;
use crate::input::{Class, Found, Kind, Pointer, Record, Type};
use crate::ir::{CheckKind, Op, Scalar};
use crate::lower::language::expr::is_place;
use crate::lower::language::value::{Place, Value};
use crate::lower::language::{Lowerer, Result};
use offload_descriptor::methods::{Known, Owner, Receiver};
use offload_descriptor::{Expr, Method};
use std::rc::Rc;

impl Lowerer<'_> {
    /// Whether `ty` is a struct whose full name starts with `path`.
    pub fn is_struct_from(&self, ty: &Type, path: &str) -> bool {
        let Type::Record(Record { kind: Kind::Struct(nominal), .. }) = ty else { return false };
        self.nominal(*nominal).name.starts_with(path)
    }

    pub fn universal_method(&mut self, method: &Method, receiver: Place, found: &Found) -> Result<Option<Value>> {
        match (&*method.name, self.pointee(receiver.clone())?) {
            // A slice has no `clone`, so the reference's own is found.
            ("clone", Some((Pointer::Shared, _))) if found.class == Class::Slice => self.read(&receiver).map(Some),
            ("clone", Some((Pointer::Shared | Pointer::Mutable, target))) => self.cloned(target).map(Some),
            ("clone", _) => self.cloned(receiver).map(Some),
            ("into", None) => {
                let result = method.result.map(|slot| self.slot_type(slot)).transpose()?;
                let value = self.read(&receiver)?;
                Ok(match (value, result) {
                    (Value::Number(number), Some(ty)) => ty.scalar().map(|to| self.cast(&number, to).typed(ty).into()),
                    _ => None,
                })
            }
            ("into_iter", _) => Ok(self.iterator_over(receiver)?.map(Value::Iter)),
            _ => Ok(None),
        }
    }

    fn iterator_over(&mut self, receiver: Place) -> Result<Option<Rc<Iter>>> {
        if matches!(self.peek(&receiver), Some((Pointer::Box | Pointer::Resident | Pointer::Other, _))) {
            return Ok(None);
        }
        self.read(&receiver).and_then(|iterable| self.iterate(iterable)).map(Some)
    }

    pub fn library_method(
        &mut self,
        method: &Method,
        receiver: Place,
        known: &Known,
        found: &Found,
    ) -> Result<Option<Value>> {
        let is_parallel = known.belongs_to(&[Owner::Rayon]);
        let name = &*known.name.replace("par_", "");
        if name == "into_iter" {
            return Ok(self.iterator_over(receiver)?.map(|iter| Iter::Parallel(iter).into()));
        }
        if let ("push", [value]) = (name, &method.args[..]) {
            let Some(holder) = self.vector_holder(&receiver) else { return self.dereferenced(receiver).map(|_| None) };
            return self.value(value).and_then(|value| self.push(holder, value)).map(|()| Some(Value::UNIT));
        }
        if let ("retain", [predicate]) = (name, &method.args[..]) {
            let Some(holder) = self.vector_holder(&receiver) else { return self.dereferenced(receiver).map(|_| None) };
            return self
                .value(predicate)
                .and_then(|predicate| self.retain(holder, predicate))
                .map(|()| Some(Value::UNIT));
        }
        let mut subject = self.dereferenced(receiver.clone())?;
        // `min` and `max` of references give one of the references.
        let is_of_references =
            found.via == Receiver::Shared || (found.class == Class::Ord && self.peek(&receiver).is_some());
        if let ("min" | "max", [other], true) = (name, &method.args[..], is_of_references) {
            return self.extreme_reference(name, &receiver, other, found).map(Some);
        }
        if self.scalar(&subject).is_some() {
            return self.method_of_number(method, &subject);
        }
        // A receiver that is passed by value is copied before the arguments run.
        if known.receiver == Receiver::Value && !method.args.is_empty() {
            subject = self.read(&subject).and_then(|value| self.settled(Place::Fixed(value)))?;
        }
        let args = self.values(&method.args)?;
        Ok(match self.method_of_container(name, subject, args)? {
            Some(Value::Iter(iter)) if is_parallel => Some(Iter::Parallel(iter).into()),
            _ if is_parallel => None,
            other => other,
        })
    }

    fn extreme_reference(&mut self, name: &str, receiver: &Place, other: &Expr, found: &Found) -> Result<Value> {
        let (own, op) = (self.read(receiver)?, if name == "min" { Op::Min } else { Op::Max });
        let other = self.value(other)?;
        if self.pointers(receiver) != [Pointer::Shared] || !matches!(found.class, Class::Number(_)) {
            self.require_alike([&own, &other])?;
            return self.extreme(op, own, other);
        }
        // A reference to a copy serves as well, and needs no branch.
        let (own, other) = (self.number(own)?, self.number(other)?);
        Ok(Value::from(self.apply(op, &own, &other)).borrowed())
    }

    fn method_of_number(&mut self, method: &Method, subject: &Place) -> Result<Option<Value>> {
        let number = self.read(subject).and_then(|value| self.number(value))?;
        let args = self.values(&method.args)?;
        Ok(match (&*method.name, &args[..]) {
            ("then", [value]) if number.ty == Scalar::Bool => Some(self.branch(
                &number,
                |this| this.call(value, Vec::new()).map(Value::some),
                |_| Ok(Value::none()),
            )?),
            ("then_some", [value]) if number.ty == Scalar::Bool => Some(Value::option(number, value.clone())),
            (name, _) => self.number_method(&number, name, &args)?,
        })
    }

    fn method_of_container(&mut self, name: &str, subject: Place, args: Vec<Value>) -> Result<Option<Value>> {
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
            return self.sequence_method(subject, name, args);
        }
        if let Some(grid) = self.as_grid(&subject) {
            return self.grid_method(subject, grid, name, args);
        }
        match (self.kind(&subject)?, name, &args[..]) {
            (Some(Kind::Option), ..) => self.option_method(subject, name, args),
            (Some(Kind::Ordering), ..) => self.ordering_method(&subject, name, args),
            (Some(Kind::Tuple), "min" | "max", [other]) => {
                let (own, op) = (self.read(&subject)?, if name == "min" { Op::Min } else { Op::Max });
                self.extreme(op, own, other.clone()).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn method_of_iterator(&mut self, method: &Method, receiver: Place, known: &Known) -> Result<Option<Value>> {
        let subject = self.dereferenced(receiver.clone())?;
        let is_range = matches!(self.kind(&subject)?, Some(Kind::Range { .. }));
        if let (true, "contains", [item]) = (is_range, known.name, &method.args[..]) {
            return self.value(item).and_then(|item| self.range_contains(subject, &item)).map(Some);
        }
        if !is_range && !matches!(subject, Place::Fixed(Value::Iter(_))) {
            return Ok(None);
        }
        // An iterator here is a description, which nothing can advance.
        if self.peek(&receiver).is_some() || (known.receiver == Receiver::Mutable && is_place(&method.receiver)) {
            return self.unsupported("advancing an iterator that is kept in a variable");
        }
        let iterable = self.read(&subject)?;
        let args = self.values(&method.args)?;
        let iter = self.iterate(iterable)?;
        let result = method.result.map(|slot| self.slot_type(slot)).transpose()?;
        self.iterator_method(iter, known.name, args, result)
    }

    /// `place.clone()`.
    pub fn cloned(&mut self, place: Place) -> Result<Value> {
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
    pub fn require_plain_clone(&self, ty: &Type) -> Result<()> {
        match ty {
            Type::Array(element, _) => self.require_plain_clone(element),
            Type::Record(record) => match record.kind {
                Kind::Struct(nominal) | Kind::Enum(nominal) if !self.nominal(nominal).is_copy => {
                    self.unsupported(format!("cloning a `{}`, which is not `Copy`", self.nominal(nominal).name))
                }
                _ => record.fields.iter().try_for_each(|field| self.require_plain_clone(&field.ty)),
            },
            _ => Ok(()),
        }
    }
}
