//! Instructions that compute registers from registers.

use super::operands::PREDICATE;
use super::{Decoded, Decoder};
use crate::alu::{Comparison, Conversion, FloatClass, FloatMode, FloatOp, IntOp, Operation, Rounding};
use crate::ir::{Format, Int, Operand, Register, Type};
use crate::ptx::Argument;

const ROUNDINGS: &[(&str, Rounding)] =
    &[("rn", Rounding::Nearest), ("rz", Rounding::TowardZero), ("rm", Rounding::Down), ("rp", Rounding::Up)];
const INTEGRAL_ROUNDINGS: &[(&str, Rounding)] =
    &[("rni", Rounding::Nearest), ("rzi", Rounding::TowardZero), ("rmi", Rounding::Down), ("rpi", Rounding::Up)];
const PRODUCTS: &[(&str, IntOp)] =
    &[("lo", IntOp::MultiplyLow), ("hi", IntOp::MultiplyHigh), ("wide", IntOp::MultiplyWide)];
const CLASSES: &[(&str, FloatClass)] = &[
    ("finite", FloatClass::Finite),
    ("infinite", FloatClass::Infinite),
    ("number", FloatClass::Number),
    ("notanumber", FloatClass::NotANumber),
    ("normal", FloatClass::Normal),
    ("subnormal", FloatClass::Subnormal),
];
pub const LOGIC: &[(&str, IntOp)] = &[("and", IntOp::And), ("or", IntOp::Or), ("xor", IntOp::Xor)];

const MOVE: Operation = Operation::Int(IntOp::Move, Int::U64);

impl Decoder<'_, '_> {
    pub(super) fn arithmetic(&mut self, arguments: &[Argument]) -> Decoded<()> {
        let [result, sources @ ..] = arguments else { return Err(self.unknown_instruction()) };
        let first_type = self.operand_type()?;
        let int = first_type.as_int();
        match (self.opcode.name, result, sources) {
            ("mov", Argument::List(parts), [whole]) => self.unpack(int, parts, whole),
            ("mov", _, [Argument::List(parts)]) => self.pack(int, result, parts),
            ("setp", ..) => self.set_predicates(first_type, result, sources),
            ("set", ..) => self.set_value(first_type, result, sources),
            ("cvt", _, [source]) => self.convert(first_type, result, source),
            ("mul24" | "mad24", ..) => self.multiply_24_bits(int, result, sources),
            ("addc" | "subc" | "madc", ..) => self.with_carry(int, result, sources),
            ("add" | "sub" | "mad", ..) if self.opcode.text.contains(".cc") => self.with_carry(int, result, sources),
            _ => {
                let (operation, arity) = self.operation(first_type)?;
                self.require(sources.len() == arity)?;
                let (result, sources) = (self.result(result)?, self.sources(sources, first_type)?);
                self.compute(operation, result, &sources);
                Ok(())
            }
        }
    }

    /// What the opcode computes, and from how many sources.
    fn operation(&mut self, of_type: Type) -> Decoded<(Operation, usize)> {
        match (self.opcode.name, of_type) {
            ("mov", _) => Ok((MOVE, 1)),
            ("selp", _) => Ok((Operation::Int(IntOp::Select, Int::U64), 3)),
            (_, Type::Int(int)) => self.integer_op().map(|(op, arity)| (Operation::Int(op, int), arity)),
            (_, Type::Float(format)) => {
                let mode = self.float_mode(format);
                let (op, arity) = self.float_op(mode)?;
                self.code.current().float_instructions += u32::from(!matches!(op, FloatOp::Test(_)));
                Ok((Operation::Float(op, mode), arity))
            }
        }
    }

    fn integer_op(&mut self) -> Decoded<(IntOp, usize)> {
        let name = self.opcode.name;
        Ok(match name {
            "add" if self.opcode.take("sat") => (IntOp::AddSaturating, 2),
            "add" => (IntOp::Add, 2),
            "sub" if self.opcode.take("sat") => (IntOp::SubtractSaturating, 2),
            "sub" => (IntOp::Subtract, 2),
            "mul" => (self.choice(PRODUCTS)?, 2),
            "mad" => (self.choice(PRODUCTS)?, 3),
            "div" => (IntOp::Divide, 2),
            "rem" => (IntOp::Remainder, 2),
            "neg" => (IntOp::Negate, 1),
            "abs" => (IntOp::Absolute, 1),
            "sad" => (IntOp::AbsoluteDifference, 3),
            "min" => (IntOp::Min, 2),
            "max" => (IntOp::Max, 2),
            "and" => (IntOp::And, 2),
            "or" => (IntOp::Or, 2),
            "xor" => (IntOp::Xor, 2),
            "not" => (IntOp::Not, 1),
            "lop3" => (IntOp::Lookup, 4),
            "shl" => (IntOp::ShiftLeft, 2),
            "shr" => (IntOp::ShiftRight, 2),
            "shf" => {
                let left = self.choice(&[("l", true), ("r", false)])?;
                (IntOp::FunnelShift { left, clamp: self.choice(&[("clamp", true), ("wrap", false)])? }, 3)
            }
            "popc" => (IntOp::CountOnes, 1),
            "clz" => (IntOp::LeadingZeros, 1),
            "brev" => (IntOp::Reverse, 1),
            "bfind" => (IntOp::FindHighestBit { as_shift: self.opcode.take("shiftamt") }, 1),
            "bfe" => (IntOp::ExtractField, 3),
            "bfi" => (IntOp::InsertField, 4),
            "prmt" => (IntOp::PermuteBytes, 3),
            "dp2a" => {
                let takes_high_bytes = !self.opcode.take("lo") && self.opcode.take("hi");
                (IntOp::DotHalves { b_signed: self.operand_type()?.as_int().signed, takes_high_bytes }, 3)
            }
            "dp4a" => (IntOp::DotBytes { b_signed: self.operand_type()?.as_int().signed }, 3),
            _ => return Err(self.unknown_instruction()),
        })
    }

