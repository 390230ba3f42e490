//! The symbolic value of each operation, and whether it still needs its check.

use super::{Evaluator, Form, Interval, Subscript, Value, in_type};
use crate::ir::{Atom, CheckKind, Const, Inst, Op, Operand, ParamId, Poly, Scalar, VarId};
use crate::program::Source;
use offload_descriptor::SpanId;

impl Evaluator<'_> {
    pub(super) fn set(&mut self, var: VarId, op: Op, args: &[Operand], checked: bool, span: SpanId) {
        let args: Vec<Value> = args.iter().map(|arg| self.value(arg)).collect();
        let ty = self.region.vars[var].ty;
        let operands = args.iter().map(|arg| arg.operand.clone()).collect();
        let (mut value, checked) = if op == Op::Copy {
            (args[0].clone(), false)
        } else if let Some(params) = args.iter().map(|arg| arg.host).collect() {
            (self.invariant_result(op, &args, params, ty, checked, span), false)
        } else {
            self.varying_result(var, op, &args, checked, span)
        };
        if matches!(value.operand, Operand::Var(source) if self.mutable.contains(&source)) {
            value.operand = Operand::Var(var);
        }
        // Later passes drop it if nothing reads the variable.
        self.code.push(match &value.operand {
            operand if checked || *operand == Operand::Var(var) => Inst::Set { var, op, args: operands, checked, span },
            operand => Inst::Set { var, op: Op::Copy, args: vec![operand.clone()], checked, span },
        });
        self.define(var, value);
    }

    fn invariant_result(
        &mut self,
        op: Op,
        args: &[Value],
        params: Vec<ParamId>,
        ty: Scalar,
        checked: bool,
        span: SpanId,
    ) -> Value {
        let constants: Option<Vec<Const>> = args.iter().map(Value::as_constant).collect();
        if let Some(value) = constants.and_then(|constants| op.evaluate(&constants, ty, checked)) {
            return self.constant(value);
        }
        let ranges: Vec<Interval> = args.iter().map(|arg| arg.range).collect();
        if checked && Interval::may_fail(op, &ranges, ty) {
            let succeeds = self.tables.params.intern(Scalar::Bool, Source::Succeeds(op, params.clone(), ty));
            let mut succeeds = self.invariant(succeeds);
            succeeds.truth.sufficient = Some(succeeds.truth.when_true.polys().into_iter().cloned().collect());
            self.check(&succeeds, CheckKind::Arithmetic, span);
        }
        let param = self.tables.params.intern(ty, Source::Op(op, params));
        let range = result_range(op, args, ty);
        self.tables.params.ranges[param] = range;
        let mut value = self.invariant(param);
        if let Some(mut form) = self.ring_form(op, args, ty)
            && (range != Interval::of(ty) || (checked && op.fails_on_overflow()))
            && form.exact
        {
            form.subscript.strides.clear();
            value.form = Some(form);
        }
        if ty == Scalar::Bool {
            // The comparison itself lets later checks be proved; the parameter stands for it everywhere else.
            value.truth.sufficient =
                self.comparison(op, args).sufficient.or_else(|| Some(vec![Poly::param(param) - 1]));
        }
        value
    }

    /// The value, and whether the kernel must check the operation.
    fn varying_result(&mut self, var: VarId, op: Op, args: &[Value], checked: bool, span: SpanId) -> (Value, bool) {
        let ty = self.region.vars[var].ty;
        let mut value = Value::unknown(var, ty);
        if ty == Scalar::Bool {
            value.truth = self.truth(op, args);
            return (self.with_test(value), false);
        }
        if ty.is_float() {
            return (value, false);
        }
        let ranges: Vec<Interval> = args.iter().map(|arg| arg.range).collect();
        let ring_form = self.ring_form(op, args, ty);
        let is_useless = self.region.vars[var].may_wrap && ring_form.is_none();
        let mut checked = checked && !is_useless && Interval::may_fail(op, &ranges, ty);
        checked = checked && !self.total_fits(var, op, args, span);
        let fits = Interval::of_result(op, &ranges, ty).fits(ty);
        value.range = result_range(op, args, ty);
        if matches!(op, Op::Div | Op::Rem)
            && let Some(divisor) = args[1].exact_poly().filter(|_| !ty.is_signed())
        {
            // Kernels carry on after a failed check, and a divisor that has overflowed may then be zero.
            let bounds = [divisor.clone() - 1, -divisor.clone() + ty.greatest()];
            checked = checked && !self.require(&bounds, CheckKind::Arithmetic, span);
        }
        if let Some(mut form) = ring_form {
            let poly = &form.subscript.poly;
            let bounds = in_type(poly, ty);
            let overflow_fails = checked && op.fails_on_overflow();
            // No real loop runs long enough to overflow a 32-bit copy of its counter.
            let is_counter_cast = op == Op::Cast && ty.bits() >= 32 && matches!(poly.as_atom(), Some(Atom::Counter(_)));
            let proved = form.exact
                && (fits
                    || bounds.iter().all(|bound| self.proves(bound))
                    || (overflow_fails || (is_counter_cast && self.proves(&bounds[0])))
                        && self.require(&bounds, CheckKind::Arithmetic, span));
            if proved {
                value.range = value.range.meet(self.tables.range(poly));
                checked &= !op.fails_on_overflow();
            }
            form.exact &= proved || overflow_fails;
            if !poly.any_atom(|atom| !matches!(atom, Atom::Counter(_) | Atom::Param(_))) {
                value.operand = Operand::Index(poly.clone(), ty);
            }
            value.form = Some(form);
        } else {
            value.form = self.piecewise_form(op, args).filter(Poly::is_small).map(Form::exactly);
        }
        (value, checked)
    }

    /// For operations that commute with wrapping. `exact` says only that the operands were.
    fn ring_form(&self, op: Op, args: &[Value], ty: Scalar) -> Option<Form> {
        let forms: Vec<&Form> =
            args.iter().map(|arg| arg.form.as_ref()).collect::<Option<_>>().filter(|_| ty.is_integer())?;
        let exact = forms.iter().all(|form| form.exact);
        let parts: Vec<&Subscript> = forms.iter().map(|form| &form.subscript).collect();
        let joined =
            |poly: Poly| Subscript { poly, strides: parts.iter().flat_map(|part| part.strides.clone()).collect() };
        let subscript = match (op, &parts[..]) {
            (Op::Cast, [x]) if exact || ty.bits() <= args[0].ty.bits() => (*x).clone(),
            (Op::Neg, [x]) => joined(-x.poly.clone()),
            (Op::Add, [x, y]) => joined(x.poly.clone() + &y.poly),
            (Op::Sub, [x, y]) => joined(x.poly.clone() - &y.poly),
            (Op::Mul, [x, y]) if x.poly.is_invariant() => scaled(y, &x.poly),
            (Op::Mul, [x, y]) if y.poly.is_invariant() => scaled(x, &y.poly),
            (Op::Mul, [x, y]) => joined(x.poly.clone() * &y.poly),
            (Op::Shl, [x, _]) => scaled(x, &(1 << shift_amount(&args[1], ty)?).into()),
            _ => return None,
        };
        subscript.poly.is_small().then_some(Form { subscript, exact })
    }

    /// For divisions, minima and maxima.
    fn piecewise_form(&mut self, op: Op, args: &[Value]) -> Option<Poly> {
        let [x, y] = args else { return None };
        let (left, right) = (x.exact_poly()?, y.exact_poly()?);
        let is_natural = x.range.low >= 0 || self.proves(left);
        let divisor = right.as_constant().filter(|&divisor| (1..=1 << 32).contains(&divisor));
        let mut floor = |divisor: i128| Some(self.tables.affine(left)?.floor(divisor));
        match (op, divisor) {
            (Op::Shr, _) => floor(1 << shift_amount(y, x.ty).filter(|&amount| amount <= 32)?),
            (Op::Div, Some(divisor)) if is_natural => floor(divisor),
            (Op::Rem, Some(divisor)) if is_natural => Some(left.clone() - floor(divisor)? * divisor),
            (Op::And, Some(mask)) if (mask + 1) & mask == 0 => Some(left.clone() - floor(mask + 1)? * (mask + 1)),
            (Op::Div, _) => Some(Atom::Quotient(left.clone(), right.clone()).into()),
            (Op::Rem, _) => Some(left.clone() - right.clone() * Atom::Quotient(left.clone(), right.clone())),
            (Op::Min | Op::Max, _) => {
                let ordered =
                    [(left, right), (right, left)].into_iter().find(|&(low, high)| self.proves(&(high.clone() - low)));
                if let Some((low, high)) = ordered {
                    return Some(if op == Op::Min { low } else { high }.clone());
                }
                let (left, right) = (self.tables.affine(left)?, self.tables.affine(right)?);
                Some(if op == Op::Min { Atom::Min(left, right) } else { Atom::Max(left, right) }.into())
            }
            _ => None,
        }
    }
}

/// The range of the result as the kernel computes it, wrapped if need be.
fn result_range(op: Op, args: &[Value], ty: Scalar) -> Interval {
    let on_integers = !ty.is_float() && args.iter().all(|arg| !arg.ty.is_float());
    let ranges: Vec<Interval> = args.iter().map(|arg| arg.range).collect();
    on_integers.then(|| Interval::of_result(op, &ranges, ty)).filter(|range| range.fits(ty)).unwrap_or(Interval::of(ty))
}

fn shift_amount(amount: &Value, ty: Scalar) -> Option<u32> {
    u32::try_from(amount.as_constant()?.as_integer()).ok().filter(|&amount| amount < ty.bits())
}

fn scaled(part: &Subscript, factor: &Poly) -> Subscript {
    let strides = part.strides.iter().map(|stride| stride.clone() * factor).chain([factor.clone()]);
    Subscript { poly: part.poly.clone() * factor, strides: strides.filter(Poly::is_small).collect() }
}
