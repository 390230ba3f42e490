//! The trait by which users' own matrix types enter regions.

use super::layout::{Field, Form, Layout, Located, Strided};
use super::shape::{Full, Shape};
use offload_jit::{Flavour, Grid, Nominal};

/// A two-dimensional container whose elements lie in one slice.
///
/// In a region, `m[(row, column)]` and `m[[row, column]]` then stand for the element at
/// `row * strides[0] + column * strides[1]` of that slice, so the type's own `Index` and `IndexMut` must agree with
/// that within the shape. Outside the shape, the region runs as written.
///
/// So does a region that changes the type's fields and then indexes it. It may still write to buffers of floats or of
/// `Element`s other than `usize`, so the shape, the strides and the slice must not depend on what those hold.
///
/// A call of a region asks for the shape, the strides and one of the two slices once, before it looks at any other
/// data; a call that is verified asks again. If one of these methods panics, or the shape does not fit the slice, the
/// region runs as written.
///
/// ```
/// struct Table { columns: usize, cells: Vec<f32> }
///
/// impl offload::Matrix for Table {
///     type Element = f32;
///     fn shape(&self) -> [usize; 2] { [self.cells.len() / self.columns, self.columns] }
///     fn as_slice(&self) -> &[f32] { &self.cells }
///     fn as_mut_slice(&mut self) -> &mut [f32] { &mut self.cells }
/// }
/// ```
pub trait Matrix {
    /// A number, tuple, array or [`Element`](crate::Element) type.
    type Element;

    /// The numbers of rows and of columns.
    fn shape(&self) -> [usize; 2];

    /// How many elements apart two rows are, and two columns. By default the rows follow one another.
    fn strides(&self) -> [usize; 2] {
        [self.shape()[1], 1]
    }

    /// The memory that holds the elements.
    fn as_slice(&self) -> &[Self::Element];

    /// The same memory, for a region that writes to it.
    fn as_mut_slice(&mut self) -> &mut [Self::Element];
}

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
