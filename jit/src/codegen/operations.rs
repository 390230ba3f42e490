//! Rust's operations in C, whose own differ on overflow, shifts, casts and NaN.

use crate::ir::{Const, Math, Op, Scalar};
use std::collections::BTreeSet;

/// The small functions that a source needs, each defined before its first use.
#[derive(Default)]
pub struct Helpers {
    names: BTreeSet<String>,
    pub text: String,
    /// The source is for a compiler that vectorises, which it does not across a widening product.
    pub avoids_wide_products: bool,
    /// Operands of sums must be marked, since the compiler's flags do not keep it from fusing them.
    pub marks_terms: bool,
    /// The source is for NVIDIA's compilers, and takes the marks of `guards`.
    pub marks_hazards: bool,
    pub(super) marks: usize,
}

pub const TYPES: &str = "typedef signed char i8;\ntypedef short i16;\ntypedef int i32;\ntypedef long long i64;\n\
    typedef unsigned char u8;\ntypedef unsigned short u16;\ntypedef unsigned u32;\ntypedef unsigned long long u64;\n\
    typedef float f32;\ntypedef double f64;\n";

/// NVRTC 13.0 moves a sign extension into arithmetic that wraps, which is wrong where it does. It cannot see into this.
const WIDENED: &str = "#ifdef __CUDACC__
i64 wide;
asm(\"cvt.s64.s32 %0, %1;\" : \"=l\"(wide) : \"r\"(x));
return wide;
#else
return x;
#endif";

/// Squares and multiplies in the order that Rust's `powi` does.
const POWER: &str = "for (u32 n = y < 0 ? 0 - (u32)y : y; n != 0; n >>= 1, x *= x) if (n & 1) r *= x;
return y < 0 ? 1 / r : r;";

pub fn constant(value: Const) -> String {
    let (ty, number) = (value.ty, value.as_integer());
    let is_ordinary =
        if ty == Scalar::F32 { value.as_f32().is_normal() } else { value.as_f64().is_normal() } || value.bits() == 0;
    match ty {
        Scalar::Bool => value.to_string(),
        Scalar::F32 if is_ordinary => format!("{value}f"),
        Scalar::F64 if is_ordinary => value.to_string(),
        Scalar::F32 | Scalar::F64 => from_bits(ty, &format!("{:#x}ull", value.bits())),
        Scalar::I32 if number >= 0 => value.to_string(),
        Scalar::U32 => format!("{value}u"),
        Scalar::U64 => format!("{value}ull"),
        _ if number.abs() <= i32::MAX.into() => format!("({ty}){value}"),
        _ => format!("({ty}){:#x}ull", value.bits()),
    }
}

pub fn from_bits(ty: Scalar, bits: &str) -> String {
    match ty {
        Scalar::F32 => format!("__uint_as_float((u32){bits})"),
        Scalar::F64 => format!("__longlong_as_double((i64){bits})"),
        _ => format!("({ty}){bits}"),
    }
}

fn to_bits(ty: Scalar, value: &str) -> String {
    match ty {
        Scalar::F32 => format!("__float_as_uint({value})"),
        Scalar::F64 => format!("(u64)__double_as_longlong({value})"),
        _ => format!("({}){value}", ty.unsigned()),
    }
}

/// The type in which C computes on `ty` without undefined overflow.
fn wrapping(ty: Scalar) -> Scalar {
    if ty.bits() == 64 { Scalar::U64 } else { Scalar::U32 }
}

fn sign(op: Op) -> &'static str {
    match op {
        Op::Add | Op::AddOverflows => "+",
        Op::Sub | Op::SubOverflows => "-",
        Op::Mul | Op::MulOverflows => "*",
        Op::Div => "/",
        Op::Rem => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Eq => "==",
        Op::Ne => "!=",
        Op::Lt => "<",
        _ => "<=",
    }
}

impl Helpers {
    /// Defines `result name(parameters) { body }` unless it is there, and returns the name.
    pub fn define(&mut self, result: impl std::fmt::Display, name: String, parameters: &str, body: &str) -> String {
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        self.include(&name, &format!("\nHELPER {result} {name}({parameters}) {{\n{body}}}\n"));
        name
    }

    /// Adds the text that defines `name`, unless it is there.
    pub fn include(&mut self, name: &str, definition: &str) {
        if self.names.insert(name.into()) {
            self.text += definition;
        }
    }

