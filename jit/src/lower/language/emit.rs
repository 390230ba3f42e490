//! Writes operations on numbers, and works out at once those on constants.

use super::value::Number;
use super::{Lowerer, Result, Stop};
use crate::ir::{CheckKind, Const, Inst, Op, Operand, Scalar, VarId};

pub fn integer(ty: Scalar, value: i128) -> Number {
    Const::integer(ty, value).into()
}

/// A `usize`.
pub fn size(value: u64) -> Number {
    integer(Scalar::U64, value.into())
}

pub fn truth(value: bool) -> Number {
    Const::from(value).into()
}

/// The operand that is the result, where the other one changes nothing.
fn unchanged<'a>(op: Op, args: &[&'a Number], ty: Scalar) -> Option<&'a Number> {
    let constants: Vec<Option<i128>> = args.iter().map(|arg| arg.as_constant()).collect();
    match (op, &constants[..]) {
        (Op::Select, [Some(condition), ..]) => Some(args[if *condition != 0 { 1 } else { 2 }]),
        _ if ty.is_float() => None,
        (Op::Add | Op::Sub | Op::Or, [_, Some(0)]) | (Op::Mul | Op::Div, [_, Some(1)]) => Some(args[0]),
        (Op::Add | Op::Or, [Some(0), _]) | (Op::Mul, [Some(1), _]) => Some(args[1]),
        (Op::And, [_, Some(1)]) if ty == Scalar::Bool => Some(args[0]),
        (Op::And, [Some(1), _]) if ty == Scalar::Bool => Some(args[1]),
        (Op::Min | Op::Max, _) if args[0] == args[1] => Some(args[0]),
        (Op::Cast, _) if args[0].ty == ty => Some(args[0]),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub fn emit(&mut self, op: Op, args: &[&Number], ty: Scalar, checked: bool) -> Number {
        let deciding = if matches!(op, Op::Shl | Op::Shr) { &args[..1] } else { args };
        let is_wide = deciding.iter().any(|arg| arg.is_wide && arg.ty == ty);
        self.emit_bits(op, args, ty, checked).wide_if(is_wide)
    }

    fn emit_bits(&mut self, op: Op, args: &[&Number], ty: Scalar, checked: bool) -> Number {
        let constant = |arg: &&Number| if let Operand::Const(value) = arg.operand { Some(value) } else { None };
        let constants: Option<Vec<Const>> = args.iter().map(constant).collect();
        if let Some(value) = constants.and_then(|constants| op.evaluate(&constants, ty, checked)) {
            return value.into();
        }
        if let Some(same) = unchanged(op, args, ty) {
            return same.clone();
        }
        let (var, operands) = (self.region.new_var("", ty), args.iter().map(|arg| arg.operand.clone()).collect());
        self.code.push(Inst::Set { var, op, args: operands, checked, span: self.span });
        self.invariants.note_operation(var, op, args, ty, checked);
        Number::new(Operand::Var(var), ty)
    }

    /// Computes `op` as Rust's operator does, failing where that may panic.
    pub fn compute(&mut self, op: Op, args: &[&Number], ty: Scalar) -> Number {
        self.emit(op, args, ty, op.may_panic(ty))
    }

    /// An operation whose result has the type of its first operand.
    pub fn apply(&mut self, op: Op, x: &Number, y: &Number) -> Number {
        self.compute(op, &[x, y], x.ty)
    }

    pub fn wrapping(&mut self, op: Op, x: &Number, y: &Number) -> Number {
        self.emit(op, &[x, y], x.ty, false)
    }

    pub fn test(&mut self, op: Op, x: &Number, y: &Number) -> Number {
        self.emit(op, &[x, y], Scalar::Bool, false)
    }

    pub fn not(&mut self, x: &Number) -> Number {
        self.emit(Op::Not, &[x], x.ty, false)
    }

    pub fn select(&mut self, condition: &Number, then: &Number, otherwise: &Number) -> Number {
        self.emit(Op::Select, &[condition, then, otherwise], then.ty, false)
    }

    /// `as`.
    pub fn cast(&mut self, x: &Number, ty: Scalar) -> Number {
        self.emit(Op::Cast, &[x], ty, false)
    }

    /// The same integer in another type, which it must fit.
    pub fn convert(&mut self, x: &Number, ty: Scalar) -> Number {
        self.emit(Op::Cast, &[x], ty, true)
    }

    /// `x - y`, or zero if that is negative.
    pub fn excess(&mut self, x: &Number, y: &Number) -> Number {
        if y.as_constant() == Some(0) && !x.ty.is_signed() {
            return x.clone();
        }
        let larger = self.apply(Op::Max, x, y);
        // It cannot fail, but only a checked difference is taken for an exact one.
        let checked = x.ty.is_signed() || self.is_affine(&larger);
        let excess = self.emit(Op::Sub, &[&larger, y], x.ty, checked);
        self.invariants.note_exact(&excess);
        excess
    }

    /// `x / y` for sizes, rounded up.
    pub fn quotient_up(&mut self, x: &Number, y: &Number) -> Number {
        let slack = self.apply(Op::Sub, y, &size(1));
        let rounded = self.apply(Op::Add, x, &slack);
        self.apply(Op::Div, &rounded, y)
    }

    /// What a variable holds now.
    pub fn get(&mut self, var: VarId) -> Number {
        let ty = self.region.vars[var].ty;
        let copy = self.region.new_var("", ty);
        self.set(copy, &Number::new(Operand::Var(var), ty));
        Number::new(Operand::Var(copy), ty).wide_if(self.wide_variables.contains(&var))
    }

    pub fn set(&mut self, var: VarId, value: &Number) {
        self.invariants.note_sources(var, &[value]);
        if value.is_wide {
            self.wide_variables.insert(var);
        }
        self.code.push(Inst::Set {
            var,
            op: Op::Copy,
            args: vec![value.operand.clone()],
            checked: false,
            span: self.span,
        });
    }

    pub fn new_variable(&mut self, name: &str, value: &Number) -> VarId {
        let var = self.region.new_var(name, value.ty);
        self.set(var, value);
        var
    }

    /// `var = op(var, value)`. Gives what it held before.
    pub fn update(&mut self, var: VarId, op: Op, value: &Number) -> Number {
        let before = self.get(var);
        let after = self.apply(op, &before, value);
        self.set(var, &after);
        before
    }

    pub fn check(&mut self, holds: &Number, kind: CheckKind) {
        if holds.as_constant() != Some(1) {
            self.code.push(Inst::Check { holds: holds.operand.clone(), kind, span: self.span });
        }
    }

    pub fn check_that(&mut self, left: &Number, comparison: Op, right: &Number, kind: CheckKind) {
        // Two orderings can be proved or guarded where an equality cannot.
        if comparison == Op::Eq {
            self.check_that(left, Op::Le, right, kind);
            return self.check_that(right, Op::Le, left, kind);
        }
        let holds = self.test(comparison, left, right);
        self.check(&holds, kind);
    }

    /// Leaves this path to the loop as written, though it need not panic.
    pub fn give_up<T>(&mut self) -> Result<T> {
        self.check(&truth(false), CheckKind::Assumption);
        Err(Stop::Diverged)
    }

    pub fn panic<T>(&mut self) -> Result<T> {
        self.check(&truth(false), CheckKind::Assertion);
        Err(Stop::Diverged)
    }
}
