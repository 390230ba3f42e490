//! Finds out which check has failed, for a report. Kernels only tell that some check has.
//!
//! It interprets the region in the order as written, and keeps what is stored to itself.

use crate::ir::{self, ArrayId, CheckKind, Const, Element, For, Inst, LabelId, Op, Operand, Region, Scalar, VarId};
use crate::program::Captures;
use offload_descriptor::{IndexVec, SpanId};
use std::collections::HashMap;
use std::fmt;

/// The interpreter runs on the caller's stack.
const MOST_DEPTH: usize = 100;

/// The first check that fails.
#[derive(Clone, Debug)]
pub struct Failure {
    pub check: Check,
    pub span: SpanId,
    /// Of the loops around it whose counters have names, outermost first.
    pub iteration: Vec<(String, i128)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Bounds,
    Overflow,
    Division,
    Assertion,
    Assumption,
    /// With the name of the array.
    Independence(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.check {
            Check::Bounds => out.write_str("an index is out of bounds"),
            Check::Overflow => out.write_str("an integer overflows"),
            Check::Division => out.write_str("a divisor is zero, or the quotient overflows"),
            Check::Assertion => out.write_str("an assertion, an `unwrap` or the like panics"),
            Check::Assumption => {
                out.write_str("the data is not as kernels need it, as with a recursion past its depth")
            }
            Check::Independence(array) => {
                write!(out, "an earlier iteration of the `#[independent]` loop has touched this element of `{array}`")
            }
        }?;
        let counters = self.iteration.iter().map(|(name, value)| format!("{name} = {value}"));
        if self.iteration.is_empty() { Ok(()) } else { write!(out, " at {}", crate::text::list(counters)) }
    }
}

/// `region` is fresh from [`crate::lowered`]. Each instruction takes one of `steps_left`. `None` if no failure is found.
pub fn first_failure(region: &Region, captures: &dyn Captures, steps_left: &mut u64) -> Option<Failure> {
    let values = region.vars.iter().map(|var| Const::zero(var.ty)).collect();
    let (stored, claims, loops, first_wrap) = Default::default();
    let mut inquest = Inquest { region, captures, steps_left, values, stored, claims, loops, first_wrap };
    match inquest.block(&region.body, 0) {
        Err(End::Failed(failure)) => Some(failure),
        Err(End::GaveUp) => None,
        Ok(()) | Err(End::Break(_)) => inquest.first_wrap,
    }
}

enum End {
    Break(LabelId),
    Failed(Failure),
    GaveUp,
}

/// An array and its subscripts.
type Cell = (ArrayId, Vec<u64>);

/// Who has touched an element in an `#[independent]` loop.
#[derive(Clone, Copy)]
struct Claim {
    /// `None` if several iterations have read it.
    owner: Option<u64>,
    is_written: bool,
}

struct Inquest<'a> {
    region: &'a Region,
    captures: &'a dyn Captures,
    steps_left: &'a mut u64,
    values: IndexVec<VarId, Const>,
    stored: HashMap<Cell, Const>,
    claims: HashMap<Cell, Claim>,
    loops: Vec<&'a For>,
    /// An overflow that the user's build wraps. Kernels may have stopped at it all the same.
    first_wrap: Option<Failure>,
}

impl<'a> Inquest<'a> {
    fn block(&mut self, body: &'a [Inst], depth: usize) -> Result<(), End> {
        *self.steps_left = self.steps_left.saturating_sub(1 + body.len() as u64);
        if *self.steps_left == 0 || depth > MOST_DEPTH {
            return Err(End::GaveUp);
        }
        body.iter().try_for_each(|inst| match inst {
            Inst::If { condition, then, otherwise } => {
                self.block(if self.value(condition).bits() != 0 { then } else { otherwise }, depth + 1)
            }
            Inst::For(repeat) => self.count(repeat, depth + 1),
            Inst::Loop { body, .. } => loop {
                self.block(body, depth + 1)?;
            },
            Inst::Block { label, body } => match self.block(body, depth + 1) {
                Err(End::Break(target)) if target == *label => Ok(()),
                other => other,
            },
            _ => self.instruction(inst),
        })
    }

