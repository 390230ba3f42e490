//! The user's program, run with some of offload's variables set.

use crate::error::{Error, Result, at};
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
    /// The arguments of `cargo run`, or of the executable.
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Program {
    /// The inner result is the program's own: one that fails may still have left records to show.
    pub fn run(&self, variables: &[(&str, &Path)]) -> Result<Result> {
        self.start(self.exec.is_none().then_some("run"), variables)
    }

    /// As [`Self::run`], but the first argument may be another command of Cargo's that runs code.
    pub fn run_or_test(&self, variables: &[(&str, &Path)]) -> Result<Result> {
        let is_command = |word: &OsString| ["run", "test", "bench"].iter().any(|command| word == command);
        if self.arguments.first().is_some_and(is_command) { self.start(None, variables) } else { self.run(variables) }
    }

    fn start(&self, first_argument: Option<&str>, variables: &[(&str, &Path)]) -> Result<Result> {
        let program = self.exec.clone().or_else(|| env::var_os("CARGO")).unwrap_or_else(|| "cargo".into());
        let mut command = Command::new(&program);
        command.args(first_argument).args(&self.arguments).envs(variables.iter().copied());
        let status = command.status().map_err(at(program))?;
        Ok(if status.success() { Ok(()) } else { Err(Error::Program(status)) })
    }
}

/// A file that nothing was recorded in does not exist.
pub fn recorded(file: &Path) -> Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        other => other.map_err(at(file)),
    }
}
