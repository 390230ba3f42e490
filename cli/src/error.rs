//! Why a command fails.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("the program failed ({0})")]
    Program(ExitStatus),
    #[error("the kernels of {0} of the regions differ from the code as written")]
    Different(usize),
    #[error("regions cannot be compiled for a GPU and run on this machine")]
    NoGpu,
    #[error("{0} of the regions and targets could not be compiled here, so nothing was written")]
    BakingFailed(usize),
    #[error("the program called no region that has kernels, so nothing was written")]
    NothingBaked,
    #[error("there is no disk cache; unset OFFLOAD_CACHE, or set OFFLOAD_CACHE_DIR")]
    NoCache,
}

pub fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File { path: path.as_ref().into(), source }
}
