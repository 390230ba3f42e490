//! Trait objects. Each is a record with a tag and a field for each type that it may hold, and a call is a branch on the tag.

use super::emit::integer;
use super::signatures::Signature;
use super::value::{Number, Place, Value};
use super::{Lowerer, Result};
use crate::input::{FunctionId, Kind, Pointer, Record, Type};
use crate::ir::{Op, Scalar};
use offload_descriptor::Method;
use offload_descriptor::methods::Receiver;

impl Lowerer<'_> {
    /// `place` as a trait object of this type. rustc follows no pointer to make one.
    pub(super) fn as_object(&mut self, place: Place, object: &Record) -> Result<Place> {
        if self.peek(&place).is_none() && self.kind(&place)? == Some(Kind::Object) {
            return Ok(place);
        }
        let own = self.apart(|this| this.signature(place.clone()))?.1.flatten();
        let variants = object.fields.iter().filter_map(|field| Some((Record::object_tag(&field.name)?, field)));
        let alike: Vec<_> = variants.filter(|(_, field)| own.is_some() && Signature::of(&field.ty) == own).collect();
        let [(tag, field)] = alike[..] else { return self.unsupported("making a trait object of this value") };
        let tag = Place::Fixed(integer(Scalar::U32, tag.into()).into());
        Ok(Place::Record(Kind::Object, vec![(Record::TAG.into(), tag), (field.name.clone(), place)]))
    }

    /// `functions`: what the method is for the type with each tag.
    pub(super) fn object_method(
        &mut self,
        method: &Method,
        receiver: Place,
        own: Receiver,
        functions: &[(u32, FunctionId)],
    ) -> Result<Value> {
        let object = self.dereferenced(receiver)?;
        if self.kind(&object)? != Some(Kind::Object) {
            return self.unsupported("a trait object that is made where its type is not written out");
        }
        let (tag, args) = (self.tag(&object)?, self.values(&method.args)?);
        let mut arms = Vec::new();
        for &(variant, function) in functions {
            let Some(value) = self.optional_field(object.clone(), &Record::object_field(variant))? else { continue };
            arms.push((variant, function, Value::reference(value, own == Receiver::Mutable)));
        }
        if arms.is_empty() {
            return self.unsupported(format!(
                "the method `{}` of a type whose `impl` lacks `#[offload::device]`",
                method.name
            ));
        }
        self.call_by_tag(&tag, &arms, &args)
    }

    /// For any other tag, the region runs as written.
    fn call_by_tag(&mut self, tag: &Number, arms: &[(u32, FunctionId, Value)], args: &[Value]) -> Result<Value> {
        let Some(((variant, function, receiver), others)) = arms.split_first() else { return self.give_up() };
        let is_it = self.test(Op::Eq, tag, &integer(tag.ty, (*variant).into()));
        let call = |this: &mut Self| this.inline_method(*function, Some(receiver.clone()), args.to_vec());
        self.branch(&is_it, call, |this| this.call_by_tag(tag, others, args))
    }

    /// What the first `Box`, `Rc` or `Arc` behind any references points to, with its kind.
    pub fn behind_owner(&mut self, place: Place) -> Result<Option<(Pointer, Place)>> {
        match self.pointee(place)? {
            Some((Pointer::Shared | Pointer::Mutable, target)) => self.behind_owner(target),
            other => Ok(other.filter(|(kind, _)| matches!(kind, Pointer::Box | Pointer::Counted))),
        }
    }
}

/// The object behind a reference to one.
pub fn object_behind(ty: &Type) -> Option<&Record> {
    let Type::Pointer(Pointer::Shared | Pointer::Mutable, target) = ty else { return None };
    if let Type::Record(record @ Record { kind: Kind::Object, .. }) = &**target { Some(record) } else { None }
}

/// Whether a type with this name is a trait object, or a pointer to one.
pub fn names_object(name: &str) -> bool {
    ["", "&", "&mut ", "alloc::boxed::Box<", "alloc::rc::Rc<", "alloc::sync::Arc<"]
        .iter()
        .any(|pointer| name.strip_prefix(pointer).is_some_and(|rest| rest.starts_with("dyn ")))
}
