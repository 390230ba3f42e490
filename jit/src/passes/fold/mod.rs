//! Works out what the facts of a function's arguments and the conditions around a statement already decide.
//!
//! ```text
//! let i = o0 + thread.x             let x = a[256 * block.x + thread.x]
//! if i < n {                        let y = add(x as i32, 1)
//!     let x = a[i]
//!     let y = checked_add(x as i32, 1)
//! }
//! ```
//!
//! Afterwards each variable has one declaration and its facts, each index is a sum in a normal form whose variables have
//! no simpler definition, and nothing is declared that is not read.

mod indices;
mod unused;
mod values;

use crate::facts::Facts;
use crate::interval::Interval;
use crate::kir::{Expr, For, Function, Index, Linear, Role, Stmt, Type, VarId};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// A longer definition stays behind its variable, since a chain of such could double at each link.
const LONGEST_DEFINITION: usize = 24;

pub fn run(function: &mut Function) {
    function.change_body(|function, body| {
        let declared = function.vars.indices().filter(|&var| function.vars[var].argument.is_some()).collect();
        let (names, mutable, definitions, assumed, known_parts) = Default::default();
        Folder { function, declared, names, mutable, definitions, assumed, known_parts }.nested(body, Vec::new())
    });
    unused::remove(function);
}

struct Folder<'a> {
    function: &'a mut Function,
    declared: BTreeSet<VarId>,
    /// The variables in scope that were declared before too, and so have been replaced by new ones. Innermost last.
    names: Vec<(VarId, VarId)>,
    mutable: BTreeSet<VarId>,
    /// For the variables whose values are arithmetic on indices.
    definitions: BTreeMap<VarId, Index>,
    /// None of these is negative here.
    assumed: Vec<Linear>,
    /// Under just these assumptions. Without it, the time for an index would be exponential in its depth.
    known_parts: RefCell<BTreeMap<Index, Facts>>,
}

