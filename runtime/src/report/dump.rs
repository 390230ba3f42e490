//! `OFFLOAD_DUMP`: every stage's output as files.

use std::fs;
use std::path::PathBuf;

use super::log;
use crate::key::Key;
use crate::nvrtc::Resources;
use crate::os::limits;
use crate::settings::Config;
use crate::source::Source;

/// The folder of one site with one set of types.
#[derive(Clone)]
pub(crate) struct Dump(PathBuf);

impl Dump {
    /// `None` unless dumps are asked for.
    pub(crate) fn new(site: &Source, region_key: Key) -> Option<Self> {
        let root = Config::current().dump.as_ref()?;
        let site = site.to_string();
        let name = site.rsplit('/').next().unwrap_or_default().replace(':', "-");
        Some(Self(root.join(format!("{name}-{:.8}", region_key.to_string()))))
    }

    pub(crate) fn resources(&self, kernels: &[Resources]) {
        let row = |each: &Resources| format!("{}\t{}\t{}\n", each.kernel, each.registers, each.spill_bytes);
        let rows: String = kernels.iter().map(row).collect();
        self.write("resources.tsv", format!("kernel\tregisters\tspill_bytes\n{rows}").as_bytes());
    }

    pub(crate) fn write(&self, name: &str, contents: &[u8]) {
        if let Err(error) = fs::create_dir_all(&self.0).and_then(|()| limits::write(&self.0.join(name), contents)) {
            log::warn(format_args!("cannot write {name} to {}: {error}", self.0.display()));
        }
    }
}
