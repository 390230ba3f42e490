//! Tells the instances of a generic function apart.

use super::description::Subject;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericParam, Generics, ReturnType, Signature, Type, WherePredicate};

pub fn has_type_parameters(generics: &Generics) -> bool {
    generics.params.len() > generics.lifetimes().count()
}

/// Whether there is an `impl Trait` in it.
pub fn is_anonymous(ty: &impl ToTokens) -> bool {
    crate::translate::any_word(ty.to_token_stream(), &|word| word == "impl")
}

pub fn parameters(generics: &Generics) -> impl Iterator<Item = &Ident> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Some(ident)
        }
        GenericParam::Lifetime(_) => None,
    })
}

/// An expression for the instance of the function at `path` that the code around it belongs to.
pub fn item(path: TokenStream, signature: &Signature, subject: &Subject) -> TokenStream {
    let parameters = parameters(&signature.generics);
    let named = quote!(#path::<#(#parameters),*>);
    if subject.has_anonymous_types() { subject.fitting(&named) } else { named }
}

/// Whether equal types here need equal arguments for the parameter, which they do not for `T::Item` or `<T as Trait>::Item`.
fn settles(tokens: TokenStream, parameter: &Ident) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_projected = tokens.iter().any(|token| token.to_string() == "as");
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Ident(name) => {
            name == parameter && !is_projected && tokens.get(at + 1).is_none_or(|next| next.to_string() != ":")
        }
        TokenTree::Group(group) => settles(group.stream(), parameter),
        _ => false,
    })
}

fn argument_types(signature: &Signature) -> Vec<&Type> {
    let inputs = signature.inputs.iter();
    inputs.filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(&*typed.ty) } else { None }).collect()
}

/// `None` unless it can be written as a type argument.
fn result_type(signature: &Signature) -> Option<&Type> {
    match &signature.output {
        ReturnType::Type(_, ty) if !is_anonymous(ty) && !matches!(**ty, Type::Never(_)) => Some(ty),
        _ => None,
    }
}

/// Whether the types of a call's arguments and of its result show what the parameter is.
pub fn settles_in(signature: &Signature, parameter: &Ident) -> bool {
    let mut types = argument_types(signature).into_iter().chain(result_type(signature));
    types.any(|ty| settles(ty.to_token_stream(), parameter) && !names_a_call(ty))
}

fn names_a_call(bounds: &impl ToTokens) -> bool {
    let is_fn = |token: TokenTree| ["Fn", "FnMut", "FnOnce"].contains(&&*token.to_string());
    bounds.to_token_stream().into_iter().any(is_fn)
}

/// Whether an argument of this type may be a closure, of whose type the caller can say nothing.
fn is_function(ty: &Type, generics: &Generics) -> bool {
    match ty {
        Type::Reference(reference) => is_function(&reference.elem, generics),
        Type::Path(path) => {
            let is_bound_in_place = |own: &syn::TypeParam| path.path.is_ident(&own.ident) && names_a_call(&own.bounds);
            let is_bound_later = |predicate: &WherePredicate| {
                matches!(predicate, WherePredicate::Type(own)
                    if own.bounded_ty.to_token_stream().to_string() == ty.to_token_stream().to_string() && names_a_call(&own.bounds))
            };
            let mut predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            generics.type_params().any(is_bound_in_place) || predicates.any(is_bound_later)
        }
        other => names_a_call(other),
    }
}

/// A call on the runtime's `Device` that says which types a method call must have to mean this instance.
/// With `is_exact` all of them count, and else those that depend on the function's own parameters.
pub fn key(signature: &Signature, subject: &Subject, is_exact: bool) -> TokenStream {
    let generics = &signature.generics;
    let (inputs, output) = (argument_types(signature), result_type(signature));
    let slots = subject.slots();
    if !parameters(generics).all(|parameter| settles_in(signature, parameter)) || slots.len() != signature.inputs.len()
    {
        return quote!(.found_only_by_path());
    }
    let counts = |ty: &Type| {
        is_exact
            || is_anonymous(ty)
            || parameters(generics).any(|own| crate::translate::mentions(ty.to_token_stream(), own))
    };
    let arguments = inputs.iter().zip(&slots[slots.len() - inputs.len()..]).map(|(ty, slot)| match ty {
        _ if is_function(ty, generics) => quote!(#slot.or_a_closure()),
        _ if counts(ty) => quote!(#slot.exactly()),
        _ => quote!(__offload::Wanted::Any),
    });
    let result = output.filter(|ty| counts(ty));
    let result = result.map_or(quote!(__offload::Wanted::Any), |ty| quote!(__offload::Slot::<#ty>::new().exactly()));
    quote!(.keyed(::std::vec![#(#arguments),*], #result))
}
