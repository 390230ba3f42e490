//! Refuses the regions whose last expression has temporaries that an expansion would end too soon.

use crate::translate::Unsupported;
use proc_macro2::Span;
use syn::{Block, Expr, Stmt};

/// In `let x = { &make() }` the temporary lives as long as `x`, but not if the value passes through a function, as
/// that of a translated region does. No kernel can give a reference, so nothing is lost.
pub fn refuse_borrow(block: &Block) -> Result<(), Unsupported> {
    last_borrow(block)
        .map_or(Ok(()), |span| Err(Unsupported { what: "a region whose value is a reference".into(), span }))
}

/// A region that can be left early lies in an arm of an `if`, where the temporaries of its last expression end.
pub fn refuse_temporaries(block: &Block) -> Result<(), Unsupported> {
    fn may_borrow(expr: &Expr) -> bool {
        let is_place = |expr: &Expr| matches!(expr, Expr::Path(_) | Expr::Field(_) | Expr::Index(_));
        match expr {
            Expr::MethodCall(call) => {
                matches!(*call.receiver, Expr::Call(_) | Expr::Macro(_) | Expr::Array(_) | Expr::Repeat(_))
                    || matches!(&*call.receiver, Expr::MethodCall(inner) if inner.args.is_empty() && is_copying(&inner.method))
                    || may_borrow(&call.receiver)
                    || call.args.iter().any(may_borrow)
            }
            Expr::Reference(borrow) => !is_place(&borrow.expr),
            Expr::Call(syn::ExprCall { args: parts, .. }) | Expr::Tuple(syn::ExprTuple { elems: parts, .. }) => {
                parts.iter().any(may_borrow)
            }
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => may_borrow(expr),
            _ => false,
        }
    }
    fn is_copying(method: &syn::Ident) -> bool {
        ["to_vec", "to_owned", "clone", "collect"].iter().any(|name| method == name)
    }
    match block.stmts.last() {
        Some(Stmt::Expr(tail, None)) if may_borrow(tail) => Err(Unsupported {
            what: "a temporary in the last expression of a region that can be left early; give it a `let`".into(),
            span: syn::spanned::Spanned::span(tail),
        }),
        _ => Ok(()),
    }
}

fn last_borrow(block: &Block) -> Option<Span> {
    if let Stmt::Expr(tail, None) = block.stmts.last()? { extending_borrow(tail) } else { None }
}

/// Looks where the Rust reference says that a `let` extends temporaries.
fn extending_borrow(expr: &Expr) -> Option<Span> {
    match expr {
        Expr::Reference(borrow) => Some(borrow.and_token.span),
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. }) => extending_borrow(expr),
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            elems.iter().find_map(extending_borrow)
        }
        Expr::Struct(literal) => literal.fields.iter().find_map(|field| extending_borrow(&field.expr)),
        Expr::Block(inner) => last_borrow(&inner.block),
        Expr::If(branch) => {
            last_borrow(&branch.then_branch).or_else(|| extending_borrow(&branch.else_branch.as_ref()?.1))
        }
        Expr::Match(choice) => choice.arms.iter().find_map(|arm| extending_borrow(&arm.body)),
        _ => None,
    }
}
