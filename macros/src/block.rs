//! A region as a block of Rust, with offload's own attributes taken off. Builds with and without the engine both need that.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

/// Inner attributes of Rust's own, which stay with the user's block.
const LINT_LEVELS: [&str; 5] = ["allow", "expect", "warn", "deny", "forbid"];

/// What `offload!` hands over. Each attribute is the inside of a `#![...]` at the head of the region.
pub struct Parts {
    /// The path of the library.
    pub library: TokenStream,
    #[cfg_attr(not(feature = "translate"), expect(dead_code, reason = "they only matter to kernels"))]
    pub options: Vec<TokenStream>,
    pub lints: Vec<TokenStream>,
    pub body: TokenStream,
}

impl Parts {
    /// The input is the path of the library, a semicolon, and the user's tokens.
    pub fn of(input: TokenStream) -> Self {
        let mut input = input.into_iter();
        let library = input.by_ref().take_while(|token| !is_semicolon(token)).collect();
        let tokens: Vec<TokenTree> = input.collect();
        let (mut options, mut lints, mut rest) = (Vec::new(), Vec::new(), &tokens[..]);
        while let [TokenTree::Punct(hash), TokenTree::Punct(bang), TokenTree::Group(inside), tail @ ..] = rest
            && (hash.as_char(), bang.as_char(), inside.delimiter()) == ('#', '!', Delimiter::Bracket)
        {
            match inside.stream().into_iter().next() {
                Some(TokenTree::Ident(name)) if LINT_LEVELS.iter().any(|level| name == level) => {
                    lints.push(inside.stream())
                }
                _ => options.push(inside.stream()),
            }
            rest = tail;
        }
        Self { library, options, lints, body: rest.iter().cloned().collect() }
    }
}

fn is_semicolon(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';')
}

/// Lets the temporaries of a region's last expression live as long as they would in a block.
///
/// Until edition 2021 they last to the end of the statement around the block, and from 2024 on they end with the block.
/// rustc takes a block's edition from its braces, so each block between the user's code and that statement gets the
/// span of the user's own last token.
#[derive(Clone, Copy)]
pub struct Tail(Span);

impl Tail {
    /// A body that ends in a semicolon has no tail, and lints then need not take the braces for the user's.
    pub fn of(body: &TokenStream) -> Self {
        let last = body.clone().into_iter().last().filter(|token| !is_semicolon(token));
        Self(last.map_or_else(Span::call_site, |token| token.span()))
    }

    /// A block's span starts at its label.
    #[cfg(feature = "translate")]
    pub fn label(self, name: &str) -> syn::Lifetime {
        syn::Lifetime::new(name, self.0)
    }

    pub fn block(self, statements: TokenStream) -> TokenStream {
        let mut block = Group::new(Delimiter::Brace, statements);
        block.set_span(self.0);
        TokenTree::from(block).into()
    }
}

/// The two spellings of the claim that a loop's iterations are independent.
pub enum Claim {
    Verified,
    Trusted,
}

/// What the inside of `#[...]` claims, if it is such a claim.
pub fn claim(inside: TokenStream) -> Option<Claim> {
    match inside.to_string().replace(' ', "").as_str() {
        "independent" => Some(Claim::Verified),
        "unsafe(independent)" => Some(Claim::Trusted),
        _ => None,
    }
}

/// The tokens without each `#[independent]`, or `None` if they hold none. rustc must not see that attribute.
/// Other groups are not rebuilt: rustc would forget the precedence of an invisible one.
pub fn without_claims(tokens: &TokenStream) -> Option<TokenStream> {
    let mut kept: Vec<TokenTree> = Vec::new();
    let mut changed = false;
    for token in tokens.clone() {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let after_hash = matches!(kept.last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#');
        if after_hash && group.delimiter() == Delimiter::Bracket && claim(group.stream()).is_some() {
            kept.pop();
            changed = true;
        } else if let Some(inside) = without_claims(&group.stream()) {
            let mut rebuilt = Group::new(group.delimiter(), inside);
            rebuilt.set_span(group.span());
            kept.push(rebuilt.into());
            changed = true;
        } else {
            kept.push(token);
        }
    }
    changed.then(|| kept.into_iter().collect())
}
