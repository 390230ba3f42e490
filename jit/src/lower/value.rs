//! What expressions stand for while they are being lowered, and how values move between places.

use super::Lowerer;
use super::memory::Memory;
use crate::decline::Result;
use crate::ir::{Const, Inst, Op, Operand, Scalar, VarId};

/// An array with more elements is kept in memory, not in separate variables.
pub const MAX_SPREAD: u64 = 16;

/// An operand whose value will not change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    pub operand: Operand,
    pub ty: Scalar,
}

#[derive(Clone, Debug)]
pub enum Value {
    Number(Number),
    /// A struct or tuple; `()` has no fields.
    Record(Vec<(String, Value)>),
    Array(Vec<Value>),
    /// `[element; length]`.
    Repeat(Box<Value>, u64),
    /// An array in a local buffer that nothing writes again.
    Stored(Memory),
    Reference(Box<Place>),
    Range(Range),
}

#[derive(Clone, Debug)]
pub struct Range {
    pub start: Option<Number>,
    pub end: Option<Number>,
    pub inclusive: bool,
    /// Adaptors in the order of their calls.
    pub adaptors: Vec<Adaptor>,
}

#[derive(Clone, Debug)]
pub enum Adaptor {
    Rev,
    StepBy(Number),
}

#[derive(Clone, Debug)]
pub enum Place {
    Var(VarId),
    Record(Vec<(String, Place)>),
    Memory(Memory),
    /// A temporary or an immutable binding.
    Fixed(Value),
}

impl Value {
    pub const UNIT: Self = Self::Record(Vec::new());

    pub fn tuple(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Record(parts.into_iter().enumerate().map(|(at, part)| (at.to_string(), part)).collect())
    }
}

impl From<Const> for Number {
    fn from(value: Const) -> Self {
        Self { operand: Operand::Const(value), ty: value.ty }
    }
}

impl Number {
    pub fn as_constant(&self) -> Option<i128> {
        if let Operand::Const(value) = self.operand { Some(value.as_integer()) } else { None }
    }
}

impl Place {
    /// Follows every reference.
    pub fn dereferenced(self) -> Self {
        match self {
            Self::Fixed(Value::Reference(target)) => target.dereferenced(),
            Self::Fixed(Value::Stored(memory)) => Self::Memory(memory),
            other => other,
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn read(&mut self, place: &Place) -> Result<Value> {
        Ok(match place {
            Place::Var(var) => {
                let ty = self.region.vars[*var].ty;
                Value::Number(self.compute(Op::Copy, &[&Number { operand: Operand::Var(*var), ty }], ty))
            }
            Place::Record(fields) => Value::Record(
                fields.iter().map(|(name, field)| Ok((name.clone(), self.read(field)?))).collect::<Result<_>>()?,
            ),
            Place::Memory(memory) => self.load(memory)?,
            Place::Fixed(value) => value.clone(),
        })
    }

    /// The number that a value is or refers to.
    pub(super) fn number(&mut self, value: Value) -> Result<Number> {
        match self.read(&Place::Fixed(value).dereferenced())? {
            Value::Number(number) => Ok(number),
            _ => self.unsupported("this operation on anything but numbers"),
        }
    }

    pub(super) fn assign(&mut self, place: &Place, value: Value) -> Result<()> {
        match (place, value) {
            (Place::Var(var), Value::Number(number)) if self.region.vars[*var].ty == number.ty => {
                let (args, span) = (vec![number.operand], self.span);
                self.code.push(Inst::Set { var: *var, op: Op::Copy, args, checked: false, span });
                Ok(())
            }
            (Place::Record(_), Value::Record(fields)) => fields.into_iter().try_for_each(|(name, value)| {
                let field = self.field(place.clone(), &name)?;
                self.assign(&field, value)
            }),
            (Place::Memory(memory), value) => self.store(memory, value),
            _ => self.unsupported("changing what a reference or range points to"),
        }
    }

    /// A place that can take `value` and others of its type.
    pub(super) fn place_like(&mut self, value: &Value, name: &str) -> Result<Place> {
        Ok(match value {
            Value::Number(number) => Place::Var(self.region.new_var(name, number.ty)),
            Value::Record(fields) => {
                let mut places = Vec::new();
                for (field, value) in fields {
                    let name = if name.is_empty() { String::new() } else { format!("{name}.{field}") };
                    places.push((field.clone(), self.place_like(value, &name)?));
                }
                Place::Record(places)
            }
            Value::Array(_) | Value::Repeat(..) | Value::Stored(_) => Place::Memory(self.local_like(value, name)?),
            Value::Reference(_) | Value::Range(_) => {
                return self.unsupported("a reference or range that is chosen or changed at run time");
            }
        })
    }

    /// The place of `let name = value`.
    pub(super) fn bind(&mut self, value: Value, name: &str, mutable: bool) -> Result<Place> {
        if !mutable || matches!(value, Value::Reference(_) | Value::Range(_)) {
            if let Value::Number(Number { operand: Operand::Var(var), .. }) = value
                && self.region.vars[var].name.is_empty()
            {
                self.region.vars[var].name = name.into();
            }
            return Ok(Place::Fixed(value));
        }
        let place = self.place_like(&value, name)?;
        self.assign(&place, value)?;
        Ok(place)
    }

    pub(super) fn field(&mut self, base: Place, name: &str) -> Result<Place> {
        let found = match base.dereferenced() {
            Place::Record(fields) => fields.into_iter().find(|(field, _)| field == name).map(|(_, place)| place),
            Place::Fixed(Value::Record(fields)) => {
                fields.into_iter().find(|(field, _)| field == name).map(|(_, value)| Place::Fixed(value))
            }
            Place::Memory(memory) => memory.field(name).map(Place::Memory),
            _ => None,
        };
        found.map_or_else(|| self.unsupported(format!("the field `{name}` here")), Ok)
    }
}
