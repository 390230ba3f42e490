//! What the application and the environment ask for. It is fixed by the first region.

mod environment;
mod ranks;

use std::ffi::OsString;
use std::path::PathBuf;

use offload_jit::target::{Switches, TargetInfo};
use once_cell::race::OnceBox;

use crate::driver::DeviceChoice;
use crate::os::from_home;
use crate::stderr;
use crate::watch::Watch;
pub(crate) use ranks::Ranks;

const DEFAULT_CACHE_LIMIT: u64 = 256 << 20;

static CURRENT: OnceBox<Config> = OnceBox::new();

/// Where regions run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Wherever the cost model expects each call to be quickest.
    #[default]
    Auto,
    /// On the GPU whenever that is possible, however small the loop.
    Cuda,
    /// On the CPU's cores whenever that is possible, however small the loop.
    Cpu,
    /// As written.
    Plain,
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

/// Which transformations a GPU's kernels may use.
#[derive(Clone, Copy, Debug, Default)]
enum Strategy {
    #[default]
    Full,
    /// Only those that PPCG has by default, as a baseline for benchmarks.
    Ppcg,
}

/// Which calls on a GPU get a treatment that only large ones repay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Occasions {
    #[default]
    LargeCalls,
    /// With each transformation on small data too, for tests.
    Always,
    Never,
}

/// The settings of the whole process. Each has an environment variable, which overrides it.
///
/// ```
/// offload::Settings::new().target(offload::Target::Cuda).cache_limit(64 << 20).install()?;
/// # Ok::<(), offload::SettingsError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "settings take effect when they are installed"]
pub struct Settings {
    target: Target,
    strict: bool,
    verify: bool,
    device: Option<u32>,
    memory_only: bool,
    cache_dir: Option<PathBuf>,
    cache_limit: Option<u64>,
    pool_limit: Option<u64>,
    scratch_limit: Option<u64>,
    log: bool,
    trace: Option<PathBuf>,
    dump: Option<PathBuf>,
    explain: Option<PathBuf>,
    explain_source: bool,
    tune: bool,
    strategy: Strategy,
    fitting: Occasions,
    overlap: Occasions,
    /// The program, and any arguments.
    c_compiler: Option<Vec<OsString>>,
}

/// Why settings were not installed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// The settings are already fixed.
    #[error("offload's settings are already fixed; install them once, before the first region")]
    TooLate,
    /// An environment variable has a value that means nothing.
    #[error("{variable} is `{value}`, but must be {expected}")]
    #[non_exhaustive]
    Invalid {
        /// Its name.
        variable: &'static str,
        /// What it holds.
        value: String,
        /// What it may hold.
        expected: &'static str,
    },
}

impl Settings {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where regions run (`OFFLOAD_TARGET`). The default is [`Target::Auto`].
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Whether a region that cannot leave the host panics with the reason, before it changes anything
    /// (`OFFLOAD_STRICT`). The cost model may still choose the plain loop.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Whether each offloaded call also runs as written, and the two results are compared (`OFFLOAD_VERIFY`). The
    /// result as written is kept, and a difference is printed to stderr.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// The number of the GPU (`OFFLOAD_DEVICE`). The default is that of the local rank under MPI or Slurm, else 0, or
    /// the next one that is not busy.
    pub fn device(self, number: u32) -> Self {
        Self { device: Some(number), ..self }
    }

    /// Whether compiled regions are kept on disk (`OFFLOAD_CACHE`), as they are by default, or in memory only.
    pub fn disk_cache(self, enabled: bool) -> Self {
        Self { memory_only: !enabled, ..self }
    }

    /// The folder of the disk cache (`OFFLOAD_CACHE_DIR`). The default is `offload` in the platform's cache folder.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// The size past which the disk cache drops its least recently used entries (`OFFLOAD_CACHE_LIMIT`). The default
    /// is 256 MiB.
    pub fn cache_limit(self, bytes: u64) -> Self {
        Self { cache_limit: Some(bytes), ..self }
    }

    /// The most idle device memory to keep for later calls (`OFFLOAD_POOL_LIMIT`). The default is 1 GiB, or what
    /// the largest call has needed if that is more.
    pub fn pool_limit(self, bytes: u64) -> Self {
        Self { pool_limit: Some(bytes), ..self }
    }

    /// Whether each decision is printed to stderr (`OFFLOAD_LOG`).
    pub fn log(self, log: bool) -> Self {
        Self { log, ..self }
    }

    /// A file to which each call appends a line of JSON (`OFFLOAD_TRACE`).
    pub fn trace(self, file: impl Into<PathBuf>) -> Self {
        Self { trace: Some(file.into()), ..self }
    }

    /// A folder for the output of each stage of the compiler (`OFFLOAD_DUMP`).
    pub fn dump(self, dir: impl Into<PathBuf>) -> Self {
        Self { dump: Some(dir.into()), ..self }
    }

