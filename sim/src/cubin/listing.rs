//! Runs NVIDIA's `nvdisasm`, and cuts its text into instructions and labels.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

use crate::error::CubinError;

/// The code of one kernel, with the functions that it calls.
#[derive(Debug, Default)]
pub struct Listing<'a> {
    pub lines: Vec<Line<'a>>,
    /// The offset of each label.
    pub labels: HashMap<&'a str, u32>,
}

#[derive(Debug)]
pub struct Line<'a> {
    pub offset: u32,
    pub text: &'a str,
    /// Without its `@`.
    pub guard: Option<&'a str>,
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
}

pub fn disassemble(program: &Path, image: &[u8]) -> Result<String, CubinError> {
    let run = || {
        let mut file = NamedTempFile::new()?;
        file.write_all(image)?;
        Command::new(program).args(["--print-code", "--no-dataflow"]).arg(file.path()).stdin(Stdio::null()).output()
    };
    let failure = |cause: &dyn std::fmt::Display| CubinError::Disassembler(format!("{}: {cause}", program.display()));
    let output = run().map_err(|error: io::Error| failure(&error))?;
    if !output.status.success() {
        return Err(failure(&String::from_utf8_lossy(&output.stderr).trim()));
    }
    String::from_utf8(output.stdout).map_err(|error| failure(&error))
}

impl<'a> Listing<'a> {
    /// The part of the disassembler's text that holds this kernel.
    pub fn of(kernel: &'a str, text: &'a str) -> Result<Self, CubinError> {
        let start = format!(".text.{kernel}:");
        let from_start = text.lines().map(str::trim).skip_while(|line| *line != start);
        let mut listing = Self::default();
        listing.labels.insert(kernel, 0);
        for line in from_start.take_while(|line| !line.starts_with(".section")) {
            if let Some(label) = line.strip_suffix(':') {
                listing.labels.insert(label, listing.lines.len() as u32 * super::INSTRUCTION_BYTES);
            } else if let Some(line) = line.strip_prefix("/*") {
                let unreadable = || CubinError::Disassembler(format!("cannot read its line /*{line}"));
                listing.lines.push(Line::parse(line).ok_or_else(unreadable)?);
            }
        }
        Ok(listing)
    }
}

impl<'a> Line<'a> {
    /// From text such as `0190*/ @!P0 IADD3 R0, -R9, 0x7f, RZ ;`.
    fn parse(line: &'a str) -> Option<Self> {
        let (offset, text) = line.split_once("*/")?;
        let text = text.strip_suffix(';')?.trim();
        let (guard, unguarded) = match text.strip_prefix('@') {
            Some(guarded) => guarded.split_once(' ').map(|(guard, rest)| (Some(guard), rest))?,
            None => (None, text),
        };
        // `RET` and `BRX` put a space where others put a comma.
        let mut words = unguarded.split([',', ' ']).filter(|word| !word.is_empty());
        let opcode = words.next()?;
        Some(Self { offset: u32::from_str_radix(offset, 16).ok()?, text, guard, opcode, operands: words.collect() })
    }
}
