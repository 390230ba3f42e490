//! cuBLAS, a device copy, CuPy and Numba on the same GPU, where Python has them.

use crate::micro;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::process::Command;
use std::time::Duration;

#[derive(Serialize)]
pub struct Peers {
    timed: Vec<Peer>,
    pub failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Peer {
    name: String,
    kernel_ms: f64,
}

pub fn run(dataset: &str, patience: Duration) -> Peers {
    // With `env` in front, a missing Python is a failure like any other.
    let mut python = Command::new("env");
    python.args(["python3", "-c", include_str!("peers.py"), &micro::side(dataset).to_string()]);
    let records = tempfile::tempdir().expect("creating a temporary folder");
    let finished = support::watch(&mut python, records.path(), patience);
    Peers {
        timed: finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        failure: finished.failure.map(|failure| format!("the peers: {failure}\n{}", finished.stderr.trim_end())),
    }
}

impl fmt::Display for Peers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.timed.is_empty() {
            return writeln!(formatter, "\nNo peer was timed: they need a GPU, and CuPy or Numba for `python3`.");
        }
        writeln!(formatter, "\n| peer | kernel ms |\n|---|--:|")?;
        self.timed.iter().try_for_each(|Peer { name, kernel_ms }| writeln!(formatter, "| {name} | {kernel_ms:.3} |"))
    }
}
