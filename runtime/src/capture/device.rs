//! The functions that `#[device]` has registered, in any crate of the program.

use super::layout::{Field, Form, Layout};
use super::link::Types;
use super::pointer::Constant;
use super::slot::Inferred;
use once_cell::race::OnceBox;
use std::any::{TypeId, type_name};

/// What a device function submits to `inventory`.
#[derive(Debug)]
pub struct Registered(pub fn() -> Device);

inventory::collect!(Registered);

/// What can find a function, besides its path and the operator that it may implement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Called {
    ByPath,
    AsMethod,
    /// It restates a method or an operator of another crate.
    Mirror,
}

impl Called {
    /// A trait's method is found by its name only if no inherent one has that name.
    pub fn method_if<Own, Found>(_: &Own, _: &Found) -> Self {
        if typeid::of::<Own>() == typeid::of::<Found>() { Self::AsMethod } else { Self::ByPath }
    }
}

/// A field that a device function uses, of a struct that may say nothing about itself.
#[derive(Clone, Debug)]
pub struct Projection {
    pub(super) owner: TypeId,
    pub(super) field: Field,
}

#[derive(Debug)]
pub struct Device {
    pub(super) name: &'static str,
    pub(super) item: TypeId,
    pub(super) is_method: bool,
    pub(super) is_operator: bool,
    pub(super) parameters: Vec<Layout>,
    pub(super) descriptor: &'static [u8],
    pub(super) types: Types,
    /// `None` if one of them cannot be evaluated early.
    pub(super) constants: Option<Vec<Constant>>,
    pub(super) projections: Vec<Projection>,
    path: &'static str,
}

impl Device {
    pub fn new<Item>(
        name: &'static str,
        _: &Item,
        called: Called,
        parameters: Vec<Inferred>,
        descriptor: &'static [u8],
    ) -> Self {
        let path = type_name::<Item>();
        let implements = |home: &str| ["as ", "impl "].iter().any(|word| path.contains(&format!("{word}core::{home}")));
        let layout = |inferred| if let Inferred::Type(layout) = inferred { Some(layout) } else { None };
        Self {
            name,
            item: typeid::of::<Item>(),
            is_method: called != Called::ByPath,
            is_operator: called == Called::Mirror || implements("ops::") || implements("cmp::PartialEq"),
            parameters: parameters.into_iter().filter_map(layout).collect(),
            descriptor,
            types: Types::default(),
            constants: None,
            projections: Vec::new(),
            path,
        }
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

    /// Every registered function, in an order that does not depend on the linker.
    pub(super) fn all() -> &'static [Self] {
        static ALL: OnceBox<Vec<Device>> = OnceBox::new();
        ALL.get_or_init(|| {
            let mut all: Vec<Self> = inventory::iter::<Registered>().map(|Registered(describe)| describe()).collect();
            all.sort_by_key(|device| (device.path, device.name, device.descriptor));
            all.into()
        })
    }

    /// The structs and enums that its first parameters are, or refer to.
    pub(super) fn subjects(&self, count: usize) -> impl Iterator<Item = TypeId> {
        self.parameters.iter().take(count).filter_map(|mut layout| {
            while let Form::Pointer { target, .. } = &layout.form {
                layout = target;
            }
            layout.id()
        })
    }
}
