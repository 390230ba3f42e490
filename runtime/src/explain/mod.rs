//! Explains regions to whoever asks: [`explain()`], or the file of `OFFLOAD_EXPLAIN`. It needs no GPU and no NVRTC.

mod analyse;
mod facts;
mod file;
mod render;
mod source;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use crate::bind::Bound;
use crate::reason::Reason;
use crate::region::Region;
use crate::source::Source;
use crate::watch::Watch;
pub use facts::*;
pub(crate) use file::ran_as_written;

/// A region's address, or its site's if it never became one; and its explanation.
type Entry = (usize, Explanation);

thread_local! {
    /// What the innermost `explain` of this thread has found.
    static FOUND: RefCell<Option<Vec<Entry>>> = const { RefCell::new(None) };
}

/// Runs `rehearsal`, and explains the first call of each region that this thread makes meanwhile.
///
/// It needs no GPU, driver or NVRTC, so a test can hold a region to being offloadable on any machine. The calls still
/// run, each where it would have run anyway. Under [`Target::Plain`](crate::Target::Plain) every region is refused.
///
/// ```
/// let mut sums = vec![1.5_f32; 100];
/// let regions = offload::explain(|| offload::offload! {
///     for i in 1..sums.len() {
///         sums[i] = 0.5 * sums[i - 1] + sums[i];
///     }
/// });
/// assert!(!regions[0].is_offloadable());
/// assert_eq!(regions[0].dependences[0].later.iteration, [("i".to_owned(), 2)]);
/// println!("{}", regions[0]);
/// ```
pub fn explain(rehearsal: impl FnOnce()) -> Vec<Explanation> {
    /// Hands the thread back to an outer `explain`, even after a panic.
    struct Outer(Option<Vec<Entry>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            FOUND.set(self.0.take());
        }
    }

    let (_watch, _outer) = (Watch::new(), Outer(FOUND.replace(Some(Vec::new()))));
    rehearsal();
    FOUND.take().into_iter().flatten().map(|(_, explanation)| explanation).collect()
}

/// A call is about to be tried.
#[cold]
pub(crate) fn call(region: &'static Region, bound: &Bound) {
    offer(std::ptr::from_ref(region).addr(), || analyse::call(region, bound));
}

/// A site has no region for these types.
#[cold]
pub(crate) fn refused(site: &Source, reason: &Reason) {
    offer(std::ptr::from_ref(site).addr(), || analyse::refused(site, reason));
}

fn offer(address: usize, make: impl FnOnce() -> Explanation) {
    let is_new = |found: &Vec<Entry>| found.iter().all(|(other, _)| *other != address);
    // A region may run in a thread-local destructor.
    let for_thread = FOUND.try_with(|found| found.borrow().as_ref().is_some_and(is_new)).unwrap_or(false);
    let for_file = file::wants(address);
    if !for_thread && !for_file {
        return;
    }
    let explanation = make();
    if for_file {
        file::append(&explanation);
    }
    if for_thread {
        FOUND.with_borrow_mut(|found| found.as_mut().map(|found| found.push((address, explanation))));
    }
}
