//! Integer expressions, which the host evaluates and kernels contain.

use super::Figure;
use crate::ir::{Atom, Condition, ParamId, Poly, VarId};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Exact arithmetic on some kind of symbol. A truth value is 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Formula<S> {
    Const(i128),
    Symbol(S),
    Binary(Binary, Box<Formula<S>>, Box<Formula<S>>),
    Select(Box<Formula<S>>, Box<Formula<S>>, Box<Formula<S>>),
}

pub type Expr = Formula<Symbol>;

/// The host knows parameters, its loops, figures and what it reads back. Axes count x, y, z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Symbol {
    Param(ParamId),
    /// A loop of generated code, by its depth in the host's code or in a thread's code.
    Loop(u32),
    /// The value of a schedule dimension above a kernel.
    Host(u32),
    /// A loop counter of the user's.
    Counter(VarId),
    /// The iteration that a thread works on.
    Point(u32),
    /// The first iteration of a block's tile.
    Origin(u32),
    /// The last iteration that a launch is to run.
    Last(u32),
    /// The first iteration of the part of a sequential loop whose data is in shared memory.
    Chunk,
    /// A subscript of the element being copied.
    Cell(u32),
    /// Of the general code of the choice around it.
    Figure(Figure),
    /// What the host has last read back from the device.
    ReadBack,
    /// The first iteration of the piece or strip that has the use of the scratch arrays.
    PieceStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Rounds down; the divisor is positive.
    Floor,
    /// These two round towards zero.
    Div,
    Rem,
    Min,
    Max,
    Eq,
    Le,
    Lt,
    And,
    Or,
}

impl Binary {
    pub(crate) fn apply(self, x: i128, y: i128) -> Option<i128> {
        match self {
            Self::Add => x.checked_add(y),
            Self::Sub => x.checked_sub(y),
            Self::Mul => x.checked_mul(y),
            Self::Floor => x.checked_div_euclid(y),
            Self::Div => x.checked_div(y),
            Self::Rem => x.checked_rem(y),
            Self::Min => Some(x.min(y)),
            Self::Max => Some(x.max(y)),
            Self::Eq => Some((x == y).into()),
            Self::Le => Some((x <= y).into()),
            Self::Lt => Some((x < y).into()),
            Self::And => Some((x != 0 && y != 0).into()),
            Self::Or => Some((x != 0 || y != 0).into()),
        }
    }
}

impl<S: Copy + Eq> Formula<S> {
    pub const TRUE: Self = Self::Const(1);

    /// Folds what is plainly constant.
    pub fn binary(op: Binary, left: impl Into<Self>, right: impl Into<Self>) -> Self {
        use Binary::*;
        match (op, left.into(), right.into()) {
            (_, Self::Const(x), Self::Const(y)) if op.apply(x, y).is_some() => Self::Const(op.apply(x, y).unwrap_or(0)),
            (Add | Sub | Or, only, Self::Const(0))
            | (Add | Or, Self::Const(0), only)
            | (Mul | Floor | Div | And, only, Self::Const(1))
            | (Mul | And, Self::Const(1), only) => only,
            (Mul | And, Self::Const(0), _) | (Mul | And, _, Self::Const(0)) => Self::Const(0),
            (Or, Self::Const(1), _) | (Or, _, Self::Const(1)) => Self::TRUE,
            (Min | Max | And | Or, left, right) if left == right => left,
            (Add, left, Self::Const(y @ -0xffff_ffff..0)) => Self::Binary(Sub, left.into(), Self::Const(-y).into()),
            (_, left, right) => Self::Binary(op, left.into(), right.into()),
        }
    }

    pub fn select(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition {
            Self::Const(0) => otherwise,
            Self::Const(_) => then,
            _ if then == otherwise => then,
            _ => Self::Select(condition.into(), then.into(), otherwise.into()),
        }
    }

    pub fn at_most(self, other: impl Into<Self>) -> Self {
        Self::binary(Binary::Le, self, other)
    }

    pub fn and(self, other: Self) -> Self {
        Self::binary(Binary::And, self, other)
    }

    /// The least multiple of `unit` that is not below it.
    pub fn next_multiple_of(self, unit: u32) -> Self {
        self.div_ceil(i128::from(unit)) * i128::from(unit)
    }

    /// The absolute value.
    pub fn magnitude(self) -> Self {
        Self::binary(Binary::Max, self.clone(), Self::Const(0) - self)
    }

