//! Stays within the limits that `ulimit` sets, since to pass one would end the process.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rustix::process::{Resource, getrlimit};

/// Adds the bytes to the end of a file in one write, or fails where that would bring `SIGXFSZ`.
pub(crate) fn append(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    if let Some(limit) = getrlimit(Resource::Fsize).current
        && let metadata = file.metadata()?
        && metadata.is_file()
        && metadata.len() + bytes.len() as u64 > limit
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.write_all(bytes)
}

/// As [`append`]. The file is closed again, since the program may close any descriptor that it does not know.
pub(crate) fn append_to(path: &Path, bytes: &[u8]) -> io::Result<()> {
    append(&File::options().append(true).create(true).open(path)?, bytes)
}

/// As [`append`], to a file that is first emptied.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    append(&File::create(path)?, bytes)
}

/// How many more bytes the process may map. `None` if there is no limit.
pub(crate) fn address_space_left() -> Option<u64> {
    // With the place of each among the numbers of pages in `statm`.
    let left = [(Resource::As, 0), (Resource::Data, 5)].into_iter().filter_map(|(resource, place)| {
        let limit = getrlimit(resource).current?;
        let pages: u64 = fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(place)?.parse().ok()?;
        Some(limit.saturating_sub(pages * rustix::param::page_size() as u64))
    });
    left.min()
}
