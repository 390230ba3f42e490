//! `#[device]`: registers a descriptor for each function, beside the untouched item.

mod description;

use description::description;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{AngleBracketedGenericArguments as Arguments, Generics, ImplItem, Item, Signature, Token};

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
    let body = description(signature, &function.block, quote!(#name::<#(#types),*>), quote!(__offload::Called::ByPath));
    let instances = instances(&signature.generics, settings);
    quote! {
        fn __describe #parameters() -> __offload::Device #bounds { #body }
        #(__offload::inventory::submit! { __offload::Registered(__describe::<#instances>) })*
    }
}

fn impl_block(mut block: syn::ItemImpl, settings: &Settings) -> TokenStream {
    let interface = block.trait_.as_ref().map(|(_, path, _)| path.clone());
    if let Some(interface) = &interface {
        let own = block
            .items
            .iter()
            .filter_map(|item| if let ImplItem::Type(ty) = item { Some(ty.ident.clone()) } else { None });
        QualifyAssociated { interface, own: own.collect() }.visit_item_impl_mut(&mut block);
    }
    let (mut declarations, mut definitions, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for item in &block.items {
        let ImplItem::Fn(function) = item else { continue };
        let (signature, name) = (&function.sig, &function.sig.ident);
        let is_conditional = function.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
        if is_conditional || !is_ordinary(signature) || has_type_parameters(&signature.generics) {
            continue;
        }
        let item = match &interface {
            Some(interface) => quote!(<Self as #interface>::#name),
            None if settings.is_mirror && is_operator(name) => quote!(()),
            None => quote!(Self::#name),
        };
        let is_generic_trait = |path: &syn::Path| path.segments.iter().any(|segment| !segment.arguments.is_none());
        let called = match &interface {
            _ if settings.is_mirror => quote!(__offload::Called::Mirror),
            _ if signature.receiver().is_none() => quote!(__offload::Called::ByPath),
            // A path finds an inherent method before a trait's, as a method call does.
            Some(interface) if !is_generic_trait(interface) && !is_operator(name) => {
                quote!(__offload::Called::method_if(&#item, &Self::#name))
            }
            Some(_) => quote!(__offload::Called::ByPath),
            None => quote!(__offload::Called::AsMethod),
        };
        let (describe, generics) = (format_ident!("__describe{}", names.len()), &signature.generics);
        let (body, bounds) = (description(signature, &function.block, item, called), &generics.where_clause);
        declarations.push(quote!(fn #describe #generics() -> __offload::Device #bounds;));
        definitions.push(quote!(fn #describe #generics() -> __offload::Device #bounds { #body }));
        names.push(describe);
    }
    // The trait takes the block's parameters, so that an instance can be named from outside.
    let (own_type, (parameters, arguments, bounds)) = (&block.self_ty, block.generics.split_for_impl());
    let bare: Vec<TokenStream> = block.generics.params.iter().map(bare_parameter).collect();
    let lifetimes = block.generics.lifetimes().map(|_| quote!('static,)).collect::<TokenStream>();
    let submissions = instances(&block.generics, settings).into_iter().flat_map(|types| {
        let arguments = quote!(<#lifetimes #types>);
        names.iter().map(move |name| {
            let describe = quote!(<__Own #arguments as __Describe #arguments>::#name);
            quote!(__offload::inventory::submit! { __offload::Registered(#describe) })
        })
    });
    quote! {
        type __Own<#(#bare),*> = #own_type;
        trait __Describe<#(#bare),*> { #(#declarations)* }
        impl #parameters __Describe #arguments for #own_type #bounds { #(#definitions)* }
        #(#submissions)*
    }
}

fn bare_parameter(parameter: &syn::GenericParam) -> TokenStream {
    match parameter {
        syn::GenericParam::Lifetime(lifetime) => lifetime.lifetime.to_token_stream(),
        syn::GenericParam::Type(ty) => ty.ident.to_token_stream(),
        syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
    }
}

/// Whether the name may be that of an operator's method, of which a type often has several.
fn is_operator(name: &Ident) -> bool {
    let name = name.to_string();
    "add sub mul div rem neg not bitand bitor bitxor shl shr index eq"
        .split(' ')
        .any(|operator| name.strip_prefix(operator).is_some_and(|rest| ["", "_assign", "_mut"].contains(&rest)))
}

/// Rewrites `Self::Output`, which means nothing outside its trait's `impl`.
struct QualifyAssociated<'a> {
    interface: &'a syn::Path,
    own: Vec<Ident>,
}

impl VisitMut for QualifyAssociated<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        if let [first, last] = ty.path.segments.iter().collect::<Vec<_>>()[..]
            && first.ident == "Self"
            && self.own.contains(&last.ident)
        {
            let interface = self.interface;
            *ty = syn::parse_quote!(<Self as #interface>::#last);
        }
    }
}
