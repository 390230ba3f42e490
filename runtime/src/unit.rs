//! What gets a program of its own: a region, or one leaf of it.

use std::sync::Arc;

use once_cell::race::OnceBool;

use crate::compiler::Input;
use crate::settings::{Config, Target};
use crate::source::Source;

#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub(crate) site: &'static Source,
    pub(crate) input: Input,
    /// Whether some capture of the region is a resident array. The first call finds out.
    pub(crate) has_residents: Arc<OnceBool>,
}

impl Unit {
    /// One thread of a GPU is slower than the host, but may be quicker than fetching the data. A leaf must run somewhere.
    pub(crate) fn may_run_serially(&self) -> bool {
        Config::current().target != Target::Auto || self.has_residents.get() == Some(true) || self.input.leaf.is_some()
    }
}
