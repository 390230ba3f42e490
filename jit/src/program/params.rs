//! Values that do not change in a region. The host works them out once for each call, and cannot panic in that.

use super::{Expr, Symbol};
use crate::ir::{Const, Op, ParamId, Scalar};
use offload_descriptor::{CaptureId, IndexVec};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Param {
    pub ty: Scalar,
    pub source: Source,
}

/// A parameter depends only on earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    Const(Const),
    Length(CaptureId),
    /// From memory that the region does not write; zero if that lies outside the capture.
    Load {
        capture: CaptureId,
        byte: Expr,
    },
    /// The unchecked result; zero where there is none.
    Op(Op, Vec<ParamId>),
    /// Whether the checked operation, with this type of result, succeeds.
    Succeeds(Op, Vec<ParamId>, Scalar),
    /// Exact, even where it does not fit the parameter's type.
    Expr(Expr),
}

impl Source {
    /// The parameters that it is worked out from.
    pub(crate) fn inputs(&self) -> Vec<ParamId> {
        let mut inputs = Vec::new();
        match self {
            Self::Load { byte: expr, .. } | Self::Expr(expr) => expr.for_each_symbol(&mut |symbol| {
                if let Symbol::Param(param) = symbol {
                    inputs.push(param);
                }
            }),
            Self::Op(_, args) | Self::Succeeds(_, args, _) => inputs.extend(args),
            Self::Const(_) | Self::Length(_) => {}
        }
        inputs
    }
}

/// The caller's data, as far as parameters need it.
pub trait Captures {
    fn length(&self, capture: CaptureId) -> u64;

    /// The scalar that starts at this byte, unless it lies outside the capture.
    fn read(&self, capture: CaptureId, byte: u64, ty: Scalar) -> Option<Const>;
}

/// An integer that the host reads from a call's captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reading {
    Length(CaptureId),
    Load { capture: CaptureId, byte: u64, ty: Scalar },
}

/// The parameters of one call: integers by value, floats by their bits.
#[derive(Clone, Debug)]
pub struct Values(IndexVec<ParamId, i128>);

/// Stands for a value that no expression may depend on.
const WITHHELD: i128 = i128::MIN;

impl Values {
    /// `None` if some size leaves 128 bits.
    pub fn new(params: &IndexVec<ParamId, Param>, captures: &impl Captures) -> Option<Self> {
        Self(IndexVec::with_capacity(params.len())).completed(params, captures)
    }

    /// As [`Self::new`], but those before `first_change` are taken from here.
    #[inline]
    pub fn updated(
        &self,
        first_change: ParamId,
        params: &IndexVec<ParamId, Param>,
        captures: &impl Captures,
    ) -> Option<Self> {
        let mut values = Self(IndexVec::with_capacity(params.len()));
        values.0.raw.extend_from_slice(&self.0.raw[..first_change.index()]);
        values.completed(params, captures)
    }

    fn completed(self, params: &IndexVec<ParamId, Param>, captures: &impl Captures) -> Option<Self> {
        let mut values = self;
        for &Param { ty, ref source } in &params.raw[values.0.len()..] {
            let apply = |op: Op, args: &[ParamId], ty: Scalar, checked: bool| {
                let mut operands = [Const::zero(ty); 3];
                for (operand, &arg) in operands.iter_mut().zip(args) {
                    *operand = Const::integer(params[arg].ty, values.0[arg]);
                }
                op.evaluate(operands.get(..args.len())?, ty, checked)
            };
            let value = match source {
                Source::Const(value) => value.as_integer(),
                Source::Length(capture) => captures.length(*capture).into(),
                Source::Load { capture, byte } => values.load(captures, *capture, byte, ty),
                Source::Op(op, args) => apply(*op, args, ty, false).map_or(0, Const::as_integer),
                Source::Succeeds(op, args, ty) => apply(*op, args, *ty, true).is_some().into(),
                Source::Expr(expr) => values.evaluate(expr).filter(|&value| value != WITHHELD)?,
            };
            values.0.push(value);
        }
        Some(values)
    }

