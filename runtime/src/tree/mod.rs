//! A region that runs as a tree: the host follows its control flow, and each leaf has kernels of its own.

mod stage;

use std::sync::Arc;
use std::time::Instant;

use offload_descriptor::IndexVec;
use offload_jit::Segments;
use offload_jit::segments::{Gains, LeafId};

use crate::choice::LeafChooser;
use crate::kernels::{Version, Versions};
use crate::key::Key;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::Record;
use crate::settings::Target;
use crate::{cpu, on_gpu};
pub(crate) use stage::Findings;

#[derive(Debug)]
pub(crate) struct Tree {
    segments: Arc<Segments>,
    leaves: IndexVec<LeafId, Leaf>,
}

#[derive(Debug)]
struct Leaf {
    versions: Versions,
    chooser: LeafChooser,
}

/// A tree whose leaves have kernels for some target, or get them when they first run.
pub(crate) struct Ready {
    tree: &'static Tree,
    target: Target,
    leaves: IndexVec<LeafId, Option<ReadyLeaf>>,
}

#[derive(Clone, Copy)]
struct ReadyLeaf {
    version: &'static Version,
    on_gpu: Option<&'static on_gpu::Executable>,
    on_cpu: Option<&'static cpu::Executable>,
}

impl Tree {
    pub(crate) fn new(region: &Region) -> Option<Self> {
        let segments = region.segments.clone()?;
        let leaf = |id| Leaf { versions: Versions::new(region.unit(Some(id))), chooser: LeafChooser::default() };
        Some(Self { leaves: segments.leaves.indices().map(leaf).collect(), segments })
    }

    pub(crate) fn gains(&self) -> Gains {
        self.segments.gains
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &Version> {
        self.leaves.iter().map(|leaf| leaf.versions.current())
    }

    /// Under `auto`: whether the kernels of all leaves have been made for both targets, or have failed.
    pub(crate) fn is_settled(&self) -> bool {
        self.versions().all(|leaf| leaf.on_gpu.is_settled() && leaf.on_cpu.is_settled())
    }

    /// Has those made in the background, and waits for that until the deadline, if there is one.
    pub(crate) fn ask_for(&'static self, deadline: Option<Instant>, record: &mut Record) -> Result<(), Reason> {
        let mut started = Vec::new();
        for leaf @ Version { unit, on_gpu, on_cpu } in self.versions() {
            started.push((leaf, on_gpu.start(unit, deadline.is_some())?, on_cpu.start(unit, deadline.is_some())?));
        }
        started.into_iter().try_for_each(|(leaf, is_first_on_gpu, is_first_on_cpu)| {
            leaf.on_gpu.wait(deadline, is_first_on_gpu.then_some(record))?;
            leaf.on_cpu.wait(deadline, is_first_on_cpu.then_some(record))
        })
    }

    /// Under [`Target::Auto`], each leaf must have kernels for either target or for both. A named target waits for the compiler
    /// anyway, and so does that only for the leaves that calls come to.
    pub(crate) fn ready(&'static self, target: Target, record: &mut Record) -> Result<Ready, Reason> {
        let leaf = |version| (target == Target::Auto).then(|| ReadyLeaf::new(version, target, record)).transpose();
        Ok(Ready { tree: self, target, leaves: self.versions().map(leaf).collect::<Result<_, _>>()? })
    }
}

impl ReadyLeaf {
    fn new(version: &'static Version, target: Target, record: &mut Record) -> Result<Self, Reason> {
        let on_cpu = (!target.is_a_gpu()).then(|| version.cpu(record));
        let on_gpu = (target != Target::Cpu).then(|| version.gpu(record));
        let on_gpu = on_gpu.map(|made| made.and_then(|made| Ok(made.gpu.check_alive().map(|()| made)?)));
        match (on_gpu, on_cpu) {
            (Some(Err(reason)), None | Some(Err(_))) | (None, Some(Err(reason))) => Err(reason),
            (on_gpu, on_cpu) => {
                Ok(Self { version, on_gpu: on_gpu.and_then(Result::ok), on_cpu: on_cpu.and_then(Result::ok) })
            }
        }
    }
}

impl Ready {
    fn leaf(&mut self, id: LeafId, record: &mut Record) -> Result<ReadyLeaf, Reason> {
        let make = || ReadyLeaf::new(self.tree.leaves[id].versions.current(), self.target, record);
        let leaf = self.leaves[id].map_or_else(make, Ok)?;
        Ok(*self.leaves[id].insert(leaf))
    }

    fn made(&self) -> impl Iterator<Item = &ReadyLeaf> {
        self.leaves.iter().flatten()
    }

    pub(crate) fn has_gpu(&self) -> bool {
        self.target.is_a_gpu() || self.made().any(|leaf| leaf.on_gpu.is_some())
    }

    pub(crate) fn is_parallel(&self) -> bool {
        let on_gpu = self.made().filter_map(|leaf| leaf.on_gpu).map(|executable| &executable.program);
        let on_cpu = self.made().filter_map(|leaf| leaf.on_cpu).map(|executable| &executable.program);
        on_gpu.chain(on_cpu).any(|program| program.is_parallel())
    }

    /// Keeps off the GPU each leaf that can do without.
    pub(crate) fn spare_the_gpu(&mut self) {
        self.leaves.iter_mut().flatten().filter(|leaf| leaf.on_cpu.is_some()).for_each(|leaf| leaf.on_gpu = None);
    }

    /// One name for the modules of all leaves so far.
    pub(crate) fn schedule_hash(&self) -> Key {
        let hashes = |leaf: &ReadyLeaf| {
            (
                leaf.on_gpu.map(|executable| executable.schedule_hash),
                leaf.on_cpu.map(|executable| executable.schedule_hash),
            )
        };
        Key::of(&self.made().map(hashes).collect::<Vec<_>>())
    }
}
