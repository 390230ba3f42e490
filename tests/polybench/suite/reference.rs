//! The tables in `data/`: what the C original computes, and what PPCG makes of it.

use super::inputs;
use super::problem::Problem;
use std::collections::HashMap;

const RESULTS: &str = include_str!("../data/results.tsv");
const PPCG: &str = include_str!("../data/ppcg.tsv");
const COUNTERS: &str = include_str!("../data/counters.tsv");

fn rows(table: &'static str) -> impl Iterator<Item = HashMap<&'static str, &'static str>> {
    let mut lines = table.lines().map(|line| line.split('\t'));
    let header = lines.next().expect("a table has a header");
    lines.map(move |cells| header.clone().zip(cells).collect())
}

pub fn kernel_names() -> impl Iterator<Item = &'static str> {
    rows(PPCG).map(|row| row["kernel"])
}

/// A column of `data/ppcg.tsv`.
pub fn ppcg(kernel: &str, column: &str) -> u64 {
    number(PPCG, kernel, column)
}

/// A column of `data/counters.tsv`.
pub fn recorded(kernel: &str, column: &str) -> u64 {
    number(COUNTERS, kernel, column)
}

fn number(table: &'static str, kernel: &str, column: &str) -> u64 {
    let row = rows(table).find(|row| row["kernel"] == kernel).unwrap_or_else(|| panic!("no kernel is named {kernel}"));
    row[column].parse().expect("the column holds numbers")
}

/// A kernel at one of PolyBench's sizes.
pub struct Dataset {
    pub kernel: &'static str,
    pub sizes: Vec<(&'static str, usize)>,
    pub outputs: &'static str,
    pub hash: &'static str,
}

impl Dataset {
    /// `name` is MINI, SMALL, MEDIUM or LARGE.
    pub fn find(kernel: &str, name: &str) -> Self {
        let row = rows(RESULTS).find(|row| row["kernel"] == kernel && row["dataset"] == name);
        let row = row.unwrap_or_else(|| panic!("{kernel} has no dataset {name}"));
        let size =
            |size: &'static str| size.split_once('=').and_then(|(name, value)| Some((name, value.parse().ok()?)));
        let sizes = row["sizes"].split(' ').map(size).collect::<Option<_>>().expect("sizes are written NAME=NUMBER");
        Self { kernel: row["kernel"], sizes, outputs: row["outputs"], hash: row["fnv1a64"] }
    }

    pub fn problem(&self) -> Problem {
        inputs::problem(self.kernel, &self.sizes.iter().map(|&(_, size)| size).collect::<Vec<_>>())
    }
}
