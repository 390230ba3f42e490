//! Asks rustc what else a call by a device method's name could find.

use offload_descriptor::methods::{Known, Owner, Receiver, operator_trait};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{FnArg, Signature};

/// An expression for whether std has an `impl` that a call would find before this function.
pub fn has_rival(signature: &Signature, is_of_trait: bool) -> TokenStream {
    let (name, count) = (signature.ident.to_string(), signature.inputs.len().saturating_sub(1));
    let argument = signature.inputs.iter().find_map(|input| match input {
        FnArg::Typed(typed) if typed.attrs.is_empty() && !super::instances::is_anonymous(&typed.ty) => Some(&typed.ty),
        _ => None,
    });
    let argument = argument.map_or(quote!(()), |ty| quote!(#ty));
    let implements = |own: TokenStream, argument: &TokenStream, interface: &str| {
        let interface = Ident::new(interface, Span::call_site());
        quote!(__offload::Implements::<#own, #argument>::#interface)
    };
    let takes_value_in =
        |owner| Known::all(&name, count).any(|known| known.receiver == Receiver::Value && known.belongs_to(&[owner]));
    let borrows = signature.receiver().is_some_and(|receiver| receiver.reference.is_some());
    let rivals = match (&*name, operator_trait(&name)) {
        _ if !borrows => Vec::new(),
        (_, Some("Index" | "IndexMut")) if is_of_trait => {
            let pointers = [quote!(&Self), quote!(&mut Self), quote!(::std::boxed::Box<Self>)];
            pointers.map(|pointer| implements(pointer, &argument, "Index")).into()
        }
        (_, Some("Index" | "IndexMut" | "PartialEq")) => Vec::new(),
        (_, Some(interface)) => {
            [&argument, &quote!(Self)].map(|other| implements(quote!(Self), other, interface)).into()
        }
        ("into" | "try_into", _) => vec![quote!(true)],
        ("into_iter", _) => vec![implements(quote!(Self), &quote!(()), "IntoIterator")],
        _ => {
            let interfaces = [(Owner::Ord, "Ord"), (Owner::Iterator, "Iterator")];
            let rivals = interfaces.into_iter().filter(|&(owner, _)| takes_value_in(owner));
            rivals.map(|(_, interface)| implements(quote!(Self), &quote!(()), interface)).collect()
        }
    };
    quote!({ use __offload::Lacks as _; false #(|| #rivals)* })
}

/// A module with a function for each of a trait's methods, which gives its `Origin`.
///
/// No trait of the user's is in scope there, so a path finds an inherent function or else the module's own fallback.
pub fn shadow_tests(own_type: &TokenStream, names: Vec<&Ident>) -> Option<TokenStream> {
    (!names.is_empty()).then(|| {
        quote! {
            impl __offload::Names for __offload_shadows::Carrier {
                type Named = #own_type;
            }

            #[no_implicit_prelude]
            mod __offload_shadows {
                use ::offload::__private::{Implements, Lacks as _, Names, Origin};

                pub(super) struct Carrier;
                type Own = <Carrier as Names>::Named;

                trait Fallback { #(fn #names() {})* }
                impl<T: ?::core::marker::Sized> Fallback for T {}

                #(pub(super) fn #names() -> Origin {
                    let may_deref = Implements::<Own, ()>::Deref && !Implements::<Own, ()>::Classified;
                    ::offload::__private::trait_origin(&Own::#names, &<Own as Fallback>::#names, may_deref)
                })*
            }
        }
    })
}
