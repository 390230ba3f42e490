//! The macros of std and of the features' crates that regions know.

use super::flow::Assigned;
use super::marks::unreachable;
use super::outers::Use;
use super::{Result, Translator, Unsupported, unsupported};
use offload_descriptor::{BinaryOp, ExprKind, Macro};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Pat, Token};

/// The crates whose macros regions know, whether their feature is on, and the macros.
const LIBRARIES: [(&[&str], bool, &[&str]); 3] = [
    (
        &["std", "core"],
        true,
        &[
            "panic",
            "unreachable",
            "todo",
            "unimplemented",
            "matches",
            "vec",
            "assert",
            "assert_eq",
            "assert_ne",
            "debug_assert",
            "debug_assert_eq",
            "debug_assert_ne",
        ],
    ),
    (&["itertools"], cfg!(feature = "itertools"), &["izip", "iproduct"]),
    (&["ndarray"], cfg!(feature = "ndarray"), &["s", "azip", "par_azip"]),
];

pub fn unknown_macro(call: &syn::Macro, span: Span) -> Unsupported {
    Unsupported { what: format!("the macro `{}!`", spelling(call)), span }
}

fn spelling(call: &syn::Macro) -> String {
    call.path.to_token_stream().to_string().replace(' ', "")
}

fn library_name(call: &syn::Macro) -> Option<&'static str> {
    let path = spelling(call);
    let (home, name) = path.trim_start_matches("::").rsplit_once("::").unwrap_or(("", &path));
    let libraries = LIBRARIES.iter().filter(|(homes, is_on, _)| *is_on && (home.is_empty() || homes.contains(&home)));
    libraries.flat_map(|(_, _, names)| *names).find(|own| **own == name).copied()
}

impl Translator {
    pub(super) fn is_library_macro(&self, call: &syn::Macro) -> bool {
        library_name(call).is_some() && !self.items.macros.iter().any(|own| call.path.is_ident(&own.name))
    }

    pub(super) fn macro_call(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::Macro(syn::ExprMacro { mac, .. }) = expr else { return unsupported("this expression", span) };
        let (refusal, name) = (unknown_macro(mac, span), library_name(mac).unwrap_or_default());
        let unknown = || refusal.clone();
        match name.trim_start_matches("debug_") {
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
            "s" => {
                let parts = mac.parse_body_with(slicing).map_err(|_| unknown())?;
                self.slicing(expr, parts, span)
            }
            "azip" | "par_azip" => {
                let lockstep = mac.parse_body_with(lockstep).map_err(|_| unknown())?;
                self.lockstep(mac, lockstep)
            }
            "vec" | "izip" | "iproduct" if repetition.parse2(mac.tokens.clone()).is_err() => {
                let mut list =
                    mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map_err(|_| unknown())?;
                let parts = self.values(&mut list, Use::Value)?;
                mac.tokens = list.to_token_stream();
                let kinds = [("izip", Macro::Zip), ("iproduct", Macro::Product)];
                Ok(ExprKind::Macro(
                    kinds.iter().find(|(own, _)| *own == name).map_or(Macro::Vec, |&(_, kind)| kind),
                    parts,
                ))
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

    /// A macro of the user's may have this short name, so the marks go into a copy, and the result's type must confirm it.
    fn slicing(&mut self, expr: &mut Expr, mut parts: Vec<Expr>, span: Span) -> Result<ExprKind> {
        let translated = self.values(&mut parts, Use::Value)?;
        let result = self.marks.mark(expr, span, "leaf");
        let copy = unreachable(quote!(let _ = (#(#parts,)*);));
        *expr = Expr::Verbatim(quote_spanned!(span=> __offload::second(if false #copy, #expr)));
        Ok(ExprKind::Macro(Macro::Slicing(result), translated))
    }

    fn lockstep(&mut self, call: &mut syn::Macro, lockstep: Lockstep) -> Result<ExprKind> {
        let Lockstep { index, patterns, mut producers, body } = lockstep;
        let mut parts = self.values(&mut producers, Use::Value)?;
        let inputs = index.iter().chain(&patterns);
        let mut closure: syn::ExprClosure = syn::parse_quote!(|#(#inputs),*| #body);
        parts.push(self.closure(&mut closure)?);
        let (is_indexed, index, body) = (index.is_some(), index.iter(), closure.body);
        call.tokens = quote!((#(index #index,)* #(#patterns in #producers),*) #body);
        Ok(ExprKind::Macro(Macro::Lockstep { is_indexed }, parts))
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

/// The parts of an `s!`, each as a tuple.
fn slicing(input: ParseStream) -> syn::Result<Vec<Expr>> {
    let part = |input: ParseStream| {
        let part: Expr = input.parse()?;
        let step: Option<Expr> = input.parse::<Option<Token![;]>>()?.map(|_| input.parse()).transpose()?;
        Ok(syn::parse_quote!((#part, #step)))
    };
    Ok(input.parse_terminated(part, Token![,])?.into_iter().collect())
}

/// What stands in an `azip!`.
struct Lockstep {
    index: Option<Pat>,
    patterns: Vec<Pat>,
    producers: Vec<Expr>,
    body: Expr,
}

fn lockstep(input: ParseStream) -> syn::Result<Lockstep> {
    let list;
    syn::parenthesized!(list in input);
    let mut index = None;
    if list.fork().parse::<syn::Ident>().is_ok_and(|word| word == "index") && !list.peek2(Token![in]) {
        list.parse::<syn::Ident>()?;
        index = Some(Pat::parse_single(&list)?);
        list.parse::<Token![,]>()?;
    }
    let pair = |input: ParseStream| {
        Ok((Pat::parse_single(input)?, input.parse::<Token![in]>().and_then(|_| input.parse::<Expr>())?))
    };
    let (patterns, producers) = list.parse_terminated(pair, Token![,])?.into_iter().unzip();
    Ok(Lockstep { index, patterns, producers, body: input.parse()? })
}
