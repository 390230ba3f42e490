//! Gives a large call on the CPU kernels that are [fitted](crate::fits) to its small sizes and to its rows.

use offload_jit::Fit;

use super::Executable;
use crate::backend;
use crate::bind::{Bound, Data};
use crate::fits::{self, Patience};
use crate::report::Record;
use crate::unit::Unit;

/// Under `auto`, in operations. The general kernels may lose to the plain loop, and then get no more calls.
pub(super) const WORTH_FITTING_UNASKED: u64 = 1 << 23;

impl Executable {
    /// For the general kernels: those that a call of so many operations should run. Nothing is packed for this.
    #[inline(always)]
    pub(crate) fn for_call(
        &'static self,
        (unit, bound): (&'static Unit, &Bound),
        (operations, patience): (u64, Patience),
        record: &mut Record,
    ) -> &'static Self {
        if !fits::are_wanted(operations) {
            return self;
        }
        let data = Data::Whole(bound);
        let serves = |own: &&Self| own.plans.get(&own.program, data).is_ok();
        let fit = |latest: Option<&Fit>| serves(&self).then(|| Fit::for_a_cpu(&self.program, &data, latest))?;
        let make = move |fit, record: &mut Record| {
            backend::variant(unit, "fitted kernels", record, |record| Self::new(unit, Some(fit), record))
        };
        let find = || self.fits.all().find(serves);
        find().or_else(|| self.fits.add((operations, patience), fit, make, record).then(find)?).unwrap_or(self)
    }

    /// Whether better kernels are on their way, so that the time of these says little.
    pub(crate) fn is_being_fitted(&self) -> bool {
        self.fits.is_making_one()
    }
}
