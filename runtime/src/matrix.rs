//! The trait by which users' own matrix types enter regions.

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
