//! Borrows. Rust promotes a borrowed constant expression to `'static`, which a mark in it would prevent.

use super::expr::ungroup;
use super::literal::is_constant;
use super::marks::{stop_expectation, unreachable};
use super::names::{Names, is_lowercase};
use super::outers::Use;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, ExprKind};
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, UnOp};

/// Whether `expr` is spelt like a constant expression.
pub fn is_promotable(expr: &Expr, names: &mut Names) -> bool {
    let parts: Vec<&Expr> = match expr {
        Expr::Lit(_) => Vec::new(),
        Expr::Path(path) => {
            return path.path.get_ident().is_none_or(|name| !is_lowercase(name) && names.resolve(name).is_none());
        }
        Expr::Group(group) => vec![&group.expr],
        Expr::Paren(paren) => vec![&paren.expr],
        Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => vec![&unary.expr],
        Expr::Reference(borrow) if borrow.mutability.is_none() => vec![&borrow.expr],
        Expr::Binary(binary) => vec![&binary.left, &binary.right],
        Expr::Cast(cast) => vec![&cast.expr],
        Expr::Field(field) => vec![&field.base],
        Expr::Index(index) => vec![&index.expr, &index.index],
        Expr::Repeat(repeat) => vec![&repeat.expr],
        Expr::Range(range) => range.start.iter().chain(&range.end).map(|bound| &**bound).collect(),
        Expr::Array(array) => array.elems.iter().collect(),
        Expr::Tuple(tuple) => tuple.elems.iter().collect(),
        Expr::Struct(record) => record.fields.iter().map(|field| &field.expr).chain(record.rest.as_deref()).collect(),
        Expr::Call(call) if is_constructor(&call.func) => call.args.iter().collect(),
        _ => return false,
    };
    parts.into_iter().all(|part| is_promotable(part, names))
}

fn is_constructor(callee: &Expr) -> bool {
    matches!(callee, Expr::Path(path) if path.path.segments.last().is_some_and(|last| !is_lowercase(&last.ident)))
}

/// Whether the temporaries that the operands of `expr` borrow live as long as a `let` that `expr` initialises.
pub fn extends_temporaries(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => is_constructor(&call.func),
        Expr::Paren(_) | Expr::Reference(_) | Expr::Cast(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) => true,
        other => matches!(other, Expr::Block(_) | Expr::If(_) | Expr::Match(_)),
    }
}

impl Translator {
    /// `&target` or `&mut target`.
    pub(super) fn borrow(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let original = is_promotable(expr, &mut self.names).then(|| expr.to_token_stream());
        let Expr::Reference(borrow) = expr else { return unsupported("this expression", span) };
        ungroup(&mut borrow.expr);
        if self.is_extending && is_of_temporary(&borrow.expr) {
            self.extended_temporaries += 1;
        }
        let (mutable, was_deref) = (borrow.mutability.is_some(), is_deref(&borrow.expr));
        let target = match &mut *borrow.expr {
            Expr::Closure(closure) => self.closure(closure)?.into(),
            target => self.operand(target, if mutable { Use::Update } else { Use::Borrow })?,
        };
        // What is expected of the reference is only a hint for its target, but a mark would insist on it.
        match &mut *borrow.expr {
            marked @ Expr::Verbatim(_) => stop_expectation(marked, span),
            // A mark that borrows would leave `&*`, which clippy blames on the user.
            Expr::Unary(marked) if !was_deref && matches!(marked.op, UnOp::Deref(_)) => {
                *expr = (*marked.expr).clone();
                stop_expectation(expr, span);
            }
            _ => {}
        }
        if let Some(original) = original.filter(|original| original.to_string() != expr.to_token_stream().to_string()) {
            // Only the branches of an `if` extend temporaries, and only a call's arguments do not end them.
            *expr = Expr::Verbatim(if self.is_extending {
                let marked = unreachable(expr.to_token_stream());
                quote!((if true { #original } else #marked))
            } else {
                let marked = unreachable(quote!(::core::option::Option::Some(#expr)));
                let tie = quote!(if true { ::core::option::Option::None } else #marked);
                quote_spanned!(span=> __offload::same(#tie, #original))
            });
        }
        Ok(ExprKind::Borrow { target, mutable })
    }

    /// A constant expression that a method call borrows.
    pub(super) fn promoted_place(&mut self, expr: &mut Expr) -> Result<tree::Expr> {
        let span = super::expr::first_span(expr);
        let mut borrowed: Expr = syn::parse_quote_spanned!(span=> &#expr);
        let translated = self.borrow(&mut borrowed, span)?;
        *expr = syn::parse_quote_spanned!(span=> *#borrowed);
        let reference = self.node(translated, span);
        Ok(self.node(ExprKind::Deref(reference.into()), span))
    }
}

/// Whether `expr` is a temporary or a part of one, which no promotion is sure to keep.
fn is_of_temporary(expr: &Expr) -> bool {
    match expr {
        Expr::Group(group) => is_of_temporary(&group.expr),
        Expr::Paren(paren) => is_of_temporary(&paren.expr),
        Expr::Field(field) => is_of_temporary(&field.base),
        Expr::Index(index) => is_of_temporary(&index.expr),
        Expr::Unary(unary) if is_deref(expr) => is_of_temporary(&unary.expr),
        other => !matches!(other, Expr::Path(_)) && !is_constant(other),
    }
}

fn is_deref(expr: &Expr) -> bool {
    matches!(expr, Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }))
}
