//! The kernel that runs the boxes of one front. A launch gets the range of the points along each axis, then the front.
//!
//! The block's last axis has only one value. Its other threads help to copy.

use super::builder::Builder;
use super::calls;
use crate::facts::Facts;
use crate::kir::{Builtin, Direction, For, Function, Hint, Index, Role, Stmt, Tile};
use crate::program::{Binary, Expr, Symbol};
use crate::wavefronts::{THREADS, Wavefronts};

impl Builder<'_> {
    pub(super) fn wavefronts(mut self, fronts: &Wavefronts, max_grid: [u32; 3]) -> Function {
        let helpers = THREADS / fronts.points.iter().product::<u32>();
        let sizes = fronts.points.iter().copied().chain([helpers]).enumerate();
        self.function.axes = sizes.map(|(number, size)| self.axis(number, size, size, max_grid[number])).collect();
        let front = self.new_index("front");
        let ranges: Vec<_> = self.function.axes.iter().flat_map(|axis| [axis.first, axis.last]).collect();
        self.take_from_the_call(ranges.into_iter().chain([front]));
        let [first, last] = fronts.fronts().each_ref().map(|end| calls::facts(self.scop, end, &[]));
        let of_front = [calls::from_to(first, last, 1)];
        let call: Vec<Facts> = fronts.ranges().iter().map(|end| calls::facts(self.scop, end, &of_front)).collect();
        self.expect_of_the_call(&[&call[..], &of_front].concat());

        let tiles: Vec<Tile> = fronts.tiles.iter().map(|(tile, _)| self.tile(tile)).collect();
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for ((planned, copies), tile) in fronts.tiles.iter().zip(&tiles) {
            loads
                .extend((copies.load != Expr::Const(0)).then(|| self.copy(Direction::In, planned, tile, &copies.load)));
            stores.extend(
                (copies.store != Expr::Const(0)).then(|| self.copy(Direction::Out, planned, tile, &copies.store)),
            );
        }
        let work = [loads, vec![self.steps_of_a_box(fronts)], stores].concat();
        let numbers = self.function.axes.iter().take(fronts.points.len());
        let number = numbers.fold(Index::from(front), |rest, axis| {
            rest - Index::binary(Binary::Floor, axis.origin, i128::from(axis.tile))
        });
        let mut of_box = vec![Stmt::let_index(self.symbol(Symbol::Chunk), number * i128::from(fronts.steps))];
        of_box.extend(Stmt::when(self.index(&fronts.has_work), work));

        let mut body: Vec<Stmt> = tiles.iter().map(|tile| Stmt::declare(tile.buffer)).collect();
        body.push(self.number_of_thread());
        body.extend(self.over_tiles(of_box));
        self.finish(body)
    }

    fn steps_of_a_box(&mut self, fronts: &Wavefronts) -> Stmt {
        let (in_box, step) = (self.new_index("step"), self.symbol(Symbol::Host(0)));
        let mut of_step = vec![Stmt::let_index(step, Index::from(self.symbol(Symbol::Chunk)) + in_box)];
        let has_point = Index::binary(Binary::Eq, Builtin::Thread(fronts.points.len()), 0);
        for sweep in &fronts.sweeps {
            let work = self.whole_point(&sweep.kernel);
            let work = (0..fronts.points.len()).fold(work, |inside, axis| self.with_point(axis, inside));
            of_step.push(Role::Launch.around(Stmt::when(has_point.clone().and(self.index(&sweep.runs)), work)));
        }
        For::below(in_box, i128::from(fronts.steps)).hinted(Hint::Unroll(2)).around(of_step)
    }
}
