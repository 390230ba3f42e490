//! Floating-point arithmetic. The machine has no division or root: the assembler builds them from these.

use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{FloatMode, FloatOp, IntOp, Operation, Rounding};
use crate::ir::{Format, Int, Type};

pub(super) const ROUNDINGS: [(&str, Rounding); 4] =
    [("RN", Rounding::Nearest), ("RZ", Rounding::TowardZero), ("RM", Rounding::Down), ("RP", Rounding::Up)];

/// The powers of two by which `FMUL` can scale its product before rounding it.
const SCALES: [(&str, f32); 6] = [("D8", 0.125), ("D4", 0.25), ("D2", 0.5), ("M2", 2.0), ("M4", 4.0), ("M8", 8.0)];

const SPECIAL_FUNCTIONS: [(&str, FloatOp); 8] = [
    ("RCP", FloatOp::Reciprocal),
    ("RSQ", FloatOp::ReciprocalSquareRoot),
    ("SQRT", FloatOp::SquareRoot),
    ("EX2", FloatOp::Exp2),
    ("LG2", FloatOp::Log2),
    ("SIN", FloatOp::SineOfTurns),
    ("COS", FloatOp::CosineOfTurns),
    ("TANH", FloatOp::Tanh),
];

/// These read and write the upper word of a double.
const COARSE_FUNCTIONS: [(&str, FloatOp); 2] =
    [("RCP64H", FloatOp::CoarseReciprocal), ("RSQ64H", FloatOp::CoarseReciprocalSquareRoot)];

impl Decoder<'_> {
    /// `FADD`, `FMUL`, `FFMA`, and the same with `D`.
    pub(super) fn float_arithmetic(&mut self, operands: &[&str]) -> Decoded {
        self.code.current().float_instructions += 1;
        let (destination, sources) = operands.split_first().ok_or(Unknown)?;
        let (width, name) = self.current.opcode.name.split_at(1);
        let format = if width == "D" { Format::F64 } else { Format::F32 };
        let (op, arity) = match name {
            "ADD" => (FloatOp::Add, 2),
            "MUL" => (self.choice(&SCALES).map_or(FloatOp::Multiply, FloatOp::ScaledProduct), 2),
            _ => (FloatOp::MultiplyAdd, 3),
        };
        require(sources.len() == arity)?;
        let rounding = self.choice(&ROUNDINGS).unwrap_or(Rounding::Nearest);
        let mode = FloatMode { format, rounding, flush: self.take("FTZ"), saturate: self.take("SAT") };
        let sources = sources.iter().map(|source| self.float(source, format)).collect::<Decoded<Vec<_>>>()?;
        self.assign_bits(destination, Type::Float(format).as_int().bits, Operation::Float(op, mode), &sources)
    }

    /// `FSEL`, and `FMNMX`, whose last operand is true for a minimum.
    pub(super) fn float_choice(&mut self, operands: &[&str]) -> Decoded {
        let [destination, a, b, truth] = operands else { return Err(Unknown) };
        let mut choices = [self.float(a, Format::F32)?, self.float(b, Format::F32)?];
        if self.current.opcode.name == "FMNMX" {
            self.code.current().float_instructions += 1;
            let keep_nan = self.take("NAN");
            let mode = FloatMode { flush: self.take("FTZ"), ..FloatMode::plain(Format::F32) };
            let extremes = [FloatOp::Min { keep_nan }, FloatOp::Max { keep_nan }];
            choices = extremes.map(|op| self.compute(Operation::Float(op, mode), &choices));
        }
        let truth = self.truth(truth)?;
        self.assign_word(destination, IntOp::Select, &[choices[0], choices[1], truth])
    }

    /// `FCHK`
    pub(super) fn check_division(&mut self, operands: &[&str]) -> Decoded {
        let [predicate, dividend, divisor] = operands else { return Err(Unknown) };
        let sources = [self.float(dividend, Format::F32)?, self.float(divisor, Format::F32)?];
        let operation = Operation::Float(FloatOp::NeedsSlowDivision, FloatMode::plain(Format::F32));
        self.assign(predicate, operation, &sources).map(drop)
    }

    /// `MUFU`, which takes subnormal numbers for zeros, and gives none.
    pub(super) fn special_function(&mut self, operands: &[&str]) -> Decoded {
        self.code.current().float_instructions += 1;
        let [destination, source] = operands else { return Err(Unknown) };
        let value = self.float(source, Format::F32)?;
        let flushing = |format| FloatMode { flush: true, ..FloatMode::plain(format) };
        if let Some(op) = self.choice(&COARSE_FUNCTIONS) {
            let double = self.with_constant(IntOp::ShiftLeft, Int::U64, value, 32);
            let sources = [self.compute(Operation::Float(op, flushing(Format::F64)), &[double]), self.constant(32)];
            return self.assign(destination, Operation::Int(IntOp::ShiftRight, Int::U64), &sources).map(drop);
        }
        let op = self.choice(&SPECIAL_FUNCTIONS).ok_or(Unknown)?;
        self.assign(destination, Operation::Float(op, flushing(Format::F32)), &[value]).map(drop)
    }

    /// `HFMA2` is known only as the assembler's way to load a word: -0 × 0, plus its two halves.
    pub(super) fn packed_constant(&mut self, operands: &[&str]) -> Decoded {
        let [destination, "-RZ", "RZ", high, low] = operands else { return Err(Unknown) };
        require(self.take("MMA") && !high.ends_with("NAN") && !low.ends_with("NAN"))?;
        let word = self.immediate();
        self.write(destination, word)
    }
}
