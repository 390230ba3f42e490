//! A kernel that runs several time steps in shared memory.

use super::builder::Builder;
use super::calls;
use crate::facts::Facts;
use crate::kir::{self, Builtin, Direction, Element, Expr, For, Function, Index, Role, Stmt, Tile, TileCopy, VarId};
use crate::program::{Binary, Symbol};
use crate::time_tiling::{Size, TiledArray, TimeTiling};

/// What a launch gets after the range of each axis.
#[derive(Clone, Copy)]
struct Steps {
    first: VarId,
    last: VarId,
}

impl Builder<'_> {
    pub(super) fn time_tiled(mut self, tiling: &TimeTiling) -> Function {
        for (number, size) in tiling.sizes.iter().enumerate() {
            let axis = self.axis(number, size.tile as u32, size.threads, tiling.max_grid[number]);
            self.function.axes.push(axis);
        }
        // `from_spare` says whether the launch reads the spare copies and writes the arrays, or the other way round.
        let [first, last, from_spare] = ["first_step", "last_step", "from_spare"].map(|name| self.new_index(name));
        let steps = Steps { first, last };
        let ranges: Vec<VarId> = self.function.axes.iter().flat_map(|axis| [axis.first, axis.last]).collect();
        self.take_from_the_call(ranges.into_iter().chain([first, last, from_spare]));
        self.expect_of_the_call(&self.facts_of_launches(tiling));
        // A general program's are for calls with few blocks, so the assembler need not spill to make room for more.
        self.function.signature.resident_blocks = self.scop.tables.params.fit.is_none().then_some(1);

        let tiles: Vec<Tile> = tiling.arrays.iter().map(|array| self.tile(&array.tile)).collect();
        let mut body: Vec<Stmt> = tiles.iter().map(|tile| Stmt::declare(tile.buffer)).collect();
        body.push(self.number_of_thread());
        let [loads, stores] = [Direction::In, Direction::Out].map(|direction| {
            let copies =
                tiling.arrays.iter().zip(&tiles).map(|(array, tile)| self.copies(tiling, array, tile, direction));
            let (then, otherwise) = copies
                .map(|[of_spare, of_array]| match direction {
                    Direction::In => (of_spare, of_array),
                    Direction::Out => (of_array, of_spare),
                })
                .unzip();
            Stmt::If { condition: Expr::Test(from_spare.into()), then, otherwise }
        });
        let step = self.symbol(Symbol::Host(0));
        let sweeps = (0..tiling.sweeps.len()).map(|number| self.sweep(tiling, number, step, steps)).collect();
        let over_time = For::new(step, steps.first, Index::from(step).at_most(steps.last), 1).around(sweeps);
        body.extend(self.over_tiles(vec![loads, over_time, stores]));
        self.finish(body)
    }

    fn facts_of_launches(&self, tiling: &TimeTiling) -> Vec<Facts> {
        let facts = |expr: &crate::program::Expr| calls::facts(self.scop, expr, &[]);
        let [first, last] = tiling.time.clone();
        // The last launches may have no steps left, and then start beyond the end.
        let beyond = last.clone() + (last - first.clone()) + 4;
        let step = Facts::within(facts(&(first - 1)).range.hull(facts(&beyond).range));
        tiling.space.iter().flatten().map(facts).chain([step, step, Facts::between(0, 1)]).collect()
    }

    /// Each thread has the same points in each sweep. Those that no later sweep needs get wrong values, which is harmless
    /// unless they may fail a check.
    fn sweep(&mut self, tiling: &TimeTiling, number: usize, step: VarId, steps: Steps) -> Stmt {
        let sweep = &tiling.sweeps[number];
        let mut body = self.whole_point(&sweep.kernel);
        let is_exact = kir::may_fail(&body) || kir::any_expr(&body, &|expr| expr.divides_integers());
        for (along, size) in tiling.sizes.iter().enumerate() {
            let axis = self.function.axes[along];
            let in_this_step: i128 = tiling.reaches[number + 1..].iter().map(|later| later[along]).sum();
            let in_later_steps = (Index::from(steps.last) - step) * (size.halo / tiling.steps);
            let margin = if is_exact {
                in_later_steps + in_this_step
            } else {
                (size.halo - tiling.reaches[number][along]).into()
            };
            let position = Index::from(axis.point) - axis.origin;
            let is_needed = (Index::Const(0) - margin.clone())
                .at_most(position.clone())
                .and(position.at_most(margin + (size.tile - 1)));
            body = self.over_points(along, *size, Stmt::when(is_needed, body));
        }
        Role::Launch.around(Stmt::when(self.index(&sweep.runs), body))
    }

    /// A thread's points lie side by side, so that they share their loads, except along x.
    fn over_points(&mut self, along: usize, size: Size, body: Vec<Stmt>) -> Vec<Stmt> {
        let (axis, lane, thread) =
            (self.function.axes[along], self.new_index("lane"), Index::from(Builtin::Thread(along)));
        let position = if along == 0 {
            Index::from(lane) * i128::from(size.threads) + thread
        } else {
            thread * size.points + lane
        };
        let point = Stmt::let_index(axis.point, Index::from(axis.origin) + position + (size.rim - size.halo));
        vec![For::lanes(lane, size.points).around([vec![point], body].concat())]
    }

    /// Loads a tile with its halo, or stores it without: one copy for the spare memory, and one for the array.
    fn copies(&mut self, tiling: &TimeTiling, array: &TiledArray, tile: &Tile, direction: Direction) -> [Stmt; 2] {
        let home = self.in_view(array.tile.view, &tile.cells());
        let spare =
            Element { buffer: self.in_memory(array.spare, self.function.buffers[home.buffer].ty), ..home.clone() };
        let (mut tile, mut wanted) = (tile.clone(), self.is_touched(array, tile));
        for (dim, axis) in tile.dims.iter_mut().zip(&array.axes) {
            let Some(axis) = axis.filter(|_| direction == Direction::Out) else { continue };
            let Size { tile: length, halo, .. } = tiling.sizes[axis];
            if axis + 1 == tiling.sizes.len() {
                dim.margin = halo;
            } else {
                // Whole rows keep the rounds of the copy regular.
                let position = Index::from(dim.cell) - self.function.axes[axis].origin;
                wanted = wanted.and(Index::Const(0).at_most(position.clone())).and(position.at_most(length - 1));
            }
        }
        let copy = |home| TileCopy { direction, tile: tile.clone(), home, wanted: wanted.clone(), is_written: false };
        [spare, home].map(|home| Stmt::Copy(copy(home).into()))
    }

    /// Whether the tile's current cell lies in the box around what the loop touches, and in the array. A corner of that box
    /// may lie past the end of a short last row.
    fn is_touched(&mut self, array: &TiledArray, tile: &Tile) -> Index {
        let mut is_inside = self.index(&array.is_touched);
        for (cell, [first, last]) in tile.cells().into_iter().zip(&array.touched) {
            is_inside = is_inside.and(self.index(first).at_most(cell.clone()).and(cell.at_most(self.index(last))));
        }
        let view = array.tile.view;
        let (subscripts, extents) =
            (self.own_subscripts(view, &tile.cells()), self.extents(self.scop.views[view].array));
        subscripts.into_iter().zip(extents).fold(is_inside, |all, (at, extent)| {
            all.and(Index::Const(0).at_most(at.clone())).and(Index::binary(Binary::Lt, at, extent))
        })
    }
}
