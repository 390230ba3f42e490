//! The spelling of operands.

use super::{Decoded, Unknown};

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    General,
    Uniform,
    Predicate,
    UniformPredicate,
    ConvergenceBarrier,
    /// Holds what the last `BAR.RED` computed.
    BarrierResult,
}

impl File {
    pub fn is_predicate(self) -> bool {
        matches!(self, Self::Predicate | Self::UniformPredicate)
    }

    /// Whether the whole warp has one of each.
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Uniform | Self::UniformPredicate | Self::ConvergenceBarrier)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// Without a number it is `RZ` or `PT`: zero or true when read, and dropped when written.
    Register(File, Option<u32>),
    Integer(i64),
    /// The text drops a NaN's payload, so the bits are taken from the instruction itself.
    Float,
    /// `c[bank][address]`
    Constant {
        bank: u32,
        address: &'a str,
    },
}

/// A value with what is written round it, as in `-|R4|.B1`.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub value: Value<'a>,
    pub is_negated: bool,
    /// `~` or `!`
    pub is_complemented: bool,
    pub is_absolute: bool,
    /// Such as `64`, `B1` or `SIGN`.
    pub suffix: Option<&'a str>,
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str) -> Decoded<Self> {
        let plain = |value| Self { value, is_negated: false, is_complemented: false, is_absolute: false, suffix: None };
        if let Some(number) = integer(text) {
            return Ok(plain(Value::Integer(number)));
        }
        if text.parse::<f64>().is_ok() || text.ends_with("NAN") {
            return Ok(plain(Value::Float));
        }
        let mut parts = text.trim_start_matches(['-', '~', '!', '|']).split('.').map(|part| part.trim_end_matches('|'));
        let value = value(parts.next().ok_or(Unknown)?).ok_or(Unknown)?;
        // `reuse` is a hint to the register cache.
        let mut suffixes = parts.filter(|part| *part != "reuse");
        let suffix = suffixes.next();
        super::require(suffixes.next().is_none())?;
        let (is_negated, is_complemented) = (text.starts_with('-'), text.starts_with(['~', '!']));
        Ok(Self { value, is_negated, is_complemented, is_absolute: text.contains('|'), suffix })
    }

    pub fn is_plain(&self) -> bool {
        !(self.is_negated || self.is_complemented || self.is_absolute) && self.suffix.is_none()
    }
}

fn value(text: &str) -> Option<Value<'_>> {
    if let Some(inside) = text.strip_prefix("c[") {
        let (bank, address) = inside.strip_suffix(']')?.split_once("][")?;
        return Some(Value::Constant { bank: integer(bank)?.try_into().ok()?, address });
    }
    const FILES: [(&str, File); 5] = [
        ("R", File::General),
        ("UR", File::Uniform),
        ("P", File::Predicate),
        ("UP", File::UniformPredicate),
        ("B", File::ConvergenceBarrier),
    ];
    FILES.iter().find_map(|&(prefix, file)| match text.strip_prefix(prefix)? {
        "Z" | "T" => Some(Value::Register(file, None)),
        number => Some(Value::Register(file, Some(number.parse().ok()?))),
    })
}

/// From text such as `-0x1f`.
pub fn integer(text: &str) -> Option<i64> {
    match text.strip_prefix('-') {
        Some(magnitude) => integer(magnitude).map(|number| -number),
        None => i64::from_str_radix(text.strip_prefix("0x")?, 16).ok(),
    }
}

pub fn is_predicate(text: &str) -> bool {
    matches!(Source::parse(text), Ok(Source { value: Value::Register(file, _), .. }) if file.is_predicate())
}

/// Splits operands into the predicates that lead, the values, and the predicates that follow.
pub fn around_values<'list, 'a>(operands: &'list [&'a str]) -> [&'list [&'a str]; 3] {
    let (leading, rest) = operands.split_at(operands.iter().take_while(|text| is_predicate(text)).count());
    let (values, trailing) = rest.split_at(rest.iter().take_while(|text| !is_predicate(text)).count());
    [leading, values, trailing]
}
