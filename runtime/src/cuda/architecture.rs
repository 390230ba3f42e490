//! The CUDA target as a back end: a GPU's architecture, and NVRTC. Compiling needs no GPU.

use std::sync::Arc;
use std::time::Duration;

use offload_jit::{Fit, Program, TargetInfo};
use serde::Serialize;

use super::load::{Executable, Tailoring};
use crate::backend::{Backend, Build};
use crate::cache::MemoryCache;
use crate::driver::{DeviceInfo, DriverError};
use crate::key::Key;
use crate::nvrtc::{Compiled, Destination, FIXED_FLAGS, HAZARD_SEARCH, Nvrtc, NvrtcError, resources};
use crate::os::process;
use crate::reason::Reason;
use crate::report::{Record, log};
use crate::settings::Config;
use crate::task::{self, Allowance};
use crate::unit::Unit;

/// NVRTC cannot be interrupted, so past this it is only no longer waited for.
const NVRTC_ALLOWANCE: Allowance = Allowance { stack_bytes: 64 << 20, cpu_time: Duration::from_secs(20) };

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
    pub(crate) fn of(device: &DeviceInfo) -> Self {
        let limits = with_limits(device.max_shared_per_block, device.max_grid);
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

    pub(super) fn fitted_to(self, fit: Fit) -> Self {
        Self { limits: TargetInfo { fit: Some(fit), ..self.limits }, ..self }
    }

    pub(super) fn with_windows(self) -> Self {
        Self { limits: self.limits.with_windows(), ..self }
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
    type Executable = Executable;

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
        let image = task::run(NVRTC_ALLOWANCE, move |_| process::before_exit(|| nvrtc.compile(&source, &flags)));
        process::note_compile_done();
        Ok(image?.map_err(DriverError::from)??)
    }

    fn executable(unit: &Unit, record: &mut Record) -> Result<Executable, Reason> {
        Executable::new(unit, Tailoring::None, record)
    }

    fn identify(executable: &Executable, record: &mut Record) {
        record.device = Some(&executable.gpu.label);
        record.schedule_hash = Some(executable.schedule_hash);
    }
}

impl Build<'_, Architecture> {
    /// Fills the disk cache.
    pub(crate) fn store(&self, record: &mut Record) -> Result<(), Reason> {
        let analysed = self.program(record)?;
        let image = self.stored_image(&analysed, record).map_or_else(|| self.compile_image(&analysed, record), Ok)?;
        self.report_image(&image.ptx, &image.log);
        Ok(())
    }

    /// Logs and dumps what NVRTC made and said.
    pub(super) fn report_image(&self, ptx: &[u8], nvrtc_log: &str) {
        let kernels = resources(nvrtc_log);
        log::resources(self.unit.site, &kernels);
        if let Some(dump) = &self.dump {
            dump.write("kernels.ptx", ptx.strip_suffix(&[0]).unwrap_or(ptx));
            dump.resources(&kernels);
        }
    }
}
