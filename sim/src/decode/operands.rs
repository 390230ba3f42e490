//! The arguments of instructions.

use super::symbols::Symbol;
use super::{Decoded, Decoder};
use crate::alu::{Comparison, IntOp, Operation};
use crate::ir::{Address, Int, Op, Operand, Register, Space, Special, Type};
use crate::ptx::Argument;

pub const PREDICATE: Type = Type::Int(Int::PREDICATE);
pub const WORD: Type = Type::Int(Int::U32);

impl Decoder<'_, '_> {
    pub(super) fn operand_type(&mut self) -> Decoded<Type> {
        self.opcode.take_type().ok_or_else(|| self.unknown_instruction())
    }

    /// The meaning of a modifier that the instruction must have.
    pub(super) fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Decoded<T> {
        self.opcode.take_from(table).ok_or_else(|| self.unknown_instruction())
    }

    pub(super) fn exactly<'t, T, const N: usize>(&self, items: &'t [T]) -> Decoded<&'t [T; N]> {
        items.try_into().map_err(|_| self.unknown_instruction())
    }

    pub(super) fn result(&mut self, argument: &Argument) -> Decoded<Register> {
        match *argument {
            Argument::Name("_") => Ok(self.code.register()),
            Argument::Name(name) => self.register(name),
            _ => Err(self.unknown_instruction()),
        }
    }

    /// `a` or `a|b`.
    pub(super) fn result_pair(&mut self, argument: &Argument) -> Decoded<(Register, Option<Register>)> {
        match *argument {
            Argument::Pair(a, b) => Ok((self.result(&Argument::Name(a))?, Some(self.result(&Argument::Name(b))?))),
            _ => Ok((self.result(argument)?, None)),
        }
    }

    pub(super) fn source(&mut self, argument: &Argument, wanted: Type) -> Decoded<Operand> {
        match *argument {
            Argument::Number(number) => Ok(self.code.constant(number.bits(wanted))),
            Argument::Name("WARP_SZ") => Ok(self.code.constant(32)),
            Argument::Name(name) => self.named_source(name),
            Argument::Offset(name, offset) => match self.symbol(name)? {
                Symbol::Variable(_, address) => Ok(self.code.constant(address.wrapping_add_signed(offset))),
                _ => Err(self.unknown_name(name)),
            },
            Argument::Not(name) => {
                let predicate = self.register(name)?.into();
                Ok(self.temporary(Operation::Int(IntOp::Not, Int::PREDICATE), &[predicate]))
            }
            _ => Err(self.unknown_instruction()),
        }
    }

    fn named_source(&mut self, name: &str) -> Decoded<Operand> {
        if let Some(special) = special_named(name) {
            let result = self.code.register();
            self.emit(Op::Special { result, special });
            return Ok(result.into());
        }
        match self.symbol(name)? {
            Symbol::Register(register) => Ok(register.into()),
            Symbol::Variable(_, address) => Ok(self.code.constant(address)),
            _ => Err(self.unknown_name(name)),
        }
    }

    pub(super) fn sources(&mut self, arguments: &[Argument], wanted: Type) -> Decoded<Vec<Operand>> {
        arguments.iter().map(|argument| self.source(argument, wanted)).collect()
    }

    /// `[base+offset]`, for an instruction that names `space`.
    pub(super) fn address(&mut self, argument: &Argument, space: Option<Space>) -> Decoded<Address> {
        let Argument::Memory(inner) = argument else { return Err(self.unknown_instruction()) };
        let (name, offset) = match **inner {
            Argument::Name(name) => (name, 0),
            Argument::Offset(name, offset) => (name, offset),
            _ => return Ok(Address { space, base: self.source(inner, Type::Int(Int::U64))?, offset: 0 }),
        };
        let (space, base) = match self.symbol(name)? {
            Symbol::Variable(space, address) => (Some(space), self.code.constant(address)),
            Symbol::Register(base) if space == Some(Space::Parameter) && !self.calls.is_empty() => {
                (Some(Space::Local), base.into())
            }
            Symbol::Register(base) => (space, base.into()),
            _ => return Err(self.unknown_name(name)),
        };
        Ok(Address { space, base, offset })
    }

    /// Sources that are left out are zero.
    pub(super) fn compute(&mut self, operation: Operation, result: Register, sources: &[Operand]) {
        let sources = self.padded(sources);
        self.emit(Op::Compute { operation, result, sources });
    }

    pub(super) fn temporary(&mut self, operation: Operation, sources: &[Operand]) -> Operand {
        let result = self.code.register();
        self.compute(operation, result, sources);
        result.into()
    }

    pub(super) fn padded<const N: usize>(&mut self, operands: &[Operand]) -> [Operand; N] {
        let zero = self.code.constant(0);
        std::array::from_fn(|index| operands.get(index).copied().unwrap_or(zero))
    }
}

fn special_named(name: &str) -> Option<Special> {
    if let Some(relation) = name.strip_prefix("%lanemask_") {
        return Comparison::named(relation).map(Special::LaneMask);
    }
    let Some((vector, axis)) = name.split_once('.') else {
        return match name {
            "%laneid" => Some(Special::Lane),
            "%warpid" => Some(Special::Warp),
            "%dynamic_smem_size" => Some(Special::DynamicSharedBytes),
            _ => None,
        };
    };
    let axis = ["x", "y", "z"].iter().position(|&letter| letter == axis)? as u8;
    match vector {
        "%tid" => Some(Special::Thread(axis)),
        "%ntid" => Some(Special::BlockSize(axis)),
        "%ctaid" => Some(Special::Block(axis)),
        "%nctaid" => Some(Special::GridSize(axis)),
        _ => None,
    }
}
