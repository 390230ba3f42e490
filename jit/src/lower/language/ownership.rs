//! What moving and copying mean for closures, and for the caller's values that have destructors.

use super::value::{Place, Value};
use super::{Frame, Lowerer, Result};
use crate::input::{Kind, Pointer};
use offload_descriptor::{Closure, LocalId, OuterId, Role};

impl Lowerer<'_> {
    pub(super) fn closure(&mut self, closure: &Closure) -> Result<Value> {
        closure.moved_outers.iter().try_for_each(|&outer| self.require_movable(outer))?;
        let mut frame = self.frame.clone();
        for &local in &closure.moved_locals {
            self.take_copy(&mut frame, local)?;
        }
        Ok(Value::Closure((closure.clone(), frame).into()))
    }

    /// Gives a variable in a closure's frame a place of its own.
    fn take_copy(&mut self, frame: &mut Frame, local: LocalId) -> Result<()> {
        frame.locals[local] = match frame.locals[local].clone() {
            Some(Place::Fixed(value)) => Some(Place::Fixed(self.with_own_state(value)?)),
            Some(place) => {
                let value = self.read(&place).and_then(|value| self.with_own_state(value))?;
                Some(self.variable(value, &self.source_of(frame).0.locals[local])?)
            }
            None => None,
        };
        Ok(())
    }

    /// A value that was copied or moved out of a variable: each `move` closure in it goes on from its own state.
    pub(super) fn with_own_state(&mut self, value: Value) -> Result<Value> {
        Ok(match value {
            Value::Closure(original) => {
                let (closure, mut frame) = (*original).clone();
                for &local in &closure.moved_locals {
                    // A closure with a `Vec` or a `&mut` in it can only be moved.
                    let is_owner = frame.locals[local].as_ref().is_some_and(|place| {
                        matches!(place, Place::Holder(_)) && !matches!(self.peek(place), Some((Pointer::Shared, _)))
                    });
                    if !is_owner {
                        self.take_copy(&mut frame, local)?;
                    }
                }
                Value::Closure((closure, frame).into())
            }
            Value::Record(kind, fields) => {
                let fields = fields.into_iter().map(|(name, field)| Ok((name, self.with_own_state(field)?)));
                Value::Record(kind, fields.collect::<Result<_>>()?)
            }
            Value::Array(values) => {
                Value::Array(values.into_iter().map(|value| self.with_own_state(value)).collect::<Result<_>>()?)
            }
            Value::Repeat(element, _) if matches!(*element, Value::Closure(_)) => {
                return self.unsupported("an array of copies of a closure");
            }
            other => other,
        })
    }

    /// A `move` closure uses the caller's value in place of a copy, so nothing may change it or wait for its end.
    fn require_movable(&mut self, moved: OuterId) -> Result<()> {
        let (place, outers) = (self.outer(moved)?, &self.source().0.outers);
        let lies_in = |part: OuterId, whole: OuterId| outers[part].within.iter().any(|(id, _)| *id == whole);
        let overlaps = |other: OuterId| other == moved || lies_in(other, moved) || lies_in(moved, other);
        let is_changed = outers.iter_enumerated().any(|(other, outer)| overlaps(other) && outer.role != Role::Shared);
        let is_copied = matches!(self.peek(&place), None | Some((Pointer::Shared, _)));
        let name = &outers[moved].name;
        if is_changed && is_copied {
            return self.unsupported(format!("a `move` closure that takes `{name}`, which the region changes"));
        }
        self.refuse_destructor(&place)
    }

    /// Fails if dropping a value may do more than free memory: a region that moves one would have to drop it.
    pub(super) fn refuse_destructor(&self, place: &Place) -> Result<()> {
        let refusal = || {
            self.unsupported(
                "moving a guard, an `Rc`, an `Arc`, a trait object or a struct with a destructor; borrow it",
            )
        };
        match place {
            Place::Holder(holder) => self.refuse_destructor(&self.holders[*holder].held.content),
            Place::Fixed(Value::Pointer(Pointer::Shared | Pointer::Mutable, _)) => Ok(()),
            Place::Fixed(Value::Pointer(Pointer::Counted | Pointer::Other, _)) | Place::Record(Kind::Object, _) => {
                refusal()
            }
            Place::Fixed(Value::Pointer(_, owned)) => self.refuse_destructor(owned),
            Place::Either(_, both) => both.iter().try_for_each(|place| self.refuse_destructor(place)),
            Place::Slice(slice) => self.refuse_destructor(&slice.whole),
            Place::Rows(rows)
                if rows.inner.iter().any(|(kind, _)| matches!(kind, Pointer::Counted | Pointer::Other)) =>
            {
                refusal()
            }
            Place::Columns(columns) => self.refuse_destructor(&columns.element),
            Place::Record(kind, fields) => match kind.nominal().map(|nominal| self.nominal(nominal)) {
                Some(facts) if facts.needs_drop => refusal(),
                // Such a type has no destructor anywhere.
                Some(facts) if !facts.is_complete => Ok(()),
                _ if *kind == Kind::Partial => Ok(()),
                _ => fields.iter().try_for_each(|(_, field)| self.refuse_destructor(field)),
            },
            Place::Opaque(..) => self.unusable(place),
            _ => Ok(()),
        }
    }
}
