//! A kernel whose block is many threads, each of which takes a few points of a tile.

use crate::ast::MappedKernel;
use crate::build::builder::Builder;
use crate::build::code::Statements;
use crate::facts::Facts;
use crate::kir::{Builtin, Direction, Expr, Function, Index, Role, Stmt, Term, Tile, Type, Which};
use crate::mapping::{Teamwork, WARP_TILE};
use crate::program::Binary;

impl Builder<'_> {
    /// `call`: what is sure of each value that a launch passes.
    pub(in crate::build) fn gpu_kernel(mut self, kernel: &MappedKernel, call: &[Facts]) -> Function {
        let (tiles, mut body) = self.start_kernel(kernel);
        self.expect_of_the_call(call);
        self.function.shared_budget = kernel.kernel.shared_budget;
        self.function.signature.resident_blocks = kernel.kernel.resident_blocks;
        self.add_own_reductions(kernel);
        let has_tiles = tiles.iter().any(|of_phase| !of_phase.is_empty());
        if has_tiles || !self.function.reductions.is_empty() {
            body.push(self.number_of_thread());
        }
        if has_tiles && kernel.kernel.teamwork == Teamwork::WarpTiles {
            body.extend(self.places_in_warp_tiles());
        }
        let in_tile = if has_tiles {
            self.in_phases(kernel, &tiles)
        } else {
            vec![Role::Points(Which::InLaunch(Index::TRUE)).around(self.whole_point(kernel))]
        };
        let around = |inside, number| vec![self.over_tiles_along(number, self.with_point(number, inside))];
        body.extend((0..self.function.axes.len()).fold(in_tile, around));
        self.finish(body)
    }

    /// Along an axis on which a thread has one point, that is known as soon as the tile is.
    pub(in crate::build) fn with_point(&self, number: usize, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let axis = &self.function.axes[number];
        if axis.repeats() == 1 {
            body.insert(0, Stmt::let_index(axis.point, Index::from(axis.origin) + Index::Symbol(axis.thread)));
        }
        body
    }

    pub(in crate::build) fn number_of_thread(&self) -> Stmt {
        let along = |number: usize| Index::from(Builtin::Thread(number));
        let axes = self.function.axes.iter().enumerate();
        let number = axes
            .rfold(Index::Const(0), |outer, (number, axis)| along(number) + Index::Const(axis.threads.into()) * outer);
        let number = if self.function.axes.is_empty() { along(0) } else { number };
        Stmt::Let { var: self.function.thread, value: Expr::Count(number) }
    }

    /// Gives each warp a patch of [`WARP_TILE`] threads. Neighbours in it share a row or a column in pairs, which lets shared
    /// memory serve their vectors in half the time.
    fn places_in_warp_tiles(&mut self) -> Vec<Stmt> {
        let [width, height] = WARP_TILE.map(i128::from);
        let thread = Index::from(self.function.thread);
        let digit =
            |unit: i128, base: i128| Index::binary(Binary::Rem, Index::binary(Binary::Div, thread.clone(), unit), base);
        let [across, down] = [0, 1].map(|axis| i128::from(self.function.axes[axis].threads / WARP_TILE[axis]));
        let column = digit(2, width) + digit(width * height, across) * width;
        let row = digit(1, 2) + digit(2 * width, height / 2) * 2 + digit(width * height * across, down) * height;
        let mut stmts = Vec::new();
        for (axis, (name, place)) in [("column", column), ("row", row)].into_iter().enumerate() {
            let var = self.function.new_var(name, Type::U32);
            self.function.axes[axis].thread = Term::Var(var);
            stmts.push(Stmt::Let { var, value: Expr::Count(place) });
        }
        stmts
    }

    /// One tile of a kernel that uses shared memory. Every thread takes part in the copies, whether or not it has points.
    pub(in crate::build) fn in_phases(&mut self, kernel: &MappedKernel, tiles: &[Vec<Tile>]) -> Vec<Stmt> {
        let points = Role::Points(Which::InLaunch(self.index(&kernel.ast.has_work)));
        let for_each_point = |body: Vec<Stmt>| (!body.is_empty()).then(|| points.clone().around(body));
        let variables = self.point_variables(kernel);
        self.copy_for_each_point(&variables);
        let mut stmts = variables.declarations();
        stmts.extend(for_each_point(self.transfers(kernel, &variables, Direction::In)));
        for (number, phase) in kernel.ast.phases.iter().enumerate() {
            let work = Vec::from_iter(for_each_point(self.code(&phase.code, &Statements)));
            stmts.extend(self.phase(kernel, number, &tiles[number], work));
        }
        stmts.extend(for_each_point(self.transfers(kernel, &variables, Direction::Out)));
        stmts
    }
}
