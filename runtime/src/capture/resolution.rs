//! Gathers what rustc shows of one method call: the type at which it finds the method, what the calling code knows of
//! that type, and whether the receiver is borrowed mutably. The compiler decides from these what was called.

use super::never;
use super::objects::{Dispatch, Object};
use super::probe::chain;
use super::shape::primitive;
use super::slot::{Inferred, Slot};
use offload_descriptor::methods::Receiver;
use offload_jit::Class;
use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::{self, Deref, DerefMut};

/// The answers for one call.
#[derive(Clone, Debug)]
pub struct Found {
    pub(super) name: &'static str,
    /// The type, a `&` to it and a `&mut` to it.
    pub(super) receivers: [(Receiver, TypeId); 3],
    /// The references to those two references.
    pub(super) doubled: [TypeId; 4],
    /// The types of the arguments and of the result, as far as the call shows them.
    pub(super) arguments: Vec<Option<TypeId>>,
    pub(super) result: Option<TypeId>,
    /// The type, if it is the object of a device trait that has the method.
    pub(super) object: Option<Object>,
    /// Without the device methods.
    pub(super) facts: offload_jit::Found,
}

/// Carries the answers back to code that comes before the questions.
#[derive(Debug)]
pub struct Resolution<T: ?Sized, Answers>(PhantomData<fn(*mut T, Answers)>);

impl<T: ?Sized, Answers> Resolution<T, Answers> {
    #[inline(always)]
    pub fn new<'a>() -> &'a Self {
        &Self(PhantomData)
    }

    pub fn is(&self, _: &Slot<T>, _: Answers) {}
}

impl<T: ?Sized, Via: Fact<Receiver>, Known: Fact<Class>, Twin: Fact<bool>, Loan: Fact<Option<bool>>, Call: Dispatch>
    Resolution<T, (Via, Known, Twin, Loan, Call)>
{
    pub fn found(&self, name: &'static str, arguments: &[Option<TypeId>], result: Option<TypeId>) -> Inferred {
        let facts = offload_jit::Found {
            via: Via::get(),
            class: Known::get(),
            sees_inherent: Twin::get(),
            borrows_mutably: Loan::get(),
            reference_has_method: false,
            methods: Vec::new(),
            singled_out: Vec::new(),
            conversion: None,
            dispatch: None,
            lends_object: false,
        };
        let receivers = [
            (Receiver::Value, typeid::of::<T>()),
            (Receiver::Shared, typeid::of::<&T>()),
            (Receiver::Mutable, typeid::of::<&mut T>()),
        ];
        let doubled =
            [typeid::of::<&&T>(), typeid::of::<&mut &T>(), typeid::of::<&&mut T>(), typeid::of::<&mut &mut T>()];
        let (arguments, object) = (arguments.into(), Call::object());
        Inferred::Method(Found { name, receivers, doubled, arguments, result, object, facts }.into())
    }
}

impl<Known: Fact<Class>> Slot<Known> {
    pub fn is_primitive(&self) -> Inferred {
        Inferred::IsPrimitive(matches!(Known::get(), Class::Number(_) | Class::Long))
    }
}

/// A type that stands for an answer.
pub trait Fact<Answer> {
    fn get() -> Answer;
}

macro_rules! facts {
    ($($(#[$doc:meta])* $name:ident: $answer:ty = $value:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name;

        impl Fact<$answer> for $name {
            fn get() -> $answer {
                $value
            }
        }
    )*};
}

facts! {
    Directly: Receiver = Receiver::Value;
    ByShared: Receiver = Receiver::Shared;
    ByMutable: Receiver = Receiver::Mutable;
    #[cfg_attr(not(feature = "num-traits"), expect(dead_code, reason = "only the feature asks"))]
    IsFloat: Class = Class::Float;
    IsOrd: Class = Class::Ord;
    IsPartialOrd: Class = Class::PartialOrd;
    IsOther: Class = Class::Other;
    /// `#[device]` gives each inherent method a twin that returns this, with the same visibility and bounds.
    Inherent: bool = true;
    /// What the expansion's own method of the twin's name returns.
    NotInherent: bool = false;
    /// The call could not be repeated.
    Unseen: Option<bool> = None;
}

chain!(Referent: 0 1);

/// Asks for the type behind at most one reference.
pub fn referent<T: ?Sized>(_: &Slot<T>) -> Referent<T, 0> {
    Referent::ASK
}

impl<T: ?Sized> Referent<&T, 0> {
    pub fn split<'a>(&self) -> (&'a Slot<T>, ByShared) {
        never()
    }
}

impl<T: ?Sized> Referent<&mut T, 1> {
    pub fn split<'a>(&self) -> (&'a Slot<T>, ByMutable) {
        never()
    }
}

impl<T: ?Sized> Referent<T, 2> {
    pub fn split<'a>(&self) -> (&'a Slot<T>, Directly) {
        never()
    }
}

