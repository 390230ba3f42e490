//! Blocks, statements, branches, loops and patterns.

use super::captures::Use;
use super::expr::macro_description;
use super::{Result, Translator, unsupported};
use crate::region::independent;
use offload_descriptor::{self as tree, ExprKind, Pattern};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Pat, Stmt};

impl Translator {
    pub(super) fn block(&mut self, block: &mut syn::Block, under_cast: bool) -> Result<tree::Expr> {
        let (depth, count) = (self.names.depth(), block.stmts.len());
        let (mut statements, mut tail) = (Vec::new(), None);
        for (at, statement) in block.stmts.iter_mut().enumerate() {
            if has_attributes(statement) {
                return unsupported("attributes on statements", statement.span());
            }
            match statement {
                Stmt::Expr(expr, None) if at + 1 == count => {
                    tail = Some(self.expr(expr, Use::Pass, under_cast)?.into())
                }
                Stmt::Expr(expr, _) => statements.push(tree::Stmt::Expr(*self.value(expr)?)),
                Stmt::Local(binding) => statements.push(self.binding(binding)?),
                Stmt::Item(item) => return unsupported("items inside a region", item.span()),
                Stmt::Macro(call) => return unsupported(macro_description(&call.mac), call.span()),
            }
        }
        self.names.leave(depth);
        Ok(self.node(ExprKind::Block(statements, tail), block.brace_token.span.open()))
    }

    fn binding(&mut self, binding: &mut syn::Local) -> Result<tree::Stmt> {
        let value = match &mut binding.init {
            Some(init) if init.diverge.is_some() => return unsupported("`let … else`", binding.let_token.span),
            Some(init) => Some(self.expr(&mut init.expr, Use::Pass, false)?),
            None => None,
        };
        Ok(tree::Stmt::Let(self.pattern(&binding.pat)?, value))
    }

    pub(super) fn branch(&mut self, branch: &mut syn::ExprIf) -> Result<ExprKind> {
        let condition = self.value(&mut branch.cond)?;
        let before = self.captures.assigned.clone();
        let then = self.block(&mut branch.then_branch, false)?.into();
        let after_then = std::mem::replace(&mut self.captures.assigned, before);
        let otherwise = branch.else_branch.as_mut().map(|(_, otherwise)| self.value(otherwise)).transpose()?;
        self.captures.assigned.retain(|capture| after_then.contains(capture));
        Ok(ExprKind::If { condition, then, otherwise })
    }

    pub(super) fn for_loop(&mut self, repeat: &mut syn::ExprForLoop) -> Result<ExprKind> {
        let independence = repeat.attrs.iter().find_map(claim);
        repeat.attrs.retain(|attribute| claim(attribute).is_none());
        let iterable = self.expr(&mut repeat.expr, Use::Pass, false)?.into();
        let depth = self.names.depth();
        let pattern = self.pattern(&repeat.pat)?;
        let body = self.maybe_skipped(|this| this.block(&mut repeat.body, false))?.into();
        self.names.leave(depth);
        Ok(ExprKind::For { pattern, iterable, body, independence })
    }

    /// Translates code that may not run, whose assignments therefore do not count afterwards.
    pub(super) fn maybe_skipped<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.captures.assigned.clone();
        let translated = translate(self)?;
        self.captures.assigned = before;
        Ok(translated)
    }

    fn pattern(&mut self, pattern: &Pat) -> Result<Pattern> {
        match pattern {
            Pat::Wild(_) => Ok(Pattern::Wildcard),
            Pat::Type(typed) => self.pattern(&typed.pat),
            Pat::Paren(paren) => self.pattern(&paren.pat),
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                Ok(Pattern::Binding { local: self.names.bind(&name.ident), mutable: name.mutability.is_some() })
            }
            Pat::Tuple(tuple) => {
                tuple.elems.iter().map(|part| self.pattern(part)).collect::<Result<_>>().map(Pattern::Tuple)
            }
            other => unsupported("this pattern", other.span()),
        }
    }
}

fn claim(attribute: &syn::Attribute) -> Option<tree::Independence> {
    independent::claim(attribute.meta.to_token_stream())
}

/// `#[cfg]` could remove a statement behind the descriptor's back, so only lints and our own attribute pass.
fn has_attributes(statement: &Stmt) -> bool {
    let matters = |attribute: &syn::Attribute| {
        claim(attribute).is_none() && !["allow", "expect"].iter().any(|lint| attribute.path().is_ident(lint))
    };
    match statement {
        Stmt::Local(binding) => binding.attrs.iter().any(matters),
        Stmt::Expr(syn::Expr::ForLoop(repeat), _) => repeat.attrs.iter().any(matters),
        _ => false,
    }
}
