//! The CUDA target as a back end: a GPU's architecture, and NVRTC. Compiling needs no GPU.

use std::sync::Arc;

use offload_jit::{Fit, Program, TargetInfo};
use serde::Serialize;

use super::executable::Loaded;
use super::tailoring::Tailoring;
use crate::backend::{self, Analysed, Backend, Build};
use crate::cache::{MemoryCache, baked};
use crate::driver::{CudaVersions, DriverError, ModuleHandle};
use crate::gpu::Gpu;
use crate::key::Key;
use crate::nvrtc::{Compiled, Destination, FIXED_FLAGS, HAZARD_SEARCH, Nvrtc, NvrtcError, resources};
use crate::os::process;
use crate::reason::Reason;
use crate::report::{Record, log};
use crate::settings::Config;
use crate::task;
use crate::unit::Unit;

/// The driver sets a kernel's frame aside for every thread that the GPU could hold, and keeps it: on an H100, 4.4 GB
/// for a frame of this size.
const MOST_FRAME_BYTES: u32 = 16 << 10;

/// What kernels are made for.
#[derive(Debug)]
pub(crate) struct Architecture {
    destination: Destination,
    limits: TargetInfo,
}

/// Those of every GPU that CUDA 12 supports.
pub(crate) fn common_limits() -> TargetInfo {
    with_limits(48 << 10, [i32::MAX as u32, 65535, 65535])
}

fn with_limits(shared_bytes: u32, max_grid: [u32; 3]) -> TargetInfo {
    let config = Config::current();
    config.limited(TargetInfo::cuda(shared_bytes, max_grid, config.gpu_switches))
}

impl Architecture {
    fn of(gpu: &Gpu, CudaVersions { compute_capability, driver_version }: CudaVersions) -> Self {
        let limits = with_limits(gpu.info().max_shared_per_block, gpu.info().max_grid);
        let destination = Destination { capability: compute_capability, driver_version: Some(driver_version) };
        Self { destination, limits }
    }

    /// Those with baked kernels that a GPU of this capability runs, best first.
    fn baked_for((major, minor): (u32, u32)) -> Vec<Self> {
        let mut named: Vec<Self> = baked::targets().filter_map(Self::named).collect();
        named.retain(|own| own.destination.capability.0 == major && own.destination.capability.1 <= minor);
        named.sort_by_key(|own| std::cmp::Reverse(own.destination.capability));
        named
    }

    /// From a name such as `sm_90`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let number: u32 = name.trim().to_ascii_lowercase().strip_prefix("sm_")?.parse().ok()?;
        let destination = Destination { capability: (number / 10, number % 10), driver_version: None };
        Some(Self { destination, limits: common_limits() })
    }

    /// For a named architecture. The fit is to a typical GPU of it, so that all of them find the same kernels.
    pub(crate) fn fitted_to(&self, fit: Fit) -> Self {
        let multiprocessors = match self.destination.capability {
            (9.., _) => 132,
            (8, 0) => 108,
            _ => 64,
        };
        self.tailored(&Tailoring::Fit(fit.for_multiprocessors(multiprocessors)))
    }

    fn tailored(&self, tailoring: &Tailoring<'_>) -> Self {
        Self { limits: tailoring.of(self.limits.clone()), destination: self.destination }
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

impl Backend for Architecture {
    type Image = Compiled;

    fn target(&self) -> &TargetInfo {
        &self.limits
    }

    fn fingerprint(&self) -> impl Serialize {
        (HAZARD_SEARCH, self.destination.capability, FIXED_FLAGS)
    }

    fn find_compiler(&self) -> Result<(), Reason> {
        self.nvrtc().map(drop)
    }

    fn schedule_hash(&self, program: &Program) -> Result<Key, Reason> {
        let nvrtc = self.nvrtc()?;
        Ok(Key::of(&(&program.source, nvrtc.flags(program.may_fuse), nvrtc.version(), HAZARD_SEARCH)))
    }

    fn compile(&self, program: &Program) -> Result<Compiled, Reason> {
        let nvrtc = self.nvrtc()?;
        let flags = nvrtc.flags(program.may_fuse);
        let source = program.source.clone();
        Ok(task::run_foreign_compiler(move || nvrtc.compile(&source, &flags))??)
    }
}

impl Build<'_, Architecture> {
    /// Fills the disk cache.
    pub(crate) fn store(&self, record: &mut Record) -> Result<(), Reason> {
        let analysed = self.program(record)?;
        let image = self.image(&analysed, record)?;
        self.report_image(&image.ptx, &image.log);
        Ok(())
    }

    /// Logs and dumps what NVRTC made and said.
    fn report_image(&self, ptx: &[u8], nvrtc_log: &str) {
        let kernels = resources(nvrtc_log);
        log::resources(self.unit.site, &kernels);
        if let Some(dump) = &self.dump {
            dump.write("kernels.ptx", ptx.strip_suffix(&[0]).unwrap_or(ptx));
            dump.resources(&kernels);
        }
    }
}

