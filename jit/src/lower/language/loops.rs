//! Loops over a range of integers, and loops without end.

use super::emit::{integer, size};
use super::value::{Number, Value};
use super::{Lowerer, Nest, Result, Stop};
use crate::ir::{self, For, Inst, Op, Operand, Scalar};
use offload_descriptor::{Expr, Independence, Pattern};
use std::collections::BTreeSet;

/// The body of a loop, given its counter. It may be lowered more than once.
pub type Body<'b, 'a> = &'b mut dyn FnMut(&mut Lowerer<'a>, &Number) -> Result<()>;

#[derive(Clone, Debug)]
pub struct Range {
    pub start: Number,
    pub end: Number,
    pub inclusive: bool,
    pub reversed: bool,
}

impl<'a> Lowerer<'a> {
    pub(super) fn for_loop(
        &mut self,
        pattern: &Pattern,
        iterable: &Expr,
        body: &Expr,
        independence: Option<Independence>,
    ) -> Result<()> {
        let iter = self.value(iterable).and_then(|iterable| self.iterate(iterable))?;
        let first = self.code.len();
        self.drive(&iter, &mut |this, item| {
            this.bind_value(pattern, item)?;
            this.value(body).map(drop)
        })?;
        let is_on_trial = self.calls.is_empty() && self.input.loop_on_trial == Some(self.span);
        let Some(independence) = independence.or(is_on_trial.then_some(Independence::Verified)) else { return Ok(()) };
        let mut compounds = self.code[first..].iter_mut().filter(|inst| !inst.bodies().is_empty());
        match (compounds.next(), compounds.next()) {
            // Where the items are listed there is no loop, and one with another span is the body's own.
            (Some(Inst::For(repeat)), None) if repeat.span == self.span => {
                repeat.independence = Some(match independence {
                    Independence::Verified => ir::Independence::Verified(BTreeSet::new()),
                    Independence::Trusted => ir::Independence::Trusted,
                });
                Ok(())
            }
            _ => self.unsupported("`#[independent]` on this kind of loop"),
        }
    }

    pub fn endless_loop<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<Value>) -> Result<T> {
        let (body, _) = self.nested(Nest::Repeated, body)?;
        self.code.push(Inst::Loop { body, span: self.span });
        Err(Stop::Diverged)
    }

    /// `for at in 0..count`, with an affine bound and a test if the count itself is not affine.
    pub fn count_to(&mut self, count: &Number, body: Body<'_, 'a>) -> Result<()> {
        let end = self.affine_bound(count).unwrap_or_else(|| count.clone());
        let range = Range { start: size(0), end, inclusive: false, reversed: false };
        if range.end == *count {
            return self.range_loop(&range, body);
        }
        self.range_loop(&range, &mut |this, at| {
            let is_inside = this.test(Op::Lt, at, count);
            this.when(&is_inside, |this| body(this, at))
        })
    }

    /// The number of items in a range.
    pub fn range_length(&mut self, range: &Range) -> Number {
        let wide = range.start.ty.widest();
        let (start, end) = (self.cast(&range.start, wide), self.cast(&range.end, wide));
        let end = self.apply(Op::Add, &end, &integer(wide, range.inclusive.into()));
        let length = match self.apart(|this| Ok(this.wrapping(Op::Sub, &end, &start))) {
            // In `i * m..(i + 1) * m` only the difference is affine.
            Ok((_, Some(difference))) if self.is_invariant(&difference) && !self.is_affine(&start) => {
                self.apply(Op::Sub, &end, &start)
            }
            _ => self.excess(&end, &start),
        };
        self.convert(&length, Scalar::U64).wide_if(false)
    }

    /// The item at a position of a range with this length.
    pub fn range_item(&mut self, range: &Range, length: &Number, at: &Number) -> Number {
        let at = if range.reversed { self.mirrored(length, at) } else { at.clone() };
        self.offset_by(&range.start, &at)
    }

    pub fn offset_by(&mut self, start: &Number, at: &Number) -> Number {
        let wide = start.ty.widest();
        let (first, at) = (self.cast(start, wide), self.convert(at, wide));
        let item = self.apply(Op::Add, &first, &at);
        self.convert(&item, start.ty)
    }

    /// `length - 1 - at`.
    pub fn mirrored(&mut self, length: &Number, at: &Number) -> Number {
        let remaining = self.apply(Op::Sub, length, at);
        self.apply(Op::Sub, &remaining, &size(1))
    }

    pub fn range_loop(&mut self, range: &Range, body: Body<'_, 'a>) -> Result<()> {
        let before = self.holders.clone();
        let repeat = self.lowered_loop(range, &mut |this, item| {
            this.within(Nest::Counted(range.clone(), item.clone()), |this| body(this, item))
        })?;
        match self.rotation(&before)? {
            None => self.code.push(repeat),
            Some(rotation) => {
                self.holders.raw[..before.len()].clone_from_slice(&before.raw);
                self.rotating_loop(range, &rotation, body)?;
            }
        }
        Ok(())
    }

    pub(super) fn lowered_loop(&mut self, range: &Range, body: Body<'_, 'a>) -> Result<Inst> {
        let (counter, span, ty) = (self.region.new_var("", range.start.ty), self.span, range.start.ty);
        self.invariants.note_counter(counter);
        let (body, _) = self.apart(|this| {
            let mut item = Number::new(Operand::Var(counter), ty).wide_if(range.start.is_wide);
            // A jump may carry it out of the loop, where the counter itself does not exist.
            if !this.exits.is_empty() {
                item = this.emit(Op::Copy, &[&item], ty, false);
            }
            body(this, &item)
        })?;
        let Range { inclusive, reversed, .. } = *range;
        let (start, end) = (range.start.operand.clone(), range.end.operand.clone());
        Ok(Inst::For(
            For {
                counter,
                start,
                end,
                inclusive,
                reversed,
                body,
                independence: None,
                until: None,
                span,
                context: None,
            }
            .into(),
        ))
    }

    /// How many times a loop runs, and how many times it has before `item`.
    pub(super) fn progress(&mut self, range: &Range, item: &Number) -> (Number, Number) {
        let count = self.range_length(range);
        let wide = item.ty.widest();
        let (start, item) = (self.cast(&range.start, wide), self.cast(item, wide));
        let position = self.apply(Op::Sub, &item, &start);
        let position = self.convert(&position, Scalar::U64);
        let position = if range.reversed { self.mirrored(&count, &position) } else { position };
        (count, position)
    }
}
