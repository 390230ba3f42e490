//! Zero-sized markers whose type parameters rustc infers from the user's code.
//!
//! The expansion holds references to them, so that a closure which uses one borrows nothing from its surroundings.

use super::device::{Projection, Wanted};
use super::layout::{Field, FindField, Layout, Located};
use super::never;
use super::pointer::{Constant, Reborrowed, Unbound};
use super::probe::{Collects, Counted, Depth, Derefs, Owner, Pointee};
use super::resolution::Found;
use super::shape::{Full, Shape, by_identity};
use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// rustc's answer to one question of a descriptor.
#[derive(Clone, Debug)]
pub enum Inferred {
    Type(Layout),
    Length(usize),
    IsPrimitive(bool),
    Method(Box<Found>),
    Function(TypeId, &'static str),
}

/// The type of one marked expression.
#[derive(Debug)]
pub struct Slot<T: ?Sized>(PhantomData<fn(*mut T)>);

impl<T: ?Sized> Slot<T> {
    #[inline(always)]
    pub fn new<'a>() -> &'a Self {
        &Self(PhantomData)
    }

    #[inline(always)]
    pub fn see(&self, _: &T) {}

    pub fn function(&self) -> Inferred {
        Inferred::Function(typeid::of::<T>(), type_name::<T>())
    }

    pub fn identity(&self) -> Option<TypeId> {
        Some(typeid::of::<T>())
    }

    pub fn exactly(&self) -> Wanted {
        Wanted::Exactly(typeid::of::<T>())
    }

    pub fn or_a_closure(&self) -> Wanted {
        Wanted::OrAClosure(typeid::of::<T>())
    }

    /// For a place, which may be a field of a packed struct.
    pub fn point_at(&self, _: *const T) {}

    /// For code that never runs.
    pub fn borrowed(&self) -> &T {
        never()
    }

    /// Whether nothing gave a type to the value that never came.
    pub fn stayed_open(&self) -> bool {
        ["()", "!"].contains(&type_name::<T>())
    }

    pub fn owner(&self) -> Owner<T, 0> {
        Owner::ASK
    }

    /// The type of one of `T`'s fields, and the way to it.
    pub fn field<'a, F: ?Sized, L>(&self, find: fn(*const T) -> *const F) -> (&'a Described<F, L>, FieldOf<T>) {
        let are_thin = size_of::<(*const T, *const F)>() == size_of::<[usize; 2]>();
        // SAFETY: thin pointers are passed alike, whatever they point to.
        let find = are_thin.then(|| unsafe { std::mem::transmute::<fn(*const T) -> *const F, FindField>(find) });
        (Described::new(), FieldOf(find, PhantomData))
    }
}

impl<T> Slot<T> {
    /// The type of a number or a `Vec` of numbers; of anything else, the identity.
    pub fn leaf(&self) -> Inferred {
        Inferred::Type(by_identity::<T>())
    }

    /// The type of an expression made of literals.
    pub fn constant(&self) -> Inferred
    where
        T: Shape<Full>,
    {
        Inferred::Type(T::layout())
    }

    /// For a closure: whether what it names is a variable, and not a constant.
    pub fn captures(&self) -> bool {
        size_of::<T>() > 0
    }

    /// Binds a closure's result to have items of this type.
    pub fn yielded_by<Items: IntoIterator<Item = T>>(&self, _: impl FnOnce() -> Items) {}

    pub fn collects(&self) -> Collects<T, 0> {
        Collects::ASK
    }

    /// For code that never runs.
    pub fn any(&self) -> T {
        never()
    }
}

macro_rules! likenesses {
    ($($name:ident $made:ident($($parameter:ident),*))*) => {
        $(impl<$($parameter,)* Output> Slot<fn($($parameter),*) -> Output> {
            /// Binds a closure's result to be a closure with these types.
            pub fn $made<Made: Fn($($parameter),*) -> Output>(&self, _: impl FnOnce() -> Made) {}
        })*

        impl<T> Slot<T> {$(
            /// Gives a copy of a closure the types of the original's parameters and result.
            pub fn $name<$($parameter,)* Output>(&self, _: impl FnOnce($($parameter),*) -> Output)
            where
                T: FnOnce($($parameter),*) -> Output,
            {
            }
        )*}
    };
}

likenesses!(like_0 made_0() like_1 made_1(A) like_2 made_2(A, B) like_3 made_3(A, B, C) like_4 made_4(A, B, C, D));

impl<T, const N: usize> Slot<[T; N]> {
    pub fn length(&self) -> Inferred {
        Inferred::Length(N)
    }

    pub fn element<'a>(&self) -> &'a Slot<T> {
        Slot::new()
    }
}

/// How to find a field in a `T`, unless one of the two is unsized.
#[derive(Debug)]
pub struct FieldOf<T: ?Sized>(Option<FindField>, PhantomData<fn(&T)>);

#[inline(always)]
pub fn mark<T>(_: &Slot<T>, value: T) -> T {
    value
}

#[inline(always)]
pub fn mark_ref<'a, T>(_: &Slot<T>, value: &'a T) -> &'a T {
    value
}

