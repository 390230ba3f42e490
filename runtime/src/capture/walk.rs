//! Asks rustc how far it follows a receiver's pointers to find a method.
//!
//! rustc tries the receiver's type and then each type that this dereferences to: first as it is, then borrowed, then
//! borrowed mutably. Types cannot name the winner, but they can show how far the search gets. So the expansion repeats
//! the call, where it cannot run, on one pointer after another, with a rival in scope: a method of the same name that
//! takes `&mut self`. That is tried last, so if it wins, the pointer has no such method and the [`Walk`] goes on. The
//! rival never returns, which shows in the type of the block around the call.
//!
//! A trait's `&mut self` method on a `Vec`, a `Box` or a `&T` would tie with the rival, which is an error. So a [`Holder`] is
//! first tested through a `&mut`, on which such a method wins outright.

use super::never;
use super::probe::chain;
use super::slot::Slot;
use std::marker::PhantomData;
use std::ops::Deref;

/// What a walk may pass. One that went further than its name needs could meet a method that the real call does not.
pub mod reach {
    #[derive(Debug)]
    pub struct MutableReferences;
    #[derive(Debug)]
    pub struct References;
    /// Also `Box`, `Rc`, `Arc` and guards.
    #[derive(Debug)]
    pub struct Pointers;
    /// Also all that leads to a slice.
    #[derive(Debug)]
    pub struct Slices;
}

/// A reference that a walk with this reach may pass after one test.
pub trait Reference<Reach> {
    type Target: ?Sized;
}

/// Any other type that a walk with this reach may pass.
pub trait Holder<Reach> {
    type Target: ?Sized;
}

macro_rules! passes {
    ($($kind:ident<$reach:ident> for $pointer:ty => $target:ty $(where ?$relaxed:ident)?;)*) => {$(
        impl<T $(: ?$relaxed)?> $kind<reach::$reach> for $pointer {
            type Target = $target;
        }
    )*};
}

passes! {
    Reference<MutableReferences> for &mut T => T;
    Reference<References> for &mut T => T;
    Reference<References> for &T => T;
    Reference<Pointers> for &mut T => T where ?Sized;
    Holder<Pointers> for &T => T where ?Sized;
    Reference<Slices> for &mut T => T where ?Sized;
    Holder<Slices> for &T => T where ?Sized;
    Holder<Slices> for Vec<T> => [T];
}

impl<T, const N: usize> Holder<reach::Slices> for [T; N] {
    type Target = [T];
}

macro_rules! pointers {
    ($($($path:ident)::+ <$($lifetime:lifetime)?>,)*) => {$(
        passes! {
            Holder<Pointers> for $($path)::+<$($lifetime,)? T> => T where ?Sized;
            Holder<Slices> for $($path)::+<$($lifetime,)? T> => T where ?Sized;
        }
    )*};
}

pointers! {
    Box<>,
    std::rc::Rc<>,
    std::sync::Arc<>,
    std::cell::Ref<'_>,
    std::cell::RefMut<'_>,
    std::sync::MutexGuard<'_>,
    std::sync::RwLockReadGuard<'_>,
    std::sync::RwLockWriteGuard<'_>,
}

/// A `&mut` to a reference, on which many of std's traits would tie with the rival. None has a slice method's name.
pub trait Doubled<Reach> {}

macro_rules! doubled {
    ($($reach:ident)*) => {$(
        impl<T: ?Sized> Doubled<reach::$reach> for &mut &T {}
        impl<T: ?Sized> Doubled<reach::$reach> for &mut &mut T {}
    )*};
}

doubled!(MutableReferences References Pointers);

/// The walk has just come to its type.
#[derive(Debug)]
pub struct Arrived<Reach>(Reach);
/// The holder has no `&mut self` method of the name, and leads to `Next`.
#[derive(Debug)]
pub struct Cleared<Next: ?Sized, Reach>(PhantomData<(*const Next, Reach)>);
/// The type has a method of the name.
#[derive(Debug)]
pub struct Ended;

/// No type before `T` has the method.
#[derive(Debug)]
pub struct Walk<T: ?Sized, Phase, const STEP: u8 = 0>(PhantomData<(*const T, Phase)>);

