//! Iterators that keep a state as the region runs: those in a `mut` variable, and the user's own.

use super::drive::Sink;
use super::open_ranges::is_open;
use super::{Iter, Length};
use crate::input::{FunctionId, Kind, Pointer};
use crate::ir::{Op, VarId};
use crate::lower::language::emit::size;
use crate::lower::language::loops::Range;
use crate::lower::language::value::{Place, Value};
use crate::lower::language::{Lowerer, Result};
use std::rc::Rc;

/// Whether a loop over it leaves it at the next item.
fn advances(iter: &Iter) -> bool {
    match iter {
        Iter::Map(inner, _) | Iter::Filter(inner, _) | Iter::Copied(inner) => advances(inner),
        other => matches!(other, Iter::Cursor(..) | Iter::Own(..)),
    }
}

impl<'a> Lowerer<'a> {
    /// For a variable that may be advanced. An iterator that cannot be is left as it is.
    pub fn with_cursor(&mut self, iter: Rc<Iter>) -> Result<Rc<Iter>> {
        let (_, has_length) = self.apart(|this| Ok(matches!(this.iter_length(&iter)?, Length::Exact(_))))?;
        Ok(Rc::new(match &*iter {
            _ if has_length == Some(true) && !iter.any(is_open) => {
                Iter::Cursor(iter, self.new_variable("iter_position", &size(0)))
            }
            Iter::Map(inner, function) => Iter::Map(self.with_cursor(inner.clone())?, function.clone()),
            Iter::Filter(inner, predicate) => Iter::Filter(self.with_cursor(inner.clone())?, predicate.clone()),
            Iter::Copied(inner) => Iter::Copied(self.with_cursor(inner.clone())?),
            _ => return Ok(iter),
        }))
    }

    /// What is left of an iterator that is moved out of its variable, with positions again.
    pub(super) fn rest_of(&mut self, iter: &Rc<Iter>) -> Rc<Iter> {
        if let Iter::Cursor(inner, position) = &**iter {
            Iter::Skip(inner.clone(), self.get(*position)).into()
        } else {
            iter.clone()
        }
    }

    /// The device function that is `Iterator::next` for the struct in this place.
    pub fn own_next(&mut self, place: &Place) -> Result<Option<FunctionId>> {
        if self.kind(place)?.and_then(Kind::nominal).is_none() {
            return Ok(None);
        }
        self.operator("next", &[Value::reference(place.clone(), true)])
    }

    /// `into_iter` for a `&mut` to an iterator, and for the user's own types. `None` for any other value.
    pub(super) fn stateful(&mut self, value: &Value) -> Result<Option<Rc<Iter>>> {
        let place = self.dereferenced(Place::Fixed(value.clone()))?;
        let (is_lent, kind) = (matches!(value, Value::Pointer(Pointer::Mutable, _)), self.kind(&place)?);
        match (&place, self.own_next(&place)?) {
            (Place::Fixed(Value::Iter(iter)), _) if is_lent && advances(iter) => Ok(Some(iter.clone())),
            (_, Some(next)) if is_lent => Ok(Some(Iter::Own(place, next).into())),
            (_, Some(next)) if !matches!(value, Value::Pointer(..)) => {
                Ok(Some(Iter::Own(self.variable(value.clone(), "iterator")?, next).into()))
            }
            _ if matches!(place, Place::Fixed(Value::Iter(_)))
                || matches!(kind, Some(Kind::Range { .. } | Kind::Items(_))) =>
            {
                self.unsupported("advancing this kind of iterator")
            }
            _ if kind.and_then(Kind::nominal).is_none() => Ok(None),
            _ => match self.operator("into_iter", std::slice::from_ref(value))? {
                Some(function) => {
                    self.inline(function, vec![value.clone()]).and_then(|iter| self.iterate(iter)).map(Some)
                }
                None => Ok(None),
            },
        }
    }

    pub(super) fn drive_cursor(&mut self, inner: &Iter, position: VarId, sink: Sink<'_, 'a>) -> Result<()> {
        let range =
            Range { start: self.get(position), end: self.exact_length(inner)?, inclusive: false, reversed: false };
        self.range_loop(&range, &mut |this, at| {
            let next = this.wrapping(Op::Add, at, &size(1));
            this.set(position, &next);
            this.item(inner, at).and_then(|item| sink(this, item))
        })
    }

    /// `next` without a loop.
    pub(super) fn step_cursor(&mut self, inner: &Iter, position: VarId) -> Result<Value> {
        let (at, length) = (self.get(position), self.exact_length(inner)?);
        let some = |this: &mut Self| {
            this.update(position, Op::Add, &size(1));
            this.item(inner, &at).map(Value::some)
        };
        let has_more = self.test(Op::Lt, &at, &length);
        self.branch(&has_more, some, |_| Ok(Value::none()))
    }

    pub(super) fn drive_own(&mut self, state: &Place, next: FunctionId, sink: Sink<'_, 'a>) -> Result<()> {
        let mut turn = |this: &mut Self, end| {
            let item = Place::Fixed(this.inline(next, vec![Value::reference(state.clone(), true)])?);
            let item = this.by_option(&item, |_, item| Ok(item), |this| this.leave(end, Value::UNIT))?;
            sink(this, item).map(|()| Value::UNIT)
        };
        self.exit(None, |this, end| this.endless_loop(|this| turn(this, end))).map(drop)
    }
}
