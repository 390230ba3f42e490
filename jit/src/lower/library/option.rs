//! The methods of `Option` and `Result`.

use crate::input::{Kind, Record};
use crate::lower::language::emit::{integer, truth};
use crate::lower::language::value::{PAYLOAD, Place, Value};
use crate::lower::language::{Lowerer, Result};

impl Lowerer<'_> {
    /// `some` on the payload if there is one, and else `none`.
    pub fn by_option(
        &mut self,
        option: &Place,
        some: impl FnOnce(&mut Self, Value) -> Result<Value>,
        none: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let Some(payload) = self.optional_field(option.clone(), PAYLOAD)? else { return none(self) };
        let is_some = self.tag(option)?;
        self.branch(&is_some, |this| this.read(&payload).and_then(|payload| some(this, payload)), none)
    }

    pub(super) fn option_method(&mut self, option: Place, name: &str, args: Vec<Value>) -> Result<Option<Value>> {
        let payload = |_: &mut Self, payload| Ok(payload);
        let kind = self.kind(&option)?.unwrap_or(Kind::Option);
        let error = self.optional_field(option.clone(), Record::ERROR)?;
        let none = |this: &mut Self| match &error {
            Some(error) => this.read(error).map(Value::error),
            None => Ok(Value::tagged(kind, truth(false))),
        };
        let some = |payload| Value::optional(kind, truth(true), payload);
        // The function that stands in for a missing payload is given the error.
        let instead = |this: &mut Self, function: &Value| match (kind, &error) {
            (Kind::Option, _) => this.call(function, Vec::new()),
            (_, Some(error)) => this.read(error).and_then(|error| this.call(function, vec![error])),
            (_, None) => this.give_up(),
        };
        let give = |value: &Value| {
            let value = value.clone();
            move |_: &mut Self| Ok(value)
        };
        let with = |function: &Value| {
            let function = function.clone();
            move |this: &mut Self, payload| this.call(&function, vec![payload])
        };
        Ok(Some(match (name, &args[..]) {
            ("is_some" | "is_ok", []) => self.tag(&option)?.into(),
            ("is_none" | "is_err", []) => self.tag(&option).map(|is_some| self.not(&is_some))?.into(),
            ("unwrap" | "expect", _) => self.by_option(&option, payload, Self::panic)?,
            ("unwrap_or", [other]) => self.by_option(&option, payload, give(other))?,
            ("unwrap_or_else", [other]) => self.by_option(&option, payload, |this| instead(this, other))?,
            ("unwrap_or_default", []) => {
                match self.optional_field(option.clone(), PAYLOAD)?.and_then(|payload| self.scalar(&payload)) {
                    Some(ty) => self.by_option(&option, payload, give(&integer(ty, 0).into()))?,
                    None => return Ok(None),
                }
            }
            ("map", [function]) => {
                self.by_option(&option, |this, payload| with(function)(this, payload).map(some), none)?
            }
            ("map_or", [other, function]) => self.by_option(&option, with(function), give(other))?,
            ("map_or_else", [other, function]) => {
                self.by_option(&option, with(function), |this| instead(this, other))?
            }
            ("and_then", [function]) => self.by_option(&option, with(function), none)?,
            ("is_some_and" | "is_ok_and", [function]) => {
                self.by_option(&option, with(function), give(&truth(false).into()))?
            }
            ("is_none_or", [function]) => self.by_option(&option, with(function), give(&truth(true).into()))?,
            ("or", [other]) => self.by_option(&option, |_, payload| Ok(some(payload)), give(other))?,
            ("or_else", [other]) => {
                self.by_option(&option, |_, payload| Ok(some(payload)), |this| instead(this, other))?
            }
            ("map_err", [other]) => {
                self.by_option(&option, |_, payload| Ok(some(payload)), |this| instead(this, other).map(Value::error))?
            }
            ("ok", []) => self.by_option(&option, |_, payload| Ok(Value::some(payload)), |_| Ok(Value::none()))?,
            ("ok_or", [error]) => {
                let ok = |_: &mut Self, payload| Ok(Value::optional(Kind::Result, truth(true), payload));
                self.by_option(&option, ok, give(&Value::error(error.clone())))?
            }
            ("flatten", []) => self.by_option(&option, payload, none)?,
            ("zip", [other]) => {
                let pair = |this: &mut Self, first| {
                    this.by_option(
                        &Place::Fixed(other.clone()),
                        |_, second| Ok(some(Value::tuple([first, second]))),
                        none,
                    )
                };
                self.by_option(&option, pair, none)?
            }
            ("as_ref" | "as_mut", []) => match self.optional_field(option.clone(), PAYLOAD)? {
                Some(payload) => Value::option(self.tag(&option)?, Value::reference(payload, name == "as_mut")),
                None => Value::none(),
            },
            ("take", []) => self.replace(&option, Value::none())?,
            ("filter", [function]) => {
                let kept = |this: &mut Self, payload: Value| {
                    Ok(Value::option(this.holds(function, payload.clone().borrowed())?, payload))
                };
                self.by_option(&option, kept, none)?
            }
            ("copied" | "cloned", []) => {
                self.by_option(&option, |this, payload| this.copied(payload).map(Value::some), none)?
            }
            _ => return Ok(None),
        }))
    }

    /// A clone of what a reference points to.
    pub fn copied(&mut self, reference: Value) -> Result<Value> {
        match reference {
            Value::Pointer(_, target) => self.cloned(*target),
            _ => self.unsupported("copying anything but what a reference points to"),
        }
    }
}