    /// An expression of type `ty` that names each operand once. A checked one sets the variable `failed`.
    pub fn operation(&mut self, op: Op, args: &[(String, Scalar)], ty: Scalar, checked: bool) -> String {
        let (names, types): (Vec<&str>, Vec<Scalar>) = args.iter().map(|(name, ty)| (name.as_str(), *ty)).unzip();
        let list = names.iter().map(|name| super::writer::bare(name)).collect::<Vec<_>>().join(", ");
        if checked {
            return format!("{}({list}, &failed)", self.checked(op, &types, ty));
        }
        let value =
            self.inline(op, &names, &types, ty).unwrap_or_else(|| format!("{}({list})", self.function(op, &types, ty)));
        // As in `x * -1`, `x / -2`, `!x + 1` and `(x - 1) ^ -1`.
        let may_negate = matches!(op, Op::Neg | Op::Sub | Op::Mul | Op::Div | Op::Not | Op::Xor);
        // NVRTC writes `x + y == 0` as `x == -y`, which is a hazard in 16 bits.
        let may_negate = may_negate || (op == Op::Add && ty.bits() <= 16);
        if may_negate && ty.is_integer() { self.marked_as_negation(value, ty) } else { value }
    }

    fn inline(&mut self, op: Op, args: &[&str], types: &[Scalar], ty: Scalar) -> Option<String> {
        let (x, y, from) = (args[0], args.get(1).copied().unwrap_or_default(), types[0]);
        let (wide, bits) = (wrapping(from), from.bits());
        let math = |name: &str| format!("{name}{}({})", if from == Scalar::F32 { "f" } else { "" }, args.join(", "));
        let sign_bit = format!("{:#x}{}", 1_u64 << (bits - 1), if bits == 64 { "ull" } else { "u" });
        Some(match op {
            Op::Copy => x.into(),
            Op::Eq | Op::Ne => format!("({x} {} {y})", sign(op)),
            Op::Lt | Op::Le => format!("({} {} {y})", self.marked_as_compared(x, from), sign(op)),
            Op::Add | Op::Sub if ty.is_float() && self.marks_terms => format!("(TERM({x}) {} TERM({y}))", sign(op)),
            Op::Add | Op::Sub | Op::Mul | Op::Div if ty.is_float() || ty == wide => format!("({x} {} {y})", sign(op)),
            Op::Add | Op::Sub | Op::Mul => format!("({ty})(({wide}){x} {} ({wide}){y})", sign(op)),
            Op::Rem if ty.is_float() => math("fmod"),
            Op::Div | Op::Rem | Op::And | Op::Or | Op::Xor => format!("({ty})({x} {} {y})", sign(op)),
            Op::Neg if ty.is_float() => from_bits(ty, &format!("({} ^ {sign_bit})", to_bits(ty, x))),
            Op::Math(Math::Abs) => from_bits(ty, &format!("({} & ~{sign_bit})", to_bits(ty, x))),
            Op::Neg => format!("({ty})(0 - ({wide}){x})"),
            Op::Not if ty == Scalar::Bool => format!("!{x}"),
            Op::Not => format!("({ty})~{x}"),
            Op::Shl => format!("({ty})(({wide}){x} << ({y} & {}))", bits - 1),
            Op::Shr => format!("({ty})({x} >> ({y} & {}))", bits - 1),
            Op::Cast if from.is_signed() && bits < 64 && ty.is_integer() && ty.bits() == 64 => {
                format!("({ty}){}({x})", self.define(Scalar::I64, "widened".into(), "i32 x", WIDENED))
            }
            Op::Cast if !from.is_float() || ty.is_float() => format!("({ty}){x}"),
            Op::Bitcast => from_bits(ty, &to_bits(from, x)),
            Op::CountOnes => format!("(u32)__popcll({})", to_bits(from, x)),
            Op::LeadingZeros => format!("(u32)(__clzll({}) - {})", to_bits(from, x), 64 - bits),
            Op::ReverseBits => format!("({ty})(__brevll({}) >> {})", to_bits(from, x), 64 - bits),
            Op::MulAdd => math("fma"),
            Op::Math(function) => math(function.c_name()),
            _ => return None,
        })
    }