    fn float_mode(&mut self, format: Format) -> FloatMode {
        let rounding = self.opcode.take_from(ROUNDINGS).unwrap_or(Rounding::Nearest);
        FloatMode { format, rounding, flush: self.opcode.take("ftz"), saturate: self.opcode.take("sat") }
    }

    fn float_op(&mut self, mode: FloatMode) -> Decoded<(FloatOp, usize)> {
        let is_coarse = self.opcode.take_any(&["approx", "full"]) && mode.flush && mode.format == Format::F64;
        Ok(match self.opcode.name {
            "add" => (FloatOp::Add, 2),
            "sub" => (FloatOp::Subtract, 2),
            "mul" => (FloatOp::Multiply, 2),
            "fma" | "mad" => (FloatOp::MultiplyAdd, 3),
            "div" => (FloatOp::Divide, 2),
            "rcp" if is_coarse => (FloatOp::CoarseReciprocal, 1),
            "rcp" => (FloatOp::Reciprocal, 1),
            "sqrt" => (FloatOp::SquareRoot, 1),
            "rsqrt" if is_coarse => (FloatOp::CoarseReciprocalSquareRoot, 1),
            "rsqrt" => (FloatOp::ReciprocalSquareRoot, 1),
            "ex2" => (FloatOp::Exp2, 1),
            "lg2" => (FloatOp::Log2, 1),
            "sin" => (FloatOp::Sine, 1),
            "cos" => (FloatOp::Cosine, 1),
            "tanh" => (FloatOp::Tanh, 1),
            "neg" => (FloatOp::Negate, 1),
            "abs" => (FloatOp::Absolute, 1),
            "copysign" => (FloatOp::CopySign, 2),
            "min" => (FloatOp::Min { keep_nan: self.opcode.take("NaN") }, 2),
            "max" => (FloatOp::Max { keep_nan: self.opcode.take("NaN") }, 2),
            "testp" => (FloatOp::Test(self.choice(CLASSES)?), 1),
            _ => return Err(self.unknown_instruction()),
        })
    }

    fn convert(&mut self, to: Type, result: &Argument, source: &Argument) -> Decoded<()> {
        let from = self.operand_type()?;
        let integral = self.opcode.take_from(INTEGRAL_ROUNDINGS);
        let rounding = integral.or_else(|| self.opcode.take_from(ROUNDINGS)).unwrap_or(Rounding::Nearest);
        let (flush, saturate) = (self.opcode.take("ftz"), self.opcode.take("sat"));
        let conversion = Conversion { from, to, rounding, integral: integral.is_some(), flush, saturate };
        let (result, source) = (self.result(result)?, self.source(source, from)?);
        self.compute(Operation::Convert(conversion), result, &[source]);
        Ok(())
    }

    fn set_predicates(&mut self, compared: Type, results: &Argument, sources: &[Argument]) -> Decoded<()> {
        let (result, complement) = self.result_pair(results)?;
        self.compare(compared, result, complement, sources)
    }

    fn set_value(&mut self, of_type: Type, result: &Argument, sources: &[Argument]) -> Decoded<()> {
        let (compared, holds) = (self.operand_type()?, self.code.register());
        self.compare(compared, holds, None, sources)?;
        let truth = if of_type == Type::Float(Format::F32) { 1f32.to_bits().into() } else { u64::MAX };
        let (result, sources) =
            (self.result(result)?, [self.code.constant(truth), self.code.constant(0), holds.into()]);
        self.compute(Operation::Int(IntOp::Select, Int::U64), result, &sources);
        Ok(())
    }

