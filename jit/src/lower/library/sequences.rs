//! Arrays, slices and rows: their lengths, their elements, their parts and their methods.

use super::iter::{Iter, Yield};
use crate::input::{Chunks, Kind, Pointer, Type};
use crate::ir::{CheckKind, Op, Scalar};
use crate::lower::language::emit::size;
use crate::lower::language::memory::Memory;
use crate::lower::language::value::{MAX_SPREAD, Number, Place, Rows, Slice, Value, find};
use crate::lower::language::{Lowerer, Result};

/// What is done with two places at the same position of two containers.
pub type Pairwise<'b, 'a> = &'b mut dyn FnMut(&mut Lowerer<'a>, Place, Place) -> Result<()>;

impl<'a> Lowerer<'a> {
    /// Whether a place, with its pointers followed, is an array or a slice.
    pub fn is_sequence(&self, place: &Place) -> bool {
        match place {
            Place::Fixed(Value::Array(_) | Value::Repeat(..))
            | Place::Slice(_)
            | Place::Rows(_)
            | Place::Columns(_)
            | Place::Items(_) => true,
            Place::Memory(memory) => matches!(memory.ty, Type::Array(..) | Type::Slice(_)),
            Place::Either(_, both) => self.is_sequence(&both[0]),
            _ => false,
        }
    }

    /// The number of elements; of a grid, of rows.
    pub fn length(&mut self, place: &Place) -> Result<Number> {
        let length = match place {
            Place::Fixed(Value::Array(values)) => Some(size(values.len() as u64)),
            Place::Fixed(Value::Repeat(_, length)) => Some(size(*length)),
            Place::Memory(memory) | Place::Grid(_, memory) => self.extent(memory),
            Place::Slice(slice) => Some(slice.length.clone()),
            Place::View(view) => Some(view.length()),
            Place::Items(iter) => Some(self.exact_length(iter)?),
            Place::Rows(rows) => {
                self.extent(&rows.data).map(|longest| self.row_length(rows.length.as_ref(), longest)).transpose()?
            }
            Place::Columns(columns) => Some(self.row_length(columns.length.as_ref(), columns.longest.clone())?),
            Place::Either(condition, both) => Some(self.either_number(condition, |this, at| this.length(&both[at]))?),
            _ => None,
        };
        length.map_or_else(|| self.unsupported("indexing or iterating this kind of value"), Ok)
    }

    fn row_length(&mut self, length: Option<&Memory>, longest: Number) -> Result<Number> {
        let Some(length) = length else { return Ok(longest) };
        let length = self.load(length).and_then(|length| self.number(length))?;
        self.note_upper_bound(&length, longest);
        Ok(length)
    }

    /// The number that `of` gives for the first or the second alternative. A selection keeps it invariant.
    pub(super) fn either_number(
        &mut self,
        condition: &Number,
        of: impl Fn(&mut Self, usize) -> Result<Number>,
    ) -> Result<Number> {
        match [self.apart(|this| of(this, 0))?, self.apart(|this| of(this, 1))?] {
            [(first_code, Some(first)), (second_code, Some(second))]
                if self.is_invariant(&first) && self.is_invariant(&second) =>
            {
                self.append([first_code, second_code].concat());
                Ok(self.select(condition, &first, &second))
            }
            _ => {
                let chosen = self.branch(
                    condition,
                    |this| of(this, 0).map(Value::Number),
                    |this| of(this, 1).map(Value::Number),
                )?;
                self.number(chosen)
            }
        }
    }

