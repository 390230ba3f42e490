//! Which method rustc picks for a call, and whether the call then compiles.
//!
//! No result is judged by this model. It only keeps out the calls that are no valid Rust, and tells which of the
//! others can be expected to offload.

use super::types::{Access, Place, Pointer, Type};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Receiver {
    Value,
    Shared,
    Unique,
}

impl Receiver {
    /// In the order in which rustc tries them at each step.
    pub const ALL: [Self; 3] = [Self::Value, Self::Shared, Self::Unique];

    /// What stands before `self` in a signature, and before an argument that is passed as `self`.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Value => "",
            Self::Shared => "&",
            Self::Unique => "&mut ",
        }
    }

    /// The type of `self` in a method of `own`.
    pub fn of(self, own: &Type) -> Type {
        match self {
            Self::Value => own.clone(),
            Self::Shared => own.clone().behind(Pointer::Shared),
            Self::Unique => own.clone().behind(Pointer::Unique),
        }
    }

    /// Whether `place` can be passed like this any number of times.
    pub fn can_take(self, place: &Place) -> bool {
        match (self, &place.ty) {
            (Self::Value, Type::Pointer(Pointer::Unique, _)) => place.access != Access::Frozen,
            (Self::Value, ty) => ty.is_copy(),
            (Self::Shared, _) => true,
            (Self::Unique, _) => place.access == Access::Mutable,
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Source {
    Std,
    Inherent,
    /// The bound of a type parameter, whose methods rank as inherent ones.
    Bound(String),
    Trait(String),
}

#[derive(Clone)]
pub struct Method {
    pub own: Type,
    pub receiver: Receiver,
    pub source: Source,
    pub is_device: bool,
    /// A private method is passed over, and so is one whose trait is not in scope.
    pub is_visible: bool,
}

impl Method {
    pub fn is_inherent(&self) -> bool {
        !matches!(self.source, Source::Trait(_))
    }
}

/// The method that `place.name(…)` calls, unless there is none, two tie, or the borrow checker would refuse it.
pub fn resolve<'a>(place: &Place, methods: &'a [Method]) -> Option<&'a Method> {
    for step in place.steps() {
        for adjustment in Receiver::ALL {
            let wanted = adjustment.of(&step.ty);
            let fits = |method: &&Method| method.is_visible && method.receiver.of(&method.own) == wanted;
            let (inherent, of_traits): (Vec<_>, Vec<_>) = methods.iter().filter(fits).partition(|m| m.is_inherent());
            match if inherent.is_empty() { &of_traits[..] } else { &inherent[..] } {
                [] => {}
                [method] => return adjustment.can_take(&step).then_some(method),
                _ => return None,
            }
        }
    }
    None
}

/// Whether `reached` wins where the search ends no matter which traits are in scope, which a region cannot see.
pub fn is_evident(reached: &Method, methods: &[Method]) -> bool {
    let mut rivals = methods.iter().filter(|rival| rival.own.referent() == reached.own.referent());
    let is_harmless = |rival: &Method| {
        let loses = reached.is_inherent() && !rival.is_inherent() && rival.receiver >= reached.receiver;
        rival.own == reached.own && (loses || rival.source == reached.source)
    };
    *reached.own.referent() == reached.own && rivals.all(is_harmless)
}

/// Whether these methods of one name keep to what `docs/language.md` says that regions assume.
pub fn are_within_assumptions(methods: &[Method]) -> bool {
    let of_traits = || methods.iter().filter(|method| !method.is_inherent());
    let hidden_by_value = of_traits().any(|method| method.receiver == Receiver::Value && !method.is_device);
    let inherent_by_reference = methods.iter().any(|method| method.is_inherent() && method.receiver != Receiver::Value);
    let mixed_traits = of_traits().any(|a| of_traits().any(|b| a.source != b.source && a.is_device != b.is_device));
    !(hidden_by_value && inherent_by_reference || mixed_traits)
}
