//! Calls of functions, and closures. A name is not a meaning, so marks ask rustc what each one stands for.

use super::expr::{field_path, first_span, ungroup};
use super::marks::then_seeing;
use super::names::is_lowercase;
use super::outers::Use;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, Closure, ExprKind, LocalId, SlotId};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::Expr;

impl Translator {
    /// A slot for each argument. A variable is only shown to its slot, since a mark would end a two-phase borrow.
    pub(super) fn argument_slots<'a>(
        &mut self,
        args: impl IntoIterator<Item = &'a mut Expr>,
        seen: &mut Vec<TokenStream>,
    ) -> Vec<Ident> {
        let slot = |arg: &mut Expr| {
            if field_path(arg).is_none() {
                return self.marks.mark_any(arg, first_span(arg));
            }
            let slot = self.marks.variable("Slot");
            seen.push(quote!(#slot.see(&#arg);));
            slot
        };
        args.into_iter().map(slot).collect()
    }

    pub(super) fn call(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::Call(call) = expr else { return unsupported("this expression", span) };
        ungroup(&mut call.func);
        let Expr::Path(callee) = &*call.func else { return unsupported("calling the value of an expression", span) };
        let lone_name = callee.path.get_ident().filter(|_| callee.qself.is_none()).cloned();
        let is_constructor = callee.path.segments.last().is_some_and(|last| !is_lowercase(&last.ident));
        let local = lone_name.as_ref().and_then(|name| self.names.resolve(name));
        let args = self.values(&mut call.args, Use::Value)?;
        let callee = match (local, lone_name) {
            (Some(local), _) => {
                self.field_paths.push((local, Vec::new()));
                ExprKind::Local(local)
            }
            (None, Some(name)) if !is_constructor => ExprKind::Function(self.identify_by_repeating(expr, &name, span)),
            _ => {
                let slot = self.marks.mark_any(&mut call.func, span);
                ExprKind::Function(self.marks.read(&slot, "function"))
            }
        };
        let result = (is_constructor && local.is_none()).then(|| self.marks.mark_layout(expr, span));
        Ok(ExprKind::Call { callee: self.node(callee, span).into(), args, result })
    }

    /// A lone name may be a closure, which a mark would move, or a generic function, whose every mention has a type
    /// of its own. So a second mention is called where it cannot run, with the types of the real call.
    fn identify_by_repeating(&mut self, expr: &mut Expr, name: &Ident, span: Span) -> SlotId {
        let callee = self.marks.variable("Slot");
        let mut seen = vec![quote!(#callee.see(&#name);)];
        let args =
            if let Expr::Call(call) = expr { self.argument_slots(&mut call.args, &mut seen) } else { Vec::new() };
        let result = self.marks.mark_any(expr, span);
        self.marks.probe(quote!(let _ = __offload::mark(#result, #callee.any()(#(#args.any()),*));));
        then_seeing(expr, span, &seen);
        self.marks.read(&callee, "function")
    }

    /// An argument that is called later, perhaps never.
    pub(super) fn function_value(&mut self, expr: &mut Expr) -> Result<tree::Expr> {
        let span = first_span(expr);
        match expr {
            Expr::Closure(closure) => self.closure(closure),
            Expr::Path(path) if path.path.get_ident().and_then(|name| self.names.resolve(name)).is_none() => {
                let slot = self.marks.mark_any(expr, span);
                let slot = self.marks.read(&slot, "function");
                Ok(self.node(ExprKind::Function(slot), span))
            }
            _ => self.value(expr).map(|value| *value),
        }
    }

    pub(super) fn closure(&mut self, closure: &mut syn::ExprClosure) -> Result<tree::Expr> {
        let span = closure.or1_token.span;
        if closure.asyncness.is_some() {
            return unsupported("`async` code", span);
        }
        let (depth, first_own) = (self.names.depth(), LocalId::new(self.names.locals.len()));
        let (locals_before, outers_before) = (self.field_paths.len(), self.outers.mentions.len());
        let parameters = closure.inputs.iter().map(|input| self.pattern(input, None)).collect::<Result<_>>()?;
        let body = self.returning(|this| this.expr(&mut closure.body, Use::Value, false))?;
        let body = self.returned_as(&closure.output, body);
        self.names.leave(depth);
        let (mut moved_locals, mut moved_outers) = (Vec::new(), Vec::new());
        if closure.capture.is_some() {
            let locals = self.field_paths[locals_before..].iter().map(|&(local, _)| local);
            moved_locals.extend(locals.filter(|&local| local < first_own));
            moved_outers.extend(&self.outers.mentions[outers_before..]);
            moved_locals.sort_unstable();
            moved_locals.dedup();
        }
        Ok(self.node(ExprKind::Closure(Closure { parameters, body, moved_locals, moved_outers }.into()), span))
    }
}
