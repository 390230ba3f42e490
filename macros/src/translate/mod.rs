//! Translates a syn tree into a descriptor, marking it in place where rustc must supply a type.

mod blockers;
mod calls;
mod control;
mod departures;
mod expansion;
mod expr;
mod flow;
mod items;
mod literal;
mod macro_rules;
mod macros;
mod marks;
mod methods;
mod names;
mod outers;
mod pattern;
mod promotion;
mod rivals;
mod source;

pub use departures::Departure;
pub use expr::ungroup;
pub use flow::Assigned;
pub use marks::{hidden, unreachable};
pub use methods::{identifier_of, twin_of};
pub use names::member_name;
pub use outers::{Mode, Outer};
pub use pattern::{any_word, mentions};
pub use source::{parse_block, refuse_attributes};

use blockers::Blockers;
use flow::Flow;
use marks::Marks;
use names::Names;
use offload_descriptor::{self as tree, Code, ExprKind, IndexVec, LocalId, OuterId, Position, SpanId};
use outers::Outers;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Member, Pat, ReturnType};

/// Syntax that a descriptor cannot hold. Never a compile error: the region runs as written.
#[derive(Clone)]
pub struct Unsupported {
    pub what: String,
    pub span: Span,
}

impl From<Unsupported> for Vec<Unsupported> {
    fn from(only: Unsupported) -> Self {
        vec![only]
    }
}

type Result<T, Error = Unsupported> = std::result::Result<T, Error>;

fn unsupported<T>(what: impl Into<String>, span: Span) -> Result<T> {
    Err(Unsupported { what: what.into(), span })
}

pub struct Translation {
    pub code: Code,
    pub outers: IndexVec<OuterId, Outer>,
    pub positions: IndexVec<SpanId, Position>,
    /// The fields that the code reaches from its own variables.
    pub field_paths: Vec<(LocalId, Vec<Member>)>,
    pub departures: Vec<Departure>,
    /// Where the code ends without a jump.
    pub at_the_end: Assigned,
    pub way_out: Option<tree::ExitId>,
    marks: Marks,
    /// An expression that is true if rustc resolves names as the translation did.
    names_hold: TokenStream,
    is_of_function: bool,
    has_unsafe: bool,
    library: TokenStream,
}

#[derive(Default)]
pub struct Translator {
    blockers: Blockers,
    names: Names,
    outers: Outers,
    flow: Flow,
    marks: Marks,
    positions: IndexVec<SpanId, Position>,
    field_paths: Vec<(LocalId, Vec<Member>)>,
    departures: Vec<Departure>,
    /// The marked code is a copy that only the type checker sees.
    is_copy: bool,
    /// In the code so far.
    has_closures: bool,
    /// A `let` extends the life of a temporary that is borrowed here.
    is_extending: bool,
    /// How many borrows so far depend on that.
    extended_temporaries: usize,
    /// The items that the code around the current expression declares.
    items: items::Items,
    /// How many of the user's macros are being expanded.
    expansions: usize,
    has_unsafe: bool,
    /// The path of offload itself.
    library: TokenStream,
}

pub fn position(span: Span) -> Position {
    let span = span.unwrap();
    Position { line: span.line() as u32, column: span.column() as u32 }
}

impl Translator {
    pub fn new(library: &TokenStream, is_unsafe: bool) -> Self {
        Self { library: library.clone(), has_unsafe: is_unsafe, ..Self::default() }
    }

