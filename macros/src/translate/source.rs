//! Parses the user's tokens, and refuses those whose meaning is not all there to see.

use super::{Result, Unsupported, unsupported};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Attributes that cannot change what code does.
const HARMLESS: [&str; 9] = ["allow", "expect", "warn", "deny", "forbid", "doc", "inline", "rustfmt", "independent"];

pub fn parse_block(tokens: TokenStream) -> Result<syn::Block> {
    refuse_attributes(tokens.clone())?;
    // rustc explains a syntax error better, and may know syntax that syn does not.
    syn::parse2(tokens).map_err(|error| Unsupported { what: "this syntax".into(), span: error.span() })
}

/// `#[cfg]` could remove a statement, an arm, an argument or a field behind the descriptor's back.
pub fn refuse_attributes(tokens: TokenStream) -> Result<()> {
    let mut after_hash = false;
    for token in tokens {
        match &token {
            TokenTree::Group(group) if after_hash && group.delimiter() == Delimiter::Bracket => {
                let inside = group.stream().to_string();
                let name = inside.trim_start_matches("unsafe").split(|c: char| !c.is_alphanumeric() && c != '_');
                let name = name.into_iter().find(|word| !word.is_empty()).unwrap_or_default();
                if !HARMLESS.contains(&name) {
                    return unsupported(format!("the attribute `{name}` inside a region"), group.span());
                }
            }
            TokenTree::Group(group) => refuse_attributes(group.stream())?,
            _ => {}
        }
        after_hash =
            matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '#' || (after_hash && mark.as_char() == '!'));
    }
    Ok(())
}