    /// For the operations that name an operand twice.
    fn function(&mut self, op: Op, types: &[Scalar], ty: Scalar) -> String {
        let from = types[0];
        let mut wrapped = format!("({from})(({0})x {1} ({0})y)", wrapping(from), sign(op));
        if matches!(op, Op::AddOverflows | Op::SubOverflows | Op::MulOverflows) {
            wrapped = self.marked_as_negation(wrapped, from);
        }
        let wrapped = format!("const {from} r = {wrapped};\n");
        let body = match op {
            Op::Select => "return x ? y : z;".into(),
            Op::Min if ty.is_float() => format!("return x != x || {} < x ? y : x;", self.marked_as_compared("y", ty)),
            Op::Max if ty.is_float() => format!("return x != x || {} > x ? y : x;", self.marked_as_compared("y", ty)),
            Op::Min => "return y < x ? y : x;".into(),
            Op::Max => "return y > x ? y : x;".into(),
            Op::Cast => saturating_cast(from, ty),
            Op::TrailingZeros => format!("return __popcll(({0})(~({0})x & (({0})x - 1u)));", from.unsigned()),
            Op::AddOverflows if from.is_signed() => wrapped + "return ((x ^ r) & (y ^ r)) < 0;",
            Op::AddOverflows => wrapped + "return r < x;",
            Op::SubOverflows if from.is_signed() => wrapped + "return ((x ^ y) & (x ^ r)) < 0;",
            Op::SubOverflows => "return x < y;".into(),
            Op::MulOverflows if from == Scalar::U64 => "return __umul64hi(x, y) != 0;".into(),
            Op::MulOverflows if from == Scalar::I64 => wrapped + "return __mul64hi(x, y) != r >> 63;",
            // A product that wraps is out by 2^32 or more, and rounding comes nowhere near that.
            Op::MulOverflows if self.avoids_wide_products => {
                let limit = if from.bits() == 32 { "0x1p30f" } else { "0x1p7f" };
                wrapped + &format!("return fabsf((f32)x * (f32)y - (f32)r) > {limit};")
            }
            Op::MulOverflows => {
                wrapped + &format!("return ({0})x * ({0})y != ({0})r;", if from.is_signed() { "i64" } else { "u64" })
            }
            _ => format!("{ty} r = 1;\n{POWER}"),
        };
        self.define(ty, name_of(op, types, ty), &parameters(types), &body)
    }

    fn checked(&mut self, op: Op, types: &[Scalar], ty: Scalar) -> String {
        let args: Vec<(String, Scalar)> = ["x", "y"].into_iter().map(String::from).zip(types.iter().copied()).collect();
        let (from, least) = (types[0], constant(Const::integer(ty, ty.least())));
        let fails = match op {
            Op::Add => self.operation(Op::AddOverflows, &args, Scalar::Bool, false),
            Op::Sub => self.operation(Op::SubOverflows, &args, Scalar::Bool, false),
            Op::Mul => self.operation(Op::MulOverflows, &args, Scalar::Bool, false),
            Op::Neg => format!("x {} {least}", if ty.is_signed() { "==" } else { "!=" }),
            Op::Div | Op::Rem if ty.is_signed() => format!("y == 0 || (y == -1 && x == {least})"),
            Op::Div | Op::Rem => "y == 0".into(),
            Op::Cast => format!("({from})({ty})x != x || (x < 0) != (({ty})x < 0)"),
            _ => format!("(u64)y >= {}", ty.bits()),
        };
        let result = self.operation(op, &args, ty, false);
        let result = if matches!(op, Op::Div | Op::Rem) { format!("fails ? 0 : {result}") } else { result };
        let body = format!("const bool fails = {fails};\n*failed |= fails;\nreturn {result};");
        self.define(
            ty,
            format!("checked_{}", name_of(op, types, ty)),
            &format!("{}, verdict* failed", parameters(types)),
            &body,
        )
    }
}

fn saturating_cast(from: Scalar, to: Scalar) -> String {
    let source = if from == Scalar::F32 { "float" } else { "double" };
    let via = match to {
        Scalar::U64 => "ull",
        Scalar::I64 => "ll",
        Scalar::U32 => "uint",
        _ => "int",
    };
    let converted = format!("__{source}2{via}_rz(x)");
    let clamped =
        if to.bits() < 32 { format!("min(max({converted}, {}), {})", to.least(), to.greatest()) } else { converted };
    format!("return x != x ? 0 : {clamped};")
}

fn name_of(op: Op, types: &[Scalar], ty: Scalar) -> String {
    let mut all: Vec<String> = types.iter().chain([&ty]).map(Scalar::to_string).collect();
    all.dedup();
    format!("{}_{}", format!("{op:?}").to_lowercase(), all.join("_"))
}

fn parameters(types: &[Scalar]) -> String {
    types.iter().zip(["x", "y", "z"]).map(|(ty, name)| format!("{ty} {name}")).collect::<Vec<_>>().join(", ")
}
