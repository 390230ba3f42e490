//! The methods that make one iterator from another.
//!
//! std may call a closure for items that a later adaptor drops, and panic there. So where items are dropped, their
//! closures run all the same, for their checks alone: a check that fails needlessly only costs a replay.

use super::{Iter, Length};
use crate::input::Type;
use crate::ir::{CheckKind, Op};
use crate::lower::language::emit::size;
use crate::lower::language::loops::Range;
use crate::lower::language::value::{Adapted, Number, Value};
use crate::lower::language::{Lowerer, Result};
use std::rc::Rc;

impl Lowerer<'_> {
    /// `result` is the type that the call gives, if its name leaves that open.
    pub fn iterator_method(
        &mut self,
        iter: Rc<Iter>,
        name: &str,
        args: Vec<Value>,
        result: Option<&Type>,
    ) -> Result<Option<Value>> {
        if let Some(value) = self.method_with_state(&iter, name, &args)? {
            return Ok(Some(value));
        }
        Ok(Some(Value::from(match (name, &args[..]) {
            ("inspect", [function]) => Iter::Map(iter, Value::Adapted(Adapted::Inspecting(function.clone()).into())),
            ("with_min_len" | "with_max_len", [_]) => Iter::Parallel(iter),
            // rayon may take the items in any order, and so in this one.
            ("par_bridge", []) => Iter::Parallel(iter),
            ("cycle", []) if !iter.any(is_map) => {
                let length = self.exact_length(&iter)?;
                self.check_that(&size(0), Op::Lt, &length, CheckKind::Assumption);
                Iter::Cycle(iter)
            }
            ("zip_eq", [other]) => {
                let other = self.iterate(other.clone())?;
                let (length, theirs) = (self.exact_length(&iter)?, self.exact_length(&other)?);
                self.check_that(&length, Op::Eq, &theirs, CheckKind::Assumption);
                Iter::Zip(iter, other)
            }
            ("cartesian_product", [other]) => {
                let other = self.iterate(other.clone())?;
                // The crate may work out an item of either once more, or once less.
                for part in [&iter, &other] {
                    self.exact_length(part)?;
                    self.check_dropped(part, &size(0), None)?;
                }
                Iter::Product(iter, other)
            }
            ("tuple_windows", []) => {
                let Some(count) = result.and_then(|ty| last_tuple_length(self.name_of(ty))) else { return Ok(None) };
                self.exact_length(&iter)?;
                self.check_dropped(&iter, &size(0), None)?;
                Iter::Neighbours(iter, count)
            }
            ("map", [function]) => Iter::Map(iter, function.clone()),
            ("copied" | "cloned", []) => Iter::Copied(iter),
            ("enumerate", []) => Iter::Enumerate(iter),
            ("filter", [predicate]) => Iter::Filter(iter, predicate.clone()),
            ("take_while", [predicate]) => Iter::TakeWhile(iter, predicate.clone()),
            ("skip_while", [predicate]) => Iter::SkipWhile(iter, predicate.clone()),
            ("map_while", [function]) => Iter::Scan(iter, function.clone(), None),
            ("scan", [start, function]) => Iter::Scan(iter, function.clone(), Some(start.clone())),
            ("flatten", []) => Iter::Flatten(iter),
            ("flat_map" | "flat_map_iter" | "filter_map", [function]) => {
                Iter::Flatten(Iter::Map(iter, function.clone()).into())
            }
            ("chain", [other]) => Iter::Chain(iter, self.iterate(other.clone())?),
            ("take", [count]) => Iter::Take(iter, self.number(count.clone())?),
            ("skip", [count]) => {
                let count = self.number(count.clone())?;
                self.check_dropped(&iter, &size(0), Some(&count))?;
                Iter::Skip(iter, count)
            }
            ("nth", [_]) => {
                let Some(Value::Iter(rest)) = self.iterator_method(iter, "skip", args, None)? else { return Ok(None) };
                return self.consume(&rest, "next", &[], None);
            }
            ("step_by", [step]) => {
                let step = self.number(step.clone())?;
                self.check_that(&size(0), Op::Lt, &step, CheckKind::Assertion);
                self.check_dropped(&iter, &size(0), None)?;
                Iter::StepBy(iter, step)
            }
            ("zip", [other]) => self.iterate(other.clone()).and_then(|other| self.zipped(iter, other))?,
            ("rev", []) => self.reversed(&iter)?,
            _ => return self.consume(&iter, name, &args, result),
        })))
    }

    /// `izip!` and `iproduct!`, by the method that joins two iterators.
    pub fn combined(&mut self, parts: Vec<Value>, method: &str) -> Result<Value> {
        let (count, mut parts) = (parts.len(), parts.into_iter());
        let Some(first) = parts.next().filter(|_| count > 1) else {
            return self.unsupported("this macro with a single iterator");
        };
        let pairs = parts.try_fold(first, |all, part| {
            let joined = self.iterate(all).and_then(|all| self.iterator_method(all, method, vec![part], None))?;
            joined.map_or_else(|| self.unsupported("this macro"), Ok)
        })?;
        Ok(Iter::Spread(self.iterate(pairs)?, count).into())
    }

    fn zipped(&mut self, first: Rc<Iter>, second: Rc<Iter>) -> Result<Iter> {
        // The first is asked for one more item when the second has ended.
        match self.iter_length(&second)? {
            // Whether std does so with one of its own that is lent depends on the consumer, and later code would see that.
            Length::Exact(_) if first.any(|part| matches!(part, Iter::Cursor(..))) => {
                return self.unsupported("zipping a borrowed iterator with one that may end sooner; use `take`");
            }
            Length::Exact(length) if first.any(is_map) => {
                let end = self.apply(Op::Add, &length, &size(1));
                self.check_dropped(&first, &length, Some(&end))?;
            }
            Length::Unknown => {
                // Here the second drives the loop, so the order of their closures must not matter.
                self.check_dropped(&first, &size(0), None)?;
                if self.with_effects(|this| this.drive(&second, &mut |_, _| Ok(())))?.2 {
                    return self.unsupported("zipping with a filtered iterator whose closures have side effects");
                }
            }
            _ => {}
        }
        Ok(Iter::Zip(first, second))
    }

    pub(super) fn reversed(&mut self, iter: &Rc<Iter>) -> Result<Iter> {
        Ok(match &**iter {
            Iter::Range(range) => Iter::Range(Range { reversed: !range.reversed, ..range.clone() }),
            Iter::Product(..) | Iter::Neighbours(..) => return self.unsupported("reversing this iterator"),
            Iter::Map(inner, function) => Iter::Map(self.reversed(inner)?.into(), function.clone()),
            Iter::Copied(inner) => Iter::Copied(self.reversed(inner)?.into()),
            Iter::Filter(inner, predicate) => Iter::Filter(self.reversed(inner)?.into(), predicate.clone()),
            Iter::Chain(first, second) => Iter::Chain(self.reversed(second)?.into(), self.reversed(first)?.into()),
            _ if matches!(self.iter_length(iter)?, Length::Exact(_)) => {
                self.check_tails(iter)?;
                Iter::Rev(iter.clone())
            }
            _ => return self.unsupported("reversing this iterator"),
        })
    }

    /// Going backwards, `take` and `zip` first drop what lies past their end.
    fn check_tails(&mut self, iter: &Iter) -> Result<()> {
        iter.sources().into_iter().try_for_each(|source| {
            if matches!(iter, Iter::Take(..) | Iter::Zip(..)) {
                self.check_dropped(source, &size(0), None)?;
            }
            self.check_tails(source)
        })
    }

    /// Works out, and drops, the items at the positions `start..end`.
    fn check_dropped(&mut self, iter: &Iter, start: &Number, end: Option<&Number>) -> Result<()> {
        if !iter.any(is_map) {
            return Ok(());
        }
        let end = match (self.iter_length(iter)?, end) {
            // Counting its items works them all out.
            (Length::Unknown, _) => return Ok(()),
            (Length::Exact(length), end) => end.map_or(length.clone(), |end| self.apply(Op::Min, &length, end)),
            (Length::Endless, Some(end)) => end.clone(),
            (Length::Endless, None) => return self.unsupported("dropping items of an endless iterator after `map`"),
        };
        let range = Range { start: start.clone(), end, inclusive: false, reversed: false };
        let (code, _, false) =
            self.with_effects(|this| this.range_loop(&range, &mut |this, at| this.item(iter, at).map(drop)))?
        else {
            return self.unsupported("dropping items whose closures have side effects");
        };
        self.append(code);
        Ok(())
    }
}

pub(super) fn is_map(iter: &Iter) -> bool {
    matches!(iter, Iter::Map(..))
}

/// Of the tuple that is the last argument in the name of a type.
fn last_tuple_length(name: &str) -> Option<u64> {
    let (mut depth, mut commas) = (0, 0);
    let inside = name.strip_suffix(")>")?.trim_end_matches(',');
    for letter in inside.chars().rev() {
        match letter {
            '(' if depth == 0 => return Some(commas + 1),
            ')' | '>' | ']' => depth += 1,
            '(' | '<' | '[' => depth -= 1,
            ',' if depth == 0 => commas += 1,
            _ => {}
        }
    }
    None
}
