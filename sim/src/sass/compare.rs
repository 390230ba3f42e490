//! Comparisons. Each joins its outcome with another truth, and can also give the same for the opposite outcome.

use super::operands::is_dropped;
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Comparison, FloatClass, FloatMode, FloatOp, IntOp, Operation};
use crate::ir::{Format, Int, Operand};

const JOINS: [(&str, IntOp); 3] = [("AND", IntOp::And), ("OR", IntOp::Or), ("XOR", IntOp::Xor)];

impl Decoder<'_> {
    fn comparison(&mut self) -> Decoded<Comparison> {
        self.current.opcode.take_with(|modifier| Comparison::named(&modifier.to_ascii_lowercase())).ok_or(Unknown)
    }

    /// `ISETP`. With `.EX` it compares the upper words, and its last operand is the outcome for the lower ones.
    pub(super) fn compare_integers(&mut self, operands: &[&str]) -> Decoded {
        let [first, second, a, b, other, lower_words @ ..] = operands else { return Err(Unknown) };
        let (comparison, int) = (self.comparison()?, self.word_type());
        let sources = [self.word(a)?, self.word(b)?];
        let mut holds = self.compute(Operation::Int(IntOp::Compare(comparison), int), &sources);
        match (self.take("EX"), lower_words) {
            (false, []) => {}
            (true, [lower_words]) => {
                let differ = self.on_words(IntOp::Compare(Comparison::DIFFERENT), &sources);
                let sources = [holds, self.truth(lower_words)?, differ];
                holds = self.on_words(IntOp::Select, &sources);
            }
            _ => return Err(Unknown),
        }
        self.write_outcomes([first, second], holds, None, other)
    }

    /// `FSETP` and `DSETP`. `DSETP.MIN` and `.MAX` tell whether to take the first operand, and whether both are NaN.
    pub(super) fn compare_floats(&mut self, operands: &[&str]) -> Decoded {
        let [first, second, a, b, other] = operands else { return Err(Unknown) };
        let format = if self.current.opcode.name == "DSETP" { Format::F64 } else { Format::F32 };
        let mode = FloatMode { flush: self.take("FTZ"), ..FloatMode::plain(format) };
        let sources = [self.float(a, format)?, self.float(b, format)?];
        let (op, second_outcome) = match self.choice(&[("MIN", FloatOp::IsLeast), ("MAX", FloatOp::IsGreatest)]) {
            Some(op) => {
                let is_nan = Operation::Float(FloatOp::Test(FloatClass::NotANumber), mode);
                let nans = sources.map(|source| self.compute(is_nan, &[source]));
                (op, Some(self.on_words(IntOp::And, &nans)))
            }
            None => (FloatOp::Compare(self.comparison()?), None),
        };
        let holds = self.compute(Operation::Float(op, mode), &sources);
        self.write_outcomes([first, second], holds, second_outcome, other)
    }

    /// `FSET.BF`: 1.0 or 0.0.
    pub(super) fn compare_to_float(&mut self, operands: &[&str]) -> Decoded {
        let [destination, a, b, other] = operands else { return Err(Unknown) };
        require(self.take("BF"))?;
        let mode = FloatMode { flush: self.take("FTZ"), ..FloatMode::plain(Format::F32) };
        let operation = Operation::Float(FloatOp::Compare(self.comparison()?), mode);
        let sources = [self.float(a, Format::F32)?, self.float(b, Format::F32)?];
        let truths = [self.compute(operation, &sources), self.truth(other)?];
        let join = self.choice(&JOINS).ok_or(Unknown)?;
        let sources = [self.constant(1_f32.to_bits().into()), self.constant(0), self.on_words(join, &truths)];
        self.assign_word(destination, IntOp::Select, &sources)
    }

    /// Without `second_outcome`, it is the opposite of `holds`.
    fn write_outcomes(
        &mut self,
        [first, second]: [&str; 2],
        holds: Operand,
        second_outcome: Option<Operand>,
        other: &str,
    ) -> Decoded {
        let (join, other) = (self.choice(&JOINS).ok_or(Unknown)?, self.truth(other)?);
        let second_value = (!is_dropped(second)).then(|| {
            let outcome = second_outcome.unwrap_or_else(|| self.negation(holds));
            self.on_words(join, &[outcome, other])
        });
        self.assign(first, Operation::Int(join, Int::U32), &[holds, other])?;
        second_value.map_or(Ok(()), |value| self.write(second, value))
    }
}
