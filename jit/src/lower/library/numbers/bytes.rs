//! Numbers as bytes, and bytes as ASCII.

use crate::ir::{Op, Scalar};
use crate::lower::language::emit::{integer, truth};
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result};

/// The first and the last character of each range of a class.
const CLASSES: [(&str, &[u8]); 11] = [
    ("", b"\0\x7f"),
    ("_digit", b"09"),
    ("_hexdigit", b"09AFaf"),
    ("_uppercase", b"AZ"),
    ("_lowercase", b"az"),
    ("_alphabetic", b"AZaz"),
    ("_alphanumeric", b"09AZaz"),
    ("_punctuation", b"!/:@[`{~"),
    ("_control", b"\0\x1f\x7f\x7f"),
    ("_graphic", b"!~"),
    ("_whitespace", b"\t\n\x0c\r  "),
];

/// How far each byte is shifted, for the part of a name such as `to_le_bytes` that follows the underscore.
fn shifts(order: &str, ty: Scalar) -> Option<Vec<Number>> {
    let is_big = match order {
        "le_bytes" => false,
        "be_bytes" => true,
        "ne_bytes" => cfg!(target_endian = "big"),
        _ => return None,
    };
    let shift = |at: u64| integer(Scalar::U32, (8 * if is_big { ty.bytes() - 1 - at } else { at }).into());
    Some((0..ty.bytes()).map(shift).collect())
}

impl Lowerer<'_> {
    /// The methods without arguments that treat a number as bytes.
    pub fn byte_method(&mut self, x: &Number, name: &str) -> Option<Value> {
        if let Some(shifts) = name.strip_prefix("to_").and_then(|order| shifts(order, x.ty))
            && x.ty != Scalar::Bool
        {
            let bits = self.emit(Op::Bitcast, &[x], x.ty.unsigned(), false);
            let byte = |shift| {
                let shifted = self.wrapping(Op::Shr, &bits, shift);
                self.cast(&shifted, Scalar::U8).into()
            };
            return Some(Value::Array(shifts.iter().map(byte).collect()));
        }
        let other_case = match name {
            _ if x.ty != Scalar::U8 && !x.is_char() => return None,
            "to_ascii_uppercase" => b"az",
            "to_ascii_lowercase" => b"AZ",
            _ => {
                let (_, ranges) = CLASSES.iter().find(|(class, _)| name.strip_prefix("is_ascii") == Some(class))?;
                return Some(self.is_in(x, ranges).into());
            }
        };
        let (changes, flipped) = (self.is_in(x, other_case), self.apply(Op::Xor, x, &integer(x.ty, 0x20)));
        Some(self.select(&changes, &flipped, x).into())
    }

    fn is_in(&mut self, x: &Number, ranges: &[u8]) -> Number {
        ranges.chunks(2).fold(truth(false), |found, range| {
            let distance = self.wrapping(Op::Sub, x, &integer(x.ty, range[0].into()));
            let is_inside = self.test(Op::Le, &distance, &integer(x.ty, (range[1] - range[0]).into()));
            self.apply(Op::Or, &found, &is_inside)
        })
    }

    /// `from_le_bytes` and its kin, or `None` for another name.
    pub fn assembled(&mut self, ty: Scalar, name: &str, bytes: &Value) -> Result<Option<Value>> {
        let Some(shifts) = name.strip_prefix("from_").and_then(|order| shifts(order, ty)) else { return Ok(None) };
        let mut bits = integer(ty.unsigned(), 0);
        for (byte, shift) in self.elements(&Place::Fixed(bytes.clone()))?.into_iter().zip(&shifts) {
            let byte = self.number(byte).map(|byte| self.cast(&byte, bits.ty))?;
            let shifted = self.wrapping(Op::Shl, &byte, shift);
            bits = self.apply(Op::Or, &bits, &shifted);
        }
        Ok(Some(self.emit(Op::Bitcast, &[&bits], ty, false).into()))
    }
}
