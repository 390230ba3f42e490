//! What each target must supply, and the way from a region to a module's image through the caches, which they share.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Instant;

use offload_descriptor::{Sizes, encode};
use offload_jit::{Decline, Program, SOURCE_HASH, TargetInfo};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cache::disk::EntryKind;
use crate::cache::{self, MemoryCache, baked};
use crate::compiler::Input;
use crate::key::{Key, Origin};
use crate::reason::Reason;
use crate::report::dump::Dump;
use crate::report::{Record, log};
use crate::unit::Unit;

/// A kind of processor, with the compiler that makes its code.
pub(crate) trait Backend {
    /// What the compiler makes of a program's source, as the disk cache holds it.
    type Image: Serialize + DeserializeOwned;

    fn target(&self) -> &TargetInfo;

    /// What else tells its cached regions from those of another machine. Finding it out must need no compiler.
    fn fingerprint(&self) -> impl Serialize;

    /// Fails if the compiler is missing.
    fn find_compiler(&self) -> Result<(), Reason>;

    /// A hash of all that a program's image depends on.
    fn schedule_hash(&self, program: &Program) -> Result<Key, Reason>;

    fn compile(&self, program: &Program) -> Result<Self::Image, Reason>;
}

/// A program whose kernels can be run.
pub(crate) trait Executable: Debug + Send + Sync + Sized {
    /// Makes a unit's general kernels for this machine's processor of the kind, by way of a [`Build`].
    fn general(unit: &Unit, record: &mut Record) -> Result<Self, Reason>;

    /// Notes the device and the module that a call would use.
    fn identify(&self, record: &mut Record);
}

/// The first of the `named` back ends for which the unit is baked. With none, the general kernels get a warning.
pub(crate) fn baked<B: Backend>(unit: &Unit, named: Vec<B>) -> Option<B> {
    let is_general = named.first().is_some_and(|first| first.target().fit.is_none() && !first.target().has_windows);
    let found = named.into_iter().find(|backend| baked::get(Build::new(unit, backend).region_key).is_some());
    if found.is_none() && is_general {
        baked::warn_of_a_miss(unit.site);
    }
    found
}

/// Makes other kernels than a unit's general ones, which `name` describes. A failure is only reported.
pub(crate) fn variant<Executable>(
    unit: &Unit,
    name: &str,
    record: &mut Record,
    make: impl FnOnce(&mut Record) -> Result<Executable, Reason>,
) -> Option<Box<Executable>> {
    let mut making = Record::default();
    let made = make(&mut making);
    log::compiled(unit.site, &making);
    record.add_making(&making);
    if let Err(reason) = &made {
        log::no_variant(unit.site, name, reason);
        record.no_variant = Some(reason.clone().into());
    }
    made.ok().map(Box::new)
}

/// A program, and the name of its module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Analysed {
    pub(crate) program: Arc<Program>,
    pub(crate) schedule_hash: Key,
}

/// What a region key finds. A refusal is kept too.
type RegionEntry = Result<Analysed, Decline>;

#[derive(Serialize, Deserialize)]
struct ModuleEntry<Image> {
    source: String,
    image: Image,
}

/// The making of one region for one back end. It needs no device.
pub(crate) struct Build<'a, B> {
    pub(crate) unit: &'a Unit,
    pub(crate) region_key: Key,
    pub(crate) dump: Option<Dump>,
    input: Input,
    backend: &'a B,
}

impl<'a, B: Backend> Build<'a, B> {
    pub(crate) fn new(unit: &'a Unit, backend: &'a B) -> Self {
        Self::with_sizes(unit, None, backend)
    }

    /// `sizes` take the place of the region's own.
    pub(crate) fn with_sizes(unit: &'a Unit, sizes: Option<&Sizes>, backend: &'a B) -> Self {
        let mut input = unit.input.clone();
        if let Some(sizes) = sizes {
            Arc::make_mut(&mut input.typed).region.options.sizes = sizes.clone();
        }
        let region_key = Key::of(&(SOURCE_HASH, input.identity(), backend.target(), backend.fingerprint()));
        Self { unit, input, backend, region_key, dump: Dump::new(unit.site, region_key) }
    }

    /// As [`Self::program`], but fails for one that is not worth running.
    pub(crate) fn program_to_run(&self, record: &mut Record) -> Result<Analysed, Reason> {
        let analysed = self.program(record)?;
        log::kernels(self.unit.site, &analysed.program);
        if !self.unit.may_run_serially() && !analysed.program.is_parallel() {
            return Err(Reason::NotParallel);
        }
        Ok(analysed)
    }

