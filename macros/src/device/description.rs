//! The function that describes a device function to the runtime.
//!
//! Slots cannot carry types out of the real function, so a marked copy of its body stands here. The copy never runs.

use super::instances::is_anonymous;
use super::{Settings, allowances};
use crate::translate::{Translation, Translator, Unsupported, hidden, member_name, parse_block, refuse_attributes};
use offload_descriptor::{Descriptor, Function, Pattern, encode};
use proc_macro2::{Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{FnArg, Pat, ReturnType, Signature, Type};

/// `self` cannot be bound by `let`, so the copy calls it something else.
fn without_self(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut renamed = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path = matches!(tokens.peek(), Some(TokenTree::Punct(mark)) if mark.as_char() == ':');
        renamed.extend([match token {
            TokenTree::Ident(name) if name == "self" && !starts_path => Ident::new("__self", name.span()).into(),
            TokenTree::Group(group) => {
                let mut rebuilt = Group::new(group.delimiter(), without_self(group.stream()));
                rebuilt.set_span(group.span());
                rebuilt.into()
            }
            other => other,
        }]);
    }
    renamed
}

/// How the description learns the type of a parameter.
pub enum Typing {
    Written(Box<Type>),
    /// It has no name, so the real body shows it by the variable with this one.
    Shown(Ident),
}

