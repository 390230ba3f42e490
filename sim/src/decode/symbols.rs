//! What names stand for.

use std::collections::HashMap;

use super::{Decoded, Decoder};
use crate::ir::{BlockId, Register, Space};

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Register(Register),
    /// With its address in that space.
    Variable(Space, u64),
    Label(BlockId),
    /// The table of a `brx.idx`.
    Labels(&'a [&'a str]),
}

#[derive(Default)]
pub struct Scope<'a> {
    names: HashMap<&'a str, Symbol<'a>>,
    /// For each declaration such as `%r<9>`, the first register and the count.
    numbered: HashMap<&'a str, (Register, u32)>,
}

impl<'a> Scope<'a> {
    pub fn define(&mut self, name: &'a str, symbol: Symbol<'a>) {
        self.names.insert(name, symbol);
    }

    pub fn define_numbered(&mut self, stem: &'a str, first: Register, count: u32) {
        self.numbered.insert(stem, (first, count));
    }

    fn find(&self, name: &str) -> Option<Symbol<'a>> {
        self.names.get(name).copied().or_else(|| {
            let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
            let (first, count) = self.numbered.get(stem)?;
            let number = name[stem.len()..].parse().ok().filter(|number: &u32| number < count)?;
            Some(Symbol::Register(Register(first.0 + number)))
        })
    }
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn symbol(&mut self, name: &str) -> Decoded<Symbol<'a>> {
        if let Some(symbol) = self.scopes.iter().rev().find_map(|scope| scope.find(name)) {
            return Ok(symbol);
        }
        match (self.module.variables.iter().find(|variable| variable.name == name), self.addresses.get(name)) {
            (Some(variable), Some(&address)) => Ok(Symbol::Variable(variable.space, address)),
            // A module's shared variable takes room only in the kernels that use it.
            (Some(variable), None) if variable.space == Space::Shared => self.layout.place(variable),
            _ => Err(self.unknown_name(name)),
        }
    }

    pub(super) fn register(&mut self, name: &str) -> Decoded<Register> {
        match self.symbol(name)? {
            Symbol::Register(register) => Ok(register),
            _ => Err(self.unknown_name(name)),
        }
    }

    pub(super) fn label(&mut self, name: &str) -> Decoded<BlockId> {
        match self.symbol(name)? {
            Symbol::Label(block) => Ok(block),
            _ => Err(self.unknown_name(name)),
        }
    }
}
