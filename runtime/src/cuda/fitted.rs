//! Kernels that are fitted to the sizes of a region's large calls, with the general ones behind them.
//!
//! The first fit takes all sizes to stay as they are. Each later one assumes less of those that have changed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use offload_descriptor::Sizes;
use offload_jit::Fit;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::Job;
use super::load::{Executable, Tailoring};
use crate::report::Record;
use crate::settings::{Config, Occasions};
use crate::task;

/// For one region.
const MOST_FITS: usize = 6;
/// A call of fewer estimated operations takes about as long as its launches, whatever its kernels.
const LEAST_OPERATIONS: u64 = 1 << 20;
/// A fit is made once the calls that no fit has served have had this many together.
const WORTH_FITTING: u64 = 1 << 23;
/// The same under `auto`. It is about as much as the host does in the time of a compile.
const WORTH_FITTING_UNASKED: u64 = 1 << 30;

#[derive(Debug, Default)]
pub(super) struct Fits {
    /// In the order in which they were made. `None` for one that failed, after which no more are tried.
    made: [OnceCell<Option<Box<Executable>>>; MOST_FITS],
    /// Whoever holds this is making one.
    latest: Mutex<Option<Fit>>,
    is_in_background: AtomicBool,
    unserved_operations: AtomicU64,
}

/// Whether a call waits for a fit that it sets off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    Waits,
    GoesOn,
}

impl Job<'_> {
    /// For a job that has the general kernels: the same call on fitted ones, if it has or deserves any.
    #[inline(always)]
    pub(super) fn fitted(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        match Config::current().fitting {
            Occasions::Never => None,
            Occasions::LargeCalls if self.call.plan.operations < LEAST_OPERATIONS => None,
            Occasions::LargeCalls | Occasions::Always => self.find_fit().or_else(|| self.add_fit(patience, record)),
        }
    }

    fn find_fit(&self) -> Option<Box<Self>> {
        let mut fits = self.executable.fits.made.iter().map_while(|fit| fit.get()?.as_deref());
        fits.find_map(|fit| self.on(fit).ok())
    }

    #[cold]
    fn add_fit(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        let (unit, general, plan) = (self.unit, self.executable, &self.call.plan);
        let (fits, options) = (&general.fits, &unit.input.typed.region.options);
        let is_eager = Config::current().fitting == Occasions::Always;
        let has_set_sizes = options.sizes != Sizes::default() || !options.kernels.is_empty();
        let unserved = fits
            .unserved_operations
            .fetch_add(plan.operations.min(1 << 40), Ordering::Relaxed)
            .saturating_add(plan.operations);
        let threshold = if patience == Patience::Waits { WORTH_FITTING } else { WORTH_FITTING_UNASKED };
        if has_set_sizes || (!is_eager && unserved < threshold) || fits.is_in_background.load(Ordering::Acquire) {
            return None;
        }
        // Other threads take the general kernels meanwhile.
        let mut latest = fits.latest.try_lock()?;
        let slot =
            fits.made.iter().take_while(|fit| !matches!(fit.get(), Some(None))).find(|fit| fit.get().is_none())?;
        let fit = Fit::new(&general.program, &self.call.data, latest.as_ref(), general.gpu.info().multiprocessors);
        let fit = if is_eager { fit.eager() } else { fit };
        // A fit whose guards fail for another reason than its sizes would only be made again.
        if latest.as_ref() == Some(&fit) {
            return None;
        }
        *latest = Some(fit.clone());
        fits.unserved_operations.store(0, Ordering::Relaxed);

        let make = move |record: &mut Record| _ = slot.set(Executable::variant(unit, Tailoring::Fit(fit), record));
        if patience == Patience::Waits {
            make(record);
            return self.find_fit();
        }
        fits.is_in_background.store(true, Ordering::Relaxed);
        let in_background = move || {
            make(&mut Record::default());
            fits.is_in_background.store(false, Ordering::Release);
        };
        // If no thread can be started, the region keeps the kernels that it has.
        let _ = task::in_background(in_background);
        None
    }
}
