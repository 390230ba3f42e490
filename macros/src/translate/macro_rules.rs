//! Matches a call against the rules of a `macro_rules!`, and fills in the one that fits. Stable Rust will not do that for us.

use proc_macro2::{Delimiter, Group, Punct, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};

/// The tokens of rustc's that a procedural macro sees as several, longest first.
const OPERATORS: [&str; 25] = [
    "<<=", ">>=", "...", "..=", "::", "->", "=>", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", "%=",
    "^=", "&=", "|=", "<<", ">>", "..", "<-",
];

/// The kinds of fragments that a rule may have.
const KINDS: [&str; 8] = ["tt", "ident", "literal", "expr", "ty", "path", "block", "lifetime"];

/// A piece of either side of a rule.
enum Piece {
    /// One token of rustc's.
    Token(TokenStream),
    Group(Delimiter, Span, Vec<Piece>),
    /// With its kind, on the left side.
    Fragment(String, Option<String>),
    Repeated {
        pieces: Vec<Piece>,
        separator: Option<TokenStream>,
        count: char,
    },
}

#[derive(Clone)]
enum Matched {
    One(TokenStream),
    Many(Vec<Matched>),
}

type Matches = BTreeMap<String, Matched>;

/// What a call expands to, and the words that the macro itself has put there. `respan` is applied to those tokens.
pub fn expand(
    rules: TokenStream,
    arguments: &TokenStream,
    respan: &dyn Fn(Span) -> Span,
) -> Option<(TokenStream, Vec<proc_macro2::Ident>)> {
    let sides: Vec<Group> = rules
        .into_iter()
        .filter_map(|token| if let TokenTree::Group(side) = token { Some(side) } else { None })
        .collect();
    for rule in sides.chunks_exact(2) {
        let matcher = (|input: ParseStream| pieces(input, true)).parse2(rule[0].stream()).ok()?;
        let mut matches = Matches::new();
        if (|input: ParseStream| match_all(&matcher, input, &mut matches)).parse2(arguments.clone()).is_ok() {
            let mut filling = Filling { respan, own_words: Vec::new() };
            let tokens =
                filling.fill(&(|input: ParseStream| pieces(input, false)).parse2(rule[1].stream()).ok()?, &matches)?;
            return Some((tokens, filling.own_words));
        }
    }
    None
}

/// One token as rustc counts them.
fn token(input: ParseStream) -> syn::Result<TokenStream> {
    if input.peek(syn::Lifetime) {
        return input.parse::<syn::Lifetime>().map(|lifetime| lifetime.to_token_stream());
    }
    let (ahead, mut joined) = (input.fork(), String::new());
    while let Ok(TokenTree::Punct(mark)) = ahead.parse::<TokenTree>() {
        joined.push(mark.as_char());
        if mark.spacing() == Spacing::Alone {
            break;
        }
    }
    let length = OPERATORS.iter().find(|operator| joined.starts_with(**operator)).map_or(1, |operator| operator.len());
    let part = |at: usize| {
        Ok(match input.parse()? {
            TokenTree::Punct(mark) => {
                let mut own = Punct::new(mark.as_char(), if at + 1 < length { Spacing::Joint } else { Spacing::Alone });
                own.set_span(mark.span());
                own.into()
            }
            other => other,
        })
    };
    (0..length).map(part).collect::<syn::Result<Vec<TokenTree>>>().map(TokenStream::from_iter)
}

fn pieces(input: ParseStream, has_kinds: bool) -> syn::Result<Vec<Piece>> {
    let inside = |group: &Group| (|input: ParseStream| pieces(input, has_kinds)).parse2(group.stream());
    let mut all = Vec::new();
    while !input.is_empty() {
        let next = token(input)?;
        all.push(match next.clone().into_iter().next() {
            Some(TokenTree::Group(group)) => Piece::Group(group.delimiter(), group.span(), inside(&group)?),
            _ if next.to_string() != "$" => Piece::Token(next),
            _ => match input.parse()? {
                TokenTree::Group(group) => {
                    let is_count = input.fork().parse::<Punct>().is_ok_and(|mark| "*+?".contains(mark.as_char()));
                    let separator = if is_count { None } else { Some(token(input)?) };
                    Piece::Repeated { pieces: inside(&group)?, separator, count: input.parse::<Punct>()?.as_char() }
                }
                name if has_kinds => {
                    input.parse::<syn::Token![:]>()?;
                    let kind = input.parse::<TokenTree>()?.to_string();
                    if !KINDS.contains(&&*kind) {
                        return Err(input.error("another kind of fragment"));
                    }
                    Piece::Fragment(name.to_string(), Some(kind))
                }
                name => Piece::Fragment(name.to_string(), None),
            },
        });
    }
    Ok(all)
}

fn fragment(kind: &str, input: ParseStream) -> syn::Result<TokenStream> {
    fn parsed<T: Parse + ToTokens>(input: ParseStream) -> syn::Result<TokenStream> {
        input.parse::<T>().map(|parsed| parsed.to_token_stream())
    }
    match kind {
        "tt" => token(input),
        "ident" if !input.peek(syn::Token![_]) => {
            input.call(<syn::Ident as syn::ext::IdentExt>::parse_any).map(|name| name.to_token_stream())
        }
        "literal" => parsed::<syn::Lit>(input).map(with_precedence),
        "expr" => parsed::<syn::Expr>(input).map(with_precedence),
        "ty" => parsed::<syn::Type>(input),
        "path" => parsed::<syn::Path>(input),
        "block" => parsed::<syn::Block>(input),
        "lifetime" => parsed::<syn::Lifetime>(input),
        _ => Err(input.error("another token")),
    }
}

