//! Expands `offload!` into a call of the runtime, followed by the user's code for when that declines.
//!
//! The user's code appears once, inline. Its marks fix the types of slots that the call, though it
//! comes first, already reads: rustc infers a whole function at a time.

pub mod independent;
mod options;

use crate::translate::{Capture, Mode, Translation, Translator, Unsupported, position};
use offload_descriptor::{Descriptor, Options, Position, Region, SpanId, encode};
use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let mut input = input.into_iter();
    let is_end = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';');
    let library: TokenStream = input.by_ref().take_while(|token| !is_end(token)).collect();
    let (options, lints, body) = options::split(input.collect())?;
    let translation = match syn::parse2(quote!({ #body })) {
        Ok(block) => Translator::default().region(block),
        // rustc explains a syntax error better, and may know syntax that syn does not.
        Err(error) => Err(Unsupported { what: "this syntax".into(), span: error.span() }),
    };
    let expansion = match translation {
        Ok(translation) => offloaded(options, translation),
        Err(unsupported) => as_written(unsupported, &body),
    };
    Ok(quote!({
        #(#![#lints])*
        use #library::__private as __offload;
        #expansion
    }))
}

/// A name of the expansion's own, which the user's code cannot see or shadow.
pub fn hidden(prefix: &str, number: usize) -> Ident {
    format_ident!("__{}{}", prefix, number, span = Span::mixed_site())
}

fn site(descriptor: &Descriptor, positions: &[Position]) -> TokenStream {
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

fn offloaded(options: Options, translation: Translation) -> TokenStream {
    let Translation { marked, body, captures, locals, result, slot_types, positions, hygiene_holds } = translation;
    let names = captures.iter().map(|capture| capture.name.clone()).collect();
    let site = site(&Descriptor::Region(Region { options, captures: names, locals, body, result }), &positions.raw);
    let slots = (0..slot_types.len()).map(|number| hidden("slot", number));
    let mut parts = Parts::default();
    for (id, capture) in captures.iter_enumerated() {
        parts.add(id.index(), capture);
    }
    let Parts { declarations, types, bindings, write_backs, value, probes } = parts;
    let (call, bound, stopwatch) = (hidden("call", 0), hidden("bound", 0), hidden("stopwatch", 0));
    quote! {
        #(let #slots = __offload::Slot::new();)*
        #(#declarations)*
        match match __offload::Site::enter(#site, || (), || __offload::types(
            &[#(#types),*], &[#(#slot_types),*], #hygiene_holds,
        )) {
            ::core::option::Option::None => __offload::Ran::UNTIMED,
            ::core::option::Option::Some(#call) => match [#(#bindings),*] {
                // SAFETY: the descriptor, the types and the bindings come from one translation.
                #bound => unsafe { #call.run(&#bound) },
            },
        } {
            __offload::Ran::No(#stopwatch) => #marked,
            __offload::Ran::Yes => { #(#write_backs)* #value }
            // Last, so that the user's code has fixed the types; unreachable, so that nothing is borrowed.
            #[allow(unreachable_code)]
            __offload::Ran::Never => { __offload::never(); #(#probes)* __offload::never() }
        }
    }
}

/// The pieces of the expansion that each capture adds to.
#[derive(Default)]
struct Parts {
    declarations: Vec<TokenStream>,
    types: Vec<TokenStream>,
    bindings: Vec<TokenStream>,
    write_backs: Vec<TokenStream>,
    value: Option<TokenStream>,
    probes: Vec<TokenStream>,
}

impl Parts {
    fn add(&mut self, number: usize, capture: &Capture) {
        let (slot, output, path) = (hidden("capture", number), hidden("output", number), &capture.tokens);
        self.declarations.push(quote!(let #slot = __offload::Captured::new();));
        let pointer = match capture.mode {
            Mode::Shared => quote!(__offload::shared(&#path)),
            Mode::Assigned => quote!(__offload::exclusive(&mut #path)),
            Mode::Exclusive => quote!({ use __offload::Exclusive as _; #path.__offload_exclusive() }),
            Mode::Passed => quote!({ use __offload::{PassedMut as _, PassedRef as _}; #path.__offload_passed() }),
            Mode::Output { .. } | Mode::Flag | Mode::Result => {
                self.declarations.push(quote!(let mut #output = __offload::Output::new();));
                quote!(#output.pointer())
            }
        };
        self.bindings.push(quote!(#slot.bind(#pointer)));
        self.probes.push(match capture.mode {
            // A result's type may be fixed only after the region, too late for a probe.
            Mode::Result => quote!(#slot.at(__offload::Leaf);),
            _ => quote!(#slot.at(#slot.probe().level());),
        });

        let gates: Vec<Ident> = (0..capture.owners.len()).map(|at| hidden(&format!("gate{number}_"), at)).collect();
        for (gate, owner) in gates.iter().zip(&capture.owners) {
            self.declarations.push(quote!(let #gate = __offload::Gate::new();));
            self.probes.push(quote!(#gate.is(__offload::owner(&#owner).derefs());));
        }
        self.types.push(quote!(#slot.describe(&[#(#gates.open()),*])));

        let take = quote!(unsafe { #output.take() });
        match capture.mode {
            Mode::Output { written: None } => self.write_backs.push(quote!(#path = #take;)),
            Mode::Output { written: Some(flag) } => {
                let flag = hidden("output", flag.index());
                self.write_backs.push(quote!(if unsafe { #flag.take() } { #path = #take; }));
            }
            Mode::Flag => self.probes.insert(0, quote!(#slot.is_flag();)),
            Mode::Result => self.value = Some(take),
            _ => {}
        }
    }
}
