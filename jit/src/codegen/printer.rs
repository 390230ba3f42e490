//! The state of printing one function: its text, what it uses, and the names of things.

use super::atomics::Bins;
use super::operations::Helpers;
use super::writer::Writer;
use crate::ir::{AccessId, ArrayId, ParamId, Scalar, VarId};
use crate::program::{Argument, Expr, MemoryId};
use crate::promotion::{Home, Homes, Tile};
use crate::reduction::Lane;
use crate::scop::{Scop, ViewId};
use std::collections::{BTreeMap, BTreeSet};

/// What all functions of a source share.
pub struct Unit<'a> {
    pub scop: &'a Scop<'a>,
    pub homes: &'a Homes,
    /// Whether to use the user's names. They are for people; the cache compares sources without them.
    pub readable: bool,
    pub helpers: Helpers,
    /// The parameters that are used as indices, which a guard must keep small.
    pub index_params: BTreeSet<ParamId>,
}

pub struct Printer<'a, 'u> {
    pub unit: &'u mut Unit<'a>,
    pub scop: &'a Scop<'a>,
    pub out: Writer,
    pub arguments: BTreeSet<Argument>,
    /// The arrays that the function writes in global memory.
    pub written: BTreeSet<ArrayId>,
    /// Where promoted accesses go.
    pub promoted: BTreeMap<AccessId, Promoted<'a>>,
    /// By a store that may hit the element of a register: the register's name, and that element.
    pub echoes: BTreeMap<AccessId, (String, ViewId, Vec<Expr>)>,
    /// By the load of an update: the lanes that take its value instead.
    pub totals: BTreeMap<AccessId, Vec<(String, Lane)>>,
    /// By the load of an atomic update: the block's own copy of the array, if it may have one.
    pub atomics: BTreeMap<AccessId, Option<Bins>>,
    /// Picks the current point's copy of a register or private array: `[r]`, or nothing.
    pub point: &'static str,
    pub label_count: usize,
    /// On a CPU: how much of the workspace is taken.
    pub workspace_bytes: u32,
    /// On a CPU: the function makes a kernel's checks, and stores nothing outside itself.
    pub is_dry_run: bool,
}

#[derive(Clone)]
pub enum Promoted<'a> {
    Register(String),
    Tile(String, &'a Tile),
}

impl Unit<'_> {
    /// A number keeps it apart from every other name, and from those that CUDA reserves.
    pub fn name(&self, users: &str, kind: char, number: usize) -> String {
        let words = users.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("_");
        let is_usable = self.readable && stem.starts_with(|letter: char| letter.is_ascii_alphabetic());
        if is_usable { format!("{stem}_{kind}{number}") } else { format!("{kind}{number}") }
    }

    pub fn var(&self, var: VarId) -> String {
        self.name(&self.scop.region.vars[var].name, 'v', var.index())
    }

    /// The type to declare an array with. NVRTC 13.0 can lose the sign of a byte that it has loaded as part of a
    /// vector, so arrays of bytes are read one at a time.
    pub fn storage_type(&self, ty: Scalar, length: i128, is_shared: bool) -> String {
        let is_at_risk = length > 1 && (ty == Scalar::I8 || (is_shared && ty.bytes() == 1));
        if is_at_risk && !self.scop.strategy.is_cpu() { format!("volatile {ty}") } else { ty.to_string() }
    }

    pub fn array(&self, array: ArrayId) -> String {
        self.name(&self.scop.region.arrays[array].name, 'a', array.index())
    }

    pub fn param(&self, param: ParamId) -> String {
        self.name(&self.scop.tables.params.names[param], 'p', param.index())
    }

    /// The name of a pointer argument, and the type that it points to.
    pub fn memory(&self, memory: MemoryId) -> (String, String) {
        let found = self.homes.of.iter().find(|(_, home)| home.memory() == Some(memory));
        let Some((&id, home)) = found else { return (self.name("scratch", 'm', memory.index()), "char".into()) };
        let array = &self.scop.region.arrays[id];
        let is_typed = matches!(home, Home::Global(..)) || self.scop.region.is_scalar_buffer(array.buffer);
        let name = self.name(&self.scop.region.buffers[array.buffer].name, 'm', memory.index());
        (name, if is_typed { array.ty.to_string() } else { "char".into() })
    }
}

impl<'a, 'u> Printer<'a, 'u> {
    pub fn new(unit: &'u mut Unit<'a>) -> Self {
        let (arguments, written, promoted, totals, atomics) = Default::default();
        Self {
            scop: unit.scop,
            unit,
            out: Writer::indented(),
            arguments,
            written,
            promoted,
            echoes: BTreeMap::new(),
            totals,
            atomics,
            point: "",
            label_count: 0,
            workspace_bytes: 0,
            is_dry_run: false,
        }
    }

    pub fn param(&mut self, param: ParamId) -> String {
        self.arguments.insert(Argument::Param(param));
        self.unit.param(param)
    }
}
