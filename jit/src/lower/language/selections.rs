//! Keeps a region from seeing the order in which `select_nth_unstable` leaves the other elements, which is std's secret.

use super::memory::Memory;
use super::value::Place;
use super::{Lowerer, Result};
use crate::ir::{BufferId, Operand, Storage};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Selections {
    /// The first buffer that the body of the innermost loop has made, or will make.
    pub first_of_iteration: Option<BufferId>,
    /// For each buffer that has been through a selection: the subscripts of the one element that is known.
    selected: BTreeMap<BufferId, Vec<Operand>>,
}

impl Lowerer<'_> {
    /// From here on, only this element of its buffer may be read. The buffer must end with the iteration, so that
    /// neither the caller nor earlier code sees it again.
    pub fn note_selection(&mut self, element: &Place) -> Result<()> {
        let is_own = |buffer: BufferId| {
            self.selections.first_of_iteration.is_some_and(|first| buffer >= first)
                && self.region.buffers[buffer].storage == Storage::Local
        };
        match element {
            Place::Memory(memory) if is_own(memory.buffer) => {
                self.selections.selected.insert(memory.buffer, memory.index.clone());
                Ok(())
            }
            _ => self
                .unsupported("`select_nth_unstable` on a slice that outlives the iteration; `sort` has no such limit"),
        }
    }

    pub(super) fn refuse_unselected(&self, read: &Memory) -> Result<()> {
        if self.selections.selected.get(&read.buffer).is_some_and(|known| !read.index.starts_with(known)) {
            return self.unsupported("reading another element after `select_nth_unstable`; `sort` has no such limit");
        }
        Ok(())
    }
}
