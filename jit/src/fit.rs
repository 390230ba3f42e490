//! The sizes of one call, to which a second program for a region is fitted.
//!
//! The general program serves any call. A fitted one has guards that hold only for calls like this one. In return it
//! knows its strides, its alignments and how many threads it has, and its short loops have known ends.

use crate::facts::Facts;
use crate::ir::{self, Atom, Const, Inst, Op, Operand, ParamId, Poly, Scalar, Storage};
use crate::program::{Binary, Captures, Expr, Guard, Objection, Param, Program, Source, Symbol, Test};
use crate::scop::Scop;
use crate::symbolic::{Interval, PARAM_LIMIT};
use offload_descriptor::{CaptureId, IndexVec};
use serde::{Deserialize, Serialize};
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
/// The most elements of a table whose contents are compiled in.
const MOST_TABLE_ELEMENTS: i128 = 64;

/// An integer that the host reads from a call's captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reading {
    Length(CaptureId),
    Load { capture: CaptureId, byte: u64, ty: Scalar },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fit {
    readings: BTreeMap<Reading, Typical>,
    pub(crate) multiprocessors: u32,
    /// Treat the call as a large one whatever its sizes, so that tests reach every transformation with little data.
    pub(crate) is_eager: bool,
    /// Whether the general program has the order that isl's scheduler gave.
    pub(crate) is_rescheduled: bool,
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
        Self { readings, multiprocessors, is_eager: false, is_rescheduled: general.is_rescheduled }
    }

    /// See [`Self::is_eager`].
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

/// One for each assumption that a fitted program may have made.
pub(crate) fn guards(scop: &Scop<'_>) -> Vec<Guard> {
    let params = &scop.tables.params;
    let mut guards = Vec::new();
    for (id, param) in params.list.iter_enumerated() {
        let Some(Facts { range, zeros }) = params.typical[id].and_then(Typical::facts) else { continue };
        let value = Expr::from(id);
        let holds = match param.source {
            _ if range.low < range.high => {
                let is_aligned = Expr::binary(Binary::Eq, Expr::binary(Binary::Rem, value.clone(), 1 << zeros), 0);
                Expr::Const(range.low).at_most(value.clone()).and(value.at_most(range.high)).and(is_aligned)
            }
            Source::Length(_) | Source::Load { .. } => Expr::binary(Binary::Eq, value, range.low),
            // It follows from its inputs.
            _ => continue,
        };
        guards.push(Guard { test: Test::Holds(holds), objection: Objection::Assumption, span: None });
    }
    guards
}

/// What a fit should know: all that shapes the region's loops and subscripts, and the contents of its small tables.
pub(crate) fn readings(scop: &Scop<'_>) -> Vec<Reading> {
    let list = &scop.tables.params.list;
    let (mut shaping, mut readings) = (shaping_params(scop), tables(scop));
    for (id, param) in list.iter_enumerated().rev() {
        if !shaping.contains(&id) {
            continue;
        }
        shaping.extend(param.source.inputs());
        match param.source {
            Source::Length(capture) => _ = readings.insert(Reading::Length(capture)),
            Source::Load { capture, ref byte } if !param.ty.is_float() => {
                let byte = constant(byte, list).and_then(|byte| u64::try_from(byte).ok());
                readings.extend(byte.map(|byte| Reading::Load { capture, byte, ty: param.ty }));
            }
            _ => {}
        }
    }
    readings.into_iter().collect()
}

fn constant(expr: &Expr, list: &IndexVec<ParamId, Param>) -> Option<i128> {
    expr.evaluate(&|symbol| {
        let Symbol::Param(id) = symbol else { return None };
        if let Source::Const(value) = list[id].source { Some(value.as_integer()) } else { None }
    })
}

fn shaping_params(scop: &Scop<'_>) -> BTreeSet<ParamId> {
    let tables = &scop.tables;
    let mut polys: Vec<Poly> = Vec::new();
    polys.extend(tables.counters.values().flat_map(|counter| [counter.first.clone(), counter.last.clone()]));
    polys.extend(tables.contexts.iter().flat_map(|context| context.condition.polys()).cloned());
    polys.extend(tables.accesses.iter().flat_map(|access| &access.subscripts).flatten().map(|at| at.poly.clone()));
    let mut operands: Vec<Operand> = Vec::new();
    for statement in &scop.statements {
        ir::walk(&statement.body, &mut |inst| {
            if let Inst::Set { op: Op::Div | Op::Rem, args, .. } = inst {
                operands.push(args[1].clone());
            }
            operands.extend(inst.element().into_iter().flat_map(|element| scop.region.extents_of(element.array)));
            operands.extend(inst.operands().into_iter().filter(|at| matches!(at, Operand::Index(..))).cloned());
        });
    }
    for operand in operands {
        match operand {
            Operand::Param(param) => polys.push(Poly::param(param)),
            Operand::Index(poly, _) => polys.push(poly),
            _ => {}
        }
    }
    let mut params = BTreeSet::new();
    for poly in polys {
        poly.for_each_atom(&mut |atom| {
            if let Atom::Param(param) = atom {
                params.insert(*param);
            }
        });
    }
    params
}

/// The elements of each short array of integers that the kernels only read.
fn tables(scop: &Scop<'_>) -> BTreeSet<Reading> {
    let mut readings = BTreeSet::new();
    for (id, references) in scop.references_by_array(&scop.live_statements()) {
        let array = &scop.region.arrays[id];
        let Storage::Capture(capture) = scop.region.buffers[array.buffer].storage else { continue };
        let Some(length @ ..=MOST_TABLE_ELEMENTS) = scop.region.fixed_length(id) else { continue };
        let is_table = array.ty.is_integer() && array.tags.is_empty() && scop.region.is_scalar_buffer(array.buffer);
        if is_table && !references.iter().any(|(_, reference)| reference.is_write()) {
            let element = |number| Reading::Load { capture, byte: number * array.ty.bytes(), ty: array.ty };
            readings.extend((0..length as u64).map(element));
        }
    }
    readings
}
