//! A GPU's thread has one position of a tile, and holds that element in a register through the strip.

use crate::blocking::{Blocking, History};
use crate::build::builder::Builder;
use crate::build::calls;
use crate::facts::Facts;
use crate::ir::{Op, Scalar};
use crate::kir::{
    self, Buffer, BufferId, Builtin, Element, Expr, For, Function, Hint, Index, Name, Space, Stmt, VarId,
};
use crate::program::{Binary, Symbol};

impl Builder<'_> {
    pub(in crate::build) fn panels_on_a_gpu(mut self, blocking: &Blocking, max_grid: [u32; 3]) -> Function {
        let (length, axes) = (blocking.length, blocking.axes());
        self.function.axes = (0..axes).map(|number| self.axis(number, length, length, max_grid[number])).collect();
        let start = self.symbol(Symbol::PieceStart);
        let ranges: Vec<_> = self.function.axes.iter().flat_map(|axis| [axis.first, axis.last]).collect();
        self.take_from_the_call(ranges.into_iter().chain([start]));
        let strips = calls::strips(self.scop, blocking);
        let tiles = calls::tiles_of_panels(self.scop, blocking).or(strips);
        let along_y = [Facts::exactly(0), Facts::between(0, length.into())];
        self.expect_of_the_call(&[&[tiles, Facts::within(tiles.range)], &along_y[..2 * axes - 2], &[strips]].concat());

        let lines: Vec<BufferId> = blocking.histories().map(|history| self.line_of(history, length)).collect();
        let tile = Index::from(self.function.axes[0].first) + Index::from(Builtin::Block(0)) * i128::from(length);
        let is_diagonal = Index::binary(Binary::Eq, Builtin::Blocks(1), 1);
        let on_the_diagonal = self.strip_in_tile(blocking, &lines, None);
        // Each side of each panel has code of its own, since few of the statements have instances there.
        let mut in_the_panels = Vec::new();
        for along in 0..axes {
            let runs_along = Index::binary(Binary::Eq, Builtin::Block(1), along as i128);
            let is_before = (tile.clone() + i128::from(length)).at_most(start);
            let is_after = (Index::from(start) + i128::from(length)).at_most(tile.clone());
            for side in [is_before, is_after] {
                let strip = self.strip_in_tile(blocking, &lines, Some((along, &tile)));
                in_the_panels.extend(Stmt::when(runs_along.clone().and(side), strip));
            }
        }
        let body = Stmt::If { condition: Expr::Test(is_diagonal), then: on_the_diagonal, otherwise: in_the_panels };
        self.finish(lines.into_iter().map(Stmt::declare).chain([body]).collect())
    }

    /// Room for a block's part of two steps of the history.
    fn line_of(&mut self, history: &History, length: u32) -> BufferId {
        let ty = self.scop.region.arrays[self.scop.views[history.view].array].ty;
        let space = Space::Shared { alignment: None };
        self.function.buffers.push(Buffer::new(Name::Own("pivots".into()), ty, space, vec![2 * i128::from(length)]))
    }

    /// `tile`: the axis along which the tile lies apart from the diagonal, and where it starts.
    fn strip_in_tile(&mut self, blocking: &Blocking, lines: &[BufferId], tile: Option<(usize, &Index)>) -> Vec<Stmt> {
        let (start, step) = (self.symbol(Symbol::PieceStart), self.symbol(Symbol::Host(0)));
        let origin = |axis: usize| tile.filter(|(along, _)| *along == axis).map_or(start.into(), |(_, at)| at.clone());
        let mut body = Vec::new();
        for (number, axis) in self.function.axes.iter().enumerate() {
            body.push(Stmt::let_index(axis.point, origin(number) + Builtin::Thread(number)));
        }
        let in_strip = self.new_index("step");
        let mut of_step = vec![Stmt::let_index(step, Index::from(start) + in_strip)];
        for round in &blocking.rounds {
            of_step.extend(round.histories.iter().flat_map(|history| self.write_history(blocking, history)));
            of_step.extend((!round.histories.is_empty()).then_some(Stmt::Barrier));
            for sweep in &round.sweeps {
                let work = self.whole_point(&sweep.kernel);
                of_step.extend(Stmt::when(self.index(&sweep.runs), work));
            }
        }
        for (history, &line) in blocking.histories().zip(lines) {
            if tile.is_none_or(|(along, _)| along == history.axis) {
                let first = self.in_view(history.view, &[step.into(), origin(history.axis)]);
                of_step = through_shared_memory(of_step, &first, line, (in_strip, blocking.length.into()));
            }
        }
        let mut strip = vec![For::below(in_strip, i128::from(blocking.length)).hinted(Hint::Unroll(1)).around(of_step)];
        for (view, subscripts) in &blocking.own_elements {
            let subscripts = self.indices(subscripts);
            let element = self.in_view(*view, &subscripts);
            strip = self.held_in_a_register(element, strip);
        }
        [body, strip].concat()
    }

    /// The body touches no other element of that buffer. This one is loaded when it is first read, since it may not exist.
    fn held_in_a_register(&mut self, element: Element, body: Vec<Stmt>) -> Vec<Stmt> {
        let (buffer, ty) = (element.buffer, self.function.buffers[element.buffer].ty);
        let held = self.function.new_var("held", ty);
        let [is_held, is_changed] = ["is_held", "is_changed"].map(|name| self.function.new_var(name, Scalar::Bool));
        let set = |var: VarId| Stmt::Assign { var, value: Expr::integer(Scalar::Bool, 1) };
        let load = vec![Stmt::Assign { var: held, value: Expr::Load(element.clone()) }, set(is_held)];
        let load = Stmt::only_if(Expr::op(Op::Not, [is_held.into()], Scalar::Bool), load);
        let body = kir::rewrite(body, &mut |mut stmt| {
            let mut is_read = false;
            for expr in stmt.exprs_mut() {
                expr.walk_mut(&mut |part| {
                    if matches!(part, Expr::Load(from) if from.buffer == buffer) {
                        (*part, is_read) = (held.into(), true);
                    }
                });
            }
            let own = match stmt {
                Stmt::Store { to, value } if to.buffer == buffer => {
                    vec![Stmt::Assign { var: held, value }, set(is_held), set(is_changed)]
                }
                _ => vec![stmt],
            };
            is_read.then(|| load.clone()).into_iter().chain(own).collect()
        });
        let declarations = [(held, ty), (is_held, Scalar::Bool), (is_changed, Scalar::Bool)]
            .map(|(var, ty)| Stmt::Mutable { var, value: Expr::integer(ty, 0) });
        let store = Stmt::only_if(is_changed.into(), vec![Stmt::Store { to: element, value: held.into() }]);
        [declarations.into(), body, vec![store]].concat()
    }
}

/// Has a block read its own part of a history, which starts at `first`, from `line`. The steps take turns with the halves
/// of that, so a step may write its half while some threads still read the other.
fn through_shared_memory(body: Vec<Stmt>, first: &Element, line: BufferId, (step, length): (VarId, i128)) -> Vec<Stmt> {
    let distance = |element: &Element| element.subscripts[0].clone() - first.subscripts[0].clone();
    let in_line =
        |element: &Element| Element::at(line, Index::binary(Binary::Rem, step, 2) * length + distance(element));
    kir::rewrite(body, &mut |mut stmt| {
        for expr in stmt.exprs_mut() {
            expr.walk_mut(&mut |part| {
                let Some(from) = part.element().filter(|from| from.buffer == first.buffer) else { return };
                let is_own = Index::Const(0).at_most(distance(from)).and(distance(from).at_most(length - 1));
                *part = Expr::choice(Expr::Test(is_own), Expr::Load(in_line(from)), part.clone());
            });
        }
        match &stmt {
            Stmt::Store { to, value } if to.buffer == first.buffer => {
                vec![Stmt::Store { to: in_line(to), value: value.clone() }, stmt]
            }
            _ => vec![stmt],
        }
    })
}
