//! Sorting short slices, and searching sorted ones.

use crate::input::Record;
use crate::ir::{CheckKind, Op};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::loops::Range;
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result};

/// The longest slice that is sorted. The time grows with the square of the length.
const MAX_SORTED: u64 = 256;

/// How elements are compared.
#[derive(Clone, Copy)]
enum Order<'a> {
    Own,
    By(&'a Value),
    ByKey(&'a Value),
}

impl Lowerer<'_> {
    /// A method of slices that needs an order, or `None`.
    pub(super) fn ordering_of_slice(&mut self, base: Place, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let (name, order) = match (name.strip_suffix("_by"), name.strip_suffix("_by_key"), args.last()) {
            (Some(name), _, Some(function)) => (name, Order::By(function)),
            (_, Some(name), Some(function)) => (name, Order::ByKey(function)),
            _ => (name, Order::Own),
        };
        Ok(Some(match (name, order, args.first()) {
            ("sort" | "sort_unstable", ..) => self.sort(&base, order, name == "sort").map(|()| Value::UNIT)?,
            ("select_nth_unstable", _, Some(at)) => {
                let (at, length) = (self.number(at.clone())?, self.length(&base)?);
                self.check_that(&at, Op::Lt, &length, CheckKind::Bounds);
                self.sort(&base, order, false)?;
                let next = self.apply(Op::Add, &at, &size(1));
                let rest = self.apply(Op::Sub, &length, &next);
                let selected = self.element(base.clone(), &at)?;
                self.note_selection(&selected)?;
                let parts = [self.part(base.clone(), &size(0), at.clone()), selected, self.part(base, &next, rest)];
                Value::tuple(parts.map(|part| Value::reference(part, true)))
            }
            ("binary_search", Order::Own, Some(wanted)) => self.bisect(&base, &mut |this, element| {
                Ok([this.less(element.clone(), wanted.clone())?, this.less(wanted.clone(), element)?])
            })?,
            ("binary_search", Order::By(compare), _) => self.bisect(&base, &mut |this, element| {
                let tag = this.call(compare, vec![element]).and_then(|ordering| this.tag(&Place::Fixed(ordering)))?;
                Ok([this.test(Op::Lt, &tag, &integer(tag.ty, 0)), this.test(Op::Lt, &integer(tag.ty, 0), &tag)])
            })?,
            ("partition_point", _, Some(predicate)) => {
                let found = self.bisect(&base, &mut |this, element| {
                    this.holds(predicate, element).map(|holds| [holds.clone(), this.not(&holds)])
                })?;
                self.field(Place::Fixed(found), Record::ERROR).and_then(|at| self.read(&at))?
            }
            _ => return Ok(None),
        }))
    }

    fn comes_before(&mut self, first: &Place, second: &Place, order: Order) -> Result<Number> {
        let [first, second] = [first, second].map(|element| Value::reference(element.clone(), false));
        match order {
            Order::Own => self.less(first, second),
            Order::By(compare) => {
                let tag =
                    self.call(compare, vec![first, second]).and_then(|ordering| self.tag(&Place::Fixed(ordering)))?;
                Ok(self.test(Op::Lt, &tag, &integer(tag.ty, 0)))
            }
            Order::ByKey(key) => {
                let (first, second) = (self.call(key, vec![first])?, self.call(key, vec![second])?);
                self.less(first, second)
            }
        }
    }

    /// Visits the elements at `at - 1` and `at`, for each `at` from 1 to below `end`.
    fn for_each_neighbours(
        &mut self,
        base: &Place,
        end: Number,
        reversed: bool,
        visit: &mut dyn FnMut(&mut Self, Place, Place) -> Result<()>,
    ) -> Result<()> {
        self.range_loop(&Range { start: size(1), end, inclusive: false, reversed }, &mut |this, at| {
            let before = this.apply(Op::Sub, at, &size(1));
            let (earlier, later) = (this.element(base.clone(), &before)?, this.element(base.clone(), at)?);
            visit(this, earlier, later)
        })
    }

    /// A stable sort has one right result. An unstable one has too, if it meets no ties between different elements.
    fn sort(&mut self, base: &Place, order: Order, is_stable: bool) -> Result<()> {
        let length = self.length(base)?;
        self.check_that(&length, Op::Le, &size(MAX_SORTED), CheckKind::Assumption);
        let first = self.apart(|this| this.element(base.clone(), &size(0)))?.1.unwrap_or(Place::Fixed(Value::UNIT));
        if self.with_effects(|this| this.comes_before(&first, &first, order))?.2 {
            return self.unsupported("sorting by a function that has side effects");
        }
        self.count_to(&length, &mut |this, sorted| {
            let end = this.apply(Op::Add, sorted, &size(1));
            this.for_each_neighbours(base, end, true, &mut |this, earlier, later| {
                let is_misplaced = this.comes_before(&later, &earlier, order)?;
                this.when(&is_misplaced, |this| this.swap(earlier, later))
            })
        })?;
        if is_stable || (matches!(order, Order::Own) && self.scalar(&first).is_some()) {
            return Ok(());
        }
        self.for_each_neighbours(base, length, false, &mut |this, earlier, later| {
            let is_before = this.comes_before(&earlier, &later, order)?;
            let (earlier, later) = (this.read(&earlier)?, this.read(&later)?);
            let are_same = this.have_same_bits(earlier, later)?;
            let is_settled = this.apply(Op::Or, &is_before, &are_same);
            this.check(&is_settled, CheckKind::Assumption);
            Ok(())
        })
    }

    fn have_same_bits(&mut self, first: Value, second: Value) -> Result<Number> {
        let pairs: Vec<(Value, Value)> = match (first, second) {
            (Value::Number(first), Value::Number(second)) => {
                let bits = |own: Number| {
                    if own.ty.is_float() { self.emit(Op::Bitcast, &[&own], own.ty.unsigned(), false) } else { own }
                };
                let [first, second] = [first, second].map(bits);
                return Ok(self.test(Op::Eq, &first, &second));
            }
            (Value::Record(_, first), Value::Record(_, second)) => {
                first.into_iter().zip(second).map(|(own, other)| (own.1, other.1)).collect()
            }
            (Value::Array(first), Value::Array(second)) => first.into_iter().zip(second).collect(),
            _ => return Ok(truth(false)),
        };
        pairs.into_iter().try_fold(truth(true), |all, (own, other)| {
            self.have_same_bits(own, other).map(|same| self.apply(Op::And, &all, &same))
        })
    }

    /// Halves the slice as std does, which decides the result among equal elements. `compare` says whether an element is
    /// too small, and whether it is too large.
    fn bisect(
        &mut self,
        base: &Place,
        compare: &mut dyn FnMut(&mut Self, Value) -> Result<[Number; 2]>,
    ) -> Result<Value> {
        let length = self.length(base)?;
        let (start, count) = (self.new_variable("start", &size(0)), self.new_variable("count", &length));
        let mut probe = |this: &mut Self, at: &Number| {
            let element = this.element(base.clone(), at)?;
            compare(this, Value::reference(element, false))
        };
        self.exit(None, |this, end| {
            this.endless_loop(|this| {
                let (first, left) = (this.get(start), this.get(count));
                let (goes_on, half) = (this.test(Op::Lt, &size(1), &left), this.apply(Op::Div, &left, &size(2)));
                this.leave_unless(&goes_on, end)?;
                let (middle, rest) = (this.wrapping(Op::Add, &first, &half), this.wrapping(Op::Sub, &left, &half));
                let [_, is_too_large] = probe(this, &middle)?;
                let next = this.select(&is_too_large, &first, &middle);
                this.set(start, &next);
                this.set(count, &rest);
                Ok(Value::UNIT)
            })
        })?;
        let outcome = |is_hit: Number, at: Number| Value::result(is_hit, at.clone().into(), at.into());
        let (at, has_any) = (self.get(start), self.test(Op::Lt, &size(0), &length));
        let last = |this: &mut Self| {
            let [is_too_small, is_too_large] = probe(this, &at)?;
            let (misses, step) = (this.apply(Op::Or, &is_too_small, &is_too_large), this.cast(&is_too_small, at.ty));
            Ok(outcome(this.not(&misses), this.wrapping(Op::Add, &at, &step)))
        };
        self.branch(&has_any, last, |_| Ok(outcome(truth(false), size(0))))
    }
}
