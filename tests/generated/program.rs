//! A program as Rust source, and batches of them.

use crate::builder::Builder;
use crate::{arithmetic, stencils};

/// Enough to repay starting rustc and linking, and few enough to keep every core busy to the end.
const BATCH_SIZE: usize = 50;
/// One program in so many is a stencil.
const STENCIL_PERIOD: u64 = 23;

/// What a program is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Shapes of loops, subscripts and control flow.
    Loops,
    Arithmetic,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Loops, Self::Arithmetic];

    pub fn name(self) -> &'static str {
        match self {
            Self::Loops => "loops",
            Self::Arithmetic => "arithmetic",
        }
    }
}

pub struct Program {
    pub seed: u64,
    pub kind: Kind,
    /// Built without overflow checks, as in release.
    pub wraps: bool,
    deep: bool,
    pub source: String,
}

impl Program {
    pub fn generate(seed: u64, kind: Kind) -> Self {
        let (mut items, mut deep) = (String::new(), false);
        let (setup, call) = match kind {
            Kind::Arithmetic => arithmetic::program(seed),
            Kind::Loops if seed.is_multiple_of(STENCIL_PERIOD) => stencils::program(seed),
            Kind::Loops => {
                let mut builder = Builder::new(seed);
                let region = builder.region();
                (items, deep) = (builder.items.join("\n"), builder.deepest >= 3);
                let changed = builder.changed.join(", ");
                (builder.setup.join("\n"), format!("support::compare!([{changed}] {}{{\n{region}\n}})", options(seed)))
            }
        };
        let lines = [
            format!("mod program_{seed} {{\nuse super::*;"),
            items,
            "pub fn run(case: &mut Case) -> bool {\nlet [n, m, p, steps] = case.sizes;".into(),
            setup,
            format!("{call}.is_err()\n}}\n}}"),
        ];
        Self { seed, kind, wraps: seed % 4 == 3, deep, source: indented(&lines.join("\n")) }
    }
}

/// Small cases would otherwise fit one tile, and run their host loops in one block.
fn options(seed: u64) -> &'static str {
    match seed % 11 {
        0 => "#![original_order] ",
        1 | 2 => "#![shared_memory(49152)] ",
        3 => "#![tile(8, 6, 3)] #![block(4, 4, 2)] ",
        4 => "#![block(8, 4, 2)] #![grid(2, 2, 1)] ",
        _ => "",
    }
}

fn indented(code: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    code.lines().filter(|line| !line.is_empty()).map(indent).collect()
}

/// Programs that one run of rustc builds. They all wrap, or none does.
pub struct Batch<'a> {
    pub programs: Vec<&'a Program>,
}

impl Batch<'_> {
    pub fn name(&self) -> String {
        format!("batch_{}", self.programs[0].seed)
    }

    pub fn source(&self) -> String {
        let entry = |Program { seed, deep, wraps, .. }: &Program| {
            format!("    Entry {{ seed: {seed}, deep: {deep}, wraps: {wraps}, run: program_{seed}::run }},\n")
        };
        let entries: String = self.programs.iter().copied().map(entry).collect();
        let modules: String = self.programs.iter().map(|program| program.source.as_str()).collect();
        format!("{}\nconst PROGRAMS: &[Entry] = &[\n{entries}];\n{modules}", include_str!("prelude.rs"))
    }
}

pub fn batches(programs: &[Program]) -> Vec<Batch<'_>> {
    let (wrapping, checked): (Vec<_>, Vec<_>) = programs.iter().partition(|program| program.wraps);
    let chunks = checked.chunks(BATCH_SIZE).chain(wrapping.chunks(BATCH_SIZE));
    let mut batches: Vec<_> = chunks.map(|chunk| Batch { programs: chunk.to_vec() }).collect();
    batches.sort_by_key(|batch| batch.programs[0].seed);
    batches
}
