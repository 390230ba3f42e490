//! Loads, stores, atomics and asynchronous copies.

use super::arithmetic::LOGIC;
use super::operands::WORD;
use super::{Decoded, Decoder};
use crate::alu::{FloatMode, FloatOp, IntOp, Operation};
use crate::ir::{AtomicOp, Format, Int, Op, Register, Space, Type, Vector};
use crate::memory::AccessKind;
use crate::ptx::{Argument, Number};

const SCOPES: &[&str] = &["cta", "cluster", "gpu", "gl", "sys"];
const ORDERINGS: &[&str] = &["volatile", "relaxed", "acquire", "release", "acq_rel", "sc"];
const CACHE_HINTS: &[&str] = &["weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1", "L2"];

impl Decoder<'_, '_> {
    pub(super) fn memory(&mut self, arguments: &[Argument]) -> Decoded<()> {
        // Accesses happen one at a time, so neither caches nor fences can change a value.
        self.opcode.take_any(SCOPES);
        self.opcode.take_any(CACHE_HINTS);
        let is_policy = |modifier: &str| (modifier.starts_with("L1::") || modifier.starts_with("L2::")).then_some(());
        while self.opcode.take_with(is_policy).is_some() {}
        let is_ordered = self.opcode.take_any(ORDERINGS);
        let space = self.opcode.take_space();
        match (self.opcode.name, arguments) {
            ("ld" | "ldu", [results, address]) => {
                self.load(space, if is_ordered { AccessKind::Poll } else { AccessKind::Read }, results, address)
            }
            ("st", [address, values]) => self.store(space, address, values),
            ("atom", [result, address, operands @ ..]) => self.atomic(space, result, address, operands),
            ("red", [address, operands @ ..]) => self.atomic(space, &Argument::Name("_"), address, operands),
            ("cvta", [result, address]) => self.convert_address(space, result, address),
            ("cp", _) if self.opcode.take("async") => self.async_copy(space, arguments),
            ("membar" | "fence", []) | ("prefetch", [_]) => Ok(()),
            _ => Err(self.unknown_instruction()),
        }
    }

    fn load(&mut self, space: Option<Space>, kind: AccessKind, into: &Argument, address: &Argument) -> Decoded<()> {
        let (vector, _, elements) = self.vector(into)?;
        let mut results = [Register(0); 4];
        for (result, element) in results.iter_mut().zip(elements) {
            *result = self.result(element)?;
        }
        let address = self.address(address, space)?;
        self.emit(Op::Load { address, vector, kind, results });
        Ok(())
    }

    fn store(&mut self, space: Option<Space>, address: &Argument, values: &Argument) -> Decoded<()> {
        let (vector, element_type, elements) = self.vector(values)?;
        let (address, values) = (self.address(address, space)?, self.sources(elements, element_type)?);
        self.require(!matches!(address.space, Some(Space::Constant | Space::Parameter)))?;
        let values = self.padded(&values);
        self.emit(Op::Store { address, vector, values });
        Ok(())
    }

    fn vector<'t>(&mut self, data: &'t Argument<'t>) -> Decoded<(Vector, Type, &'t [Argument<'t>])> {
        let count = self.opcode.take_from(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
        let element_type = self.operand_type()?;
        let vector = Vector { element: element_type.as_int(), count };
        let elements = match data {
            Argument::List(elements) => elements,
            single => std::slice::from_ref(single),
        };
        self.require(elements.len() == count.into() && (1..=16).contains(&vector.bytes()))?;
        Ok((vector, element_type, elements))
    }

    fn atomic(
        &mut self,
        space: Option<Space>,
        result: &Argument,
        address: &Argument,
        operands: &[Argument],
    ) -> Decoded<()> {
        let of_type = self.operand_type()?;
        let width = of_type.as_int();
        let op = match of_type {
            Type::Float(Format::F32) if self.opcode.take("add") => AtomicOp::AddF32,
            Type::Float(format) if self.opcode.take("add") => {
                AtomicOp::Apply(Operation::Float(FloatOp::Add, FloatMode::plain(format)))
            }
            Type::Float(_) => return Err(self.unknown_instruction()),
            _ if self.opcode.take("exch") => AtomicOp::Exchange,
            _ if self.opcode.take("cas") => AtomicOp::CompareAndSwap,
            _ if self.opcode.take("inc") => AtomicOp::Increment,
            _ if self.opcode.take("dec") => AtomicOp::Decrement,
            _ => AtomicOp::Apply(self.integer_reduction(width)?),
        };
        self.require(width.bits >= 16 && operands.len() == 1 + usize::from(matches!(op, AtomicOp::CompareAndSwap)))?;
        let operands = self.sources(operands, of_type)?;
        let (address, result, operands) = (self.address(address, space)?, self.result(result)?, self.padded(&operands));
        self.emit(Op::Atomic { address, width, op, result, operands });
        Ok(())
    }

    pub(super) fn integer_reduction(&mut self, int: Int) -> Decoded<Operation> {
        let op = match self.opcode.take_from(LOGIC) {
            Some(op) => op,
            None => self.choice(&[("add", IntOp::Add), ("min", IntOp::Min), ("max", IntOp::Max)])?,
        };
        Ok(Operation::Int(op, int))
    }

    fn convert_address(&mut self, space: Option<Space>, result: &Argument, address: &Argument) -> Decoded<()> {
        let window = space.ok_or_else(|| self.unknown_instruction())?.window().unwrap_or(0);
        let op = if self.opcode.take("to") { IntOp::Subtract } else { IntOp::Add };
        let of_type = self.operand_type()?;
        let (result, sources) = (self.result(result)?, [self.source(address, of_type)?, self.code.constant(window)]);
        self.compute(Operation::Int(op, Int::U64), result, &sources);
        Ok(())
    }

    fn async_copy(&mut self, space: Option<Space>, arguments: &[Argument]) -> Decoded<()> {
        let op = match *arguments {
            [] if self.opcode.take("commit_group") => Op::AsyncCommit,
            [] if self.opcode.take("wait_all") => {
                self.emit(Op::AsyncCommit);
                Op::AsyncWait { groups_left: 0 }
            }
            [Argument::Number(Number::Int(groups))] if self.opcode.take("wait_group") => {
                Op::AsyncWait { groups_left: groups as u32 }
            }
            // The last argument, which may be the third, is how many of the bytes come from the source.
            [ref to, ref from, Argument::Number(Number::Int(bytes @ (4 | 8 | 16))), ..] if arguments.len() <= 4 => {
                let source_space = self.opcode.take_space();
                self.require(space == Some(Space::Shared) && source_space == Some(Space::Global))?;
                let (to, from) = (self.address(to, space)?, self.address(from, source_space)?);
                let source_bytes = self.source(&arguments[arguments.len() - 1], WORD)?;
                Op::AsyncCopy { to, from, bytes: bytes as u8, source_bytes }
            }
            _ => return Err(self.unknown_instruction()),
        };
        self.emit(op);
        Ok(())
    }
}