impl<T: ?Sized, Phase> Walk<T, Phase> {
    pub fn position<'a>(&self) -> &'a Slot<T> {
        Slot::new()
    }
}

pub fn walk<T: ?Sized, Reach>(_: &Slot<T>, _: Reach) -> Walk<T, Arrived<Reach>> {
    never()
}

chain!(Walk<Phase>: 0 1 2);

/// One repetition of the call, and the walks that follow if the rival wins or loses.
#[derive(Debug)]
pub struct Test<Receiver, Won, Lost> {
    pub receiver: Receiver,
    pub outcomes: Outcomes<Won, Lost>,
}

/// A test that ends the walk at `T` if the rival loses.
type Ending<Receiver, T, Next, Phase> = Test<Receiver, Walk<Next, Phase>, Walk<T, Ended>>;

/// `Idle` is a type of the expansion's, whose own method stands in where there is nothing to test.
type Skipped<Idle, T, Phase> = Test<Idle, Walk<T, Phase>, Walk<T, Phase>>;

impl<T: Doubled<Reach>, Reach> Walk<T, Arrived<Reach>, 0> {
    /// A test for when references have the rival.
    pub fn test_reference<Idle>(&self, _: Idle) -> Skipped<Idle, T, Ended> {
        never()
    }
}

impl<T: Reference<Reach>, Reach> Walk<T, Arrived<Reach>, 1> {
    pub fn test_reference<Idle>(&self, _: Idle) -> Ending<T, T, T::Target, Arrived<Reach>> {
        never()
    }
}

impl<T: Holder<Reach>, Reach> Walk<T, Arrived<Reach>, 2> {
    pub fn test_reference<'a, Idle>(&self, _: Idle) -> Ending<&'a mut T, T, T, Cleared<T::Target, Reach>> {
        never()
    }
}

impl<T: ?Sized, Phase> Walk<T, Phase, 3> {
    pub fn test_reference<Idle>(&self, _: Idle) -> Skipped<Idle, T, Phase> {
        never()
    }
}

impl<T, Next: ?Sized, Reach> Walk<T, Cleared<Next, Reach>, 0> {
    /// A test for when every type has the rival.
    pub fn test_holder<Idle>(&self, _: Idle) -> Ending<T, T, Next, Arrived<Reach>> {
        never()
    }
}

impl<T: ?Sized, Phase> Walk<T, Phase, 1> {
    pub fn test_holder<Idle>(&self, _: Idle) -> Skipped<Idle, T, Phase> {
        never()
    }
}

#[derive(Debug)]
pub struct Outcomes<Won, Lost>(Won, Lost);

/// `Block` is `()`, or if the block diverges, a type that is still open and so can be `Diverged`.
#[derive(Debug)]
pub struct Outcome<Block: ?Sized, Walks, const STEP: u8>(PhantomData<(*const Block, Walks)>);

#[derive(Debug)]
pub struct Diverged;

pub fn outcome<Block, Walks>(_: Walks, _: Block) -> Outcome<Block, Walks, 0> {
    never()
}

chain!(Outcome<Walks>: 0);

impl<Won, Lost> Outcome<Diverged, Outcomes<Won, Lost>, 0> {
    pub fn go_on(&self) -> Won {
        never()
    }
}

impl<Won, Lost> Outcome<(), Outcomes<Won, Lost>, 1> {
    pub fn go_on(&self) -> Lost {
        never()
    }
}

/// The type of a call's result, and that of a repetition's.
#[derive(Debug)]
pub struct Tie<Real: ?Sized, Repeated, const STEP: u8>(PhantomData<(*const Real, Repeated)>);

pub fn tie<Real, Repeated>(_: &Slot<Real>, _: Repeated) -> Tie<Real, Repeated, 0> {
    never()
}

chain!(Tie<Repeated>: 0);

impl<T> Tie<T, T, 0> {
    /// Gives a result that is still open the type of the real one.
    pub fn if_alike(&self) {}
}

impl<Real, Repeated> Tie<Real, Repeated, 1> {
    pub fn if_alike(&self) {}
}
