//! `#[derive(Element)]`: describes a struct's layout to the runtime.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Member, parse_quote};

pub fn derive(item: &DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        return Err(syn::Error::new_spanned(&item.ident, "`Element` can be derived for structs only"));
    };
    let private = quote!(::offload::__private);
    let mut generics = item.generics.clone();
    let mut fields = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let (ty, name) = (&field.ty, member_name(&member));
        generics.make_where_clause().predicates.push(parse_quote!(#ty: #private::Shape<#private::Full>));
        fields.push(quote!(#private::field::<#private::Full, #ty>(#name, ::core::mem::offset_of!(Self, #member))));
    }
    let name = &item.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        // SAFETY: the offsets and types are the compiler's own.
        unsafe impl #parameters #private::Shape<#private::Full> for #name #arguments #bounds {
            fn describe() -> #private::Type {
                #private::record::<Self>(::std::vec![#(#fields),*])
            }
        }
    })
}

/// A field's name as descriptors spell it.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}
