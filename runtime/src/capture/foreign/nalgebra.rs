//! nalgebra's small vectors, points and matrices, restated operation for operation, and its `DMatrix` and `DVector`.

use super::row_of;
use crate::capture::layout::{Form, Layout, Located, Strided};
use crate::capture::primitives::{assemble, first_field, shared_first_field};
use crate::capture::probe::NamesItsParts;
use crate::capture::resolution::classified;
use crate::capture::shape::{Level, Shape};
use nalgebra::{
    DMatrix, DVector, Dim, Dyn, Matrix, Matrix2, Matrix3, Matrix4, Point, Point2, Point3, RawStorage, SMatrix,
    VecStorage, Vector2, Vector3, Vector4,
};
use offload_jit::{Class, Flavour, Grid, Nominal};
use std::array;

classified! {
    [T] DMatrix<T> => Class::Grid,
    [T] DVector<T> => Class::Grid,
    [T, const ROWS: usize, const COLUMNS: usize] SMatrix<T, ROWS, COLUMNS> => Class::Mirrored,
    [T: nalgebra::Scalar, const COUNT: usize] Point<T, COUNT> => Class::Mirrored,
}

impl<T, const ROWS: usize, const COLUMNS: usize> NamesItsParts for SMatrix<T, ROWS, COLUMNS> {}
impl<T: nalgebra::Scalar, const COUNT: usize> NamesItsParts for Point<T, COUNT> {}

/// The compiler sees a matrix as its columns.
fn dynamic<T, Columns: Dim>(rank: usize, element: Layout) -> Layout
where
    VecStorage<T, Dyn, Columns>: RawStorage<T, Dyn, Columns>,
{
    let find = |at: Located| {
        // SAFETY: a `FindElements` is given a live value.
        let matrix = unsafe { &*at.address.cast::<Matrix<T, Dyn, Columns, VecStorage<T, Dyn, Columns>>>() };
        let (elements, rows, columns) = (matrix.data.as_vec(), matrix.nrows(), matrix.ncols());
        let (extents, strides) = if Columns::try_to_usize().is_some() {
            ([rows, 0, 0, 0], [1, 0, 0, 0])
        } else {
            ([columns, rows, 0, 0], [rows as isize, 1, 0, 0])
        };
        let address = elements.as_ptr().cast_mut().cast();
        (rows.checked_mul(columns)? <= elements.len()).then_some(Strided {
            address,
            extents,
            strides,
            is_writable: true,
        })
    };
    let (grid, size) =
        (Grid { flavour: Flavour::Columns, rank, owns_elements: true }, size_of::<VecStorage<T, Dyn, Columns>>());
    Layout { size, form: Form::Grid { grid, element: element.into(), find, make: None } }
}

// SAFETY: the columns follow one another in the vector, and `find` checks that it holds them all.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for DMatrix<T> {
    fn layout() -> Layout {
        dynamic::<T, Dyn>(2, T::layout())
    }
}

// SAFETY: as for a matrix.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for DVector<T> {
    fn layout() -> Layout {
        dynamic::<T, nalgebra::U1>(1, T::layout())
    }
}

macro_rules! shape {
    ($whole:ty: $part:ty, $names:expr, $inner:expr) => {
        // SAFETY: the crate lays these out as C would.
        unsafe impl<L: Level> Shape<L> for $whole {
            fn layout() -> Layout {
                row_of::<Self, $part>(
                    $names,
                    Nominal { default_variant: Some(0), inner_field: $inner, ..Nominal::default() },
                )
            }
        }
    };
}

