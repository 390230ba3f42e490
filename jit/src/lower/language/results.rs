//! Grids and rows of rows that leave the region as its value, or in a variable that it assigns.

use super::emit::size;
use super::memory::Memory;
use super::value::{Number, Place, Value};
use super::{Lowerer, Result};
use crate::capture::{MadeRows, Path, View};
use crate::input::{Pointer, Type};
use crate::ir::{CheckKind, Op, Scalar, Storage};

/// The element of a grid or of a `Vec`, if it is plain data.
pub fn cell_of(ty: &Type) -> Option<&Type> {
    let cell = match ty {
        Type::Grid(_, cell) => cell,
        Type::Pointer(Pointer::Vec, row) => {
            if let Type::Slice(cell) = &**row {
                cell
            } else {
                return None;
            }
        }
        _ => return None,
    };
    is_cell(cell).then_some(cell)
}

fn is_cell(ty: &Type) -> bool {
    ty.plain_size().is_some_and(|bytes| bytes > 0)
}

impl<'a> Lowerer<'a> {
    /// The commit makes an output's `Vec` or grid once, whichever way the kernels went.
    pub(super) fn require_single_hand_over(&self, path: &Path) -> Result<()> {
        if !self.nest.is_empty() || self.captures.iter().any(|capture| capture.path == *path) {
            return self.unsupported("assigning a `Vec` to an outer variable in a loop or a branch, or twice");
        }
        Ok(())
    }

    /// Makes an output hold a copy of `value`. `ty` is that of the grid, or of a row.
    pub(super) fn hand_over_table(&mut self, path: &Path, ty: &Type, value: Value) -> Result<()> {
        self.require_single_hand_over(path)?;
        let source = self.dereferenced(Place::Fixed(value))?;
        if let Some(order) = self.memory_order(&source)? {
            self.check_that(&order, Op::Eq, &size(View::ROW_MAJOR), CheckKind::Assumption);
        }
        match (source, cell_of(ty)) {
            (Place::Grid(_, data), Some(cell)) => {
                let target = self.made(path, cell, &self.extents(&data), None)?;
                self.copy_elements(&Place::Memory(target), &Place::Memory(data))
            }
            (rows, Some(cell)) => self.hand_over_rows(path, cell, rows, false),
            _ => self.unsupported("this kind of result"),
        }
    }

    /// Has the commit add `new` to a `Vec` of the caller's, which has the rows `old`.
    pub(super) fn add_rows(&mut self, path: &Path, old: &Place, new: Value) -> Result<()> {
        match old {
            Place::Rows(old) if matches!(old.inner[..], [(Pointer::Vec, _)]) && is_cell(old.data.element_type()) => {
                let new = self.dereferenced(Place::Fixed(new))?;
                self.hand_over_rows(path, old.data.element_type(), new, true)
            }
            _ => self.unsupported("adding rows of anything but plain data"),
        }
    }

    fn hand_over_rows(&mut self, path: &Path, cell: &Type, source: Place, are_added: bool) -> Result<()> {
        let extents = match if let Place::Slice(part) = &source { &part.whole } else { &source } {
            Place::Rows(rows) if rows.inner.len() == 1 => self.extents(&rows.data),
            _ => return self.unsupported("these rows as a result"),
        };
        let (name, length) = (self.name_of_result(path), self.length(&source)?);
        let (count, lengths) = (self.counted(name, path, &length)?, self.captures.next_idx());
        let own_lengths =
            self.captured(&format!("{name}_lengths"), path, View::Count, &Type::Scalar(Scalar::U64), &extents[..1]);
        let table = self.made(path, cell, &extents, Some(MadeRows { count, lengths, are_added }))?;
        self.count_to(&length, &mut |this, at| {
            let row = this.element(source.clone(), at).and_then(|row| this.dereferenced(row))?;
            let length = this.length(&row)?;
            this.store(&this.element_in(own_lengths.clone(), at), length.into())?;
            this.copy_elements(&Place::Memory(this.element_in(table.clone(), at)), &row)
        })
    }

    /// The memory from which the commit makes a grid or rows.
    fn made(&mut self, path: &Path, cell: &Type, extents: &[Number], rows: Option<MadeRows>) -> Result<Memory> {
        let (name, counts) = (self.name_of_result(path), self.captures.next_idx());
        let list = Type::Array(Type::Scalar(Scalar::U64).into(), extents.len() as u64);
        let memory = self.captured(&format!("{name}_shape"), path, View::Count, &list, &[]);
        self.store(&memory, Value::Array(extents.iter().cloned().map(Value::Number).collect()))?;
        let capture = self.new_capture(name, path, View::Made { extents: counts, rows });
        self.captures[capture].is_written = true;
        Ok(self.new_buffer(name, Storage::Capture(capture), cell, extents))
    }

    fn name_of_result(&self, path: &Path) -> &'a str {
        &self.input.region.code.outers[path.root].name
    }
}
