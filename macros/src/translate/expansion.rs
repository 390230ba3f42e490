//! Calls of the user's own `macro_rules!`, which are replaced by their expansions where those can be had.
//!
//! Stable Rust cannot give each expansion names of its own, so one whose variables could be confused is refused.

use super::outers::Use;
use super::pattern::{any_word, mentions};
use super::{Result, Translator, macro_rules, refuse_attributes, unsupported};
use crate::source_file;
use offload_descriptor as tree;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Stmt};

const MAX_EXPANSIONS: usize = 32;

impl Translator {
    pub(super) fn expanded(&mut self, expr: &mut Expr, how: Use, under_cast: bool) -> Result<tree::Expr> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = &*expr else {
            return unsupported("this macro", expr.span());
        };
        let (span, arguments) = (call.path.span(), call.tokens.clone());
        let unknown = || super::macros::unknown_macro(call, span);
        let name = call.path.get_ident().filter(|_| self.expansions < MAX_EXPANSIONS).ok_or_else(unknown)?;
        let local = self.items.macros.iter().rfind(|own| own.name == *name).cloned();
        let rules =
            local.as_ref().map(|own| own.rules.clone()).or_else(|| Some(source_file::macro_rules(name)?.stream()));
        // A panic inside a macro names the place of the call.
        let respan = |own: Span| if local.is_some() { own } else { Span::mixed_site() }.located_at(span);
        let (tokens, own_words) = (rules.filter(|_| !has_fragments(&arguments)))
            .and_then(|rules| macro_rules::expand(rules, &arguments, &respan))
            .ok_or_else(unknown)?;
        refuse_attributes(tokens.clone())?;
        let mut expansion = parse(tokens, &arguments).ok_or_else(unknown)?;
        if local.is_none() {
            self.marks
                .probe(quote!({ #[allow(unused_imports, clippy::single_component_path_imports)] use #name as _; }));
        }
        let confusion =
            unsupported(format!("the macro `{name}!` here, where one of its names is also a variable's"), span);
        let first_hidden = local.map_or(offload_descriptor::LocalId::new(0), |own| own.first_hidden);
        if own_words.iter().any(|word| self.names.resolve(word).is_some_and(|local| local >= first_hidden)) {
            return confusion;
        }
        let first_own = self.names.locals.len();
        self.expansions += 1;
        let translated = self.expr(&mut expansion, how, under_cast)?;
        self.expansions -= 1;
        let is_bound =
            |word: &&proc_macro2::Ident| self.names.locals.raw[first_own..].iter().any(|local| *word == local);
        if own_words
            .iter()
            .filter(is_bound)
            .any(|word| any_word(arguments.clone(), &|name| super::names::same(name, word)))
        {
            return confusion;
        }
        *expr = expansion;
        Ok(translated)
    }
}

/// Whether a macro around the code has passed a fragment, which rustc matches by rules of its own.
fn has_fragments(tokens: &TokenStream) -> bool {
    tokens.clone().into_iter().any(|token| {
        matches!(&token, TokenTree::Group(group) if group.delimiter() == proc_macro2::Delimiter::None || has_fragments(&group.stream()))
    })
}

/// An expression, or statements as a block if the code after the call needs nothing that they declare.
fn parse(tokens: TokenStream, arguments: &TokenStream) -> Option<Expr> {
    if let Ok(expr) = syn::parse2(tokens.clone()) {
        return Some(expr);
    }
    let block: syn::ExprBlock = syn::parse2(quote!({ #tokens })).ok()?;
    let is_seen_later = |statement: &Stmt| match statement {
        Stmt::Local(binding) => any_word(binding.pat.to_token_stream(), &|word| mentions(arguments.clone(), word)),
        other => matches!(other, Stmt::Item(_)),
    };
    (!block.block.stmts.iter().any(is_seen_later)).then_some(block.into())
}
