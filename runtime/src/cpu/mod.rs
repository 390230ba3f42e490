//! The CPU target: C from the system's compiler, run on rayon.

mod execute;
mod launch;
mod library;
mod machine;
mod saved;
mod strips;
mod threads;
mod toolchain;

use std::sync::Arc;
use std::time::Instant;

use offload_descriptor::IndexVec;
use offload_jit::program::KernelId;
use offload_jit::{Decline, Program, SOURCE_HASH};

use crate::cache::disk::EntryKind;
use crate::cache::{self, Key, MemoryCache, Origin};
use crate::compiler;
use crate::plan::Plans;
use crate::reason::Reason;
use crate::report::dump::Dump;
use crate::report::{Record, log};
use crate::site::Region;
use library::{Function, Library};
use machine::Machine;
pub(crate) use toolchain::ToolchainError;

/// A program whose kernels can be called.
#[derive(Debug)]
pub(crate) struct Executable {
    pub(crate) program: Arc<Program>,
    pub(crate) plans: Plans,
    pub(crate) schedule_hash: Key,
    functions: IndexVec<KernelId, Function>,
    dry_runs: IndexVec<KernelId, Option<Function>>,
}

/// What a region key finds: a program and the name of its library, or a refusal.
type RegionEntry = Result<(Arc<Program>, Key), Decline>;

/// The region's kernels, which the first caller makes while others at this site wait. A failure is final.
pub(crate) fn executable(region: &'static Region, record: &mut Record) -> Result<&'static Executable, Reason> {
    let made = region.on_cpu.get_or_init(|| {
        let made = Executable::new(region, record);
        log::compiled(region.site, record);
        made
    });
    if matches!(made, Ok(_) | Err(Reason::Declined(_) | Reason::NotParallel)) {
        record.fetched_from(Origin::Memory);
    }
    let executable = made.as_ref().map_err(Reason::clone)?;
    record.device = Some(&Machine::get().name);
    record.schedule_hash = Some(executable.schedule_hash);
    Ok(executable)
}

impl Executable {
    fn new(region: &Region, record: &mut Record) -> Result<Self, Reason> {
        static LIBRARIES: MemoryCache<Library> = MemoryCache::new();
        let machine = Machine::get();
        let key = Key::of(&(SOURCE_HASH, &region.typed, &machine.target, &machine.features, toolchain::flags(false)));
        let dump = Dump::new(region.site, key);
        // Only the compiler can write a dump.
        let entry = match cache::load::<RegionEntry>(EntryKind::Region, key).filter(|_| dump.is_none()) {
            Some(entry) => {
                record.fetched_from(Origin::Disk);
                entry
            }
            None => analyse(region, key, dump, record)?,
        };
        let (program, schedule_hash) = entry?;
        log::kernels(region.site, &program);
        if !region.may_run_serially() && !program.is_parallel() {
            return Err(Reason::NotParallel);
        }
        let library = LIBRARIES.get_or_try(schedule_hash, || library(&program, schedule_hash, record))?;
        let functions =
            program.kernels.iter().map(|kernel| library.function(&kernel.name)).collect::<Result<_, _>>()?;
        let dry_runs = program.kernels.iter().map(|kernel| kernel.dry_run.as_ref().map(|name| library.function(name)));
        let dry_runs = dry_runs.map(Option::transpose).collect::<Result<_, _>>()?;
        Ok(Self { program, plans: Plans::default(), schedule_hash, functions, dry_runs })
    }
}

fn analyse(region: &Region, key: Key, dump: Option<Dump>, record: &mut Record) -> Result<RegionEntry, Reason> {
    // First, since an analysis is of no use without it.
    let (version, machine) = (toolchain::version()?, Machine::get());
    let entry = compiler::compile(&region.typed, &machine.target, dump.as_ref(), record)?.map(|program| {
        let schedule_hash = Key::of(&(&program.source, toolchain::flags(program.may_fuse), &machine.features, version));
        (Arc::new(program), schedule_hash)
    });
    cache::store(EntryKind::Region, key, &entry);
    Ok(entry)
}

fn library(program: &Program, schedule_hash: Key, record: &mut Record) -> Result<Library, Reason> {
    if let Some((source, image)) = cache::load::<(String, Vec<u8>)>(EntryKind::Module, schedule_hash)
        && source == program.source
        && let Ok(library) = Library::load(&image)
    {
        record.fetched_from(Origin::Disk);
        return Ok(library);
    }
    record.fetched_from(Origin::Miss);
    let started = Instant::now();
    let image = toolchain::compile(&program.source, &toolchain::flags(program.may_fuse));
    record.compile = started.elapsed();
    let image = image?;
    cache::store(EntryKind::Module, schedule_hash, &(&program.source, &image));
    Ok(Library::load(&image)?)
}
