//! Iterators, as descriptions. Most have a length and a function from position to item, so that a chain of them is
//! one counted loop. The rest, from a `filter` on, push their items into the loop that consumes them.

mod adaptors;
mod consumers;
mod cursors;
mod drive;
mod open_ranges;
mod rayon;
mod searches;

use crate::input::{Chunks, Flavour, FunctionId, Kind, Pointer};
use crate::ir::{Op, VarId};
use crate::lower::language::emit::size;
use crate::lower::language::loops::Range;
use crate::lower::language::value::{Number, Place, Value, find};
use crate::lower::language::{Lowerer, Nest, Result};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Iter {
    Range(Range),
    /// `start..`.
    From(Number),
    Elements(Place, Yield),
    Chunks {
        whole: Place,
        width: Number,
        kind: Chunks,
        mutable: bool,
    },
    /// The elements of a grid, row by row.
    Cells {
        grid: Place,
        labels: Labels,
        mutable: bool,
    },
    /// The windows of a grid with these lengths, which only a `Zip` takes.
    Panes(Place, Vec<Number>),
    Repeat(Value),
    /// An `Option` of the first item, and the function that gives one of the next.
    Successors(Value, Value),
    /// Of an iterator with a length that is not zero, and without closures.
    Cycle(Rc<Iter>),
    /// The items from the position in the variable on. Taking one moves that.
    Cursor(Rc<Iter>, VarId),
    /// A struct with this device function as its `next`.
    Own(Place, FunctionId),
    /// Each item of the first with each of the second. Both have lengths.
    Product(Rc<Iter>, Rc<Iter>),
    /// Makes `(a, b, c)` of `((a, b), c)`, with this many parts.
    Spread(Rc<Iter>, usize),
    /// Tuples of this many neighbours, from an iterator with a length.
    Neighbours(Rc<Iter>, u64),
    /// One of rayon's, whose `fold` and `reduce` are not std's.
    Parallel(Rc<Iter>),
    Map(Rc<Iter>, Value),
    Copied(Rc<Iter>),
    Enumerate(Rc<Iter>),
    Zip(Rc<Iter>, Rc<Iter>),
    /// Of an iterator with a length.
    Rev(Rc<Iter>),
    Skip(Rc<Iter>, Number),
    Take(Rc<Iter>, Number),
    StepBy(Rc<Iter>, Number),
    Filter(Rc<Iter>, Value),
    TakeWhile(Rc<Iter>, Value),
    SkipWhile(Rc<Iter>, Value),
    /// Each item comes after what the function makes of a reference to it. It is only ever driven.
    Keyed(Rc<Iter>, Value),
    /// With the function, and the first value of its state. `map_while` has none.
    Scan(Rc<Iter>, Value, Option<Value>),
    /// Of items that are iterators, containers or `Option`s.
    Flatten(Rc<Iter>),
    Chain(Rc<Iter>, Rc<Iter>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    Shared,
    Mutable,
    Value,
    /// A row of a grid.
    View,
}

/// What comes with each element of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    None,
    Indices,
    /// `x` and `y`.
    Pixels,
}

pub enum Length {
    Exact(Number),
    /// It has an item at every position.
    Endless,
    /// Its items have no positions.
    Unknown,
}

impl Iter {
    fn sources(&self) -> Vec<&Self> {
        match self {
            Self::Range(_)
            | Self::From(_)
            | Self::Elements(..)
            | Self::Chunks { .. }
            | Self::Cells { .. }
            | Self::Panes(..)
            | Self::Repeat(_)
            | Self::Successors(..)
            | Self::Own(..) => Vec::new(),
            Self::Zip(first, second) | Self::Chain(first, second) | Self::Product(first, second) => vec![first, second],
            Self::Parallel(only)
            | Self::Cursor(only, _)
            | Self::Spread(only, _)
            | Self::Neighbours(only, _)
            | Self::Map(only, _)
            | Self::Copied(only)
            | Self::Enumerate(only)
            | Self::Rev(only)
            | Self::Cycle(only)
            | Self::Skip(only, _)
            | Self::Take(only, _)
            | Self::StepBy(only, _)
            | Self::Filter(only, _)
            | Self::TakeWhile(only, _)
            | Self::Keyed(only, _)
            | Self::SkipWhile(only, _)
            | Self::Scan(only, ..)
            | Self::Flatten(only) => vec![only],
        }
    }

