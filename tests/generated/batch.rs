//! Programs that one run of rustc builds.

use crate::program::Program;
use crate::semantics;

/// Enough to repay starting rustc and linking, and few enough to keep every core busy to the end.
const BATCH_SIZE: usize = 50;
/// Programs about semantics are much smaller.
const SEMANTICS_BATCH_SIZE: usize = 100;

/// Its programs come from one generator. They all wrap, or none does.
#[derive(Clone)]
pub struct Batch<'a> {
    pub programs: Vec<&'a Program>,
}

impl Batch<'_> {
    pub fn name(&self) -> String {
        format!("{}_{}", self.programs[0].kind.name(), self.programs[0].seed)
    }

    /// The crate's root, which includes the programs' files from its own folder.
    pub fn source(&self) -> String {
        let entry = |Program { seed, deep, wraps, .. }: &Program| {
            format!("    Entry {{ seed: {seed}, deep: {deep}, wraps: {wraps}, run: program_{seed}::run }},\n")
        };
        let entries: String = self.programs.iter().copied().map(entry).collect();
        let modules: String =
            self.programs.iter().map(|program| format!("include!({:?});\n", program.file_name())).collect();
        let helpers = if self.programs[0].is_about_semantics() { semantics::PRELUDE } else { "" };
        format!("{}\n{helpers}\nconst PROGRAMS: &[Entry] = &[\n{entries}];\n{modules}", include_str!("prelude.rs"))
    }
}

pub fn batches(programs: &[Program]) -> Vec<Batch<'_>> {
    let mut batches = Vec::new();
    for (is_about_semantics, size) in [(false, BATCH_SIZE), (true, SEMANTICS_BATCH_SIZE)] {
        let of_generator = programs.iter().filter(|program| program.is_about_semantics() == is_about_semantics);
        let (wrapping, checked): (Vec<_>, Vec<_>) = of_generator.partition(|program| program.wraps);
        batches
            .extend(checked.chunks(size).chain(wrapping.chunks(size)).map(|chunk| Batch { programs: chunk.to_vec() }));
    }
    batches.sort_by_key(|batch| batch.programs[0].seed);
    batches
}
