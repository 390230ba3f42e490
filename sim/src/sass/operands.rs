//! Reads and writes the operands of an instruction.

use super::syntax::{File, Source, Value};
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{IntOp, Operation};
use crate::ir::{Format, Guard, Int, Op, Operand, Register};

const UNIFORM_REGISTERS: u32 = 63;
pub(super) const PREDICATES: u32 = 7;
const CONVERGENCE_BARRIERS: u32 = 16;

impl Decoder<'_> {
    pub(super) fn row(&mut self, file: File, number: u32) -> Decoded<Register> {
        let count = match file {
            File::General => self.entry.registers,
            File::Uniform => UNIFORM_REGISTERS,
            File::Predicate | File::UniformPredicate => PREDICATES,
            File::ConvergenceBarrier => CONVERGENCE_BARRIERS,
            File::BarrierResult => 1,
        };
        require(number < count)?;
        Ok(*self.registers.entry((file, number)).or_insert_with(|| self.code.register()))
    }

    pub(super) fn guard(&mut self, text: &str) -> Decoded<Guard> {
        let Source { value: Value::Register(file, Some(number)), is_complemented, .. } = Source::parse(text)? else {
            return Err(Unknown);
        };
        require(file.is_predicate())?;
        Ok(Guard { predicate: self.row(file, number)?, negated: is_complemented })
    }

    /// The word of this index, counted from the one that `value` names.
    pub(super) fn word_of(&mut self, value: Value, index: u32) -> Decoded<Operand> {
        Ok(match value {
            Value::Register(file, None) => self.constant(file.is_predicate().into()),
            Value::Register(file, Some(number)) => self.row(file, number + index)?.into(),
            Value::Integer(number) => self.constant((number >> (32 * index)) as u32 as u64),
            Value::Float => self.immediate(),
            Value::Constant { bank, address } => self.bank_word(bank, address, index)?,
        })
    }

    /// The 32 bits that an instruction has for a number.
    pub(super) fn immediate(&mut self) -> Operand {
        let field = &self.entry.text[self.current.offset as usize + 4..];
        self.constant(u32::from_le_bytes([field[0], field[1], field[2], field[3]]).into())
    }

    pub(super) fn pair_of(&mut self, value: Value) -> Decoded<Operand> {
        if let Value::Register(_, number) = value {
            require(number.is_none_or(|number| number % 2 == 0))?;
        }
        let halves = match value {
            Value::Register(_, None) => return Ok(self.constant(0)),
            Value::Integer(number) => return Ok(self.constant(number as u64)),
            // An instruction has room for the upper half of a double only.
            Value::Float => [self.constant(0), self.immediate()],
            _ => [self.word_of(value, 0)?, self.word_of(value, 1)?],
        };
        Ok(self.on_pairs(IntOp::JoinWords, &halves))
    }

    /// An operand with nothing written round it.
    pub(super) fn word(&mut self, text: &str) -> Decoded<Operand> {
        let source = Source::parse(text)?;
        require(source.is_plain())?;
        self.word_of(source.value, 0)
    }

    /// An integer of 32 or 64 bits that may be negated or complemented.
    pub(super) fn signed(&mut self, text: &str, int: Int) -> Decoded<Operand> {
        let source = Source::parse(text)?;
        require(!source.is_absolute && source.suffix.is_none())?;
        let value = if int.bits == 64 { self.pair_of(source.value) } else { self.word_of(source.value, 0) }?;
        Ok(match (source.is_negated, source.is_complemented) {
            (true, _) => self.on_pairs(IntOp::Negate, &[value]),
            (_, true) => self.on_pairs(IntOp::Not, &[value]),
            _ => value,
        })
    }

    pub(super) fn float(&mut self, text: &str, format: Format) -> Decoded<Operand> {
        let source = Source::parse(text)?;
        require(!source.is_complemented && source.suffix.is_none())?;
        let (mut value, sign) = match format {
            Format::F32 => (self.word_of(source.value, 0)?, 1 << 31),
            Format::F64 => (self.pair_of(source.value)?, 1 << 63),
        };
        if source.is_absolute {
            value = self.with_constant(IntOp::And, Int::U64, value, !sign);
        }
        if source.is_negated {
            value = self.with_constant(IntOp::Xor, Int::U64, value, sign);
        }
        Ok(value)
    }

    /// A predicate, or the sign of a register.
    pub(super) fn truth(&mut self, text: &str) -> Decoded<Operand> {
        let source = Source::parse(text)?;
        let value = match (source.value, source.suffix) {
            (Value::Register(file, None), None) if file.is_predicate() => {
                return Ok(self.constant((!source.is_complemented).into()));
            }
            (Value::Register(file, _), None) if file.is_predicate() => self.word_of(source.value, 0)?,
            (Value::Register(File::General | File::Uniform, _), Some("SIGN")) => {
                let word = self.word_of(source.value, 0)?;
                self.with_constant(IntOp::ShiftRight, Int::U32, word, 31)
            }
            _ => return Err(Unknown),
        };
        Ok(if source.is_complemented { self.negation(value) } else { value })
    }

    pub(super) fn negation(&mut self, truth: Operand) -> Operand {
        self.with_constant(IntOp::Xor, Int::U32, truth, 1)
    }

    /// The row of the word of this index in a destination. What goes to `RZ` or `PT` goes to a temporary.
    pub(super) fn destination(&mut self, text: &str, index: u32) -> Decoded<Register> {
        let source = Source::parse(text)?;
        match source.value {
            Value::Register(_, None) if source.is_plain() => Ok(self.temporary()),
            Value::Register(file, Some(number)) if source.is_plain() => {
                let row = self.row(file, number + index)?;
                if file.is_uniform() {
                    self.current.uniform_results.push(row);
                }
                Ok(row)
            }
            _ => Err(Unknown),
        }
    }

    /// Writes a word or a predicate. Every source must have been read by now.
    pub(super) fn write(&mut self, destination: &str, value: Operand) -> Decoded {
        if !is_dropped(destination) {
            let (result, sources) = (self.destination(destination, 0)?, self.padded(&[value]));
            self.emit(Op::Compute { operation: Operation::Int(IntOp::Move, Int::U64), result, sources });
        }
        Ok(())
    }

    /// Computes the instruction's last result where it belongs, and gives that row.
    pub(super) fn assign(&mut self, destination: &str, operation: Operation, sources: &[Operand]) -> Decoded<Operand> {
        let (result, sources) = (self.destination(destination, 0)?, self.padded(sources));
        self.emit(Op::Compute { operation, result, sources });
        Ok(result.into())
    }

    pub(super) fn assign_word(&mut self, destination: &str, op: IntOp, sources: &[Operand]) -> Decoded {
        self.assign(destination, Operation::Int(op, Int::U32), sources).map(drop)
    }

    /// As [`Self::assign`], for a result of 64 bits.
    pub(super) fn assign_pair(&mut self, destination: &str, operation: Operation, sources: &[Operand]) -> Decoded {
        // The lower register's row takes all 64 bits, of which readers ignore the upper half.
        let whole = self.assign(destination, operation, sources)?;
        let half = self.constant(32);
        let (result, sources) = (self.destination(destination, 1)?, self.padded(&[whole, half]));
        self.emit(Op::Compute { operation: Operation::Int(IntOp::ShiftRight, Int::U64), result, sources });
        Ok(())
    }

    /// To one register or to a pair, by the width of the result.
    pub(super) fn assign_bits(&mut self, to: &str, bits: u8, operation: Operation, sources: &[Operand]) -> Decoded {
        if bits == 64 {
            self.assign_pair(to, operation, sources)
        } else {
            self.assign(to, operation, sources).map(drop)
        }
    }
}

/// Whether a destination is one of the registers that keep nothing.
pub(super) fn is_dropped(destination: &str) -> bool {
    matches!(destination, "RZ" | "URZ" | "PT" | "UPT")
}
