//! `cargo offload bake`. The program's own copy of the library does the compiling, so the kernels are those that it looks for.

use crate::error::{Error, Result, at};
use crate::program::{Program, records};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

/// A line of the report in the folder `OFFLOAD_BAKE`.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    site: String,
    target: String,
    /// `baked`, `plain` or `failed`.
    outcome: String,
    reason: Option<String>,
}

/// An earlier file stays as it is unless all goes well.
pub fn run(program: &Program, targets: &[String], output: &Path, out: &mut impl Write) -> Result {
    let folder = tempfile::tempdir()?;
    program.run(&[("OFFLOAD_BAKE", folder.path()), ("OFFLOAD_BAKE_FOR", Path::new(&targets.join(",")))])??;
    let lines = BTreeSet::from_iter(records::<Line>(&folder.path().join("report"))?);
    let count = |outcome: &str| lines.iter().filter(|line| line.outcome == outcome).count();
    let written = match (count("failed"), count("baked")) {
        (0, 0) => Err(Error::NothingBaked),
        (0, _) => fs::read(folder.path().join("kernels"))
            .and_then(|kernels| fs::write(output, &kernels).map(|()| kernels.len()))
            .map_err(at(output)),
        (failed, _) => Err(Error::BakingFailed(failed)),
    };
    // A closed pipe must not hide a failure.
    let printed = lines.iter().try_for_each(|Line { site, target, outcome, reason }| {
        writeln!(
            out,
            "{outcome:6}  {site} for {target}{}",
            reason.iter().map(|reason| format!(": {reason}")).collect::<String>()
        )
    });
    let bytes = written?;
    Ok(printed.and_then(|()| writeln!(out, "\nWrote {bytes} bytes to {}.", output.display()))?)
}
