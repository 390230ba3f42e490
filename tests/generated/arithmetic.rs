//! Integer, float, cast and comparison operations, composed several deep and carried round loops.
//!
//! These programs look for the faults of assemblers and C compilers, which show where operations meet. Nothing in them
//! can panic, so their inputs are rich in the ends of each type's range.

use crate::model::*;
use fastrand::Rng;
use std::collections::BTreeSet;

const RESULTS: usize = 10;
const INPUTS: [&str; 3] = ["a", "b", "c"];
/// The types that the machine has no registers for, and the one that it has most instructions for, come up most.
const TYPES: [Scalar; 16] = [I8, U8, I16, I16, U16, I32, I32, I32, I32, U32, U32, I64, U64, F32, F32, F64];

/// In these forms `X`, `Y` and `Z` are operands of the result's type, and `T` is that type. `#` is a divisor, and
/// `@` an amount to shift by.
const ON_INTEGERS: &[&str] = &[
    "X.wrapping_add(Y)",
    "X.wrapping_sub(Y)",
    "X.wrapping_mul(Y)",
    "X.min(Y)",
    "X.max(Y)",
    "X.max(Y).max(Z)",
    "X.min(Y).min(Z)",
    "X.max(Y).min(Z)",
    "(X & Y)",
    "(X | Y)",
    "(X ^ Y)",
    "(!X)",
    "X.saturating_add(Y)",
    "X.saturating_sub(Y)",
    "X.saturating_mul(Y)",
    "X.checked_div(Y).unwrap_or(Z)",
    "X.checked_rem(Y).unwrap_or(Z)",
    "X.checked_add(Y).unwrap_or(Z)",
    "X.checked_mul(Y).unwrap_or(Z)",
    "(X / #)",
    "(X % #)",
    "X.rem_euclid(#)",
    "(X << @)",
    "(X >> @)",
    "X.wrapping_shl(Y as u32)",
    "X.wrapping_shr(Y as u32)",
    "X.rotate_left(@)",
    "X.rotate_right(Y as u32)",
    "(X.abs_diff(Y) as T)",
    "(X.count_ones() as T)",
    "(X.leading_zeros() as T)",
    "(X.trailing_zeros() as T)",
    "X.swap_bytes()",
    "X.reverse_bits()",
    "{ let (p, q) = (X, Y); if p < q { p } else { q } }",
    "{ let (p, q) = (X, Y); if p >= q { p } else { q } }",
];

const NEGATIONS: &[&str] = &[
    "X.wrapping_neg()",
    "(0 as T).wrapping_sub(X)",
    "X.wrapping_mul(!0)",
    "(!X).wrapping_add(1)",
    "(!X.wrapping_sub(1))",
    "{ let p = X; p.wrapping_sub(p.wrapping_mul(2)) }",
    "{ let (p, q) = (X, Y); q.wrapping_sub(q.wrapping_add(p)) }",
];

const ON_SIGNED: &[&str] = &[
    "X.wrapping_abs()",
    "X.saturating_abs()",
    "X.saturating_neg()",
    "(X.unsigned_abs() as T)",
    "X.signum()",
    "(X | 1).abs()",
    "(-(X | 1))",
    "((X >> 1) * -1)",
    "{ let p = X; if p < 0 { p.wrapping_neg() } else { p } }",
];

/// None shows a NaN's sign. Rust leaves open which zero `min` and `max` choose, and adding zero makes both positive.
const ON_FLOATS: &[&str] = &[
    "(X + Y)",
    "(X - Y)",
    "(X * Y)",
    "(X / Y)",
    "(X * 2.0)",
    "(X * 0.5 * Y)",
    "(X % 7.0)",
    "(-X)",
    "X.abs()",
    "X.sqrt()",
    "X.recip()",
    "X.mul_add(Y, Z)",
    "(X.min(Y) + 0.0)",
    "(X.max(Y) + 0.0)",
    "(X.clamp(0.0, 1.0) + 0.0)",
    "X.floor()",
    "X.ceil()",
    "X.trunc()",
    "X.round()",
    "X.round_ties_even()",
    "X.fract()",
    "X.signum()",
    "{ let (p, q) = (X, Y); if p < q { p } else { q } }",
];

struct Writer {
    random: Rng,
    /// Most casts stay among these, so that values meet.
    types: [Scalar; 3],
    inputs: BTreeSet<(&'static str, String)>,
    /// The counters and accumulators of the loops round the expression that is being written.
    variables: &'static [&'static str],
}

