//! A kernel that runs several time steps in shared memory.

use super::builder::Builder;
use crate::kir::{Access, Builtin, Direction, Element, Expr, For, Function, Index, Role, Stmt, Tile, VarId};
use crate::program::{self, Binary, Symbol};
use crate::time_tiling::{TiledArray, TimeTiling};

/// What a launch gets after the range of each axis.
#[derive(Clone, Copy)]
struct Steps {
    first: VarId,
    last: VarId,
    /// Whether the launch reads the spare copies and writes the arrays, or the other way round.
    from_spare: VarId,
}

impl Builder<'_> {
    pub(super) fn time_tiled(mut self, tiling: &TimeTiling) -> Function {
        for (number, size) in tiling.sizes.iter().enumerate() {
            let axis = self.axis(number, size.tile as u32, size.threads, tiling.max_grid[number]);
            self.function.axes.push(axis);
        }
        let [first, last, from_spare] = ["first_step", "last_step", "from_spare"].map(|name| self.new_index(name));
        let steps = Steps { first, last, from_spare };
        let ranges: Vec<VarId> = self.function.axes.iter().flat_map(|axis| [axis.first, axis.last]).collect();
        self.take_from_the_call(ranges.into_iter().chain([first, last, from_spare]));

        let tiles: Vec<Tile> = tiling.arrays.iter().map(|array| self.tile(&array.tile)).collect();
        let mut body: Vec<Stmt> = tiles.iter().map(|tile| Stmt::declare(tile.buffer)).collect();
        let number = Index::from(Builtin::Thread(0)) + Index::from(Builtin::Threads(0)) * Builtin::Thread(1);
        body.push(Stmt::Let { var: self.function.thread, value: Expr::Count(number) });
        let [loads, stores] = [Direction::In, Direction::Out].map(|direction| {
            let copies = tiling.arrays.iter().zip(&tiles);
            Role::Launch
                .around(copies.map(|(array, tile)| self.copy_box(tiling, array, tile, direction, steps)).collect())
        });
        let step = self.symbol(Symbol::Host(0));
        let sweeps = (0..tiling.sweeps.len()).map(|number| self.sweep(tiling, number, step, steps)).collect();
        let over_time = For::new(step, steps.first, Index::from(step).at_most(steps.last), 1).around(sweeps);
        body.extend(self.over_tiles(vec![loads, over_time, stores], |_, _| None));
        self.finish(body)
    }

    /// A sweep covers the tile, and as much of the halo as the later sweeps of this launch still need.
    fn sweep(&mut self, tiling: &TimeTiling, number: usize, step: VarId, steps: Steps) -> Stmt {
        let sweep = &tiling.sweeps[number];
        let mut body = self.whole_point(&sweep.kernel);
        for (along, size) in tiling.sizes.iter().enumerate() {
            let (axis, margin) = (self.function.axes[along], self.new_index("margin"));
            let in_this_step: i128 = tiling.sweeps[number + 1..].iter().map(|later| later.reach[along]).sum();
            let in_later_steps = (Index::from(steps.last) - step) * (size.halo / tiling.steps);
            let first = Index::from(axis.origin) - margin + Builtin::Thread(along);
            let is_inside = Index::binary(Binary::Lt, axis.point, Index::from(axis.origin) + size.tile + margin);
            let over_points = For::new(axis.point, first, is_inside, i128::from(size.threads)).around(body);
            body = vec![Stmt::let_index(margin, in_later_steps + in_this_step), over_points];
        }
        Role::Launch.around(Stmt::when(self.index(&sweep.runs), body))
    }

    /// Loads a tile with its halo, or stores it without. What the loop never writes is only in the array itself.
    fn copy_box(
        &mut self,
        tiling: &TimeTiling,
        array: &TiledArray,
        tile: &Tile,
        direction: Direction,
        steps: Steps,
    ) -> Stmt {
        let home = self.in_view(array.tile.view, &tile.cells());
        let ty = self.function.buffers[home.buffer].ty;
        let spare = Element { buffer: self.in_memory(array.spare, ty), ..home.clone() };
        let exists = self.exists(array, tile);
        let is_touched = self.in_box(tile, &array.is_touched, &array.touched);
        let is_written = self.in_box(tile, &array.is_written, &array.written);

        let from_spare = Expr::Test(steps.from_spare.into());
        let (wanted, access, condition, [then, otherwise]) = match direction {
            Direction::In => {
                (is_touched, Access::Read, Expr::All(vec![from_spare, Expr::Test(is_written)]), [spare, home])
            }
            Direction::Out => (is_written, Access::Write, from_spare, [home, spare]),
        };
        let address = Expr::choice(condition, Expr::Address(then, access), Expr::Address(otherwise, access));
        let margin = |axis: &Option<usize>| match (direction, *axis) {
            (Direction::Out, Some(axis)) => tiling.sizes[axis].halo,
            _ => 0,
        };
        let margins: Vec<i128> = array.axes.iter().map(margin).collect();
        tile.for_each_cell(&mut self.function, &margins, |function, own, _| {
            let (pointer, behind) = function.new_pointer("at", ty);
            let copy = vec![
                Stmt::Let { var: pointer, value: address },
                Stmt::transfer(direction, own, Element::at(behind, 0)),
            ];
            Stmt::when(wanted.and(exists), copy)
        })
    }

    /// Whether the tile's current cell lies within `ranges`, which mean nothing unless `has_any` holds.
    fn in_box(&mut self, tile: &Tile, has_any: &program::Expr, ranges: &[[program::Expr; 2]]) -> Index {
        let mut is_inside = self.index(has_any);
        for (cell, [first, last]) in tile.cells().into_iter().zip(ranges) {
            is_inside = is_inside.and(self.index(first).at_most(cell.clone()).and(cell.at_most(self.index(last))));
        }
        is_inside
    }

    /// Whether the tile's current cell is in the array. A corner of a box may lie past the end of a short last row.
    fn exists(&mut self, array: &TiledArray, tile: &Tile) -> Index {
        let view = array.tile.view;
        let (subscripts, extents) =
            (self.own_subscripts(view, &tile.cells()), self.extents(self.scop.views[view].array));
        subscripts.into_iter().zip(extents).fold(Index::TRUE, |all, (at, extent)| {
            all.and(Index::Const(0).at_most(at.clone())).and(Index::binary(Binary::Lt, at, extent))
        })
    }
}
