//! Finds out how isl was built for the project in the working folder, from what its build has left.

use crate::program::cargo;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use walkdir::WalkDir;

/// What isl's `configure` reads from the file that `CONFIG_SITE` names.
const SITE: &str = r"with_int=imath-32\nCFLAGS=-O2\nCFLAGS_FOR_BUILD=-O2\n";

pub struct Build {
    /// Such as `target/release`.
    pub folder: PathBuf,
    pub has_slow_integers: bool,
    pub is_for_one_cpu: bool,
}

/// The latest in each of Cargo's folders. Outside a project there are none.
pub fn builds() -> Vec<Build> {
    let is_isl = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("isl-rs-"));
    // The folder of a profile lies in the target folder, or in that of a system inside it.
    let entries = target_folder().into_iter().flat_map(|folder| WalkDir::new(folder).min_depth(3).max_depth(4));
    let mut found: Vec<PathBuf> = entries.flatten().map(walkdir::DirEntry::into_path).filter(is_isl).collect();
    found.sort_by_key(|path| std::cmp::Reverse(path.metadata().and_then(|data| data.modified()).ok()));
    let mut builds: Vec<Build> = found.iter().filter_map(|path| Build::read(path)).collect();
    builds.sort_by(|first, second| first.folder.cmp(&second.folder));
    builds.dedup_by(|later, earlier| later.folder == earlier.folder);
    builds
}

fn target_folder() -> Option<PathBuf> {
    let output = Command::new(cargo()).args(["metadata", "--no-deps", "--format-version=1"]).output().ok()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
    Some(metadata["target_directory"].as_str()?.into())
}

impl Build {
    /// `path` is `PROFILE/build/isl-rs-HASH`.
    fn read(path: &Path) -> Option<Self> {
        let text = |file: &str| fs::read_to_string(path.join("out/isl").join(file)).ok();
        let (makefile, header) = (text("Makefile")?, text("isl_config.h")?);
        let flags = makefile.lines().find_map(|line| line.strip_prefix("CFLAGS ="))?;
        Some(Self {
            folder: path.parent()?.parent()?.into(),
            has_slow_integers: !header.contains("#define USE_SMALL_INT_OPT"),
            is_for_one_cpu: flags.contains("-march=") || flags.contains("-mcpu="),
        })
    }

    /// A line for the shell that builds isl again, quick and for any CPU.
    pub fn remedy(&self) -> String {
        let profile = match self.folder.file_name().unwrap_or_default().to_string_lossy().as_ref() {
            "debug" => String::new(),
            other => format!(" --profile {other}"),
        };
        format!(
            "printf '{SITE}' >isl.site && cargo clean -p isl-rs{profile} && CONFIG_SITE=\"$PWD/isl.site\" cargo build{profile}"
        )
    }
}
