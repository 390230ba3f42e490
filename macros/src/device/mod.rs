//! `#[device]`: registers a descriptor for each function.
//!
//! That of a plain function, or of a listed instance, stands beside the untouched item. Any other generic function
//! enrols each of its instances by a statement in its body, which does nothing when it runs.

pub mod description;
mod generic_traits;
mod impl_block;
mod instances;
mod objects;
mod origin;
mod spelling;
mod splicing;

use crate::translate::any_word;
use description::{Identity, Subject};
use impl_block::{enrolments_of_trait, impl_block};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{AngleBracketedGenericArguments as Arguments, Attribute, Generics, ImplItem, Item, Token, TraitItem};

const MAX_DEPTH: usize = 64;

/// What stands in the attribute's parentheses, and where the attribute comes from.
pub struct Settings {
    /// The block restates the methods and operators of another crate's type.
    is_mirror: bool,
    instances: Vec<Arguments>,
    depth: Option<usize>,
    library: TokenStream,
}

impl Settings {
    pub fn new(library: TokenStream) -> Self {
        Self { is_mirror: false, instances: Vec::new(), depth: None, library }
    }

    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut settings = Self::new(quote!(::offload));
        while !input.is_empty() {
            if input.peek(syn::Ident) {
                let name: syn::Ident = input.parse()?;
                if name != "depth" {
                    return Err(syn::Error::new(name.span(), "expected `depth = …`, or arguments such as `<f32>`"));
                }
                input.parse::<Token![=]>()?;
                let depth: syn::LitInt = input.parse()?;
                let too_deep = || syn::Error::new(depth.span(), format!("the depth may be at most {MAX_DEPTH}"));
                settings.depth =
                    Some(Some(depth.base10_parse()?).filter(|&depth| depth <= MAX_DEPTH).ok_or_else(too_deep)?);
            } else {
                settings.instances.push(input.parse()?);
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(settings)
    }

    /// The type and const arguments of each instance that is registered beside the item.
    fn listed(&self, generics: &Generics) -> Vec<TokenStream> {
        match instances::has_type_parameters(generics) {
            true => self.instances.iter().map(|arguments| arguments.args.to_token_stream()).collect(),
            false => vec![quote!()],
        }
    }
}

pub fn expand(arguments: TokenStream, item: TokenStream, is_mirror: bool) -> syn::Result<TokenStream> {
    let settings = Settings { is_mirror, ..Settings::parse.parse2(arguments)? };
    Ok(match syn::parse2(item.clone()) {
        Ok(Item::Fn(function))
            if function.sig.receiver().is_none() && !any_word(item.clone(), &|word| word == "Self") =>
        {
            free_function(&function, item, &settings)
        }
        Ok(Item::Impl(block)) => {
            let (registrations, enrolments) = impl_block(block, &settings);
            // A mirror is no Rust item: it may restate inherent methods, and several operators of one name.
            let kept = (!is_mirror).then(|| splicing::into_bodies::<ImplItem>(item, enrolments));
            kept.into_iter().chain([beside(&registrations, &settings)]).collect()
        }
        Ok(Item::Trait(interface)) => {
            let enrolled = splicing::into_bodies::<TraitItem>(item, enrolments_of_trait(&interface, &settings));
            let registration = generic_traits::registration(&interface).map(|own| beside(&own, &settings));
            match objects::twins(&interface, &settings) {
                Some((twins, marker)) => {
                    let members = splicing::after_members::<TraitItem>(enrolled, &twins);
                    quote!(#members #marker #registration)
                }
                None => quote!(#enrolled #registration),
            }
        }
        Ok(Item::Mod(module)) if module.content.is_some() => splicing::edit_members(item, |member: &Item, tokens| {
            let attribute = attribute_for(member, &settings);
            quote!(#attribute #tokens)
        }),
        Ok(other) => {
            let places = "`device` belongs on a free function, a whole `impl` block, a trait or a `mod` with braces";
            return Err(syn::Error::new_spanned(other, places));
        }
        // rustc explains it better.
        Err(_) => item,
    })
}

/// What an item of a `#[device] mod` gets, unless it has that already.
fn attribute_for(item: &Item, settings: &Settings) -> Option<TokenStream> {
    let lacks = |attributes: &[Attribute], word: &str| {
        !attributes.iter().any(|attribute| any_word(attribute.meta.to_token_stream(), &|own| own == word))
    };
    let depth = settings.depth.map(|depth| quote!((depth = #depth)));
    match item {
        Item::Fn(syn::ItemFn { attrs, .. })
        | Item::Impl(syn::ItemImpl { attrs, .. })
        | Item::Trait(syn::ItemTrait { attrs, .. })
        | Item::Mod(syn::ItemMod { attrs, content: Some(_), .. }) => {
            (lacks(attrs, "device") && lacks(attrs, "test")).then(|| quote!(#[::offload::device #depth]))
        }
        Item::Struct(own) if own.fields.iter().any(crate::element::is_unsized) => None,
        Item::Struct(syn::ItemStruct { attrs, .. }) | Item::Enum(syn::ItemEnum { attrs, .. }) => {
            lacks(attrs, "Element").then(|| quote!(#[derive(::offload::Element)]))
        }
        _ => None,
    }
}

fn allowances() -> TokenStream {
    quote!(#[allow(unused, unexpected_cfgs, dangerous_implicit_autorefs, clippy::all, clippy::pedantic, non_snake_case)])
}

fn beside(registrations: &TokenStream, Settings { library, .. }: &Settings) -> TokenStream {
    let allowances = allowances();
    quote! {
        #allowances
        const _: () = {
            use #library::__private as __offload;
            #registrations
        };
    }
}

/// `item` is the function as it was written.
pub fn free_function(function: &syn::ItemFn, item: TokenStream, settings: &Settings) -> TokenStream {
    let signature = &function.sig;
    let Some(subject) = Subject::of_function(signature, &function.block, settings) else { return item };
    let (name, (parameters, _, bounds)) = (&signature.ident, signature.generics.split_for_impl());
    let identity = Identity::of_path(instances::item(quote!(#name), signature, &subject));
    let listed = settings.listed(&signature.generics);
    if listed.is_empty() || subject.has_anonymous_types() {
        return splicing::into_body(item, &subject.enrolment(&identity));
    }
    let needs_features = function.attrs.iter().any(|attribute| attribute.path().is_ident("target_feature"));
    let is_plain = signature.generics.params.is_empty() && !needs_features;
    let body =
        subject.description(&Identity { details: is_plain.then(|| subject.pointer(name)).flatten(), ..identity });
    let registrations = quote! {
        fn __describe #parameters() -> __offload::Device #bounds { #body }
        #(__offload::inventory::submit! { __offload::Registered(__describe::<#listed>) })*
    };
    [item, beside(&registrations, settings)].into_iter().collect()
}
