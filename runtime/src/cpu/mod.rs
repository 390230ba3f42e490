//! The CPU target: C from the system's compiler, run by the caller and a pool of threads.

mod execute;
mod fitted;
mod journal;
mod launch;
mod levels;
mod library;
mod machine;
mod saved;
mod strips;
mod team;
mod threads;

use std::sync::Arc;

use offload_descriptor::IndexVec;
use offload_jit::program::{KernelId, Memory};
use offload_jit::{Fit, Program, TargetInfo};
use serde::Serialize;

use crate::backend::{self, Analysed, Backend, Build};
use crate::bind::Data;
use crate::cache::MemoryCache;
use crate::choice::CpuOverhead;
use crate::fits::Fits;
use crate::key::Key;
use crate::plan::Plans;
use crate::reason::Reason;
use crate::report::Record;
use crate::toolchain::{self, ToolchainError};
use crate::unit::Unit;
pub(crate) use levels::LEVELS;
use library::{Function, Library};
pub(crate) use machine::Machine;

/// A program whose kernels can be called.
#[derive(Debug)]
pub(crate) struct Executable {
    pub(crate) program: Arc<Program>,
    pub(crate) plans: Plans,
    pub(crate) schedule_hash: Key,
    functions: IndexVec<KernelId, Function>,
    fits: Fits<Self>,
    is_fitted: bool,
}

impl Executable {
    /// What a call would cost beside its operations. Fails if it could not run. Nothing is packed for this.
    pub(crate) fn overhead(&self, data: Data) -> Result<CpuOverhead, Reason> {
        let (_, plan) = self.plans.get(&self.program, data)?;
        let mut bytes = if self.program.has_checks { plan.survey.saved_bytes } else { 0 };
        for (memory, allocation) in self.program.memories.iter().zip(&plan.allocations) {
            if let Memory::Scratch { .. } = memory {
                bytes = bytes.saturating_add(allocation.bytes.end);
            }
        }
        Ok(CpuOverhead { launches: plan.survey.launches as u64, bytes })
    }

    pub(crate) fn is_narrow(&self, data: Data) -> Result<bool, Reason> {
        Ok(self.plans.get(&self.program, data)?.1.is_narrow(&self.program, 1))
    }
}

impl Backend for Machine {
    /// A shared library.
    type Image = Vec<u8>;

    fn target(&self) -> &TargetInfo {
        &self.target
    }

    fn fingerprint(&self) -> impl Serialize {
        // The machine that runs baked kernels need not have the flags that they were made with.
        (&self.features, self.level.is_none().then(|| self.flags(false)))
    }

    fn find_compiler(&self) -> Result<(), Reason> {
        Ok(toolchain::version().map(drop)?)
    }

    fn schedule_hash(&self, program: &Program) -> Result<Key, Reason> {
        Ok(Key::of(&(&program.source, self.flags(program.may_fuse), &self.features, toolchain::version()?)))
    }

    fn compile(&self, program: &Program) -> Result<Vec<u8>, Reason> {
        toolchain::compile(&program.source, &self.flags(program.may_fuse)).map_err(|error| match error {
            ToolchainError::Overran(deadline) => Reason::Overran(deadline),
            other => other.into(),
        })
    }
}

impl backend::Executable for Executable {
    fn general(unit: &Unit, record: &mut Record) -> Result<Self, Reason> {
        Self::new(unit, None, record)
    }

    fn identify(&self, record: &mut Record) {
        record.device = Some(&Machine::get().name);
        record.schedule_hash = Some(self.schedule_hash);
    }
}

impl Executable {
    fn new(unit: &Unit, fit: Option<Fit>, record: &mut Record) -> Result<Self, Reason> {
        static LIBRARIES: MemoryCache<Library> = MemoryCache::new();
        let named = Machine::baked_for_this_one().map(|named| named.fitted_to(fit.clone()));
        let machine = backend::baked(unit, named.collect()).unwrap_or_else(|| Machine::get().fitted_to(fit));
        let build = Build::new(unit, &machine);
        let analysed = build.program_to_run(record)?;
        let library = LIBRARIES.get_or_try(analysed.schedule_hash, || library(&build, &analysed, record))?;
        let Analysed { program, schedule_hash } = analysed;
        let functions =
            program.kernels.iter().map(|kernel| library.function(&kernel.name)).collect::<Result<_, _>>()?;
        let (fits, is_fitted) = (Fits::new(fitted::WORTH_FITTING_UNASKED), machine.target.fit.is_some());
        Ok(Self { program, plans: Plans::default(), schedule_hash, functions, fits, is_fitted })
    }
}

/// A stored library that cannot be loaded is compiled again.
fn library(build: &Build<Machine>, analysed: &Analysed, record: &mut Record) -> Result<Library, Reason> {
    if let Some(Ok(library)) = build.stored_image(analysed, record).map(|image| Library::load(&image)) {
        return Ok(library);
    }
    Ok(Library::load(&build.compile_image(analysed, record)?)?)
}
