//! The layouts of std's text, `Wrapping`, and iterators over slices.

use super::layout::{Field, Follow, Form, Layout, Located};
use super::records::field;
use super::resolution::classified;
use super::shape::{Full, Level, Shape};
use offload_jit::{Chunks, Class, Kind, Pointer};
use std::mem::ManuallyDrop;
use std::num::Wrapping;
use std::{ptr, slice};

classified! {
    [] str => Class::Text,
    [] String => Class::Text,
}

// SAFETY: a `str` is its bytes. No lowering writes to them.
unsafe impl<L: Level> Shape<L> for str {
    fn layout() -> Layout {
        Layout::builtin(Kind::Text, 0, vec![Field::at("0", 0, <[u8] as Shape<Full>>::layout())], false)
    }

    #[inline(always)]
    fn length(this: *const Self) -> usize {
        (this as *const [u8]).len()
    }
}

fn pointer(kind: Pointer, size: usize, target: Layout, follow: Follow) -> Layout {
    Layout { size, form: Form::Pointer { kind, target: target.into(), follow, vector: None } }
}

// SAFETY: a `String` points to a `str`.
unsafe impl<L: Level> Shape<L> for String {
    fn layout() -> Layout {
        pointer(Pointer::Other, size_of::<Self>(), <str as Shape<Full>>::layout(), |address, _| {
            // SAFETY: a `Follow` is given a live value.
            let text = unsafe { &*address.cast::<Self>() };
            Located::new(text.as_ptr().cast_mut(), text.len(), false).frozen()
        })
    }
}

// SAFETY: it is transparent.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Wrapping<T> {
    fn layout() -> Layout {
        Layout::builtin(Kind::Wrapping, size_of::<Self>(), vec![field::<L::Inner, T>("0", 0)], true)
    }
}

/// The elements that an iterator has yet to cover, and the length of its first item.
///
/// # Safety
/// `address` must be a live `Items`, which is one of std's iterators over a slice of `T`.
unsafe fn rest<T, Items: DoubleEndedIterator>(
    address: *mut u8,
    as_slice: fn(Items::Item) -> *const [T],
) -> (Located, usize) {
    // SAFETY: the caller's promise. These iterators own nothing, so a copy can be advanced in the place of the original.
    let copy = || ManuallyDrop::new(unsafe { address.cast::<Items>().read() });
    let (Some(first), Some(last)) = (copy().next().map(as_slice), copy().next_back().map(as_slice)) else {
        return (Located::new(ptr::dangling_mut::<T>().cast(), 0, true), 1);
    };
    let before_last = (last.addr() - first.addr()).checked_div(size_of::<T>()).unwrap_or(0);
    (Located::new(first.cast_mut().cast(), before_last + last.len(), true), first.len())
}

macro_rules! iterators {
    ($($name:ident: $kind:ident, $chunks:expr, $as_slice:expr;)*) => {$(
        // SAFETY: the items follow one another in one slice, which the iterator has borrowed in this way.
        unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for slice::$name<'_, T> {
            fn layout() -> Layout {
                // The distance between elements that have no size does not count them.
                if size_of::<T>() == 0 {
                    return Layout::opaque::<Self>(size_of::<Self>());
                }
                let elements = pointer(Pointer::$kind, 0, <[T] as Shape<L>>::layout(), |address, _| {
                    // SAFETY: a `Follow` is given a live value.
                    let (elements, _) = unsafe { rest::<T, Self>(address, $as_slice) };
                    if Pointer::$kind == Pointer::Shared { elements.frozen() } else { elements }
                });
                let width = pointer(Pointer::Shared, 0, <[()] as Shape<Full>>::layout(), |address, _| {
                    // SAFETY: as above.
                    Located::new(address, unsafe { rest::<T, Self>(address, $as_slice) }.1, false).frozen()
                });
                Layout::builtin(Kind::Items($chunks), size_of::<Self>(), vec![Field::at("0", 0, elements), Field::at("1", 0, width)], false)
            }
        }
    )*};
}

iterators! {
    Iter: Shared, None, |item| slice::from_ref(item);
    IterMut: Mutable, None, |item| ptr::from_mut(slice::from_mut(item));
    Windows: Shared, Some(Chunks::Windows), |item| item;
    Chunks: Shared, Some(Chunks::Ragged), |item| item;
    ChunksMut: Mutable, Some(Chunks::Ragged), |item| ptr::from_mut(item);
    ChunksExact: Shared, Some(Chunks::Exact), |item| item;
    ChunksExactMut: Mutable, Some(Chunks::Exact), |item| ptr::from_mut(item);
}
