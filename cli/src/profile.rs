//! `cargo offload profile`: the trace as a table, and as a timeline in Chrome's trace event format.

use crate::error::{Result, at};
use crate::program::{Program, records};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

/// A line of `OFFLOAD_TRACE`.
#[derive(Deserialize)]
struct Call {
    site: String,
    target: String,
    reason: Option<String>,
    launches: u64,
    bytes_to_device: u64,
    bytes_to_host: u64,
    analysis_ms: f64,
    compile_ms: f64,
    run_ms: f64,
    kernel_ms: f64,
    end_us: u64,
    process: u32,
    thread: u32,
}

impl Call {
    /// On the CPU nothing is copied, so all of a run is its kernels.
    fn kernel_ms(&self) -> f64 {
        if self.target == "cpu" { self.run_ms } else { self.kernel_ms }
    }
}

pub fn run(program: &Program, timeline: &Path, out: &mut impl Write) -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("trace");
    let outcome = program.run(&[("OFFLOAD_TRACE", &file)])?;
    let calls: Vec<Call> = records(&file)?;
    if calls.is_empty() {
        writeln!(out, "No region was called.")?;
        return outcome;
    }
    table(&calls, out)?;
    let events: Vec<Value> = calls.iter().flat_map(events).collect();
    fs::write(timeline, json!({ "traceEvents": events }).to_string()).map_err(at(timeline))?;
    writeln!(out, "\nLoops that ran as written are not timed. Perfetto opens {}.", timeline.display())?;
    outcome
}

fn table(calls: &[Call], out: &mut impl Write) -> Result {
    let mut groups = BTreeMap::<_, Vec<&Call>>::new();
    calls.iter().for_each(|call| groups.entry((&call.site, &call.target)).or_default().push(call));
    let width = calls.iter().map(|call| call.site.chars().count()).fold("region".len(), usize::max);
    writeln!(out, "\n{:width$}  target    calls  compile ms     copy ms   kernel ms   launches   MB copied", "region")?;
    for ((site, target), calls) in groups {
        let sum = |figure: fn(&Call) -> f64| calls.iter().copied().map(figure).sum::<f64>();
        writeln!(
            out,
            "{site:width$}  {target:6} {:8} {:11.1} {:11.3} {:11.3} {:10} {:11.3}",
            calls.len(),
            sum(|call| call.analysis_ms + call.compile_ms),
            sum(|call| call.run_ms - call.kernel_ms()),
            sum(Call::kernel_ms),
            sum(|call| call.launches as f64),
            sum(|call| (call.bytes_to_device + call.bytes_to_host) as f64 / 1e6),
        )?;
    }
    Ok(())
}

/// A call's phases, laid back to back before its end.
fn events(call: &Call) -> Vec<Value> {
    let phases = [(&*call.target, call.run_ms), ("compile", call.compile_ms), ("analysis", call.analysis_ms)];
    let (mut events, mut time) = (Vec::new(), call.end_us);
    for (phase, ms) in phases.into_iter().filter(|&(phase, ms)| ms > 0.0 || phase == call.target) {
        let duration = (1e3 * ms) as u64;
        time = time.saturating_sub(duration);
        events.push(json!({
            "name": format!("{} ({phase})", call.site), "cat": phase, "ph": "X", "ts": time, "dur": duration,
            "pid": call.process, "tid": call.thread,
            "args": { "reason": call.reason, "launches": call.launches, "kernel_ms": call.kernel_ms() },
        }));
    }
    events
}
