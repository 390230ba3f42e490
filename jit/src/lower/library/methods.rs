//! Sends a call of one of std's methods, or of a feature's crate, to the module for its kind of receiver.

use super::iter::Iter;
use crate::input::{Class, Found, Kind, Pointer, Type};
use crate::ir::{CheckKind, Op, Scalar};
use crate::lower::language::emit::{size, truth};
use crate::lower::language::expr::is_place;
use crate::lower::language::value::{Place, Value};
use crate::lower::language::{Lowerer, Result};
use offload_descriptor::methods::{Known, Owner, Receiver};
use offload_descriptor::{Expr, Method};
use std::rc::Rc;

impl Lowerer<'_> {
    /// Whether `ty` is a struct whose full name starts with `path`.
    pub fn is_struct_from(&self, ty: &Type, path: &str) -> bool {
        self.name_of(ty).starts_with(path)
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
                Ok(match (value, result.map(|ty| (ty, ty.scalar()))) {
                    (Value::Number(number), Some((ty, Some(to)))) => Some(self.cast(&number, to).typed(ty).into()),
                    (number @ Value::Number(_), Some((ty, None))) => Some(self.widened(number, ty)?),
                    _ => None,
                })
            }
            ("try_into", _) => {
                let result =
                    method.result.map(|slot| self.slot_type(slot)).transpose()?.map_or("", |ty| self.name_of(ty));
                self.try_into(receiver, result)
            }
            ("as_ref", _) => Ok(self.behind_owner(receiver)?.map(|(_, object)| Value::reference(object, false))),
            ("into_iter", _) => Ok(self.iterator_over(receiver)?.map(Value::Iter)),
            _ => Ok(None),
        }
    }

    /// Between numbers, or from a slice to an array. `result` is the name of the `Result`.
    fn try_into(&mut self, receiver: Place, result: &str) -> Result<Option<Value>> {
        let Some((wanted, _)) = result.strip_prefix("core::result::Result<").and_then(|rest| rest.rsplit_once(", "))
        else {
            return Ok(None);
        };
        let source = self.dereferenced(receiver.clone())?;
        if let (Some(ty), Some(_), None) = (Type::named(wanted), self.scalar(&source), self.peek(&receiver)) {
            let number = self.read(&source).and_then(|value| self.number(value))?;
            return Ok(self.tried(&number, &ty));
        }
        let count = Type::length_in_name(wanted);
        let (Some(count), true) = (count, result.ends_with("::TryFromSliceError>") && self.is_sequence(&source)) else {
            return Ok(None);
        };
        let fits = self.length(&source).map(|length| self.test(Op::Eq, &length, &size(count)))?;
        let ok = |this: &mut Self| {
            let array = this.part(source, &size(0), size(count));
            let array = if wanted.starts_with('&') {
                Value::reference(array, wanted.starts_with("&mut "))
            } else {
                this.read(&array)?
            };
            Ok(Value::optional(Kind::Result, truth(true), array))
        };
        self.branch(&fits, ok, |_| Ok(Value::tagged(Kind::Result, truth(false)))).map(Some)
    }

    fn iterator_over(&mut self, receiver: Place) -> Result<Option<Rc<Iter>>> {
        if matches!(
            self.peek(&receiver),
            Some((Pointer::Box | Pointer::Resident | Pointer::Counted | Pointer::Other, _))
        ) {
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
        if known.belongs_to(&[Owner::Vec]) && known.belongs_to(&[Owner::Lent]) {
            let Some(holder) = self.vector_holder(&receiver) else { return self.dereferenced(receiver).map(|_| None) };
            return self.values(&method.args).and_then(|args| self.stack_method(holder, name, &args));
        }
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
            (Some(Kind::Text), ..) => self.text_method(subject, name),
            (Some(Kind::Option | Kind::Result), ..) => self.option_method(subject, name, args),
            (Some(Kind::Ordering), ..) => self.ordering_method(&subject, name, args),
            (Some(_), "cmp", [other]) => self.compare(Value::reference(subject, false), other.clone()).map(Some),
            (Some(_), "min" | "max", [other]) => {
                let (own, op) = (self.read(&subject)?, if name == "min" { Op::Min } else { Op::Max });
                self.extreme(op, own, other.clone()).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn method_of_iterator(&mut self, method: &Method, receiver: Place, known: &Known) -> Result<Option<Value>> {
        let subject = self.dereferenced(receiver.clone())?;
        let kind = self.kind(&subject)?;
        let is_range = matches!(kind, Some(Kind::Range { .. }));
        if let (true, "contains", [item]) = (is_range, known.name, &method.args[..]) {
            return self.value(item).and_then(|item| self.range_contains(subject, &item)).map(Some);
        }
        if let (true, "start" | "end") = (is_range, known.name) {
            return self.field(subject, known.name).map(|bound| Some(Value::reference(bound, false)));
        }
        if kind == Some(Kind::Lockstep) {
            let (zip, args) = (self.read(&subject)?, self.values(&method.args)?);
            return self.lockstep_method(zip, known.name, args);
        }
        let is_own = self.own_next(&subject)?.is_some();
        if !(is_range
            || is_own
            || matches!(kind, Some(Kind::Items(_)))
            || matches!(subject, Place::Fixed(Value::Iter(_))))
        {
            return Ok(None);
        }
        let is_lent =
            self.peek(&receiver).is_some() || (known.receiver != Receiver::Value && is_place(&method.receiver));
        let iterable = if is_lent && known.receiver != Receiver::Shared {
            Value::reference(subject, true)
        } else {
            self.read(&subject)?
        };
        if known.name == "by_ref" {
            return Ok(Some(iterable));
        }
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
            // The clone cannot leave the region, so nothing sees the count change.
            Some((Pointer::Counted, target)) => return Ok(Value::Pointer(Pointer::Counted, target.into())),
            Some(_) => return self.unsupported("cloning a `Box` or a guard"),
            None if self.as_grid(&place).is_some_and(|grid| grid.owns_elements) => return self.duplicate(place),
            None if self.as_grid(&place).is_some() => return self.read(&place),
            None => {}
        }
        if let Some(copy) = self.cloned_by_fields(&place)? {
            return Ok(copy);
        }
        let value = self.read(&place)?;
        self.require_plain_clone(&self.local_type(&value)?)?;
        Ok(value)
    }

    /// For a struct or a tuple that may hold references or `Vec`s.
    fn cloned_by_fields(&mut self, place: &Place) -> Result<Option<Value>> {
        let (kind, fields) = match place {
            Place::Record(kind, fields) => (*kind, fields.clone()),
            Place::Fixed(Value::Record(kind, fields)) => {
                (*kind, fields.iter().map(|(name, own)| (name.clone(), Place::Fixed(own.clone()))).collect())
            }
            _ => return Ok(None),
        };
        if !(kind == Kind::Tuple
            || matches!(kind, Kind::Struct(nominal) if self.nominal(nominal).has_plain_clone && !self.nominal(nominal).needs_drop))
        {
            return Ok(None);
        }
        let fields = fields.into_iter().map(|(name, field)| Ok((name, self.cloned(field)?)));
        Ok(Some(Value::Record(kind, fields.collect::<Result<_>>()?)))
    }

    /// Fails unless cloning a value of this type is copying it.
    pub fn require_plain_clone(&self, ty: &Type) -> Result<()> {
        match ty {
            Type::Array(element, _) => self.require_plain_clone(element),
            Type::Record(record) => match record.kind {
                Kind::Struct(nominal) | Kind::Enum(nominal) if !self.nominal(nominal).has_plain_clone => self
                    .unsupported(format!(
                        "cloning a `{}`, which neither is `Copy` nor derives `Clone`",
                        self.nominal(nominal).name
                    )),
                _ => record.fields.iter().try_for_each(|field| self.require_plain_clone(&field.ty)),
            },
            _ => Ok(()),
        }
    }
}
