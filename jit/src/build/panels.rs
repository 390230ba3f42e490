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

        let step = self.symbol(Symbol::Host(0));
        let mut of_step = Vec::new();
        for round in &blocking.rounds {
            of_step.extend(round.histories.iter().flat_map(|history| self.write_history(history)));
            of_step.extend((!round.histories.is_empty()).then_some(Stmt::Barrier));
            for sweep in &round.sweeps {
                let body = self.whole_point(&sweep.kernel);
                of_step.extend(Stmt::when(self.index(&sweep.runs), body));
            }
        }
        let in_strip = Index::from(step).at_most(Index::from(start) + i128::from(length - 1));
        let over_steps = For::new(step, start, in_strip, 1).hinted(Hint::Unroll(1)).around(of_step);

        let tile = Index::from(self.function.axes[0].first) + Index::from(Builtin::Block(0)) * i128::from(length);
        let mut body = Vec::new();
        for (number, axis) in self.function.axes.iter().enumerate() {
            let runs_along = Index::binary(Binary::Eq, Builtin::Block(1), number as i128);
            body.push(Stmt::let_index(
                axis.point,
                Index::select(runs_along, tile.clone(), start.into()) + Builtin::Thread(number),
            ));
        }
        let is_diagonal_launch = Index::binary(Binary::Eq, Builtin::Blocks(1), 1);
        let is_apart = Index::binary(Binary::Eq, Index::binary(Binary::Eq, tile, start), 0);
        body.extend(Stmt::when(Index::binary(Binary::Or, is_diagonal_launch, is_apart), vec![over_steps]));
        self.finish(body)
    }

    fn write_history(&mut self, history: &History) -> Vec<Stmt> {
        let [from, to] = [&history.from, &history.to].map(|(view, subscripts)| {
            let subscripts = self.indices(subscripts);
            self.in_view(*view, &subscripts)
        });
        Stmt::when(self.index(&history.is_needed), vec![Stmt::Store { to, value: Expr::Load(from) }])
    }
}
