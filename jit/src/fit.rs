//! The sizes of one call, to which a second program for a region is fitted.
//!
//! The general program serves any call. A fitted one has guards that hold only for calls like this one. In return it
//! knows its strides, its alignments and how many threads it has, and its short loops have known ends.

use crate::facts::Facts;
use crate::interval::{Interval, PARAM_LIMIT};
use crate::ir::{Const, Op, ParamId, Scalar};
use crate::program::{Captures, Expr, Objection, Param, Program, Reading, Source, Symbol, Trait};
use offload_descriptor::IndexVec;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A value up to this is compiled in before the analysis, as the width of a window or a number of channels should be.
const SMALL: i128 = 16;
/// The same in an eager fit, whose calls are all small.
const SMALL_IF_EAGER: i128 = 3;
/// A size that has changed is expected to grow by at most this factor or to the next limit, and to shrink by its square.
const GROWTH: i128 = 4;
const LEAST_LIMIT: i128 = 1024;
/// Nothing is assumed of a value that has needed more new programs than this.
const MOST_CHANGES: u8 = 2;
/// Of a size that has changed, no more alignment is assumed than vectors of bytes need.
const MOST_ZEROS: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fit {
    readings: BTreeMap<Reading, Typical>,
    pub(crate) multiprocessors: u32,
    /// Treat the call as a large one whatever its sizes, so that tests reach every transformation with little data.
    pub(crate) is_eager: bool,
    /// Whether the general program has the order that isl's scheduler gave.
    pub(crate) is_rescheduled: bool,
    /// Whether that has a guess among its guards. A fit cannot tell by itself, since its loops may all be short.
    pub(crate) guesses_from_sizes: bool,
    /// Those of [`Program::traits`] that the call has.
    pub(crate) traits: BTreeSet<Trait>,
    /// Whether guards are to make the checks that only some data leads to, as if all did. Overflows of totals are among those.
    pub(crate) guards_all_paths: bool,
}

/// A value in the call that a program is fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Typical {
    pub value: i128,
    /// How often it has differed from one fit of the region to the next.
    changes: u8,
    /// The lowest bits that were zero in all those fits.
    zeros: u32,
}

impl Fit {
    /// `latest`: the fit that the region had last, if any. What differs from that is no longer taken to be exact.
    pub fn new(general: &Program, captures: &impl Captures, latest: Option<&Self>, multiprocessors: u32) -> Self {
        let typical = |reading: Reading| {
            let value = match reading {
                Reading::Length(capture) => captures.length(capture).into(),
                Reading::Load { capture, byte, ty } => captures.read(capture, byte, ty)?.as_integer(),
            };
            let earlier = latest.and_then(|fit| fit.readings.get(&reading));
            Some((reading, earlier.map_or(Typical::exactly(value), |earlier| earlier.followed_by(value))))
        };
        let readings = general.readings.iter().copied().filter_map(typical).collect();
        let guesses_from_sizes = general.guards.iter().any(|guard| matches!(guard.objection, Objection::Guess));
        Self {
            readings,
            multiprocessors,
            is_eager: false,
            is_rescheduled: general.is_rescheduled,
            guesses_from_sizes,
            traits: BTreeSet::new(),
            guards_all_paths: false,
        }
    }

    /// A CPU gains nothing from large sizes. So its fit has only the small ones, and what spares it checks and copies.
    /// Each later fit keeps only what the `latest` has too. `None` if nothing is left.
    pub fn for_a_cpu(general: &Program, captures: &impl Captures, latest: Option<&Self>) -> Option<Self> {
        let mut fit = Self::new(general, captures, latest, 1);
        let was_read = |reading: &Reading| latest.is_none_or(|latest| latest.readings.contains_key(reading));
        fit.readings.retain(|reading, own| own.changes == 0 && own.value.abs() <= SMALL && was_read(reading));
        let was_trait = |own: &Trait| latest.is_none_or(|latest| latest.traits.contains(own));
        let is_trait = |own: &Trait| captures.length(own.capture) >= own.least_length;
        fit.traits = general.traits.iter().copied().filter(|own| was_trait(own) && is_trait(own)).collect();
        // If the latest fit knew as much and yet did not serve the call, such a guard has failed.
        fit.guards_all_paths = latest.map_or(general.has_guardable_checks, |latest| {
            latest.guards_all_paths && (latest.readings != fit.readings || latest.traits != fit.traits)
        });
        (fit.guards_all_paths || !fit.readings.is_empty() || !fit.traits.is_empty()).then_some(fit)
    }

