//! Views of an ndarray that slice it, or change the order of its axes.

use crate::capture::View;
use crate::input::{Flavour, Grid, Kind};
use crate::ir::{CheckKind, Op, Scalar};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::memory::Memory;
use crate::lower::language::value::{Number, Place, Value, find};
use crate::lower::language::{Lowerer, Result};
use crate::lower::library::iter::{Iter, Yield};

#[derive(Clone, Debug)]
pub struct GridView {
    pub whole: Memory,
    /// The subscripts in `whole` of the first element.
    origin: Vec<Number>,
    axes: Vec<Axis>,
}

#[derive(Clone, Debug)]
struct Axis {
    /// The one of `whole` that it runs along.
    dimension: usize,
    step: i128,
    length: Number,
}

impl GridView {
    pub fn grid(&self) -> Grid {
        Grid { flavour: Flavour::Ndarray, rank: self.axes.len(), owns_elements: false }
    }

    pub fn length(&self) -> Number {
        self.axes[0].length.clone()
    }

    fn with_first(mut self, axis: usize) -> Self {
        self.axes[..=axis].rotate_right(1);
        self
    }
}

impl Lowerer<'_> {
    fn as_view(&mut self, place: &Place) -> Result<GridView> {
        match place {
            Place::View(view) => Ok((**view).clone()),
            Place::Grid(_, whole) => {
                let axis = |(dimension, length)| Axis { dimension, step: 1, length };
                let axes: Vec<Axis> = self.extents(whole).into_iter().enumerate().map(axis).collect();
                Ok(GridView { whole: whole.clone(), origin: vec![size(0); axes.len()], axes })
            }
            _ => self.unsupported("a view of an array that a loop before it has swapped"),
        }
    }

    /// Moves the first element along an axis.
    fn advance(&mut self, view: &mut GridView, axis: usize, count: &Number) {
        let Axis { dimension, step, .. } = view.axes[axis];
        let distance = self.apply(Op::Mul, count, &integer(Scalar::U64, step.abs()));
        view.origin[dimension] =
            self.apply(if step > 0 { Op::Add } else { Op::Sub }, &view.origin[dimension], &distance);
    }

    fn place_of(&self, view: GridView) -> Place {
        if view.axes.is_empty() {
            return Place::Memory(view.origin.iter().fold(view.whole, |memory, at| self.element_in(memory, at)));
        }
        Place::View(view.into())
    }

    /// What one subscript leaves of a view.
    pub fn view_row(&mut self, mut view: GridView, index: &Number) -> Place {
        self.advance(&mut view, 0, index);
        view.axes.remove(0);
        self.place_of(view)
    }

    /// The part of a grid with these lengths that starts at these subscripts.
    pub(super) fn pane(&mut self, grid: &Place, start: &[Number], lengths: &[Number]) -> Result<Value> {
        let mut view = self.as_view(grid)?;
        for (axis, (start, length)) in start.iter().zip(lengths).enumerate() {
            self.advance(&mut view, axis, start);
            view.axes[axis].length = length.clone();
        }
        Ok(Self::view(self.place_of(view)))
    }

    /// Whether the elements lie in memory in the order of their subscripts, perhaps with gaps. False where in doubt.
    pub(super) fn is_in_row_order(&mut self, place: &Place) -> Result<Number> {
        let whole = match place {
            Place::View(view)
                if view.axes.is_sorted_by_key(|axis| axis.dimension) && view.axes.iter().all(|axis| axis.step > 0) =>
            {
                Place::Grid(Grid { rank: view.origin.len(), ..view.grid() }, view.whole.clone())
            }
            other => other.clone(),
        };
        Ok(self.memory_order(&whole)?.map_or(truth(false), |order| self.test(Op::Eq, &order, &size(View::ROW_MAJOR))))
    }

    /// The number of an `Axis`, which the grid must have.
    pub(super) fn axis(&mut self, axis: &Value, grid: &Place) -> Result<usize> {
        let number = self.field(Place::Fixed(axis.clone()), "0").and_then(|number| self.read(&number))?;
        match self.number(number)?.as_constant().map(|axis| axis as usize) {
            Some(axis) if self.as_grid(grid).is_some_and(|grid| axis < grid.rank) => Ok(axis),
            Some(_) => self.panic(),
            None => self.unsupported("an `Axis` whose number is not written in the region"),
        }
    }

    /// A grid with this axis first.
    pub(super) fn along(&mut self, grid: &Place, axis: usize) -> Result<Place> {
        if axis == 0 {
            Ok(grid.clone())
        } else {
            self.as_view(grid).map(|view| Place::View(view.with_first(axis).into()))
        }
    }

    /// A method that gives a view, or an iterator over views. `None` for any other.
    pub(super) fn viewing_method(&mut self, base: &Place, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let rank = self.as_grid(base).map_or(0, |grid| grid.rank);
        Ok(Some(match (name, args) {
            ("t", []) => {
                let mut view = self.as_view(base)?;
                view.axes.reverse();
                Self::view(self.place_of(view))
            }
            ("len_of", [axis]) => {
                self.axis(axis, base).and_then(|axis| Ok(self.grid_extents(base)?.remove(axis)))?.into()
            }
            ("column", [at]) if rank == 2 => {
                Self::view(self.along(base, 1).and_then(|columns| self.index_sequence(columns, at.clone()))?)
            }
            ("columns", []) if rank == 2 => Iter::Elements(self.along(base, 1)?, Yield::View).into(),
            ("index_axis", [axis, at]) if rank > 1 => {
                let rows = self.axis(axis, base).and_then(|axis| self.along(base, axis))?;
                Self::view(self.index_sequence(rows, at.clone())?)
            }
            ("axis_iter", [axis]) if rank > 1 => {
                Iter::Elements(self.axis(axis, base).and_then(|axis| self.along(base, axis))?, Yield::View).into()
            }
            ("windows", [shape]) => {
                let sizes =
                    self.subscripts(Grid { flavour: Flavour::Ndarray, rank, owns_elements: false }, shape.clone())?;
                sizes.iter().for_each(|own| self.check_that(&size(0), Op::Lt, own, CheckKind::Assertion));
                Iter::Panes(base.clone(), sizes).into()
            }
            ("slice", [parts]) => {
                let parts = self.dereferenced(Place::Fixed(parts.clone())).and_then(|parts| self.read(&parts))?;
                let Value::Record(Kind::Tuple, parts) = parts else { return Ok(None) };
                return self.sliced(base, parts.into_iter().map(|(_, part)| part).collect());
            }
            _ => return Ok(None),
        }))
    }

    /// `parts` are those of an `s!`.
    fn sliced(&mut self, base: &Place, parts: Vec<Value>) -> Result<Option<Value>> {
        let mut view = self.as_view(base)?;
        if parts.len() != view.axes.len() {
            return Ok(None);
        }
        for (axis, part) in parts.iter().enumerate().rev() {
            let Value::Record(_, part) = part else { return Ok(None) };
            let length = view.axes[axis].length.clone();
            match (find(part, "0"), find(part, "1")) {
                (Some(Value::Number(index)), None) => {
                    let at = self.position_in(index, &length);
                    self.check_that(&at, Op::Lt, &length, CheckKind::Bounds);
                    self.advance(&mut view, axis, &at);
                    view.axes.remove(axis);
                }
                (Some(Value::Record(Kind::Range { inclusive }, bounds)), step) => {
                    let step =
                        step.map_or(Ok(Some(1)), |step| self.number(step.clone()).map(|step| step.as_constant()))?;
                    let Some(step) = step.filter(|step| (1..1 << 31).contains(&step.abs())) else {
                        return self.unsupported("a step in `s!` that is not a constant");
                    };
                    let [start, end] = self.ends(bounds, *inclusive, &length)?;
                    self.narrow(&mut view, axis, [start, end], step);
                }
                _ => return Ok(None),
            }
        }
        Ok((!view.axes.is_empty()).then(|| Self::view(self.place_of(view))))
    }

    /// A negative index counts from the end.
    fn position_in(&mut self, index: &Number, length: &Number) -> Number {
        match index.as_constant() {
            Some(negative @ ..0) => self.apply(Op::Sub, length, &integer(Scalar::U64, -negative)),
            None if index.ty.is_signed() => {
                let (is_negative, at) =
                    (self.test(Op::Lt, index, &integer(index.ty, 0)), self.cast(index, Scalar::U64));
                let from_the_end = self.wrapping(Op::Add, length, &at);
                self.select(&is_negative, &from_the_end, &at).wide_if(false)
            }
            _ => self.cast(index, Scalar::U64).wide_if(false),
        }
    }

    fn ends(&mut self, bounds: &[(String, Value)], inclusive: bool, length: &Number) -> Result<[Number; 2]> {
        let mut bound = |name| {
            find(bounds, name).map(|own| self.number(own.clone()).map(|own| self.position_in(&own, length))).transpose()
        };
        let (start, end) = (bound("start")?.unwrap_or(size(0)), bound("end")?);
        let end = end.map_or(length.clone(), |end| self.apply(Op::Add, &end, &size(inclusive.into())));
        [&start, &end].into_iter().for_each(|own| self.check_that(own, Op::Le, length, CheckKind::Bounds));
        Ok([start, end])
    }

    /// A negative step starts at the end.
    fn narrow(&mut self, view: &mut GridView, axis: usize, [start, end]: [Number; 2], step: i128) {
        let covered = self.excess(&end, &start);
        let first = if step > 0 { start } else { self.excess(&end, &size(1)) };
        // An empty view is never read, and may start anywhere.
        if view.axes[axis].step < 0 {
            self.check_that(&first, Op::Lt, &view.axes[axis].length.clone(), CheckKind::Assumption);
        }
        self.advance(view, axis, &first);
        view.axes[axis].length = self.quotient_up(&covered, &integer(Scalar::U64, step.abs()));
        view.axes[axis].step *= step;
    }
}