    pub(crate) fn program(&self, record: &mut Record) -> Result<Analysed, Reason> {
        static PROGRAMS: MemoryCache<RegionEntry> = MemoryCache::new();
        // Only the compiler can write a dump, so no cache will do.
        if self.dump.is_some() {
            return Ok(self.analyse(record)??);
        }
        let entry = PROGRAMS.get_or_try(self.region_key, || match cache::load(EntryKind::Region, self.region_key) {
            Some(entry) => {
                record.fetched_from(Origin::Disk);
                Ok(entry)
            }
            None => self.analyse(record),
        });
        Ok(entry??)
    }

    fn analyse(&self, record: &mut Record) -> Result<RegionEntry, Reason> {
        // First, since an analysis is of no use without it.
        self.backend.find_compiler()?;
        let dump = self.dump.clone().map(|dump| move |name: &str, text: String| dump.write(name, text.as_bytes()));
        // A build without optimisation is slower, so its overrun says nothing of the others.
        let compiled = self.unless_it_overran(&(self.region_key, cfg!(debug_assertions)), record, |record| {
            let started = Instant::now();
            let compiled = self.input.compile(self.backend.target(), dump);
            record.analysis = started.elapsed();
            compiled
        });
        let entry = match compiled? {
            Ok(program) => Ok(self.named(program.into())?),
            Err(decline) => Err(decline),
        };
        cache::store(EntryKind::Region, self.region_key, &entry);
        Ok(entry)
    }

    /// Runs a compiler, unless it has missed its deadline for this `job` before, in any process.
    fn unless_it_overran<T>(
        &self,
        job: &impl Serialize,
        record: &mut Record,
        compile: impl FnOnce(&mut Record) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        // Dumps take time of their own, and whoever asks for them wants to see how far it gets.
        let key = self.dump.is_none().then(|| Key::of(&("overran", job)));
        if let Some(deadline) = key.and_then(|key| cache::load(EntryKind::Region, key)) {
            record.fetched_from(Origin::Disk);
            return Err(Reason::Overran(deadline));
        }
        record.fetched_from(Origin::Miss);
        let outcome = compile(record);
        if let (Err(Reason::Overran(deadline)), Some(key)) = (&outcome, key) {
            cache::store(EntryKind::Region, key, deadline);
        }
        outcome
    }

    fn named(&self, program: Arc<Program>) -> Result<Analysed, Reason> {
        Ok(Analysed { schedule_hash: self.backend.schedule_hash(&program)?, program })
    }

    /// Hands over each entry that a machine without the compilers needs: its key, and its payload. A refusal is one too.
    pub(crate) fn bake(&self, keep: &mut dyn FnMut(Key, Vec<u8>), record: &mut Record) -> Result<Arc<Program>, Reason> {
        let analysed = self.program(record).inspect_err(|reason| {
            if let Reason::Declined(decline) = reason {
                keep(self.region_key, encode(&RegionEntry::Err(decline.clone())));
            }
        })?;
        let module = ModuleEntry { source: analysed.program.source.clone(), image: self.image(&analysed, record)? };
        keep(analysed.schedule_hash, encode(&module));
        keep(self.region_key, encode(&RegionEntry::Ok(analysed.clone())));
        Ok(analysed.program)
    }

    /// From a cache, or else from the compiler.
    pub(crate) fn image(&self, analysed: &Analysed, record: &mut Record) -> Result<B::Image, Reason> {
        self.stored_image(analysed, record).map_or_else(|| self.compile_image(analysed, record), Ok)
    }

    pub(crate) fn stored_image(&self, analysed: &Analysed, record: &mut Record) -> Option<B::Image> {
        let entry: ModuleEntry<B::Image> = cache::load(EntryKind::Module, analysed.schedule_hash)?;
        record.fetched_from(Origin::Disk);
        (entry.source == analysed.program.source).then_some(entry.image)
    }

    pub(crate) fn compile_image(&self, analysed: &Analysed, record: &mut Record) -> Result<B::Image, Reason> {
        // The region's entry may come from a process with another version of the compiler.
        let renamed = self.named(Arc::clone(&analysed.program))?;
        let image = self.unless_it_overran(&renamed.schedule_hash, record, |record| {
            let started = Instant::now();
            let image = self.backend.compile(&analysed.program);
            record.compile = started.elapsed();
            image
        });
        let entry = ModuleEntry { source: analysed.program.source.clone(), image: image? };
        cache::store(EntryKind::Module, renamed.schedule_hash, &entry);
        if renamed.schedule_hash != analysed.schedule_hash {
            cache::store(EntryKind::Region, self.region_key, &RegionEntry::Ok(renamed));
        }
        Ok(entry.image)
    }
}
