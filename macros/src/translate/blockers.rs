//! Goes on past syntax that no kernel can have, so that one run reports all of it.

use super::pattern::any_word;
use super::{Translator, Unsupported};
use crate::source_file;
use offload_descriptor::{self as tree, ExprKind};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The macros of std, `log` and `tracing` that only format their arguments. They declare nothing and do not jump.
const FORMATTING: [&str; 13] = [
    "print", "println", "eprint", "eprintln", "format", "write", "writeln", "dbg", "trace", "debug", "info", "warn",
    "error",
];

#[derive(Default)]
pub(super) struct Blockers {
    found: Vec<Unsupported>,
    /// Some hide what the code does to variables and to the flow of control, so it cannot be marked safely.
    are_opaque: bool,
}

impl Blockers {
    /// Fails with all of them unless the code can be marked, which lets the compiler find those that need types.
    pub(super) fn settle<T>(&mut self, outcome: super::Result<T>) -> Result<T, Vec<Unsupported>> {
        match outcome {
            Ok(translated) if !self.are_opaque => Ok(translated),
            outcome => Err(std::mem::take(&mut self.found).into_iter().chain(outcome.err()).collect()),
        }
    }
}

impl Translator {
    /// Stands in for an expression that could not be translated.
    pub(super) fn blocked(&mut self, blocker: Unsupported) -> tree::Expr {
        self.blockers.are_opaque = true;
        self.left_as_it_is(blocker)
    }

    /// Stands in for an expression that is known to affect nothing that the translation tracks.
    pub(super) fn left_as_it_is(&mut self, blocker: Unsupported) -> tree::Expr {
        let node = self.node(ExprKind::Unsupported(blocker.what.clone()), blocker.span);
        self.blockers.found.push(blocker);
        node
    }

    /// A function's marked code is a copy, in which the macro's arguments need not compile.
    pub(super) fn only_formats(&self, call: &syn::Macro) -> bool {
        let Some(name) = call.path.segments.last().map(|last| &last.ident) else { return false };
        let is_the_users =
            || self.items.macros.iter().any(|own| own.name == *name) || source_file::macro_rules(name).is_some();
        let is_jump = |word: &syn::Ident| ["return", "break", "continue", "await"].iter().any(|jump| word == jump);
        FORMATTING.iter().any(|known| name == known)
            && !self.is_copy
            && !any_word(call.tokens.clone(), &is_jump)
            && !has_block_or_try(call.tokens.clone())
            && !is_the_users()
    }
}

fn has_block_or_try(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace || has_block_or_try(group.stream()),
        TokenTree::Punct(mark) => mark.as_char() == '?',
        _ => false,
    })
}
