//! Lets another thread end a compile. The compiler itself has no clock.

use crate::decline::{Cause, Result};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Its clones are one interrupt.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Shared>);

/// Stops code that cannot ask whether it should go on.
type Stopper = Box<dyn Fn() + Send>;

#[derive(Default)]
struct Shared {
    is_raised: AtomicBool,
    stopper: Mutex<Option<Stopper>>,
}

impl Interrupt {
    /// The compile soon ends with [`Cause::TooComplex`].
    pub fn raise(&self) {
        self.0.is_raised.store(true, Ordering::SeqCst);
        if let Some(stop) = &*self.stopper() {
            stop();
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.is_raised.load(Ordering::SeqCst) { Err(Cause::TooComplex.into()) } else { Ok(()) }
    }

    /// Once this returns, the earlier stopper is not running and is never called again.
    pub(crate) fn set_stopper(&self, stopper: Option<Stopper>) {
        *self.stopper() = stopper;
    }

    fn stopper(&self) -> MutexGuard<'_, Option<Stopper>> {
        self.0.stopper.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
