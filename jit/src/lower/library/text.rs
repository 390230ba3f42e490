//! Text, as its bytes. What depends on the characters is done for ASCII; for other text the region runs as written.

use super::iter::{Iter, Yield};
use crate::input::{Callee, Type};
use crate::ir::{CheckKind, Op, Scalar};
use crate::lower::language::emit::integer;
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result};

impl Lowerer<'_> {
    pub(super) fn text_method(&mut self, text: Place, name: &str) -> Result<Option<Value>> {
        let bytes = self.field(text.clone(), "0").and_then(|bytes| self.dereferenced(bytes))?;
        let each = Iter::Elements(bytes.clone(), Yield::Value);
        Ok(Some(match name {
            "as_str" => Value::reference(text, false),
            "as_bytes" => Value::reference(self.unsized_array(bytes), false),
            "bytes" => each.into(),
            "chars" => {
                self.drive(&each, &mut |this, byte| this.number(byte).map(|byte| this.assume_ascii(&byte)))?;
                Iter::Map(each.into(), Value::Function(Callee::From(Type::CHAR))).into()
            }
            _ => return self.sequence_method(bytes, name, Vec::new()),
        }))
    }

    fn assume_ascii(&mut self, code: &Number) {
        self.check_that(code, Op::Lt, &integer(code.ty, 128), CheckKind::Assumption);
    }

    /// The methods that a `char` has and a `u8` has not.
    pub(super) fn char_method(&mut self, letter: &Number, name: &str, args: &[Number]) -> Option<Value> {
        if let ("is_digit" | "to_digit", [radix]) = (name, args) {
            let (is_digit, value) = self.digit(letter, radix);
            return Some(if name == "is_digit" { is_digit.into() } else { Value::option(is_digit, value.into()) });
        }
        let class = match name.strip_prefix("is_")? {
            "numeric" => "digit",
            class @ ("alphabetic" | "alphanumeric" | "lowercase" | "uppercase") => class,
            _ => return None,
        };
        self.assume_ascii(letter);
        self.byte_method(letter, &format!("is_ascii_{class}"))
    }

    fn digit(&mut self, letter: &Number, radix: &Number) -> (Number, Number) {
        let (code, constant) = (letter.clone().wide_if(false), |value: u8| integer(Scalar::U32, value.into()));
        self.check_that(&constant(2), Op::Le, radix, CheckKind::Assertion);
        self.check_that(radix, Op::Le, &constant(36), CheckKind::Assertion);
        let (as_digit, lowercase) =
            (self.wrapping(Op::Sub, &code, &constant(b'0')), self.apply(Op::Or, &code, &constant(0x20)));
        let in_alphabet = self.wrapping(Op::Sub, &lowercase, &constant(b'a'));
        let in_alphabet = self.apply(Op::Min, &in_alphabet, &constant(26));
        let (as_letter, is_decimal) =
            (self.apply(Op::Add, &in_alphabet, &constant(10)), self.test(Op::Lt, &as_digit, &constant(10)));
        let value = self.select(&is_decimal, &as_digit, &as_letter);
        (self.test(Op::Lt, &value, radix), value)
    }
}
