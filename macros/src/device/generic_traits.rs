//! Lets a method call find one `impl` of a trait with parameters, by the types of its arguments and of its result.

use super::instances::{has_type_parameters, is_anonymous, parameters, settles_in};
use crate::source_file;
use offload_descriptor::methods::{is_operator, operator_trait};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{ItemImpl, ItemTrait, Path, Signature, TraitItem, Type};

/// Tells the runtime for which methods those types leave only one `impl`.
pub(super) fn registration(interface: &ItemTrait) -> Option<TokenStream> {
    let (name, generics) = (interface.ident.unraw().to_string(), &interface.generics);
    // An argument could be coerced to a parameter that need not be `Sized`, and so show another type than the `impl`'s.
    let may_be_unsized =
        format!("{} {}", generics.to_token_stream(), generics.where_clause.to_token_stream()).contains('?');
    let names = interface.items.iter().filter_map(|item| match item {
        TraitItem::Fn(method) if parameters(generics).all(|parameter| settles_in(&method.sig, parameter)) => {
            Some(method.sig.ident.unraw().to_string())
        }
        _ => None,
    });
    (!generics.params.is_empty() && !may_be_unsized).then(|| {
        quote! {
            struct Neighbour;
            __offload::inventory::submit! {
                __offload::SettlingMethods {
                    neighbour: ::core::any::type_name::<Neighbour>,
                    interface: #name,
                    names: &[#(#names),*],
                }
            }
        }
    })
}

/// Whether calls may be matched with this method. `block` is `None` for a default method in the trait itself.
pub(super) fn can_be_matched(signature: &Signature, interface: &Path, block: Option<&ItemImpl>) -> bool {
    let name = signature.ident.to_string();
    let is_arithmetic =
        is_operator(&name) && !matches!(operator_trait(&name), Some("Index" | "IndexMut" | "PartialEq"));
    // A reference can be coerced to another.
    let takes_reference = interface.to_token_stream().to_string().contains('&');
    (is_arithmetic || !(is_operator(&name) || takes_reference))
        && !has_type_parameters(&signature.generics)
        && !is_anonymous(signature)
        && block.is_none_or(|block| can_name_a_namesake(signature, block))
}

/// The expansion must ask whether an inherent method hides the trait's, and that would not compile for a generic one.
fn can_name_a_namesake(signature: &Signature, block: &ItemImpl) -> bool {
    if is_reference(&block.self_ty) && has_type_parameters(&block.generics) {
        return false;
    }
    let own = if let Type::Reference(reference) = ungrouped(&block.self_ty) { &reference.elem } else { &block.self_ty };
    let Type::Path(path) = ungrouped(own) else { return false };
    path.path.segments.last().is_some_and(|ty| source_file::defines_without_generic(&ty.ident, &signature.ident))
}

pub(super) fn is_reference(ty: &Type) -> bool {
    matches!(ungrouped(ty), Type::Reference(_))
}

/// A macro wraps its fragments in invisible groups.
fn ungrouped(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { ungrouped(&group.elem) } else { ty }
}
