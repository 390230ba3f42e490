//! Recognises sizes that were found too small before, with no lock, allocation or arithmetic on the estimate.

use std::sync::atomic::{AtomicU64, Ordering};

use offload_descriptor::CaptureId;
use offload_jit::program::{Captures, Expr, Source};
use offload_jit::{Estimate, Scalar};

const SLOTS: usize = 256;
/// Any large odd number will do.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A value of the caller's that the estimate depends on.
#[derive(Debug)]
enum Input {
    Length(CaptureId),
    Scalar(CaptureId, u64, Scalar),
}

/// A table of fingerprints. If two sizes should share one, the worst outcome is that a call stays plain.
#[derive(Debug)]
pub(super) struct SmallSizes {
    /// `None` if some input lies at a place that depends on another.
    inputs: Option<Vec<Input>>,
    slots: [AtomicU64; SLOTS],
}

impl SmallSizes {
    pub(super) fn new(estimate: &Estimate) -> Self {
        let inputs = estimate.params().filter_map(|param| match param.source {
            Source::Length(capture) => Some(Some(Input::Length(capture))),
            Source::Load { capture, byte: Expr::Const(byte) } => {
                Some(Some(Input::Scalar(capture, byte as u64, param.ty)))
            }
            Source::Load { .. } => Some(None),
            Source::Const(_) | Source::Op(..) | Source::Succeeds(..) | Source::Expr(_) => None,
        });
        // An empty slot holds a fingerprint that belongs in another.
        Self { inputs: inputs.collect(), slots: std::array::from_fn(|slot| AtomicU64::new(slot as u64 + 1)) }
    }

    #[inline]
    pub(super) fn contains(&self, captures: &impl Captures) -> bool {
        self.fingerprint(captures).is_some_and(|print| self.slot(print).load(Ordering::Relaxed) == print)
    }

    pub(super) fn insert(&self, captures: &impl Captures) {
        if let Some(print) = self.fingerprint(captures) {
            self.slot(print).store(print, Ordering::Relaxed);
        }
    }

    #[inline]
    fn slot(&self, fingerprint: u64) -> &AtomicU64 {
        &self.slots[fingerprint as usize % SLOTS]
    }

    /// Neighbouring values of the last input get neighbouring slots.
    #[inline]
    fn fingerprint(&self, captures: &impl Captures) -> Option<u64> {
        self.inputs.as_ref()?.iter().try_fold(0_u64, |print, input| {
            let value = match *input {
                Input::Length(capture) => captures.length(capture),
                Input::Scalar(capture, byte, ty) => captures.read(capture, byte, ty)?.bits(),
            };
            Some(print.wrapping_mul(MIXER).rotate_left(32).wrapping_add(value))
        })
    }
}
