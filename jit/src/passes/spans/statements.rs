//! Rewrites a loop's body for a span, and narrows the span to where that is right.

use super::lines::{Line, Prelude};
use super::typical::Surroundings;
use super::values::Known;
use crate::kir::{self, Access, Element, Expr, Flow, LabelId, Role, Space, Stmt, VarId};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Rewriter<'a> {
    pub prelude: Prelude<'a>,
    pub surroundings: &'a Surroundings,
    /// Those that the body declares or assigns, and the counter.
    pub variables: BTreeMap<VarId, Known>,
    /// Whether the span has lost something that varies from point to point.
    pub has_gained: bool,
    written: Vec<Space>,
    /// Whether the code at hand lies in a branch or a loop that some points of the span may skip.
    is_conditional: bool,
    /// The blocks around it that some points may have left.
    left_by_some: BTreeSet<LabelId>,
    /// The block that all points have left.
    left_by_all: Option<LabelId>,
}

impl<'a> Rewriter<'a> {
    pub fn new(prelude: Prelude<'a>, surroundings: &'a Surroundings, body: &[Stmt]) -> Self {
        let stores = kir::accesses(body).into_iter().filter(|(_, access)| *access == Access::Write);
        let mut rewriter = Self {
            written: stores.map(|(buffer, _)| prelude.function.buffers[buffer].space).collect(),
            variables: [(prelude.counter, Known::Line(Line::counter()))].into(),
            prelude,
            surroundings,
            has_gained: false,
            is_conditional: false,
            left_by_some: BTreeSet::new(),
            left_by_all: None,
        };
        rewriter.forget(body);
        rewriter
    }

    /// The prelude and the span's body. `None` if nothing has been gained.
    pub fn simplified(mut self, body: Vec<Stmt>) -> Option<(Vec<Stmt>, Vec<Stmt>)> {
        let body = self.statements(body);
        self.has_gained.then(|| (self.prelude.finish(&body), body))
    }

    fn statements(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let mut done = Vec::new();
        for stmt in body {
            done.extend(self.statement(stmt));
            if self.left_by_all.is_some() {
                break;
            }
        }
        done
    }

    fn statement(&mut self, mut stmt: Stmt) -> Option<Stmt> {
        match &mut stmt {
            Stmt::Let { var, value } | Stmt::Mutable { var, value } | Stmt::Assign { var, value } => {
                let known = self.value(value);
                self.variables.insert(*var, known);
            }
            Stmt::Check(holds) => return (!self.make_true(holds)).then_some(stmt),
            Stmt::If { condition, then, otherwise } => match self.settle(condition, then, otherwise) {
                Some(holds) => {
                    return Some(Role::Plain.around(self.statements(std::mem::take(if holds {
                        then
                    } else {
                        otherwise
                    }))));
                }
                None => self.perhaps(&mut stmt),
            },
            Stmt::For(_) | Stmt::While { .. } => {
                self.forget(std::slice::from_ref(&stmt));
                self.perhaps(&mut stmt);
            }
            Stmt::Scope { role, body } => {
                *body = self.statements(std::mem::take(body));
                if *role == Role::Instance(Flow::Irregular) && !has_range_tests(body) {
                    *role = Role::Instance(Flow::Regular);
                }
            }
            Stmt::Block { label, body } => {
                *body = self.statements(std::mem::take(body));
                self.left_by_all.take_if(|left| left == label);
                if self.left_by_some.remove(label) {
                    self.forget(body);
                    // Only the points that have not left this block have left the other.
                    self.left_by_some.extend(self.left_by_all.take());
                }
            }
            Stmt::Break(label) => self.left_by_all = Some(*label),
            Stmt::Store { to, value } => {
                self.value(value);
                self.element(to);
            }
            Stmt::Update(update) => _ = self.element(&mut update.to),
            _ => {}
        }
        Some(stmt)
    }

    /// Rewrites the bodies of a statement, which any point may skip.
    fn perhaps(&mut self, stmt: &mut Stmt) {
        let before = self.variables.clone();
        for body in stmt.bodies_mut() {
            *body = self.conditionally(|this| this.statements(std::mem::take(body)));
            self.left_by_some.extend(self.left_by_all.take());
            self.variables.clone_from(&before);
        }
        self.forget(std::slice::from_ref(stmt));
    }

    pub fn conditionally<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.is_conditional, true);
        let result = work(self);
        self.is_conditional = before;
        result
    }

    /// Drops what is known of the variables that some code sets.
    fn forget(&mut self, body: &[Stmt]) {
        kir::walk(body, &mut |stmt| {
            let assigned = if let Stmt::Assign { var, .. } = stmt { Some(var) } else { None };
            self.variables.extend(stmt.declares().iter().chain(assigned).map(|&var| (var, Known::Nothing)));
        });
    }

    /// Gives a branch its usual outcome throughout the span, if it has one. The arm with more work is the likelier.
    fn settle(&mut self, condition: &mut Expr, then: &[Stmt], otherwise: &[Stmt]) -> Option<bool> {
        let work = |arm: &[Stmt]| if matches!(arm, [Stmt::Break(_)]) { 0 } else { 1 + kir::size(arm) };
        let hint = Some(work(then).cmp(&work(otherwise))).filter(|order| order.is_ne()).map(Ordering::is_gt);
        let known = self.value(condition).condition().filter(|_| condition.is_pure())?;
        let outcome = known.usual(hint)?;
        let needs = known.needs(outcome, hint, &mut self.prelude)?;
        self.prelude.assume(&needs);
        self.has_gained |= known.has_lines();
        Some(outcome)
    }

    /// Narrows the span to where a check passes, if it can.
    pub fn make_true(&mut self, check: &mut Expr) -> bool {
        let Some(known) = self.value(check).condition().filter(|_| check.is_pure()) else { return false };
        let Some(needs) = known.needs(true, Some(true), &mut self.prelude) else { return false };
        self.prelude.assume(&needs);
        self.has_gained |= known.has_lines();
        true
    }

    /// Whether each point of the span loads this integer, and finds the same.
    pub fn may_load_early(&self, element: &Element) -> bool {
        let buffer = &self.prelude.function.buffers[element.buffer];
        let is_reached = !self.is_conditional && self.left_by_some.is_empty();
        is_reached
            && matches!(buffer.space, Space::Behind(_))
            && buffer.ty.is_integer()
            && !self.written.contains(&buffer.space)
    }
}

fn has_range_tests(body: &[Stmt]) -> bool {
    let is_tested = |element: Option<&Element>| element.is_some_and(|element| element.in_range.is_some());
    kir::any(body, &|stmt| is_tested(stmt.element())) || kir::any_expr(body, &|expr| is_tested(expr.element()))
}
