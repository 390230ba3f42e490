//! Hands a shared library to the system's loader straight from memory. No folder holds it, since one may forbid execution.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use elf::ElfBytes;
use elf::endian::AnyEndian;
use rustix::fs::{MemfdFlags, memfd_create};

use super::limits;

/// A library that has been loaded needs this no longer.
pub(crate) struct Loadable {
    pub(crate) path: PathBuf,
    _file: File,
}

impl Loadable {
    pub(crate) fn new(image: &[u8]) -> io::Result<Self> {
        if !is_whole(image) {
            return Err(io::Error::other("the library is cut short"));
        }
        let file = File::from(memfd_create("offload-kernels", MemfdFlags::CLOEXEC)?);
        limits::append(&file, image)?;
        // The loader takes a path that it has seen for the same library, and descriptors are used again. So the path
        // spells out the bits of the inode's number, in steps that lead nowhere.
        let inode = file.metadata()?.ino();
        let spelling: String = (0..u64::BITS).map(|bit| if inode >> bit & 1 == 1 { "./" } else { "/" }).collect();
        Ok(Self { path: format!("/proc/self/fd/{spelling}{}", file.as_raw_fd()).into(), _file: file })
    }
}

/// The loader maps what the headers promise, and the process dies when it touches a part that is missing.
pub(crate) fn is_whole(image: &[u8]) -> bool {
    let Ok(library) = ElfBytes::<AnyEndian>::minimal_parse(image) else { return false };
    library.segments().is_some_and(|segments| segments.iter().all(|segment| library.segment_data(&segment).is_ok()))
}
