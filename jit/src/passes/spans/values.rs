//! What each expression is within a span. An expression is changed only where that saves a check or a division.

use super::conditions::Condition;
use super::lines::{Line, Steady, Sum};
use super::statements::Rewriter;
use super::typical::{Typical, as_operation};
use crate::ir::{Op, Scalar};
use crate::kir::{Element, Expr, Index, Product, Term, Type, VarId};
use crate::program::Binary;

/// A constant divisor below this gives spans that are too short to pay.
const LEAST_DIVISOR: i128 = 32;
/// A condition with more comparisons counts as data, since a chain of such could double at each link.
const MOST_COMPARISONS: usize = 32;

#[derive(Clone, Debug)]
pub(super) enum Known {
    Steady(Steady),
    Line(Line),
    Condition(Condition),
    Nothing,
}

impl Known {
    pub fn condition(self) -> Option<Condition> {
        match self {
            Self::Steady(steady) => Some(Condition::Steady(steady)),
            Self::Condition(condition) => Some(condition).filter(|own| own.size() <= MOST_COMPARISONS),
            _ => None,
        }
    }

    fn steady(&self) -> Option<Steady> {
        if let Self::Steady(steady) = self { Some(steady.clone()) } else { None }
    }
}

impl Rewriter<'_> {
    pub(super) fn value(&mut self, expr: &mut Expr) -> Known {
        let ty = expr.ty(self.prelude.function);
        let known = match expr {
            Expr::Const(value) => {
                let typical = if value.ty.is_float() { Typical::UNKNOWN } else { Typical::exactly(value.as_integer()) };
                Some(Known::Steady(Steady { value: expr.clone(), typical }))
            }
            Expr::Var(var) => Some(self.variable(*var)),
            Expr::Index(index) => Some(self.index(index)).map(|known| self.as_type(known, ty)),
            Expr::Test(index) => Some(self.test(index)),
            Expr::Convert(_, value) => match self.value(value) {
                Known::Steady(own) => Some(Known::Steady(self.prelude.steady(own.value.converted(ty), own.typical))),
                Known::Line(line) if ty != Type::BOOL => Some(Known::Line(line.fitting(ty))),
                _ => None,
            },
            Expr::Wrapping(ty, terms) => self.wrapping(*ty, terms),
            Expr::Op { .. } | Expr::Checked { .. } => self.operation(expr),
            Expr::All(parts) => {
                let parts: Vec<Known> =
                    self.conditionally(|this| parts.iter_mut().map(|part| this.value(part)).collect());
                parts.into_iter().map(Known::condition).collect::<Option<_>>().map(Condition::All).map(Known::Condition)
            }
            Expr::Load(element) => {
                let steady = self.element(element).filter(|_| self.may_load_early(element));
                steady.map(|element| Known::Steady(self.prelude.loaded(Expr::Load(element), ty.scalar())))
            }
            _ => None,
        };
        known.unwrap_or(Known::Nothing)
    }

    /// Simplifies its subscripts and its test. Gives the same element for the prelude, if it is steady.
    pub(super) fn element(&mut self, element: &mut Element) -> Option<Element> {
        if element.in_range.as_mut().is_some_and(|test| self.make_true(test)) {
            element.in_range = None;
        }
        let mut steady = Vec::new();
        for subscript in &mut element.subscripts {
            match self.index(subscript) {
                Known::Line(line) => *subscript = self.relied_on(&line),
                Known::Steady(own) => steady.push(own.as_index()),
                _ => {}
            }
        }
        (steady.len() == element.subscripts.len() && element.in_range.is_none())
            .then(|| Element::new(element.buffer, steady))
    }

    /// Narrows the span to where the line holds.
    fn relied_on(&mut self, line: &Line) -> Index {
        self.has_gained |= line.needs.iter().any(|need| need.slope != 0);
        self.prelude.assume(&line.needs);
        line.sum.at(self.prelude.counter)
    }

    fn variable(&mut self, var: VarId) -> Known {
        match self.variables.get(&var) {
            Some(known) => known.clone(),
            None => Known::Steady(self.prelude.steady(var.into(), self.surroundings.of_var(var))),
        }
    }

    /// A part of an index may have any integer type.
    fn as_type(&mut self, known: Known, ty: Type) -> Known {
        match known {
            Known::Steady(own) if own.value.ty(self.prelude.function) != ty => {
                Known::Steady(self.prelude.steady(own.value.converted(ty), own.typical))
            }
            Known::Condition(_) => Known::Nothing,
            other => other,
        }
    }

    fn test(&mut self, index: &Index) -> Known {
        match self.index(index) {
            Known::Steady(own) => Known::Steady(self.prelude.steady(Expr::Test(own.as_index()), own.typical)),
            Known::Line(line) => Known::Condition(Condition::Zero(line).negated()),
            other => other,
        }
    }

    fn index(&mut self, index: &Index) -> Known {
        match index {
            Index::Const(value) => {
                Known::Steady(Steady { value: Expr::Index(index.clone()), typical: Typical::exactly(*value) })
            }
            Index::Symbol(Term::Var(var)) => self.variable(*var),
            Index::Symbol(Term::Builtin(_)) => Known::Nothing,
            Index::Binary(Binary::And | Binary::Or, left, right) => {
                let parts = [self.test(left), self.test(right)];
                self.logic(if matches!(index, Index::Binary(Binary::And, ..)) { Op::And } else { Op::Or }, parts.into())
                    .unwrap_or(Known::Nothing)
            }
            Index::Binary(op, left, right) => {
                let parts = [self.index(left), self.index(right)];
                let Some((left, right)) = parts[0].steady().zip(parts[1].steady()) else {
                    return self.on_lines(as_operation(*op), &parts, Type::Index, false).unwrap_or(Known::Nothing);
                };
                let typical = Typical::of(as_operation(*op), &[left.typical, right.typical]);
                let (left, mut right) = (left.as_index(), right.as_index());
                if matches!(op, Binary::Floor | Binary::Div | Binary::Rem) && !matches!(right, Index::Const(1..)) {
                    let is_positive = self.prelude.truth(Expr::Test(Index::Const(1).at_most(right.clone())), true);
                    self.prelude.assume(&[is_positive]);
                    right = Index::binary(Binary::Max, right, 1);
                }
                Known::Steady(self.prelude.steady(Expr::Index(Index::binary(*op, left, right)), typical))
            }
            Index::Select(condition, then, otherwise) => {
                let parts = [self.test(condition), self.index(then), self.index(otherwise)];
                self.selected(parts).unwrap_or(Known::Nothing)
            }
        }
    }

    fn wrapping(&mut self, ty: Scalar, terms: &mut [Product]) -> Option<Known> {
        let mut factors = |term: &mut Product| term.factors.iter_mut().map(|factor| self.value(factor)).collect();
        let terms: Vec<(i128, Vec<Known>)> = terms.iter_mut().map(|term| (term.coefficient, factors(term))).collect();
        let (mut steady, mut typical, mut moving) = (Vec::new(), Typical::exactly(0), None::<Line>);
        for (coefficient, factors) in terms {
            if let [Known::Line(line)] = &factors[..] {
                moving = Some(moving.unwrap_or(Line::constant(0)).plus(coefficient, line)?);
                continue;
            }
            let factors: Vec<Steady> = factors.iter().map(Known::steady).collect::<Option<_>>()?;
            let product = |all, factor: &Steady| Typical::of(Op::Mul, &[all, factor.typical]);
            typical = Typical::of(Op::Add, &[typical, factors.iter().fold(Typical::exactly(coefficient), product)]);
            steady.push(Product { coefficient, factors: factors.into_iter().map(|factor| factor.value).collect() });
        }
        let Some(mut moving) = moving else {
            return Some(Known::Steady(self.prelude.steady(Expr::Wrapping(ty, steady), typical)));
        };
        if !steady.is_empty() {
            let rest = self.prelude.steady(Expr::Wrapping(Scalar::I64, steady), typical);
            moving = moving.plus(1, &self.prelude.line(&rest, true))?;
        }
        Some(Known::Line(moving.fitting(ty.into())))
    }

    fn operation(&mut self, expr: &mut Expr) -> Option<Known> {
        let is_checked = matches!(expr, Expr::Checked { .. });
        let (Expr::Op { op, args, ty } | Expr::Checked { op, args, ty }) = expr else { return None };
        let (op, ty, operands) = (*op, *ty, args.iter_mut().map(|arg| self.value(arg)).collect::<Vec<_>>());
        if let Some(steady) = operands.iter().map(Known::steady).collect::<Option<Vec<_>>>() {
            let result = self.on_steady(op, &steady, ty, is_checked)?;
            if is_checked {
                *expr = result.value.clone();
            }
            return Some(Known::Steady(result));
        }
        let known = match op {
            Op::And | Op::Or | Op::Not if ty == Scalar::Bool => self.logic(op, operands),
            Op::Select => self.selected(operands.try_into().ok()?),
            _ if ty.is_float() => None,
            _ => self.on_lines(op, &operands, ty.into(), !is_checked),
        }?;
        let is_costly = is_checked || matches!(op, Op::Div | Op::Rem);
        match &known {
            Known::Line(line) if is_costly => *expr = Expr::Index(self.relied_on(line)).converted(ty),
            Known::Steady(quotient) if is_costly => *expr = quotient.value.clone(),
            _ => {}
        }
        Some(known)
    }

    /// The span is empty where the operation would fail.
    fn on_steady(&mut self, op: Op, operands: &[Steady], ty: Scalar, is_checked: bool) -> Option<Steady> {
        let mut args: Vec<Expr> = operands.iter().map(|operand| operand.value.clone()).collect();
        let test = |op, args: &[Expr]| Expr::Op { op, args: args.into(), ty: Scalar::Bool };
        let fails = match op {
            // The C compiler moves a call out of the loop as well, but only if it is sure to be reached.
            Op::Math(_) | Op::Powi => return None,
            Op::Div | Op::Rem if !ty.is_float() => {
                let fails = test(Op::Lt, &[args[1].clone(), Expr::integer(ty, 1)]);
                args[1] = Expr::op(Op::Max, [args[1].clone(), Expr::integer(ty, 1)], ty);
                Some(fails)
            }
            _ if !is_checked => None,
            Op::Add => Some(test(Op::AddOverflows, &args)),
            Op::Sub => Some(test(Op::SubOverflows, &args)),
            Op::Mul => Some(test(Op::MulOverflows, &args)),
            Op::Cast => {
                let line = self.prelude.line(&operands[0], false).fitting(ty.into());
                self.prelude.assume(&line.needs);
                None
            }
            _ => return None,
        };
        if let Some(fails) = fails {
            let succeeds = self.prelude.truth(fails, false);
            self.prelude.assume(&[succeeds]);
        }
        let typical = Typical::of(op, &operands.iter().map(|operand| operand.typical).collect::<Vec<_>>());
        Some(self.prelude.steady(Expr::Op { op, args, ty }, typical))
    }

    fn logic(&mut self, op: Op, operands: Vec<Known>) -> Option<Known> {
        let mut parts: Vec<Condition> = operands.into_iter().map(Known::condition).collect::<Option<_>>()?;
        Some(Known::Condition(match op {
            Op::And => Condition::All(parts),
            Op::Or => Condition::any(parts),
            _ => parts.pop()?.negated(),
        }))
    }

    /// A line is preferred to a steady value, which is mostly the end of a clamp.
    fn selected(&mut self, [condition, then, otherwise]: [Known; 3]) -> Option<Known> {
        let hint = match (&then, &otherwise) {
            (Known::Line(_), Known::Line(_)) => None,
            _ => Some(matches!(then, Known::Line(_))),
        };
        let condition = condition.condition()?;
        let outcome = condition.usual(hint)?;
        let Known::Line(chosen) = (if outcome { then } else { otherwise }) else { return None };
        Some(Known::Line(chosen.needing(condition.needs(outcome, hint, &mut self.prelude)?)))
    }

    /// For operands of which one is a line. The needs of the result say that the operation does not fail or wrap.
    fn on_lines(&mut self, op: Op, operands: &[Known], ty: Type, may_wrap: bool) -> Option<Known> {
        let may_wrap = may_wrap && matches!(op, Op::Add | Op::Sub);
        let mut line = |operand: &Known| match operand {
            Known::Line(line) => Some(line.clone()),
            Known::Steady(steady) => Some(self.prelude.line(steady, may_wrap)),
            _ => None,
        };
        let lines: Vec<Line> = operands.iter().map(&mut line).collect::<Option<_>>()?;
        let constant = |place: usize| operands.get(place)?.steady()?.as_constant();
        let (zero, is_steady) = (Line::constant(0), |place: usize| operands[place].steady().is_some());
        let result = match (op, &lines[..]) {
            (Op::Copy | Op::Cast, [x]) if ty != Type::BOOL => x.clone(),
            (Op::Neg, [x]) => zero.plus(-1, x)?,
            (Op::Add, [x, y]) => x.plus(1, y)?,
            (Op::Sub, [x, y]) => x.plus(-1, y)?,
            (Op::Mul, [x, y]) => {
                constant(1).map_or_else(|| zero.plus(constant(0)?, y), |factor| zero.plus(factor, x))?
            }
            (Op::Shl, [x, _]) => zero.plus(1 << constant(1).filter(|bits| (0..8).contains(bits))?, x)?,
            (Op::Lt | Op::Le | Op::Eq | Op::Ne, [x, y]) => return compared(op, x, y).map(Known::Condition),
            // A clamp mostly leaves its value alone.
            (Op::Min | Op::Max, [x, y]) => {
                let (kept, other) = if is_steady(0) { (y, x) } else { (x, y) };
                let slack = if op == Op::Min { other.plus(-1, kept)? } else { kept.plus(-1, other)? };
                kept.clone().needing(slack.needs).needing([slack.sum])
            }
            (Op::Div | Op::Rem, [x, y]) if is_steady(1) && constant(1).is_none_or(|unit| unit >= LEAST_DIVISOR) => {
                let (quotient, rest) = self.prelude.divided(x, y)?;
                if op == Op::Div {
                    self.relied_on(&rest);
                    return Some(Known::Steady(
                        self.prelude.steady(Expr::Var(quotient).converted(ty), Typical::MIDDLE),
                    ));
                }
                rest
            }
            (Op::And, [x, mask]) if is_steady(1) && constant(1).is_none_or(|mask| mask + 1 >= LEAST_DIVISOR) => {
                let unit = mask.plus(1, &Line::constant(1))?;
                let bits = |sum: &Sum| Expr::Index(sum.offset.index()).converted(Scalar::U64);
                let common = Expr::op(Op::And, [bits(&mask.sum), bits(&unit.sum)], Scalar::U64);
                let is_power = self.prelude.truth(Expr::compare(Op::Eq, common, Expr::integer(Scalar::U64, 0)), true);
                self.prelude.divided(x, &unit)?.1.needing([is_power])
            }
            _ => return None,
        };
        Some(Known::Line(result.fitting(ty)))
    }
}

fn compared(op: Op, left: &Line, right: &Line) -> Option<Condition> {
    let difference = right.plus(-1, left)?;
    Some(match op {
        Op::Le => Condition::NotNegative(difference),
        Op::Lt => Condition::NotNegative(difference.plus(-1, &Line::constant(1))?),
        Op::Eq => Condition::Zero(difference),
        _ => Condition::Zero(difference).negated(),
    })
}