    fn count(&mut self, repeat: &'a For, depth: usize) -> Result<(), End> {
        let [start, end] = [&repeat.start, &repeat.end].map(|bound| self.value(bound).as_integer());
        let trips = end + i128::from(repeat.inclusive) - start;
        self.loops.push(repeat);
        let outcome = (0..trips).try_for_each(|trip| {
            let counter = start + if repeat.reversed { trips - 1 - trip } else { trip };
            self.values[repeat.counter] = Const::integer(self.values[repeat.counter].ty, counter);
            self.block(&repeat.body, depth)
        });
        self.loops.pop();
        outcome
    }

    fn instruction(&mut self, inst: &Inst) -> Result<(), End> {
        match inst {
            Inst::Set { var, op, args, checked, span } => {
                self.values[*var] = self.compute(*var, (*op, *checked), args, *span)?
            }
            Inst::Load { var, from } => self.values[*var] = self.load(from)?,
            Inst::Store { to, value } => {
                let cell = self.cell(to);
                // A shadow is cleared before each run of its loop.
                self.claims.remove(&cell);
                self.stored.insert(cell, self.value(value));
            }
            Inst::Check { holds, kind, span } if self.value(holds).bits() == 0 => {
                let check = match kind {
                    CheckKind::Bounds => Check::Bounds,
                    CheckKind::Arithmetic => Check::Overflow,
                    CheckKind::Assertion => Check::Assertion,
                    CheckKind::Assumption => Check::Assumption,
                };
                return Err(End::Failed(self.failure(check, *span)));
            }
            Inst::Claim { granted, shadow, owner, writes } => {
                self.claim(shadow, self.value(owner).bits(), *writes)?;
                self.values[*granted] = true.into();
            }
            Inst::Break(label) => return Err(End::Break(*label)),
            _ => {}
        }
        Ok(())
    }

    fn compute(&mut self, var: VarId, (op, checked): (Op, bool), args: &[Operand], span: SpanId) -> Result<Const, End> {
        let (ir::Var { ty, may_wrap, .. }, args) =
            (&self.region.vars[var], Vec::from_iter(args.iter().map(|arg| self.value(arg))));
        if let Some(value) = op.evaluate(&args, *ty, checked) {
            return Ok(value);
        }
        let divides = matches!(op, Op::Div | Op::Rem);
        match op.evaluate(&args, *ty, false) {
            None if !divides => Err(End::GaveUp),
            None => Err(End::Failed(self.failure(Check::Division, span))),
            Some(wrapped) if *may_wrap => {
                self.first_wrap = self.first_wrap.take().or_else(|| Some(self.failure(Check::Overflow, span)));
                Ok(wrapped)
            }
            Some(_) => Err(End::Failed(self.failure(Check::Overflow, span))),
        }
    }

    fn load(&self, from: &Element) -> Result<Const, End> {
        if let Some(&value) = self.stored.get(&self.cell(from)) {
            return Ok(value);
        }
        let read = |at: ir::Location, ty: Scalar| self.captures.read(at.capture, at.byte, ty).ok_or(End::GaveUp);
        self.region.fetch(from, &|operand| self.value(operand)).run(read)
    }

    fn claim(&mut self, shadow: &Element, owner: u64, writes: bool) -> Result<(), End> {
        let cell = self.cell(shadow);
        let claim = self.claims.entry(cell).or_insert(Claim { owner: Some(owner), is_written: false });
        claim.is_written |= writes;
        claim.owner = claim.owner.filter(|&first| first == owner);
        if claim.owner.is_none() && claim.is_written {
            let name = self.region.arrays[shadow.array].name.trim_end_matches(ir::SHADOW_SUFFIX);
            return Err(End::Failed(self.failure(Check::Independence(name.into()), shadow.span)));
        }
        Ok(())
    }

    fn cell(&self, element: &Element) -> Cell {
        (element.array, element.index.iter().map(|at| self.value(at).bits()).collect())
    }

    fn failure(&self, check: Check, span: SpanId) -> Failure {
        let named =
            |repeat: &&For| Some((self.region.name_of_loop(repeat)?.into(), self.values[repeat.counter].as_integer()));
        Failure { check, span, iteration: self.loops.iter().filter_map(named).collect() }
    }

    fn value(&self, operand: &Operand) -> Const {
        match *operand {
            Operand::Const(value) => value,
            Operand::Var(var) => self.values[var],
            Operand::Length(capture) => Const::from_bits(Scalar::U64, self.captures.length(capture)),
            Operand::Param(_) | Operand::Index(..) | Operand::Test(_) => unreachable!("the symbolic pass has not run"),
        }
    }
}
