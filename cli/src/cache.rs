//! `cargo offload cache`.

use crate::error::{Error, Result, at};
use std::fs::{self, Metadata};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const KEY_DIGITS: usize = 64;

#[derive(Clone, Copy, clap::Subcommand)]
pub enum Action {
    /// Prints each entry, the most recently used first.
    List,
    /// Prints the number of entries and their size.
    Size,
    /// Removes every entry, and nothing else.
    Clear,
}

pub fn run(action: Action, out: &mut impl Write) -> Result {
    let folder = offload::machine::cache_dir().ok_or(Error::NoCache)?;
    let mut entries = entries(&folder)?;
    entries.sort_by_key(|(_, data)| std::cmp::Reverse(data.modified().ok()));
    let bytes: u64 = entries.iter().map(|(_, data)| data.len()).sum();
    let total = format!("{} entries, {bytes} bytes, in {}", entries.len(), folder.display());
    match action {
        Action::List => {
            for (path, data) in &entries {
                let idle = data.modified()?.elapsed().unwrap_or_default().as_secs() / 60;
                let name = path.strip_prefix(&folder).unwrap_or(path).display();
                writeln!(out, "{:10} bytes  used {idle:6} min ago  {name}", data.len())?;
            }
        }
        Action::Size => writeln!(out, "{total}")?,
        Action::Clear => {
            for (path, _) in &entries {
                // A running program may have evicted it.
                match fs::remove_file(path) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(at(path)(error)),
                    _ => {}
                }
            }
            writeln!(out, "Removed {total}")?;
        }
    }
    Ok(())
}

/// The files `vN/KEY.KIND`. The variable may name a folder that holds other things too.
fn entries(folder: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let is_version = |name: &str| name.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let is_entry = |name: &str| {
        name.split_once('.')
            .is_some_and(|(key, _)| key.len() == KEY_DIGITS && key.bytes().all(|b| b.is_ascii_hexdigit()))
    };
    let mut all = Vec::new();
    for (version, _) in children(folder, is_version)?.into_iter().filter(|(_, data)| data.is_dir()) {
        all.extend(children(&version, is_entry)?.into_iter().filter(|(_, data)| data.is_file()));
    }
    Ok(all)
}

fn children(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(PathBuf, Metadata)>> {
    let all = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(at(folder))?.flatten(),
    };
    let wanted = all.filter(|child| child.file_name().to_str().is_some_and(&is_wanted));
    Ok(wanted.filter_map(|child| Some((child.path(), child.metadata().ok()?))).collect())
}
