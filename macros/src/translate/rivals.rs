//! The methods that the probes of [`methods`](super::methods) set against the user's.

use super::methods::{identifier_of, twin_of};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Rivals {
    twins: BTreeSet<String>,
    identifiers: BTreeSet<String>,
    /// Each name with its number of arguments.
    rivals: BTreeSet<(String, usize)>,
}

/// The module that holds the rivals of one method.
pub fn module_of(name: &str, count: usize) -> Ident {
    format_ident!("of_{name}_{count}")
}

impl Rivals {
    pub fn add_twin(&mut self, name: &str) {
        self.twins.insert(name.into());
    }

    pub fn add_identifier(&mut self, name: &str) {
        self.identifiers.insert(name.into());
    }

    pub fn add_rival(&mut self, name: &str, count: usize) {
        self.rivals.insert((name.into(), count));
    }

    /// A module, so that its traits are in scope only where a probe imports them.
    pub fn module(&self, library: &TokenStream) -> Option<TokenStream> {
        let twins = self.twins.iter().map(|name| twin_of(name));
        // These take `&mut self`, and so lose to any method of a trait of the user's.
        let identifiers = self.identifiers.iter().map(|name| identifier_of(name));
        let rivals = self.rivals.iter().map(|(name, count)| rival(name, *count));
        (!self.twins.is_empty()).then(|| {
            quote! {
                #[allow(unused, non_snake_case, clippy::all, clippy::pedantic)]
                mod __offload_rivals {
                    use #library::__private::{NoObject, NotInherent};

                    pub(super) trait Twins {
                        #(fn #twins(&self) -> NotInherent { NotInherent })*
                        #(fn #identifiers(&mut self) -> NoObject { NoObject })*
                    }
                    impl<T: ?Sized> Twins for T {}
                    #(#rivals)*
                }
            }
        })
    }
}

fn rival(name: &str, count: usize) -> TokenStream {
    let (module, name) = (module_of(name, count), Ident::new_raw(name, Span::call_site()));
    let types: Vec<Ident> = (0..count).map(|at| format_ident!("A{at}")).collect();
    let method = quote!(fn #name<#(#types),*>(&mut self #(, _: #types)*) -> ! { loop {} });
    quote! {
        pub(super) mod #module {
            pub(in super::super) struct Idle;
            impl Idle {
                pub(in super::super) fn #name<Output, #(#types),*>(self #(, _: #types)*) -> Output { loop {} }
            }
            pub(in super::super) trait OfReferences { #method }
            impl<T: ?Sized> OfReferences for &T {}
            impl<T: ?Sized> OfReferences for &mut T {}
            pub(in super::super) trait OfMutable { #method }
            impl<T: ?Sized> OfMutable for &mut T {}
            pub(in super::super) trait OfAll { #method }
            impl<T: ?Sized> OfAll for T {}
        }
    }
}
