//! Conversions between numbers. An opcode names the type of the result first, and leaves out `F32` and `S32`.

use super::float::ROUNDINGS;
use super::syntax::Source;
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Conversion, FloatClass, FloatMode, FloatOp, IntOp, Operation, Rounding};
use crate::ir::{Format, Int, Operand, Type};

const FORMATS: [(&str, Format); 2] = [("F32", Format::F32), ("F64", Format::F64)];
const TO_WHOLE: [(&str, Rounding); 3] =
    [("TRUNC", Rounding::TowardZero), ("FLOOR", Rounding::Down), ("CEIL", Rounding::Up)];
/// The parts of a register that a narrow integer can come from, by their lowest bits.
const PARTS: [(&str, u64); 6] = [("B0", 0), ("B1", 8), ("B2", 16), ("B3", 24), ("H0", 0), ("H1", 16)];

impl Decoder<'_> {
    pub(super) fn convert(&mut self, operands: &[&str]) -> Decoded {
        let [destination, source] = operands else { return Err(Unknown) };
        let name = self.current.opcode.name;
        let (to, from) = match name {
            "I2F" | "I2FP" => (self.next_float(), self.next_integer()),
            "F2I" => (self.next_integer(), self.next_float()),
            "F2F" => (self.next_float(), self.next_float()),
            "I2I" => (self.next_integer(), self.next_integer()),
            _ => [self.next_float(); 2].into(),
        };
        let integral = matches!(name, "F2I" | "FRND");
        let rounding = if integral { self.choice(&TO_WHOLE) } else { self.choice(&ROUNDINGS) };
        let rounding = rounding.unwrap_or(Rounding::Nearest);
        let conversion =
            Conversion { from, to, rounding, integral, flush: self.take("FTZ"), saturate: self.take("SAT") };
        let mut value = self.number(source, from)?;
        if let (Type::Float(format), true) = (from, self.take("NTZ")) {
            value = self.nan_to_zero(value, format);
        }
        self.assign_bits(destination, to.as_int().bits, Operation::Convert(conversion), &[value])
    }

    /// `F2IP` and `I2IP`: two saturated bytes, with the lower half of the third operand above them.
    pub(super) fn convert_and_pack(&mut self, operands: &[&str]) -> Decoded {
        let [destination, a, b, above] = operands else { return Err(Unknown) };
        let to = self.next_integer();
        let from = if self.current.opcode.name == "F2IP" { self.next_float() } else { self.next_integer() };
        let rounding = self.choice(&TO_WHOLE).unwrap_or(Rounding::Nearest);
        self.current.opcode.take_any(&["NTZ", "SAT"]);
        require(to.bytes() == 1)?;
        let integral = matches!(from, Type::Float(_));
        let conversion = Operation::Convert(Conversion { from, to, rounding, integral, flush: false, saturate: true });
        let [high, low] =
            [self.number(a, from)?, self.number(b, from)?].map(|value| self.compute(conversion, &[value]));
        // `F2IP` puts its first operand lowest, and `I2IP` its second.
        let selectors = self.constant(if integral { 0x04 } else { 0x40 });
        let bytes = self.on_words(IntOp::PermuteBytes, &[low, high, selectors]);
        let sources = [bytes, self.word(above)?, self.constant(0x5410)];
        self.assign_word(destination, IntOp::PermuteBytes, &sources)
    }

    fn next_float(&mut self) -> Type {
        Type::Float(self.choice(&FORMATS).unwrap_or(Format::F32))
    }

    fn next_integer(&mut self) -> Type {
        Type::Int(self.integer_type().unwrap_or(Int::I32))
    }

    fn number(&mut self, text: &str, of_type: Type) -> Decoded<Operand> {
        let source = Source::parse(text)?;
        match (of_type, source.suffix) {
            (Type::Float(format), _) => self.float(text, format),
            (Type::Int(int), None) => self.signed(text, int),
            (Type::Int(_), Some(suffix)) => {
                require(Source { suffix: None, ..source }.is_plain())?;
                let lowest_bit = PARTS.iter().find(|(name, _)| *name == suffix).ok_or(Unknown)?.1;
                let word = self.word_of(source.value, 0)?;
                Ok(self.with_constant(IntOp::ShiftRight, Int::U32, word, lowest_bit))
            }
        }
    }

    fn nan_to_zero(&mut self, value: Operand, format: Format) -> Operand {
        let is_nan = Operation::Float(FloatOp::Test(FloatClass::NotANumber), FloatMode::plain(format));
        let sources = [self.constant(0), value, self.compute(is_nan, &[value])];
        self.on_pairs(IntOp::Select, &sources)
    }
}
