//! What the environment asks of the generator.

use crate::forms::{self, Family};
use crate::program::Program;
use std::env;
use std::path::PathBuf;

pub struct Settings {
    count: u64,
    first_seed: u64,
    families: Vec<&'static Family>,
    pub binaries: Option<PathBuf>,
}

pub fn targets() -> Vec<String> {
    env::var("OFFLOAD_GENERATED_TARGETS").unwrap_or("cuda,cpu".into()).split(',').map(String::from).collect()
}

/// Only the simulator counts parallelism.
pub fn has_counters() -> bool {
    !support::on_real_gpu() && targets()[0] == "cuda"
}

impl Settings {
    pub fn from_environment() -> Self {
        let number = |name| env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name}={text}")));
        Self {
            count: number("OFFLOAD_GENERATED_COUNT").unwrap_or(200),
            first_seed: number("OFFLOAD_GENERATED_SEED").unwrap_or(0),
            families: forms::select(&env::var("OFFLOAD_GENERATED_FORMS").unwrap_or_default()),
            binaries: env::var_os("OFFLOAD_GENERATED_BINARIES").map(PathBuf::from),
        }
    }

    pub fn programs(&self) -> Vec<Program> {
        (0..self.count).map(|number| Program::generate(self.first_seed + number, &self.families)).collect()
    }

    pub fn command_for(&self, seed: u64) -> String {
        let forms = self.families.iter().map(|family| family.name).collect::<Vec<_>>().join(",");
        format!(
            "OFFLOAD_GENERATED_SEED={seed} OFFLOAD_GENERATED_COUNT=1 OFFLOAD_GENERATED_FORMS={forms} \
             scripts/on-sim cargo test --test generated agree -- --nocapture"
        )
    }
}
