//! Recognises sizes that were found too small before, with no lock, allocation or arithmetic on the estimate.

use std::sync::atomic::{AtomicU64, Ordering};

use offload_descriptor::CaptureId;
use offload_jit::program::{Captures, Expr, Source};
use offload_jit::{Estimate, Scalar};

use crate::bind::{Layouts, Peek};
use crate::capture::Unbound;

const SLOTS: usize = 256;
/// Any large odd number will do.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A value of the caller's that the estimate depends on.
#[derive(Clone, Copy, Debug)]
enum Input {
    Length(CaptureId),
    Scalar(CaptureId, u64, Scalar),
}

/// A table of fingerprints. If two sizes should share one, the worst outcome is that a call stays plain.
#[derive(Debug)]
pub(crate) struct SmallSizes {
    /// `None` if some input lies at a place that depends on another.
    inputs: Option<Vec<Input>>,
    /// A quicker way to each, if all have one.
    peeks: Option<Vec<Peek>>,
    slots: [AtomicU64; SLOTS],
}

impl SmallSizes {
    pub(crate) fn new(estimate: &Estimate, layouts: &Layouts) -> Self {
        let inputs = estimate.params().filter_map(|param| match param.source {
            Source::Length(capture) => Some(Some(Input::Length(capture))),
            Source::Load { capture, byte: Expr::Const(byte) } => {
                Some(Some(Input::Scalar(capture, byte as u64, param.ty)))
            }
            Source::Load { .. } => Some(None),
            Source::Const(_) | Source::Op(..) | Source::Succeeds(..) | Source::Expr(_) => None,
        });
        let inputs: Option<Vec<Input>> = inputs.collect();
        let peek = |input: &Input| match *input {
            Input::Length(capture) => layouts.peek(capture, None),
            Input::Scalar(capture, byte, ty) => layouts.peek(capture, Some(ty)).filter(|_| byte == 0),
        };
        let peeks = inputs.as_ref().and_then(|inputs| inputs.iter().map(peek).collect());
        // An empty slot holds a fingerprint that belongs in another.
        Self { inputs, peeks, slots: std::array::from_fn(|slot| AtomicU64::new(slot as u64 + 1)) }
    }

    /// As [`Self::contains`], but false wherever the inputs are not quick to find.
    ///
    /// # Safety
    /// The outers must be live, and have the types of the layouts that this was made with.
    #[inline(always)]
    pub(crate) unsafe fn contains_at_a_glance(&self, outers: &[Unbound]) -> bool {
        let Some(peeks) = &self.peeks else { return false };
        let mut print = 0;
        for peek in peeks {
            // SAFETY: the caller's promise.
            let Some(value) = (unsafe { peek.read(outers) }) else { return false };
            print = mixed(print, value);
        }
        self.holds(print)
    }

    #[inline]
    pub(crate) fn contains(&self, captures: &impl Captures) -> bool {
        self.fingerprint(captures).is_some_and(|print| self.holds(print))
    }

    pub(crate) fn insert(&self, captures: &impl Captures) {
        if let Some(print) = self.fingerprint(captures) {
            self.slots[print as usize % SLOTS].store(print, Ordering::Relaxed);
        }
    }

    #[inline(always)]
    fn holds(&self, print: u64) -> bool {
        self.slots[print as usize % SLOTS].load(Ordering::Relaxed) == print
    }

    #[inline]
    fn fingerprint(&self, captures: &impl Captures) -> Option<u64> {
        self.inputs.as_ref()?.iter().try_fold(0, |print, input| {
            let value = match *input {
                Input::Length(capture) => captures.length(capture),
                Input::Scalar(capture, byte, ty) => captures.read(capture, byte, ty)?.bits(),
            };
            Some(mixed(print, value))
        })
    }
}

/// Neighbouring values of the last input get neighbouring slots.
#[inline(always)]
fn mixed(print: u64, value: u64) -> u64 {
    print.wrapping_mul(MIXER).rotate_left(32).wrapping_add(value)
}
