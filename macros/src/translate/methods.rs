//! Method calls. A name is not a meaning, so probes ask rustc where it finds each method.
//!
//! The probes repeat the call where it cannot run, on the receiver's type and on what that points to. The runtime's
//! `walk` module explains how that shows the end of rustc's search.

use super::calls::is_closure;
use super::expr::{field_path, first_span, is_spelt_with_deref, ungroup};
use super::marks::{Collected, then_seeing};
use super::outers::Use;
use super::promotion::is_promotable;
use super::{Result, Translator, unsupported};
use offload_descriptor::methods::{Asked, Known, Owner, Receiver};
use offload_descriptor::{self as tree, ExprKind, Method};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, ExprMethodCall};

const OF_SEQUENCES: [Owner; 4] = [Owner::Slice, Owner::Array, Owner::Vec, Owner::Buffer];
const OF_NUMBERS: [Owner; 7] =
    [Owner::Signed, Owner::Unsigned, Owner::Byte, Owner::Real, Owner::Bool, Owner::Char, Owner::Pointers];
const OF_TEMPORARIES: [Owner; 5] = [Owner::Iterator, Owner::Option, Owner::Result, Owner::Ordering, Owner::Lockstep];

/// One repetition of a call.
#[derive(Clone, Copy)]
enum Test {
    Reference,
    Holder,
}

/// The repetitions for one call. Each costs compile time, so a call gets those that its name is likely to need;
/// with too few, the region only stays plain.
struct Search {
    /// A type in the runtime's `reach`.
    reach: &'static str,
    tests: &'static [Test],
}

/// The name of the inherent method that `#[device]` puts beside each of its own.
pub fn twin_of(name: &str) -> Ident {
    format_ident!("__offload_{name}")
}

/// The name of the method that `#[device]` puts beside each of a trait's, and that identifies a trait object.
pub fn identifier_of(name: &str) -> Ident {
    format_ident!("__offload_identify_{name}")
}

/// A call's name, and what the table says of it.
struct Named {
    name: String,
    rows: Vec<&'static Known>,
}

impl Named {
    fn belongs_to(&self, owners: &[Owner]) -> bool {
        self.rows.iter().any(|known| known.belongs_to(owners))
    }

    fn is_only_of(&self, owners: &[Owner]) -> bool {
        !self.rows.is_empty() && self.rows.iter().all(|known| known.belongs_to(owners))
    }

    /// The receiver must be held before types are known, so the name decides how.
    fn receiver_use(&self) -> Use {
        let mutates_container = |known: &&Known| {
            known.receiver == Receiver::Mutable
                && !known.belongs_to(&[Owner::Lent])
                && (known.belongs_to(&OF_SEQUENCES) || known.belongs_to(&[Owner::Grid, Owner::Rayon]))
        };
        if self.rows.iter().any(mutates_container) || (self.rows.is_empty() && self.name.ends_with("_mut")) {
            Use::Modify
        } else if self.belongs_to(&[Owner::Buffer]) {
            Use::Count
        } else {
            Use::Inspect
        }
    }
}

