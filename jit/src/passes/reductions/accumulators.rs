//! The variables in which one thread keeps its part of a total.

use crate::ir::{Op, Partial, Scalar, Takes};
use crate::kir::{Expr, Function, Stmt, Total, VarId};

pub struct Accumulators {
    pub ty: Scalar,
    total: Total,
    partials: Vec<(VarId, Partial)>,
}

impl Accumulators {
    pub fn new(function: &mut Function, total: Total) -> Self {
        let ty = function.buffers[total.element.buffer].ty;
        let partials: Vec<_> = total.partials.iter().map(|&partial| (function.new_var("total", ty), partial)).collect();
        function.accumulators.extend(&partials);
        Self { ty, total, partials }
    }

    pub fn vars(&self) -> impl Iterator<Item = VarId> {
        self.partials.iter().map(|&(var, _)| var)
    }

    pub fn declare(&self) -> Vec<Stmt> {
        let declare =
            |&(var, partial): &(VarId, Partial)| Stmt::Mutable { var, value: Expr::Const(partial.identity(self.ty)) };
        self.partials.iter().map(declare).collect()
    }

    /// Combines each accumulator with one of `values`.
    pub fn combine(&self, values: impl IntoIterator<Item = Expr>) -> Vec<Stmt> {
        let combine = |(&(var, partial), value): (&(VarId, Partial), Expr)| Stmt::Assign {
            var,
            value: Expr::operation(partial.op, vec![var.into(), value], self.ty, partial.checked),
        };
        self.partials.iter().zip(values).map(combine).collect()
    }

    /// In the place of one update by `value`.
    pub fn take(&self, value: VarId) -> Vec<Stmt> {
        let number = |number| Expr::integer(self.ty, number);
        let is_not_zero = || Expr::compare(Op::Ne, value, number(0));
        self.combine(self.partials.iter().map(|(_, partial)| match partial.takes {
            Takes::All => value.into(),
            Takes::Positive => Expr::choice(Expr::compare(Op::Lt, number(0), value), value.into(), number(0)),
            Takes::Negative => Expr::choice(Expr::compare(Op::Lt, value, number(0)), value.into(), number(0)),
            Takes::NonZero => Expr::choice(is_not_zero(), value.into(), number(1)),
            Takes::Zero => is_not_zero().converted(self.ty),
        }))
    }

    /// Leaves the warp's result in each of its threads.
    pub fn combine_in_warp(&self, warp: u32) -> Vec<Stmt> {
        let distances = (0..warp.ilog2()).rev().map(|bit| 1 << bit);
        let from_neighbour =
            |distance| self.vars().map(move |var| Expr::Shuffle { value: Expr::Var(var).into(), distance });
        distances.flat_map(|distance| self.combine(from_neighbour(distance))).collect()
    }

    /// Updates the total's element by the accumulators, failing wherever some order of the values could have overflowed.
    pub fn update_the_element(&self) -> Vec<Stmt> {
        let Total { element, op, exists, .. } = &self.total;
        let current = || Expr::Load(element.clone());
        let updated = |var: VarId, is_checked| Expr::operation(*op, vec![current(), var.into()], self.ty, is_checked);
        let mut stmts = Vec::new();
        if let [_, (negatives, Partial { takes: Takes::Negative, .. })] = self.partials[..] {
            // The negative values may all have come first.
            stmts.push(Stmt::Evaluate(updated(negatives, true)));
        }
        for &(var, partial) in &self.partials {
            stmts.push(Stmt::Store { to: element.clone(), value: updated(var, partial.checked) });
            if partial.takes == Takes::NonZero && self.ty.is_signed() {
                // The negation of the least value overflows, and may have been reached first.
                stmts.push(Stmt::Check(Expr::compare(Op::Ne, current(), Expr::integer(self.ty, self.ty.least()))));
            }
        }
        Stmt::when(exists.clone(), stmts)
    }
}
