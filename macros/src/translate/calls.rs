//! Calls of functions, and closures. A name is not a meaning, so marks ask rustc what each one stands for.

use super::expr::{field_path, first_span, ungroup};
use super::marks::{then_seeing, unborrowed, unreachable};
use super::names::{is_camel_case, is_lowercase};
use super::outers::Use;
use super::{Result, Translator, unsupported};
use offload_descriptor::methods::{GRID_MAKERS, OPEN_FUNCTIONS};
use offload_descriptor::{self as tree, Closure, ExprKind, LocalId, SlotId};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Expr;
use syn::punctuated::Punctuated;

/// The most parameters of a closure that has a marked copy.
const MAX_COPIED_PARAMETERS: usize = 4;

/// Whether an argument takes the types of its parameters from the call, which a mark would hide.
pub fn is_closure(arg: &Expr) -> bool {
    match arg {
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. }) => is_closure(expr),
        other => matches!(other, Expr::Closure(_)),
    }
}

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

    /// The arguments of a function that regions know nothing of by its name.
    pub(super) fn open_arguments(&mut self, args: &mut Punctuated<Expr, syn::Token![,]>) -> Result<Vec<tree::Expr>> {
        let last_value = args.iter().rposition(|arg| !is_closure(arg));
        let argument = |(at, arg): (usize, &mut Expr)| {
            ungroup(arg);
            match arg {
                Expr::Closure(_) if last_value.is_none_or(|last| last < at) => self.closure_argument(arg),
                _ => self.expr(arg, Use::Value, false),
            }
        };
        args.iter_mut().enumerate().map(argument).collect()
    }

    pub(super) fn call(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::Call(call) = expr else { return unsupported("this expression", span) };
        ungroup(&mut call.func);
        let Expr::Path(callee) = &*call.func else {
            let callee = self.operand(&mut call.func, Use::Inspect)?;
            return Ok(ExprKind::Call { callee, args: self.open_arguments(&mut call.args)?, result: None });
        };
        let lone_name = callee.path.get_ident().filter(|_| callee.qself.is_none()).cloned();
        let last = callee.path.segments.last().map(|last| &last.ident);
        let is_constructor = last.is_some_and(|last| !is_lowercase(last));
        let is_open = last.is_some_and(|last| OPEN_FUNCTIONS.iter().any(|name| last == name));
        // `GrayImage::from_fn` names the type that it makes, which `array::from_fn` and `T::default` may not.
        let owner = callee.path.segments.iter().rev().nth(1).map(|owner| &owner.ident);
        let makes_grid =
            owner.is_some_and(is_camel_case) && last.is_some_and(|last| GRID_MAKERS.iter().any(|name| last == name));
        let local = lone_name.as_ref().and_then(|name| self.names.resolve(name));
        let has_closure = call.args.iter().any(is_closure);
        let args = self.open_arguments(&mut call.args)?;
        let callee = match (local, lone_name) {
            (Some(local), _) => {
                self.field_paths.push((local, Vec::new()));
                ExprKind::Local(local)
            }
            (None, Some(name)) if !is_constructor && !has_closure => {
                let slot = self.identify_by_repeating(expr, &name, span);
                self.function_or_variable(&slot, &name)
            }
            // A variable that takes a closure is rare, but a mark must not move it.
            (None, Some(name)) if !is_constructor => {
                let slot = self.marks.variable("Slot");
                let unborrowed = unborrowed(&slot);
                *call.func = Expr::Verbatim(quote_spanned!(span=> __offload::mark_ref(#unborrowed, &#name)));
                ExprKind::Function(self.callee_slot(&slot), None)
            }
            _ => self.function_item(&mut call.func, span),
        };
        let result = match () {
            () if local.is_none() && is_constructor => Some(self.marks.mark_layout(expr, span)),
            () if (local.is_none() && is_open) || makes_grid => {
                let slot = self.marks.mark_any(expr, span);
                let result = self.marks.read(&slot, "leaf");
                self.marks.open_results.extend((!makes_grid).then_some(result));
                Some(result)
            }
            () => None,
        };
        Ok(ExprKind::Call { callee: self.node(callee, span).into(), args, result })
    }

    /// A path that names a function.
    pub(super) fn function_item(&mut self, path: &mut Expr, span: Span) -> ExprKind {
        let lone_name = if let Expr::Path(path) = path { path.path.get_ident().cloned() } else { None };
        let slot = self.marks.mark_any(path, span);
        match lone_name.filter(is_lowercase) {
            Some(name) => self.function_or_variable(&slot, &name),
            None => ExprKind::Function(self.callee_slot(&slot), None),
        }
    }

    /// `slot` has the type of a function, which may be an instance for one of the closures so far.
    fn callee_slot(&mut self, slot: &Ident) -> SlotId {
        if !(self.is_copy && self.has_closures) {
            return self.marks.read(slot, "function");
        }
        self.marks.read_with(quote!({
            use __offload::{Compile as _, NothingToCompile as _};
            #slot.compile();
            #slot.function()
        }))
    }

    /// `slot` has the type of the name.
    fn function_or_variable(&mut self, slot: &Ident, name: &Ident) -> ExprKind {
        let variable = (!self.is_copy && !self.items.declares(name)).then(|| self.outers.add_callee(name)).flatten();
        if let Some(described) = variable.map(|outer| self.outers.list[outer].variable()) {
            self.marks.probe(quote!(#described.of(#slot);));
        }
        ExprKind::Function(self.callee_slot(slot), variable)
    }

    /// A lone name may be a closure, which a mark would move, or a generic function, whose every mention has a type
    /// of its own. So a second mention is called where it cannot run, with the types of the real call.
    fn identify_by_repeating(&mut self, expr: &mut Expr, name: &Ident, span: Span) -> Ident {
        let callee = self.marks.variable("Slot");
        let mut seen = vec![quote!(#callee.see(&#name);)];
        let args =
            if let Expr::Call(call) = expr { self.argument_slots(&mut call.args, &mut seen) } else { Vec::new() };
        let result = self.marks.mark_any(expr, span);
        self.marks.probe(quote!(let _ = __offload::mark(#result, #callee.any()(#(#args.any()),*));));
        then_seeing(expr, span, &seen);
        callee
    }

    /// An argument that is called later, perhaps never.
    pub(super) fn function_value(&mut self, expr: &mut Expr) -> Result<tree::Expr> {
        let span = first_span(expr);
        match expr {
            Expr::Closure(closure) => self.closure(closure),
            Expr::Path(path) if path.path.get_ident().and_then(|name| self.names.resolve(name)).is_none() => {
                let function = self.function_item(expr, span);
                Ok(self.node(function, span))
            }
            _ => self.value(expr).map(|value| *value),
        }
    }

    /// Also tells whether the marks have made the closure capture something where it captured nothing.
    fn watched_closure(&mut self, closure: &mut syn::ExprClosure) -> Result<(tree::Expr, bool)> {
        let (first_own, (_, slots_before)) = (self.names.locals.next_idx(), self.marks.progress());
        let (locals_before, outers_before) = (self.field_paths.len(), self.outers.mentions.len());
        let translated = self.closure(closure)?;
        let outers = self.outers.mentions[outers_before..].iter().map(|&outer| &self.outers.list[outer]);
        let captures = self.field_paths[locals_before..].iter().any(|&(local, _)| local < first_own)
            || outers.clone().any(|outer| outer.root_variable().is_some());
        Ok((translated, !captures && (self.marks.progress().1 > slots_before || outers.len() > 0)))
    }

    /// A closure that may be wanted as a `fn` pointer, which it can be only if it captures nothing.
    pub(super) fn closure_anywhere(&mut self, closure: &mut syn::ExprClosure) -> Result<tree::Expr> {
        match self.watched_closure(closure)? {
            (translated, false) => Ok(translated),
            (_, true) => {
                unsupported("a closure here that captures nothing; give it a `let` of its own", closure.or1_token.span)
            }
        }
    }

    /// As [`Self::closure_anywhere`], for one of the last arguments of a call. There the marks can go into a copy.
    fn closure_argument(&mut self, arg: &mut Expr) -> Result<tree::Expr> {
        let (span, original, (first_probe, _)) = (first_span(arg), arg.clone(), self.marks.progress());
        let Expr::Closure(closure) = arg else { return unsupported("this expression", span) };
        let (translated, needs_copy) = self.watched_closure(closure)?;
        if !needs_copy {
            return Ok(translated);
        }
        if closure.inputs.len() > MAX_COPIED_PARAMETERS || self.items.has_functions {
            return unsupported("this closure here; give it a `let` of its own", span);
        }
        let (slot, like) = (self.marks.variable("Slot"), format_ident!("like_{}", closure.inputs.len()));
        self.marks.probe_at(first_probe, quote!(#slot.#like(#closure);));
        // A call would hide from the closure what is expected of it, but a block does not.
        let label = syn::Lifetime::new("'__offload_argument", Span::mixed_site());
        let shown = unreachable(quote!(break #label #slot.any();));
        *arg = Expr::Verbatim(quote!(#label: { if false #shown #original }));
        Ok(translated)
    }

    pub(super) fn closure(&mut self, closure: &mut syn::ExprClosure) -> Result<tree::Expr> {
        let span = closure.or1_token.span;
        if closure.asyncness.is_some() {
            return unsupported("`async` code", span);
        }
        self.has_closures = true;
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
