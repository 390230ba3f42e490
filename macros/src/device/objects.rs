//! Gives each method of a trait a twin, by which the runtime learns the type behind a trait object.

use super::instances::{has_type_parameters, is_anonymous};
use super::{Settings, allowances};
use crate::translate::identifier_of;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, ItemTrait, TraitItem, TraitItemFn};

/// The members to add to the trait, and the item to put beside it.
pub(super) fn twins(interface: &ItemTrait, Settings { library, .. }: &Settings) -> Option<(TokenStream, TokenStream)> {
    let (name, (_, arguments, _)) = (&interface.ident, interface.generics.split_for_impl());
    let (marker, allowances) = (format_ident!("__OffloadOf{}", name.unraw()), allowances());
    let parameters: Vec<TokenStream> = interface.generics.params.iter().map(as_type).collect::<Option<_>>()?;
    let twin = |(number, method): (usize, &TraitItemFn)| {
        let is_mutable = method.sig.receiver().is_some_and(|receiver| receiver.mutability.is_some());
        let (method, twin) = (&method.sig.ident, identifier_of(&method.sig.ident.unraw().to_string()));
        quote! {
            #[doc(hidden)]
            #[allow(deprecated)]
            #allowances
            fn #twin(&self) -> #library::__private::Identified<(#marker, [(); #number], #(#parameters),*), #is_mutable> {
                // SAFETY: the number is that of this method.
                unsafe { #library::__private::Identified::of(self, &<Self as #name #arguments>::#method) }
            }
        }
    };
    let methods =
        interface.items.iter().filter_map(|item| if let TraitItem::Fn(own) = item { Some(own) } else { None });
    let members: TokenStream = methods.filter(|method| is_dispatched(method)).enumerate().map(twin).collect();
    let visibility = &interface.vis;
    (!members.is_empty()).then(|| (members, quote!(#[doc(hidden)] #allowances #visibility enum #marker {})))
}

/// A type that differs whenever the argument for this parameter does.
fn as_type(parameter: &GenericParam) -> Option<TokenStream> {
    match parameter {
        GenericParam::Lifetime(_) => Some(quote!(())),
        GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(*const #ident)),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
            (ty.to_token_stream().to_string() == "usize").then(|| quote!([(); #ident]))
        }
    }
}

/// Whether every trait object has the method, and calls it through a reference.
fn is_dispatched(TraitItemFn { attrs, sig, .. }: &TraitItemFn) -> bool {
    let is_generic = has_type_parameters(&sig.generics) || sig.generics.where_clause.is_some() || is_anonymous(sig);
    sig.receiver().is_some_and(|receiver| receiver.reference.is_some())
        && !is_generic
        && sig.asyncness.is_none()
        && !super::impl_block::is_conditional(attrs)
}
