//! `#[independent]` is ours: rustc must not see it, even in a region that stays as written.

use offload_descriptor::Independence;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// What the inside of `#[...]` claims, if it is one of the two spellings.
pub fn claim(inside: TokenStream) -> Option<Independence> {
    match inside.to_string().replace(' ', "").as_str() {
        "independent" => Some(Independence::Verified),
        "unsafe(independent)" => Some(Independence::Trusted),
        _ => None,
    }
}

/// The tokens without those attributes, or `None` if they hold none.
/// Other groups are not rebuilt: rustc would forget the precedence of an invisible one.
pub fn strip(tokens: &TokenStream) -> Option<TokenStream> {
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
        } else if let Some(inside) = strip(&group.stream()) {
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
