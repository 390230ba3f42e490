//! Declines a region that changes a `Matrix` and then indexes it.
//!
//! The runtime asks a matrix for its shape and its slice once, before the region. Those may depend on any field but
//! a buffer of floats or of the matrix's own kind of element, such as a second generation of its cells.

use super::holders::HolderId;
use super::memory::Memory;
use super::value::{Place, Value, find};
use super::{Lowerer, Result};
use crate::input::{Record, Type};
use crate::ir::{self, BufferId, Inst, Operand, Scalar, Storage};
use std::collections::BTreeSet;

/// The parts of one matrix that its shape or its slice may depend on.
#[derive(Default)]
pub struct Parts {
    buffers: BTreeSet<BufferId>,
    holders: Vec<HolderId>,
}

impl Lowerer<'_> {
    /// Called wherever a matrix is indexed. A loop that swaps is lowered again, so this sees an earlier turn's swap.
    pub fn note_matrix(&mut self, grid: &Place) -> Result<()> {
        let elements = match grid {
            Place::Either(_, both) => return both.iter().try_for_each(|grid| self.note_matrix(grid)),
            Place::Grid(_, elements) => elements,
            _ => return Ok(()),
        };
        let mut parts = Parts::default();
        if let Some(matrix) = self.matrix_with(elements.buffer) {
            self.add_parts(matrix, elements.element_type(), &mut parts);
        }
        if parts.holders.iter().any(|&holder| self.holders[holder].is_swapped) {
            return self.changed(elements.buffer);
        }
        self.matrices.insert(elements.buffer, parts);
        Ok(())
    }

    /// The struct whose elements are in this buffer.
    fn matrix_with(&self, buffer: BufferId) -> Option<&Place> {
        let is_it = |place: &&Place| {
            let Place::Record(_, fields) = place else { return false };
            let Some(&Place::Holder(grid)) = find(fields, Record::GRID) else { return false };
            matches!(&self.holders[grid].held.content, Place::Grid(_, elements) if elements.buffer == buffer)
        };
        self.holders.iter().map(|holder| &holder.held.content).find(is_it)
    }

    fn add_parts(&self, place: &Place, element: &Type, parts: &mut Parts) {
        let mut add = |memory: &Memory| {
            if !holds_cells(&memory.ty, element) {
                parts.buffers.insert(memory.buffer);
            }
        };
        match place {
            Place::Memory(memory) | Place::Grid(_, memory) => add(memory),
            Place::Rows(rows) => add(&rows.data),
            Place::Columns(columns) => self.add_parts(&columns.element, element, parts),
            Place::Record(_, fields) => {
                let own = fields.iter().filter(|(name, _)| name != Record::GRID);
                own.for_each(|(_, field)| self.add_parts(field, element, parts));
            }
            Place::Fixed(Value::Pointer(_, target)) => self.add_parts(target, element, parts),
            Place::Holder(holder) => {
                parts.holders.push(*holder);
                self.add_parts(&self.holders[*holder].held.content, element, parts);
            }
            _ => {}
        }
    }

    /// Fails if the finished code may index a matrix after it has written one of its parts.
    pub(super) fn finish_matrices(&mut self) -> Result<()> {
        for (&elements, parts) in &self.matrices {
            let extents = &self.region.buffers[elements].extents;
            let indexes = |inst: &Inst| inst.operands().into_iter().any(|at: &Operand| extents.contains(at));
            let change = |inst: &Inst| {
                inst.written().filter(|to| self.is_part(self.region.arrays[to.array].buffer, parts)).map(|to| to.span)
            };
            let first_change = self.code.iter().enumerate().find_map(|(at, inst)| {
                Some((at, *ir::collect::<_, Vec<_>, _>(std::slice::from_ref(inst), change).first()?))
            });
            if let Some((at, span)) = first_change
                && ir::any(&self.code[at..], &indexes)
            {
                self.span = span;
                return self.changed(elements);
            }
        }
        Ok(())
    }

    /// What is pushed to a `Vec` has a buffer of its own, at that `Vec`'s path.
    fn is_part(&self, buffer: BufferId, parts: &Parts) -> bool {
        let Storage::Capture(capture) = self.region.buffers[buffer].storage else { return false };
        let grows = |&holder: &HolderId| {
            let holder = &self.holders[holder];
            holder.growth.is_some() && holder.path.as_ref() == Some(&self.captures[capture].path)
        };
        parts.buffers.contains(&buffer) || parts.holders.iter().any(grows)
    }

    fn changed(&self, elements: BufferId) -> Result<()> {
        let name = &self.region.buffers[elements].name;
        let matrix = name.rsplit_once('.').map_or(&name[..], |(matrix, _)| matrix);
        self.unsupported(format!("indexing the `Matrix` `{matrix}` after a change to its fields"))
    }
}

/// Whether `ty` is a buffer of data, and not of sizes.
fn holds_cells(ty: &Type, element: &Type) -> bool {
    match ty {
        Type::Slice(inner) | Type::Array(inner, _) => match **inner {
            Type::Scalar(Scalar::U64) | Type::Wide(Scalar::U64) => false,
            Type::Scalar(own) if own.is_float() => true,
            _ => **inner == *element || holds_cells(inner, element),
        },
        _ => false,
    }
}
