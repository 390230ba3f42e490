//! One call of a region: choose a target, try it, and report.

use std::thread;
use std::time::Instant;

use crate::bind::Bound;
use crate::capture::Unbound;
use crate::choice::{Compile, Work};
use crate::cuda::{self, Job};
use crate::driver::{DriverError, process};
use crate::reason::Reason;
use crate::report::{self, Record};
use crate::resident::{self, Mirror};
use crate::settings::{Config, Target};
use crate::site::Region;
use crate::warm_up;

/// A call whose captures may now be evaluated.
#[derive(Debug)]
pub struct Call {
    region: &'static Region,
    config: &'static Config,
}

/// Whether the region's work is done.
#[derive(Debug)]
pub enum Ran {
    /// The loop must run as written, while the stopwatch lives.
    No(Stopwatch),
    Yes,
    /// Never returned. Its arm holds code that only the type checker needs.
    Never,
}

impl Ran {
    pub const UNTIMED: Self = Self::No(Stopwatch(None));
}

/// Stands in the arm of [`Ran::Never`].
pub fn never() -> ! {
    unreachable!("bug in offload: a call returned `Ran::Never`")
}

/// Tells the cost model how long the loop as written takes.
#[derive(Debug)]
pub struct Stopwatch(Option<Box<(&'static Region, Work, Instant)>>);

impl Drop for Stopwatch {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn stop(&(region, work, started): &(&'static Region, Work, Instant)) {
            if !thread::panicking() && !process::is_forked() {
                region.chooser.observe_plain(work, started.elapsed());
            }
        }

        if let Some(running) = &self.0 {
            stop(running);
        }
    }
}

impl Call {
    #[inline]
    pub(crate) fn new(region: &'static Region, config: &'static Config) -> Self {
        Self { region, config }
    }

    /// # Safety
    /// `captures` must be those of the descriptor and the types that this call was entered with, in order.
    pub unsafe fn run(self, captures: &[Unbound]) -> Ran {
        // SAFETY: the caller's promise.
        let bound = unsafe { Bound::new(captures, &self.region.layouts) };
        if self.is_known_small(&bound) { Ran::UNTIMED } else { self.decide(&bound) }
    }

    /// The quick way out. Sizes are remembered only under `auto`, and only if no one asks for reasons.
    #[inline]
    fn is_known_small(&self, bound: &Bound) -> bool {
        self.config.target == Target::Auto
            && !warm_up::is_active()
            && !(resident::any_on_device() && self.region.has_residents.get() != Some(false))
            && self.region.chooser.is_known_small(bound)
    }

    #[inline(never)]
    fn decide(self, bound: &Bound) -> Ran {
        let Self { region, config } = self;
        let (mut record, mut work) = (Record::default(), None);
        let outcome = self.try_elsewhere(bound, &mut work, &mut record);
        if config.is_watched() {
            report::call(region.site, &record, outcome.as_ref().copied());
        }
        match (outcome, work) {
            (Ok(_), _) => Ran::Yes,
            (Err(reason), Some(work)) if reason.is_a_choice() => {
                Ran::No(Stopwatch(Some((region, work, Instant::now()).into())))
            }
            (Err(_), _) => Ran::UNTIMED,
        }
    }

    /// Sets `work` if the cost model weighs the call.
    fn try_elsewhere(&self, bound: &Bound, work: &mut Option<Work>, record: &mut Record) -> Result<Target, Reason> {
        let region = self.region;
        if process::is_forked() {
            return Err(DriverError::Forked.into());
        }
        region.has_residents.get_or_init(|| self.mirrors(bound).next().is_some());
        if warm_up::is_active() {
            warm_up::compile(region, record);
        }
        if self.config.target == Target::Auto {
            *work = Some(self.weigh(bound)?);
        }
        process::watch();
        let is_hopeless = matches!(region.on_cuda.get(), Some(Err(_)));
        if is_hopeless && work.is_some() && !self.config.is_watched() {
            // Without kernels every size is too small, and the next call of this one need not be weighed.
            region.chooser.remember_small(bound);
        }
        self.try_cuda(bound, *work, record).inspect_err(|reason| region.warn_once(reason))
    }

    fn mirrors<'call>(&self, bound: &'call Bound) -> impl Iterator<Item = &'call Mirror> {
        self.region.estimate.captures().iter().filter_map(|&capture| bound.mirror(capture))
    }

    /// Fails if the call is too small to think about.
    fn weigh(&self, bound: &Bound) -> Result<Work, Reason> {
        let stranded = resident::any_on_device().then(|| self.mirrors(bound).map(Mirror::bytes_missing_on_host).sum());
        let work = Work {
            operations: self.region.estimate.operations(bound),
            stranded_bytes: stranded.unwrap_or(0_usize) as u64,
        };
        if !work.is_small() {
            return Ok(work);
        }
        if !self.config.log && self.config.trace.is_none() {
            self.region.chooser.remember_small(bound);
        }
        Err(Reason::TooSmall { operations: work.operations })
    }

    /// Fails unless the call should wait for the region's kernels.
    fn consider_compiling(&self, work: Work) -> Result<(), Reason> {
        match self.region.chooser.when_to_compile(work) {
            Compile::Now => Ok(()),
            Compile::InBackground => cuda::prepare_in_background(self.region).and(Err(Reason::Compiling)),
            Compile::Underway => Err(Reason::Compiling),
            Compile::NotYet => Err(Reason::NotYetWorthCompiling { operations: work.operations }),
        }
    }

    /// Without `work`, the target was named and nothing is weighed.
    fn try_cuda(&self, bound: &Bound, work: Option<Work>, record: &mut Record) -> Result<Target, Reason> {
        let (region, chooser) = (self.region, &self.region.chooser);
        if let Some(work) = work.filter(|_| region.on_cuda.get().is_none()) {
            self.consider_compiling(work)?;
        }
        let job = Job::new(region, cuda::executable(region, record)?, bound)?;
        let weighed = work.map(|work| (work, job.demand()));
        if let Some((work, demand)) = &weighed {
            chooser.choose(*work, demand)?;
        }
        if chooser.backoff.skips_this_call() {
            return Err(Reason::KeepsReplaying);
        }

        let started = (weighed.is_some() || self.config.is_watched()).then(Instant::now);
        let outcome = job.run(record);
        record.run = started.map(|started| started.elapsed()).unwrap_or_default();
        match &outcome {
            Ok(()) => {
                chooser.backoff.succeeded();
                weighed.inspect(|(work, demand)| chooser.observe_cuda(*work, demand, record.run));
            }
            // That depends on the data, and whoever names the target wants each call tried.
            Err(Reason::CheckFailed) if work.is_none() => {}
            Err(_) => chooser.backoff.failed(),
        }
        outcome.map(|()| Target::Cuda)
    }
}
