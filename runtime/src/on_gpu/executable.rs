//! Puts a region's kernels on the GPU.

use std::sync::Arc;

use offload_descriptor::IndexVec;
use offload_jit::Program;
use offload_jit::program::{Kernel, KernelId};

use super::fitted::WORTH_FITTING_UNASKED;
use super::graphs::Graphs;
use super::tailoring::Tailoring;
use super::tune::Tuning;
use super::windows::InWindows;
use super::{cuda, opencl};
use crate::backend::{self, Analysed};
use crate::driver::{Api, Entry, FunctionHandle, ModuleHandle};
use crate::fits::Fits;
use crate::gpu::Gpu;
use crate::key::{Key, Origin};
use crate::plan::Plans;
use crate::reason::Reason;
use crate::report::Record;
use crate::unit::Unit;

/// A program whose kernels can be launched.
#[derive(Debug)]
pub(crate) struct Executable {
    pub(crate) gpu: &'static Gpu,
    pub(super) plans: Plans,
    pub(crate) program: Arc<Program>,
    pub(super) region_key: Key,
    pub(crate) schedule_hash: Key,
    pub(super) functions: IndexVec<KernelId, FunctionHandle>,
    pub(super) tuning: Tuning,
    pub(super) fits: Fits<Self>,
    pub(super) graphs: Graphs,
    pub(super) is_fitted: bool,
    pub(super) has_windows: bool,
    pub(super) in_windows: InWindows,
}

/// A program whose module is on the GPU.
pub(super) struct Loaded {
    pub(super) analysed: Analysed,
    pub(super) region_key: Key,
    pub(super) module: ModuleHandle,
}

impl backend::Executable for Executable {
    fn general(unit: &Unit, record: &mut Record) -> Result<Self, Reason> {
        Self::new(unit, Tailoring::None, record)
    }

    fn identify(&self, record: &mut Record) {
        record.device = Some(&self.gpu.label);
        record.schedule_hash = Some(self.schedule_hash);
    }
}

impl Executable {
    /// Fitted kernels, or those for pieces. The general ones stand behind them, so a failure is only reported.
    pub(super) fn variant(unit: &Unit, tailoring: Tailoring<'_>, record: &mut Record) -> Option<Box<Self>> {
        let name =
            if matches!(tailoring, Tailoring::Windows) { "kernels that run in pieces" } else { "fitted kernels" };
        backend::variant(unit, name, record, |record| Self::new(unit, tailoring, record))
    }

    pub(super) fn new(unit: &Unit, tailoring: Tailoring<'_>, record: &mut Record) -> Result<Self, Reason> {
        let gpu = Gpu::get()?;
        record.fetched_from(Origin::Memory);
        let Loaded { analysed: Analysed { program, schedule_hash }, region_key, module } = match gpu.info().api {
            Api::Cuda(versions) => cuda::load(unit, &tailoring, (gpu, versions), record)?,
            Api::OpenCl(device) => opencl::load(unit, &tailoring, (gpu, device), record)?,
        };
        let driver = gpu.enter()?;
        let functions = program.kernels.iter().map(|kernel| driver.function(module, &entry(kernel)));
        let functions = functions.collect::<Result<_, _>>()?;
        Ok(Self {
            gpu,
            plans: Plans::default(),
            functions,
            program,
            region_key,
            schedule_hash,
            tuning: Tuning::default(),
            fits: Fits::new(WORTH_FITTING_UNASKED),
            graphs: Graphs::default(),
            is_fitted: matches!(tailoring, Tailoring::Fit(_)),
            has_windows: matches!(tailoring, Tailoring::Windows),
            in_windows: InWindows::default(),
        })
    }
}

fn entry(kernel: &Kernel) -> Entry<'_> {
    let addresses = (0..kernel.arguments.len()).filter(|&place| kernel.arguments[place].is_address()).collect();
    Entry { name: &kernel.name, addresses, threads: kernel.block.iter().product() }
}
