//! Integer sums, products and extremes. A sum can leave its carries in predicates, and `.X` adds them to another.

use super::operands::is_dropped;
use super::syntax::{Source, around_values};
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Comparison, IntOp, Operation, Term};
use crate::ir::{Int, Operand};

/// The operands of an instruction that may take and give carries.
struct Carrying<'list, 'a> {
    destination: &'a str,
    carries_out: &'list [&'a str],
    sources: &'list [&'a str],
    /// The sum of the carries that come in.
    carried: Operand,
    takes_carries: bool,
}

impl Carrying<'_, '_> {
    fn has_carries(&self) -> bool {
        self.takes_carries || !self.carries_out.is_empty()
    }
}

impl Decoder<'_> {
    fn carrying<'list, 'a>(&mut self, operands: &'list [&'a str]) -> Decoded<Carrying<'list, 'a>> {
        let (&destination, rest) = operands.split_first().ok_or(Unknown)?;
        let [carries_out, sources, carries_in] = around_values(rest);
        require(self.take("X") != carries_in.is_empty())?;
        let mut carried = None;
        for carry in carries_in.iter().filter(|carry| !matches!(**carry, "!PT" | "!UPT")) {
            let carry = self.truth(carry)?;
            carried = Some(carried.map_or(carry, |earlier| self.on_words(IntOp::Add, &[earlier, carry])));
        }
        let carried = carried.unwrap_or_else(|| self.constant(0));
        Ok(Carrying { destination, carries_out, sources, carried, takes_carries: !carries_in.is_empty() })
    }

    fn term(&mut self, text: &str) -> Decoded<(Term, Operand)> {
        let source = Source::parse(text)?;
        require(!source.is_absolute && source.suffix.is_none())?;
        let term = match (source.is_negated, source.is_complemented) {
            (true, _) => Term::Negated,
            (_, true) => Term::Complemented,
            _ => Term::Plain,
        };
        Ok((term, self.word_of(source.value, 0)?))
    }

    /// Writes the sum of up to three terms and the carries.
    fn write_sum(&mut self, form: &Carrying, terms: &[(Term, Operand)]) -> Decoded {
        require(terms.len() <= 3)?;
        let zero = (Term::Plain, self.constant(0));
        let [a, b, c] = [0, 1, 2].map(|at| terms.get(at).copied().unwrap_or(zero));
        let operation = Operation::Int(IntOp::SumOfWords([a.0, b.0, c.0]), Int::U64);
        let sum = self.assign(form.destination, operation, &[a.1, b.1, c.1, form.carried])?;
        for (earlier, predicate) in (0..).zip(form.carries_out).filter(|(_, predicate)| !is_dropped(predicate)) {
            let limit = self.constant((earlier + 1) << 32);
            self.assign(predicate, Operation::Int(IntOp::Compare(Comparison::AT_LEAST), Int::U64), &[sum, limit])?;
        }
        Ok(())
    }

    /// `IADD3` and `VIADD`.
    pub(super) fn add(&mut self, operands: &[&str]) -> Decoded {
        if self.take("16x2") {
            let [destination, a, b] = operands else { return Err(Unknown) };
            let sources = [self.word(a)?, self.word(b)?];
            let sum = self.on_halves(&sources, |this, halves| this.on_words(IntOp::Add, halves));
            return self.write(destination, sum);
        }
        let form = self.carrying(operands)?;
        let terms = form.sources.iter().map(|source| self.term(source)).collect::<Decoded<Vec<_>>>()?;
        self.write_sum(&form, &terms)
    }

    /// `IMAD`
    pub(super) fn multiply_add(&mut self, operands: &[&str]) -> Decoded {
        // These only say what the assembler uses the instruction for.
        self.current.opcode.take_any(&["MOV", "IADD", "SHL"]);
        let int = self.word_type();
        let form = self.carrying(operands)?;
        let [a, b, addend] = form.sources else { return Err(Unknown) };
        let factors = [self.word(a)?, self.word(b)?];
        match self.choice(&[("WIDE", true), ("HI", false)]) {
            Some(keeps_both_words) => self.multiply_wide(&form, int, factors, addend, keeps_both_words),
            None if !form.has_carries() => {
                let addend = self.signed(addend, int)?;
                self.assign_word(form.destination, IntOp::MultiplyLow, &[factors[0], factors[1], addend])
            }
            None => {
                let terms = [(Term::Plain, self.on_words(IntOp::MultiplyLow, &factors)), self.term(addend)?];
                self.write_sum(&form, &terms)
            }
        }
    }

    fn multiply_wide(
        &mut self,
        form: &Carrying,
        int: Int,
        [a, b]: [Operand; 2],
        addend: &str,
        keeps_both_words: bool,
    ) -> Decoded {
        let product = Operation::Int(IntOp::MultiplyWide, int);
        let (operation, sources) = if form.has_carries() {
            // As in the other adders, a negation is the complement and a carry.
            let (addend, carried) = match addend.strip_prefix('-') {
                Some(magnitude) if !magnitude.starts_with("0x") => {
                    (self.signed(&format!("~{magnitude}"), Int::U64)?, self.constant(1))
                }
                _ => (self.signed(addend, Int::U64)?, form.carried),
            };
            (Operation::Int(IntOp::AddWithCarry, Int::U64), [self.compute(product, &[a, b]), addend, carried])
        } else {
            (product, [a, b, self.signed(addend, Int::U64)?])
        };
        let carry = form.carries_out.first().map(|&predicate| (predicate, self.on_pairs(IntOp::CarryOut, &sources)));
        if keeps_both_words {
            self.assign_pair(form.destination, operation, &sources)?;
        } else {
            let sources = [self.compute(operation, &sources), self.constant(32)];
            self.assign(form.destination, Operation::Int(IntOp::ShiftRight, Int::U64), &sources)?;
        }
        carry.map_or(Ok(()), |(predicate, carry)| self.write(predicate, carry))
    }

    /// `LEA`: a word of a shifted value, plus another. A sign before the value applies after the shift.
    pub(super) fn shift_and_add(&mut self, operands: &[&str]) -> Decoded {
        let form = self.carrying(operands)?;
        let [value, addend, upper_word @ .., amount] = form.sources else { return Err(Unknown) };
        let ((term, low), amount) = (self.term(value)?, self.word(amount)?);
        let is_upper = self.take("HI");
        let high = match (is_upper, self.take("SX32"), upper_word) {
            (false, false, []) => self.constant(0),
            (true, true, []) => self.with_constant(IntOp::ShiftRight, Int::I32, low, 31),
            (true, false, [high]) => self.word(high)?,
            _ => return Err(Unknown),
        };
        let shifted =
            self.on_words(IntOp::ShiftPair { left: true, wraps: true, upper: is_upper }, &[low, high, amount]);
        let terms = [(term, shifted), self.term(addend)?];
        self.write_sum(&form, &terms)
    }

    /// `VIMNMX`, `VIMNMX3` and `VIADDMNMX`. The last operand is true for a minimum.
    pub(super) fn integer_extreme(&mut self, operands: &[&str]) -> Decoded {
        let [destination, values @ .., wants_minimum] = operands else { return Err(Unknown) };
        let halves = self.choice(&[("S16x2", Int { bits: 16, signed: true }), ("U16x2", Int::unsigned(16))]);
        let int = halves.unwrap_or_else(|| self.word_type());
        let (adds_first, is_clamped_at_zero) = (self.current.opcode.name == "VIADDMNMX", self.take("RELU"));
        require(values.len() == if self.current.opcode.name == "VIMNMX" { 2 } else { 3 })?;
        let read = |text: &&str| if halves.is_some() { self.word(text) } else { self.signed(text, int) };
        let values = values.iter().map(read).collect::<Decoded<Vec<_>>>()?;
        let wants_minimum = self.truth(wants_minimum)?;
        let extreme = |this: &mut Self, values: &[Operand]| {
            let (first, others) = match adds_first {
                true => (this.on_words(IntOp::Add, &values[..2]), &values[2..]),
                false => (values[0], &values[1..]),
            };
            let best = others.iter().fold(first, |best, &other| {
                let [least, most] =
                    [IntOp::Min, IntOp::Max].map(|op| this.compute(Operation::Int(op, int), &[best, other]));
                this.on_words(IntOp::Select, &[least, most, wants_minimum])
            });
            if is_clamped_at_zero { this.with_constant(IntOp::Max, int, best, 0) } else { best }
        };
        let result = if halves.is_some() { self.on_halves(&values, extreme) } else { extreme(self, &values) };
        self.write(destination, result)
    }

    /// Applies `operation` to the lower halves of the words, and to their upper halves.
    fn on_halves(&mut self, words: &[Operand], operation: impl Fn(&mut Self, &[Operand]) -> Operand) -> Operand {
        let uppers: Vec<_> =
            words.iter().map(|&word| self.with_constant(IntOp::ShiftRight, Int::U32, word, 16)).collect();
        let sources = [operation(self, words), operation(self, &uppers), self.constant(0x5410)];
        self.on_words(IntOp::PermuteBytes, &sources)
    }

    /// `IABS`, `VABSDIFF` and `IDP`.
    pub(super) fn other_integer(&mut self, operands: &[&str]) -> Decoded {
        let (destination, sources) = operands.split_first().ok_or(Unknown)?;
        let sources = sources.iter().map(|source| self.word(source)).collect::<Decoded<Vec<_>>>()?;
        let operation = match (self.current.opcode.name, sources.len()) {
            ("IABS", 1) => Operation::Int(IntOp::Absolute, Int::I32),
            ("VABSDIFF", 3) => Operation::Int(IntOp::AbsoluteDifference, self.word_type()),
            ("IDP", 3) if self.take("2A") => {
                let takes_high_bytes = self.choice(&[("HI", true), ("LO", false)]).ok_or(Unknown)?;
                let a_signed = self.choice(&[("S16", true), ("U16", false)]).ok_or(Unknown)?;
                let b_signed = self.choice(&[("S8", true), ("U8", false)]).ok_or(Unknown)?;
                Operation::Int(IntOp::DotHalves { b_signed, takes_high_bytes }, Int { bits: 32, signed: a_signed })
            }
            ("IDP", 3) if self.take("4A") => {
                let mut is_signed = || self.choice(&[("S8", true), ("U8", false)]).ok_or(Unknown);
                let (a_signed, b_signed) = (is_signed()?, is_signed()?);
                Operation::Int(IntOp::DotBytes { b_signed }, Int { bits: 32, signed: a_signed })
            }
            _ => return Err(Unknown),
        };
        self.assign(destination, operation, &sources).map(drop)
    }
}
