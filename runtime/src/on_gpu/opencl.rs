//! The OpenCL target as a back end: a device, and the compiler in its driver.

use offload_jit::target::{self, Dialect, Quirks};
use offload_jit::{Program, TargetInfo};
use serde::Serialize;

use super::executable::Loaded;
use super::self_test;
use super::tailoring::Tailoring;
use crate::backend::{Analysed, Backend, Build};
use crate::cache::MemoryCache;
use crate::driver::opencl::{Device, Facts, Optimiser};
use crate::driver::{DriverError, ModuleHandle};
use crate::gpu::Gpu;
use crate::key::Key;
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::Config;
use crate::task;
use crate::unit::Unit;

/// A reduction needs a few warps in a block.
const LEAST_THREADS: u32 = 16;
/// Warps only decide which threads lie along x and combine their sums first, so any width is right.
const WARPS: std::ops::RangeInclusive<u32> = 8..=64;
const WARP_IF_UNKNOWN: u32 = 32;
/// A CPU's driver offers megabytes, which no tile has a use for.
const MOST_LOCAL_BYTES: u32 = 64 << 10;
/// Drivers keep some of the local memory for themselves.
const SPARE_LOCAL_BYTES: u32 = 1 << 10;

struct OpenCl {
    device: &'static Device,
    limits: TargetInfo,
}

pub(super) fn load(
    unit: &Unit,
    tailoring: &Tailoring<'_>,
    (gpu, device): (&'static Gpu, &'static Device),
    record: &mut Record,
) -> Result<Loaded, Reason> {
    static MODULES: MemoryCache<ModuleHandle> = MemoryCache::new();
    let backend = OpenCl { device, limits: tailoring.of(limits(&device.facts, gpu.info().max_grid)?) };
    let build = Build::with_sizes(unit, tailoring.sizes(), &backend);
    let analysed = build.program_to_run(record)?;
    for &ability in &analysed.program.needs {
        if !self_test::passes(ability, gpu, device)? {
            return Err(Reason::DeviceLacks(ability));
        }
    }
    let module = MODULES.get_or_try(analysed.schedule_hash, || module(&build, &analysed, gpu, record))?;
    Ok(Loaded { analysed, region_key: build.region_key, module })
}

/// A stored binary that the driver refuses is compiled again.
fn module(
    build: &Build<OpenCl>,
    analysed: &Analysed,
    gpu: &'static Gpu,
    record: &mut Record,
) -> Result<ModuleHandle, Reason> {
    let driver = gpu.enter()?;
    if let Some(Ok(module)) = build.stored_image(analysed, record).map(|image| driver.load(&image)) {
        return Ok(module);
    }
    Ok(driver.load(&build.compile_image(analysed, record)?)?)
}

fn limits(facts: &Facts, max_grid: [u32; 3]) -> Result<TargetInfo, Reason> {
    // A kernel with many registers may be allowed less than the device's most, and hardly ever less than the usual.
    let [x, y, z] = facts.max_block;
    let allowed = facts.max_threads.min(x).min(y).min(target::Gpu::USUAL_THREADS);
    if allowed < LEAST_THREADS || z < 2 {
        return Err(Reason::SmallGroups { allowed, least: LEAST_THREADS });
    }
    let max_threads = 1 << allowed.ilog2();
    let warp = facts.threads_in_step.unwrap_or(WARP_IF_UNKNOWN).clamp(*WARPS.start(), *WARPS.end());
    let gpu = target::Gpu {
        warp: (1 << warp.ilog2()).min(max_threads / 2),
        max_threads,
        max_block: [max_threads, max_threads, z.min(max_threads)],
        max_grid,
        shared_bytes: facts.local_bytes.min(MOST_LOCAL_BYTES).saturating_sub(SPARE_LOCAL_BYTES),
        max_arguments: facts.argument_bytes / size_of::<u64>(),
        arguments_per_address: 2,
        quirks: Quirks::default(),
    };
    let config = Config::current();
    Ok(config.limited(TargetInfo::gpu(gpu, Dialect::OpenCl, config.gpu_switches)))
}

/// All that a device's binaries and its results depend on.
pub(super) fn fingerprint(device: &Device) -> impl Serialize {
    (&device.facts.platform, &device.facts.name, &device.facts.versions, device.options())
}

pub(super) fn compile(device: &'static Device, source: String, optimiser: Optimiser) -> Result<Vec<u8>, Reason> {
    Ok(task::run_foreign_compiler(move || device.compile(&source, optimiser))?.map_err(DriverError::from)?)
}

impl Backend for OpenCl {
    /// What the driver gives as the program's binary.
    type Image = Vec<u8>;

    fn target(&self) -> &TargetInfo {
        &self.limits
    }

    fn fingerprint(&self) -> impl Serialize {
        fingerprint(self.device)
    }

    fn find_compiler(&self) -> Result<(), Reason> {
        Ok(())
    }

    fn schedule_hash(&self, program: &Program) -> Result<Key, Reason> {
        Ok(Key::of(&(&program.source, self.fingerprint())))
    }

    fn compile(&self, program: &Program) -> Result<Vec<u8>, Reason> {
        // A compiler for CPUs turns the threads of a group into loops between the barriers. PoCL 3.1 does that wrongly
        // for barriers in loops that its optimiser has rearranged, and no short self-test shows it reliably.
        let is_risky = self.device.facts.is_cpu && program.has_barriers;
        compile(self.device, program.source.clone(), if is_risky { Optimiser::Off } else { Optimiser::On })
    }
}
