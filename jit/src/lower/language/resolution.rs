//! Decides which method rustc chose for a call, from what the expansion's probes show.
//!
//! The probes give the type at which the search ends. There rustc takes the first of `self`, `&self` and `&mut self`
//! that some method has, and an inherent method before a trait's. Whether a trait is in scope cannot be seen, so a
//! device trait's method is chosen only if nothing else could have been.

use crate::input::{Class, Found, Function, FunctionId, Origin};
use crate::ir::Scalar;
use offload_descriptor::IndexVec;
use offload_descriptor::methods::{Known, Owner, Receiver};

#[derive(Clone, Copy, Debug)]
pub enum Chosen {
    Device(FunctionId, Receiver),
    /// A method of a trait object, by [`Found::dispatch`].
    OfObject(Receiver),
    /// A method of std's or of a feature's crate, which the type surely has.
    Library(&'static Known),
    /// The type has no class. This is the method if the receiver turns out to be an iterator or a range.
    OfIterator(&'static Known),
    /// `clone`, `into`, `try_into` or `into_iter`, which std gives to types of every class; or `as_ref` of a pointer.
    Universal,
}

impl Chosen {
    pub fn borrows_mutably(self) -> bool {
        match self {
            Self::Device(_, receiver) | Self::OfObject(receiver) => receiver == Receiver::Mutable,
            Self::Library(known) | Self::OfIterator(known) => known.receiver == Receiver::Mutable,
            Self::Universal => false,
        }
    }
}

pub struct Call<'a> {
    pub name: &'a str,
    /// Besides the receiver.
    pub argument_count: usize,
    pub found: &'a Found,
    pub functions: &'a IndexVec<FunctionId, Function>,
}

impl Call<'_> {
    /// `None` if the method is not one that regions know, or if that is in doubt.
    pub fn choose(&self) -> Option<Chosen> {
        if let (Some(dispatch), []) = (&self.found.dispatch, &self.found.methods[..]) {
            let receiver = if dispatch.is_mutable { Receiver::Mutable } else { Receiver::Shared };
            return self.is_possible(receiver).then_some(Chosen::OfObject(receiver));
        }
        let possible = self.found.methods.iter().copied().filter(|&(receiver, _)| self.is_possible(receiver));
        let (mut of_traits, inherent): (Vec<_>, Vec<_>) =
            possible.partition(|&(_, function)| self.is_of_trait(function));
        // An operator's `impl`s for a type and for a reference to it are in scope together, so the first one wins.
        if let Some(&first) = of_traits.iter().min()
            && self.is_singled_out(first.1)
            && of_traits.iter().all(|&(_, function)| self.functions[function].is_operator)
        {
            of_traits = vec![first];
        }
        let is_beaten = |sure: Receiver| of_traits.iter().any(|&(receiver, _)| receiver < sure);

        if let Some(&(receiver, function)) = inherent.iter().find(|&&(_, function)| self.is_visible(function)) {
            return self.device(function, receiver).filter(|_| !is_beaten(receiver));
        }
        if let Some(known) = self.rows(owners(self.found.class)).find(|known| self.may_be(known)) {
            return (!is_beaten(known.receiver)).then_some(Chosen::Library(known));
        }
        match of_traits[..] {
            [] if self.found.sees_inherent || !self.found.methods.is_empty() => None,
            [] => self.of_its_elements().or_else(|| self.without_class()),
            [(receiver, function)] if self.is_unrivalled(function) => self.device(function, receiver),
            _ => None,
        }
    }

    /// Whether what the probes show fits a method that takes `self` in this way.
    fn is_possible(&self, receiver: Receiver) -> bool {
        match (self.found.via, self.found.borrows_mutably) {
            (Receiver::Value, Some(mutably)) => mutably == (receiver == Receiver::Mutable),
            (Receiver::Value, None) => true,
            (via, mutably) => via == receiver && mutably != Some(via == Receiver::Shared),
        }
    }

    fn is_of_trait(&self, function: FunctionId) -> bool {
        matches!(
            self.functions[function].origin,
            Origin::Trait { .. } | Origin::GenericTrait { .. } | Origin::UnclearTrait
        )
    }

    fn is_singled_out(&self, function: FunctionId) -> bool {
        self.found.singled_out.contains(&function)
    }

    /// Generic code cannot see an inherent method, nor can code outside the module of a private one.
    fn is_visible(&self, function: FunctionId) -> bool {
        match self.functions[function].origin {
            Origin::Mirror => matches!(self.found.class, Class::Mirrored | Class::Long),
            _ => self.found.sees_inherent,
        }
    }

