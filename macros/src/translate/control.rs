//! Blocks, statements, branches and loops.

use super::expr::ungroup;
use super::flow::{Assigned, Jump};
use super::outers::Use;
use super::pattern::{borrows_mutably, is_primitive};
use super::{Result, Translator, unsupported};
use crate::block::{self, Claim};
use offload_descriptor::{self as tree, Arm, ExprKind, Literal, LocalId, Pattern};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Pat, Stmt};

impl Translator {
    pub(super) fn block(&mut self, block: &mut syn::Block, under_cast: bool) -> Result<tree::Expr> {
        let (depth, count) = (self.names.depth(), block.stmts.len());
        let (mut statements, mut tail, outer_items) = (Vec::new(), None, self.enter_items(block)?);
        for at in 0..count {
            let Some((statement, later)) = block.stmts[at..].split_first_mut() else { break };
            if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = statement {
                let semicolon = semi_token.or_else(|| (at + 1 < count).then(Default::default));
                *statement =
                    Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() }), semicolon);
            }
            match statement {
                Stmt::Expr(expr, None) if at + 1 == count => {
                    tail = Some(self.expr(expr, Use::Value, under_cast)?.into())
                }
                Stmt::Expr(expr, _) => statements.push(tree::Stmt::Expr(*self.value(expr)?)),
                Stmt::Local(binding) => statements.push(self.binding(binding, later)?),
                Stmt::Item(item) => self.item(item)?,
                Stmt::Macro(call) => return unsupported("this macro", call.span()),
            }
        }
        self.leave_items(outer_items);
        self.names.leave(depth);
        Ok(self.node(ExprKind::Block(statements, tail), block.brace_token.span.open()))
    }

    /// `later` are the statements that see what it binds.
    fn binding(&mut self, binding: &mut syn::Local, later: &[Stmt]) -> Result<tree::Stmt> {
        let first_local = self.names.locals.len();
        let Some(init) = &mut binding.init else {
            self.pattern(&binding.pat, None)?;
            return Ok(tree::Stmt::Declare((first_local..self.names.locals.len()).map(LocalId::new).collect()));
        };
        ungroup(&mut init.expr);
        if let Some((_, otherwise)) = &mut init.diverge {
            let subject = self.subject(&mut init.expr, [&binding.pat])?;
            let otherwise = *self.maybe_skipped(|this| this.value(otherwise))?;
            let pattern = self.pattern(&binding.pat, Some(&quote!(#(#later)*)))?;
            let span = binding.let_token.span;
            let matched = self.node(ExprKind::Tuple(Vec::new()), span);
            return Ok(tree::Stmt::Expr(self.node(either(subject, pattern, None, matched, otherwise), span)));
        }
        let is_number = matches!(*init.expr, Expr::Binary(_) | Expr::Cast(_) | Expr::Lit(_) | Expr::Index(_))
            || matches!(&binding.pat, Pat::Type(typed) if is_primitive(&typed.ty));
        let was_extending = std::mem::replace(&mut self.is_extending, true);
        let value = match (&binding.pat, &mut *init.expr) {
            (Pat::Ident(_), Expr::Closure(closure)) => self.closure(closure)?,
            (Pat::Ident(syn::PatIdent { by_ref: None, .. }), value @ Expr::Path(_)) => self.renamed(value)?,
            (Pat::Ident(syn::PatIdent { by_ref: None, .. }), value) => *self.value(value)?,
            (Pat::Type(typed), value) if !borrows_mutably(&typed.pat) => *self.value(value)?,
            (pattern, value) => *self.subject(value, [pattern])?,
        };
        self.is_extending = was_extending;
        let pattern = self.pattern(&binding.pat, None)?;
        if let (true, Pattern::Binding { local, by_reference: None, .. }) = (is_number, &pattern) {
            self.names.values.insert(*local);
        }
        Ok(tree::Stmt::Let(pattern, value))
    }

    /// The `path` of `let name = path`. It may be a generic function, whose every mention has a type of its own.
    fn renamed(&mut self, path: &mut Expr) -> Result<tree::Expr> {
        let value = *self.value(path)?;
        if let (&ExprKind::Outer(outer), Expr::Path(_)) = (&value.kind, &*path) {
            let (variable, slot) = (self.outers.list[outer].variable(), self.marks.mark_any(path, path.span()));
            self.marks.probe(quote!(#variable.of(#slot);));
        }
        Ok(value)
    }

    /// What patterns are matched against.
    fn subject<'a>(&mut self, expr: &mut Expr, patterns: impl IntoIterator<Item = &'a Pat>) -> Result<Box<tree::Expr>> {
        let is_place = matches!(expr, Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Unary(_));
        let is_none = matches!(expr, Expr::Path(path) if path.path.is_ident("None"));
        let how = match patterns.into_iter().any(borrows_mutably) {
            true => Use::Modify,
            false if is_place && !is_none => Use::Inspect,
            false => Use::Value,
        };
        self.operand(expr, how)
    }

    pub(super) fn branch(&mut self, branch: &mut syn::ExprIf) -> Result<ExprKind> {
        let (then, otherwise) = (&mut branch.then_branch, &mut branch.else_branch);
        self.conditional(
            &mut branch.cond,
            then.to_token_stream(),
            |this| this.block(then, false),
            |this| otherwise.as_mut().map(|(_, otherwise)| this.value(otherwise)).transpose(),
        )
    }

    /// `if` or `if let`. `scope` is the code that sees what the condition binds.
    fn conditional(
        &mut self,
        condition: &mut Expr,
        scope: TokenStream,
        then: impl FnOnce(&mut Self) -> Result<tree::Expr>,
        otherwise: impl FnOnce(&mut Self) -> Result<Option<Box<tree::Expr>>>,
    ) -> Result<ExprKind> {
        let (depth, mut after) = (self.names.depth(), Assigned::UNREACHABLE);
        let (subject, pattern) = match condition {
            Expr::Let(test) => (
                self.subject(&mut test.expr, [&*test.pat])?,
                Some((self.pattern(&test.pat, Some(&scope))?, test.let_token)),
            ),
            other => (self.value(other)?, None),
        };
        let then = self.alternative(&mut after, then)?;
        self.names.leave(depth);
        let otherwise = self.alternative(&mut after, otherwise)?;
        self.flow.assigned = after;
        Ok(match pattern {
            None => ExprKind::If { condition: subject, then: then.into(), otherwise },
            Some((pattern, keyword)) => {
                let otherwise =
                    otherwise.map_or_else(|| self.node(ExprKind::Tuple(Vec::new()), keyword.span), |expr| *expr);
                either(subject, pattern, None, then, otherwise)
            }
        })
    }

    /// `matches!`, or a `let` in a chain of conditions. The caller ends the scope of what it binds.
    pub(super) fn pattern_test(
        &mut self,
        subject: &mut Expr,
        pattern: &Pat,
        guard: Option<&mut Expr>,
        span: Span,
    ) -> Result<ExprKind> {
        let subject = self.subject(subject, [pattern])?;
        let pattern = self.pattern(pattern, Some(&guard.to_token_stream()))?;
        let guard = guard.map(|guard| self.maybe_skipped(|this| this.value(guard))).transpose()?;
        let [yes, no] = [true, false].map(|value| self.node(ExprKind::Literal(Literal::Bool(value)), span));
        Ok(either(subject, pattern, guard.map(|guard| *guard), yes, no))
    }

    pub(super) fn choice(&mut self, choice: &mut syn::ExprMatch) -> Result<ExprKind> {
        let subject = self.subject(&mut choice.expr, choice.arms.iter().map(|arm| &arm.pat))?;
        let (mut arms, mut after) = (Vec::new(), Assigned::UNREACHABLE);
        for arm in &mut choice.arms {
            let (depth, guard, body) = (self.names.depth(), arm.guard.as_mut().map(|(_, guard)| guard), &mut arm.body);
            let pattern = self.pattern(&arm.pat, Some(&quote!(#guard #body)))?;
            arms.push(self.alternative(&mut after, |this| {
                let guard = guard.map(|guard| this.going_on_anywhere(|this| this.value(guard)));
                let guard = guard.transpose()?.map(|guard| *guard);
                Ok(Arm { pattern, guard, body: *this.value(body)? })
            })?);
            arm.comma.get_or_insert_default();
            self.names.leave(depth);
        }
        self.flow.assigned = after;
        Ok(ExprKind::Match(subject, arms))
    }

    pub(super) fn for_loop(&mut self, repeat: &mut syn::ExprForLoop) -> Result<tree::Expr> {
        let claim = |attribute: &syn::Attribute| {
            block::claim(attribute.meta.to_token_stream()).map(|claim| match claim {
                Claim::Verified => offload_descriptor::Independence::Verified,
                Claim::Trusted => offload_descriptor::Independence::Trusted,
            })
        };
        let independence = repeat.attrs.iter().find_map(claim);
        repeat.attrs.retain(|attribute| claim(attribute).is_none());
        let syn::ExprForLoop { label, pat, expr, body, for_token, .. } = repeat;
        let (is_range, depth) = (matches!(**expr, Expr::Range(_)), self.names.depth());
        let iterable = self.value(expr)?;
        let pattern = self.pattern(pat, None)?;
        if let (true, Pattern::Binding { local, by_reference: None, .. }) = (is_range, &pattern) {
            self.names.values.insert(*local);
        }
        let whole = self.exit(Jump::Break, label.as_ref(), |this| {
            let body = this.maybe_skipped(|this| this.loop_body(label.as_ref(), body))?.into();
            Ok(this.node(ExprKind::For { pattern, iterable, body, independence }, for_token.span))
        });
        self.names.leave(depth);
        whole
    }

    pub(super) fn while_loop(&mut self, repeat: &mut syn::ExprWhile) -> Result<tree::Expr> {
        let syn::ExprWhile { label, cond, body, while_token, .. } = repeat;
        let (label, span) = (label.as_ref(), while_token.span);
        self.repetition(label, span, |this| {
            let stop = |this: &mut Self| {
                let leave = this.leave(Jump::Break, None, None, span)?;
                Ok(Some(this.node(leave, span).into()))
            };
            let turn = this.conditional(cond, body.to_token_stream(), |this| this.loop_body(label, body), stop)?;
            Ok(this.node(turn, span))
        })
    }

    pub(super) fn endless_loop(&mut self, repeat: &mut syn::ExprLoop) -> Result<tree::Expr> {
        let label = repeat.label.as_ref();
        self.repetition(label, repeat.loop_token.span, |this| this.loop_body(label, &mut repeat.body))
    }

    fn repetition(
        &mut self,
        label: Option<&syn::Label>,
        span: Span,
        turn: impl FnOnce(&mut Self) -> Result<tree::Expr>,
    ) -> Result<tree::Expr> {
        self.exit(Jump::Break, label, |this| {
            let turn = this.going_on_anywhere(turn)?;
            this.flow.assigned = Assigned::UNREACHABLE;
            Ok(this.node(ExprKind::Loop(turn.into()), span))
        })
    }

    fn loop_body(&mut self, label: Option<&syn::Label>, body: &mut syn::Block) -> Result<tree::Expr> {
        self.exit(Jump::Continue, label, |this| this.block(body, false))
    }
}

fn either(
    subject: Box<tree::Expr>,
    pattern: Pattern,
    guard: Option<tree::Expr>,
    then: tree::Expr,
    otherwise: tree::Expr,
) -> ExprKind {
    let rest = Arm { pattern: Pattern::Wildcard, guard: None, body: otherwise };
    ExprKind::Match(subject, vec![Arm { pattern, guard, body: then }, rest])
}
