//! Where variables lie, and what they hold at first.

use std::ops::Range;

use super::symbols::Symbol;
use super::{Addresses, Decoded};
use crate::error::{PtxError, PtxProblem};
use crate::ir::{SharedVariable, Space};
use crate::limits;
use crate::ptx::{Argument, Variable};

#[derive(Default)]
pub struct Layout<'a> {
    pub parameters: Vec<Range<u32>>,
    pub shared: Vec<SharedVariable>,
    pub static_shared_bytes: u32,
    /// Of the scopes that are open.
    pub local_bytes: u32,
    pub most_local_bytes: u32,
    /// The declaration of each of `shared`.
    shared_declarations: Vec<&'a Variable<'a>>,
}

impl<'a> Layout<'a> {
    pub fn place_parameter(&mut self, parameter: &Variable) -> Symbol<'a> {
        let range = after(self.parameters.last().map_or(0, |last| last.end), parameter);
        self.parameters.push(range.clone());
        Symbol::Variable(Space::Parameter, range.start.into())
    }

    pub fn place(&mut self, variable: &'a Variable<'a>) -> Decoded<Symbol<'a>> {
        let error = |problem| PtxError { line: variable.line, problem };
        let (space, address) = match variable.space {
            Space::Shared => (Space::Shared, self.place_shared(variable)),
            // The arguments of a call live in the caller's frame.
            Space::Local | Space::Parameter => (Space::Local, self.place_local(variable)),
            Space::Global | Space::Constant => return Err(error(PtxProblem::UnknownName(variable.name.to_owned()))),
        };
        let address = address.ok_or_else(|| error(PtxProblem::TooMuchMemory(space)))?;
        Ok(Symbol::Variable(space, address.into()))
    }

    fn place_local(&mut self, variable: &Variable) -> Option<u32> {
        let range = after(self.local_bytes, variable);
        self.local_bytes = range.end;
        self.most_local_bytes = self.most_local_bytes.max(range.end);
        (range.end <= limits::LOCAL_BYTES).then_some(range.start)
    }

    fn place_shared(&mut self, variable: &'a Variable<'a>) -> Option<u32> {
        // All arrays without a length are the one dynamic array.
        let is_same = |other: &&Variable| std::ptr::eq(*other, variable) || other.bytes.or(variable.bytes).is_none();
        if let Some(index) = self.shared_declarations.iter().position(is_same) {
            return Some(self.shared[index].address);
        }
        let range = if variable.bytes.is_some() { after(self.static_shared_bytes, variable) } else { 0..0 };
        if range.end > limits::DEFAULT_SHARED_BYTES || self.shared.len() == SharedVariable::MAX_COUNT {
            return None;
        }
        let placed = SharedVariable::new(self.shared.len(), range.start, variable.bytes);
        self.static_shared_bytes = self.static_shared_bytes.max(range.end);
        self.shared.push(placed);
        self.shared_declarations.push(variable);
        Some(placed.address)
    }
}

fn after(used: u32, variable: &Variable) -> Range<u32> {
    let start = used.checked_next_multiple_of(variable.align).unwrap_or(u32::MAX);
    start..start.saturating_add(variable.bytes.unwrap_or(0))
}

pub fn size_of_variable(variable: &Variable) -> usize {
    variable.bytes.map_or(variable.initial.len() * variable.element.bytes() as usize, |bytes| bytes as usize)
}

/// The contents of a global or constant variable. What its initialiser leaves out is zero.
pub fn initial_bytes(variable: &Variable, addresses: &Addresses) -> Decoded<Vec<u8>> {
    let error = |problem| PtxError { line: variable.line, problem };
    let address_of = |name: &str| addresses.get(name).ok_or_else(|| error(PtxProblem::UnknownName(name.to_owned())));
    let mut bytes = Vec::new();
    for value in &variable.initial {
        let bits = match *value {
            Argument::Number(number) => number.bits(variable.element),
            Argument::Name(name) => *address_of(name)?,
            Argument::Offset(name, offset) => address_of(name)?.wrapping_add_signed(offset),
            _ => return Err(error(PtxProblem::Expected("a number or an address"))),
        };
        bytes.extend(&bits.to_le_bytes()[..variable.element.bytes() as usize]);
    }
    bytes.resize(size_of_variable(variable), 0);
    Ok(bytes)
}