/// An expression stays one operand, and one token for the next macro.
fn with_precedence(expr: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = expr.clone().into_iter().collect();
    let is_negative = expr.to_string().starts_with('-');
    match &tokens[..] {
        [TokenTree::Ident(_) | TokenTree::Literal(_)] if !is_negative => expr,
        _ => {
            let mut group = Group::new(Delimiter::Parenthesis, expr);
            group.set_span(
                tokens.first().map_or_else(Span::mixed_site, |first| Span::mixed_site().located_at(first.span())),
            );
            group.to_token_stream()
        }
    }
}

fn names(pieces: &[Piece]) -> Vec<&String> {
    pieces
        .iter()
        .flat_map(|piece| match piece {
            Piece::Fragment(name, _) => vec![name],
            Piece::Group(_, _, pieces) | Piece::Repeated { pieces, .. } => names(pieces),
            Piece::Token(_) => Vec::new(),
        })
        .collect()
}

fn match_token(expected: &TokenStream, input: ParseStream) -> syn::Result<()> {
    if token(input)?.to_string() == expected.to_string() { Ok(()) } else { Err(input.error("another token")) }
}

fn match_all(pieces: &[Piece], input: ParseStream, matches: &mut Matches) -> syn::Result<()> {
    for piece in pieces {
        match piece {
            Piece::Token(expected) => match_token(expected, input)?,
            Piece::Group(delimiter, _, inner) => match input.parse()? {
                TokenTree::Group(group) if group.delimiter() == *delimiter => {
                    (|input: ParseStream| match_all(inner, input, matches)).parse2(group.stream())?;
                }
                _ => return Err(input.error("another token")),
            },
            Piece::Fragment(name, kind) => {
                matches.insert(name.clone(), Matched::One(fragment(kind.as_deref().unwrap_or_default(), input)?));
            }
            Piece::Repeated { pieces, separator, count } => {
                let mut turns: Vec<Matches> = Vec::new();
                while !input.is_empty() && (*count != '?' || turns.is_empty()) {
                    let (ahead, mut turn) = (input.fork(), Matches::new());
                    let separated =
                        separator.as_ref().filter(|_| !turns.is_empty()).map_or(Ok(()), |own| match_token(own, &ahead));
                    if separated.and_then(|()| match_all(pieces, &ahead, &mut turn)).is_err()
                        || ahead.cursor() == input.cursor()
                    {
                        break;
                    }
                    input.advance_to(&ahead);
                    turns.push(turn);
                }
                if *count == '+' && turns.is_empty() {
                    return Err(input.error("too few"));
                }
                for name in names(pieces) {
                    matches.insert(name.clone(), Matched::Many(turns.iter().map(|turn| turn[name].clone()).collect()));
                }
            }
        }
    }
    Ok(())
}

struct Filling<'a> {
    respan: &'a dyn Fn(Span) -> Span,
    own_words: Vec<proc_macro2::Ident>,
}

impl Filling<'_> {
    fn own(&mut self, tokens: &TokenStream) -> TokenStream {
        let respan = |mut token: TokenTree| {
            token.set_span((self.respan)(token.span()));
            if let TokenTree::Ident(word) = &token {
                self.own_words.push(word.clone());
            }
            token
        };
        tokens.clone().into_iter().map(respan).collect()
    }

    fn fill(&mut self, pieces: &[Piece], matches: &Matches) -> Option<TokenStream> {
        let mut tokens = TokenStream::new();
        for piece in pieces {
            match piece {
                Piece::Token(token) => tokens.extend(self.own(token)),
                // Only another macro's fragment has no delimiters, and its precedence would be lost.
                Piece::Group(Delimiter::None, ..) => return None,
                Piece::Group(delimiter, span, inner) => {
                    let mut group = Group::new(*delimiter, self.fill(inner, matches)?);
                    group.set_span((self.respan)(*span));
                    tokens.extend([TokenTree::from(group)]);
                }
                Piece::Fragment(name, _) => match matches.get(name)? {
                    Matched::One(fragment) => tokens.extend(fragment.clone()),
                    Matched::Many(_) => return None,
                },
                Piece::Repeated { pieces, separator, .. } => {
                    let list = |name: &String| {
                        if let Matched::Many(turns) = matches.get(name)? { Some((name.clone(), turns)) } else { None }
                    };
                    let lists: Vec<_> = names(pieces).into_iter().filter_map(list).collect();
                    for at in 0..lists.first()?.1.len() {
                        let mut turn = matches.clone();
                        for (name, turns) in &lists {
                            turn.insert(name.clone(), turns.get(at)?.clone());
                        }
                        tokens.extend(separator.as_ref().filter(|_| at > 0).map(|separator| self.own(separator)));
                        tokens.extend(self.fill(pieces, &turn)?);
                    }
                }
            }
        }
        Some(tokens)
    }
}
