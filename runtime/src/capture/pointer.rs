//! Takes hold of captures one at a time, as raw pointers, so that no borrow outlives its expression.

use super::shape::{Binding, Shape};
use std::mem::MaybeUninit;

#[derive(Debug)]
pub struct Pointer<T: ?Sized> {
    address: *mut T,
    exclusive: bool,
}

#[inline(always)]
pub fn shared<T: ?Sized>(value: &T) -> Pointer<T> {
    Pointer { address: std::ptr::from_ref(value).cast_mut(), exclusive: false }
}

#[inline(always)]
pub fn exclusive<T: ?Sized>(value: &mut T) -> Pointer<T> {
    Pointer { address: value, exclusive: true }
}

/// Borrows mutably through a `&mut` binding that is not itself `mut`.
pub trait Exclusive {
    #[inline(always)]
    fn __offload_exclusive(&mut self) -> Pointer<Self> {
        exclusive(self)
    }
}

impl<T: ?Sized> Exclusive for T {}

/// With [`PassedRef`]: rustc picks this one only for a `&mut`.
pub trait PassedMut {
    #[inline(always)]
    fn __offload_passed(&mut self) -> Pointer<Self> {
        exclusive(self)
    }
}

impl<T: ?Sized> PassedMut for T {}

pub trait PassedRef {
    #[inline(always)]
    fn __offload_passed(&self) -> Pointer<Self> {
        shared(self)
    }
}

impl<T: ?Sized> PassedRef for T {}

/// Room for a value that the region makes.
#[derive(Debug)]
pub struct Output<T>(MaybeUninit<T>);

impl<T> Output<T> {
    #[expect(clippy::new_without_default, reason = "only the expansion makes one")]
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    /// Zeroes the room: a flag starts as false, and what is copied to a device is defined.
    #[inline(always)]
    pub fn pointer(&mut self) -> Pointer<T> {
        self.0 = MaybeUninit::zeroed();
        Pointer { address: self.0.as_mut_ptr(), exclusive: true }
    }

    /// # Safety
    /// A region must have run with this output, and must have stored to it unless zero is a valid `T`.
    #[inline(always)]
    pub unsafe fn take(&mut self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.0.assume_init_read() }
    }
}

/// A capture's pointer with its type erased.
#[derive(Debug)]
pub struct Unbound {
    /// Room for a thin or a wide pointer.
    address: MaybeUninit<[usize; 2]>,
    exclusive: bool,
    locate: unsafe fn(&Unbound) -> Binding,
}

impl Unbound {
    #[inline(always)]
    pub(super) fn new<T: ?Sized + Shape<L>, L>(pointer: Pointer<T>) -> Self {
        /// # Safety
        /// As for [`Unbound::bind`], and `this` must have been made with these types.
        unsafe fn locate<T: ?Sized + Shape<L>, L>(this: &Unbound) -> Binding {
            // SAFETY: `new` stored a `*mut T` there, and the caller vouches for what it points to.
            unsafe { T::locate(this.address.as_ptr().cast::<*mut T>().read(), this.exclusive) }
        }

        const { assert!(size_of::<*mut T>() <= size_of::<[usize; 2]>()) };
        let mut address = MaybeUninit::<[usize; 2]>::uninit();
        // SAFETY: the room is large enough, and aligned as a pointer is.
        unsafe { address.as_mut_ptr().cast::<*mut T>().write(pointer.address) };
        Self { address, exclusive: pointer.exclusive, locate: locate::<T, L> }
    }

    /// Whether the region may write to it.
    pub(crate) fn is_exclusive(&self) -> bool {
        self.exclusive
    }

    /// Follows the capture's pointers to its data.
    ///
    /// # Safety
    /// The capture must still be live, and if it is an [`Output`] its type must hold no pointer.
    pub(crate) unsafe fn bind(&self) -> Binding {
        // SAFETY: `new` paired the function with the address; the rest is the caller's promise.
        unsafe { (self.locate)(self) }
    }
}