    #[inline]
    fn load(&self, captures: &impl Captures, capture: CaptureId, byte: &Expr, ty: Scalar) -> i128 {
        let byte = if let &Expr::Const(byte) = byte { Some(byte) } else { self.evaluate(byte) };
        let byte = byte.and_then(|byte| u64::try_from(byte).ok());
        byte.and_then(|byte| captures.read(capture, byte, ty)).map_or(0, Const::as_integer)
    }

    /// The first parameter for which [`Self::new`] would give another value.
    #[inline]
    pub fn first_change(&self, params: &IndexVec<ParamId, Param>, captures: &impl Captures) -> Option<ParamId> {
        let differs = |(param, &value): (&Param, &i128)| match &param.source {
            Source::Length(capture) => value != captures.length(*capture).into(),
            Source::Load { capture, byte } => value != self.load(captures, *capture, byte, param.ty),
            Source::Const(_) | Source::Op(..) | Source::Succeeds(..) | Source::Expr(_) => false,
        };
        params.iter().zip(&self.0).position(differs).map(ParamId::new)
    }

    /// What is worked out from these holds for every call that [`Self::agree_with`] them: an expression that
    /// mentions a float has no value.
    pub fn without_floats(&self, params: &IndexVec<ParamId, Param>) -> Self {
        Self(
            self.0
                .iter()
                .zip(params)
                .map(|(&value, param)| if param.ty.is_float() { WITHHELD } else { value })
                .collect(),
        )
    }

    /// Whether `call` has every value that is not withheld here.
    pub fn agree_with(&self, call: &Self) -> bool {
        self.0.iter().zip(&call.0).all(|(&own, &other)| own == other || own == WITHHELD)
    }

    pub fn get(&self, param: ParamId) -> i128 {
        self.0[param]
    }

    pub fn evaluate(&self, expr: &Expr) -> Option<i128> {
        self.evaluate_in(expr, &[])
    }

    /// `loops`: the counters of the host's loops, outermost first.
    pub fn evaluate_in(&self, expr: &Expr, loops: &[i128]) -> Option<i128> {
        expr.evaluate(&|symbol| self.of_symbol(symbol, loops))
    }

    pub(super) fn of_symbol(&self, symbol: Symbol, loops: &[i128]) -> Option<i128> {
        match symbol {
            Symbol::Param(param) => self.0.get(param).copied().filter(|&value| value != WITHHELD),
            Symbol::Loop(depth) => loops.get(depth as usize).copied(),
            _ => None,
        }
    }
}

/// Drops the parameters that `roots` do not need, and renumbers the rest.
pub(crate) fn prune(params: &mut IndexVec<ParamId, Param>, roots: &mut [&mut Expr]) {
    let mut needed: IndexVec<ParamId, bool> = params.iter().map(|_| false).collect();
    let mark = |expr: &Expr, needed: &mut IndexVec<ParamId, bool>| {
        expr.for_each_symbol(&mut |symbol| {
            if let Symbol::Param(param) = symbol {
                needed[param] = true;
            }
        });
    };
    roots.iter().for_each(|root| mark(root, &mut needed));
    for (id, param) in params.iter_enumerated().rev() {
        if needed[id] {
            param.source.inputs().into_iter().for_each(|input| needed[input] = true);
        }
    }
    let mut kept = IndexVec::new();
    let new_ids: IndexVec<ParamId, ParamId> =
        params.iter_enumerated().map(|(id, param)| if needed[id] { kept.push(param.clone()) } else { id }).collect();
    let renumber = |expr: &mut Expr| {
        *expr = expr
            .substituted(&|symbol| if let Symbol::Param(param) = symbol { Some(new_ids[param].into()) } else { None });
    };
    roots.iter_mut().for_each(|root| renumber(root));
    for param in &mut kept {
        match &mut param.source {
            Source::Load { byte: expr, .. } | Source::Expr(expr) => renumber(expr),
            Source::Op(_, args) | Source::Succeeds(_, args, _) => args.iter_mut().for_each(|arg| *arg = new_ids[*arg]),
            Source::Const(_) | Source::Length(_) => {}
        }
    }
    *params = kept;
}
