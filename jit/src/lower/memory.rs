//! Places in captured and local buffers.

use super::value::{MAX_SPREAD, Number, Place, Value};
use super::{Lowerer, integer};
use crate::decline::{Cause, Result};
use crate::input::{Field, Record, Type};
use crate::ir::{Array, Buffer, BufferId, CheckKind, Element, For, InnerDim, Inst, Op, Operand, Scalar, Storage};
use offload_descriptor::CaptureId;

/// A part of a buffer.
#[derive(Clone, Debug)]
pub struct Memory {
    buffer: BufferId,
    /// Plain data, or a slice of it.
    ty: Type,
    name: String,
    /// The subscripts so far.
    index: Vec<Operand>,
    offset: u64,
    inner: Vec<InnerDim>,
}

impl Memory {
    pub fn field(self, name: &str) -> Option<Self> {
        let Type::Record(record) = &self.ty else { return None };
        let field = record.fields.iter().find(|field| field.name == name)?;
        let (name, offset) = (format!("{}.{name}", self.name), self.offset + field.offset);
        Some(Self { ty: field.ty.clone(), name, offset, ..self })
    }
}

/// The name of the first part of `ty` that is not plain data.
fn obstacle(ty: &Type) -> String {
    match ty {
        Type::Opaque(name) => name.clone(),
        Type::Array(inner, _) => obstacle(inner),
        Type::Record(record) => record
            .fields
            .iter()
            .find(|field| field.ty.plain_size().is_none())
            .map(|field| obstacle(&field.ty))
            .unwrap_or_default(),
        _ => "reference, Box or Vec".into(),
    }
}

