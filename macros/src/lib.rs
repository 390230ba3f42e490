//! The procedural macros of offload. They turn syntax into descriptors and analyse nothing.
#![forbid(unsafe_code)]

mod element;
mod region;
mod translate;

use proc_macro::TokenStream;

/// The body of `offload!`: the path of the library, a semicolon, then the user's tokens.
#[doc(hidden)]
#[proc_macro]
pub fn region(input: TokenStream) -> TokenStream {
    region::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a struct usable as an array element or a captured value in regions.
///
/// Fields may be numbers, `bool`, tuples, fixed-size arrays and other `Element` types, in any layout.
#[proc_macro_derive(Element)]
pub fn element(item: TokenStream) -> TokenStream {
    element::derive(&syn::parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}
