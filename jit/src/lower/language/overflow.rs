//! Leaves out the overflow checks of a build that has none, on the arithmetic that is about data.
//!
//! Arithmetic on sizes and counters keeps its checks for now. They mostly become guards, and the analysis relies on
//! them. It drops those that are of no use to it.

use super::Lowerer;
use super::value::Number;
use crate::input::Overflow;
use crate::ir::{Op, Scalar};

/// A larger factor is that of a hash, and no stride.
const LARGEST_STRIDE: i128 = 1 << 24;

impl Lowerer<'_> {
    /// An operator of the user's. `is_built_in`: its operands are numbers, for which rustc calls no function of std's.
    pub fn user_operation(&mut self, op: Op, args: &[&Number], is_built_in: bool) -> Number {
        let (ty, body) = (args[0].ty, self.frame.function.and_then(|own| self.input.functions[own].body.as_ref().ok()));
        let wraps = match body.map_or(self.input.overflow, |body| body.overflow) {
            Overflow::MayPanic => false,
            Overflow::WrapsInOperators => is_built_in,
            Overflow::Wraps => true,
        };
        let is_size = matches!(ty, Scalar::U64 | Scalar::I64) && !args.iter().any(|arg| arg.ty == ty && arg.is_wide);
        if !wraps || matches!(op, Op::Div | Op::Rem) {
            return self.compute(op, args, ty);
        }
        if !is_size && self.is_about_data(op, args) {
            return self.emit(op, args, ty, false);
        }
        let (first_new, result) = (self.region.vars.len(), self.compute(op, args, ty));
        self.region.vars.iter_mut().skip(first_new).for_each(|var| var.may_wrap = true);
        result
    }

    fn is_about_data(&mut self, op: Op, args: &[&Number]) -> bool {
        let is_large = |arg: &&Number| arg.as_constant().is_some_and(|value| value.abs() > LARGEST_STRIDE);
        let mixes = matches!(op, Op::Mul | Op::Shl) && args.iter().any(|arg| !self.is_affine(arg));
        mixes
            || args.iter().any(|arg| self.invariants.is_from_data(arg))
            || (op == Op::Mul && args.iter().any(is_large))
    }
}