    /// `base[index]`, without a check.
    pub fn element(&mut self, base: Place, index: &Number) -> Result<Place> {
        Ok(match base {
            Place::Memory(memory) => Place::Memory(self.element_in(memory, index)),
            Place::Grid(grid, memory) => self.grid_row(grid, memory, index),
            Place::Items(iter) => Place::Fixed(self.item(&iter, index)?),
            Place::View(view) => self.view_row(*view, index),
            Place::Columns(columns) => self.subscripted(columns.element, index),
            Place::Slice(slice) => {
                let index = self.apply(Op::Add, &slice.start, index);
                self.element(slice.whole, &index)?
            }
            Place::Rows(rows) => {
                let data = self.element_in(rows.data, index);
                let mut inner = rows
                    .inner
                    .into_iter()
                    .map(|(kind, lengths)| (kind, lengths.map(|lengths| self.element_in(lengths, index))));
                let Some((kind, length)) = inner.next() else { return Ok(Place::Memory(data)) };
                let row = Rows { data, length, inner: inner.collect() };
                Place::Fixed(Value::Pointer(kind, Place::Rows(row.into()).into()))
            }
            Place::Either(condition, both) => {
                self.in_both(&condition, *both, |this, base| this.element(base, index))?
            }
            Place::Fixed(Value::Repeat(element, _)) => Place::Fixed(*element),
            Place::Fixed(Value::Array(values)) => self.listed_element(values, index)?,
            Place::Opaque(..) => return self.unusable(&base),
            _ => return self.unsupported("indexing this kind of value"),
        })
    }

    fn listed_element(&mut self, values: Vec<Value>, index: &Number) -> Result<Place> {
        if let Some(value) = index.as_constant().and_then(|at| values.get(at as usize)) {
            return Ok(Place::Fixed(value.clone()));
        }
        if values.len() as u64 > MAX_SPREAD && !values[0].holds_pointer() {
            let table = Value::Array(values);
            let memory = self.local_like(&table, "table")?;
            self.store(&memory, table)?;
            return Ok(Place::Memory(self.element_in(memory, index)));
        }
        let mut values = values.into_iter().enumerate().rev();
        let Some((_, last)) = values.next() else { return self.panic() };
        values.try_fold(Place::Fixed(last), |rest, (at, value)| {
            let is_it = self.test(Op::Eq, index, &size(at as u64));
            Ok(match (value, rest) {
                (Value::Number(own), Place::Fixed(Value::Number(rest))) => {
                    Place::Fixed(self.select(&is_it, &own, &rest).into())
                }
                (own, rest) => Place::either(&is_it, Place::Fixed(own), rest),
            })
        })
    }

    /// Every element of a short sequence of constant length.
    pub fn elements(&mut self, place: &Place) -> Result<Vec<Value>> {
        let Some(length) = self.length(place)?.as_constant().filter(|&length| length <= MAX_SPREAD.into()) else {
            return self.unsupported("this use of a long array or of a slice");
        };
        (0..length as u64)
            .map(|at| self.element(place.clone(), &size(at)).and_then(|element| self.read(&element)))
            .collect()
    }

    pub fn part(&mut self, whole: Place, start: &Number, length: Number) -> Place {
        Place::Slice(Slice { whole, start: start.clone(), length }.into())
    }

    /// The element or the part that `index` names, and the comparisons that hold if it is in range.
    fn locate(&mut self, base: &Place, index: Value) -> Result<(Vec<Number>, Located)> {
        let length = self.length(base)?;
        match index {
            Value::Number(index) if index.ty == Scalar::U64 => {
                Ok((vec![self.test(Op::Lt, &index, &length)], Located::Element(index)))
            }
            Value::Record(Kind::Range { inclusive }, bounds) => {
                let [start, end] =
                    ["start", "end"].map(|name| find(&bounds, name).cloned().map(|bound| self.number(bound)));
                let (start, end) = (start.unwrap_or(Ok(size(0)))?, end.unwrap_or(Ok(length.clone()))?);
                let end = self.apply(Op::Add, &end, &size(inclusive.into()));
                Ok((vec![self.test(Op::Le, &start, &end), self.test(Op::Le, &end, &length)], Located::Part(start, end)))
            }
            _ => self.unsupported("indexing by anything but a `usize` or a range"),
        }
    }

    fn located(&mut self, base: Place, located: Located) -> Result<Place> {
        match located {
            Located::Element(index) => self.element(base, &index),
            Located::Part(start, end) => {
                let length = self.apply(Op::Sub, &end, &start);
                Ok(self.part(base, &start, length))
            }
        }
    }

