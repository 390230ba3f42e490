//! A CPU's thread takes a whole tile through the strip, with the loop along x innermost.

use crate::blocking::{Blocking, History};
use crate::build::builder::Builder;
use crate::kir::{Axis, Builtin, For, Function, Index, Role, Stmt};
use crate::program::{Binary, Symbol};

const MOST_BLOCKS: u32 = 1 << 20;

impl Builder<'_> {
    pub(in crate::build) fn panels_on_a_cpu(mut self, blocking: &Blocking) -> Function {
        let (length, start) = (i128::from(blocking.length), self.symbol(Symbol::PieceStart));
        let mut call = Vec::new();
        for number in 0..blocking.axes() {
            // The symbols of the origin and of the last position are for the tile, which need not lie along this axis.
            let (origin, last) = (self.new_index("tile"), self.new_index("end"));
            let axis = Axis { origin, last, ..self.axis(number, blocking.length, 1, MOST_BLOCKS) };
            call.extend([axis.first, axis.last]);
            self.function.axes.push(axis);
        }
        self.take_from_the_call(call.into_iter().chain([start]));

        let tile = self.function.axes[0].origin;
        let mut in_tile = Vec::new();
        for number in 0..blocking.axes() as u32 {
            let runs_along = Index::binary(Binary::Eq, Builtin::Block(1), i128::from(number));
            let (origin, last) = (self.symbol(Symbol::Origin(number)), self.symbol(Symbol::Last(number)));
            in_tile.push(Stmt::let_index(origin, Index::select(runs_along, tile.into(), start.into())));
            in_tile.push(Stmt::let_index(last, Index::from(origin) + (length - 1)));
        }
        let step = self.symbol(Symbol::Host(0));
        let steps = For::new(step, start, Index::from(step).at_most(Index::from(start) + (length - 1)), 1);
        in_tile.push(steps.around(self.step_in_tile(blocking)));

        let is_diagonal = Index::binary(Binary::Eq, Builtin::Blocks(1), 1);
        let is_panel = Index::binary(Binary::Eq, Index::binary(Binary::Eq, tile, start), 0);
        let body = self.over_tiles_along(0, Stmt::when(Index::binary(Binary::Or, is_diagonal, is_panel), in_tile));
        self.finish(vec![body])
    }

    fn step_in_tile(&mut self, blocking: &Blocking) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for round in &blocking.rounds {
            stmts.extend(round.histories.iter().map(|history| self.write_line(blocking, history)));
            for sweep in &round.sweeps {
                let work = vec![Role::Plain.around(self.whole_tile(&sweep.kernel))];
                stmts.extend(Stmt::when(self.index(&sweep.runs), work));
            }
        }
        stmts
    }

    /// Writes the tile's part of the pivot's row or column, if it has one.
    fn write_line(&mut self, blocking: &Blocking, history: &History) -> Stmt {
        let step = Index::from(self.symbol(Symbol::Host(0)));
        let mut stmts = self.write_history(blocking, history);
        for number in 0..blocking.axes() {
            let [origin, last, point] =
                [Symbol::Origin, Symbol::Last, Symbol::Point].map(|symbol| self.symbol(symbol(number as u32)));
            stmts = if number == history.axis && blocking.axes() == 2 {
                vec![For::new(point, origin, Index::from(point).at_most(last), 1).around(stmts)]
            } else {
                let has_pivot = Index::from(origin).at_most(step.clone()).and(step.clone().at_most(last));
                Stmt::when(has_pivot, [vec![Stmt::let_index(point, step.clone())], stmts].concat())
            };
        }
        Role::Plain.around(stmts)
    }
}
