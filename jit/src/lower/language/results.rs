//! Grids and rows of rows that leave the region as its value, or in a variable that it assigns.

use super::emit::size;
use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::capture::{Path, View};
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
    cell.plain_size().is_some_and(|bytes| bytes > 0).then_some(cell)
}

impl Lowerer<'_> {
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
        let (data, cell) = match (source, cell_of(ty)) {
            (Place::Grid(_, data), Some(cell)) => (data, cell),
            (Place::Rows(rows), Some(cell)) if rows.length.is_none() && matches!(rows.inner[..], [(_, None)]) => {
                (rows.data, cell)
            }
            _ => return self.unsupported("rows as a result, unless the region has made them all of one length"),
        };
        let (name, extents) = (&self.input.region.code.outers[path.root].name, self.extents(&data));
        let (counts, list) =
            (self.captures.next_idx(), Type::Array(Type::Scalar(Scalar::U64).into(), extents.len() as u64));
        let memory = self.captured(&format!("{name}_shape"), path, View::Count, &list, &[]);
        self.store(&memory, Value::Array(extents.iter().cloned().map(Value::Number).collect()))?;
        let capture = self.new_capture(name, path, View::Made { extents: counts });
        self.captures[capture].is_written = true;
        let target = self.new_buffer(name, Storage::Capture(capture), cell, &extents);
        self.copy_elements(&Place::Memory(target), &Place::Memory(data))
    }
}
