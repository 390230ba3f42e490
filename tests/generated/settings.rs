//! What the environment asks of the generator.

use crate::program::{Kind, Program};
use std::env;
use std::path::PathBuf;

const USUAL_COUNT: u64 = 200;
const USUAL_COUNT_OF_SEMANTICS: u64 = 150;

pub struct Settings {
    count: Option<u64>,
    first_seed: u64,
    kinds: Vec<Kind>,
    pub binaries: Option<PathBuf>,
}

pub fn targets() -> Vec<String> {
    env::var("OFFLOAD_GENERATED_TARGETS").unwrap_or("cuda,cpu".into()).split(',').map(String::from).collect()
}

/// Whether even the smallest call is to get fitted kernels. A CPU has none where there is nothing to fit.
pub fn fits_always() -> bool {
    env::var("OFFLOAD_FIT").is_ok_and(|when| when == "always") && targets()[0] == "cuda"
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
            count: number("OFFLOAD_GENERATED_COUNT"),
            first_seed: number("OFFLOAD_GENERATED_SEED").unwrap_or(0),
            kinds: env::var("OFFLOAD_GENERATED_KINDS")
                .map_or(Kind::ALL.into(), |list| list.split(',').map(kind).collect()),
            binaries: env::var_os("OFFLOAD_GENERATED_BINARIES").map(PathBuf::from),
        }
    }

    /// Each generator counts up from the first seed.
    pub fn programs(&self) -> Vec<Program> {
        let (semantics, others): (Vec<_>, Vec<_>) = self.kinds.iter().partition(|&&kind| kind == Kind::Semantics);
        let mut programs = self.taking_turns(&others, USUAL_COUNT);
        programs.extend(self.taking_turns(&semantics, USUAL_COUNT_OF_SEMANTICS));
        programs
    }

    /// The kinds take turns, in runs of four seeds, one of which is built without overflow checks.
    fn taking_turns(&self, kinds: &[Kind], usual_count: u64) -> Vec<Program> {
        let count = if kinds.is_empty() { 0 } else { self.count.unwrap_or(usual_count) };
        let program = |seed: u64| Program::generate(seed, kinds[(seed / 4) as usize % kinds.len()]);
        (self.first_seed..self.first_seed + count).map(program).collect()
    }
}

pub fn command_for(Program { seed, kind, .. }: &Program) -> String {
    format!(
        "OFFLOAD_GENERATED_SEED={seed} OFFLOAD_GENERATED_COUNT=1 OFFLOAD_GENERATED_KINDS={} \
         scripts/on-sim cargo test --test generated agree -- --nocapture",
        kind.name()
    )
}
