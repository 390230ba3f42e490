//! Each stage's output as text, for people.

mod host;
mod stages;

pub use host::host;
pub use stages::{constraints, dependences, mapped, scop, tree};

use crate::decline::Result;
use crate::kir::Module;
use crate::target::Dialect;

/// Takes the file name and the text of each stage's output.
pub type Dump<'a> = &'a mut dyn FnMut(&str, String);

/// Makes no text unless somebody takes it.
pub struct Dumps<'a> {
    take: Option<Dump<'a>>,
    passes_run: usize,
    after_last_pass: String,
}

impl<'a> Dumps<'a> {
    pub fn new(take: Option<Dump<'a>>) -> Self {
        Self { take, passes_run: 0, after_last_pass: String::new() }
    }

    pub fn are_wanted(&self) -> bool {
        self.take.is_some()
    }

    pub fn add(&mut self, name: &str, text: impl FnOnce() -> Result<String>) -> Result<()> {
        if let Some(take) = &mut self.take {
            take(name, text()?);
        }
        Ok(())
    }

    /// The names sort in the order of the passes, after the mapping. A pass that has changed nothing gets no file.
    pub fn add_pass(&mut self, pass: &str, module: &Module) {
        let Some(take) = &mut self.take else { return };
        let text = module.to_string();
        if text != self.after_last_pass {
            take(&format!("5.{:02}-{pass}.kir", self.passes_run), text.clone());
            self.after_last_pass = text;
        }
        self.passes_run += 1;
    }
}

pub fn source_name(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Cuda => "6-kernels.cu",
        Dialect::GnuC => "6-kernels.c",
        Dialect::OpenCl => "6-kernels.cl",
    }
}
