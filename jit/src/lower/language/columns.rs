//! Slices of the caller's whose elements hold references, `Vec`s or the like. Each plain part makes a table of its own.

use super::Lowerer;
use super::value::{Columns, Number, Place, Rows, Value};
use crate::capture::{Path, Step, View};
use crate::input::{Kind, Record, Type};
use crate::ir::{Operand, Scalar};

impl Lowerer<'_> {
    /// The slice or array at `path`, which lies in others with the extents `around`.
    pub(super) fn host_columns(&mut self, name: &str, path: &Path, element: &Type, around: &[Number]) -> Place {
        let longest =
            Number::new(Operand::Length(self.new_capture(name, path, View::Extent(around.len()))), Scalar::U64);
        let length = (!around.is_empty()).then(|| {
            self.captured(
                &format!("{name}_lengths"),
                path,
                View::Lengths(around.len()),
                &Type::Scalar(Scalar::U64),
                around,
            )
        });
        let extents = [around, std::slice::from_ref(&longest)].concat();
        if element.plain_size().is_some() {
            let data = self.captured(name, path, View::Table, element, &extents);
            return Place::Rows(Rows { data, length, inner: Vec::new() }.into());
        }
        let element = self.column(name, &path.then(Step::Each), element, &extents);
        Place::Columns(Columns { longest, length, element }.into())
    }

    /// One part of all elements.
    fn column(&mut self, name: &str, path: &Path, ty: &Type, extents: &[Number]) -> Place {
        match ty {
            _ if ty.plain_size().is_some() => Place::Memory(self.captured(name, path, View::Table, ty, extents)),
            Type::Pointer(kind, target) => {
                Place::Fixed(Value::Pointer(*kind, self.column(name, &path.then(Step::Follow), target, extents).into()))
            }
            Type::Slice(element) | Type::Array(element, _) => self.host_columns(name, path, element, extents),
            Type::Record(record) if !record.fields.is_empty() && !matches!(record.kind, Kind::Items(_)) => {
                if let Some(place) = self.place_without_data(name, record) {
                    return place;
                }
                let field = |(number, field): (usize, &crate::input::Field)| {
                    let name = format!("{name}.{}", field.name.trim_start_matches('#'));
                    // The methods of a type that does not derive `Element` may need none of its fields.
                    if let (Kind::Object, Type::Record(own @ Record { size: None, .. })) = (record.kind, &field.ty)
                        && own.fields.is_empty()
                    {
                        return (field.name.clone(), Place::Record(own.kind, Vec::new()));
                    }
                    (field.name.clone(), self.column(&name, &path.then(Step::Field(number)), &field.ty, extents))
                };
                Place::Record(record.kind, record.fields.iter().enumerate().map(field).collect())
            }
            _ => self.opaque(name, ty),
        }
    }

    /// [`Columns::element`], or a part of it, with its next subscript.
    pub fn subscripted(&self, place: Place, index: &Number) -> Place {
        let in_row = |memory| self.element_in(memory, index);
        match place {
            Place::Memory(memory) => Place::Memory(in_row(memory)),
            Place::Record(kind, fields) => Place::Record(
                kind,
                fields.into_iter().map(|(name, field)| (name, self.subscripted(field, index))).collect(),
            ),
            Place::Fixed(Value::Pointer(kind, target)) => {
                Place::Fixed(Value::Pointer(kind, self.subscripted(*target, index).into()))
            }
            Place::Rows(rows) => {
                Place::Rows(Rows { data: in_row(rows.data), length: rows.length.map(in_row), inner: Vec::new() }.into())
            }
            Place::Columns(columns) => {
                let Columns { longest, length, element } = *columns;
                Place::Columns(
                    Columns { longest, length: length.map(in_row), element: self.subscripted(element, index) }.into(),
                )
            }
            other => other,
        }
    }
}
