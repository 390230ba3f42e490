//! Compiles regions ahead of their use.
//!
//! A region's types are known only where it is called, so a warm-up is a rehearsal: the application calls its regions,
//! on data as small as it likes.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::Build;
use crate::cache;
use crate::cuda::Architecture;
use crate::instance::Instance;
use crate::kernels::Version;
use crate::os::process;
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::watch::{self, Watch};

static REHEARSALS: Mutex<Vec<Arc<Rehearsal>>> = Mutex::new(Vec::new());

/// What came of a warm-up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WarmUp {
    /// How many regions have kernels. A generic region counts once for each set of types.
    pub ready: usize,
    /// For each of the others, its place in the source and why it has none.
    pub refusals: Vec<String>,
}

/// Why a warm-up for a named architecture did not start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WarmUpError {
    /// The name is not of the form `sm_90`.
    #[error("`{0}` is not the name of a GPU architecture, such as `sm_80` or `sm_90`")]
    Architecture(String),
    /// The disk cache is switched off, or its folder cannot be used.
    #[error("there is no disk cache to fill; set OFFLOAD_CACHE_DIR to a folder that is yours alone")]
    NoDiskCache,
}

/// Runs `rehearsal`, and compiles and loads each region that any thread calls meanwhile, however small the call.
///
/// The calls still run, each where it would have run anyway. Under [`Target::Plain`](crate::Target::Plain) nothing is
/// compiled.
///
/// ```
/// fn scale(values: &mut [f32]) {
///     offload::offload! {
///         for i in 0..values.len() {
///             values[i] *= 2.0;
///         }
///     }
/// }
///
/// for refusal in offload::warm_up(|| scale(&mut [])).refusals {
///     eprintln!("{refusal}");
/// }
/// ```
pub fn warm_up(rehearsal: impl FnOnce()) -> WarmUp {
    rehearse(None, rehearsal)
}

/// Like [`warm_up`], but fills the disk cache for a GPU architecture such as `sm_90`. It needs NVRTC, and no GPU.
///
/// A machine with such a GPU can then run the regions from a copy of the cache, without NVRTC. NVRTC 12 is preferred,
/// since what NVRTC 13 makes needs driver 580 or newer there.
///
/// # Errors
/// If the name is not that of an architecture, or there is no disk cache. `rehearsal` is not run then.
pub fn warm_up_for(architecture: &str, rehearsal: impl FnOnce()) -> Result<WarmUp, WarmUpError> {
    let named = Architecture::named(architecture).ok_or_else(|| WarmUpError::Architecture(architecture.into()))?;
    if !cache::has_disk() {
        return Err(WarmUpError::NoDiskCache);
    }
    Ok(rehearse(Some(named), rehearsal))
}

struct Rehearsal {
    /// `None` for this machine's GPU.
    architecture: Option<Architecture>,
    /// By address.
    ready: Mutex<BTreeSet<usize>>,
    refusals: Mutex<BTreeSet<String>>,
}

/// Ends a rehearsal, even one that panics.
struct Running(Arc<Rehearsal>);

impl Drop for Running {
    fn drop(&mut self) {
        REHEARSALS.lock().retain(|other| !Arc::ptr_eq(other, &self.0));
    }
}

fn rehearse(architecture: Option<Architecture>, work: impl FnOnce()) -> WarmUp {
    process::watch();
    let running = Running(Arc::new(Rehearsal { architecture, ready: Mutex::default(), refusals: Mutex::default() }));
    REHEARSALS.lock().push(Arc::clone(&running.0));
    let _watch = Watch::new();
    work();
    let ready = running.0.ready.lock().len();
    WarmUp { ready, refusals: running.0.refusals.lock().iter().cloned().collect() }
}

fn current() -> Vec<Arc<Rehearsal>> {
    if watch::is_active() && !process::is_forked() { REHEARSALS.lock().clone() } else { Vec::new() }
}

#[cold]
pub(crate) fn compile(instance: &'static Instance, record: &mut Record) {
    let region = &instance.region;
    let address = std::ptr::from_ref(region).addr();
    for rehearsal in current().iter().filter(|rehearsal| !rehearsal.ready.lock().contains(&address)) {
        let outcome = match (&rehearsal.architecture, instance.tree.as_ref().filter(|tree| tree.gains().always)) {
            (Some(architecture), _) => {
                region.usual_units().iter().try_for_each(|unit| Build::new(unit, architecture).store(record))
            }
            (None, Some(tree)) => tree.versions().try_for_each(|leaf| load(leaf, true, record)),
            (None, None) => load(instance.whole.current(), false, record),
        };
        match outcome {
            Ok(()) => rehearsal.ready.lock().insert(address),
            Err(reason) => rehearsal.refusals.lock().insert(region.site.explain(&reason)),
        };
    }
}

/// Under `auto`, a leaf needs its kernels for both targets.
fn load(version: &Version, is_leaf: bool, record: &mut Record) -> Result<(), Reason> {
    let target = Config::current().target;
    if target == Target::Cpu {
        return version.cpu(record).map(drop);
    }
    match version.cuda(record).map(drop) {
        Err(no_gpu) if no_gpu.is_about_the_gpu() && target == Target::Auto => {
            version.cpu(record).map(drop).map_err(|no_cpu| Reason::NeitherTarget(no_gpu.into(), no_cpu.into()))
        }
        Ok(()) if is_leaf && target == Target::Auto => version.cpu(record).map(drop).or(Ok(())),
        outcome => outcome,
    }
}

pub(crate) fn refused(site: &Source, reason: &Reason) {
    for rehearsal in current() {
        rehearsal.refusals.lock().insert(site.explain(reason));
    }
}
