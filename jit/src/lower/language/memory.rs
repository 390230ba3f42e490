//! Places in captured and local buffers.

use super::emit::{integer, size};
use super::value::{MAX_SPREAD, Number, Place, Value};
use super::{Lowerer, Result};
use crate::input::{Field, Kind, Record, Type};
use crate::ir::{Array, Buffer, BufferId, Element, InnerDim, Inst, Op, Operand, Scalar, Storage, Tag};

/// A part of a buffer.
#[derive(Clone, Debug)]
pub struct Memory {
    pub buffer: BufferId,
    /// Plain data, or slices of it.
    pub ty: Type,
    pub name: String,
    /// The subscripts so far.
    pub index: Vec<Operand>,
    offset: u64,
    inner: Vec<InnerDim>,
    tags: Vec<Tag>,
    /// Of a `Vec`'s elements: what `with_capacity` asked for.
    pub reserved: Option<Number>,
    /// Of a copy of an ndarray: the order that its elements would have in memory.
    pub order: Option<Number>,
    /// Of rows that the region makes, unless they are all of one length.
    pub row_lengths: Option<Box<Memory>>,
}

impl Memory {
    pub fn field(mut self, name: &str) -> Option<Self> {
        let Type::Record(record) = &self.ty else { return None };
        if record.kind == Kind::Option {
            self.tags.push(Tag { offset: self.offset, dims: self.inner.len() });
        }
        let field = record.fields.iter().find(|field| field.name == name)?;
        let (name, offset) = (format!("{}.{}", self.name, name.trim_start_matches('#')), self.offset + field.offset);
        Some(Self { ty: field.ty.clone(), name, offset, ..self })
    }

    /// The type inside all its slices.
    pub fn element_type(&self) -> &Type {
        let mut ty = &self.ty;
        while let Type::Slice(inner) = ty {
            ty = inner;
        }
        ty
    }
}

