//! From a region to a program, and from a program to a module's image, through the disk cache. It needs no GPU.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use offload_descriptor::Sizes;
use offload_jit::{Decline, Program, SOURCE_HASH, TypedRegion};
use serde::{Deserialize, Serialize};

use crate::cache::disk::EntryKind;
use crate::cache::{self, Key, MemoryCache, Origin};
use crate::compiler;
use crate::driver::{DeviceInfo, DriverError, process};
use crate::nvrtc::{Compiled, Destination, FIXED_FLAGS, HAZARD_SEARCH, Nvrtc, NvrtcError, resources};
use crate::reason::Reason;
use crate::report::dump::Dump;
use crate::report::{Record, log};
use crate::settings::Config;
use crate::site::Region;

/// What kernels are made for.
#[derive(Debug)]
pub(crate) struct Architecture {
    destination: Destination,
    limits: offload_jit::Target,
}

/// Those of every GPU that CUDA 12 supports.
pub(crate) fn common_limits() -> offload_jit::Target {
    offload_jit::Target {
        shared_memory: 48 << 10,
        max_grid: [i32::MAX as u32, 65535, 65535],
        strategy: Config::current().strategy,
    }
}

impl Architecture {
    pub(crate) fn of(device: &DeviceInfo) -> Self {
        let limits = offload_jit::Target {
            shared_memory: device.max_shared_per_block,
            max_grid: device.max_grid,
            strategy: Config::current().strategy,
        };
        let destination =
            Destination { capability: device.compute_capability, driver_version: Some(device.driver_version) };
        Self { destination, limits }
    }

    /// From a name such as `sm_90`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let number: u32 = name.trim().to_ascii_lowercase().strip_prefix("sm_")?.parse().ok()?;
        let destination = Destination { capability: (number / 10, number % 10), driver_version: None };
        Some(Self { destination, limits: common_limits() })
    }

    fn nvrtc(&self) -> Result<Arc<Nvrtc>, Reason> {
        static LOADED: MemoryCache<Result<Arc<Nvrtc>, NvrtcError>> = MemoryCache::new();
        let load = || {
            let nvrtc = process::before_exit(|| Nvrtc::load(self.destination))?;
            if let Some(advice) = nvrtc.as_ref().ok().and_then(|nvrtc| nvrtc.advice_for(self.destination.capability)) {
                log::warn(format_args!("{advice}"));
            }
            Ok::<_, DriverError>(nvrtc.map(Arc::new))
        };
        Ok(LOADED.get_or_try(Key::of(&self.destination), load)??)
    }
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
struct ModuleEntry {
    source: String,
    image: Compiled,
}

/// The making of one region for one architecture.
pub(crate) struct Build<'a> {
    region: &'a Region,
    typed: Cow<'a, TypedRegion>,
    architecture: &'a Architecture,
    region_key: Key,
    dump: Option<Dump>,
}

impl<'a> Build<'a> {
    pub(crate) fn new(region: &'a Region, architecture: &'a Architecture) -> Self {
        Self::with_sizes(region, None, architecture)
    }

    /// `sizes` take the place of the region's own.
    pub(super) fn with_sizes(region: &'a Region, sizes: Option<&Sizes>, architecture: &'a Architecture) -> Self {
        let mut typed = Cow::Borrowed(&region.typed);
        if let Some(sizes) = sizes {
            typed.to_mut().region.options.sizes = sizes.clone();
        }
        let Architecture { destination, limits } = architecture;
        let region_key = Key::of(&(SOURCE_HASH, HAZARD_SEARCH, &*typed, limits, destination.capability, FIXED_FLAGS));
        Self { region, typed, architecture, region_key, dump: Dump::new(region.site, region_key) }
    }

    pub(super) fn region_key(&self) -> Key {
        self.region_key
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
        let nvrtc = self.architecture.nvrtc()?;
        let program = compiler::compile(&self.typed, &self.architecture.limits, self.dump.as_ref(), record)?;
        let entry = program.map(|program| self.named(program.into(), &nvrtc));
        cache::store(EntryKind::Region, self.region_key, &entry);
        Ok(entry)
    }

    fn named(&self, program: Arc<Program>, nvrtc: &Nvrtc) -> Analysed {
        let flags = nvrtc.flags(program.may_fuse);
        Analysed { schedule_hash: Key::of(&(&program.source, flags, nvrtc.version(), HAZARD_SEARCH)), program }
    }

    pub(crate) fn stored_image(&self, analysed: &Analysed, record: &mut Record) -> Option<Compiled> {
        let entry: ModuleEntry = cache::load(EntryKind::Module, analysed.schedule_hash)?;
        record.fetched_from(Origin::Disk);
        (entry.source == analysed.program.source).then_some(entry.image)
    }

    pub(crate) fn compile_image(&self, analysed: &Analysed, record: &mut Record) -> Result<Compiled, Reason> {
        let (nvrtc, program) = (self.architecture.nvrtc()?, &analysed.program);
        record.fetched_from(Origin::Miss);
        let started = Instant::now();
        let flags = nvrtc.flags(program.may_fuse);
        let image = compiler::isolated(|| process::before_exit(|| nvrtc.compile(&program.source, &flags)));
        record.compile = started.elapsed();
        process::note_compile_done();
        let entry = ModuleEntry { source: program.source.clone(), image: image??? };
        // The region's entry may come from a process with another NVRTC.
        let renamed = self.named(Arc::clone(program), &nvrtc);
        cache::store(EntryKind::Module, renamed.schedule_hash, &entry);
        if renamed.schedule_hash != analysed.schedule_hash {
            cache::store(EntryKind::Region, self.region_key, &RegionEntry::Ok(renamed));
        }
        Ok(entry.image)
    }

    /// Fills the disk cache.
    pub(crate) fn store(&self, record: &mut Record) -> Result<(), Reason> {
        let analysed = self.program(record)?;
        let image = self.stored_image(&analysed, record).map_or_else(|| self.compile_image(&analysed, record), Ok)?;
        self.report_image(&image.ptx, &image.log);
        Ok(())
    }

    /// Logs and dumps what NVRTC made and said.
    pub(crate) fn report_image(&self, ptx: &[u8], nvrtc_log: &str) {
        let kernels = resources(nvrtc_log);
        log::resources(self.region.site, &kernels);
        if let Some(dump) = &self.dump {
            dump.write("kernels.ptx", ptx.strip_suffix(&[0]).unwrap_or(ptx));
            dump.resources(&kernels);
        }
    }
}
