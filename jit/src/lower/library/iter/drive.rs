//! Writes the loop that runs through an iterator.

use super::{Iter, Length};
use crate::input::Kind;
use crate::ir::Op;
use crate::lower::language::emit::{size, truth};
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Nest, Result};

/// The most items of a listed array for each of which a loop's body is repeated.
const MAX_UNROLLED: usize = 4;

/// What is done with each item. It may be lowered more than once.
pub type Sink<'b, 'a> = &'b mut dyn FnMut(&mut Lowerer<'a>, Value) -> Result<()>;

impl<'a> Lowerer<'a> {
    pub fn drive(&mut self, iter: &Iter, sink: Sink<'_, 'a>) -> Result<()> {
        match iter {
            Iter::Range(range) => self.range_loop(range, &mut |this, item| sink(this, item.clone().into())),
            Iter::Parallel(inner) => self.drive(inner, sink),
            Iter::Cursor(inner, position) => self.drive_cursor(inner, *position, sink),
            Iter::Own(state, next) => self.drive_own(state, *next, sink),
            Iter::Successors(first, function) => self.successors(first, function, sink),
            Iter::Product(first, second) => self.drive(first, &mut |this, row| {
                this.drive(second, &mut |this, column| sink(this, Value::tuple([row.clone(), column])))
            }),
            Iter::Spread(inner, count) => self.drive(inner, &mut |this, item| sink(this, super::spread(item, *count))),
            Iter::Map(inner, function) => {
                self.drive(inner, &mut |this, item| this.call(function, vec![item]).and_then(|item| sink(this, item)))
            }
            Iter::Copied(inner) => {
                self.drive(inner, &mut |this, item| this.copied(item).and_then(|item| sink(this, item)))
            }
            Iter::Elements(Place::Fixed(Value::Array(items)), _) if items.len() <= MAX_UNROLLED => {
                let mut turn = |this: &mut Self, at| this.item(iter, &size(at)).and_then(|item| sink(this, item));
                (0..items.len() as u64).try_for_each(|at| self.once(|this| turn(this, at)))
            }
            Iter::Cells { grid, labels, mutable } => {
                let extents = self.grid_extents(grid)?;
                self.for_each_index(&extents, &[], &mut |this, index| {
                    this.cell(grid, index, *labels, *mutable).and_then(|cell| sink(this, cell))
                })
            }
            Iter::Filter(inner, predicate) => self.drive(inner, &mut |this, item| {
                let is_kept = this.holds(predicate, item.clone().borrowed())?;
                this.when(&is_kept, |this| sink(this, item))
            }),
            Iter::TakeWhile(inner, predicate) => self.drive_until(inner, &mut |this, item, end| {
                let goes_on = this.holds(predicate, item.clone().borrowed())?;
                this.leave_unless(&goes_on, end).and_then(|()| sink(this, item))
            }),
            Iter::SkipWhile(inner, predicate) => {
                let has_started = self.new_variable("has_started", &truth(false));
                self.drive(inner, &mut |this, item| {
                    let is_waiting = this.get(has_started);
                    let is_waiting = this.not(&is_waiting);
                    this.when(&is_waiting, |this| {
                        let is_skipped = this.holds(predicate, item.clone().borrowed())?;
                        let starts = this.not(&is_skipped);
                        this.set(has_started, &starts);
                        Ok(())
                    })?;
                    let is_kept = this.get(has_started);
                    this.when(&is_kept, |this| sink(this, item))
                })
            }
            Iter::Keyed(inner, function) => self.drive(inner, &mut |this, item| {
                let key = this.call(function, vec![item.clone().borrowed()])?;
                sink(this, Value::tuple([key, item]))
            }),
            Iter::Scan(inner, function, start) => self.scan(inner, (function, start.as_ref()), sink),
            Iter::Flatten(inner) => self.drive(inner, &mut |this, item| match item {
                Value::Record(Kind::Option, _) => {
                    let some = |this: &mut Self, payload| sink(this, payload).map(|()| Value::UNIT);
                    this.by_option(&Place::Fixed(item), some, |_| Ok(Value::UNIT)).map(drop)
                }
                _ => this.iterate(item).and_then(|items| this.drive(&items, sink)),
            }),
            Iter::Chain(first, second) => {
                [first, second].into_iter().try_for_each(|part| self.once(|this| this.drive(part, sink)))
            }
            _ => match self.iter_length(iter)? {
                Length::Exact(length) => {
                    self.count_to(&length, &mut |this, at| this.item(iter, at).and_then(|item| sink(this, item)))?;
                    self.check_end(iter, &length)
                }
                Length::Endless => {
                    let counter = self.new_variable("iter_position", &size(0));
                    self.endless_loop(|this| {
                        let at = this.update(counter, Op::Add, &size(1));
                        this.item(iter, &at).and_then(|item| sink(this, item)).map(|()| Value::UNIT)
                    })
                }
                Length::Unknown => self.drive_counting(iter, sink),
            },
        }
    }