impl Lowerer<'_> {
    /// A buffer of slices with these lengths, outermost first, of plain data.
    pub fn new_buffer(&mut self, name: &str, storage: Storage, element: &Type, lengths: &[Number]) -> Memory {
        let ty = lengths.iter().fold(element.clone(), |ty, _| Type::Slice(ty.into()));
        let (mut extents, mut element) =
            (lengths.iter().map(|length| length.operand.clone()).collect::<Vec<_>>(), element);
        while let Type::Array(inner, length) = element {
            extents.push(Operand::size(*length));
            element = inner;
        }
        let element_bytes = element.plain_size().unwrap_or(0);
        let buffer = self.region.buffers.push(Buffer { name: name.into(), storage, extents, element_bytes });
        Memory {
            buffer,
            ty,
            name: name.into(),
            index: Vec::new(),
            offset: 0,
            inner: Vec::new(),
            tags: Vec::new(),
            reserved: None,
            order: None,
            row_lengths: None,
        }
    }

    /// An undefined local buffer for a value of this type.
    pub fn local_like(&mut self, value: &Value, name: &str) -> Result<Memory> {
        let ty = self.local_type(value)?;
        Ok(self.new_buffer(name, Storage::Local, &ty, &[]))
    }

    /// Each field of a local buffer becomes a separate array later, so the layout only has to tell them apart.
    pub fn local_type(&self, value: &Value) -> Result<Type> {
        Ok(match value {
            Value::Number(number) => number.rust_type(),
            Value::Record(kind, values) => {
                let (mut fields, mut size) = (Vec::new(), 0);
                for (name, value) in values {
                    let ty = self.local_type(value)?;
                    let offset = size;
                    size += ty.plain_size().unwrap_or(0);
                    fields.push(Field { name: name.clone(), offset, ty });
                }
                Type::Record(Record { kind: *kind, size: Some(size), fields })
            }
            Value::Array(values) if !values.is_empty() => {
                Type::Array(self.local_type(&values[0])?.into(), values.len() as u64)
            }
            Value::Repeat(element, length) => Type::Array(self.local_type(element)?.into(), *length),
            Value::Stored(place) => match &**place {
                Place::Memory(memory) => memory.ty.clone(),
                _ => return self.unsupported("an array or a variable that holds one grid or another"),
            },
            _ => return self.unsupported("an array or `Vec`, made in the region, that is empty or holds pointers"),
        })
    }

    /// The length of the outermost array or slice.
    pub fn extent(&self, memory: &Memory) -> Option<Number> {
        match memory.ty {
            Type::Array(_, length) => Some(size(length)),
            Type::Slice(_) => {
                let operand = self.region.buffers[memory.buffer].extents[memory.index.len()].clone();
                Some(Number::new(operand, Scalar::U64))
            }
            _ => None,
        }
    }

    /// The lengths of all its slices.
    pub fn extents(&self, memory: &Memory) -> Vec<Number> {
        let inside = |memory: &Memory| Some(self.element_in(memory.clone(), &size(0)));
        let slices =
            std::iter::successors(Some(memory.clone()), inside).take_while(|part| matches!(part.ty, Type::Slice(_)));
        slices.filter_map(|slice| self.extent(&slice)).collect()
    }

    pub fn element_in(&self, mut memory: Memory, index: &Number) -> Memory {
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
        let Memory { buffer, name, offset, inner, tags, .. } = memory.clone();
        // An empty array shares its offset with the next field.
        let is_empty = inner.iter().any(|dim| dim.length == 0);
        let new = || self.region.arrays.push(Array { name, buffer, ty, offset, inner, tags });
        let array = if is_empty { new() } else { *self.arrays.entry((buffer, offset)).or_insert_with(new) };
        Element { array, index: memory.index.clone(), span: self.span, access: None }
    }

    /// Only the low byte of an `Option`'s tag in memory is sure to mean anything.
    pub(super) fn is_some(&mut self, tag: &Number) -> Number {
        if tag.ty == Scalar::Bool {
            return tag.clone();
        }
        let low = self.cast(tag, Scalar::U8);
        self.test(Op::Ne, &low, &integer(Scalar::U8, 0))
    }

    pub fn load(&mut self, memory: &Memory) -> Result<Value> {
        self.within_limits()?;
        Ok(match &memory.ty {
            &Type::Scalar(ty) | &Type::Wide(ty) => {
                self.refuse_unselected(memory)?;
                let (var, from) = (self.region.new_var("", ty), self.scalar_at(memory, ty));
                self.note_load(var, &from);
                self.code.push(Inst::Load { var, from });
                Number::new(Operand::Var(var), ty).typed(&memory.ty).into()
            }
            Type::Record(record) => {
                let (whole, mut fields) = (Place::Memory(memory.clone()), Vec::new());
                for Field { name, .. } in &record.fields {
                    let field = self.field(whole.clone(), name)?;
                    fields.push((
                        name.clone(),
                        if name == Record::TAG { self.tag(&whole)?.into() } else { self.read(&field)? },
                    ));
                }
                Value::Record(record.kind, fields)
            }
            &Type::Array(_, length) if length <= MAX_SPREAD => {
                Value::Array(self.elements(&Place::Memory(memory.clone()))?)
            }
            Type::Array(..) => {
                let copy = Place::Memory(self.new_buffer(&memory.name, Storage::Local, &memory.ty, &[]));
                self.copy_elements(&copy, &Place::Memory(memory.clone()))?;
                Value::Stored(copy.into())
            }
            _ => return self.unsupported("moving a slice"),
        })
    }

    pub fn store(&mut self, memory: &Memory, value: Value) -> Result<()> {
        match (&memory.ty, value) {
            (&Type::Scalar(ty) | &Type::Wide(ty), Value::Number(number)) if number.ty == ty => {
                let to = self.scalar_at(memory, ty);
                self.code.push(Inst::Store { to, value: number.operand });
                Ok(())
            }
            (Type::Record(record), Value::Record(kind, mut fields)) if record.kind == kind => {
                if kind.is_optional()
                    && let (Type::Scalar(ty) | Type::Wide(ty), Value::Number(tag)) =
                        (&record.fields[0].ty, &mut fields[0].1)
                {
                    *tag = self.cast(tag, *ty);
                }
                self.assign_fields(&Place::Memory(memory.clone()), kind, fields)
            }
            (&Type::Array(_, length), Value::Array(values)) if values.len() as u64 == length => {
                let mut values = values.into_iter().enumerate();
                values.try_for_each(|(at, value)| self.store(&self.element_in(memory.clone(), &size(at as u64)), value))
            }
            (&Type::Array(_, length), value @ (Value::Repeat(..) | Value::Stored(_))) => {
                let source = self.settled(Place::Fixed(value))?;
                if self.length(&source)? != size(length) {
                    return self.unsupported("a variable that refers to arrays of different lengths");
                }
                self.copy_elements(&Place::Memory(memory.clone()), &source)
            }
            _ => self.unsupported("storing this kind of value"),
        }
    }
}
