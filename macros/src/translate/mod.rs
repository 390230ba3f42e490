//! Translates a syn tree into a descriptor, marking it in place where rustc must supply a type.

mod captures;
mod control;
mod expr;
mod literal;
mod names;

pub use captures::{Capture, Mode};

use crate::region::hidden;
use captures::Captures;
use names::Names;
use offload_descriptor::{self as tree, CaptureId, ExprKind, IndexVec, LocalId, Position, SlotId, SpanId};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

/// Syntax that a descriptor cannot hold. Never a compile error: the region runs as written.
pub struct Unsupported {
    pub what: String,
    pub span: Span,
}

type Result<T> = std::result::Result<T, Unsupported>;

fn unsupported<T>(what: impl Into<String>, span: Span) -> Result<T> {
    Err(Unsupported { what: what.into(), span })
}

pub struct Translation {
    /// The user's code with its marks.
    pub marked: syn::Block,
    pub body: tree::Expr,
    pub captures: IndexVec<CaptureId, Capture>,
    pub locals: IndexVec<LocalId, String>,
    pub result: Option<CaptureId>,
    /// For each slot, an expression that describes its type.
    pub slot_types: Vec<TokenStream>,
    pub positions: IndexVec<SpanId, Position>,
    /// An expression that is true if rustc resolves names as the translation did.
    pub hygiene_holds: TokenStream,
}

#[derive(Default)]
pub struct Translator {
    names: Names,
    captures: Captures,
    slot_types: Vec<TokenStream>,
    positions: IndexVec<SpanId, Position>,
}

pub fn position(span: Span) -> Position {
    let span = span.unwrap();
    Position { line: span.line() as u32, column: span.column() as u32 }
}

impl Translator {
    pub fn region(mut self, mut block: syn::Block) -> Result<Translation> {
        let mut body = self.block(&mut block, false)?;
        let result = has_value(&body).then(|| self.captures.add_result());
        self.captures.settle_outputs(&mut body);
        Ok(Translation {
            marked: block,
            body,
            hygiene_holds: self.names.hygiene_check(),
            captures: self.captures.list,
            locals: self.names.locals,
            result,
            slot_types: self.slot_types,
            positions: self.positions,
        })
    }

    fn node(&mut self, kind: ExprKind, span: Span) -> tree::Expr {
        tree::Expr { kind, span: self.positions.push(position(span)) }
    }

    /// Wraps `expr` in the runtime's function `marker`; the slot's method `reader` describes what it saw.
    fn mark(&mut self, expr: &mut syn::Expr, span: Span, marker: &str, reader: &str) -> SlotId {
        let id = SlotId::new(self.slot_types.len());
        let slot = hidden("slot", id.index());
        let (marker, reader) = (syn::Ident::new(marker, span), syn::Ident::new(reader, Span::call_site()));
        self.slot_types.push(quote!(#slot.#reader()));
        // The user's span, so that a panic in the surrounding expression keeps its line and column.
        *expr = syn::Expr::Verbatim(quote_spanned!(span=> __offload::#marker(#slot, #expr)));
        id
    }
}

/// False where the syntax alone shows that the value is `()`.
fn has_value(expr: &tree::Expr) -> bool {
    match &expr.kind {
        ExprKind::Block(_, tail) => tail.as_deref().is_some_and(has_value),
        ExprKind::If { then, otherwise, .. } => otherwise.is_some() && has_value(then),
        ExprKind::For { .. } | ExprKind::Assign { .. } => false,
        _ => true,
    }
}
