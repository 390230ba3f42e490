//! Adds tokens to an item without taking its function bodies apart.
//!
//! rustc forgets the precedence of a `macro_rules!` fragment in any group that a procedural macro has rebuilt.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Expr};

/// Replaces the contents of the braces that an item ends in, if it does.
fn edit_braces(item: TokenStream, edit: impl FnOnce(&Group) -> Option<TokenStream>) -> TokenStream {
    let mut tokens: Vec<TokenTree> = item.clone().into_iter().collect();
    let Some(TokenTree::Group(braces)) = tokens.last_mut() else { return item };
    let Some(contents) = (braces.delimiter() == Delimiter::Brace).then(|| edit(braces)).flatten() else { return item };
    let span = braces.span();
    *braces = Group::new(Delimiter::Brace, contents);
    braces.set_span(span);
    tokens.into_iter().collect()
}

/// Puts a statement before the body of a function.
pub fn into_body(function: TokenStream, statement: &TokenStream) -> TokenStream {
    edit_braces(function, |body| Some(quote!(#![allow(unused_braces)] #statement #body)))
}

/// As [`into_body`], for each member of a block that has a statement in the list.
pub fn into_bodies<Member: Parse>(block: TokenStream, statements: Vec<Option<TokenStream>>) -> TokenStream {
    if statements.iter().all(Option::is_none) {
        return block;
    }
    let mut statements = statements.into_iter();
    edit_members(block, |_: &Member, tokens| match statements.next().flatten() {
        Some(statement) => into_body(tokens, &statement),
        None => tokens,
    })
}

/// Adds members at the end of a block.
pub fn after_members<Member: Parse>(block: TokenStream, more: &TokenStream) -> TokenStream {
    edit_braces(edit_members(block, |_: &Member, tokens| tokens), |braces| {
        let members = braces.stream();
        Some(quote!(#members #more))
    })
}

/// `edit` is given each member of an `impl` block, a trait or a module, both parsed and as it was written.
pub fn edit_members<Member: Parse>(
    block: TokenStream,
    mut edit: impl FnMut(&Member, TokenStream) -> TokenStream,
) -> TokenStream {
    let members = |input: ParseStream| {
        let attributes = input.call(Attribute::parse_inner)?;
        let mut edited = quote!(#(#attributes)*);
        while !input.is_empty() {
            let (mut cursor, mut written) = (input.cursor(), TokenStream::new());
            let member = input.parse()?;
            while let Some((token, next)) = cursor.token_tree().filter(|_| cursor < input.cursor()) {
                written.extend([with_precedence(token)]);
                cursor = next;
            }
            edited.extend(edit(&member, written));
        }
        Ok(edited)
    };
    edit_braces(block, |braces| members.parse2(braces.stream()).ok())
}

/// Gives parentheses to a fragment that needs them, as the value of a constant may.
fn with_precedence(token: TokenTree) -> TokenTree {
    match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => match syn::parse2(group.stream()) {
            Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Unary(_)) => {
                Group::new(Delimiter::Parenthesis, group.stream()).into()
            }
            _ => token,
        },
        _ => token,
    }
}
