//! Lowers a method call, once [`resolution`](super::resolution) has said which method it is.

use super::calls::is_standard;
use super::expr::is_place;
use super::objects::names_object;
use super::resolution::{Call, Chosen};
use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::decline::Decline;
use crate::input::{Found, FunctionId, Kind, Pointer, Slot, Type};
use offload_descriptor::Method;
use offload_descriptor::methods::{Known, Owner, Receiver};

impl Lowerer<'_> {
    pub(super) fn method(&mut self, method: &Method) -> Result<Value> {
        let Slot::Method(found) = self.slot(method.found) else {
            return Err(Decline::bug("a slot holds no method").into());
        };
        let (name, argument_count) = (&*method.name, method.args.len());
        let chosen = match self.rayon_method(method)? {
            Some(known) => Some(Chosen::Library(known)),
            None => Call { name, argument_count, found, functions: &self.input.functions }.choose(),
        };
        // The receiver comes first even so, for it may hold the better reason.
        let is_mutable = chosen.is_some_and(Chosen::borrows_mutably);
        let receiver = self.place_for(&method.receiver, is_mutable)?;
        if is_mutable && self.pointers(&receiver).contains(&Pointer::Shared) {
            return self.unsupported(format!("the method `{name}` through a shared reference"));
        }
        let subject = receiver.clone();
        let result = match chosen {
            Some(Chosen::OfIterator(_) | Chosen::Universal) if found.conversion.is_some() => {
                let source = self.read(&receiver)?;
                found.conversion.map(|function| self.inline(function, vec![source])).transpose()?
            }
            Some(Chosen::Device(function, own)) => Some(self.device_method(method, receiver, function, own)?),
            Some(Chosen::OfObject(own)) => {
                let functions = found.dispatch.as_ref().map_or(&[][..], |dispatch| &dispatch.functions);
                Some(self.object_method(method, receiver, own, functions)?)
            }
            Some(Chosen::Library(known)) => self.library_method(method, receiver, known, found)?,
            Some(Chosen::OfIterator(known)) => self.method_of_iterator(method, receiver, known)?,
            Some(Chosen::Universal) => self.universal_method(method, receiver, found)?,
            None => match self.kind(&receiver)?.and_then(Kind::nominal).map(|nominal| &self.nominal(nominal).name) {
                Some(ty) if names_object(ty) => {
                    return self.unsupported(format!(
                        "the method `{name}` of a trait object, unless its trait has `#[offload::device]`"
                    ));
                }
                _ => None,
            },
        };
        if let Some(value) = result {
            return Ok(value);
        }
        let owner = self.name_of_owner(subject).ok().flatten();
        self.unsupported(unknown(name, owner, found))
    }

    /// The full name of the receiver's type, if that is a struct or an enum.
    fn name_of_owner(&mut self, receiver: Place) -> Result<Option<String>> {
        Ok(match self.dereferenced(receiver)? {
            Place::Opaque(_, ty) => Some(ty),
            subject => self.kind(&subject)?.and_then(Kind::nominal).map(|nominal| self.nominal(nominal).name.clone()),
        })
    }

    /// rayon's methods are known by what they return.
    fn rayon_method(&self, method: &Method) -> Result<Option<&'static Known>> {
        let known = Known::all(&method.name, method.args.len()).find(|known| known.belongs_to(&[Owner::Rayon]));
        let (Some(known), Some(slot)) = (known, method.result) else { return Ok(None) };
        Ok(self.is_struct_from(self.slot_type(slot)?, "rayon::").then_some(known))
    }

    fn device_method(
        &mut self,
        method: &Method,
        receiver: Place,
        function: FunctionId,
        own: Receiver,
    ) -> Result<Value> {
        let depth = self.input.functions[function].parameters.first().map_or(0, Type::pointer_depth);
        let subject = self.followed_to(receiver, depth.saturating_sub(usize::from(own != Receiver::Value)))?;
        let receiver = match (own, subject) {
            (Receiver::Value, subject) => self.read(&subject)?,
            (Receiver::Mutable, Place::Fixed(temporary)) if !is_place(&method.receiver) => {
                Value::reference(self.variable(temporary, "")?, true)
            }
            (_, subject) => Value::reference(subject, own == Receiver::Mutable),
        };
        let args = self.values(&method.args)?;
        self.inline_method(function, Some(receiver), args)
    }
}

/// What completes "offload does not support …" for a method that was not chosen, or that has no lowering.
fn unknown(name: &str, owner: Option<String>, found: &Found) -> String {
    if found.methods.is_empty() {
        return match owner.filter(|owner| !owner.is_empty()) {
            Some(owner) if !is_standard(&owner) => format!(
                "the method `{name}` of `{owner}`; if it is yours, put `#[offload::device]` on its `impl`, and \
                 `#[derive(offload::Element)]` on the type unless that has it"
            ),
            Some(owner) => format!("the method `{name}` of `{owner}`"),
            None => format!("the method `{name}` here"),
        };
    }
    format!("the method `{name}` here, which may not be the device method of that name; if it is, call it by its path")
}
