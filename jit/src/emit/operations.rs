//! Rust's operations in C, whose own differ on overflow, shifts, casts and NaN.

use super::dialect::{Dialect, Words};
use super::helpers::Helpers;
use crate::ir::{Const, Math, Op, Scalar};
use crate::kir::Text;
use crate::text::list;

/// Squares and multiplies in the order that Rust's `powi` does.
const POWER: &str = "for (u32 n = y < 0 ? 0 - (u32)y : y; n != 0; n >>= 1, x *= x) if (n & 1) r *= x;
return y < 0 ? 1 / r : r;";

pub struct Operations<'a> {
    pub dialect: &'a dyn Dialect,
    pub helpers: &'a mut Helpers,
}

/// An operation, with the types of its operands and of its result.
#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub op: Op,
    pub operands: &'a [Scalar],
    pub result: Scalar,
}

impl Operations<'_> {
    pub fn constant(&self, value: Const) -> Text {
        let (ty, number) = (value.ty, value.as_integer());
        let is_normal = if ty == Scalar::F32 { value.as_f32().is_normal() } else { value.as_f64().is_normal() };
        let suffix = self.dialect.words().long_suffix;
        let bits = Text::atom(format!("{:#x}{suffix}", value.bits()));
        Text::atom(match ty {
            Scalar::F32 | Scalar::F64 if !is_normal && value.bits() != 0 => {
                let is_negative_zero = value.bits() == 1 << (ty.bits() - 1);
                let bits = if is_negative_zero { self.dialect.negative_zero(bits) } else { bits };
                return from_bits(self.dialect.words(), ty, &bits);
            }
            Scalar::Bool | Scalar::F64 => value.to_string(),
            Scalar::F32 => format!("{value}f"),
            Scalar::I32 if number >= 0 => value.to_string(),
            Scalar::U32 => format!("{value}u"),
            Scalar::U64 => format!("{value}{suffix}"),
            _ if number.abs() <= i32::MAX.into() => format!("({ty}){value}"),
            _ => format!("({ty}){bits}"),
        })
    }

    /// An expression that names each operand once.
    pub fn wrapping(&mut self, typed: Typed<'_>, args: Vec<Text>) -> Text {
        let Typed { op, result: ty, .. } = typed;
        // As in `x * -1`, `x / -2`, `!x + 1` and `(x - 1) ^ -1`. NVRTC also writes `x + y == 0` as `x == -y`.
        let may_negate = matches!(op, Op::Neg | Op::Sub | Op::Mul | Op::Div | Op::Not | Op::Xor)
            || (op == Op::Add && ty.bits() <= 16);
        match in_a_wider_type(typed, &args) {
            Some(value) if may_negate && ty.is_integer() => self.dialect.maybe_negation(self.helpers, ty, value),
            Some(value) if op == Op::Rem => {
                Text::atom(format!("({ty}){}", self.dialect.remainder(self.helpers, computed_in(ty), value)))
            }
            Some(value) => Text::atom(format!("({ty}){value}")),
            None => self.inline(typed, &args).unwrap_or_else(|| call(&self.function(typed), args)),
        }
    }

    /// A call that also sets `failed`.
    pub fn checked(&mut self, typed: Typed<'_>, mut args: Vec<Text>, failed: &str) -> Text {
        let Typed { op, operands, result: ty } = typed;
        let names = || ["x", "y"][..operands.len()].iter().copied().map(Text::atom).collect();
        let mut overflows = |op| self.wrapping(Typed { op, operands, result: Scalar::Bool }, names()).whole();
        let fails = match op {
            Op::Add => overflows(Op::AddOverflows),
            Op::Sub => overflows(Op::SubOverflows),
            Op::Mul => overflows(Op::MulOverflows),
            Op::Neg => format!("x {} {}", if ty.is_signed() { "==" } else { "!=" }, self.least(ty)),
            Op::Div | Op::Rem if ty.is_signed() => format!("y == 0 || (y == -1 && x == {})", self.least(ty)),
            Op::Div | Op::Rem => "y == 0".into(),
            Op::Cast => format!("({})({ty})x != x || (x < 0) != (({ty})x < 0)", operands[0]),
            _ => format!("(u64)y >= {}", ty.bits()),
        };
        let result = self.wrapping(typed, names());
        let result = if matches!(op, Op::Div | Op::Rem) { format!("fails ? 0 : {result}") } else { result.whole() };
        let body = format!("const bool fails = {fails};\n*failed |= fails;\nreturn {result};");
        let name = self.helpers.define(
            ty,
            &format!("checked_{}", typed.name()),
            &(typed.parameters() + ", verdict* failed"),
            &body,
        );
        args.push(Text::atom(format!("&{failed}")));
        call(&name, args)
    }

    /// Defines the function for [`crate::kir::Expr::Burn`], and returns its name.
    pub fn burn(&mut self) -> String {
        let (Words { fetch_or, in_global, .. }, raised) = (self.dialect.words(), self.dialect.polled("flag"));
        let body = format!(
            "if (--*fuel < 0 || ((*fuel & 1023) == 0 && {raised} != 0)) *failed = true;
if (*failed) {fetch_or}(flag, 1u);
return !*failed;"
        );
        self.helpers.define("bool", "burn", &format!("i32* fuel, verdict* failed, {in_global}u32* flag"), &body)
    }

    /// The same for a claim. A word is zero, or holds its owner and in its low bit whether that wrote, or says that
    /// several have read.
    pub fn claim(&mut self) -> String {
        let Words { compare_and_swap, in_global, long_suffix, .. } = self.dialect.words();
        let body = format!(
            "const u64 mine = (owner + 1) << 1, several = ~1{long_suffix};
for (u64 seen = 0;;) {{
    const bool is_mine = seen == 0 || (seen & ~1{long_suffix}) == mine;
    if (!is_mine && (writes || (seen & 1))) return false;
    const u64 found = {compare_and_swap}(word, seen, is_mine ? seen | mine | writes : several);
    if (found == seen) return true;
    seen = found;
}}"
        );
        self.helpers.define("bool", "claim", &format!("{in_global}u64* word, u64 owner, bool writes"), &body)
    }

    /// The same for an atomic sum of floats.
    pub fn float_sum(&mut self, ty: Scalar, space: &str) -> String {
        let (name, body) = (format!("atomic_sum_{}{ty}", space.replace(' ', "_")), self.dialect.float_sum(ty, space));
        self.helpers.define("void", &name, &format!("{space}{ty}* total, {ty} value"), &body)
    }

    fn least(&self, ty: Scalar) -> Text {
        self.constant(Const::integer(ty, ty.least()))
    }

    fn inline(&mut self, Typed { op, operands, result: ty }: Typed<'_>, args: &[Text]) -> Option<Text> {
        let (words, from, x) = (self.dialect.words(), operands[0], &args[0]);
        let infix = |left: Text, right: Text| Text::loose(format!("{left} {} {right}", sign(op)));
        let suffix = if from == Scalar::F32 { words.single_suffix } else { "" };
        let math = |name: &str| call(&format!("{name}{suffix}"), args.to_vec());
        let sign_bit =
            format!("{:#x}{}", 1_u64 << (from.bits() - 1), if from.bits() == 64 { words.long_suffix } else { "u" });
        let (bits, unused) = (|| to_bits(words, from, x), 64 - from.bits());
        Some(match op {
            Op::Copy => x.clone(),
            Op::Lt | Op::Le if from.is_float() => {
                infix(self.dialect.compared(self.helpers, x.clone()), args[1].clone())
            }
            Op::Add | Op::Sub => infix(self.dialect.term(x.clone()), self.dialect.term(args[1].clone())),
            Op::Mul | Op::Div | Op::Eq | Op::Ne | Op::Lt | Op::Le => infix(x.clone(), args[1].clone()),
            Op::Rem => math("fmod"),
            Op::MulAdd => math("fma"),
            Op::Neg => from_bits(words, ty, &Text::loose(format!("{} ^ {sign_bit}", bits()))),
            Op::Math(Math::Abs) => from_bits(words, ty, &Text::loose(format!("{} & ~{sign_bit}", bits()))),
            Op::Math(function) => math(function.c_name()),
            Op::Not => Text::atom(format!("!{x}")),
            Op::Cast if from.is_signed() && from.bits() < 64 && ty.is_integer() && ty.bits() == 64 => {
                Text::atom(format!("({ty}){}", self.dialect.widened(self.helpers, x.clone())))
            }
            Op::Cast if !from.is_float() || ty.is_float() => Text::atom(format!("({ty}){x}")),
            Op::Bitcast => from_bits(words, ty, &bits()),
            Op::CountOnes => Text::atom(format!("(u32){}({})", words.count_ones, bits())),
            Op::LeadingZeros => Text::atom(format!("(u32)({}({}) - {unused})", words.leading_zeros, bits())),
            Op::ReverseBits => Text::atom(format!("({ty})({}({}) >> {unused})", words.reverse_bits, bits())),
            _ => return None,
        })
    }

    /// Defines a function for an operation that names an operand twice, and returns its name.
    fn function(&mut self, typed: Typed<'_>) -> String {
        let Typed { op, operands, result: ty } = typed;
        let (words, from) = (self.dialect.words(), operands[0]);
        let mut wrapped = || {
            let value = Text::loose(format!("({0})x {1} ({0})y", computed_in(from), sign(op)));
            format!("const {from} r = {};\n", self.dialect.maybe_negation(self.helpers, from, value))
        };
        let body = match op {
            Op::AddOverflows if from.is_signed() => wrapped() + "return ((x ^ r) & (y ^ r)) < 0;",
            Op::AddOverflows => wrapped() + "return r < x;",
            Op::SubOverflows if from.is_signed() => wrapped() + "return ((x ^ y) & (x ^ r)) < 0;",
            Op::SubOverflows => "return x < y;".into(),
            Op::MulOverflows if from == Scalar::U64 => format!("return {}(x, y) != 0;", words.high_product[0]),
            Op::MulOverflows if from == Scalar::I64 => {
                wrapped() + &format!("return {}(x, y) != r >> 63;", words.high_product[1])
            }
            Op::MulOverflows => wrapped() + &format!("return {};", self.dialect.narrow_product_overflows(from)),
            Op::Min | Op::Max if ty.is_float() => {
                let y_wins = format!("{} {} x", self.dialect.compared(self.helpers, Text::atom("y")), sign(op));
                self.dialect.float_extreme(ty, &y_wins)
            }
            Op::Min | Op::Max => format!("return y {} x ? y : x;", sign(op)),
            Op::Select => "return x ? y : z;".into(),
            Op::Cast if ty.bits() < 32 => {
                let truncation = self.dialect.truncation(from, Scalar::I32);
                format!("return x != x ? 0 : min(max({truncation}(x), {}), {});", ty.least(), ty.greatest())
            }
            Op::Cast => format!("return x != x ? 0 : {}(x);", self.dialect.truncation(from, ty)),
            Op::TrailingZeros => {
                format!("return {}(({1})(~({1})x & (({1})x - 1u)));", words.count_ones, from.unsigned())
            }
            Op::Powi => format!("{ty} r = 1;\n{POWER}"),
            _ => unreachable!("`{op}` is printed inline"),
        };
        self.helpers.define(ty, &typed.name(), &typed.parameters(), &body)
    }
}

