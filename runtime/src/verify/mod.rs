//! Verification: a call runs on its target and then as written, and the two results are compared.
//!
//! ```text
//! save what kernels may write → run them → snapshot → put it back → run as written → snapshot → compare
//! ```
//!
//! The block as written runs last and in the ordinary way, so its result and its panic are the ones that count.

mod compare;

use std::time::Duration;

use offload_descriptor::OuterId;
use offload_jit::Precision;

use crate::bind::{Bound, Left, Snapshot, Subjects, Trial};
use crate::choice::Work;
use crate::outcome;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::{Record, Verdict};
use crate::settings::Config;
use crate::verdicts::Kernels;

/// Unasked, only a call that should take less than this as written is verified.
const UNASKED_TIME: Duration = Duration::from_millis(100);
/// And only one whose copies take no more memory than this. Two are alive at a time.
const UNASKED_BYTES: u64 = 100 << 20;

/// A call that is to be verified, before its kernels run.
pub(crate) struct Verification<'call> {
    region: &'static Region,
    kernels: Kernels,
    subjects: Subjects,
    trial: Trial<'call>,
}

impl<'call> Verification<'call> {
    /// `None` if the call is not to be verified. Fails if it must not be offloaded. `work` is there under `auto`.
    #[inline]
    pub(crate) fn begin(
        region: &'static Region,
        bound: &'call Bound<'call>,
        kernels: Kernels,
        work: Option<Work>,
    ) -> Result<Option<Box<Self>>, Reason> {
        region.verdicts.recall(&region.typed)?;
        if Config::current().verify {
            let subjects = Subjects::new(&region.layouts, bound);
            return Self::new(region, bound, kernels, subjects).map(Some).map_err(Reason::not_verified);
        }
        if Config::current().times_as_written && region.verdicts.is_sampled() {
            return Ok(Self::new(region, bound, kernels, Subjects::new(&region.layouts, bound)).ok());
        }
        let is_due = |work| {
            region.precision != Precision::Approximate
                && !region.verdicts.have_agreed(&region.typed, kernels)
                && region.chooser.plain_time(work) < UNASKED_TIME
        };
        Ok(if work.is_some_and(is_due) { Self::if_affordable(region, bound, kernels) } else { None })
    }

    #[cold]
    fn if_affordable(region: &'static Region, bound: &'call Bound<'call>, kernels: Kernels) -> Option<Box<Self>> {
        let subjects = Subjects::new(&region.layouts, bound);
        let is_affordable = bound.exposed_bytes() <= UNASKED_BYTES && subjects.bytes(bound) <= UNASKED_BYTES;
        is_affordable.then(|| Self::new(region, bound, kernels, subjects).ok())?
    }

    #[cold]
    fn new(
        region: &'static Region,
        bound: &'call Bound<'call>,
        kernels: Kernels,
        subjects: Subjects,
    ) -> Result<Box<Self>, Reason> {
        Ok(Box::new(Self { region, kernels, subjects, trial: Trial::begin(bound)? }))
    }

    /// Notes what the kernels did, given how their run ended, and takes it back.
    #[cold]
    pub(crate) fn take_back(self, outcome: Result<(), Reason>, record: &mut Record) -> Result<Box<Comparison>, Reason> {
        let Self { region, kernels, subjects, trial } = self;
        // A call that did not fit the device has run on other kernels than it began with.
        let kernels = Kernels { schedule_hash: record.schedule_hash.unwrap_or(kernels.schedule_hash), ..kernels };
        if let Err(Reason::InvalidResult(name)) = &outcome {
            let difference = format!("`{name}` gets a value on {} that it cannot have", kernels.target.name());
            region.verdicts.note(&region.typed, kernels, record.verdict.insert(Verdict::Different(difference)));
        }
        outcome?;
        let offloaded = subjects.after_kernels(&trial).map_err(Reason::not_verified)?;
        Ok(Box::new(Comparison { region, kernels, subjects, offloaded }))
    }
}

/// A call whose kernels have run and been taken back. It waits for the block as written.
#[derive(Debug)]
pub(crate) struct Comparison {
    region: &'static Region,
    kernels: Kernels,
    subjects: Subjects,
    offloaded: Snapshot,
}

impl Comparison {
    /// Compares, and reports the call.
    ///
    /// # Safety
    /// The call's block must just have ended, with its value and its outputs at these addresses.
    pub(crate) unsafe fn after_block(self, value: *const u8, outputs: impl Iterator<Item = Left>, record: Record) {
        let region = self.region;
        let value = region.typed.region.result.map(|output| Left { output, address: value });
        // SAFETY: the caller's promise.
        match unsafe { self.subjects.after_block(outputs.chain(value)) } {
            Ok(plain) => {
                let name = |outer, suffix: &str| self.name(outer, suffix);
                let verdict = compare::compare([&self.offloaded, &plain], self.kernels.target, region.precision, name);
                self.conclude(verdict, record);
            }
            Err(cause) => outcome::report(region.site, &record, Err(&cause.not_verified())),
        }
    }

    /// Reports a call whose block has panicked, as its kernels did not.
    pub(crate) fn after_panic(self, record: Record) {
        let difference = format!("the region ends normally on {}, but panics as written", self.kernels.target.name());
        self.conclude(Verdict::Different(difference), record);
    }

    fn conclude(&self, verdict: Verdict, record: Record) {
        self.region.verdicts.note(&self.region.typed, self.kernels, &verdict);
        outcome::report(self.region.site, &Record { verdict: Some(verdict), ..record }, Ok(self.kernels.target));
    }

    fn name(&self, outer: OuterId, suffix: &str) -> String {
        let region = &self.region.typed.region;
        match (region.result == Some(outer), suffix) {
            (true, "") => "the region's value".into(),
            (true, _) => format!("`{suffix}` of the region's value"),
            (false, _) => format!("`{}{suffix}`", region.code.outers[outer].name),
        }
    }
}
