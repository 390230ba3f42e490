//! All that the runtime asks of the system. `linux` and `macos` have what differs between the two, under the same names.

pub(crate) mod command;
pub(crate) mod float_mode;
pub(crate) mod limits;
pub(crate) mod process;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
pub(crate) mod threads;

use std::fs::{DirBuilder, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

pub(crate) use system::{
    Loadable, advise_huge_pages, is_whole_library, library_file, may_have_a_gpu, permitted_cores, processor, thread_id,
};

/// Makes a folder, and those above it, for this user alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Root is not counted: it can write anything anyway.
pub(crate) fn others_can_write(metadata: &Metadata) -> bool {
    let trusted_owners = [rustix::process::geteuid().as_raw(), 0];
    !trusted_owners.contains(&metadata.uid()) || metadata.mode() & 0o022 != 0
}

/// What the system says of the first processor. A text is empty where it says nothing.
pub(crate) struct Processor {
    pub(crate) name: String,
    /// The names of its instruction sets, with spaces between them.
    pub(crate) features: String,
    pub(crate) second_level_cache_kib: Option<u32>,
}
