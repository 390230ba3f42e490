//! Expands `offload!` into a call of the runtime, followed by the user's code for when that declines.
//!
//! The user's code appears once, inline. Its marks fix the types of slots that the call, though it
//! comes first, already reads: rustc infers a whole function at a time.

pub mod independent;
mod options;
mod pointers;

use crate::translate::{Mode, Outer, Translator, Unsupported, hidden, parse_block, position, unreachable};
use offload_descriptor::{Descriptor, Options, Position, Region, SpanId, encode};
use pointers::Pointers;
use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::quote;

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let mut input = input.into_iter();
    let is_end = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';');
    let library: TokenStream = input.by_ref().take_while(|token| !is_end(token)).collect();
    let (options, lints, body) = options::split(input.collect())?;
    let expansion = offloaded(options, &body, &library).unwrap_or_else(|unsupported| as_written(unsupported, &body));
    Ok(quote!({
        #(#![#lints])*
        use #library::__private as __offload;
        #expansion
    }))
}

fn site(descriptor: &Descriptor<Region>, positions: &[Position]) -> TokenStream {
    let descriptor = Literal::byte_string(&encode(descriptor));
    let positions = Literal::byte_string(&encode(&positions));
    quote!({
        static SITE: __offload::Site =
            __offload::Site::new(::core::file!(), ::core::line!(), #descriptor, #positions);
        &SITE
    })
}

fn as_written(Unsupported { what, span }: Unsupported, body: &TokenStream) -> TokenStream {
    let site = site(&Descriptor::Unsupported { what, span: SpanId::new(0) }, &[position(span)]);
    let body = independent::strip(body).unwrap_or_else(|| body.clone());
    quote!(__offload::Site::stay_plain(#site); #body)
}

fn offloaded(options: Options, body: &TokenStream, library: &TokenStream) -> Result<TokenStream, Unsupported> {
    let mut marked = parse_block(quote!({ #body }))?;
    let (translation, result) = Translator::region(&mut marked)?;
    let (declarations, types, probes) = (translation.declarations(), translation.types(), translation.probes(library));
    let pointers = Pointers::new(&translation.outers, &translation.code);
    let (passages, passage_probes, pointers) = (pointers.declarations(), pointers.probes(), pointers.list);
    let probes = unreachable(quote!(#probes #passage_probes __offload::never()));
    let write_backs: Vec<TokenStream> = translation.outers.iter().filter_map(write_back).collect();
    let value = result.map(|result| translation.outers[result].take());
    let region = Region { options, code: translation.code, result };
    let site = site(&Descriptor::Translated(region), &translation.positions.raw);
    let (call, bound, stopwatch) = (hidden("call", 0), hidden("bound", 0), hidden("stopwatch", 0));
    Ok(quote! {
        #declarations
        #passages
        match match __offload::Site::enter(#site, || (), || #types) {
            ::core::option::Option::None => __offload::Ran::UNTIMED,
            ::core::option::Option::Some(#call) => match [#(#pointers),*] {
                // SAFETY: the descriptor, the types and the pointers come from one translation.
                #bound => unsafe { #call.run(&#bound) },
            },
        } {
            __offload::Ran::No(#stopwatch) => #marked,
            __offload::Ran::Yes => { #(#write_backs)* #value }
            // Last, so that the user's code has fixed the types; unreachable, so that nothing is borrowed.
            __offload::Ran::Never => #probes
        }
    })
}

fn write_back(outer: &Outer) -> Option<TokenStream> {
    let Mode::Output { written } = outer.mode else { return None };
    let (path, value) = (&outer.tokens, outer.take());
    Some(match written.map(|flag| hidden("output", flag.index())) {
        None => quote!(#path = #value;),
        Some(flag) => quote!(if unsafe { #flag.take() } { #path = #value; }),
    })
}
