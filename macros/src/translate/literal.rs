//! Literals, and tuples and arrays made of nothing else.

use super::marks::wrap_place;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, ExprKind, Literal};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, Lit, UnOp};

/// The longest tuple whose layout the runtime knows.
const MAX_TUPLE: usize = 8;

/// Whether `expr` is built from literals alone. Rust promotes a borrow of one to `'static`.
pub fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Group(group) => is_constant(&group.expr),
        Expr::Paren(paren) => is_constant(&paren.expr),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Neg(_)) && signed_literal(expr).is_some(),
        Expr::Array(array) => !array.elems.is_empty() && array.elems.iter().all(is_plain_constant),
        Expr::Tuple(tuple) => (1..=MAX_TUPLE).contains(&tuple.elems.len()) && tuple.elems.iter().all(is_plain_constant),
        _ => false,
    }
}

/// As [`is_constant`], but no string, which is a reference.
fn is_plain_constant(expr: &Expr) -> bool {
    is_constant(expr) && !matches!(signed_literal(expr), Some((_, Lit::Str(_) | Lit::ByteStr(_))))
}

/// The literal under parentheses and minus signs, and whether those negate it.
fn signed_literal(expr: &Expr) -> Option<(bool, &Lit)> {
    match expr {
        Expr::Lit(literal) => Some((false, &literal.lit)),
        Expr::Group(group) => signed_literal(&group.expr),
        Expr::Paren(paren) => signed_literal(&paren.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            signed_literal(&unary.expr).filter(|(negative, _)| !negative).map(|(_, literal)| (true, literal))
        }
        _ => None,
    }
}

fn literal(negative: bool, literal: &Lit) -> Option<Literal> {
    let sign = if negative { "-" } else { "" };
    let float = |digits: &str, suffix: &str| {
        let digits = format!("{sign}{digits}");
        Some(Literal::Float { single: digits.parse().ok()?, double: digits.parse().ok()?, suffix: suffix.into() })
    };
    match literal {
        Lit::Bool(value) => Some(Literal::Bool(value.value)),
        Lit::Char(letter) => Some(Literal::Char(letter.value())),
        Lit::Str(text) => Some(Literal::Text(text.value())),
        Lit::ByteStr(bytes) => Some(Literal::Bytes(bytes.value())),
        Lit::Byte(byte) => Some(Literal::Int { negative, magnitude: byte.value().into(), suffix: "u8".into() }),
        Lit::Int(int) if int.suffix().starts_with('f') => float(int.base10_digits(), int.suffix()),
        Lit::Int(int) => {
            // A negative literal from another macro is one token.
            let digits = int.base10_digits();
            let magnitude = digits.trim_start_matches('-').parse().ok()?;
            Some(Literal::Int { negative: negative != digits.starts_with('-'), magnitude, suffix: int.suffix().into() })
        }
        Lit::Float(number) => float(number.base10_digits(), number.suffix()),
        _ => None,
    }
}

impl Translator {
    /// Translates what [`is_constant`] accepts. A literal directly under `as` takes its type from the
    /// cast, which a mark would prevent.
    pub(super) fn constant(&mut self, expr: &mut Expr, under_cast: bool, borrowed: bool) -> Result<tree::Expr> {
        let span = expr.span();
        let untyped = self.untyped(expr)?;
        let needs_no_mark = match &untyped.kind {
            ExprKind::Literal(Literal::Int { suffix, .. } | Literal::Float { suffix, .. }) => {
                suffix != "u128" && (under_cast || !suffix.is_empty())
            }
            kind => matches!(kind, ExprKind::Literal(_)),
        };
        if needs_no_mark {
            return Ok(untyped);
        }
        let slot = if borrowed {
            let variable = self.marks.variable("Slot");
            wrap_place(expr, span, quote!(#variable));
            self.marks.read(&variable, "constant")
        } else {
            self.marks.mark(expr, span, "constant")
        };
        Ok(self.node(ExprKind::Typed(slot, untyped.into()), span))
    }

    pub(super) fn untyped(&mut self, expr: &Expr) -> Result<tree::Expr> {
        let kind = match expr {
            Expr::Group(group) => return self.untyped(&group.expr),
            Expr::Paren(paren) => return self.untyped(&paren.expr),
            Expr::Array(array) => ExprKind::Array(array.elems.iter().map(|e| self.untyped(e)).collect::<Result<_>>()?),
            Expr::Tuple(tuple) => ExprKind::Tuple(tuple.elems.iter().map(|e| self.untyped(e)).collect::<Result<_>>()?),
            _ => match signed_literal(expr).and_then(|(negative, token)| literal(negative, token)) {
                Some(literal) => ExprKind::Literal(literal),
                None => return unsupported("this literal", expr.span()),
            },
        };
        Ok(self.node(kind, expr.span()))
    }
}
