//! Calls, methods and closures. A name is not a meaning, so marks ask rustc what each one stands for.

use super::expr::{field_path, first_span, ungroup};
use super::marks::after_seeing;
use super::names::is_lowercase;
use super::outers::Use;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, Closure, ExprKind, LocalId, Method, SlotId};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;
use syn::ext::IdentExt;

macro_rules! arities {
    ($($name:ident($($arg:ident),*))*) => { [$((stringify!($name), <[&str]>::len(&[$(stringify!($arg)),*]))),*] };
}

const NUMBER_METHODS: &[(&str, usize)] = &offload_descriptor::number_methods!(arities);

/// Methods of std's containers that take `&mut self`, besides those whose names end in `_mut`.
const MUTATORS: [&str; 7] = ["fill", "copy_from_slice", "clone_from_slice", "clone_from", "push", "swap", "put_pixel"];

/// Methods of std whose last argument is a function, or for some, every argument.
const TAKE_FUNCTIONS: &str = "all and_then any filter filter_map find find_map flat_map fold for_each inspect \
    is_none_or is_some_and map map_or map_or_else map_while mapv_inplace max_by max_by_key min_by min_by_key \
    or_else position reduce retain skip_while sort_by sort_by_key sort_unstable_by sort_unstable_by_key take_while \
    then unwrap_or_else";

/// Methods whose result may be of any type that the caller asks for.
const OPEN_RESULTS: [&str; 6] = ["collect", "into", "parse", "partition", "try_into", "unzip"];

impl Translator {
    pub(super) fn method(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::MethodCall(call) = expr else { return unsupported("this expression", span) };
        let name = call.method.unraw().to_string();
        ungroup(&mut call.receiver);
        let seen = self.possible_reference(&call.receiver);
        let is_temporary = matches!(*call.receiver, Expr::MethodCall(_) | Expr::Paren(_));
        let mutates = name.ends_with("_mut") || MUTATORS.contains(&name.as_str());
        let receiver = self.expr(&mut call.receiver, if mutates { Use::Modify } else { Use::Inspect }, false)?;
        let (count, takes_function) = (call.args.len(), TAKE_FUNCTIONS.split(' ').any(|known| known == name));
        let mut args = Vec::new();
        for (at, arg) in call.args.iter_mut().enumerate() {
            ungroup(arg);
            let is_function = takes_function && (at + 1 == count || matches!(arg, Expr::Closure(_)));
            if !is_function && matches!(arg, Expr::Closure(_)) {
                return unsupported(format!("the method `{name}` with a closure"), call.method.span());
            }
            args.push(if is_function { self.function_value(arg)? } else { *self.value(arg)? });
        }
        if OPEN_RESULTS.contains(&name.as_str()) && call.turbofish.is_none() {
            let iterator = (name == "collect" && is_temporary).then(|| self.marks.mark_any(&mut call.receiver, span));
            self.marks.note_open_type(iterator);
        }
        let is_std = match seen {
            Some(place) if call.turbofish.is_none() && NUMBER_METHODS.contains(&(&name, count)) => {
                Some(self.ask_if_std(expr, place, span))
            }
            _ => None,
        };
        let has_own_result = name.starts_with("par_") || name.starts_with("into_par_");
        let result = (has_own_result || ["sum", "product", "collect", "into"].contains(&name.as_str())).then(|| {
            let slot = self.marks.mark_any(expr, span);
            self.marks.read(&slot, "leaf")
        });
        self.methods.insert(name.clone());
        Ok(ExprKind::Method(Method { receiver, name, args, is_std, result }.into()))
    }

    /// The tokens of a variable or field path, unless it is surely not a reference.
    fn possible_reference(&mut self, receiver: &Expr) -> Option<TokenStream> {
        let (root, fields) = field_path(receiver)?;
        let local = self.names.resolve(root.path.get_ident()?);
        let is_value = fields.is_empty() && local.is_some_and(|local| self.names.values.contains(&local));
        (!is_value).then(|| receiver.to_token_stream())
    }

    /// Repeats the call where it cannot run, with a method in scope that beats std's and loses to any other.
    fn ask_if_std(&mut self, expr: &mut Expr, receiver: TokenStream, span: Span) -> SlotId {
        let [receiver_slot, answer] = [(); 2].map(|()| self.marks.variable("Slot"));
        let mut seen = vec![(receiver_slot.clone(), receiver)];
        if let Expr::MethodCall(call) = expr {
            let (args, name) = (self.argument_slots(&mut call.args, &mut seen), &call.method);
            let name = Ident::new(&name.unraw().to_string(), Span::call_site());
            self.marks.probe(quote!({
                use __offload::NumberProbe as _;
                #answer.see(&#receiver_slot.any().#name(#(#args.any()),*));
            }));
        }
        after_seeing(expr, span, &seen);
        self.marks.read(&answer, "is_std")
    }

    /// A slot for each argument. A variable is only shown to its slot, since a mark would end a two-phase borrow.
    fn argument_slots<'a>(
        &mut self,
        args: impl IntoIterator<Item = &'a mut Expr>,
        seen: &mut Vec<(Ident, TokenStream)>,
    ) -> Vec<Ident> {
        let slot = |arg: &mut Expr| {
            if field_path(arg).is_none() {
                return self.marks.mark_any(arg, first_span(arg));
            }
            let slot = self.marks.variable("Slot");
            seen.push((slot.clone(), arg.to_token_stream()));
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
            (Some(local), _) => ExprKind::Local(local),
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
        let mut seen = vec![(callee.clone(), name.to_token_stream())];
        let args =
            if let Expr::Call(call) = expr { self.argument_slots(&mut call.args, &mut seen) } else { Vec::new() };
        let result = self.marks.mark_any(expr, span);
        self.marks.probe(quote!(__offload::mark(#result, #callee.any()(#(#args.any()),*));));
        after_seeing(expr, span, &seen);
        self.marks.read(&callee, "function")
    }

    /// An argument that is called later, perhaps never.
    fn function_value(&mut self, expr: &mut Expr) -> Result<tree::Expr> {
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
        self.names.leave(depth);
        let (mut moved_locals, mut moved_outers) = (Vec::new(), Vec::new());
        if closure.capture.is_some() {
            let locals = self.field_paths[locals_before..].iter().map(|&(local, _)| local);
            moved_locals.extend(locals.filter(|&local| local < first_own));
            moved_outers.extend(&self.outers.mentions[outers_before..]);
        }
        Ok(self.node(ExprKind::Closure(Closure { parameters, body, moved_locals, moved_outers }.into()), span))
    }
}