    /// The quotient, rounded up. The divisor is positive.
    pub fn div_ceil(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        Self::binary(Binary::Floor, self + divisor.clone() - 1, divisor)
    }

    /// True unless `self` is true and `other` is not.
    pub fn implies(self, other: Self) -> Self {
        Self::select(self, other, Self::TRUE)
    }

    /// `None` if a value is unknown or leaves 128 bits.
    pub fn evaluate(&self, value_of: &impl Fn(S) -> Option<i128>) -> Option<i128> {
        match self {
            Self::Const(value) => Some(*value),
            Self::Symbol(symbol) => value_of(*symbol),
            Self::Binary(op, left, right) => op.apply(left.evaluate(value_of)?, right.evaluate(value_of)?),
            Self::Select(condition, then, otherwise) => {
                if condition.evaluate(value_of)? != 0 { then } else { otherwise }.evaluate(value_of)
            }
        }
    }

    pub fn for_each_symbol(&self, visit: &mut dyn FnMut(S)) {
        match self {
            Self::Const(_) => {}
            Self::Symbol(symbol) => visit(*symbol),
            Self::Binary(_, left, right) => [left, right].iter().for_each(|part| part.for_each_symbol(visit)),
            Self::Select(first, second, third) => {
                [first, second, third].iter().for_each(|part| part.for_each_symbol(visit))
            }
        }
    }

    pub fn mentions(&self, test: impl Fn(S) -> bool) -> bool {
        let mut found = false;
        self.for_each_symbol(&mut |symbol| found |= test(symbol));
        found
    }

    /// The coefficient of a symbol, if the expression is linear in it.
    pub(crate) fn slope(&self, of: S) -> Option<i128> {
        match self {
            _ if !self.mentions(|symbol| symbol == of) => Some(0),
            Self::Symbol(_) => Some(1),
            Self::Binary(Binary::Add, left, right) => Some(left.slope(of)? + right.slope(of)?),
            Self::Binary(Binary::Sub, left, right) => Some(left.slope(of)? - right.slope(of)?),
            Self::Binary(Binary::Mul, left, right) => match (&**left, &**right) {
                (Self::Const(factor), other) | (other, Self::Const(factor)) => Some(factor * other.slope(of)?),
                _ => None,
            },
            _ => None,
        }
    }

    /// Puts what `replacement` gives in the place of symbols.
    pub fn substituted(&self, replacement: &dyn Fn(S) -> Option<Self>) -> Self {
        self.map(&mut |symbol| replacement(symbol).unwrap_or(Self::Symbol(symbol)))
    }

    /// Puts a formula over another kind of symbol in the place of each symbol.
    pub(crate) fn map<T: Copy + Eq>(&self, replacement: &mut dyn FnMut(S) -> Formula<T>) -> Formula<T> {
        match self {
            Self::Const(value) => Formula::Const(*value),
            Self::Symbol(symbol) => replacement(*symbol),
            Self::Binary(op, left, right) => Formula::binary(*op, left.map(replacement), right.map(replacement)),
            Self::Select(condition, then, otherwise) => {
                Formula::select(condition.map(replacement), then.map(replacement), otherwise.map(replacement))
            }
        }
    }

