//! `#[derive(Element)]`: describes the layout of a struct or an enum to the runtime.

use crate::source_file;
use crate::translate::{member_name, mentions};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DataEnum, DataStruct, DeriveInput, Fields, Generics, Type, Visibility, parse_quote};

pub fn derive(item: &DeriveInput) -> syn::Result<TokenStream> {
    let (layout, fields): (_, Vec<&syn::Field>) = match &item.data {
        Data::Struct(data) => (struct_layout(data), data.fields.iter().collect()),
        Data::Enum(data) if data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit)) => {
            (enum_layout(data, &item.attrs), Vec::new())
        }
        Data::Enum(data) => (layout_of_variants(data), data.variants.iter().flat_map(|own| &own.fields).collect()),
        Data::Union(data) => {
            return Err(syn::Error::new(data.union_token.span, "`Element` cannot be derived for a union"));
        }
    };
    if let Some(field) = fields.iter().find(|field| is_unsized(field)) {
        let message = "`Element` cannot be derived for a type without a size; give the region the slice inside it";
        return Err(syn::Error::new_spanned(&field.ty, message));
    }
    let (name, derived, (_, arguments, _)) = (&item.ident, derived_traits(item), item.generics.split_for_impl());
    let shape = |generics: &Generics, level: TokenStream| {
        let (parameters, _, bounds) = generics.split_for_impl();
        quote! {
            // SAFETY: the offsets, types and values are the compiler's own.
            unsafe impl #parameters __offload::Shape<#level> for #name #arguments #bounds {
                fn layout() -> __offload::Layout {
                    #[allow(unused_imports)]
                    use __offload::Lacks as _;
                    __offload::unless_inside_itself::<Self>(|| #layout.deriving(#derived))
                }
            }
        }
    };
    let whole = shape(&with_known_fields(item, &fields), quote!(__offload::Full));
    // Generic code sees a generic type down to its parameters, and looks up any other by its identity.
    let for_generic_code = if item.generics.params.len() > item.generics.lifetimes().count() {
        let mut generics = item.generics.clone();
        generics.params.push(parse_quote!(__Level));
        shape(&generics, quote!(__offload::Above<__Level>))
    } else {
        let lifetimes = item.generics.lifetimes().map(|_| quote!('static));
        let layout = quote!(<#name<#(#lifetimes),*> as __offload::Shape<__offload::Full>>::layout);
        quote!(__offload::inventory::submit! { __offload::RegisteredType(#layout) })
    };
    Ok(quote! {
        #[allow(unexpected_cfgs)]
        const _: () = {
            use ::offload::__private as __offload;
            #whole
            #for_generic_code
        };
    })
}

/// As far as the spelling of its type shows.
pub fn is_unsized(field: &syn::Field) -> bool {
    matches!(field.ty, Type::Slice(_) | Type::TraitObject(_)) || field.ty.to_token_stream().to_string() == "str"
}

/// The item's generics, with a bound for each field whose type depends on them.
fn with_known_fields(item: &DeriveInput, fields: &[&syn::Field]) -> Generics {
    let mut generics = item.generics.clone();
    for ty in fields.iter().map(|field| &field.ty) {
        let names = |name| mentions(ty.to_token_stream(), name);
        let is_recursive = names(&item.ident) || words(ty.to_token_stream()).contains(&"Self".into());
        if item.generics.type_params().any(|parameter| names(&parameter.ident)) && !is_recursive {
            generics.make_where_clause().predicates.push(parse_quote!(#ty: __offload::Shape<__offload::Full>));
        }
    }
    generics
}

/// An expression for the runtime's `Derived`.
fn derived_traits(item: &DeriveInput) -> TokenStream {
    let derives = source_file::derives(&item.ident);
    let [clone, equality, order, total_order, default] =
        ["Clone", "PartialEq", "PartialOrd", "Ord", "Default"].map(|name| derives.contains(name));
    let is_default = |variant: &syn::Variant| variant.attrs.iter().any(|own| own.path().is_ident("default"));
    let variant = if let Data::Enum(data) = &item.data { data.variants.iter().position(is_default) } else { Some(0) };
    let default = variant.filter(|_| default).map_or(quote!(None), |variant| quote!(Some(#variant)));
    quote!(__offload::Derived {
        clone: #clone,
        equality: #equality,
        order: #order,
        total_order: #total_order,
        default: ::core::option::Option::#default,
        destructor: __offload::Implements::<Self, ()>::Drop,
    })
}

/// An expression whose methods know the type as far down as this code can see it.
fn described(ty: &Type) -> TokenStream {
    quote!(({
        let __described = __offload::Described::<#ty, _>::new();
        __described.at(__described.probe().level());
        __described
    }))
}

fn struct_layout(data: &DataStruct) -> TokenStream {
    let fields = data.fields.iter().zip(data.fields.members()).map(|(field, member)| {
        let (described, name) = (described(&field.ty), member_name(&member));
        quote!(#described.at_offset(#name, ::core::mem::offset_of!(Self, #member)))
    });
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
        __offload::record::<Self>(::std::vec![#(#fields),*], __offload::Copies::<Self, 0>::ASK.is_copy()) #constructor
            .dereferencing(__offload::Implements::<Self, ()>::Deref, &[#(#private_fields),*])
    }
}

/// For an enum with fields, whose layout rustc does not tell. The runtime takes values apart and makes them by closures.
fn layout_of_variants(data: &DataEnum) -> TokenStream {
    let (mut names, mut tags, mut payloads, mut makers, mut constructors) = (vec![], vec![], vec![], vec![], vec![]);
    for (number, variant) in data.variants.iter().enumerate() {
        let (ident, name, members) = (&variant.ident, variant.ident.unraw().to_string(), variant.fields.members());
        for (field, member) in variant.fields.iter().zip(variant.fields.members()) {
            let (described, name) = (described(&field.ty), format!("{name}.{}", member_name(&member)));
            payloads.push(quote!(#described.in_variant::<Self>(#name, #number, |__whole| match __whole {
                Self::#ident { #member: __field, .. } => ::core::option::Option::Some(__field),
                #[allow(unreachable_patterns)]
                _ => ::core::option::Option::None,
            })));
        }
        tags.push(quote!(Self::#ident { .. } => &(#number as u32)));
        makers.push(quote!(#number => Self::#ident { #(#members: __parts.take()),* }));
        if matches!(variant.fields, Fields::Unnamed(_)) {
            constructors.push(quote!(.variant_made_by(#number, &Self::#ident)));
        }
        names.push(name);
    }
    quote! {
        // SAFETY: these are all the variants and all their fields, in order.
        (unsafe {
            __offload::variants::<Self>(
                &[#(#names),*],
                |__whole| match __whole { #(#tags),* },
                ::std::vec![#(#payloads),*],
                |__variant, __parts, __room| {
                    __room.cast::<Self>().write(match __variant { #(#makers,)* _ => __offload::never() })
                },
                __offload::Copies::<Self, 0>::ASK.is_copy(),
            )
        }) #(#constructors)*
    }
}

fn enum_layout(data: &DataEnum, attributes: &[Attribute]) -> TokenStream {
    let variants = data.variants.iter().map(|variant| {
        let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
        quote!((#name, Self::#ident, Self::#ident as i128))
    });
    let tag_bytes = tag_bytes(attributes);
    quote! {
        // SAFETY: these are all the variants, none has a field, and only a raised alignment pads the tag.
        (unsafe {
            __offload::enumeration::<Self>(
                &[#(#variants),*],
                #tag_bytes,
                __offload::Copies::<Self, 0>::ASK.is_copy(),
                __offload::Compares::<Self, 0>::ASK.equality(),
            )
        })
    }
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
