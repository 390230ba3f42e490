//! All that the runtime asks of Linux in particular. Another system needs another of this module.

pub(crate) mod command;
pub(crate) mod float_mode;
pub(crate) mod limits;
pub(crate) mod loader;
pub(crate) mod process;
pub(crate) mod threads;

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The file of a shared library, as the loader is asked for it.
pub(crate) fn library_file(name: &str, version: impl std::fmt::Display) -> String {
    format!("lib{name}.so.{version}")
}

/// A leading `~` stands for the home folder, as it would have if a shell had seen it.
pub(crate) fn from_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

/// Makes a folder, and those above it, for this user alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Root is not counted: it can write anything anyway.
pub(crate) fn others_can_write(metadata: &Metadata) -> bool {
    let trusted_owners = [rustix::process::geteuid().as_raw(), 0];
    !trusted_owners.contains(&metadata.uid()) || metadata.mode() & 0o022 != 0
}

/// The number by which profilers know this thread.
pub(crate) fn thread_id() -> i32 {
    rustix::thread::gettid().as_raw_nonzero().get()
}

/// Asks for large pages behind the whole ones that lie in these bytes.
pub(crate) fn advise_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: this advice changes no contents, and may be refused.
    unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
}

/// What the system says of the first processor. A text is empty where it says nothing.
pub(crate) struct Processor {
    pub(crate) name: String,
    /// The names of its instruction sets, with spaces between them.
    pub(crate) features: String,
    pub(crate) second_level_cache_kib: Option<u32>,
}

pub(crate) fn processor() -> Processor {
    // The first processor's lines are enough, and each further one takes the kernel a while.
    let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
    let lines: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let field = |names: &[&str]| {
        let fields = lines.iter().filter_map(|line| line.split_once(':'));
        let values = fields.filter(|(name, _)| names.contains(&name.trim())).map(|(_, value)| value.trim());
        values.collect::<Vec<_>>().join(" ")
    };
    let cache = fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index2/size").unwrap_or_default();
    Processor {
        name: field(&["model name"]),
        features: field(&["flags", "Features", "isa", "cpu"]),
        second_level_cache_kib: cache.trim().strip_suffix('K').and_then(|number| number.parse().ok()),
    }
}
