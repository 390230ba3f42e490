//! Says which check has failed, to those who ask for reasons.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use offload_jit::inquest::first_failure;

use crate::bind::Bound;
use crate::reason::Reason;
use crate::region::Region;
use crate::task;

/// For all calls of a region together. They take about a second.
const MOST_STEPS: u64 = 20_000_000;
/// What it costs to begin an inquest.
const STEPS_TO_BEGIN: u64 = 20_000;

#[derive(Debug, Default)]
pub(crate) struct Inquests {
    steps_taken: AtomicU64,
}

/// A more exact reason, if there is one. The call's data must be as it was at the start.
#[cold]
pub(crate) fn look_into(reason: &Reason, region: &Region, bound: &Bound) -> Option<Reason> {
    let steps_taken = &region.inquests.steps_taken;
    // Each element of a resident array would have to be fetched by itself.
    if !matches!(reason, Reason::CheckFailed) || region.has_residents.get() != Some(false) {
        return None;
    }
    let allowed = MOST_STEPS.checked_sub(steps_taken.fetch_add(STEPS_TO_BEGIN, Ordering::Relaxed))?;
    let (typed, mut left) = (Arc::clone(&region.typed), allowed);
    let lowered = task::run(region.stack.allowance(), move |interrupt| offload_jit::lowered(&typed, interrupt));
    let failure = first_failure(&lowered.ok()?.ok()?, &bound.afresh(), &mut left);
    steps_taken.fetch_add(allowed - left, Ordering::Relaxed);
    failure.map(|failure| Reason::Failed(failure.into()))
}
