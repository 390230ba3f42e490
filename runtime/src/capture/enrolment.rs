//! Finds the instances of generic device functions that the program contains.
//!
//! Rust has no generic statics, so nothing can be submitted for each instance in the usual way. But a naked function may
//! be generic, and the assembly of each of its instances can add a line to a section of the program. A generic device
//! function names such an instance in a branch that rustc keeps and LLVM removes, so it costs nothing when it runs.
//!
//! If a compiler or a linker ever drops a line, the function is merely not found.

use super::device::Device;
use super::objects::Implementor;
use super::slot::Slot;
use std::any::TypeId;
use std::marker::PhantomData;

/// What one line of the section describes.
#[derive(Debug)]
pub enum Enrolled {
    Function(Box<Device>),
    /// A type that `closure!` has made, and the type that stands for it as a [`Device`]'s item.
    Closure {
        own: TypeId,
        item: TypeId,
    },
    Implementor(Implementor),
}

impl Enrolled {
    pub fn function(device: Device) -> Self {
        Self::Function(device.into())
    }
}

/// Shows a type that has no name to a closure that must capture nothing.
#[derive(Debug)]
pub struct Shown<T: ?Sized>(PhantomData<fn(*mut T)>);

impl<T: ?Sized> Clone for Shown<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Shown<T> {}

impl<T: ?Sized> Shown<T> {
    #[expect(clippy::new_without_default, reason = "only the expansion makes one")]
    #[inline(always)]
    pub const fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub const fn of(_: &T) -> Self {
        Self(PhantomData)
    }

    pub fn slot<'a>(self) -> &'a Slot<T> {
        Slot::new()
    }
}

/// Makes `describe` known, if it and its argument have no size. It is called at most once, when the first region is linked.
#[inline(always)]
pub const fn enrol<Types: Copy, Describe: Fn(Types) -> Enrolled>(_: Types, _: &Describe) {
    // rustc does not work this out, and so compiles the instance.
    if 1_u32.swap_bytes() == 0 {
        section::mention::<Types, Describe>();
    }
}

/// Says that a closure of the type `Own` is described under the type `Item`, if its captures are all that it holds.
#[inline(always)]
pub fn enrol_closure<Own, Captures, Item>(_: Shown<Own>, _: &Captures, _: &Item) {
    enrol((), &|()| {
        let item =
            if size_of::<Own>() == size_of::<Captures>() { typeid::of::<Shown<Item>>() } else { TypeId::of::<()>() };
        Enrolled::Closure { own: typeid::of::<Own>(), item }
    });
}

/// Has rustc compile the function in a slot, and so enrol it. The copy of a device function's body is never compiled, and
/// its closures have types of their own, so nothing else needs the instances that take them.
pub trait Compile<Arguments> {
    fn compile(self);
}

/// For anything else that is called.
pub trait NothingToCompile {
    fn compile(&self) {}
}

impl<T: ?Sized> NothingToCompile for &Slot<T> {}

macro_rules! compile_with {
    ($(($($argument:ident)*))*) => {$(
        impl<F: FnOnce($($argument),*) -> Output, Output, $($argument),*> Compile<($($argument,)*)> for &Slot<F> {
            #[inline(always)]
            fn compile(self) {
                // As in `enrol`.
                if 1_u32.swap_bytes() == 0 {
                    #[allow(non_snake_case, reason = "each has the name of its type")]
                    let call = |function: F, $($argument),*| function($($argument),*);
                    std::hint::black_box(call as fn(F, $($argument),*) -> Output);
                }
            }
        }
    )*};
}

compile_with!((A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E G) (A B C D E G H) (A B C D E G H I));

pub(super) use section::{all, keep_beside};

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod section {
    use super::Enrolled;

    type Line = Option<fn() -> Option<Enrolled>>;

    /// The linker gives the section its bounds only if it exists.
    #[used]
    #[unsafe(link_section = "offload_instances")]
    static BLANK: Line = None;

    #[expect(improper_ctypes, reason = "only Rust reads them")]
    unsafe extern "C" {
        static __start_offload_instances: Line;
        static __stop_offload_instances: Line;
    }

    #[inline(always)]
    pub(super) const fn mention<Types: Copy, Describe: Fn(Types) -> Enrolled>() {
        std::hint::black_box(add_line::<Types, Describe> as extern "C" fn());
    }

    /// It is never called.
    #[unsafe(naked)]
    extern "C" fn add_line<Types: Copy, Describe: Fn(Types) -> Enrolled>() {
        std::arch::naked_asm!(
            ".pushsection offload_instances,\"awR\"",
            ".balign 8",
            ".dc.a {}",
            ".popsection",
            sym describe::<Types, Describe>,
        )
    }

    fn describe<Types: Copy, Describe: Fn(Types) -> Enrolled>() -> Option<Enrolled> {
        let has_no_size = size_of::<(Types, Describe)>() == 0;
        // SAFETY: neither has any bytes, and `enrol` was written to be given a value of each.
        has_no_size.then(|| unsafe { (*std::ptr::dangling::<Describe>())(std::ptr::dangling::<Types>().read()) })
    }

    /// A linker takes only those parts of a library that something calls, and rustc puts a crate's instances of this
    /// module into one part. So each region calls an instance of this.
    #[inline(never)]
    pub(in super::super) fn keep_beside<Unique>(unique: Unique) {
        std::hint::black_box(unique);
    }

    pub(in super::super) fn all() -> impl Iterator<Item = Enrolled> {
        std::hint::black_box(&BLANK);
        let (start, end) = (&raw const __start_offload_instances, &raw const __stop_offload_instances);
        // SAFETY: the linker puts these at the two ends of the section, which holds nothing but lines.
        let lines = unsafe { std::slice::from_raw_parts(start, (end.addr() - start.addr()) / size_of::<Line>()) };
        lines.iter().flatten().filter_map(|describe| describe())
    }
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod section {
    pub(super) const fn mention<Types, Describe>() {}

    pub(in super::super) fn keep_beside<Unique>(_: Unique) {}

    pub(in super::super) fn all() -> impl Iterator<Item = super::Enrolled> {
        std::iter::empty()
    }
}
