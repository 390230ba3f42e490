//! The ranges of expressions, the checks that those prove, and the user's arithmetic that is really on indices.

use super::Folder;
use crate::facts::Facts;
use crate::interval::{Interval, PARAM_LIMIT};
use crate::ir::{Const, Op, Scalar};
use crate::kir::{Expr, Index, Linear, Product, Type, VarId};
use crate::program::Binary;

pub(super) struct Value {
    pub expr: Expr,
    pub facts: Facts,
    /// The same number, if it depends on no data and keeps its value.
    pub index: Option<Index>,
}

impl Value {
    /// For a condition: the sums that are not negative if it holds, and if it does not.
    pub fn consequences(&self) -> [Vec<Linear>; 2] {
        let Some(condition) = &self.index else { return Default::default() };
        [Linear::inequalities(condition).0, Linear::inequalities(&negation(condition)).0]
    }
}

impl Folder<'_> {
    pub(super) fn value(&mut self, expr: Expr) -> Value {
        let ty = expr.ty(self.function);
        let value = match expr {
            Expr::Const(value) if !value.ty.is_float() => {
                let number = value.as_integer();
                let index = (number.abs() <= PARAM_LIMIT).then_some(number.into());
                return Value { expr, facts: Facts::exactly(number), index };
            }
            Expr::Var(var) => self.variable(self.name(var)),
            Expr::Index(index) | Expr::Test(index) => self.of_index(self.simplified(&index), ty),
            Expr::Count(index) => {
                let count = self.count(&index);
                Value { facts: within(self.function.facts(&count), ty), expr: Expr::Count(count), index: None }
            }
            Expr::Wrapping(ty, terms) => self.wrapping(ty, terms),
            Expr::Convert(_, value) => {
                let value = self.value(*value);
                match value.index {
                    Some(index) if fits(value.facts, ty) && ty != Type::BOOL => self.of_index(index, ty),
                    _ => Value { expr: value.expr.converted(ty), facts: within(value.facts, ty), index: None },
                }
            }
            Expr::Op { op, args, ty } => self.operation_on(op, args, ty, false),
            Expr::Checked { op, args, ty } => self.operation_on(op, args, ty, true),
            Expr::All(parts) => self.conjunction(parts),
            Expr::Choice(parts) => self.choice(*parts, ty),
            other => Value { expr: self.with_folded_parts(other), facts: ty.facts(), index: None },
        };
        match (value.facts.value(), ty) {
            (Some(number), Type::Scalar(ty)) if !ty.is_float() && value.expr.is_pure() => {
                self.value(Expr::integer(ty, number))
            }
            _ => value,
        }
    }

    fn with_folded_parts(&mut self, mut expr: Expr) -> Expr {
        if let Expr::Burn(fuel) = &mut expr {
            *fuel = self.name(*fuel);
        }
        for index in expr.indices_mut() {
            *index = self.simplified(index);
        }
        for part in expr.exprs_mut() {
            *part = self.value(part.clone()).expr;
        }
        expr
    }

    fn variable(&self, var: VarId) -> Value {
        let own = &self.function.vars[var];
        let is_small = own.facts.range.low.abs().max(own.facts.range.high.abs()) <= PARAM_LIMIT;
        let is_size = own.argument.is_some() && (own.ty == Type::Index || is_small);
        let index = match own.facts.value() {
            Some(value) if is_small => Some(value.into()),
            _ => self.definitions.get(&var).cloned().or(is_size.then(|| var.into())),
        };
        match index {
            Some(index) if matches!(own.ty, Type::Index | Type::BOOL) => self.of_index(index, own.ty),
            Some(index) => Value { expr: var.into(), facts: within(self.facts(&index), own.ty), index: Some(index) },
            None => Value { expr: var.into(), facts: own.facts, index: None },
        }
    }

    /// The index is simplified, and its value fits the type.
    fn of_index(&self, index: Index, ty: Type) -> Value {
        let expr = match ty {
            Type::BOOL => Expr::Test(index.clone()),
            Type::Index => Expr::Index(index.clone()),
            // The emitter must see a short negation as one, since a GPU's compiler may get that wrong.
            Type::Scalar(short) if short.bits() < 64 && is_a_negation(&index) => {
                Expr::op(Op::Neg, [Expr::Index(Linear::of(&index).negated().index()).converted(ty)], short)
            }
            _ => Expr::Index(index.clone()).converted(ty),
        };
        // A test takes any number but zero for true.
        let is_same_number = ty != Type::BOOL || fits(self.facts(&index), ty);
        Value {
            expr,
            facts: within(self.facts(&index), ty),
            index: (is_same_number && self.is_stable(&index)).then_some(index),
        }
    }

    /// `None` unless working it out is safe, and gives a number of the type.
    fn as_value_of(&self, index: Index, ty: Scalar) -> Option<Value> {
        (self.facts(&index).range.fits(ty) && self.function.stays_within(&index, Scalar::I64))
            .then(|| self.of_index(index, ty.into()))
    }

    fn wrapping(&mut self, ty: Scalar, mut terms: Vec<Product>) -> Value {
        let mut sum = Some(Index::Const(0));
        for term in &mut terms {
            let mut product = (term.coefficient.abs() <= PARAM_LIMIT).then_some(Index::Const(term.coefficient));
            for factor in &mut term.factors {
                let value = self.value(factor.clone());
                *factor = value.expr;
                product = product.zip(value.index).map(|(x, y)| self.operation(Binary::Mul, x, y));
            }
            sum = sum.zip(product).map(|(x, y)| self.operation(Binary::Add, x, y));
        }
        let exact = sum.and_then(|sum| self.as_value_of(sum, ty));
        exact.unwrap_or(Value { expr: Expr::Wrapping(ty, terms), facts: Type::from(ty).facts(), index: None })
    }

    fn operation_on(&mut self, op: Op, args: Vec<Expr>, ty: Scalar, is_checked: bool) -> Value {
        let on_integers = !ty.is_float() && args.iter().all(|arg| !arg.ty(self.function).scalar().is_float());
        let args: Vec<Value> = args.into_iter().map(|arg| self.value(arg)).collect();
        let ranges: Vec<Interval> = args.iter().map(|arg| arg.facts.range).collect();
        let is_checked = is_checked && (!on_integers || Interval::may_fail(op, &ranges, ty));
        let expr = Expr::operation(op, args.iter().map(|arg| arg.expr.clone()).collect(), ty, is_checked);
        if !on_integers {
            return Value { expr, facts: Type::from(ty).facts(), index: None };
        }
        let constant = |arg: &Value| if let Expr::Const(value) = arg.expr { Some(value) } else { None };
        let constants: Option<Vec<Const>> = args.iter().map(constant).collect();
        if let Some(result) = constants.and_then(|constants| op.evaluate(&constants, ty, is_checked)) {
            return self.value(Expr::Const(result));
        }
        match self.on_indices(op, &args, ty).filter(|_| !is_checked).and_then(|index| self.as_value_of(index, ty)) {
            // An operation on 32 bits is no slower as it is.
            Some(exact) if ty.is_integer() && ty.bits() < 64 => Value { expr, ..exact },
            Some(exact) => exact,
            None => Value { expr, facts: facts_of_result(op, &ranges, ty), index: None },
        }
    }

    /// The exact result, if all operands are indices.
    fn on_indices(&self, op: Op, args: &[Value], ty: Scalar) -> Option<Index> {
        let indices: Vec<Index> = args.iter().map(|arg| arg.index.clone()).collect::<Option<_>>()?;
        let binary = match (op, &indices[..]) {
            (Op::Copy | Op::Cast, [only]) => return Some(only.clone()),
            (Op::Not, [only]) if ty == Scalar::Bool => return Some(negation(only)),
            (Op::Ne, [x, y]) => return Some(negation(&self.operation(Binary::Eq, x.clone(), y.clone()))),
            (Op::Add, _) => Binary::Add,
            (Op::Sub, _) => Binary::Sub,
            (Op::Mul, _) => Binary::Mul,
            // An index may be worked out outside the condition that keeps its divisor from zero.
            (Op::Div, [_, y]) if self.function.facts(y).range.low > 0 => Binary::Div,
            (Op::Rem, [_, y]) if self.function.facts(y).range.low > 0 => Binary::Rem,
            (Op::Min, _) => Binary::Min,
            (Op::Max, _) => Binary::Max,
            (Op::Eq, _) => Binary::Eq,
            (Op::Lt, _) => Binary::Lt,
            (Op::Le, _) => Binary::Le,
            (Op::And, _) if ty == Scalar::Bool => Binary::And,
            (Op::Or, _) if ty == Scalar::Bool => Binary::Or,
            _ => return None,
        };
        let [left, right] = indices.try_into().ok()?;
        Some(self.operation(binary, left, right))
    }

    fn conjunction(&mut self, parts: Vec<Expr>) -> Value {
        let mut parts: Vec<Value> = parts.into_iter().map(|part| self.value(part)).collect();
        parts.retain(|part| part.expr != Expr::Const(true.into()));
        match parts.iter().map(|part| part.index.clone()).collect::<Option<Vec<_>>>() {
            Some(indices) => self.of_index(indices.into_iter().fold(Index::TRUE, Index::and), Type::BOOL),
            None => Value {
                expr: Expr::All(parts.into_iter().map(|part| part.expr).collect()),
                facts: Type::BOOL.facts(),
                index: None,
            },
        }
    }

    fn choice(&mut self, [condition, then, otherwise]: [Expr; 3], ty: Type) -> Value {
        let condition = self.value(condition);
        if let Expr::Const(holds) = condition.expr {
            return self.value(if holds.bits() != 0 { then } else { otherwise });
        }
        let [if_true, if_false] = condition.consequences();
        let then = self.assuming(if_true, |this| this.value(then));
        let otherwise = self.assuming(if_false, |this| this.value(otherwise));
        let facts = within(then.facts.or(otherwise.facts), ty);
        Value { expr: Expr::choice(condition.expr, then.expr, otherwise.expr), facts, index: None }
    }
}

