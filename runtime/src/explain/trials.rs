//! Compiles a region with an option that a report may suggest, to see whether it helps.

use std::sync::Arc;

use offload_descriptor::SpanId;
use offload_jit::TypedRegion;
use offload_jit::program::Dependence;

use super::analyse;
use crate::compiler::Input;
use crate::on_gpu;

pub(super) fn reassociating_helps(input: &Input, found: &Dependence) -> bool {
    let mut typed = TypedRegion::clone(&input.typed);
    typed.region.options.reassociate = true;
    let is_the_same = |other: &Dependence| other.counter == found.counter && other.holds_back >= found.holds_back;
    frees(&Input { typed: Arc::new(typed), ..input.clone() }, is_the_same)
}

/// A leaf has been lowered without the claim, so the whole region is tried.
pub(super) fn independence_helps(input: &Input, span: SpanId) -> bool {
    let typed = TypedRegion { loop_on_trial: Some(span), ..TypedRegion::clone(&input.typed) };
    let is_the_same = |other: &Dependence| other.counter.span == Some(span) && other.holds_back;
    frees(&Input { typed: Arc::new(typed), leaf: None, ..input.clone() }, is_the_same)
}

/// Whether the changed region is parallel, and no longer has a dependence that passes the test.
fn frees(changed: &Input, is_the_same: impl Fn(&Dependence) -> bool) -> bool {
    analyse::compile(changed, &on_gpu::common_limits())
        .is_ok_and(|(program, _)| program.is_parallel() && !program.summary.dependences.iter().any(is_the_same))
}
