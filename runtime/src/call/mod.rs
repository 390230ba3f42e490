//! One call of a region: choose a target, try it, and report.

mod trees;

use std::time::{Duration, Instant};

use crate::bind::{Bound, Data};
use crate::capture::Unbound;
use crate::choice::{CpuOverhead, Demand, Work};
use crate::driver::DriverError;
use crate::fits::Patience;
use crate::gpu::Gpu;
use crate::instance::Instance;
use crate::kernels::{Version, Versions};
use crate::mirror::{self, Mirror};
use crate::observer::Observer;
use crate::on_gpu::{self, Job};
use crate::os::process;
use crate::prepared::Prepared;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::Record;
use crate::settings::{Config, Target};
use crate::verdicts::Kernels;
use crate::verify::{Comparison, Verification};
use crate::{bake, explain, outcome, warm_up, watch};

/// A call whose captures may now be evaluated.
#[derive(Debug)]
pub struct Call {
    instance: &'static Instance,
    /// Of the region as one program.
    version: &'static Version,
    config: &'static Config,
}

/// Whether the region's work is done.
#[derive(Debug)]
pub enum Ran {
    /// The loop must run as written, while the observer lives.
    No(Observer),
    Yes,
}

impl Ran {
    pub const UNTIMED: Self = Self::No(Observer::IDLE);
}

/// What the cost model knows of a call under `auto`.
#[derive(Clone, Copy)]
struct Weighed {
    work: Work,
    /// Waits for the compilers count from here.
    started: Option<Instant>,
}

/// A call whose kernels have run.
struct Done {
    target: Target,
    /// There if they have been taken back, for verification.
    comparison: Option<Box<Comparison>>,
}

impl Call {
    #[inline]
    pub(crate) fn new(instance: &'static Instance, config: &'static Config) -> Self {
        Self { instance, version: instance.whole.current(), config }
    }