    fn scan(&mut self, iter: &Iter, (function, start): (&Value, Option<&Value>), sink: Sink<'_, 'a>) -> Result<()> {
        let mut state = None;
        if let Some(start) = start {
            let place = self.place_like(start, "iter_state")?;
            self.assign(&place, start.clone())?;
            state = Some(Value::reference(place, true));
        }
        self.drive_until(iter, &mut |this, item, end| {
            let next = this.call(function, state.iter().cloned().chain([item]).collect())?;
            let next = this.by_option(&Place::Fixed(next), |_, next| Ok(next), |this| this.leave(end, Value::UNIT))?;
            sink(this, next)
        })
    }

    /// std works out the next item before it yields one.
    fn successors(&mut self, first: &Value, function: &Value, sink: Sink<'_, 'a>) -> Result<()> {
        let state = self.variable(first.clone(), "successor")?;
        let mut turn = |this: &mut Self, end| {
            let current = Place::Fixed(this.read(&state)?);
            let item = this.by_option(&current, |_, item| Ok(item), |this| this.leave(end, Value::UNIT))?;
            this.call(function, vec![item.clone().borrowed()]).and_then(|next| this.assign(&state, next))?;
            sink(this, item).map(|()| Value::UNIT)
        };
        self.exit(None, |this, end| this.endless_loop(|this| turn(this, end))).map(drop)
    }

    /// Lowers one of several copies of a loop's body.
    fn once(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (code, _) = self.nested(Nest::Repeated, write)?;
        self.append(code);
        Ok(())
    }

    pub fn for_each_index(
        &mut self,
        extents: &[Number],
        index: &[Number],
        visit: &mut dyn FnMut(&mut Self, &[Number]) -> Result<()>,
    ) -> Result<()> {
        let Some((extent, inner)) = extents.split_first() else { return visit(self, index) };
        self.count_to(extent, &mut |this, at| {
            this.for_each_index(inner, &[index, std::slice::from_ref(at)].concat(), visit)
        })
    }

    /// As [`Self::drive`]; the sink is also given an exit that ends the loop.
    pub(super) fn drive_until(
        &mut self,
        iter: &Iter,
        sink: &mut dyn FnMut(&mut Self, Value, usize) -> Result<()>,
    ) -> Result<()> {
        self.exit(None, |this, end| this.drive(iter, &mut |this, item| sink(this, item, end)).map(|()| Value::UNIT))
            .map(drop)
    }

    pub fn leave_unless(&mut self, condition: &Number, exit: usize) -> Result<()> {
        self.branch(condition, |_| Ok(Value::UNIT), |this| this.leave(exit, Value::UNIT)).map(drop)
    }

    /// Adaptors that need positions, over items that have none: a variable counts them.
    fn drive_counting(&mut self, iter: &Iter, sink: Sink<'_, 'a>) -> Result<()> {
        let counter = self.new_variable("iter_position", &size(0));
        let next = |this: &mut Self| this.update(counter, Op::Add, &size(1));
        match iter {
            Iter::Enumerate(inner) => self.drive(inner, &mut |this, item| {
                let at = next(this);
                sink(this, Value::tuple([at.into(), item]))
            }),
            Iter::Skip(inner, count) | Iter::StepBy(inner, count) => self.drive(inner, &mut |this, item| {
                let at = next(this);
                let is_kept = match iter {
                    Iter::Skip(..) => this.test(Op::Le, count, &at),
                    _ => {
                        let rest = this.apply(Op::Rem, &at, count);
                        this.test(Op::Eq, &rest, &size(0))
                    }
                };
                this.when(&is_kept, |this| sink(this, item))
            }),
            Iter::Take(inner, count) => {
                // It asks for no item past the last that it wants.
                let wants_any = self.test(Op::Lt, &size(0), count);
                self.when(&wants_any, |this| {
                    this.drive_until(inner, &mut |this, item, end| {
                        next(this);
                        this.once(|this| sink(this, item))?;
                        let taken = this.get(counter);
                        let wants_more = this.test(Op::Lt, &taken, count);
                        this.leave_unless(&wants_more, end)
                    })
                })
            }
            Iter::Zip(first, second) => {
                let is_second_counted = !matches!(self.iter_length(second)?, Length::Unknown);
                let (driving, counted) = if is_second_counted { (first, second) } else { (second, first) };
                let length = self.iter_length(counted)?;
                self.drive_until(driving, &mut |this, item, end| {
                    let at = next(this);
                    if let Length::Exact(length) = &length {
                        let is_inside = this.test(Op::Lt, &at, length);
                        this.leave_unless(&is_inside, end)?;
                    }
                    let other = this.item(counted, &at)?;
                    sink(this, Value::tuple(if is_second_counted { [item, other] } else { [other, item] }))
                })?;
                let taken = self.get(counter);
                self.check_end(counted, &taken)
            }
            _ => self.unsupported("this adaptor after one whose length depends on data"),
        }
    }
}