    /// The C compiler of the CPU target (`OFFLOAD_CC`): gcc, or one that takes its options. The default is `cc`.
    pub fn c_compiler(self, program: impl Into<PathBuf>) -> Self {
        Self { c_compiler: Some(vec![from_home(program.into()).into()]), ..self }
    }

    /// Whether a few tile and block sizes are timed on copies of each region's data, and the quickest kept in the
    /// cache (`OFFLOAD_TUNE`). It may change the last bits of a region with `#![reassociate]`, and of no other.
    pub fn tune(self, tune: bool) -> Self {
        Self { tune, ..self }
    }

    /// Fixes the settings for the rest of the process.
    ///
    /// # Errors
    /// If a region has run, settings were installed before, or an environment variable has a wrong value.
    pub fn install(mut self) -> Result<(), SettingsError> {
        if let Some(mistake) = environment::apply(&mut self).into_iter().next() {
            return Err(mistake);
        }
        CURRENT.set(Config::new(self).into()).map_err(|_| SettingsError::TooLate)
    }
}

/// The settings in force, with their defaults filled in.
#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) target: Target,
    pub(crate) strict: bool,
    pub(crate) verify: bool,
    pub(crate) device: DeviceChoice,
    /// `None` for a cache in memory only.
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) cache_limit: u64,
    pub(crate) pool_limit: Option<u64>,
    scratch_limit: Option<u64>,
    pub(crate) log: bool,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) explain: Option<PathBuf>,
    pub(crate) explain_source: bool,
    _for_explain: Option<Watch>,
    pub(crate) tune: bool,
    pub(crate) gpu_switches: Switches,
    pub(crate) fitting: Occasions,
    pub(crate) overlap: Occasions,
    /// The program, and any arguments.
    pub(crate) c_compiler: Vec<OsString>,
    pub(crate) c_flags: Vec<String>,
    pub(crate) ranks: Ranks,
}

impl Config {
    #[inline]
    pub(crate) fn current() -> &'static Self {
        CURRENT.get().unwrap_or_else(Self::install_defaults)
    }

    /// Whether anything depends on why a call stays plain.
    #[inline]
    pub(crate) fn is_watched(&self) -> bool {
        self.reports_each_call() || self.strict || self.explain.is_some()
    }

    #[inline]
    pub(crate) fn reports_each_call(&self) -> bool {
        self.log || self.trace.is_some()
    }

    /// The target, with the user's limit on scratch memory in the place of its own.
    pub(crate) fn limited(&self, mut target: TargetInfo) -> TargetInfo {
        if let Some(bytes) = self.scratch_limit {
            target.scratch.piece_bytes = bytes;
            target.scratch.surplus_bytes = target.scratch.surplus_bytes.max(bytes);
        }
        target
    }

    #[cold]
    fn install_defaults() -> &'static Self {
        let mut settings = Settings::new();
        let mistakes = environment::apply(&mut settings);
        if CURRENT.set(Self::new(settings).into()).is_ok() {
            // Whoever set the variable is there to read this, and has no other way to learn that it did nothing.
            for mistake in mistakes {
                tracing::warn!(target: "offload", "{mistake}");
                stderr::line(format_args!("{mistake}; it is ignored"));
            }
        }
        Self::current()
    }

    fn new(settings: Settings) -> Self {
        let Settings {
            target,
            strict,
            verify,
            device,
            memory_only,
            cache_dir,
            cache_limit,
            pool_limit,
            scratch_limit,
            log,
            trace,
            dump,
            explain,
            explain_source,
            tune,
            strategy,
            fitting,
            overlap,
            c_compiler,
        } = settings;
        // The application may change its working folder later.
        let fixed = |path: Option<PathBuf>| path.map(from_home).map(|path| std::path::absolute(&path).unwrap_or(path));
        let ranks = Ranks::from_environment();
        Self {
            target,
            strict,
            verify,
            device: device.map_or(DeviceChoice::LocalRank(ranks.own), DeviceChoice::Number),
            cache_dir: if memory_only {
                None
            } else {
                fixed(cache_dir).or_else(|| Some(dirs::cache_dir()?.join("offload")))
            },
            cache_limit: cache_limit.unwrap_or(DEFAULT_CACHE_LIMIT),
            pool_limit,
            scratch_limit,
            log,
            trace: fixed(trace),
            dump: fixed(dump),
            _for_explain: explain.is_some().then(Watch::new),
            explain: fixed(explain),
            explain_source,
            tune,
            c_compiler: c_compiler.unwrap_or_else(|| vec!["cc".into()]),
            c_flags: environment::c_flags(),
            ranks,
            fitting: if matches!(strategy, Strategy::Ppcg) { Occasions::Never } else { fitting },
            overlap: if matches!(strategy, Strategy::Ppcg) { Occasions::Never } else { overlap },
            gpu_switches: match strategy {
                Strategy::Full => Switches::GPU,
                Strategy::Ppcg => Switches::PPCG,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_cache_folder_has_the_librarys_name() {
        assert!(Config::new(Settings::new()).cache_dir.unwrap().ends_with("offload"));
    }
}
