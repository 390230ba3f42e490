//! When a region gets kernels that are fitted to its large calls, with the general ones behind them.
//!
//! The first fit takes all sizes to stay as they are. Each later one assumes less of those that have changed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use offload_jit::Fit;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::report::Record;
use crate::settings::{Config, Occasions};
use crate::task;

/// For one region on one target.
pub(crate) const MOST_FITS: usize = 6;
/// A call of fewer estimated operations takes about as long as its launches, whatever its kernels.
const LEAST_OPERATIONS: u64 = 1 << 20;
/// A fit is made once the calls that no fit has served have had this many together.
const WORTH_FITTING: u64 = 1 << 23;

#[derive(Debug)]
pub(crate) struct Fits<Executable> {
    /// In the order in which they were made. `None` for one that failed, after which no more are tried.
    made: [OnceCell<Option<Box<Executable>>>; MOST_FITS],
    /// Whoever holds this is making one.
    latest: Mutex<Option<Fit>>,
    is_in_background: AtomicBool,
    unserved_operations: AtomicU64,
    /// The same as [`WORTH_FITTING`], for calls that do not wait.
    worth_fitting_unasked: u64,
}

/// Whether a call waits for a fit that it sets off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    Waits,
    GoesOn,
}

/// Whether a call with so many operations should look for fitted kernels.
#[inline(always)]
pub(crate) fn are_wanted(operations: u64) -> bool {
    match Config::current().fitting {
        Occasions::Never => false,
        Occasions::LargeCalls => operations >= LEAST_OPERATIONS,
        Occasions::Always => true,
    }
}

/// With `OFFLOAD_FIT=always`, a fit treats its call as a large one.
pub(crate) fn as_the_settings_ask(fit: Fit) -> Fit {
    if Config::current().fitting == Occasions::Always { fit.eager() } else { fit }
}

impl<Executable: Send + Sync> Fits<Executable> {
    pub(crate) fn new(worth_fitting_unasked: u64) -> Self {
        let (made, latest, is_in_background, unserved_operations) = Default::default();
        Self { made, latest, is_in_background, unserved_operations, worth_fitting_unasked }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Executable> {
        self.made.iter().map_while(|fit| fit.get()?.as_deref())
    }

    pub(crate) fn is_making_one(&self) -> bool {
        self.is_in_background.load(Ordering::Acquire)
    }

    /// For a call that no fit has served: makes one if that is due, and returns whether it is there now.
    /// `fit` is given the latest, and may find that there is nothing to fit.
    #[cold]
    pub(crate) fn add(
        &'static self,
        (operations, patience): (u64, Patience),
        fit: impl FnOnce(Option<&Fit>) -> Option<Fit>,
        make: impl FnOnce(Fit, &mut Record) -> Option<Box<Executable>> + Send + 'static,
        record: &mut Record,
    ) -> bool {
        let is_eager = Config::current().fitting == Occasions::Always;
        let unserved =
            self.unserved_operations.fetch_add(operations.min(1 << 40), Ordering::Relaxed).saturating_add(operations);
        let threshold = if patience == Patience::Waits { WORTH_FITTING } else { self.worth_fitting_unasked };
        if (!is_eager && unserved < threshold) || self.is_making_one() {
            return false;
        }
        // Other threads take the general kernels meanwhile.
        let Some(mut latest) = self.latest.try_lock() else { return false };
        let slot = self.made.iter().take_while(|fit| !matches!(fit.get(), Some(None))).find(|fit| fit.get().is_none());
        let fit = fit(latest.as_ref()).map(as_the_settings_ask);
        // A fit whose guards fail for another reason than its sizes would only be made again.
        let Some((slot, fit)) = slot.zip(fit).filter(|(_, fit)| latest.as_ref() != Some(fit)) else { return false };
        *latest = Some(fit.clone());
        self.unserved_operations.store(0, Ordering::Relaxed);

        let make = move |record: &mut Record| _ = slot.set(make(fit, record));
        if patience == Patience::Waits {
            make(record);
            return true;
        }
        self.is_in_background.store(true, Ordering::Relaxed);
        let in_background = move || {
            make(&mut Record::default());
            self.is_in_background.store(false, Ordering::Release);
        };
        // If no thread can be started, the region keeps the kernels that it has.
        let _ = task::in_background(in_background);
        false
    }
}
