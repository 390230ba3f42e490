//! ndarray's owned arrays and views, with any strides.

use crate::capture::layout::{Form, Layout, Located, MAX_RANK, Strided};
use crate::capture::resolution::classified;
use crate::capture::shape::{Level, Shape};
use ndarray::{Array, ArrayBase, ArrayView, ArrayViewMut, Dimension, Ix1, Ix2, Ix3, Ix4, RawData};
use offload_jit::{Class, Flavour, Grid};

fn strided<S: RawData, D: Dimension>(array: &ArrayBase<S, D>, is_writable: bool) -> Strided {
    let (mut extents, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
    extents[..array.ndim()].copy_from_slice(array.shape());
    strides[..array.ndim()].copy_from_slice(array.strides());
    Strided { address: array.as_ptr().cast_mut().cast(), extents, strides, is_writable }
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
                Layout { size: size_of::<Self>(), form: Form::Grid { grid, element: T::layout().into(), find } }
            }
        }
    };
}

arrays!(Ix1 = 1, Ix2 = 2, Ix3 = 3, Ix4 = 4);
