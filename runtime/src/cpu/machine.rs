//! What the generated code needs to know of this CPU.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use once_cell::sync::OnceCell;

const DEFAULT_CACHE_BYTES: u32 = 512 << 10;

#[derive(Debug)]
pub(super) struct Machine {
    pub(super) name: String,
    /// Its instruction sets. Code that was compiled for others is not loaded.
    pub(super) features: String,
    /// Of the second level.
    pub(super) cache_bytes: u32,
    pub(super) target: offload_jit::Target,
}

impl Machine {
    pub(super) fn get() -> &'static Self {
        static MACHINE: OnceCell<Machine> = OnceCell::new();
        MACHINE.get_or_init(Self::detect)
    }

    fn detect() -> Self {
        // The first processor's lines are enough, and each further one takes the kernel a while.
        let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
        let lines: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let field = |names: &[&str]| {
            let fields = lines.iter().filter_map(|line| line.split_once(':'));
            fields
                .filter(|(name, _)| names.contains(&name.trim()))
                .map(|(_, value)| value.trim())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let features = format!("{} {}", std::env::consts::ARCH, field(&["flags", "Features", "isa", "cpu"]));
        let has = |feature: &str| features.split(' ').any(|word| word == feature);
        let vector_bytes =
            [("avx512f", 64), ("avx", 32)].into_iter().find(|(feature, _)| has(feature)).map_or(16, |(_, bytes)| bytes);
        let name = Some(field(&["model name"])).filter(|name| !name.is_empty()).unwrap_or_else(|| "CPU".into());
        let cache_bytes = second_level_cache().unwrap_or(DEFAULT_CACHE_BYTES);
        Self { name, features, cache_bytes, target: offload_jit::Target::cpu(vector_bytes, cache_bytes) }
    }
}

fn second_level_cache() -> Option<u32> {
    let size = fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index2/size").ok()?;
    Some(size.trim().strip_suffix('K')?.parse::<u32>().ok()?.clamp(128, 2048) << 10)
}
