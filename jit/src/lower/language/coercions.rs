//! Follows rustc's coercions of references where the expected type is known, and declines where one could be hidden.

use super::objects::object_behind;
use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::input::{Kind, Pointer, Record, Type};
use offload_descriptor::SlotId;

/// What a coercion could change about a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Indirection {
    /// The pointers on the way to the data. A `Vec` counts as the slice that it holds, since the two behave alike.
    depth: usize,
    /// Of the data, if it is a record.
    kind: Option<Kind>,
}

impl Lowerer<'_> {
    /// As [`Self::pointee`], but only looks: it writes no code and does not count as a use.
    pub fn peek<'p>(&'p self, place: &'p Place) -> Option<(Pointer, &'p Place)> {
        match place {
            Place::Fixed(Value::Pointer(kind, target)) => Some((*kind, target)),
            Place::Snapshot(kind, copy) => Some((*kind, copy)),
            Place::Holder(holder) => self.peek(&self.holders[*holder].held.content),
            Place::Either(_, both) => self.peek(&both[0]),
            _ => None,
        }
    }

    /// The pointers that lead from a place to its data, outermost first.
    pub fn pointers(&self, place: &Place) -> Vec<Pointer> {
        std::iter::successors(self.peek(place), |(_, target)| self.peek(target)).map(|(kind, _)| kind).collect()
    }

    /// Follows pointers until at most `depth` of them are left.
    pub(super) fn followed_to(&mut self, mut place: Place, depth: usize) -> Result<Place> {
        while self.pointers(&place).len() > depth
            && let Some((_, target)) = self.pointee(place.clone())?
        {
            place = target;
        }
        Ok(place)
    }

    fn indirection(&self, place: &Place) -> Indirection {
        if let Some((kind, target)) = self.peek(place) {
            let inner = self.indirection(target);
            let holds_slice = matches!(kind, Pointer::Vec | Pointer::Resident);
            return Indirection { depth: inner.depth + usize::from(!holds_slice), ..inner };
        }
        let kind = match place {
            Place::Holder(holder) => return self.indirection(&self.holders[*holder].held.content),
            Place::Either(_, both) => return self.indirection(&both[0]),
            Place::Record(kind, _) | Place::Fixed(Value::Record(kind, _)) => Some(*kind),
            Place::Memory(memory) => match &memory.ty {
                Type::Record(record) => Some(record.kind),
                _ => None,
            },
            _ => None,
        };
        Indirection { depth: 0, kind }
    }

    /// `value` where a `ty` is expected: `&Vec<T>` becomes `&[T]`, and so on.
    pub(super) fn coerced(&mut self, value: Value, ty: &Type) -> Result<Value> {
        if let (Value::Pointer(_, target), Type::Pointer(kind, _), Some(object)) = (&value, ty, object_behind(ty)) {
            return Ok(Value::Pointer(*kind, self.as_object((**target).clone(), object)?.into()));
        }
        match (value, ty) {
            (Value::Pointer(_, target), Type::Pointer(kind @ (Pointer::Shared | Pointer::Mutable), expected)) => {
                let target = self.followed_to(*target, expected.pointer_depth())?;
                let expected_kind = match expected.referent() {
                    Type::Record(record) => Some(record.kind),
                    _ => None,
                };
                // Only a struct or an enum can have a `Deref`, and generic code may see any other record as opaque.
                if self
                    .indirection(&target)
                    .kind
                    .is_some_and(|own| own.nominal().is_some() && Some(own) != expected_kind)
                {
                    return self.unsupported("a reference to a struct where its `Deref` would be used");
                }
                let target = if matches!(**expected, Type::Slice(_)) { self.unsized_array(target) } else { target };
                Ok(Value::Pointer(*kind, target.into()))
            }
            (Value::Record(kind @ (Kind::Tuple | Kind::Option | Kind::Result), fields), Type::Record(record))
                if record.kind == kind =>
            {
                let field = |(name, value): (String, Value)| {
                    let expected = record.fields.iter().find(|field| field.name == name && name != Record::TAG);
                    let Some(expected) = expected else { return Ok((name, value)) };
                    Ok((name, self.coerced(value, &expected.ty)?))
                };
                Ok(Value::Record(kind, fields.into_iter().map(field).collect::<Result<_>>()?))
            }
            (Value::Array(values), Type::Array(element, _)) => {
                values.into_iter().map(|value| self.coerced(value, element)).collect::<Result<_>>().map(Value::Array)
            }
            (Value::Number(_) | Value::Record(..), Type::Pointer(..))
            | (Value::Record(..) | Value::Pointer(..), Type::Scalar(_) | Type::Wide(_)) => {
                self.unsupported("an argument that does not fit the device function of this name")
            }
            (value, _) => self.refuse_hidden_coercion(&value).map(|()| value),
        }
    }

    /// As [`Self::coerced`], to a type that the user wrote. There is no slot for one that rustc completes.
    pub(super) fn coerced_to(&mut self, value: Value, slot: Option<SlotId>) -> Result<Value> {
        match slot {
            Some(slot) => self.coerced(value, self.slot_type(slot)?),
            None => self.refuse_hidden_coercion(&value).map(|()| value),
        }
    }

    /// Whether a coercion could change what is in a place. One reaches into a tuple only as that is made.
    pub(super) fn may_hold_reference(&self, place: &Place) -> bool {
        matches!(place, Place::Fixed(_)) || matches!(self.peek(place), Some((Pointer::Shared | Pointer::Mutable, _)))
    }

    /// For a value that is given a type of which nothing is known.
    pub(super) fn refuse_hidden_coercion(&self, value: &Value) -> Result<()> {
        self.refuse_hidden_deref(value)?;
        let is_doubled = |pointer: &Place| {
            let is_reference = matches!(self.peek(pointer), Some((Pointer::Shared | Pointer::Mutable, _)));
            is_reference && self.indirection(pointer).depth > 1
        };
        if pointers_in(value).iter().any(is_doubled) {
            return self.unsupported("a reference to a pointer, where the type that it becomes is not written out");
        }
        Ok(())
    }

    /// Fails for a reference that a `Deref` of the user's may have turned into another.
    pub(super) fn refuse_hidden_deref(&self, value: &Value) -> Result<()> {
        for pointer in pointers_in(value) {
            if let Some(Kind::Struct(nominal)) = self.indirection(&pointer).kind
                && self.input.nominals[nominal].has_deref
            {
                let name = &self.input.nominals[nominal].name;
                return self.unsupported(format!("a reference to a `{name}` where its `Deref` might be used"));
            }
        }
        Ok(())
    }

    /// Fails unless values that rustc has given one type had it all along.
    pub fn require_alike<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Result<()> {
        let mut first: Vec<Indirection> = Vec::new();
        for value in values {
            let own: Vec<_> = pointers_in(value).iter().map(|pointer| self.indirection(pointer)).collect();
            if first.iter().zip(&own).any(|(expected, own)| expected != own) {
                return self.unsupported("references of different types, of which one is coerced to the other");
            }
            if first.is_empty() {
                first = own;
            }
        }
        Ok(())
    }
}

/// The pointers that a value is or holds.
fn pointers_in(value: &Value) -> Vec<Place> {
    match value {
        Value::Pointer(..) => vec![Place::Fixed(value.clone())],
        Value::Record(_, fields) => fields.iter().flat_map(|(_, field)| pointers_in(field)).collect(),
        Value::Array(values) => values.iter().flat_map(pointers_in).collect(),
        Value::Repeat(element, _) => pointers_in(element),
        _ => Vec::new(),
    }
}
