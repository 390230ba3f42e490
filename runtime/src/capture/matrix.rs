//! The layout of a type that implements [`Matrix`].

use super::layout::{Field, Form, Layout, Located, Strided};
use super::shape::{Full, Shape};
use crate::matrix::Matrix;
use offload_jit::{Flavour, Grid, Nominal};

/// The level at which a type is seen through [`Matrix`].
#[derive(Debug, Default)]
pub struct AsMatrix;

// SAFETY: `elements` checks the shape against the slice that the type hands out.
unsafe impl<M: Matrix<Element: Shape<Full>>> Shape<AsMatrix> for M {
    fn layout() -> Layout {
        let grid = Grid { flavour: Flavour::Matrix, rank: 2, owns_elements: false };
        let form =
            Form::Grid { grid, element: <M::Element as Shape<Full>>::layout().into(), find: elements::<M>, make: None };
        let elements = Field::at(offload_jit::Record::GRID, 0, Layout { size: 0, form });
        Layout::named::<M>(size_of::<M>(), vec![elements], Nominal::default())
    }
}

/// # Safety
/// `at` must be a live `M`.
unsafe fn elements<M: Matrix>(at: Located) -> Option<Strided> {
    let matrix = at.address.cast::<M>();
    // SAFETY: the matrix is live, and is borrowed mutably only if it is writable.
    let ([rows, columns], [down, across], slice) = unsafe {
        let (shape, strides) = ((*matrix).shape(), (*matrix).strides());
        let slice: *const [M::Element] =
            if at.is_writable() { (*matrix).as_mut_slice() as *mut _ } else { (*matrix).as_slice() };
        (shape, strides, slice)
    };
    let [height, width] =
        [(rows, down), (columns, across)].map(|(count, stride)| count.saturating_sub(1).checked_mul(stride));
    let (height, width) = (height?, width?);
    let fits = rows == 0 || columns == 0 || height.checked_add(width)? < slice.len();
    let are_distinct = ((rows < 2 || down > width) && (columns < 2 || across > 0)) || (across > height && down > 0);
    fits.then_some(Strided {
        address: slice.cast_mut().cast(),
        extents: [rows, columns, 0, 0],
        strides: [down as isize, across as isize, 0, 0],
        is_writable: at.is_writable() && are_distinct,
    })
}
