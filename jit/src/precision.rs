//! How closely a region's kernels must agree with the loop as written. `docs/numerics.md` is the promise.

use crate::ir::{self, Inst, Math, Op, Region};

/// What Rust leaves open in a region, besides the sign and payload of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// It takes a `min` or `max` of floats, which may choose either zero.
    ExactButForZeros,
    /// It calls `exp` or its kin, or its floats may be reassociated.
    Approximate,
}

impl Precision {
    pub(crate) fn of(region: &Region) -> Self {
        let on_floats = |inst: &Inst| match inst {
            Inst::Set { var, op, .. } if region.vars[*var].ty.is_float() => Some(*op),
            _ => None,
        };
        let operations: Vec<Op> = ir::collect(&region.body, on_floats);
        let is_approximate = |op: &Op| match op {
            Op::Math(function) => !is_exact(*function),
            Op::Add | Op::Sub | Op::Mul => region.options.reassociate,
            _ => false,
        };
        if operations.iter().any(is_approximate) {
            Self::Approximate
        } else if operations.iter().any(|op| matches!(op, Op::Min | Op::Max)) {
            Self::ExactButForZeros
        } else {
            Self::Exact
        }
    }
}

fn is_exact(function: Math) -> bool {
    use Math::{Abs, Ceil, Copysign, Floor, Round, RoundTiesEven, Sqrt, Trunc};
    matches!(function, Abs | Sqrt | Floor | Ceil | Trunc | Round | RoundTiesEven | Copysign)
}
