//! The lines of `OFFLOAD_SIM_REPORT`.

use std::fs::OpenOptions;
use std::io::{Write, stderr};
use std::path::Path;

use crate::error::Error;
use crate::exec::{Counters, Shape};
use crate::ir::Kernel;

pub fn launch(path: &Path, kernel: &Kernel, shape: &Shape, is_in_graph: bool, counters: &Counters) {
    let figures: String = counters.named().into_iter().map(|(name, value)| format!(", \"{name}\": {value}")).collect();
    let registers = kernel.hardware_registers.unwrap_or(0);
    let figures = format!(", \"in_graph\": {is_in_graph}, \"registers\": {registers}{figures}");
    let Shape { grid, block, .. } = shape;
    let (name, code) = (quote(&kernel.name), quote(kernel.code.name()));
    append(
        path,
        &format!("{{\"kernel\": {name}, \"grid\": {grid:?}, \"block\": {block:?}, \"code\": {code}{figures}}}\n"),
    );
}

/// Without a report the mistake goes to stderr, since a bare status would not say what happened.
pub fn mistake(path: Option<&Path>, call: &str, error: &Error) {
    let message = format!("{call}: {error}");
    match path {
        Some(path) => append(path, &format!("{{\"error\": {}}}\n", quote(&message))),
        None => warn(&message),
    }
}

pub fn warn(message: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = writeln!(stderr(), "offload-sim: {message}");
}

/// One write for each line, so that processes can share a file.
fn append(path: &Path, line: &str) {
    let file = OpenOptions::new().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        warn(&format!("cannot write to {}: {error}", path.display()));
    }
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            ..' ' => quoted += &format!("\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
