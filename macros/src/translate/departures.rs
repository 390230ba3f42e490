//! Jumps that leave the region: `return`, `?`, and a `break` or `continue` for a loop around it.
//!
//! Kernels cannot jump there, so they set a flag and end. The expansion then makes the same jump. It works out the jump's
//! value itself, which may therefore be of any type. What that needs of the region's variables comes along as *passengers*.

use super::flow::Assigned;
use super::marks::{hidden, unreachable};
use super::names::is_lowercase;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, ExprKind, Literal, OuterId};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, UnOp};

pub struct Departure {
    /// The output that says whether the region was left here.
    pub flag: OuterId,
    pub assigned: Assigned,
    /// Each with the name that `jump` has for it.
    pub passengers: Vec<(OuterId, Ident)>,
    pub jump: TokenStream,
}

/// A place in the region, and the name that its value has after the region.
type Ticket = (Expr, Ident);

impl Translator {
    /// For a `return`, `break` or `continue`.
    pub(super) fn depart(&mut self, jump: &mut Expr, span: Span) -> Result<ExprKind> {
        let (mut repeated, mut tickets) = (jump.clone(), Vec::new());
        if let Expr::Return(syn::ExprReturn { expr: Some(value), .. })
        | Expr::Break(syn::ExprBreak { expr: Some(value), .. }) = &mut repeated
        {
            self.replace_places(value, &mut tickets);
            let mut names = Mentioned::default();
            names.visit_expr_mut(value);
            if let Some(span) = names.first_obstacle {
                return unsupported("a closure or a jump in a value that leaves the region", span);
            }
            for name in names.all.into_iter().filter(|name| self.names.resolve(name).is_some()) {
                if !tickets.iter().any(|(_, other)| super::names::same(other, &name)) {
                    tickets.push((syn::parse_quote!(#name), name));
                }
            }
        }
        let (kind, notice) = self.departure(tickets, repeated.to_token_stream(), span)?;
        self.flow.assigned = Assigned::UNREACHABLE;
        *jump = Expr::Verbatim(quote!({ #notice #jump }));
        Ok(kind)
    }

    /// For a `?`.
    pub(super) fn depart_if_none(&mut self, attempt: &mut syn::ExprTry, span: Span) -> Result<ExprKind> {
        let option = self.value(&mut attempt.expr)?;
        let slot = self.marks.mark_any(&mut attempt.expr, span);
        let (operand, question, value) = (&attempt.expr, attempt.question_token, hidden("attempt", 0));
        let traits = quote!(
            #[allow(unused_imports)]
            use __offload::NeverFails as _;
        );
        let jump = quote!({ #traits let _ = #slot.failure() #question; __offload::never() });
        let (kind, notice) = self.departure(Vec::new(), jump, span)?;
        let noticed =
            quote!(match #operand { #value => { #traits if __offload::Attempt(&#value).fails() { #notice } #value } });
        *attempt.expr = Expr::Verbatim(quote_spanned!(span=> __offload::second((), #noticed)));
        Ok(ExprKind::OrElse(option, self.node(kind, span).into()))
    }

    /// What kernels do in the place of the jump, and the statements that tell an observer of it.
    fn departure(&mut self, tickets: Vec<Ticket>, jump: TokenStream, span: Span) -> Result<(ExprKind, TokenStream)> {
        let flag = self.outers.add_flag(format!("the jump in line {}", super::position(span).line));
        let (mut statements, mut passengers, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (place, name) in tickets {
            let (spelling, witness) = (place.to_token_stream().to_string(), self.marks.witness_of_a_variable());
            let passenger = self.outers.add_passenger(spelling.replace(' ', ""), flag, witness);
            let value = self.value(&mut place.clone())?;
            statements.push(self.assign_hidden(passenger, value, span));
            passengers.push((passenger, name));
            places.push(place);
        }
        let yes = self.node(ExprKind::Literal(Literal::Bool(true)), span);
        statements.push(self.assign_hidden(flag, yes.into(), span));
        let exit = self.flow.way_out_of_the_region();
        let leave = self.node(ExprKind::Leave(exit, None), span);

        let (observer, assigned, flag_number) = (hidden("observer", 0), hidden("assigned", 0), flag.raw());
        let numbers = passengers.iter().map(|(id, _)| id.raw());
        let slots = passengers.iter().map(|&(id, _)| self.outers.list[id].value_slot());
        let ties = unreachable(quote!(#(#slots.point_at(&raw const #places);)*));
        let notice = quote! {
            if false #ties
            if #observer.is_watching() {
                let own = [__offload::Assigned::flag(#flag_number, true) #(, __offload::Assigned::new(#numbers, &raw const #places))*];
                __offload::depart(&mut #observer, &own, &#assigned);
            }
        };
        self.departures.push(Departure { flag, assigned: self.flow.assigned.clone(), passengers, jump });
        Ok((ExprKind::Block(statements, Some(leave.into())), notice))
    }

    fn assign_hidden(&mut self, output: OuterId, value: Box<tree::Expr>, span: Span) -> tree::Stmt {
        let target = self.node(ExprKind::Outer(output), span).into();
        tree::Stmt::Expr(self.node(ExprKind::Assign { target, op: None, value, are_primitive: None }, span))
    }

    /// Gives names to the places that are copied out of what the region's variables point to, as in `Some((i, *x))`.
    /// Returns false once something may have run that changes later ones.
    fn replace_places(&mut self, value: &mut Expr, tickets: &mut Vec<Ticket>) -> bool {
        let parts: Vec<&mut Expr> = match value {
            Expr::Lit(_) | Expr::Path(_) => Vec::new(),
            _ if self.is_place_in_a_local(value) => {
                let name = hidden("passenger", tickets.len());
                tickets.push((std::mem::replace(value, syn::parse_quote!(#name)), name));
                Vec::new()
            }
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_) | UnOp::Not(_), expr, .. }) => vec![expr],
            Expr::Binary(binary) if is_arithmetic(&binary.op) => vec![&mut binary.left, &mut binary.right],
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter_mut().collect()
            }
            Expr::Struct(literal) => {
                let fields = literal.fields.iter_mut().filter(|field| field.colon_token.is_some());
                fields.map(|field| &mut field.expr).collect()
            }
            Expr::Call(syn::ExprCall { func, args, .. }) if is_constructor(func) => args.iter_mut().collect(),
            _ => return false,
        };
        parts.into_iter().all(|part| self.replace_places(part, tickets))
    }

    fn is_place_in_a_local(&mut self, expr: &Expr) -> bool {
        match expr {
            Expr::Path(path) => path.path.get_ident().is_some_and(|name| self.names.resolve(name).is_some()),
            Expr::Index(index) => has_no_effects(&index.index) && self.is_place_in_a_local(&index.expr),
            Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => self.is_place_in_a_local(expr),
            _ => false,
        }
    }
}

fn is_arithmetic(op: &BinOp) -> bool {
    matches!(op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_))
}

fn is_constructor(callee: &Expr) -> bool {
    matches!(callee, Expr::Path(path) if path.path.segments.last().is_some_and(|last| !is_lowercase(&last.ident)))
}

/// A subscript that may be evaluated twice, and cannot panic.
fn has_no_effects(subscript: &Expr) -> bool {
    matches!(subscript, Expr::Lit(_) | Expr::Path(_))
}

/// All that may be the name of a variable in an expression.
#[derive(Default)]
struct Mentioned {
    all: Vec<Ident>,
    /// Something that would not mean the same in a copy of the expression.
    first_obstacle: Option<Span>,
}

impl Mentioned {
    fn tokens(&mut self, tokens: TokenStream) {
        // A name after one dot is a field or a method.
        let mut dots = 0;
        for token in tokens {
            match &token {
                TokenTree::Ident(word) if word == "break" || word == "continue" => self.obstacle(word.span()),
                TokenTree::Ident(name) if dots != 1 => self.all.push(name.clone()),
                TokenTree::Group(group) => self.tokens(group.stream()),
                TokenTree::Literal(literal) => self.format_string(literal),
                _ => {}
            }
            dots = if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.') { dots + 1 } else { 0 };
        }
    }

    /// Any word between braces may be a variable, as in `"{sum:width$}"`.
    fn format_string(&mut self, literal: &proc_macro2::Literal) {
        let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { return };
        let text = text.value();
        let inside_braces = text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        for word in inside_braces.flat_map(|inside| inside.split(|c: char| !c.is_alphanumeric() && c != '_')) {
            self.all.extend(syn::parse_str::<Ident>(word).map(|name| Ident::new(&name.to_string(), literal.span())));
        }
    }

    fn obstacle(&mut self, span: Span) {
        self.first_obstacle.get_or_insert(span);
    }
}

impl VisitMut for Mentioned {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(path) => self.all.extend(path.path.get_ident().cloned()),
            Expr::Closure(_) | Expr::Async(_) | Expr::Break(_) | Expr::Continue(_) => {
                self.obstacle(syn::spanned::Spanned::span(expr));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.tokens(call.tokens.clone());
    }
}