impl Folder<'_> {
    fn nested(&mut self, body: Vec<Stmt>, assumed: Vec<Linear>) -> Vec<Stmt> {
        let outer_names = self.names.len();
        let folded = self.assuming(assumed, |this| body.into_iter().flat_map(|stmt| this.statement(stmt)).collect());
        self.names.truncate(outer_names);
        folded
    }

    fn assuming<T>(&mut self, assumed: Vec<Linear>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.assumed.len();
        let known_outside = self.known_parts.take();
        self.assumed.extend(assumed);
        let result = work(self);
        self.known_parts.replace(known_outside);
        self.assumed.truncate(outer);
        result
    }

    fn name(&self, var: VarId) -> VarId {
        self.names.iter().rfind(|(old, _)| *old == var).map_or(var, |&(_, new)| new)
    }

    fn declare(&mut self, var: VarId, facts: Facts) -> VarId {
        let new = if self.declared.insert(var) { var } else { self.function.new_var_like(var) };
        if new != var {
            self.names.push((var, new));
        }
        self.function.vars[new].facts = facts;
        new
    }

    fn declare_unknown(&mut self, var: VarId) -> VarId {
        self.declare(var, self.function.vars[var].ty.facts())
    }

    fn statement(&mut self, mut stmt: Stmt) -> Vec<Stmt> {
        match stmt {
            Stmt::Let { var, value } => return vec![self.constant(var, value)],
            Stmt::If { condition, then, otherwise } => return self.branch(condition, then, otherwise),
            Stmt::For(each) => return Vec::from_iter(self.for_loop(*each)),
            Stmt::Scope { role: Role::Plain | Role::Instance(_), body } => {
                return spliced(self.nested(body, Vec::new()));
            }
            _ => {}
        }
        for index in stmt.indices_mut() {
            *index = self.simplified(index);
        }
        for expr in stmt.exprs_mut() {
            *expr = self.value(expr.clone()).expr;
        }
        for inside in stmt.bodies_mut() {
            *inside = self.nested(std::mem::take(inside), Vec::new());
        }
        match &mut stmt {
            Stmt::Check(Expr::Const(holds)) if holds.bits() != 0 => return Vec::new(),
            Stmt::Evaluate(value) if value.is_pure() => return Vec::new(),
            Stmt::Mutable { var, .. } => {
                *var = self.declare_unknown(*var);
                self.mutable.insert(*var);
            }
            Stmt::Assign { var, .. } => *var = self.name(*var),
            Stmt::LoadVector { vars, .. } => vars.iter_mut().for_each(|var| *var = self.declare_unknown(*var)),
            Stmt::Block { label, body } => {
                if body.last() == Some(&Stmt::Break(*label)) {
                    body.pop();
                }
                if !crate::kir::any(body, &|inner| *inner == Stmt::Break(*label)) {
                    return spliced(std::mem::take(body));
                }
            }
            _ => {}
        }
        vec![stmt]
    }

    fn constant(&mut self, var: VarId, value: Expr) -> Stmt {
        let value = self.value(value);
        let var = self.declare(var, value.facts);
        let is_index = self.function.vars[var].ty == Type::Index;
        match value.index {
            Some(index) if length(&index) <= LONGEST_DEFINITION => _ = self.definitions.insert(var, index),
            _ if is_index || value.index.is_some() || matches!(value.expr, Expr::Count(_)) => {
                self.definitions.insert(var, var.into());
            }
            _ => {}
        }
        Stmt::Let { var, value: value.expr }
    }

    fn branch(&mut self, condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Vec<Stmt> {
        let condition = self.value(condition);
        if let Expr::Const(holds) = condition.expr {
            return spliced(self.nested(if holds.bits() != 0 { then } else { otherwise }, Vec::new()));
        }
        let [if_true, if_false] = condition.consequences();
        let (then, otherwise) = (self.nested(then, if_true), self.nested(otherwise, if_false));
        vec![Stmt::If { condition: condition.expr, then, otherwise }]
    }

    /// `None` if it never runs.
    fn for_loop(&mut self, each: For) -> Option<Stmt> {
        let ty = self.function.vars[each.counter].ty;
        let fold =
            |this: &Self, index: &Index| if ty == Type::Index { this.simplified(index) } else { this.count(index) };
        if fold(self, &each.condition.at(each.counter, &each.first)) == Index::Const(0) {
            return None;
        }
        let (first, step, outer_names) = (fold(self, &each.first), fold(self, &each.step), self.names.len());
        let counter = self.declare_unknown(each.counter);
        let condition = fold(self, &each.condition);

        let (mut assumed, _) = Linear::inequalities(&condition);
        match self.facts(&step).range {
            Interval { low: 0.., .. } => assumed.extend(Linear::inequalities(&first.clone().at_most(counter)).0),
            Interval { high: ..=0, .. } => {
                assumed.extend(Linear::inequalities(&Index::from(counter).at_most(first.clone())).0)
            }
            _ => {}
        }
        assumed.retain(|sum| self.is_stable(&sum.index()));
        let zeros = self.facts(&first).zeros.min(self.facts(&step).zeros);
        self.function.vars[counter].facts = Facts { range: self.range_under(counter, &assumed), zeros }.tightened();
        self.known_parts.take();
        self.definitions.insert(counter, counter.into());
        let body = self.nested(each.body, assumed);
        self.names.truncate(outer_names);
        Some(Stmt::For(For { counter, first, condition, step, body, ..each }.into()))
    }

    /// The values of a variable for which none of the sums is negative.
    fn range_under(&self, var: VarId, sums: &[Linear]) -> Interval {
        let mut range = self.function.vars[var].facts.range;
        for sum in sums {
            let coefficient = sum.coefficient(var);
            let rest = self.facts(&sum.clone().plus(-coefficient, &Linear::of(&var.into())).index()).range.high;
            match coefficient {
                0 => {}
                1.. => range.low = range.low.max(-rest.div_euclid(coefficient)),
                _ => range.high = range.high.min(rest.div_euclid(-coefficient)),
            }
        }
        Interval { high: range.high.max(range.low), ..range }
    }

    /// Whether the index keeps its value for as long as its variables are in scope.
    fn is_stable(&self, index: &Index) -> bool {
        !index.mentions(|term| matches!(term, crate::kir::Term::Var(var) if self.mutable.contains(&var)))
    }
}

/// Variables have names of their own by now, so only a buffer needs its scope.
fn spliced(body: Vec<Stmt>) -> Vec<Stmt> {
    if body.iter().any(|stmt| matches!(stmt, Stmt::Declare { .. })) { vec![Role::Plain.around(body)] } else { body }
}

fn length(index: &Index) -> usize {
    let mut length = 0;
    index.for_each_operation(&mut |_| length += 1);
    length
}
