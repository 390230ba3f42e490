//! Puts a region's kernels on the GPU.

use std::sync::Arc;

use offload_descriptor::{IndexVec, Sizes};
use offload_jit::program::KernelId;
use offload_jit::{Fit, Program};

use super::Architecture;
use super::fitted::WORTH_FITTING_UNASKED;
use super::graphs::Graphs;
use super::tune::Tuning;
use super::windows::InWindows;
use crate::backend::{self, Analysed, Build};
use crate::cache::MemoryCache;
use crate::driver::{DriverError, FunctionHandle, ModuleHandle};
use crate::fits::Fits;
use crate::gpu::Gpu;
use crate::key::Key;
use crate::key::Origin;
use crate::nvrtc::{Compiled, resources};
use crate::plan::Plans;
use crate::reason::Reason;
use crate::report::Record;
use crate::unit::Unit;

/// The driver sets a kernel's frame aside for every thread that the GPU could hold, and keeps it: on an H100, 4.4 GB
/// for a frame of this size.
const MOST_FRAME_BYTES: u32 = 16 << 10;

/// A program whose kernels can be launched.
#[derive(Debug)]
pub(crate) struct Executable {
    pub(crate) gpu: &'static Gpu,
    pub(super) plans: Plans,
    pub(crate) program: Arc<Program>,
    pub(crate) schedule_hash: Key,
    pub(super) functions: IndexVec<KernelId, FunctionHandle>,
    pub(super) tuning: Tuning,
    pub(super) fits: Fits<Self>,
    pub(super) graphs: Graphs,
    pub(super) is_fitted: bool,
    pub(super) has_windows: bool,
    pub(super) in_windows: InWindows,
}

/// What sets a program apart from the region's general one.
pub(super) enum Tailoring<'a> {
    None,
    /// These take the place of the region's own.
    Sizes(&'a Sizes),
    Fit(Fit),
    Windows,
}

struct Module {
    handle: ModuleHandle,
    ptx: Vec<u8>,
    log: String,
}

impl Executable {
    /// Fitted kernels, or those for pieces. The general ones stand behind them, so a failure is only reported.
    pub(super) fn variant(unit: &Unit, tailoring: Tailoring<'_>, record: &mut Record) -> Option<Box<Self>> {
        let name =
            if matches!(tailoring, Tailoring::Windows) { "kernels that run in pieces" } else { "fitted kernels" };
        backend::variant(unit, name, record, |record| Self::new(unit, tailoring, record))
    }

    pub(super) fn new(unit: &Unit, tailoring: Tailoring<'_>, record: &mut Record) -> Result<Self, Reason> {
        static MODULES: MemoryCache<Arc<Module>> = MemoryCache::new();
        let gpu = Gpu::get()?;
        record.fetched_from(Origin::Memory);
        let is_fitted = matches!(tailoring, Tailoring::Fit(_));
        let has_windows = matches!(tailoring, Tailoring::Windows);
        let (sizes, architecture) = match tailoring {
            Tailoring::None => (None, Architecture::of(gpu.info())),
            Tailoring::Sizes(sizes) => (Some(sizes), Architecture::of(gpu.info())),
            Tailoring::Fit(fit) => (None, Architecture::of(gpu.info()).fitted_to(fit)),
            Tailoring::Windows => (None, Architecture::of(gpu.info()).with_windows()),
        };
        let build = Build::with_sizes(unit, sizes, &architecture);
        let analysed = build.program_to_run(record)?;
        let module =
            MODULES.get_or_try(analysed.schedule_hash, || module(&build, &analysed, gpu, record).map(Arc::new))?;
        build.report_image(&module.ptx, &module.log);
        let frame_bytes = resources(&module.log).iter().map(|kernel| kernel.frame_bytes).max().unwrap_or(0);
        if frame_bytes > MOST_FRAME_BYTES {
            return Err(Reason::LargeFrame { bytes: frame_bytes, limit: MOST_FRAME_BYTES });
        }

        let Analysed { program, schedule_hash } = analysed;
        let driver = gpu.enter()?;
        let functions = program.kernels.iter().map(|kernel| driver.function(module.handle, &kernel.name));
        let functions = functions.collect::<Result<_, _>>()?;
        Ok(Self {
            gpu,
            plans: Plans::default(),
            functions,
            program,
            schedule_hash,
            tuning: Tuning::default(),
            fits: Fits::new(WORTH_FITTING_UNASKED),
            graphs: Graphs::default(),
            is_fitted,
            has_windows,
            in_windows: InWindows::default(),
        })
    }
}

fn module(
    build: &Build<Architecture>,
    analysed: &Analysed,
    gpu: &'static Gpu,
    record: &mut Record,
) -> Result<Module, Reason> {
    // A machine with a newer driver may have filled the cache.
    let refusal = match build.stored_image(analysed, record).map(|image| load(image, gpu)) {
        Some(Ok(module)) => return Ok(module),
        Some(Err(error)) if error.is_sticky() => return Err(error.into()),
        Some(Err(error)) => Some(error),
        None => None,
    };
    match (build.compile_image(analysed, record), refusal) {
        (Err(Reason::Nvrtc(nvrtc)), Some(driver)) => Err(Reason::CacheRefused(driver, nvrtc)),
        (image, _) => Ok(load(image?, gpu)?),
    }
}

fn load(Compiled { cubin, ptx, log }: Compiled, gpu: &'static Gpu) -> Result<Module, DriverError> {
    let driver = gpu.enter()?;
    let handle = driver.load(&cubin).or_else(|error| if error.is_sticky() { Err(error) } else { driver.load(&ptx) });
    Ok(Module { handle: handle.inspect_err(|error| gpu.note(error))?, ptx, log })
}
