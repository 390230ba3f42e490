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
    /// A program that was built with the first release does not give this.
    #[serde(default)]
    operations: f64,
    as_written_ms: Option<f64>,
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
    let outcome = program.run(&[("OFFLOAD_TRACE", &file), ("OFFLOAD_TIME_AS_WRITTEN", Path::new("1"))])?;
    let calls: Vec<Call> = records(&file)?;
    if calls.is_empty() {
        writeln!(out, "No region was called.")?;
        return outcome;
    }
    table(&calls, out)?;
    let events: Vec<Value> = calls.iter().flat_map(events).collect();
    fs::write(timeline, json!({ "traceEvents": events }).to_string()).map_err(at(timeline))?;
    writeln!(
        out,
        "\nThe time as written is scaled from the calls that also ran that way: the 1st, the 16th, the 256th..."
    )?;
    writeln!(out, "Calls that ran only as written are not timed. Perfetto opens {}.", timeline.display())?;
    outcome
}

fn table(calls: &[Call], out: &mut impl Write) -> Result {
    let mut groups = BTreeMap::<_, Vec<&Call>>::new();
    calls.iter().for_each(|call| groups.entry((&call.site, &call.target)).or_default().push(call));
    let width = calls.iter().map(|call| call.site.chars().count()).fold("region".len(), usize::max);
    let heads = "target    calls  compile ms     copy ms   kernel ms   launches   MB copied  offloaded ms  as written ms  speed-up";
    writeln!(out, "\n{:width$}  {heads}", "region")?;
    for (&(site, target), own) in &groups {
        let sum = |figure: fn(&Call) -> f64| own.iter().copied().map(figure).sum::<f64>();
        let offloaded = sum(|call| call.run_ms);
        let gain = match time_as_written(own, calls).filter(|_| target != "plain") {
            Some(plain) => format!(" {offloaded:13.3} {plain:14.3} {:8.1}x", plain / offloaded),
            None => String::new(),
        };
        writeln!(
            out,
            "{site:width$}  {target:6} {:8} {:11.1} {:11.3} {:11.3} {:10} {:11.3}{gain}",
            own.len(),
            sum(|call| call.analysis_ms + call.compile_ms),
            sum(|call| call.run_ms - call.kernel_ms()),
            sum(Call::kernel_ms),
            sum(|call| call.launches as f64),
            sum(|call| (call.bytes_to_device + call.bytes_to_host) as f64 / 1e6),
        )?;
    }
    Ok(())
}

/// What some calls of one region would have taken as written, going by those of its calls that ran both ways.
fn time_as_written(own: &[&Call], all: &[Call]) -> Option<f64> {
    let work = |call: &Call| call.operations.max(1.0);
    let of_the_region = all.iter().filter(|call| call.site == own[0].site);
    let samples = of_the_region.filter_map(|call| Some((call.as_written_ms?, work(call))));
    let (sampled_ms, sampled_work) = samples.reduce(|total, next| (total.0 + next.0, total.1 + next.1))?;
    Some(own.iter().map(|call| call.as_written_ms.unwrap_or(work(call) * sampled_ms / sampled_work)).sum())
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
