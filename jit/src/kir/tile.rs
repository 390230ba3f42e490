//! A box of an array's elements in a block's own memory.

use super::{BufferId, Element, Expr, For, Function, Hint, Index, Stmt, Type, VarId};
use crate::ir::{Op, Scalar};
use crate::program::Binary;

/// The most rounds of a copy that are unrolled, so that their loads are in flight together.
const MAX_UNROLLED: i128 = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub buffer: BufferId,
    pub dims: Vec<TileDim>,
    /// The dimension along which the tile's rows run.
    pub contiguous: usize,
    /// Unused elements at the end of each row.
    pub padding: i128,
}

/// Holds the subscripts `first + step * position` for each position below `size`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileDim {
    /// Holds the subscript of the element that is being copied.
    pub cell: VarId,
    pub first: Index,
    pub step: i128,
    pub size: i128,
}

impl TileDim {
    pub fn last(&self) -> Index {
        self.first.clone() + (self.size - 1) * self.step
    }
}

impl Tile {
    pub fn cells(&self) -> Vec<Index> {
        self.dims.iter().map(|dim| dim.cell.into()).collect()
    }

    /// Where the tile keeps the array's element with these subscripts.
    pub fn element(&self, subscripts: &[Index]) -> Element {
        let position =
            |(dim, at): (&TileDim, &Index)| Index::binary(Binary::Div, at.clone() - dim.first.clone(), dim.step);
        self.element_at(&self.dims.iter().zip(subscripts).map(position).collect::<Vec<_>>())
    }

    /// The element at these distances from the first along each dimension, counted in steps.
    pub fn element_at(&self, positions: &[Index]) -> Element {
        let outer_dims = (0..self.dims.len()).filter(|&dim| dim != self.contiguous);
        let mut offset = Index::Const(0);
        for dim in outer_dims.chain([self.contiguous]).filter(|&dim| self.dims[dim].size > 1) {
            let padding = if dim == self.contiguous { self.padding } else { 0 };
            offset = offset * (self.dims[dim].size + padding) + positions[dim].clone();
        }
        Element::at(self.buffer, offset)
    }

    /// The threads of a block take the tile's elements in rounds, row by row, leaving out a margin at both ends of each
    /// dimension. `body` runs with the cells set. It gets the tile's element, and the number of the round's first one.
    pub fn for_each_cell(
        &self,
        function: &mut Function,
        margins: &[i128],
        body: impl FnOnce(&mut Function, Element, VarId) -> Vec<Stmt>,
    ) -> Stmt {
        let sizes: Vec<i128> = self.dims.iter().zip(margins).map(|(dim, margin)| dim.size - 2 * margin).collect();
        let volume: i128 = sizes.iter().product();
        let threads = i128::from(function.threads);
        let round = function.new_var("round", Scalar::U32);
        let (mut stmts, mut positions) = (Vec::new(), Vec::new());
        let mut stride = volume;
        for ((dim, &size), &margin) in self.dims.iter().zip(&sizes).zip(margins) {
            let is_outermost = stride == volume;
            stride /= size;
            let var = function.new_var("position", Type::Index);
            stmts.push(Stmt::Let {
                var,
                value: position_in_round(function, round, Side { size, stride, is_outermost }),
            });
            let position = Index::from(var) + margin;
            stmts.push(Stmt::let_index(dim.cell, dim.first.clone() + position.clone() * dim.step));
            positions.push(position);
        }
        stmts.extend(body(function, self.element_at(&positions), round));

        let unrolled = ((volume + threads - 1) / threads).min(MAX_UNROLLED) as u32;
        let rounds =
            For::new(round, 0, Index::binary(Binary::Lt, round, volume), threads).hinted(Hint::Unroll(unrolled));
        if volume % threads == 0 {
            return rounds.around(stmts);
        }
        let label = function.new_label();
        let number = Expr::Count(Index::from(round) + function.thread);
        let is_past_the_end = Expr::compare(Op::Le, Expr::integer(Scalar::U32, volume), number);
        stmts.insert(0, Stmt::only_if(is_past_the_end, vec![Stmt::Break(label)]));
        Stmt::Block { label, body: vec![rounds.around(stmts)] }
    }
}

/// One dimension of the elements that are copied, when those are numbered row by row.
#[derive(Clone, Copy)]
struct Side {
    size: i128,
    stride: i128,
    is_outermost: bool,
}

/// The position along one side of element number `round + thread`.
///
/// Where the round and the thread stay apart, an unrolled round's address is a base and a constant.
fn position_in_round(function: &Function, round: VarId, Side { size, stride, is_outermost }: Side) -> Expr {
    let (thread, threads) = (function.thread, i128::from(function.threads));
    let steps = |number: Index| Index::binary(Binary::Div, number, stride);
    let position = if threads % (stride * size) == 0 {
        Expr::Count(Index::binary(Binary::Rem, steps(thread.into()), size))
    } else if threads % stride == 0 && is_outermost {
        let parts = [thread, round].map(|number| Expr::Count(steps(number.into())).converted(Scalar::U64));
        Expr::op(Op::Add, parts, Scalar::U64)
    } else {
        Expr::Count(Index::binary(Binary::Rem, steps(Index::from(round) + thread), size))
    };
    position.converted(Type::Index)
}
