//! Respells the parts of an `impl` block that mean something only inside it.

use proc_macro2::{Ident, Span};
use syn::visit_mut::{self, VisitMut};
use syn::{ImplItem, ItemImpl, Lifetime, Path, parse_quote};

/// Makes each `&` and `'_` in the block's header a parameter of the block.
pub fn name_elided_lifetimes(block: &mut ItemImpl) {
    let mut namer = LifetimeNamer::default();
    namer.visit_type_mut(&mut block.self_ty);
    if let Some((_, interface, _)) = &mut block.trait_ {
        namer.visit_path_mut(interface);
    }
    for lifetime in namer.named {
        block.generics.params.insert(0, parse_quote!(#lifetime));
    }
}

#[derive(Default)]
struct LifetimeNamer {
    named: Vec<Lifetime>,
}

impl VisitMut for LifetimeNamer {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = Lifetime::new(&format!("'__offload{}", self.named.len()), Span::call_site());
            self.named.push(lifetime.clone());
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    // The type of a function binds the lifetimes that it elides.
    fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}

    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}
}

/// Rewrites `Self::Output` with its trait's name. True if some such path is left, which only an `impl` of a subtrait
/// can hold: that of a supertrait's type, or one in an expression.
pub fn qualify_associated_types(block: &mut ItemImpl) -> bool {
    let Some((_, interface, _)) = block.trait_.clone() else { return false };
    let types = block.items.iter().filter_map(|item| match item {
        ImplItem::Type(ty) => Some(ty.ident.clone()),
        _ => None,
    });
    let mut qualifier = Qualifier { interface, own: types.collect(), leaves_some: false };
    qualifier.visit_item_impl_mut(block);
    qualifier.leaves_some
}

struct Qualifier {
    interface: Path,
    /// The types that the block defines.
    own: Vec<Ident>,
    leaves_some: bool,
}

/// The `Name` of a path that starts with `Self::Name`.
fn associated(path: &Path) -> Option<&syn::PathSegment> {
    path.segments.iter().nth(1).filter(|_| path.segments[0].ident == "Self")
}

impl VisitMut for Qualifier {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        if let Some(qualified) = &mut ty.qself {
            self.visit_qself_mut(qualified);
        }
        ty.path.segments.iter_mut().for_each(|segment| self.visit_path_segment_mut(segment));
        let Some(name) = associated(&ty.path) else { return };
        if self.own.contains(&name.ident) && ty.path.segments.len() == 2 {
            let interface = &self.interface;
            *ty = parse_quote!(<Self as #interface>::#name);
        } else {
            self.leaves_some = true;
        }
    }

    fn visit_path_mut(&mut self, path: &mut Path) {
        self.leaves_some |= associated(path).is_some_and(|name| self.own.contains(&name.ident));
        visit_mut::visit_path_mut(self, path);
    }
}
