//! `Vec`s of `Vec`s that the region makes. Each is a table as wide as its longest row can be.

use super::emit::size;
use super::memory::Memory;
use super::value::{Number, Place, Rows, Value};
use super::{Lowerer, Result};
use crate::input::{Pointer, Type};
use crate::ir::{CheckKind, Op, Scalar, Storage};

impl Memory {
    /// The elements of the `Vec` that this buffer stands for.
    pub(super) fn into_elements(mut self) -> Place {
        match &self.ty {
            Type::Slice(row) if matches!(**row, Type::Slice(_)) => {
                let lengths = self.row_lengths.take().map(|lengths| *lengths);
                Place::Rows(Rows { data: self, length: None, inner: vec![(Pointer::Vec, lengths)] }.into())
            }
            _ => Place::Memory(self),
        }
    }
}

impl Lowerer<'_> {
    /// Stores a row. The first one shows what kind of table they need.
    pub(super) fn put_row(
        &mut self,
        rows: &mut Option<Memory>,
        capacity: &Number,
        at: &Number,
        row: Place,
    ) -> Result<()> {
        let row = self.dereferenced(row)?;
        let length = self.length(&row)?;
        let table = match rows {
            Some(table) => table,
            None => rows.insert(self.table_for(&row, &length, capacity)?),
        };
        let mut own = self.element_in(table.clone(), at);
        let (Some(lengths), Some(width)) = (own.row_lengths.take(), self.extent(&own)) else {
            return self.copy_all(Place::Memory(own), row, CheckKind::Assumption);
        };
        self.check_that(&length, Op::Le, &width, CheckKind::Assumption);
        self.store(&self.element_in(*lengths, at), length.into())?;
        self.copy_elements(&Place::Memory(own), &row)
    }

    /// For `capacity` rows like this one, which has this length.
    fn table_for(&mut self, row: &Place, length: &Number, capacity: &Number) -> Result<Memory> {
        let (cell, bounded) = (self.sample_of(row.clone())?.unwrap_or(Value::UNIT), self.with_some_bound(length));
        let extents = [capacity.clone(), self.capacity(&bounded)?];
        let mut table = self.allocate_table(&cell, &extents)?;
        if !self.is_invariant(length) {
            let lengths = self.new_buffer("lengths", Storage::Local, &Type::Scalar(Scalar::U64), &extents[..1]);
            table.row_lengths = Some(lengths.into());
        }
        Ok(table)
    }

    /// A value of the type of a row's elements. No code is written for it.
    pub(super) fn sample_of(&mut self, row: Place) -> Result<Option<Value>> {
        Ok(self.apart(|this| this.element(row, &size(0)).and_then(|first| this.read(&first)))?.1)
    }
}
