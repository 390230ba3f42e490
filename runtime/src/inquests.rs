//! Says which check has failed, to those who ask for reasons.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use offload_jit::TypedRegion;
use offload_jit::inquest::first_failure;

use crate::bind::Bound;
use crate::compiler::Stack;
use crate::reason::Reason;
use crate::task;

/// For all calls of a region together. They take about a second.
const MOST_STEPS: u64 = 20_000_000;
/// What it costs to begin an inquest.
const STEPS_TO_BEGIN: u64 = 20_000;

#[derive(Debug, Default)]
pub(crate) struct Inquests {
    steps_taken: AtomicU64,
}

impl Inquests {
    /// The reason with the check that has failed, if that is found. The call's data must be as it was at the start.
    #[cold]
    pub(crate) fn find_failure(&self, typed: &Arc<TypedRegion>, stack: Stack, bound: &Bound) -> Option<Reason> {
        let allowed = MOST_STEPS.checked_sub(self.steps_taken.fetch_add(STEPS_TO_BEGIN, Ordering::Relaxed))?;
        let (typed, mut left) = (Arc::clone(typed), allowed);
        let lowered = task::run(stack.allowance(), move |interrupt| offload_jit::lowered(&typed, interrupt));
        let failure = first_failure(&lowered.ok()?.ok()?, &bound.afresh(), &mut left);
        self.steps_taken.fetch_add(allowed - left, Ordering::Relaxed);
        failure.map(|failure| Reason::Failed(failure.into()))
    }
}