/// The statements that set up the arrays, and the call of `compare!`.
pub fn program(seed: u64) -> (String, String) {
    let mut random = Rng::with_seed(seed);
    let types = [(); 3].map(|()| random.choice(TYPES).unwrap());
    let mut writer = Writer { random, types, inputs: BTreeSet::new(), variables: &[] };
    let (mut setup, mut names, mut statements) = (vec!["let n = 8 * n;".to_owned()], Vec::new(), Vec::new());
    for number in 0..RESULTS {
        let (name, ty) = (format!("r{number}"), writer.some_type());
        let depth = writer.random.u32(2..=4);
        let value = if writer.random.u8(..3) == 0 { writer.carried(ty, depth - 1) } else { writer.value(ty, depth) };
        if ty.is_integer() && writer.random.u8(..12) == 0 {
            setup.push(format!("let mut {name}: {ty} = 1;"));
            let fold = writer.pick(&["min", "max", "wrapping_add"]);
            statements.push(format!("{name} = {name}.{fold}({value});"));
        } else {
            // A wide store shows the bits that a narrow one would cut off.
            let stored = if ty.is_integer() && writer.random.bool() { writer.pick(&[I32, I64, U32]) } else { ty };
            setup.push(format!("let mut {name} = vec![0 as {stored}; n];"));
            statements.push(format!("{name}[i] = {value} as {stored};"));
        }
        names.push(name);
    }
    setup.extend(writer.inputs.iter().map(|(name, ty)| format!("let {name}_{ty}: Vec<{ty}> = case.edges(n + 8);")));
    let call =
        format!("support::compare!([{}] {{\nfor i in 0..n {{\n{}\n}}\n}})", names.join(", "), statements.join("\n"));
    (setup.join("\n"), call)
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.random.choice(choices).unwrap()
    }

    fn some_type(&mut self) -> Scalar {
        if self.random.u8(..5) == 0 { self.pick(&TYPES) } else { self.pick(&self.types.clone()) }
    }

    /// An expression that needs no parentheses as an operand or a receiver.
    fn value(&mut self, ty: Scalar, depth: u32) -> String {
        if depth == 0 || self.random.u8(..8) == 0 {
            return self.leaf(ty);
        }
        let forms = match self.random.u8(..20) {
            0..3 => {
                let from = self.some_type();
                return format!("({} as {ty})", self.value(from, depth - 1));
            }
            3 => return format!("(({}) as u8 as {ty})", self.condition(depth - 1)),
            4 | 5 => {
                let (condition, then, otherwise) =
                    (self.condition(depth - 1), self.value(ty, depth - 1), self.value(ty, depth - 1));
                return format!("(if {condition} {{ {then} }} else {{ {otherwise} }})");
            }
            _ if ty.is_float() => ON_FLOATS,
            6..8 => NEGATIONS,
            8..10 if ty.kind == Kind::Signed => ON_SIGNED,
            _ => ON_INTEGERS,
        };
        let form = self.pick(forms);
        let part = |letter: char| match letter {
            'X' => self.value(ty, depth - 1),
            'Y' | 'Z' => {
                let depth = self.random.u32(..depth);
                self.value(ty, depth)
            }
            'T' => ty.to_string(),
            '#' => self.pick(&["2", "3", "7", "16", "100"]).into(),
            '@' => self.random.u32(1..ty.bits).to_string(),
            other => other.into(),
        };
        let text: String = form.chars().map(part).collect();
        if form.starts_with('{') { format!("({text})") } else { text }
    }

    fn condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.random.u8(..6) == 0 {
            let connective = self.pick(&["&&", "||", "!="]);
            return format!("({}) {connective} ({})", self.condition(depth - 1), self.condition(depth - 1));
        }
        let (ty, relation) = (self.some_type(), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
        format!("{} {relation} {}", self.value(ty, depth), self.value(ty, depth.saturating_sub(1)))
    }

    fn leaf(&mut self, ty: Scalar) -> String {
        if let Some(name) = self.random.choice(self.variables).filter(|_| self.random.bool()) {
            return format!("({name} as {ty})");
        }
        if self.random.u8(..6) == 0 {
            return self.literal(ty);
        }
        let name = self.pick(&INPUTS);
        self.inputs.insert((name, ty.to_string()));
        let is_in_loop = !self.variables.is_empty();
        format!("{name}_{ty}[i{}]", if is_in_loop && self.random.bool() { " + j" } else { "" })
    }

    fn literal(&mut self, ty: Scalar) -> String {
        if ty.is_float() {
            return format!("({}{ty})", self.pick(&["0.0", "-0.0", "1.0", "-1.0", "0.1", "256.0", "3e9"]));
        }
        match self.random.u8(..6) {
            0 => format!("{ty}::MIN"),
            1 => format!("{ty}::MAX"),
            _ => format!("({}i64 as {ty})", self.pick(&[0, 0, 1, -1, 2, 7, -8, 127, 255, 0x8000, 0xffff])),
        }
    }

    /// A value that a loop carries: short and fixed, as assemblers unroll, or as long as the data says.
    fn carried(&mut self, ty: Scalar, depth: u32) -> String {
        let start = self.value(ty, 1);
        let trips = match self.random.u8(..3) {
            0 => format!("({} as usize & 7)", self.leaf(U8)),
            1 => "p.min(8)".into(),
            _ => self.random.usize(1..=8).to_string(),
        };
        self.variables = &["j", "x", "x"];
        let next = self.value(ty, depth);
        let step = match self.random.u8(..6) {
            0 if ty.is_integer() => format!("x = x.{}({next});", self.pick(&["min", "max"])),
            1 => format!("if {} {{ x = {next}; }}", self.condition(1)),
            2 => format!("x = {next}; if {} {{ break; }}", self.condition(1)),
            _ => format!("x = {next};"),
        };
        self.variables = &[];
        format!("({{ let mut x = {start}; for j in 0..{trips} {{ {step} }} x }})")
    }
}
