//! Slots, and the marks in the user's code that fix their types.

use super::rivals::Rivals;
use offload_descriptor::{self as tree, ExprKind, SlotId};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Expr;

/// A name of the expansion's own, which the user's code cannot see or shadow.
pub fn hidden(prefix: &str, number: usize) -> Ident {
    format_ident!("__{}{}", prefix, number, span = Span::mixed_site())
}

#[derive(Default)]
pub struct Marks {
    declarations: Vec<TokenStream>,
    probes: Vec<TokenStream>,
    /// For each slot of the descriptor, an expression that describes it.
    pub readers: Vec<TokenStream>,
    /// What the translation assumed of names.
    pub conditions: Vec<TokenStream>,
    pub rivals: Rivals,
    /// For each block around the current expression that has some: copies of its `use` and `const` items.
    pub imports: Vec<TokenStream>,
    /// Some call may take its type from code after the region.
    has_open_type: bool,
    /// The results of calls that may do so though they have a slot.
    pub open_results: Vec<SlotId>,
    collected: Option<Collected>,
}

/// The last call that may have made a `Vec`, or a pair of them.
#[derive(Clone)]
pub struct Collected {
    /// The slot of the receiver.
    pub iterator: Ident,
    pub method: Ident,
}

/// How the type of a region's value is found. A probe of a type that is still open would bind it to be an `Element`.
pub enum Witness {
    Itself,
    /// It may be what that call has made.
    Items(Collected),
    None,
}