    pub(crate) fn for_each_operation(&self, visit: &mut dyn FnMut(Binary)) {
        match self {
            Self::Const(_) | Self::Symbol(_) => {}
            Self::Binary(op, left, right) => {
                visit(*op);
                [left, right].iter().for_each(|part| part.for_each_operation(visit));
            }
            Self::Select(first, second, third) => {
                [first, second, third].iter().for_each(|part| part.for_each_operation(visit))
            }
        }
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => {$(
        impl<S: Copy + Eq, Other: Into<Formula<S>>> std::ops::$op<Other> for Formula<S> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                Self::binary(Binary::$op, self, other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

impl<S> From<i128> for Formula<S> {
    fn from(value: i128) -> Self {
        Self::Const(value)
    }
}

impl From<Symbol> for Expr {
    fn from(symbol: Symbol) -> Self {
        Self::Symbol(symbol)
    }
}

impl From<ParamId> for Expr {
    fn from(param: ParamId) -> Self {
        Symbol::Param(param).into()
    }
}

impl From<Figure> for Expr {
    fn from(figure: Figure) -> Self {
        Symbol::Figure(figure).into()
    }
}

impl From<&Atom> for Expr {
    fn from(atom: &Atom) -> Self {
        match atom {
            Atom::Counter(counter) => Symbol::Counter(*counter).into(),
            Atom::Param(param) => (*param).into(),
            Atom::Floor(dividend, divisor) => Self::binary(Binary::Floor, dividend, *divisor),
            Atom::Min(first, second) => Self::binary(Binary::Min, first, second),
            Atom::Max(first, second) => Self::binary(Binary::Max, first, second),
            Atom::Quotient(dividend, divisor) => Self::binary(Binary::Div, dividend, divisor),
        }
    }
}

impl From<&Poly> for Expr {
    fn from(poly: &Poly) -> Self {
        let (varying, constant) = poly.partition(|monomial, _| !monomial.is_empty());
        let (positive, negative) = varying.partition(|_, coefficient| coefficient > 0);
        let product = |(monomial, coefficient): (&Vec<Atom>, i128)| {
            monomial.iter().fold(Self::Const(coefficient.abs()), |product, atom| product * atom)
        };
        let sum = positive.terms().map(product).fold(Self::Const(0), |sum, term| sum + term);
        let (constant, negative) = (constant.constant_term(), negative.terms().map(product));
        if positive.is_zero() {
            negative.fold(constant.into(), |rest, term| rest - term)
        } else {
            negative.fold(sum, |rest, term| rest - term) + constant
        }
    }
}

impl From<&Condition> for Expr {
    fn from(condition: &Condition) -> Self {
        match condition {
            Condition::NonNegative(poly) => {
                let (positive, negative) = poly.partition(|_, coefficient| coefficient > 0);
                Self::from(&-negative).at_most(&positive)
            }
            Condition::All(parts) => parts.iter().fold(Self::TRUE, |all, part| all.and(part.into())),
            Condition::Any(parts) => parts.iter().fold(Self::Const(0), |any, part| Self::binary(Binary::Or, any, part)),
        }
    }
}

impl Symbol {
    /// Reads what `Display` writes.
    pub(crate) fn named(name: &str) -> Option<Self> {
        if let Some(axis) = name.strip_prefix("last") {
            return axis.parse().ok().map(Self::Last);
        }
        let number = name.get(1..)?.parse::<u32>().ok();
        Some(match name.get(..1)? {
            "p" => Self::Param(ParamId::from_raw(number?)),
            "c" => Self::Loop(number?),
            "h" => Self::Host(number?),
            "i" => Self::Counter(VarId::from_raw(number?)),
            "t" => Self::Point(number?),
            "o" => Self::Origin(number?),
            "k" => Self::Chunk,
            "e" => Self::Cell(number?),
            _ => return None,
        })
    }
}

/// The name in isl's objects.
impl fmt::Display for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Param(param) => write!(out, "p{}", param.raw()),
            Self::Loop(depth) => write!(out, "c{depth}"),
            Self::Host(depth) => write!(out, "h{depth}"),
            Self::Counter(counter) => write!(out, "i{}", counter.raw()),
            Self::Point(axis) => write!(out, "t{axis}"),
            Self::Origin(axis) => write!(out, "o{axis}"),
            Self::Last(axis) => write!(out, "last{axis}"),
            Self::Chunk => out.write_str("k"),
            Self::Cell(dim) => write!(out, "e{dim}"),
            Self::Figure(figure) => write!(out, "{figure:?}"),
            Self::ReadBack => out.write_str("ReadBack"),
            Self::PieceStart => out.write_str("PieceStart"),
        }
    }
}

/// isl's syntax, for an affine expression or a condition on such.
impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (op, left, right) = match self {
            Self::Const(value) => return write!(out, "{value}"),
            Self::Symbol(symbol) => return write!(out, "{symbol}"),
            Self::Select(condition, then, otherwise) => return write!(out, "({condition} ? {then} : {otherwise})"),
            Self::Binary(op, left, right) => (op, left, right),
        };
        let sign = match op {
            Binary::Floor => return write!(out, "floor(({left})/{right})"),
            Binary::Min => return write!(out, "min({left}, {right})"),
            Binary::Max => return write!(out, "max({left}, {right})"),
            Binary::Mul if matches!(**right, Self::Const(_)) => return write!(out, "{right}*({left})"),
            Binary::Mul => return write!(out, "{left}*({right})"),
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Div => "/",
            Binary::Rem => "%",
            Binary::Eq => "=",
            Binary::Le => "<=",
            Binary::Lt => "<",
            Binary::And => "and",
            Binary::Or => "or",
        };
        write!(out, "({left} {sign} {right})")
    }
}
