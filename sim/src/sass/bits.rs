//! Moves, logic, shifts and the other instructions on bits.

use super::operands::{PREDICATES, is_dropped};
use super::syntax::{File, Source, around_values, integer};
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Comparison, IntOp, Operation};
use crate::ir::{Int, Operand};

const BYTES: [(&str, u32); 4] = [("B0", 0), ("B1", 1), ("B2", 2), ("B3", 3)];

impl Decoder<'_> {
    /// `MOV`, `R2UR` and `SEL`.
    pub(super) fn copy(&mut self, operands: &[&str]) -> Decoded {
        match (self.current.opcode.name.ends_with("SEL"), operands) {
            (false, [destination, source]) => {
                let value = self.word(source)?;
                self.write(destination, value)
            }
            (true, [destination, a, b, takes_a]) => {
                let sources = [self.word(a)?, self.word(b)?, self.truth(takes_a)?];
                self.assign_word(destination, IntOp::Select, &sources)
            }
            _ => Err(Unknown),
        }
    }

    /// `LOP3`, which can also tell whether its result has any bit set.
    pub(super) fn logic(&mut self, operands: &[&str]) -> Decoded {
        let [predicate, [destination, a, b, c, table], [other]] = around_values(operands) else { return Err(Unknown) };
        require(self.take("LUT") && predicate.len() <= 1)?;
        let join = if self.take("PAND") { IntOp::And } else { IntOp::Or };
        let sources = [self.word(a)?, self.word(b)?, self.word(c)?, self.word(table)?];
        let result = self.assign(destination, Operation::Int(IntOp::Lookup, Int::U32), &sources)?;
        let Some(predicate) = predicate.first() else { return Ok(()) };
        let sources =
            [self.with_constant(IntOp::Compare(Comparison::DIFFERENT), Int::U32, result, 0), self.truth(other)?];
        self.assign_word(predicate, join, &sources)
    }

    /// `PLOP3`: two functions of three truths.
    pub(super) fn predicate_logic(&mut self, operands: &[&str]) -> Decoded {
        let [first, second, a, b, c, first_table, second_table] = operands else { return Err(Unknown) };
        require(self.take("LUT"))?;
        let [a, b, c] = [self.truth(a)?, self.truth(b)?, self.truth(c)?];
        let mut results = Vec::new();
        for (destination, table) in [(first, first_table), (second, second_table)] {
            if !is_dropped(destination) {
                let sources = [a, b, c, self.word(table)?];
                results.push((destination, self.compute(Operation::Int(IntOp::Lookup, Int::PREDICATE), &sources)));
            }
        }
        results.into_iter().try_for_each(|(destination, value)| self.write(destination, value))
    }

    /// `SHF`
    pub(super) fn shift(&mut self, operands: &[&str]) -> Decoded {
        let [destination, low, amount, high] = operands else { return Err(Unknown) };
        let left = self.choice(&[("L", true), ("R", false)]).ok_or(Unknown)?;
        let int = self.integer_type().filter(|int| int.bits >= 32).ok_or(Unknown)?;
        let op = IntOp::ShiftPair { left, wraps: self.take("W"), upper: self.take("HI") };
        let sources = [self.word(low)?, self.word(high)?, self.word(amount)?];
        self.assign(destination, Operation::Int(op, int), &sources).map(drop)
    }

    /// `PRMT`
    pub(super) fn permute(&mut self, operands: &[&str]) -> Decoded {
        let [destination, low, selectors, high] = operands else { return Err(Unknown) };
        let sources = [self.word(low)?, self.word(high)?, self.word(selectors)?];
        self.assign_word(destination, IntOp::PermuteBytes, &sources)
    }

    /// `SGXT` extends the low bits of a word, and `BMSK` makes a run of ones from a position and a length.
    pub(super) fn bit_field(&mut self, operands: &[&str]) -> Decoded {
        let [destination, a, length] = operands else { return Err(Unknown) };
        let limit = if self.take("W") { (IntOp::And, 31) } else { (IntOp::Min, 32) };
        let limited = |this: &mut Self, text: &str| -> Decoded<Operand> {
            let value = this.word(text)?;
            Ok(this.with_constant(limit.0, Int::U32, value, limit.1))
        };
        let (length, zero) = (limited(self, length)?, self.constant(0));
        if self.current.opcode.name.ends_with("SGXT") {
            let (operation, value) = (Operation::Int(IntOp::ExtractField, self.word_type()), self.word(a)?);
            self.assign(destination, operation, &[value, zero, length]).map(drop)
        } else {
            let sources = [self.constant(u64::MAX), zero, limited(self, a)?, length];
            self.assign_word(destination, IntOp::InsertField, &sources)
        }
    }

    /// `FLO`, `POPC` and `BREV`.
    pub(super) fn count_bits(&mut self, operands: &[&str]) -> Decoded {
        let [destination, source] = operands else { return Err(Unknown) };
        let operation = match self.current.opcode.name.trim_start_matches('U') {
            "FLO" => Operation::Int(IntOp::FindHighestBit { as_shift: self.take("SH") }, self.word_type()),
            "POPC" => Operation::Int(IntOp::CountOnes, Int::U32),
            _ => Operation::Int(IntOp::Reverse, Int::U32),
        };
        let value = self.signed(source, Int::U32)?;
        self.assign(destination, operation, &[value]).map(drop)
    }

    /// `P2R`: the predicates of a mask replace those bits in one byte of a word.
    pub(super) fn predicates_to_bits(&mut self, operands: &[&str]) -> Decoded {
        let [destination, file, others, mask] = operands else { return Err(Unknown) };
        let (file, byte) = (predicate_file(file)?, self.choice(&BYTES).unwrap_or(0));
        let mut word = self.word(others)?;
        for number in chosen_predicates(mask)? {
            let position = self.constant((8 * byte + number).into());
            let sources = [self.row(file, number)?.into(), word, position, self.constant(1)];
            word = self.on_words(IntOp::InsertField, &sources);
        }
        self.write(destination, word)
    }

    /// `R2P`
    pub(super) fn bits_to_predicates(&mut self, operands: &[&str]) -> Decoded {
        let [file, source, mask] = operands else { return Err(Unknown) };
        let (prefix, source) = (file.strip_suffix('R').ok_or(Unknown)?, Source::parse(source)?);
        let byte = BYTES.iter().find(|(name, _)| *name == source.suffix.unwrap_or("B0")).ok_or(Unknown)?.1;
        let word = self.word_of(source.value, 0)?;
        for number in chosen_predicates(mask)? {
            let sources = [word, self.constant((8 * byte + number).into()), self.constant(1)];
            self.assign_word(&format!("{prefix}{number}"), IntOp::ExtractField, &sources)?;
        }
        Ok(())
    }

    /// The first modifier such as `S16` or `U64`.
    pub(super) fn integer_type(&mut self) -> Option<Int> {
        self.current.opcode.take_with(|modifier| {
            let signed = modifier.starts_with('S');
            let bits = modifier.strip_prefix(['S', 'U'])?.parse().ok()?;
            Some(Int { bits, signed })
        })
    }
}

fn predicate_file(name: &str) -> Decoded<File> {
    match name {
        "PR" => Ok(File::Predicate),
        "UPR" => Ok(File::UniformPredicate),
        _ => Err(Unknown),
    }
}

fn chosen_predicates(mask: &str) -> Decoded<impl Iterator<Item = u32> + use<>> {
    let mask = integer(mask).ok_or(Unknown)?;
    Ok((0..PREDICATES).filter(move |number| mask >> number & 1 == 1))
}