impl Lowerer<'_> {
    pub(super) fn capture(&mut self, capture: CaptureId) -> Result<Place> {
        if let Some(place) = self.captures.get(&capture) {
            return Ok(place.clone());
        }
        let (mut ty, mut pointers) = (&self.input.captures[capture], 0);
        while let Type::Pointer(target) = ty {
            (ty, pointers) = (target, pointers + 1);
        }
        let (name, length) = (&self.input.region.captures[capture], Operand::Length(capture));
        let memory = self.new_buffer(name, Storage::Capture(capture), ty.clone(), length)?;
        let place =
            (0..pointers).fold(Place::Memory(memory), |target, _| Place::Fixed(Value::Reference(target.into())));
        self.captures.insert(capture, place.clone());
        Ok(place)
    }

    /// `length` is the extent of a slice.
    fn new_buffer(&mut self, name: &str, storage: Storage, ty: Type, length: Operand) -> Result<Memory> {
        let (mut extents, mut element) = (Vec::new(), &ty);
        if let Type::Slice(inner) = element {
            extents.push(length);
            element = inner;
        }
        while let Type::Array(inner, length) = element {
            extents.push(Operand::size(*length));
            element = inner;
        }
        let Some(element_bytes) = element.plain_size() else {
            return Err(Cause::Type { name: name.into(), ty: obstacle(element) }.at(self.span));
        };
        let buffer = self.region.buffers.push(Buffer { name: name.into(), storage, extents, element_bytes });
        Ok(Memory { buffer, ty, name: name.into(), index: Vec::new(), offset: 0, inner: Vec::new() })
    }

    /// An undefined local buffer for a value of this type.
    pub(super) fn local_like(&mut self, value: &Value, name: &str) -> Result<Memory> {
        let ty = self.local_type(value)?;
        self.new_buffer(name, Storage::Local, ty, Operand::size(0))
    }

    /// Each field of a local buffer becomes a separate array later, so the layout only has to tell them apart.
    fn local_type(&self, value: &Value) -> Result<Type> {
        Ok(match value {
            Value::Number(number) => Type::Scalar(number.ty),
            Value::Record(values) => {
                let (mut fields, mut size) = (Vec::new(), 0);
                for (name, value) in values {
                    let ty = self.local_type(value)?;
                    let offset = size;
                    size += ty.plain_size().unwrap_or(0);
                    fields.push(Field { name: name.clone(), offset, ty });
                }
                Type::Record(Record { is_tuple: false, size, fields })
            }
            Value::Array(values) if !values.is_empty() => {
                Type::Array(self.local_type(&values[0])?.into(), values.len() as u64)
            }
            Value::Repeat(element, length) => Type::Array(self.local_type(element)?.into(), *length),
            Value::Stored(memory) => memory.ty.clone(),
            _ => return self.unsupported("an array that is empty or holds references"),
        })
    }

    /// The number of elements, if the place is an array or a slice.
    pub(super) fn length(&self, place: &Place) -> Option<Number> {
        let operand = match place {
            Place::Fixed(Value::Array(values)) => Operand::size(values.len() as u64),
            Place::Fixed(Value::Repeat(_, length)) | Place::Memory(Memory { ty: Type::Array(_, length), .. }) => {
                Operand::size(*length)
            }
            Place::Memory(Memory { ty: Type::Slice(_), buffer, .. }) => self.region.buffers[*buffer].extents[0].clone(),
            _ => return None,
        };
        Some(Number { operand, ty: Scalar::U64 })
    }

    /// `base[index]`, with its bounds check.
    pub(super) fn index(&mut self, base: Place, index: &Number) -> Result<Place> {
        let base = base.dereferenced();
        let Some(length) = self.length(&base).filter(|_| index.ty == Scalar::U64) else {
            return self.unsupported("indexing anything but an array, slice or `Vec` by a `usize`");
        };
        self.check_that(index, Op::Lt, &length, CheckKind::Bounds);
        self.element_of(base, index)
    }

    /// `base[index]`, where the index is known to be in range.
    fn element_of(&mut self, base: Place, index: &Number) -> Result<Place> {
        let at = index.as_constant().map(|at| at as usize);
        let memory = match base {
            Place::Memory(memory) => memory,
            Place::Fixed(Value::Repeat(element, _)) => return Ok(Place::Fixed(*element)),
            Place::Fixed(Value::Array(values)) if at.is_some_and(|at| at < values.len()) => {
                return Ok(Place::Fixed(values[at.unwrap_or(0)].clone()));
            }
            Place::Fixed(value @ Value::Array(_)) => {
                let memory = self.local_like(&value, "table")?;
                self.store(&memory, value)?;
                memory
            }
            _ => return self.unsupported("indexing this value"),
        };
        Ok(Place::Memory(self.element_in(memory, index)))
    }

    fn element_in(&self, mut memory: Memory, index: &Number) -> Memory {
        if let Type::Array(element, length) = &memory.ty
            && memory.index.len() >= self.region.buffers[memory.buffer].extents.len()
        {
            memory.inner.push(InnerDim { length: *length, stride_bytes: element.plain_size().unwrap_or(0) });
        }
        if let Type::Array(element, _) | Type::Slice(element) = memory.ty {
            memory.ty = *element;
        }
        memory.index.push(index.operand.clone());
        memory
    }

    fn scalar_at(&mut self, memory: &Memory, ty: Scalar) -> Element {
        let Memory { buffer, name, offset, inner, .. } = memory.clone();
        let array = *self
            .arrays
            .entry((buffer, offset))
            .or_insert_with(|| self.region.arrays.push(Array { name, buffer, ty, offset, inner }));
        Element { array, index: memory.index.clone(), span: self.span, access: None }
    }

    pub(super) fn load(&mut self, memory: &Memory) -> Result<Value> {
        self.within_limits()?;
        Ok(match &memory.ty {
            &Type::Scalar(ty) | &Type::Generic(ty) => {
                let (var, from) = (self.region.new_var("", ty), self.scalar_at(memory, ty));
                self.code.push(Inst::Load { var, from });
                Value::Number(Number { operand: Operand::Var(var), ty })
            }
            Type::Record(record) => {
                let mut fields = Vec::new();
                for Field { name, .. } in &record.fields {
                    let field = self.field(Place::Memory(memory.clone()), name)?;
                    fields.push((name.clone(), self.read(&field)?));
                }
                Value::Record(fields)
            }
            &Type::Array(_, length) if length <= MAX_SPREAD => Value::Array(
                (0..length)
                    .map(|at| self.load(&self.element_in(memory.clone(), &integer(Scalar::U64, at.into()))))
                    .collect::<Result<_>>()?,
            ),
            Type::Array(..) => {
                let source = Value::Stored(memory.clone());
                let copy = self.local_like(&source, &memory.name)?;
                self.store(&copy, source)?;
                Value::Stored(copy)
            }
            _ => return self.unsupported("moving a slice"),
        })
    }

    pub(super) fn store(&mut self, memory: &Memory, value: Value) -> Result<()> {
        match (&memory.ty, value) {
            (&Type::Scalar(ty) | &Type::Generic(ty), Value::Number(number)) if number.ty == ty => {
                let to = self.scalar_at(memory, ty);
                self.code.push(Inst::Store { to, value: number.operand });
            }
            (Type::Record(record), Value::Record(fields)) if record.fields.len() == fields.len() => {
                for (name, value) in fields {
                    let field = self.field(Place::Memory(memory.clone()), &name)?;
                    self.assign(&field, value)?;
                }
            }
            (&Type::Array(_, length), Value::Array(values)) if values.len() as u64 == length => {
                for (at, value) in values.into_iter().enumerate() {
                    self.store(&self.element_in(memory.clone(), &integer(Scalar::U64, at as i128)), value)?;
                }
            }
            (&Type::Array(_, length), value @ (Value::Repeat(..) | Value::Stored(_))) => {
                let source = Place::Fixed(value).dereferenced();
                self.count_to(&integer(Scalar::U64, length.into()), |this, at| {
                    let element = this.element_of(source, at)?;
                    let value = this.read(&element)?;
                    this.store(&this.element_in(memory.clone(), at), value)
                })?;
            }
            _ => return self.unsupported("storing this kind of value"),
        }
        Ok(())
    }

    /// `for at in 0..count { body }`.
    pub(super) fn count_to(
        &mut self,
        count: &Number,
        body: impl FnOnce(&mut Self, &Number) -> Result<()>,
    ) -> Result<()> {
        let (counter, span) = (self.region.new_var("", count.ty), self.span);
        let (body, ()) = self.nested(|this| body(this, &Number { operand: Operand::Var(counter), ty: count.ty }))?;
        let (start, end) = (integer(count.ty, 0).operand, count.operand.clone());
        let (inclusive, reversed, independence, context) = (false, false, None, None);
        let repeat = For { counter, start, end, inclusive, reversed, body, independence, span, context };
        self.code.push(Inst::For(repeat.into()));
        Ok(())
    }
}
