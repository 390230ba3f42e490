//! The items that a block of the code declares: `use`, `const`, `fn` and `macro_rules!`.
//!
//! Probes and pointers stand outside the code, so each that may need a `use` or a `const` gets a copy of it.

use super::expr::ungroup;
use super::names::{is_camel_case, is_lowercase};
use super::{Result, Translator, unsupported};
use crate::device::{Settings, free_function};
use offload_descriptor::LocalId;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Stmt, UseTree};

/// A macro that the code has defined.
#[derive(Clone)]
pub struct LocalMacro {
    pub name: Ident,
    pub rules: TokenStream,
    /// The locals from this one on were bound after it, and so are hidden from it.
    pub first_hidden: LocalId,
}

#[derive(Clone, Default)]
pub struct Items {
    /// All that is declared or imported by name.
    names: Vec<Ident>,
    pub has_functions: bool,
    pub macros: Vec<LocalMacro>,
}

impl Items {
    pub fn declares(&self, name: &Ident) -> bool {
        self.names.contains(name)
    }

    /// `owner` is the word before the tree.
    fn import(&mut self, tree: &UseTree, owner: Option<&Ident>) -> Result<()> {
        match tree {
            UseTree::Path(path) => return self.import(&path.tree, Some(&path.ident)),
            UseTree::Group(group) => return group.items.iter().try_for_each(|tree| self.import(tree, owner)),
            UseTree::Name(name) => self.names.push(name.ident.clone()),
            UseTree::Rename(rename) if is_lowercase(&rename.rename) => self.names.push(rename.rename.clone()),
            // A pattern finds a variant by its name.
            UseTree::Rename(rename) => return unsupported("renaming a type or a variant by `use`", rename.span()),
            // These bring in no name that could be taken for a variable's.
            UseTree::Glob(_) if owner.is_some_and(|owner| is_camel_case(owner) || owner == "consts") => {}
            UseTree::Glob(glob) => {
                return unsupported("`use` with a `*`, other than of an enum or of `consts`", glob.span());
            }
        }
        Ok(())
    }
}

impl Translator {
    /// Notes the items of a block, which all its statements see. Gives what [`Self::leave_items`] needs.
    pub(super) fn enter_items(&mut self, block: &mut syn::Block) -> Result<(Items, usize)> {
        let (outside, mut copies) = ((self.items.clone(), self.marks.imports.len()), TokenStream::new());
        for statement in &mut block.stmts {
            let Stmt::Item(item) = statement else { continue };
            Ungrouping.visit_item_mut(item);
            match &*item {
                Item::Use(import) => self.items.import(&import.tree, None)?,
                Item::Const(constant) if !is_lowercase(&constant.ident) => {
                    self.items.names.push(constant.ident.clone())
                }
                Item::Fn(function) if function.sig.constness.is_none() && is_lowercase(&function.sig.ident) => {
                    self.items.names.push(function.sig.ident.clone());
                    self.items.has_functions = true;
                    continue;
                }
                Item::Macro(definition) if definition.ident.is_some() => continue,
                other => return unsupported("items other than `use`, `const`, `fn` and `macro_rules!`", other.span()),
            }
            copies.extend(quote!(#[allow(unused, clippy::all, clippy::pedantic)] #item));
        }
        for name in &self.items.names[outside.0.names.len()..] {
            if self.names.resolve(name).is_some() {
                return unsupported(format!("an item that hides the variable `{name}`"), name.span());
            }
        }
        self.marks.imports.extend((!copies.is_empty()).then_some(copies));
        Ok(outside)
    }

    pub(super) fn leave_items(&mut self, (items, imports): (Items, usize)) {
        self.items = items;
        self.marks.imports.truncate(imports);
    }

    /// Makes a function a device function, and a macro known from here on.
    pub(super) fn item(&mut self, item: &mut Item) -> Result<()> {
        match item {
            Item::Fn(function) => {
                let settings = Settings::new(self.library.clone());
                *item = Item::Verbatim(free_function(function, function.to_token_stream(), &settings));
            }
            Item::Macro(syn::ItemMacro { attrs, ident: Some(name), mac, .. }) => {
                if !mac.path.is_ident("macro_rules") {
                    return unsupported("this macro", name.span());
                }
                attrs.push(syn::parse_quote!(#[allow(unused_macros)]));
                let first_hidden = self.names.locals.next_idx();
                self.items.macros.push(LocalMacro { name: name.clone(), rules: mac.tokens.clone(), first_hidden });
            }
            _ => {}
        }
        Ok(())
    }
}

/// Lets syn print the parentheses that the fragments of a macro around the code need.
struct Ungrouping;

impl VisitMut for Ungrouping {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        ungroup(expr);
        visit_mut::visit_expr_mut(self, expr);
    }
}
