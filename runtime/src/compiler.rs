//! The one boundary at which the polyhedral compiler is called.

use std::sync::Arc;
use std::time::Duration;

use offload_jit::segments::LeafId;
use offload_jit::{Cause, Decline, Interrupt, Outline, Program, RegionIr, Segments, TargetInfo, TypedRegion};
use serde::Serialize;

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

/// What one program is compiled from.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) typed: Arc<TypedRegion>,
    pub(crate) stack: Stack,
    /// `None` for the whole region.
    pub(crate) leaf: Option<(LeafId, Arc<Segments>)>,
    pub(crate) may_guess: bool,
}

/// `None` if the region needs a larger stack.
pub(crate) fn outline(region: &TypedRegion, stack: Stack, interrupt: &Interrupt) -> Result<Option<Outline>, Decline> {
    let most_steps = if stack == Stack::Usual { Stack::USUAL_STEPS } else { usize::MAX };
    match offload_jit::outline(region, most_steps, interrupt) {
        Err(Decline { cause: Cause::Limit { .. }, .. }) if stack == Stack::Usual => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Input {
    /// All that the program depends on, apart from its target.
    pub(crate) fn identity(&self) -> impl Serialize {
        (&*self.typed, self.leaf.as_ref().map(|(leaf, _)| leaf.raw()), self.may_guess)
    }

    /// The outer error is one that the next process may not have. `dump` takes each stage's output.
    pub(crate) fn compile(
        &self,
        target: &TargetInfo,
        mut dump: Option<impl FnMut(&str, String) + Send + 'static>,
    ) -> Result<Result<Program, Decline>, Reason> {
        let (Self { typed, stack, leaf, may_guess }, mut target) = (self.clone(), target.clone());
        target.switches.guesses &= may_guess;
        task::run(stack.allowance(), move |interrupt| {
            let dump = dump.as_mut().map(|dump| dump as offload_jit::Dump);
            let Some((leaf, segments)) = leaf else { return offload_jit::compile(&typed, &target, interrupt, dump) };
            let leaf = RegionIr { options: typed.region.options.clone(), ..segments.leaves[leaf].clone() };
            offload_jit::compile_ir(leaf, &target, interrupt, dump)
        })
    }
}