impl Marks {
    /// A variable whose type parameter the marked code fixes.
    pub fn variable(&mut self, ty: &str) -> Ident {
        let (variable, ty) = (hidden("slot", self.declarations.len()), Ident::new(ty, Span::call_site()));
        self.declarations.push(quote!(let #variable = __offload::#ty::new();));
        variable
    }

    /// A slot of the descriptor, which `reader` describes.
    pub fn read(&mut self, variable: &Ident, reader: &str) -> SlotId {
        let reader = Ident::new(reader, Span::call_site());
        self.read_with(quote!(#variable.#reader()))
    }

    pub fn read_with(&mut self, reader: TokenStream) -> SlotId {
        self.readers.push(reader);
        SlotId::new(self.readers.len() - 1)
    }

    pub fn probe(&mut self, statement: TokenStream) {
        self.probes.push(self.with_imports(statement));
    }

    /// How many probes there are, and how many variables the marks use.
    pub fn progress(&self) -> (usize, usize) {
        (self.probes.len(), self.declarations.len())
    }

    /// Adds a probe that must come before those from `at` on.
    pub fn probe_at(&mut self, at: usize, statement: TokenStream) {
        self.probes.insert(at, self.with_imports(statement));
    }

    /// Code that means outside the region what it means at the current expression.
    pub fn with_imports(&self, code: TokenStream) -> TokenStream {
        self.imports.iter().rfold(code, |inner, items| quote!({ #items #inner }))
    }

    /// Marks a value whose type has no lifetime.
    pub fn mark(&mut self, expr: &mut Expr, span: Span, reader: &str) -> SlotId {
        let variable = self.variable("Slot");
        wrap(expr, span, quote!(#variable));
        self.read(&variable, reader)
    }

    /// Marks any value.
    pub fn mark_any(&mut self, expr: &mut Expr, span: Span) -> Ident {
        let variable = self.variable("Slot");
        wrap(expr, span, unborrowed(&variable));
        variable
    }

    /// Marks a value whose whole layout is wanted.
    pub fn mark_layout(&mut self, expr: &mut Expr, span: Span) -> SlotId {
        let slot = self.mark_any(expr, span);
        self.read_layout(quote!(#slot))
    }

    /// The layout of the type of `slot`, an expression for the probes.
    pub fn read_layout(&mut self, slot: TokenStream) -> SlotId {
        let described = self.variable("Described");
        self.probe(quote!(#described.of(#slot); #described.at(#described.probe().level());));
        self.read(&described, "layout")
    }

    pub fn note_open_type(&mut self, collected: Option<Collected>) {
        self.has_open_type = true;
        self.collected = collected;
    }

    pub fn witness(&self, body: &tree::Expr) -> Witness {
        match &self.collected {
            Some(collected) if collected.method != "collect" || !ends_in_tuple(body) => {
                Witness::Items(collected.clone())
            }
            _ if self.has_open_type || may_be_open(body, &self.open_results) => Witness::None,
            _ => Witness::Itself,
        }
    }

    /// For what a variable of the region holds, or leads to.
    pub fn witness_of_a_variable(&self) -> Witness {
        if self.has_open_type { Witness::None } else { Witness::Itself }
    }

    pub fn declarations(&self) -> TokenStream {
        self.declarations.iter().cloned().collect()
    }

    pub fn probes(&self) -> TokenStream {
        self.probes.iter().cloned().collect()
    }
}

/// Passes `expr` through a function that ties its type to that of `slot`.
pub fn wrap(expr: &mut Expr, span: Span, slot: TokenStream) {
    // Parentheses stay, since a panic's column is theirs. With an attribute, rustc does not call them needless.
    if let Expr::Paren(paren) = expr {
        paren.attrs.push(syn::parse_quote!(#[allow(clippy::double_parens)]));
    }
    // The user's span, so that a panic in the surrounding expression keeps its line and column.
    *expr = Expr::Verbatim(quote_spanned!(span=> __offload::mark(#slot, #expr)));
}

/// As [`wrap`], for an operand that Rust borrows rather than moves.
pub fn wrap_place(expr: &mut Expr, span: Span, slot: TokenStream) {
    let borrowed = Expr::Verbatim(quote_spanned!(span=> __offload::mark_ref(#slot, &#expr)));
    *expr = syn::parse_quote_spanned!(span=> *#borrowed);
}

/// A slot of the same type but for its lifetimes: the borrow checker skips code that cannot be reached.
pub fn unborrowed(slot: &Ident) -> TokenStream {
    let slot = unreachable(quote!(#slot));
    quote!(if true { __offload::Slot::new() } else #slot)
}

/// A block of code that only the type checker sees.
pub fn unreachable(code: TokenStream) -> TokenStream {
    quote!({ #[allow(unreachable_code, clippy::diverging_sub_expression)] { __offload::never(); #code } })
}

/// Keeps the type that is expected of `expr` from reaching a mark, so that the value is coerced after it.
pub fn stop_expectation(expr: &mut Expr, span: Span) {
    *expr = Expr::Verbatim(quote_spanned!(span=> (#expr,).0));
}

/// Follows `expr` with statements that show types to slots, and that cannot run. Its own marks are known by then.
pub fn then_seeing(expr: &mut Expr, span: Span, statements: &[TokenStream]) {
    let seen = unreachable(quote!(#(#statements)*));
    let seen = quote!(if false #seen);
    *expr = Expr::Verbatim(quote_spanned!(span=> __offload::first(#expr, #seen)));
}

fn ends_in_tuple(expr: &tree::Expr) -> bool {
    match &expr.kind {
        ExprKind::Block(_, Some(tail)) => ends_in_tuple(tail),
        kind => matches!(kind, ExprKind::Tuple(_)),
    }
}

/// Whether the value comes straight from a function, which may be generic in its result.
fn may_be_open(expr: &tree::Expr, open: &[SlotId]) -> bool {
    match &expr.kind {
        ExprKind::Block(_, Some(only)) | ExprKind::Exit(_, only) | ExprKind::If { then: only, .. } => {
            may_be_open(only, open)
        }
        ExprKind::Match(_, arms) => arms.iter().all(|arm| may_be_open(&arm.body, open)),
        ExprKind::Tuple(parts) => parts.iter().any(|part| may_be_open(part, open)),
        ExprKind::Call { result, .. } => result.is_none_or(|slot| open.contains(&slot)),
        kind => matches!(kind, ExprKind::None(_) | ExprKind::Panic),
    }
}
