//! Arrays of ndarray, buffers of the image crate, and types that implement `Matrix`.

mod lockstep;
mod sums;
pub mod views;

use super::iter::{Iter, Labels, Yield};
use crate::input::{Flavour, Grid, Kind};
use crate::ir::{Op, Scalar};
use crate::lower::language::emit::{size, truth};
use crate::lower::language::memory::Memory;
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result};

impl Lowerer<'_> {
    pub fn as_grid(&self, place: &Place) -> Option<Grid> {
        match place {
            Place::Grid(grid, _) => Some(*grid),
            Place::View(view) => Some(view.grid()),
            Place::Either(_, both) => self.as_grid(&both[0]),
            _ => None,
        }
    }

    /// What one subscript leaves of a grid.
    pub(super) fn grid_row(&self, grid: Grid, memory: Memory, index: &Number) -> Place {
        let row = self.element_in(memory, index);
        if grid.rank == 1 { Place::Memory(row) } else { Place::Grid(Grid { rank: grid.rank - 1, ..grid }, row) }
    }

    pub(super) fn grid_extents(&mut self, place: &Place) -> Result<Vec<Number>> {
        let rank = self.as_grid(place).map_or(0, |grid| grid.rank);
        let extent = |dimension| {
            let row = (0..dimension).try_fold(place.clone(), |row, _| self.element(row, &size(0)))?;
            self.length(&row)
        };
        (0..rank).map(extent).collect()
    }

    /// The subscripts in a tuple, an array or a lone number, outermost first.
    fn subscripts(&mut self, grid: Grid, index: Value) -> Result<Vec<Number>> {
        let mut parts = match index {
            Value::Record(Kind::Tuple, parts) => parts.into_iter().map(|(_, part)| part).collect(),
            Value::Array(parts) => parts,
            other => vec![other],
        };
        if parts.len() != grid.rank {
            return self.unsupported("this kind of index on a grid");
        }
        if matches!(grid.flavour, Flavour::Image | Flavour::Columns) {
            parts.reverse();
        }
        parts.into_iter().map(|part| self.number(part).map(|part| self.convert(&part, Scalar::U64))).collect()
    }

    pub fn index_grid(&mut self, base: Place, grid: Grid, index: Value) -> Result<Place> {
        if grid.flavour == Flavour::Matrix {
            self.note_matrix(&base)?;
        }
        self.subscripts(grid, index)?.into_iter().try_fold(base, |row, at| self.index_sequence(row, at.into()))
    }

    /// A method of ndarray's arrays or of an image, or `None`.
    pub(super) fn grid_method(
        &mut self,
        base: Place,
        grid: Grid,
        name: &str,
        args: Vec<Value>,
    ) -> Result<Option<Value>> {
        let (mutable, name) = (name.ends_with("_mut"), name.trim_end_matches("_mut"));
        let extents = self.grid_extents(&base)?;
        let cells = |labels| Iter::Cells { grid: base.clone(), labels, mutable }.into();
        let values = |numbers: &[Number]| numbers.iter().cloned().map(Value::Number).collect::<Vec<_>>();
        Ok(Some(match (grid.flavour, name, &args[..]) {
            (Flavour::Ndarray, "nrows", []) => extents[0].clone().into(),
            (Flavour::Ndarray, "ncols", []) => extents[grid.rank - 1].clone().into(),
            (Flavour::Ndarray, "dim", []) if grid.rank == 1 => extents[0].clone().into(),
            (Flavour::Ndarray, "dim", []) => Value::tuple(values(&extents)),
            (Flavour::Ndarray, "shape", []) => Value::Array(values(&extents)).borrowed(),
            (Flavour::Ndarray, "raw_dim", []) => Value::Array(values(&extents)),
            (Flavour::Columns, "nrows", []) => extents[grid.rank - 1].clone().into(),
            (Flavour::Columns, "ncols", []) if grid.rank == 2 => extents[0].clone().into(),
            (Flavour::Columns, "shape", []) if grid.rank == 2 => Value::tuple(values(&extents).into_iter().rev()),
            (Flavour::Ndarray, "uget", [index]) => {
                Value::reference(self.index_grid(base, grid, index.clone())?, mutable)
            }
            (Flavour::Ndarray, "get", [_]) | (Flavour::Image, "get_pixel_checked", [_, _]) => {
                let index = if let [index] = &args[..] { index.clone() } else { Value::tuple(args.clone()) };
                let (index, mut is_inside) = (self.subscripts(grid, index)?, truth(true));
                for (at, extent) in index.iter().zip(&extents) {
                    let is_below = self.test(Op::Lt, at, extent);
                    is_inside = self.apply(Op::And, &is_inside, &is_below);
                }
                let some = |this: &mut Self| this.cell(&base, &index, Labels::None, mutable).map(Value::some);
                self.branch(&is_inside, some, |_| Ok(Value::none()))?
            }
            (Flavour::Ndarray, "swap", [first, second]) => {
                let (first, second) =
                    (self.index_grid(base.clone(), grid, first.clone())?, self.index_grid(base, grid, second.clone())?);
                self.swap(first, second).map(|()| Value::UNIT)?
            }
            (Flavour::Ndarray, "to_vec", []) => {
                self.collect(&Iter::Copied(Iter::Elements(base, Yield::Shared).into()))?
            }
            (Flavour::Ndarray | Flavour::Columns, "len", []) => self.product(&extents).into(),
            (Flavour::Ndarray, "is_empty", []) => {
                let count = self.product(&extents);
                self.test(Op::Eq, &count, &size(0)).into()
            }
            (Flavour::Ndarray, "view", []) => Self::view(base),
            (Flavour::Ndarray, "row", [at]) => Self::view(self.index_sequence(base, at.clone())?),
            (Flavour::Ndarray, "rows", []) if grid.rank == 2 => Iter::Elements(base, Yield::View).into(),
            (Flavour::Ndarray, "outer_iter", []) if grid.rank > 1 => Iter::Elements(base, Yield::View).into(),
            (Flavour::Ndarray, "to_owned", []) => self.owned_copy(base)?,
            (Flavour::Ndarray | Flavour::Columns, "iter", []) | (Flavour::Image, "pixels", []) => cells(Labels::None),
            (Flavour::Ndarray, "indexed_iter", []) => cells(Labels::Indices),
            (Flavour::Ndarray | Flavour::Columns, "fill", [value]) => {
                self.require_plain_clone(&self.local_type(value)?)?;
                self.drive(&Iter::Cells { grid: base, labels: Labels::None, mutable: true }, &mut |this, cell| {
                    this.dereferenced(Place::Fixed(cell)).and_then(|cell| this.assign(&cell, value.clone()))
                })?;
                Value::UNIT
            }
            (Flavour::Ndarray, "assign", [source]) => {
                let mut copy = |this: &mut Self, cell: Place, item| {
                    this.cloned(Place::Fixed(item)).and_then(|item| this.assign(&cell, item))
                };
                self.update_each(base, source.clone(), &mut copy).map(|()| Value::UNIT)?
            }
            (Flavour::Image, "width", []) => self.cast(&extents[1], Scalar::U32).into(),
            (Flavour::Image, "height", []) => self.cast(&extents[0], Scalar::U32).into(),
            (Flavour::Image, "dimensions", []) => {
                Value::tuple([1, 0].map(|at| self.cast(&extents[at], Scalar::U32).into()))
            }
            (Flavour::Image, "enumerate_pixels", []) => cells(Labels::Pixels),
            (Flavour::Image, "get_pixel", [_, _]) => {
                Value::reference(self.index_grid(base, grid, Value::tuple(args))?, mutable)
            }
            (Flavour::Image, "put_pixel", [x, y, pixel]) => {
                let place = self.index_grid(base, grid, Value::tuple([x.clone(), y.clone()]))?;
                self.assign(&place, pixel.clone()).map(|()| Value::UNIT)?
            }
            (Flavour::Ndarray, "sum" | "dot" | "sum_axis", _) => return self.summing_method(base, name, &args),
            (Flavour::Ndarray, ..) => match self.viewing_method(&base, name, &args)? {
                Some(value) => value,
                None => return self.visiting_method(base, name, &args),
            },
            _ => return Ok(None),
        }))
    }

    /// A grid that borrows its elements.
    pub(super) fn view(place: Place) -> Value {
        fn borrowing(place: Place) -> Place {
            match place {
                Place::Grid(grid, memory) => Place::Grid(Grid { owns_elements: false, ..grid }, memory),
                Place::Either(condition, both) => Place::Either(condition, (*both).map(borrowing).into()),
                other => other,
            }
        }
        Value::Stored(borrowing(place).into())
    }

    pub(super) fn product(&mut self, numbers: &[Number]) -> Number {
        numbers.iter().fold(size(1), |product, number| self.apply(Op::Mul, &product, number))
    }

    /// The item of [`Iter::Cells`] at these subscripts.
    pub(super) fn cell(&mut self, grid: &Place, index: &[Number], labels: Labels, mutable: bool) -> Result<Value> {
        let cell = Value::reference(index.iter().try_fold(grid.clone(), |row, at| self.element(row, at))?, mutable);
        Ok(match (labels, index) {
            (Labels::Indices, [at]) => Value::tuple([at.clone().into(), cell]),
            (Labels::Indices, _) => Value::tuple([Value::tuple(index.iter().cloned().map(Value::Number)), cell]),
            (Labels::Pixels, [y, x]) => {
                Value::tuple([self.convert(x, Scalar::U32).into(), self.convert(y, Scalar::U32).into(), cell])
            }
            _ => cell,
        })
    }
}
