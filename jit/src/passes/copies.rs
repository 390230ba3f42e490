//! Has the threads of a GPU's block copy a tile in rounds. Where the rows are aligned, each takes 16 bytes at a time.
//!
//! ```text
//! copy tile from a[e] where e < n       for round < 2 #vector { for lane < 4 #vector {
//!                                           let e = first + (round * 256 + thread) * 4 + lane
//!                                           tile[e - first] = e < n ? a[e] : 0
//!                                       } }
//! ```

use crate::ir::{Const, Op, Scalar};
use crate::kir::{Direction, Element, Expr, For, Function, Hint, Index, Linear, Stmt, TileCopy, TileDim, Type, VarId};
use crate::program::Binary;
use crate::target::VECTOR_BYTES;

/// The most elements of a thread whose loads are in flight together.
const MOST_IN_STEP: i128 = 64;
/// The same where the strides are not known, so that each load needs two registers for its address.
const MOST_IN_STEP_IF_GENERAL: i128 = 16;

pub fn run(function: &mut Function, is_fitted: bool) {
    function.rewrite(|function, stmt| {
        let Stmt::Copy(copy) = stmt else { return vec![stmt] };
        let most_in_step = if is_fitted { MOST_IN_STEP } else { MOST_IN_STEP_IF_GENERAL };
        let rounds = Rounds { most_in_step, ..Rounds::new(function, &copy) };
        vec![rounds.each_element(function, &copy, |function, own, _| match copy.direction {
            Direction::In => vec![Stmt::Store { to: own, value: loaded(function, &copy) }],
            Direction::Out => {
                Stmt::when(copy.wanted.clone(), vec![Stmt::transfer(Direction::Out, own, copy.home.clone())])
            }
        })]
    });
}

/// What the current cell gets. The rest of a tile is zeroed, so that it may be read whether or not that is needed.
pub(super) fn loaded(function: &Function, copy: &TileCopy) -> Expr {
    let zero = Expr::Const(Const::zero(function.buffers[copy.tile.buffer].ty));
    Expr::choice(Expr::Test(copy.wanted.clone()), Expr::Load(copy.home.clone()), zero)
}

/// How the threads share out the elements of a tile, which are numbered row by row.
#[derive(Clone, Copy)]
pub(super) struct Rounds {
    count: i128,
    /// The neighbours that a thread takes in each round.
    run: i128,
    most_in_step: i128,
}

impl Rounds {
    pub fn new(function: &Function, copy: &TileCopy) -> Self {
        let volume: i128 = copy.tile.dims.iter().map(TileDim::copied).product();
        let threads = i128::from(function.threads);
        let mut run = i128::from(VECTOR_BYTES) / i128::from(function.buffers[copy.tile.buffer].ty.bytes());
        while run > 1 && !(threads * run <= volume && is_aligned(function, copy, run)) {
            run /= 2;
        }
        Self { count: (volume + threads * run - 1) / (threads * run), run, most_in_step: MOST_IN_STEP }
    }

    pub fn elements_of_a_thread(self) -> i128 {
        self.count * self.run
    }

    /// `body` runs with the cells set. It gets the tile's element, and the number of that among the thread's.
    pub fn each_element(
        self,
        function: &mut Function,
        copy: &TileCopy,
        body: impl FnOnce(&Function, Element, Index) -> Vec<Stmt>,
    ) -> Stmt {
        let [round, lane] = ["round", "lane"].map(|name| function.new_var(name, Type::Index));
        let (dims, threads) = (&copy.tile.dims, i128::from(function.threads));
        let runs = dims.iter().map(TileDim::copied).product::<i128>() / self.run;
        let (mut stmts, mut positions, mut stride) = (Vec::new(), Vec::new(), runs);
        for (number, dim) in dims.iter().enumerate() {
            let is_innermost = number + 1 == dims.len();
            let size = if is_innermost { dim.copied() / self.run } else { dim.copied() };
            let is_outermost = stride == runs;
            stride /= size;
            let along = position(function, round, Side { size, stride, is_outermost }, &mut stmts);
            let position = if is_innermost { along * self.run + lane } else { along } + dim.margin;
            stmts.push(Stmt::let_index(dim.cell, dim.first.clone() + position.clone() * dim.step));
            positions.push(position);
        }
        stmts.extend(body(function, copy.tile.element_at(&positions), Index::from(round) * self.run + lane));

        // In a loop that stays, `interiors` would put a branch between one load and the next.
        let is_in_step = self.elements_of_a_thread() <= self.most_in_step;
        let of_lanes = if is_in_step || self.run > 1 { Hint::Vector } else { Hint::UnrollAll };
        let mut of_round = vec![For::lanes(lane, self.run).hinted(of_lanes).around(stmts)];
        if runs % threads != 0 {
            // Not a test on indices, for which `interiors` would send the last threads a way of their own.
            let number = Expr::Count(Index::from(round) * threads + function.thread);
            of_round = vec![Stmt::only_if(Expr::compare(Op::Lt, number, Expr::integer(Scalar::U32, runs)), of_round)];
        }
        let hint = if is_in_step { Hint::Vector } else { Hint::Unroll(8) };
        For::lanes(round, self.count).hinted(hint).around(of_round)
    }
}

/// Whether each run of so many cells along a row is one aligned piece of the array.
fn is_aligned(function: &Function, copy: &TileCopy, run: i128) -> bool {
    let ([offset], [outer @ .., row]) = (&copy.home.subscripts[..], &copy.tile.dims[..]) else { return false };
    // Each cell then stands for any number of steps from the first.
    let at_run = offset.at(row.cell, &(row.first.clone() + Index::from(row.cell) * run));
    let at_run =
        outer.iter().fold(at_run, |at, dim| at.at(dim.cell, &(dim.first.clone() + Index::from(dim.cell) * dim.step)));
    row.step == 1
        && row.size % run == 0
        && row.margin % run == 0
        && Linear::of(offset).coefficient(row.cell) == 1
        && function.facts(&at_run).is_multiple_of(run)
}

/// One dimension of the runs that are copied.
#[derive(Clone, Copy)]
struct Side {
    size: i128,
    stride: i128,
    is_outermost: bool,
}

/// The position along one side of the thread's run in a round. Appends what must be worked out first.
///
/// Where the round and the thread stay apart, each round's address is a base and a constant.
fn position(function: &mut Function, round: VarId, side: Side, stmts: &mut Vec<Stmt>) -> Index {
    let (Side { size, stride, is_outermost }, threads) = (side, i128::from(function.threads));
    let steps = |number: Index| Index::binary(Binary::Div, number, stride);
    let thread = Index::from(function.thread);
    let (count, rest) = if threads % (stride * size) == 0 {
        (Index::binary(Binary::Rem, steps(thread), size), 0.into())
    } else if threads % stride == 0 && is_outermost {
        (steps(thread), Index::from(round) * (threads / stride))
    } else {
        (Index::binary(Binary::Rem, steps(Index::from(round) * threads + thread), size), 0.into())
    };
    let var = function.new_var("position", Scalar::U32);
    stmts.push(Stmt::Let { var, value: Expr::Count(count) });
    rest + var
}
