//! Where `break`, `continue` and `return` go, and which outer variables are surely assigned on the way.

use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, ExitId, ExprKind, OuterId};
use proc_macro2::Span;
use std::collections::BTreeSet;
use syn::Lifetime;

/// The outers that are assigned on every path to some point.
#[derive(Clone, Default)]
pub struct Assigned {
    outers: BTreeSet<OuterId>,
    /// Those that are assigned on some path, unless that is in code which [`Flow::anywhere`] covers.
    maybe: BTreeSet<OuterId>,
    unreachable: bool,
}

impl Assigned {
    pub const UNREACHABLE: Self = Self { outers: BTreeSet::new(), maybe: BTreeSet::new(), unreachable: true };

    pub fn is_unreachable(&self) -> bool {
        self.unreachable
    }

    pub fn insert(&mut self, outer: OuterId) {
        self.outers.insert(outer);
        self.maybe.insert(outer);
    }

    pub fn may_contain(&self, outer: OuterId) -> bool {
        self.maybe.contains(&outer)
    }

    pub fn contains(&self, outer: OuterId) -> bool {
        self.unreachable || self.outers.contains(&outer)
    }

    /// Adds the paths of `other`.
    pub fn join(&mut self, other: Self) {
        if self.unreachable {
            *self = other;
        } else {
            self.outers.retain(|&outer| other.contains(outer));
            self.maybe.extend(other.maybe);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    Return,
}

struct Exit {
    id: ExitId,
    jump: Jump,
    label: Option<Lifetime>,
    is_used: bool,
    assigned: Assigned,
}

#[derive(Default)]
pub struct Flow {
    pub assigned: Assigned,
    exits: Vec<Exit>,
    exit_count: usize,
    /// Ends the region early.
    pub way_out: Option<ExitId>,
    /// What is assigned in loops, closures and guards, whose paths are not followed.
    anywhere: BTreeSet<OuterId>,
}

impl Flow {
    fn new_exit(&mut self) -> ExitId {
        self.exit_count += 1;
        ExitId::new(self.exit_count - 1)
    }

    pub fn way_out_of_the_region(&mut self) -> ExitId {
        let exit = self.way_out.unwrap_or_else(|| self.new_exit());
        *self.way_out.insert(exit)
    }

    /// Adds what is known only once the whole region has been translated.
    pub fn complete(&self, at_an_end: &mut Assigned) {
        at_an_end.maybe.extend(&self.anywhere);
    }
}

impl Translator {
    /// Translates code that `jump` can leave.
    pub(super) fn exit(
        &mut self,
        jump: Jump,
        label: Option<&syn::Label>,
        translate: impl FnOnce(&mut Self) -> Result<tree::Expr>,
    ) -> Result<tree::Expr> {
        let (id, label) = (self.flow.new_exit(), label.map(|label| label.name.clone()));
        self.flow.exits.push(Exit { id, jump, label, is_used: false, assigned: Assigned::UNREACHABLE });
        let body = translate(self)?;
        Ok(match self.flow.exits.pop().filter(|exit| exit.is_used) {
            Some(exit) => {
                self.flow.assigned.join(exit.assigned);
                tree::Expr { span: body.span, kind: ExprKind::Exit(id, body.into()) }
            }
            None => body,
        })
    }

    /// Translates the body of a function or closure.
    pub(super) fn returning(&mut self, translate: impl FnOnce(&mut Self) -> Result<tree::Expr>) -> Result<tree::Expr> {
        self.maybe_skipped(|this| this.exit(Jump::Return, None, translate))
    }

    fn target(&self, jump: Jump, label: Option<&Lifetime>) -> Option<usize> {
        // Labels are hygienic too, and two macros may well use one name.
        let named = |own: &Lifetime| label.is_none_or(|label| super::names::same(&own.ident, &label.ident));
        let is_target = |exit: &Exit| exit.jump == jump && exit.label.as_ref().map_or(label.is_none(), named);
        self.flow.exits.iter().rposition(is_target)
    }

    /// Whether the expression is a jump whose target lies outside the region.
    pub(super) fn is_departure(&self, expr: &syn::Expr) -> bool {
        let (jump, label) = match expr {
            syn::Expr::Break(jump) => (Jump::Break, jump.label.as_ref()),
            syn::Expr::Continue(jump) => (Jump::Continue, jump.label.as_ref()),
            syn::Expr::Return(_) | syn::Expr::Try(_) => (Jump::Return, None),
            _ => return false,
        };
        // Inside a closure, such a jump is rustc's to refuse.
        self.target(jump, label).is_none() && self.target(Jump::Return, None).is_none()
    }

    /// Notes that the code may jump from here, and finds where to.
    pub(super) fn jump(&mut self, jump: Jump, label: Option<&Lifetime>, span: Span) -> Result<ExitId> {
        let Some(target) = self.target(jump, label) else { return unsupported("a jump with no target", span) };
        let exit = &mut self.flow.exits[target];
        exit.is_used = true;
        exit.assigned.join(self.flow.assigned.clone());
        Ok(exit.id)
    }

    pub(super) fn leave(
        &mut self,
        jump: Jump,
        label: Option<&Lifetime>,
        value: Option<&mut syn::Expr>,
        span: Span,
    ) -> Result<ExprKind> {
        let value = value.map(|value| self.value(value)).transpose()?;
        let exit = self.jump(jump, label, span)?;
        self.flow.assigned = Assigned::UNREACHABLE;
        Ok(ExprKind::Leave(exit, value))
    }

    /// Translates code that may not run, whose assignments therefore do not count afterwards.
    pub(super) fn maybe_skipped<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.flow.assigned.clone();
        let translated = self.going_on_anywhere(translate)?;
        self.flow.assigned = before;
        Ok(translated)
    }

    /// Translates code whose end may be followed by other code than the next, as a loop's body is by its own start.
    pub(super) fn going_on_anywhere<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.flow.assigned.maybe.clone();
        let translated = translate(self)?;
        self.flow.anywhere.extend(self.flow.assigned.maybe.difference(&before));
        Ok(translated)
    }

    /// Translates one of several alternatives, and adds its paths to `after`.
    pub(super) fn alternative<T>(
        &mut self,
        after: &mut Assigned,
        translate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = self.flow.assigned.clone();
        let translated = translate(self)?;
        after.join(std::mem::replace(&mut self.flow.assigned, before));
        Ok(translated)
    }
}