/// Puts a statement before an expression without a block, which would end its temporaries.
#[inline(always)]
pub fn second<T>((): (), value: T) -> T {
    value
}

/// As [`second`], for a statement after the expression.
#[inline(always)]
pub fn first<T>(value: T, (): ()) -> T {
    value
}

/// Ties the type of a value to that of a marked copy, which is never evaluated.
#[inline(always)]
pub fn same<T>(_: Option<T>, value: T) -> T {
    value
}

/// For code that never runs.
pub fn any<T>() -> T {
    never()
}

/// A type, and the level at which it can be described.
#[derive(Debug)]
pub struct Described<T: ?Sized, L>(PhantomData<fn(*mut T, *mut L)>);

impl<T: ?Sized, L> Described<T, L> {
    #[inline(always)]
    pub fn new<'a>() -> &'a Self {
        &Self(PhantomData)
    }

    pub fn see(&self, _: &T) {}

    pub fn of(&self, _: &Slot<T>) {}

    #[inline(always)]
    pub fn slot(&self) -> &Slot<T> {
        Slot::new()
    }

    pub fn probe(&self) -> Depth<T, 0> {
        Depth::ASK
    }

    /// As [`Self::probe`], where only the length is used.
    pub fn probe_length(&self) -> Counted<T, 0> {
        Counted::ASK
    }

    pub fn at(&self, _: L) {}

    pub fn pointee(&self) -> Pointee<T, 0> {
        Pointee::ASK
    }

    pub fn constant(&self, value: &T) -> Option<Constant> {
        Constant::of(value)
    }

    /// Takes two borrows of one path, which are the same for a static and not for the temporaries of a constant.
    pub fn in_place(&self, first: &T, second: &T) -> Option<Constant> {
        let is_lasting = std::ptr::addr_eq(first, second) && size_of_val(first) > 0;
        if is_lasting {
            Some(Constant::At(std::ptr::from_ref(first).cast::<u8>().expose_provenance()))
        } else {
            Constant::of(first)
        }
    }
}

impl<T: ?Sized + Shape<L>, L> Described<T, L> {
    pub fn layout(&self) -> Inferred {
        Inferred::Type(T::layout())
    }

    pub fn at_offset(&self, name: &'static str, offset: usize) -> Field {
        Field::at(name, offset, T::layout())
    }

    /// `gates`: for each field on the path, whether it is reached without effects.
    pub fn behind(&self, gates: &[bool]) -> Option<Layout> {
        gates.iter().all(|&open| open).then(T::layout)
    }

    /// The layout of a type that could not be probed: that of `T` if they are one, or else what its identity tells.
    pub fn witnessing<Actual>(&self, _: &Slot<Actual>) -> Option<Layout> {
        Some(if typeid::of::<T>() == typeid::of::<Actual>() { T::layout() } else { by_identity::<Actual>() })
    }

    pub fn projection<Whole: ?Sized, const DEREFS: bool>(
        &self,
        name: &'static str,
        FieldOf(find, _): FieldOf<Whole>,
        _: Derefs<DEREFS>,
    ) -> Option<Projection> {
        let field = Field { find: Some(find.filter(|_| !DEREFS)?), ..Field::at(name, 0, T::layout()) };
        Some(Projection { owner: typeid::of::<Whole>(), field })
    }

    #[inline(always)]
    fn located(pointer: *const T, is_writable: bool) -> Unbound {
        Unbound::At(Located::new(pointer.cast_mut().cast(), T::length(pointer), is_writable))
    }

    #[inline(always)]
    pub fn shared(&self, value: &T) -> Unbound {
        Self::located(value, false)
    }

    #[inline(always)]
    pub fn exclusive(&self, value: &mut T) -> Unbound {
        Self::located(std::ptr::from_mut(value), true)
    }

    /// `pointer` points to the `T`, or if that is a `&mut`, to what it points to.
    #[inline(always)]
    pub fn reborrowed<Pointer: Reborrowed>(&self, pointer: Pointer) -> Unbound {
        let address = pointer.address();
        if typeid::of::<Pointer::Target>() != typeid::of::<T>() {
            // Only `Reborrow` looks through a `&mut`, and only a `&mut` is looked through.
            return Unbound::reborrowed(address);
        }
        // SAFETY: the two types are one.
        let address = unsafe { std::mem::transmute_copy::<*mut Pointer::Target, *const T>(&address) };
        Self::located(address, Pointer::IS_WRITABLE)
    }
}

/// The operand of a `?` that leaves a region.
#[derive(Debug)]
pub struct Attempt<'a, T>(pub &'a T);

impl<T> Attempt<'_, Option<T>> {
    #[inline(always)]
    pub fn fails(&self) -> bool {
        self.0.is_none()
    }
}

impl<T> Slot<Option<T>> {
    /// What has made such a `?` leave.
    pub fn failure(&self) -> Option<T> {
        None
    }
}

/// Answers for the other operands of `?`, with which no kernel ever runs.
pub trait NeverFails<T> {
    fn fails(&self) -> bool {
        false
    }

    fn failure(&self) -> T {
        never()
    }
}

impl<T> NeverFails<T> for Attempt<'_, T> {}
impl<T> NeverFails<T> for Slot<T> {}