struct Module {
    handle: ModuleHandle,
    ptx: Vec<u8>,
    log: String,
}

pub(super) fn load(
    unit: &Unit,
    tailoring: &Tailoring<'_>,
    (gpu, versions): (&'static Gpu, CudaVersions),
    record: &mut Record,
) -> Result<Loaded, Reason> {
    static MODULES: MemoryCache<Arc<Module>> = MemoryCache::new();
    let named = Architecture::baked_for(versions.compute_capability).into_iter().filter_map(|named| match tailoring {
        Tailoring::None => Some(named),
        Tailoring::Fit(fit) => Some(named.fitted_to(fit.clone())),
        Tailoring::Sizes(_) | Tailoring::Windows => None,
    });
    let architecture =
        backend::baked(unit, named.collect()).unwrap_or_else(|| Architecture::of(gpu, versions).tailored(tailoring));
    let build = Build::with_sizes(unit, tailoring.sizes(), &architecture);
    let analysed = build.program_to_run(record)?;
    let module = MODULES.get_or_try(analysed.schedule_hash, || module(&build, &analysed, gpu, record).map(Arc::new))?;
    build.report_image(&module.ptx, &module.log);
    let frame_bytes = resources(&module.log).iter().map(|kernel| kernel.frame_bytes).max().unwrap_or(0);
    if frame_bytes > MOST_FRAME_BYTES {
        return Err(Reason::LargeFrame { bytes: frame_bytes, limit: MOST_FRAME_BYTES });
    }
    Ok(Loaded { analysed, region_key: build.region_key, module: module.handle })
}

fn module(
    build: &Build<Architecture>,
    analysed: &Analysed,
    gpu: &'static Gpu,
    record: &mut Record,
) -> Result<Module, Reason> {
    // A machine with a newer driver may have filled the cache.
    let refusal = match build.stored_image(analysed, record).map(|image| load_image(image, gpu)) {
        Some(Ok(module)) => return Ok(module),
        Some(Err(error)) if error.is_sticky() => return Err(error.into()),
        Some(Err(error)) => Some(error),
        None => None,
    };
    match (build.compile_image(analysed, record), refusal) {
        (Err(Reason::Nvrtc(nvrtc)), Some(driver)) => Err(Reason::CacheRefused(driver, nvrtc)),
        (image, _) => Ok(load_image(image?, gpu)?),
    }
}

fn load_image(Compiled { cubin, ptx, log }: Compiled, gpu: &'static Gpu) -> Result<Module, DriverError> {
    let driver = gpu.enter()?;
    let handle = driver.load(&cubin).or_else(|error| if error.is_sticky() { Err(error) } else { driver.load(&ptx) });
    Ok(Module { handle: handle.inspect_err(|error| gpu.note(error))?, ptx, log })
}
