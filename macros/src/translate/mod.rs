//! Translates a syn tree into a descriptor, marking it in place where rustc must supply a type.

mod calls;
mod control;
mod expr;
mod flow;
mod literal;
mod macros;
mod marks;
mod names;
mod outers;
mod pattern;
mod source;

pub use marks::{hidden, unreachable};
pub use names::member_name;
pub use outers::{Mode, Outer};
pub use source::parse_block;

use flow::Flow;
use marks::Marks;
use names::Names;
use offload_descriptor::{self as tree, Code, ExprKind, IndexVec, LocalId, OuterId, Position, SpanId};
use outers::Outers;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::collections::BTreeSet;
use syn::{Member, Pat};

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
    pub code: Code,
    pub outers: IndexVec<OuterId, Outer>,
    pub positions: IndexVec<SpanId, Position>,
    /// The fields that the code reaches from its own variables.
    pub field_paths: Vec<(LocalId, Vec<Member>)>,
    marks: Marks,
    /// An expression that is true if rustc resolves names as the translation did.
    names_hold: TokenStream,
}

#[derive(Default)]
pub struct Translator {
    names: Names,
    outers: Outers,
    flow: Flow,
    marks: Marks,
    positions: IndexVec<SpanId, Position>,
    methods: BTreeSet<String>,
    field_paths: Vec<(LocalId, Vec<Member>)>,
    /// The marked code is a copy that only the type checker sees.
    is_copy: bool,
}

pub fn position(span: Span) -> Position {
    let span = span.unwrap();
    Position { line: span.line() as u32, column: span.column() as u32 }
}

impl Translator {
    /// Also gives the outer that takes the region's value.
    pub fn region(mut self, block: &mut syn::Block) -> Result<(Translation, Option<OuterId>)> {
        let body = self.block(block, false)?;
        let result = has_value(&body).then(|| self.outers.add_result(self.marks.witness(&body)));
        self.outers.settle(&self.flow);
        Ok((self.finish(body), result))
    }

    pub fn function(mut self, parameters: &[Pat], block: &mut syn::Block) -> Result<(Translation, Vec<tree::Pattern>)> {
        self.is_copy = true;
        let parameters = parameters.iter().map(|pattern| self.pattern(pattern, None)).collect::<Result<_>>()?;
        let body = self.returning(|this| this.block(block, false))?;
        self.outers.settle(&self.flow);
        Ok((self.finish(body), parameters))
    }

    fn finish(self, body: tree::Expr) -> Translation {
        let names_hold = self.names.hygiene_check();
        let methods = self.methods.into_iter().collect();
        Translation {
            code: Code { outers: self.outers.described(), locals: self.names.locals, methods, body },
            outers: self.outers.list,
            positions: self.positions,
            field_paths: self.field_paths,
            marks: self.marks,
            names_hold,
        }
    }

    fn node(&mut self, kind: ExprKind, span: Span) -> tree::Expr {
        tree::Expr { kind, span: self.positions.push(position(span)) }
    }
}

impl Translation {
    /// Statements that come before the marked code.
    pub fn declarations(&self) -> TokenStream {
        let outers = self.outers.iter().map(Outer::declarations);
        outers.chain([self.marks.declarations()]).collect()
    }

    /// Statements for after the marked code, which must never run.
    pub fn probes(&self) -> TokenStream {
        [self.marks.probes()].into_iter().chain(self.outers.iter().map(Outer::probes)).collect()
    }

    /// An expression for all that rustc has inferred.
    pub fn types(&self) -> TokenStream {
        let outers = self.outers.iter().map(Outer::layout);
        let (slots, conditions, names_hold) = (&self.marks.readers, &self.marks.conditions, &self.names_hold);
        quote!(__offload::types(&[#(#outers),*], &[#(#slots),*], #names_hold #(&& #conditions)*))
    }
}

/// False where the syntax alone shows that the value is `()`.
fn has_value(expr: &tree::Expr) -> bool {
    match &expr.kind {
        ExprKind::Block(_, tail) => tail.as_deref().is_some_and(has_value),
        ExprKind::If { otherwise, .. } => otherwise.is_some(),
        ExprKind::For { .. } | ExprKind::Assign { .. } | ExprKind::Assert(_) => false,
        _ => true,
    }
}
