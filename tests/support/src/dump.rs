//! The files of `OFFLOAD_DUMP`, for a process with one region.

use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

/// What NVRTC reported for one kernel.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Resources {
    /// For each thread.
    pub registers: u32,
    /// Stored to local memory for want of registers.
    pub spill_bytes: u32,
}

/// The text of the file whose name has this ending.
pub fn dumped_file(dump: &Path, ending: &str) -> String {
    let entries = |folder| fs::read_dir(folder).expect("reading a dump").flatten().map(|entry| entry.path());
    let file = entries(dump.to_owned()).flat_map(entries).find(|file| file.to_string_lossy().ends_with(ending));
    fs::read_to_string(file.expect(ending)).expect("reading a dump")
}

/// One for each kernel.
pub fn dumped_resources(dump: &Path) -> Vec<Resources> {
    let of_row = |row: &str| {
        let number = |column| row.split('\t').nth(column).and_then(|cell: &str| cell.parse().ok()).expect(row);
        Resources { registers: number(1), spill_bytes: number(2) }
    };
    dumped_file(dump, "resources.tsv").lines().skip(1).map(of_row).collect()
}
