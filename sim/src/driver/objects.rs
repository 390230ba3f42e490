//! The things that handles stand for.

use std::collections::HashMap;
use std::time::Instant;

use super::graphs::Node;
use super::order::Progress;
use crate::error::{Error, HandleKind};
use crate::ir::Kernel;

/// A context, module, function, stream, event or graph. It has the size of a pointer, but points at nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub(super) usize);

impl Handle {
    /// No object, or the default stream.
    pub const NULL: Self = Self(0);
}

#[derive(Debug, Default)]
pub struct Module {
    pub functions: HashMap<String, Handle>,
    /// The address and the size of each global and constant variable.
    pub variables: HashMap<String, (u64, usize)>,
    pub allocations: Vec<u64>,
}

#[derive(Debug)]
pub struct Function {
    pub kernel: Kernel,
    pub max_dynamic_shared_bytes: u32,
}

#[derive(Debug)]
pub struct Stream;

#[derive(Debug)]
pub struct Event {
    pub recorded: Option<Instant>,
    /// What waiting for the event waits for.
    pub progress: Progress,
}

#[derive(Debug)]
pub struct Objects {
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub graphs: Table<Vec<Node>>,
    pub ready_graphs: Table<Vec<Node>>,
}

impl Default for Objects {
    fn default() -> Self {
        Self {
            modules: Table::new(HandleKind::Module),
            functions: Table::new(HandleKind::Function),
            streams: Table::new(HandleKind::Stream),
            events: Table::new(HandleKind::Event),
            graphs: Table::new(HandleKind::Graph),
            ready_graphs: Table::new(HandleKind::ReadyGraph),
        }
    }
}

impl Objects {
    pub fn destroy_all(&mut self, device: usize) {
        self.modules.destroy_all(device);
        self.functions.destroy_all(device);
        self.streams.destroy_all(device);
        self.events.destroy_all(device);
        self.graphs.destroy_all(device);
        self.ready_graphs.destroy_all(device);
    }
}

/// The live objects of one kind, each with its device. Handles are never reused, and no two kinds share one.
#[derive(Debug)]
pub struct Table<T> {
    kind: HandleKind,
    made: usize,
    live: HashMap<Handle, (usize, T)>,
}

impl<T> Table<T> {
    fn new(kind: HandleKind) -> Self {
        Self { kind, made: 0, live: HashMap::new() }
    }

    pub fn insert(&mut self, device: usize, object: T) -> Handle {
        self.made += 1;
        let handle = Handle::numbered(self.kind, self.made);
        self.live.insert(handle, (device, object));
        handle
    }

    /// The object, if it is this device's.
    pub fn get(&mut self, device: usize, handle: Handle) -> Result<&mut T, Error> {
        let found = self.live.get_mut(&handle).filter(|(owner, _)| *owner == device);
        found.map(|(_, object)| object).ok_or(Error::BadHandle(self.kind))
    }

    /// The object, whichever device it belongs to.
    pub fn get_any(&mut self, handle: Handle) -> Result<&mut T, Error> {
        self.live.get_mut(&handle).map(|(_, object)| object).ok_or(Error::BadHandle(self.kind))
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T, Error> {
        self.live.remove(&handle).map(|(_, object)| object).ok_or(Error::BadHandle(self.kind))
    }

    fn destroy_all(&mut self, device: usize) {
        self.live.retain(|_, (owner, _)| *owner != device);
    }
}

impl Handle {
    pub(super) fn numbered(kind: HandleKind, number: usize) -> Self {
        Self((number << 8) | ((kind as usize + 1) << 4))
    }
}
