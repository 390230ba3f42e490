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
    unreachable: bool,
}

impl Assigned {
    pub const UNREACHABLE: Self = Self { outers: BTreeSet::new(), unreachable: true };

    pub fn is_unreachable(&self) -> bool {
        self.unreachable
    }

    pub fn insert(&mut self, outer: OuterId) {
        self.outers.insert(outer);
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
}

impl Translator {
    /// Translates code that `jump` can leave.
    pub(super) fn exit(
        &mut self,
        jump: Jump,
        label: Option<&syn::Label>,
        translate: impl FnOnce(&mut Self) -> Result<tree::Expr>,
    ) -> Result<tree::Expr> {
        let (id, label) = (ExitId::new(self.flow.exit_count), label.map(|label| label.name.clone()));
        self.flow.exit_count += 1;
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

    /// Notes that the code may jump from here, and finds where to.
    pub(super) fn jump(&mut self, jump: Jump, label: Option<&Lifetime>, span: Span) -> Result<ExitId> {
        // Labels are hygienic too, and two macros may well use one name.
        let named = |own: &Lifetime| label.is_none_or(|label| super::names::same(&own.ident, &label.ident));
        let is_target = |exit: &&mut Exit| exit.jump == jump && exit.label.as_ref().map_or(label.is_none(), named);
        let Some(exit) = self.flow.exits.iter_mut().rev().find(is_target) else {
            return unsupported("leaving the region by `return`, `?`, `break` or `continue`", span);
        };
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
        let translated = translate(self)?;
        self.flow.assigned = before;
        Ok(translated)
    }

    /// Translates one of several alternatives, and adds its paths to `after`.
    pub(super) fn alternative<T>(
        &mut self,
        after: &mut Assigned,
        translate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.maybe_skipped(|this| {
            let translated = translate(this)?;
            after.join(this.flow.assigned.clone());
            Ok(translated)
        })
    }
}
