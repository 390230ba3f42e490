//! `cargo offload verify`: the verdicts in the trace, for each region.

use crate::error::{Error, Result};
use crate::program::{Program, records};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

/// A line of `OFFLOAD_TRACE`.
#[derive(Deserialize)]
struct Call {
    site: String,
    reason: Option<String>,
    verified: Option<String>,
    difference: Option<String>,
    largest_error: Option<f64>,
}

impl Call {
    fn is_different(&self) -> bool {
        self.verified.as_deref() == Some("different")
    }
}

pub fn run(program: &Program, out: &mut impl Write) -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("trace");
    let outcome = program.run(&[("OFFLOAD_VERIFY", Path::new("1")), ("OFFLOAD_TRACE", &file)])?;
    let calls: Vec<Call> = records(&file)?;
    let mut regions = BTreeMap::<&str, Vec<&Call>>::new();
    calls.iter().for_each(|call| regions.entry(&call.site).or_default().push(call));
    // A closed pipe must not hide a difference.
    let printed = report(&regions, out);
    match regions.values().filter(|calls| calls.iter().any(|call| call.is_different())).count() {
        0 => outcome.and(printed),
        count => Err(Error::Different(count)),
    }
}

fn report(regions: &BTreeMap<&str, Vec<&Call>>, out: &mut impl Write) -> Result {
    if regions.is_empty() {
        return Ok(writeln!(out, "No region was called.")?);
    }
    writeln!(out)?;
    for (site, calls) in regions {
        let verified = calls.iter().filter(|call| call.verified.is_some()).count();
        let (verdict, detail) = worst(calls);
        writeln!(out, "{verdict:10}  {site}: {verified} of {} calls verified{detail}", calls.len())?;
    }
    if regions.values().flatten().all(|call| call.verified.is_none()) {
        writeln!(
            out,
            "\nNo call was offloaded, so none was verified. OFFLOAD_TARGET=cuda or cpu offloads small ones too."
        )?;
    }
    Ok(())
}

/// The worst verdict of a region's calls, and what there is to add.
fn worst(calls: &[&Call]) -> (&'static str, String) {
    let words = |text: &Option<String>| text.clone().unwrap_or_default();
    let errors = calls.iter().filter_map(|call| Some((call.largest_error?, call)));
    if let Some(call) = calls.iter().find(|call| call.is_different()) {
        ("different", format!("; {}", words(&call.difference)))
    } else if let Some((error, call)) = errors.max_by(|x, y| x.0.total_cmp(&y.0)) {
        ("close", format!("; the largest relative error is {error:.1e}: {}", words(&call.difference)))
    } else if calls.iter().any(|call| call.verified.is_some()) {
        ("same", String::new())
    } else {
        ("unverified", calls.last().map(|call| format!("; {}", words(&call.reason))).unwrap_or_default())
    }
}