    /// `base[index]`, with its checks.
    pub fn index_sequence(&mut self, base: Place, index: Value) -> Result<Place> {
        let (conditions, located) = self.locate(&base, index)?;
        conditions.iter().for_each(|holds| self.check(holds, CheckKind::Bounds));
        self.located(base, located)
    }

    fn get_in(&mut self, base: Place, index: Value, mutable: bool) -> Result<Value> {
        let (conditions, located) = self.locate(&base, index)?;
        let is_inside =
            conditions.iter().skip(1).fold(conditions[0].clone(), |all, holds| self.apply(Op::And, &all, holds));
        if let Located::Element(index) = &located
            && is_inside.as_constant() != Some(0)
        {
            return Ok(Value::option(is_inside, Value::reference(self.element(base, index)?, mutable)));
        }
        let some = |this: &mut Self| Ok(Value::some(Value::reference(this.located(base, located)?, mutable)));
        self.branch(&is_inside, some, |_| Ok(Value::none()))
    }

    /// Visits the elements of two containers, which must have one shape, in pairs.
    pub fn for_each_pair(
        &mut self,
        first: Place,
        second: Place,
        kind: CheckKind,
        visit: Pairwise<'_, 'a>,
    ) -> Result<()> {
        let (first, second) = (self.dereferenced(first)?, self.dereferenced(second)?);
        let (length, other) = (self.length(&first)?, self.length(&second)?);
        self.check_that(&length, Op::Eq, &other, kind);
        // Grids without rows differ in their other extents all the same.
        for (own, other) in self.grid_extents(&first)?.iter().zip(self.grid_extents(&second)?).skip(1) {
            self.check_that(own, Op::Eq, &other, kind);
        }
        let count = if self.is_affine(&length) { length } else { other };
        self.count_to(&count, &mut |this, at| {
            let (first, second) = (this.element(first.clone(), at)?, this.element(second.clone(), at)?);
            visit(this, first, second)
        })
    }

    pub fn copy_all(&mut self, target: Place, source: Place, kind: CheckKind) -> Result<()> {
        self.for_each_pair(target, source, kind, &mut Self::copy_one)
    }

    /// Copies all of `source` to the start of `target`.
    pub fn copy_elements(&mut self, target: &Place, source: &Place) -> Result<()> {
        let length = self.length(source)?;
        self.count_to(&length, &mut |this, at| {
            let (target, source) = (this.element(target.clone(), at)?, this.element(source.clone(), at)?);
            this.copy_one(target, source)
        })
    }

    fn copy_one(&mut self, target: Place, source: Place) -> Result<()> {
        let is_long =
            |ty: &Type| matches!(ty, Type::Slice(_)) || matches!(ty, Type::Array(_, length) if *length > MAX_SPREAD);
        match &target {
            Place::Memory(memory) if is_long(&memory.ty) => self.copy_all(target, source, CheckKind::Assumption),
            Place::Grid(..) | Place::View(_) | Place::Fixed(Value::Pointer(Pointer::Vec, _)) => {
                self.copy_all(target, source, CheckKind::Assumption)
            }
            _ => self.read(&source).and_then(|value| self.assign(&target, value)),
        }
    }

