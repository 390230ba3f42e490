//! Compiles a folder of regions for each target, and compares all output with that of an earlier run.
//!
//! ```text
//! cargo run -p offload-jit --example corpus -- jit/tests/corpus before
//! # Change the compiler.
//! cargo run -p offload-jit --example corpus -- jit/tests/corpus after before
//! ```
//!
//! A region's text is the `0-region.txt` that `OFFLOAD_DUMP` writes. Each output becomes the file
//! `REGION.TARGET.OUTPUT`, so `diff` shows what changed.

#[path = "../tests/support/mod.rs"]
mod support;

use offload_jit::RegionIr;
use std::collections::BTreeSet;
use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGETS: [&str; 3] = ["gpu", "ppcg", "cpu"];

fn main() -> Result<ExitCode> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let (regions, outputs, earlier) = match &arguments[..] {
        [regions, outputs] => (regions, outputs, None),
        [regions, outputs, earlier] => (regions, outputs, Some(earlier)),
        _ => return Err("usage: corpus REGIONS NEW_OUTPUTS [EARLIER_OUTPUTS]".into()),
    };
    fs::create_dir(outputs).map_err(|error| format!("{}: {error}", outputs.display()))?;
    let files = support::files_in(regions)?;
    for file in &files {
        compile(file, outputs).map_err(|error| format!("{}: {error}", file.display()))?;
    }
    println!("compiled {} regions for {} targets", files.len(), TARGETS.len());
    let Some(earlier) = earlier else { return Ok(ExitCode::SUCCESS) };
    let changed = differences(earlier, outputs)?;
    for name in &changed {
        println!("differs: {}", name.display());
    }
    println!("{} outputs differ", changed.len());
    Ok(if changed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn compile(file: &Path, outputs: &Path) -> Result<()> {
    let region: RegionIr = fs::read_to_string(file)?.parse()?;
    let stem = file.file_stem().unwrap_or_default().display();
    for target in TARGETS {
        for (name, text) in support::outputs(&region, &support::target(target, &region)) {
            fs::write(outputs.join(format!("{stem}.{target}.{name}")), text)?;
        }
    }
    Ok(())
}

/// The names of the files that differ, or that only one of the folders has.
fn differences(first: &Path, second: &Path) -> Result<BTreeSet<OsString>> {
    let files = [support::files_in(first)?, support::files_in(second)?].concat();
    let mut names: BTreeSet<OsString> = files.iter().filter_map(|file| file.file_name()).map(Into::into).collect();
    names.retain(|name| fs::read(first.join(name)).ok() != fs::read(second.join(name)).ok());
    Ok(names)
}
