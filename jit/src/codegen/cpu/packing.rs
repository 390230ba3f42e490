//! Copies the operands of a tile to the workspace, where those of neighbouring points lie side by side.

use super::boxes::Side;
use crate::codegen::address::offset_in;
use crate::codegen::printer::{Printer, Promoted};
use crate::program::{Expr, Symbol};
use crate::promotion::{Tile, TileDim};

impl<'a> Printer<'a, '_> {
    pub(super) fn declare_packed(&mut self, tile: &'a Tile, number: usize) {
        let array = &self.scop.region.arrays[self.scop.views[tile.view].array];
        let name = self.unit.name(&array.name, 's', number);
        self.in_workspace(array.ty, &name, "", tile.length());
        self.promoted.extend(tile.accesses.iter().map(|&access| (access, Promoted::Tile(name.clone(), tile))));
    }

    pub(super) fn pack(&mut self, tile: &Tile, wanted: &Expr) {
        let Some(Promoted::Tile(name, _)) = self.promoted.get(&tile.accesses[0]).cloned() else { return };
        let side = |(at, TileDim { first, step, size }): (u32, &TileDim)| Side {
            counter: Symbol::Cell(at),
            first: first.clone(),
            last: first.clone() + (size - 1) * step,
            step: *step,
        };
        let sides: Vec<Side> = (0..).zip(&tile.dims).map(side).collect();
        let cells: Vec<Expr> = sides.iter().map(|side| side.counter.into()).collect();
        self.in_box(&sides, wanted, |this| {
            let (offset, home) = (this.index(&offset_in(tile, &cells)), this.in_view(tile.view, &cells));
            this.out.line(format!("{name}[{offset}] = {home};"));
        });
    }
}
