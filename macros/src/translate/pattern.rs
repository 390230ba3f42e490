//! Patterns. A lone name in one may bind a variable or test for a constant: the spelling says which, and rustc checks.

use super::names::{is_camel_case, is_lowercase, last_word, member_name};
use super::outers::Use;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, ExprKind, Pattern, SlotId};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Pat, RangeLimits, ReturnType, Type};

impl Translator {
    /// `scope` is there if the pattern may fail to match: it is the code that sees what the pattern binds.
    pub(super) fn pattern(&mut self, pattern: &Pat, scope: Option<&TokenStream>) -> Result<Pattern> {
        Ok(match pattern {
            Pat::Wild(_) => Pattern::Wildcard,
            Pat::Type(typed) if is_primitive(&typed.ty) => self.pattern(&typed.pat, scope)?,
            Pat::Type(typed) => Pattern::Typed(self.written_type(&typed.ty), self.pattern(&typed.pat, scope)?.into()),
            Pat::Paren(paren) => self.pattern(&paren.pat, scope)?,
            Pat::Ident(name) => self.name_pattern(name, scope)?,
            Pat::Reference(reference) => Pattern::Reference(self.pattern(&reference.pat, scope)?.into()),
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                let parts = elems.iter().enumerate().filter(|&(at, part)| at + 1 < elems.len() || !is_rest(part));
                Pattern::Fields(
                    if let Pat::TupleStruct(named) = pattern { Some(last_word(&named.path)) } else { None },
                    parts.map(|(at, part)| Ok((at.to_string(), self.pattern(part, scope)?))).collect::<Result<_>>()?,
                )
            }
            Pat::Struct(record) => {
                let field = |field: &syn::FieldPat| Ok((member_name(&field.member), self.pattern(&field.pat, scope)?));
                Pattern::Fields(Some(last_word(&record.path)), record.fields.iter().map(field).collect::<Result<_>>()?)
            }
            Pat::Slice(slice) => self.slice_pattern(slice, scope)?,
            Pat::Or(cases) => {
                let (first, outer) = (self.names.locals.next_idx(), self.names.rebinds_from);
                self.names.rebinds_from = outer.or(Some(first));
                let patterns = cases.cases.iter().map(|case| self.pattern(case, scope)).collect::<Result<_>>()?;
                self.names.rebinds_from = outer;
                Pattern::Or(patterns)
            }
            Pat::Lit(literal) => Pattern::Equal(self.bound(&Expr::Lit(literal.clone()))?),
            Pat::Path(path) => match path.path.segments.last() {
                Some(last) if is_camel_case(&last.ident) => Pattern::Variant(last.ident.unraw().to_string()),
                _ => Pattern::Equal(self.bound(&Expr::Path(path.clone()))?),
            },
            Pat::Range(range) => Pattern::Range {
                start: range.start.as_ref().map(|start| self.bound(start)).transpose()?,
                end: range.end.as_ref().map(|end| self.bound(end)).transpose()?,
                inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            },
            other => return unsupported("this pattern", other.span()),
        })
    }

    /// The body of a function or closure, with the coercion to the type that it declares.
    pub(super) fn returned_as(&mut self, output: &ReturnType, body: tree::Expr) -> tree::Expr {
        match output {
            ReturnType::Type(_, ty) if !is_primitive(ty) => {
                tree::Expr { span: body.span, kind: ExprKind::Coerced(self.written_type(ty), body.into()) }
            }
            _ => body,
        }
    }

    /// A slot for a type that shows a reference and leaves nothing to inference.
    pub(super) fn written_type(&mut self, ty: &Type) -> Option<SlotId> {
        let text = ty.to_token_stream().to_string().replace("'_", "");
        let is_partial = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == "_");
        (text.contains('&') && !is_partial).then(|| self.marks.read_layout(quote!(__offload::Slot::<#ty>::new())))
    }

    /// A literal, which takes the type of what it is matched against, or a constant.
    fn bound(&mut self, expr: &Expr) -> Result<Box<tree::Expr>> {
        match expr {
            Expr::Path(_) => self.operand(&mut expr.clone(), Use::Inspect),
            _ => self.untyped(expr).map(Box::new),
        }
    }

    fn name_pattern(&mut self, name: &syn::PatIdent, scope: Option<&TokenStream>) -> Result<Pattern> {
        let ident = &name.ident;
        let mut inner = name.subpat.as_ref().map(|(_, inner)| self.pattern(inner, scope)).transpose()?;
        if let Some(scope) = scope.filter(|_| name.by_ref.is_none() && name.mutability.is_none() && inner.is_none()) {
            let is_used = !is_lowercase(ident) && ident != "None" && mentions(scope.clone(), ident);
            if is_camel_case(ident) {
                // Where the variant is named again, it equals what was matched.
                inner = Some(Pattern::Variant(ident.unraw().to_string()));
                if let Some(variant) = inner.take_if(|_| !is_used) {
                    return Ok(variant);
                }
            } else if is_lowercase(ident) || is_used {
                self.assume_binding(ident);
            } else {
                return Ok(Pattern::Equal(self.bound(&syn::parse_quote!(#ident))?));
            }
        }
        let is_mut = name.mutability.is_some();
        let (mutable, by_reference) = (is_mut && name.by_ref.is_none(), name.by_ref.map(|_| is_mut));
        Ok(Pattern::Binding { local: self.names.bind(ident), mutable, by_reference, inner: inner.map(Box::new) })
    }

    /// A constant would give its type to the value that it is matched against; a binding leaves that open.
    fn assume_binding(&mut self, ident: &Ident) {
        let slot = self.marks.variable("Slot");
        self.marks.probe(quote! {
            #[allow(unused, non_snake_case, non_upper_case_globals, clippy::all)]
            match __offload::mark(#slot, __offload::never()) { #ident => {} _ => {} }
        });
        self.marks.conditions.push(quote!(#slot.stayed_open()));
    }

    fn slice_pattern(&mut self, slice: &syn::PatSlice, scope: Option<&TokenStream>) -> Result<Pattern> {
        let (mut before, mut rest, mut after) = (Vec::new(), None, Vec::new());
        for part in &slice.elems {
            match part {
                Pat::Rest(_) => rest = Some(Pattern::Wildcard.into()),
                Pat::Ident(name) if name.subpat.as_ref().is_some_and(|(_, inner)| is_rest(inner)) => {
                    rest = Some(self.name_pattern(&syn::PatIdent { subpat: None, ..name.clone() }, None)?.into());
                }
                _ => if rest.is_none() { &mut before } else { &mut after }.push(self.pattern(part, scope)?),
            }
        }
        Ok(Pattern::Slice { before, rest, after })
    }
}

pub fn is_primitive(ty: &Type) -> bool {
    const NAMES: [&str; 13] =
        ["bool", "f32", "f64", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"];
    NAMES.contains(&&*ty.to_token_stream().to_string())
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest(_))
}

pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    any_word(tokens, &|word| word == name)
}

/// Whether an identifier at any depth passes the test.
pub fn any_word(tokens: TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => test(&word),
        TokenTree::Group(group) => any_word(group.stream(), test),
        _ => false,
    })
}

/// Whether the pattern has a `ref mut`.
pub fn borrows_mutably(pattern: &Pat) -> bool {
    pattern.to_token_stream().to_string().contains("ref mut ")
}
