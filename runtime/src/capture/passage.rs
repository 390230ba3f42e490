//! Asks rustc whether a field path, such as `self.cells`, leads through a shared pointer.
//!
//! The expansion borrows only the end of a path, and `&self.cells` looks the same behind `&Self` as behind `&mut Self`.

use std::cell::{Ref, RefMut};
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// A pointer through which nothing may be written, or one that leads to such a pointer.
pub trait Shares {}

impl<T: ?Sized> Shares for &T {}
impl<T: ?Sized> Shares for Rc<T> {}
impl<T: ?Sized> Shares for Arc<T> {}
impl<T: ?Sized> Shares for Ref<'_, T> {}
impl<T: ?Sized> Shares for RwLockReadGuard<'_, T> {}
impl<T: ?Sized + Shares> Shares for &mut T {}
impl<T: ?Sized + Shares> Shares for Box<T> {}
impl<T: ?Sized + Shares> Shares for RefMut<'_, T> {}
impl<T: ?Sized + Shares> Shares for MutexGuard<'_, T> {}
impl<T: ?Sized + Shares> Shares for RwLockWriteGuard<'_, T> {}

/// Carries the answer of [`through`] back to code that comes before the question.
#[derive(Clone, Copy, Debug, Default)]
pub struct Passage<const IS_SHARED: bool>;

impl<const IS_SHARED: bool> Passage<IS_SHARED> {
    #[inline(always)]
    pub fn new() -> Self {
        Self
    }

    pub fn is(self, _: Self) {}

    #[inline(always)]
    pub fn is_shared(self) -> bool {
        IS_SHARED
    }
}

/// Asks about the value whose field is taken.
pub fn through<T: ?Sized>(_: &T) -> Through<T> {
    Through(PhantomData)
}

/// Method resolution goes on to [`Unshared`] unless `T` shares.
#[derive(Debug)]
pub struct Through<T: ?Sized>(PhantomData<fn(&T)>);

#[derive(Debug)]
pub struct Unshared;

impl<T: ?Sized + Shares> Through<T> {
    pub fn passage(&self) -> Passage<true> {
        Passage
    }
}

impl<T: ?Sized> Deref for Through<T> {
    type Target = Unshared;

    fn deref(&self) -> &Unshared {
        &Unshared
    }
}

impl Unshared {
    pub fn passage(&self) -> Passage<false> {
        Passage
    }
}