    /// Also gives the outer that takes the region's value.
    pub fn region(self, block: &mut syn::Block) -> Result<(Translation, Option<OuterId>), Vec<Unsupported>> {
        let (mut this, mut original) = (self, block.clone());
        // The braces are the macro's, and lie in the library's own source.
        let first_token = block.stmts.first().and_then(|statement| statement.to_token_stream().into_iter().next());
        let start = first_token.map_or_else(Span::call_site, |token| token.span());
        let body = this.block(block, false);
        let mut body = this.blockers.settle(body)?;
        // A name in `CamelCase` may have been taken for a constant before a later use showed it to be a variable.
        let variables = this.outers.variables_taken_for_constants();
        if !variables.is_empty() {
            this = Self::new(&this.library, false);
            this.outers.variables = variables;
            let again = this.block(&mut original, false);
            body = this.blockers.settle(again)?;
            *block = original;
        }
        let (mut at_the_end, may_be_left_early) = (this.flow.assigned.clone(), !this.departures.is_empty());
        // Such a block has whatever type is expected of it.
        if at_the_end.is_unreachable() && !may_be_left_early {
            return Err(Unsupported { what: "a region that never ends normally".into(), span: start }.into());
        }
        this.positions[body.span] = position(start);
        let has_value = has_value(&body) && !at_the_end.is_unreachable();
        let result = has_value.then(|| this.outers.add_result(this.marks.witness(&body), may_be_left_early));
        this.flow.complete(&mut at_the_end);
        for departure in &mut this.departures {
            this.flow.complete(&mut departure.assigned);
            this.flow.assigned.join(departure.assigned.clone());
        }
        this.outers.settle(&this.flow);
        this.outers.refuse_changed_constants(&mut this.marks);
        Ok((Translation { at_the_end, ..this.finish(body) }, result))
    }

    pub fn function(
        self,
        parameters: &[Pat],
        output: &ReturnType,
        block: &mut syn::Block,
    ) -> Result<(Translation, Vec<tree::Pattern>), Vec<Unsupported>> {
        let mut this = Self { is_copy: true, ..self };
        let parameters = parameters.iter().map(|pattern| this.pattern(pattern, None)).collect::<Result<_>>()?;
        let body = this.returning(|this| this.block(block, false));
        let body = this.blockers.settle(body)?;
        let body = this.returned_as(output, body);
        this.outers.settle(&this.flow);
        Ok((this.finish(body), parameters))
    }

    fn finish(self, body: tree::Expr) -> Translation {
        let names_hold = self.names.hygiene_check();
        Translation {
            code: Code { outers: self.outers.described(), locals: self.names.locals, body },
            outers: self.outers.list,
            positions: self.positions,
            field_paths: self.field_paths,
            departures: self.departures,
            at_the_end: self.flow.assigned,
            way_out: self.flow.way_out,
            marks: self.marks,
            names_hold,
            is_of_function: self.is_copy,
            has_unsafe: self.has_unsafe,
            library: self.library,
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
        let (rivals, marks) = (self.marks.rivals.module(&self.library), self.marks.probes());
        let ties = self.outers.iter().map(|outer| outer.tie(self.is_of_function));
        let outers = self.outers.iter().map(Outer::probes);
        quote!(#rivals #(#ties)* #marks #(#outers)*)
    }

    /// For an expression that repeats names and calls from the code, some of which may have stood in an `unsafe` block.
    pub fn guarded(&self, expr: TokenStream) -> TokenStream {
        if !self.has_unsafe {
            return expr;
        }
        let value = hidden("guarded", 0);
        quote!({
            #[allow(unused_unsafe, static_mut_refs, clippy::all, clippy::pedantic, clippy::undocumented_unsafe_blocks)]
            let #value = unsafe { #expr };
            #value
        })
    }

    /// For a function: an expression for each constant or static that it names.
    pub fn constants(&self) -> Vec<TokenStream> {
        self.outers.iter().map(|outer| outer.constant(self.has_unsafe)).collect()
    }

    /// An expression for all that rustc has inferred.
    pub fn types(&self) -> TokenStream {
        let outers = self.outers.iter().map(Outer::layout);
        let (slots, conditions, names_hold) = (&self.marks.readers, &self.marks.conditions, &self.names_hold);
        // In `unsafe` code, a name in capitals may be a `static mut`.
        let constants = self.outers.iter().filter(|_| !self.has_unsafe).filter_map(Outer::constant_number);
        let (module, overflow) = (quote!(::core::module_path!()), crate::overflow::of_this_crate());
        quote!(__offload::types(&[#(#outers),*], &[#(#slots),*], #names_hold #(&& #conditions)*, #module, #overflow) #(#constants)*)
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
