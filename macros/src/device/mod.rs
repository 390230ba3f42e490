//! `#[device]`: registers a descriptor for each function, beside the untouched item.

mod description;
mod impl_block;
mod origin;
mod spelling;

use description::{Identity, description};
use impl_block::impl_block;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{AngleBracketedGenericArguments as Arguments, Generics, Item, Signature, Token};

struct Settings {
    /// The block restates the methods and operators of another crate's type.
    is_mirror: bool,
    /// What stands in the attribute's parentheses.
    instances: Vec<Arguments>,
}

pub fn expand(instances: TokenStream, item: TokenStream, is_mirror: bool) -> syn::Result<TokenStream> {
    let instances = Punctuated::<Arguments, Token![,]>::parse_terminated.parse2(instances)?.into_iter().collect();
    let settings = Settings { is_mirror, instances };
    // A mirror is no Rust item: it may restate inherent methods, and several operators of one name.
    let kept = (!is_mirror).then(|| item.clone());
    let registrations = match syn::parse2(item.clone()) {
        Ok(Item::Fn(function)) if function.sig.receiver().is_none() && !mentions_own_type(item) => {
            free_function(&function, &settings)
        }
        Ok(Item::Impl(block)) => impl_block(block, &settings),
        Ok(other) => {
            return Err(syn::Error::new_spanned(other, "`device` belongs on a free function or a whole `impl` block"));
        }
        // rustc explains it better.
        Err(_) => quote!(),
    };
    Ok(quote! {
        #kept
        #[allow(unused, unexpected_cfgs, clippy::all, clippy::pedantic, non_snake_case)]
        const _: () = {
            use ::offload::__private as __offload;
            #registrations
        };
    })
}

fn mentions_own_type(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions_own_type(group.stream()),
        other => other.to_string() == "Self",
    })
}

fn has_type_parameters(generics: &Generics) -> bool {
    generics.params.len() > generics.lifetimes().count()
}

/// The type and const arguments of each instance.
fn instances(generics: &Generics, settings: &Settings) -> Vec<TokenStream> {
    match has_type_parameters(generics) {
        true => settings.instances.iter().map(|arguments| arguments.args.to_token_stream()).collect(),
        false => vec![quote!()],
    }
}

/// Whether a function can be named and copied at all.
fn is_ordinary(signature: &Signature) -> bool {
    let has_impl_type = signature.to_token_stream().to_string().contains("impl ");
    signature.unsafety.is_none() && signature.asyncness.is_none() && !has_impl_type
}

fn free_function(function: &syn::ItemFn, settings: &Settings) -> TokenStream {
    let signature = &function.sig;
    if !is_ordinary(signature) {
        return quote!();
    }
    let (name, (parameters, _, bounds)) = (&signature.ident, signature.generics.split_for_impl());
    let types = signature.generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. })
        | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident),
        syn::GenericParam::Lifetime(_) => None,
    });
    let identity =
        Identity { item: quote!(#name::<#(#types),*>), origin: quote!(__offload::Origin::Path), has_rival: None };
    let body = description(signature, &function.block, &identity);
    let instances = instances(&signature.generics, settings);
    quote! {
        fn __describe #parameters() -> __offload::Device #bounds { #body }
        #(__offload::inventory::submit! { __offload::Registered(__describe::<#instances>) })*
    }
}
