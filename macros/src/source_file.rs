//! Reads what a macro's own input leaves out from the file that it stands in: an item's derives, its neighbours, and `macro_rules!`.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use std::collections::BTreeSet;

fn text_around(name: &Ident) -> Option<String> {
    std::fs::read_to_string(name.span().unwrap().local_file()?).ok()
}

fn line_of(name: &Ident) -> usize {
    name.span().unwrap().line()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(own) if own == word)
}

/// Visits each list of tokens in the stream, at any depth.
fn for_each_level(tokens: TokenStream, visit: &mut impl FnMut(&[TokenTree])) {
    let level: Vec<TokenTree> = tokens.into_iter().collect();
    visit(&level);
    for token in level {
        if let TokenTree::Group(group) = token {
            for_each_level(group.stream(), visit);
        }
    }
}

/// The traits that the struct or enum of this name surely derives. If the file has several, those that all derive.
pub fn derives(name: &Ident) -> BTreeSet<String> {
    let (text, word) = (text_around(name).unwrap_or_default(), name.to_string());
    let line = text.lines().nth(line_of(name).saturating_sub(1)).unwrap_or_default();
    let is_spelt_out = ["struct", "enum"].iter().any(|keyword| line.contains(&format!("{keyword} {word}")));
    let Some(tokens) = is_spelt_out.then(|| text.parse().ok()).flatten() else { return BTreeSet::new() };
    let mut lists = Vec::new();
    for_each_level(tokens, &mut |level| {
        let defines_it =
            |pair: &[TokenTree]| (is_word(&pair[0], "struct") || is_word(&pair[0], "enum")) && is_word(&pair[1], &word);
        let starts = level.windows(2).enumerate().filter(|(_, pair)| defines_it(pair));
        lists.extend(starts.map(|(at, _)| derives_at_the_end(&level[..at])));
    });
    lists.into_iter().reduce(|all, own| &all & &own).unwrap_or_default()
}

/// Whether the file defines this struct or enum, and has no generic function with the other name.
pub fn defines_without_generic(ty: &Ident, function: &Ident) -> bool {
    let text = text_around(ty).unwrap_or_default();
    let is_generic = |rest: &str| {
        let signature = rest.split(['{', ';']).next().unwrap_or(rest).trim_start();
        signature.starts_with('<') || (signature.starts_with('(') && signature.contains("impl "))
    };
    ["struct", "enum"].iter().any(|keyword| text.contains(&format!("{keyword} {ty}")))
        && !text.split(&format!("fn {function}")).skip(1).any(is_generic)
}

/// Of the attributes and the visibility that these tokens end in.
fn derives_at_the_end(tokens: &[TokenTree]) -> BTreeSet<String> {
    let ends_an_item = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        other => other.to_string() == ";",
    };
    let attributes = tokens.iter().rev().take_while(|token| !ends_an_item(token)).filter_map(|token| match token {
        TokenTree::Group(group) => syn::parse2::<syn::MetaList>(group.stream()).ok(),
        _ => None,
    });
    let lists = attributes.filter(|list| list.path.is_ident("derive")).map(|list| list.tokens.to_string());
    lists.flat_map(|list| list.split(',').map(|name| name.trim().to_owned()).collect::<Vec<_>>()).collect()
}

/// The rules of the macro that this name surely means: the file's only one, outside all items and before the name.
pub fn macro_rules(name: &Ident) -> Option<Group> {
    let (text, word) = (text_around(name)?, name.to_string());
    let (before, after) = text.split_once(&format!("macro_rules! {word} "))?;
    if before.lines().count() >= line_of(name) || after.contains("macro_use") {
        return None;
    }
    let tokens: TokenStream = text.parse().ok()?;
    let defines_it = |run: &[TokenTree]| is_word(&run[0], "macro_rules") && is_word(&run[2], &word);
    let mut definitions = 0;
    for_each_level(tokens.clone(), &mut |level| definitions += level.windows(4).filter(|run| defines_it(run)).count());
    let top: Vec<TokenTree> = tokens.into_iter().collect();
    let at = top.windows(4).position(defines_it).filter(|_| definitions == 1)?;
    let is_attribute = |token: &&TokenTree| {
        token.to_string() == "#" || matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket)
    };
    let is_conditional = top[..at].iter().rev().take_while(is_attribute).any(|token| token.to_string().contains("cfg"));
    match &top[at + 3] {
        TokenTree::Group(rules) if !is_conditional => Some(rules.clone()),
        _ => None,
    }
}
