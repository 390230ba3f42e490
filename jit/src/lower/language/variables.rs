//! How values move between places, and how references and fields are followed.

use super::calls::is_standard;
use super::objects::names_object;
use super::value::{Number, PAYLOAD, Place, Value, find};
use super::{Lowerer, Result};
use crate::decline::{Cause, Obstacle};
use crate::input::{Kind, Pointer, Record, Type};
use crate::ir::{Const, Operand, Scalar};

impl Lowerer<'_> {
    pub fn read(&mut self, place: &Place) -> Result<Value> {
        Ok(match place {
            Place::Var(var) => self.get(*var).into(),
            Place::Record(kind, fields) => {
                self.require_whole(*kind, "moving")?;
                let field = |(name, field): &(String, Place)| {
                    Ok((name.clone(), if name == Record::TAG { self.tag(place)?.into() } else { self.read(field)? }))
                };
                Value::Record(*kind, fields.iter().map(field).collect::<Result<_>>()?)
            }
            Place::Memory(memory) => self.load(memory)?,
            Place::Slice(slice) if slice.length.as_constant().is_some() => Value::Array(self.elements(place)?),
            Place::Slice(_) | Place::Rows(_) | Place::Columns(_) | Place::Items(_) => {
                return self.unsupported("moving a slice, or an array of `Vec`s");
            }
            Place::Grid(..) | Place::View(_) => Value::Stored(place.clone().into()),
            Place::Holder(holder) => {
                self.refuse_destructor(place)?;
                let content = self.move_out(*holder)?;
                self.read(&content)?
            }
            Place::Either(condition, both) => {
                self.branch(condition, |this| this.read(&both[0]), |this| this.read(&both[1]))?
            }
            Place::Snapshot(kind, copy) => Value::Pointer(*kind, Place::Fixed(self.read(copy)?).into()),
            Place::Fixed(value) => value.clone(),
            Place::Room(..) | Place::Opaque(..) => return self.unusable(place),
        })
    }

    /// Fails for a struct with fields that regions cannot see, or with a destructor.
    fn require_whole(&self, kind: Kind, action: &str) -> Result<()> {
        if kind == Kind::Partial {
            return self.unsupported(
                "using the whole of a value whose fields are not all known here; use its fields one by one",
            );
        }
        let Some(nominal) = kind.nominal() else { return Ok(()) };
        let facts = &self.input.nominals[nominal];
        if facts.needs_drop || (!facts.is_complete && action != "moving") {
            return self.unsupported(format!("{action} a whole `{}`", facts.name));
        }
        Ok(())
    }

    pub fn unusable<T>(&self, place: &Place) -> Result<T> {
        match place {
            Place::Opaque(name, ty) if names_object(ty) => self.unsupported(format!(
                "the trait object in `{name}`, unless its trait has `#[offload::device]` and the region calls its methods"
            )),
            Place::Opaque(name, ty) => {
                let known = self.input.nominals.position(|nominal| nominal.name == *ty && nominal.is_complete);
                let obstacle = match known {
                    _ if is_standard(ty) => Obstacle::Standard,
                    Some(own) if self.input.outers.iter().any(|outer| outer.nesting_of(own) > 1) => Obstacle::Recursive,
                    Some(_) => Obstacle::Use,
                    None => Obstacle::Underived,
                };
                Err(Cause::Type { name: name.clone(), ty: ty.clone(), obstacle }.at(self.span).into())
            }
            Place::Room(..) => self.unsupported("reading a `Vec` that the region has assigned to an outer variable"),
            _ => self.unsupported("this use of this kind of value"),
        }
    }

    /// The number that a value is or refers to.
    pub fn number(&mut self, value: Value) -> Result<Number> {
        let place = self.dereferenced(Place::Fixed(value))?;
        match self.read(&place)? {
            Value::Number(number) => Ok(number),
            _ => self.unsupported("this operation on anything but numbers"),
        }
    }

    pub fn assign(&mut self, place: &Place, value: Value) -> Result<()> {
        match (place, value) {
            (Place::Var(var), Value::Number(number)) if self.region.vars[*var].ty == number.ty => {
                self.set(*var, &number);
                Ok(())
            }
            (Place::Record(_, fields), _) if matches!(find(fields, Record::TAG), Some(Place::Memory(_))) => {
                self.unsupported("assigning to an enum of the caller's that holds references or `Vec`s")
            }
            (Place::Record(own, _), Value::Record(kind, fields)) if *own == kind => {
                self.require_whole(kind, "overwriting")?;
                self.assign_fields(place, kind, fields)
            }
            (Place::Memory(memory), value) => self.store(memory, value),
            (Place::Either(condition, both), value) => {
                let into =
                    |at: usize, value| move |this: &mut Self| this.assign(&both[at], value).map(|()| Value::UNIT);
                self.branch(condition, into(0, value.clone()), into(1, value)).map(drop)
            }
            (Place::Snapshot(_, copy), Value::Pointer(_, target)) => {
                let value = self.read(&target)?;
                self.assign(copy, value)
            }
            (Place::Holder(holder), value) => self.assign_holder(*holder, value),
            (Place::Room(path, ty), value @ (Value::Pointer(..) | Value::Stored(_))) if ty.plain_size().is_none() => {
                self.hand_over_table(path, ty, value)
            }
            (Place::Room(path, element), Value::Pointer(Pointer::Vec, elements)) => {
                self.hand_over(path, element, *elements)
            }
            (Place::Fixed(Value::Pointer(Pointer::Vec, _)) | Place::Grid(..), value) => {
                self.overwrite_container(place, value)
            }
            (Place::Opaque(..), _) => self.unusable(place),
            _ => self.unsupported("assigning this kind of value"),
        }
    }

    pub(super) fn assign_fields(&mut self, place: &Place, kind: Kind, fields: Vec<(String, Value)>) -> Result<()> {
        // A reference in a `None` may point anywhere.
        let guard = match (kind, find(&fields, Record::TAG)) {
            (Kind::Option, Some(Value::Number(is_some))) => Some(is_some.clone()),
            _ => None,
        };
        for (name, value) in fields {
            let field = self.field(place.clone(), &name)?;
            match guard.as_ref().filter(|_| value.holds_pointer()) {
                Some(is_some) => self.when(is_some, |this| this.assign(&field, value))?,
                None => self.assign(&field, value)?,
            }
        }
        Ok(())
    }

    /// A place that can take `value` and others of its type.
    pub fn place_like(&mut self, value: &Value, name: &str) -> Result<Place> {
        Ok(match value {
            Value::Number(number) => {
                let var = self.region.new_var(name, number.ty);
                if number.is_wide {
                    self.wide_variables.insert(var);
                }
                Place::Var(var)
            }
            Value::Record(kind, fields) => {
                let places = fields
                    .iter()
                    .map(|(field, value)| Ok((field.clone(), self.place_like(value, &field_name(name, field))?)));
                Place::Record(*kind, places.collect::<Result<_>>()?)
            }
            Value::Array(_) | Value::Repeat(..) | Value::Stored(_) => Place::Memory(self.local_like(value, name)?),
            Value::Pointer(kind @ (Pointer::Shared | Pointer::Counted), target) => {
                match self.apart(|this| this.read(target))?.1 {
                    Some(value) => Place::Snapshot(*kind, self.place_like(&value, name)?.into()),
                    None => return self.unusable(target),
                }
            }
            _ => {
                return self
                    .unsupported("a variable whose `&mut`, `Vec`, iterator or closure changes as the region runs");
            }
        })
    }

    /// A mutable place that starts with `value`.
    pub fn variable(&mut self, value: Value, name: &str) -> Result<Place> {
        match value {
            Value::Record(kind, fields) if find(&fields, Record::TAG).is_none() => {
                let places = fields
                    .into_iter()
                    .map(|(field, value)| Ok((field.clone(), self.variable(value, &field_name(name, &field))?)));
                Ok(Place::Record(kind, places.collect::<Result<_>>()?))
            }
            Value::Iter(iter) => self.with_cursor(iter).map(|iter| Place::Fixed(Value::Iter(iter))),
            Value::Closure(_) | Value::Function(_) | Value::Adapted(_) => Ok(Place::Fixed(value)),
            Value::Stored(ref grid) if matches!(**grid, Place::Grid(..) | Place::View(_)) => {
                Ok(self.new_holder((**grid).clone(), None))
            }
            Value::Pointer(kind, ref target)
                if !matches!(kind, Pointer::Shared | Pointer::Counted) || !self.is_small(target) =>
            {
                Ok(self.new_holder(Place::Fixed(value), None))
            }
            _ => {
                let place = self.place_like(&value, name)?;
                self.assign(&place, value)?;
                Ok(place)
            }
        }
    }

    /// Whether the place holds a number or a struct of plain data.
    fn is_small(&self, place: &Place) -> bool {
        match place {
            Place::Memory(memory) => !matches!(memory.ty, Type::Slice(_) | Type::Array(..)),
            Place::Var(_) | Place::Fixed(Value::Number(_)) => true,
            Place::Fixed(record @ Value::Record(kind, _)) => !record.holds_pointer() && *kind != Kind::Text,
            Place::Record(Kind::Object, variants) => variants.iter().all(|(_, place)| self.is_small(place)),
            Place::Either(_, both) => both.iter().all(|place| self.is_small(place)),
            _ => false,
        }
    }

    /// The place of `let name = value`.
    pub(super) fn bind(&mut self, value: Value, name: &str, mutable: bool) -> Result<Place> {
        if mutable {
            return self.variable(value, name);
        }
        if let Value::Number(Number { operand: Operand::Var(var), .. }) = value
            && self.region.vars[var].name.is_empty()
        {
            self.region.vars[var].name = name.into();
        }
        Ok(Place::Fixed(value))
    }

    /// What a place holds now, with no wrapper that stands for another place.
    pub fn settled(&mut self, place: Place) -> Result<Place> {
        match place {
            Place::Holder(holder) => self.content(holder).and_then(|content| self.settled(content)),
            Place::Fixed(Value::Stored(place)) => Ok(*place),
            Place::Snapshot(..) => self.read(&place).map(Place::Fixed),
            Place::Opaque(..) | Place::Room(..) => self.unusable(&place),
            other => Ok(other),
        }
    }

    /// If the place holds a pointer: its kind, and what it points to.
    pub fn pointee(&mut self, place: Place) -> Result<Option<(Pointer, Place)>> {
        Ok(match self.settled(place)? {
            Place::Fixed(Value::Pointer(kind, target)) => Some((kind, *target)),
            Place::Either(condition, both) => {
                let [first, second] = (*both).map(|place| self.pointee(place));
                first?.zip(second?).map(|((kind, first), (_, second))| (kind, Place::either(&condition, first, second)))
            }
            _ => None,
        })
    }

    /// Follows every pointer.
    pub fn dereferenced(&mut self, place: Place) -> Result<Place> {
        match self.settled(place)? {
            Place::Fixed(Value::Pointer(_, target)) => self.dereferenced(*target),
            Place::Either(condition, both) => self.in_both(&condition, *both, Self::dereferenced),
            other => Ok(other),
        }
    }

    /// Takes the same step, which must touch no memory, from each of two alternatives.
    pub fn in_both(
        &mut self,
        condition: &Number,
        [first, second]: [Place; 2],
        mut step: impl FnMut(&mut Self, Place) -> Result<Place>,
    ) -> Result<Place> {
        Ok(Place::either(condition, step(self, first)?, step(self, second)?))
    }

    pub fn optional_field(&mut self, base: Place, name: &str) -> Result<Option<Place>> {
        Ok(match self.dereferenced(base)? {
            Place::Record(_, fields) => find(&fields, name).cloned(),
            Place::Fixed(Value::Record(_, fields)) => find(&fields, name).cloned().map(Place::Fixed),
            Place::Memory(memory) => memory.field(name).map(Place::Memory),
            Place::Either(condition, both) => match (*both).map(|place| self.optional_field(place, name)) {
                [Ok(Some(first)), Ok(Some(second))] => Some(Place::either(&condition, first, second)),
                [first, second] => first?.or(second?).filter(|_| name == PAYLOAD || name.contains('.')),
            },
            _ => None,
        })
    }

    pub fn field(&mut self, base: Place, name: &str) -> Result<Place> {
        match (self.optional_field(base.clone(), name)?, self.kind(&base)?) {
            (Some(field), _) => Ok(field),
            (None, Some(Kind::Struct(nominal)))
                if self.nominal(nominal).inner_field.as_ref().is_some_and(|inner| inner != name) =>
            {
                let inner = self.field(base, self.nominal(nominal).inner_field.as_deref().unwrap_or_default())?;
                self.field(inner, name)
            }
            (None, Some(Kind::Struct(nominal))) if !self.input.nominals[nominal].is_complete => {
                self.unusable(&Place::Opaque(format!(".{name}"), self.input.nominals[nominal].name.clone()))
            }
            _ => self.unsupported(format!("the field `{name}` here")),
        }
    }

    /// `base.name` as the user wrote it, which goes through a `Deref` where the struct's own field is private.
    pub(super) fn visible_field(&mut self, base: Place, name: &str) -> Result<Place> {
        if let Some(Kind::Struct(nominal)) = self.kind(&base)? {
            let body = self.frame.function.and_then(|function| self.input.functions[function].body.as_ref().ok());
            let here = format!("{}::", body.map_or(&self.input.module, |body| &body.module));
            let is_hidden =
                |(field, module): &(String, String)| field == name && !here.starts_with(&format!("{module}::"));
            if self.input.nominals[nominal].private_fields.iter().any(is_hidden) {
                return self.unsupported(format!("the field `{name}`, which may be reached through a `Deref`"));
            }
        }
        self.field(base, name)
    }

    /// The type of the number in a place, if it holds one.
    pub fn scalar(&self, place: &Place) -> Option<Scalar> {
        self.number_type(place)?.scalar()
    }

    /// As [`Self::scalar`], but tells `u64` from `usize`.
    pub(super) fn number_type(&self, place: &Place) -> Option<Type> {
        match place {
            Place::Var(var) if self.wide_variables.contains(var) => Some(Type::Wide(self.region.vars[*var].ty)),
            Place::Var(var) => Some(Type::Scalar(self.region.vars[*var].ty)),
            Place::Fixed(Value::Number(number)) => Some(number.rust_type()),
            Place::Memory(memory) => memory.ty.scalar().map(|_| memory.ty.clone()),
            Place::Either(_, both) => self.number_type(&both[0]),
            _ => None,
        }
    }

    /// The kind of the record that a place holds or refers to.
    pub fn kind(&mut self, place: &Place) -> Result<Option<Kind>> {
        Ok(match self.dereferenced(place.clone())? {
            Place::Record(kind, _) | Place::Fixed(Value::Record(kind, _)) => Some(kind),
            Place::Memory(memory) => {
                if let Type::Record(record) = &memory.ty {
                    Some(record.kind)
                } else {
                    None
                }
            }
            Place::Either(_, both) => self.kind(&both[0])?,
            _ => None,
        })
    }

    /// The tag of an enum; of an `Option` or a `Result`, as a `bool`.
    pub fn tag(&mut self, place: &Place) -> Result<Number> {
        let field = self.field(place.clone(), Record::TAG)?;
        let tag = self.read(&field).and_then(|tag| self.number(tag))?;
        Ok(if self.kind(place)?.is_some_and(Kind::is_optional) { self.is_some(&tag) } else { tag })
    }

    /// Some value of the type, if regions can hold one.
    pub fn zero(&self, ty: &Type) -> Option<Value> {
        Some(match ty {
            Type::Scalar(scalar) | Type::Wide(scalar) => Number::from(Const::zero(*scalar)).typed(ty).into(),
            Type::Array(element, length) => Value::Repeat(self.zero(element)?.into(), *length),
            Type::Pointer(kind @ (Pointer::Shared | Pointer::Counted), target) => {
                Value::Pointer(*kind, Place::Fixed(self.zero(target)?).into())
            }
            Type::Record(Record { kind: Kind::Option, fields, .. }) => {
                Value::option(Const::zero(Scalar::Bool).into(), self.zero(&fields.last()?.ty)?)
            }
            Type::Record(Record { kind: kind @ (Kind::Result | Kind::Enum(_) | Kind::Object), fields, .. }) => {
                let field = |field: &crate::input::Field| match &*field.name {
                    Record::TAG if *kind == Kind::Result => {
                        Some((field.name.clone(), Number::from(Const::from(false)).into()))
                    }
                    _ => Some((field.name.clone(), self.zero(&field.ty)?)),
                };
                Value::Record(*kind, fields.iter().filter_map(field).collect())
            }
            Type::Record(Record { kind: Kind::Struct(nominal), .. }) if !self.input.nominals[*nominal].is_complete => {
                return None;
            }
            Type::Record(Record { kind, fields, .. }) => Value::Record(
                *kind,
                fields.iter().map(|field| Some((field.name.clone(), self.zero(&field.ty)?))).collect::<Option<_>>()?,
            ),
            _ => return None,
        })
    }
}

fn field_name(whole: &str, field: &str) -> String {
    if whole.is_empty() { String::new() } else { format!("{whole}.{}", field.trim_start_matches('#')) }
}
