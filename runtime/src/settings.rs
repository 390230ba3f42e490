//! What the environment asks for. It is read once.

use std::env;
use std::path::PathBuf;

use once_cell::race::OnceBox;

use crate::cache::disk;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Auto,
    Cuda,
    Cpu,
    Plain,
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) target: Target,
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) log: bool,
}

impl Settings {
    #[inline]
    pub(crate) fn current() -> &'static Self {
        static CURRENT: OnceBox<Settings> = OnceBox::new();
        CURRENT.get_or_init(|| Self::from_environment().into())
    }

    /// Whether anyone hears of calls.
    #[inline]
    pub(crate) fn reports(&self) -> bool {
        self.log || self.trace.is_some()
    }

    fn from_environment() -> Self {
        let word = |name| env::var(name).unwrap_or_default().trim().to_ascii_lowercase();
        let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        Self {
            target: match &*word("OFFLOAD_TARGET") {
                "cuda" => Target::Cuda,
                "cpu" => Target::Cpu,
                "plain" => Target::Plain,
                _ => Target::Auto,
            },
            cache_dir: path("OFFLOAD_CACHE_DIR").or_else(disk::default_dir),
            trace: path("OFFLOAD_TRACE"),
            dump: path("OFFLOAD_DUMP"),
            log: !matches!(&*word("OFFLOAD_LOG"), "" | "0"),
        }
    }
}

impl Target {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Plain => "plain",
        }
    }
}
