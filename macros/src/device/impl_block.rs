//! Registers the functions of an `impl` block, through a trait of the expansion's that has one function for each.

use super::Settings;
use super::description::{Identity, Subject};
use super::generic_traits::{can_be_matched, is_reference};
use super::instances::{self, has_type_parameters};
use super::origin::{has_rival, shadow_tests};
use super::spelling::{name_elided_lifetimes, qualify_associated_types};
use crate::translate::twin_of;
use offload_descriptor::methods::is_operator;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, GenericParam, ImplItem, ImplItemFn, ItemImpl, ItemTrait, Path, Signature, TraitItem};

/// How a method call can find a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Path,
    Inherent,
    Trait,
    GenericTrait,
    UnclearTrait,
    Mirror,
}

/// What stands beside the block, and for each member the statement that enrols it, if it needs one.
pub(super) fn impl_block(block: ItemImpl, settings: &Settings) -> (TokenStream, Vec<Option<TokenStream>>) {
    let interface = block.trait_.as_ref().map(|(_, path, _)| path);
    let is_unlisted = settings.listed(&block.generics).is_empty();
    let enrolment = |item: &ImplItem| {
        let (function, subject) = describable(item, settings)?;
        (is_unlisted || is_generic(&function.sig, &subject)).then(|| {
            enrolment(&function.sig, &subject, interface, origin(&function.sig, interface, Some(&block), settings))
        })
    };
    let enrolments = block.items.iter().map(enrolment).collect();
    (registrations(block, settings), enrolments)
}

/// For each member of a trait, the statement that enrols it if it is a function with a body.
pub(super) fn enrolments_of_trait(interface: &ItemTrait, settings: &Settings) -> Vec<Option<TokenStream>> {
    let (name, (_, arguments, _)) = (&interface.ident, interface.generics.split_for_impl());
    let path: Path = syn::parse_quote!(#name #arguments);
    let enrolment = |item: &TraitItem| {
        let TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(block), .. }) = item else { return None };
        let subject = Subject::of_function(sig, block, settings).filter(|_| !is_conditional(attrs))?;
        Some(enrolment(sig, &subject, Some(&path), origin(sig, Some(&path), None, settings)))
    };
    interface.items.iter().map(enrolment).collect()
}

fn is_generic(signature: &Signature, subject: &Subject) -> bool {
    has_type_parameters(&signature.generics) || subject.has_anonymous_types()
}

