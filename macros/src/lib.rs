//! The procedural macros of offload. They turn syntax into descriptors and analyse nothing.
#![forbid(unsafe_code)]

mod block;
#[cfg(feature = "translate")]
mod closure;
#[cfg(feature = "translate")]
mod device;
#[cfg(feature = "translate")]
mod element;
#[cfg(feature = "translate")]
mod overflow;
#[cfg(feature = "translate")]
mod region;
#[cfg(feature = "translate")]
mod source_file;
#[cfg(feature = "translate")]
mod translate;

use proc_macro::TokenStream;

/// The body of `offload!`: the path of the library, a semicolon, then the user's tokens.
#[doc(hidden)]
#[cfg(feature = "translate")]
#[proc_macro]
pub fn region(input: TokenStream) -> TokenStream {
    region::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a struct or an enum usable in regions: in arrays, captured, or as a local value.
///
/// Its fields may be of any type, in any layout. A region can use those whose types it knows.
#[cfg(feature = "translate")]
#[proc_macro_derive(Element)]
pub fn element(item: TokenStream) -> TokenStream {
    element::derive(&syn::parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes functions callable in regions. It goes on a free function, an `impl` block, a trait or a `mod`.
///
/// On a `mod` it covers all of those inside, and derives `Element` for the structs and enums. A function that calls itself
/// needs a depth, as in `#[offload::device(depth = 8)]`. A generic item may list the only arguments that it is callable
/// for, as in `#[offload::device(<f32>, <f64>)]`.
///
/// If a body uses something that regions cannot, a region that calls it runs as written and says why.
#[cfg(feature = "translate")]
#[proc_macro_attribute]
pub fn device(instances: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let with_item = |error: syn::Error| item.clone().into_iter().chain(error.into_compile_error()).collect();
    device::expand(instances.into(), item.clone(), false).unwrap_or_else(with_item).into()
}

/// Makes a closure callable in regions that it is not written in. It may read up to eight variables, and change none.
#[cfg(feature = "translate")]
#[proc_macro]
pub fn closure(input: TokenStream) -> TokenStream {
    closure::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// For offload itself: registers an `impl` block that restates another crate's methods and operators.
#[doc(hidden)]
#[cfg(feature = "translate")]
#[proc_macro_attribute]
pub fn mirror(instances: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(instances.into(), item.into(), true).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The body of `offload!` in a build without the engine: the user's block, without offload's own attributes.
#[doc(hidden)]
#[proc_macro]
pub fn plain_region(input: TokenStream) -> TokenStream {
    let block::Parts { library, lints, body, .. } = block::Parts::of(input.into());
    let (tail, body) = (block::Tail::of(&body), block::without_claims(&body).unwrap_or(body));
    let report = quote::quote!(#library::__private::ran_as_written(::core::file!(), ::core::line!()));
    tail.block(quote::quote!(#(#![#lints])* #report; #body)).into()
}

/// Makes a struct or an enum usable in regions. This build runs those as written, so it adds nothing.
#[proc_macro_derive(PlainElement)]
pub fn plain_element(_: TokenStream) -> TokenStream {
    TokenStream::new()
}

/// Makes functions callable in regions. This build runs those as written, so it changes nothing.
#[proc_macro_attribute]
pub fn plain_device(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// Makes a closure callable in regions that it is not written in. This build runs those as written, so it changes nothing.
#[proc_macro]
pub fn plain_closure(closure: TokenStream) -> TokenStream {
    closure
}
