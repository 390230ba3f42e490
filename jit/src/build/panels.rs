//! The kernel that runs a strip of a blocked loop on the diagonal, or on the panels. A thread has one position.
//!
//! A launch gets the range of the tiles, then for two axes `0` and a last value that gives the grid one block along y for the
//! diagonal and two for the panels, and then the start of the strip.

use super::builder::Builder;
use super::calls;
use crate::blocking::{Blocking, History};
use crate::facts::Facts;
use crate::kir::{Builtin, Expr, For, Function, Hint, Index, Stmt};
use crate::program::{Binary, Symbol};

impl Builder<'_> {
    pub(super) fn panels(mut self, blocking: &Blocking, max_grid: [u32; 3]) -> Function {
        let (length, axes) = (blocking.length, blocking.axes());
        self.function.axes = (0..axes).map(|number| self.axis(number, length, length, max_grid[number])).collect();
        let start = self.symbol(Symbol::PieceStart);
        let ranges: Vec<_> = self.function.axes.iter().flat_map(|axis| [axis.first, axis.last]).collect();
        self.take_from_the_call(ranges.into_iter().chain([start]));
        let strips = calls::strips(self.scop, blocking);
        let tiles = calls::tiles_of_panels(self.scop, blocking).or(strips);
        let along_y = [Facts::exactly(0), Facts::between(0, length.into())];
        self.expect_of_the_call(&[&[tiles, Facts::within(tiles.range)], &along_y[..2 * axes - 2], &[strips]].concat());

        let tile = Index::from(self.function.axes[0].first) + Index::from(Builtin::Block(0)) * i128::from(length);
        let is_diagonal = Index::binary(Binary::Eq, Builtin::Blocks(1), 1);
        let on_the_diagonal = self.strip_in_tile(blocking, None);
        // Each side of each panel has code of its own, since few of the statements have instances there.
        let mut in_the_panels = Vec::new();
        for along in 0..axes {
            let runs_along = Index::binary(Binary::Eq, Builtin::Block(1), along as i128);
            let is_before = (tile.clone() + i128::from(length)).at_most(start);
            let is_after = (Index::from(start) + i128::from(length)).at_most(tile.clone());
            for side in [is_before, is_after] {
                let strip = self.strip_in_tile(blocking, Some((along, &tile)));
                in_the_panels.extend(Stmt::when(runs_along.clone().and(side), strip));
            }
        }
        let body = Stmt::If { condition: Expr::Test(is_diagonal), then: on_the_diagonal, otherwise: in_the_panels };
        self.finish(vec![body])
    }

    /// `tile`: the axis along which the tile lies apart from the diagonal, and where it starts.
    fn strip_in_tile(&mut self, blocking: &Blocking, tile: Option<(usize, &Index)>) -> Vec<Stmt> {
        let (start, step) = (self.symbol(Symbol::PieceStart), self.symbol(Symbol::Host(0)));
        let mut body = Vec::new();
        for (number, axis) in self.function.axes.iter().enumerate() {
            let origin = tile.filter(|(along, _)| *along == number).map_or(start.into(), |(_, origin)| origin.clone());
            body.push(Stmt::let_index(axis.point, origin + Builtin::Thread(number)));
        }
        let in_strip = self.new_index("step");
        let mut of_step = vec![Stmt::let_index(step, Index::from(start) + in_strip)];
        for round in &blocking.rounds {
            of_step.extend(round.histories.iter().flat_map(|history| self.write_history(history)));
            of_step.extend((!round.histories.is_empty()).then_some(Stmt::Barrier));
            for sweep in &round.sweeps {
                let work = self.whole_point(&sweep.kernel);
                of_step.extend(Stmt::when(self.index(&sweep.runs), work));
            }
        }
        body.push(For::below(in_strip, i128::from(blocking.length)).hinted(Hint::Unroll(1)).around(of_step));
        body
    }

    fn write_history(&mut self, history: &History) -> Vec<Stmt> {
        let [from, to] = [&history.from, &history.to].map(|(view, subscripts)| {
            let subscripts = self.indices(subscripts);
            self.in_view(*view, &subscripts)
        });
        Stmt::when(self.index(&history.is_needed), vec![Stmt::Store { to, value: Expr::Load(from) }])
    }
}
