//! The program's side of `cargo offload bake`: compiles each region that is called for the named targets.
//!
//! `OFFLOAD_BAKE` names a folder. The entries go to its file `kernels`, and a line of JSON for each region and target
//! goes to its file `report`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use offload_jit::program::Objection;
use offload_jit::{Fit, Program};
use parking_lot::Mutex;
use serde::Serialize;

use crate::backend::{Backend, Build};
use crate::bind::{Bound, Data};
use crate::cache::baked;
use crate::compiler::Input;
use crate::on_gpu::Architecture;
use crate::os::{limits, process};
use crate::plan::Plans;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::{Record, log};
use crate::settings::Config;
use crate::unit::Unit;
use crate::{cpu, fits};

/// What a region has for one target.
#[derive(Default)]
struct Progress {
    /// Of the region as one program, if calls may take that.
    general: Option<Arc<Program>>,
    fitted: Vec<(Arc<Program>, Plans)>,
    /// The latest fit, and how many have been tried.
    latest: Option<Fit>,
    fits: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Baked,
    /// The region has no kernels anywhere.
    Plain,
    /// This machine could not make them.
    Failed,
}

/// A back end that has a name.
trait Named: Backend + Sized {
    /// As the back end's own calls would make it.
    fn fit(general: &Program, data: &Data, latest: Option<&Fit>) -> Option<Fit>;

    fn with_fit(&self, fit: Fit) -> Self;
}

impl Named for Architecture {
    fn fit(general: &Program, data: &Data, latest: Option<&Fit>) -> Option<Fit> {
        Some(Fit::new(general, data, latest, 1))
    }

    fn with_fit(&self, fit: Fit) -> Self {
        self.fitted_to(fit)
    }
}

impl Named for cpu::Machine {
    fn fit(general: &Program, data: &Data, latest: Option<&Fit>) -> Option<Fit> {
        Fit::for_a_cpu(general, data, latest)
    }

    fn with_fit(&self, fit: Fit) -> Self {
        self.fitted_to(Some(fit))
    }
}

struct Oven<'a> {
    folder: &'a Path,
    target: &'a str,
    region: &'static Region,
}

#[cold]
pub(crate) fn call(region: &'static Region, bound: &Bound) {
    /// By the region's address and the target's name.
    static PROGRESS: Mutex<BTreeMap<(usize, &str), Progress>> = Mutex::new(BTreeMap::new());
    let config = Config::current();
    let Some(folder) = config.bake.as_deref().filter(|_| !process::is_forked()) else { return };
    for name in &config.bake_for {
        let mut all = PROGRESS.lock();
        let key = (std::ptr::from_ref(region).addr(), name.as_str());
        let (is_new, progress) = (!all.contains_key(&key), all.entry(key).or_default());
        if let Some(architecture) = Architecture::named(name) {
            Oven { folder, target: name, region }.call(&architecture, bound, is_new, progress);
        } else if let Some(machine) = cpu::Machine::named(name) {
            Oven { folder, target: machine.name(), region }.call(&machine, bound, is_new, progress);
        } else if is_new {
            let levels: Vec<&str> = cpu::LEVELS.iter().map(|level| level.name).collect();
            let problem =
                format!("that is no GPU architecture such as sm_90, and none of the levels {}", levels.join(", "));
            Oven { folder, target: name, region }.report(Outcome::Failed, Some(problem));
        }
    }
}

impl Oven<'_> {
    fn call<B: Named>(&self, backend: &B, bound: &Bound, is_new: bool, progress: &mut Progress) {
        if is_new {
            match self.general_kernels(backend, progress) {
                Ok(()) => self.report(Outcome::Baked, None),
                Err(reason) if reason.is_a_fault() => self.report(Outcome::Failed, Some(reason.to_string())),
                Err(reason) => self.report(Outcome::Plain, Some(reason.to_string())),
            }
        }
        let Some(general) = &progress.general else { return };
        let data = Data::Whole(bound);
        let is_served = || progress.fitted.iter().any(|(program, plans)| plans.get(program, data).is_ok());
        if progress.fits == fits::MOST_FITS
            || !fits::are_wanted(self.region.estimate.operations(bound).likely)
            || is_served()
        {
            return;
        }
        let fit = B::fit(general, &data, progress.latest.as_ref()).map(fits::as_the_settings_ask);
        let Some(fit) = fit.filter(|fit| progress.latest.as_ref() != Some(fit)) else { return };
        // The general kernels stand behind a fit that fails.
        let fitted = self.bake(&self.region.unit(None), &backend.with_fit(fit.clone()));
        progress.fitted.extend(fitted.ok().map(|program| (program, Plans::default())));
        (progress.latest, progress.fits) = (Some(fit), progress.fits + 1);
    }

    /// Of the region as one program and of its leaves, since each call chooses between those. Fails if neither has any.
    fn general_kernels(&self, backend: &impl Backend, progress: &mut Progress) -> Result<(), Reason> {
        let Some(segments) = &self.region.segments else {
            return self.both_versions(self.region.unit(None), backend).map(|whole| progress.general = Some(whole));
        };
        let leaves = segments.leaves.indices().map(|leaf| self.both_versions(self.region.unit(Some(leaf)), backend));
        // One leaf's failure does not stop the others from being baked.
        let leaves = Vec::from_iter(leaves).into_iter().try_for_each(|own| own.map(drop));
        if segments.gains.always {
            return leaves;
        }
        let whole = self.both_versions(self.region.unit(None), backend).map(|whole| progress.general = Some(whole));
        if leaves.as_ref().is_err_and(Reason::is_a_fault) { leaves } else { whole.or(leaves) }
    }

    /// After a wrong guess, a unit needs kernels that make none.
    fn both_versions(&self, unit: Unit, backend: &impl Backend) -> Result<Arc<Program>, Reason> {
        let program = self.bake(&unit, backend)?;
        if program.checks_a_guess || program.guards.iter().any(|guard| guard.objection == Objection::Guess) {
            let cautious = Unit { input: Input { may_guess: false, ..unit.input.clone() }, ..unit };
            // Without them, such a call runs as written.
            let _ = self.bake(&cautious, backend);
        }
        Ok(program)
    }

    fn bake(&self, unit: &Unit, backend: &impl Backend) -> Result<Arc<Program>, Reason> {
        let mut keep = |key, payload: Vec<u8>| self.append("kernels", &baked::frame(self.target, key, &payload));
        Build::new(unit, backend).bake(&mut keep, &mut Record::default())
    }

    fn report(&self, outcome: Outcome, reason: Option<String>) {
        let site = self.region.site.to_string();
        let line = serde_json::json!({ "site": site, "target": self.target, "outcome": outcome, "reason": reason });
        self.append("report", format!("{line}\n").as_bytes());
    }

    fn append(&self, file: &str, bytes: &[u8]) {
        let path = self.folder.join(file);
        if let Err(error) = limits::append_to(&path, bytes) {
            log::alarm(format_args!("cannot write to {}: {error}", path.display()));
        }
    }
}
