//! Explains regions to whoever asks: [`explain()`], or the file of `OFFLOAD_EXPLAIN`. It needs no GPU and no NVRTC.

mod facts;

cfg_if::cfg_if! {
    if #[cfg(engine)] {
        mod analyse;
        mod file;
        mod offer;
        mod refusals;
        mod render;
        mod source;
        #[cfg(test)]
        mod tests;
        mod trials;

        pub(crate) use file::ran_as_written;
        pub(crate) use offer::{call, refused};
    } else {
        mod plain;

        pub(crate) use plain::refused;
    }
}

use std::cell::RefCell;

use crate::watch::Watch;
pub use facts::*;

/// What tells a region from all others, and its explanation.
type Entry = (Identity, Explanation);

/// A region's address, or its site's if it never became one.
#[cfg(engine)]
type Identity = usize;
#[cfg(not(engine))]
type Identity = Location;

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

/// Whether this thread is in an `explain` that has yet to see the region.
fn is_wanted(region: Identity) -> bool {
    let is_new = |found: &Vec<Entry>| found.iter().all(|(other, _)| *other != region);
    // A region may run in a thread-local destructor.
    FOUND.try_with(|found| found.borrow().as_ref().is_some_and(is_new)).unwrap_or(false)
}

fn add(region: Identity, explanation: Explanation) {
    FOUND.with_borrow_mut(|found| found.as_mut().map(|found| found.push((region, explanation))));
}
