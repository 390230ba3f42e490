//! The one boundary at which the polyhedral compiler is called.

use std::sync::Arc;
use std::time::Duration;

use offload_descriptor::{CaptureId, IndexVec};
use offload_jit::{Capture, Cause, Decline, Estimate, Precision, Program, TargetInfo, TypedRegion};

use crate::reason::Reason;
use crate::task::{self, Allowance};

/// The CPU time for a region's estimate, and again for its analysis.
const DEADLINE: Duration = Duration::from_secs(4);

/// The compiler's recursion follows the nesting of the region, and the chains of values in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stack {
    /// For a region of up to [`Stack::USUAL_STEPS`] expressions.
    Usual,
    Large,
}

impl Stack {
    const USUAL_STEPS: usize = 1500;

    /// For reading a descriptor, which has some bytes for each level.
    pub(crate) fn for_descriptor(descriptor: &[u8]) -> Self {
        if descriptor.len() <= 4 * Self::USUAL_STEPS { Self::Usual } else { Self::Large }
    }

    pub(crate) fn allowance(self) -> Allowance {
        Allowance { stack_bytes: if self == Self::Usual { 12 << 20 } else { 256 << 20 }, cpu_time: DEADLINE }
    }
}

/// What is known of a region without isl.
pub(crate) type Estimated = (Estimate, IndexVec<CaptureId, Capture>, Precision);

/// `None` if the region needs a larger stack.
pub(crate) fn estimate(
    region: &TypedRegion,
    stack: Stack,
    interrupt: &offload_jit::Interrupt,
) -> Result<Option<Estimated>, Decline> {
    let most_steps = if stack == Stack::Usual { Stack::USUAL_STEPS } else { usize::MAX };
    match offload_jit::estimate(region, most_steps, interrupt) {
        Err(Decline { cause: Cause::Limit { .. }, .. }) if stack == Stack::Usual => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// The outer error is one that the next process may not have. `dump` takes each stage's output.
pub(crate) fn compile(
    region: &Arc<TypedRegion>,
    stack: Stack,
    target: &TargetInfo,
    mut dump: Option<impl FnMut(&str, String) + Send + 'static>,
) -> Result<Result<Program, Decline>, Reason> {
    let (region, target) = (Arc::clone(region), target.clone());
    task::run(stack.allowance(), move |interrupt| {
        offload_jit::compile(&region, &target, interrupt, dump.as_mut().map(|dump| dump as offload_jit::Dump))
    })
}
