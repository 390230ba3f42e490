//! What the generated code needs to know of this CPU.

use offload_jit::Fit;
use offload_jit::target::{Cpu, Switches, TargetInfo};
use once_cell::sync::OnceCell;

use crate::os;
use crate::settings::{Config, Occasions};

const DEFAULT_CACHE_BYTES: u32 = 512 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub(super) name: String,
    /// Its instruction sets. Code that was compiled for others is not loaded.
    pub(super) features: String,
    /// Of the second level.
    pub(super) cache_bytes: u32,
    pub(super) target: TargetInfo,
}

impl Machine {
    pub(super) fn get() -> &'static Self {
        static MACHINE: OnceCell<Machine> = OnceCell::new();
        MACHINE.get_or_init(Self::detect)
    }

    pub(super) fn fitted_to(&self, fit: Fit) -> Self {
        Self { target: TargetInfo { fit: Some(fit), ..self.target.clone() }, ..self.clone() }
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
        let (mut cpu, mut switches) = (Cpu::new(vector_bytes, cache_bytes), Switches::CPU);
        if Config::current().fitting == Occasions::Always {
            (cpu.is_eager, switches.chunk_lengths) = (true, Switches::CHUNK_LENGTHS_IF_EAGER);
        }
        let target = Config::current().limited(TargetInfo::cpu(cpu, switches));
        Self { name, features, cache_bytes, target }
    }
}
