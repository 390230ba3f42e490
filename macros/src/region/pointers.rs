//! The pointers that a call is given, frozen wherever the runtime could not see for itself that they must be.

use crate::translate::{Mode, Outer, hidden};
use offload_descriptor::{Code, IndexVec, OuterId, Usage};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

#[derive(Default)]
pub struct Pointers {
    /// An expression for each outer.
    pub list: Vec<TokenStream>,
    /// The paths whose fields may be borrowed with `&`. Each has a variable that says whether it is a shared pointer.
    owners: Vec<TokenStream>,
}

impl Pointers {
    pub fn new(outers: &IndexVec<OuterId, Outer>, code: &Code) -> Self {
        let (mut pointers, mentions) = (Self::default(), code.mentions());
        for (id, outer) in outers.iter_enumerated() {
            let (path, mut pointer) = (&outer.tokens, outer.pointer());
            let is_receiver = || mentions.iter().any(|own| own.outer == id && matches!(own.usage, Usage::Receiver(..)));
            // Verification reads these again after the block, when the temporary that stands for a constant is gone.
            if matches!(outer.mode, Mode::Exclusive | Mode::Assigned) || (outer.mode == Mode::Shared && is_receiver()) {
                pointer = quote!(__offload::frozen_if_temporary(__offload::address(&#path), #pointer));
            }
            if matches!(outer.mode, Mode::Shared | Mode::Exclusive) {
                for passage in pointers.passages(path) {
                    pointer = quote!(#pointer.frozen_if(#passage.is_shared()));
                }
            }
            pointers.list.push(pointer);
        }
        pointers
    }

    /// For `a.b.c`, the variables of `a.b` and of `a`.
    fn passages(&mut self, path: &TokenStream) -> Vec<Ident> {
        let (mut passages, mut path) = (Vec::new(), syn::parse2(path.clone()).ok());
        while let Some(Expr::Field(field)) = path {
            let owner = field.base.to_token_stream();
            let known = self.owners.iter().position(|known| known.to_string() == owner.to_string());
            passages.push(passage(known.unwrap_or(self.owners.len())));
            self.owners.extend(known.is_none().then_some(owner));
            path = Some(*field.base);
        }
        passages
    }

    /// Statements that come before the pointers.
    pub fn declarations(&self) -> TokenStream {
        let passages = (0..self.owners.len()).map(passage);
        quote!(#(let #passages = __offload::Passage::new();)*)
    }

    /// Statements for after the marked code, which must never run.
    pub fn probes(&self) -> TokenStream {
        let (passages, owners) = ((0..self.owners.len()).map(passage), &self.owners);
        quote!(#(#passages.is(__offload::through(&#owners).passage());)*)
    }
}

fn passage(number: usize) -> Ident {
    hidden("passage", number)
}
