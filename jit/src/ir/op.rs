//! Primitive operations, and what Rust computes for each.

use super::{Const, Scalar};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Operands have the type of the result unless said. Where Rust may panic, an instruction's `checked` chooses
/// between failing and the wrapping result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Op {
    Copy,
    Add,
    Sub,
    Mul,
    Neg,
    /// Unchecked only where it is proved not to fail.
    Div,
    Rem,
    /// The amount is any integer.
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Not,
    Eq,
    Ne,
    Lt,
    Le,
    /// For floats, a NaN gives way to the other operand.
    Min,
    Max,
    /// `if first { second } else { third }`, with all three computed.
    Select,
    /// `as`, from any type. Checked, it is between integers and fails unless it keeps the value.
    Cast,
    /// The same bits, from any type of that width.
    Bitcast,
    /// Whether the operation on two integers overflows.
    AddOverflows,
    SubOverflows,
    MulOverflows,
    /// These three take any integer and give a `u32`.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    MulAdd,
    /// The exponent is an `i32`.
    Powi,
    Math(Math),
}

macro_rules! math_functions {
    ($($variant:ident: $method:ident($($second:ident)?) = $c_name:literal,)*) => {
        /// A function of one or two floats.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Math {
            $($variant,)*
        }

        impl Math {
            /// The function behind a method of `f32` and `f64`, and its number of operands.
            pub fn of_method(name: &str) -> Option<(Self, usize)> {
                match name {
                    $(stringify!($method) => Some((Self::$variant, Self::$variant.arity())),)*
                    _ => None,
                }
            }

            fn arity(self) -> usize {
                match self {
                    $(Self::$variant => ["self" $(, stringify!($second))?].len(),)*
                }
            }

            fn method(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($method),)*
                }
            }

            /// The name in C for `double`.
            pub fn c_name(self) -> &'static str {
                match self {
                    $(Self::$variant => $c_name,)*
                }
            }

            fn of_f32(self, x: f32, y: f32) -> f32 {
                match self {
                    $(Self::$variant => x.$method($({ let $second = y; $second })?),)*
                }
            }

            fn of_f64(self, x: f64, y: f64) -> f64 {
                match self {
                    $(Self::$variant => x.$method($({ let $second = y; $second })?),)*
                }
            }
        }
    };
}

math_functions! {
    Abs: abs() = "fabs",
    Sqrt: sqrt() = "sqrt",
    Floor: floor() = "floor",
    Ceil: ceil() = "ceil",
    Trunc: trunc() = "trunc",
    Round: round() = "round",
    RoundTiesEven: round_ties_even() = "rint",
    Copysign: copysign(sign) = "copysign",
    Exp: exp() = "exp",
    Exp2: exp2() = "exp2",
    ExpM1: exp_m1() = "expm1",
    Ln: ln() = "log",
    Ln1p: ln_1p() = "log1p",
    Log2: log2() = "log2",
    Log10: log10() = "log10",
    Powf: powf(exponent) = "pow",
    Cbrt: cbrt() = "cbrt",
    Hypot: hypot(other) = "hypot",
    Sin: sin() = "sin",
    Cos: cos() = "cos",
    Tan: tan() = "tan",
    Asin: asin() = "asin",
    Acos: acos() = "acos",
    Atan: atan() = "atan",
    Atan2: atan2(other) = "atan2",
    Sinh: sinh() = "sinh",
    Cosh: cosh() = "cosh",
    Tanh: tanh() = "tanh",
}

/// The operations on floats, once for each width.
macro_rules! float_result {
    ($op:expr, $args:expr, $read:path, $math:path) => {{
        let arg = |at: usize| $args.get(at).map_or(0.0, |&value| $read(value));
        let (x, y) = (arg(0), arg(1));
        Some(match $op {
            Op::Add => (x + y).into(),
            Op::Sub => (x - y).into(),
            Op::Mul => (x * y).into(),
            Op::Div => (x / y).into(),
            Op::Rem => (x % y).into(),
            Op::Neg => (-x).into(),
            Op::Eq => (x == y).into(),
            Op::Ne => (x != y).into(),
            Op::Lt => (x < y).into(),
            Op::Le => (x <= y).into(),
            Op::Min => (if x.is_nan() || y < x { y } else { x }).into(),
            Op::Max => (if x.is_nan() || y > x { y } else { x }).into(),
            Op::MulAdd => x.mul_add(y, arg(2)).into(),
            Op::Powi => x.powi($args.get(1)?.as_integer() as i32).into(),
            Op::Math(function) => $math(function, x, y).into(),
            _ => return None,
        })
    }};
}

/// The name of each operation in the IRs' text forms.
macro_rules! names {
    ($($variant:ident = $name:literal,)*) => {
        impl Op {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => Math::of_method(name).map(|(function, _)| Self::Math(function)),
                }
            }
        }

        impl fmt::Display for Op {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(match self {
                    $(Self::$variant => $name,)*
                    Self::Math(function) => function.method(),
                })
            }
        }
    };
}

names! {
    Copy = "copy",
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    Neg = "neg",
    Div = "div",
    Rem = "rem",
    Shl = "shl",
    Shr = "shr",
    And = "and",
    Or = "or",
    Xor = "xor",
    Not = "not",
    Eq = "eq",
    Ne = "ne",
    Lt = "lt",
    Le = "le",
    Min = "min",
    Max = "max",
    Select = "select",
    Cast = "cast",
    Bitcast = "bitcast",
    AddOverflows = "add_overflows",
    SubOverflows = "sub_overflows",
    MulOverflows = "mul_overflows",
    CountOnes = "count_ones",
    LeadingZeros = "leading_zeros",
    TrailingZeros = "trailing_zeros",
    ReverseBits = "reverse_bits",
    MulAdd = "mul_add",
    Powi = "powi",
}

