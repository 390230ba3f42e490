//! ndarray's owned arrays and views, with any strides.

use crate::capture::layout::{Form, Layout, Located, MAX_RANK, MakeGrid, Strided};
use crate::capture::records::{field, record};
use crate::capture::resolution::classified;
use crate::capture::shape::{Full, Level, Shape};
use ndarray::{Array, ArrayBase, ArrayView, ArrayViewMut, Axis, Dim, Dimension, Ix1, Ix2, Ix3, Ix4, RawData};
use offload_jit::{Class, Flavour, Grid};

fn strided<S: RawData, D: Dimension>(array: &ArrayBase<S, D>, is_writable: bool) -> Strided {
    let (mut extents, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
    extents[..array.ndim()].copy_from_slice(array.shape());
    strides[..array.ndim()].copy_from_slice(array.strides());
    Strided { address: array.as_ptr().cast_mut().cast(), extents, strides, is_writable }
}

/// # Safety
/// As [`MakeGrid`] says, for an `Array<T, D>`.
unsafe fn make<T, D: Dimension>(room: *mut u8, extents: &[usize], first: *const u8) {
    let mut shape = D::zeros(extents.len());
    shape.slice_mut().copy_from_slice(extents);
    // SAFETY: the caller's promise.
    unsafe {
        let elements = (0..shape.size()).map(|at| first.cast::<T>().add(at).read_unaligned()).collect();
        room.cast::<Array<T, D>>().write(Array::from_shape_vec_unchecked(shape, elements));
    }
}

// SAFETY: the offset is the compiler's own.
unsafe impl<L: Level> Shape<L> for Axis {
    fn layout() -> Layout {
        record::<Self>(vec![field::<Full, usize>("0", std::mem::offset_of!(Self, 0))], true).made_by(&Self)
    }
}

classified!([S: RawData, D] ArrayBase<S, D> => Class::Grid,);

macro_rules! arrays {
    ($($dimension:ty = $rank:literal),*) => {$(
        arrays!(Array<T, $dimension>, $rank, owns: true, writable: true);
        arrays!(ArrayViewMut<'_, T, $dimension>, $rank, owns: false, writable: true);
        arrays!(ArrayView<'_, T, $dimension>, $rank, owns: false, writable: false);
    )*};
    ($ty:ty, $rank:literal, owns: $owns:literal, writable: $writable:literal) => {
        // SAFETY: the pointer, extents and strides are the array's own. A writable one has no element twice.
        unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for $ty {
            fn layout() -> Layout {
                let grid = Grid { flavour: Flavour::Ndarray, rank: $rank, owns_elements: $owns };
                // SAFETY: a `FindElements` is given a live value.
                let find = |at: Located| Some(strided(unsafe { &*at.address.cast::<Self>() }, $writable));
                let make = $owns.then_some(make::<T, Dim<[usize; $rank]>> as MakeGrid);
                Layout { size: size_of::<Self>(), form: Form::Grid { grid, element: T::layout().into(), find, make } }
            }
        }
    };
}

arrays!(Ix1 = 1, Ix2 = 2, Ix3 = 3, Ix4 = 4);
