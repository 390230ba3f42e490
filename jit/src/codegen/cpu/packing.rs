//! Copies the operands of a tile to the workspace, where those of neighbouring points lie side by side.

use crate::codegen::address::offset_of;
use crate::codegen::printer::{Printer, Promoted};
use crate::codegen::tiles::throughout;
use crate::program::{Expr, Symbol};
use crate::promotion::Tile;

impl<'a> Printer<'a, '_> {
    pub(super) fn declare_packed(&mut self, tile: &'a Tile, number: usize) {
        let array = &self.scop.region.arrays[self.scop.views[tile.view].array];
        let name = self.unit.name(&array.name, 's', number);
        self.in_workspace(array.ty, &name, "", tile.length());
        self.promoted.extend(tile.accesses.iter().map(|&access| (access, Promoted::Tile(name.clone(), tile))));
    }

    pub(super) fn pack(&mut self, tile: &Tile, wanted: &Expr) {
        let Some(is_interior) = throughout(wanted, tile) else { return self.pack_where(tile, wanted) };
        let head = format!("if ({})", self.index(&is_interior));
        self.out.open(head);
        self.pack_where(tile, &Expr::TRUE);
        self.out.otherwise();
        self.pack_where(tile, wanted);
        self.out.close();
    }

    fn pack_where(&mut self, tile: &Tile, wanted: &Expr) {
        let Some(Promoted::Tile(name, _)) = self.promoted.get(&tile.accesses[0]).cloned() else { return };
        let count = tile.dims.len() as u32;
        for (at, dim) in (0..).zip(&tile.dims) {
            let position = Symbol::Cell(count + at);
            self.out.open(format!("for (idx {position} = 0; {position} < {}; ++{position})", dim.size));
            let line = format!(
                "const idx {} = {};",
                Symbol::Cell(at),
                self.index(&(dim.first.clone() + Expr::from(position) * dim.step))
            );
            self.out.line(line);
        }
        self.when(wanted, |this| {
            let offset = this.index(&offset_of(tile, (count..).map(|at| Symbol::Cell(at).into())));
            let home = this.in_view(tile.view, &(0..count).map(|at| Symbol::Cell(at).into()).collect::<Vec<_>>());
            this.out.line(format!("{name}[{offset}] = {home};"));
        });
        tile.dims.iter().for_each(|_| self.out.close());
    }
}
