//! The function that describes a device function to the runtime.
//!
//! Slots cannot carry types out of the real function, so a marked copy of its body stands here. The copy never runs.

use crate::translate::{
    Outer, Translation, Translator, Unsupported, hidden, member_name, parse_block, refuse_attributes,
};
use offload_descriptor::{Descriptor, Function, Pattern, SpanId, encode};
use proc_macro2::{Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{FnArg, Pat, Signature, Type};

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

fn parameter(input: &FnArg) -> (Pat, Type) {
    match input {
        FnArg::Typed(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
        FnArg::Receiver(receiver) => {
            let name = Ident::new("__self", receiver.self_token.span);
            let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
            (syn::parse_quote!(#mutability #name), (*receiver.ty).clone())
        }
    }
}

/// How a function is named and found.
pub struct Identity {
    /// An expression for the function itself.
    pub item: TokenStream,
    /// An expression for its `Origin`.
    pub origin: TokenStream,
    /// For a method that a call may find, an expression for whether it has a rival.
    pub has_rival: Option<TokenStream>,
}

/// The body of a function that gives the runtime's `Device`.
pub fn description(signature: &Signature, block: &syn::Block, identity: &Identity) -> TokenStream {
    // A parameter under `#[cfg]` may not be there, and nor may its type.
    let inputs = refuse_attributes(signature.inputs.to_token_stream());
    let (patterns, types): (Vec<Pat>, Vec<Type>) =
        signature.inputs.iter().filter(|_| inputs.is_ok()).map(parameter).unzip();
    let (name, output) = (signature.ident.unraw().to_string(), &signature.output);
    let translated = inputs.and_then(|()| parse_block(without_self(block.to_token_stream()))).and_then(|mut marked| {
        Translator::function(&patterns, output, &mut marked).map(|translated| (translated, marked))
    });
    let layouts = quote!(::std::vec![#({
        let described = __offload::Described::<#types, _>::new();
        described.at(described.probe().level());
        described.layout()
    }),*]);
    let Identity { item, origin, has_rival } = identity;
    let as_method = signature.receiver().zip(has_rival.as_ref()).map(|(receiver, has_rival)| {
        let ty = &receiver.ty;
        quote!(.taking::<#ty>(#has_rival))
    });
    let device = |descriptor: &Descriptor<Function>| {
        let descriptor = Literal::byte_string(&encode(descriptor));
        quote!(__offload::Device::new(#name, &#item, #origin, #layouts, #descriptor) #as_method)
    };
    let ((translation, parameters), marked) = match translated {
        Ok(translated) => translated,
        Err(Unsupported { what, .. }) => return device(&Descriptor::Unsupported { what, span: SpanId::new(0) }),
    };
    let (declarations, inferred) = (translation.declarations(), translation.types());
    let probes = translation.probes(&quote!(::offload));
    let constants: Vec<TokenStream> = translation.outers.iter().map(Outer::constant).collect();
    let fields = projections(&translation, &parameters, &types);
    let device = device(&Descriptor::Translated(Function { parameters, code: translation.code }));
    quote! {
        #declarations
        if false {
            __offload::never();
            let _ = || #output { #(let #patterns: #types = __offload::any();)* #marked };
            #probes
        }
        // SAFETY: the descriptor, the types and the constants come from one translation.
        let (inferred, constants, fields) = (#inferred, ::std::vec![#(#constants),*], ::std::vec![#(#fields),*]);
        unsafe { #device.with(inferred, constants, fields) }
    }
}

/// For each field that the body reaches from a parameter, an expression that tells the runtime how to find it.
fn projections(translation: &Translation, parameters: &[Pattern], types: &[Type]) -> Vec<TokenStream> {
    let mut known = Vec::new();
    let mut projections = Vec::new();
    for (local, fields) in translation.field_paths.iter().filter(|(_, fields)| !fields.is_empty()) {
        let binds = |pattern: &Pattern| matches!(pattern, Pattern::Binding { local: own, .. } if own == local);
        let (Some(at), names) = (parameters.iter().position(binds), fields.iter().map(member_name).collect::<Vec<_>>())
        else {
            continue;
        };
        if known.contains(&(at, names.clone())) {
            continue;
        }
        let (ty, [owner, field]) = (&types[at], ["owner", "field"].map(|prefix| hidden(prefix, 0)));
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
