//! Lets verification find the variables and fields that a block assigns before it reads them.
//!
//! Such a place may have no value before the block, and none after it, so it can be borrowed only just after an
//! assignment. `x = value` becomes `second(x = value, assigned.at(&x))`.

use crate::translate::{Mode, Outer, hidden, member_name};
use offload_descriptor::{Code, IndexVec, OuterId};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr};

/// The names of a variable and of the fields that follow it.
type Spelling = Vec<String>;

/// The outputs whose every assignment is marked.
pub struct Outputs {
    marked: Vec<(OuterId, Spelling)>,
    observer: Ident,
}

impl Outputs {
    pub fn mark(block: &mut Block, outers: &IndexVec<OuterId, Outer>, code: &Code, observer: &Ident) -> Self {
        let outputs = outers.iter_enumerated().filter(|(_, outer)| matches!(outer.mode, Mode::Output { .. }));
        let spelt = outputs.filter_map(|(id, outer)| Some((id, spelling(&syn::parse2(outer.tokens.clone()).ok()?)?)));
        // Here a name is only its spelling, so one that the block also binds cannot be followed.
        let is_shadowed = |name: &str| code.locals.iter().any(|local| name == local.trim_start_matches("r#"));
        let marked = spelt.filter(|(_, names)| !is_shadowed(&names[0])).collect();
        let mut outputs = Self { marked, observer: observer.clone() };
        if outputs.marked.is_empty() {
            return outputs;
        }
        // The translation has left marked expressions as bare tokens.
        let Ok(parsed) = syn::parse2(block.to_token_stream()) else { return Self { marked: Vec::new(), ..outputs } };
        *block = parsed;
        InClosures { outputs: &mut outputs, is_inside: false }.visit_block_mut(block);
        outputs.visit_block_mut(block);
        outputs
    }

    /// The statement that comes before the block. `flags`: of the jumps that may leave it.
    pub fn declaration(&self, flags: impl Iterator<Item = OuterId>) -> TokenStream {
        let (variable, outputs) = (variable(), self.marked.iter().map(|(id, _)| id.raw()));
        let flags = flags.map(|flag| flag.raw());
        let all = quote!(#(__offload::Assigned::not_yet(#outputs),)* #(__offload::Assigned::flag(#flags, false),)*);
        quote!(#[allow(unused_mut)] let mut #variable = [#all];)
    }
}

/// An array, which starts with the marked outputs.
pub fn variable() -> Ident {
    hidden("assigned", 0)
}

fn spelling(place: &Expr) -> Option<Spelling> {
    match place {
        Expr::Path(path) => Some(vec![path.path.get_ident()?.unraw().to_string()]),
        Expr::Field(field) => Some([spelling(&field.base)?, vec![member_name(&field.member)]].concat()),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => spelling(expr),
        _ => None,
    }
}

/// The variables and fields that an expression assigns, as `(a, b) = …` does two.
fn targets(expr: &Expr) -> Vec<(Expr, Spelling)> {
    fn places(target: &Expr) -> Vec<(Expr, Spelling)> {
        match target {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => places(expr),
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().flat_map(places).collect()
            }
            _ => spelling(target).map(|names| (target.clone(), names)).into_iter().collect(),
        }
    }
    if let Expr::Assign(assign) = expr { places(&assign.left) } else { Vec::new() }
}

impl VisitMut for Outputs {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        for (target, names) in targets(expr) {
            let Some(place) = self.marked.iter().position(|(_, own)| *own == names) else { continue };
            let (assigned, observer) = (variable(), &self.observer);
            let mut note = quote!(#assigned[#place].at(&#target));
            // The way to a field may run a `Deref` of the user's, but not in a region that is verified.
            if names.len() > 1 {
                note = quote!(if #observer.is_comparing() { #note });
            }
            *expr = Expr::Verbatim(quote!(__offload::second(#expr, #note)));
        }
    }
}

/// Leaves out what a closure assigns: that must borrow nothing of the expansion's, and may have a copy of its own.
struct InClosures<'a> {
    outputs: &'a mut Outputs,
    is_inside: bool,
}

impl VisitMut for InClosures<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let was_inside = self.is_inside;
        self.is_inside |= matches!(expr, Expr::Closure(_));
        for (_, names) in targets(expr).into_iter().filter(|_| self.is_inside) {
            self.outputs.marked.retain(|(_, own)| *own != names);
        }
        visit_mut::visit_expr_mut(self, expr);
        self.is_inside = was_inside;
    }
}
