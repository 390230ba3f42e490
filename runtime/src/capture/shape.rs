//! The layouts of std's numbers, arrays and pointers.

use super::layout::{Access, Form, Layout, Located, Vector};
use offload_jit::{Pointer, Type};
use std::any::TypeId;
use std::cell::{Ref, RefMut};
use std::ptr;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// A type whose layout is known, as far down as the level `L` looks.
///
/// # Safety
/// The layout must be true of `Self`.
pub unsafe trait Shape<L> {
    fn layout() -> Layout;

    /// The elements behind a pointer to a slice.
    #[inline(always)]
    fn length(_this: *const Self) -> usize {
        1
    }
}

/// How far a description looks into a type. Code that is generic in `T` has no impl for `T` itself, so the
/// expansion counts the layers above it.
pub trait Level {
    type Inner;
}

/// Every part has an impl of its own.
#[derive(Debug, Default)]
pub struct Full;
/// Any sized type: a number if its `TypeId` says so, else opaque.
#[derive(Debug, Default)]
pub struct Leaf;
/// Any type, as opaque.
#[derive(Debug, Default)]
pub struct Unsized;
/// One more layer above `L`.
#[derive(Debug, Default)]
pub struct Above<L>(L);

impl Level for Full {
    type Inner = Full;
}

impl<L> Level for Above<L> {
    type Inner = L;
}

macro_rules! numbers {
    ($($ty:ty),*) => {
        /// `T` as a primitive, if it is one that devices have.
        pub(super) fn primitive<T: ?Sized>() -> Option<Type> {
            let names = [$((TypeId::of::<$ty>(), stringify!($ty))),*];
            let (_, name) = names.into_iter().find(|(id, _)| *id == typeid::of::<T>())?;
            Type::named(name).filter(|_| usize::BITS == 64)
        }

        /// The layout of the type with this identity, if that is a `Vec` or an `Option` of numbers.
        pub(super) fn container_of_numbers(id: TypeId) -> Option<Layout> {
            $(if id == TypeId::of::<Vec<$ty>>() {
                return Some(<Vec<$ty> as Shape<Full>>::layout());
            })*
            $(if id == TypeId::of::<Option<$ty>>() {
                return Some(<Option<$ty> as Shape<Full>>::layout());
            })*
            None
        }

        $(
            // SAFETY: a primitive has the layout of the scalar with its name.
            unsafe impl<L: Level> Shape<L> for $ty {
                fn layout() -> Layout {
                    by_identity::<Self>()
                }
            }
        )*
    };
}

/// The layout of a number, or of a `Vec` or an `Option` of numbers, without a bound on `T`.
pub(super) fn by_identity<T>() -> Layout {
    container_of_numbers(typeid::of::<T>()).unwrap_or_else(<T as Shape<Leaf>>::layout)
}

// An `i128` is opaque, but needs an impl: a literal's type may turn out to be one.
numbers!(bool, char, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize, f32, f64);

// SAFETY: the `TypeId` identifies the primitive, and nothing is claimed of other types.
unsafe impl<T> Shape<Leaf> for T {
    fn layout() -> Layout {
        primitive::<T>().and_then(|ty| Layout::primitive(&ty)).unwrap_or_else(|| Layout::opaque::<T>(size_of::<T>()))
    }
}

// SAFETY: nothing is claimed.
unsafe impl<T: ?Sized> Shape<Unsized> for T {
    fn layout() -> Layout {
        Layout::opaque::<T>(0)
    }
}

// SAFETY: an array is its elements in order.
unsafe impl<L: Level, T: Shape<L::Inner>, const N: usize> Shape<L> for [T; N] {
    fn layout() -> Layout {
        Layout { size: size_of::<Self>(), form: Form::Array(T::layout().into(), N) }
    }
}

// SAFETY: a slice is its elements in order.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for [T] {
    fn layout() -> Layout {
        Layout { size: 0, form: Form::Slice(T::layout().into()) }
    }

    #[inline(always)]
    fn length(this: *const Self) -> usize {
        this.len()
    }
}

