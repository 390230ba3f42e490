//! A box of an array's elements in a block's own memory.

use super::{BufferId, Element, Index, VarId};
use crate::program::Binary;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub buffer: BufferId,
    pub dims: Vec<TileDim>,
    /// The dimension along which the tile's rows run.
    pub contiguous: usize,
    /// Unused elements at the end of each row.
    pub padding: i128,
}

/// Holds the subscripts `first + step * position` for each position below `size`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileDim {
    /// Holds the subscript of the element that is being copied.
    pub cell: VarId,
    pub first: Index,
    pub step: i128,
    pub size: i128,
    /// A copy on a GPU leaves out so many positions at each end.
    pub margin: i128,
}

impl TileDim {
    /// How many positions a copy takes.
    pub fn copied(&self) -> i128 {
        self.size - 2 * self.margin
    }

    pub fn last(&self) -> Index {
        self.first.clone() + (self.size - 1) * self.step
    }
}

impl Tile {
    pub fn cells(&self) -> Vec<Index> {
        self.dims.iter().map(|dim| dim.cell.into()).collect()
    }

    /// Where the tile keeps the array's element with these subscripts.
    pub fn element(&self, subscripts: &[Index]) -> Element {
        let position =
            |(dim, at): (&TileDim, &Index)| Index::binary(Binary::Div, at.clone() - dim.first.clone(), dim.step);
        self.element_at(&self.dims.iter().zip(subscripts).map(position).collect::<Vec<_>>())
    }

    /// The element at these distances from the first along each dimension, counted in steps.
    pub fn element_at(&self, positions: &[Index]) -> Element {
        let outer_dims = (0..self.dims.len()).filter(|&dim| dim != self.contiguous);
        let mut offset = Index::Const(0);
        for dim in outer_dims.chain([self.contiguous]).filter(|&dim| self.dims[dim].size > 1) {
            let padding = if dim == self.contiguous { self.padding } else { 0 };
            offset = offset * (self.dims[dim].size + padding) + positions[dim].clone();
        }
        Element::at(self.buffer, offset)
    }
}
