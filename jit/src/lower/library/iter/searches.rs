//! The methods that stop at the first item that settles them.
//!
//! To leave a loop makes it sequential. So an outermost search is a reduction, in a loop that says when it may stop.

use super::{Iter, Length};
use crate::decline::Decline;
use crate::ir::{self, Inst, Op, VarId};
use crate::lower::language::emit::{size, truth};
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result, Stop};

/// Tells whether an item is one that is sought.
type Test<'b, 'a> = &'b mut dyn FnMut(&mut Lowerer<'a>, Value) -> Result<Number>;

impl<'a> Lowerer<'a> {
    pub fn any(&mut self, iter: &Iter, test: Test<'_, 'a>) -> Result<Number> {
        let may_run_on = self.may_run_past_a_hit(iter, test)?;
        self.search(iter, may_run_on, test)
    }

    pub(super) fn position(&mut self, iter: &Iter, predicate: &Value) -> Result<Value> {
        let numbered = Iter::Enumerate(iter.clone().into());
        let test = |this: &mut Self, item: Value| -> Result<_> {
            let (at, item) = this.position_and_item(item)?;
            Ok((at, this.holds(predicate, item)?))
        };
        let may_run_on = self.may_run_past_a_hit(&numbered, &mut |this, item| Ok(test(this, item)?.1))?;
        let first = self.new_variable("iter_first", &size(u64::MAX));
        let found = self.search(&numbered, may_run_on, &mut |this, item| {
            let (at, is_it) = test(this, item)?;
            let candidate = this.select(&is_it, &at, &size(u64::MAX));
            this.update(first, Op::Min, &candidate);
            Ok(is_it)
        })?;
        Ok(Value::option(found, self.get(first).into()))
    }

    pub(super) fn last_position(&mut self, iter: &Iter, predicate: &Value) -> Result<Option<Value>> {
        let Length::Exact(length) = self.iter_length(iter)? else { return Ok(None) };
        let backwards = self.reversed(&iter.clone().into())?;
        let from_the_end = Place::Fixed(self.position(&backwards, predicate)?);
        let from_the_start =
            |this: &mut Self, at| this.number(at).map(|at| Value::some(this.mirrored(&length, &at).into()));
        self.by_option(&from_the_end, from_the_start, |_| Ok(Value::none())).map(Some)
    }

    /// Takes apart an item of [`Iter::Enumerate`].
    pub fn position_and_item(&mut self, pair: Value) -> Result<(Number, Value)> {
        let Value::Record(_, parts) = pair else { return Err(Decline::bug("a numbered item is no pair").into()) };
        Ok((self.number(parts[0].1.clone())?, parts[1].1.clone()))
    }

    /// An item past the hit may still fail a check, which only costs a replay.
    fn may_run_past_a_hit(&mut self, iter: &Iter, test: Test<'_, 'a>) -> Result<bool> {
        if !self.is_outside_loops() || self.most_items(iter)?.is_none() {
            return Ok(false);
        }
        let (code, _, has_effects) =
            self.with_effects(|this| this.drive(iter, &mut |this, item| test(this, item).map(drop)))?;
        Ok(!has_effects && !counts_its_items(&code))
    }

    fn search(&mut self, iter: &Iter, may_run_on: bool, test: Test<'_, 'a>) -> Result<Number> {
        let found = self.new_variable("iter_found", &truth(false));
        let mut visit = |this: &mut Self, item: Value| {
            let is_it = test(this, item)?;
            this.update(found, Op::Or, &is_it);
            Ok(is_it)
        };
        if may_run_on {
            let (mut code, ends) =
                self.apart(|this| this.drive(iter, &mut |this, item| visit(this, item).map(drop)))?;
            mark_as_searches(&mut code, found);
            self.append(code);
            ends.ok_or(Stop::Diverged)?;
        } else {
            self.drive_until(iter, &mut |this, item, end| {
                let is_it = visit(this, item)?;
                this.when(&is_it, |this| this.leave(end, Value::UNIT))
            })?;
        }
        Ok(self.get(found))
    }
}

/// Whether a loop changes a variable from before it, as `enumerate` does after `filter`. It is then sequential anyway.
fn counts_its_items(code: &[Inst]) -> bool {
    let before: Vec<VarId> = code.iter().filter_map(Inst::defines).collect();
    let changes_one = |inst: &Inst| inst.defines().is_some_and(|var| before.contains(&var));
    ir::any(code, &|inst| matches!(inst, Inst::For(repeat) if ir::any(&repeat.body, &changes_one)))
}

fn mark_as_searches(code: &mut [Inst], found: VarId) {
    ir::walk_mut(code, &mut |inst| {
        if let Inst::For(repeat) = inst
            && ir::any(&repeat.body, &|inside| inside.defines() == Some(found))
        {
            repeat.until = Some(found);
        }
    });
}
