//! Finds the device function that implements an operator, by the types of its operands.

use super::emit::size;
use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::input::{Function, FunctionId, Kind, Origin, Pointer, Record, Type};

/// As much of a type as it takes to tell the impls of an operator apart.
#[derive(PartialEq, Eq)]
pub(super) enum Signature {
    Number(Type),
    Named(Kind),
    /// A tuple, a range or an `Option`, with its fields.
    Compound(Kind, Vec<(String, Signature)>),
    Array(Box<Signature>, u64),
    Slice(Box<Signature>),
    Pointer(Pointer, Box<Signature>),
}

impl Signature {
    /// `None` for a type that cannot be told from all others.
    pub(super) fn of(ty: &Type) -> Option<Self> {
        Some(match ty {
            Type::Scalar(_) | Type::Wide(_) => Self::Number(ty.clone()),
            Type::Record(record) if is_compound(record.kind) => {
                let fields = record.fields.iter().filter(|field| field.name != Record::TAG);
                let fields = fields.map(|field| Some((field.name.clone(), Self::of(&field.ty)?)));
                Self::Compound(record.kind, fields.collect::<Option<_>>()?)
            }
            Type::Record(record) => Self::Named(record.kind),
            Type::Array(element, length) => Self::Array(Self::of(element)?.into(), *length),
            Type::Slice(element) => Self::Slice(Self::of(element)?.into()),
            Type::Pointer(Pointer::Counted | Pointer::Other, _) | Type::Grid(..) => return None,
            Type::Pointer(kind, target) => Self::Pointer(*kind, Self::of(target)?.into()),
        })
    }
}

fn is_compound(kind: Kind) -> bool {
    matches!(kind, Kind::Tuple | Kind::Range { .. } | Kind::Option | Kind::Result | Kind::Wrapping | Kind::Items(_))
}

impl Lowerer<'_> {
    /// The device function that implements an operator for these operands.
    pub fn operator(&mut self, name: &str, args: &[Value]) -> Result<Option<FunctionId>> {
        let is_named = |function: &Function| function.is_operator && function.name == name;
        if !self.input.functions.iter().any(is_named) {
            return Ok(None);
        }
        let given = args.iter().map(|arg| self.signature(Place::Fixed(arg.clone())));
        let Some(given) = given.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let takes_them = |function: &Function| {
            function.parameters.iter().map(Signature::of).collect::<Option<Vec<_>>>().as_ref() == Some(&given)
        };
        let functions = self.input.functions.iter_enumerated();
        let mut found = functions.filter(|(_, function)| is_named(function) && takes_them(function));
        Ok(found.next().filter(|_| found.next().is_none()).map(|(id, _)| id))
    }

    /// As [`Self::operator`], for another crate's type, whose operators do with references what they do with values.
    pub fn mirrored_operator(&mut self, name: &str, args: &[Value]) -> Result<Option<(FunctionId, Vec<Value>)>> {
        let is_mirror = |function: &Function| function.origin == Origin::Mirror && function.name == name;
        if !self.input.functions.iter().any(is_mirror) {
            return Ok(None);
        }
        let mut values = Vec::new();
        for arg in args {
            values.push(if let Value::Pointer(Pointer::Shared, target) = arg {
                self.read(target)?
            } else {
                arg.clone()
            });
        }
        let function = self.operator(name, &values)?.filter(|&function| is_mirror(&self.input.functions[function]));
        Ok(function.map(|function| (function, values)))
    }

    pub(super) fn signature(&mut self, place: Place) -> Result<Option<Signature>> {
        if let Some((kind, target)) = self.pointee(place.clone())? {
            return Ok(self.signature(target)?.map(|target| Signature::Pointer(kind, target.into())));
        }
        let place = self.settled(place)?;
        if let Some(ty) = self.number_type(&place) {
            return Ok(Some(Signature::Number(ty)));
        }
        match self.kind(&place)? {
            Some(kind) if is_compound(kind) => self.compound_signature(kind, &place),
            Some(kind) => Ok(Some(Signature::Named(kind))),
            None if self.is_sequence(&place) => self.sequence_signature(place),
            None => Ok(None),
        }
    }

    fn compound_signature(&mut self, kind: Kind, place: &Place) -> Result<Option<Signature>> {
        let mut names = vec!["start".to_owned(), "end".to_owned()];
        while self.optional_field(place.clone(), &(names.len() - 2).to_string())?.is_some() {
            names.push((names.len() - 2).to_string());
        }
        let mut fields = Vec::new();
        for name in names {
            let Some(field) = self.optional_field(place.clone(), &name)? else { continue };
            let Some(signature) = self.signature(field)? else { return Ok(None) };
            fields.push((name, signature));
        }
        Ok(Some(Signature::Compound(kind, fields)))
    }

    fn sequence_signature(&mut self, place: Place) -> Result<Option<Signature>> {
        let length = array_length(&place);
        let (_, element) = self.apart(|this| this.element(place, &size(0)).and_then(|first| this.signature(first)))?;
        Ok(element.flatten().map(|element| match length {
            Some(length) => Signature::Array(element.into(), length),
            None => Signature::Slice(element.into()),
        }))
    }

    /// An array as a slice. Only an operator's signature can tell the two apart, and the array is the simpler place.
    pub fn unsized_array(&mut self, place: Place) -> Place {
        let takes_sequence = |function: &Function| {
            function.is_operator
                && function.parameters.iter().any(|ty| matches!(ty.referent(), Type::Array(..) | Type::Slice(_)))
        };
        match array_length(&place) {
            Some(length) if self.input.functions.iter().any(takes_sequence) => self.part(place, &size(0), size(length)),
            _ => place,
        }
    }
}

/// `None` for a slice, and for what is no sequence.
fn array_length(place: &Place) -> Option<u64> {
    match place {
        Place::Fixed(Value::Array(values)) => Some(values.len() as u64),
        Place::Fixed(Value::Repeat(_, length)) => Some(*length),
        Place::Fixed(Value::Stored(place)) => array_length(place),
        Place::Memory(memory) => match memory.ty {
            Type::Array(_, length) => Some(length),
            _ => None,
        },
        Place::Either(_, both) => array_length(&both[0]).filter(|&length| array_length(&both[1]) == Some(length)),
        _ => None,
    }
}
