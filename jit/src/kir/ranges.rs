//! What is sure of an index wherever it stands in a function, from the facts of its variables and from the grid.

use super::{Builtin, Function, Index, Linear, Term, Type};
use crate::facts::Facts;
use crate::interval::Interval;
use crate::ir::Scalar;
use crate::program::Binary;

impl Type {
    /// Of any value of the type.
    pub fn facts(self) -> Facts {
        if let Self::Scalar(ty) = self { Facts::within(Interval::of(ty)) } else { Facts::UNKNOWN }
    }
}

impl Function {
    pub fn facts(&self, index: &Index) -> Facts {
        Linear::of(index).facts(&|part| self.facts_of_part(part, &|inner| self.facts(inner)))
    }

    /// For a part of a [`Linear`]. `of_operand` tells of the indices inside it.
    pub fn facts_of_part(&self, part: &Index, of_operand: &dyn Fn(&Index) -> Facts) -> Facts {
        match part {
            Index::Const(value) => Facts::exactly(*value),
            Index::Symbol(term) => self.facts_of_term(*term),
            Index::Binary(op, left, right) => Facts::binary(*op, of_operand(left), of_operand(right)),
            Index::Select(condition, then, otherwise) => {
                Facts::select(of_operand(condition), of_operand(then), of_operand(otherwise))
            }
        }
    }

    pub fn facts_of_term(&self, term: Term) -> Facts {
        let builtin = match term {
            Term::Var(var) => return self.vars[var].facts,
            Term::Builtin(builtin) => builtin,
        };
        let below = |count: Facts| Facts::between(0, count.range.high - 1);
        match builtin {
            Builtin::Threads(axis) => self.threads_along(axis),
            Builtin::Thread(axis) => below(self.threads_along(axis)),
            Builtin::Blocks(axis) => self.blocks_along(axis),
            Builtin::Block(axis) => below(self.blocks_along(axis)),
        }
    }

    fn threads_along(&self, number: usize) -> Facts {
        match self.axes.get(number) {
            Some(axis) => Facts::exactly(axis.threads.into()),
            None if number == 0 => Facts::between(1, self.threads.into()),
            None => Facts::exactly(1),
        }
    }

    fn blocks_along(&self, number: usize) -> Facts {
        let Some(axis) = self.axes.get(number) else { return Facts::exactly(1) };
        Facts::binary(Binary::Min, self.tiles_along(number), Facts::exactly(axis.max_blocks.into()))
    }

    /// How many tiles a launch has along an axis.
    pub fn tiles_along(&self, number: usize) -> Facts {
        let axis = &self.axes[number];
        let distance = Index::binary(Binary::Max, Index::from(axis.last) - axis.first, 0);
        self.facts(&(Index::binary(Binary::Div, distance, i128::from(axis.tile)) + 1))
    }

    /// Whether no step in working the index out, as it is written, leaves the type.
    pub fn stays_within(&self, index: &Index, ty: Scalar) -> bool {
        let operands = match index {
            Index::Const(_) | Index::Symbol(_) => Vec::new(),
            // Rounding down takes the divisor from a negative dividend first.
            Index::Binary(Binary::Floor, left, right) => vec![(**left).clone() - (**right).clone()],
            Index::Binary(_, left, right) => return self.fits(index, ty) && self.all_stay_within([left, right], ty),
            Index::Select(condition, then, otherwise) => return self.all_stay_within([condition, then, otherwise], ty),
        };
        self.fits(index, ty) && operands.iter().all(|operand| self.stays_within(operand, ty))
    }

    fn all_stay_within<const N: usize>(&self, indices: [&Index; N], ty: Scalar) -> bool {
        indices.into_iter().all(|index| self.stays_within(index, ty))
    }

    fn fits(&self, index: &Index, ty: Scalar) -> bool {
        self.facts(index).range.fits(ty)
    }

    /// Whether the index is worked out in 32 bits.
    pub fn is_short(&self, index: &Index) -> bool {
        self.has_short_indices && !index.mentions(|term| matches!(term, Term::Var(var) if !self.vars[var].is_short))
    }
}
