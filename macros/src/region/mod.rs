//! Expands `offload!` into a call of the runtime, followed by the user's code for when that declines.
//!
//! The user's code appears once, inline. Its marks fix the types of slots that the call, though it
//! comes first, already reads: rustc infers a whole function at a time.

pub mod independent;
mod options;
mod outputs;
mod pointers;
mod tail;

use crate::translate::{Mode, Outer, Translator, Unsupported, hidden, parse_block, position, unreachable};
use offload_descriptor::{Descriptor, Options, Position, Region, SpanId, encode};
use outputs::Outputs;
use pointers::Pointers;
use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::quote;
use tail::Tail;

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let mut input = input.into_iter();
    let is_end = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';');
    let library: TokenStream = input.by_ref().take_while(|token| !is_end(token)).collect();
    let (options, lints, body) = options::split(input.collect())?;
    let expansion = offloaded(options, &body, &library).unwrap_or_else(|unsupported| as_written(unsupported, &body));
    Ok(Tail::of(&body).block(quote! {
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
    let (mut marked, tail) = (parse_block(quote!({ #body }))?, Tail::of(body));
    tail::refuse_borrow(&marked)?;
    let (translation, result) = Translator::region(&mut marked)?;
    let pointers = Pointers::new(&translation.outers, &translation.code);
    let observer = hidden("observer", 0);
    let outputs = Outputs::mark(&mut marked, &translation.outers, &translation.code, &observer);

    let declarations = [translation.declarations(), pointers.declarations(), outputs.declarations()];
    let (types, probes) = (translation.types(), [translation.probes(library), pointers.probes()]);
    let probes = unreachable(quote!(#(#probes)* __offload::never()));
    let write_backs: Vec<TokenStream> = translation.outers.iter().filter_map(write_back).collect();
    let value = result.map(|result| translation.outers[result].take());
    let slot = hidden("value", 0);
    let slot = if result.is_some() { quote!(#slot) } else { quote!(__offload::Slot::new()) };
    let region = Region { options, code: translation.code, result };
    let site = site(&Descriptor::Translated(region), &translation.positions.raw);

    let (call, bound) = (hidden("call", 0), hidden("bound", 0));
    // The inner label keeps rustc from calling the braces around a lone expression needless.
    let (label, inner) = (tail.label("'__offload_region"), tail.label("'__offload_block"));
    let statements = &marked.stmts;
    let (pointers, outputs) = (pointers.list, outputs.variables());
    let marked = tail.block(quote!(#(#statements)*));
    // The user's code is in no `match` arm, which would end the temporaries of its tail.
    let region = tail.block(quote! {
        let #observer = match match __offload::Site::enter(#site, || (), || #types) {
            ::core::option::Option::None => __offload::Ran::UNTIMED,
            ::core::option::Option::Some(#call) => match [#(#pointers),*] {
                // SAFETY: the descriptor, the types, the pointers and the block come from one translation.
                #bound => unsafe { #call.run(&#bound) },
            },
        } {
            __offload::Ran::No(#observer) => #observer,
            // The value may be of the type `!`.
            #[allow(unreachable_code, clippy::diverging_sub_expression)]
            __offload::Ran::Yes => { #(#write_backs)* break #label #value; }
        };
        __offload::finish(
            #inner: #marked,
            // Last, so that the user's code has fixed the types; unreachable, so that nothing is borrowed.
            #[allow(unreachable_code)]
            { if true { #slot } else #probes },
            #observer,
            [#(#outputs),*],
        )
    });
    Ok(quote!(#(#declarations)* #label: #region))
}

fn write_back(outer: &Outer) -> Option<TokenStream> {
    let Mode::Output { written } = outer.mode else { return None };
    let (path, value) = (&outer.tokens, outer.take());
    Some(match written.map(|flag| hidden("output", flag.index())) {
        None => quote!(#path = #value;),
        Some(flag) => quote!(if unsafe { #flag.take() } { #path = #value; }),
    })
}