impl Translator {
    pub(super) fn method(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::MethodCall(call) = expr else { return unsupported("this expression", span) };
        let name = call.method.unraw().to_string();
        let named = Named { rows: Known::all(&name, call.args.len()).collect(), name };
        ungroup(&mut call.receiver);
        let search = self.search(call, &named);
        let closures: Vec<bool> = call.args.iter().map(is_closure).collect();
        let receiver = self.receiver(&mut call.receiver, &named)?;
        let args = self.arguments(call, &named)?;

        let mut seen = Vec::new();
        let receiver_slot = self.receiver_slot(&mut call.receiver, &receiver, &mut seen);
        if named.rows.iter().any(|known| known.asked_for == Some(Asked::Any)) && call.turbofish.is_none() {
            let collected = || Collected { iterator: receiver_slot.clone(), method: format_ident!("{}", named.name) };
            self.marks.note_open_type(named.is_only_of(&[Owner::Iterator]).then(collected));
        }
        // A generic device method is told from its other instances by the types of its arguments and of its result.
        let is_keyed = search.is_some() || named.rows.is_empty() || named.name == "map";
        let values = call.args.iter_mut().zip(&closures).filter(|&(_, &is_closure)| is_keyed && !is_closure);
        let arg_slots = self.argument_slots(values.map(|(arg, _)| arg), &mut seen);
        let (method, turbofish) = (call.method.clone(), call.turbofish.clone());
        let needs_result =
            named.belongs_to(&[Owner::Rayon]) || named.rows.iter().any(|known| known.asked_for.is_some());
        // `as_ref` of a boxed trait object is known by what it gives.
        let result_slot = (needs_result || is_keyed || named.name == "as_ref").then(|| self.marks.mark_any(expr, span));
        if !seen.is_empty() {
            then_seeing(expr, span, &seen);
        }

        let repeated = quote!(#method #turbofish(#(#arg_slots.any()),*));
        let search = search.zip(result_slot.as_ref()).map(|(search, result)| Repetition { search, repeated, result });
        let resolution = self.probe_method(&named, args.len(), &receiver_slot, search);
        let mut slots = arg_slots.iter();
        let identity =
            |slot: Option<&Ident>| slot.map_or(quote!(::core::option::Option::None), |slot| quote!(#slot.identity()));
        let arguments = closures
            .iter()
            .filter(|_| is_keyed)
            .map(|is_closure| identity(if *is_closure { None } else { slots.next() }));
        let (name, result) = (&named.name, identity(result_slot.as_ref()));
        let found = self.marks.read_with(quote!(#resolution.found(#name, &[#(#arguments),*], #result)));
        let result = result_slot.filter(|_| needs_result).map(|slot| self.marks.read(&slot, "leaf"));
        Ok(ExprKind::Method(Method { receiver, name: named.name, args, found, result }.into()))
    }

    fn receiver(&mut self, receiver: &mut Expr, named: &Named) -> Result<tree::Expr> {
        let is_borrowed = !named.rows.is_empty() && named.rows.iter().all(|known| known.receiver == Receiver::Shared);
        let is_made_here = matches!(receiver, Expr::Array(_) | Expr::Repeat(_));
        if is_borrowed && is_made_here && is_promotable(receiver, &mut self.names) {
            return self.promoted_place(receiver);
        }
        self.expr(receiver, named.receiver_use(), false)
    }

    fn arguments(&mut self, call: &mut ExprMethodCall, named: &Named) -> Result<Vec<tree::Expr>> {
        if !named.rows.iter().any(|known| known.takes_function()) {
            return self.open_arguments(&mut call.args);
        }
        let argument = |(at, arg): (usize, &mut Expr)| {
            // The first argument of `fold` is a function in rayon and a value in std.
            let mut rows = named.rows.iter().filter(|known| known.takes_function());
            let wants_function = |known: &&Known| known.takes_function_at(at);
            let is_function = if is_closure(arg) { rows.any(wants_function) } else { rows.all(wants_function) };
            if is_function { self.function_value(arg) } else { self.expr(arg, Use::Value, false) }
        };
        call.args.iter_mut().enumerate().map(argument).collect()
    }

    /// `None` if the call cannot be repeated, or if its receiver is unlikely to be a pointer.
    fn search(&mut self, call: &mut ExprMethodCall, named: &Named) -> Option<Search> {
        use Test::{Holder, Reference};
        call.args.iter_mut().for_each(ungroup);
        if call.args.iter().any(is_closure) || named.belongs_to(&[Owner::Rayon, Owner::Everything]) {
            return None;
        }
        // A rival cannot take the call's type arguments, so only the way in which it borrows is asked for.
        if call.turbofish.is_some() {
            return named.rows.is_empty().then_some(Search { reach: "Pointers", tests: &[] });
        }
        if named.belongs_to(&[Owner::References]) {
            return Some(Search { reach: "MutableReferences", tests: &[Reference] });
        }
        if named.belongs_to(&OF_SEQUENCES) {
            return Some(Search { reach: "Slices", tests: &[Reference, Holder, Reference, Holder, Reference, Holder] });
        }
        if named.belongs_to(&OF_NUMBERS) {
            let may_be_pointer = self.may_be_pointer(&call.receiver);
            return may_be_pointer.then_some(Search { reach: "References", tests: &[Reference, Reference] });
        }
        let is_of_temporaries =
            named.belongs_to(&OF_TEMPORARIES) && named.is_only_of(&[&OF_TEMPORARIES[..], &[Owner::Grid]].concat());
        if is_of_temporaries && !is_place(&call.receiver) {
            return None;
        }
        Some(Search { reach: "Pointers", tests: &[Reference, Holder, Reference, Holder] })
    }

    /// Whether the receiver is a variable or a field, and not one that is known to hold a number.
    fn may_be_pointer(&mut self, receiver: &Expr) -> bool {
        let Some((root, fields)) = field_path(receiver) else { return false };
        let local = root.path.get_ident().and_then(|name| self.names.resolve(name));
        !(fields.is_empty() && local.is_some_and(|local| self.names.values.contains(&local)))
    }

    /// A slot with the type of an expression that may be a place, which a mark would move.
    pub(super) fn receiver_slot(
        &mut self,
        expr: &mut Expr,
        translated: &tree::Expr,
        seen: &mut Vec<TokenStream>,
    ) -> Ident {
        if !is_place(expr) {
            return self.marks.mark_any(expr, first_span(expr));
        }
        let slot = self.marks.variable("Slot");
        match translated.kind {
            ExprKind::Outer(outer) if !is_spelt_with_deref(expr) => {
                let variable = self.outers.list[outer].variable();
                self.marks.probe(quote!(#variable.of(#slot);));
            }
            _ => {
                let copy = self.place_copy(expr);
                seen.push(quote!(#slot.point_at(&raw const #copy);));
            }
        }
        slot
    }

    /// A place of the same type, for code that cannot run. It holds no closure, whose copy would have another type.
    fn place_copy(&mut self, place: &mut Expr) -> TokenStream {
        if let Some((root, _)) = field_path(place) {
            let is_local = root.path.get_ident().is_some_and(|name| self.names.resolve(name).is_some());
            // A constant has no address until it is borrowed.
            return if is_local { place.to_token_stream() } else { quote!((*&#place)) };
        }
        match place {
            Expr::Paren(paren) => self.place_copy(&mut paren.expr),
            Expr::Field(field) => {
                let (base, member) = (self.place_copy(&mut field.base), &field.member);
                quote!(#base.#member)
            }
            Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => {
                let pointer = self.place_copy(&mut unary.expr);
                quote!((*#pointer))
            }
            Expr::Index(element) => {
                let base = self.place_copy(&mut element.expr);
                let index = &mut *element.index;
                if !index.to_token_stream().to_string().contains(['|', '{']) {
                    return quote!(#base[#index]);
                }
                let slot = self.marks.mark_any(index, first_span(index));
                quote!(#base[#slot.any()])
            }
            temporary => {
                let slot = self.marks.mark_any(temporary, first_span(temporary));
                quote!((*#slot.borrowed()))
            }
        }
    }

    /// Gives the variable that carries what the probes found.
    fn probe_method(&mut self, named: &Named, count: usize, receiver: &Ident, search: Option<Repetition>) -> Ident {
        let (resolution, name, twin) = (self.marks.variable("Resolution"), &named.name, twin_of(&named.name));
        self.marks.rivals.add_twin(name);
        let [position, loan, subject, via] = ["position", "loan", "subject", "via"].map(own_name);
        let dispatch = match &search {
            Some(Repetition { search: Search { reach: "Pointers" | "Slices", .. }, .. }) => {
                self.marks.rivals.add_identifier(name);
                let (object, identifier) = (own_name("object"), identifier_of(name));
                quote!(__offload::objects(#subject).asked_by(|mut #object| #object.#identifier()))
            }
            _ => quote!(__offload::NoObject),
        };
        let searched = match search {
            Some(search) => {
                self.marks.rivals.add_rival(name, count);
                search.statements(named, count, receiver, &position, &loan)
            }
            None => quote!(let (#position, #loan) = (#receiver, __offload::Unseen);),
        };
        let class =
            if named.belongs_to(&[Owner::Ord, Owner::PartialOrd]) { quote!(class_with_order) } else { quote!(class) };
        self.marks.probe(quote!({
            use __offload_rivals::Twins as _;
            #searched
            let (#subject, #via) = __offload::referent(#position).split();
            #resolution.is(#subject, (#via, __offload::classes(#subject).#class(), #subject.borrowed().#twin(), #loan, #dispatch));
        }));
        resolution
    }
}

struct Repetition<'a> {
    search: Search,
    /// The method's name and stand-ins for its arguments.
    repeated: TokenStream,
    result: &'a Ident,
}

impl Repetition<'_> {
    /// Binds `position` to a slot of the type at which the search ends, and `loan` to how it borrows there.
    fn statements(&self, named: &Named, count: usize, receiver: &Ident, position: &Ident, loan: &Ident) -> TokenStream {
        let Self { search, repeated, result } = self;
        let [walk, test] = ["walk", "test"].map(own_name);
        let (reach, module) =
            (Ident::new(search.reach, Span::call_site()), super::rivals::module_of(&named.name, count));
        // A repetition may find a trait for all types, or a mutator that the real call does not come to.
        let may_differ = search.reach != "References";
        let tied = |receiver: TokenStream| {
            if may_differ {
                quote!(__offload::tie(#result, #receiver.#repeated).if_alike();)
            } else {
                quote!(let _ = __offload::mark(#result, #receiver.#repeated);)
            }
        };
        let (on_test, on_spy) = (tied(quote!(#test.receiver)), tied(quote!(__offload::spy(#position, #loan))));
        let tests = search.tests.iter().map(|kind| {
            let (rival, method) = match kind {
                Test::Reference if search.reach == "References" => (quote!(OfReferences), quote!(test_reference)),
                Test::Reference => (quote!(OfMutable), quote!(test_reference)),
                Test::Holder => (quote!(OfAll), quote!(test_holder)),
            };
            quote!(let #walk = {
                use __offload_rivals::#module::#rival as _;
                let mut #test = #walk.#method(__offload_rivals::#module::Idle);
                __offload::outcome(#test.outcomes, { #on_test }).go_on()
            };)
        });
        quote! {
            let #walk = __offload::walk(#receiver, __offload::reach::#reach);
            #(#tests)*
            let (#position, #loan) = (#walk.position(), 0);
            #on_spy
        }
    }
}

fn own_name(name: &str) -> Ident {
    format_ident!("__{}", name, span = Span::mixed_site())
}

pub fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(paren) => is_place(&paren.expr),
        Expr::Group(group) => is_place(&group.expr),
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        other => matches!(other, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}
