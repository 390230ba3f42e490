//! Trait objects, which regions see as enums of the types that the program makes them of.
//!
//! `#[device]` gives each method of a trait a hidden twin, which tells the type behind the object. rustc compiles a twin
//! for each type that it puts into a table of methods, and each such twin [enrols](super::enrolment) its type.

use super::catalogue::Catalogue;
use super::enrolment::{Enrolled, enrol};
use super::layout::{Field, Form, Layout, Located, Record, RecordKind};
use super::never;
use super::probe::chain;
use super::slot::Slot;
use offload_jit::{Pointer, Scalar};
use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

/// The tag of a type that no twin has enrolled.
const UNKNOWN: u32 = u32::MAX;

/// What a twin returns. `Method` is a type that stands for its method, and for the arguments of its trait.
/// `MUTABLE`: the method takes `&mut self`.
#[derive(Debug)]
pub struct Identified<Method, const MUTABLE: bool> {
    own: TypeId,
    address: *const (),
    method: PhantomData<Method>,
}

impl<Method, const MUTABLE: bool> Identified<Method, MUTABLE> {
    /// # Safety
    /// `Item` must be the type of `Own`'s method that `Method` stands for.
    #[inline]
    pub unsafe fn of<Own: ?Sized, Item>(value: &Own, _: &Item) -> Self {
        enrol((), &|()| {
            Enrolled::Implementor(Implementor {
                method: typeid::of::<Method>(),
                item: typeid::of::<Item>(),
                name: type_name::<Own>(),
                own: typeid::of::<Own>(),
                layout: || Layout::opaque::<Own>(0),
            })
        });
        Self { own: typeid::of::<Own>(), address: std::ptr::from_ref(value).cast(), method: PhantomData }
    }
}

/// A type that some trait object may hold, with one of its methods.
#[derive(Debug)]
pub struct Implementor {
    pub(super) method: TypeId,
    /// The function that the method is for this type.
    pub(super) item: TypeId,
    pub(super) name: &'static str,
    pub(super) own: TypeId,
    pub(super) layout: fn() -> Layout,
}

/// Takes the address of a live pointer to a trait object. Gives the tag of the object's type, and its address.
pub(crate) type Identify = unsafe fn(*const u8) -> (&'static u32, *const u8);

/// A type `dyn Trait`, as a call of one of its methods shows it.
#[derive(Clone, Debug)]
pub struct Object {
    pub(super) id: TypeId,
    pub(super) method: TypeId,
    pub(super) is_mutable: bool,
    /// The first is the shared reference.
    pub(super) pointers: [ObjectPointer; 5],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ObjectPointer {
    pub(super) id: TypeId,
    kind: Pointer,
    identify: Identify,
}

impl ObjectPointer {
    fn of<Holder: Deref, Ask: Fn(&Holder::Target) -> Identified<Method, MUTABLE>, Method, const MUTABLE: bool>(
        kind: Pointer,
    ) -> Self {
        let identify = |address: *const u8| {
            // SAFETY: the pointer is live, and `Ask` has no bytes.
            let (object, ask) = unsafe { (&**address.cast::<Holder>(), &*std::ptr::dangling::<Ask>()) };
            let Identified { own, address, .. } = ask(object);
            // A macro may have made an `impl` that passes the twin on to another value.
            let tag = Catalogue::get().tag_of(own).filter(|_| std::ptr::addr_eq(object, address));
            (tag.unwrap_or(&UNKNOWN), address.cast())
        };
        Self { id: typeid::of::<Holder>(), kind, identify }
    }

    /// `variants`: the tag, the name of the field and the layout of each type that the object may have.
    pub(super) fn layout(&self, size: usize, variants: Vec<(u32, &'static str, Layout)>) -> Layout {
        let tag = Field::at(offload_jit::Record::TAG, 0, Layout::scalar(Scalar::U32));
        let variant = |(tag, name, layout)| Field { variant: Some(tag), ..Field::at(name, 0, layout) };
        let fields = [tag].into_iter().chain(variants.into_iter().map(variant)).collect();
        let record = Record { kind: RecordKind::Object(self.identify), fields, is_laid_out: false, make: None };
        // The fields are found from the whole pointer, so following it stays there.
        let follow = |address, _| Located::new(address, 1, false).frozen();
        let target = Layout { size: 0, form: Form::Record(record) }.into();
        Layout { size, form: Form::Pointer { kind: self.kind, target, follow, vector: None } }
    }
}

chain!(Objects: 0 1 2);

/// Asks for a type itself if it may be a trait object, and else for one that has no twins.
pub fn objects<T: ?Sized>(_: &Slot<T>) -> Objects<T, 0> {
    Objects::ASK
}

#[derive(Debug)]
pub struct NoObject;

macro_rules! candidates {
    ($([$($parameters:tt)*] $ty:ty, $step:literal => $candidate:ty;)*) => {$(
        impl<$($parameters)*> Objects<$ty, $step> {
            /// `Ask` calls a twin, or the expansion's own method of that name.
            pub fn asked_by<Answer, Ask: Fn(&$candidate) -> Answer>(&self, _: Ask) -> Asking<$candidate, Ask, Answer> {
                never()
            }
        }
    )*};
}

candidates! {
    [T] T, 0 => NoObject;
    [T] [T], 1 => NoObject;
    [] str, 2 => NoObject;
    [T: ?Sized] T, 3 => T;
}

#[derive(Debug)]
pub struct Asking<T: ?Sized, Ask, Answer>(PhantomData<(*const T, Ask, Answer)>);

/// What a call shows of its receiver as a trait object.
pub trait Dispatch {
    fn object() -> Option<Object> {
        None
    }
}

impl Dispatch for NoObject {}

impl<T: ?Sized, Ask> Dispatch for Asking<T, Ask, NoObject> {}

impl<T: ?Sized, Ask: Fn(&T) -> Identified<Method, MUTABLE>, Method, const MUTABLE: bool> Dispatch
    for Asking<T, Ask, Identified<Method, MUTABLE>>
{
    fn object() -> Option<Object> {
        let pointers = [
            ObjectPointer::of::<&T, Ask, Method, MUTABLE>(Pointer::Shared),
            ObjectPointer::of::<&mut T, Ask, Method, MUTABLE>(Pointer::Mutable),
            ObjectPointer::of::<Box<T>, Ask, Method, MUTABLE>(Pointer::Box),
            ObjectPointer::of::<Rc<T>, Ask, Method, MUTABLE>(Pointer::Counted),
            ObjectPointer::of::<Arc<T>, Ask, Method, MUTABLE>(Pointer::Counted),
        ];
        // Generic code asks this of any parameter that is `?Sized`.
        let is_object = type_name::<T>().starts_with("dyn ") && size_of::<Ask>() == 0;
        is_object.then(|| Object {
            id: typeid::of::<T>(),
            method: typeid::of::<Method>(),
            is_mutable: MUTABLE,
            pointers,
        })
    }
}
