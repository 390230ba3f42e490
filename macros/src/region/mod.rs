//! Expands `offload!` into a call of the runtime, followed by the user's code for when that declines.
//!
//! The user's code appears once, inline. Its marks fix the types of slots that the call, though it
//! comes first, already reads: rustc infers a whole function at a time.

mod options;
mod outputs;
mod pointers;
mod tail;

use crate::block::{self, Parts, Tail};
use crate::translate::{
    Assigned, Departure, Mode, Translation, Translator, Unsupported, hidden, parse_block, position, unreachable,
};
use offload_descriptor::{Descriptor, Options, OuterId, Position, Region, encode};
use outputs::Outputs;
use pointers::Pointers;
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let Parts { library, options, lints, body } = Parts::of(input);
    let options = options::parse(options)?;
    let expansion = offloaded(options, &body, &library).unwrap_or_else(|blockers| as_written(blockers, &body));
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

fn as_written(blockers: Vec<Unsupported>, body: &TokenStream) -> TokenStream {
    let (words, positions): (_, Vec<_>) = blockers.into_iter().map(|each| (each.what, position(each.span))).unzip();
    let site = site(&Descriptor::Unsupported(words), &positions);
    let body = block::without_claims(body).unwrap_or_else(|| body.clone());
    quote!(__offload::Site::stay_plain(#site); #body)
}

fn offloaded(options: Options, body: &TokenStream, library: &TokenStream) -> Result<TokenStream, Vec<Unsupported>> {
    let (mut marked, tail) = (parse_block(quote!({ #body }))?, Tail::of(body));
    tail::refuse_borrow(&marked)?;
    let temporaries = tail::refuse_temporaries(&marked);
    let (translation, result) = Translator::new(library, false).region(&mut marked)?;
    let pointers = Pointers::new(&translation.outers, &translation.code);
    let (observer, assigned) = (hidden("observer", 0), outputs::variable());
    let outputs = Outputs::mark(&mut marked, &translation.outers, &translation.code, &observer);

    let flags = translation.departures.iter().map(|departure| departure.flag);
    let declarations = [translation.declarations(), pointers.declarations(), outputs.declaration(flags)];
    let (types, probes) = (translation.types(), [translation.probes(), pointers.probes()]);
    let probes = translation.guarded(quote!({ #(#probes)* }));
    let probes = unreachable(quote!(#probes; __offload::never()));
    let value = result.map(|result| translation.outers[result].take());
    let slot = result
        .map_or(quote!(__offload::Slot::new()), |result| translation.outers[result].value_slot().into_token_stream());
    let (at_the_end, statements) = (write_backs(&translation, &translation.at_the_end), &marked.stmts);
    let departures: Vec<TokenStream> = translation.departures.iter().map(|own| departure(&translation, own)).collect();
    let never_ends = translation.at_the_end.is_unreachable();
    let region = Region { options, code: translation.code.clone(), result, way_out: translation.way_out };
    let site = site(&Descriptor::Translated(region), &translation.positions.raw);

    let (call, bound, pointers) = (hidden("call", 0), hidden("bound", 0), pointers.list);
    let ran = translation.guarded(quote! {
        match __offload::Site::enter(#site, || (), || #types.with_instances(|| ())) {
            ::core::option::Option::None => __offload::Ran::UNTIMED,
            ::core::option::Option::Some(#call) => match [#(#pointers),*] {
                // SAFETY: the descriptor, the types, the pointers and the block come from one translation.
                #bound => unsafe { #call.run(&#bound) },
            },
        }
    });
    if !departures.is_empty() {
        temporaries?;
        // Labelled blocks would not let a `break` through. And the jumps need the types that the user's code has fixed.
        let (as_written, end) = match never_ends {
            true => (quote!(#(#statements)*), quote!(__offload::never())),
            false => (
                quote!(__offload::finish(#[allow(unused_braces)] { #(#statements)* }, #slot, #observer, #assigned)),
                quote!(#at_the_end #value),
            ),
        };
        let outcome = hidden("ran", 0);
        return Ok(quote! {
            #(#declarations)*
            let #outcome = #ran;
            if let __offload::Ran::No(mut #observer) = #outcome { #as_written } else { if false #probes #(#departures)* #end }
        });
    }

    // The inner label keeps rustc from calling the braces around a lone expression needless.
    let (label, inner) = (tail.label("'__offload_region"), tail.label("'__offload_block"));
    let marked = tail.block(quote!(#(#statements)*));
    // The user's code is in no `match` arm, which would end the temporaries of its tail.
    let region = tail.block(quote! {
        let #observer = match #ran {
            __offload::Ran::No(#observer) => #observer,
            // The value may be of the type `!`.
            #[allow(unreachable_code, clippy::diverging_sub_expression)]
            __offload::Ran::Yes => { #at_the_end break #label #value; }
        };
        __offload::finish(
            #inner: #marked,
            // Last, so that the user's code has fixed the types; unreachable, so that nothing is borrowed.
            #[allow(unreachable_code)]
            { if true { #slot } else #probes },
            #observer,
            #assigned,
        )
    });
    Ok(quote!(#(#declarations)* #label: #region))
}

/// The statement that makes a jump if the kernels have come to it.
fn departure(translation: &Translation, Departure { flag, assigned, passengers, jump }: &Departure) -> TokenStream {
    let (is_taken, write_backs) = (translation.outers[*flag].take(), write_backs(translation, assigned));
    let names = passengers.iter().map(|(_, name)| name);
    let values = passengers.iter().map(|&(passenger, _)| translation.outers[passenger].take());
    quote!(if #is_taken { #write_backs #(#[allow(unused, non_snake_case)] let mut #names = #values;)* #jump; })
}

/// The statements that hand over the outputs at one of the region's ends. rustc must see the same as in the user's code.
fn write_backs(translation: &Translation, assigned: &Assigned) -> TokenStream {
    let write_back = |id: OuterId| {
        let outer = &translation.outers[id];
        let Mode::Output { written } = outer.mode else { return None };
        let (path, value) = (&outer.tokens, outer.take());
        let Some(flag) = written.filter(|_| !assigned.contains(id)) else { return Some(quote!(#path = #value;)) };
        let is_written = translation.outers[flag].take();
        assigned.may_contain(id).then(|| quote!(if #is_written { #path = #value; }))
    };
    translation.outers.indices().filter_map(write_back).collect()
}