    /// Compares two sources. A third is a predicate to combine with the outcome, and with its complement.
    fn compare(
        &mut self,
        compared: Type,
        result: Register,
        complement: Option<Register>,
        sources: &[Argument],
    ) -> Decoded<()> {
        let comparison = self.opcode.take_with(Comparison::named).ok_or_else(|| self.unknown_instruction())?;
        let operation = match compared {
            Type::Int(int) => Operation::Int(IntOp::Compare(comparison), int),
            Type::Float(format) => Operation::Float(FloatOp::Compare(comparison), self.float_mode(format)),
        };
        let logic = self.opcode.take_from(LOGIC);
        self.require(sources.len() == 2 + usize::from(logic.is_some()))?;
        let pair = self.sources(&sources[..2], compared)?;
        if logic.is_none() && complement.is_none() {
            self.compute(operation, result, &pair);
            return Ok(());
        }
        let holds = self.temporary(operation, &pair);
        // A copy, since either result may be this very register.
        let other = self.sources(&sources[2..], PREDICATE)?;
        let other = self.temporary(MOVE, &other);
        let combine = Operation::Int(logic.unwrap_or(IntOp::Move), Int::PREDICATE);
        self.compute(combine, result, &[holds, other]);
        if let Some(complement) = complement {
            let fails = self.temporary(Operation::Int(IntOp::Not, Int::PREDICATE), &[holds]);
            self.compute(combine, complement, &[fails, other]);
        }
        Ok(())
    }

    /// As in hardware, `a - b` is `a + !b + 1`, so a set flag means that nothing was borrowed.
    fn with_carry(&mut self, int: Int, result: &Argument, sources: &[Argument]) -> Decoded<()> {
        let on = |op| Operation::Int(op, int);
        let name = self.opcode.name;
        let (a, b) = match (name, &*self.sources(sources, Type::Int(int))?) {
            ("add" | "addc", &[a, b]) => (a, b),
            ("sub" | "subc", &[a, b]) => (a, self.temporary(on(IntOp::Not), &[b])),
            ("mad" | "madc", &[a, b, c]) => {
                let product = self.choice(PRODUCTS)?;
                (self.temporary(on(product), &[a, b]), c)
            }
            _ => return Err(self.unknown_instruction()),
        };
        let carry = if name.ends_with('c') { self.carry.into() } else { self.code.constant((name == "sub").into()) };
        let carry_out = self.opcode.take("cc").then(|| self.temporary(on(IntOp::CarryOut), &[a, b, carry]));
        let result = self.result(result)?;
        self.compute(on(IntOp::AddWithCarry), result, &[a, b, carry]);
        if let Some(carry_out) = carry_out {
            self.compute(MOVE, self.carry, &[carry_out]);
        }
        Ok(())
    }

    fn multiply_24_bits(&mut self, int: Int, result: &Argument, sources: &[Argument]) -> Decoded<()> {
        self.require(sources.len() == if self.opcode.name == "mad24" { 3 } else { 2 })?;
        let shift = self.choice(&[("lo", 0), ("hi", 16)])?;
        let sources = self.sources(sources, Type::Int(int))?;
        let ([a, b, addend], shift) = (self.padded(&sources), self.code.constant(shift));
        let product = self.temporary(Operation::Int(IntOp::MultiplyWide, Int { bits: 24, ..int }), &[a, b]);
        let part = self.temporary(Operation::Int(IntOp::ShiftRight, Int::U64), &[product, shift]);
        let result = self.result(result)?;
        self.compute(Operation::Int(IntOp::Add, int), result, &[part, addend]);
        Ok(())
    }

    fn unpack(&mut self, int: Int, parts: &[Argument], whole: &Argument) -> Decoded<()> {
        let (bits, whole) = (self.part_bits(int, parts)?, self.source(whole, Type::Int(int))?);
        for (index, part) in (0..).zip(parts) {
            let (part, position) = (self.result(part)?, self.code.constant(index * bits));
            self.compute(Operation::Int(IntOp::ShiftRight, Int::U64), part, &[whole, position]);
        }
        Ok(())
    }

    fn pack(&mut self, int: Int, whole: &Argument, parts: &[Argument]) -> Decoded<()> {
        let (bits, whole) = (self.part_bits(int, parts)?, self.result(whole)?);
        let parts = self.sources(parts, Type::Int(int))?;
        let mut lower: Operand = parts[0];
        for (index, &part) in (1..).zip(&parts[1..]) {
            let sources = [part, lower, self.code.constant(index * bits), self.code.constant(bits)];
            self.compute(Operation::Int(IntOp::InsertField, Int::U64), whole, &sources);
            lower = whole.into();
        }
        Ok(())
    }

    fn part_bits(&self, whole: Int, parts: &[Argument]) -> Decoded<u64> {
        self.require(matches!(parts.len(), 2 | 4))?;
        Ok(u64::from(whole.bits) / parts.len() as u64)
    }
}
