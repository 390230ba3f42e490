//! Lets another thread hurry or end a compile. The compiler itself has no clock.

use crate::decline::{Cause, Result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Its clones are one interrupt. A request should be repeated every few milliseconds, since isl may miss one.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Mutex<State>>);

/// Stops code that cannot ask whether it should go on.
type Stopper = Box<dyn Fn() + Send>;

#[derive(Default)]
struct State {
    is_raised: bool,
    is_hurried: bool,
    /// Whether the compile could do without what it is doing now.
    is_optional: bool,
    stopper: Option<Stopper>,
}

impl State {
    fn must_stop(&self) -> bool {
        self.is_raised || (self.is_hurried && self.is_optional)
    }

    fn enforce(&self) {
        if let Some(stop) = self.stopper.as_ref().filter(|_| self.must_stop()) {
            stop();
        }
    }
}

impl Interrupt {
    /// The compile soon ends with [`Cause::TooComplex`].
    pub fn raise(&self) {
        let mut state = self.state();
        state.is_raised = true;
        state.enforce();
    }

    /// The compile gives up looking for a better order than the one as written.
    pub fn hurry(&self) {
        let mut state = self.state();
        state.is_hurried = true;
        state.enforce();
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.state().must_stop() { Err(Cause::TooComplex.into()) } else { Ok(()) }
    }

    /// Runs work that [`Self::hurry`] ends with [`Cause::TooComplex`].
    pub(crate) fn optional<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.state().is_optional = true;
        let outcome = work();
        let outcome = self.check().and(outcome);
        self.state().is_optional = false;
        outcome
    }

    /// Once this returns, the earlier stopper is not running and is never called again.
    pub(crate) fn set_stopper(&self, stopper: Option<Stopper>) {
        self.state().stopper = stopper;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