/// A type of std's or of another crate's, whose own methods regions know. Generic code has no such bound.
pub trait Classified {
    fn class() -> Class;
}

#[derive(Debug)]
pub struct ClassOf<T: ?Sized>(PhantomData<*const T>);

impl<T: ?Sized + Classified> Fact<Class> for ClassOf<T> {
    fn get() -> Class {
        T::class()
    }
}

macro_rules! classified {
    ($([$($parameters:tt)*] $ty:ty => $class:expr,)*) => {$(
        impl<$($parameters)*> $crate::capture::resolution::Classified for $ty {
            fn class() -> offload_jit::Class {
                $class
            }
        }
    )*};
}
pub(crate) use classified;

macro_rules! numbers {
    ($($ty:ty)*) => { classified! { $([] $ty => primitive::<Self>().and_then(|ty| ty.scalar()).map_or(Class::Other, Class::Number),)* } };
}

numbers!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize f32 f64);

classified! {
    [T] [T] => Class::Slice,
    [T, const N: usize] [T; N] => Class::Array,
    [T] Vec<T> => Class::Vec,
    [T] Box<[T]> => Class::Buffer,
    [] char => Class::Char,
    [T] Option<T> => Class::Option,
    [T, E] Result<T, E> => Class::Result,
    [] std::cmp::Ordering => Class::Ordering,
}

chain!(Classes: 0 1 2 3 4);

pub fn classes<T: ?Sized>(_: &Slot<T>) -> Classes<T, 0> {
    Classes::ASK
}

macro_rules! classes {
    ($($step:literal: $class:ty where [$($bounds:tt)*] $($method:ident)*,)*) => {$(
        impl<T: ?Sized> Classes<T, $step> where $($bounds)* {
            $(pub fn $method(&self) -> $class {
                never()
            })*
        }
    )*};
}

// Only a call that compares asks for an order: the question would bind a type that is still open to have one.
classes! {
    0: ClassOf<T> where [T: Classified] class class_with_order,
    3: IsOrd where [T: Ord] class_with_order,
    4: IsPartialOrd where [T: PartialOrd] class_with_order,
    2: IsOther where [] class,
    5: IsOther where [] class_with_order,
}

#[cfg(feature = "num-traits")]
classes! {
    1: IsFloat where [T: num_traits::Float] class class_with_order,
}

/// Stands for a receiver. `Loan` starts as the type of an integer literal: it becomes `u8` if the call needs
/// `DerefMut`, and falls back to `i32` if not.
#[expect(missing_debug_implementations, reason = "a trait for all that is `Debug` would take the call")]
pub struct Spy<T: ?Sized, Loan>(PhantomData<(*const T, Loan)>);

pub fn spy<T: ?Sized, Loan>(_: &Slot<T>, _: Loan) -> Spy<T, Loan> {
    never()
}

impl<T: ?Sized, Loan> Deref for Spy<T, Loan> {
    type Target = T;

    fn deref(&self) -> &T {
        never()
    }
}

impl<T: ?Sized> DerefMut for Spy<T, u8> {
    fn deref_mut(&mut self) -> &mut T {
        never()
    }
}

impl Fact<Option<bool>> for u8 {
    fn get() -> Option<bool> {
        Some(true)
    }
}

impl Fact<Option<bool>> for i32 {
    fn get() -> Option<bool> {
        Some(false)
    }
}

/// Asks whether `T` implements a trait of std's: the constant with the trait's name is that of [`Lacks`] unless it does.
#[derive(Debug)]
pub struct Implements<T: ?Sized, Argument>(PhantomData<fn(&T, Argument)>);

macro_rules! interfaces {
    ($($name:ident: $bound:path,)*) => {
        #[allow(non_upper_case_globals, reason = "they have the traits' names")]
        pub trait Lacks {
            $(const $name: bool = false;)*
        }

        $(#[allow(non_upper_case_globals, drop_bounds, reason = "it has the trait's name, and asks for that very trait")]
        impl<T: ?Sized + $bound, A> Implements<T, A> {
            pub const $name: bool = true;
        })*
    };
}

impl<T: ?Sized, A> Lacks for Implements<T, A> {}

interfaces! {
    Add: ops::Add<A>,
    Sub: ops::Sub<A>,
    Mul: ops::Mul<A>,
    Div: ops::Div<A>,
    Rem: ops::Rem<A>,
    BitAnd: ops::BitAnd<A>,
    BitOr: ops::BitOr<A>,
    BitXor: ops::BitXor<A>,
    Shl: ops::Shl<A>,
    Shr: ops::Shr<A>,
    Neg: ops::Neg,
    Not: ops::Not,
    Index: ops::Index<A>,
    Deref: ops::Deref,
    Drop: Drop,
    Ord: Ord,
    Iterator: Iterator,
    IntoIterator: IntoIterator,
    Classified: Classified,
}
