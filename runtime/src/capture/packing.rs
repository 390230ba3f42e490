//! Values that hold only numbers, but in a layout that rustc does not tell: enums with fields, and all that contains one.
//!
//! A device sees them packed, with a tag and then the fields of all variants side by side.

use super::layout::{Field, Form, Layout, Record};
use super::variants::Parts;
use crate::validity;

impl Layout {
    pub(crate) fn needs_packing(&self) -> bool {
        self.is_flat() && !self.is_plain()
    }

    /// The plain layout that a device sees. Only a flat one changes.
    pub(crate) fn packed(&self) -> Self {
        match &self.form {
            Form::Array(element, length) if self.needs_packing() => {
                let element = element.packed();
                Self { size: element.size * length, form: Form::Array(element.into(), *length) }
            }
            Form::Record(record) if self.needs_packing() => {
                let mut end = 0_usize;
                let place = |field: &Field| {
                    let layout = field.layout.packed();
                    let offset = end.next_multiple_of(layout.widest_number());
                    end = offset + layout.size;
                    Field { offset, find: None, layout, ..*field }
                };
                let fields = record.fields.iter().map(place).collect();
                let form = Form::Record(Record { kind: record.kind.clone(), fields, is_laid_out: true, make: None });
                Self { size: end.next_multiple_of(self.widest_number()), form }
            }
            _ => self.clone(),
        }
    }

    fn widest_number(&self) -> usize {
        match &self.form {
            Form::Array(element, _) => element.widest_number(),
            Form::Record(record) => record.fields.iter().map(|field| field.layout.widest_number()).max().unwrap_or(1),
            _ => self.size.max(1),
        }
    }
}

/// Converts the values of one flat type.
pub(crate) enum Packing {
    Bytes(usize),
    /// With the bytes of an element on the host, and packed.
    Each {
        element: Box<Packing>,
        count: usize,
        sizes: [usize; 2],
    },
    /// Each field on the host, with its packed offset.
    Fields(Record, Vec<(usize, Packing)>),
}

impl Packing {
    pub(crate) fn of(layout: &Layout) -> Self {
        match (&layout.form, layout.packed().form) {
            _ if layout.is_plain() => Self::Bytes(layout.size),
            (Form::Array(element, count), Form::Array(packed, _)) => {
                Self::Each { element: Self::of(element).into(), count: *count, sizes: [element.size, packed.size] }
            }
            (Form::Record(record), Form::Record(packed)) => {
                let fields = record.fields.iter().zip(&packed.fields);
                Self::Fields(
                    record.clone(),
                    fields.map(|(own, packed)| (packed.offset, Self::of(&own.layout))).collect(),
                )
            }
            _ => Self::Bytes(0),
        }
    }

    /// # Safety
    /// `value` must be a live value of the type, and `room` zeroed room for a packed one.
    pub(crate) unsafe fn pack(&self, value: *const u8, room: *mut u8) {
        // SAFETY: the caller's promise, which covers each part.
        unsafe {
            match self {
                Self::Bytes(bytes) => room.copy_from_nonoverlapping(value, *bytes),
                Self::Each { element, count, sizes } => {
                    (0..*count).for_each(|at| element.pack(value.add(at * sizes[0]), room.add(at * sizes[1])));
                }
                Self::Fields(record, parts) => {
                    for (field, (offset, packing)) in record.fields.iter().zip(parts) {
                        let part = field.find.map_or(value.wrapping_add(field.offset), |find| find(value));
                        if !part.is_null() {
                            packing.pack(part, room.add(*offset));
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// `packed` must be a valid packed value, and `room` must be writable room for one of the type.
    pub(crate) unsafe fn unpack(&self, packed: *const u8, room: *mut u8) {
        // SAFETY: the caller's promise, which covers each part. A flat value needs no dropping.
        unsafe {
            match self {
                Self::Bytes(bytes) => room.copy_from_nonoverlapping(packed, *bytes),
                Self::Each { element, count, sizes } => {
                    (0..*count).for_each(|at| element.unpack(packed.add(at * sizes[1]), room.add(at * sizes[0])));
                }
                Self::Fields(Record { fields, make: None, .. }, parts) => {
                    for (field, (offset, packing)) in fields.iter().zip(parts) {
                        packing.unpack(packed.add(*offset), room.add(field.offset));
                    }
                }
                Self::Fields(Record { fields, make: Some(make), .. }, parts) => {
                    let tag = validity::read(packed, size_of::<u32>()) as u32;
                    let mut own = fields.iter().zip(parts).filter(|(field, _)| field.variant == Some(tag));
                    let mut next = |room: *mut u8| {
                        if let Some((_, (offset, packing))) = own.next() {
                            packing.unpack(packed.add(*offset), room);
                        }
                    };
                    make(tag as usize, &mut Parts(&mut next), room);
                }
            }
        }
    }
}
