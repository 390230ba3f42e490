//! Asks rustc questions about a type that generic code cannot ask.
//!
//! Each chain is a row of types that dereference to one another, with a method of one name under different bounds.
//! Method resolution stops at the first whose bounds hold, and the type of its result is the answer.

use super::matrix::AsMatrix;
use super::shape::{Above, Full, Leaf, PlainPointer, Shape, Unsized};
use super::slot::Slot;
use std::marker::PhantomData;
use std::ops::Deref;

macro_rules! chain {
    ($chain:ident: $($step:literal)*) => {
        #[derive(Debug)]
        pub struct $chain<T: ?Sized, const STEP: u8>(PhantomData<fn(&T)>);

        impl<T: ?Sized> $chain<T, 0> {
            pub const ASK: Self = Self(PhantomData);
        }

        $(impl<T: ?Sized> Deref for $chain<T, $step> {
            type Target = $chain<T, { $step + 1 }>;

            fn deref(&self) -> &Self::Target {
                &$chain(PhantomData)
            }
        })*
    };
    // For a struct that is declared elsewhere, with one more parameter, and that only unreachable code has.
    ($chain:ident<$extra:ident>: $($step:literal)*) => {
        $(impl<T: ?Sized, $extra> Deref for $chain<T, $extra, $step> {
            type Target = $chain<T, $extra, { $step + 1 }>;

            fn deref(&self) -> &Self::Target {
                crate::capture::never()
            }
        })*
    };
}
pub(super) use chain;

chain!(Depth: 0 1 2 3 4 5 6 7 8);

macro_rules! levels {
    ($($step:literal: $level:ty,)*) => {$(
        impl<T: ?Sized + Shape<$level>> Depth<T, $step> {
            /// The deepest level at which `T` can be described.
            #[inline(always)]
            pub fn level(&self) -> $level {
                <$level>::default()
            }
        }
    )*};
}

levels! {
    0: Full,
    1: Above<Above<Above<Above<Leaf>>>>,
    2: Above<Above<Above<Leaf>>>,
    3: Above<Above<AsMatrix>>,
    4: Above<Above<Leaf>>,
    5: Above<AsMatrix>,
    6: Above<Leaf>,
    7: AsMatrix,
    8: Leaf,
    9: Unsized,
}

chain!(Counted:);

impl<T> Counted<Vec<T>, 0> {
    /// Asks nothing of the elements, whose type may be inferred only after the region.
    #[inline(always)]
    pub fn level(&self) -> Above<Leaf> {
        Above::default()
    }
}

impl<T: ?Sized> Deref for Counted<T, 0> {
    type Target = Depth<T, 0>;

    fn deref(&self) -> &Self::Target {
        &Depth::ASK
    }
}

/// A type of a feature's crate whose `Deref` only gives names to its own numbers.
pub trait NamesItsParts {}

chain!(Owner: 0 1 2 3 4 5 6);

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
    2: false where [T: PlainPointer<Target: NamesItsParts>],
    3: true where [T: PlainPointer<Target: Deref>],
    4: false where [T: PlainPointer],
    5: false where [T: NamesItsParts],
    6: true where [T: Deref],
    7: false where [],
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

chain!(Pointee: 0 1);

macro_rules! pointees {
    ($($step:literal: $pointee:ty where [$($bounds:tt)*],)*) => {$(
        impl<T: ?Sized> Pointee<T, $step> where $($bounds)* {
            /// `T` without the pointers of std's that lead to a struct.
            pub fn stripped<'a>(&self) -> &'a Slot<$pointee> {
                Slot::new()
            }
        }
    )*};
}

pointees! {
    0: <T::Target as Deref>::Target where [T: PlainPointer<Target: PlainPointer>],
    1: T::Target where [T: PlainPointer],
    2: T where [],
}

chain!(Collects: 0 1 2);

/// The methods are named after those of an iterator, and give the type that each would most likely be asked for.
impl<'item, Item: 'item, T: Iterator<Item = &'item Item>> Collects<T, 0> {
    pub fn partition<'a>(&self) -> &'a Slot<(Vec<Item>, Vec<Item>)> {
        Slot::new()
    }
}

impl<First, Second, T: Iterator<Item = (First, Second)>> Collects<T, 0> {
    pub fn unzip<'a>(&self) -> &'a Slot<(Vec<First>, Vec<Second>)> {
        Slot::new()
    }
}

impl<Item, T: Iterator<Item = Item>> Collects<T, 1> {
    pub fn collect<'a>(&self) -> &'a Slot<Vec<Item>> {
        Slot::new()
    }

    pub fn partition<'a>(&self) -> &'a Slot<(Vec<Item>, Vec<Item>)> {
        Slot::new()
    }
}

impl<T: rayon::iter::ParallelIterator> Collects<T, 2> {
    pub fn collect<'a>(&self) -> &'a Slot<Vec<T::Item>> {
        Slot::new()
    }

    pub fn partition<'a>(&self) -> &'a Slot<Parts<T::Item>> {
        Slot::new()
    }
}

type Parts<T> = (Vec<T>, Vec<T>);

impl<T> Collects<T, 3> {
    pub fn collect<'a>(&self) -> &'a Slot<()> {
        Slot::new()
    }

    pub fn partition<'a>(&self) -> &'a Slot<()> {
        Slot::new()
    }

    pub fn unzip<'a>(&self) -> &'a Slot<()> {
        Slot::new()
    }
}

chain!(Copies: 0);

impl<T: Copy> Copies<T, 0> {
    pub fn is_copy(&self) -> bool {
        true
    }
}

impl<T> Copies<T, 1> {
    pub fn is_copy(&self) -> bool {
        false
    }
}

chain!(Compares: 0);

impl<T: PartialEq> Compares<T, 0> {
    pub fn equality(&self) -> Option<fn(&T, &T) -> bool> {
        Some(T::eq)
    }
}

impl<T> Compares<T, 1> {
    pub fn equality(&self) -> Option<fn(&T, &T) -> bool> {
        None
    }
}
