//! Registers the functions of an `impl` block, through a trait of the expansion's that has one function for each.

use super::description::{Identity, description};
use super::origin::{has_rival, shadow_tests};
use super::spelling::{name_elided_lifetimes, qualify_associated_types};
use super::{Settings, has_type_parameters, instances, is_ordinary};
use crate::translate::twin_of;
use offload_descriptor::methods::is_operator;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, ImplItem, ImplItemFn, ItemImpl, Path};

/// How a method call can find a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Path,
    Inherent,
    Trait,
    UnclearTrait,
    Mirror,
}

pub(super) fn impl_block(mut block: ItemImpl, settings: &Settings) -> TokenStream {
    name_elided_lifetimes(&mut block);
    let needs_supertrait = qualify_associated_types(&mut block);
    let interface = block.trait_.as_ref().map(|(_, path, _)| path);
    let functions: Vec<(&ImplItemFn, Origin)> = block
        .items
        .iter()
        .filter_map(describable)
        .map(|function| (function, origin(function, interface, settings)))
        .collect();
    let (declarations, definitions): (Vec<_>, Vec<_>) = functions
        .iter()
        .enumerate()
        .map(|(at, &(function, origin))| describer(at, function, origin, interface))
        .unzip();

    // The trait takes the block's parameters, so that an instance can be named from outside.
    let (own_type, (parameters, arguments, bounds)) = (&block.self_ty, block.generics.split_for_impl());
    let bare: Vec<TokenStream> = block.generics.params.iter().map(bare_parameter).collect();
    let header = match interface {
        Some(interface) if needs_supertrait => {
            let is_unsized = matches!(**own_type, syn::Type::Slice(_) | syn::Type::TraitObject(_));
            let sized = (!is_unsized).then(|| quote!(+ ::core::marker::Sized));
            quote!(#parameters: #interface #sized #bounds)
        }
        _ => quote!(<#(#bare),*>),
    };
    let aliased: Vec<TokenStream> = block.generics.params.iter().map(alias_parameter).collect();
    let types = block.generics.type_params().map(|parameter| &parameter.ident);
    let twins: Vec<TokenStream> = functions
        .iter()
        .filter(|(_, origin)| *origin == Origin::Inherent)
        .map(|(function, _)| twin(function))
        .collect();
    let twins = (!twins.is_empty()).then(|| quote!(impl #parameters #own_type #bounds { #(#twins)* }));
    let lifetimes = block.generics.lifetimes().map(|_| quote!('static,)).collect::<TokenStream>();
    let instances = instances(&block.generics, settings);
    let submissions = instances.iter().map(|types| submissions(&quote!(<#lifetimes #types>), &functions));
    quote! {
        type __Own<#(#aliased),*> = <__offload::Naming<#own_type, (#(*const #types,)*)> as __offload::Names>::Named;
        trait __Describe #header { #(#declarations)* }
        impl #parameters __Describe #arguments for #own_type #bounds { #(#definitions)* }
        #twins
        #(#submissions)*
    }
}

fn describable(item: &ImplItem) -> Option<&ImplItemFn> {
    let ImplItem::Fn(function) = item else { return None };
    let is_conditional = function.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
    (!is_conditional && is_ordinary(&function.sig) && !has_type_parameters(&function.sig.generics)).then_some(function)
}

fn origin(function: &ImplItemFn, interface: Option<&Path>, settings: &Settings) -> Origin {
    let has_arguments = |path: &Path| path.segments.iter().any(|segment| !segment.arguments.is_none());
    let name = function.sig.ident.to_string();
    // The trait of a binary operator has a parameter even where the `impl` does not write it.
    let has_operand = function.sig.inputs.len() > 1 && is_operator(&name);
    match interface {
        _ if settings.is_mirror => Origin::Mirror,
        _ if function.sig.receiver().is_none() => Origin::Path,
        Some(interface) if has_arguments(interface) || has_operand => Origin::UnclearTrait,
        Some(_) => Origin::Trait,
        None => Origin::Inherent,
    }
}

fn describer_name(at: usize) -> Ident {
    format_ident!("__describe{at}")
}

/// The declaration and the definition of the function that describes `function`.
fn describer(at: usize, function: &ImplItemFn, origin: Origin, interface: Option<&Path>) -> (TokenStream, TokenStream) {
    let (signature, name) = (&function.sig, &function.sig.ident);
    // A mirror may restate several operators of one name.
    let is_mirrored_operator = origin == Origin::Mirror && is_operator(&name.to_string());
    let item = match interface {
        Some(interface) => quote!(<Self as #interface>::#name),
        None if is_mirrored_operator => quote!(()),
        None => quote!(Self::#name),
    };
    let has_rival = (!is_mirrored_operator).then(|| has_rival(signature, interface.is_some()));
    let body = description(signature, &function.block, &Identity { item, origin: quote!(__origin), has_rival });
    // A trait is in scope inside its own `impl`, imported or not.
    let import = interface.map(|interface| {
        let (root, names) = (interface.leading_colon, interface.segments.iter().map(|segment| &segment.ident));
        quote!(use #root #(#names)::* as _;)
    });
    let (describe, generics, bounds) = (describer_name(at), &signature.generics, &signature.generics.where_clause);
    let head = quote!(fn #describe #generics(__origin: __offload::Origin) -> __offload::Device #bounds);
    (quote!(#head;), quote!(#head { #import #body }))
}

/// A method that a call sees exactly where it sees `function`.
fn twin(function: &ImplItemFn) -> TokenStream {
    let (visibility, name) = (&function.vis, twin_of(&function.sig.ident.unraw().to_string()));
    let (generics, bounds) = (&function.sig.generics, &function.sig.generics.where_clause);
    quote! {
        #[doc(hidden)]
        #visibility fn #name #generics(&self) -> __offload::Inherent #bounds { __offload::Inherent }
    }
}

/// Registers each function for one instance of the block.
fn submissions(arguments: &TokenStream, functions: &[(&ImplItemFn, Origin)]) -> TokenStream {
    let of_traits = functions.iter().filter(|(_, origin)| *origin == Origin::Trait);
    let tests = shadow_tests(&quote!(__Own #arguments), of_traits.map(|(function, _)| &function.sig.ident).collect());
    let submissions = functions.iter().enumerate().map(|(at, (function, origin))| {
        let (describe, name) = (describer_name(at), &function.sig.ident);
        let origin = match origin {
            Origin::Trait => quote!(__offload_shadows::#name()),
            Origin::Path => quote!(__offload::Origin::Path),
            Origin::Inherent => quote!(__offload::Origin::Inherent),
            Origin::UnclearTrait => quote!(__offload::Origin::UnclearTrait),
            Origin::Mirror => quote!(__offload::Origin::Mirror),
        };
        let describe = quote!(|| <__Own #arguments as __Describe #arguments>::#describe(#origin));
        quote!(__offload::inventory::submit! { __offload::Registered(#describe) })
    });
    quote!(const _: () = { #tests #(#submissions)* };)
}

fn alias_parameter(parameter: &GenericParam) -> TokenStream {
    match parameter {
        GenericParam::Lifetime(lifetime) => lifetime.lifetime.to_token_stream(),
        GenericParam::Type(ty) => ty.ident.to_token_stream(),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
    }
}

/// A parameter that takes any argument.
fn bare_parameter(parameter: &GenericParam) -> TokenStream {
    let name = alias_parameter(parameter);
    if matches!(parameter, GenericParam::Type(_)) { quote!(#name: ?::core::marker::Sized) } else { name }
}
