//! Runs a case in one way, in a process of its own, so that a failure costs no other figure.

use crate::case::Case;
use crate::worker::{self, Sample};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fmt};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    Offload,
    Plain,
    /// Only for the kernels that are not PolyBench's, whose reference it is.
    Rayon,
    /// This compiler, limited to PPCG's strategy.
    PpcgStrategy,
}

impl fmt::Display for Way {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Offload => "offload",
            Self::Plain => "plain loop",
            Self::Rayon => "rayon",
            Self::PpcgStrategy => "PPCG's strategy",
        })
    }
}

pub enum Unmeasured {
    OutOfTime,
    Failed(String),
}

pub struct Bench {
    pub deadline: Instant,
}

impl Bench {
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn measure(&self, case: &Case, way: Way) -> Result<Sample, Unmeasured> {
        let folder = tempfile::tempdir().expect("creating a temporary folder");
        let mut sample = self.in_worker(case, way, folder.path())?;
        if way != Way::Offload {
            return Ok(sample);
        }
        let kernels = support::dumped_resources(&folder.path().join("dump"));
        sample.registers = kernels.iter().map(|kernel| kernel.registers).max().unwrap_or(0);
        sample.spill_bytes = kernels.iter().map(|kernel| kernel.spill_bytes).sum();
        if support::on_real_gpu() {
            let cached = self.in_worker(&case.smallest(), way, folder.path())?;
            sample.cached_start_ms = cached.times.map(|times| times.start_ms);
        }
        Ok(sample)
    }

    /// `kept` takes the cache, and the first worker's dump.
    fn in_worker(&self, case: &Case, way: Way, kept: &Path) -> Result<Sample, Unmeasured> {
        if self.time_left().is_zero() {
            return Err(Unmeasured::OutOfTime);
        }
        let target = if matches!(way, Way::Plain | Way::Rayon) { "plain" } else { "cuda" };
        let mut command = Command::new(env::current_exe().expect("finding this binary"));
        command.env(worker::ASSIGNMENT, serde_json::json!([case, way]).to_string());
        command.env("OFFLOAD_TARGET", target).env("OFFLOAD_CACHE_DIR", kept.join("cache"));
        if way == Way::PpcgStrategy {
            command.env("OFFLOAD_STRATEGY", "ppcg");
        }
        if !kept.join("dump").exists() {
            command.env("OFFLOAD_DUMP", kept.join("dump"));
        }

        let records = tempfile::tempdir().expect("creating a temporary folder");
        let finished = support::watch(&mut command, records.path(), self.time_left());
        match finished.failure {
            Some(_) if self.time_left().is_zero() => return Err(Unmeasured::OutOfTime),
            Some(failure) => return Err(Unmeasured::Failed(format!("{failure}\n{}", finished.stderr.trim_end()))),
            None => {}
        }
        if !finished.activity.errors.is_empty() {
            return Err(Unmeasured::Failed(format!("the simulator caught {:#?}", finished.activity.errors)));
        }
        if let Some(call) = finished.activity.calls.iter().find(|call| call.target != target) {
            return Err(Unmeasured::Failed(format!("it ran on {}: {}", call.target, call.reason())));
        }
        serde_json::from_str(&finished.stdout).map_err(|error| Unmeasured::Failed(error.to_string()))
    }
}
