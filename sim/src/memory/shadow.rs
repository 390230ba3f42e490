//! The last accessors of each byte of a buffer.
//!
//! A page's shadow appears when the page is first touched, has a layer only for the kinds of access that it has met,
//! and has cells as wide as its narrowest access so far. That is exact to the byte, at one cell for most accesses.

use super::AccessKind;
use super::clock::{Accessors, Visitor};
use crate::error::Rival;
use crate::ir::Mask;

const PAGE_BYTES: usize = 1024;

#[derive(Debug, Default)]
pub struct Shadow {
    pages: Vec<Option<Box<Page>>>,
}

#[derive(Debug)]
struct Page {
    /// The logarithm of a cell's width.
    cell_bits: u32,
    /// One for each `AccessKind`; empty until needed.
    layers: [Vec<Accessors>; 4],
}

impl Shadow {
    /// Records that `lanes` access `WIDTH` bytes at an aligned offset, unless that is a race.
    #[inline(always)]
    pub fn access<const WIDTH: usize>(
        &mut self,
        offset: usize,
        kind: AccessKind,
        visitor: &Visitor,
        lanes: Mask,
    ) -> Result<(), Rival> {
        let index = offset / PAGE_BYTES;
        let page = match self.pages.get_mut(index) {
            Some(Some(page)) if page.cell_bits <= WIDTH.ilog2() && !page.layers[kind as usize].is_empty() => page,
            _ => self.prepare(index, WIDTH.ilog2(), kind),
        };
        let first = (offset % PAGE_BYTES) >> page.cell_bits;
        for cell in first..first + (WIDTH >> page.cell_bits) {
            for &other in kind.conflicts() {
                if let Some(earlier) = page.layers[other as usize].get(cell)
                    && let Some(rival) = visitor.rival(earlier, other, lanes)
                {
                    return Err(rival);
                }
            }
            visitor.join(&mut page.layers[kind as usize][cell], lanes);
        }
        Ok(())
    }

    /// Makes sure that the page exists, has cells of at most `1 << cell_bits` bytes, and has a layer for `kind`.
    #[cold]
    fn prepare(&mut self, index: usize, cell_bits: u32, kind: AccessKind) -> &mut Page {
        if index >= self.pages.len() {
            self.pages.resize_with(index + 1, || None);
        }
        let page = self.pages[index].get_or_insert_with(|| Box::new(Page { cell_bits, layers: Default::default() }));
        if page.cell_bits > cell_bits {
            let parts = 1 << (page.cell_bits - cell_bits);
            for layer in &mut page.layers {
                *layer = layer.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            }
            page.cell_bits = cell_bits;
        }
        page.layers[kind as usize].resize(PAGE_BYTES >> page.cell_bits, Accessors::default());
        page
    }
}