/// `$dot` is the scalar product of `$u` and `$v`.
macro_rules! vector {
    ($vector:ident $matrix:ident $real:ident $count:literal [$($at:literal $axis:ident)*] |$u:ident, $v:ident| $dot:expr) => {
        shape!($vector<$real>: $real, &[$(stringify!($axis)),*], None);
        shape!($matrix<$real>: [[$real; $count]; $count], &["0"], None);

        #[offload_macros::mirror]
        impl $vector<$real> {
            fn new($($axis: $real),*) -> Self { assemble(($($axis),*)) }
            fn repeat(t: $real) -> Self { $(let $axis = t;)* Self::new($($axis),*) }
            fn zeros() -> Self { Self::repeat(0.0) }
            fn dot(&self, other: &Self) -> $real { let ($u, $v) = (*self, *other); $dot }
            fn norm_squared(&self) -> $real { self.dot(self) }
            fn norm(&self) -> $real { self.dot(self).sqrt() }
            fn magnitude_squared(&self) -> $real { self.norm_squared() }
            fn magnitude(&self) -> $real { self.norm() }
            fn normalize(&self) -> Self { *self / self.norm() }
            fn scale(&self, t: $real) -> Self { *self * t }
            fn abs(&self) -> Self { Self::new($(self.$axis.abs()),*) }
            fn sum(&self) -> $real { 0.0 $(+ self.$axis)* }
            fn component_mul(&self, v: &Self) -> Self { Self::new($(self.$axis * v.$axis),*) }
            fn component_div(&self, v: &Self) -> Self { Self::new($(self.$axis / v.$axis),*) }
            fn inf(&self, v: &Self) -> Self { Self::new($(if self.$axis <= v.$axis { self.$axis } else { v.$axis }),*) }
            fn sup(&self, v: &Self) -> Self { Self::new($(if self.$axis >= v.$axis { self.$axis } else { v.$axis }),*) }
            fn index(&self, at: usize) -> &$real { match at { $($at => &self.$axis,)* _ => panic!() } }
            fn index_mut(&mut self, at: usize) -> &mut $real { match at { $($at => &mut self.$axis,)* _ => panic!() } }
            fn neg(self) -> Self { Self::new($(-self.$axis),*) }
            fn add(self, v: Self) -> Self { Self::new($(self.$axis + v.$axis),*) }
            fn sub(self, v: Self) -> Self { Self::new($(self.$axis - v.$axis),*) }
            fn mul(self, t: $real) -> Self { Self::new($(self.$axis * t),*) }
            fn div(self, t: $real) -> Self { Self::new($(self.$axis / t),*) }
            fn mul(t: $real, v: Self) -> Self { v * t }
        }

        #[offload_macros::mirror]
        impl $matrix<$real> {
            fn zeros() -> Self { assemble(([[0.0 as $real; $count]; $count],)) }
            fn transpose(&self) -> Self {
                let columns: [[$real; $count]; $count] = array::from_fn(|column| array::from_fn(|row| self[(column, row)]));
                assemble((columns,))
            }
            fn index(&self, (row, column): (usize, usize)) -> &$real {
                &shared_first_field::<[[$real; $count]; $count], Self>(self)[column][row]
            }
            fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut $real {
                &mut first_field::<[[$real; $count]; $count], Self>(self)[column][row]
            }
            fn mul(self, v: $vector<$real>) -> $vector<$real> {
                let row = |row: usize| -0.0 $(+ self[(row, $at)] * v.$axis)*;
                $vector::<$real>::new($(row($at)),*)
            }
            fn mul(self, other: Self) -> Self {
                let columns: [[$real; $count]; $count] =
                    array::from_fn(|column| array::from_fn(|row| -0.0 $(+ self[(row, $at)] * other[($at, column)])*));
                assemble((columns,))
            }
        }
    };
}

macro_rules! point {
    ($point:ident $vector:ident $real:ident [$($axis:ident)*]) => {
        shape!($point<$real>: $vector<$real>, &["coords"], Some("coords".into()));

        #[offload_macros::mirror]
        impl $point<$real> {
            fn new($($axis: $real),*) -> Self { assemble(($vector::<$real>::new($($axis),*),)) }
            fn origin() -> Self { assemble(($vector::<$real>::zeros(),)) }
            fn sub(self, other: Self) -> $vector<$real> { self.coords - other.coords }
            fn add(self, v: $vector<$real>) -> Self { assemble((self.coords + v,)) }
            fn sub(self, v: $vector<$real>) -> Self { assemble((self.coords - v,)) }
            fn mul(self, t: $real) -> Self { assemble((self.coords * t,)) }
            fn div(self, t: $real) -> Self { assemble((self.coords / t,)) }
        }
    };
}

macro_rules! reals {
    ($($real:ident)*) => {$(
        vector!(Vector2 Matrix2 $real 2 [0 x 1 y] |u, v| u.x * v.x + u.y * v.y);
        vector!(Vector3 Matrix3 $real 3 [0 x 1 y 2 z] |u, v| u.x * v.x + u.y * v.y + u.z * v.z);
        vector!(Vector4 Matrix4 $real 4 [0 x 1 y 2 z 3 w] |u, v| (u.x * v.x + u.z * v.z) + (u.y * v.y + u.w * v.w));
        point!(Point2 Vector2 $real [x y]);
        point!(Point3 Vector3 $real [x y z]);

        #[offload_macros::mirror]
        impl Vector3<$real> {
            fn cross(&self, v: &Self) -> Self {
                Self::new(self.y * v.z - self.z * v.y, self.z * v.x - self.x * v.z, self.x * v.y - self.y * v.x)
            }
        }
    )*};
}

reals!(f32 f64);
