//! Explains a region to the thread and to the file, if either has yet to see it.

use super::{Explanation, analyse, file, refusals};
use crate::bind::Bound;
use crate::reason::Reason;
use crate::region::Region;
use crate::source::Source;

/// A call is about to be tried.
#[cold]
pub(crate) fn call(region: &'static Region, bound: &Bound) {
    offer(std::ptr::from_ref(region).addr(), || analyse::call(region, bound));
}

/// A site has no region for these types.
#[cold]
pub(crate) fn refused(site: &Source, reason: &Reason) {
    offer(std::ptr::from_ref(site).addr(), || refusals::refused(site, reason));
}

fn offer(address: usize, make: impl FnOnce() -> Explanation) {
    let (for_thread, for_file) = (super::is_wanted(address), file::wants(address));
    if !for_thread && !for_file {
        return;
    }
    let explanation = make();
    if for_file {
        file::append(&explanation);
    }
    if for_thread {
        super::add(address, explanation);
    }
}