impl Typed<'_> {
    fn name(self) -> String {
        let mut types: Vec<String> = self.operands.iter().chain([&self.result]).map(Scalar::to_string).collect();
        types.dedup();
        format!("{}_{}", self.op, types.join("_"))
    }

    fn parameters(self) -> String {
        list(self.operands.iter().zip(["x", "y", "z"]).map(|(ty, name)| format!("{ty} {name}")))
    }
}

/// An operator of C's on integers or `bool`s, whose result still needs a cast to its type.
fn in_a_wider_type(Typed { op, result: ty, .. }: Typed<'_>, args: &[Text]) -> Option<Text> {
    let (wide, mask) = (computed_in(ty), ty.bits() - 1);
    let widened = |arg: &Text| if ty == wide { arg.to_string() } else { format!("({wide}){arg}") };
    Some(Text::loose(match (op, args) {
        _ if ty.is_float() => return None,
        (Op::Add | Op::Sub | Op::Mul, [x, y]) => format!("{} {} {}", widened(x), sign(op), widened(y)),
        (Op::Div | Op::Rem | Op::And | Op::Or | Op::Xor, [x, y]) => format!("{x} {} {y}", sign(op)),
        (Op::Neg, [x]) => format!("0 - {}", widened(x)),
        (Op::Not, [x]) if ty != Scalar::Bool => format!("~{x}"),
        (Op::Shl, [x, y]) => format!("{} << ({y} & {mask})", widened(x)),
        (Op::Shr, [x, y]) => format!("{x} >> ({y} & {mask})"),
        _ => return None,
    }))
}

/// The type in which C computes on `ty` without undefined overflow.
fn computed_in(ty: Scalar) -> Scalar {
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
        Op::Lt | Op::Min => "<",
        Op::Max => ">",
        Op::Le => "<=",
        _ => unreachable!("C has no operator for `{op}`"),
    }
}

pub fn call(name: &str, args: Vec<Text>) -> Text {
    Text::atom(format!("{name}({})", list(args.into_iter().map(Text::whole))))
}

pub fn from_bits(words: &Words, ty: Scalar, bits: &Text) -> Text {
    Text::atom(match ty {
        Scalar::F32 => format!("{}((u32){bits})", words.from_bits[0]),
        Scalar::F64 => format!("{}((i64){bits})", words.from_bits[1]),
        _ => format!("({ty}){bits}"),
    })
}

fn to_bits(words: &Words, ty: Scalar, value: &Text) -> Text {
    Text::atom(match ty {
        Scalar::F32 => format!("{}({value})", words.to_bits[0]),
        Scalar::F64 => format!("(u64){}({value})", words.to_bits[1]),
        _ => format!("({}){value}", ty.unsigned()),
    })
}
