//! Splits PTX into tokens.

use super::Number;
use crate::error::{PtxError, PtxProblem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name or an opcode, with any dots inside it.
    Word(&'a str),
    /// A word that starts with a dot, without that dot.
    Directive(&'a str),
    /// Kept as text, because the version `9.0` is no float.
    Numeral(&'a str),
    Text,
    Symbol(u8),
    End,
}

/// Each token with its line, and `End` last.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, u32)>, PtxError> {
    let mut tokens = Vec::new();
    let (mut rest, mut line) = (text, 1);
    while let Some(first) = rest.bytes().next() {
        let expected = |what| PtxError { line, problem: PtxProblem::Expected(what) };
        let (token, length) = match first {
            _ if first.is_ascii_whitespace() => (None, 1),
            b'/' if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            b'/' if rest.starts_with("/*") => (None, rest.find("*/").ok_or(expected("the comment's end"))? + 2),
            b'"' => (Some(Token::Text), rest[1..].find('"').ok_or(expected("the string's end"))? + 2),
            _ if is_word_byte(first) => {
                let word = &rest[..word_length(rest.as_bytes())];
                let token = match first {
                    b'.' => Token::Directive(&word[1..]),
                    b'0'..=b'9' => Token::Numeral(word),
                    _ => Token::Word(word),
                };
                (Some(token), word.len())
            }
            _ if first.is_ascii() => (Some(Token::Symbol(first)), 1),
            _ => return Err(expected("ASCII")),
        };
        tokens.extend(token.map(|token| (token, line)));
        line += rest[..length].bytes().filter(|&byte| byte == b'\n').count() as u32;
        rest = &rest[length..];
    }
    tokens.push((Token::End, line));
    Ok(tokens)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        match text[length..] {
            [b':', b':', ..] => length += 2,
            // Directives may be written without spaces between them, as in `.reg.b32`.
            [b'.', ..] if text[0] == b'.' => return length,
            [byte, ..] if is_word_byte(byte) => length += 1,
            _ => return length,
        }
    }
}

pub fn number(numeral: &str) -> Option<Number> {
    let integer = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    Some(match numeral.split_at_checked(2) {
        Some(("0f" | "0F", bits)) => Number::F32(f32::from_bits(integer(bits, 16)?.try_into().ok()?)),
        Some(("0d" | "0D", bits)) => Number::F64(f64::from_bits(integer(bits, 16)?)),
        Some(("0x" | "0X", digits)) => Number::Int(integer(digits, 16)?),
        Some(("0b" | "0B", digits)) => Number::Int(integer(digits, 2)?),
        _ if numeral.contains('.') => Number::F64(numeral.parse().ok()?),
        _ => Number::Int(integer(numeral, if numeral.starts_with('0') { 8 } else { 10 })?),
    })
}
