//! Resolves identifiers to the region's own bindings, minding `macro_rules!` hygiene.

use offload_descriptor::{IndexVec, LocalId};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::collections::{BTreeMap, BTreeSet};
use syn::Member;
use syn::ext::IdentExt;

/// An identifier's text and the macro expansion that wrote it.
#[derive(Clone, PartialEq, Eq)]
pub struct Name {
    text: String,
    context: Option<String>,
}

impl Name {
    /// Stable Rust shows a span's context only in its debug text, so [`Names::hygiene_check`] verifies the guess.
    fn of(ident: &Ident) -> Self {
        let debug = format!("{:?}", ident.span());
        let context = debug.split_once(" bytes(").map(|(context, _)| context.to_owned());
        Self { text: ident.unraw().to_string(), context }
    }
}

/// Whether two identifiers have one text and come from one macro expansion.
pub fn same(first: &Ident, second: &Ident) -> bool {
    Name::of(first) == Name::of(second)
}

/// Whether a name is spelt as variables and functions are.
pub fn is_lowercase(ident: &Ident) -> bool {
    !ident.unraw().to_string().starts_with(char::is_uppercase)
}

/// Whether a name is spelt as types and variants are.
pub fn is_camel_case(ident: &Ident) -> bool {
    !is_lowercase(ident) && ident.unraw().to_string().contains(char::is_lowercase)
}

/// The name of the struct or the variant that a path ends in.
pub fn last_word(path: &syn::Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

/// A field's name as descriptors spell it.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

#[derive(Default)]
pub struct Names {
    pub locals: IndexVec<LocalId, String>,
    /// The locals that are surely not references.
    pub values: BTreeSet<LocalId>,
    in_scope: Vec<(Name, LocalId)>,
    /// In a later alternative of a pattern: the first local that the first alternative has bound.
    pub rebinds_from: Option<LocalId>,
    /// By text, the occurrences that rustc must tell apart or agree on.
    witnesses: BTreeMap<String, Vec<(Name, Ident)>>,
}

impl Names {
    pub fn name(&mut self, ident: &Ident) -> Name {
        let name = Name::of(ident);
        let witnesses = self.witnesses.entry(name.text.clone()).or_default();
        if name.context.is_none() || witnesses.iter().all(|(seen, _)| *seen != name) {
            witnesses.push((name.clone(), ident.clone()));
        }
        name
    }

    pub fn bind(&mut self, ident: &Ident) -> LocalId {
        if let Some(local) = self.rebinds_from.and_then(|first| self.resolve(ident).filter(|&local| local >= first)) {
            return local;
        }
        let name = self.name(ident);
        let local = self.locals.push(name.text.clone());
        self.in_scope.push((name, local));
        local
    }

    pub fn resolve(&mut self, ident: &Ident) -> Option<LocalId> {
        let name = self.name(ident);
        self.in_scope.iter().rev().find(|(bound, _)| *bound == name).map(|&(_, local)| local)
    }

    pub fn depth(&self) -> usize {
        self.in_scope.len()
    }

    pub fn leave(&mut self, depth: usize) {
        self.in_scope.truncate(depth);
    }

    /// Binds each doubtful name once for each occurrence, and tests which binding each one then sees.
    pub fn hygiene_check(&self) -> TokenStream {
        let doubtful = self.witnesses.iter().filter(|(text, seen)| seen.len() > 1 && *text != "self");
        let checks = doubtful.map(|(_, seen)| {
            let idents: Vec<&Ident> = seen.iter().map(|(_, ident)| ident).collect();
            let classes: Vec<usize> =
                seen.iter().filter_map(|(name, _)| seen.iter().position(|(other, _)| other == name)).collect();
            // The function hides any constant of that name, which `let` would take for a pattern.
            let mut item = idents[0].clone();
            item.set_span(Span::call_site());
            // An attribute may stand on a statement, but not on an operand.
            quote!(&& {
                #[allow(non_snake_case, dead_code, unused_variables)]
                let __offload_agree = {
                    fn #item() {}
                    #(let #idents = #classes;)*
                    true #(&& #idents == #classes)*
                };
                __offload_agree
            })
        });
        quote!(true #(#checks)*)
    }
}