    #[inline(always)]
    fn region(&self) -> &'static Region {
        &self.instance.region
    }

    /// # Safety
    /// `captures` must be those of the descriptor and the types that this call was entered with, in order. After
    /// [`Ran::No`] the descriptor's block must run, and its value and outputs go to [`crate::observer::finish`].
    pub unsafe fn run(self, captures: &[Unbound]) -> Ran {
        // SAFETY: the caller's promise.
        unsafe {
            if self.may_go_by_size() && self.region().chooser.small.contains_at_a_glance(captures) {
                return Ran::UNTIMED;
            }
            self.bind(captures)
        }
    }

    /// # Safety
    /// As for [`Self::run`].
    #[inline(never)]
    unsafe fn bind(self, captures: &[Unbound]) -> Ran {
        // SAFETY: the caller's promise.
        let bound = unsafe { Bound::new(captures, &self.region().layouts) };
        if self.may_go_by_size() && self.region().chooser.small.contains(&bound) {
            return Ran::UNTIMED;
        }
        self.decide(&bound)
    }

    /// Whether a size that is known to be small settles it. Sizes are remembered only if no one asks for reasons.
    #[inline(always)]
    fn may_go_by_size(&self) -> bool {
        self.config.target == Target::Auto
            && !watch::is_active()
            && !(mirror::any_on_device() && self.region().has_residents.get() != Some(false))
    }

    #[inline(never)]
    fn decide(self, bound: &Bound) -> Ran {
        let (region, config) = (self.region(), self.config);
        let (mut record, mut work) = (Record::default(), None);
        let outcome = self.try_elsewhere(bound, &mut work, &mut record);
        if let Ok(Done { comparison: Some(comparison), .. }) = outcome {
            return Ran::No(Observer::new(region, work, Some((*comparison, record))));
        }
        if config.is_watched() {
            let exact = outcome.as_ref().err().and_then(|reason| region.look_into(reason, bound));
            outcome::report(region.site, &record, exact.as_ref().map_or(outcome.as_ref().map(|done| done.target), Err));
        }
        match (outcome, work) {
            (Ok(_), _) => Ran::Yes,
            (Err(reason), Some(work)) if reason.is_a_choice() => {
                if region.chooser.stays_plain(work) {
                    self.remember_small(bound);
                }
                Ran::No(Observer::new(region, Some(work), None))
            }
            (Err(_), _) => Ran::UNTIMED,
        }
    }

    /// Sets `work` if the cost model weighs the call.
    fn try_elsewhere(&self, bound: &Bound, work: &mut Option<Work>, record: &mut Record) -> Result<Done, Reason> {
        let region = self.region();
        if process::is_forked() {
            return Err(DriverError::Forked.into());
        }
        region.has_residents.get_or_init(|| self.mirrors(bound).next().is_some());
        if watch::is_active() {
            explain::call(region, bound);
            warm_up::compile(self.instance, record);
            bake::call(region, bound);
        }
        if self.config.target == Target::Auto {
            *work = Some(self.weigh(bound)?);
        }
        region.verdicts.check().map_err(|reason| self.give_up_on_sizes(bound, reason, work.is_some()))?;
        process::watch();
        let weighed = work.map(|work| Weighed { work, started: (!self.is_compiled()).then(Instant::now) });
        self.try_until_sure(bound, weighed, record).inspect_err(|reason| region.warn_once(reason))
    }

    /// Whether there is no compiler that a call under `auto` could have to wait for.
    fn is_compiled(&self) -> bool {
        self.version.on_gpu.is_settled() && self.version.on_cpu.is_settled() && self.instance.tree.is_none()
    }

    /// After a wrong guess, later calls get kernels that make none. So does this one, if it may wait for them.
    #[inline(always)]
    fn try_until_sure(&self, bound: &Bound, weighed: Option<Weighed>, record: &mut Record) -> Result<Done, Reason> {
        let mut suspect = None;
        let outcome = self.try_once(bound, weighed, &mut suspect, record);
        match suspect {
            None => outcome,
            Some(suspect) if weighed.is_some() => outcome.inspect_err(|_| suspect.note_guess(true)),
            Some(suspect) => self.try_without_guesses(bound, suspect, record),
        }
    }

    #[cold]
    #[inline(never)]
    fn try_without_guesses(&self, bound: &Bound, suspect: &Versions, record: &mut Record) -> Result<Done, Reason> {
        suspect.note_guess(true);
        let outcome = Self::new(self.instance, self.config).try_until_sure(&bound.afresh(), None, record);
        // The loop would have panicked anyway.
        suspect.note_guess(!matches!(outcome, Err(Reason::CheckFailed)));
        outcome
    }

    /// Sets `suspect` if the call fails, and a wrong guess of those kernels may be why.
    #[inline(always)]
    fn try_once(
        &self,
        bound: &Bound,
        weighed: Option<Weighed>,
        suspect: &mut Option<&'static Versions>,
        record: &mut Record,
    ) -> Result<Done, Reason> {
        if let Some(tree) = &self.instance.tree
            && let Some(outcome) = self.try_tree(tree, bound, weighed, suspect, record).transpose()
        {
            return outcome;
        }
        let outcome = match weighed {
            Some(weighed) => self.try_the_quickest(bound, weighed, record),
            None if self.config.target == Target::Cpu => self.try_cpu(bound, None, record),
            None => self.version.gpu(record).and_then(|executable| self.try_gpu(executable, bound, None, record)),
        };
        outcome.inspect_err(|reason| {
            *suspect = self.version.may_have_guessed_wrong(reason).then_some(&self.instance.whole)
        })
    }

    /// Under `auto`. The CPU's kernels are made only once they are expected to win, or there is no GPU.
    fn try_the_quickest(&self, bound: &Bound, weighed: Weighed, record: &mut Record) -> Result<Done, Reason> {
        let (Version { unit, on_gpu, on_cpu }, region, work) = (self.version, self.region(), weighed.work);
        if !on_gpu.is_settled() {
            on_gpu.ask_for(unit, self.end_of_patience(weighed)?, record)?;
        }
        let no_gpu = match self
            .version
            .gpu(record)
            .and_then(|executable| Ok((executable, executable.demand(Data::Whole(bound))?)))
        {
            Ok((executable, demand)) => match self.try_either(executable, demand, bound, weighed, record) {
                // Results that have come back may have spoilt the packed rows, from which the CPU would start.
                Err(reason) if reason.is_about_the_gpu() && record.bytes_to_host == 0 => reason,
                outcome => return outcome,
            },
            Err(reason) if reason.is_about_the_gpu() => reason,
            Err(reason) => {
                return Err(self.give_up_on_sizes(bound, reason, on_gpu.has_failed()));
            }
        };
        region.warn_once(&no_gpu);
        let overhead = self.cpu_overhead(bound);
        if overhead.is_some() {
            region.chooser.choose(work, None, overhead)?;
        }
        self.try_cpu(bound, Some((weighed, overhead)), record).map_err(|reason| {
            let reason = if matches!(reason, Reason::Toolchain(_)) {
                Reason::NeitherTarget(no_gpu.into(), reason.into())
            } else {
                reason
            };
            let is_hopeless = on_cpu.has_failed() && on_gpu.has_failed();
            self.give_up_on_sizes(bound, reason, is_hopeless)
        })
    }

    /// Runs a call that the GPU could take, there or on the CPU.
    fn try_either(
        &self,
        executable: &'static on_gpu::Executable,
        demand: Demand,
        bound: &Bound,
        weighed: Weighed,
        record: &mut Record,
    ) -> Result<Done, Reason> {
        let (on_cpu, chooser, work) = (&self.version.on_cpu, &self.region().chooser, weighed.work);
        let overhead = self.cpu_overhead(bound);
        if chooser.choose(work, Some(&demand), overhead)? == Target::Cpu {
            let was_ready = on_cpu.is_settled();
            match self.try_cpu(bound, Some((weighed, overhead)), record) {
                Err(reason) if !on_cpu.is_settled() || on_cpu.has_failed() || (!was_ready && reason.is_a_choice()) => {
                    chooser.choose(work, Some(&demand), None)?;
                }
                outcome => return outcome,
            }
        }
        if chooser.gpu_backoff.skips_this_call() {
            return Err(Reason::GpuKeepsFailing);
        }
        let outcome = self.try_gpu(executable, bound, Some((work, demand)), record);
        match &outcome {
            Err(reason) if reason.is_about_the_gpu() => chooser.gpu_backoff.failed(),
            _ => chooser.gpu_backoff.succeeded(),
        }
        outcome
    }

    /// `None` if the CPU cannot take the call.
    fn cpu_overhead(&self, bound: &Bound) -> Option<CpuOverhead> {
        match self.version.on_cpu.made() {
            None => Some(CpuOverhead::default()),
            Some(made) => made.as_ref().ok()?.overhead(Data::Whole(bound)).ok(),
        }
    }

    /// Without kernels every size is too small, and the next call of this one need not be weighed.
    fn give_up_on_sizes(&self, bound: &Bound, reason: Reason, is_hopeless: bool) -> Reason {
        if is_hopeless && self.instance.tree.is_none() && !self.config.is_watched() {
            self.region().chooser.small.insert(bound);
        }
        reason
    }

    fn mirrors<'call>(&self, bound: &'call Bound) -> impl Iterator<Item = &'call Mirror> {
        self.region().estimate.captures().iter().filter_map(|&capture| bound.mirror(capture))
    }

    /// Fails if the call is too small to think about.
    fn weigh(&self, bound: &Bound) -> Result<Work, Reason> {
        let stranded = mirror::any_on_device().then(|| self.mirrors(bound).map(Mirror::bytes_missing_on_host).sum());
        let operations = self.region().estimate.operations(bound);
        let work = Work {
            operations: operations.likely,
            sure_operations: operations.sure,
            stranded_bytes: stranded.unwrap_or(0_usize) as u64,
        };
        if !work.is_small() {
            return Ok(work);
        }
        self.remember_small(bound);
        Err(Reason::TooSmall { operations: work.operations })
    }

    fn remember_small(&self, bound: &Bound) {
        if !self.config.reports_each_call() {
            self.region().chooser.small.insert(bound);
        }
    }

    /// Fails unless the region should get kernels. Otherwise, until when this call waits for them, if at all.
    fn end_of_patience(&self, weighed: Weighed) -> Result<Option<Instant>, Reason> {
        Ok(self.region().chooser.patience(weighed.work)?.zip(weighed.started).map(|(wait, started)| started + wait))
    }

    fn try_gpu(
        &self,
        executable: &'static on_gpu::Executable,
        bound: &Bound,
        weighed: Option<(Work, Demand)>,
        record: &mut Record,
    ) -> Result<Done, Reason> {
        let chooser = &self.region().chooser;
        let stopwatch = Stopwatch::start(weighed.is_some());
        // A job is large, so it stays where it was made.
        let general = Job::new(&self.version.unit, executable, Data::Whole(bound));
        let (general, packing) = (general.as_ref().map_err(Reason::clone)?, stopwatch.elapsed());
        let patience = if weighed.is_some() { Patience::GoesOn } else { Patience::Waits };
        let quicker = general.quicker(patience, record);
        let job = quicker.as_deref().unwrap_or(general);
        let kernels = Kernels { target: Gpu::target(), schedule_hash: job.schedule_hash() };
        let run = |record: &mut Record| match job.run(record) {
            Err(Reason::Driver(error)) if error.is_out_of_memory() && record.launches == 0 && !job.has_windows() => {
                general.streamed(patience, record).map_or(Err(error.into()), |job| job.run(record))
            }
            outcome => outcome,
        };
        let done = self.attempt(bound, kernels, weighed.map(|(work, _)| work), record, run)?;
        if let Some((work, demand)) = weighed {
            chooser.observe_gpu(work, &demand, packing + record.run);
        }
        if done.comparison.is_some() {
            chooser.forget_resident_sends();
        }
        Ok(done)
    }

    /// Without `choice`, the target was named. Otherwise it has the overhead with which the CPU was chosen.
    fn try_cpu(
        &self,
        bound: &Bound,
        choice: Option<(Weighed, Option<CpuOverhead>)>,
        record: &mut Record,
    ) -> Result<Done, Reason> {
        let (region, on_cpu) = (self.region(), &self.version.on_cpu);
        let (work, mut overhead) = (choice.map(|(weighed, _)| weighed.work), choice.and_then(|(_, overhead)| overhead));
        if let Some((weighed, _)) = choice.filter(|_| !on_cpu.is_settled()) {
            on_cpu.ask_for(&self.version.unit, self.end_of_patience(weighed)?, record)?;
            // The choice was made without knowing what the kernels need.
            overhead = Some(self.version.cpu(record)?.overhead(Data::Whole(bound))?);
            region.chooser.choose(weighed.work, None, overhead)?;
        }
        let general = self.version.cpu(record)?;
        let operations = work.map_or_else(|| region.estimate.operations(bound).likely, |work| work.operations);
        let patience = if work.is_some() { Patience::GoesOn } else { Patience::Waits };
        let executable = general.for_call((&self.version.unit, bound), (operations, patience), record);
        let is_typical = !general.is_being_fitted();
        let stopwatch = Stopwatch::start(work.is_some());
        let call = Prepared::new(&executable.program, &executable.plans, Data::Whole(bound));
        let (call, packing) = (call.as_ref().map_err(Reason::clone)?, stopwatch.elapsed());
        let kernels = Kernels { target: Target::Cpu, schedule_hash: executable.schedule_hash };
        let done = self.attempt(bound, kernels, work, record, |record| executable.run(call, operations, record))?;
        if let Some((work, overhead)) = work.zip(overhead).filter(|_| is_typical) {
            region.chooser.observe_cpu(work, overhead, packing + record.run);
        }
        Ok(done)
    }

    /// Times `run`, unless the region's calls keep failing, and takes it back if the call is to be verified.
    fn attempt(
        &self,
        bound: &Bound,
        kernels: Kernels,
        work: Option<Work>,
        record: &mut Record,
        run: impl FnOnce(&mut Record) -> Result<(), Reason>,
    ) -> Result<Done, Reason> {
        let (backoff, is_weighed) = (&self.region().chooser.backoff, work.is_some());
        if backoff.skips_this_call() {
            return Err(Reason::KeepsReplaying);
        }
        let verification = Verification::begin(self.region(), bound, kernels, work)?;
        let stopwatch = Stopwatch::start(is_weighed || self.config.reports_each_call());
        let (making, outcome) = (record.analysis + record.compile, run(record));
        // The leaves of a tree may be compiled on the way.
        record.run = stopwatch.elapsed().saturating_sub(record.analysis + record.compile - making);
        match &outcome {
            Ok(()) => backoff.succeeded(),
            // That depends on the data, and whoever names the target wants each call tried.
            Err(Reason::CheckFailed | Reason::Guard(..)) if !is_weighed => {}
            // That says nothing of the CPU, which `auto` tries next.
            Err(reason) if is_weighed && reason.is_about_the_gpu() => {}
            Err(_) => backoff.failed(),
        }
        let comparison = match verification {
            Some(verification) => Some(verification.take_back(outcome, record)?),
            None => outcome.map(|()| None)?,
        };
        Ok(Done { target: kernels.target, comparison })
    }
}

/// Reads the clock only if the time is wanted, since that adds to a short call.
struct Stopwatch(Option<Instant>);

impl Stopwatch {
    #[inline(always)]
    fn start(is_wanted: bool) -> Self {
        Self(is_wanted.then(Instant::now))
    }

    #[inline(always)]
    fn elapsed(&self) -> Duration {
        self.0.map(|started| started.elapsed()).unwrap_or_default()
    }
}
