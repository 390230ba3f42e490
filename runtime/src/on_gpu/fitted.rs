//! Gives a large call on the GPU kernels that are [fitted](crate::fits) to its sizes.

use offload_descriptor::Sizes;
use offload_jit::Fit;

use super::Job;
use super::executable::Executable;
use super::tailoring::Tailoring;
use crate::fits::{self, Patience};
use crate::report::Record;

/// Under `auto`, in operations. It is about as much as the host does in the time of a compile.
pub(super) const WORTH_FITTING_UNASKED: u64 = 1 << 30;

impl Job<'_> {
    /// For a job that has the general kernels: the same call on fitted ones, if it has or deserves any.
    #[inline(always)]
    pub(super) fn fitted(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        if !fits::are_wanted(self.call.plan.operations) {
            return None;
        }
        self.find_fit().or_else(|| self.add_fit(patience, record))
    }

    fn find_fit(&self) -> Option<Box<Self>> {
        self.executable.fits.all().find_map(|fit| self.on(fit).ok())
    }

    #[cold]
    fn add_fit(&self, patience: Patience, record: &mut Record) -> Option<Box<Self>> {
        let (unit, general) = (self.unit, self.executable);
        let options = &unit.input.typed.region.options;
        let has_set_sizes = options.sizes != Sizes::default() || !options.kernels.is_empty();
        let multiprocessors = general.gpu.info().multiprocessors;
        let fit = |latest: Option<&Fit>| {
            (!has_set_sizes).then(|| Fit::new(&general.program, &self.call.data, latest, multiprocessors))
        };
        let make = move |fit, record: &mut Record| Executable::variant(unit, Tailoring::Fit(fit), record);
        general.fits.add((self.call.plan.operations, patience), fit, make, record).then(|| self.find_fit())?
    }
}
