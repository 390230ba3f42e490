//! The functions that `#[device]` has registered, in any crate of the program.

use super::layout::{Field, Form, Layout};
use super::link::Types;
use super::pointer::Constant;
use super::slot::Inferred;
use offload_jit::Origin;
use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// What a device function submits to `inventory`.
#[derive(Debug)]
pub struct Registered(pub fn() -> Device);

inventory::collect!(Registered);

/// The methods of a generic device trait whose arguments and result show what each of its parameters is.
#[derive(Debug)]
pub struct SettlingMethods {
    /// Gives the name of a type in a `const _` beside the trait.
    pub neighbour: fn() -> &'static str,
    pub interface: &'static str,
    pub names: &'static [&'static str],
}

inventory::collect!(SettlingMethods);

/// Carries a type into a module, which cannot name the types of the block around it.
pub trait Names {
    type Named: ?Sized;
}

/// Names `T` in an alias that must also use the parameters in `Unused`.
#[derive(Debug)]
pub struct Naming<T: ?Sized, Unused>(PhantomData<(*const T, Unused)>);

impl<T: ?Sized, Unused> Names for Naming<T, Unused> {
    type Named = T;
}

/// For a trait's method. `Found` is what its name gives where the only trait in scope is one of the expansion's.
/// `may_deref`: were the trait not in scope, a call could go on to another type.
pub fn trait_origin<Found, Fallback>(_: &Found, _: &Fallback, may_deref: bool) -> Origin {
    if may_deref {
        return Origin::UnclearTrait;
    }
    Origin::Trait { is_shadowed: typeid::of::<Found>() != typeid::of::<Fallback>() }
}

/// What [`trait_origin`] gave, for a trait with parameters.
pub fn with_parameters(origin: Origin) -> Origin {
    if let Origin::Trait { is_shadowed } = origin { Origin::GenericTrait { is_shadowed } } else { origin }
}

/// A field that a device function uses, of a struct that may say nothing about itself.
#[derive(Clone, Debug)]
pub struct Projection {
    pub(super) owner: TypeId,
    pub(super) field: Field,
}

/// What a method call must show of one of its types to mean a certain instance.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    Any,
    Exactly(TypeId),
    /// Of a closure in the call itself, nothing is shown.
    OrAClosure(TypeId),
}

impl Wanted {
    fn is_met_by(self, shown: Option<TypeId>) -> bool {
        match self {
            Self::Any => true,
            Self::Exactly(id) => shown == Some(id),
            Self::OrAClosure(id) => shown.is_none_or(|shown| shown == id),
        }
    }
}

/// Which method calls of its name and its receiver mean a function.
#[derive(Debug)]
pub(super) enum Key {
    All,
    Typed { arguments: Vec<Wanted>, result: Wanted },
    None,
}

impl Key {
    pub(super) fn fits(&self, shown: &[Option<TypeId>], shown_result: Option<TypeId>) -> bool {
        match self {
            Self::All => true,
            Self::Typed { arguments, result } => {
                let fit = arguments.iter().zip(shown).all(|(wanted, &shown)| wanted.is_met_by(shown));
                fit && arguments.len() == shown.len() && result.is_met_by(shown_result)
            }
            Self::None => false,
        }
    }
}

#[derive(Debug)]
pub struct Device {
    pub(super) name: &'static str,
    pub(super) item: TypeId,
    pub(super) origin: Origin,
    /// The type of `self`.
    pub(super) receiver: Option<TypeId>,
    pub(super) has_rival: bool,
    pub(super) is_operator: bool,
    pub(super) parameters: Vec<Layout>,
    /// The type and the layout of its result, if that is a tuple or an array.
    pub(super) unnamed_result: Option<(TypeId, Layout)>,
    pub(super) descriptor: &'static [u8],
    pub(super) types: Types,
    /// `None` if one of them cannot be evaluated early.
    pub(super) constants: Option<Vec<Constant>>,
    pub(super) projections: Vec<Projection>,
    pub(super) key: Key,
    /// The type of a `fn` pointer to it, and its address.
    pub(super) pointer: Option<(TypeId, usize)>,
    pub(super) path: &'static str,
}

impl Device {
    pub fn new<Item>(
        name: &'static str,
        _: &Item,
        origin: Origin,
        parameters: Vec<Inferred>,
        descriptor: &'static [u8],
    ) -> Self {
        let path = type_name::<Item>();
        let interfaces =
            ["ops::", "cmp::PartialEq", "iter::traits::iterator::Iterator", "iter::traits::collect::IntoIterator"];
        let layout = |inferred| if let Inferred::Type(layout) = inferred { Some(layout) } else { None };
        Self {
            name,
            item: typeid::of::<Item>(),
            origin,
            receiver: None,
            has_rival: false,
            is_operator: origin == Origin::Mirror || interfaces.iter().any(|interface| implements(path, interface)),
            parameters: parameters.into_iter().filter_map(layout).collect(),
            unnamed_result: None,
            descriptor,
            types: Types::default(),
            constants: None,
            projections: Vec::new(),
            key: Key::All,
            pointer: None,
            path,
        }
    }

    /// Makes it a method. See [`offload_jit::Function::has_rival`].
    pub fn taking<Receiver>(self, has_rival: bool) -> Self {
        Self { receiver: Some(typeid::of::<Receiver>()), has_rival, ..self }
    }

    /// A region whose value comes straight from a call cannot ask for its layout, and so must look it up.
    pub fn giving<Output>(self, result: Inferred) -> Self {
        let Inferred::Type(layout) = result else { return self };
        Self { unnamed_result: Some((typeid::of::<Output>(), layout)), ..self }
    }

    pub fn keyed(self, arguments: Vec<Wanted>, result: Wanted) -> Self {
        Self { key: Key::Typed { arguments, result }, ..self }
    }

    /// For a method whose instances the types of a call do not tell apart.
    pub fn found_only_by_path(self) -> Self {
        Self { key: Key::None, ..self }
    }

    pub fn at<Pointer>(self, _: Pointer, address: *const ()) -> Self {
        Self { pointer: Some((typeid::of::<Pointer>(), address.addr())), ..self }
    }

    /// # Safety
    /// All must come from the translation that made the descriptor.
    pub unsafe fn with(
        self,
        types: Types,
        constants: Vec<Option<Option<Constant>>>,
        fields: Vec<Option<Projection>>,
    ) -> Self {
        let constants = constants.into_iter().map(Option::flatten).collect();
        Self { types, constants, projections: fields.into_iter().flatten().collect(), ..self }
    }

    /// Whether it is among the [`SettlingMethods`] of its trait.
    pub(super) fn settles_its_trait(&self) -> bool {
        inventory::iter::<SettlingMethods>().filter(|methods| methods.names.contains(&self.name)).any(|methods| {
            let Some((home, _)) = (methods.neighbour)().rsplit_once("::_::") else { return false };
            ['<', '>'].iter().any(|end| self.path.contains(&format!(" as {home}::{}{end}", methods.interface)))
        })
    }

    /// The structs and enums that the operands of an operator are, or refer to.
    pub(super) fn subjects(&self) -> impl Iterator<Item = TypeId> {
        self.parameters.iter().take(2).filter_map(|mut layout| {
            while let Form::Pointer { target, .. } = &layout.form {
                layout = target;
            }
            layout.id()
        })
    }
}

/// Whether the function with this path belongs to a trait of std's, whose path in `core` starts with `interface`.
pub(super) fn implements(path: &str, interface: &str) -> bool {
    ["as ", "impl "].iter().any(|word| path.contains(&format!("{word}core::{interface}")))
}
