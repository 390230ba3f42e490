//! Takes hold of what a region names, one at a time and as raw pointers, so that no borrow outlives its expression.

use super::layout::Located;
use super::slot::Slot;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};

/// Borrows mutably, even through a `&mut` binding that is not itself `mut`.
pub trait Reborrow {
    #[inline(always)]
    fn __offload_reborrow(&mut self) -> *mut Self {
        self
    }
}

impl<T: ?Sized> Reborrow for T {}

/// Comes before [`Reborrow`] for what is written through, or calls its mutators, without being `mut` itself.
pub trait BorrowShared {
    #[inline(always)]
    fn __offload_reborrow(&self) -> *const Self {
        self
    }
}

impl<T: ?Sized, const N: usize> BorrowShared for [&mut T; N] {}
impl<T: ?Sized> BorrowShared for &T {}
impl<T: ?Sized> BorrowShared for Rc<T> {}
impl<T: ?Sized> BorrowShared for Arc<T> {}
impl<T: ?Sized> BorrowShared for Cell<T> {}
impl<T: ?Sized> BorrowShared for RefCell<T> {}
impl<T: ?Sized> BorrowShared for Mutex<T> {}
impl<T: ?Sized> BorrowShared for RwLock<T> {}

macro_rules! atomics {
    ($($name:ident)*) => { $(impl BorrowShared for std::sync::atomic::$name {})* };
}

atomics!(AtomicBool AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize);

/// What [`Reborrow`] and [`BorrowShared`] give.
pub trait Reborrowed {
    type Target: ?Sized;
    const IS_WRITABLE: bool;

    fn address(self) -> *mut Self::Target;
}

impl<T: ?Sized> Reborrowed for *mut T {
    type Target = T;
    const IS_WRITABLE: bool = true;

    #[inline(always)]
    fn address(self) -> *mut T {
        self
    }
}

impl<T: ?Sized> Reborrowed for *const T {
    type Target = T;
    const IS_WRITABLE: bool = false;

    #[inline(always)]
    fn address(self) -> *mut T {
        self.cast_mut()
    }
}

/// Room for a value that the region makes.
#[derive(Debug)]
pub struct Output<T>(MaybeUninit<T>);

impl<T> Output<T> {
    #[expect(clippy::new_without_default, reason = "only the expansion makes one")]
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub fn slot<'a>(&self) -> &'a Slot<T> {
        Slot::new()
    }

    /// For code that never runs.
    pub fn peek(&self) -> &T {
        crate::capture::never()
    }

    /// Zeroes the room: a flag starts as false, and what is copied to a device is defined.
    #[inline(always)]
    pub fn pointer(&mut self) -> Unbound {
        self.0 = MaybeUninit::zeroed();
        Unbound::At(Located::new(self.0.as_mut_ptr().cast(), 1, true))
    }

    /// # Safety
    /// A region must have run with this output, and must have stored to it unless zero is a valid `T`.
    #[inline(always)]
    pub unsafe fn take(&mut self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.0.assume_init_read() }
    }
}

/// Something that a region names, with its type erased.
#[derive(Debug)]
pub enum Unbound {
    At(Located),
    /// A copy of a thin or wide `&mut`, in place of the binding that holds it.
    Reborrowed([MaybeUninit<*mut u8>; 2]),
}

impl Unbound {
    #[inline(always)]
    pub(super) fn reborrowed<T: ?Sized>(pointer: *mut T) -> Self {
        const { assert!(size_of::<*mut T>() <= size_of::<[*mut u8; 2]>()) };
        let mut room = [MaybeUninit::uninit(); 2];
        // SAFETY: the room is large enough, and aligned as a pointer is.
        unsafe { room.as_mut_ptr().cast::<*mut T>().write(pointer) };
        Self::Reborrowed(room)
    }

    /// Of a field that may lie behind a shared pointer.
    #[inline(always)]
    pub fn frozen_if(self, is_shared: bool) -> Self {
        match self {
            Self::At(located) if is_shared => Self::At(located.frozen()),
            other => other,
        }
    }

    #[inline]
    pub(crate) fn located(&self) -> Located {
        match self {
            Self::At(located) => *located,
            Self::Reborrowed(room) => Located::new(room.as_ptr().cast_mut().cast(), 1, false),
        }
    }
}

#[inline(always)]
pub fn address<T: ?Sized>(value: &T) -> *const u8 {
    std::ptr::from_ref(value).cast()
}

/// Takes two borrows of one path. Those of a constant may be two temporaries, which end with the call of the runtime.
#[inline(always)]
pub fn frozen_if_temporary(first: *const u8, second: Unbound) -> Unbound {
    let is_temporary = matches!(second, Unbound::At(located) if located.address.addr() != first.addr());
    second.frozen_if(is_temporary)
}

/// A constant or static that a device function names.
#[derive(Clone, Debug)]
pub enum Constant {
    /// Its bytes. A pointer in them is `'static`.
    Copy(Vec<MaybeUninit<u128>>),
    /// The address of a static that `unsafe` code may change.
    At(usize),
}

impl Constant {
    /// `None` for a type that needs more alignment than any number.
    pub(super) fn of<T: ?Sized>(value: &T) -> Option<Self> {
        let bytes = size_of_val(value);
        let mut words = vec![MaybeUninit::<u128>::zeroed(); bytes.div_ceil(size_of::<u128>())];
        // SAFETY: there is room for all the bytes.
        unsafe { words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(std::ptr::from_ref(value).cast(), bytes) };
        (align_of_val(value) <= align_of::<u128>()).then_some(Self::Copy(words))
    }

    pub(crate) fn located(&self) -> Located {
        let address = match self {
            Self::Copy(words) => words.as_ptr().cast_mut().cast(),
            Self::At(address) => std::ptr::with_exposed_provenance_mut(*address),
        };
        Located::new(address, 1, false).frozen()
    }
}