// SAFETY: a vector points to a slice.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Vec<T> {
    fn layout() -> Layout {
        // The elements are no part of the vector's own bytes, so how that was borrowed does not limit the pointer.
        let follow = |address: *mut u8, _| {
            // SAFETY: a `Follow` is given a live value.
            let vector = unsafe { &*address.cast::<Self>() };
            Located::new(vector.as_ptr().cast_mut().cast(), vector.len(), true)
        };
        let vector = Vector {
            // SAFETY: the caller gives room for a vector.
            create: |room| unsafe { room.cast::<Self>().write(Vec::new()) },
            // SAFETY: the caller gives a writable vector.
            clear: |vector| unsafe { (*vector.cast::<Self>()).clear() },
            // SAFETY: the caller gives a writable vector, and a room with `count` valid elements.
            append: |vector, room, count| unsafe { room.append_to(&mut *vector.cast::<Self>(), count) },
            // SAFETY: the caller gives a writable vector, and `count` valid elements that it does not use again.
            extend: |vector, first, count| unsafe {
                (*vector.cast::<Self>()).extend((0..count).map(|at| first.cast::<T>().add(at).read_unaligned()));
            },
            alignment: align_of::<T>(),
        };
        let target = <[T] as Shape<L>>::layout().into();
        Layout {
            size: size_of::<Self>(),
            form: Form::Pointer { kind: Pointer::Vec, target, follow, vector: Some(vector) },
        }
    }
}

/// A pointer of std's, whose `Deref` has no effects and always gives the same place.
pub trait PlainPointer: std::ops::Deref {}

macro_rules! pointers {
    ($($ty:ty: $kind:ident, |$this:ident, $is_writable:pat_param| $target:expr,)*) => {$(
        impl<T: ?Sized> PlainPointer for $ty {}

        // SAFETY: `follow` follows the one pointer that the layout adds.
        unsafe impl<L: Level, T: ?Sized + Shape<L::Inner>> Shape<L> for $ty {
            fn layout() -> Layout {
                let follow = |address: *mut u8, is_writable: bool| {
                    let ($this, $is_writable) = (address.cast::<Self>(), is_writable);
                    // SAFETY: a `Follow` is given a live value, which is borrowed mutably only if it is writable.
                    let (target, access): (*const T, Access) = unsafe { $target };
                    Located { address: target.cast_mut().cast(), access, length: T::length(target), mirror: None }
                };
                let form = Form::Pointer { kind: Pointer::$kind, target: T::layout().into(), follow, vector: None };
                Layout { size: size_of::<Self>(), form }
            }
        }
    )*};
}

/// # Safety
/// `guard` must be live, and if `is_writable` it must be so.
unsafe fn guarded<Guard: std::ops::DerefMut>(guard: *mut Guard, is_writable: bool) -> (*const Guard::Target, Access) {
    // SAFETY: the caller's promise.
    unsafe { if is_writable { (ptr::from_mut(&mut **guard), Access::Write) } else { (&**guard, Access::Read) } }
}

// A `&mut` or a `Box` is read as a raw pointer, which keeps its own permission to write.
pointers! {
    &T: Shared, |this, _| (*this, Access::Frozen),
    &mut T: Mutable, |this, _| (this.cast::<*const T>().read(), Access::Write),
    Box<T>: Box, |this, _| (&raw const **this, Access::Write),
    Rc<T>: Counted, |this, _| (Rc::as_ptr(&*this), Access::Frozen),
    Arc<T>: Counted, |this, _| (Arc::as_ptr(&*this), Access::Frozen),
    Ref<'_, T>: Other, |this, _| (ptr::from_ref::<T>(&*this), Access::Frozen),
    RwLockReadGuard<'_, T>: Other, |this, _| (ptr::from_ref::<T>(&*this), Access::Frozen),
    RefMut<'_, T>: Other, |this, is_writable| guarded(this, is_writable),
    MutexGuard<'_, T>: Other, |this, is_writable| guarded(this, is_writable),
    RwLockWriteGuard<'_, T>: Other, |this, is_writable| guarded(this, is_writable),
}
