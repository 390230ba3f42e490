//! `#[derive(Element)]`: describes the layout of a struct or a fieldless enum to the runtime.

use crate::translate::member_name;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DataEnum, DataStruct, DeriveInput, Fields, Generics, Visibility, parse_quote};

pub fn derive(item: &DeriveInput) -> syn::Result<TokenStream> {
    let mut generics = item.generics.clone();
    let layout = match &item.data {
        Data::Struct(data) => struct_layout(data, &mut generics),
        Data::Enum(data) => enum_layout(data, &item.attrs)?,
        Data::Union(data) => {
            return Err(syn::Error::new(data.union_token.span, "`Element` cannot be derived for a union"));
        }
    };
    let name = &item.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        const _: () = {
            use ::offload::__private as __offload;

            // SAFETY: the offsets, types and values are the compiler's own.
            unsafe impl #parameters __offload::Shape<__offload::Full> for #name #arguments #bounds {
                fn layout() -> __offload::Layout {
                    #layout
                }
            }
        };
    })
}

fn struct_layout(data: &DataStruct, generics: &mut Generics) -> TokenStream {
    let mut fields = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let (ty, name) = (&field.ty, member_name(&member));
        generics.make_where_clause().predicates.push(parse_quote!(#ty: __offload::Shape<__offload::Full>));
        fields.push(quote!(__offload::field::<__offload::Full, #ty>(#name, ::core::mem::offset_of!(Self, #member))));
    }
    let constructor = matches!(data.fields, Fields::Unnamed(_)).then(|| quote!(.made_by(&Self)));
    let private_fields = data.fields.iter().zip(data.fields.members()).filter_map(|(field, member)| {
        let name = member_name(&member);
        match &field.vis {
            Visibility::Public(_) => None,
            Visibility::Restricted(scope) if scope.path.is_ident("crate") => {
                Some(quote!((#name, ::core::module_path!().split("::").next().unwrap_or_default())))
            }
            _ => Some(quote!((#name, ::core::module_path!()))),
        }
    });
    quote! {
        #[allow(unused_imports)]
        use __offload::Lacks as _;
        __offload::record::<Self>(::std::vec![#(#fields),*], __offload::Copies::<Self, 0>::ASK.is_copy()) #constructor
            .dereferencing(__offload::Implements::<Self, ()>::Deref, &[#(#private_fields),*])
    }
}

fn enum_layout(data: &DataEnum, attributes: &[Attribute]) -> syn::Result<TokenStream> {
    if let Some(variant) = data.variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit)) {
        return Err(syn::Error::new_spanned(&variant.fields, "`Element` can be derived only for enums without fields"));
    }
    let variants = data.variants.iter().map(|variant| {
        let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
        quote!((#name, Self::#ident, Self::#ident as i128))
    });
    let tag_bytes = tag_bytes(attributes);
    Ok(quote! {
        // SAFETY: these are all the variants, none has a field, and only a raised alignment pads the tag.
        unsafe {
            __offload::enumeration::<Self>(
                &[#(#variants),*],
                #tag_bytes,
                __offload::Copies::<Self, 0>::ASK.is_copy(),
                __offload::Compares::<Self, 0>::ASK.equality(),
            )
        }
    })
}

/// An expression for the width of an enum's tag. Under `repr(align)` that is known only if the `repr` names it.
fn tag_bytes(attributes: &[Attribute]) -> TokenStream {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let hints: Vec<String> =
        lists.filter(|list| list.path.is_ident("repr")).flat_map(|list| words(list.tokens.clone())).collect();
    if !hints.iter().any(|hint| hint == "align") {
        return quote!(::core::mem::size_of::<Self>());
    }
    let width = |hint: &String| match hint.strip_prefix(['u', 'i'])? {
        "size" => Some(quote!(::core::mem::size_of::<::core::primitive::usize>())),
        bits => bits.parse::<usize>().ok().map(|bits| quote!(#bits / 8)),
    };
    hints.iter().find_map(width).unwrap_or(quote!(0))
}

/// Looks into groups too, since a macro wraps its fragments in invisible ones.
fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Ident(word) => vec![word.unraw().to_string()],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}
