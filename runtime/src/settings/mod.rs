//! What the application and the environment ask for. It is fixed by the first region.

#[cfg(engine)]
mod config;
mod environment;
#[cfg(engine)]
mod ranks;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use once_cell::race::OnceBox;

use crate::stderr;
#[cfg(engine)]
pub(crate) use {config::Config, ranks::Ranks};

static FIXED: OnceBox<Settings> = OnceBox::new();

/// Where regions run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Wherever the cost model expects each call to be quickest.
    #[default]
    Auto,
    /// On an NVIDIA GPU whenever that is possible, however small the loop.
    Cuda,
    /// On the CPU's cores whenever that is possible, however small the loop.
    Cpu,
    /// As written.
    Plain,
    /// On an OpenCL device of any kind whenever that is possible, however small the loop.
    OpenCl,
}

impl Target {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Plain => "plain",
            Self::OpenCl => "opencl",
        }
    }

    #[cfg(engine)]
    pub(crate) fn is_a_gpu(self) -> bool {
        matches!(self, Self::Cuda | Self::OpenCl)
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

/// Where the kernels of `cargo offload bake` are.
#[derive(Clone, Debug)]
#[cfg_attr(not(engine), expect(dead_code, reason = "only the engine reads them"))]
pub(crate) enum Baked {
    Bytes(&'static [u8]),
    File(PathBuf),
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
    pub(crate) target: Target,
    pub(crate) strict: bool,
    verify: bool,
    times_as_written: bool,
    device: Option<u32>,
    opencl_device: Option<String>,
    memory_only: bool,
    cache_dir: Option<PathBuf>,
    cache_limit: Option<u64>,
    baked: Option<Baked>,
    /// The folder that `cargo offload bake` reads, and the names of its targets.
    bake: Option<PathBuf>,
    bake_for: Vec<String>,
    pool_limit: Option<u64>,
    scratch_limit: Option<u64>,
    pub(crate) log: bool,
    pub(crate) trace: Option<PathBuf>,
    dump: Option<PathBuf>,
    pub(crate) explain: Option<PathBuf>,
    explain_source: bool,
    tune: bool,
    strategy: Strategy,
    fitting: Occasions,
    overlap: Occasions,
    /// The program, and any arguments.
    c_compiler: Option<Vec<OsString>>,
}

/// Why settings were not installed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SettingsError {
    /// The settings are already fixed.
    TooLate,
    /// An environment variable has a value that means nothing.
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

impl fmt::Display for SettingsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLate => {
                out.write_str("offload's settings are already fixed; install them once, before the first region")
            }
            Self::Invalid { variable, value, expected } => {
                write!(out, "{variable} is `{value}`, but must be {expected}")
            }
        }
    }
}

impl std::error::Error for SettingsError {}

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

    /// Which of OpenCL's devices to use (`OFFLOAD_OPENCL_DEVICE`): the number of a platform, such as `"1"`, that and the
    /// number of a device, such as `"1:0"`, or some words of their names. The default is the first GPU.
    pub fn opencl_device(self, name: impl Into<String>) -> Self {
        Self { opencl_device: Some(name.into()), ..self }
    }

    /// The kernels that `cargo offload bake` has made, as `include_bytes!` gives them. They need no compiler.
    pub fn baked(self, contents: &'static [u8]) -> Self {
        Self { baked: Some(Baked::Bytes(contents)), ..self }
    }

    /// The same from a file (`OFFLOAD_BAKED`), which is read when kernels are first needed. It holds code that will run.
    pub fn baked_file(self, file: impl Into<PathBuf>) -> Self {
        Self { baked: Some(Baked::File(file.into())), ..self }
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
        FIXED.set(self.with_fixed_paths().into()).map_err(|_| SettingsError::TooLate)
    }

    /// Those in force. If none were installed, this fixes the defaults.
    #[inline]
    pub(crate) fn current() -> &'static Self {
        FIXED.get().unwrap_or_else(Self::install_defaults)
    }

    #[cold]
    fn install_defaults() -> &'static Self {
        let mut settings = Self::new();
        let mistakes = environment::apply(&mut settings);
        if FIXED.set(settings.with_fixed_paths().into()).is_ok() {
            // Whoever set the variable is there to read this, and has no other way to learn that it did nothing.
            for mistake in mistakes {
                #[cfg(engine)]
                tracing::warn!(target: "offload", "{mistake}");
                stderr::line(format_args!("{mistake}; it is ignored"));
            }
        }
        Self::current()
    }

    /// The application may change its working folder later.
    fn with_fixed_paths(mut self) -> Self {
        let baked = if let Some(Baked::File(path)) = &mut self.baked { Some(path) } else { None };
        let others = [&mut self.cache_dir, &mut self.bake, &mut self.trace, &mut self.dump, &mut self.explain];
        for path in others.into_iter().flatten().chain(baked) {
            let expanded = from_home(std::mem::take(path));
            *path = std::path::absolute(&expanded).unwrap_or(expanded);
        }
        self
    }
}

/// A leading `~` stands for the home folder, as it would have if a shell had seen it.
pub(crate) fn from_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}
