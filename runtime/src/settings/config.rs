//! The settings as the engine uses them.

use std::ffi::OsString;
use std::path::PathBuf;

use offload_jit::target::{Switches, TargetInfo};
use once_cell::race::OnceBox;

use super::{Baked, Occasions, Ranks, Settings, Strategy, Target, environment};
use crate::driver::DeviceChoice;
use crate::watch::Watch;

const DEFAULT_CACHE_LIMIT: u64 = 256 << 20;

/// The settings in force, with their defaults filled in.
#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) target: Target,
    pub(crate) strict: bool,
    pub(crate) verify: bool,
    /// A few calls of each region are verified, so that the trace has their time as written.
    pub(crate) times_as_written: bool,
    pub(crate) device: DeviceChoice,
    pub(crate) opencl_device: Option<String>,
    /// `None` for a cache in memory only.
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) cache_limit: u64,
    pub(crate) baked: Option<Baked>,
    pub(crate) bake: Option<PathBuf>,
    pub(crate) bake_for: Vec<String>,
    pub(crate) pool_limit: Option<u64>,
    scratch_limit: Option<u64>,
    pub(crate) log: bool,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) explain: Option<PathBuf>,
    pub(crate) explain_source: bool,
    /// Explanations and baking need to see even the smallest call.
    _watch: Option<Watch>,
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
        static CURRENT: OnceBox<Config> = OnceBox::new();
        CURRENT.get_or_init(|| Self::new(Settings::current()).into())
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

    fn new(settings: &Settings) -> Self {
        let Settings {
            target,
            strict,
            verify,
            times_as_written,
            device,
            opencl_device,
            memory_only,
            cache_dir,
            cache_limit,
            baked,
            bake,
            bake_for,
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
        } = settings.clone();
        let ranks = Ranks::from_environment();
        Self {
            target,
            strict,
            verify,
            times_as_written,
            device: device.map_or(DeviceChoice::LocalRank(ranks.own), DeviceChoice::Number),
            opencl_device,
            cache_dir: cache_dir.or_else(|| Some(dirs::cache_dir()?.join("offload"))).filter(|_| !memory_only),
            cache_limit: cache_limit.unwrap_or(DEFAULT_CACHE_LIMIT),
            baked,
            _watch: (explain.is_some() || bake.is_some()).then(Watch::new),
            bake,
            bake_for,
            pool_limit,
            scratch_limit,
            log,
            trace,
            dump,
            explain,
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
        assert!(Config::new(&Settings::new()).cache_dir.unwrap().ends_with("offload"));
    }
}
