//! `cargo offload explain`.

use crate::error::Result;
use crate::program::{Program, recorded};
use std::io::Write;
use std::path::Path;

pub fn run(program: &Program, with_source: bool, out: &mut impl Write) -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("explanations");
    let source = Path::new(if with_source { "1" } else { "0" });
    let outcome = program.run(&[("OFFLOAD_EXPLAIN", &file), ("OFFLOAD_EXPLAIN_SOURCE", source)])?;
    match recorded(&file)?.trim_end() {
        "" => writeln!(out, "No region was called.")?,
        reports => writeln!(out, "\n{reports}")?,
    }
    outcome
}