    fn device(&self, function: FunctionId, receiver: Receiver) -> Option<Chosen> {
        let comes_later = self.found.via == Receiver::Value && receiver != Receiver::Value;
        let has_rival = comes_later && self.functions[function].has_rival;
        let is_unproven = comes_later && receiver == Receiver::Mutable && self.found.borrows_mutably.is_none();
        (!has_rival && !is_unproven).then_some(Chosen::Device(function, receiver))
    }

    /// Whether a trait's method is the only one of its name that the call could mean.
    fn is_unrivalled(&self, id: FunctionId) -> bool {
        let function = &self.functions[id];
        let is_shadowed = match function.origin {
            Origin::Trait { is_shadowed } => is_shadowed,
            Origin::GenericTrait { is_shadowed } if self.is_singled_out(id) => is_shadowed,
            _ => return false,
        };
        if self.found.via != Receiver::Value && self.found.reference_has_method {
            return false;
        }
        // An inherent method that is known here has been ruled out by now.
        let is_device = self.found.methods.iter().any(|&(_, other)| !self.is_of_trait(other));
        let is_library = self.rows(owners(self.found.class)).next().is_some();
        let is_number = function.parameters.first().is_some_and(|own| own.referent().scalar().is_some());
        let is_type_parameter = is_number && !matches!(self.found.class, Class::Number(_));
        !is_shadowed || is_device || is_library || is_type_parameter
    }

    fn rows(&self, owners: Vec<Owner>) -> impl Iterator<Item = &'static Known> {
        Known::all(self.name, self.argument_count).filter(move |known| known.belongs_to(&owners))
    }

    fn may_be(&self, known: &Known) -> bool {
        // References compare as what they refer to.
        let is_forwarded = known.belongs_to(&[Owner::Ord, Owner::PartialOrd])
            && match self.found.via {
                Receiver::Value => false,
                Receiver::Shared => known.name != "clamp",
                Receiver::Mutable => known.receiver == Receiver::Shared,
            };
        // A call with a closure cannot be repeated, so its search was not followed past the first reference.
        let is_unseen = self.found.borrows_mutably.is_none() && known.takes_function();
        is_forwarded || is_unseen || self.is_possible(known.receiver)
    }

    /// A call with a closure is not followed from a `Vec` or an array to its slice.
    fn of_its_elements(&self) -> Option<Chosen> {
        let leads_to_slice = matches!(self.found.class, Class::Vec | Class::Array | Class::Buffer);
        let known = self.rows(vec![Owner::Slice]).find(|known| known.takes_function());
        known.filter(|_| leads_to_slice && self.found.borrows_mutably.is_none()).map(Chosen::Library)
    }

    fn without_class(&self) -> Option<Chosen> {
        if matches!((self.name, self.argument_count), ("clone" | "into" | "try_into" | "into_iter", 0))
            || (self.name == "as_ref" && self.found.lends_object)
        {
            return Some(Chosen::Universal);
        }
        let mut rows = self.rows(vec![Owner::Iterator, Owner::Range, Owner::Lockstep]);
        // A `&mut` to an iterator is one itself.
        let is_of_loan = |known: &Known| {
            self.found.via == Receiver::Mutable
                && known.belongs_to(&[Owner::Iterator])
                && known.receiver == Receiver::Value
        };
        rows.find(|known| self.is_possible(known.receiver) || is_of_loan(known)).map(Chosen::OfIterator)
    }
}

/// The rows of the table that a type of this class has.
fn owners(class: Class) -> Vec<Owner> {
    use Owner::{Ord, PartialOrd};
    match class {
        Class::Number(Scalar::Bool) => vec![Owner::Bool, Ord, PartialOrd],
        Class::Number(Scalar::U8) => vec![Owner::Byte, Owner::Unsigned, Ord, PartialOrd],
        Class::Number(ty) if ty.is_float() => vec![Owner::Real, PartialOrd],
        Class::Number(ty) if ty.is_signed() => vec![Owner::Signed, Ord, PartialOrd],
        Class::Number(_) => vec![Owner::Unsigned, Ord, PartialOrd],
        Class::Float => vec![Owner::Float, PartialOrd],
        Class::Char => vec![Owner::Char, Ord, PartialOrd],
        Class::Text => vec![Owner::Text],
        Class::Result => vec![Owner::Result],
        Class::Ord | Class::Long => vec![Ord, PartialOrd],
        Class::PartialOrd => vec![PartialOrd],
        Class::Slice => vec![Owner::Slice],
        Class::Array => vec![Owner::Array],
        Class::Vec => vec![Owner::Vec],
        Class::Buffer => vec![Owner::Buffer],
        Class::Option => vec![Owner::Option],
        Class::Ordering => vec![Owner::Ordering],
        Class::Grid => vec![Owner::Grid],
        Class::Mirrored | Class::Other => Vec::new(),
    }
}
