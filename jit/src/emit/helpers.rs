//! The small functions and macros that a source needs, each defined before its first use.

use std::collections::BTreeSet;
use std::fmt::Display;

#[derive(Default)]
pub struct Helpers {
    names: BTreeSet<String>,
    text: String,
    numbers_given: usize,
}

impl Helpers {
    /// Defines `result name(parameters) { body }` unless it is there, and returns the name.
    pub fn define(&mut self, result: impl Display, name: &str, parameters: &str, body: &str) -> String {
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        self.include(name, &format!("\nHELPER {result} {name}({parameters}) {{\n{body}}}\n"));
        name.into()
    }

    /// Adds the text that defines `name`, unless it is there.
    pub fn include(&mut self, name: &str, definition: &str) {
        if self.names.insert(name.into()) {
            self.text += definition;
        }
    }

    /// Counts up from one through the whole source.
    pub fn next_number(&mut self) -> usize {
        self.numbers_given += 1;
        self.numbers_given
    }

    pub fn finish(self) -> String {
        self.text
    }
}
