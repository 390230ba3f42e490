//! The user's program, run with some of offload's variables set.

use crate::error::{Error, Result, at};
use serde::de::DeserializeOwned;
use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

#[derive(clap::Args)]
pub struct Program {
    /// Runs this executable in place of `cargo run`.
    #[arg(long, value_name = "FILE")]
    exec: Option<OsString>,
    /// The arguments of `cargo run`, or of the executable. If they start with `test` or `bench`, Cargo does that in place of `run`.
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Program {
    /// The inner result is the program's own: one that fails may still have left records to show.
    pub fn run(&self, variables: &[(&str, &Path)]) -> Result<Result> {
        let is_command = |word: &OsString| ["run", "test", "bench"].iter().any(|command| word == command);
        let needs_command = self.exec.is_none() && !self.arguments.first().is_some_and(is_command);
        self.start(needs_command.then_some("run"), variables)
    }

    fn start(&self, first_argument: Option<&str>, variables: &[(&str, &Path)]) -> Result<Result> {
        let program = self.exec.clone().unwrap_or_else(cargo);
        let mut command = Command::new(&program);
        command.args(first_argument).args(&self.arguments).envs(variables.iter().copied());
        let status = command.status().map_err(at(program))?;
        Ok(if status.success() { Ok(()) } else { Err(Error::Program(status)) })
    }
}

/// The Cargo that has started this command, if any has.
pub fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

/// The lines of JSON in a file. A program that dies may leave half a line, which is left out.
pub fn records<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    Ok(recorded(file)?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// A file that nothing was recorded in does not exist.
pub fn recorded(file: &Path) -> Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        other => other.map_err(at(file)),
    }
}
