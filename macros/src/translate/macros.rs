//! The macros of std that regions know.

use super::flow::Assigned;
use super::marks::unreachable;
use super::outers::Use;
use super::{Result, Translator, Unsupported, unsupported};
use offload_descriptor::{BinaryOp, ExprKind};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Pat, Token};

impl Translator {
    pub(super) fn macro_call(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::Macro(syn::ExprMacro { mac, .. }) = expr else { return unsupported("this expression", span) };
        let path = mac.path.to_token_stream().to_string().replace(' ', "");
        let name = ["std::", "core::"].iter().find_map(|home| path.trim_start_matches("::").strip_prefix(home));
        let unknown = || Unsupported { what: format!("the macro `{path}!`"), span };
        match name.unwrap_or(&path).trim_start_matches("debug_") {
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                self.flow.assigned = Assigned::UNREACHABLE;
                if self.is_copy {
                    *expr = Expr::Verbatim(quote!(__offload::never()));
                }
                Ok(ExprKind::Panic)
            }
            assertion @ ("assert" | "assert_eq" | "assert_ne") => {
                let count = if assertion == "assert" { 1 } else { 2 };
                let operands = (|input: ParseStream| leading(input, count)).parse2(mac.tokens.clone());
                let op = if assertion == "assert_eq" { BinaryOp::Eq } else { BinaryOp::Ne };
                self.assertion(expr, operands.map_err(|_| unknown())?, op, span)
            }
            "matches" => {
                let (mut subject, pattern, mut guard) =
                    pattern_test.parse2(mac.tokens.clone()).map_err(|_| unknown())?;
                let depth = self.names.depth();
                let test = self.pattern_test(&mut subject, &pattern, guard.as_mut(), span)?;
                self.names.leave(depth);
                let guard = guard.into_iter();
                mac.tokens = quote!(#subject, #pattern #(if #guard)*);
                Ok(test)
            }
            "vec" => {
                let (mut element, mut length) = repetition.parse2(mac.tokens.clone()).map_err(|_| unknown())?;
                let kind = ExprKind::VecOf(self.value(&mut element)?, self.value(&mut length)?);
                mac.tokens = quote!(#element; #length);
                Ok(kind)
            }
            _ => Err(unknown()),
        }
    }

    /// The message quotes the condition, so the marks go into a copy that never runs.
    fn assertion(&mut self, expr: &mut Expr, mut operands: Vec<Expr>, op: BinaryOp, span: Span) -> Result<ExprKind> {
        let (condition, copy) = match &mut operands[..] {
            [left, right] => {
                let (first, second) = self
                    .maybe_skipped(|this| Ok((this.operand(left, Use::Borrow)?, this.operand(right, Use::Borrow)?)))?;
                (self.node(ExprKind::Binary(op, first, second), span).into(), quote!(*&(#left) == *&(#right)))
            }
            [only] => (self.maybe_skipped(|this| this.value(only))?, only.to_token_stream()),
            _ => return unsupported("this assertion", span),
        };
        let copy = unreachable(quote!(let _: bool = #copy;));
        let original = (!self.is_copy).then_some(&*expr);
        *expr = Expr::Verbatim(quote_spanned!(span=> __offload::second(if false #copy, { #original; })));
        Ok(ExprKind::Assert(condition))
    }
}

/// The first expressions of a list.
fn leading(input: ParseStream, count: usize) -> syn::Result<Vec<Expr>> {
    let one = |_| input.parse().and_then(|expr| input.parse::<Option<Token![,]>>().map(|_| expr));
    let exprs = (0..count).map(one).collect();
    input.parse::<TokenStream>().and(exprs)
}

fn pattern_test(input: ParseStream) -> syn::Result<(Expr, Pat, Option<Expr>)> {
    let subject = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((subject, pattern, guard))
}

fn repetition(input: ParseStream) -> syn::Result<(Expr, Expr)> {
    let element = input.parse()?;
    input.parse::<Token![;]>()?;
    Ok((element, input.parse()?))
}
