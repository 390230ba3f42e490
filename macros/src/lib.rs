//! The procedural macros of offload. They turn syntax into descriptors and analyse nothing.
#![forbid(unsafe_code)]

mod device;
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

/// Makes a struct or a fieldless enum usable in regions: in arrays, captured, or as a local value.
///
/// Fields may be numbers, `bool`, tuples, fixed-size arrays and other `Element` types, in any layout.
#[proc_macro_derive(Element)]
pub fn element(item: TokenStream) -> TokenStream {
    element::derive(&syn::parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function, or every function of an `impl` block, callable in regions. The item itself is unchanged.
///
/// A generic item is callable only for the arguments that are listed, as in `#[offload::device(<f32>, <f64>)]`.
/// If its body uses something that regions cannot, a region that calls it runs as written and says why.
#[proc_macro_attribute]
pub fn device(instances: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let with_item = |error: syn::Error| item.clone().into_iter().chain(error.into_compile_error()).collect();
    device::expand(instances.into(), item.clone(), false).unwrap_or_else(with_item).into()
}

/// For offload itself: registers an `impl` block that restates another crate's methods and operators.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn mirror(instances: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(instances.into(), item.into(), true).unwrap_or_else(syn::Error::into_compile_error).into()
}
