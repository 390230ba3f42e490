//! A program as Rust source.

use crate::builder::Builder;
use crate::{algorithms, arithmetic, semantics, stencils};

/// One program in so many is a stencil.
const STENCIL_PERIOD: u64 = 23;

/// What a program is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Shapes of loops, subscripts and control flow.
    Loops,
    Arithmetic,
    /// Scans, searches, scatters and their kin.
    Algorithms,
    /// What Rust means by a call, an operator, a name or a move.
    Semantics,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Loops, Self::Arithmetic, Self::Algorithms, Self::Semantics];

    pub fn name(self) -> &'static str {
        match self {
            Self::Loops => "loops",
            Self::Arithmetic => "arithmetic",
            Self::Algorithms => "algorithms",
            Self::Semantics => "semantics",
        }
    }
}

pub struct Program {
    pub seed: u64,
    pub kind: Kind,
    /// Built without overflow checks, as in release.
    pub wraps: bool,
    pub deep: bool,
    pub source: String,
}

impl Program {
    pub fn generate(seed: u64, kind: Kind) -> Self {
        let (mut items, mut deep) = (String::new(), false);
        let (setup, call) = match kind {
            Kind::Semantics => return Self::new(seed, kind, &semantics::program(seed)),
            Kind::Arithmetic => arithmetic::program(seed),
            Kind::Algorithms => algorithms::program(seed),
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
            items,
            "pub fn run(case: &mut Case) -> bool {\nlet [n, m, p, steps] = case.sizes;".into(),
            setup,
            format!("{call}.is_err()\n}}"),
        ];
        Self { deep, ..Self::new(seed, kind, &lines.join("\n")) }
    }

    fn new(seed: u64, kind: Kind, items: &str) -> Self {
        let source = indented(&format!("mod program_{seed} {{\nuse super::*;\n{items}\n}}"));
        Self { seed, kind, wraps: seed % 4 == 3, deep: false, source }
    }

    /// Each program has a file of its own, so that rustc's errors and the trace name it.
    pub fn file_name(&self) -> String {
        format!("program_{}.rs", self.seed)
    }

    pub fn is_about_semantics(&self) -> bool {
        self.kind == Kind::Semantics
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