fn is_a_negation(index: &Index) -> bool {
    let Linear { terms, constant } = Linear::of(index);
    constant == 0 && !terms.is_empty() && terms.values().all(|&coefficient| coefficient < 0)
}

fn fits(facts: Facts, ty: Type) -> bool {
    ty.facts().range.meet(facts.range) == facts.range
}

/// Of a value that wraps to the type.
fn within(facts: Facts, ty: Type) -> Facts {
    if fits(facts, ty) { facts } else { ty.facts() }
}

fn facts_of_result(op: Op, ranges: &[Interval], ty: Scalar) -> Facts {
    let compared = |op| Facts::binary(op, Facts::within(ranges[0]), Facts::within(ranges[1]));
    match op {
        Op::Eq => compared(Binary::Eq),
        Op::Lt => compared(Binary::Lt),
        Op::Le => compared(Binary::Le),
        _ => within(Facts::within(Interval::of_result(op, ranges, ty)), ty.into()),
    }
}

fn negation(condition: &Index) -> Index {
    match condition.clone() {
        Index::Binary(Binary::Le, left, right) => Index::binary(Binary::Lt, *right, *left),
        Index::Binary(Binary::Lt, left, right) => Index::binary(Binary::Le, *right, *left),
        Index::Binary(Binary::And, left, right) => Index::binary(Binary::Or, negation(&left), negation(&right)),
        Index::Binary(Binary::Or, left, right) => negation(&left).and(negation(&right)),
        other => Index::binary(Binary::Eq, other, 0),
    }
}
