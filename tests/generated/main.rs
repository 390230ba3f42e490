//! Random regions against the plain loop: `scripts/on-sim cargo test --test generated`.
//!
//! | variable | meaning | default |
//! |---|---|---|
//! | `OFFLOAD_GENERATED_COUNT` | How many programs each generator writes. | 200, and 150 of `semantics` |
//! | `OFFLOAD_GENERATED_SEED` | The first program's seed; the others count up from it. | 0 |
//! | `OFFLOAD_GENERATED_KINDS` | What the programs are about, with commas: `loops`, `arithmetic` and `algorithms`, which share a generator, and `semantics`. | all |
//! | `OFFLOAD_GENERATED_TARGETS` | Where each program runs, with commas. | `cuda,cpu` |
//! | `OFFLOAD_GENERATED_BINARIES` | Where `prebuild` leaves the programs, for a machine without rustc. | |

mod algorithms;
mod arithmetic;
mod batch;
mod builder;
mod crates;
mod diagnostics;
mod execution;
mod forms;
mod model;
mod places;
mod program;
mod runner;
mod semantics;
mod settings;
mod stencils;
mod summary;
mod toolchain;

use program::{Kind, Program};
use settings::Settings;
use std::io::{self, Write};
use summary::Summary;
use toolchain::Toolchain;

#[test]
fn programs_agree_with_the_plain_loop() {
    let settings = Settings::from_environment();
    let programs = settings.programs();
    let summaries = Summary::of_each_generator(runner::run_all(&programs, settings.binaries.as_deref()));
    assert!(!summaries.is_empty(), "no program ran");
    for summary in &summaries {
        // Past the harness's capture, since the figures matter when the test passes too.
        writeln!(io::stderr(), "\n{summary}").expect("printing the summary");
    }
    summaries.iter().for_each(Summary::assert_passed);
}

#[test]
fn a_seed_names_one_program() {
    for (seed, kind) in (0..50).zip(Kind::ALL.into_iter().cycle()) {
        assert_eq!(Program::generate(seed, kind).source, Program::generate(seed, kind).source);
    }
}

#[test]
#[ignore = "a step of scripts/gpu-bundle"]
fn prebuild() {
    let settings = Settings::from_environment();
    let folder = settings.binaries.as_deref().expect("OFFLOAD_GENERATED_BINARIES names the folder to fill");
    let (toolchain, programs) = (Toolchain::find(), settings.programs());
    for batch in batch::batches(&programs) {
        toolchain.build(&batch, folder).unwrap_or_else(|errors| panic!("{errors}"));
    }
}
