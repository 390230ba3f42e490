//! Makes structs and enums: from literals, by constructors, and as defaults.
//!
//! An enum's value has the fields of all its variants, so that one variable can hold any of them.

use super::emit::integer;
use super::value::{Place, Value, find};
use super::{Lowerer, Result};
use crate::input::{Kind, Pointer, Record, Type};
use offload_descriptor::{Expr, SlotId};

/// The name that a value has for a field which a pattern or a literal names after this word.
pub fn field_name(kind: Kind, word: &str, field: &str) -> String {
    match kind {
        Kind::Enum(_) => format!("{word}.{field}"),
        Kind::Result if word == "Err" => Record::ERROR.into(),
        _ => field.into(),
    }
}

impl Lowerer<'_> {
    pub(super) fn struct_literal(
        &mut self,
        ty: SlotId,
        name: &str,
        fields: &[(String, Expr)],
        rest: Option<&Expr>,
    ) -> Result<Value> {
        let ty = self.slot_type(ty)?;
        let given = fields.iter().map(|(name, field)| Ok((name.clone(), self.value(field)?)));
        let mut given: Vec<(String, Value)> = given.collect::<Result<_>>()?;
        let Type::Record(record) = ty else { return self.unsupported("making this kind of value") };
        match record.kind.nominal().map(|nominal| self.nominal(nominal)) {
            Some(facts) if matches!(record.kind, Kind::Enum(_)) => {
                match facts.variants.iter().position(|own| own.name == name) {
                    Some(variant) => self.constructed(ty, variant, given),
                    None => self.unsupported(format!("the variant `{name}` under another name")),
                }
            }
            Some(facts) if !facts.is_complete && rest.is_none() && !facts.needs_drop => {
                given.sort_by(|first, second| first.0.cmp(&second.0));
                self.refuse_coerced_fields(&given)?;
                Ok(Value::Record(record.kind, given))
            }
            Some(facts) if !facts.is_complete => {
                self.unsupported("making a struct that does not derive `offload::Element`")
            }
            _ => {
                let rest = rest.map(|rest| self.place(rest)).transpose()?;
                for field in record.fields.iter().filter(|field| fields.iter().all(|(name, _)| *name != field.name)) {
                    let place = self.field(rest.clone().unwrap_or(Place::Fixed(Value::UNIT)), &field.name)?;
                    given.push((field.name.clone(), self.read(&place)?));
                }
                self.constructed(ty, 0, given)
            }
        }
    }

    fn refuse_coerced_fields(&self, fields: &[(String, Value)]) -> Result<()> {
        fields.iter().try_for_each(|(_, value)| self.refuse_hidden_coercion(value))
    }

    /// A value of a type that regions know whole, from the fields of one variant.
    pub(super) fn constructed(&mut self, ty: &Type, variant: usize, given: Vec<(String, Value)>) -> Result<Value> {
        let Type::Record(Record { kind, fields, .. }) = ty else {
            return self.unsupported("making this kind of value");
        };
        let facts = kind.nominal().map(|nominal| self.nominal(nominal));
        if let Some(facts) = facts.filter(|facts| facts.needs_drop) {
            return self.unsupported(format!("making a `{}`, which has a destructor", facts.name));
        }
        let variant = facts.and_then(|facts| facts.variants.get(variant));
        let word = variant.map_or("", |variant| &variant.name);
        let given: Vec<_> = given.into_iter().map(|(name, value)| (field_name(*kind, word, &name), value)).collect();
        let mut values = Vec::new();
        for field in fields {
            let value = match (find(&given, &field.name), variant.zip(field.ty.scalar())) {
                (Some(value), _) if value.holds_pointer() => Some(self.coerced(value.clone(), &field.ty)?),
                (Some(value), _) => Some(value.clone()),
                (None, Some((variant, ty))) if field.name == Record::TAG => {
                    Some(integer(ty, variant.tag.into()).into())
                }
                (None, _) => self.zero(&field.ty),
            };
            values.extend(value.map(|value| (field.name.clone(), value)));
        }
        Ok(Value::Record(*kind, values))
    }

    /// Gives an `Ok` or an `Err` something in the place of the other's payload.
    pub(super) fn padded(&self, value: Value, ty: Option<&Type>) -> Value {
        let (Value::Record(kind, given), Some(Type::Record(record))) = (&value, ty) else { return value };
        let field = |field: &crate::input::Field| {
            Some((field.name.clone(), find(given, &field.name).cloned().or_else(|| self.zero(&field.ty))?))
        };
        if record.kind == *kind {
            Value::Record(*kind, record.fields.iter().filter_map(field).collect())
        } else {
            value
        }
    }

    /// What `Default::default` gives, where that is std's or derived.
    pub fn default_of(&mut self, ty: &Type) -> Result<Value> {
        let record = match ty {
            Type::Array(element, length) => return Ok(Value::Repeat(self.default_of(element)?.into(), *length)),
            Type::Pointer(Pointer::Vec, _) => return self.new_vector(None),
            Type::Record(record) => record,
            _ => {
                return self
                    .zero(ty)
                    .filter(|_| ty.scalar().is_some())
                    .map_or_else(|| self.unsupported("this default"), Ok);
            }
        };
        let variant = match record.kind {
            Kind::Option => return Ok(self.zero(ty).unwrap_or_else(Value::none)),
            Kind::Tuple | Kind::Wrapping => Some(0),
            kind => kind.nominal().and_then(|nominal| self.nominal(nominal).default_variant),
        };
        let Some(variant) = variant else {
            let name = self.name_of(ty);
            return self.unsupported(format!(
                "the default of `{name}`, unless that is derived or marked `#[offload::device]`"
            ));
        };
        // The default variant of an enum has no fields.
        let own = record.fields.iter().filter(|_| !matches!(record.kind, Kind::Enum(_)));
        let given = own.map(|field| Ok((field.name.clone(), self.default_of(&field.ty)?))).collect::<Result<_>>()?;
        self.constructed(ty, variant, given)
    }
}
