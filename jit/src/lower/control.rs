//! Blocks, branches, loops and patterns.

use super::value::{Adaptor, Number, Range, Value};
use super::{Lowerer, independent, integer};
use crate::decline::Result;
use crate::ir::{For, Inst, Op, Operand, Scalar};
use offload_descriptor::{Expr, Independence, Pattern, Stmt};

impl Lowerer<'_> {
    pub(super) fn block(&mut self, statements: &[Stmt], tail: Option<&Expr>, cast: Option<Scalar>) -> Result<Value> {
        for statement in statements {
            match statement {
                Stmt::Expr(expr) => drop(self.value(expr)?),
                Stmt::Let(pattern, Some(value)) => {
                    let value = self.value(value)?;
                    self.pattern(pattern, value)?;
                }
                Stmt::Let(_, None) => {}
            }
        }
        tail.map_or(Ok(Value::UNIT), |tail| self.value_under(tail, cast))
    }

    fn pattern(&mut self, pattern: &Pattern, value: Value) -> Result<()> {
        match (pattern, value) {
            (Pattern::Wildcard, _) => {}
            (&Pattern::Binding { local, mutable }, value) => {
                self.locals[local] = Some(self.bind(value, &self.input.region.locals[local], mutable)?);
            }
            (Pattern::Tuple(patterns), Value::Record(parts)) if patterns.len() == parts.len() => {
                patterns.iter().zip(parts).try_for_each(|(pattern, (_, part))| self.pattern(pattern, part))?;
            }
            _ => return self.unsupported("this pattern"),
        }
        Ok(())
    }

    pub(super) fn branch(
        &mut self,
        condition: &Number,
        then: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let (then, result) = self.nested(|this| {
            let value = then(this)?;
            let result = this.place_like(&value, "")?;
            this.assign(&result, value)?;
            Ok(result)
        })?;
        let (otherwise, ()) = self.nested(|this| {
            let value = otherwise(this)?;
            this.assign(&result, value)
        })?;
        self.code.push(Inst::If { condition: condition.operand.clone(), then, otherwise });
        self.read(&result)
    }

    pub(super) fn for_loop(
        &mut self,
        pattern: &Pattern,
        iterable: &Expr,
        body: &Expr,
        independence: Option<Independence>,
    ) -> Result<()> {
        let Value::Range(Range { start: Some(start), end: Some(end), inclusive, adaptors }) = self.value(iterable)?
        else {
            return self.unsupported("loops over anything but a range with both ends");
        };
        let body = |this: &mut Self, item: Number| {
            this.pattern(pattern, Value::Number(item))?;
            this.value(body).map(drop)
        };
        if adaptors.iter().all(|adaptor| matches!(adaptor, Adaptor::Rev)) {
            let (counter, span) = (self.region.new_var("", start.ty), self.span);
            let (body, ()) = self.nested(|this| body(this, Number { operand: Operand::Var(counter), ty: start.ty }))?;
            let (start, end, reversed) = (start.operand, end.operand, adaptors.len() % 2 == 1);
            let repeat =
                For { counter, start, end, inclusive, reversed, body, independence: None, span, context: None };
            self.code.push(Inst::For(repeat.into()));
        } else {
            self.stepped_loop(&start, &end, inclusive, &adaptors, body)?;
        }
        if let Some(Inst::For(repeat)) = self.code.last_mut() {
            repeat.independence = independence;
        }
        if independence == Some(Independence::Verified) {
            independent::verify_last_loop(self)?;
        }
        Ok(())
    }

    /// Counts the items that the adaptors leave, and maps each count back to a value of the range.
    fn stepped_loop(
        &mut self,
        start: &Number,
        end: &Number,
        inclusive: bool,
        adaptors: &[Adaptor],
        body: impl FnOnce(&mut Self, Number) -> Result<()>,
    ) -> Result<()> {
        const WIDE: Scalar = Scalar::I64;
        let one = integer(WIDE, 1);
        let (first, end) = (self.widened(start), self.widened(end));
        let mut count = self.compute(Op::Sub, &[&end, &first], WIDE);
        if inclusive {
            count = self.compute(Op::Add, &[&count, &one], WIDE);
        }
        // For each adaptor, its operation and the step or the last position. A count below one stays below one.
        let mut positions = Vec::new();
        for adaptor in adaptors {
            match adaptor {
                Adaptor::Rev => positions.push((Op::Sub, self.compute(Op::Sub, &[&count, &one], WIDE))),
                Adaptor::StepBy(step) => {
                    let step = self.widened(step);
                    let slack = self.compute(Op::Sub, &[&step, &one], WIDE);
                    let some = self.compute(Op::Max, &[&count, &integer(WIDE, 0)], WIDE);
                    let rounded = self.compute(Op::Add, &[&some, &slack], WIDE);
                    count = self.compute(Op::Div, &[&rounded, &step], WIDE);
                    positions.push((Op::Mul, step));
                }
            }
        }
        self.count_to(&count, |this, at| {
            let offset = positions.iter().rev().fold(at.clone(), |at, (op, by)| this.compute(*op, &[by, &at], WIDE));
            let item = this.compute(Op::Add, &[&first, &offset], WIDE);
            let item = this.emit(Op::Cast, &[&item], start.ty, true);
            body(this, item)
        })
    }

    /// As an `i64`, which it must fit.
    fn widened(&mut self, number: &Number) -> Number {
        self.emit(Op::Cast, &[number], Scalar::I64, true)
    }
}
