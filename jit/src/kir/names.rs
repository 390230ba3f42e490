//! Gives each variable and buffer of a function an identifier of its own.

use super::{BufferId, Function, Name, VarId};
use offload_descriptor::IndexVec;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Without the user's names, so that regions which differ only in names share a source.
    Canonical,
    Readable,
}

pub struct Names {
    pub vars: IndexVec<VarId, String>,
    pub buffers: IndexVec<BufferId, String>,
}

impl Names {
    pub fn new(function: &Function, naming: Naming) -> Self {
        let mut uses = BTreeMap::<String, usize>::new();
        let mut spell = |name: &Name, numbered: String| match name {
            Name::Own(own) => {
                let count = uses.entry(own.clone()).or_default();
                *count += 1;
                if *count == 1 { own.clone() } else { format!("{own}_{count}") }
            }
            Name::User(text) if naming == Naming::Readable => with_stem(text, numbered),
            Name::User(_) | Name::Temporary => numbered,
        };
        let vars =
            function.vars.iter_enumerated().map(|(id, var)| spell(&var.name, format!("v{}", id.raw()))).collect();
        let buffers =
            function.buffers.iter_enumerated().map(|(id, buffer)| spell(&buffer.name, format!("a{}", id.raw())));
        Self { vars, buffers: buffers.collect() }
    }
}

/// The number keeps the user's name apart from every other, and from those that a dialect reserves.
fn with_stem(text: &str, numbered: String) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("_");
    if stem.starts_with(|letter: char| letter.is_ascii_alphabetic()) { format!("{stem}_{numbered}") } else { numbered }
}
