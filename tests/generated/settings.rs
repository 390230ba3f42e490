//! What the environment asks of the generator.

use crate::program::{Kind, Program};
use std::env;
use std::path::PathBuf;

pub struct Settings {
    count: u64,
    first_seed: u64,
    kinds: Vec<Kind>,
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
        let kind = |name: &str| {
            let named = Kind::ALL.into_iter().find(|kind| kind.name() == name.trim());
            named.unwrap_or_else(|| panic!("no kind of program is named {name}"))
        };
        Self {
            count: number("OFFLOAD_GENERATED_COUNT").unwrap_or(200),
            first_seed: number("OFFLOAD_GENERATED_SEED").unwrap_or(0),
            kinds: env::var("OFFLOAD_GENERATED_KINDS")
                .map_or(Kind::ALL.into(), |list| list.split(',').map(kind).collect()),
            binaries: env::var_os("OFFLOAD_GENERATED_BINARIES").map(PathBuf::from),
        }
    }

    /// The kinds take turns, in runs of four seeds, one of which is built without overflow checks.
    pub fn programs(&self) -> Vec<Program> {
        let program = |seed: u64| Program::generate(seed, self.kinds[(seed / 4) as usize % self.kinds.len()]);
        (self.first_seed..self.first_seed + self.count).map(program).collect()
    }
}

pub fn command_for(Program { seed, kind, .. }: &Program) -> String {
    format!(
        "OFFLOAD_GENERATED_SEED={seed} OFFLOAD_GENERATED_COUNT=1 OFFLOAD_GENERATED_KINDS={} \
         scripts/on-sim cargo test --test generated agree -- --nocapture",
        kind.name()
    )
}
