//! What the generated code needs to know of this CPU, or of a named level.

use offload_jit::Fit;
use offload_jit::target::{Cpu, Switches, TargetInfo};
use once_cell::sync::OnceCell;

use super::levels::{self, LEVELS, Level};
use crate::cache::baked;
use crate::settings::{Config, Occasions};
use crate::{os, toolchain};

const DEFAULT_CACHE_BYTES: u32 = 512 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub(super) name: String,
    /// Its instruction sets. Code that was compiled for others is not loaded.
    pub(super) features: String,
    /// Of the second level.
    pub(super) cache_bytes: u32,
    pub(super) target: TargetInfo,
    /// `None` for this very CPU.
    pub(super) level: Option<&'static Level>,
}

impl Machine {
    pub(crate) fn get() -> &'static Self {
        static MACHINE: OnceCell<Machine> = OnceCell::new();
        MACHINE.get_or_init(Self::detect)
    }

    /// From a name such as `x86-64-v3`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase().replace('_', "-");
        LEVELS.iter().find(|level| level.name == name).map(Self::of_level)
    }

    /// The levels with baked kernels that this CPU runs, best first.
    pub(super) fn baked_for_this_one() -> impl Iterator<Item = Self> {
        levels::of_this_cpu().filter(|level| baked::targets().any(|name| name == level.name)).map(Self::of_level)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn fitted_to(&self, fit: Option<Fit>) -> Self {
        Self { target: TargetInfo { fit, ..self.target.clone() }, ..self.clone() }
    }

    pub(super) fn flags(&self, may_fuse: bool) -> Vec<String> {
        toolchain::flags(self.level.map(|level| level.name), may_fuse)
    }

    fn of_level(level: &'static Level) -> Self {
        let (features, target) =
            (format!("{} {}", std::env::consts::OS, level.name), target(level.vector_bytes, DEFAULT_CACHE_BYTES));
        Self { name: level.name.into(), features, cache_bytes: DEFAULT_CACHE_BYTES, target, level: Some(level) }
    }

    fn detect() -> Self {
        let processor = os::processor();
        let features = format!("{} {}", std::env::consts::ARCH, processor.features);
        let has = |feature: &str| features.split(' ').any(|word| word == feature);
        let vector_bytes =
            [("avx512f", 64), ("avx", 32)].into_iter().find(|(feature, _)| has(feature)).map_or(16, |(_, bytes)| bytes);
        let name = Some(processor.name).filter(|name| !name.is_empty()).unwrap_or_else(|| "CPU".into());
        let cache_bytes =
            processor.second_level_cache_kib.map_or(DEFAULT_CACHE_BYTES, |kib| kib.clamp(128, 2048) << 10);
        Self { name, features, cache_bytes, target: target(vector_bytes, cache_bytes), level: None }
    }
}

fn target(vector_bytes: u32, cache_bytes: u32) -> TargetInfo {
    let (mut cpu, mut switches) = (Cpu::new(vector_bytes, cache_bytes), Switches::CPU);
    if Config::current().fitting == Occasions::Always {
        (cpu.is_eager, switches.chunk_lengths) = (true, Switches::CHUNK_LENGTHS_IF_EAGER);
    }
    Config::current().limited(TargetInfo::cpu(cpu, switches))
}