    /// A method of slices, or `None`. `base` is a sequence.
    pub(super) fn sequence_method(&mut self, base: Place, name: &str, args: Vec<Value>) -> Result<Option<Value>> {
        let (mutable, name) = (name.ends_with("_mut"), name.trim_end_matches("_mut"));
        let yields = if mutable { Yield::Mutable } else { Yield::Shared };
        if let Some(value) = self.ordering_of_slice(base.clone(), name, &args)? {
            return Ok(Some(value));
        }
        let mut args = args.into_iter();
        Ok(Some(match (name, args.next(), args.next()) {
            ("len", None, _) => self.length(&base)?.into(),
            ("is_empty", None, _) => self.length(&base).map(|length| self.test(Op::Eq, &length, &size(0)))?.into(),
            ("iter", None, _) => Iter::Elements(base, yields).into(),
            ("as_slice" | "as_mut_slice", None, _) => Value::reference(self.unsized_array(base), name != "as_slice"),
            ("to_vec" | "to_owned", None, _) => self.duplicate(base)?,
            ("get", Some(index), None) => self.get_in(base, index, mutable)?,
            ("get_unchecked", Some(index), None) => Value::reference(self.index_sequence(base, index)?, mutable),
            ("split_first" | "split_last", None, _) => {
                let length = self.length(&base)?;
                let (has_any, others) = (self.test(Op::Lt, &size(0), &length), self.excess(&length, &size(1)));
                let (at, start) = if name == "split_first" { (size(0), size(1)) } else { (others.clone(), size(0)) };
                let some = |this: &mut Self| {
                    let parts = [this.element(base.clone(), &at)?, this.part(base, &start, others)];
                    Ok(Value::some(Value::tuple(parts.map(|part| Value::reference(part, mutable)))))
                };
                self.branch(&has_any, some, |_| Ok(Value::none()))?
            }
            ("reverse", None, _) => {
                let length = self.length(&base)?;
                let half = self.apply(Op::Div, &length, &size(2));
                self.count_to(&half, &mut |this, at| {
                    let opposite = this.mirrored(&length, at);
                    let (first, second) = (this.element(base.clone(), at)?, this.element(base.clone(), &opposite)?);
                    this.swap(first, second)
                })?;
                Value::UNIT
            }
            ("first", None, _) => self.get_in(base, size(0).into(), mutable)?,
            ("last", None, _) => {
                let last = self.length(&base).map(|length| self.excess(&length, &size(1)))?;
                self.get_in(base, last.into(), mutable)?
            }
            ("windows" | "chunks" | "chunks_exact", Some(width), None) => {
                let width = self.number(width)?;
                self.check_that(&size(0), Op::Lt, &width, CheckKind::Assertion);
                let kind = match name {
                    "windows" => Chunks::Windows,
                    "chunks" => Chunks::Ragged,
                    _ => Chunks::Exact,
                };
                Iter::Chunks { whole: base, width, kind, mutable }.into()
            }
            ("split_at", Some(middle), None) => {
                let (middle, length) = (self.number(middle)?, self.length(&base)?);
                self.check_that(&middle, Op::Le, &length, CheckKind::Bounds);
                let rest = self.apply(Op::Sub, &length, &middle);
                let parts = [self.part(base.clone(), &size(0), middle.clone()), self.part(base, &middle, rest)];
                Value::tuple(parts.map(|part| Value::reference(part, mutable)))
            }
            ("fill", Some(value), None) => {
                self.require_plain_clone(&self.local_type(&value)?)?;
                let length = self.length(&base)?;
                self.count_to(&length, &mut |this, at| {
                    this.element(base.clone(), at).and_then(|element| this.assign(&element, value.clone()))
                })?;
                Value::UNIT
            }
            ("copy_from_slice", Some(source), None) => {
                self.copy_all(base, Place::Fixed(source), CheckKind::Assertion).map(|()| Value::UNIT)?
            }
            ("swap", Some(first), Some(second)) => {
                let (first, second) = (self.index_sequence(base.clone(), first)?, self.index_sequence(base, second)?);
                self.swap(first, second).map(|()| Value::UNIT)?
            }
            ("starts_with" | "ends_with", Some(start), None) => {
                let start = self.dereferenced(Place::Fixed(start))?;
                let (least, length) = (self.length(&start)?, self.length(&base)?);
                let is_long_enough = self.test(Op::Le, &least, &length);
                let skipped = if name == "ends_with" { self.excess(&length, &least) } else { size(0) };
                let compared = self.part(base, &skipped, least);
                self.and_then(&is_long_enough, |this| this.starts_with(&compared, &start))?.into()
            }
            ("contains", Some(wanted), None) => {
                let mut is_wanted =
                    |this: &mut Self, item| this.equal(Place::Fixed(item), Place::Fixed(wanted.clone()));
                self.any(&Iter::Elements(base, Yield::Shared), &mut is_wanted)?.into()
            }
            _ => return Ok(None),
        }))
    }
}

enum Located {
    Element(Number),
    /// Its start and its end.
    Part(Number, Number),
}