impl Op {
    /// Whether the operation makes a `result` of operands with these types.
    pub fn accepts(self, operands: &[Scalar], result: Scalar) -> bool {
        use Op::*;
        let is_uniform = operands.iter().all(|&ty| ty == result);
        let is_number = result != Scalar::Bool;
        match (self, operands) {
            (Copy, [_]) | (Min | Max, [_, _]) => is_uniform,
            (Neg, [_]) | (Add | Sub | Mul | Div | Rem, [_, _]) => is_uniform && is_number,
            (Not, [_]) | (And | Or | Xor, [_, _]) => is_uniform && !result.is_float(),
            (ReverseBits, [_]) => is_uniform && result.is_integer(),
            (MulAdd, [_, _, _]) => is_uniform && result.is_float(),
            (Math(function), _) => is_uniform && result.is_float() && operands.len() == function.arity(),
            (Shl | Shr, &[value, amount]) => value == result && value.is_integer() && amount.is_integer(),
            (Powi, &[base, Scalar::I32]) => base == result && base.is_float(),
            (Eq | Ne | Lt | Le, [first, second]) => first == second && result == Scalar::Bool,
            (AddOverflows | SubOverflows | MulOverflows, [first, second]) => {
                first == second && first.is_integer() && result == Scalar::Bool
            }
            (Select, &[Scalar::Bool, first, second]) => first == result && second == result,
            (CountOnes | LeadingZeros | TrailingZeros, [value]) => value.is_integer() && result == Scalar::U32,
            (Cast, [_]) => true,
            (Bitcast, [value]) => value.bytes() == result.bytes(),
            _ => false,
        }
    }

    /// Whether the operation has a checked form, given the types of its first operand and its result.
    pub fn can_be_checked(self, operand: Scalar, result: Scalar) -> bool {
        self.may_panic(result) || (self == Self::Cast && operand.is_integer() && result.is_integer())
    }

    /// Whether Rust may panic in this operation on operands of type `ty`.
    pub fn may_panic(self, ty: Scalar) -> bool {
        use Op::*;
        ty.is_integer() && matches!(self, Add | Sub | Mul | Neg | Div | Rem | Shl | Shr)
    }

    /// Whether, when checked, it fails rather than wrap. A shift checks only its amount, and may still lose bits.
    pub fn fails_on_overflow(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Neg | Self::Cast)
    }

    /// The result, of type `ty`, or `None` where the operation fails.
    pub fn evaluate(self, args: &[Const], ty: Scalar, checked: bool) -> Option<Const> {
        let first = *args.first()?;
        match self {
            Self::Copy => Some(first),
            Self::Select => args.get(if first.bits() != 0 { 1 } else { 2 }).copied(),
            Self::Cast => (!checked || ty.holds(first.as_integer())).then(|| cast(first, ty)),
            Self::Bitcast => Some(Const::from_bits(ty, first.bits())),
            _ if first.ty == Scalar::F32 => float_result!(self, args, Const::as_f32, Math::of_f32),
            _ if first.ty == Scalar::F64 => float_result!(self, args, Const::as_f64, Math::of_f64),
            _ => self.integer_result(first, args.get(1).map_or(0, |second| second.as_integer()), ty, checked),
        }
    }

    fn integer_result(self, first: Const, y: i128, ty: Scalar, checked: bool) -> Option<Const> {
        let (x, bits) = (first.as_integer(), first.ty.bits());
        let fitted = |exact: i128| (!checked || ty.holds(exact)).then_some(exact);
        let amount = || (!checked || (0..bits.into()).contains(&y)).then_some(y as u32 % bits);
        let quotient = || x.checked_div(y).filter(|&quotient| ty.holds(quotient));
        let value = match self {
            Self::Add => fitted(x + y)?,
            Self::Sub => fitted(x - y)?,
            Self::Mul => fitted(x.saturating_mul(y)).and(Some(x.wrapping_mul(y)))?,
            Self::Neg => fitted(-x)?,
            Self::Div => quotient()?,
            Self::Rem => x - quotient()? * y,
            Self::Shl => x.wrapping_shl(amount()?),
            Self::Shr => x >> amount()?,
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::Not if ty == Scalar::Bool => x ^ 1,
            Self::Not => !x,
            Self::Eq => (x == y).into(),
            Self::Ne => (x != y).into(),
            Self::Lt => (x < y).into(),
            Self::Le => (x <= y).into(),
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::AddOverflows => (!first.ty.holds(x + y)).into(),
            Self::SubOverflows => (!first.ty.holds(x - y)).into(),
            Self::MulOverflows => (!first.ty.holds(x.saturating_mul(y))).into(),
            Self::CountOnes => first.bits().count_ones().into(),
            Self::LeadingZeros => (first.bits().leading_zeros() - (64 - bits)).into(),
            Self::TrailingZeros => first.bits().trailing_zeros().min(bits).into(),
            Self::ReverseBits => (first.bits().reverse_bits() >> (64 - bits)).into(),
            _ => return None,
        };
        Some(Const::integer(ty, value))
    }
}

fn cast(value: Const, to: Scalar) -> Const {
    match (value.ty.is_float(), to) {
        (true, Scalar::F32) => (value.as_f64() as f32).into(),
        (true, Scalar::F64) => value.as_f64().into(),
        (true, _) => Const::integer(to, (value.as_f64() as i128).clamp(to.least(), to.greatest())),
        (false, Scalar::F32) => (value.as_integer() as f32).into(),
        (false, Scalar::F64) => (value.as_integer() as f64).into(),
        (false, _) => Const::integer(to, value.as_integer()),
    }
}