fn enrolment(signature: &Signature, subject: &Subject, interface: Option<&Path>, origin: Origin) -> TokenStream {
    let name = &signature.ident;
    let by_lone_name = instances::item(quote!(Self::#name), signature, subject);
    let item = interface
        .map_or(by_lone_name.clone(), |own| instances::item(quote!(<Self as #own>::#name), signature, subject));
    let details =
        details(signature, subject, interface.is_some(), origin, is_generic(signature, subject).then_some(false));
    let may_deref = quote!({
        use __offload::Lacks as _;
        __offload::Implements::<Self, ()>::Deref && !__offload::Implements::<Self, ()>::Classified
    });
    let origin = match origin {
        Origin::Trait => quote!(__offload::trait_origin(&#by_lone_name, &#item, #may_deref)),
        // The lone name leaves the trait's arguments open.
        Origin::GenericTrait => quote!({
            let (__lone, __item) = (#by_lone_name, __offload::Slot::new());
            __item.see(&#item);
            if false {
                __offload::never();
                __offload::tie(__item, __lone).if_alike();
            }
            __offload::with_parameters(__offload::trait_origin(&__lone, &#item, #may_deref))
        }),
        known => known.expression(),
    };
    subject.enrolment(&Identity { item, origin, details })
}

/// How calls find a function of a block. `key` is there if they must have certain types, and says whether all count.
fn details(
    signature: &Signature,
    subject: &Subject,
    is_of_trait: bool,
    origin: Origin,
    key: Option<bool>,
) -> Option<TokenStream> {
    let is_of_generic_trait = origin == Origin::GenericTrait;
    let as_method = signature.receiver().map(|receiver| {
        // A call comes to an `impl` for a reference only if the type itself has none, whatever the trait's arguments.
        let may_be_passed_over = is_of_generic_trait && receiver.reference.is_none();
        let has_rival = if may_be_passed_over { quote!(true) } else { has_rival(signature, is_of_trait) };
        let ty = &receiver.ty;
        quote!(.taking::<#ty>(#has_rival))
    });
    // `into`, `sum` and `product` find these by their types.
    let is_conversion = is_of_trait && ["from", "sum", "product"].iter().any(|name| signature.ident == name);
    let key = if is_conversion || is_of_generic_trait { Some(true) } else { key.filter(|_| as_method.is_some()) };
    let key = key.map(|is_exact| instances::key(signature, subject, is_exact));
    Some(quote!(#as_method #key))
}

impl Origin {
    /// For a trait's method that nothing can hide, or for any other.
    fn expression(self) -> TokenStream {
        match self {
            Self::Trait => quote!(__offload::Origin::Trait { is_shadowed: false }),
            Self::Path => quote!(__offload::Origin::Path),
            Self::Inherent => quote!(__offload::Origin::Inherent),
            Self::GenericTrait | Self::UnclearTrait => quote!(__offload::Origin::UnclearTrait),
            Self::Mirror => quote!(__offload::Origin::Mirror),
        }
    }
}

fn registrations(mut block: ItemImpl, settings: &Settings) -> TokenStream {
    name_elided_lifetimes(&mut block);
    let needs_supertrait = qualify_associated_types(&mut block);
    let interface = block.trait_.as_ref().map(|(_, path, _)| path);
    let instances = settings.listed(&block.generics);
    let all: Vec<(&ImplItemFn, Subject)> = block.items.iter().filter_map(|item| describable(item, settings)).collect();
    let listed: Vec<_> =
        all.iter().filter(|(function, subject)| !instances.is_empty() && !is_generic(&function.sig, subject)).collect();
    let functions: Vec<(&ImplItemFn, Origin)> = listed
        .iter()
        .map(|(function, _)| (*function, origin(&function.sig, interface, Some(&block), settings)))
        .collect();
    let describer = |(at, (function, subject)): (usize, &&(&ImplItemFn, Subject))| {
        describer(at, &function.sig, subject, interface, functions[at].1, settings)
    };
    let (declarations, definitions): (Vec<_>, Vec<_>) = listed.iter().enumerate().map(describer).unzip();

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
    let is_inherent =
        |function: &&ImplItemFn| origin(&function.sig, interface, Some(&block), settings) == Origin::Inherent;
    let twins: Vec<TokenStream> = all.iter().map(|(function, _)| *function).filter(is_inherent).map(twin).collect();
    let twins = (!twins.is_empty()).then(|| quote!(impl #parameters #own_type #bounds { #(#twins)* }));
    let lifetimes = block.generics.lifetimes().map(|_| quote!('static,)).collect::<TokenStream>();
    if functions.is_empty() {
        return quote!(#twins);
    }
    let is_for_reference = is_reference(own_type);
    let submissions =
        instances.iter().map(|types| submissions(&quote!(<#lifetimes #types>), is_for_reference, &functions, settings));
    quote! {
        type __Own<#(#aliased),*> = <__offload::Naming<#own_type, (#(*const #types,)*)> as __offload::Names>::Named;
        trait __Describe #header { #(#declarations)* }
        impl #parameters __Describe #arguments for #own_type #bounds { #(#definitions)* }
        #twins
        #(#submissions)*
    }
}

pub(super) fn is_conditional(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg"))
}

fn describable<'a>(item: &'a ImplItem, settings: &'a Settings) -> Option<(&'a ImplItemFn, Subject<'a>)> {
    let ImplItem::Fn(function) = item else { return None };
    let subject = Subject::of_function(&function.sig, &function.block, settings)?;
    (!is_conditional(&function.attrs)).then_some((function, subject))
}

fn origin(signature: &Signature, interface: Option<&Path>, block: Option<&ItemImpl>, settings: &Settings) -> Origin {
    let has_arguments = |path: &Path| path.segments.iter().any(|segment| !segment.arguments.is_none());
    let name = signature.ident.to_string();
    // The trait of a binary operator has a parameter even where the `impl` does not write it.
    let has_operand = signature.inputs.len() > 1 && is_operator(&name);
    match interface {
        None if settings.is_mirror => Origin::Mirror,
        _ if signature.receiver().is_none() => Origin::Path,
        Some(_) if settings.is_mirror => Origin::Trait,
        Some(interface) if has_arguments(interface) || has_operand => {
            if can_be_matched(signature, interface, block) {
                Origin::GenericTrait
            } else {
                Origin::UnclearTrait
            }
        }
        Some(_) => Origin::Trait,
        None => Origin::Inherent,
    }
}

fn describer_name(at: usize) -> Ident {
    format_ident!("__describe{at}")
}

/// The declaration and the definition of the function that describes another.
fn describer(
    at: usize,
    signature: &Signature,
    subject: &Subject,
    interface: Option<&Path>,
    origin: Origin,
    settings: &Settings,
) -> (TokenStream, TokenStream) {
    let name = &signature.ident;
    let details = details(
        signature,
        subject,
        interface.is_some(),
        origin,
        interface.filter(|_| settings.is_mirror).map(|_| true),
    );
    let (item, details) = match interface {
        // A mirror restates one instance of a function that may be generic, or one of several operators of one name.
        Some(interface) if settings.is_mirror => (subject.fitting(&quote!(<Self as #interface>::#name)), details),
        None if settings.is_mirror && is_operator(&name.to_string()) => (quote!(()), None),
        None if settings.is_mirror => (subject.fitting(&quote!(Self::#name)), details),
        Some(interface) => (quote!(<Self as #interface>::#name), details),
        None => (quote!(Self::#name), details),
    };
    let body = subject.description(&Identity { item, origin: quote!(__origin), details });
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
    // Nothing would tell the twin its type arguments.
    let generics = Some(&function.sig.generics).filter(|generics| !has_type_parameters(generics));
    let bounds = generics.map(|generics| &generics.where_clause);
    quote! {
        #[doc(hidden)]
        #visibility fn #name #generics(&self) -> __offload::Inherent #bounds { __offload::Inherent }
    }
}

/// Registers each function for one instance of the block.
fn submissions(
    arguments: &TokenStream,
    is_for_reference: bool,
    functions: &[(&ImplItemFn, Origin)],
    settings: &Settings,
) -> TokenStream {
    let may_be_hidden = |origin: Origin| matches!(origin, Origin::Trait | Origin::GenericTrait) && !settings.is_mirror;
    let of_traits = functions.iter().filter(|(_, origin)| may_be_hidden(*origin));
    // What hides the method of a reference is a method of the type behind it.
    let searched = match is_for_reference && functions.iter().any(|(_, origin)| *origin == Origin::GenericTrait) {
        true => quote!(<__Own #arguments as ::core::ops::Deref>::Target),
        false => quote!(__Own #arguments),
    };
    let tests = shadow_tests(&searched, of_traits.map(|(function, _)| &function.sig.ident).collect());
    let submissions = functions.iter().enumerate().map(|(at, (function, origin))| {
        let (describe, name) = (describer_name(at), &function.sig.ident);
        let origin = match origin {
            Origin::GenericTrait => quote!(__offload::with_parameters(__offload_shadows::#name())),
            _ if may_be_hidden(*origin) => quote!(__offload_shadows::#name()),
            _ => origin.expression(),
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
