//! Asks rustc questions about a type that generic code cannot ask.
//!
//! Each chain is a row of types that dereference to one another, with a method of one name under different bounds.
//! Method resolution stops at the first whose bounds hold, and the type of its result is the answer.

use super::shape::{Above, Full, Leaf, PlainPointer, Shape};
use std::marker::PhantomData;
use std::ops::Deref;

macro_rules! chain {
    ($chain:ident: $($step:literal)*) => {
        #[derive(Debug)]
        pub struct $chain<T: ?Sized, const STEP: u8>(pub(super) PhantomData<fn(&T)>);

        $(impl<T: ?Sized> Deref for $chain<T, $step> {
            type Target = $chain<T, { $step + 1 }>;

            fn deref(&self) -> &Self::Target {
                &$chain(PhantomData)
            }
        })*
    };
}

chain!(Depth: 0 1 2 3 4);

macro_rules! levels {
    ($($step:literal: $level:ty = $value:expr,)*) => {$(
        impl<T: ?Sized + Shape<$level>> Depth<T, $step> {
            /// The deepest level at which `T` can be described.
            pub fn level(&self) -> $level {
                $value
            }
        }
    )*};
}

levels! {
    0: Full = Full,
    1: Above<Above<Above<Above<Leaf>>>> = Above(Above(Above(Above(Leaf)))),
    2: Above<Above<Above<Leaf>>> = Above(Above(Above(Leaf))),
    3: Above<Above<Leaf>> = Above(Above(Leaf)),
    4: Above<Leaf> = Above(Leaf),
    5: Leaf = Leaf,
}

chain!(Owner: 0 1 2 3 4);

/// Asks whether reaching a field of `T` could run a `Deref` of the user's.
pub fn owner<T: ?Sized>(_: &T) -> Owner<T, 0> {
    Owner(PhantomData)
}

#[derive(Debug)]
pub struct Derefs<const UNKNOWN: bool>;

macro_rules! answers {
    ($($step:literal: $unknown:literal where [$($bounds:tt)*],)*) => {$(
        impl<T: ?Sized> Owner<T, $step> where $($bounds)* {
            pub fn derefs(&self) -> Derefs<$unknown> {
                Derefs
            }
        }
    )*};
}

answers! {
    0: true where [T: PlainPointer<Target: PlainPointer<Target: Deref>>],
    1: false where [T: PlainPointer<Target: PlainPointer>],
    2: true where [T: PlainPointer<Target: Deref>],
    3: false where [T: PlainPointer],
    4: true where [T: Deref],
    5: false where [],
}

/// Carries the answer of [`owner`] back to code that comes before the question.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate<const UNKNOWN: bool>;

impl<const UNKNOWN: bool> Gate<UNKNOWN> {
    pub fn new() -> Self {
        Self
    }

    pub fn is(self, _: Derefs<UNKNOWN>) {}

    /// Whether the path can be evaluated early, and once, with no effect.
    pub fn open(self) -> bool {
        !UNKNOWN
    }
}