fn parameter(input: &FnArg) -> Option<(Pat, Typing)> {
    Some(match input {
        FnArg::Typed(typed) if is_anonymous(&typed.ty) => {
            let Pat::Ident(syn::PatIdent { ident, by_ref: None, .. }) = &*typed.pat else { return None };
            ((*typed.pat).clone(), Typing::Shown(ident.clone()))
        }
        FnArg::Typed(typed) => ((*typed.pat).clone(), Typing::Written(typed.ty.clone())),
        FnArg::Receiver(receiver) => {
            let name = Ident::new("__self", receiver.self_token.span);
            let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
            (syn::parse_quote!(#mutability #name), Typing::Written(receiver.ty.clone()))
        }
    })
}

/// How a function is named and found.
pub struct Identity {
    /// An expression for the function itself.
    pub item: TokenStream,
    /// An expression for its `Origin`.
    pub origin: TokenStream,
    /// More calls on the runtime's `Device`.
    pub details: Option<TokenStream>,
}

impl Identity {
    pub fn of_path(item: TokenStream) -> Self {
        Self { item, origin: quote!(__offload::Origin::Path), details: None }
    }
}

/// A function or a closure that is to be described.
pub struct Subject<'a> {
    pub name: String,
    pub parameters: Vec<(Pat, Typing)>,
    pub output: ReturnType,
    /// The bounds of a result whose type has no name. `output` is then empty.
    pub promise: Option<Type>,
    pub block: TokenStream,
    pub is_unsafe: bool,
    /// It can be coerced to a plain `fn` pointer whose type can be written.
    pub is_pointable: bool,
    /// Why the parameters are missing.
    pub obstacle: Option<String>,
    pub settings: &'a Settings,
}

impl<'a> Subject<'a> {
    /// `None` for a function that cannot be named and copied at all.
    pub fn of_function(signature: &Signature, block: &syn::Block, settings: &'a Settings) -> Option<Self> {
        let mut parameters: Vec<_> = signature.inputs.iter().map(parameter).collect::<Option<_>>()?;
        // A parameter under `#[cfg]` may not be there, and nor may its type.
        let obstacle = refuse_attributes(signature.inputs.to_token_stream()).err().map(|refusal| refusal.what);
        if signature.asyncness.is_some() || (obstacle.is_some() && is_anonymous(&signature.inputs)) {
            return None;
        }
        parameters.retain(|_| obstacle.is_none());
        let (output, promise) = match &signature.output {
            ReturnType::Type(_, ty) if is_anonymous(ty) => (ReturnType::Default, Some((**ty).clone())),
            written => (written.clone(), None),
        };
        let (name, is_unsafe) = (signature.ident.unraw().to_string(), signature.unsafety.is_some());
        let is_pointable = !is_unsafe && signature.abi.is_none() && promise.is_none();
        let block = without_self(block.to_token_stream());
        Some(Self { name, parameters, output, promise, block, is_unsafe, is_pointable, obstacle, settings })
    }

    /// For each parameter whose type has no name: its variable, and the description's for the type.
    fn shown(&self) -> impl Iterator<Item = (&Ident, Ident)> {
        self.parameters.iter().enumerate().filter_map(|(at, (_, typing))| match typing {
            Typing::Shown(variable) => Some((variable, hidden("shown", at))),
            Typing::Written(_) => None,
        })
    }

    pub fn has_anonymous_types(&self) -> bool {
        self.shown().next().is_some()
    }

    /// For each parameter, an expression for a slot of its type.
    pub fn slots(&self) -> Vec<TokenStream> {
        let slot = |(at, (_, typing)): (usize, &(Pat, Typing))| match (typing, hidden("shown", at)) {
            (Typing::Written(ty), _) => quote!(__offload::Slot::<#ty>::new()),
            (Typing::Shown(_), shown) => quote!(#shown.slot()),
        };
        self.parameters.iter().enumerate().map(slot).collect()
    }

    /// The instance of a generic function that has these parameters and this result.
    pub fn fitting(&self, function: &TokenStream) -> TokenStream {
        let (slots, output) = (self.slots(), &self.output);
        quote!({
            let __item = #function;
            if false {
                __offload::never();
                let _ = || #output { unsafe { __item(#(#slots.any()),*) } };
            }
            __item
        })
    }

    /// A call on the runtime's `Device` that lets it know a pointer to the function.
    pub fn pointer(&self, function: &Ident) -> Option<TokenStream> {
        let written = |(_, typing): &'_ (Pat, Typing)| match typing {
            Typing::Written(ty) if !ty.to_token_stream().to_string().contains('\'') => Some(ty.clone()),
            _ => None,
        };
        let (types, output) = (self.parameters.iter().map(written).collect::<Option<Vec<_>>>()?, &self.output);
        let is_simple =
            self.is_pointable && self.obstacle.is_none() && !output.to_token_stream().to_string().contains('\'');
        is_simple.then(|| quote!(.at::<fn(#(#types),*) #output>(#function, #function as *const ())))
    }

    /// A statement for the real body, which enrols each instance that is compiled.
    pub fn enrolment(&self, identity: &Identity) -> TokenStream {
        self.enrolment_showing(identity, &[])
    }

    /// `more`: variables that are no parameters, each with the name that `identity` has for its type.
    pub fn enrolment_showing(&self, identity: &Identity, more: &[(&Ident, Ident)]) -> TokenStream {
        let (variables, shown): (Vec<&Ident>, Vec<Ident>) = self.shown().chain(more.iter().cloned()).unzip();
        let (allowances, library, description) = (allowances(), &self.settings.library, self.description(identity));
        quote!(#allowances {
            use #library::__private as __offload;
            __offload::enrol((#(__offload::Shown::of(&#variables),)*), &|(#(#shown,)*)| __offload::Enrolled::function({ #description }));
        };)
    }

    fn translated(&self) -> Result<(Translation, Vec<Pattern>, syn::Block), Vec<String>> {
        self.obstacle.clone().map_or(Ok(()), |obstacle| Err(vec![obstacle]))?;
        if self.promise.as_ref().is_some_and(|promise| keeping(promise).is_none()) {
            return Err(vec![
                "an `impl Trait` result other than an iterator, or a closure that takes no references".into(),
            ]);
        }
        let patterns: Vec<Pat> = self.parameters.iter().map(|(pattern, _)| pattern.clone()).collect();
        let translate = || {
            let mut marked = parse_block(self.block.clone())?;
            let translator = Translator::new(&self.settings.library, self.is_unsafe);
            translator.function(&patterns, &self.output, &mut marked).map(|(code, inputs)| (code, inputs, marked))
        };
        translate().map_err(|blockers: Vec<Unsupported>| blockers.into_iter().map(|each| each.what).collect())
    }

    /// The body of a function that gives the runtime's `Device`.
    pub fn description(&self, Identity { item, origin, details }: &Identity) -> TokenStream {
        let (name, output, slots) = (&self.name, &self.output, self.slots());
        let layouts = slots.iter().map(layout_of);
        let layouts = quote!(::std::vec![#(#layouts),*]);
        let result = match output {
            ReturnType::Type(_, ty) if matches!(**ty, Type::Tuple(_) | Type::Array(_)) && !self.settings.is_mirror => {
                let layout = layout_of(&quote!(__offload::Slot::<#ty>::new()));
                Some(quote!(.giving::<#ty>(#layout)))
            }
            _ => None,
        };
        let device = |descriptor: &Descriptor<Function>| {
            let descriptor = Literal::byte_string(&encode(descriptor));
            quote!(__offload::Device::new(#name, &#item, #origin, #layouts, #descriptor) #result #details)
        };
        let (translation, parameters, marked) = match self.translated() {
            Ok(translated) => translated,
            Err(blockers) => return device(&Descriptor::Unsupported(blockers)),
        };
        let bindings = self.parameters.iter().zip(&slots).map(|((pattern, typing), slot)| match typing {
            Typing::Written(ty) => quote!(let #pattern: #ty = __offload::any();),
            Typing::Shown(_) => quote!(let #pattern = #slot.any();),
        });
        let (declarations, inferred, probes) = (translation.declarations(), translation.types(), translation.probes());
        let (constants, fields) = (translation.constants(), projections(&translation, &parameters, &self.parameters));
        let keeping = self.promise.as_ref().and_then(keeping);
        let questions = translation.guarded(quote!({
            if false {
                __offload::never();
                let _ = #keeping(|| #output { #(#bindings)* #marked });
                #probes
            }
            (#inferred, ::std::vec![#(#constants),*], ::std::vec![#(#fields),*])
        }));
        let device = device(&Descriptor::Translated(Function {
            parameters,
            code: translation.code,
            depth: self.settings.depth,
        }));
        quote! {
            #declarations
            let (__inferred, __constants, __fields) = #questions;
            // SAFETY: the descriptor, the types and the constants come from one translation.
            unsafe { #device.with(__inferred, __constants, __fields) }
        }
    }
}

/// An expression for the layout of the type of a slot, as far as the code can see it.
fn layout_of(slot: &TokenStream) -> TokenStream {
    quote!({
        let __described = __offload::Described::new();
        __described.of(#slot);
        __described.at(__described.probe().level());
        __described.layout()
    })
}

/// A function that binds the result of the closure that it is given as an `impl Trait` does. Literals may depend on that.
fn keeping(promise: &Type) -> Option<TokenStream> {
    let Type::ImplTrait(promise) = promise else { return None };
    let of_bound = |bound: &syn::TypeParamBound| {
        let syn::TypeParamBound::Trait(bound) = bound else { return None };
        let last = bound.path.segments.last()?;
        match &last.arguments {
            syn::PathArguments::AngleBracketed(arguments) if last.ident.to_string().ends_with("Iterator") => {
                let syn::GenericArgument::AssocType(item) = arguments.args.first()? else { return None };
                let (ty, is_parallel) = (&item.ty, last.ident.to_string().contains("Parallel"));
                (!is_anonymous(ty) && !is_parallel).then(|| quote!(__offload::Slot::<#ty>::new().yielded_by))
            }
            syn::PathArguments::Parenthesized(syn::ParenthesizedGenericArguments { inputs, output, .. }) => {
                let is_simple = inputs.len() <= 4
                    && !last.to_token_stream().to_string().contains(['&', '\''])
                    && !is_anonymous(output);
                let (method, kind) = (quote::format_ident!("made_{}", inputs.len()), &last.ident);
                (is_simple && kind == "Fn").then(|| quote!(__offload::Slot::<fn(#inputs) #output>::new().#method))
            }
            _ => None,
        }
    };
    promise.bounds.iter().find_map(of_bound)
}

/// For each field that the body reaches from a parameter, an expression that tells the runtime how to find it.
fn projections(translation: &Translation, parameters: &[Pattern], typed: &[(Pat, Typing)]) -> Vec<TokenStream> {
    let mut known = Vec::new();
    let mut projections = Vec::new();
    for (local, fields) in translation.field_paths.iter().filter(|(_, fields)| !fields.is_empty()) {
        let binds = |pattern: &Pattern| matches!(pattern, Pattern::Binding { local: own, .. } if own == local);
        let (Some(at), names) = (parameters.iter().position(binds), fields.iter().map(member_name).collect::<Vec<_>>())
        else {
            continue;
        };
        let (Typing::Written(ty), false) = (&typed[at].1, known.contains(&(at, names.clone()))) else { continue };
        let [owner, field] = ["owner", "field"].map(|prefix| hidden(prefix, 0));
        let steps = fields.iter().zip(&names).map(|(member, name)| {
            // SAFETY: the runtime calls the closure only on a live value, and not where that would run a `Deref`.
            quote! {
                let #owner = #field.pointee().stripped();
                let (#field, find) = #owner.field(|whole| unsafe { &raw const (*whole).#member });
                #field.at(#field.probe().level());
                let found = #field.projection(#name, find, #owner.owner().derefs());
            }
        });
        projections
            .push(quote!({ let #field = __offload::Described::<#ty, __offload::Leaf>::new(); #(#steps)* found }));
        known.push((at, names));
    }
    projections
}
