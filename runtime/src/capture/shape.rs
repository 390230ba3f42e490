//! Describes Rust's types to the compiler, and finds the data behind pointers.

use crate::resident::Mirror;
use offload_jit::{Field, Record, Scalar, Type};
use std::any::{TypeId, type_name};
use std::cell::{Ref, RefMut};
use std::mem::{needs_drop, offset_of};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// Where a capture's data is, past any pointers.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub(crate) address: *mut u8,
    /// The elements of a slice; 1 for anything else.
    pub(crate) length: usize,
    /// Of a resident array, whose memory at `address` may be out of date.
    pub(crate) mirror: Option<NonNull<Mirror>>,
}

/// A type whose layout is known, as far down as the level `L` looks.
///
/// # Safety
/// `describe` must be true of `Self`, and `locate` must follow exactly the pointers that it names at the top.
pub unsafe trait Shape<L> {
    fn describe() -> Type;

    /// # Safety
    /// `this` must point to a live value, unless `describe` names no pointer. It may be written through only if
    /// `exclusive`, in which case the result may be too wherever Rust would allow.
    unsafe fn locate(this: *mut Self, _exclusive: bool) -> Binding {
        Binding { address: this.cast(), length: 1, mirror: None }
    }
}

/// How far a description looks into a type. Code that is generic in `T` has no impl for `T` itself, so the
/// expansion counts the layers above it.
pub trait Level {
    type Inner;
}

/// Every part has an impl of its own.
#[derive(Debug)]
pub struct Full;
/// Any type: a number if its `TypeId` says so, else opaque.
#[derive(Debug)]
pub struct Leaf;
/// One more layer above `L`.
#[derive(Debug)]
pub struct Above<L>(pub(super) L);

impl Level for Full {
    type Inner = Full;
}

impl<L> Level for Above<L> {
    type Inner = L;
}

fn opaque<T: ?Sized>() -> Type {
    Type::Opaque(type_name::<T>().into())
}

macro_rules! numbers {
    ($($ty:ty),*) => {
        /// `T` as a primitive, if it is one that devices have.
        pub(super) fn scalar_of<T: ?Sized>() -> Option<Scalar> {
            let names = [$((TypeId::of::<$ty>(), stringify!($ty))),*];
            let (_, name) = names.into_iter().find(|(id, _)| *id == typeid::of::<T>())?;
            Scalar::named(name).filter(|_| usize::BITS == 64)
        }

        $(
            // SAFETY: a primitive has the layout of the scalar with its name.
            unsafe impl<L: Level> Shape<L> for $ty {
                fn describe() -> Type {
                    scalar_of::<Self>().map_or_else(opaque::<Self>, Type::Scalar)
                }
            }
        )*
    };
}

// The 128-bit integers are opaque, but need an impl: a literal's type may turn out to be one.
numbers!(bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);

// SAFETY: the `TypeId` identifies the primitive, and nothing is claimed of other types.
unsafe impl<T: ?Sized> Shape<Leaf> for T {
    fn describe() -> Type {
        scalar_of::<T>().map_or_else(opaque::<T>, Type::Generic)
    }
}

// SAFETY: an array is its elements in order.
unsafe impl<L: Level, T: Shape<L::Inner>, const N: usize> Shape<L> for [T; N] {
    fn describe() -> Type {
        Type::Array(T::describe().into(), N as u64)
    }
}

// SAFETY: a slice is its elements in order.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for [T] {
    fn describe() -> Type {
        Type::Slice(T::describe().into())
    }

    unsafe fn locate(this: *mut Self, _exclusive: bool) -> Binding {
        Binding { address: this.cast(), length: this.len(), mirror: None }
    }
}

// SAFETY: a vector points to a slice.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Vec<T> {
    fn describe() -> Type {
        Type::Pointer(<[T] as Shape<L>>::describe().into())
    }

    unsafe fn locate(this: *mut Self, exclusive: bool) -> Binding {
        // SAFETY: the vector is live, and is borrowed mutably only where the caller allows.
        unsafe {
            let data = if exclusive { (*this).as_mut_ptr() } else { (*this).as_ptr().cast_mut() };
            Binding { address: data.cast(), length: (*this).len(), mirror: None }
        }
    }
}

/// A pointer of std's, whose `Deref` has no effects and always gives the same place.
pub trait PlainPointer: std::ops::Deref {}

macro_rules! pointers {
    ($($ty:ty: |$this:ident| $writable:expr,)*) => {$(
        impl<T: ?Sized> PlainPointer for $ty {}

        // SAFETY: `locate` follows the one pointer that `describe` adds.
        unsafe impl<L: Level, T: ?Sized + Shape<L::Inner>> Shape<L> for $ty {
            fn describe() -> Type {
                Type::Pointer(T::describe().into())
            }

            unsafe fn locate($this: *mut Self, exclusive: bool) -> Binding {
                // SAFETY: the pointer is live, and is borrowed mutably only where the caller allows.
                unsafe {
                    match if exclusive { $writable } else { None } {
                        Some(target) => T::locate(target, true),
                        None => T::locate(std::ptr::from_ref::<T>(&*$this).cast_mut(), false),
                    }
                }
            }
        }
    )*};
}

pointers! {
    &T: |this| None,
    Rc<T>: |this| None,
    Arc<T>: |this| None,
    Ref<'_, T>: |this| None,
    RwLockReadGuard<'_, T>: |this| None,
    &mut T: |this| Some(std::ptr::from_mut::<T>(&mut *this)),
    Box<T>: |this| Some(std::ptr::from_mut::<T>(&mut *this)),
    RefMut<'_, T>: |this| Some(std::ptr::from_mut::<T>(&mut *this)),
    MutexGuard<'_, T>: |this| Some(std::ptr::from_mut::<T>(&mut *this)),
    RwLockWriteGuard<'_, T>: |this| Some(std::ptr::from_mut::<T>(&mut *this)),
}

pub fn field<L, T: Shape<L>>(name: &str, offset: usize) -> Field {
    Field { name: name.into(), offset: offset as u64, ty: T::describe() }
}

/// A struct of these fields. A destructor would have to run wherever one is overwritten, so it makes the type opaque.
pub fn record<T>(fields: Vec<Field>) -> Type {
    if needs_drop::<T>() {
        return opaque::<T>();
    }
    Type::Record(Record { is_tuple: false, size: size_of::<T>() as u64, fields })
}

macro_rules! tuples {
    ($(($($at:tt $part:ident),*))*) => {$(
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<L: Level, $($part: Shape<L::Inner>),*> Shape<L> for ($($part,)*) {
            fn describe() -> Type {
                let fields = vec![$(field::<L::Inner, $part>(stringify!($at), offset_of!(Self, $at))),*];
                Type::Record(Record { is_tuple: true, size: size_of::<Self>() as u64, fields })
            }
        }
    )*};
}

tuples! {
    ()
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