    /// Whether a bound on its length rests on those of the iterators that it flattens.
    pub fn has_inner_iterators(&self) -> bool {
        self.any(|part| matches!(part, Self::Flatten(_)))
    }

    /// Whether it, or any iterator that it draws on, passes `test`.
    fn any(&self, test: fn(&Self) -> bool) -> bool {
        test(self) || self.sources().into_iter().any(|source| source.any(test))
    }
}

impl Lowerer<'_> {
    /// `IntoIterator::into_iter`.
    pub fn iterate(&mut self, value: Value) -> Result<Rc<Iter>> {
        let yields = match &value {
            Value::Iter(iter) => return Ok(self.rest_of(iter)),
            Value::Record(Kind::Option, _) => {
                return Ok(
                    Iter::Flatten(Iter::Elements(Place::Fixed(Value::Array(vec![value])), Yield::Value).into()).into()
                );
            }
            Value::Record(Kind::Items(chunks), parts) => return self.items_of(*chunks, parts),
            Value::Record(Kind::Range { inclusive }, bounds) => {
                return match [find(bounds, "start"), find(bounds, "end")] {
                    [Some(Value::Number(start)), _] if start.is_char() => self.unsupported("a range of characters"),
                    [Some(Value::Number(start)), Some(Value::Number(end))] => Ok(Iter::Range(Range {
                        start: start.clone(),
                        end: end.clone(),
                        inclusive: *inclusive,
                        reversed: false,
                    })
                    .into()),
                    [Some(Value::Number(start)), None] => Ok(Iter::From(start.clone()).into()),
                    _ => self.unsupported("a range of anything but integers"),
                };
            }
            Value::Pointer(Pointer::Shared, _) => Yield::Shared,
            Value::Pointer(Pointer::Mutable, _) => Yield::Mutable,
            _ => Yield::Value,
        };
        if let Some(iter) = self.stateful(&value)? {
            return Ok(iter);
        }
        let place = self.dereferenced(Place::Fixed(value))?;
        match self.as_grid(&place) {
            Some(grid) if grid.flavour == Flavour::Ndarray && (yields != Yield::Value || !grid.owns_elements) => {
                Ok(Iter::Cells { grid: place, labels: Labels::None, mutable: yields != Yield::Shared }.into())
            }
            _ if self.is_sequence(&place) => Ok(Iter::Elements(place, yields).into()),
            _ => self.unsupported("iterating over this kind of value"),
        }
    }

    /// For an iterator over a slice that was made before the region.
    fn items_of(&mut self, chunks: Option<Chunks>, parts: &[(String, Value)]) -> Result<Rc<Iter>> {
        let mutable = matches!(parts[0].1, Value::Pointer(Pointer::Mutable, _));
        let whole = self.dereferenced(Place::Fixed(parts[0].1.clone()))?;
        let Some(kind) = chunks else {
            return Ok(Iter::Elements(whole, if mutable { Yield::Mutable } else { Yield::Shared }).into());
        };
        let width = self.dereferenced(Place::Fixed(parts[1].1.clone())).and_then(|first| self.length(&first))?;
        Ok(Iter::Chunks { whole, width, kind, mutable }.into())
    }

    pub fn iter_length(&mut self, iter: &Iter) -> Result<Length> {
        Ok(Length::Exact(match iter {
            Iter::Range(range) => self.range_length(range),
            Iter::From(_) | Iter::Repeat(_) | Iter::Cycle(_) => return Ok(Length::Endless),
            Iter::Product(first, second) => {
                let (first, second) = (self.exact_length(first)?, self.exact_length(second)?);
                self.apply(Op::Mul, &first, &second)
            }
            Iter::Neighbours(inner, count) => {
                self.exact_length(inner).map(|length| self.excess(&length, &size(count - 1)))?
            }
            Iter::Elements(place, _) => self.length(place)?,
            Iter::Cells { grid, .. } => self.grid_extents(grid).map(|extents| self.product(&extents))?,
            Iter::Chunks { whole, width, kind, .. } => {
                let length = self.length(whole)?;
                match kind {
                    Chunks::Windows => {
                        let overlap = self.apply(Op::Sub, width, &size(1));
                        self.excess(&length, &overlap)
                    }
                    Chunks::Exact => self.apply(Op::Div, &length, width),
                    Chunks::Ragged => self.quotient_up(&length, width),
                }
            }
            Iter::Parallel(inner)
            | Iter::Map(inner, _)
            | Iter::Copied(inner)
            | Iter::Enumerate(inner)
            | Iter::Spread(inner, _)
            | Iter::Rev(inner) => {
                return self.iter_length(inner);
            }
            Iter::Zip(first, second) => match (self.iter_length(first)?, self.iter_length(second)?) {
                (Length::Exact(first), Length::Exact(second)) => self.apply(Op::Min, &first, &second),
                (Length::Unknown, _) | (_, Length::Unknown) => return Ok(Length::Unknown),
                (Length::Endless, other) | (other, Length::Endless) => return Ok(other),
            },
            Iter::Skip(inner, count) | Iter::Take(inner, count) | Iter::StepBy(inner, count) => {
                match (iter, self.iter_length(inner)?) {
                    (Iter::Skip(..), Length::Exact(length)) => self.excess(&length, count),
                    (Iter::Take(..), Length::Exact(length)) => self.apply(Op::Min, &length, count),
                    (Iter::Take(..), Length::Endless) => count.clone(),
                    (_, Length::Exact(length)) => self.quotient_up(&length, count),
                    (_, other) => return Ok(other),
                }
            }
            Iter::Filter(..)
            | Iter::TakeWhile(..)
            | Iter::SkipWhile(..)
            | Iter::Keyed(..)
            | Iter::Scan(..)
            | Iter::Flatten(_)
            | Iter::Panes(..)
            | Iter::Cursor(..)
            | Iter::Own(..)
            | Iter::Successors(..)
            | Iter::Chain(..) => return Ok(Length::Unknown),
        }))
    }

    pub fn exact_length(&mut self, iter: &Iter) -> Result<Number> {
        match self.iter_length(iter)? {
            Length::Exact(length) => Ok(length),
            _ => self.unsupported("this use of an iterator whose length depends on data"),
        }
    }

    /// A number of items that the iterator cannot exceed.
    pub fn most_items(&mut self, iter: &Iter) -> Result<Option<Number>> {
        if let Length::Exact(length) = self.iter_length(iter)? {
            return Ok(Some(length));
        }
        let sources: Vec<Option<Number>> =
            iter.sources().into_iter().map(|source| self.most_items(source)).collect::<Result<_>>()?;
        Ok(match (iter, &sources[..]) {
            (Iter::Flatten(inner), [Some(count)]) => {
                self.most_in_each(inner)?.map(|most| self.apply(Op::Mul, count, &most))
            }
            (Iter::Flatten(_) | Iter::Cycle(_), _) => None,
            (Iter::Take(_, count), [None]) => Some(count.clone()),
            (Iter::Chain(..), [first, second]) => {
                first.as_ref().zip(second.as_ref()).map(|(first, second)| self.apply(Op::Add, first, second))
            }
            _ => sources.into_iter().flatten().next(),
        })
    }

    /// A number of items that none of this iterator's items, which are iterated in turn, can exceed.
    fn most_in_each(&mut self, iter: &Iter) -> Result<Option<Number>> {
        let mut bounds = Vec::new();
        self.nested(Nest::Repeated, |this| {
            this.drive(iter, &mut |this, item| {
                let most = match item {
                    Value::Record(Kind::Option, _) => Some(size(1)),
                    _ => this.iterate(item).and_then(|items| this.most_items(&items))?,
                };
                bounds.push(most.and_then(|most| this.capacity(&most).ok()));
                Ok(())
            })
        })?;
        let bounds: Option<Vec<Number>> = bounds.into_iter().collect();
        Ok(bounds.and_then(|bounds| bounds.into_iter().reduce(|most, own| self.apply(Op::Max, &most, &own))))
    }

    /// The `Vec` of an iterator's items as that iterator, if they hold references and nothing runs to make them.
    pub fn kept_as_items(&mut self, iter: &Iter) -> Result<Option<Value>> {
        if iter.any(adaptors::is_map)
            || iter.any(|part| matches!(part, Iter::Copied(_) | Iter::Elements(_, Yield::Value)))
        {
            return Ok(None);
        }
        let holds_references = self.apart(|this| this.item(iter, &size(0)))?.1.is_some_and(|item| item.holds_pointer());
        Ok(holds_references.then(|| Value::Pointer(Pointer::Vec, Place::Items(iter.clone().into()).into())))
    }

    /// The item at a position that the iterator has.
    pub fn item(&mut self, iter: &Iter, at: &Number) -> Result<Value> {
        Ok(match iter {
            Iter::Range(range) => {
                let length = if range.reversed { self.range_length(range) } else { size(0) };
                self.range_item(range, &length, at).into()
            }
            Iter::From(start) => {
                // std works out the next item first.
                let ahead = self.apply(Op::Add, at, &size(1));
                self.offset_by(start, &ahead);
                self.offset_by(start, at).into()
            }
            Iter::Elements(place, yields) => {
                let element = self.element(place.clone(), at)?;
                match yields {
                    Yield::Value => self.read(&element)?,
                    Yield::View => Self::view(element),
                    _ => Value::reference(element, *yields == Yield::Mutable),
                }
            }
            Iter::Cells { grid, labels, mutable } => {
                let (mut index, mut rest) = (Vec::new(), at.clone());
                for extent in self.grid_extents(grid)?.iter().skip(1).rev() {
                    index.insert(0, self.apply(Op::Rem, &rest, extent));
                    rest = self.apply(Op::Div, &rest, extent);
                }
                index.insert(0, rest);
                self.cell(grid, &index, *labels, *mutable)?
            }
            Iter::Chunks { whole, width, kind, mutable } => {
                let start = if *kind == Chunks::Windows { at.clone() } else { self.apply(Op::Mul, at, width) };
                let mut length = width.clone();
                if *kind == Chunks::Ragged {
                    let rest = self.length(whole).map(|all| self.apply(Op::Sub, &all, &start))?;
                    length = self.apply(Op::Min, width, &rest);
                }
                Value::reference(self.part(whole.clone(), &start, length), *mutable)
            }
            Iter::Parallel(inner) | Iter::Take(inner, _) => self.item(inner, at)?,
            Iter::Map(inner, function) => self.item(inner, at).and_then(|item| self.call(function, vec![item]))?,
            Iter::Copied(inner) => self.item(inner, at).and_then(|item| self.copied(item))?,
            Iter::Enumerate(inner) => Value::tuple([at.clone().into(), self.item(inner, at)?]),
            Iter::Zip(first, second) => Value::tuple([self.item(first, at)?, self.item(second, at)?]),
            Iter::Skip(inner, count) | Iter::StepBy(inner, count) => {
                let at = self.apply(if matches!(iter, Iter::Skip(..)) { Op::Add } else { Op::Mul }, at, count);
                self.item(inner, &at)?
            }
            Iter::Rev(inner) => match self.iter_length(inner)? {
                Length::Exact(length) => {
                    let at = self.mirrored(&length, at);
                    self.item(inner, &at)?
                }
                _ => return self.unsupported("reversing this iterator"),
            },
            Iter::Repeat(item) => item.clone(),
            Iter::Cycle(inner) => {
                let at = self.exact_length(inner).map(|length| self.apply(Op::Rem, at, &length))?;
                self.item(inner, &at)?
            }
            Iter::Product(first, second) => {
                let width = self.exact_length(second)?;
                let (row, column) = (self.apply(Op::Div, at, &width), self.apply(Op::Rem, at, &width));
                Value::tuple([self.item(first, &row)?, self.item(second, &column)?])
            }
            Iter::Spread(inner, count) => spread(self.item(inner, at)?, *count),
            Iter::Neighbours(inner, count) => {
                let neighbour = |distance| {
                    let at = self.apply(Op::Add, at, &size(distance));
                    self.item(inner, &at).and_then(|item| self.cloned(Place::Fixed(item)))
                };
                Value::tuple((0..*count).map(neighbour).collect::<Result<Vec<_>>>()?)
            }
            _ => return self.unsupported("this use of an iterator whose length depends on data"),
        })
    }
}

/// See [`Iter::Spread`].
fn spread(mut pairs: Value, count: usize) -> Value {
    let mut parts = Vec::new();
    while let (true, Value::Record(_, pair)) = (parts.len() + 1 < count, &pairs) {
        parts.insert(0, pair[1].1.clone());
        pairs = pair[0].1.clone();
    }
    Value::tuple([pairs].into_iter().chain(parts))
}
