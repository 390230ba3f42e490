//! Compiles each region that is called while a warm-up lasts.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{WarmUp, WarmUpError};
use crate::backend::Build;
use crate::cache;
use crate::instance::Instance;
use crate::kernels::Version;
use crate::on_gpu::Architecture;
use crate::os::process;
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::watch::{self, Watch};

static REHEARSALS: Mutex<Vec<Arc<Rehearsal>>> = Mutex::new(Vec::new());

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

pub(super) fn for_this_machine(work: impl FnOnce()) -> WarmUp {
    rehearse(None, work)
}

pub(super) fn for_architecture(architecture: &str, work: impl FnOnce()) -> Result<WarmUp, WarmUpError> {
    let named = Architecture::named(architecture).ok_or_else(|| WarmUpError::Architecture(architecture.into()))?;
    if !cache::has_disk() {
        return Err(WarmUpError::NoDiskCache);
    }
    Ok(rehearse(Some(named), work))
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
    match version.gpu(record).map(drop) {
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