    /// The same fit for another GPU.
    pub fn for_multiprocessors(self, multiprocessors: u32) -> Self {
        Self { multiprocessors, ..self }
    }

    /// The same fit, but one that treats its call as a large one whatever the sizes.
    pub fn eager(self) -> Self {
        Self { is_eager: true, ..self }
    }

    /// What a parameter is in the call, given what the `earlier` ones are.
    pub(crate) fn typical(
        &self,
        param: &Param,
        list: &IndexVec<ParamId, Param>,
        earlier: &IndexVec<ParamId, Option<Typical>>,
    ) -> Option<Typical> {
        let mut inputs = Vec::new();
        for input in param.source.inputs() {
            inputs.push(earlier[input]?);
        }
        let evaluate = |expr: &Expr| {
            expr.evaluate(&|symbol| if let Symbol::Param(id) = symbol { Some(earlier[id]?.value) } else { None })
        };
        let apply = |op: Op, args: &[ParamId], ty: Scalar, checked: bool| {
            let operand = |&arg: &ParamId| Some(Const::integer(list[arg].ty, earlier[arg]?.value));
            Some(op.evaluate(&args.iter().map(operand).collect::<Option<Vec<_>>>()?, ty, checked))
        };
        let own = match &param.source {
            _ if param.ty.is_float() => return None,
            Source::Const(value) => Typical::exactly(value.as_integer()),
            Source::Length(capture) => *self.readings.get(&Reading::Length(*capture))?,
            Source::Load { capture, byte } => {
                let byte = evaluate(byte)?.try_into().ok()?;
                *self.readings.get(&Reading::Load { capture: *capture, byte, ty: param.ty })?
            }
            Source::Op(op, args) => Typical::exactly(apply(*op, args, param.ty, false)?.map_or(0, Const::as_integer)),
            Source::Succeeds(op, args, ty) => Typical::exactly(apply(*op, args, *ty, true)?.is_some().into()),
            Source::Expr(expr) => Typical::exactly(evaluate(expr)?),
        };
        Some(inputs.into_iter().filter(|input| input.changes > 0).fold(own, Typical::as_unsure_as))
    }

    /// Whether the analysis should take the value for a constant.
    pub(crate) fn folds(&self, typical: Typical) -> bool {
        typical.changes == 0 && typical.value.abs() <= if self.is_eager { SMALL_IF_EAGER } else { SMALL }
    }
}

impl Typical {
    fn exactly(value: i128) -> Self {
        Self { value, changes: 0, zeros: value.trailing_zeros().min(MOST_ZEROS) }
    }

    fn followed_by(self, value: i128) -> Self {
        let next = Self::exactly(value).as_unsure_as(self);
        Self { changes: next.changes.saturating_add((value != self.value).into()), ..next }
    }

    fn as_unsure_as(self, other: Self) -> Self {
        Self { value: self.value, changes: self.changes.max(other.changes), zeros: self.zeros.min(other.zeros) }
    }

    /// What the guards of a fitted program make sure of.
    pub fn facts(self) -> Option<Facts> {
        if self.changes == 0 {
            return Some(Facts::exactly(self.value));
        }
        if self.changes > MOST_CHANGES || self.value.abs() > PARAM_LIMIT {
            return None;
        }
        let limit = (GROWTH * self.value.abs()).max(LEAST_LIMIT);
        let range = Interval { low: if self.value < 0 { -limit } else { self.value / (GROWTH * GROWTH) }, high: limit };
        Some(Facts { range, zeros: self.zeros })
    }
}
