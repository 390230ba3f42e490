//! An opcode whose modifiers are struck off as they are understood, so that none is ignored by accident.

use crate::ir::{Space, Type};
use crate::ptx;

#[derive(Default)]
pub struct Opcode<'a> {
    pub text: &'a str,
    pub name: &'a str,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        Self { text, name: parts.next().unwrap_or_default(), modifiers: parts.collect() }
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier])
    }

    /// Strikes off all of these, and tells whether there was one.
    pub fn take_any(&mut self, modifiers: &[&str]) -> bool {
        let before = self.modifiers.len();
        self.modifiers.retain(|modifier| !modifiers.contains(modifier));
        self.modifiers.len() < before
    }

    /// The meaning of the first modifier that has one.
    pub fn take_with<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, found) = self.modifiers.iter().enumerate().find_map(|(index, it)| Some((index, meaning(it)?)))?;
        self.modifiers.remove(index);
        Some(found)
    }

    pub fn take_from<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.take_with(|modifier| table.iter().find(|(name, _)| *name == modifier).map(|&(_, meaning)| meaning))
    }

    pub fn take_type(&mut self) -> Option<Type> {
        self.take_with(ptx::type_named)
    }

    pub fn take_space(&mut self) -> Option<Space> {
        self.take_with(ptx::space_named)
    }

    pub fn is_understood(&self) -> bool {
        self.modifiers.is_empty()
    }
}
