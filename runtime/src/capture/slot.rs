//! Zero-sized markers whose type parameters rustc infers from the user's code.

use super::pointer::{Pointer, Unbound};
use super::probe::Depth;
use super::shape::{Full, Shape, scalar_of};
use offload_jit::Type;
use std::marker::PhantomData;

/// The type of one marked expression.
#[derive(Debug)]
pub struct Slot<T>(PhantomData<fn(T) -> T>);

impl<T> Slot<T> {
    #[expect(clippy::new_without_default, reason = "only the expansion makes one")]
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// The type of a cast.
    pub fn leaf(self) -> Type {
        scalar_of::<T>().map_or_else(|| Type::Opaque(std::any::type_name::<T>().into()), Type::Scalar)
    }

    /// The type of an expression made of literals.
    pub fn constant(self) -> Type
    where
        T: Shape<Full>,
    {
        T::describe()
    }
}

impl<T, const N: usize> Slot<[T; N]> {
    pub fn length(self) -> Type {
        Type::Length(N as u64)
    }
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

#[inline(always)]
pub fn mark<T>(_: Slot<T>, value: T) -> T {
    value
}

#[inline(always)]
pub fn mark_ref<T>(_: Slot<T>, value: &T) -> &T {
    value
}

/// The type of one capture, and the level at which it can be described.
#[derive(Debug)]
pub struct Captured<T: ?Sized, L>(PhantomData<fn(*mut T, L) -> (*mut T, L)>);

impl<T: ?Sized, L> Captured<T, L> {
    #[expect(clippy::new_without_default, reason = "only the expansion makes one")]
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn probe(self) -> Depth<T, 0> {
        Depth(PhantomData)
    }

    pub fn at(self, _: L) {}

    /// `gates`: for each owner on the capture's path, whether it can be passed without effects.
    pub fn describe(self, gates: &[bool]) -> Option<Type>
    where
        T: Shape<L>,
    {
        gates.iter().all(|&open| open).then(T::describe)
    }

    /// Nothing is read until the runtime calls [`Unbound::bind`].
    #[inline]
    pub fn bind(self, pointer: Pointer<T>) -> Unbound
    where
        T: Shape<L>,
    {
        Unbound::new::<T, L>(pointer)
    }
}

impl<L> Captured<bool, L> {
    /// Fixes the type of a capture that the user's code never sees.
    pub fn is_flag(self) {}
}

impl<T: ?Sized, L> Clone for Captured<T, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, L> Copy for Captured<T, L> {}
