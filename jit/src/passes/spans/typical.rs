//! Rough values in the middle of a large launch, from which the pass guesses how a test usually goes.

use crate::ir::Op;
use crate::kir::{Expr, Function, Index, Stmt, Term, VarId};
use crate::program::Binary;
use std::collections::{BTreeMap, BTreeSet};

const EXTENT: i128 = 1000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Typical {
    /// If the numbers of which nothing is known are small, as a radius is; and if they are large, as a width is.
    pub values: [i128; 2],
    /// Whether it depends on the point.
    pub moves: bool,
}

impl Typical {
    pub const UNKNOWN: Self = Self { values: [0, EXTENT], moves: false };
    pub const MIDDLE: Self = Self { values: [EXTENT / 2; 2], moves: true };

    pub fn exactly(value: i128) -> Self {
        Self { values: [value; 2], moves: false }
    }

    /// What is added to a point is taken to be small, whatever it is compared with.
    pub fn of(op: Op, operands: &[Self]) -> Self {
        let moves = operands.iter().any(|operand| operand.moves);
        let value = |case: usize| {
            let at = |place: usize| operands.get(place).map(|own| own.values[if own.moves { 0 } else { case }]);
            let (x, y) = (at(0)?, at(1).unwrap_or(0));
            Some(match op {
                Op::Copy | Op::Cast => x,
                Op::Neg => x.saturating_neg(),
                Op::Not => (x == 0).into(),
                Op::Add => x.saturating_add(y),
                Op::Sub => x.saturating_sub(y),
                Op::Mul => x.saturating_mul(y),
                Op::Min | Op::And => x.min(y),
                Op::Max | Op::Or => x.max(y),
                Op::Div if !moves => x.checked_div(y)?,
                Op::Eq => (x == y).into(),
                Op::Ne => (x != y).into(),
                Op::Lt => (x < y).into(),
                Op::Le => (x <= y).into(),
                _ => return None,
            })
        };
        match (value(0), value(1)) {
            (Some(small), Some(large)) => Self { values: [small, large], moves },
            _ if moves => Self::MIDDLE,
            _ => Self::UNKNOWN,
        }
    }

    /// Whether it passes a test. `hint` decides where that depends on what is unknown.
    pub fn passes(self, test: impl Fn(i128) -> bool, hint: Option<bool>) -> bool {
        let [if_small, if_large] = self.values.map(test);
        if if_small == if_large { if_large } else { hint.unwrap_or(if_large) }
    }
}

/// The operation that does the same on numbers that are not negative.
pub(super) fn as_operation(op: Binary) -> Op {
    match op {
        Binary::Add => Op::Add,
        Binary::Sub => Op::Sub,
        Binary::Mul => Op::Mul,
        Binary::Floor | Binary::Div => Op::Div,
        Binary::Rem => Op::Rem,
        Binary::Min => Op::Min,
        Binary::Max => Op::Max,
        Binary::Eq => Op::Eq,
        Binary::Le => Op::Le,
        Binary::Lt => Op::Lt,
        Binary::And => Op::And,
        Binary::Or => Op::Or,
    }
}

/// The variables around a loop.
pub(super) struct Surroundings {
    origins: BTreeSet<VarId>,
    known: BTreeMap<VarId, Typical>,
}

impl Surroundings {
    pub fn new(function: &Function) -> Self {
        Self { origins: function.axes.iter().map(|axis| axis.origin).collect(), known: BTreeMap::new() }
    }

    /// Notes what a statement declares. The sizes that end a loop over points are large, and any other loop is short.
    pub fn enter(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::For(each) if self.origins.iter().any(|&origin| each.first.uses(origin)) => {
                each.condition.for_each_symbol(&mut |term| {
                    if let Term::Var(var) = term {
                        self.known.entry(var).or_insert(Typical::exactly(EXTENT));
                    }
                });
                self.known.insert(each.counter, Typical::MIDDLE);
            }
            Stmt::For(each) => _ = self.known.insert(each.counter, Typical::exactly(0)),
            Stmt::Let { var, value: Expr::Index(index) } => _ = self.known.insert(*var, self.of_index(index)),
            _ => {}
        }
    }

    pub fn of_var(&self, var: VarId) -> Typical {
        self.known.get(&var).copied().unwrap_or(Typical::UNKNOWN)
    }

    fn of_index(&self, index: &Index) -> Typical {
        match index {
            Index::Const(value) => Typical::exactly(*value),
            Index::Symbol(Term::Var(var)) => self.of_var(*var),
            Index::Binary(op, left, right) => {
                Typical::of(as_operation(*op), &[self.of_index(left), self.of_index(right)])
            }
            _ => Typical::UNKNOWN,
        }
    }
}
